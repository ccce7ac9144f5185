// Samplers write every element and none beyond at any size, and give the same values wherever and however they run.
#include <weft/random.hpp>

#include "support/test.hpp"
#include "support/threads.hpp"

namespace test::random_samplers {
namespace {

using std::int64_t;

DEVICE_TEST("a sampler writes every element and none beyond") {
  constexpr int64_t margin = 4096;
  const Rng<Device> rng(1);
  Sizes counts{1, 1'234'567, 400'000'000};
  if (on_gpu) counts.push_back((int64_t{1} << 32) + 5);
  for (const int64_t count : counts) {
    CAPTURE(count);
    Tensor<Device, 1> memory(Shape{count + 2 * margin}, uninitialized);
    const auto samples = slice<0>(memory, margin, -margin);
    const auto between = [](const View<Device, 1>& x, float low, float high) {
      return item(sum(x >= low && x < high));
    };
    const auto check_fill = [&](const auto& draw, float low, float high, float median) {
      memory = -1;
      copy(samples, draw);
      CHECK(between(samples, low, high) == count);
      CHECK(between(slice<0>(memory, 0, margin), -1, -0.5F) == margin);
      CHECK(between(slice<0>(memory, -margin), -1, -0.5F) == margin);
      CHECK(std::abs(2 * between(samples, low, median) - count) <= std::llround(5 * std::sqrt(count)));
      const int64_t last = std::max<int64_t>(count - 9, 0);
      CHECK(matches(slice<0>(samples, last), download(slice<0>(draw, last))));
    };
    check_fill(rng.uniform(Shape{count}, 1, 2), 1, 2, 1.5F);
    // The CPU takes nearly a minute over the largest, so only the run on its best instruction set has it.
    if (on_gpu || count < 400'000'000 || std::getenv("WEFT_CPU_ISA") == nullptr)
      check_fill(rng.beta(Shape{count}, 3, 3), 0, 1, 0.5F);
  }
}

/// Calls `check(name, draw)`, where `draw(rng, shape)` samples.
void for_each_sampler(const auto& check) {
  using Source = const Rng<Device>&;
  check("uniform", [](Source rng, Shape<2> shape) { return rng.uniform(shape, -0.3, 1.9); });
  check("integers", [](Source rng, Shape<2> shape) { return rng.integers(shape, -5, 1'000'000'007); });
  check("normal", [](Source rng, Shape<2> shape) { return rng.normal(shape); });
  check("normal double", [](Source rng, Shape<2> shape) { return rng.normal<double>(shape); });
  check("gamma", [](Source rng, Shape<2> shape) { return rng.gamma(shape, 0.7); });
  check("poisson", [](Source rng, Shape<2> shape) { return rng.poisson(shape, 20); });
}

DEVICE_TEST("a sample is the same in any view of its draw") {
  for_each_sampler([](const char* name, const auto& draw) {
    for (const Shape<2> shape : {Shape{3, 5}, Shape{32, 64}, Shape{130, 259}}) {
      CAPTURE(name, shape);
      const auto e = draw(Rng<Device>(2), shape);
      const auto whole = download(e);
      CHECK(matches(transpose(e), transpose(whole)));
      CHECK(matches(flip<1>(e), flip<1>(whole)));
      CHECK(matches(slice<1>(e, 1), slice<1>(whole, 1, shape[1])));
    }
  });
}

long double unit(int64_t bits) { return detail::math::tail_of<double>(bits); }

/// Marsaglia and Tsang's method, with no short cut.
double plain_gamma(double k, int64_t bits) {
  const long double d = (k < 1 ? k + 1 : k) - 1.0L / 3;
  for (std::uint64_t count = 0;; count += 2) {
    const auto [radius, angle] = detail::math::attempt(bits, count);
    const long double x = std::sqrt(-2 * std::log(unit(radius))) * std::cos(M_PI * unit(angle));
    const long double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(unit(detail::math::attempt(bits, count + 1).first)) < x * x / 2 + d * (1 - v + std::log(v)))
      return static_cast<double>(d * v * (k < 1 ? std::pow(unit(bits), 1.0L / k) : 1));
  }
}

/// Hormann's method, likewise.
double plain_poisson(double rate, int64_t bits) {
  const auto method = detail::math::Poisson::of(rate);
  for (std::uint64_t count = 0;; ++count) {
    const auto [first, second] = detail::math::attempt(bits, count);
    const long double u = unit(first) - 0.5L;
    const long double edge = 0.5L - std::abs(u);
    const long double k = std::floor((2 * method.a / edge + method.b) * u + rate + 0.43L);
    const long double height = unit(second) * method.scale / (method.a / (edge * edge) + method.b);
    if (k >= 0 && std::log(height) <= k * std::log(static_cast<long double>(rate)) - rate - std::lgamma(k + 1))
      return static_cast<double>(k);
  }
}

DEVICE_TEST("a sampler that retries gives each element what its bits give alone") {
  const Shape shape{100'003};
  const auto bits = to_vector(Rng<Device>(6).bits<int64_t>(shape));
  const auto one_by_one = [&](const auto& sample) {
    Array want({shape[0]}, 0);
    std::transform(bits.begin(), bits.end(), want.values.begin(), sample);
    return want;
  };
  for (const double k : {0.3, 1.0, 50.0}) {
    CAPTURE(k);
    const auto want = one_by_one([&](int64_t x) { return plain_gamma(k, x); });
    CHECK(matches(Rng<Device>(6).gamma<double>(shape, k), want, {1e-11, 0}));
  }
  for (const double rate : {10.0, 300.0, 1e7}) {
    CAPTURE(rate);
    const auto want = one_by_one([&](int64_t x) { return plain_poisson(rate, x); });
    CHECK(matches(Rng<Device>(6).poisson<double>(shape, rate), want));
  }
  for (const double rate : {0.5, 9.9, 1e12}) {
    CAPTURE(rate);
    CHECK(matches(Rng<Device>(6).poisson<double>(shape, rate), one_by_one(detail::math::Poisson::of(rate))));
  }
}

#ifdef __CUDACC__
DEVICE_TEST("a seed gives the same samples on both devices") {
  const Rng<gpu> there(3);
  const Rng<cpu> here(3);
  const Shape shape{1000, 1003};
  CHECK(matches(there.uniform(shape, -0.3, 1.9), download(here.uniform(shape, -0.3, 1.9))));
  CHECK(matches(there.uniform<double>(shape, -0.3, 1.9), download(here.uniform<double>(shape, -0.3, 1.9))));
  CHECK(matches(there.bernoulli(shape, 0.3), download(here.bernoulli(shape, 0.3))));
  CHECK(matches(there.integers(shape, -5, 1'000'000'007), download(here.integers(shape, -5, 1'000'000'007))));
  CHECK(matches(there.normal(shape), download(here.normal(shape)), {1e-5, 1e-5}));
  CHECK(matches(there.normal<double>(shape), download(here.normal<double>(shape)), {1e-13, 1e-13}));
}

DEVICE_TEST("a draw made in a capture is fresh at each replay, and one made before is not") {
  const Rng<gpu> rng(4);
  const Shape shape{1000};
  Tensor<gpu, 2, int64_t> out(Shape{4, 1000});
  const auto before = rng.bits<int64_t>(shape);
  const Graph graph = capture([&] {
    const auto inside = rng.bits<int64_t>(shape);
    out[0] = before;
    out[1] = inside;
    out[2] = inside;
    out[3] = rng.bits<int64_t>(shape);
  });
  auto seen = to_vector(before);
  const auto note = [&](const std::vector<int64_t>& values) { seen.insert(seen.end(), values.begin(), values.end()); };
  for (int replay = 0; replay < 3; ++replay) {
    graph.replay();
    CHECK(to_vector(out[0]) == to_vector(before));
    CHECK(to_vector(out[1]) == to_vector(out[2]));
    note(to_vector(out[1]));
    note(to_vector(out[3]));
    note(to_vector(rng.bits<int64_t>(shape)));
  }
  std::sort(seen.begin(), seen.end());
  CHECK(std::adjacent_find(seen.begin(), seen.end()) == seen.end());
}
#else
TEST_CASE("the thread count changes no sample") {
  for_each_sampler([](const char* name, const auto& draw) {
    const auto run = [&](int threads) {
      const ThreadCount count(threads);
      return download(draw(Rng<cpu>(5), Shape{701, 1003}));
    };
    const auto alone = run(1);
    for (const int threads : {2, 7}) {
      CAPTURE(name, threads);
      CHECK(compare_arrays(run(threads), alone));
    }
  });
}
#endif

}  // namespace
}  // namespace test::random_samplers
