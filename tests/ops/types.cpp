// Result types, integer arithmetic, casts and the 16-bit floats.
#include "support/test.hpp"

namespace test::ops_types {
namespace {

using std::int32_t;
using std::int64_t;
using std::int8_t;
using std::uint8_t;

constexpr double lowest = std::numeric_limits<int32_t>::min();
constexpr double highest = std::numeric_limits<int32_t>::max();

template <class T>
Tensor<Device, 1, T> of() {
  return Tensor<Device, 1, T>(Shape{1});
}

DEVICE_TEST("types follow the arithmetic conversions of C++") {
  CHECK(has_type<int32_t>(of<uint8_t>() + 1));
  CHECK(has_type<int32_t>(of<uint8_t>() * of<int8_t>()));
  CHECK(has_type<int32_t>(of<bool>() + of<bool>()));
  CHECK(has_type<int32_t>(-of<uint8_t>()));
  CHECK(has_type<int64_t>(of<int32_t>() + of<int64_t>()));
  CHECK(has_type<int64_t>(of<int32_t>() + int64_t{1}));
  CHECK(has_type<double>(of<int32_t>() * 0.5));
  CHECK(has_type<float>(of<int32_t>() * 0.5F));
  CHECK(has_type<float>(of<int64_t>() + of<float>()));
  CHECK(has_type<double>(of<float>() + of<double>()));
  CHECK(has_type<bool>(of<float>() < of<int32_t>()));
}

DEVICE_TEST("a scalar never widens a floating tensor") {
  CHECK(has_type<float>(of<float>() * 0.5));
  CHECK(has_type<float>(0.5 / of<float>()));
  CHECK(has_type<float>(pow(of<float>(), 2.0)));
  CHECK(has_type<float>(where(of<bool>(), of<float>(), 0.5)));
  CHECK(has_type<f16>(of<f16>() * 0.5));
  CHECK(has_type<bf16>(of<bf16>() + 1));
}

DEVICE_TEST("16-bit floats keep their type only among themselves") {
  CHECK(has_type<f16>(exp(of<f16>() + of<f16>())));
  CHECK(has_type<float>(of<f16>() + of<bf16>()));
  CHECK(has_type<float>(of<f16>() + of<float>()));
  CHECK(has_type<double>(of<bf16>() + of<double>()));
}

DEVICE_TEST("choosing among equal types keeps the type") {
  CHECK(has_type<uint8_t>(where(of<bool>(), of<uint8_t>(), of<uint8_t>())));
  CHECK(has_type<uint8_t>(minimum(of<uint8_t>(), of<uint8_t>())));
  CHECK(has_type<int8_t>(maximum(of<int8_t>(), of<int8_t>())));
  CHECK(has_type<int8_t>(clamp(of<int8_t>(), of<int8_t>(), of<int8_t>())));
  CHECK(has_type<bool>(~(of<bool>() & of<bool>()) ^ (of<bool>() | of<bool>())));
}

DEVICE_TEST("functions of two operands accept const expressions of one type") {
  const auto e = of<float>() + of<float>();
  CHECK(has_type<float>(minimum(e, e)));
  CHECK(has_type<float>(maximum(e, e)));
  CHECK(has_type<float>(pow(e, e)));
  CHECK(has_type<float>(atan2(e, e)));
}

DEVICE_TEST("reductions have NumPy's types") {
  CHECK(has_type<int64_t>(sum(of<bool>())));
  CHECK(has_type<int64_t>(sum(of<uint8_t>())));
  CHECK(has_type<int64_t>(prod(of<int32_t>())));
  CHECK(has_type<f16>(sum(of<f16>())));
  CHECK(has_type<uint8_t>(max(of<uint8_t>())));
  CHECK(has_type<int64_t>(argmin(of<float>())));
  CHECK(has_type<bool>(any(of<float>())));
  CHECK(has_type<float>(mean(of<float>())));
  CHECK(has_type<double>(mean(of<uint8_t>())));
  CHECK(has_type<double>(var(of<int32_t>())));
  CHECK(has_type<double>(logsumexp(of<int32_t>())));
}

DEVICE_TEST("integers become doubles beside a double or under a floating function") {
  CHECK(holds(vector_of<int32_t>({1, 2, 3}) * 0.5, {0.5, 1, 1.5}));
  CHECK(holds(sqrt(vector_of<int32_t>({2, 9})), {std::sqrt(2.0), 3}));
}

DEVICE_TEST("bytes widen with their sign before arithmetic") {
  CHECK(holds(vector_of<uint8_t>({255, 128, 0}) * vector_of<int8_t>({-128, 127, -1}), {-32640, 16256, 0}));
}

DEVICE_TEST("integers wrap") {
  const auto x = vector_of<int32_t>({highest, lowest, -3});
  Tensor<Device, 2, int32_t> out(Shape{5, 3});
  bundle(out[0], out[1], out[2], out[3], out[4]) = bundle(x + 1, x * x, -x, abs(x), sign(x));
  CHECK(holds(out[0], {lowest, lowest + 1, -2}));
  CHECK(holds(out[1], {1, 0, 9}));
  CHECK(holds(out[2], {-highest, lowest, 3}));
  CHECK(holds(out[3], {highest, lowest, 3}));
  CHECK(holds(out[4], {1, -1, -1}));
}

template <class T>
void check_integer_division() {
  constexpr auto least = static_cast<double>(std::numeric_limits<T>::min());
  const auto x = vector_of<T>({-9, 9, -9, 9, 8, least});
  const auto y = vector_of<T>({4, -4, -4, 4, -4, -1});
  Tensor<Device, 2, T> out(Shape{4, 6});
  bundle(out[0], out[1], out[2], out[3]) = bundle(x / y, x % y, floor_div(x, y), mod(x, y));
  CHECK(holds(out[0], {-2, -2, 2, 2, -2, least}));
  CHECK(holds(out[1], {-1, 1, -1, 1, 0, 0}));
  CHECK(holds(out[2], {-3, -3, 2, 2, -2, least}));
  CHECK(holds(out[3], {3, -3, -1, 1, 0, 0}));
}

DEVICE_TEST("integer division truncates while floor_div and mod floor") {
  check_integer_division<int32_t>();
  check_integer_division<int64_t>();
  CHECK(holds(vector_of<int32_t>({lowest, 7}) / -1, {lowest, -7}));
}

DEVICE_TEST("floor_div and mod work on floats") {
  const auto x = vector_of({-9, 9, -9, 5.5});
  const auto y = vector_of({4, -4, -4, 2});
  CHECK(holds(floor_div(x, y), {-3, -3, 2, 2}));
  CHECK(holds(mod(x, y), {3, -3, -1, 1.5}));
}

DEVICE_TEST("bit operators work and shifts by any count are defined") {
  const auto x = vector_of<int32_t>({12, -12, 1, 12, -12, -12});
  const auto n = vector_of<int32_t>({2, 2, 31, 32, 32, -1});
  Tensor<Device, 2, int32_t> out(Shape{6, 6});
  bundle(out[0], out[1], out[2], out[3], out[4], out[5]) = bundle(x << n, x >> n, x & 6, x | 6, x ^ 6, ~x);
  CHECK(holds(out[0], {48, -48, lowest, 0, 0, 0}));
  CHECK(holds(out[1], {3, -3, 0, 0, -1, -1}));
  CHECK(holds(out[2], {4, 4, 0, 4, 4, 4}));
  CHECK(holds(out[3], {14, -10, 7, 14, -10, -10}));
  CHECK(holds(out[4], {10, -14, 7, 10, -14, -14}));
  CHECK(holds(out[5], {-13, 11, -2, -13, 11, 11}));
}

DEVICE_TEST("64-bit integers keep every bit") {
  const Tensor<Device, 1, int64_t> x = {9007199254740993, -3};
  CHECK(to_vector(x * 3 + int64_t{9007199254740993}) == std::vector<int64_t>{36028797018963972, 9007199254740984});
}

DEVICE_TEST("a cast to an integer truncates and saturates and gives 0 for NaN") {
  const auto x = vector_of({1.9, -1.9, 300, -300, 0x1p31, inf, -inf, not_a_number});
  CHECK(holds(cast<int32_t>(x), {1, -1, 300, -300, highest, highest, lowest, 0}));
  CHECK(holds(cast<uint8_t>(x), {1, 0, 255, 0, 255, 255, 0, 0}));
  CHECK(holds(cast<int8_t>(x), {1, -1, 127, -128, 127, 127, -128, 0}));

  using Limits = std::numeric_limits<int64_t>;
  const auto wide = vector_of<double>({-2.5, 0x1p63, -1e300, not_a_number});
  CHECK(to_vector(cast<int64_t>(wide)) == std::vector<int64_t>{-2, Limits::max(), Limits::min(), 0});
}

DEVICE_TEST("a cast to bool asks for nonzero") {
  CHECK(holds(cast<bool>(vector_of({0, -0.0, 0.25, not_a_number})), {0, 0, 1, 1}));
  CHECK(holds(cast<bool>(vector_of<int32_t>({0, 256, -1})) + 1, {1, 2, 2}));
}

DEVICE_TEST("a statement on 16-bit floats computes in float and rounds once") {
  const auto x = vector_of<f16>({2048, 60000, 0x1p-24});
  CHECK(holds(x + 1 + 1, {2050, 60000, 2}));
  CHECK(holds(x * 100000 / 100000, {2048, 60000, 0x1p-24}));
  CHECK(holds(vector_of<bf16>({256, -1}) + 1 + 1, {258, 1}));

  Tensor<Device, 1> wide(Shape{3});
  wide = x + 1 + 1;
  CHECK(holds(wide, {2050, 60002, 2}));
}

DEVICE_TEST("storing a 16-bit float rounds to the nearest even") {
  const auto x = vector_of({2049, 2051, 65519, 65520, 0x1p-25, 0x3p-25, -inf, not_a_number});
  CHECK(holds(cast<f16>(x), {2048, 2052, 65504, inf, 0, 0x1p-23, -inf, not_a_number}));
  CHECK(holds(cast<bf16>(vector_of({257, 259, 3.4e38, not_a_number})), {256, 260, inf, not_a_number}));
}

DEVICE_TEST("a cast to f16 rounds inside a larger expression too") {
  CHECK(holds(cast<float>(cast<f16>(vector_of({2049, 0.5}))) + 0.25, {2048.25, 0.75}));
}

}  // namespace
}  // namespace test::ops_types
