// Each weft spelling of docs/mshadow.md. mshadow.py fails if that page has one that this file lacks.
#include <weft/random.hpp>
#include <weft/sort.hpp>

#include "support/test.hpp"

namespace test::ops_mshadow {
namespace {

struct Op {
  WEFT_FN float operator()(float a, float b) const { return a + b; }
};

struct Operands : OnDevice {
  Tensor<Device, 2> x = {{1, 2, 3}, {4, 5, 6}};
  Tensor<Device, 2> y = {{10, 20, 30}, {40, 50, 60}};
  Tensor<Device, 1> v = {7, 8};
  Tensor<Device, 1, int> rows = {1, 1};
  Tensor<Device, 1, int> labels = {2, 0};
  Tensor<Device, 4> images = upload<4>(counting({1, 3, 2, 2}));
  Tensor<Device, 1, c64> z = {c64(3, 4)};
  Tensor<Device, 1, c64> w = {c64(1, 2)};
};

Verdict is(c64 got, double re, double im) { return compare_values({got.real(), got.imag()}, {re, im}, rounding); }

TEST_CASE_METHOD(Operands, "mshadow's maps and reductions have weft spellings") {
  CHECK(holds(elementwise(Op{}, x, y), {11, 22, 33, 44, 55, 66}));
  CHECK(holds(cast<int>(x), {1, 2, 3, 4, 5, 6}));
  CHECK(holds(sum_rows(x), {5, 7, 9}));
  CHECK(holds(sum_except<1>(images), {6, 22, 38}));
  CHECK(holds(max<1>(x), {3, 6}));
  CHECK(holds(argmax<1>(x), {2, 2}));
  CHECK(holds(softmax(x), {0.09003057, 0.24472847, 0.66524096, 0.09003057, 0.24472847, 0.66524096}, rounding));
}

TEST_CASE_METHOD(Operands, "mshadow's shapes have weft spellings") {
  CHECK(holds(broadcast_to(v, Shape{2, 2}), {7, 8, 7, 8}));
  CHECK(holds(broadcast_to(unsqueeze<1>(v), x.shape()), {7, 7, 7, 8, 8, 8}));
  CHECK(holds(1 + 2 * arange<Device, float>(3), {1, 3, 5}));
  CHECK(holds(transpose(x), {1, 4, 2, 5, 3, 6}));
  CHECK(holds(permute<0, 1, 3, 2>(images), {0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11}));
  CHECK(holds(reshape(x, {-1}), {1, 2, 3, 4, 5, 6}));
  CHECK(holds(slice<1>(x, 1, 3), {2, 3, 5, 6}));
  CHECK(holds(concat<1>(x, y), {1, 2, 3, 10, 20, 30, 4, 5, 6, 40, 50, 60}));
  CHECK(holds(flip<0>(x), {4, 5, 6, 1, 2, 3}));
  CHECK(holds(flip<-1>(x), {3, 2, 1, 6, 5, 4}));
  CHECK(holds(pad<-2>(pad<-1>(x, 1, 1), 0, 0), {0, 1, 2, 3, 0, 0, 4, 5, 6, 0}));
  CHECK(holds(slice<-2>(slice<-1>(x, 0, 2), 1, 2), {4, 5}));
}

TEST_CASE_METHOD(Operands, "mshadow's indexing have weft spellings") {
  CHECK(holds(take(x, rows), {4, 5, 6, 4, 5, 6}));
  Tensor<Device, 2> dst(x.shape());
  scatter_add(dst, rows, y);
  CHECK(holds(dst, {0, 0, 0, 50, 70, 90}));
  CHECK(holds(squeeze<1>(take_along<1>(x, unsqueeze<1>(labels))), {3, 4}));
  CHECK(holds(where(one_hot(labels, 3), unsqueeze<1>(v), x), {1, 2, 7, 8, 5, 6}));
  CHECK(holds(one_hot(labels, 3), {0, 0, 1, 1, 0, 0}));
  CHECK(holds(unsqueeze<1>(v) * x, {7, 14, 21, 32, 40, 48}));
  CHECK(holds(take(v, argsort(labels)), {8, 7}));
}

TEST_CASE_METHOD(Operands, "mshadow's images have weft spellings") {
  CHECK(holds(max<-2, -1>(windows<3>(windows<2>(images, 2, 2), 2, 2)), {3, 7, 11}));
  CHECK(holds(sum<-1>(windows<1>(pad<1>(images, 1, 1), 3)), {4, 6, 8, 10, 12, 15, 18, 21, 12, 14, 16, 18}));
  CHECK(
      holds(repeat<-2>(repeat<-1>(x, 2), 2), {1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 4, 4, 5, 5, 6, 6}));
}

TEST_CASE_METHOD(Operands, "mshadow's complex numbers have weft spellings") {
  CHECK(is(item(z * w), -5, 10));
  CHECK(is(item(z / w), 2.2, -0.4));
  CHECK(is(item(conj(z)), 3, -4));
  CHECK(is(item(make_complex(imag(z), real(z))), 4, 3));
  CHECK(holds(square(real(z)) + square(imag(z)), {25}));
  CHECK(holds(real(z) + imag(z), {7}));
}

DEVICE_TEST("mshadow's containers and generators have weft spellings") {
  const Shape shape{1, 2};
  Tensor<Device, 2> t(shape);
  CHECK(holds(t, {0, 0}));
  const Tensor<cpu, 2> host = {{1, 2}};
  copy(t, host);
  float* pointer = t.data();
  CHECK(holds(view<Device>(pointer, shape), {1, 2}));
  t.resize(shape);
  CHECK(holds(t, {0, 0}));

  constexpr std::uint64_t seed = 1;
  const Rng<Device> rng(seed);
  t = rng.uniform(shape, 1, 2);
  CHECK(holds(t, {1.5, 1.5}, {0, 0.5}));
  t = rng.normal(shape, 5, 0.1);
  CHECK(holds(t, {5, 5}, {0, 0.5}));
}

}  // namespace
}  // namespace test::ops_mshadow
