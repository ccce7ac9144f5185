// Parses the JSON index of a sharded checkpoint, such as model.safetensors.index.json.
#pragma once

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "weft/io/file.hpp"

namespace weft::detail::io {

using Json = nlohmann::json;

inline constexpr int64_t shard_index_byte_limit = 100'000'000;

/// An index needs three objects. The limit on objects and arrays bounds the depth and the memory of its document.
inline constexpr int shard_index_container_limit = 256;

struct ShardIndex {
  std::map<Path, std::vector<std::string>> tensor_names_by_shard;
  std::map<std::string, std::string> metadata;  ///< values other than strings are JSON text
};

/// Returns the path of the shard `name`, which must be in the directory of `index_file` or below it. The shard itself
/// may be a symbolic link to anywhere, as it is in a Hugging Face cache; a directory in `name` may not.
inline Path resolve_shard(const Input& index_file, const std::string& name, const Where& where) {
  const Path relative_path(name), directory = index_file.get_path().parent_path();
  bool is_inside = !name.empty() && name.find('\0') == std::string::npos && relative_path.is_relative();
  Path shard_path = directory;
  for (const Path& component : relative_path) {
    std::error_code ignored;  // Opening the shard reports a missing directory.
    is_inside = is_inside && component != ".." && (shard_path == directory || !is_symlink(shard_path, ignored));
    if (!is_inside) break;
    if (component != ".") shard_path /= component;
  }
  if (!is_inside)
    index_file.fail(where, "the shard name ", Json(name).dump(), " is not a path inside the index's directory");
  return shard_path;
}

inline Json parse_shard_index(const Input& file, const Where& where) {
  if (file.size() > shard_index_byte_limit)
    file.fail(where, "the index has ", file.size(), " bytes, and the limit is ", shard_index_byte_limit);
  int container_count = 0;
  const auto count_containers = [&](int, Json::parse_event_t event, const Json&) {
    container_count += event == Json::parse_event_t::object_start || event == Json::parse_event_t::array_start;
    if (container_count > shard_index_container_limit)
      file.fail(where, "the index has more than ", shard_index_container_limit, " objects and arrays");
    return true;
  };
  try {
    return Json::parse(file.read_string(0, file.size(), where), count_containers);
  } catch (const Json::exception& error) {
    file.fail(where, "the index is malformed: ", error.what());
  }
}

inline ShardIndex read_shard_index(const Input& file, const Where& where) {
  Json document = parse_shard_index(file, where);
  const Json &weight_map = document["weight_map"], &metadata = document["metadata"];
  if (!weight_map.is_object())
    file.fail(where, "it is a JSON file with no \"weight_map\" object, so it is not a sharded checkpoint's index");

  ShardIndex index;
  for (const auto& entry : weight_map.items()) {
    if (!entry.value().is_string())
      file.fail(where, "the weight_map's value for tensor \"", entry.key(), "\" is not a file name");
    index.tensor_names_by_shard[resolve_shard(file, entry.value().get<std::string>(), where)].push_back(entry.key());
  }
  if (!metadata.is_object()) return index;
  for (const auto& entry : metadata.items())
    index.metadata[entry.key()] = entry.value().is_string() ? entry.value().get<std::string>() : entry.value().dump();
  return index;
}

}  // namespace weft::detail::io
