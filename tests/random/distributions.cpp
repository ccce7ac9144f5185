// Each distribution against its distribution function, and at its limits.
#include <weft/random.hpp>

#include "support/statistics.hpp"
#include "support/test.hpp"

namespace test::random_distributions {
namespace {

using std::int32_t;
using std::int64_t;

const Shape<1> many{200'003};

template <class T>
Tolerance rounding_of() {
  if constexpr (std::same_as<T, f16>) return {0x1p-10, 0x1p-24};
  if constexpr (std::same_as<T, bf16>) return {0x1p-7, 0x1p-126};
  return std::same_as<T, float> ? Tolerance{0x1p-23, 0x1p-126} : Tolerance{0x1p-52, 0x1p-1022};
}

template <class T>
Verdict fits(const auto& draw, const Function& cdf) {
  if (!has_type<T>(draw)) return {"the draw has another type"};
  return follows(values_of(draw), cdf, rounding_of<T>());
}

bool lies_in(const Values& values, double low, double high) {
  return std::all_of(values.begin(), values.end(), [&](double x) { return x >= low && x < high; });
}

template <class T>
void check_continuous() {
  const Rng<Device> rng(sizeof(T));
  CHECK(fits<T>(rng.uniform<T>(many), [](double x) { return x; }));
  CHECK(fits<T>(rng.uniform<T>(many, -3, 5), [](double x) { return (x + 3) / 8; }));
  CHECK(lies_in(values_of(rng.uniform<T>(many, 100, 101)), 100, 101));
  CHECK(fits<T>(rng.normal<T>(many), normal_cdf));
  CHECK(fits<T>(rng.normal<T>(many, 2, 3), [](double x) { return normal_cdf((x - 2) / 3); }));
  CHECK(fits<T>(rng.exponential<T>(many), [](double x) { return -std::expm1(-x); }));
  CHECK(fits<T>(rng.exponential<T>(many, 4), [](double x) { return -std::expm1(-4 * x); }));
  for (const double k : {0.02, 0.5, 1.0, 2.5, 1000.0}) {
    CAPTURE(k);
    CHECK(fits<T>(rng.gamma<T>(many, k), [&](double x) { return gamma_cdf(k, x); }));
  }
  for (const auto& shape : {Values{0.01, 0.02}, Values{0.5, 0.5}, Values{1, 1}, Values{2, 5}, Values{300, 0.7}}) {
    CAPTURE(shape);
    CHECK(fits<T>(rng.beta<T>(many, shape[0], shape[1]), [&](double x) { return beta_cdf(shape[0], shape[1], x); }));
  }
}

DEVICE_TEST("continuous distributions fit as float") { check_continuous<float>(); }
DEVICE_TEST("continuous distributions fit as double") { check_continuous<double>(); }
DEVICE_TEST("continuous distributions fit as f16") { check_continuous<f16>(); }
DEVICE_TEST("continuous distributions fit as bf16") { check_continuous<bf16>(); }

DEVICE_TEST("the tests of fit reject a distribution that is slightly off") {
  const Rng<Device> rng(1);
  CHECK_FALSE(fits<float>(rng.normal(many, 0, 1.05), normal_cdf));
  CHECK_FALSE(follows_counts(values_of(rng.poisson(many, 4.05)), 0, 60, [](double k) { return poisson_mass(4, k); }));
}

DEVICE_TEST("normals have their tails, and neighbours are independent") {
  const auto x = values_of(Rng<Device>(2).normal(Shape{1 << 23}));
  Values bands(x.size());
  std::transform(x.begin(), x.end(), bands.begin(), [](double value) { return std::floor(value * 4); });
  CHECK(follows_counts(bands, -40, 40, [](double k) { return normal_cdf((k + 1) / 4) - normal_cdf(k / 4); }));

  // Values from one call of the generator could share a radius or an angle.
  const auto quartile = [&](std::size_t i) { return std::floor(4 * normal_cdf(x[i])); };
  for (const std::size_t lag : {1, 2, 3, 4, 16}) {
    CAPTURE(lag);
    Values pairs;
    for (std::size_t i = 0; i < 3'000'000; i += 33) pairs.push_back(4 * quartile(i) + quartile(i + lag));
    CHECK(follows_counts(pairs, 0, 15, [](double) { return 1.0 / 16; }));
  }
}

DEVICE_TEST("Bernoulli draws fit, and are certain at 0 and 1") {
  const Rng<Device> rng(3);
  CHECK(has_type<bool>(rng.bernoulli(many, 0.5)));
  for (const double p : {0.001, 0.5, 0.9}) {
    CAPTURE(p);
    CHECK(follows_counts(values_of(rng.bernoulli(many, p)), 0, 1, [&](double k) { return k == 1 ? p : 1 - p; }));
  }
  CHECK(lies_in(values_of(rng.bernoulli(many, 0)), 0, 1));
  CHECK(lies_in(values_of(rng.bernoulli(many, 1)), 1, 2));
}

DEVICE_TEST("integers are uniform over any range") {
  const Rng<Device> rng(4);
  CHECK(has_type<int64_t>(rng.integers(many, 0, 1)));
  CHECK(follows_counts(values_of(rng.integers(many, -3, 4)), -3, 3, [](double) { return 1.0 / 7; }));
  CHECK(lies_in(values_of(rng.integers(many, 5, 6)), 5, 6));
  CHECK(follows_counts(values_of(rng.integers<std::uint8_t>(many, 0, 256)), 0, 255, [](double) { return 1.0 / 256; }));
  using Limits = std::numeric_limits<int64_t>;
  CHECK(
      follows(values_of(rng.integers(many, Limits::min(), Limits::max())), [](double x) { return x * 0x1p-64 + 0.5; }));

  // With three quarters of a word's range, a remainder favours the low values and a product every third one.
  const auto check_three_quarters = [](const auto& draw, double span) {
    CHECK(follows(values_of(draw), [&](double x) { return x / span + 0.5; }));
    Values remainders;
    for (const int64_t value : to_vector(draw)) remainders.push_back(static_cast<double>((value % 3 + 3) % 3));
    CHECK(follows_counts(remainders, 0, 2, [](double) { return 1.0 / 3; }));
  };
  check_three_quarters(rng.integers<int32_t>(many, -(3 << 29), 3 << 29), 0x3p30);
  check_three_quarters(rng.integers(many, -(int64_t{3} << 61), int64_t{3} << 61), 0x3p62);
}

DEVICE_TEST("two draws of a million large integers repeat no value") {
  const Rng<Device> rng(5);
  auto values = to_vector(rng.integers(Shape{1'000'000}, 0, int64_t{1} << 62));
  const auto more = to_vector(rng.integers(Shape{1'000'000}, 0, int64_t{1} << 62));
  values.insert(values.end(), more.begin(), more.end());
  std::sort(values.begin(), values.end());
  CHECK(std::adjacent_find(values.begin(), values.end()) == values.end());
}

DEVICE_TEST("Poisson draws fit at small and large rates") {
  const Rng<Device> rng(6);
  CHECK(has_type<int64_t>(rng.poisson(many, 1)));
  CHECK(lies_in(values_of(rng.poisson(many, 0)), 0, 1));
  for (const double rate : {0.01, 1.0, 9.9, 10.0, 37.5, 1e4, 1e9}) {
    CAPTURE(rate);
    const double reach = 10 * std::sqrt(rate) + 10;
    CHECK(follows_counts(values_of(rng.poisson(many, rate)), std::llround(std::max(rate - reach, 0.0)),
                         std::llround(rate + reach), [&](double k) { return poisson_mass(rate, k); }));
  }
}

TEST_CASE("Poisson's test of acceptance knows each chance, at any rate") {
  for (const double rate : {10.0, 37.5, 1e4, 1e9, 1e12}) {
    const auto method = detail::math::Poisson::of(rate);
    for (const double deviations : {-3.1, -1.0, 0.0, 0.7, 6.0}) {
      const double k = std::floor(rate + deviations * std::sqrt(rate));
      const long double count = k;
      const long double mean = rate;
      const auto chance = static_cast<double>(std::exp(count * std::log(mean) - mean - std::lgamma(count + 1)));
      const double margin = 1e-10 + rate * 1e-17;  // the second term is the reference's own error
      CAPTURE(rate, k);
      CHECK(method.under_chance<double>(chance * (1 - margin), 1.0, k).holds);
      CHECK_FALSE(method.under_chance<double>(chance * (1 + margin), 1.0, k).holds);
      for (int power = -30; power < 0; ++power) {
        for (const double excess : {std::ldexp(-1, power), std::ldexp(1, power)}) {
          const auto rough = method.under_chance<float>(chance * (1 + excess), 1.0, k);
          CHECK((!rough.certain || rough.holds == (excess < 0)));
        }
      }
    }
  }
}

template <class T, class Bits = int32_t>
void check_extreme_bits() {
  using Limits = std::numeric_limits<Bits>;
  const Tensor<Device, 1, Bits> bits = {-1, 0, Limits::max(), Limits::min(), 1, -2};
  CHECK(lies_in(values_of(detail::uniform_from<T>(bits, 0, 1)), 0, 1));
  CHECK(lies_in(values_of(detail::uniform_from<T>(bits, 1, 2)), 1, 2));
  CHECK(lies_in(values_of(detail::uniform_from<T>(bits, -2, -1)), -2, -1));
  if constexpr (!std::same_as<T, double>) CHECK(lies_in(values_of(detail::normal_from<T>(bits)), -10, 10));
}

DEVICE_TEST("from the most extreme bits, a uniform stays below its end and a normal is finite") {
  check_extreme_bits<float>();
  check_extreme_bits<f16>();
  check_extreme_bits<bf16>();
  check_extreme_bits<double, int64_t>();
}

DEVICE_TEST("bad parameters are refused at the caller's line") {
  const Rng<Device> rng(7);
  require_throws_here<Error>([&] { static_cast<void>(rng.uniform(many, 2, 1)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.uniform(many, 0, inf)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.normal(many, 0, -1)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.normal(many, not_a_number)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.bernoulli(many, 1.5)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.bernoulli(many, not_a_number)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.integers(many, 3, 3)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.integers<std::uint8_t>(many, 0, 257)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.exponential(many, 0)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.gamma(many, 0)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.gamma(many, not_a_number)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.beta(many, 1, -1)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.poisson(many, -1)); });
  require_throws_here<Error>([&] { static_cast<void>(rng.poisson(many, inf)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(rng.uniform(Shape{-1})); });
}

}  // namespace
}  // namespace test::random_distributions
