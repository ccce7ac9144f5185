// Detects a file's format from its first bytes, so that an error can name the right reader.
#pragma once

#include "weft/io/file.hpp"

namespace weft::detail::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::string_view empty_zip_magic = "PK\5\6";

enum class FileFormat : char { unknown, npy, zip, safetensors, shard_index, git_lfs_pointer };

inline FileFormat detect_format(const Input& file, const Where& where) {
  constexpr std::string_view git_lfs_magic = "version https://git-lfs.github.com/spec/";
  // A .safetensors file starts with a 64-bit length below 2^32, whose low bytes can equal another format's magic.
  constexpr std::string_view safetensors_magic("\0\0\0\0{", 5);
  const std::string prefix = file.read_string(0, git_lfs_magic.size(), where);
  if (prefix.find(safetensors_magic, 4) == 4) return FileFormat::safetensors;
  if (prefix.starts_with(npy_magic)) return FileFormat::npy;
  if (prefix.starts_with("PK\3\4") || prefix.starts_with(empty_zip_magic)) return FileFormat::zip;
  if (prefix == git_lfs_magic) return FileFormat::git_lfs_pointer;
  const std::size_t first_token = prefix.find_first_not_of(" \t\r\n");
  const bool is_json_object = first_token != std::string::npos && prefix[first_token] == '{';
  return is_json_object && prefix.find('\0') == std::string::npos ? FileFormat::shard_index : FileFormat::unknown;
}

/// Throws `FileError` if `file` has a known format other than `expected`.
inline void refuse_other_format(const Input& file, FileFormat expected, const Where& where) {
  const FileFormat format = detect_format(file, where);
  if (format == expected) return;
  switch (format) {
    case FileFormat::unknown:
      return;
    case FileFormat::npy:
      file.fail(where, "it is a .npy file; read it with load_npy");
    case FileFormat::zip:
      file.fail(where, "it is a zip archive; open a .npz file with Npz, from <weft/npz.hpp>");
    case FileFormat::safetensors:
      file.fail(where, "it is a .safetensors file; open it with Safetensors");
    case FileFormat::shard_index:
      file.fail(where, "it is a JSON file; pass a sharded checkpoint's index directly to Safetensors");
    case FileFormat::git_lfs_pointer:
      file.fail(where, "it is a Git LFS pointer, not the data; run `git lfs pull` in its repository");
  }
}

}  // namespace weft::detail::io
