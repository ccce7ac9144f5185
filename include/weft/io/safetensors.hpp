// The .safetensors format: named tensors after a JSON header.
#pragma once

#include <map>

#include "weft/io/named_tensor.hpp"

namespace weft {

/// An open .safetensors file, or all the shards that a checkpoint's index file lists. Every header is checked at once,
/// and each tensor is read when it is asked for.
class Safetensors {
  using Where = detail::Where;

 public:
  /// The file's free-form notes.
  using Metadata = std::map<std::string, std::string>;

  explicit Safetensors(const detail::io::PathArgument& path, Where where = Where::current());

  /// Floating types convert to each other; any other conversion must keep every value.
  template <detail::DeviceTag Device, int Rank, Element T = float>
  [[nodiscard]] Tensor<Device, Rank, T> get(const std::string& name, Where where = Where::current()) const {
    return detail::io::load<Device, Rank, T>(find_tensor(name, where), where);
  }

  /// In sorted order.
  [[nodiscard]] std::vector<std::string> names() const;

  [[nodiscard]] bool contains(const std::string& name) const { return tensors_.contains(name); }
  [[nodiscard]] std::vector<std::int64_t> sizes(const std::string& name, Where where = Where::current()) const {
    return find_tensor(name, where).sizes;
  }
  [[nodiscard]] Metadata metadata() const { return metadata_; }

 private:
  [[nodiscard]] const detail::io::Stored& find_tensor(const std::string& name, const Where& where) const;

  detail::Ref<detail::Counted> file_;  ///< a `detail::io::Input`
  std::map<std::string, detail::io::Stored> tensors_;
  Metadata metadata_;
};

/// Saves tensors given as `{{"weight", w}, {"bias", b}}`, replacing the file whole or not at all.
void save_safetensors(const detail::io::PathArgument& path, std::vector<NamedTensor> tensors,
                      const Safetensors::Metadata& metadata = {}, detail::Where where = detail::Where::current());

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/io/impl/safetensors.hpp"
#endif
