// An array seen as lines along one axis, which is all that a scan or a sort needs to know of it.
#pragma once

#include <optional>

#include "weft/expr/expr.hpp"

namespace weft::detail {

/// Elements of shape (outer, length, inner). Strides count bytes.
struct Lines {
  int64_t origin;
  int64_t outer, length, inner;
  int64_t outer_stride, stride, inner_stride;

  /// Nothing, unless the axes before `axis` merge into one, and so do those after it.
  static std::optional<Lines> of(const Layout& layout, Sizes shape, int axis, int64_t element_bytes);

  static Lines contiguous(int64_t origin, Sizes shape, int axis, int64_t element_bytes);

  [[nodiscard]] WEFT_FN int64_t count() const { return outer * inner; }

  [[nodiscard]] WEFT_FN int64_t address(int64_t outer_index, int64_t position, int64_t inner_index) const {
    return origin + outer_index * outer_stride + position * stride + inner_index * inner_stride;
  }
};

/// A tensor, a view, or the expression of one.
template <class E>
concept InMemory = std::same_as<typename E::Tree, Node<Leaf<typename E::value_type>, Computed<typename E::value_type>>>;

/// Whether `E` has lines along an axis whatever its strides, so that no code to copy it need be compiled.
template <class E, int Axis>
concept AlwaysLines = InMemory<E> && Axis <= 1 && E::rank - Axis <= 2;

/// The lines of an expression that can be read where it lies.
template <class E>
std::optional<Lines> lines_in_memory(const E& e, int axis) {
  if constexpr (InMemory<E>)
    return Lines::of(e.sources[0].layout, e.sizes, axis, sizeof(typename E::value_type));
  else
    return std::nullopt;
}

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/scan/impl/lines.hpp"
#endif
