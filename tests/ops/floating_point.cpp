// What the table of operations does not cover: signs of zeros, scalar and integer operands, and isclose's options.
#include "support/test.hpp"

namespace test::ops_floating_point {
namespace {

DEVICE_TEST("trunc, copysign and nextafter keep the sign of a zero result") {
  const auto x = vector_of({-0.5, -0.0, 0.0, 0.5});
  CHECK(holds(signbit(trunc(x)), {1, 1, 0, 0}));
  CHECK(holds(signbit(copysign(0, x)), {1, 1, 0, 0}));
  CHECK(holds(signbit(nextafter(vector_of<f16>({-0x1p-24, 0x1p-24, 0.0}), vector_of<f16>({1, -1, -0.0}))), {1, 0, 1}));
}

DEVICE_TEST("real functions convert integers to double") {
  const auto x = vector_of<std::int32_t>({1, 4});
  CHECK(has_type<double>(log2(x) + exp2(x) + hypot(x, 3)));
  CHECK(has_type<double>(copysign(x, -1)));
  CHECK(has_type<double>(lgamma(x)));
  CHECK(holds(reciprocal(x), {1, 0.25}));
  CHECK(holds(nextafter(x, 0), {1 - 0x1p-53, 4 - 0x1p-51}));
}

DEVICE_TEST("isclose scales rtol by its second operand, and treats NaN as equal only on request") {
  const auto a = vector_of({100, 100.0005, 100.002, 5e-9, 2e-8, inf, inf, not_a_number});
  const auto b = vector_of({100, 100, 100, 0, 0, inf, -inf, not_a_number});
  CHECK(holds(isclose(a, b), {1, 1, 0, 1, 0, 1, 0, 0}));
  CHECK(holds(isclose(a, b, 0, 0, true), {1, 0, 0, 0, 0, 1, 0, 1}));
  CHECK(holds(isclose(vector_of({1, 2}), vector_of({2, 1}), 0.5, 0), {1, 0}));
}

DEVICE_TEST("isclose rounds a scalar to a 16-bit operand's type, as == does") {
  CHECK(holds(isclose(vector_of<f16>({0.1, 0.1001}), 0.1), {1, 0}));
}

DEVICE_TEST("allclose gives a host bool") {
  const auto x = vector_of({1, 2, not_a_number});
  STATIC_CHECK(std::same_as<decltype(allclose(x, x)), bool>);
  CHECK_FALSE(allclose(x, x));
  CHECK(allclose(x, x, 0, 0, true));
  CHECK(allclose(x, vector_of({1.25, 2, not_a_number}), 0, 0.25, true));
  CHECK(allclose(vector_of({}), vector_of({1})));
  require_throws_here<ShapeError>([&] { static_cast<void>(allclose(x, vector_of({1, 2}))); });
}

}  // namespace
}  // namespace test::ops_floating_point
