// Convolution and pooling against plain loops, and their gradients against those and finite differences.
#include "support/faults.hpp"
#include "support/layouts.hpp"

#include <weft/nn.hpp>

namespace test::nn_networks {
namespace {

using Images = Tensor<Device, 4>;

struct Case {
  Sizes input;
  PatchOptions options;
  std::int64_t filters = 3;

  [[nodiscard]] std::int64_t windows(int axis, std::int64_t HeightWidth::* of) const {
    const auto span = (options.size.*of - 1) * options.dilation.*of + 1;
    return (input[axis] + 2 * options.padding.*of - span) / options.stride.*of + 1;
  }
  [[nodiscard]] Sizes output(std::int64_t channels) const {
    return {input[0], channels, windows(2, &HeightWidth::height), windows(3, &HeightWidth::width)};
  }
  [[nodiscard]] Sizes weights() const { return {filters, input[1], options.size.height, options.size.width}; }
  [[nodiscard]] std::int64_t taps() const { return options.size.height * options.size.width; }
  [[nodiscard]] std::int64_t places() const { return output(0)[2] * output(0)[3]; }

  /// Calls `visit(image, channel, tap, window, flat position of the pixel)` for everything but the padding.
  void each(auto visit) const {
    const Sizes out = output(0);
    const auto& [size, stride, padding, dilation] = options;
    for (std::int64_t plane = 0; plane < input[0] * input[1]; ++plane) {
      for (std::int64_t tap = 0; tap < taps(); ++tap) {
        for (std::int64_t y = 0; y < out[2]; ++y) {
          const auto row = y * stride.height - padding.height + tap / size.width * dilation.height;
          for (std::int64_t x = 0; x < out[3] && row >= 0 && row < input[2]; ++x) {
            const auto column = x * stride.width - padding.width + tap % size.width * dilation.width;
            if (column >= 0 && column < input[3])
              visit(plane / input[1], plane % input[1], tap, y * out[3] + x,
                    (plane * input[2] + row) * input[3] + column);
          }
        }
      }
    }
  }
};

std::vector<Case> convolutions() {
  return {{{2, 3, 6, 7}, {.size = 3}},
          {{2, 3, 6, 7}, {.size = 1}},
          {{3, 2, 8, 8}, {.size = 1, .stride = 2}},
          {{2, 1, 9, 8}, {.size = {2, 3}, .stride = {3, 2}, .padding = {1, 2}}},
          {{1, 2, 9, 11}, {.size = 3, .stride = {2, 3}, .padding = 2, .dilation = 2}},
          {{2, 2, 3, 3}, {.size = 3}, 1},
          {{1, 1, 1, 1}, {.size = 3, .padding = 3}},
          {{2, 120, 5, 5}, {.size = 3, .padding = 1}},
          {{0, 2, 4, 4}, {.size = 2}},
          {{2, 0, 4, 4}, {.size = 2}},
          {{2, 2, 4, 4}, {.size = 2}, 0}};
}

std::vector<Case> pools() {
  return {{{2, 3, 6, 8}, {.size = 2, .stride = 2}},
          {{2, 3, 7, 9}, {.size = 3, .stride = 2, .padding = 1}},
          {{1, 2, 5, 6}, {.size = {2, 4}, .stride = 1, .padding = {1, 2}}},
          {{3, 1, 8, 8}, {.size = 2, .stride = 3}},
          {{2, 70, 7, 7}, {.size = 7}},
          {{0, 1, 4, 4}, {.size = 2}}};
}

template <class T>
void check_convolution(const Case& c, const std::function<Array(const Sizes&, std::uint64_t)>& data) {
  INFO(text_of(c.input) << " with " << text_of(c.weights()));
  const Array x = data(c.input, 1), w = data(c.weights(), 2), dy = data(c.output(c.filters), 3);
  Array y(dy.sizes, 0), dx(x.sizes, 0), dw(w.sizes, 0);
  c.each([&, places = c.places()](auto image, auto channel, auto tap, auto window, auto pixel) {
    for (std::int64_t filter = 0; filter < c.filters; ++filter) {
      const auto out = (image * c.filters + filter) * places + window,
                 weight = (filter * c.input[1] + channel) * c.taps() + tap;
      y.values[out] += x.values[pixel] * w.values[weight];
      dx.values[pixel] += dy.values[out] * w.values[weight];
      dw.values[weight] += dy.values[out] * x.values[pixel];
    }
  });
  const auto rounded = [](const Array& a) {
    return ref::map(a, [](double v) { return static_cast<double>(static_cast<T>(v)); });
  };
  const Conv2dOptions options{c.options.stride, c.options.padding, c.options.dilation};
  const auto images = upload<4, T>(x), weights = upload<4, T>(w), grad = upload<4, T>(dy);
  CHECK(matches(conv2d(images, weights, options), rounded(y)));
  CHECK(matches(conv2d_input_grad(images.shape(), weights, grad, options), rounded(dx)));
  CHECK(matches(conv2d_weight_grad(images, weights.shape(), grad, options), rounded(dw)));
}

DEVICE_TEST("conv2d: takes a transposed view as it is") {
  const Images w = {{{{1, 2}, {3, 4}}}};
  CHECK(holds(conv2d(upload<4>(counting({1, 1, 3, 3}) + 1), transpose(w)), {35, 45, 65, 75}));
}

DEVICE_TEST("conv2d: it and its gradients match plain loops") {
  for (const Case& c : convolutions()) {
    check_convolution<float>(c, coarse);
    check_convolution<f16>(c, coarse);
  }
}

DEVICE_TEST("conv2d: inputs whose columns exceed the workspace") {
  const auto signs = [](const Sizes& sizes, std::uint64_t seed) { return random_bits(sizes, 1, seed) * 2 - 1; };
  const std::int64_t side = on_gpu ? 703 : 203;
  check_convolution<float>({{1, 3, side, side}, {.size = 5, .padding = 2}, 2}, signs);
  check_convolution<float>({{11, 3, side / 3, side / 3}, {.size = 5, .padding = 2}, 2}, signs);
}

DEVICE_TEST("im2col and col2im, which are mshadow's unpack_patch2col and pack_col2patch") {
  for (const Case& c : convolutions()) {
    INFO(text_of(c.input) << " with " << text_of(c.weights()));
    const Array x = coarse(c.input, 1), given = coarse({c.input[0], c.input[1] * c.taps(), c.places()}, 2);
    Array columns(given.sizes, 0), folded(c.input, 0);
    c.each([&](auto image, auto channel, auto tap, auto window, auto pixel) {
      const auto at = ((image * c.input[1] + channel) * c.taps() + tap) * c.places() + window;
      columns.values[at] = x.values[pixel];
      folded.values[pixel] += given.values[at];
    });
    CHECK(matches(im2col(Placed<4>(x, Layout::flipped_last).view(), c.options), columns));
    CHECK(matches(col2im(upload<3>(given), {c.input[2], c.input[3]}, c.options), folded));
  }
}

DEVICE_TEST("pooling and its gradients, which are mshadow's pool and unpool") {
  for (const Case& c : pools()) {
    INFO(text_of(c.input) << " with " << text_of(c.weights()));
    const Array x = coarse(c.input, 1), dy = coarse(c.output(c.input[1]), 2);
    const auto taps = static_cast<double>(c.taps());
    Array greatest(dy.sizes, -inf), total(dy.sizes, 0), from_max(c.input, 0), from_total(c.input, 0);
    Sizes winners(dy.values.size());
    c.each([&](auto image, auto channel, auto, auto window, auto pixel) {
      const auto out = (image * c.input[1] + channel) * c.places() + window;
      if (x.values[pixel] > greatest.values[out]) greatest.values[out] = x.values[winners[out] = pixel];
      total.values[out] += x.values[pixel];
      from_total.values[pixel] += dy.values[out];
    });
    for (std::size_t out = 0; out < winners.size(); ++out) from_max.values[winners[out]] += dy.values[out];

    const Pool2dOptions options{c.options.size, c.options.stride, c.options.padding};
    const Images images = upload<4>(x), grad = upload<4>(dy);
    CHECK(matches(max_pool2d(images, options), greatest));
    CHECK(matches(avg_pool2d(images, options), total / taps, rounding));
    CHECK(matches(max_pool2d_grad(images, grad, options), from_max));
    CHECK(matches(avg_pool2d_grad(images.shape(), grad, options), from_total / taps, rounding));
  }
}

DEVICE_TEST("max_pool2d: padding never wins, and NaN does") {
  const Pool2dOptions options{.size = {1, 2}, .padding = {0, 1}};
  CHECK(holds(max_pool2d(Images{{{{-5, -3, -8, -6}}}}, options), {-5, -3, -6}));
  const Images x = {{{{-INFINITY, 1, NAN, -6}}}};
  CHECK(holds(max_pool2d(x, options), {-inf, not_a_number, -6}));
  CHECK(holds(max_pool2d_grad(x, Images{{{{1, 2, 3}}}}, options), {1, 0, 2, 3}));
}

DEVICE_TEST("max_pool2d_grad: 16-bit gradients are rounded once") {
  using Halves = Tensor<Device, 4, f16>;
  const Halves x = {{{{0, 0, 1, 0, 0}}}}, grad = {{{{2048, 1, 1}}}};
  const Halves dx = max_pool2d_grad(x, grad, {.size = {1, 3}, .stride = 1});
  CHECK(holds(dx, {0, 0, 2050, 0, 0}));
}

/// Of the sum of `f(x) * dy`. These functions are linear within a step, so central differences are exact.
Array finite_differences(const std::function<Images(const Images&)>& f, const Array& x, const Array& dy) {
  Array grad(x.sizes, 0);
  for (std::size_t i = 0; i < x.values.size(); ++i) {
    for (const double step : {-0.25, 0.25}) {
      Array moved = x;
      moved.values[i] += step;
      grad.values[i] += ref::sum(download(f(upload<4>(moved))) * dy).values[0] / (2 * step);
    }
  }
  return grad;
}

DEVICE_TEST("gradients match finite differences") {
  const Array x = ref::map(counting({1, 2, 5, 6}), [](double i) { return std::fmod(i * 23, 61); });  // no ties
  const Array w = coarse({2, 2, 3, 2}, 2), dy = coarse({1, 2, 3, 6}, 3), dp = coarse({1, 2, 6, 3}, 4);
  const Images images = upload<4>(x), weights = upload<4>(w), grad = upload<4>(dy), pooled = upload<4>(dp);
  const Conv2dOptions conv{.stride = {2, 1}, .padding = 1, .dilation = {1, 2}};
  CHECK(matches(conv2d_input_grad(images.shape(), weights, grad, conv),
                finite_differences([&](const Images& at) { return conv2d(at, weights, conv); }, x, dy)));
  CHECK(matches(conv2d_weight_grad(images, weights.shape(), grad, conv),
                finite_differences([&](const Images& at) { return conv2d(images, at, conv); }, w, dy)));
  const Pool2dOptions pool{.size = {2, 4}, .stride = {1, 2}, .padding = 1};
  CHECK(matches(max_pool2d_grad(images, pooled, pool),
                finite_differences([&](const Images& at) { return max_pool2d(at, pool); }, x, dp)));
  CHECK(matches(avg_pool2d_grad(images.shape(), pooled, pool),
                finite_differences([&](const Images& at) { return avg_pool2d(at, pool); }, x, dp)));
}

DEVICE_TEST("networks: errors name the user's line") {
  const Images x(Shape{2, 3, 4, 4}), w(Shape{5, 2, 3, 3}), wide(Shape{5, 3, 3, 5});
  CHECK(message_of(require_throws_here<ShapeError>([&] { conv2d(x, w); })) ==
        "conv2d: weights of shape (5, 2, 3, 3) must have shape (5, 3, 3, 3)");
  CHECK(mentions(require_throws_here<ShapeError>([&] { conv2d(x, wide); }).what(), "does not fit"));
  require_throws_here<ShapeError>([&] { conv2d(x, x, {.stride = 0}); });
  require_throws_here<ShapeError>([&] { conv2d(x, x, {.padding = -1}); });
  require_throws_here<ShapeError>([&] { conv2d(x, x, {.dilation = INT64_MAX}); });
  require_throws_here<ShapeError>([&] { conv2d_input_grad(x.shape(), x, x); });
  require_throws_here<ShapeError>([&] { conv2d_weight_grad(x, x.shape(), x); });
  require_throws_here<ShapeError>([&] { max_pool2d(x, {.size = 2, .padding = 2}); });
  require_throws_here<ShapeError>([&] { max_pool2d_grad(x, x, {.size = 2}); });
  require_throws_here<ShapeError>([&] { avg_pool2d_grad(x.shape(), x, {.size = 2}); });
  require_throws_here<ShapeError>([&] { col2im(Tensor<Device, 3>(Shape{2, 7, 9}), 4, {.size = 2}); });
}

#ifdef __CUDACC__
DEVICE_TEST("networks: a training step never waits, and can be captured") {
  Images x(Shape{4, 3, 12, 12}), dx(x.shape()), dw(Shape{5, 3, 3, 3});
  const Images w = upload<4>(coarse({5, 3, 3, 3}, 1));
  const auto step = [&] {
    const Images y = conv2d(x, w, {.padding = 1});
    const Images pooled = avg_pool2d(max_pool2d(y, {.size = 2}), {.size = 2});
    const Images dy = max_pool2d_grad(y, avg_pool2d_grad(Shape{4, 5, 6, 6}, pooled, {.size = 2}), {.size = 2});
    dx = conv2d_input_grad(x.shape(), w, dy, {.padding = 1});
    dw = conv2d_weight_grad(x, w.shape(), dy, {.padding = 1});
  };
  const Graph graph = capture(step);
  for (const int seed : {2, 3}) {
    x = upload<4>(fine({4, 3, 12, 12}, seed));
    graph.replay();
    const Array replayed_dx = download(dx), replayed_dw = download(dw);
    CHECK(cost_of(step).waits == 0);
    CHECK(matches(dx, replayed_dx));
    CHECK(matches(dw, replayed_dw));
  }
}
#endif

}  // namespace
}  // namespace test::nn_networks
