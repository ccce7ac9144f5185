// Gradients of lookups, joins, scans and users' own functions.
#include <weft/random.hpp>
#include <weft/sort.hpp>

#include "autograd/check.hpp"

namespace test::autograd_functions {

DEVICE_TEST("a lookup's gradient adds up repeated indices", "[autograd]") {
  const auto table = make_leaf<2>({4, 3});
  const Tensor<Device, 1, int> rows{3, 0, 3, 1, 3};
  CHECK_GRADIENTS((table), square(take(table, rows)));
  CHECK_GRADIENTS((table), take(exp(table), rows));

  const Tensor<Device, 2, int> columns{{2, 2}, {0, 1}, {1, 1}, {0, 2}};
  for (const auto& matrix : {table, make_leaf<2>({1, 3})}) CHECK_GRADIENTS((matrix), take_along<1>(matrix, columns));
}

DEVICE_TEST("backward repeats no check that a where has skipped", "[autograd]") {
  const auto x = make_leaf<1>({3}), y = make_leaf<1>({4}, 2);
  const Tensor<Device, 1, int> indices{0, 7, 2, -9};
  CHECK_GRADIENTS((x, y), where(indices >= 0 && indices < 3, take(x, indices) * y, 0));
  require_throws_here<IndexError>([&] { backward(take(x, indices), 1); });
}

DEVICE_TEST("joins and reshapes have gradients", "[autograd]") {
  const auto x = make_leaf<2>({2, 3}), y = make_leaf<2>({2, 1}, 2);
  CHECK_GRADIENTS((x, y), square(concat<1>(y, exp(x), ones<Device, double>(Shape{2, 2}), x)));
  CHECK_GRADIENTS((x), pad<0>(x, 1, 2));
  CHECK_GRADIENTS((x), reshape(transpose(x), {6}));
  CHECK_GRADIENTS((x), repeat<1>(x, 2));
  CHECK_GRADIENTS((x), roll<1>(x, 1));
  const auto other = make_leaf<2>({2, 3}, 3);
  CHECK_GRADIENTS((x, other), stack<1>(std::vector{x, other, x}));
}

DEVICE_TEST("scans and sorts have gradients", "[autograd]") {
  const Variable<Device, 2, double> x{{2, 3, -1, 4}, {2, 0, 4, 3}, {5, 0, 0, 2}};
  CHECK_GRADIENTS((x), square(cumsum<0>(x)));
  CHECK_GRADIENTS((x), cumprod<1>(x));

  const auto distinct = make_leaf<2>({3, 5});
  CHECK_GRADIENTS((distinct), sort<1>(distinct));
  CHECK_GRADIENTS((distinct), top_k<1>(distinct, 2).values);
}

DEVICE_TEST("a user's function has the gradient that its backward function gives", "[autograd]") {
  const auto a = make_leaf<1>({4}), b = make_leaf<1>({4}, 2);
  const auto multiply = [](const auto& p, const auto& q) { return p * q; };
  const auto differentiate = [](const auto& g, const auto& p, const auto& q) { return std::tuple(g * q, g * p); };
  CHECK_GRADIENTS((a, b), apply_custom_gradient(multiply, differentiate, a, b));

  // The straight-through estimator.
  const auto quantize = [&](int begin) {
    return apply_custom_gradient([](const auto& x) { return round(x); },
                                 [=](const auto& g) { return slice<0>(g, begin); }, a);
  };
  a.zero_grad();
  const Variable quantized = quantize(0);
  a.value() = 1;  // which its backward function does not read
  backward(quantized, 3);
  CHECK(holds(a.grad(), {3, 3, 3, 3}));
  const auto error = require_throws_here<ShapeError>([&] { backward(quantize(1), 3); });
  CHECK(mentions(error.what(), "input 0 has shape (4), but its gradient has shape (3)"));
}

DEVICE_TEST("a checkpointed function runs again with the same random numbers", "[autograd]") {
  const auto x = make_leaf<1>({64});
  auto weight = make_leaf<1>({64}, 2);
  const Rng<Device> rng(1);
  const auto block = [&](const auto& input) {
    const Variable noisy = input * rng.uniform<double>(input.shape());
    return noisy * weight;
  };
  const Variable y = checkpoint(block, x);
  const Values next_draw = values_of(rng.uniform<double>(Shape{4}));
  backward(y, 1);
  CHECK(holds(x.grad() * x.value(), values_of(y), {1e-14, 0}));
  CHECK(holds(weight.grad() * weight.value(), values_of(y), {1e-14, 0}));
  CHECK(values_of(rng.uniform<double>(Shape{4})) != next_draw);

  const Variable z = checkpoint(block, x);
  weight.value() = 1;
  CHECK(mentions(require_throws_here<Error>([&] { backward(z, 1); }).what(), "overwritten"));

  const Variable before_rebinding = checkpoint(block, x);
  weight = make_leaf<1>({64}, 3);
  CHECK(mentions(require_throws_here<Error>([&] { backward(before_rebinding, 1); }).what(), "other Variables"));
}

}  // namespace test::autograd_functions
