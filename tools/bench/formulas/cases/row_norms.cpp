// Formulas that divide by the norm of a row.
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::row_norms_cases {
namespace {

using namespace weft;

void run_residual_rms_norm(Context& context) {
  const auto x = context.make_input<bf16>(context.get_shape<2>());
  const auto r = context.make_input<bf16>(x.shape());
  const auto w = context.make_input<bf16>(Shape{x.size(1)});
  Tensor<Device, 2, bf16> h(x.shape(), uninitialized), y(x.shape(), uninitialized);
  const auto sum_at = [&](int64_t i, int64_t j) { return context.at(x, i, j) + context.at(r, i, j); };
  context.expect(h, sum_at);
  context.expect(y, [&](int64_t i, int64_t j) {
    return sum_at(i, j) * host::compute_inverse_rms(x.size(1), [&](int64_t k) { return sum_at(i, k); }) *
           context.at(w, j);
  });
  context.measure([&] {
    const auto s = x + r;
    bundle(h, y) = bundle(s, rms_norm(s, w));
  });
}

void run_cosine(Context& context) {
  const auto x = context.make_input(context.get_shape<2>());
  const auto z = context.make_input(x.shape());
  Tensor<Device, 1> y(context.get_shape<1>(), uninitialized);
  context.expect(y, [&](int64_t i) {
    const auto dot = [&](const auto& a, const auto& b) {
      return host::sum(a.size(1), [&](int64_t j) { return context.at(a, i, j) * context.at(b, i, j); });
    };
    return dot(x, z) / std::sqrt(dot(x, x) * dot(z, z));
  });
  context.measure([&] { y = sum<1>(x * z) * rsqrt(sum<1>(square(x)) * sum<1>(square(z))); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"residual_rms_norm", {{16384, 5120}, run_residual_rms_norm}},
    {"cosine", {{200000, 384}, run_cosine}},
});

}  // namespace
}  // namespace bench::formulas::row_norms_cases
