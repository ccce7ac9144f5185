// Softmax along an outer axis, its gradient, and attention with one query.
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::softmax_cases {
namespace {

using namespace weft;

void run_softmax_backward(Context& context) {
  const Shape<2> shape = context.get_shape<2>();
  const auto p = context.make_input(shape, {0, 2 / static_cast<float>(shape[1])});
  const auto g = context.make_input(shape);
  Tensor<Device, 2> y(shape, uninitialized);
  context.expect(y, [&](int64_t i, int64_t j) {
    const double dot = host::sum(shape[1], [&](int64_t k) { return context.at(g, i, k) * context.at(p, i, k); });
    return context.at(p, i, j) * (context.at(g, i, j) - dot);
  });
  context.measure([&] { y = p * (g - sum<1>(g * p, keepdims)); });
}

void run_channel_softmax(Context& context) {
  const auto x = context.make_input(context.get_shape<4>());
  Tensor<Device, 4> y(x.shape(), uninitialized);
  context.expect(y, [&](int64_t n, int64_t c, int64_t h, int64_t w) {
    const auto logit = [&](int64_t k) { return context.at(x, n, k, h, w); };
    return std::exp(logit(c) - host::logsumexp(x.size(1), logit));
  });
  context.measure([&] { y = softmax<1>(x); });
}

/// The extents are the batch, the heads, the keys and the features.
void run_decode_attention(Context& context) {
  constexpr double scale = 0.088;
  const Shape<4> shape = context.get_shape<4>();
  const auto q = context.make_input<bf16>(Shape{shape[0], shape[1], 1, shape[3]}, {-2, 2});
  const auto k = context.make_input<bf16>(shape, {-2, 2});
  const auto v = context.make_input<bf16>(shape, {-2, 2});
  Tensor<Device, 3, bf16> y(Shape{shape[0], shape[1], shape[3]}, uninitialized);
  context.expect(y, [&](int64_t n, int64_t h, int64_t feature) {
    double numerator = 0, denominator = 0;
    for (int64_t j = 0; j < shape[2]; ++j) {
      const auto product = [&](int64_t d) { return context.at(q, n, h, 0, d) * context.at(k, n, h, j, d); };
      const double weight = std::exp(scale * host::sum(shape[3], product));
      numerator += weight * context.at(v, n, h, j, feature);
      denominator += weight;
    }
    return numerator / denominator;
  });
  context.measure([&] { y = sum<2>(unsqueeze<3>(softmax(sum<3>(q * k) * scale)) * v); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"softmax_backward", {{65536, 1000}, run_softmax_backward}},
    {"channel_softmax", {{16, 21, 512, 512}, run_channel_softmax}},
    {"decode_attention", {{16, 32, 2048, 128}, run_decode_attention}},
});

}  // namespace
}  // namespace bench::formulas::softmax_cases
