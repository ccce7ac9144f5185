// The values of lookups with good indices, and that they fuse.
#include "support/indexing.hpp"

#include "support/faults.hpp"
#include "support/sweep.hpp"

namespace test::ops_indexing {
namespace {

using Matrix = Tensor<Device, 2>;
using Indices = Tensor<Device, 1, std::int64_t>;

/// Checks `destination = lookup(x, indices)` with each of the three in many layouts.
template <int Rank, int IndexRank, class Index = std::int64_t, class Lookup>
void check_lookup(const Lookup& lookup, const Array& x, const Array& indices, const Array& want,
                  Tolerance tolerance = exact) {
  INFO("shape " << text_of(x.sizes) << " at indices of shape " << text_of(indices.sizes));
  for (const auto& layouts : arrangements(want.values.size() > x.values.size() ? want.sizes : x.sizes)) {
    CAPTURE(name_of(layouts.first), name_of(layouts.others), name_of(layouts.destination));
    const auto e =
        lookup(Placed<Rank>(x, layouts.first).cview(), Placed<IndexRank, Index>(indices, layouts.others).cview());
    REQUIRE(extents(e) == want.sizes);
    Placed<std::remove_const_t<decltype(e)>::rank> destination(want.sizes, layouts.destination);
    destination.view() = e;
    REQUIRE(destination.contains(want, tolerance));
  }
}

template <int Axis, int Rank, int IndexRank, class Index = std::int64_t>
void check_take(const Sizes& sizes, const Sizes& index_sizes) {
  constexpr int axis = Axis < 0 ? Axis + Rank : Axis;
  const auto x = fine(sizes);
  const auto indices = indices_below(sizes[axis], index_sizes);
  check_lookup<Rank, IndexRank, Index>([](const auto& e, const auto& i) { return take<Axis>(e, i); }, x, indices,
                                       taken(x, axis, indices));
}

template <int Axis>
void check_take_along(const Sizes& sizes, const Sizes& index_sizes) {
  constexpr int axis = Axis < 0 ? Axis + 2 : Axis;
  const auto x = fine(sizes);
  const auto indices = indices_below(sizes[axis], index_sizes);
  check_lookup<2, 2>([](const auto& e, const auto& i) { return take_along<Axis>(e, i); }, x, indices,
                     taken_along(x, axis, indices));
}

DEVICE_TEST("take picks rows or columns at every shape and layout") {
  for (const auto& sizes : medium_matrices()) {
    check_take<0, 2, 1>(sizes, {sizes[0] + 2});
    check_take<-1, 2, 1>(sizes, {sizes[1] + 2});
  }
}

DEVICE_TEST("take gives an empty result for no indices or empty rows") {
  check_take<0, 2, 1>({5, 3}, {0});
  check_take<0, 2, 1>({0, 3}, {0});
  check_take<0, 2, 1>({5, 0}, {4});
  check_take<-1, 2, 1>({5, 3}, {0});
}

DEVICE_TEST("the axes of the indices replace the axis taken from") {
  for (const auto& sizes : {Sizes{1, 1}, Sizes{5, 3}, Sizes{33, 64}, Sizes{9, 1031}}) {
    check_take<0, 2, 0>(sizes, {});
    check_take<0, 2, 2>(sizes, {3, 17});
  }
  for (const auto& sizes : {Sizes{1, 7, 1}, Sizes{3, 5, 7}, Sizes{4, 8, 16}, Sizes{2, 1031, 3}, Sizes{64, 48, 196}}) {
    check_take<1, 3, 2>(sizes, {2, 5});
  }
}

DEVICE_TEST("indices may have any integer type") {
  for (const std::int64_t count : {1, 37, 4099}) {
    check_take<0, 1, 1, std::int8_t>({128}, {count});
    check_take<0, 1, 1, std::uint8_t>({256}, {count});
    check_take<0, 1, 1, std::int32_t>({70'001}, {count});
  }
}

DEVICE_TEST("take reaches positions past 2^32 without storing them") {
  constexpr std::int64_t far = (std::int64_t{1} << 32) + 3;
  const Indices indices = {far, 0, far - 4};
  CHECK(to_vector(take(arange<Device>(far + 1), indices)) == Sizes{far, 0, far - 4});
}

DEVICE_TEST("take fuses with what it reads and with what reads it") {
  for (const auto& sizes : {Sizes{5, 3}, Sizes{64, 256}, Sizes{1031, 130}}) {
    CAPTURE(sizes);
    const auto host = coarse(sizes);
    const auto host_bias = coarse({sizes[1]}, 2);
    const auto host_indices = indices_below(sizes[0] - 1, {sizes[0]});
    const auto x = upload<2>(host);
    const auto bias = upload<1>(host_bias);
    const auto indices = upload<1, std::int64_t>(host_indices);
    const auto rows = taken(host, 0, host_indices);
    Matrix y(x.shape());

    CHECK(cost_of([&] { y = take(x, indices); }) == one_checked_kernel);
    CHECK(matches(y, rows));

    CHECK(cost_of([&] { y = take(x * 2 + bias, indices + 1) - x; }) == one_checked_kernel);
    CHECK(matches(y, taken(host * 2 + host_bias, 0, host_indices + 1) - host));

    CHECK(cost_of([&] { y = take(take(x, indices), indices); }) == one_checked_kernel);
    CHECK(matches(y, taken(rows, 0, host_indices)));

    CHECK(cost_of([&] { y = take(x, take(indices, indices)); }) == one_checked_kernel);
    CHECK(matches(y, taken(rows, 0, host_indices)));

    Tensor<Device, 1> totals(indices.shape());
    CHECK(cost_of([&] { totals = sum<-1>(take(x, indices)); }) == one_checked_kernel);
    CHECK(matches(totals, ref::sum<-1>(rows)));
  }
}

DEVICE_TEST("shape functions apply to a take") {
  const auto host = fine({37, 20});
  const auto host_indices = indices_below(37, {50});
  const auto rows = taken(host, 0, host_indices);
  const auto e = take(upload<2>(host), upload<1, std::int64_t>(host_indices));
  CHECK(matches(transpose(e), ref::transpose(rows)));
  CHECK(matches(flip<0>(e), ref::flip<0>(rows)));
  CHECK(matches(flip<1>(e), ref::flip<1>(rows)));
  CHECK(matches(slice<0>(e, 3, 41, 4), ref::slice<0>(rows, 3, 41, 4)));
  CHECK(matches(slice<1>(e, 1, 18), ref::slice<1>(rows, 1, 18)));
  CHECK(matches(e[7], taken(rows, 0, 7)));
}

DEVICE_TEST("take reads reductions and is read by them") {
  for (const auto& sizes : {Sizes{1, 1}, Sizes{13, 17}, Sizes{3, 4099}, Sizes{5000, 130}, Sizes{30'011, 3}}) {
    const auto x = coarse(sizes);
    const auto indices = indices_below(sizes[0], {sizes[0] + 2});
    check_lookup<2, 1>([](const auto& e, const auto& i) { return take(sum<1>(e), i); }, x, indices,
                       taken(ref::sum<1>(x), 0, indices));
    check_lookup<2, 1>([](const auto& e, const auto& i) { return sum<0>(take(e, i)); }, x, indices,
                       ref::sum<0>(taken(x, 0, indices)));
  }
}

DEVICE_TEST("a tensor may be permuted in place") {
  for (const auto& sizes : {Sizes{5, 3}, Sizes{20'011, 130}}) {
    const auto host = counting(sizes);
    const auto rows = static_cast<double>(sizes[0]);
    const auto permutation = ref::map(counting({sizes[0]}), [&](double i) { return std::fmod(7 * i + 3, rows); });
    auto x = upload<2>(host);
    x = take(x, upload<1, std::int64_t>(permutation));
    CHECK(matches(x, taken(host, 0, permutation)));
  }
}

DEVICE_TEST("take_along picks from each row or column") {
  for (const auto& sizes : medium_matrices()) {
    check_take_along<-1>(sizes, {sizes[0], 3});
    check_take_along<0>(sizes, {3, sizes[1]});
  }
}

DEVICE_TEST("take_along broadcasts the other axes") {
  check_take_along<-1>({6, 9}, {1, 4});
  check_take_along<-1>({1, 9}, {6, 4});
  check_take_along<0>({6, 9}, {4, 1});

  const Matrix x(Shape{6, 9});
  const Tensor<Device, 2, std::int64_t> indices(Shape{5, 4});
  require_throws_here<ShapeError>([&] { static_cast<void>(take_along<1>(x, indices).shape()); });
}

DEVICE_TEST("take_along undoes argmax") {
  const auto host = fine({129, 70});
  const auto x = upload<2>(host);
  CHECK(matches(take_along<1>(x, argmax<1>(x, keepdims)), ref::max<1>(host, true)));
}

DEVICE_TEST("one_hot adds a last axis of bool") {
  const Tensor<Device, 2, std::int32_t> labels = {{2, 0}, {1, 2}};
  CHECK(has_type<bool>(one_hot(labels, 3)));
  CHECK(extents(one_hot(labels, 3)) == Sizes{2, 2, 3});
  CHECK(holds(one_hot(labels, 3), {0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 0, 1}));

  for (const std::int64_t classes : {1, 10, 16, 1031}) {
    const auto host = indices_below(classes, {7, 33});
    auto column = host;
    column.sizes.push_back(1);
    const auto want = ref::zip(column, counting({classes}), [](double a, double b) { return a == b ? 1.0 : 0.0; });
    CHECK(matches(one_hot(upload<2, std::int32_t>(host), classes), want));
  }
}

Array losses(const Array& logits, const Array& labels) {
  auto column = labels;
  column.sizes.push_back(1);
  return ref::logsumexp<-1>(logits) - ref::sum<-1>(taken_along(logits, logits.rank() - 1, column));
}

DEVICE_TEST("cross_entropy gives one loss a row") {
  for (const auto& sizes : matrices()) {
    const auto logits = fine(sizes);
    const auto labels = indices_below(sizes[1], {sizes[0]});
    check_lookup<2, 1>([](const auto& x, const auto& i) { return cross_entropy(x, i); }, logits, labels,
                       losses(logits, labels), accumulated);
  }
  const auto logits = fine({3, 5, 70});
  const auto labels = indices_below(70, {3, 5});
  CHECK(
      matches(cross_entropy(upload<3>(logits), upload<2, std::int32_t>(labels)), losses(logits, labels), accumulated));
}

DEVICE_TEST("16-bit rows are reduced beside 64-bit indices") {
  for (const auto& sizes : {Sizes{300, 3}, Sizes{9, 40}, Sizes{5, 1001}, Sizes{3, 4096}}) {
    CAPTURE(sizes);
    const auto host = coarse(sizes);
    const auto x = upload<2, f16>(host);
    const auto labels = indices_below(sizes[1], {sizes[0]});
    CHECK(matches(cross_entropy(x, upload<1, std::int64_t>(labels)), losses(host, labels), {1e-3, 1e-3}));
    const auto picks = indices_below(sizes[1], sizes);
    CHECK(matches(x + take_along<1>(x, upload<2, std::int64_t>(picks)) - max<1>(x, keepdims),
                  host + taken_along(host, 1, picks) - ref::max<1>(host, keepdims)));
  }
}

DEVICE_TEST("cross_entropy is one kernel") {
  for (const auto& sizes : {Sizes{2, 3}, Sizes{64, 256}, Sizes{500, 1000}, Sizes{100'003, 3}}) {
    CAPTURE(sizes);
    const Matrix logits(to_shape<2>(sizes));
    const Indices labels(Shape{sizes[0]});
    Tensor<Device, 1> loss(labels.shape());
    CHECK(cost_of([&] { loss = cross_entropy(logits, labels); }) == one_checked_kernel);
  }
}

DEVICE_TEST("cross_entropy takes huge and masked logits") {
  auto logits = array_of({1000, 0, -1000, 1000, 0, -1000, 0, -inf, 0, 0, -inf, 0});
  logits.sizes = {4, 3};
  CHECK(holds(cross_entropy(upload<2>(logits), Indices{0, 2, 0, 1}), {0, 2000, std::log(2.0), inf}, rounding));
}

DEVICE_TEST("a check that passes yields its operand") {
  const Matrix x = {{1, 2, 3}, {4, 5, 6}};
  Matrix y(x.shape());
  CHECK(cost_of([&] { y = 2 * check(x, x > 0, "must be positive"); }) == one_checked_kernel);
  CHECK(holds(y, {2, 4, 6, 8, 10, 12}));
}

DEVICE_TEST("no index is in range for a reduction with no rows") {
  const Tensor<Device, 2> x(Shape{0, 3});
  const Tensor<Device, 1, std::int64_t> index = {0};
  CHECK(require_throws_here<IndexError>([&] { eval(take(sum<1>(x), index)); }).bound() == 0);
}

struct DivideTwoBy {
  WEFT_FN int operator()(int divisor) const { return 2 / divisor; }
};

DEVICE_TEST("a lookup that is not taken does not compute its index") {
  const Tensor<Device, 2> table = {{1, 1, 1, 1, 1}, {2, 2, 2, 2, 2}, {3, 3, 3, 3, 3}};
  const Tensor<Device, 1, int> divisors = {1, 0, 2};
  const Tensor<Device, 2> rows =
      where(unsqueeze<1>(divisors) != 0, take(table, elementwise(DivideTwoBy{}, divisors)), 0);
  CHECK(to_vector(rows) == std::vector<float>{3, 3, 3, 3, 3, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2});
}

}  // namespace
}  // namespace test::ops_indexing
