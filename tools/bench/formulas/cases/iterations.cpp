// Iterations in which each step uses the previous one several times.
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::iterations_cases {
namespace {

using namespace weft;

constexpr double dt = 0.1;
constexpr int newton_step_count = 12;

/// One Runge-Kutta step of the logistic equation, on an expression or on a double.
auto step_logistic(const auto& x) {
  const auto f = [](const auto& v) { return v * (1 - v); };
  const auto k1 = f(x);
  const auto k2 = f(x + dt / 2 * k1);
  const auto k3 = f(x + dt / 2 * k2);
  const auto k4 = f(x + dt * k3);
  return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
}

/// Newton's method for `1 / sqrt(a)`.
template <int StepCount>
auto refine_rsqrt(const auto& estimate, const auto& a) {
  if constexpr (StepCount == 0) {
    return estimate;
  } else {
    return refine_rsqrt<StepCount - 1>(estimate * (1.5 - 0.5 * a * estimate * estimate), a);
  }
}

void run_logistic_rk4(Context& context) {
  const auto x = context.make_input(context.get_shape<1>(), {0, 1});
  Tensor<Device, 1> y(x.shape(), uninitialized);
  context.expect(y, [&](int64_t i) { return step_logistic(context.at(x, i)); });
  context.measure([&] { y = step_logistic(x); });
}

/// The two operands of the sum have one type and different values.
void run_rk4_sum(Context& context) {
  const auto x = context.make_input(context.get_shape<1>(), {0, 1});
  const auto z = context.make_input(x.shape(), {0, 1});
  Tensor<Device, 1> y(x.shape(), uninitialized);
  context.expect(y, [&](int64_t i) { return step_logistic(context.at(x, i)) + step_logistic(context.at(z, i)); });
  context.measure([&] { y = step_logistic(x) + step_logistic(z); });
}

/// The first estimate is too small to converge in twelve steps, so that omitting a step changes the result.
void run_newton_rsqrt(Context& context) {
  const auto a = context.make_input(context.get_shape<1>(), {1, 2});
  Tensor<Device, 1> y(a.shape(), uninitialized);
  context.expect(y, [&](int64_t i) {
    const double value = context.at(a, i);
    return refine_rsqrt<newton_step_count>(0.004 * value, value);
  });
  context.measure([&] { y = refine_rsqrt<newton_step_count>(0.004 * a, a); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"logistic_rk4", {{50000000}, run_logistic_rk4}},
    {"rk4_sum", {{25000000}, run_rk4_sum}},
    {"newton_rsqrt", {{30000000}, run_newton_rsqrt}},
});

}  // namespace
}  // namespace bench::formulas::iterations_cases
