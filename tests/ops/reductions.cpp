// What each reduction means, on values small enough to check by eye.
#include "support/test.hpp"

namespace test::ops_reductions {
namespace {

using Vector = Tensor<Device, 1>;
using Matrix = Tensor<Device, 2>;

DEVICE_TEST("sum_rows adds the rows together") {
  const Matrix a = {{0}, {1}, {1}, {0}};
  Vector b(Shape{1});
  b = sum_rows(a);
  CHECK(holds(b, {2}));
}

DEVICE_TEST("sum_cols adds the columns together") {
  CHECK(holds(sum_cols(Matrix{{1, 2, 3}, {4, 5, 6}}), {6, 15}));
  CHECK(matches(sum_cols(upload<2>(Array({70001, 2}, 1))), Array({70001}, 2)));
}

DEVICE_TEST("axes choose what is summed") {
  const auto x = upload<3>(counting({2, 2, 3}));
  CHECK(holds(sum<2>(x), {3, 12, 21, 30}));
  CHECK(holds(sum_except<1>(x), {24, 42}));
}

DEVICE_TEST("reduced axes go unless keepdims is given") {
  const Tensor<Device, 3> x(Shape{2, 3, 4});
  CHECK(extents(sum(x)).empty());
  CHECK(extents(sum(x, keepdims)) == Sizes{1, 1, 1});
  CHECK(extents(mean<-2>(x)) == Sizes{2, 4});
  CHECK(extents(argmax<1>(x, keepdims)) == Sizes{2, 1, 4});
  CHECK(extents(max<0, -1>(x)) == Sizes{3});
  CHECK(extents(var<2, 0>(x, keepdims)) == Sizes{1, 3, 1});
  CHECK(extents(sum_except<-1>(x)) == Sizes{4});
}

DEVICE_TEST("an axis of size 1 is reduced like any other") {
  const Matrix x = {{4, 9, 2}};
  CHECK(holds(argmax<0>(x), {0, 0, 0}));
  CHECK(holds(sum_rows(x), {4, 9, 2}));
}

DEVICE_TEST("an empty reduction gives its identity or throws if it has none") {
  const Matrix x(Shape{0, 3});
  Vector y = {7, 7, 7};
  y = sum_rows(x);
  CHECK(holds(y, {0, 0, 0}));
  CHECK(matches(sum_cols(x), Array({0}, 0)));
  CHECK(holds(prod<0>(x), {1, 1, 1}));
  require_throws_here<ShapeError>([&] { y = max<0>(x); });
  require_throws_here<ShapeError>([&] { static_cast<void>(eval(argmax<0>(x))); });
#ifdef __CUDACC__
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(cudaGetLastError() == cudaSuccess);
#endif
}

DEVICE_TEST("prod multiplies") {
  CHECK(holds(prod<0>(Matrix{{2, -1}, {3, 0.5}, {4, 8}}), {24, -4}));

  Array tall({100'003, 2}, 1);
  for (std::size_t row = 0; row < 100'003; row += 10'000) tall.values[2 * row] = -2;
  CHECK(holds(prod<0>(upload<2>(tall)), {-2048, 1}));
}

DEVICE_TEST("extremes pass NaN on and their positions are the first") {
  // The least, the greatest, and where each is.
  const auto extremes = [](const Values& values) {
    const auto x = vector_of(values);
    Vector found(Shape{2});
    Tensor<Device, 1, std::int64_t> at(Shape{2});
    bundle(found[0], found[1], at[0], at[1]) = bundle(min(x), max(x), argmin(x), argmax(x));
    return Values{item(found[0]), item(found[1]), values_of(at)[0], values_of(at)[1]};
  };
  CHECK(compare_values(extremes({3, not_a_number, 7, not_a_number}), {not_a_number, not_a_number, 1, 1}));
  CHECK(compare_values(extremes({1, 6, 0, 6, 6}), {0, 6, 2, 1}));
  CHECK(compare_values(extremes({5, 2, 2, 3}), {2, 5, 1, 0}));
  CHECK(compare_values(extremes({inf, inf}), {inf, inf, 0, 0}));
  CHECK(compare_values(extremes({-inf, -inf}), {-inf, -inf, 0, 0}));
}

DEVICE_TEST("integer extremes reach the ends of their type") {
  const Tensor<Device, 2, std::int8_t> x = {{-128, -128, -128}, {127, 127, 127}, {-5, 3, -7}};
  Tensor<Device, 2, std::int8_t> out(Shape{2, 3});
  bundle(out[0], out[1]) = bundle(min<1>(x), max<1>(x));
  CHECK(holds(out, {-128, 127, -7, -128, 127, 3}));
}

DEVICE_TEST("any and all notice a single element") {
  for (const std::int64_t columns : {0, 2, 67, 300'001}) {
    CAPTURE(columns);
    // A row of falses, a row of trues, and each again with its last element changed.
    Array host({4, columns}, 0);
    for (std::int64_t i = 0; i < 4 * columns; ++i) {
      const auto row = i / columns;
      host.values[i] = (row % 2 == 1) != (row >= 2 && i % columns == columns - 1);
    }
    const auto x = upload<2, bool>(host);
    Tensor<Device, 2, bool> out(Shape{2, 4});
    bundle(out[0], out[1]) = bundle(any<1>(x), all<1>(x));
    CHECK(holds(out[0], columns == 0 ? Values{0, 0, 0, 0} : Values{0, 1, 1, 1}));
    CHECK(holds(out[1], columns == 0 ? Values{1, 1, 1, 1} : Values{0, 1, 0, 0}));
  }
}

DEVICE_TEST("sums of bytes and bools do not overflow") {
  CHECK(item(sum(vector_of<std::uint8_t>({200, 200, 200}))) == 600);
  CHECK(item(sum(upload<1, bool>(Array({300}, 1)))) == 300);
}

DEVICE_TEST("a mean of integers is a double and does not overflow") {
  CHECK(item(mean(vector_of<std::int32_t>({2147483647, 2147483646}))) == 2147483646.5);
}

DEVICE_TEST("a mean of f16 is summed in float") { CHECK(holds(mean(upload<1, f16>(Array({70000}, 1))), {1})); }

DEVICE_TEST("var divides by n and does not cancel") {
  const Vector x = {30000, 30001, 30002, 30003};
  Vector out(Shape{3});
  bundle(out[0], out[1], out[2]) = bundle(mean(x), var(x), stddev(x));
  CHECK(holds(out, {30001.5, 1.25, std::sqrt(1.25)}, {1.2e-7, 0}));
}

DEVICE_TEST("logsumexp does not overflow and handles infinities") {
  const Matrix x = upload<2>([] {
    Array host({6, 2}, 0);
    host.values = {1000, 1000, -1000, -1000, -inf, 3, -inf, -inf, inf, 3, inf, inf};
    return host;
  }());
  CHECK(holds(logsumexp<1>(x), {1000 + std::log(2.0), -1000 + std::log(2.0), 3, -inf, inf, inf}, rounding));
}

}  // namespace
}  // namespace test::ops_reductions
