// Reductions along rows and along columns in one bundle.
#include "support/sweep.hpp"

namespace test::schedules_rows_and_columns {
namespace {

DEVICE_TEST("a norm's gradients take one pass over rows and columns") {
  const auto formula = [](const auto& x, const auto& g, const auto& combine) {
    const auto centred = x - max<1>(x, keepdims);
    const auto projection = sum<1>(g * centred, keepdims);
    return combine(g - centred * projection, sum<0>(g * centred), max<0>(g) + min<0>(x), projection * 1);
  };
  for (const Sizes& sizes : Shapes{{5, 7}, {64, 32}, {3001, 104}, {130, 1023}, {70, 8192}}) {
    CAPTURE(sizes);
    const auto x = upload<2>(coarse(sizes));
    auto g = upload<2>(coarse(sizes, 2));
    const auto expected = formula(download(x), download(g), [](const auto&... parts) { return std::array{parts...}; });
    Tensor<Device, 1> weight_grad, peak;
    Tensor<Device, 2> row_values;
    const auto make_bundle = [](auto&&... parts) { return bundle(std::forward<decltype(parts)>(parts)...); };
    const Cost cost = cost_of([&] { bundle(g, weight_grad, peak, row_values) = formula(x, g, make_bundle); });
    // The GPU needs aligned rows, and takes a kernel to merge each column reduction's partial states.
    if (sizes[0] >= 64 && (!on_gpu || sizes[1] % 8 == 0)) CHECK(cost.kernels == (on_gpu ? 5 : 2));
    CHECK(matches(g, expected[0], {1e-6, 0}));
    CHECK(matches(weight_grad, expected[1], exact));
    CHECK(matches(peak, expected[2], exact));
    CHECK(matches(row_values, expected[3], exact));
  }
}

DEVICE_TEST("a row's result replaces an operand of the columns only after they have read it") {
  const auto matrix = upload<2>(coarse({128, 512}));
  auto hubs = upload<1>(coarse({128}, 2));
  const auto expected = sum<0>(download(matrix) * unsqueeze<1>(download(hubs)));
  Tensor<Device, 1> authorities;
  bundle(hubs, authorities) = bundle(sum<1>(matrix), sum<0>(matrix * unsqueeze<1>(hubs)));
  CHECK(matches(hubs, sum<1>(download(matrix)), exact));
  CHECK(matches(authorities, expected, exact));
}

DEVICE_TEST("columns take in every row of a large inner result") {
  const Tensor<Device, 3, std::uint8_t> image = full<Device, std::uint8_t>(Shape{4200, 512, 2}, 1);
  const Tensor<Device, 2, std::uint8_t> mask = full<Device, std::uint8_t>(Shape{4200, 512}, 1);
  const auto gray = sum<2>(image);
  Tensor<Device, 1, std::int64_t> rows, columns;
  bundle(rows, columns) = bundle(sum<1>(gray * mask), sum<0>(gray * mask));
  CHECK(item(min(rows)) == int64_t{2} * 512);
  CHECK(item(min(columns)) == int64_t{2} * 4200);
}

}  // namespace
}  // namespace test::schedules_rows_and_columns
