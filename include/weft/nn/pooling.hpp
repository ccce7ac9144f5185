// Pooling, as reductions over windows, and its gradients.
#pragma once

#include "weft/nn/patches.hpp"
#include "weft/tensor/scatter.hpp"

namespace weft {

struct Pool2dOptions {
  HeightWidth size;
  HeightWidth stride = size;
  HeightWidth padding = 0;  ///< on each side, and at most half of `size`
};

namespace detail {

inline Geometry pool_geometry(const char* operation, const Shape<4>& images, const Pool2dOptions& options,
                              const Where& where) {
  const Geometry geometry(operation, images, {options.size, options.stride, options.padding}, where);
  for (const Slide& slide : {geometry.down, geometry.across}) {
    if (2 * slide.padding > slide.size)
      throw ShapeError(where,
                       text(operation, ": padding ", slide.padding, " is more than half of the size ", slide.size));
  }
  return geometry;
}

/// Patches in which the padding never exceeds a pixel.
template <class X>
auto patches_for_max(const X& x, const Geometry& geometry, const Where& where) {
  using T = X::value_type;
  return patches(x, geometry, math::lowest<std::conditional_t<HalfFloat<T>, float, T>>, where);
}

/// The pixel at a window's tap. If the padding has won, every pixel ties with it, and the first stands in.
struct PixelAt {
  Slide down, across;

  WEFT_FN int32_t operator()(int64_t tap, int64_t y, int64_t x) const {
    const int row = down.pixel(static_cast<int>(y), static_cast<int>(tap) / across.size);
    const int column = across.pixel(static_cast<int>(x), static_cast<int>(tap) % across.size);
    return (row < 0 ? 0 : row) * across.pixels + (column < 0 ? 0 : column);
  }
};

}  // namespace detail

/// The greatest pixel of each window of (N, C, H, W), or NaN if there is one.
template <Expression X, class Build = detail::ThisBuild>
auto max_pool2d(const X& x, const Pool2dOptions& options, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (constexpr bool ordered = !Complex<typename X::value_type>; !Images<Build, ordered, X>) {
    return refuse_images<Build, ordered, X>();
  } else if constexpr (Differentiable<X>) {
    const auto backward = [=](const auto& set_gradient, const auto& gradient, const auto& images) {
      set_gradient.set_each([&](auto) { return max_pool2d_grad(images, gradient, options, where); });
    };
    return track_function([&](const auto& images) { return max_pool2d(images, options, where); }, backward, where,
                          x.expr());
  } else {
    const Geometry geometry = pool_geometry("max_pool2d", x.shape(where), options, where);
    return to<typename X::device_type>(max<4, 5>(patches_for_max(x, geometry, where)), where);
  }
}

/// The mean of each window of (N, C, H, W), in which padding counts as zeros.
template <Expression X, class Build = detail::ThisBuild>
auto avg_pool2d(const X& x, const Pool2dOptions& options, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!Images<Build, true, X>) {
    return refuse_images<Build, true, X>();
  } else if constexpr (Differentiable<X>) {
    const auto backward = [=](const auto& set_gradient, const auto& gradient, const auto& images) {
      set_gradient.set_each([&](auto) { return avg_pool2d_grad(images.shape(), gradient, options, where); });
    };
    return track_function([&](const auto& images) { return avg_pool2d(images, options, where); }, backward, where,
                          x.expr());
  } else {
    const Geometry geometry = pool_geometry("avg_pool2d", x.shape(where), options, where);
    return to<typename X::device_type>(mean<4, 5>(patches(x, geometry, 0, where)), where);
  }
}

/// The gradient of `x`, given that of `max_pool2d(x, options)`. A window's goes to its first NaN or first maximum.
template <Expression X, Expression Grad, class Build = detail::ThisBuild>
auto max_pool2d_grad(const X& x, const Grad& grad, const Pool2dOptions& options,
                     detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (constexpr bool real = Floating<CommonElement<X, Grad>>; !Images<Build, real, X, Grad>) {
    return refuse_images<Build, real, X, Grad>();
  } else {
    using Device = X::device_type;
    const auto call = EagerCall::begin<Build>(x, grad);
    const Geometry geometry = pool_geometry("max_pool2d_grad", x.shape(where), options, where);
    geometry.require("the gradient", grad.shape(where), geometry.output(x.size(1)), where);
    const auto winners = planes<int32_t, Build>(
        elementwise(PixelAt{geometry.down, geometry.across}, argmax<4, 5>(patches_for_max(x, geometry, where)),
                    coordinate<Device, 1>(geometry.down.windows), coordinate<Device, 0>(geometry.across.windows)),
        where);
    const auto grads = planes<typename Grad::value_type, Build>(grad, where);
    if constexpr (std::same_as<Device, cpu>) {  // where a scatter adds in a fixed order
      using T = decltype(sum(grad))::value_type;
      Tensor<cpu, 4, Computed<T>> sums(geometry.images, where);
      const auto pixels = sums.view().reshaped(Shape{x.size(0), x.size(1), x.size(2) * x.size(3)}, where);
      write_at_indices<Collision::add, 2, Build>(window_of(pixels),
                                                 align_axes<2>(geometry.operation, pixels, winners, where).operand,
                                                 grads.expr(), winners.expr(), where);
      if constexpr (HalfFloat<T>)
        return call.finish(to<cpu>(cast<T>(sums), where));
      else
        return call.finish(std::move(sums));
    } else {
      const auto table = covers<Device, Build>(geometry, 0, where);
      const auto won = covering(winners, table, where) == positions<Device>(Shape{x.size(2), x.size(3)});
      return call.finish(to<Device>(sum<2>(weft::where(won, covering(grads, table, where), 0)), where));
    }
  }
}

/// The gradient of an input of this shape, given that of its `avg_pool2d`.
template <Expression Grad, class Build = detail::ThisBuild>
auto avg_pool2d_grad(const Shape<4>& input, const Grad& grad, const Pool2dOptions& options,
                     detail::Where where = detail::Where::current()) {
  using namespace detail;
  using T = Grad::value_type;
  if constexpr (!Images<Build, Inexact<T>, Grad>) {
    return refuse_images<Build, Inexact<T>, Grad>();
  } else {
    using Device = Grad::device_type;
    const Geometry geometry = pool_geometry("avg_pool2d_grad", input, options, where);
    geometry.require("the gradient", grad.shape(where), geometry.output(input[1]), where);
    const auto call = EagerCall::begin<Build>(grad);
    const auto shares = covering(planes<T, Build>(grad, where), covers<Device, Build>(geometry, 0, where), where);
    return call.finish(to<Device>(sum<2>(shares) / geometry.taps(), where));
  }
}

}  // namespace weft
