// Gradients of matrix products, convolution and pooling.
#include <weft/linalg.hpp>
#include <weft/nn.hpp>

#include "autograd/check.hpp"

namespace test::autograd_products {

DEVICE_TEST("matrix products have gradients", "[autograd]") {
  const auto a = make_leaf<2>({3, 4}), b = make_leaf<2>({4, 2}, 2);
  const auto vector = make_leaf<1>({4}, 3), bias = make_leaf<1>({2}, 4);
  CHECK_GRADIENTS((a, b, bias), matmul(a, b) + bias);
  CHECK_GRADIENTS((a, b, bias), tanh(matmul(a, b) + bias));
  CHECK_GRADIENTS((a, b), matmul(matmul(transpose(a), exp(a)), b));
  CHECK_GRADIENTS((a, vector), matmul(a, vector) * matmul(vector, vector));

  const auto batch = make_leaf<3>({2, 3, 4}, 5), other_batch = make_leaf<3>({1, 4, 2}, 6);
  CHECK_GRADIENTS((batch, b), matmul(batch, b));
  CHECK_GRADIENTS((batch, b), matmul(permute<1, 0, 2>(batch), b));
  CHECK_GRADIENTS((batch, other_batch), matmul(batch, other_batch));
}

DEVICE_TEST("a linear layer keeps its fused bias, and copies no gradient", "[autograd]") {
  const auto x = make_leaf<2>({40, 48}), weight = make_leaf<2>({48, 56}, 2);
  const auto bias = make_leaf<1>({56}, 3);
  Variable<Device, 2, double> y;
  CHECK(cost_of([&] { y = matmul(x, weight) + bias; }) ==
        cost_of([&] { static_cast<void>(eval(matmul(x.value(), weight.value()) + bias.value())); }));
  // They fill the seed, sum it for the bias, and make the two products.
  CHECK(cost_of([&] { backward(y, 1); }).kernels == 4);
}

DEVICE_TEST("solvers, determinants and cholesky have gradients", "[autograd]") {
  const auto a = make_leaf<3>({2, 3, 3});
  const auto vector = make_leaf<1>({3}, 2);
  const auto sides = make_leaf<2>({3, 2}, 3);
  a.value() += 5 * eye<Device, double>(3);
  CHECK_GRADIENTS((a, vector), solve(a, vector));
  CHECK_GRADIENTS((a, sides), solve(a, sides));
  CHECK_GRADIENTS((a), inverse(a));
  CHECK_GRADIENTS((a), det(a));
  CHECK_GRADIENTS((a), slogdet(a).logabsdet);
  for (const bool upper : {false, true}) CHECK_GRADIENTS((a), cholesky(a + transpose(a), {.upper = upper}));
}

DEVICE_TEST("convolution and pooling have gradients", "[autograd]") {
  const auto images = make_leaf<4>({2, 2, 4, 5}), filters = make_leaf<4>({3, 2, 2, 3}, 2);
  CHECK_GRADIENTS((images, filters), conv2d(images, filters, {.stride = 2, .padding = 1}));
  CHECK_GRADIENTS((images), max_pool2d(images, {.size = 2, .stride = 1}));
  CHECK_GRADIENTS((images), avg_pool2d(images, {.size = 2}));
}

}  // namespace test::autograd_products
