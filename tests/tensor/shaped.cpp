// Shaped: tensors whose extents are numbers, names or dyn.
#include "support/test.hpp"

namespace test::tensor_shaped {
namespace {

struct Batch;
constexpr auto batch = dim<Batch>;

using Fixed = Shaped<Device, float, 2, 3>;
using Rows = Shaped<Device, float, batch, 3>;

DEVICE_TEST("extents that are all numbers need no shape") {
  const Fixed x;
  CHECK(matches(x, Array({2, 3}, 0)));
}

DEVICE_TEST("names and dyn take their sizes at run time") {
  CHECK(extents(Rows(Shape{5, 3})) == Sizes{5, 3});
  CHECK(extents(Shaped<Device, double, dyn, dyn>(Shape{0, 7})) == Sizes{0, 7});
}

DEVICE_TEST("a shape that contradicts a static extent throws") {
  require_throws_here<ShapeError>([] { const Rows x(Shape{5, 4}); });
}

DEVICE_TEST("dyn matches anything at compile time and is checked at run time") {
  Fixed x;
  const auto right = upload<2>(counting({2, 3}));
  const auto wrong = upload<2>(counting({2, 4}));
  x = right + 1;
  CHECK(matches(x, counting({2, 3}) + 1));
  require_throws_here<ShapeError>([&] { x = wrong + 1; });
  require_throws_here<ShapeError>([&] { x = wrong; });
  CHECK(matches(x, counting({2, 3}) + 1));
}

DEVICE_TEST("one name with two sizes is caught at run time") {
  Rows x(Shape{4, 3});
  const Rows y(Shape{5, 3});
  require_throws_here<ShapeError>([&] { x += y; });
}

DEVICE_TEST("a static 1 broadcasts against numbers and names") {
  Rows x(Shape{2, 3});
  Shaped<Device, float, 1, 3> row;
  row = vector_of({1, 2, 3});
  x += row;
  CHECK(holds(x, {1, 2, 3, 1, 2, 3}));
}

DEVICE_TEST("eval keeps static extents through operators and views and reductions") {
  Rows x(Shape{2, 3});
  x = upload<2>(counting({2, 3}));
  const Fixed fixed;
  STATIC_CHECK(std::same_as<decltype(eval(x + 1)), Rows>);
  STATIC_CHECK(std::same_as<decltype(eval(fixed + Tensor<Device, 2>())), Fixed>);
  STATIC_CHECK(std::same_as<decltype(eval(transpose(x))), Shaped<Device, float, 3, batch>>);
  STATIC_CHECK(std::same_as<decltype(eval(x[0])), Shaped<Device, float, 3>>);

  const auto totals = eval(sum<1>(x, keepdims));
  STATIC_CHECK(std::same_as<decltype(totals), const Shaped<Device, float, batch, 1>>);
  CHECK(holds(totals, {3, 12}));
}

DEVICE_TEST("a shaped tensor and its views convert to plain views") {
  Fixed x;
  View<Device, 2> whole = x;
  const View<Device, 2, const float> turned = transpose(x);
  whole = upload<2>(counting({2, 3}));
  CHECK(matches(x, counting({2, 3})));
  CHECK(matches(turned, transpose(counting({2, 3}))));
}

}  // namespace
}  // namespace test::tensor_shaped
