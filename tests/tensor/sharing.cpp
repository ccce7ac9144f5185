// Named subexpressions are compiled once and computed once, and equal types with different values stay apart.
#include "support/formulas.hpp"

namespace test::tensor_sharing {
namespace {

using Matrix = Tensor<Device, 2>;

auto step_logistic(const auto& x, double h) {
  const auto f = [](const auto& v) { return v * (1 - v); };
  const auto k1 = f(x);
  const auto k2 = f(x + h / 2 * k1);
  const auto k3 = f(x + h / 2 * k2);
  const auto k4 = f(x + h * k3);
  return x + (k1 + 2 * k2 + 2 * k3 + k4) * (h / 6);
}

DEVICE_TEST("shared nodes of one type keep their own values") {
  const auto formula = [](const auto& a, double g, const auto& b, double h) {
    return step_logistic(a, g) - 2 * step_logistic(b, h);
  };
  const auto x = upload<2>(fine({67, 300}, 1) / 4), z = upload<2>(fine({67, 300}, 2) / 4);
  Matrix y(x.shape());
  Tensor<Device, 1> row_sums(Shape{67});
  for (const Matrix* other : {&x, &z}) {
    for (const double h : {0.1, 0.2}) {
      CAPTURE(other == &x, h);
      const auto expected = formula(download(x), 0.1, download(*other), h);
      CHECK(cost_of([&] { y = formula(x, 0.1, *other, h); }) == one_kernel);
      CHECK(matches(y, expected, {1e-5, 1e-5}));
      CHECK(cost_of([&] { row_sums = sum<1>(formula(x, 0.1, *other, h)); }) == one_kernel);
      CHECK(matches(row_sums, sum<1>(expected), {1e-5, 1e-3}));
    }
  }
}

DEVICE_TEST("named reductions of one type keep their own values") {
  const auto formula = [](const auto& a, const auto& b) {
    const auto p = standardize(a);
    const auto q = standardize(b);
    return p * (p - q) + q;
  };
  const auto x = upload<2>(fine({33, 130}, 1)), z = upload<2>(fine({33, 130}, 2));
  Matrix y(x.shape());
  CHECK(cost_of([&] { y = formula(x, x); }) == one_kernel);
  CHECK(matches(y, formula(download(x), download(x)), {1e-5, 1e-5}));
  y = formula(x, z);
  CHECK(matches(y, formula(download(x), download(z)), {1e-5, 1e-5}));
}

DEVICE_TEST("two calls of a library function do not share their nodes") {
  const auto x = upload<2>(fine({33, 130}, 1)), z = upload<2>(fine({33, 130}, 2));
  Matrix y(x.shape());
  CHECK(cost_of([&] { y = softmax(x) - softmax(z); }) == one_kernel);
  CHECK(matches(y, download(eval(softmax(x))) - download(eval(softmax(z))), {0, 1e-6}));
}

DEVICE_TEST("a view of a shared node is another instance") {
  const auto formula = [](const auto& x) {
    const auto e = exp(x / 4);
    const auto s = e * e + e;
    return transpose(s) - s + flip<0>(s) * sum<1>(e);
  };
  const auto x = upload<2>(fine({40, 40}));
  CHECK(matches(eval(formula(x)), formula(download(x)), {1e-5, 1e-4}));
}

DEVICE_TEST("a shared node keeps its operands alive and notices writes to them") {
  auto x = upload<1>(fine({100}));
  const auto e = exp(x);
  const auto twice = e + e;
  x += 1;
  CHECK_THROWS_AS(eval(twice), Error);
  CHECK(matches(eval(live(twice)), 2 * exp(download(x)), {1e-6, 0}));
}

DEVICE_TEST("a named lookup keeps its strides when its reductions are shared") {
  const Matrix x = {{1, 2}, {3, 4}, {5, 6}};
  const Tensor<Device, 1, std::int64_t> indices = {2, 0, 1};
  const auto totals = take(sum<1>(x), indices);
  CHECK(to_vector(totals + 1) == std::vector<float>{12, 4, 8});
  const auto picked = sum<1>(take(x, indices));
  CHECK(to_vector(where(indices > 0, take(picked + 1, indices), 0)) == std::vector<float>{8, 0, 4});
}

DEVICE_TEST("a shared node faults under a view of its reduction") {
  const Matrix x = {{1, 2}, {3, 4}, {5, 6}};
  const Tensor<Device, 1, std::int64_t> indices = {0, 1, 7};
  const auto rows = take(x, indices);
  const auto totals = sum<1>(rows);
  CHECK(to_vector(slice<0>(totals, 0, 2)) == std::vector<float>{3, 7});
  CHECK_THROWS_AS(eval(slice<0>(totals, 1, 3)), IndexError);
}

DEVICE_TEST("a shared node that joins slices reads only their elements in each pass") {
  const auto formula = [](const auto& x) {
    const auto product = x * x;
    const auto rotated = concat<1>(slice<1>(product, 8, 16), slice<1>(product, 0, 8));
    const auto selected = where(rotated < product, product, tanh(product));
    return max<1, 2>(selected, keepdims) + selected;
  };
  const Tensor<Device, 3> x = sin(reshape(arange<Device, float>(9 * 16 * 227), Shape{9, 16, 227}));
  const Tensor<Device, 3> product = x * x;
  const Tensor<Device, 3> rotated = concat<1>(slice<1>(product, 8, 16), slice<1>(product, 0, 8));
  const Tensor<Device, 3> selected = where(rotated < product, product, tanh(product));
  CHECK(to_vector(formula(x)) == to_vector(max<1, 2>(selected, keepdims) + selected));
}

DEVICE_TEST("a named reduction that is stored has the same bits for each of its readers") {
  const Tensor<Device, 3> x = upload<3>(fine({100, 10, 16}));
  const auto sums = sum<2>(x);
  const Tensor is_greatest = sums == max<1>(sums, keepdims);
  CHECK(item(sum(is_greatest)) == 100);
}

struct CountCalls {
  int* count;
  float operator()(float x) const { return ++*count, x; }
};

TEST_CASE("a named expression is computed once for each element") {
  int count = 0;
  const Tensor<cpu, 2> x = full<cpu>(Shape{7, 100}, 1.0);
  const auto e = elementwise(CountCalls{&count}, x);
  Tensor<cpu, 2> a, b;
  bundle(a, b) = bundle(e * e + e, e / sum<1>(e, keepdims));
  CHECK(count == 700);
  CHECK(a(6, 99) == 2);
  CHECK(b(6, 99) == 0.01F);
}

}  // namespace
}  // namespace test::tensor_sharing
