// Adds a contribution to a gradient through any view, including one that repeats elements.
#pragma once

#include "weft/autograd/graph.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/tensor/view.hpp"

namespace weft::detail {

template <int Rank>
Shape<Rank> make_shape(const PerAxis& sizes) {
  Shape<Rank> shape;
  for (int axis = 0; axis < Rank; ++axis) shape[-1 - axis] = sizes[axis];
  return shape;
}

template <class Device, class T, int Rank>
View<Device, Rank, T> make_view(const Source& source, const Shape<Rank>& shape) {
  return View<Device, Rank, T>({shape, source});
}

/// All of `storage`, as contiguous elements.
template <class Device, class T, int Rank>
View<Device, Rank, T> view_storage(const Ref<Storage>& storage, const Shape<Rank>& shape) {
  return make_view<Device, T>({storage, 0, Layout::contiguous(shape, sizeof(T), address_of(storage->data()))}, shape);
}

/// Adds `value` to `target`, one slice at a time where its elements overlap. Unlike atomic additions, that has a fixed
/// order.
template <class Device, class Build, class G>
void add_slices(GradientTarget target, Source value, BackwardPass& pass) {
  if (target.is_injective()) {
    const GradientWrite write = pass.open(target);
    const auto view = [&](const Source& source) {
      return make_view<Device, G>(source, make_shape<max_rank>(target.sizes));
    };
    const auto destination = view(write.destination);
    return initialize<Build>(destination, view(write.previous) + view(value), pass.where);
  }
  const int axis = find_overlapping_axis(target);
  for (int64_t count = std::exchange(target.sizes[axis], 1); count > 0; --count) {
    add_slices<Device, Build, G>(target, value, pass);
    target.layout.origin += target.layout.strides[axis];
    value.layout.origin += value.layout.strides[axis];
  }
}

/// Completes a staged `GradientWrite`, whose temporary is `buffer`.
template <class Device, class Build, class G>
void add_staged(GradientTarget target, Ref<Storage> buffer, BackwardPass& pass) {
  int64_t inner = 1;
  for (int axis = 0; axis < max_rank; inner *= target.sizes[axis++]) {
    if (target.sizes[axis] == 1 || target.layout.strides[axis] != 0) continue;
    const int64_t size = std::exchange(target.sizes[axis], 1), outer = count_elements(target.sizes) / inner;
    const View<Device, 2, G> sums(temporary<Device, G>(Shape{outer, inner}, pass.where));
    initialize<Build>(sums, sum<1>(view_storage<Device, G>(buffer, Shape{outer, size, inner})), pass.where);
    buffer = window_of(sums).source.storage;
  }
  const Layout layout = make_dense_layout(target.sizes, sizeof(G), address_of(buffer->data()));
  add_slices<Device, Build, G>(target, {buffer, Source::live, layout}, pass);
}

/// The gradient, with elements `G`, of an operand of a function that has its own backward function.
template <class Build, class G>
struct OperandGradient {
  Ref<GradientNode> node;
  Layout layout;

  /// `contribution` has the operand's shape, or one that the operand was broadcast to.
  template <class E>
  void add(const E& contribution, BackwardPass& pass) const {
    using Device = E::device_type;
    const auto shape = contribution.shape(pass.where);
    if (shape.numel() == 0) return;
    const GradientTarget target{node, layout, pad_sizes(shape)};
    const GradientWrite write = pass.open(target);
    const auto destination = make_view<Device, G>(write.destination, shape);
    if (write.is_first)
      assign<Build>(destination, contribution, pass.where);
    else
      assign<Build>(destination, make_view<Device, G>(write.previous, shape) + use_once(contribution), pass.where);
    if (write.is_staged) add_staged<Device, Build, G>(target, write.destination.storage, pass);
  }
};

}  // namespace weft::detail
