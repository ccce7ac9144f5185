// The shape functions that are built on views, concat and reshape.
#include "support/deferred_update.hpp"

namespace test::ops_rearranging {
namespace {

using std::int64_t;

/// An array of `sizes`, whose element (i, j) is `get_element(i, j)`.
Array tabulate(const Sizes& sizes, const std::function<int64_t(int64_t, int64_t)>& get_element) {
  return ref::zip(counting({sizes[0], 1}), counting({1, sizes[1]}), [&](double i, double j) {
    return static_cast<double>(get_element(static_cast<int64_t>(i), static_cast<int64_t>(j)));
  });
}

DEVICE_TEST("moveaxis is a view that keeps the order of the other axes") {
  const Array values = counting({2, 3, 4, 5});
  auto x = upload<4>(values);
  CHECK(matches(moveaxis<0, 2>(x), ref::permute<1, 2, 0, 3>(values)));
  CHECK(matches(moveaxis<-1, 1>(x), ref::permute<0, 3, 1, 2>(values)));
  CHECK(matches(moveaxis<1, -3>(x), values));
  CHECK(moveaxis<0, -1>(x).data() == x.data());
}

DEVICE_TEST("flatten gives the elements in row-major order") {
  auto x = upload<2>(counting({2, 3}));
  CHECK(flatten(x).data() == x.data());
  CHECK(matches(flatten(x), counting({6})));
  CHECK(matches(flatten(transpose(x)), array_of({0, 3, 1, 4, 2, 5})));
  CHECK(extents(flatten(sum(x))) == Sizes{1});
  CHECK(extents(flatten(upload<2>(counting({3, 0})))) == Sizes{0});
}

DEVICE_TEST("stack joins along a new axis") {
  const Array values = counting({2, 37});
  const auto a = upload<1>(counting({37})), b = upload<1>(counting({37}) + 37);
  CHECK(matches(stack(a, b), values));
  CHECK(matches(stack<-1>(a, b), ref::transpose(values)));
  CHECK(extents(stack<1>(a)) == Sizes{37, 1});
  CHECK(has_type<float>(stack(arange<Device>(37), a)));
  CHECK(holds(stack(a[5], b[0], a[1]), {5, 37, 1}));

  const auto error = require_throws_here<ShapeError>([&] { static_cast<void>(stack(a, vector_of({1})).shape()); });
  CHECK(mentions(error.what(), "stack: shapes (37) and (1) differ"));
  require_throws_here<ShapeError>([&] { static_cast<void>(stack(a, b + vector_of({1, 2})).shape()); });
}

DEVICE_TEST("split and unstack give writable views") {
  auto x = upload<2>(counting({2, 6}));
  const auto thirds = split<-1>(x, 3);
  REQUIRE(thirds.size() == 3);
  CHECK(matches(thirds[1], ref::slice<1>(counting({2, 6}), 2, 4)));
  const auto column_views = unstack<1>(x);
  REQUIRE(column_views.size() == 6);
  CHECK(matches(column_views[4], array_of({4, 10})));
  thirds[0] = 0;
  column_views[5] = 0;
  CHECK(holds(x, {0, 0, 2, 3, 4, 0, 0, 0, 8, 9, 10, 0}));
  CHECK(unstack(upload<2>(counting({0, 2}))).empty());
}

DEVICE_TEST("split divides an expression at indices") {
  const auto parts = split(arange<Device>(6), {1, 1, -2});
  REQUIRE(parts.size() == 4);
  CHECK(holds(parts[0], {0}));
  CHECK(holds(parts[1], {}));
  CHECK(holds(parts[2], {1, 2, 3}));
  CHECK(holds(parts[3], {4, 5}));
  CHECK(split(arange<Device>(6), {3, 6}).back().numel() == 0);
  CHECK(split(arange<Device>(6), {2}).front().numel() == 2);
  CHECK(split(arange<Device>(6), 2).front().numel() == 3);
  CHECK(split(arange<Device>(0), 2).size() == 2);

  require_throws_here<IndexError>([] { split(arange<Device>(6), {7}); });
  require_throws_here<ShapeError>([] { split(arange<Device>(6), 0); });
  const auto error = require_throws_here<ShapeError>([] { split(arange<Device>(6), 4); });
  CHECK(mentions(error.what(), "split: cannot divide axis 0 of shape (6) into 4 equal parts"));
}

DEVICE_TEST("concat and stack of a std::vector invert split and unstack") {
  const Array values = fine({5, 37});
  const auto x = upload<2>(values);
  CHECK(matches(concat<-1>(split<-1>(x, {0, 3, 20})), values));
  CHECK(matches(stack(unstack(x)), values));
  CHECK(matches(stack<-1>(unstack(x)), ref::transpose(values)));
  CHECK(extents(concat<0>(std::vector{vector_of({}), vector_of({})})) == Sizes{0});

  const std::vector<Tensor<Device, 2>> empty, mismatched{x, upload<2>(fine({5, 1}))};
  CHECK(extents(concat<1>(mismatched)) == Sizes{5, 38});
  require_throws_here<ShapeError>([&] { static_cast<void>(concat<0>(mismatched)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(stack(mismatched)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(concat<0>(empty)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(stack(empty)); });
}

DEVICE_TEST("a deferred fault in any operand of a std::vector aborts an update from the result") {
  const auto table = vector_of({1, 2});
  const auto valid_indices = vector_of<int>({1});
  auto indices = valid_indices;
  auto total = vector_of({0, 0, 0});
  const auto set_failing = [&](bool fails) { indices = fails ? 2 : 0; };
  check_atomic_update<IndexError>(total, set_failing, [&] {
    total += concat<0>(std::vector{take(table, indices), take(table, valid_indices), take(table, valid_indices)});
  });
}

DEVICE_TEST("roll wraps around by any shift") {
  for (const auto& sizes : {Sizes{1, 1}, {3, 5}, {37, 130}, {0, 4}, {4, 0}}) {
    const auto x = upload<2>(counting(sizes));
    for (const int64_t shift : Sizes{0, 1, -1, 5, 133, INT64_MIN, INT64_MAX}) {
      CAPTURE(sizes, shift);
      const auto get_source = [&](int64_t index, int64_t size) { return (index + size - shift % size) % size; };
      CHECK(matches(roll<0>(x, shift),
                    tabulate(sizes, [&](auto i, auto j) { return get_source(i, sizes[0]) * sizes[1] + j; })));
      CHECK(matches(roll<-1>(x, shift),
                    tabulate(sizes, [&](auto i, auto j) { return i * sizes[1] + get_source(j, sizes[1]); })));
    }
  }
}

DEVICE_TEST("roll is safe in place, and keeps static extents") {
  Shaped<Device, float, 4> x = {1, 2, 3, 4};
  STATIC_CHECK(std::same_as<decltype(roll<0>(x, 1))::Extents, decltype(x)::Extents>);
  x = roll<0>(x, 1);
  CHECK(holds(x, {4, 1, 2, 3}));
}

DEVICE_TEST("tile repeats the whole operand along each axis") {
  for (const auto& sizes : {Sizes{1, 1}, {2, 3}, {5, 37}, {0, 2}}) {
    const auto x = upload<2>(counting(sizes));
    for (const auto& counts : {Sizes{1, 1}, {3, 1}, {1, 2}, {4, 9}, {2, 0}}) {
      CAPTURE(sizes, counts);
      const auto get_element = [&](auto i, auto j) { return i % sizes[0] * sizes[1] + j % sizes[1]; };
      CHECK(matches(tile(x, to_shape<2>(counts)), tabulate({sizes[0] * counts[0], sizes[1] * counts[1]}, get_element)));
    }
  }
  const auto x = vector_of({1, 2});
  CHECK(matches(tile(x, {3, 2}), ref::broadcast(array_of({1, 2, 1, 2}), {3, 4})));
  CHECK(extents(tile(upload<2>(counting({2, 3})), 2)) == Sizes{2, 6});
  CHECK(
      mentions(require_throws_here<ShapeError>([&] { static_cast<void>(tile(x, {2, -1})); }).what(), "counts (2, -1)"));
  require_throws_here<ShapeError>([&] { static_cast<void>(tile(x, INT64_MAX)); });
}

DEVICE_TEST("diff subtracts neighbours, and compares those of bool") {
  const Array values = coarse({5, 37});
  const auto x = upload<2>(values);
  CHECK(matches(diff(x), ref::slice<1>(values, 1, 37) - ref::slice<1>(values, 0, 36)));
  CHECK(matches(diff<0>(x), ref::slice<0>(values, 1, 5) - ref::slice<0>(values, 0, 4)));
  CHECK(holds(diff<0, 2>(vector_of({1, 4, 9, 17})), {2, 3}));
  CHECK(holds(diff<0, 2>(vector_of({1})), {}));
  CHECK(has_type<bool>(diff(vector_of<bool>({1}))));
  CHECK(holds(diff(vector_of<bool>({1, 0, 0, 1})), {1, 0, 1}));
}

}  // namespace
}  // namespace test::ops_rearranging
