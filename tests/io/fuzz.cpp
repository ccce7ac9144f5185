// A libFuzzer target for each reader: any bytes must load, or throw FileError. docs/development.md says how to run it.
#include <sys/mman.h>
#include <unistd.h>

#ifdef FUZZ_NPZ
#include <weft/npz.hpp>
#else
#include <weft/io.hpp>
#endif

#include <climits>
#include <filesystem>

namespace {

using namespace weft;

void attempt(auto load) {
  try {
    load();
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// Each rank has another type, so that every kind of conversion is reached.
void load_every_way(auto load) {
  attempt([&] { load(Shape<0>{}, c64{}); });
  attempt([&] { load(Shape<1>{}, std::int32_t{}); });
  attempt([&] { load(Shape<2>{}, float{}); });
  attempt([&] { load(Shape<3>{}, f16{}); });
}

template <class Reader>
void load_all_tensors(const std::string& path) {
  attempt([&] {
    const Reader file(path);
    for (const std::string& name : file.names())
      load_every_way([&]<int Rank, class T>(Shape<Rank>, T) { return file.template get<cpu, Rank, T>(name); });
  });
}

std::string get_descriptor_path(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

/// A temporary directory in which "input" links to the fuzzer's input, and "shard" holds the tensors "a" and "b".
struct InputDirectory {
  InputDirectory() {
    std::filesystem::create_directory(path);
    std::filesystem::create_symlink(get_descriptor_path(input_descriptor), path / "input");
    const Tensor<cpu, 1> x = {1, 2};
    save_safetensors(path / "shard", {{"a", x}, {"b", x}});
  }
  ~InputDirectory() { std::filesystem::remove_all(path); }

  int input_descriptor = memfd_create("input", 0);
  std::filesystem::path path = std::filesystem::temp_directory_path() / ("weft-fuzz-" + std::to_string(getpid()));
};

/// Loads the first `PIPE_BUF` bytes, which any pipe holds without a reader.
[[maybe_unused]] void load_from_pipe(const std::uint8_t* data, std::size_t size) {
  int descriptors[2];
  if (pipe(descriptors) != 0 || write(descriptors[1], data, std::min<std::size_t>(size, PIPE_BUF)) < 0) std::abort();
  close(descriptors[1]);
  attempt([&] { std::ignore = load_npy<cpu, 2>(get_descriptor_path(descriptors[0])); });
  close(descriptors[0]);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const InputDirectory directory;
  static const std::string path = directory.path / "input";
  const int input = directory.input_descriptor;
  if (ftruncate(input, 0) != 0 || std::cmp_not_equal(pwrite(input, data, size, 0), size)) std::abort();
#ifdef FUZZ_NPY
  load_every_way([]<int Rank, class T>(Shape<Rank>, T) { return load_npy<cpu, Rank, T>(path); });
  load_from_pipe(data, size);
#elif defined(FUZZ_NPZ)
  load_all_tensors<Npz>(path);
#else
  load_all_tensors<Safetensors>(path);
#endif
  return 0;
}
