// NumPy's .npy format.
#pragma once

#include "weft/io/elements.hpp"

namespace weft {
namespace detail::io {

/// Opens a .npy file, and checks its header against its size.
Stored open_npy(const std::string& path, const Where& where);

void write_npy(const std::string& path, const Contiguous& array, const Where& where);

}  // namespace detail::io

/// The array in a .npy file or pipe. Floating types convert to each other; any other conversion must keep every value.
template <detail::DeviceTag Device, int Rank, Element T = float>
[[nodiscard]] Tensor<Device, Rank, T> load_npy(const detail::io::PathArgument& path,
                                               detail::Where where = detail::Where::current()) {
  return detail::io::load<Device, Rank, T>(detail::io::open_npy(path.name, where), where);
}

/// Saves `e`, replacing the file whole or not at all. The format has no `bf16`, which is saved as `float`.
template <Expression E, class Build = detail::ThisBuild>
void save_npy(const detail::io::PathArgument& path, const E& e, detail::Where where = detail::Where::current()) {
  if constexpr (std::same_as<typename E::value_type, bf16>)
    save_npy(path, cast<float>(e), where);
  else if constexpr (detail::Valid<E>)
    detail::io::write_npy(path.name, {detail::make_contiguous<Build>(e, where), where}, where);
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/io/impl/npy.hpp"
#endif
