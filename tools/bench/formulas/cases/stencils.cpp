// Formulas that read the neighbours of each element.
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::stencils_cases {
namespace {

using namespace weft;

void run_stencil_3d(Context& context) {
  const auto x = context.make_input(context.get_shape<3>());
  Tensor<Device, 3> y(Shape{x.size(0) - 2, x.size(1) - 2, x.size(2) - 2}, uninitialized);
  context.expect(y, [&](int64_t i, int64_t j, int64_t k) {
    const auto second_difference = [&](int di, int dj, int dk) {
      const auto value_at = [&](int64_t step) {
        return context.at(x, i + 1 + step * di, j + 1 + step * dj, k + 1 + step * dk);
      };
      return value_at(-1) - 2 * value_at(0) + value_at(1);
    };
    return second_difference(1, 0, 0) + second_difference(0, 1, 0) + second_difference(0, 0, 1);
  });
  context.measure([&] {
    const auto shift = [&](int i, int j, int k) {
      return slice<2>(slice<1>(slice<0>(x, i, i + y.size(0)), j, j + y.size(1)), k, k + y.size(2));
    };
    y = shift(0, 1, 1) + shift(2, 1, 1) + shift(1, 0, 1) + shift(1, 2, 1) + shift(1, 1, 0) + shift(1, 1, 2) -
        6 * shift(1, 1, 1);
  });
}

/// One explicit step of the heat equation, with a diffusivity for each cell and zeros beyond the boundary.
void run_padded_stencil(Context& context) {
  const auto x = context.make_input(context.get_shape<2>());
  const auto diffusivity = context.make_input(x.shape(), {0.125F, 0.25F});
  Tensor<Device, 2> y(x.shape(), uninitialized);
  const auto padded_at = [&](int64_t i, int64_t j) {
    return i >= 0 && i < x.size(0) && j >= 0 && j < x.size(1) ? context.at(x, i, j) : 0;
  };
  context.expect(y, [&](int64_t i, int64_t j) {
    const double neighbours = padded_at(i - 1, j) + padded_at(i + 1, j) + padded_at(i, j - 1) + padded_at(i, j + 1);
    return padded_at(i, j) + context.at(diffusivity, i, j) * (neighbours - 4 * padded_at(i, j));
  });
  context.measure([&] {
    const auto tall = pad<0>(x, 1, 1);
    const auto wide = pad<1>(x, 1, 1);
    y = x +
        diffusivity * (slice<0>(tall, 0, -2) + slice<0>(tall, 2) + slice<1>(wide, 0, -2) + slice<1>(wide, 2) - 4 * x);
  });
}

void run_max_pool(Context& context) {
  constexpr int64_t size = 3, stride = 2;
  const auto x = context.make_input(context.get_shape<4>());
  Tensor<Device, 4> y(Shape{x.size(0), x.size(1), (x.size(2) - size) / stride + 1, (x.size(3) - size) / stride + 1},
                      uninitialized);
  context.expect(y, [&](int64_t n, int64_t c, int64_t h, int64_t w) {
    return -host::min(size * size,
                      [&](int64_t k) { return -context.at(x, n, c, stride * h + k / size, stride * w + k % size); });
  });
  context.measure([&] { y = max<-2, -1>(windows<3>(windows<2>(x, size, stride), size, stride)); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"stencil_3d", {{400, 400, 400}, run_stencil_3d}},
    {"padded_stencil", {{6000, 7000}, run_padded_stencil}},
    {"max_pool", {{32, 64, 112, 112}, run_max_pool}},
});

}  // namespace
}  // namespace bench::formulas::stencils_cases
