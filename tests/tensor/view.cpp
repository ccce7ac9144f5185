// View as a window: who may write through it, and what assigning to it means.
#include "support/test.hpp"

namespace test::tensor_view {
namespace {

using Matrix = Tensor<Device, 2>;
using Window = View<Device, 2>;
using ReadOnly = View<Device, 2, const float>;

static_assert(std::same_as<decltype(std::declval<Matrix&>().view()), Window>);
static_assert(std::same_as<decltype(std::declval<Matrix&>().cview()), ReadOnly>);
static_assert(std::same_as<decltype(std::declval<const Matrix&>().view()), ReadOnly>);
static_assert(std::same_as<decltype(transpose(std::declval<Matrix&>())), Window>);
static_assert(std::same_as<decltype(transpose(std::declval<const Matrix&>())), ReadOnly>);
static_assert(std::same_as<decltype(std::declval<const Matrix&>()[0]), View<Device, 1, const float>>);
static_assert(std::same_as<decltype(std::declval<ReadOnly&>().data()), const float*>);
static_assert(std::is_convertible_v<Matrix&, Window> && std::is_convertible_v<const Matrix&, ReadOnly>);
static_assert(std::is_convertible_v<Window, ReadOnly> && !std::is_convertible_v<ReadOnly, Window>);
static_assert(!std::is_convertible_v<const Matrix&, Window>);

DEVICE_TEST("a view and its copies share the tensor's elements") {
  Matrix x = {{1, 2}, {3, 4}};
  Window first = x;
  Window second = first;  // NOLINT(performance-unnecessary-copy-initialization): the copy is the point
  const ReadOnly reader = x;
  first += 1;
  second += 10;
  CHECK(holds(x, {12, 13, 14, 15}));
  CHECK(holds(reader, {12, 13, 14, 15}));
  CHECK(reader.data() == x.data());
}

DEVICE_TEST("assigning to a view writes elements") {
  Matrix x(Shape{2, 2});
  const Matrix source = {{1, 2}, {3, 4}};
  Window window = x;
  window = source;
  CHECK(holds(x, {1, 2, 3, 4}));
  window = source + 1;
  CHECK(holds(x, {2, 3, 4, 5}));
  x[0] = x[1];
  CHECK(holds(x, {4, 5, 4, 5}));
  CHECK(window.data() == x.data());
}

DEVICE_TEST("copy writes through a named view and rebind moves it") {
  Matrix a = {{1, 2}};
  Matrix b = {{3, 4}};
  Matrix c = {{5}, {6}, {7}};
  Window window = a;
  copy(window, b.view());
  CHECK(holds(a, {3, 4}));

  window.rebind(c.view());
  window += 1;
  CHECK(extents(window) == Sizes{3, 1});
  CHECK(holds(a, {3, 4}));
  CHECK(holds(c, {6, 7, 8}));
}

DEVICE_TEST("a growing vector of views writes nothing") {
  auto x = upload<2>(counting({40, 2}));
  std::vector<View<Device, 1>> rows;
  while (std::ssize(rows) < x.size(0)) rows.push_back(x[std::ssize(rows)]);
  CHECK(matches(x, counting({40, 2})));
  CHECK(holds(rows[17], {34, 35}));
}

DEVICE_TEST("a view of the caller's memory counts strides in elements") {
  auto memory = upload<1>(counting({12}));
  CHECK(matches(view<Device>(memory.data(), Shape{3, 4}), counting({3, 4})));
  CHECK(holds(view<Device>(memory.data() + 1, Shape{2, 3}, {1, 4}), {1, 5, 9, 2, 6, 10}));
  CHECK(holds(view<Device>(memory.data() + 11, Shape{2, 2}, {0, -3}), {11, 8, 11, 8}));
  STATIC_CHECK(std::same_as<decltype(view<Device>(std::as_const(memory).data(), Shape{3, 4})), ReadOnly>);

  view<Device>(memory.data(), Shape{2, 1}, {6, 1}) += 100;
  CHECK(holds(memory, {100, 1, 2, 3, 4, 5, 106, 7, 8, 9, 10, 11}));
}

DEVICE_TEST("an assignment that keeps the shape keeps views attached") {
  Matrix x(Shape{1, 2});
  const ReadOnly window = x;
  const Matrix other = {{1, 2}};

  x = other;
  CHECK(holds(window, {1, 2}));
  x = other + 1;
  CHECK(holds(window, {2, 3}));
  x = Matrix{{5, 6}};
  CHECK(holds(window, {5, 6}));
  x = to<Device>(Tensor<cpu, 2>{{7, 8}});
  CHECK(holds(window, {7, 8}));
  CHECK(window.data() == x.data());
}

}  // namespace
}  // namespace test::tensor_view
