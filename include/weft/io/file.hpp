// Files whose failures are FileErrors: one to read at any offset, and one that replaces its path whole or not at all.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <tuple>
#include <utility>

#include "weft/core/ref.hpp"
#include "weft/core/shape.hpp"

namespace weft::detail::io {

static_assert(std::endian::native == std::endian::little, "weft: files need a little-endian host");

using Path = std::filesystem::path;

class File {
 public:
  template <class... Parts>
  [[noreturn]] void fail(const Where& where, const Parts&... cause) const {
    throw FileError(where, text("cannot ", action_, " \"", path_.string(), "\": ", message_prefix_, cause...));
  }

  [[nodiscard]] const Path& get_path() const { return path_; }

 protected:
  File(const char* action, Path path, std::string message_prefix = "")
      : action_(action), path_(std::move(path)), message_prefix_(std::move(message_prefix)) {}

  /// Takes the cause of a failed system call from `errno`.
  void require(bool succeeded, const Where& where) const {
    if (!succeeded) fail(where, std::generic_category().message(errno));
  }

  /// Whether the path exists. Throws if it is not a regular file, unless it is a pipe and `allow_pipe` is set.
  bool find(struct stat& status, const Where& where, bool allow_pipe = false) const {
    const bool found = stat(path_.c_str(), &status) == 0;
    require(found || errno == ENOENT, where);
    if (found && !S_ISREG(status.st_mode) && !(allow_pipe && S_ISFIFO(status.st_mode)))
      fail(where, "it is not a regular file");
    return found;
  }

  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  const char* action_;
  Path path_;
  std::string message_prefix_;  ///< names the entry, if the path is an archive
  std::unique_ptr<std::FILE, Close> file_;
};

/// Bytes to load: a file, a pipe or an entry of an archive.
class Input : public File, public Counted {
 public:
  /// For a pipe, the number of bytes received so far.
  [[nodiscard]] int64_t size() const { return size_; }

  /// The range must have passed `expect`.
  virtual void read(void* to, int64_t offset, int64_t bytes, const Where& where) const = 0;

  /// Comes before any allocation that the file's contents ask for.
  void expect(int64_t offset, int64_t bytes, std::string_view what, const Where& where) const {
    receive(offset, bytes, where);
    if (bytes > size_ - offset)
      fail(where, "it is truncated: ", what, " needs ", bytes, " bytes, but ", size_ - offset, " are left");
  }

  /// Returns fewer than `max_bytes` only at the end of the input.
  [[nodiscard]] std::string read_string(int64_t offset, int64_t max_bytes, const Where& where) const {
    receive(offset, max_bytes, where);
    std::string bytes(std::min(max_bytes, size_ - offset), ' ');
    read(bytes.data(), offset, std::ssize(bytes), where);
    return bytes;
  }

  /// The text that follows its own length, a number of `width` bytes at `offset`.
  [[nodiscard]] std::string header(int64_t offset, int width, int64_t limit, const Where& where) const {
    uint64_t length = 0;
    expect(offset, width, "the header's length", where);
    read(&length, offset, width, where);
    if (std::cmp_greater(length, limit)) fail(where, "its header has ", length, " bytes, and the limit is ", limit);
    expect(offset + width, static_cast<int64_t>(length), "the header", where);
    return read_string(offset + width, static_cast<int64_t>(length), where);
  }

 protected:
  explicit Input(const Path& path, std::string message_prefix = "") : File("load", path, std::move(message_prefix)) {}

  /// Waits until a range has arrived or the input has ended, where the size is not known in advance.
  virtual void receive(int64_t /*offset*/, int64_t /*bytes*/, const Where&) const {}

  mutable int64_t size_ = 0;
};

/// A regular file, or a pipe. A pipe is copied to an anonymous file on demand, so memory grows only with the bytes that
/// arrive, and bytes that are not requested stay in the pipe.
class FileInput final : public Input {
 public:
  FileInput(const Path& path, const Where& where, bool allow_pipe = false) : Input(path) {
    struct stat status{};
    require(find(status, where, allow_pipe), where);
    file_.reset(std::fopen(path.c_str(), "rbe"));
    require(file_ && fstat(get_descriptor(), &status) == 0, where);
    if (S_ISFIFO(status.st_mode)) {
      pipe_ = std::move(file_);
      file_.reset(fdopen(memfd_create("weft-pipe", MFD_CLOEXEC), "w+b"));
      require(file_ != nullptr, where);
    } else {
      size_ = status.st_size;
    }
  }

  [[nodiscard]] int get_descriptor() const { return fileno(file_.get()); }

  void read(void* to, int64_t offset, int64_t bytes, const Where& where) const override {
    for (int64_t done = 0; done < bytes;) {
      const int64_t count = pread(get_descriptor(), static_cast<char*>(to) + done, bytes - done, offset + done);
      require(count >= 0 || errno == EINTR, where);
      if (count == 0) fail(where, "it has been truncated since it was opened");
      done += std::max<int64_t>(count, 0);
    }
  }

 protected:
  void receive(int64_t offset, int64_t bytes, const Where& where) const override {
    if (!pipe_) return;
    constexpr int64_t pipe_capacity = 1 << 16;  // Linux's default
    std::vector<char> buffer(pipe_capacity);
    while (bytes > size_ - offset) {
      const int64_t count =
          ::read(fileno(pipe_.get()), buffer.data(), std::min(pipe_capacity, bytes - (size_ - offset)));
      require(count >= 0 || errno == EINTR, where);
      if (count == 0) return;
      if (count < 0) continue;
      require(std::fwrite(buffer.data(), count, 1, file_.get()) == 1 && std::fflush(file_.get()) == 0, where);
      size_ += count;
    }
  }

 private:
  std::unique_ptr<std::FILE, Close> pipe_;
};

/// Writes to a new file beside its path, which `commit` renames.
class Output : public File {
 public:
  Output(const Path& path, const Where& where) : File("save", path), target_(path), replaces_(find(old_, where)) {
    require(!replaces_ || ::access(path.c_str(), W_OK) == 0, where);
    for (std::error_code not_a_link;;) {
      const Path next = std::filesystem::read_symlink(target_, not_a_link);
      if (not_a_link) break;
      target_ = target_.parent_path() / next;
    }
    for (int attempt = 0; !file_; ++attempt) {
      draft_ = target_.parent_path() / text(".weft-", getpid(), "-", attempt, ".tmp");
      file_.reset(std::fopen(draft_.c_str(), "wbxe"));
      require(file_ || errno == EEXIST, where);
    }
    if (!replaces_) return;
    // Some file systems have no owners or modes, and only root may give a file away.
    std::ignore = fchown(fileno(file_.get()), geteuid() == 0 ? old_.st_uid : geteuid(), old_.st_gid);
    fchmod(fileno(file_.get()), old_.st_mode);
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() {
    if (!draft_.empty()) unlink(draft_.c_str());
  }

  void write(const void* from, int64_t bytes, const Where& where) const {
    // Only a hint: ext4 fills a large block faster if it is reserved at once.
    if (bytes >= 1 << 24) fallocate(fileno(file_.get()), FALLOC_FL_KEEP_SIZE, get_offset(), bytes);
    require(bytes == 0 || std::fwrite(from, bytes, 1, file_.get()) == 1, where);
  }

  /// Moves the write offset, as `fseek` does.
  void seek(int64_t offset, int whence, const Where& where) const {
    require(fseeko(file_.get(), offset, whence) == 0, where);
  }

  [[nodiscard]] int64_t get_offset() const { return ftello(file_.get()); }

  /// Writes `header` after its length in `width` bytes.
  void header(const std::string& header, int width, const Where& where) const {
    const int64_t length = std::ssize(header);
    write(&length, width, where);
    write(header.data(), length, where);
  }

  void commit(const Where& where) {
    // The new contents must be on the disk before the old ones go, or a power cut could lose both.
    require(std::fflush(file_.get()) == 0 && (!replaces_ || fsync(fileno(file_.get())) == 0), where);
    require(std::fclose(file_.release()) == 0 && std::rename(draft_.c_str(), target_.c_str()) == 0, where);
    draft_.clear();
  }

 private:
  Path target_, draft_;
  struct stat old_{};
  bool replaces_;
};

}  // namespace weft::detail::io
