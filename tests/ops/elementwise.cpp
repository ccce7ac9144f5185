// Particular rules of element-wise operations. The table in ops/table/ checks every operation on every type.
#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "support/test.hpp"

namespace test::ops_elementwise {
namespace {

DEVICE_TEST("a product is rounded before it is added") {
  // The square of 1 + 2^-12 has a term 2^-24 that only a fused multiply-add would keep.
  const auto x = upload<1>(Array({67}, 1 + 0x1p-12));
  CHECK(matches(x * x - 1, Array({67}, 0x1p-11)));
}

DEVICE_TEST("a quotient by a scalar or a reduction is correctly rounded at every magnitude") {
  // Neighbours are alike, so that whole packs are zeros, subnormal, ordinary or huge.
  constexpr std::uint32_t count = 1 << 14;
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed, cert-*)
  std::vector<float> values(count);
  for (std::uint32_t i = 0; i < count; ++i)
    values[i] = std::bit_cast<float>(i << 18 | (i % 32 < 8 ? 0 : static_cast<std::uint32_t>(random()) >> 14));
  std::fill_n(values.begin(), 8, 0.0F);
  std::fill_n(values.begin() + count / 2, 8, -0.0F);
  const auto x = to<Device>(view<cpu>(values.data(), Shape{count}));

  std::vector<float> divisors = {0, -0.0F, 3, -3, 0.9F, 0x1p-40F, 0x1.fffffep39F, 0x1.fffffep0F, 0x1p-149F, 0x1.8p127F};
  for (std::uint32_t i = 0; i < count; i += 67) divisors.push_back(values[i]);
  for (const float divisor : divisors) {
    CAPTURE(divisor);
    for (const auto& got : {to_vector(x / divisor), to_vector(x / max(Tensor<Device, 1>{divisor}))}) {
      CHECK(std::ranges::equal(got, values, [&](float quotient, float value) {
        const float wanted = value / divisor;
        return std::isnan(wanted) ? std::isnan(quotient)
                                  : std::bit_cast<std::uint32_t>(quotient) == std::bit_cast<std::uint32_t>(wanted);
      }));
    }
  }
}

DEVICE_TEST("softplus and sigmoid do not overflow") {
  const auto x = vector_of({-100, 0, 100});
  CHECK(holds(softplus(x), {0, std::numbers::ln2, 100}, rounding));
  CHECK(holds(sigmoid(x), {0, 0.5, 1}, rounding));
}

DEVICE_TEST("comparisons with NaN are false except for inequality") {
  const auto x = vector_of({1, 2, 3, not_a_number});
  const auto y = vector_of({2, 2, 2, not_a_number});
  Tensor<Device, 2, bool> out(Shape{6, 4});
  bundle(out[0], out[1], out[2], out[3], out[4], out[5]) =
      bundle((x < y), (x <= y), (x == y), (x != y), (x >= y), (x > y));
  CHECK(holds(out[0], {1, 0, 0, 0}));
  CHECK(holds(out[1], {1, 1, 0, 0}));
  CHECK(holds(out[2], {0, 1, 0, 0}));
  CHECK(holds(out[3], {1, 0, 1, 1}));
  CHECK(holds(out[4], {0, 1, 1, 0}));
  CHECK(holds(out[5], {0, 0, 1, 0}));
}

DEVICE_TEST("floats are classified") {
  const auto x = vector_of({0, 3e38, inf, -inf, not_a_number});
  Tensor<Device, 2, bool> out(Shape{3, 5});
  bundle(out[0], out[1], out[2]) = bundle(isnan(x), isinf(x), isfinite(x));
  CHECK(holds(out[0], {0, 0, 0, 0, 1}));
  CHECK(holds(out[1], {0, 0, 1, 1, 0}));
  CHECK(holds(out[2], {1, 1, 0, 0, 0}));
}

DEVICE_TEST("logical and bit operators on bools follow their truth tables") {
  const auto p = vector_of<bool>({0, 0, 1, 1});
  const auto q = vector_of<bool>({0, 1, 0, 1});
  Tensor<Device, 2, bool> out(Shape{7, 4});
  bundle(out[0], out[1], out[2], out[3], out[4], out[5], out[6]) = bundle(p && q, p & q, p || q, p | q, p ^ q, !p, ~p);
  CHECK(holds(slice<0>(out, 0, 2), {0, 0, 0, 1, 0, 0, 0, 1}));
  CHECK(holds(slice<0>(out, 2, 4), {0, 1, 1, 1, 0, 1, 1, 1}));
  CHECK(holds(out[4], {0, 1, 1, 0}));
  CHECK(holds(slice<0>(out, 5), {1, 1, 0, 0, 1, 1, 0, 0}));
}

DEVICE_TEST("clamp limits both sides and passes NaN") {
  CHECK(holds(clamp(vector_of({-inf, -2, 0.5, 2, not_a_number}), -1, 1), {-1, -1, 0.5, 1, not_a_number}));
}

DEVICE_TEST("where broadcasts its three operands and ignores the untaken side") {
  const Tensor<Device, 2, bool> condition = {{true}, {false}};
  CHECK(holds(where(condition, vector_of({1, 2, not_a_number}), -1), {1, 2, not_a_number, -1, -1, -1}));
}

struct Blend {
  float share;
  WEFT_FN float operator()(float from, float into) const { return from + share * (into - from); }
};

struct IsMultiple {
  WEFT_FN bool operator()(std::int32_t value, std::int32_t factor) const { return value % factor == 0; }
};

DEVICE_TEST("elementwise applies a functor with state to broadcast operands") {
  const auto column = coarse({37, 1});
  const auto row = coarse({45}, 2);
  const auto x = upload<2>(column);
  const auto y = upload<1>(row);
  CHECK(matches(elementwise(Blend{0.25F}, x, y) + 1, column + 0.25 * (row - column) + 1));
}

DEVICE_TEST("elementwise takes its type from the functor and calls it on real elements only") {
  // A spare lane holding zero would divide by it.
  const auto e = elementwise(IsMultiple{}, 12, vector_of<std::int32_t>({1, 5, 6}));
  CHECK(has_type<bool>(e));
  CHECK(holds(e, {1, 0, 1}));
}

}  // namespace
}  // namespace test::ops_elementwise
