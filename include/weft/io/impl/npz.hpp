// Maps the entries of a zip archive to named arrays, in both directions.
#pragma once

#include <nlohmann/json.hpp>

#include "weft/io/impl/npy.hpp"
#include "weft/io/npz.hpp"
#include "weft/io/zip_reader.hpp"
#include "weft/io/zip_writer.hpp"

namespace weft {
namespace detail::io {

inline constexpr std::string_view npy_suffix = ".npy";

/// Returns the strings of the JSON object in `comment`. Another program's comment gives none.
inline Npz::Metadata parse_npz_metadata(std::string_view comment) {
  const auto document = nlohmann::json::parse(comment, nullptr, /*allow_exceptions=*/false);
  Npz::Metadata metadata;
  if (!document.is_object()) return metadata;
  for (const auto& entry : document.items()) {
    if (entry.value().is_string()) entry.value().get_to(metadata[entry.key()]);
  }
  return metadata;
}

inline std::string format_npz_metadata(const Npz::Metadata& metadata, const Output& file, const Where& where) {
  if (metadata.empty()) return "";
  std::string comment;
  try {
    comment = nlohmann::json(metadata).dump(-1, ' ', /*ensure_ascii=*/true);
  } catch (const nlohmann::json::type_error&) {
    file.fail(where, "the metadata is not UTF-8");
  }
  if (comment.size() > ZipWriter::max_string_bytes)
    file.fail(where, "the metadata has ", comment.size(), " bytes as JSON, and the limit is ",
              ZipWriter::max_string_bytes);
  return comment;
}

/// Produces the .npy file of an array in chunks, with `bf16` widened to `float`.
class NpyEncoder {
 public:
  NpyEncoder(const Contiguous& array, const Where& where)
      : array_(&array),
        widens_(array.type == dtype_of<bf16>),
        header_(format_npy_header(widens_ ? dtype_of<float> : array.type, array.sizes)),
        chunks_(array, where) {}

  [[nodiscard]] int64_t count_bytes() const { return std::ssize(header_) + array_->bytes * (widens_ ? 2 : 1); }

  std::span<const std::byte> operator()() {
    if (!std::exchange(is_header_done_, true)) return std::as_bytes(std::span<const char>(header_));
    const std::span<const std::byte> chunk = chunks_.read_next(chunk_size * array_->type.bytes);
    if (!widens_) return chunk;
    widened_.resize(chunk.size() / sizeof(bf16));
    convert_all<bf16, float>(chunk.data(), widened_.data(), std::ssize(widened_));
    return std::as_bytes(std::span<const float>(widened_));
  }

 private:
  const Contiguous* array_;
  bool widens_;
  bool is_header_done_ = false;
  std::string header_;
  HostChunks chunks_;
  std::vector<float> widened_;
};

inline void write_npz(const std::string& path, const std::vector<NamedTensor>& tensors, const Npz::Metadata& metadata,
                      bool compress, const Where& where) {
  for (const NamedTensor& tensor : tensors)
    check_unchanged(compress ? "save_npz_compressed" : "save_npz", tensor, where);
  ZipWriter archive(path, where);
  for (const auto& [name, elements] : tensors) {
    const NpyEncoder encoder(elements, where);
    archive.add_entry(text(name, npy_suffix), encoder.count_bytes(), encoder, compress);
  }
  archive.commit(format_npz_metadata(metadata, archive.file, where));
}

}  // namespace detail::io

WEFT_DEFINITION Npz::Npz(const detail::io::PathArgument& path, Where where)
    : archive_(new detail::io::ZipReader(path.name, where)) {
  const auto& archive = static_cast<const detail::io::ZipReader&>(*archive_);
  for (std::int64_t index = 0; index < archive.count_entries(); ++index) {
    std::string_view name = archive.stat_entry(index, where).name;
    if (name.ends_with('/')) continue;  // a directory
    if (name.ends_with(detail::io::npy_suffix)) name.remove_suffix(detail::io::npy_suffix.size());
    if (!entry_indices_.emplace(name, index).second) archive.file.fail(where, "it has two arrays named \"", name, "\"");
  }
  metadata_ = detail::io::parse_npz_metadata(archive.get_comment());
}

WEFT_DEFINITION std::vector<std::string> Npz::names() const { return detail::io::list_keys(entry_indices_); }

WEFT_DEFINITION detail::io::Stored Npz::read_header(const std::string& name, const Where& where) const {
  if (!archive_) throw Error(where, "the Npz object has been moved from");
  auto& archive = static_cast<detail::io::ZipReader&>(*archive_);
  if (!contains(name)) archive.file.fail(where, "it has no array named \"", name, "\"");
  const detail::Ref entry(new detail::io::ZipEntry(archive, archive.stat_entry(entry_indices_.at(name), where), where));
  return detail::io::parse_npy(*entry, /*allow_more_arrays=*/false, where);
}

WEFT_DEFINITION detail::io::Stored Npz::open_array(const std::string& name, const Where& where) const {
  detail::io::Stored array = read_header(name, where);
  auto& entry = static_cast<detail::io::ZipEntry&>(*array.file);
  entry.verify_size(where);
  if (array.column_major) entry.buffer_contents(where);  // The transposition does not read sequentially.
  return array;
}

WEFT_DEFINITION void save_npz(const detail::io::PathArgument& path, const std::vector<NamedTensor>& tensors,
                              const Npz::Metadata& metadata, detail::Where where) {
  detail::io::write_npz(path.name, tensors, metadata, /*compress=*/false, where);
}

WEFT_DEFINITION void save_npz_compressed(const detail::io::PathArgument& path, const std::vector<NamedTensor>& tensors,
                                         const Npz::Metadata& metadata, detail::Where where) {
  detail::io::write_npz(path.name, tensors, metadata, /*compress=*/true, where);
}

}  // namespace weft
