// Parses and writes .safetensors headers.
#pragma once

#include <algorithm>
#include <set>

#include "weft/io/impl/elements.hpp"
#include "weft/io/safetensors.hpp"
#include "weft/io/shard_index.hpp"
#include "weft/io/signature.hpp"

namespace weft {
namespace detail::io {

inline constexpr int64_t safetensors_header_limit = 100'000'000;  ///< the format's own
inline constexpr const char* metadata_key = "__metadata__";

/// The format's name for a type, or nothing.
inline std::string safetensors_name(Dtype type) {
  constexpr const char* kinds[] = {"I", "U", "F", "", "BF", "C"};
  return type.kind == Dtype::boolean ? "BOOL" : type.bytes <= 8 ? text(kinds[type.kind], 8 * type.bytes) : "";
}

inline Dtype safetensors_type(const std::string& name) {
  for (const Dtype type : FileTypes::types) {
    if (!name.empty() && safetensors_name(type) == name) return type;
  }
  return {};
}

/// Parses a header, and checks that its tensors cover the file's data exactly.
class SafetensorsHeader {
 public:
  SafetensorsHeader(Input& file, const Where& where) : file_(&file) {
    refuse_other_format(file, FileFormat::safetensors, where);
    const std::string header = file_->header(0, 8, safetensors_header_limit, where);
    if (!header.starts_with('{')) file_->fail(where, "it does not start as a .safetensors file does");
    start_ = 8 + std::ssize(header);
    parse(header, where);

    std::ranges::sort(ranges_);
    std::int64_t covered = 0;
    for (const auto& [begin, end] : std::exchange(ranges_, {})) {
      if (begin != covered) file_->fail(where, "its tensors overlap or leave a gap at byte ", covered, " of the data");
      covered = end;
    }
    if (const std::int64_t extra = file_->size() - start_ - covered; extra > 0)
      file_->fail(where, "it has ", extra, " bytes after its last tensor");
  }

  std::map<std::string, Stored> tensors;
  Safetensors::Metadata metadata;

 private:
  /// Takes each entry from the parser as it ends, so that no header can build a deep or large document.
  void parse(const std::string& header, const Where& where) {
    using enum Json::parse_event_t;
    std::string name;
    std::set<std::string> keys[2];  // of the header, and of the current entry
    int items = 0;
    const auto step = [&](int depth, Json::parse_event_t event, const Json& json) {
      if ((event == object_start && depth > 1) || (event == array_start && depth != 2))
        file_->fail(where, "entry \"", name, "\" is nested otherwise than as an object of values and flat lists");
      if (event == key && !keys[depth - 1].insert(json.get<std::string>()).second)
        file_->fail(where, "its header has the key ", json.dump(), " twice");
      if (depth == 3 && ++items > max_stored_rank + 2) file_->fail(where, "entry \"", name, "\" has more than 64 axes");
      if (depth != 1 || event == object_start) return true;
      if (event == key)
        json.get_to(name);
      else
        add(name, json, where);
      keys[1].clear();
      items = 0;
      return event == key;
    };
    try {
      std::ignore = Json::parse(header, step);
    } catch (const Json::exception& error) {
      file_->fail(where, "its header is malformed near entry \"", name, "\": ", error.what());
    }
  }

  void add(const std::string& name, const Json& entry, const Where& where) {
    if (name == metadata_key) {
      if (!entry.is_null()) entry.get_to(metadata);
      return;
    }
    Stored& tensor = tensors[name];
    tensor.file = Ref<Counted>(file_);
    tensor.label = "tensor \"" + name + "\"";
    const auto numbers = [&](const char* field) {
      const auto natural = [](const Json& item) {
        return item.is_number_unsigned() && item.get<std::uint64_t>() <= INT64_MAX;
      };
      const Json& list = entry.at(field);
      if (!std::all_of(list.begin(), list.end(), natural))
        file_->fail(where, tensor.label, " has ", field, " ", list.dump(), ", which are not all sizes");
      return list.get<std::vector<std::int64_t>>();
    };
    entry.at("dtype").get_to(tensor.type_name);
    tensor.float8_format = find_float8_format(tensor.type_name);
    tensor.type = tensor.float8_format ? Dtype{Dtype::real, 1} : safetensors_type(tensor.type_name);
    tensor.sizes = numbers("shape");
    const std::vector<std::int64_t> range = numbers("data_offsets");
    const std::int64_t bytes = count_bytes(tensor, where);
    // A type that weft does not know, such as a 4-bit float, must not keep the other tensors from loading.
    if (range.size() != 2 || range[1] < range[0] || (tensor.type.bytes > 0 && range[1] - range[0] != bytes)) {
      file_->fail(where, tensor.label, " of shape ", describe(tensor.sizes), " needs ", bytes,
                  " bytes, but its data_offsets are ", describe(range));
    }
    file_->expect(start_, range[1], "the data up to the end of " + tensor.label, where);
    tensor.offset = start_ + range[0];
    ranges_.emplace_back(range[0], range[1]);
  }

  Input* file_;
  int64_t start_ = 0;  ///< of the data
  std::vector<std::pair<int64_t, int64_t>> ranges_;
};

/// Opens each shard that `index` lists, and returns the tensors of its weight map.
inline std::map<std::string, Stored> open_shards(const ShardIndex& index, const Input& index_file, const Where& where) {
  std::map<std::string, Stored> tensors;
  for (const auto& [shard_path, tensor_names] : index.tensor_names_by_shard) {
    const Ref shard(new FileInput(shard_path, where));
    SafetensorsHeader header(*shard, where);
    for (const std::string& name : tensor_names) {
      if (!tensors.insert(header.tensors.extract(name)).inserted)
        index_file.fail(where, "its weight_map puts tensor \"", name, "\" in \"", shard_path.string(),
                        "\", which has no such tensor");
    }
  }
  return tensors;
}

}  // namespace detail::io

WEFT_DEFINITION Safetensors::Safetensors(const detail::io::PathArgument& path, Where where)
    : file_(new detail::io::FileInput(path.name, where)) {
  auto& file = static_cast<detail::io::Input&>(*file_);
  if (detail::io::detect_format(file, where) == detail::io::FileFormat::shard_index) {
    detail::io::ShardIndex index = detail::io::read_shard_index(file, where);
    tensors_ = detail::io::open_shards(index, file, where);
    metadata_ = std::move(index.metadata);
  } else {
    detail::io::SafetensorsHeader header(file, where);
    tensors_ = std::move(header.tensors);
    metadata_ = std::move(header.metadata);
  }
}

WEFT_DEFINITION std::vector<std::string> Safetensors::names() const { return detail::io::list_keys(tensors_); }

WEFT_DEFINITION const detail::io::Stored& Safetensors::find_tensor(const std::string& name, const Where& where) const {
  if (!file_) throw Error(where, "the Safetensors object has been moved from");
  if (!contains(name))
    static_cast<const detail::io::Input&>(*file_).fail(where, "it has no tensor named \"", name, "\"");
  return tensors_.at(name);
}

WEFT_DEFINITION void save_safetensors(const detail::io::PathArgument& path, std::vector<NamedTensor> tensors,
                                      const Safetensors::Metadata& metadata, detail::Where where) {
  using detail::io::Json;
  for (const NamedTensor& tensor : tensors) detail::io::check_unchanged("save_safetensors", tensor, where);
  detail::io::Output file(path.name, where);
  // With the widest types first, every tensor is aligned.
  std::ranges::sort(tensors, {},
                    [](const NamedTensor& t) { return std::pair(-t.elements.type.bytes, std::string_view(t.name)); });
  Json entries = Json::object();
  if (!metadata.empty()) entries[detail::io::metadata_key] = metadata;
  for (std::int64_t end = 0; const auto& [name, elements] : tensors) {
    const std::string type = detail::io::safetensors_name(elements.type);
    if (type.empty()) file.fail(where, "tensor \"", name, "\" is ", elements.type, ", which the format does not have");
    if (name == detail::io::metadata_key || entries.contains(name))
      file.fail(where, "the name \"", name, "\" is reserved or given twice");
    entries[name] = {{"dtype", type}, {"shape", elements.sizes}, {"data_offsets", {end, end + elements.bytes}}};
    end += elements.bytes;
  }

  std::string header;
  try {
    header = entries.dump();
  } catch (const Json::type_error&) {
    file.fail(where, "a name or the metadata is not UTF-8");
  }
  header.append(-header.size() % 8, ' ');
  if (std::ssize(header) > detail::io::safetensors_header_limit) file.fail(where, "its header would exceed 100 MB");
  file.header(header, 8, where);
  for (const NamedTensor& tensor : tensors) detail::io::write_elements(tensor.elements, file, where);
  file.commit(where);
}

}  // namespace weft
