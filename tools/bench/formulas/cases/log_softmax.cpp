// Formulas of log_softmax over long rows.
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::log_softmax_cases {
namespace {

using namespace weft;

double compute_row_logsumexp(const Context& context, const auto& x, int64_t i) {
  return host::logsumexp(x.size(1), [&](int64_t j) { return context.at(x, i, j); });
}

void run_kl_divergence(Context& context) {
  const auto a = context.make_input(context.get_shape<2>());
  const auto b = context.make_input(a.shape());
  Tensor<Device, 1> y(context.get_shape<1>(), uninitialized);
  context.expect(y, [&](int64_t i) {
    const double a_offset = compute_row_logsumexp(context, a, i), b_offset = compute_row_logsumexp(context, b, i);
    return host::sum(a.size(1), [&](int64_t j) {
      const double log_p = context.at(a, i, j) - a_offset, log_q = context.at(b, i, j) - b_offset;
      return std::exp(log_p) * (log_p - log_q);
    });
  });
  context.measure([&] {
    const auto log_p = log_softmax(a);
    y = sum<1>(exp(log_p) * (log_p - log_softmax(b)));
  });
}

void run_log_softmax_vocab(Context& context) {
  const auto x = context.make_input<bf16>(context.get_shape<2>());
  Tensor<Device, 2, bf16> y(x.shape(), uninitialized);
  context.expect(y, [&](int64_t i, int64_t j) { return context.at(x, i, j) - compute_row_logsumexp(context, x, i); });
  context.measure([&] { y = log_softmax(x); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"kl_divergence", {{2048, 32000}, run_kl_divergence}},
    {"log_softmax_vocab", {{2048, 128256}, run_log_softmax_vocab}},
});

}  // namespace
}  // namespace bench::formulas::log_softmax_cases
