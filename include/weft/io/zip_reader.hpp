// Reads the entries of a zip archive through libzip.
#pragma once

#include <zip.h>

#include <cstring>
#include <mutex>

#include "weft/io/signature.hpp"

namespace weft::detail::io {

/// An open archive. libzip is not thread-safe, so `mutex` guards every use of `handle` once the reader is shared.
struct ZipReader final : Counted {
  ZipReader(const Path& path, const Where& where) : file(path, where) {
    refuse_other_format(file, FileFormat::zip, where);
    const int descriptor = fcntl(file.get_descriptor(), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) file.fail(where, std::generic_category().message(errno));
    int error_code = ZIP_ER_NOZIP;
    if (file.size() > 0) handle = zip_fdopen(descriptor, 0, &error_code);  // libzip takes no bytes as no entries.
    if (handle != nullptr) return;

    zip_error_t error;
    zip_error_init_with_code(&error, error_code);
    const std::string cause = zip_error_strerror(&error);
    zip_error_fini(&error);
    close(descriptor);
    file.fail(where, "it is truncated, or is not a .npz file: ", cause);
  }
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;
  ~ZipReader() override { zip_discard(handle); }

  [[nodiscard]] int64_t count_entries() const { return zip_get_num_entries(handle, 0); }

  [[nodiscard]] zip_stat_t stat_entry(int64_t index, const Where& where) const {
    const std::scoped_lock lock(mutex);
    zip_stat_t entry;
    if (zip_stat_index(handle, index, 0, &entry) != 0) file.fail(where, "entry ", index, ": ", zip_strerror(handle));
    return entry;
  }

  [[nodiscard]] std::string_view get_comment() const {
    const std::scoped_lock lock(mutex);
    int length = 0;
    const char* comment = zip_get_archive_comment(handle, &length, ZIP_FL_ENC_RAW);
    return comment == nullptr ? std::string_view() : std::string_view(comment, length);
  }

  FileInput file;
  zip_t* handle = nullptr;
  mutable std::mutex mutex;
};

/// The uncompressed bytes of one entry. It is a stream: reading backwards restarts it, and reading its last byte
/// verifies its checksum.
class ZipEntry final : public Input {
 public:
  /// Throws `FileError` if the compressed data cannot have the size that `entry` states.
  ZipEntry(ZipReader& archive, const zip_stat_t& entry, const Where& where)
      : Input(archive.file.get_path(), text("entry \"", entry.name, "\": ")), archive_(&archive), entry_(entry) {
    if (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE)
      fail(where, "its compression method is ", entry.comp_method, ", and weft reads 0 (stored) and 8 (deflate)");
    if (std::cmp_greater(entry.comp_size, archive.file.size()))
      fail(where, "its stated compressed size is ", entry.comp_size, " bytes, but the archive has ",
           archive.file.size());
    if (entry.size > entry.comp_size * (entry.comp_method == ZIP_CM_STORE ? 1 : max_deflate_ratio))
      fail(where, "its stated size is ", entry.size, " bytes, which its ", entry.comp_size,
           " bytes of data cannot hold");
    size_ = static_cast<int64_t>(entry.size);
  }
  ZipEntry(const ZipEntry&) = delete;
  ZipEntry& operator=(const ZipEntry&) = delete;
  ~ZipEntry() override {
    const std::scoped_lock lock(archive_->mutex);
    if (stream_ != nullptr) zip_fclose(stream_);
  }

  void read(void* to, int64_t offset, int64_t bytes, const Where& where) const override {
    if (bytes == 0) return;
    if (!contents_.empty()) {
      std::memcpy(to, contents_.data() + offset, bytes);
    } else {
      seek(offset, where);
      read_next(static_cast<char*>(to), bytes, where);
    }
  }

  /// Decompresses the entry without keeping it if the stated size is large and far exceeds the compressed size, so that
  /// a small archive cannot cause a large allocation by a false size.
  void verify_size(const Where& where) const {
    if (size_ > max_unverified_bytes && entry_.size > entry_.comp_size * max_unverified_ratio) seek(size_, where);
  }

  /// Keeps the whole entry in memory, after which reads in any order are fast.
  void buffer_contents(const Where& where) {
    try {
      contents_ = read_string(0, size_, where);
    } catch (const std::bad_alloc&) {
      throw OutOfMemory(where, text("cannot allocate ", size_, " bytes to decompress entry \"", entry_.name, "\""));
    }
  }

 private:
  /// The format's limit: a match of 258 bytes takes at least two bits.
  static constexpr uint64_t max_deflate_ratio = 1032;

  /// These trade a second decompression of sparse data against the memory that a false size can reserve.
  static constexpr uint64_t max_unverified_ratio = 16;
  static constexpr int64_t max_unverified_bytes = 1 << 24;

  void seek(int64_t offset, const Where& where) const {
    if (stream_ == nullptr || offset < offset_) {
      const std::scoped_lock lock(archive_->mutex);
      if (stream_ != nullptr) zip_fclose(stream_);
      stream_ = zip_fopen_index(archive_->handle, entry_.index, 0);
      offset_ = 0;
      if (stream_ == nullptr) fail(where, zip_strerror(archive_->handle));
    }
    std::vector<char> discarded(std::min<int64_t>(offset - offset_, 1 << 16));
    while (offset_ < offset) read_next(discarded.data(), std::min(offset - offset_, std::ssize(discarded)), where);
  }

  void read_next(char* to, int64_t bytes, const Where& where) const {
    for (int64_t done = 0; done < bytes;) {
      const int64_t count = decompress(to + done, bytes - done, where);
      if (count == 0) fail(where, "its stated size is ", size_, " bytes, but its data ends after ", offset_);
      done += count;
      offset_ += count;
    }
    // libzip compares the checksum only when a read reaches the end of the stream.
    char extra_byte = 0;
    if (offset_ == size_ && decompress(&extra_byte, 1, where) != 0)
      fail(where, "its data exceeds its stated size of ", size_, " bytes");
  }

  /// Returns the number of bytes that it read, which is 0 at the end of the stream.
  int64_t decompress(char* to, int64_t max_bytes, const Where& where) const {
    constexpr int64_t max_bytes_per_call = 1 << 18;  // so that the checksum reads them from the cache
    const std::scoped_lock lock(archive_->mutex);
    const int64_t count = zip_fread(stream_, to, std::min(max_bytes, max_bytes_per_call));
    if (count < 0) fail(where, "its data is corrupt or unreadable: ", zip_file_strerror(stream_));
    return count;
  }

  Ref<ZipReader> archive_;
  zip_stat_t entry_;
  mutable zip_file_t* stream_ = nullptr;
  mutable int64_t offset_ = 0;  ///< of `stream_`
  std::string contents_;
};

}  // namespace weft::detail::io
