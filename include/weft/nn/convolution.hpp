// Convolution and its gradients, as matrix products with the images' columns, a piece at a time.
#pragma once

#include "weft/nn/patches.hpp"

namespace weft {

struct Conv2dOptions {
  HeightWidth stride = 1;
  HeightWidth padding = 0;  ///< zeros on each side
  HeightWidth dilation = 1;
};

namespace detail {

/// Cuts (image, part) into pieces whose workspace is bounded: several whole images, or else some parts of one.
class Pieces {
 public:
  /// `part_bytes` is for one part of one image; each image also takes `image_bytes`.
  Pieces(int64_t budget, int64_t images, int64_t parts, int64_t part_bytes, int64_t image_bytes = 0)
      : most_images(evenly(images, budget / (parts * part_bytes + image_bytes + 1))),
        most_parts(evenly(parts, budget / (part_bytes + 1))),
        images_(images),
        parts_(parts) {}

  /// Calls `f(cut)`, where `cut(e)` slices out the piece from images on axis 0 and parts on axis `Axis`.
  template <int Axis>
  void each(auto f) const {
    for (int64_t image = 0; image < images_; image += most_images) {
      for (int64_t part = 0; part < parts_; part += most_parts) {
        f(
            [&](const auto& e) {
              return slice<Axis>(slice<0>(e, image, std::min(image + most_images, images_)), part,
                                 std::min(part + most_parts, parts_));
            },
            image, part);
      }
    }
  }

  int64_t most_images, most_parts;

 private:
  static int64_t evenly(int64_t count, int64_t most) {
    return count == 0 ? 1 : ceil_div(count, ceil_div(count, std::max<int64_t>(most, 1)));
  }

  int64_t images_, parts_;
};

template <class Device, class T, class Build>
class Convolution {
 public:
  Convolution(const char* operation, const Shape<4>& images, const Shape<4>& weights, const Conv2dOptions& options,
              const Where& where)
      : geometry_(operation, images, {{weights[2], weights[3]}, options.stride, options.padding, options.dilation},
                  where),
        weights_(checked(weights, where)),
        depth_(weights[1] * geometry_.taps()),
        where_(where) {
    geometry_.require("weights", weights, Shape{weights[0], images[1], weights[2], weights[3]}, where);
  }

  Tensor<Device, 4, T> forward(const auto& x, const auto& w) const {
    Tensor<Device, 4, T> y(geometry_.output(weights_[0]), uninitialized, where_);
    const auto filters = operand(w).reshaped(Shape{weights_[0], depth_});
    for_each_piece(operand(x), by_rows(0), [&](const Factors<3>& columns, const auto& cut) {
      const auto piece = flat(cut(y.view()));
      initialize<Build>(piece, matmul(filters, columns, where_), where_);
    });
    return y;
  }

  Tensor<Device, 4, T> weight_grad(const auto& x, const auto& grad) const {
    const Factors<4> dy = gradient(grad);
    const Pieces pieces = by_rows(weights_[0] * depth_ * int64_t{sizeof(Sum)});
    const Sums room(temporary<Device, Sum>(Shape{pieces.most_images, weights_[0], depth_}, where_));
    Tensor<Device, 4, Sum> dw(weights_, where_);
    const auto total = dw.view().reshaped(Shape{weights_[0], depth_});
    // A product for each image, and then their sum, keeps the device busy however few the weights are.
    for_each_piece(operand(x), pieces, [&](const Factors<3>& columns, const auto& cut) {
      const Sums each = slice<0>(room, 0, columns.size(0));
      initialize<Build>(each, matmul(flat(cut(dy)), transpose(columns), where_), where_);
      assign<Build>(total, total + sum<0>(each), where_);
    });
    if constexpr (std::same_as<Sum, T>)
      return dw;
    else
      return {dw, where_};
  }

  Tensor<Device, 4, T> input_grad(const auto& w, const auto& grad) const {
    const Factors<3> dy = flat(gradient(grad));
    const auto filters = transpose(operand(w).reshaped(Shape{weights_[0], depth_}));
    const int64_t taps = geometry_.taps(), plane = taps * geometry_.windows();
    const Pieces pieces(budget, geometry_.images[0], geometry_.images[1], plane * int64_t{sizeof(Sum)});
    const View<Device, 1, Sum> room(
        temporary<Device, Sum>(Shape{pieces.most_images * pieces.most_parts * plane}, where_));
    const auto table = covers<Device, Build>(geometry_, geometry_.windows(), where_);
    Tensor<Device, 4, T> dx(geometry_.images, uninitialized, where_);
    pieces.each<1>([&](const auto& cut, int64_t image, int64_t channel) {
      const auto piece = cut(dx.view());
      const int64_t images = piece.size(0), channels = piece.size(1);
      const Sums columns = front(room, Shape{images, channels * taps, geometry_.windows()});
      initialize<Build>(columns,
                        matmul(slice<0>(filters, channel * taps, (channel + channels) * taps),
                               slice<0>(dy, image, image + images), where_),
                        where_);
      initialize<Build>(piece, sum<2>(covering(columns.reshaped(Shape{images, channels, plane}), table, where_)),
                        where_);
    });
    return dx;
  }

 private:
  using Factor = Multiplier<Device, T, Build>::Factor;
  using Sum = Computed<T>;
  template <int Rank>
  using Factors = View<Device, Rank, Factor>;
  using Sums = View<Device, 3, Sum>;

  /// Bytes of workspace. The GPU needs large pieces to stay busy; the CPU is fastest while a piece stays in cache.
  static constexpr int64_t budget = std::same_as<Device, gpu> ? 128 << 20 : 8 << 20;

  Factors<4> operand(const auto& e) const { return Factors<4>(contiguous_as<Factor, Build>(e, where_)); }

  Factors<4> gradient(const auto& grad) const {
    geometry_.require("the gradient", grad.shape(where_), geometry_.output(weights_[0]), where_);
    return operand(grad);
  }

  static auto flat(const auto& view) {
    return view.reshaped(Shape{view.size(0), view.size(1), view.size(2) * view.size(3)});
  }
  static auto front(const auto& room, const Shape<3>& shape) {
    return slice<0>(room, 0, shape.numel()).reshaped(shape);
  }

  [[nodiscard]] Pieces by_rows(int64_t image_bytes) const {
    return {budget, geometry_.images[0], geometry_.down.windows,
            depth_ * geometry_.across.windows * int64_t{sizeof(Factor)}, image_bytes};
  }

  /// Calls `f(columns, cut)` for pieces of the output's rows.
  void for_each_piece(const Factors<4>& x, const Pieces& pieces, auto f) const {
    const auto pointwise = [](const Slide& slide) {
      return slide.size == 1 && slide.stride == 1 && slide.padding == 0;
    };
    if (pointwise(geometry_.down) && pointwise(geometry_.across))
      return pieces.each<2>([&](const auto& cut, int64_t, int64_t) { f(flat(cut(x)), cut); });
    const Factors<1> room(temporary<Device, Factor>(
        Shape{pieces.most_images * depth_ * pieces.most_parts * geometry_.across.windows}, where_));
    pieces.each<2>([&](const auto& cut, int64_t, int64_t) {
      const auto piece = cut(patches(x, geometry_, 0, where_));
      const Factors<3> columns = front(room, Shape{piece.size(0), depth_, piece.size(2) * piece.size(3)});
      write_columns<Build>(columns, piece, where_);
      f(columns, cut);
    });
  }

  Geometry geometry_;
  Shape<4> weights_;
  int64_t depth_;
  Where where_;
};

template <class Build, class A, class B>
using ConvolutionOf = Convolution<typename A::device_type, CommonElement<A, B>, Build>;

}  // namespace detail

/// Correlates images (N, C, H, W) with filters (O, C, height, width), as PyTorch does.
template <Expression X, Expression W, class Build = detail::ThisBuild>
auto conv2d(const X& x, const W& w, const Conv2dOptions& options = {}, detail::Where where = detail::Where::current()) {
  if constexpr (constexpr bool real = detail::Floating<detail::CommonElement<X, W>>;
                !detail::Images<Build, real, X, W>) {
    return detail::refuse_images<Build, real, X, W>();
  } else if constexpr (detail::Differentiable<X> || detail::Differentiable<W>) {
    const auto forward = [&](const auto& images, const auto& filters) {
      return conv2d(images, filters, options, where);
    };
    const auto backward = [=](const auto& set_gradient, const auto& gradient, const auto& images, const auto& filters) {
      set_gradient(detail::OperandIndex<0>{},
                   [&](auto) { return conv2d_input_grad(images.shape(), filters, gradient, options, where); });
      set_gradient(detail::OperandIndex<1>{},
                   [&](auto) { return conv2d_weight_grad(images, filters.shape(), gradient, options, where); });
    };
    return track_function(forward, backward, where, x.expr(), w.expr());
  } else {
    const auto call = detail::EagerCall::begin<Build>(x, w);
    return call.finish(
        detail::ConvolutionOf<Build, X, W>("conv2d", x.shape(where), w.shape(where), options, where).forward(x, w));
  }
}

/// The gradient of an input of this shape, given that of its `conv2d` with `w`.
template <Expression W, Expression Grad, class Build = detail::ThisBuild>
auto conv2d_input_grad(const Shape<4>& input, const W& w, const Grad& grad, const Conv2dOptions& options = {},
                       detail::Where where = detail::Where::current()) {
  if constexpr (constexpr bool real = detail::Floating<detail::CommonElement<W, Grad>>;
                !detail::Images<Build, real, W, Grad>) {
    return detail::refuse_images<Build, real, W, Grad>();
  } else {
    const auto call = detail::EagerCall::begin<Build>(w, grad);
    return call.finish(detail::ConvolutionOf<Build, W, Grad>("conv2d_input_grad", input, w.shape(where), options, where)
                           .input_grad(w, grad));
  }
}

/// The gradient of weights of this shape, given that of their `conv2d` with `x`.
template <Expression X, Expression Grad, class Build = detail::ThisBuild>
auto conv2d_weight_grad(const X& x, const Shape<4>& weights, const Grad& grad, const Conv2dOptions& options = {},
                        detail::Where where = detail::Where::current()) {
  if constexpr (constexpr bool real = detail::Floating<detail::CommonElement<X, Grad>>;
                !detail::Images<Build, real, X, Grad>) {
    return detail::refuse_images<Build, real, X, Grad>();
  } else {
    const auto call = detail::EagerCall::begin<Build>(x, grad);
    return call.finish(
        detail::ConvolutionOf<Build, X, Grad>("conv2d_weight_grad", x.shape(where), weights, options, where)
            .weight_grad(x, grad));
  }
}

}  // namespace weft
