// Gradients of broadcasts, views, reductions and shared nodes.
#include "autograd/check.hpp"

namespace test::autograd_statements {
namespace {

DEVICE_TEST("the gradient of a broadcast operand is summed", "[autograd]") {
  const auto x = make_leaf<2>({3, 4}), y = make_leaf<2>({3, 4}, 2);
  const auto row = make_leaf<1>({4}, 3), column = make_leaf<1>({3}, 4);
  const auto scale = make_leaf<0>({}, 5);
  CHECK_GRADIENTS((x, row, column, scale), (x * row + exp(unsqueeze<1>(column))) * scale);

  // Their sizes are 1 only at run time.
  for (const Sizes& sizes : {Sizes{3, 4}, Sizes{1, 4}, Sizes{3, 1}, Sizes{1, 1}}) {
    const auto other = make_leaf<2>(sizes, 6);
    CHECK_GRADIENTS((x, other), x * other);
    CHECK_GRADIENTS((x, other), x * softmax(other));
  }
  CHECK_GRADIENTS((x), x * x);
}

DEVICE_TEST("a gradient passes back through views", "[autograd]") {
  const auto x = make_leaf<2>({4, 4}), line = make_leaf<2>({2, 7}, 2);
  CHECK_GRADIENTS((x), x * transpose(x));
  CHECK_GRADIENTS((x), slice<0>(x, 1) * flip<1>(slice<0>(x, 0, 3)));
  CHECK_GRADIENTS((x), x[1] * diagonal(x));
  CHECK_GRADIENTS((x), transpose(x * x[0]));
  CHECK_GRADIENTS((x), square(broadcast_to(x, Shape{3, 4, 4})));
  CHECK_GRADIENTS((line), square(windows<1>(line, 3)));
  CHECK_GRADIENTS((line), square(windows<1>(line, 3, 2, 2)));
  CHECK_GRADIENTS((x), square(windows<0>(windows<1>(x, 2), 3)));
}

DEVICE_TEST("each reducer has a gradient", "[autograd]") {
  const auto x = make_leaf<3>({3, 2, 4});
  CHECK_GRADIENTS((x), sum<1>(x));
  CHECK_GRADIENTS((x), mean<0, 2>(square(x), keepdims));
  CHECK_GRADIENTS((x), max<-1>(x) * min<-1>(x));
  CHECK_GRADIENTS((x), stddev<1>(x));
  CHECK_GRADIENTS((x), log(2 + logsumexp<0, 1>(x)));
  CHECK_GRADIENTS((x), max(sum<1>(x * sum<0>(x))));
  CHECK_GRADIENTS((x), x * unsqueeze<-1>(sum<-1>(x)));
  for (const double order : {0.0, 1.0, 2.5, inf}) CHECK_GRADIENTS((x), vector_norm<1>(x, order));

  // Its rows have no zero, one, and two.
  const Variable<Device, 2, double> factors{{2, 3, 4}, {2, 0, 4}, {0, 3, 0}};
  CHECK_GRADIENTS((factors), prod<1>(factors));
}

DEVICE_TEST("an extreme of rounded values passes on its whole gradient", "[autograd]") {
  const auto x = make_leaf<3, float>({100, 10, 16});
  backward(max<1>(sum<2>(x)), 1);
  CHECK(holds(sum<1, 2>(x.grad()), Values(100, 16)));

  // The large term absorbs the difference between the last two elements, so they tie.
  const Variable<Device, 1> y{-1, 3, 2};
  backward(max(y + exp(30 * tanh(100 * detach(y)))));
  CHECK(holds(y.grad(), {0, 0.5, 0.5}));
}

DEVICE_TEST("softmax, the norms and cross-entropy have gradients", "[autograd]") {
  const auto x = make_leaf<2>({3, 5});
  const auto weight = make_leaf<1>({5}, 2), bias = make_leaf<1>({5}, 3);
  const Tensor<Device, 1, int> labels{4, 0, 2};
  CHECK_GRADIENTS((x), log_softmax<0>(x));
  CHECK_GRADIENTS((x, weight, bias), layer_norm(x, weight, bias));
  CHECK_GRADIENTS((x, weight), rms_norm(x, weight));
  CHECK_GRADIENTS((x, bias), mean(cross_entropy(x + bias, labels)));
}

template <int Steps>
auto refine_root(const auto& x, const auto& estimate) {
  if constexpr (Steps == 0) {
    return estimate;
  } else {
    const auto next = 0.5 * (estimate + x / estimate);
    return refine_root<Steps - 1>(x, next);
  }
}

DEVICE_TEST("a named subexpression is differentiated once for each instance", "[autograd]") {
  const auto f = [](const auto& x) {
    const auto e = exp(x);
    return e / sum<-1>(e, keepdims) + e;
  };
  const auto x = make_leaf<2>({3, 4});
  for (const Sizes& sizes : {Sizes{3, 4}, Sizes{1, 4}, Sizes{3, 1}}) {
    const auto z = make_leaf<2>(sizes, 2);
    CHECK_GRADIENTS((x, z), f(x) * f(z));
  }
  CHECK_GRADIENTS((x), f(x) * f(x));

  // Each level reads both instances of the level below.
  const auto y = make_leaf<2>({3, 4}, 3);
  const auto mix = [](const auto& a, const auto& b) { return sin(a) * b; };
  const auto cross = [&] {
    const auto a1 = mix(x, y), b1 = mix(y, x);
    const auto a2 = mix(a1, b1), b2 = mix(b1, a1);
    const auto a3 = mix(a2, b2), b3 = mix(b2, a2);
    return mix(a3, b3);
  };
  CHECK_GRADIENTS((x, y), cross());
}

DEVICE_TEST("eight Newton steps have a gradient in one kernel", "[autograd]") {
  const auto x = make_leaf<1>({9}, 1, 0.5, 4);
  const Variable root = refine_root<8>(x, x);
  const Tensor<Device, 1, double> seed = ones<Device, double>(x.shape());
  CHECK(cost_of([&] { backward(root, seed); }) == one_kernel);
  CHECK(holds(x.grad(), values_of(0.5 / sqrt(x.value())), {1e-13, 0}));
}

DEVICE_TEST("forces from a pairwise potential take no memory for the pairs", "[autograd]") {
  const auto get_energy = [](const auto& points) {
    return sum(rsqrt(sum<-1>(square(unsqueeze<1>(points) - points)) + 0.1));
  };
  const auto few = make_leaf<2>({5, 3});
  CHECK_GRADIENTS((few), get_energy(few));

  constexpr std::int64_t count = 400;  // enough for the tiled kernel
  const auto many = make_leaf<2>({count, 3});
  const Variable energy = get_energy(many);
  const Tensor<Device, 0, double> seed = 1;
  // A buffer for each of the two sums over pairs, and one because they have the same destination.
  CHECK(cost_of([&] { backward(energy, seed); }).temporaries == 3);
  const Values points = values_of(many);
  Values expected(points.size());
  for (std::size_t i = 0; i < points.size(); i += 3) {
    for (std::size_t j = 0; j < points.size(); j += 3) {
      const auto difference = [&](int k) { return points[i + k] - points[j + k]; };
      const double factor =
          -2 * std::pow(std::pow(std::hypot(difference(0), difference(1), difference(2)), 2) + 0.1, -1.5);
      for (int k = 0; k < 3; ++k) expected[i + k] += factor * difference(k);
    }
  }
  CHECK(holds(many.grad(), expected, {1e-10, 1e-10}));
}

DEVICE_TEST("a statement may have more leaves than outputs", "[autograd]") {
  std::vector<Variable<Device, 1, double>> v;
  for (int seed = 1; seed <= 8; ++seed) v.push_back(make_leaf<1>({3}, seed));
  CHECK_GRADIENTS((v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]),
                  v[0] * v[1] + v[2] * v[3] + v[4] * v[5] + v[6] * v[7] * v[0]);
}

}  // namespace
}  // namespace test::autograd_statements
