// Reductions over all pairs. The extents are the sizes of the two sets and of the inner axis.
#include "../distance.hpp"
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::pairwise_reductions_cases {
namespace {

using namespace weft;

void run_gaussian_kernel_sum(Context& context) {
  const auto x = context.make_input(Shape{context.get_extent(0), context.get_extent(2)});
  const auto z = context.make_input(Shape{context.get_extent(1), context.get_extent(2)});
  const auto b = context.make_input(Shape{z.size(0)});
  Tensor<Device, 1> y(context.get_shape<1>(), uninitialized);
  context.expect(y, [&](int64_t i) {
    return host::sum(z.size(0), [&](int64_t j) {
      return std::exp(-compute_squared_distance(context, x, i, z, j)) * context.at(b, j);
    });
  });
  context.measure([&] { y = sum<1>(exp(-sum<2>(square(unsqueeze<1>(x) - z))) * b); });
}

/// Half of a Sinkhorn iteration in the log domain.
void run_pairwise_logsumexp(Context& context) {
  const auto x = context.make_input(Shape{context.get_extent(0), context.get_extent(2)});
  const auto z = context.make_input(Shape{context.get_extent(1), context.get_extent(2)});
  const auto b = context.make_input(Shape{z.size(0)});
  Tensor<Device, 1> y(context.get_shape<1>(), uninitialized);
  context.expect(y, [&](int64_t i) {
    return host::logsumexp(
        z.size(0), [&](int64_t j) { return context.at(b, j) - 2 * compute_squared_distance(context, x, i, z, j); });
  });
  context.measure([&] { y = logsumexp<1>(b - 2 * sum<2>(square(unsqueeze<1>(x) - z))); });
}

void run_min_plus(Context& context) {
  const auto a = context.make_input(Shape{context.get_extent(0), context.get_extent(2)}, {0, 100});
  const auto b = context.make_input(Shape{context.get_extent(2), context.get_extent(1)}, {0, 100});
  Tensor<Device, 2> y(context.get_shape<2>(), uninitialized);
  context.expect(y, [&](int64_t i, int64_t j) {
    return host::min(a.size(1), [&](int64_t k) { return context.at(a, i, k) + context.at(b, k, j); });
  });
  context.measure([&] { y = min<1>(unsqueeze<2>(a) + b); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"gaussian_kernel_sum", {{30000, 30000, 3}, run_gaussian_kernel_sum}},
    {"pairwise_logsumexp", {{20000, 12000, 4}, run_pairwise_logsumexp}},
    {"min_plus", {{2048, 2048, 2048}, run_min_plus}},
});

}  // namespace
}  // namespace bench::formulas::pairwise_reductions_cases
