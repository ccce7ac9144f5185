// Several passes over rows, at lengths on both sides of what a thread, a warp, a block and a cluster can hold.
#include "support/formulas.hpp"
#include "support/sweep.hpp"

namespace test::schedules_resident {
namespace {

Shapes row_lengths() {
  Shapes shapes;
  for (const std::int64_t length : {2, 3, 4, 5, 7, 8, 9, 10, 32, 33, 1024, 1028})
    shapes.push_back({length < 12 ? 1300 : 37, length});
  for (const std::int64_t length : {16384, 16388, 32772, 131072, 262144, 262148}) shapes.push_back({3, length});
  return shapes;
}

DEVICE_TEST("softmax is right at every length of row") {
  sweep<2>(row_lengths(), fine, {5e-6, 0}, SoftmaxByHand<-1>{});
  sweep<2, double>(row_lengths(), fine, {1e-13, 0}, SoftmaxByHand<-1>{});
}

DEVICE_TEST("softmax is right at every length of column") {
  constexpr std::int64_t many = on_gpu ? 7000003 : 200003;  // past the GPU's cache
  Shapes shapes{{70001, 7}, {on_gpu ? 300007 : 5003, 31}};
  for (const std::int64_t length : {2, 8, 9, 32, 33, 512, 513, 4096, 4097}) {
    for (const std::int64_t width : {3, 27, 100}) shapes.push_back({length, width});
  }
  for (const std::int64_t length : {5, 512, 1025}) shapes.push_back({length, many / length});
  sweep<2>(shapes, fine, {5e-6, 0}, SoftmaxByHand<0>{});
  sweep<2, f16>(shapes, coarse, {0x1.04p-11, 0x1.1p-25}, SoftmaxByHand<0>{});
}

DEVICE_TEST("a row may be made of two operands, which later passes read in any order") {
  const auto formula = [](const auto& x, const auto& z) {
    return z * (x - max<-1>(x * z, keepdims)) + min<-1>(z - x, keepdims);
  };
  for (const auto& sizes : row_lengths()) check_layouts<float, 2, 2>(formula, exact, coarse(sizes), coarse(sizes, 2));
}

DEVICE_TEST("two calls of a library function may have different rows, and outputs for each row") {
  const auto divergence = [](const auto& a, const auto& b) {
    const auto log_p = log_softmax(a);
    return sum<1>(exp(log_p) * (log_p - log_softmax(b)));
  };
  for (const auto& sizes : row_lengths()) {
    CAPTURE(sizes);
    const auto a = upload<2>(fine(sizes, 1)), b = upload<2>(fine(sizes, 2));
    const auto log_p = download(a) - logsumexp<1>(download(a), keepdims),
               log_q = download(b) - logsumexp<1>(download(b), keepdims);
    Tensor<Device, 1> y(Shape{sizes[0]});
    CHECK(cost_of([&] { y = divergence(a, b); }) == one_kernel);
    REQUIRE(matches(y, sum<1>(exp(log_p) * (log_p - log_q)), {1e-5, 1e-5}));
    y = divergence(a, a);
    REQUIRE(matches(y, sum<1>(log_p * 0), exact));
  }
}

DEVICE_TEST("a bundle may write each element and each row") {
  for (const auto& sizes : row_lengths()) {
    CAPTURE(sizes);
    const auto host = coarse(sizes), host_offsets = coarse({sizes[0], 1}, 2);
    auto x = upload<2>(host);
    const auto offsets = upload<2>(host_offsets);
    Tensor<Device, 1> peaks(Shape{sizes[0]});
    const auto peak = max<1>(x, keepdims);
    CHECK(cost_of([&] { bundle(x, peaks) = bundle(x - peak, squeeze<1>(peak + offsets)); }) == one_kernel);
    REQUIRE(matches(x, host - max<1>(host, keepdims)));
    REQUIRE(matches(peaks, max<1>(host + host_offsets)));
  }
}

DEVICE_TEST("a bundle's outputs may swap the rows that both are computed from") {
  for (const auto& sizes : row_lengths()) {
    CAPTURE(sizes);
    const auto host_x = coarse(sizes);
    const auto host_z = coarse(sizes, 2);
    auto x = upload<2>(host_x);
    auto z = upload<2>(host_z);
    CHECK(cost_of([&] { bundle(x, z) = bundle(z - max<-1>(x, keepdims), x + 1); }) == one_kernel);
    REQUIRE(matches(x, host_z - max<-1>(host_x, keepdims)));
    REQUIRE(matches(z, host_x + 1));
  }
}

DEVICE_TEST("a repeated statement sees each new scalar, also where that parts two equal subtrees") {
  const auto host = coarse({300, 5000});
  const auto x = upload<2>(host);
  Tensor<Device, 2> y(x.shape());
  Tensor<Device, 0> total(Shape<0>{});
  for (const double k : {1, 1, 2, 2, 1, 3}) {
    y = x * k - max<-1>(x * 1.0, keepdims) + 2 * max<-1>(x * k, keepdims);
    REQUIRE(matches(y, host * k - max<-1>(host, keepdims) + 2 * max<-1>(host * k, keepdims)));
    y = exp(x * (k / 16)) / sum<-1>(exp(x * (1.0 / 16)), keepdims);
    REQUIRE(matches(y, exp(host * (k / 16)) / sum<-1>(exp(host * (1.0 / 16)), keepdims), {5e-6, 0}));
    total = max(x + k);
    REQUIRE(matches(total, max(host + k)));
  }
}

}  // namespace
}  // namespace test::schedules_resident
