// Several outputs from one statement.
#include "support/formulas.hpp"
#include "support/sweep.hpp"

namespace test::tensor_bundle {
namespace {

using Vector = Tensor<Device, 1>;

DEVICE_TEST("Adam reads the old state for all three outputs") {
  for (const auto& sizes : Shapes{{1, 1}, {7, 5}, {0, 3}, {1031, 517}}) {
    CAPTURE(sizes);
    Adam adam(sizes);
    for (int step = 0; step < 2; ++step) {
      adam.step();
      adam.step_reference();
    }
    adam.check_state();
  }
}

DEVICE_TEST("a bundle can swap its destinations") {
  for (const std::int64_t n : {3, 1'000'003}) {
    auto a = upload<1>(coarse({n}, 1));
    auto b = upload<1>(coarse({n}, 2));
    bundle(a, b) = bundle(b, a);
    CHECK(matches(a, coarse({n}, 2)));
    CHECK(matches(b, coarse({n}, 1)));

    // Now each output reads what another thread writes to the other.
    bundle(a, b) = bundle(flip<0>(b), flip<0>(a));
    CHECK(matches(a, flip<0>(coarse({n}, 1))));
    CHECK(matches(b, flip<0>(coarse({n}, 2))));
  }
}

DEVICE_TEST("outputs may differ in type and take their shapes when new") {
  const Vector x = {-1.5, 0, 2};
  Vector doubled;
  Tensor<Device, 1, bool> positive;
  Tensor<Device, 1, f16> narrow;
  bundle(doubled, positive, narrow) = bundle(x * 2, x > 0, x);
  CHECK(holds(doubled, {-3, 0, 4}));
  CHECK(holds(positive, {0, 0, 1}));
  CHECK(holds(narrow, {-1.5, 0, 2}));
}

DEVICE_TEST("outputs may differ by the reduced axes") {
  for (const auto& sizes : medium_matrices()) {
    const auto host = coarse(sizes);
    const auto centred = host - max<1>(host, keepdims);
    const auto positions = argmax<1>(host, keepdims);
    const auto totals = sum<1>(host);
    for (const auto& layouts : arrangements(sizes)) {
      CAPTURE(sizes, name_of(layouts.first), name_of(layouts.others), name_of(layouts.destination));
      const auto x = Placed<2>(host, layouts.first).cview();
      Placed<2> a(centred.sizes, layouts.destination);
      Placed<2, std::int64_t> b(positions.sizes, layouts.others);
      Placed<1> c(totals.sizes, layouts.destination);
      bundle(a.view(), b.view(), c.view()) = bundle(x - max<1>(x, keepdims), argmax<1>(x, keepdims), sum<1>(x));
      REQUIRE(a.contains(centred));
      REQUIRE(b.contains(positions));
      REQUIRE(c.contains(totals));
    }
  }
}

DEVICE_TEST("an operand can be updated beside its column sums") {
  for (const auto& sizes : joined(medium_matrices(), empty_matrices())) {
    CAPTURE(sizes);
    const auto before = coarse(sizes);
    auto x = upload<2>(before);
    Vector totals(Shape{sizes[1]});
    bundle(x, totals) = bundle(x * 2, sum<0>(x));
    REQUIRE(matches(x, before * 2));
    REQUIRE(matches(totals, sum<0>(before)));
  }
}

DEVICE_TEST("outputs may reduce different axes") {
  for (const auto& sizes : joined(medium_matrices(), empty_matrices())) {
    CAPTURE(sizes);
    const auto host = coarse(sizes);
    const auto x = upload<2>(host);
    Vector down(Shape{sizes[1]});
    Vector across(Shape{sizes[0]});
    bundle(down, across) = bundle(sum<0>(x), sum<1>(x));
    REQUIRE(matches(down, sum<0>(host)));
    REQUIRE(matches(across, sum<1>(host)));
  }
}

DEVICE_TEST("outputs of unrelated shapes still read the old values") {
  for (const std::int64_t n : {0, 1, 5, 100'003}) {
    CAPTURE(n);
    auto a = upload<1>(counting({n + 7}));
    Vector b(Shape{n});
    bundle(a, b) = bundle(flip<0>(a), slice<0>(a, 0, n));
    CHECK(matches(a, flip<0>(counting({n + 7}))));
    CHECK(matches(b, counting({n})));
  }
}

DEVICE_TEST("destinations that overlap one another throw") {
  auto x = upload<1>(counting({6}));
  const Vector y(Shape{3});
  require_throws_here<Error>([&] { bundle(slice<0>(x, 0, 3), slice<0>(x, 2, 5)) = bundle(y, y); });
  CHECK(matches(x, counting({6})));
}

DEVICE_TEST("destinations may interleave") {
  Vector x(Shape{6});
  bundle(slice<0>(x, 0, 6, 2), slice<0>(x, 1, 6, 2)) = bundle(Vector{1, 2, 3}, Vector{4, 5, 6});
  CHECK(holds(x, {1, 4, 2, 5, 3, 6}));
}

DEVICE_TEST("one output of the wrong shape stops them all") {
  Vector a = {1, 2};
  Vector b = {3, 4};
  const Vector wrong = {5, 6, 7};
  require_throws_here<ShapeError>([&] { bundle(a, b) = bundle(b, wrong); });
  CHECK(holds(a, {1, 2}));
}

}  // namespace
}  // namespace test::tensor_bundle
