// The 16-bit floats against their definitions, on every bit pattern.
#include <bit>
#include <cmath>

#include "support/test.hpp"

namespace test::core_half {
namespace {

/// The value of an IEEE-style pattern of 16 bits, `fraction_bits` of them after the point.
double decoded(int pattern, int fraction_bits) {
  const int top_exponent = 0x7FFF >> fraction_bits;
  const int exponent = (pattern & 0x7FFF) >> fraction_bits;
  const int fraction = pattern & ((1 << fraction_bits) - 1);
  const double sign = pattern > 0x7FFF ? -1 : 1;
  if (exponent == top_exponent) return fraction == 0 ? sign * inf : not_a_number;
  const int significand = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
  return sign * std::ldexp(significand, std::max(exponent, 1) - top_exponent / 2 - fraction_bits);
}

template <class T>
void check_widening(int fraction_bits) {
  Values want;
  Values scalar;
  Tensor<cpu, 1, T> x(Shape{0x10000});
  for (int pattern = 0; pattern < 0x10000; ++pattern) {
    x(pattern) = std::bit_cast<T>(static_cast<std::uint16_t>(pattern));
    scalar.push_back(static_cast<float>(x(pattern)));
    want.push_back(decoded(pattern, fraction_bits));
  }
  CHECK(compare_values(scalar, want));
  CHECK(holds(cast<float>(x), want));
}

/// Tries each finite value, and the midpoint to the next with the nearest `Source` on either side of it.
template <class T, class Source>
void check_narrowing(int fraction_bits) {
  Values inputs;
  Values want;
  for (int pattern = 0; std::isfinite(decoded(pattern + 1, fraction_bits)); ++pattern) {
    const double low = decoded(pattern, fraction_bits);
    const double high = decoded(pattern + 1, fraction_bits);
    const auto middle = static_cast<Source>((low + high) / 2);
    inputs.insert(inputs.end(),
                  {-low, std::nextafter(middle, Source{0}), middle, std::nextafter(middle, static_cast<Source>(inf))});
    want.insert(want.end(), {-low, low, pattern % 2 == 0 ? low : high, high});
  }
  const auto scalar =
      ref::map(array_of(inputs), [](double x) { return static_cast<float>(T(static_cast<Source>(x))); });
  CHECK(compare_values(scalar.values, want));
  if constexpr (std::same_as<Source, float>) CHECK(holds(cast<T>(vector_of(inputs)), want));
}

static_assert(sizeof(f16) == 2 && sizeof(bf16) == 2);
static_assert(std::is_trivially_copyable_v<f16> && std::is_trivially_copyable_v<bf16>);
static_assert(std::is_convertible_v<f16, float> && std::is_convertible_v<bf16, float>);

TEST_CASE("every 16-bit float widens exactly") {
  check_widening<f16>(10);
  check_widening<bf16>(7);
}

TEST_CASE("floats narrow to the nearest value and ties to even") {
  check_narrowing<f16, float>(10);
  check_narrowing<bf16, float>(7);
}

TEST_CASE("doubles narrow with one rounding") {
  check_narrowing<f16, double>(10);
  check_narrowing<bf16, double>(7);
}

}  // namespace
}  // namespace test::core_half
