// Long chains of shared subexpressions, which would not compile as trees.
#include "support/formulas.hpp"

namespace test::tensor_iterations {
namespace {

template <int Steps>
auto refine_rsqrt(const auto& estimate, const auto& a) {
  if constexpr (Steps == 0)
    return estimate * 1;
  else
    return refine_rsqrt<Steps - 1>(estimate * (1.5 - 0.5 * a * estimate * estimate), a);
}

/// One Runge-Kutta step of the Lorenz system; `combine` takes the three new coordinates.
auto step_lorenz(const auto& x, const auto& y, const auto& z, const auto& combine) {
  const auto f = [](const auto& a, const auto& b, const auto& c) {
    return std::tuple(10 * (b - a), a * (28 - c) - b, a * b - 8.0 / 3 * c);
  };
  const double h = 0.01;
  const auto [x1, y1, z1] = f(x, y, z);
  const auto [x2, y2, z2] = f(x + h / 2 * x1, y + h / 2 * y1, z + h / 2 * z1);
  const auto [x3, y3, z3] = f(x + h / 2 * x2, y + h / 2 * y2, z + h / 2 * z2);
  const auto [x4, y4, z4] = f(x + h * x3, y + h * y3, z + h * z3);
  return combine(x + h / 6 * (x1 + 2 * x2 + 2 * x3 + x4), y + h / 6 * (y1 + 2 * y2 + 2 * y3 + y4),
                 z + h / 6 * (z1 + 2 * z2 + 2 * z3 + z4));
}

DEVICE_TEST("twenty Newton steps are one small kernel") {
  const auto host = fine({5003}) / 8 + 1.5;
  const auto a = upload<1>(host);
  const auto e = refine_rsqrt<20>(a * 0.25, a);
  CHECK(count_slots(e) < 6 * 20);
  Tensor<Device, 1> y(a.shape());
  CHECK(cost_of([&] { y = e; }) == one_kernel);
  CHECK(matches(y, rsqrt(download(a)), {1e-6, 0}));
}

DEVICE_TEST("a Runge-Kutta step of the Lorenz system is one kernel, in place") {
  auto x = upload<1>(fine({3001}, 1)), y = upload<1>(fine({3001}, 2)), z = upload<1>(fine({3001}, 3));
  const auto expected =
      step_lorenz(download(x), download(y), download(z), [](const auto&... v) { return std::array{v...}; });
  CHECK(cost_of([&] {
          bundle(x, y, z) = step_lorenz(x, y, z, [](auto&&... v) { return bundle(std::forward<decltype(v)>(v)...); });
        }) == one_kernel);
  CHECK(matches(x, expected[0], {1e-5, 1e-5}));
  CHECK(matches(y, expected[1], {1e-5, 1e-5}));
  CHECK(matches(z, expected[2], {1e-5, 1e-5}));
}

}  // namespace
}  // namespace test::tensor_iterations
