// Softmax, log_softmax, layer_norm and rms_norm against their definitions.
#include "support/formulas.hpp"

namespace test::ops_normalise {
namespace {

std::vector<Sizes> shapes() { return {{1, 1}, {5, 3}, {33, 768}, {2, 50257}}; }

DEVICE_TEST("softmax takes the last axis unless given another") {
  for (const auto& sizes : shapes()) {
    CAPTURE(sizes);
    const auto host = fine(sizes);
    const auto x = upload<2>(host);
    CHECK(matches(softmax(x), SoftmaxByHand<-1>{}(host), {5e-6, 0}));
    CHECK(matches(softmax<0>(x), SoftmaxByHand<0>{}(host), {5e-6, 0}));
  }
}

DEVICE_TEST("softmax of many short rows of ones is a half everywhere") {
  CHECK(matches(softmax(upload<2>(Array({70001, 2}, 1))), Array({70001, 2}, 0.5)));
}

DEVICE_TEST("softmax and log_softmax survive large and masked values") {
  Array host({3, 2}, 0);
  host.values = {1000, 1000, -inf, 5, 0, -200};
  const auto x = upload<2>(host);
  CHECK(holds(softmax(x), {0.5, 0.5, 0, 1, 1, 0}, rounding));
  CHECK(holds(log_softmax(x), {-std::log(2.0), -std::log(2.0), -inf, 0, 0, -200}, rounding));
}

DEVICE_TEST("log_softmax is the logarithm of softmax") {
  for (const auto& sizes : shapes()) {
    CAPTURE(sizes);
    const auto host = fine(sizes);
    CHECK(matches(log_softmax(upload<2>(host)), host - logsumexp<-1>(host, keepdims), {5e-7, 5e-6}));
  }
}

DEVICE_TEST("layer_norm has an epsilon of 1e-5 unless given another") {
  for (const auto& sizes : shapes()) {
    CAPTURE(sizes);
    // The variance is near the default epsilon, so a wrong one shows.
    const auto host = fine(sizes) / 1024;
    const auto weight = fine({sizes[1]}, 2);
    const auto bias = fine({sizes[1]}, 3);
    const auto want = [&](double epsilon) {
      return (host - mean<-1>(host, keepdims)) / sqrt(var<-1>(host, keepdims) + epsilon) * weight + bias;
    };
    const auto x = upload<2>(host);
    CHECK(matches(layer_norm(x, upload<1>(weight), upload<1>(bias)), want(1e-5), accumulated));
    CHECK(matches(layer_norm(x, upload<1>(weight), upload<1>(bias), 1e-3), want(1e-3), accumulated));
  }
}

DEVICE_TEST("rms_norm divides by the root of the mean square") {
  for (const auto& sizes : shapes()) {
    CAPTURE(sizes);
    const auto host = fine(sizes);
    const auto weight = fine({sizes[1]}, 2);
    const auto want = host / sqrt(mean<-1>(square(host), keepdims) + 0.5) * weight;
    CHECK(matches(rms_norm(upload<2>(host), upload<1>(weight), 0.5), want, {5e-6, 0}));
  }
}

}  // namespace
}  // namespace test::ops_normalise
