// What a Variable records, saves and frees.
#include "autograd/check.hpp"

namespace test::autograd_variable {

using Vector = Variable<Device, 1>;

DEVICE_TEST("a leaf's gradient starts at zero and accumulates", "[autograd]") {
  const Vector x{1, 2, 3};
  const Vector copy = x;  // NOLINT(performance-unnecessary-copy-initialization)
  const auto gradient = x.grad();
  CHECK(holds(gradient, {0, 0, 0}));
  backward(sum(x * x));
  backward(sum(copy * x));
  CHECK(holds(gradient, {4, 8, 12}));
  x.zero_grad();
  CHECK(holds(gradient, {0, 0, 0}));
}

DEVICE_TEST("assignment rebinds a Variable, so a loop can be differentiated", "[autograd]") {
  const Vector x{2, -1};
  Vector y = x;
  for (int step = 0; step < 3; ++step) y *= x;
  y += x;
  CHECK(holds(x, {2, -1}));
  CHECK(holds(y, {18, 0}));
  require_throws_here<Error>([&] { static_cast<void>(y.grad()); });
  backward(y, 1);
  CHECK(holds(x.grad(), {33, -3}));
}

DEVICE_TEST("results that share a gradient buffer do not change each other's", "[autograd]") {
  const Vector x{2, 3};
  const Vector a = x * x, b = x * x;
  const Vector product = a * a;
  const Vector total = a + b;
  backward(total + product, 1);
  CHECK(holds(x.grad(), {40, 120}));
}

DEVICE_TEST("detach and NoGradScope stop the gradient", "[autograd]") {
  const Vector x{2, 3};
  backward(x * detach(x * x), 1);
  CHECK(holds(x.grad(), {4, 9}));

  Vector constant;
  {
    const NoGradScope scope;
    constant = x * x;
  }
  backward(x * constant, 1);
  CHECK(holds(x.grad(), {8, 18}));

  const auto built_in_scope = [&] {
    const NoGradScope scope;
    return x * x;
  }();
  backward(built_in_scope, 1);
  CHECK(holds(x.grad(), {8, 18}));
}

DEVICE_TEST("reading a Variable's values needs no detach", "[autograd]") {
  const Vector x{2, 5, 3};
  const Tensor<Device, 1, bool> is_large = x > 2;
  CHECK(holds(is_large, {0, 1, 1}));
  const Tensor index = cast<float>(argmax(x));
  CHECK(item(index) == 1);
  CHECK(item(sum(x * x)) == 38);
  CHECK(printed(x) == printed(x.value()));
}

DEVICE_TEST("overwriting a saved value, or running backward twice, names both lines", "[autograd]") {
  const Vector x{2, 3}, offset{1, 1};
  const auto [product, product_line] = std::pair(Vector(x * x), this_line());
  const Vector total = product + offset;
  offset.value() = 0;  // which no gradient needs
  const auto first_line = (backward(total, 1), this_line());
  const std::string repeated = require_throws_here<Error>([&] { backward(product, 1); }).what();
  CHECK(mentions(repeated, product_line));
  CHECK(mentions(repeated, first_line));

  const auto [square, square_line] = std::pair(Vector(x * x), this_line());
  const auto write_line = (x.value() = 0, this_line());
  const std::string stale = require_throws_here<Error>([&] { backward(square + offset, 1); }).what();
  CHECK(mentions(stale, square_line));
  CHECK(mentions(stale, write_line));
  CHECK(holds(x.grad(), {4, 6}));
  CHECK(holds(offset.grad(), {1, 1}));
}

DEVICE_TEST("a live operand is saved with its value at the statement", "[autograd]") {
  Tensor<Device, 1> x{2, 3};
  const Vector weight{1, 1};
  const Vector y = live(x) * weight;
  x = 100;
  require_throws_here<Error>([&] { backward(y, 1); });
}

DEVICE_TEST("only the values that a gradient needs are kept, until it is computed", "[autograd]") {
  const Vector x = ones<Device>(Shape{1 << 18});
  const auto count_buffers = [before = get_memory_stats<Device>().bytes_in_use] {
    synchronize();
    return (get_memory_stats<Device>().bytes_in_use - before) >> 20;
  };
  Vector y = x;
  for (int step = 0; step < 4; ++step) y += x;
  CHECK(count_buffers() == 1);
  for (int step = 0; step < 4; ++step) y *= x;
  CHECK(count_buffers() == 5);
  backward(y, 1);
  CHECK(count_buffers() == 1);
}

DEVICE_TEST("a long chain is differentiated and destroyed without recursion", "[autograd]") {
  const Vector x{1};
  Vector y = x, abandoned = x;
  for (int step = 0; step < 20'000; ++step) y += x, abandoned += x;
  backward(y, 1);
  CHECK(holds(x.grad(), {20'001}));
}

DEVICE_TEST("empty Variables have empty gradients", "[autograd]") {
  const Variable<Device, 2> rows = zeros<Device>(Shape{0, 2});
  const Vector weight{1, 2};
  backward(sum(rows * weight));
  CHECK(rows.grad().shape() == Shape{0, 2});
  CHECK(holds(weight.grad(), {0, 0}));
}

DEVICE_TEST("a 16-bit Variable's gradient is summed in float", "[autograd]") {
  const Variable<Device, 1, bf16> weight{bf16(1), bf16(2)};
  const Tensor<Device, 2> x = ones<Device>(Shape{1024, 2});
  backward(x * weight, 1);
  backward(take(weight, zeros<Device, int>(Shape{1024})), 1);
  CHECK(holds(weight.grad(), {2048, 1024}));
}

DEVICE_TEST("a norm's three gradients take one pass over its input", "[autograd]") {
  const auto x = make_leaf<2, float>({64, 256});
  const auto weight = make_leaf<1, float>({256}, 2), bias = make_leaf<1, float>({256}, 3);
  const Variable library = layer_norm(x, weight, bias);
  const auto centered = x - mean<-1>(x, keepdims);
  const Variable written_out = centered * rsqrt(mean<-1>(square(centered), keepdims) + 1e-5) * weight + bias;

  // A second kernel adds the column sums to the leaves. A GPU first merges each sum over its blocks.
  const Cost expected{on_gpu ? 4 : 2, 2, 0};
  const Tensor seed = x.value() * x.value();
  CHECK(cost_of([&] { backward(library, seed); }) == expected);
  const Values gradient = values_of(x.grad());
  x.zero_grad();
  CHECK(cost_of([&] { backward(written_out, seed); }) == expected);
  CHECK(holds(x.grad(), gradient, {1e-5, 1e-5}));
}

}  // namespace test::autograd_variable
