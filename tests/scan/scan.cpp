// Running sums and products, against a plain loop.
#ifdef _OPENMP
#include <omp.h>
#endif

#include "support/layouts.hpp"

namespace test::scan_scan {
namespace {

template <class Merge = std::plus<>>
Array running(Array x, int axis, Merge merge = {}) {
  const auto inner = ref::count(Sizes(x.sizes.begin() + axis + 1, x.sizes.end()));
  for (std::int64_t i = 0; i < std::ssize(x.values); ++i) {
    if (i / inner % x.sizes[axis] > 0) x.values[i] = merge(x.values[i - inner], x.values[i]);
  }
  return x;
}

/// As (outer, length, inner): short and long lines, in narrow and wide matrices, in one tile and in trees of them.
const std::vector<Sizes> shapes{{1, 1, 1},     {1, 7, 1},     {5000, 3, 1},  {300, 33, 1},   {9, 4096, 1},
                                {3, 8449, 1},  {5, 50257, 1}, {40, 1, 5},    {1, 100001, 3}, {700, 5, 7},
                                {3, 3, 1000},  {2, 32, 33},   {2, 33, 300},  {5, 100, 132},  {3, 900, 48},
                                {2, 9001, 64}, {2, 2500, 65}, {1, 600, 2052}};

DEVICE_TEST("cumsum is one kernel with no temporary, in every shape and layout") {
  for (const Sizes& sizes : shapes) {
    const Array x = coarse(sizes);
    const Array want = running(x, 1);
    for (const Layout layout : all_layouts) {
      CAPTURE(sizes, name_of(layout));
      Placed<3> from(x, layout);
      Placed<3> to(sizes, layout == Layout::misaligned ? layout : Layout::packed);
      CHECK(cost_of([&] { to.view() = cumsum<1>(from.view()); }) == one_kernel);
      CHECK(to.contains(want));
    }
  }
}

DEVICE_TEST("cumsum carries through every level of a long line") {
  for (const Sizes& sizes : {Sizes{1, 9'000'001, 1}, Sizes{7, 1'000'003, 1}, Sizes{2, 70'001, 36}}) {
    CAPTURE(sizes);
    const Array x = coarse(sizes);
    CHECK(matches(cumsum<1>(upload<3>(x)), running(x, 1)));
  }
}

DEVICE_TEST("an operand whose axes do not merge is copied to the result, and scanned there") {
  const Array x = coarse({40, 30, 20});
  for (const Layout layout : {Layout::packed, Layout::flipped_last}) {
    Placed<3> from(x, layout);
    Tensor<Device, 3> y(Shape{40, 30, 20});
    CHECK(cost_of([&] { y = cumsum<0>(from.view()); }) == Cost{layout == Layout::packed ? 1 : 2, 0, 0});
    CHECK(matches(y, running(x, 0)));
  }
}

DEVICE_TEST("scans nest in expressions, and take expressions") {
  const Array x = coarse({70, 130});
  auto t = upload<2>(x);
  CHECK(matches(cumsum<0>(cumsum<-1>(t)), running(running(x, 1), 0)));
  const auto nested = cumsum<0>(t + t) + t;
  CHECK(matches(nested, running(x + x, 0) + x));
  CHECK(mentions(explain(nested), "3 kernels, 0 temporaries"));
  CHECK(mentions(explain(cumsum<0>(t)), "1 kernel, 0 temporaries"));
  CHECK(mentions(explain(cumsum<0>(t)), "scan over 130 lines of 70: reads 36400 bytes, writes 36400 bytes"));
}

DEVICE_TEST("a scan may overwrite its operand, and refuses a stale one") {
  Tensor<Device, 2> x = {{1, 2}, {3, 4}};
  const auto sums = cumsum<0>(x);
  x = cumsum<0>(transpose(x));
  CHECK(holds(x, {1, 3, 3, 7}));
  Tensor<Device, 2> y;
  CHECK(mentions(require_throws_here<Error>([&] { y = sums; }).what(), "an operand was written"));
  CHECK(holds(live(sums), {1, 3, 4, 10}));
}

DEVICE_TEST("an empty scan does no work") {
  for (const auto& shape : {Shape{0, 3}, Shape{3, 0}}) {
    const Tensor<Device, 2> x(shape);
    Tensor<Device, 2> y;
    y = cumsum<0>(x);
    CHECK(y.shape() == shape);
    CHECK(mentions(explain(cumsum<0>(x)), "0 temporaries"));
  }
}

DEVICE_TEST("a float cumsum stays accurate past 2^24 terms") {
  for (const std::int64_t inner : {1, 2}) {
    for (const float term : {1.0F, 0.1F}) {
      const Tensor<Device, 2> one = {{term}};
      const Tensor sums = cumsum<0>(broadcast_to(one, Shape{20'000'000, inner}));
      CHECK(holds(slice<0>(sums, -1), Values(inner, 2e7 * term), {term == 1 ? 1.2e-7 : 5e-6, 0}));
    }
  }
}

DEVICE_TEST("NaN and infinities reach only what follows them in their own line") {
  for (const Sizes& sizes : {Sizes{4, 20'000, 1}, Sizes{4, 1000, 40}, Sizes{4, 10, 1}}) {
    Array x = coarse(sizes);
    const auto line = sizes[1] * sizes[2];
    x.values[line / 2] = not_a_number;
    x.values[line + 3 * sizes[2]] = inf;
    x.values[2 * line - 2 * sizes[2]] = -inf;
    x.values[3 * line - 1] = -inf;
    CHECK(matches(cumsum<1>(upload<3>(x)), running(x, 1)));
  }
}

DEVICE_TEST("a scan gives the same bits on every run, and at any thread count") {
  for (const Sizes& sizes : {Sizes{1, 3'000'001, 1}, Sizes{3, 200'003, 1}, Sizes{1, 5003, 300}}) {
    const auto x = upload<3>(fine(sizes));
    const Array first = download(cumsum<1>(x));
    for ([[maybe_unused]] const int threads : {1, 2, 7}) {
#ifdef _OPENMP
      const int before = omp_get_max_threads();
      omp_set_num_threads(threads);
#endif
      CHECK(matches(cumsum<1>(x), first));
#ifdef _OPENMP
      omp_set_num_threads(before);
#endif
    }
  }
}

DEVICE_TEST("bytes sum to int64_t, and 16-bit floats are rounded once") {
  for (const Sizes& sizes : {Sizes{3, 20'001, 1}, Sizes{2, 3000, 48}, Sizes{2, 9, 70}}) {
    CAPTURE(sizes);
    const auto sums = cumsum<1>(upload<3, std::uint8_t>(bytes(sizes)));
    CHECK(has_type<std::int64_t>(sums));
    CHECK(matches(sums, running(bytes(sizes), 1)));

    const auto rounded = [](double x) { return static_cast<double>(f16(x)); };
    CHECK(matches(cumsum<1>(upload<3, f16>(coarse(sizes))), ref::map(running(coarse(sizes), 1), rounded)));
  }
  const auto large = vector_of<f16>({40000, -40000, 1});
  CHECK(holds(cumsum<0>(large + large), {inf, 0, 2}));
  CHECK(holds(cumsum<0>(abs(large)) / 4, {10000, 20000, 20000}));

  const auto x = vector_of<f16>({2048, 1, 2});
  Tensor<Device, 1, f16> narrow(x.shape());
  Tensor<Device, 1> wide(x.shape());
  CHECK(cost_of([&] { narrow = cumsum<0>(x); }) == one_kernel);
  CHECK(cost_of([&] { wide = cumsum<0>(x); }) == one_kernel);
  CHECK(holds(narrow, {2048, 2048, 2052}));
  CHECK(holds(wide, {2048, 2049, 2051}));
}

DEVICE_TEST("cumprod multiplies, complex numbers too") {
  CHECK(holds(cumprod<0>(vector_of<std::int64_t>({2, -3, 4, 0, 5})), {2, -6, -24, 0, 0}));

  // Quarter turns, whose products are exact.
  const c64 turns[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  for (const Sizes& sizes : {Sizes{2, 20'001, 1}, Sizes{2, 700, 35}}) {
    const Array quarters = random_bits(sizes, 2, 1);
    Tensor<cpu, 3, c64> z(to_shape<3>(sizes));
    std::ranges::transform(quarters.values, z.data(), [&](double n) { return turns[static_cast<int>(n)]; });
    const auto same = [&](const c64& got, double n) { return got == turns[static_cast<int>(n) % 4]; };
    CHECK(std::ranges::equal(to_vector(cumprod<1>(to<Device>(z))), running(quarters, 1).values, same));
  }
}

/// Exponents of factors whose running product jumps about in and beyond `Part`'s range. Most groups of them are far
/// out.
template <class Part>
Array wild_exponents(const Sizes& sizes) {
  using Limits = std::numeric_limits<Part>;
  constexpr double least = Limits::min_exponent - Limits::digits, greatest = Limits::max_exponent - 1;
  Array exponents = random_bits(sizes, 14, 1);
  std::vector<double> reached(sizes[2]);
  for (std::int64_t i = 0; double& exponent : exponents.values) {
    double& total = reached[i % sizes[2]];
    if (i++ / sizes[2] % sizes[1] == 0) total = 0;
    exponent = std::clamp(std::round((exponent * 0x1p-11 - 4) * greatest - total), least, greatest);
    total += exponent;
  }
  return exponents;
}

/// Checks products of `make(2^exponent, 1)`, given that n such factors come to `make(2^(sum of exponents), n)`.
template <class Part>
void check_powers(const Sizes& sizes, const auto& make) {
  using T = decltype(make(Part(), 0));
  const auto numbers = [&](const Array& exponents, const Array& counts) {
    Tensor<cpu, 3, T> result(to_shape<3>(exponents.sizes));
    std::ranges::transform(exponents.values, counts.values, result.data(), [&](double exponent, double count) {
      return make(std::ldexp(Part(1), static_cast<int>(exponent)), static_cast<int>(count));
    });
    return result;
  };
  const Array exponents = wild_exponents<Part>(sizes), ones(sizes, 1);
  const Array totals = running(exponents, 1), counts = running(ones, 1);
  const auto x = to<Device>(numbers(exponents, ones));
  const auto last = [&](const Array& all) { return ref::slice<1>(all, sizes[1] - 1, sizes[1]); };
  CHECK(std::ranges::equal(to_vector(cumprod<1>(x)), to_vector(numbers(totals, counts))));
  CHECK(std::ranges::equal(to_vector(prod<1>(x)), to_vector(numbers(last(totals), last(counts)))));
}

DEVICE_TEST("a product does not overflow or vanish on the way to its result") {
  const auto negated = [](auto size, int times) { return times % 2 == 0 ? size : -size; };
  const auto turned = [&](float size, int times) {
    return times % 2 == 0 ? c64(negated(size, times / 2), 0) : c64(0, negated(size, times / 2));
  };
  for (const Sizes& sizes : shapes) {
    CAPTURE(sizes);
    check_powers<float>(sizes, negated);
    check_powers<double>(sizes, negated);
    check_powers<float>(sizes, turned);
  }
}

DEVICE_TEST("a zero or an infinity stays in a product, however far the other factors go") {
  for (const std::int64_t length : {201, 100'001}) {
    for (const auto& [first, other] : {std::pair(0.0, 2.0), std::pair(-ref::infinity, 0.25)}) {
      CAPTURE(length, first);
      Array x({1, length, 1}, other);
      x.values[0] = first;
      CHECK(matches(cumprod<1>(upload<3>(x)), Array(x.sizes, first)));
      CHECK(holds(prod<1>(upload<3>(x), keepdims), {first}));
    }
  }
}

#ifdef __CUDACC__
DEVICE_TEST("a captured scan is right at each replay") {
  const Sizes sizes{2, 100'001, 1};
  auto x = upload<3>(coarse(sizes));
  Tensor<Device, 3> y(x.shape());
  Graph graph = capture([&] { y = cumsum<1>(x); });
  for (const int seed : {2, 3}) {
    x = upload<3>(coarse(sizes, seed));
    graph.replay();
    CHECK(matches(y, running(coarse(sizes, seed), 1)));
  }
}

DEVICE_TEST("a scan reaches past 2^32 elements") {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 5;
  Tensor<Device, 1, f16> x(Shape{size});
  slice<0>(x, 1, 2) = vector_of<f16>({1});
  slice<0>(x, size - 3, size - 1) = vector_of<f16>({2, 4});
  const Tensor sums = cumsum<0>(x);
  CHECK(holds(slice<0>(sums, 0, 3), {0, 1, 1}));
  CHECK(holds(slice<0>(sums, size - 4), {1, 3, 7, 7}));
}
#endif

DEVICE_TEST("a failed statement leaves a destination that only its scan reads") {
  Tensor<Device, 1, std::int64_t> x = {1, 2, 3, 4};
  const Tensor<Device, 1, std::int64_t> z = {1, 1, 0, 1};
  require_throws_here<CheckError>([&] { x = cumsum<0>(x) / z; });
  CHECK(holds(x, {1, 2, 3, 4}));
}

}  // namespace
}  // namespace test::scan_scan
