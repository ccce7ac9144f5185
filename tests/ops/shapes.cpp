// concat, pad and windows, alone and around other operations.
#include "support/shapes.hpp"
#include "support/faults.hpp"
#include "support/sweep.hpp"

namespace test::ops_shapes {
namespace {

using std::int64_t;
using Vector = Tensor<Device, 1>;
using Matrix = Tensor<Device, 2>;

Shapes edges() { return joined(empty_matrices(), joined(small_matrices(), {{1031, 260}, {70001, 3}})); }

DEVICE_TEST("concat joins along either axis at every shape and layout") {
  for (const auto& sizes : edges()) {
    for (const int64_t other : {0, 1, 4, 19}) {
      CAPTURE(other);
      if (ref::count(sizes) > 4000 && other != 19) continue;
      check_layouts<float, 2, 2>([](const auto& a, const auto& b) { return concat<0>(a, b); }, exact, fine(sizes),
                                 fine({other, sizes[1]}, 2));
      check_layouts<float, 2, 2>([](const auto& a, const auto& b) { return concat<-1>(b, a, b); }, exact, fine(sizes),
                                 fine({sizes[0], other}, 2));
    }
  }
}

DEVICE_TEST("the operands of concat meet in their common type") {
  const auto e = concat<0>(vector_of<std::int8_t>({-1, 2}), arange<Device>(2), vector_of<f16>({0.5}));
  CHECK(has_type<f16>(e));
  CHECK(holds(e, {-1, 2, 0, 1, 0.5}));
  CHECK(has_type<bool>(concat<0>(vector_of<bool>({1}), vector_of<bool>({0}))));
}

DEVICE_TEST("pad adds a value on each side at every shape and layout") {
  for (const auto& counts : {Sizes{0, 0}, Sizes{1, 1}, Sizes{4, 0}, Sizes{3, 37}}) {
    CAPTURE(counts);
    sweep<2>(counts[0] == 1 ? edges() : Shapes{{0, 0}, {1, 1}, {7, 8}, {31, 33}, {3, 4096}}, fine, exact,
             [&](const auto& x) { return pad<0>(pad<-1>(x, counts[0], counts[1], -7), counts[1], counts[0]); });
  }
}

DEVICE_TEST("pad keeps its operand's type, and its value is not passed through the operand") {
  const auto e = pad<0>(vector_of<std::uint8_t>({1, 2}), 1, 2, 255);
  CHECK(has_type<std::uint8_t>(e));
  CHECK(holds(e, {255, 1, 2, 255, 255}));
  CHECK(holds(pad<0>(1 / vector_of({2, 4}), 1, 1) + 1, {1, 1.5, 1.25, 1}));
}

DEVICE_TEST("a five-point stencil is one kernel, and right in place") {
  const auto stencil = [](const auto& x) {
    const int64_t rows = x.size(0);
    const int64_t columns = x.size(1);
    const auto padded = pad<0>(pad<1>(x, 1, 1), 1, 1);
    const auto at = [&](int64_t i, int64_t j) { return slice<1>(slice<0>(padded, i, i + rows), j, j + columns); };
    return at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2) - 4 * x;
  };
  sweep<2>(edges(), coarse, exact, stencil);

  const Matrix x(Shape{300, 500});
  Matrix y(x.shape());
  CHECK(cost_of([&] { y.view() = stencil(x.cview()); }) == one_kernel);
}

DEVICE_TEST("windows of a tensor are a read-only view") {
  auto x = upload<2>(counting({2, 7}));
  const auto w = windows<1>(x, 2, 3, 2);
  static_assert(std::same_as<decltype(w), const View<Device, 3, const float>>);
  CHECK(w.data() == x.data());
  CHECK(extents(w) == Sizes{2, 2, 2});
  CHECK(holds(w, {0, 2, 3, 5, 7, 9, 10, 12}));
  CHECK(matches(windows<0>(x, 2), windows<0>(counting({2, 7}), 2)));
  CHECK(matches(windows<-1>(x, 7, 100), windows<-1>(counting({2, 7}), 7, 100)));
}

DEVICE_TEST("max pooling over padded windows is one kernel") {
  struct Pool {
    int64_t size, step, dilation, padding;
  };
  const auto pool = [](const auto& x, Pool p) {
    const auto padded = pad<0>(pad<1>(x, p.padding, p.padding, -inf), p.padding, p.padding, -inf);
    return max<-2, -1>(windows<1>(windows<0>(padded, p.size, p.step, p.dilation), p.size, p.step, p.dilation));
  };
  for (const Pool p : {Pool{2, 2, 1, 0}, Pool{3, 2, 1, 1}, Pool{3, 1, 2, 2}, Pool{5, 3, 1, 0}}) {
    CAPTURE(p.size, p.step, p.dilation, p.padding);
    sweep<2>({{5, 5}, {13, 17}, {32, 64}, {9, 127}, {401, 259}}, fine, exact,
             [&](const auto& x) { return pool(x, p); });
  }

  const Matrix x = {{-5, -3, -8, -6}};
  Matrix y(Shape{1, 3});
  CHECK(cost_of([&] { y.view() = pool(x.cview(), {2, 2, 1, 1}); }) == one_kernel);
  CHECK(holds(y, {-5, -3, -6}));
}

DEVICE_TEST("concat and pad nest above and below reductions") {
  sweep<2>(edges(), coarse, exact, [](const auto& x) {
    return concat<0>(pad<0>(sum<0>(x), 2, 1, 5), sum<1>(concat<1>(pad<1>(x, 1, 2, 0.5), flip<0>(x) * 2)));
  });
}

DEVICE_TEST("views of a concat choose from the right operand") {
  sweep<2>(small_matrices(), fine, exact, [](const auto& x) {
    return slice<0>(transpose(flip<1>(concat<1>(x, pad<1>(x * 2, 3, 0)))), 1, 2 * x.size(1) + 3, 3);
  });
}

DEVICE_TEST("take reads through concat and pad") {
  const Vector x = {1, 2, 3};
  const auto e = concat<0>(pad<0>(x, 1, 1, 9), x * 10);
  CHECK(holds(take(e, vector_of<int64_t>({7, 0, 3, 5, 4, 1})), {30, 9, 3, 10, 9, 1}));
  const auto error = require_throws_here<IndexError>([&] { values_of(take(e, vector_of<int64_t>({7, 8}))); });
  CHECK(reports(error, 8, 8, 1));
}

DEVICE_TEST("padding, the other operand of a concat and the untaken side of a where never fault") {
  for (const int64_t size : {1, 3, 16, 67, 70'001}) {
    CAPTURE(size);
    // The zeros around the divisors would fault if they were read.
    auto memory = upload<1, std::int32_t>(ref::pad<0>(Array({size}, 2), 64, 64));
    const auto divisors = slice<0>(memory, 64, -64);
    const auto statement = [&](bool taken) {
      const auto e = concat<0>(pad<0>(12 / divisors, 5, 3, -1), 8 / divisors);
      return download(where(full<Device, bool>(e.shape(), taken), e, 7));
    };
    CHECK(compare_arrays(statement(true), concat<0>(pad<0>(Array({size}, 6), 5, 3, -1), Array({size}, 4))));
    memory = 0;
    CHECK(compare_arrays(statement(false), Array({2 * size + 8}, 7)));
    CHECK_THROWS_AS(statement(true), CheckError);
  }
}

DEVICE_TEST("a bad index under a pad is reported at its position among the indices") {
  const Vector table = {10, 20, 30};
  const auto padded = [&](const Values& indices) {
    return std::pair{pad<0>(take(table, vector_of<int64_t>(indices)), 2, 1), this_line()};
  };
  CHECK(holds(padded({2, 0}).first, {0, 0, 30, 10, 0}));
  CHECK(holds(padded({}).first, {0, 0, 0}));
  const auto bad = padded({2, 3, 0});
  CHECK(reports(require_throws_from<IndexError>(bad.second, [&] { values_of(bad.first); }), 3, 3, 1));
}

DEVICE_TEST("a rotation by concat may overwrite its operands") {
  for (const int64_t shift : {0, 1, 8}) {
    CAPTURE(shift);
    sweep<2>({{1, 9}, {31, 33}, {3, 200003}}, fine, exact,
             [&](const auto& x) { return concat<1>(slice<1>(x, shift, x.size(1)), slice<1>(x, 0, shift)); });
  }
}

DEVICE_TEST("sizes that do not fit are refused at the caller's line") {
  const Matrix x(Shape{2, 3});
  const Matrix other(Shape{1, 4});
  const Matrix row(Shape{1, 3});
  require_throws_here<ShapeError>([&] { static_cast<void>(concat<0>(x, other).shape()); });
  require_throws_here<ShapeError>([&] { static_cast<void>(concat<1>(x, row).shape()); });
  require_throws_here<Error>([&] { static_cast<void>(pad<0>(x, -1, 0)); });
  require_throws_here<Error>([&] { static_cast<void>(pad<0>(x, 0, -1)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(pad<0>(x, std::numeric_limits<int64_t>::max(), 1)); });
  require_throws_here<Error>([&] { static_cast<void>(windows<1>(x, 4)); });
  require_throws_here<Error>([&] { static_cast<void>(windows<1>(x, 2, 1, 3)); });
  require_throws_here<Error>([&] { static_cast<void>(windows<1>(x, 2, 0)); });
  require_throws_here<Error>([&] { static_cast<void>(windows<1>(x, 2, 1, 0)); });
  require_throws_here<Error>([&] { static_cast<void>(windows<1>(x, -1)); });
}

DEVICE_TEST("a padded or joined operand reads only its own elements") {
  Tensor<Device, 1> x = {1, 2, 3, 4, 5, 6};
  const auto middle = slice<0>(x, 2, 4);
  const auto padded = flip<0>(pad<0>(middle, 2, 1));
  const auto joined = concat<0>(middle, middle, middle);
  slice<0>(x, 0, 2) = 7;
  slice<0>(x, 4, 6) = 7;
  CHECK(holds(padded, {0, 4, 3, 0, 0}));
  CHECK(holds(joined, {3, 4, 3, 4, 3, 4}));
  CHECK(cost_of([&] { slice<0>(x, 2, 6) = flip<0>(pad<0>(slice<0>(x, 0, 2), 0, 2)); }) == one_kernel);
  CHECK(holds(x, {7, 7, 0, 0, 7, 7}));
  require_throws_here<Error>([&] { static_cast<void>(eval(padded)); });
  require_throws_here<Error>([&] { static_cast<void>(eval(joined)); });
}

}  // namespace
}  // namespace test::ops_shapes
