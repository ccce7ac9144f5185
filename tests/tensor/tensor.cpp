// Tensor as a regular value type: construction, copies, moves and sizes.
#include "support/test.hpp"

namespace test::tensor_tensor {
namespace {

using Matrix = Tensor<Device, 2>;

static_assert(std::copyable<Matrix> && std::default_initializable<Matrix>);
static_assert(std::is_nothrow_move_constructible_v<Matrix>);
static_assert(std::same_as<Matrix, Tensor<Device, 2, float>>);
static_assert(Expression<Matrix> && Expression<View<Device, 2>> && Expression<decltype(std::declval<Matrix&>() + 1)>);
static_assert(Operand<Matrix> && Operand<float> && Operand<int>);
static_assert(!Expression<float> && !Operand<std::string>);

DEVICE_TEST("a new tensor is packed and zero-filled even in reused memory") {
  static_cast<void>(upload<3>(Array({2, 3, 4}, 7)));
  const Tensor<Device, 3> x(Shape{2, 3, 4});
  CHECK(matches(x, Array({2, 3, 4}, 0)));
  CHECK(x.numel() == 24);
  CHECK(Sizes{x.size(0), x.size(1), x.size(2), x.size(-1)} == Sizes{2, 3, 4, 4});
  CHECK(Sizes{x.stride(0), x.stride(1), x.stride(2)} == Sizes{12, 4, 1});
  STATIC_CHECK(std::same_as<decltype(x.numel()), std::int64_t>);
  STATIC_CHECK(std::same_as<decltype(x.size(0)), std::int64_t>);
}

DEVICE_TEST("nested lists give shape and values") {
  const Tensor<Device, 1> one = {5};
  const Matrix column = {{0}, {1}, {1}, {0}};
  const Tensor<Device, 3, std::int32_t> cube = {{{1, 2}, {3, 4}, {5, 6}}, {{7, 8}, {9, 10}, {11, 12}}};
  const Tensor<Device, 1, f16> halves = {0.5, 2};
  const Tensor<Device, 1, bool> flags = {true, false, true};
  CHECK(matches(one, array_of({5})));
  CHECK(extents(column) == Sizes{4, 1});
  CHECK(holds(column, {0, 1, 1, 0}));
  CHECK(matches(cube, counting({2, 3, 2}) + 1));
  CHECK(holds(halves, {0.5, 2}));
  CHECK(holds(flags, {1, 0, 1}));
}

DEVICE_TEST("ragged lists throw") {
  require_throws_here<ShapeError>([] { const Matrix x = {{1, 2}, {3}}; });
  require_throws_here<ShapeError>([] { const Tensor<Device, 3> x = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8, 9}}}; });
}

DEVICE_TEST("ranks 0 and 8 work") {
  Tensor<Device, 0> scalar(Shape<0>{});
  CHECK(scalar.numel() == 1);
  scalar += 2.5;
  CHECK(item(scalar) == 2.5F);

  const Sizes sizes{1, 2, 1, 2, 3, 1, 2, 2};
  CHECK(matches(upload<8>(counting(sizes)), counting(sizes)));
}

DEVICE_TEST("a tensor may be empty") {
  const Matrix none;
  const Matrix flat(Shape{0, 3});
  CHECK(none.numel() == 0);
  CHECK(matches(flat, Array({0, 3}, 0)));
  CHECK(extents(Matrix(flat)) == Sizes{0, 3});
}

DEVICE_TEST("copies are deep") {
  Matrix x = {{1, 2}, {3, 4}};
  const Matrix constructed = x;
  Matrix assigned(Shape{5, 1});
  assigned = x;
  x += 10;
  CHECK(matches(constructed, counting({2, 2}) + 1));
  CHECK(matches(assigned, counting({2, 2}) + 1));
  CHECK(holds(x, {11, 12, 13, 14}));
}

DEVICE_TEST("assigning a tensor to itself keeps its values") {
  Matrix x = {{1, 2}, {3, 4}};
  const Matrix& same = x;
  x = same;
  CHECK(holds(x, {1, 2, 3, 4}));
}

DEVICE_TEST("moving takes the storage and leaves a tensor that takes any shape") {
  Matrix x = {{1, 2}, {3, 4}};
  const float* const storage = x.data();
  const Matrix y = std::move(x);
  CHECK(y.data() == storage);
  x = upload<2>(counting({3, 1})) + 1;
  CHECK(matches(x, counting({3, 1}) + 1));
  CHECK(holds(y, {1, 2, 3, 4}));
}

DEVICE_TEST("tensors can be swapped and kept in containers") {
  std::vector<Matrix> list;
  for (int rows = 1; rows <= 5; ++rows) list.insert(list.begin(), upload<2>(Array({rows, 2}, rows)));
  list.erase(list.begin());
  std::swap(list.front(), list.back());
  CHECK(matches(list.front(), Array({1, 2}, 1)));
  CHECK(matches(list[1], Array({3, 2}, 3)));
  CHECK(matches(list.back(), Array({4, 2}, 4)));

  Matrix a = {{1, 2}};
  Matrix b = {{3, 4}};
  std::swap(a, b);
  CHECK(holds(a, {3, 4}));
  CHECK(holds(b, {1, 2}));
}

DEVICE_TEST("resize gives new zeros") {
  Matrix x = {{1, 2}, {3, 4}};
  x.resize(Shape{2, 2});
  CHECK(matches(x, Array({2, 2}, 0)));
  x.resize(Shape{3, 5});
  CHECK(matches(x, Array({3, 5}, 0)));
}

DEVICE_TEST("evaluating deduces device and rank and type") {
  const Tensor x = Tensor<Device, 2, std::int32_t>{{1, 2, 3}, {4, 5, 6}};
  const Tensor y = x * 0.5;
  const auto z = eval(x * 0.5);
  STATIC_CHECK(std::same_as<decltype(y), const Tensor<Device, 2, double>>);
  STATIC_CHECK(std::same_as<decltype(z), const Tensor<Device, 2, double>>);
  CHECK(matches(y, (counting({2, 3}) + 1) / 2));
  CHECK(matches(z, (counting({2, 3}) + 1) / 2));
}

DEVICE_TEST("a tensor made from a view owns packed elements") {
  Matrix x = {{1, 2, 3}, {4, 5, 6}};
  const Tensor y = transpose(x);
  x += 10;
  CHECK(matches(y, transpose(counting({2, 3}) + 1)));
  CHECK(Sizes{y.stride(0), y.stride(1)} == Sizes{2, 1});
}

DEVICE_TEST("a struct of tensors is a regular value") {
  struct Layer {
    Tensor<Device, 1> weight;
    Shaped<Device, float, 2> bias;
  };
  std::vector<Layer> layers{{{1, 2, 3}, {4, 5}}, {{6}, {7, 8}}};
  Layer copy;
  copy = layers[0];
  std::swap(layers[0], layers[1]);
  layers.erase(layers.begin());
  layers[0].weight = Tensor<Device, 1>{9};
  CHECK(holds(copy.weight, {1, 2, 3}));
  CHECK(holds(layers[0].weight, {9}));
  CHECK(holds(layers[0].bias, {4, 5}));
}

DEVICE_TEST("assigning a ragged list blames its line, and changes nothing") {
  Tensor<Device, 2> x = {{1, 2}};
  require_throws_here<ShapeError>([&] { x = {{1, 2}, {3}}; });
  CHECK(holds(x, {1, 2}));
  x = {{3}, {4}};
  CHECK(extents(x) == Sizes{2, 1});
}

}  // namespace
}  // namespace test::tensor_tensor
