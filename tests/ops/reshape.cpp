// reshape and repeat of expressions, whose elements no strides can reach.
#include "support/faults.hpp"
#include "support/shapes.hpp"
#include "support/sweep.hpp"

namespace test::ops_reshape {
namespace {

using std::int64_t;
using Matrix = Tensor<Device, 2>;

Shapes edges() { return joined(empty_matrices(), joined(small_matrices(), {{1031, 260}, {70001, 3}})); }

DEVICE_TEST("reshape keeps the row-major order of any layout, with a broadcast operand") {
  for (const auto& sizes : edges()) {
    const auto count = ref::count(sizes);
    for (const Shape<2> shape : {Shape{sizes[1], sizes[0]}, Shape{1, count}, Shape{sizes[0], sizes[1]}}) {
      check_layouts<float, 2, 1>([&](const auto& x, const auto& row) { return reshape(x + row, shape); }, exact,
                                 coarse(sizes), coarse({sizes[1]}, 2));
    }
  }
}

DEVICE_TEST("reshape nests in itself and in views") {
  sweep<3>({{1, 1, 1}, {2, 2, 3}, {3, 5, 7}, {4, 8, 16}, {17, 33, 9}, {64, 48, 50}}, fine, exact, [](const auto& x) {
    const auto rows = reshape(permute<2, 0, 1>(x), Shape{x.size(1), x.size(0) * x.size(2)});
    return flip<0>(reshape(transpose(rows), Shape{x.size(0), x.size(1), x.size(2)}));
  });
}

DEVICE_TEST("reshape nests above and below a reduction") {
  for (const int64_t group : {1, 3, 8, 130}) {
    CAPTURE(group);
    sweep<2>({{1, 2 * group}, {7, 3 * group}, {64, 8 * group}, {5, 1031 * group}}, coarse, exact, [&](const auto& x) {
      const int64_t groups = x.size(1) / group;
      return reshape(sum<-1>(reshape(x * 2, Shape{x.size(0), groups, group})), Shape{groups, x.size(0)});
    });
  }
}

DEVICE_TEST("reshape infers one size, takes no memory and refuses what does not fit") {
  const auto x = upload<2>(counting({3, 4}));
  const auto e = transpose(x) + 1;
  CHECK(extents(reshape(e, Shape{2, -1, 3})) == Sizes{2, 2, 3});
  CHECK(extents(reshape(sum(x), Shape{1, 1})) == Sizes{1, 1});
  Tensor<Device, 1> y(Shape{12});
  CHECK(cost_of([&] { y = reshape(e, {-1}); }) == one_kernel);
  CHECK(holds(y, {1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12}));
  require_throws_here<ShapeError>([&] { static_cast<void>(reshape(e, Shape{5, 2})); });
  require_throws_here<ShapeError>([&] { static_cast<void>(reshape(e, Shape{5, -1})); });
  require_throws_here<ShapeError>([&] { static_cast<void>(reshape(e, Shape{0, -1})); });
}

DEVICE_TEST("a reshaped broadcast of more than 2^32 elements is indexed exactly") {
  const auto row = vector_of({1, 2, 3, 4, 5, 6, 7});
  const auto flat = reshape(broadcast_to(row, Shape{int64_t{1} << 31, 7}), {-1});
  // 2^32 leaves 4 when it is divided by 7.
  CHECK(holds(slice<0>(flat, (int64_t{1} << 32) - 2, (int64_t{1} << 32) + 4), {3, 4, 5, 6, 7, 1}));
  CHECK(holds(slice<0>(flat, -2), {6, 7}));
}

DEVICE_TEST("repeat copies each element along either axis") {
  for (const auto& times : {Sizes{2, 2}, Sizes{1, 3}, Sizes{3, 1}, Sizes{0, 2}, Sizes{1, 0}, Sizes{2, 17}}) {
    CAPTURE(times);
    sweep<2>({{0, 3}, {1, 1}, {5, 3}, {7, 8}, {31, 33}, {3, 4099}, {401, 130}}, fine, exact,
             [&](const auto& x) { return repeat<0>(repeat<-1>(x, times[1]), times[0]); });
  }
  const Matrix x(Shape{2, 3});
  require_throws_here<Error>([&] { static_cast<void>(repeat<0>(x, -1)); });
}

DEVICE_TEST("repeat, reshape, pad and windows nest in each other") {
  sweep<2>(small_matrices(), fine, exact, [](const auto& x) {
    const auto flat = reshape(pad<1>(repeat<1>(x, 2), 1, 2, 9), Shape{x.size(0) * (2 * x.size(1) + 3)});
    return pad<1>(windows<0>(flat, 3, 2), 0, 1, -9);
  });
}

DEVICE_TEST("take reads through a reshape, and a reshape through a take") {
  const auto x = upload<2>(counting({2, 3}));
  const auto look_up = [&](const Values& indices) {
    return std::pair{reshape(take(reshape(transpose(x), {-1}), vector_of<int64_t>(indices)), {2, 2}), this_line()};
  };
  CHECK(holds(look_up({5, 1, 2, 0}).first, {5, 3, 1, 0}));
  const auto bad = look_up({5, 1, 6, 0});
  CHECK(reports(require_throws_from<IndexError>(bad.second, [&] { values_of(bad.first); }), 6, 6, 2));
}

}  // namespace
}  // namespace test::ops_reshape
