// Formulas written out by hand run as one kernel, with no temporary and no wait.
#include "support/formulas.hpp"

namespace test::tensor_fusion {
namespace {

using Matrix = Tensor<Device, 2>;

/// Small, middling, long rows and narrow.
std::vector<Sizes> shapes() { return {{2, 3}, {64, 256}, {500, 1000}, {5, 50257}, {2, 300007}, {100003, 3}}; }

DEVICE_TEST("softmax by hand is one kernel") {
  for (const auto& sizes : shapes()) {
    CAPTURE(sizes);
    const SoftmaxByHand<-1> formula;
    const auto host = fine(sizes);
    auto x = upload<2>(host);
    Matrix y(x.shape());
    CHECK(cost_of([&] { y = formula(x); }) == one_kernel);
    CHECK(matches(y, formula(host), {5e-6, 0}));
    CHECK(cost_of([&] { x = formula(x); }) == one_kernel);
    CHECK(matches(x, download(y), {5e-6, 0}));
  }
}

DEVICE_TEST("layer norm by hand is one kernel") {
  for (const auto& sizes : shapes()) {
    CAPTURE(sizes);
    const auto x = upload<2>(fine(sizes));
    const auto w = upload<1>(fine({sizes[1]}, 2));
    const auto b = upload<1>(fine({sizes[1]}, 3));
    Matrix y(x.shape());
    CHECK(cost_of([&] { y = layer_norm_by_hand(x, w, b); }) == one_kernel);
    CHECK(matches(y, layer_norm_by_hand(download(x), download(w), download(b)), {5e-6, 2e-5}));
  }
}

DEVICE_TEST("a share of the row's sum plus another matrix is one kernel") {
  for (const auto& sizes : shapes()) {
    CAPTURE(sizes);
    const auto x = upload<2>(fine(sizes) + 5);
    const auto z = upload<2>(fine(sizes, 2) / static_cast<double>(sizes[1]));
    Matrix y(x.shape());
    CHECK(cost_of([&] { y = share_of_row_plus(x, z); }) == one_kernel);
    CHECK(matches(y, share_of_row_plus(download(x), download(z)), {0, 1e-5 / static_cast<double>(sizes[1])}));
  }
}

DEVICE_TEST("a softmax of centred columns stores only their means") {
  const auto formula = [](const auto& x) { return SoftmaxByHand<-1>{}(x - mean<0>(x)); };
  const auto host = fine({64, 256});
  const auto x = upload<2>(host);
  Matrix y(x.shape());
  CHECK(cost_of([&] { y = formula(x); }) == Cost{2, 1, 0});
  CHECK(matches(y, formula(host), {1e-5, 0}));
}

DEVICE_TEST("the GPU parts a large transposed softmax only if its rows would tear sectors") {
  const auto host = fine({4101, 1539});
  const auto x = upload<2>(host);
  const auto e = SoftmaxByHand<-1>{}(transpose(x));
  Matrix y(e.shape());
  CHECK(cost_of([&] { y = e; }) == (on_gpu ? Cost{3, 2, 0} : one_kernel));
  CHECK(mentions(explain(e), on_gpu ? "3 kernels, 2 temporaries" : "1 kernel, 0 temporaries"));
  CHECK(mentions(explain(e), "2 reductions") == !on_gpu);  // the sum reads the stored maximum
  CHECK(matches(y, SoftmaxByHand<-1>{}(transpose(host)), {5e-6, 0}));
  CHECK(mentions(explain(SoftmaxByHand<-1>{}(x)), "1 kernel"));
  CHECK(mentions(explain(SoftmaxByHand<-1>{}(transpose(slice<0>(x, 0, 4096)))), "1 kernel"));
}

DEVICE_TEST("the Adam bundle is one kernel") {
  for (const auto& sizes : shapes()) {
    CAPTURE(sizes);
    Adam adam(sizes);
    CHECK(cost_of([&] { adam.step(); }) == one_kernel);
    adam.step_reference();
    adam.check_state();
  }
}

DEVICE_TEST("what is under a reduction takes no memory") {
  const auto a = upload<1>(coarse({3000}));
  const auto b = upload<1>(coarse({2000}, 2));
  Tensor<Device, 1> nearest(a.shape());
  CHECK(cost_of([&] { nearest = min<1>(square(unsqueeze<1>(a) - b * 0.5)); }) == one_kernel);
  CHECK(matches(nearest, min<1>(square(coarse({3000, 1}) - download(b) * 0.5))));
}

DEVICE_TEST("explain counts the bytes of a stored reduction when it is written and when it is read") {
  const Tensor<Device, 2> x(Shape{1000, 500});
  const std::string text = explain(x - mean<1>(x, keepdims) - mean<0>(x));
  CHECK(mentions(text, "reads 2000000 bytes, writes 2000 bytes"));
  CHECK(mentions(text, "reads 2002000 bytes, writes 2000000 bytes"));
}

DEVICE_TEST("building and explaining an expression run nothing") {
  const Matrix x(Shape{64, 256});
  std::string text;
  CHECK(cost_of([&] { text = explain(SoftmaxByHand<-1>{}(x)); }) == no_work);
  INFO(text);
  CHECK(mentions(text, "1 kernel"));
  CHECK(mentions(text, "temporar"));
  CHECK(mentions(text, "byte"));
}

}  // namespace
}  // namespace test::tensor_fusion
