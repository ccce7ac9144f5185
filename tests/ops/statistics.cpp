// The corrected variance, the reductions that skip NaN, count_nonzero, and quantiles.
#include <weft/sort.hpp>

#include <algorithm>

#include "support/test.hpp"

namespace test::ops_statistics {
namespace {

DEVICE_TEST("var and stddev divide by the count minus the correction") {
  const Array values = fine({5, 37});
  const auto x = upload<2>(values);
  CHECK(matches(var<-1>(x, 1), ref::var<-1>(values) * (37.0 / 36), accumulated));
  CHECK(matches(stddev(x, 2.5, keepdims), ref::sqrt(ref::var(values, true) * (185 / 182.5)), accumulated));
  CHECK(has_type<float>(var(x, 1)));

  const auto pairs = upload<2>(counting({2, 2}) * counting({2, 1}));  // {{0, 0}, {2, 3}}
  CHECK(holds(var<-1>(pairs, 1), {0, 0.5}));
  CHECK(holds(var<-1>(pairs, 2), {not_a_number, inf}));
  CHECK(holds(var<-1>(pairs, 3), {not_a_number, inf}));
  CHECK(holds(var<-1>(upload<2>(counting({1, 0})), 1), {not_a_number}));
}

DEVICE_TEST("nansum and nanmean skip NaN, and count_nonzero counts it") {
  for (const auto& sizes : {Sizes{3, 5}, {37, 1031}, {4, 0}}) {
    CAPTURE(sizes);
    const Array is_present = ref::map(bytes(sizes), [](double byte) { return byte < 200 ? 1 : 0; });
    const Array present = coarse(sizes) * is_present;
    const auto x = upload<2>(present / is_present);
    CHECK(matches(nansum<0>(x), ref::sum<0>(present)));
    CHECK(matches(nanmean<-1>(x, keepdims), ref::sum<-1>(present, true) / ref::sum<-1>(is_present, true), rounding));
    CHECK(matches(count_nonzero<-1>(upload<2>(present)), ref::sum<-1>(is_present)));
  }
  const auto x = upload<2>(ref::broadcast(array_of({not_a_number, inf}), {2, 2}));
  CHECK(holds(nansum<0>(x), {0, inf}));
  CHECK(holds(nanmean<-1>(upload<2>(Array({1, 2}, not_a_number)), keepdims), {not_a_number}));
  CHECK(holds(count_nonzero<-1>(x), {2, 2}));

  CHECK(has_type<std::int64_t>(nansum(vector_of<std::uint8_t>({1}))));
  CHECK(has_type<double>(nanmean(vector_of<std::uint8_t>({1}))));
  CHECK(has_type<f16>(nanmean(vector_of<f16>({1}))));
  CHECK(has_type<c64>(nanmean(ones<Device, c64>(Shape{2}))));
  CHECK(has_type<std::int64_t>(count_nonzero(x)));
}

/// The quantile `q` over `Axes`, from the definition.
template <int... Axes>
Array compute_expected_quantile(const Array& x, double q, bool keeps_axes = false) {
  Array result(ref::reduced<Axes...>(x, keeps_axes), 0);
  std::vector<Values> groups(result.values.size());
  ref::fold<Axes...>(x, keeps_axes, 0, [&](double&, double value, auto index) { groups[index].push_back(value); });
  std::ranges::transform(groups, result.values.begin(), [&](Values group) {
    std::ranges::sort(group);
    const double position = q * static_cast<double>(group.size() - 1), low = std::floor(position);
    return std::lerp(group[static_cast<std::size_t>(low)], group[static_cast<std::size_t>(std::ceil(position))],
                     position - low);
  });
  return result;
}

DEVICE_TEST("quantile interpolates linearly over any axes") {
  for (const auto& sizes : {Sizes{1, 1, 1}, {2, 3, 4}, {5, 38, 33}}) {
    const Array values = fine(sizes);
    const auto x = upload<3>(values);
    for (const double q : {0.0, 0.1, 0.5, 0.99, 1.0}) {
      CAPTURE(sizes, q);
      CHECK(matches(quantile<-1>(x, q), compute_expected_quantile<-1>(values, q), rounding));
      CHECK(matches(quantile<1>(x, q), compute_expected_quantile<1>(values, q), rounding));
      CHECK(matches(quantile<2, 0>(x, q, keepdims), compute_expected_quantile<2, 0>(values, q, true), rounding));
    }
    CHECK(matches(median(x), compute_expected_quantile<>(values, 0.5), rounding));
  }
}

DEVICE_TEST("median handles NaN, infinities, overflow, integers and empty axes") {
  CHECK(holds(median(vector_of({3, 1, 2})), {2}));
  CHECK(holds(median(vector_of({1, not_a_number, 2, 3, 4})), {not_a_number}));
  CHECK(holds(median(vector_of({1, 2, inf})), {2}));
  CHECK(holds(median(vector_of({1, inf})), {inf}));
  CHECK(holds(median(vector_of({-inf, -inf})), {-inf}));
  CHECK(holds(median(vector_of({-inf, inf})), {not_a_number}));
  CHECK(holds(median(vector_of({-0x1.8p127, 0x1p127})), {-0x1p125}));
  CHECK(holds(median(vector_of({})), {not_a_number}));
  CHECK(matches(median<1>(upload<3>(counting({2, 0, 3}))), Array({2, 3}, not_a_number)));
  CHECK(matches(median<1>(upload<3>(counting({0, 2, 3}))), Array({0, 3}, 0)));

  const auto middle = median(vector_of<std::int32_t>({INT32_MAX, INT32_MAX - 1}));
  CHECK(has_type<double>(middle));
  CHECK(holds(middle, {INT32_MAX - 0.5}));
}

DEVICE_TEST("quantile rejects a q outside [0, 1]") {
  const auto x = vector_of({1, 2});
  CHECK(mentions(require_throws_here<Error>([&] { static_cast<void>(quantile(x, 50)); }).what(), "quantile: q is 50"));
  require_throws_here<Error>([&] { static_cast<void>(quantile(x, -0.1)); });
  require_throws_here<Error>([&] { static_cast<void>(quantile(x, not_a_number)); });
}

DEVICE_TEST("a descending sort is stable, and puts NaN first") {
  const auto x = vector_of({1, 3, not_a_number, 1, 3});
  CHECK(holds(sort(x, descending), {not_a_number, 3, 3, 1, 1}));
  CHECK(holds(argsort(x, descending), {2, 1, 4, 0, 3}));
  CHECK(matches(argsort<0>(upload<2>(counting({5000, 1})), descending), ref::flip<0>(counting({5000, 1}))));
  CHECK(holds(sort(vector_of({}), descending), {}));
}

}  // namespace
}  // namespace test::ops_statistics
