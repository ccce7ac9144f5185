// NumPy's .npz format: a zip archive of .npy files.
#pragma once

#include "weft/io/safetensors.hpp"

namespace weft {

/// An open .npz file, stored or compressed. Its directory is checked at once, and each array when it is requested.
class Npz {
  using Where = detail::Where;

 public:
  /// Kept as a JSON object in the archive's comment, which NumPy ignores.
  using Metadata = Safetensors::Metadata;

  explicit Npz(const detail::io::PathArgument& path, Where where = Where::current());

  /// Floating types convert to each other; any other conversion must keep every value.
  template <detail::DeviceTag Device, int Rank, Element T = float>
  [[nodiscard]] Tensor<Device, Rank, T> get(const std::string& name, Where where = Where::current()) const {
    return detail::io::load<Device, Rank, T>(open_array(name, where), where);
  }

  /// In sorted order, without the suffix ".npy".
  [[nodiscard]] std::vector<std::string> names() const;

  [[nodiscard]] bool contains(const std::string& name) const { return entry_indices_.contains(name); }
  [[nodiscard]] std::vector<std::int64_t> sizes(const std::string& name, Where where = Where::current()) const {
    return read_header(name, where).sizes;
  }
  [[nodiscard]] Metadata metadata() const { return metadata_; }

 private:
  [[nodiscard]] detail::io::Stored read_header(const std::string& name, const Where& where) const;

  /// Reads the header, and prepares the entry for reading its elements.
  [[nodiscard]] detail::io::Stored open_array(const std::string& name, const Where& where) const;

  detail::Ref<detail::Counted> archive_;  ///< a `detail::io::ZipReader`
  std::map<std::string, std::int64_t> entry_indices_;
  Metadata metadata_;
};

/// Saves tensors given as `{{"x", x}, {"y", y}}`, as `numpy.savez` does, replacing the file whole or not at all. The
/// format has no `bf16`, which is saved as `float`.
void save_npz(const detail::io::PathArgument& path, const std::vector<NamedTensor>& tensors,
              const Npz::Metadata& metadata = {}, detail::Where where = detail::Where::current());

/// The same with deflate compression, as `numpy.savez_compressed` does.
void save_npz_compressed(const detail::io::PathArgument& path, const std::vector<NamedTensor>& tensors,
                         const Npz::Metadata& metadata = {}, detail::Where where = detail::Where::current());

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/io/impl/npz.hpp"
#endif
