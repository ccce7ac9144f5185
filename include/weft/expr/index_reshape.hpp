// The same elements, in row-major order, under another shape.
#pragma once

#include "weft/expr/map.hpp"
#include "weft/expr/rearrange.hpp"

namespace weft::detail {

/// A shape that may be written as a braced list, with one size left open as -1.
template <int Rank>
Shape<Rank> shape_from(const int64_t (&sizes)[Rank], const Where& where) {
  if (!well_formed(sizes, 1)) refuse_shape(sizes, where);
  Shape<Rank> shape;
  for (int axis = 0; axis < Rank; ++axis) shape[axis] = sizes[axis];
  return shape;
}

/// `shape` with its open size filled in, holding as many elements as `old`.
template <int From, int To>
Shape<To> resolved(const Shape<From>& old, Shape<To> shape, const Where& where) {
  if (!well_formed(shape, 1)) refuse_shape(shape, where);
  const Shape<To> asked = shape;
  for (int axis = 0; axis < To; ++axis) {
    if (shape[axis] == -1 && asked.numel() != 0) shape[axis] = old.numel() / -asked.numel();
  }
  if (shape.numel() != old.numel() || !well_formed(shape, 0)) {
    throw ShapeError(where,
                     text("reshape: cannot fit the ", old.numel(), " elements of shape ", old, " to shape ", asked));
  }
  return shape;
}

/// Lays a slot out in `shape`, which has other axes in place of the last `count` before `after`. If no strides can do
/// that, those along the old axes go to `unravelled`, and this returns false.
bool index_reshape_slot(Layout& layout, Sizes old_shape, Sizes shape, std::size_t count, std::size_t after,
                        Word* unravelled);

/// `e` in `shape`, which replaces `Count` of its axes and keeps the `After` that follow them.
template <class Extents, int Count, int After, class E>
  requires(!Differentiable<E>)
auto index_reshape(const E& original, const Shape<Extents::size>& shape) {
  const auto& e = prepare_to_rearrange(original);
  using Operand = Viewed<typename Plain<decltype(e)>::Tree>::type;
  using Reads = Search<Place<Operand>>::Nearest;
  using Device = E::device_type;
  auto operand = blank<Device, typename E::value_type, Extents, Operand>();
  operand.sizes = shape;
  Appender(operand).tables(e);

  ReshapeParameters<largest<Reads::size, 1>, largest<Count, 1>> parameters{};
  bool regular = true;
  [&]<class... Ns>(List<Ns...>) {
    ((regular &= index_reshape_slot(operand.sources[Ns::slot].layout, e.sizes, shape, Count, After,
                                    parameters.strides[index_in<Ns>(Reads{})])),
     ...);
  }(Reads{});

  if constexpr (Count < 2 || Reads::size == 0) {
    return operand;  // one axis can be split in any way
  } else {
    auto flat = positions<Device>(shape);
    flat.sources[0].layout = {};
    if (!regular) {
      const Sizes fresh = Sizes(shape).subspan(E::rank - After - Count, Extents::size - E::rank + Count);
      const PerAxis strides = Layout::contiguous(fresh, 1).stretchable(fresh).strides;
      std::copy(strides.begin(), strides.begin() + fresh.size(), flat.sources[0].layout.strides.begin() + After);
    }
    for (int axis = 0; axis < Count; ++axis) {
      const int64_t size = e.sizes[-1 - After - axis];
      parameters.sizes[axis] = regular ? Divisor{size, 0, 0} : Divisor::of(size);
    }
    using Tree = Node<IndexReshape<Reads::size, Count>, typename Operand::Type, Node<Position, int64_t>, Operand>;
    return combine<typename E::value_type, Tree>(parameters, std::move(flat), std::move(operand));
  }
}

template <class Extents, int Count, int After, Differentiable E>
auto index_reshape(const E& e, const Shape<Extents::size>& shape) {
  return track_flat(e, [&](const auto& value) { return index_reshape<Extents, Count, After>(value, shape); });
}

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/expr/impl/index_reshape.hpp"
#endif
