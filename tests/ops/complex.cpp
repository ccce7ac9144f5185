// Complex elements in statements, reductions, views and indexing. The table in ops/table/ has their functions.
#include <complex>

#include "support/sweep.hpp"

namespace test::ops_complex {
namespace {

using namespace std::complex_literals;
using Numbers = std::vector<std::complex<double>>;
using Vector = Tensor<Device, 1, c64>;

template <class E>
Numbers numbers_of(const E& e) {
  Numbers numbers;
  for (const auto z : to_vector(e)) numbers.emplace_back(z.real(), z.imag());
  return numbers;
}

template <class T>
Tensor<Device, 1, T> of() {
  return Tensor<Device, 1, T>(Shape{1});
}

DEVICE_TEST("complex elements are laid out as std::complex and convert both ways") {
  static_assert(sizeof(c64) == sizeof(std::complex<float>) && sizeof(c128) == sizeof(std::complex<double>));
  const Tensor<Device, 1, c128> z = {1.0 + 2i, c128(3, -4)};
  const auto host = to<cpu>(z);
  CHECK(reinterpret_cast<const std::complex<double>*>(host.data())[1] == 3.0 - 4i);
  const std::complex<double> first = item(z[0]);
  CHECK(first == 1.0 + 2i);
  CHECK(numbers_of(Vector(Shape{2})) == Numbers{0, 0});
}

DEVICE_TEST("complex types meet by their parts, and a scalar never widens them") {
  CHECK(has_type<c64>(of<c64>() + of<float>()));
  CHECK(has_type<c64>(of<c64>() * of<std::int64_t>()));
  CHECK(has_type<c64>(of<c64>() * of<f16>()));
  CHECK(has_type<c128>(of<c64>() + of<double>()));
  CHECK(has_type<c128>(of<c64>() + of<c128>()));
  CHECK(has_type<c64>(of<c64>() * 0.5));
  CHECK(has_type<c64>(of<c64>() * 1i));
  CHECK(has_type<c64>(of<float>() * 1i));
  CHECK(has_type<c128>(of<std::int32_t>() * std::complex(0.0, 1.0)));
  CHECK(has_type<float>(abs(of<c64>())));
  CHECK(has_type<double>(imag(of<c128>())));
  CHECK(has_type<c64>(make_complex(of<f16>(), 1)));
  CHECK(has_type<c128>(make_complex(of<float>(), of<double>())));
  CHECK(has_type<c64>(mean(of<c64>())));
}

DEVICE_TEST("real tensors and std::complex scalars stand beside complex tensors") {
  Vector z(Shape{2});
  z = vector_of({1, 2});
  z *= 2.0 + 1i;
  CHECK(numbers_of(z) == Numbers{2.0 + 1i, 4.0 + 2i});
  CHECK(numbers_of(where(real(z) > 3, z * vector_of({1, 0.5}), -1i) + 1) == Numbers{1.0 - 1i, 3.0 + 1i});
  CHECK(numbers_of(cast<c128>(z)) == Numbers{2.0 + 1i, 4.0 + 2i});
}

DEVICE_TEST("complex elements are read, reduced and written in every layout") {
  for (const auto& sizes : joined(small_matrices(), {{0, 7}, {7, 0}, {1031, 130}, {3, 70001}})) {
    const auto re = coarse(sizes, 1);
    const auto im = coarse(sizes, 2);
    const auto x = upload<2>(re);
    const auto y = upload<2>(im);
    for (const bool transposed : {false, true}) {
      for (const std::int64_t offset : {0, 1}) {
        CAPTURE(sizes, transposed, offset);
        Tensor<Device, 2, c64> memory(transposed ? Shape{sizes[1], sizes[0] + offset}
                                                 : Shape{sizes[0], sizes[1] + offset});
        View<Device, 2, c64> z = slice<1>(memory, offset);
        if (transposed) z.rebind(transpose(z));
        z = make_complex(x, y);
        z = conj(z) * 1i - sum<1>(z, keepdims);

        Tensor<Device, 2> parts(Shape{2, sizes[1]});
        const auto totals = sum<0>(z * cast<float>(x > 0));
        bundle(parts[0], parts[1]) = bundle(real(totals), imag(totals));
        const auto counted = ref::map(re, [](double value) { return value > 0; });
        CHECK(matches(parts[0], sum<0>((im - sum<1>(re, keepdims)) * counted)));
        CHECK(matches(parts[1], sum<0>((re - sum<1>(im, keepdims)) * counted)));
      }
    }
  }
}

DEVICE_TEST("complex products, means and truth reduce") {
  for (const std::int64_t size : {2, 66, 300'002}) {
    CAPTURE(size);
    Tensor<Device, 1, c128> z(Shape{size});
    z = 1i;
    Tensor<Device, 1, c128> out(Shape{2});
    Tensor<Device, 1, bool> truth(Shape{2});
    bundle(out[0], out[1], truth[0], truth[1]) = bundle(prod(z), mean(z), all(z), any(z - 1i));
    CHECK(numbers_of(out) == Numbers{-1, 1i});
    CHECK(holds(truth, {1, 0}));
  }
}

DEVICE_TEST("complex elements are looked up and scattered") {
  const Vector z = {1.0 + 1i, 10i, 100.0 + 0i};
  const Tensor<Device, 1, std::int64_t> at = {2, 0, 2};
  CHECK(numbers_of(take(z, at)) == Numbers{100, 1.0 + 1i, 100});
  Vector y(Shape{3});
  scatter_add(y, at, z);
  CHECK(numbers_of(y) == Numbers{10i, 0, 101.0 + 1i});
  scatter(y, at, z);
  CHECK(numbers_of(y) == Numbers{10i, 0, 100});
}

DEVICE_TEST("complex elements print with both parts") {
  const std::string text = printed(Vector{1.5 + 2i, -3.0 - 4i});
  CHECK(mentions(text, "1.5+2j"));
  CHECK(mentions(text, "-3-4j"));
}

}  // namespace
}  // namespace test::ops_complex
