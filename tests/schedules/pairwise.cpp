// Reductions over pairs: the tiled kernels, and streaming for the statements that they do not cover.
#include "support/test.hpp"

namespace test::schedules_pairwise {
namespace {

struct Problem {
  std::int64_t rows, columns, features;
};

/// Too small to tile; partial tiles; few columns; few rows; more features than are staged at once.
std::vector<Problem> get_problems() { return {{5, 7, 3}, {301, 259, 3}, {7001, 10, 5}, {9, 20011, 2}, {263, 257, 37}}; }

/// Checks `formula(x, z, weights)`, where each column of the pairs has a row of `z` and a weight.
void check_problems(const auto& formula, const Tolerance& tolerance,
                    Array (*make)(const Sizes&, std::uint64_t) = coarse) {
  for (const auto& [rows, columns, features] : get_problems()) {
    CAPTURE(rows, columns, features);
    const auto x = upload<2>(make({rows, features}, 1) / 4), z = upload<2>(make({columns, features}, 2) / 4);
    const auto weights = upload<1>(make({columns}, 3));
    CHECK(mentions(explain(formula(x, z, weights)), "tiled") == (rows > 5));
    CHECK(matches(eval(formula(x, z, weights)), formula(download(x), download(z), download(weights)), tolerance));
  }
}

auto find_distances(const auto& x, const auto& z) { return sum<2>(square(unsqueeze<1>(x) - z)); }

DEVICE_TEST("nearest neighbours and their indices are tiled") {
  check_problems([](const auto& x, const auto& z, const auto&) { return min<1>(find_distances(x, z)); }, exact);
  check_problems([](const auto& x, const auto& z, const auto&) { return argmax<0>(-find_distances(x, z)); }, exact);
}

DEVICE_TEST("kernel sums are tiled, over one side or both") {
  check_problems([](const auto& x, const auto& z, const auto& w) { return sum<1>(exp(-find_distances(x, z)) * w); },
                 {1e-5, 1e-3}, fine);
  check_problems([](const auto& x, const auto& z, const auto&) { return logsumexp(-find_distances(x, z)); },
                 {1e-5, 1e-5}, fine);
}

DEVICE_TEST("forces keep their components") {
  check_problems(
      [](const auto& x, const auto& z, const auto& mass) {
        const auto d = z - unsqueeze<1>(x);
        const auto r = rsqrt(sum<2>(square(d), keepdims) + 1);
        return sum<1>(d * (unsqueeze<1>(mass) * r * square(r)));
      },
      {1e-5, 1e-3}, fine);
}

DEVICE_TEST("a min-plus product is tiled and written straight to its destination") {
  const auto formula = [](const auto& a, const auto& b, const auto&) { return min<1>(unsqueeze<2>(a) + transpose(b)); };
  check_problems(formula, exact);
  const auto a = upload<2>(coarse({300, 300}));
  Tensor<Device, 2> y(a.shape());
  CHECK(cost_of([&] { y = formula(a, a, 0); }) == one_kernel);
  const auto expected = formula(download(y), download(y), 0);
  y = formula(y, y, 0);
  CHECK(matches(y, expected, exact));
}

DEVICE_TEST("pairs with no feature axis are tiled, in batches") {
  const auto formula = [](const auto& x, const auto& z) { return sum<2>(abs(unsqueeze<2>(x) - unsqueeze<1>(z))); };
  const auto x = upload<2>(coarse({2, 2100})), z = upload<2>(coarse({2, 2003}, 2));
  CHECK(mentions(explain(formula(x, z)), "tiled"));
  CHECK(matches(eval(formula(x, z)), formula(download(x), download(z)), exact));
}

DEVICE_TEST("an axis whose size is 1 only at run time streams") {
  const std::int64_t count = 2500;
  const auto x = upload<3>(coarse({count, 1, 2})), z = upload<3>(coarse({1, count, 2}, 2));
  const auto distances = sum<2>(abs(x - z));
  const auto expected = sum<2>(abs(download(x) - download(z)));
  CHECK(mentions(explain(max<0>(distances)), "a chunk at a time"));
  CHECK(matches(eval(max<0>(distances)), max<0>(expected), exact));
  CHECK(matches(eval(sum<1>(distances)), sum<1>(expected), exact));

  // A later chunk reads the elements that an earlier one would have overwritten.
  auto p = upload<3>(coarse({count, 1, 1}));
  const auto pull = [](const auto& q) {
    return q + max<1>(sum<2>(q - permute<1, 0, 2>(q) + slice<2>(q, 0, 1), keepdims), keepdims);
  };
  const auto moved = pull(download(p));
  p = pull(p);
  CHECK(matches(p, moved, exact));
}

DEVICE_TEST("a reduction that keeps no axis streams along its reduced ones") {
  const std::int64_t count = 2500;
  const auto x = upload<3>(coarse({count, 1, 2})), z = upload<3>(coarse({1, count, 2}, 2));
  const auto distances = sum<2>(abs(x - z));
  const auto expected = sum<2>(abs(download(x) - download(z)));
  CHECK(mentions(explain(mean(distances)), "a chunk at a time"));
  CHECK(matches(eval(mean(distances)), mean(expected), {1e-5, 0}));
  CHECK(matches(eval(max(distances - mean(distances))), max(expected - mean(expected)), {1e-5, 0}));

  const auto weights = upload<3>(coarse({2, 1, count}, 3));
  CHECK(matches(eval(max<1, 2>(distances * weights)), max<1, 2>(expected * download(weights)), exact));
}

DEVICE_TEST("argmin finds an index in a later chunk") {
  const auto position = arange<Device>(std::int64_t{6'000'000});
  const auto rows = sum<1>(abs(unsqueeze<1>(position - 5'000'000) * (arange<Device>(2) + 1)));
  CHECK(mentions(explain(argmin(rows)), "a chunk at a time"));
  CHECK(item(argmin(rows)) == 5'000'000);
}

}  // namespace
}  // namespace test::schedules_pairwise
