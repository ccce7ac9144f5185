// Loading and saving .npz archives, some of them corrupted here. peers.py adds archives from NumPy.
#include <weft/npz.hpp>

#include <cstring>
#include <thread>

#include "io/fixtures.hpp"

namespace test {
namespace {

/// Offsets of fields in a zip archive's central directory record.
enum class ZipField : std::uint8_t {
  flags = 8,
  method = 10,
  checksum = 16,
  compressed_size = 20,
  size = 24,
  name = 46
};

std::string read_file(const fs::path& path) { return printed(std::ifstream(path).rdbuf()); }

/// Returns `archive` with `field` of its last entry overwritten.
template <class T>
std::string replace_field(std::string archive, ZipField field, T value) {
  std::memcpy(archive.data() + archive.rfind("PK\1\2") + static_cast<int>(field), &value, sizeof value);
  return archive;
}

/// Returns an archive of one deflated entry "x.npy", whose stream is one stored block of `contents`.
std::string make_deflated_archive(const std::string& contents, std::uint32_t stated_size) {
  const auto length = static_cast<std::uint16_t>(contents.size());
  const std::string stream = "\1" + bytes_of({length, static_cast<std::uint16_t>(~length)}) + contents;
  const std::string fields = bytes_of<std::uint16_t>({20, 0, 8, 0, 0}) +
                             bytes_of<std::uint32_t>({0, static_cast<std::uint32_t>(stream.size()), stated_size, 5});
  const std::string local_record = "PK\3\4" + fields + "x.npy" + stream;
  const std::string central_record = "PK\1\2\24\0"s + fields + std::string(14, 0) + "x.npy";
  return local_record + central_record + "PK\5\6" + bytes_of<std::uint16_t>({0, 0, 1, 1}) +
         bytes_of(
             {static_cast<std::uint32_t>(central_record.size()), static_cast<std::uint32_t>(local_record.size())}) +
         "\0\0"s;
}

DEVICE_TEST("npz: tensors, views, expressions and metadata are saved, stored or compressed") {
  const TemporaryDirectory directory;
  const fs::path path = directory.path / "arrays.npz";
  const Tensor<Device, 2> x = {{1, 2, 3}, {4, 5, 6}};
  const Tensor<Device, 1, bf16> half = {1.5F, -2.0F};
  const Npz::Metadata metadata = {{"step", "7"}, {"naïve", "PK\5\6\n"}};
  for (const auto save : {save_npz, save_npz_compressed}) {
    save(path, {{"x", x}, {"layer/t", transpose(x)}, {"half.npy", half}}, metadata, std::source_location::current());
    const Npz file(path);
    save(path, {}, metadata, std::source_location::current());  // An open file keeps its contents.
    CHECK(file.names() == std::vector{"half.npy"s, "layer/t"s, "x"s});
    CHECK((file.contains("x") && !file.contains("y")));
    CHECK(file.sizes("layer/t") == Sizes{3, 2});
    CHECK(file.metadata() == metadata);
    CHECK(holds(file.get<Device, 2>("x"), {1, 2, 3, 4, 5, 6}));
    CHECK(holds(file.get<Device, 2, std::int32_t>("layer/t"), {1, 4, 2, 5, 3, 6}));
    CHECK(holds(file.get<Device, 1, bf16>("half.npy"), {1.5, -2}));
    check_refused([&] { std::ignore = file.sizes("y"); }, path, "no array named \"y\"");
    check_refused([&] { std::ignore = file.get<Device, 1>("x"); }, path, "entry \"x.npy\": the array has shape (2, 3)");
    CHECK(Npz(path).names().empty());
    CHECK(Npz(path).metadata() == metadata);
  }
}

DEVICE_TEST("npz: a large array that compresses a thousandfold loads") {
  const TemporaryDirectory directory;
  const fs::path path = directory.path / "sparse.npz";
  Tensor<Device, 1> x(Shape{5'000'000});
  x[4'999'999] = 7;
  save_npz_compressed(path, {{"x", x}});
  CHECK(fs::file_size(path) < 20'000);
  const auto loaded = Npz(path).get<Device, 1>("x");
  CHECK(holds(slice<0>(loaded, 4'999'998, 5'000'000), {0, 7}));
}

TEST_CASE("npz: threads read one archive concurrently") {
  const TemporaryDirectory directory;
  const Tensor<cpu, 1, std::int32_t> x = arange<cpu, std::int32_t>(200'000);
  save_npz_compressed(directory.path / "x.npz", {{"x", x}});
  const Npz file(directory.path / "x.npz");
  std::vector<std::vector<std::int32_t>> results(4);
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (auto& result : results) threads.emplace_back([&] { result = to_vector(file.get<cpu, 1, std::int32_t>("x")); });
  threads.clear();
  for (const auto& result : results) CHECK((result == to_vector(x)));
}

TEST_CASE("npz: a corrupt archive is refused, and a false size allocates nothing") {
  const TemporaryDirectory directory;
  const fs::path path = directory.path / "x.npz";
  const Tensor<cpu, 1> x = {1, 2};
  save_npz(path, {{"w", x}, {"x", x}});
  const std::string archive = read_file(path);
  const std::string large_header = make_npy("<f4", "(10000000,)", ""), npy = make_npy("<f4", "(1,)", "1234");
  const auto large_size = static_cast<std::uint32_t>(large_header.size() + 40'000'000);
  const auto npy_size = static_cast<std::uint32_t>(npy.size());
  const std::pair<std::string, const char*> cases[] = {
      {replace_field(archive, ZipField::size, 4'000'000'000U), "4000000000 bytes, which its 136 bytes of data cannot"},
      {replace_field(archive, ZipField::compressed_size, 4'000'000'000U), "compressed size is 4000000000 bytes"},
      {replace_field(archive, ZipField::size, 132), "truncated: shape (2) needs 8 bytes, but 4 are left"},
      {replace_field(archive, ZipField::checksum, 0), "CRC error"},
      {replace_field(archive, ZipField::method, '\14'), "compression method is 12"},
      {replace_field(archive, ZipField::flags, '\1'), "password"},
      {replace_field(archive, ZipField::name, 'w'), "two arrays named \"w\""},
      {make_deflated_archive(large_header, large_size), "bytes of data cannot hold"},
      {make_deflated_archive(large_header + std::string(50'000, 0), large_size),
       "entry \"x.npy\": its data is corrupt"},
      {make_deflated_archive(npy + "5678", npy_size), "exceeds its stated size"},
      {make_deflated_archive(npy + npy, 2 * npy_size), "bytes more than shape (1) needs"},
      {make_deflated_archive("plain text", 100), "entry \"x.npy\": its data is corrupt"},
      {archive.substr(0, archive.size() - 1), "truncated, or is not a .npz file"},
      {"", "truncated, or is not a .npz file"},
  };
  for (const auto& bad : cases) {
    directory.write_file(bad.first, "x.npz");
    const std::int64_t peak_before = get_memory_stats<cpu>().peak_bytes_in_use;
    check_refused([&] { std::ignore = Npz(path).get<cpu, 1>("x"); }, path, bad.second);
    CHECK(get_memory_stats<cpu>().peak_bytes_in_use < peak_before + 1'000'000);
  }

  directory.write_file(replace_field(archive, ZipField::checksum, 0), "x.npz");
  CHECK(holds(Npz(path).get<cpu, 1>("w"), {1, 2}));
}

DEVICE_TEST("npz: a failed save leaves the old file whole, and no temporary file") {
  const TemporaryDirectory directory;
  const fs::path path = directory.write_file("old");
  Tensor<Device, 1> x(Shape{100'000});
  check_refused([&] { save_npz(path, {{"x", x}, {"x", x}}); }, path, "given twice");
  check_refused([&] { save_npz(path, {{"\xff", x}}); }, path, "not printable UTF-8");
  check_refused([&] { save_npz(path, {{"a\0b"s, x}}); }, path, "null character");
  check_refused([&] { save_npz(path, {{"x", x}}, {{"key", "\xff"}}); }, path, "metadata is not UTF-8");
  check_refused([&] { save_npz(path, {{"x", x}}, {{"key", std::string(65536, 'a')}}); }, path, "the limit is 65535");
  check_refused([&] { FileSizeLimit{}, save_npz(path, {{"x", x}}); }, path, "File too large");

  const std::vector<NamedTensor> tensors = {{"x", x}};
  x += 1;
  CHECK(mentions(require_throws_here<Error>([&] { save_npz(path, tensors); }).what(),
                 "save_npz: tensor \"x\" was written"));
  CHECK(read_file(path) == "old");
  CHECK(std::distance(fs::directory_iterator(directory.path), {}) == 1);
}

}  // namespace
}  // namespace test
