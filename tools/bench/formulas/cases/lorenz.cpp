// One Runge-Kutta step of the Lorenz system: three outputs that share every stage.
#include <tuple>

#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::lorenz_cases {
namespace {

using namespace weft;

constexpr double dt = 0.01;

// These take expressions or doubles.

auto compute_derivative(const auto& x, const auto& y, const auto& z) {
  return std::tuple(10 * (y - x), x * (28 - z) - y, x * y - 8.0 / 3 * z);
}

auto step_lorenz(const auto& x, const auto& y, const auto& z) {
  const auto [x1, y1, z1] = compute_derivative(x, y, z);
  const auto [x2, y2, z2] = compute_derivative(x + dt / 2 * x1, y + dt / 2 * y1, z + dt / 2 * z1);
  const auto [x3, y3, z3] = compute_derivative(x + dt / 2 * x2, y + dt / 2 * y2, z + dt / 2 * z2);
  const auto [x4, y4, z4] = compute_derivative(x + dt * x3, y + dt * y3, z + dt * z3);
  return std::tuple(x + dt / 6 * (x1 + 2 * x2 + 2 * x3 + x4), y + dt / 6 * (y1 + 2 * y2 + 2 * y3 + y4),
                    z + dt / 6 * (z1 + 2 * z2 + 2 * z3 + z4));
}

void run_lorenz_rk4(Context& context) {
  const Shape<1> shape = context.get_shape<1>();
  const auto x = context.make_input(shape, {-20, 20});
  const auto y = context.make_input(shape, {-20, 20});
  const auto z = context.make_input(shape, {0, 40});
  Tensor<Device, 1> next_x(shape, uninitialized), next_y(shape, uninitialized), next_z(shape, uninitialized);
  const auto reference = [&](int64_t i) { return step_lorenz(context.at(x, i), context.at(y, i), context.at(z, i)); };
  context.expect(next_x, [&](int64_t i) { return std::get<0>(reference(i)); });
  context.expect(next_y, [&](int64_t i) { return std::get<1>(reference(i)); });
  context.expect(next_z, [&](int64_t i) { return std::get<2>(reference(i)); });
  context.measure([&] {
    const auto [new_x, new_y, new_z] = step_lorenz(x, y, z);
    bundle(next_x, next_y, next_z) = bundle(new_x, new_y, new_z);
  });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"lorenz_rk4", {{20000000}, run_lorenz_rk4}},
});

}  // namespace
}  // namespace bench::formulas::lorenz_cases
