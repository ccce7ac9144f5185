// The strided shape functions, on tensors and on expressions.
#include "support/test.hpp"

namespace test::ops_views {
namespace {

/// Checks `function` on a tensor, where it must give a view, and on an expression with a broadcast operand.
template <int Rank, class Function>
void check_view(const Sizes& sizes, Function function, const Sizes& want_sizes, const Values& want) {
  auto x = upload<Rank>(counting(sizes));
  const auto window = function(x);
  using Result = std::remove_const_t<decltype(window)>;
  STATIC_CHECK(std::is_convertible_v<Result, View<Device, Result::rank, const float>>);
  CHECK(extents(window) == want_sizes);
  CHECK(holds(window, want));

  const auto last = counting({sizes.back()});
  const auto rest = upload<Rank>(counting(sizes) - last);
  const auto e = function(rest + upload<1>(last));
  CHECK(extents(e) == want_sizes);
  CHECK(holds(e, want));
}

DEVICE_TEST("indexing drops the first axis") {
  check_view<2>({3, 2}, [](auto&& x) { return x[1]; }, {2}, {2, 3});
  check_view<2>({3, 2}, [](auto&& x) { return x[-1]; }, {2}, {4, 5});
  check_view<2>({3, 2}, [](auto&& x) { return x[-3][1]; }, {}, {1});
}

DEVICE_TEST("slice takes a start and an optional end and step") {
  check_view<2>({3, 2}, [](auto&& x) { return slice<0>(x, 1); }, {2, 2}, {2, 3, 4, 5});
  check_view<2>({2, 5}, [](auto&& x) { return slice<1>(x, 1, 3); }, {2, 2}, {1, 2, 6, 7});
  check_view<2>({2, 5}, [](auto&& x) { return slice<1>(x, -3, -1); }, {2, 2}, {2, 3, 7, 8});
  check_view<2>({2, 5}, [](auto&& x) { return slice<1>(x, 0, 5, 2); }, {2, 3}, {0, 2, 4, 5, 7, 9});
  check_view<2>({2, 5}, [](auto&& x) { return slice<1>(x, 1, 5, 9); }, {2, 1}, {1, 6});
  check_view<2>({2, 5}, [](auto&& x) { return slice<1>(x, 4, 0, -2); }, {2, 2}, {4, 2, 9, 7});
  check_view<2>({2, 5}, [](auto&& x) { return slice<1>(x, 5); }, {2, 0}, {});
  check_view<2>({2, 5}, [](auto&& x) { return slice<-1>(x, 2, 2); }, {2, 0}, {});
}

DEVICE_TEST("transpose swaps the last two axes and permute orders them all") {
  check_view<2>({2, 3}, [](auto&& x) { return transpose(x); }, {3, 2}, {0, 3, 1, 4, 2, 5});
  check_view<3>({2, 2, 2}, [](auto&& x) { return transpose(x); }, {2, 2, 2}, {0, 2, 1, 3, 4, 6, 5, 7});
  check_view<3>(
      {2, 3, 4}, [](auto&& x) { return permute<-1, 0, 1>(x); }, {4, 2, 3},
      permute<2, 0, 1>(counting({2, 3, 4})).values);
}

DEVICE_TEST("squeeze and unsqueeze remove and add an axis of size 1") {
  check_view<3>({2, 1, 2}, [](auto&& x) { return squeeze<1>(x); }, {2, 2}, {0, 1, 2, 3});
  check_view<1>({3}, [](auto&& x) { return unsqueeze<0>(x); }, {1, 3}, {0, 1, 2});
  check_view<1>({3}, [](auto&& x) { return unsqueeze<-1>(x); }, {3, 1}, {0, 1, 2});
}

DEVICE_TEST("flip reverses one axis") {
  check_view<2>({2, 3}, [](auto&& x) { return flip<0>(x); }, {2, 3}, {3, 4, 5, 0, 1, 2});
  check_view<2>({2, 3}, [](auto&& x) { return flip<-1>(x); }, {2, 3}, {2, 1, 0, 5, 4, 3});
  check_view<2>({0, 3}, [](auto&& x) { return flip<0>(x); }, {0, 3}, {});
}

DEVICE_TEST("diagonal is as long as the shorter side") {
  const auto function = [](auto&& x) { return diagonal(x); };
  check_view<2>({3, 3}, function, {3}, {0, 4, 8});
  check_view<2>({2, 4}, function, {2}, {0, 5});
  check_view<2>({4, 2}, function, {2}, {0, 3});
}

DEVICE_TEST("broadcast_to repeats axes of size 1 and adds leading ones") {
  check_view<2>({2, 1}, [](auto&& x) { return broadcast_to(x, Shape{2, 2, 2}); }, {2, 2, 2}, {0, 0, 1, 1, 0, 0, 1, 1});
}

DEVICE_TEST("views compose") {
  const auto function = [](auto&& x) { return flip<0>(transpose(slice<2>(x, 1, 6, 2)[1])); };
  check_view<3>({2, 2, 6}, function, {3, 2}, {17, 23, 15, 21, 13, 19});
}

DEVICE_TEST("writes through views reach just their elements") {
  Tensor<Device, 2> x(Shape{3, 3});
  const auto values = vector_of({1, 2, 3});
  diagonal(x) += values;
  flip<0>(transpose(x)[0]) += values;
  CHECK(holds(x, {4, 0, 0, 2, 2, 0, 1, 0, 3}));
}

DEVICE_TEST("reshape of a tensor is a view and may infer one size") {
  auto x = upload<2>(counting({2, 6}));
  STATIC_CHECK(std::same_as<decltype(reshape(x, Shape{3, 2, 2})), View<Device, 3>>);
  CHECK(reshape(x, Shape{12}).data() == x.data());
  CHECK(matches(reshape(x, Shape{3, 2, 2}), counting({3, 2, 2})));
  CHECK(matches(reshape(x, Shape{-1, 4}), counting({3, 4})));
  require_throws_here<ShapeError>([&] { static_cast<void>(reshape(x, Shape{5, 2})); });
  require_throws_here<ShapeError>([&] { static_cast<void>(reshape(x, Shape{-1, 5})); });
  require_throws_here<ShapeError>([&] { static_cast<void>(reshape(x, Shape{-1, -1})); });
}

DEVICE_TEST("reshaped gives a view where strides allow one and throws elsewhere") {
  auto x = upload<2>(counting({2, 6}));
  auto left = slice<1>(x, 0, 4);
  CHECK(holds(left.reshaped(Shape{2, 2, 2}), {0, 1, 2, 3, 6, 7, 8, 9}));
  CHECK(left.reshaped(Shape{2, 1, 4}).data() == x.data());
  CHECK(holds(slice<1>(x, 0, 6, 2).reshaped(Shape{6}), {0, 2, 4, 6, 8, 10}));
  require_throws_here<ShapeError>([&] { static_cast<void>(left.reshaped(Shape{8})); });
  require_throws_here<ShapeError>([&] { static_cast<void>(transpose(x).reshaped(Shape{12})); });
}

DEVICE_TEST("positions out of range throw") {
  const Tensor<Device, 2> x(Shape{3, 5});
  const auto error = require_throws_here<IndexError>([&] { static_cast<void>(x[7]); });
  CHECK(error.index() == 7);
  CHECK(error.bound() == 3);
  require_throws_here<IndexError>([&] { static_cast<void>(x[3]); });
  require_throws_here<IndexError>([&] { static_cast<void>(x[-4]); });
  require_throws_here<IndexError>([&] { static_cast<void>((x + 1)[3]); });
  require_throws_here<IndexError>([&] { static_cast<void>(slice<1>(x, 6)); });
  require_throws_here<IndexError>([&] { static_cast<void>(slice<1>(x, -6, 2)); });
  require_throws_here<IndexError>([&] { static_cast<void>(slice<1>(x + 1, 0, 6)); });
}

DEVICE_TEST("a view that makes no sense throws") {
  const Tensor<Device, 2> x(Shape{3, 5});
  require_throws_here<Error>([&] { static_cast<void>(slice<1>(x, 0, 5, 0)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(squeeze<0>(x)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(broadcast_to(x, Shape{3, 10})); });
  require_throws_here<ShapeError>([&] { static_cast<void>(broadcast_to(x, Shape{1, 5})); });
}

}  // namespace
}  // namespace test::ops_views
