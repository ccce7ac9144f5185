// Windows that slide over images: reading them, and adding values back to the pixels that they cover.
#pragma once

#include "weft/linalg/fusion.hpp"
#include "weft/ops/indexing.hpp"
#include "weft/ops/joining.hpp"

namespace weft {

/// A height and a width, or one number for both.
struct HeightWidth {
  std::int64_t height, width;

  constexpr HeightWidth(std::int64_t both) : height(both), width(both) {}
  constexpr HeightWidth(std::int64_t height, std::int64_t width) : height(height), width(width) {}
};

struct PatchOptions {
  HeightWidth size;
  HeightWidth stride = 1;
  HeightWidth padding = 0;  ///< on each side
  HeightWidth dilation = 1;
};

namespace detail {

/// The windows along one axis of an image. A *tap* is a position within a window.
struct Slide {
  int pixels, size, stride, padding, dilation, windows;

  /// The most windows that cover one pixel.
  [[nodiscard]] int64_t overlap() const;

  /// Negative in the padding.
  [[nodiscard]] WEFT_FN int pixel(int window, int tap) const { return window * stride - padding + tap * dilation; }

  /// Finds window number `nth` of those that cover a pixel, and returns whether there is one.
  WEFT_FN bool find(int pixel, int nth, int& window, int& tap) const {
    for (tap = 0; tap < size; ++tap) {
      const int start = pixel + padding - tap * dilation;
      window = start / stride;
      if (start >= 0 && window * stride == start && window < windows && nth-- == 0) return true;
    }
    return false;
  }
};

struct Geometry {
  Geometry(const char* operation, const Shape<4>& images, const PatchOptions& options, const Where& where);

  [[nodiscard]] int64_t taps() const { return int64_t{down.size} * across.size; }
  [[nodiscard]] int64_t windows() const { return int64_t{down.windows} * across.windows; }
  [[nodiscard]] Shape<4> output(int64_t channels) const {
    return Shape{images[0], channels, down.windows, across.windows};
  }

  void require(const char* what, Sizes actual, Sizes expected, const Where& where) const;

  const char* operation;
  Shape<4> images;
  Slide down{}, across{};
};

/// Lazily, as (image, channel, window row, window column, tap row, tap column).
template <class X>
auto patches(const X& x, const Geometry& geometry, Number auto fill, const Where& where) {
  const Slide &down = geometry.down, &across = geometry.across;
  const auto padded =
      pad<3>(pad<2>(x, down.padding, down.padding, fill, where), across.padding, across.padding, fill, where);
  return windows<3>(windows<2>(padded, down.size, down.stride, down.dilation, where), across.size, across.stride,
                    across.dilation, where);
}

/// Writes patches to contiguous columns of shape (image, channel and tap, window).
template <class Build, class Device, class T, class Patches>
void write_columns(const View<Device, 3, T>& columns, const Patches& patches, const Where& where) {
  const auto ordered = permute<0, 1, 4, 5, 2, 3>(patches, where);
  const auto to = columns.reshaped(ordered.sizes, where);
  initialize<Build>(to, ordered, where);
}

struct FindCover {
  Slide down, across;
  int tap_stride;

  WEFT_FN int32_t operator()(int64_t nth_down, int64_t nth_across, int64_t row, int64_t column) const {
    int y = 0, x = 0, i = 0, j = 0;
    const bool found = down.find(static_cast<int>(row), static_cast<int>(nth_down), y, i) &&
                       across.find(static_cast<int>(column), static_cast<int>(nth_across), x, j);
    return found ? (i * across.size + j) * tap_stride + y * across.windows + x : -1;
  }
};

/// 0, 1, ... along the axis that is `Back` from the last.
template <class Device, int Back>
auto coordinate(int64_t size) {
  Shape<Back + 1> shape;
  for (int axis = 0; axis <= Back; ++axis) shape[axis] = axis == 0 ? size : 1;
  return positions<Device>(shape);
}

/// For each pixel, `tap * tap_stride + window` of the windows that cover it, and then -1s, as (cover, row, column).
/// Gathering through this table needs no atomic additions, so gradients have the same bits on every run.
template <class Device, class Build>
View<Device, 3, int32_t> covers(const Geometry& geometry, int64_t tap_stride, const Where& where) {
  const Slide &down = geometry.down, &across = geometry.across;
  const auto entries = elementwise(FindCover{down, across, static_cast<int>(tap_stride)},
                                   coordinate<Device, 3>(down.overlap()), coordinate<Device, 2>(across.overlap()),
                                   coordinate<Device, 1>(down.pixels), coordinate<Device, 0>(across.pixels));
  return View<Device, 4, int32_t>(contiguous_as<int32_t, Build>(entries, where))
      .reshaped({-1, down.pixels, across.pixels}, where);
}

/// The elements of (image, channel, index) that a table of covers names, as (image, channel, cover, row, column).
/// A -1 gives 0.
template <class Device, class T>
auto covering(const View<Device, 3, T>& values, const View<Device, 3, int32_t>& table, const Where& where) {
  const auto lookup = splice_axes<2>(values, table, where);
  return gather<Unknown<5>>(values.expr(), 2, lookup.operand,
                            table.expr().template remapped<Unknown<5>>(lookup.indices));
}

/// An array of rank 4, as contiguous elements of type `T`, with its last two axes as one.
template <class T, class Build, class E>
View<typename E::device_type, 3, T> planes(const E& e, const Where& where) {
  const auto window = contiguous_as<T, Build>(e, where);
  return View<typename E::device_type, 3, T>(
      window.reshaped(Shape{window.shape[0], window.shape[1], window.shape[2] * window.shape[3]}, where));
}

template <class Build, bool Defined, class A, class B = A>
concept Images = Algebraic<Build, Defined, A::rank == 4 && B::rank == 4, A, B>;

template <class Build, bool Defined, class A, class B = A>
auto refuse_images() {
  return refuse_algebra<Build, Defined, A::rank == 4 && B::rank == 4, A, B>();
}

}  // namespace detail

/// Each window of (N, C, H, W) as a column of (N, C * taps, windows), like PyTorch's `unfold`.
template <Expression X, class Build = detail::ThisBuild>
auto im2col(const X& x, const PatchOptions& options, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Images<Build, true, X>) {
    return detail::refuse_images<Build, true, X>();
  } else {
    const auto call = detail::EagerCall::begin<Build>(x);
    const detail::Geometry geometry("im2col", x.shape(where), options, where);
    Tensor<typename X::device_type, 3, typename X::value_type> columns(
        Shape{x.size(0), x.size(1) * geometry.taps(), geometry.windows()}, uninitialized, where);
    detail::write_columns<Build>(columns.view(), detail::patches(x, geometry, 0, where), where);
    return call.finish(std::move(columns));
  }
}

/// Adds the columns of `im2col`'s shape back into images of a given height and width, like PyTorch's `reduce`.
template <Expression Columns, class Build = detail::ThisBuild>
auto col2im(const Columns& columns, HeightWidth image, const PatchOptions& options,
            detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!Algebraic<Build, true, Columns::rank == 3, Columns>) {
    return refuse_algebra<Build, true, Columns::rank == 3, Columns>();
  } else {
    using Device = Columns::device_type;
    using T = Columns::value_type;
    const auto call = EagerCall::begin<Build>(columns);
    const Shape<3> given = columns.shape(where);
    const Geometry geometry("col2im", Shape<4>({given[0], where}, 0, image.height, image.width), options, where);
    const int64_t channels = ceil_div(given[1], geometry.taps());
    geometry.require("columns", given, Shape{given[0], channels * geometry.taps(), geometry.windows()}, where);
    const View<Device, 3, T> values(
        contiguous_as<T, Build>(columns, where)
            .reshaped(Shape{given[0], channels, geometry.taps() * geometry.windows()}, where));
    const auto table = covers<Device, Build>(geometry, geometry.windows(), where);
    return call.finish(to<Device>(sum<2>(covering(values, table, where)), where));
  }
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/nn/impl/patches.hpp"
#endif
