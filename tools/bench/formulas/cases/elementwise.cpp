// Element-wise formulas, on tensors and on views of them.
#include <numbers>

#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::elementwise_cases {
namespace {

using namespace weft;

void run_black_scholes(Context& context) {
  constexpr double rate = 0.02, volatility = 0.3;
  const auto s = context.make_input(context.get_shape<1>(), {5, 30});
  const auto k = context.make_input(s.shape(), {5, 30});
  const auto t = context.make_input(s.shape(), {0.25F, 10});
  Tensor<Device, 1> y(s.shape(), uninitialized);
  context.expect(y, [&](int64_t i) {
    const auto normal_cdf = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
    const double spot = context.at(s, i), years = context.at(t, i);
    const double discounted_strike = context.at(k, i) * std::exp(-rate * years);
    const double deviation = volatility * std::sqrt(years);
    const double moneyness = std::log(spot / discounted_strike) / deviation;
    return spot * normal_cdf(moneyness + deviation / 2) - discounted_strike * normal_cdf(moneyness - deviation / 2);
  });
  context.measure([&] {
    const auto normal_cdf = [](const auto& x) { return 0.5 * (1 + erf(x * (1 / std::numbers::sqrt2))); };
    const auto deviation = volatility * sqrt(t);
    const auto d1 = (log(s / k) + (rate + volatility * volatility / 2) * t) / deviation;
    const auto d2 = d1 - deviation;
    y = s * normal_cdf(d1) - k * exp(-rate * t) * normal_cdf(d2);
  });
}

void run_swiglu(Context& context) {
  const auto x = context.make_input<bf16>(context.get_shape<2>());
  const int64_t half_width = x.size(1) / 2;
  Tensor<Device, 2, bf16> y(Shape{x.size(0), half_width}, uninitialized);
  context.expect(
      y, [&](int64_t i, int64_t j) { return host::silu(context.at(x, i, j)) * context.at(x, i, half_width + j); });
  context.measure([&] { y = silu(slice<1>(x, 0, half_width)) * slice<1>(x, half_width, 2 * half_width); });
}

void run_image_normalize(Context& context) {
  const auto x = context.make_input<std::uint8_t>(context.get_shape<4>(), {0, 256});
  const auto m = context.make_input(Shape{x.size(3), 1, 1}, {0.25F, 0.75F});
  Tensor<Device, 4> y(Shape{x.size(0), x.size(3), x.size(1), x.size(2)}, uninitialized);
  context.expect(y, [&](int64_t n, int64_t c, int64_t h, int64_t w) {
    return (context.at(x, n, h, w, c) / 255 - context.at(m, c, 0, 0)) * 4;
  });
  context.measure([&] { y = (cast<float>(permute<0, 3, 1, 2>(x)) * (1 / 255.0) - m) * 4; });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"black_scholes", {{50000000}, run_black_scholes}},
    {"swiglu", {{8192, 22016}, run_swiglu}},
    {"image_normalize", {{256, 224, 224, 3}, run_image_normalize}},
});

}  // namespace
}  // namespace bench::formulas::elementwise_cases
