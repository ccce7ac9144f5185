// Writes a zip archive through libzip to an `Output`, so that it replaces its path atomically.
#pragma once

#include <zip.h>

#include <cstring>
#include <deque>
#include <exception>
#include <functional>

#include "weft/io/signature.hpp"

namespace weft::detail::io {

class ZipWriter {
 public:
  /// Returns an entry's next bytes, which stay valid until the next call, or an empty span after the last.
  using ChunkSource = std::function<std::span<const std::byte>()>;

  /// Both the name of an entry and the comment have a 16-bit length.
  static constexpr std::size_t max_string_bytes = UINT16_MAX;

  ZipWriter(const Path& path, const Where& where) : file(path, where), where_(where) {
    zip_source_t* source = zip_source_function_create(call_from_libzip<ZipWriter>, this, nullptr);
    if (source != nullptr) archive_ = zip_open_from_source(source, ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    if (archive_ != nullptr) return;
    zip_source_free(source);
    file.fail(where, "libzip cannot create an archive");
  }
  ZipWriter(const ZipWriter&) = delete;
  ZipWriter& operator=(const ZipWriter&) = delete;
  ~ZipWriter() { zip_discard(archive_); }

  /// `commit` calls `read_chunk`, which must give `size` bytes in total.
  void add_entry(const std::string& name, int64_t size, ChunkSource read_chunk, bool compress) {
    if (name.size() > max_string_bytes || name.find('\0') != std::string::npos)
      file.fail(where_, "the name of entry ", entries_.size(), " has a null character or over ", max_string_bytes,
                " bytes");
    entries_.push_back({this, size, std::move(read_chunk), {}});
    zip_source_t* source = zip_source_function(archive_, call_from_libzip<Entry>, &entries_.back());
    require(source != nullptr);
    const int64_t index = zip_file_add(archive_, name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) {
      zip_source_free(source);
      const int error_code = zip_error_code_zip(zip_get_error(archive_));
      if (error_code == ZIP_ER_EXISTS) file.fail(where_, "the name \"", name, "\" is given twice");
      if (error_code == ZIP_ER_INVAL) file.fail(where_, "the name \"", name, "\" is not printable UTF-8");
    }
    require(index >= 0);
    require(zip_set_file_compression(archive_, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                     compress ? deflate_level : 0) == 0);
    require(zip_file_set_dostime(archive_, index, 0, first_dos_date, 0) == 0);
  }

  /// Writes the entries and `comment`, which is ASCII of at most `max_string_bytes`, and replaces the path.
  void commit(const std::string& comment) {
    if (entries_.empty()) {
      // libzip never writes an empty archive. That is a lone end record, whose counts and offsets are zero.
      const std::string record = text(empty_zip_magic, std::string(16, '\0'));
      file.write(record.data(), std::ssize(record), where_);
      file.header(comment, 2, where_);
    } else {
      require(zip_set_archive_comment(archive_, comment.data(), static_cast<zip_uint16_t>(comment.size())) == 0);
      require(zip_close(archive_) == 0);
      archive_ = nullptr;
    }
    if (callback_error_) std::rethrow_exception(callback_error_);
    file.commit(where_);
  }

  Output file;

 private:
  /// zlib's default, which NumPy uses. libzip's default of 9 is far slower on numeric data.
  static constexpr int deflate_level = 6;

  /// 1980-01-01, as NumPy writes, so that equal contents give equal files.
  static constexpr zip_uint16_t first_dos_date = (1 << 5) | 1;

  /// The libzip source that supplies one entry's bytes.
  struct Entry {
    ZipWriter* writer;
    int64_t size;
    ChunkSource read_chunk;
    std::span<const std::byte> unread;

    ZipWriter& get_writer() const { return *writer; }

    int64_t handle_command(void* data, uint64_t length, zip_source_cmd_t command) {
      switch (command) {
        case ZIP_SOURCE_SUPPORTS:
          return ZIP_SOURCE_SUPPORTS_READABLE;
        case ZIP_SOURCE_STAT:
          return report_size(data, size);
        case ZIP_SOURCE_READ: {
          if (unread.empty()) unread = read_chunk();
          const std::size_t count = std::min<std::size_t>(length, unread.size());
          if (count > 0) std::memcpy(data, unread.data(), count);
          unread = unread.subspan(count);
          return static_cast<int64_t>(count);
        }
        case ZIP_SOURCE_CLOSE:
          read_chunk = nullptr;  // frees its buffers
          return 0;
        default:
          return 0;
      }
    }
  };

  /// An exception must not unwind libzip's frames, so it is stored and rethrown by `require`.
  template <class Handler>
  static zip_int64_t call_from_libzip(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    if (command == ZIP_SOURCE_ERROR) {
      constexpr int error_codes[] = {ZIP_ER_CANCELLED, 0};
      std::memcpy(data, error_codes, sizeof error_codes);
      return sizeof error_codes;
    }
    Handler& handler = *static_cast<Handler*>(state);
    try {
      return handler.handle_command(data, length, command);
    } catch (...) {
      handler.get_writer().callback_error_ = std::current_exception();
      return -1;
    }
  }

  static int64_t report_size(void* data, int64_t size) {
    auto* status = static_cast<zip_stat_t*>(data);
    zip_stat_init(status);
    status->size = size;
    status->valid = ZIP_STAT_SIZE;
    return sizeof(zip_stat_t);
  }

  ZipWriter& get_writer() { return *this; }

  /// The libzip source of the archive itself, which starts empty. `file` commits and rolls back on its own.
  int64_t handle_command(void* data, uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT:
        return report_size(data, 0);
      case ZIP_SOURCE_WRITE:
        file.write(data, static_cast<int64_t>(length), where_);
        return static_cast<int64_t>(length);
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto& target = *static_cast<const zip_source_args_seek_t*>(data);
        file.seek(target.offset, target.whence, where_);
        return 0;
      }
      case ZIP_SOURCE_TELL_WRITE:
        return file.get_offset();
      default:
        return 0;
    }
  }

  void require(bool succeeded) const {
    if (succeeded) return;
    if (callback_error_) std::rethrow_exception(callback_error_);
    file.fail(where_, zip_strerror(archive_));
  }

  Where where_;
  std::deque<Entry> entries_;  ///< libzip holds their addresses
  std::exception_ptr callback_error_;
  zip_t* archive_ = nullptr;
};

}  // namespace weft::detail::io
