// Temporary files, pipes and synthetic headers for the tests of file formats.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "support/test.hpp"

namespace test {

namespace fs = std::filesystem;
using namespace std::string_literals;

/// A directory that is removed at the end of a test.
struct TemporaryDirectory {
  TemporaryDirectory() { fs::create_directory(path); }
  ~TemporaryDirectory() { fs::remove_all(path); }

  fs::path write_file(const std::string& bytes, const std::string& name = "données") const {
    std::ofstream(path / name, std::ios::binary) << bytes;
    return path / name;
  }

  fs::path path = fs::temp_directory_path() / ("weft-test-" + std::to_string(getpid()));
};

template <class T>
std::string bytes_of(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

inline std::string make_npy(const std::string& header, const std::string& data = "") {
  return "\x93NUMPY\1\0"s + bytes_of({static_cast<std::uint16_t>(header.size())}) + header + data;
}

inline std::string make_npy(const std::string& type, const std::string& shape, const std::string& data) {
  return make_npy("{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + ", }\n", data);
}

inline std::string make_safetensors(const std::string& header, const std::string& data = "") {
  return bytes_of<std::uint64_t>({header.size()}) + header + data;
}

inline std::string make_entry(const std::string& name, const std::string& shape, const std::string& range,
                              const std::string& type = "F32") {
  return '"' + name + R"(":{"dtype":")" + type + R"(","shape":)" + shape + R"(,"data_offsets":)" + range + "}";
}

inline void check_refused(const std::function<void()>& action, const fs::path& path, const std::string& cause,
                          std::source_location here = std::source_location::current()) {
  INFO("expected " << cause);
  const std::string message = require_throws_here<FileError>(action, here).what();
  INFO(message);
  CHECK(mentions(message, path.string()));
  CHECK(mentions(message, cause));
}

/// Simulates a full disk. It must be destroyed before Catch2 writes anything.
struct FileSizeLimit {
  FileSizeLimit() {
    getrlimit(RLIMIT_FSIZE, &old_limit);
    const rlimit limit{1000, old_limit.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &old_limit); }

  rlimit old_limit{};
};

class Pipe {
 public:
  Pipe() { REQUIRE(pipe(descriptors_) == 0); }
  ~Pipe() {
    close(descriptors_[0]);
    close_write_end();
  }

  /// Keeps the write end open.
  void write(const std::string& bytes) const { std::ofstream(get_path(1), std::ios::binary) << bytes; }
  void close_write_end() { close(std::exchange(descriptors_[1], -1)); }

  /// The path of the read end (0) or the write end (1).
  fs::path get_path(int end = 0) const { return "/dev/fd/" + std::to_string(descriptors_[end]); }

 private:
  int descriptors_[2]{};
};

}  // namespace test
