// An entry of a file that holds several tensors.
#pragma once

#include "weft/io/elements.hpp"

namespace weft {

/// A name and the current values of any expression, for `save_safetensors` and `save_npz`. It shares a contiguous
/// tensor's elements instead of copying them, so saving throws if a statement has written to them in the meantime.
struct NamedTensor {
  template <Expression E, class Build = detail::ThisBuild>
  NamedTensor(std::string name, const E& e, detail::Where where = detail::Where::current())
      : name(std::move(name)), elements(detail::make_contiguous<Build>(e, where), where) {}

  std::string name;
  detail::io::Contiguous elements;
};

}  // namespace weft
