// The gradients of norms, which reduce one input along both of its axes.
#include <vector>

#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::norm_gradients_cases {
namespace {

using namespace weft;

void run_layer_norm_backward(Context& context) {
  const int64_t row_count = context.get_extent(0), column_count = context.get_extent(1);
  const auto x = context.make_input(context.get_shape<2>());
  const auto w = context.make_input(Shape{column_count});
  const auto g = context.make_input(x.shape());
  Tensor<Device, 2> dx(x.shape(), uninitialized);
  Tensor<Device, 1> dw(w.shape(), uninitialized), db(w.shape(), uninitialized);

  std::vector<host::Moments> moments(row_count);
  for (int64_t i = 0; i < row_count; ++i)
    moments[i] = host::compute_moments(column_count, [&](int64_t j) { return context.at(x, i, j); });
  const auto normalized_at = [&](int64_t i, int64_t j) { return moments[i].standardize(context.at(x, i, j)); };
  context.expect(dx, [&](int64_t i, int64_t j) {
    const auto weighted_at = [&](int64_t k) { return context.at(g, i, k) * context.at(w, k); };
    const double projection = host::mean(column_count, [&](int64_t k) { return weighted_at(k) * normalized_at(i, k); });
    return moments[i].inverse_stddev *
           (weighted_at(j) - host::mean(column_count, weighted_at) - normalized_at(i, j) * projection);
  });
  context.expect(dw, [&](int64_t j) {
    return host::sum(row_count, [&](int64_t i) { return context.at(g, i, j) * normalized_at(i, j); });
  });
  context.expect(db, [&](int64_t j) { return host::sum(row_count, [&](int64_t i) { return context.at(g, i, j); }); });

  context.measure([&] {
    const auto inverse_stddev = rsqrt(var<1>(x, keepdims) + 1e-5);
    const auto normalized = (x - mean<1>(x, keepdims)) * inverse_stddev;
    const auto weighted = g * w;
    const auto projection = mean<1>(weighted * normalized, keepdims);
    bundle(dx, dw, db) = bundle(inverse_stddev * (weighted - mean<1>(weighted, keepdims) - normalized * projection),
                                sum<0>(g * normalized), sum<0>(g));
  });
}

void run_rms_norm_backward(Context& context) {
  const int64_t row_count = context.get_extent(0), column_count = context.get_extent(1);
  const auto x = context.make_input(context.get_shape<2>());
  const auto w = context.make_input(Shape{column_count});
  const auto g = context.make_input(x.shape());
  Tensor<Device, 2> dx(x.shape(), uninitialized);
  Tensor<Device, 1> dw(w.shape(), uninitialized);

  std::vector<double> row_scales(row_count);
  for (int64_t i = 0; i < row_count; ++i)
    row_scales[i] = host::compute_inverse_rms(column_count, [&](int64_t j) { return context.at(x, i, j); });
  const auto normalized_at = [&](int64_t i, int64_t j) { return context.at(x, i, j) * row_scales[i]; };
  context.expect(dx, [&](int64_t i, int64_t j) {
    const auto weighted_at = [&](int64_t k) { return context.at(g, i, k) * context.at(w, k); };
    const double projection = host::mean(column_count, [&](int64_t k) { return weighted_at(k) * normalized_at(i, k); });
    return row_scales[i] * (weighted_at(j) - normalized_at(i, j) * projection);
  });
  context.expect(dw, [&](int64_t j) {
    return host::sum(row_count, [&](int64_t i) { return context.at(g, i, j) * normalized_at(i, j); });
  });

  context.measure([&] {
    const auto inverse_rms = rsqrt(mean<1>(square(x), keepdims) + 1e-5);
    const auto normalized = x * inverse_rms;
    const auto weighted = g * w;
    bundle(dx, dw) = bundle(inverse_rms * (weighted - normalized * mean<1>(weighted * normalized, keepdims)),
                            sum<0>(g * normalized));
  });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"layer_norm_backward", {{32768, 1024}, run_layer_norm_backward}},
    {"rms_norm_backward", {{20000, 1536}, run_rms_norm_backward}},
});

}  // namespace
}  // namespace bench::formulas::norm_gradients_cases
