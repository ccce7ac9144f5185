// Reshapes to one axis.
#pragma once

#include "weft/tensor/tensor.hpp"

namespace weft {

/// The elements in row-major order, along one axis. As with `reshape`, of a tensor it is a View.
template <Expression E>
auto flatten(E&& e, detail::Where where = detail::Where::current()) {
  const Shape<1> shape(e.shape(where).numel());
  return reshape(std::forward<E>(e), shape, where);
}

}  // namespace weft
