// Shared reductions, each of which reads those before it.
#include "support/formulas.hpp"

namespace test::tensor_stacked_norms {
namespace {

DEVICE_TEST("three stacked norms are one kernel") {
  const auto formula = [](const auto& x) { return standardize(standardize(standardize(x) * 2) + 1); };
  for (const Sizes& sizes : {Sizes{3, 5}, Sizes{70, 768}, Sizes{3, 50257}, Sizes{5000, 3}}) {
    CAPTURE(sizes);
    const auto x = upload<2>(fine(sizes));
    CHECK(count_slots(formula(x)) < 40);
    Tensor<Device, 2> y(x.shape());
    CHECK(cost_of([&] { y = formula(x); }) == one_kernel);
    CHECK(matches(y, formula(download(x)), {1e-5, 1e-5}));
  }
}

}  // namespace
}  // namespace test::tensor_stacked_norms
