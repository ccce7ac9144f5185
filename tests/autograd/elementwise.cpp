// The slope of each element-wise operation. A sum of several compiles faster than a statement for each.
#include "autograd/check.hpp"

namespace test::autograd_elementwise {
namespace {

DEVICE_TEST("arithmetic has gradients", "[autograd]") {
  const auto a = make_leaf<1>({9}), b = make_leaf<1>({9}, 2, 0.5, 1.5);
  CHECK_GRADIENTS((a, b), square(+a) * abs(a) - a / b + -b);
  CHECK_GRADIENTS((a, b), a % b + 3 * mod(a, b) + floor_div(a, b));
  CHECK_GRADIENTS((a), floor(a) + ceil(a) + round(a) + sign(a) + cast<double>(a));
  CHECK_GRADIENTS((a, b), minimum(a, b) + 3 * maximum(a, b) + 7 * clamp(a, -b, b) + where(a > 0, a, b));
}

DEVICE_TEST("roots, exponentials and trigonometric functions have gradients", "[autograd]") {
  const auto x = make_leaf<1>({9}, 1, 0.1, 0.9), y = make_leaf<1>({9}, 2);
  CHECK_GRADIENTS((x), sqrt(x) + rsqrt(x) + exp(x) + expm1(x) + log(x) + log1p(x));
  CHECK_GRADIENTS((x), sin(x) + cos(x) + tan(x) + asin(x) + 3 * acos(x) + atan(x));
  CHECK_GRADIENTS((x, y), sinh(y) + cosh(y) + tanh(y) + erf(y) + erfinv(x));
  CHECK_GRADIENTS((x, y), pow(x, y) + atan2(x, y));
  CHECK_GRADIENTS((x, y), exp2(x) + log2(x) + log10(x) + asinh(y) + acosh(x + 1) + atanh(x) + erfc(y));
  CHECK_GRADIENTS(
      (x, y), lgamma(y) + reciprocal(x) + hypot(x, y) + logaddexp(x, y) + copysign(x, y) + trunc(y) + nextafter(x, y));
  CHECK_GRADIENTS((y), relu(y) + sigmoid(y) + softplus(y) + silu(y) + gelu(y) + gelu_tanh(y));
}

struct Potential {
  template <class T>
  WEFT_FN T operator()(T distance, T depth, int power) const {
    using std::exp;
    return distance < 1 ? depth * exp(-distance) : depth / (distance + power);
  }
};

DEVICE_TEST("a functor whose call operator is a template has a gradient", "[autograd]") {
  const auto distance = make_leaf<1>({9}, 1, 0.1, 2), depth = make_leaf<1>({9}, 2);
  CHECK_GRADIENTS((distance, depth), elementwise(Potential{}, distance, depth, 3));
}

DEVICE_TEST("the gradient at a kink or a tie is PyTorch's", "[autograd]") {
  const Variable<Device, 1> x{-1, 0, 1, 1};
  const auto differentiate = [&](const auto& y) {
    x.zero_grad();
    backward(y, 1);
    return x.grad();
  };
  CHECK(holds(differentiate(relu(x) + 10 * abs(x)), {-10, 0, 11, 11}));
  CHECK(holds(differentiate(maximum(x, 0) + 10 * clamp(x, 0, 1)), {0, 10.5, 11, 11}));
  CHECK(holds(differentiate(max(x)), {0, 0, 0.5, 0.5}));
  CHECK(holds(differentiate(vector_norm(slice<0>(x, 1, 2))), {0, 0, 0, 0}));
  CHECK(holds(differentiate(where(x > 0, sqrt(x), 0)), {0, 0, 0.5, 0.5}));

  const Variable root = sqrt(x);
  CHECK(holds(differentiate(where(x > 0, root, 0)), {0, 0, 0.5, 0.5}));
}

}  // namespace
}  // namespace test::autograd_elementwise
