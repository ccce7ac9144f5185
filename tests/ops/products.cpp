// The products of vectors, the trace and vector norms.
#include "support/test.hpp"

namespace test::ops_products {
namespace {

DEVICE_TEST("outer multiplies every pair") {
  CHECK(matches(outer(upload<1>(coarse({5})), upload<1>(coarse({37}, 2))), coarse({5, 1}) * coarse({37}, 2)));
  CHECK(extents(outer(vector_of({}), vector_of({1, 2}))) == Sizes{0, 2});
}

DEVICE_TEST("vecdot conjugates its first operand, and broadcasts only the other axes") {
  const Array a = coarse({5, 37}), b = coarse({37}, 2);
  const auto x = upload<2>(a);
  CHECK(matches(vecdot(x, upload<1>(b)), ref::sum<-1>(a * b)));
  CHECK(extents(vecdot<0>(x, x)) == Sizes{37});
  const Tensor<Device, 1, c64> z = {c64(1, 2), c64(0, 1)}, w = {c64(3, 0), c64(2, 0)};
  CHECK(item(vecdot(z, w)) == c64(3, -8));

  const auto error = require_throws_here<ShapeError>([&] { static_cast<void>(vecdot(x, vector_of({1}))); });
  CHECK(mentions(error.what(), "vecdot: shapes (5, 37) and (1) must have equal sizes on axis -1"));
}

DEVICE_TEST("cross follows the right-hand rule along any axis") {
  const Array a = coarse({37, 3}), b = array_of({2, -1, 4});
  Array expected({37, 3}, 0);
  for (std::size_t row = 0; row < expected.values.size(); row += 3) {
    const double x = a.values[row], y = a.values[row + 1], z = a.values[row + 2];
    expected.values[row] = 4 * y + z;
    expected.values[row + 1] = 2 * z - 4 * x;
    expected.values[row + 2] = -x - 2 * y;
  }
  const auto x = upload<2>(a);
  const auto y = upload<1>(b);
  CHECK(matches(cross(x, y), expected));
  CHECK(matches(cross<0>(transpose(x), unsqueeze<1>(y)), ref::transpose(expected)));
  require_throws_here<ShapeError>([&] { static_cast<void>(cross(x, vector_of({1}))); });
  require_throws_here<ShapeError>([&] { static_cast<void>(cross<0>(x, x)); });
}

DEVICE_TEST("diagonal and trace take an offset") {
  const auto x = upload<3>(counting({2, 2, 3}));
  CHECK(holds(diagonal(x, 1), {1, 5, 7, 11}));
  CHECK(holds(diagonal(x, 2), {2, 8}));
  CHECK(holds(diagonal(x, -1), {3, 9}));
  CHECK(holds(trace(x), {4, 16}));
  CHECK(holds(trace(x, 1), {6, 18}));
  for (const std::int64_t offset : Sizes{3, -2, INT64_MAX, INT64_MIN}) {
    CAPTURE(offset);
    CHECK(extents(diagonal(x, offset)) == Sizes{2, 0});
    CHECK(holds(trace(x, offset), {0, 0}));
  }
}

DEVICE_TEST("vector_norm has NumPy's value for every order") {
  for (const auto& sizes : {Sizes{3, 5}, {37, 1031}, {2, 70001}, {4099, 2}}) {
    const Array values = fine(sizes), magnitudes = ref::abs(values);
    const auto x = upload<2>(values);
    CAPTURE(sizes);
    CHECK(matches(vector_norm(x), ref::sqrt(ref::sum(values * values)), accumulated));
    CHECK(matches(vector_norm<-1>(x, inf), ref::max<-1>(magnitudes)));
    CHECK(matches(vector_norm<0>(x, -inf, keepdims), ref::min<0>(magnitudes, true)));
    for (const double order : {1.0, 2.0, 3.0, -1.5}) {
      CAPTURE(order);
      const auto raise = [](const Array& base, double power) {
        return ref::map(base, [&](double value) { return std::pow(value, power); });
      };
      CHECK(matches(vector_norm<-1>(x, order), raise(ref::sum<-1>(raise(magnitudes, order)), 1 / order), accumulated));
    }
  }
}

DEVICE_TEST("vector_norm handles zeros, NaN, empty axes, integers and complex numbers") {
  const auto row = [](const Values& values) { return upload<2>(ref::unsqueeze<0>(array_of(values))); };
  CHECK(holds(vector_norm<-1>(row({0, -2, not_a_number, -0.0}), 0), {2}));
  CHECK(holds(vector_norm<-1>(row({0, 2}), -1), {0}));
  for (const double order : {1.0, 2.0, 3.0, inf}) {
    CAPTURE(order);
    CHECK(holds(vector_norm<-1>(row({1, not_a_number, 2}), order), {not_a_number}));
    CHECK(holds(vector_norm<-1>(row({}), order), {0}));
  }
  require_throws_here<ShapeError>([&] { static_cast<void>(vector_norm<-1>(row({}), -inf)); });

  CHECK(holds(vector_norm(vector_of<std::int32_t>({INT32_MIN})), {0x1p31}));
  CHECK(has_type<double>(vector_norm(vector_of<std::int32_t>({1}), 1)));
  CHECK(has_type<f16>(vector_norm(vector_of<f16>({1}), 1)));
  const Tensor<Device, 1, c64> z = {c64(3, 4), c64(0, -12)};
  CHECK(has_type<float>(vector_norm(z)));
  CHECK(holds(vector_norm(z), {13}));
  CHECK(has_type<float>(vector_norm(z, 1)));
}

}  // namespace
}  // namespace test::ops_products
