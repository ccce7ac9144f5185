// The scatters write where the lookups read, or write nothing.
#include "support/faults.hpp"
#include "support/indexing.hpp"
#include "support/sweep.hpp"

namespace test::tensor_scatter {
namespace {

using Vector = Tensor<Device, 1>;
using Indices = Tensor<Device, 1, std::int64_t>;

/// Checks `statement(destination, indices, source)`, which should write a matrix's flat `positions`, in many layouts.
template <int IndexRank, int SourceRank, class Statement>
void check_scatter(const Statement& statement, const Sizes& sizes, const Array& indices, const Array& positions,
                   const Sizes& source_sizes, bool add = false) {
  INFO(text_of(source_sizes) << " into " << text_of(sizes) << " at indices of shape " << text_of(indices.sizes));
  const auto before = coarse(sizes);
  const auto source = add ? coarse(source_sizes, 2) : fine(source_sizes, 2);
  const auto want = scattered(before, positions, source, add);
  for (const auto& layouts : arrangements(sizes)) {
    CAPTURE(name_of(layouts.first), name_of(layouts.others), name_of(layouts.destination));
    Placed<2> destination(before, layouts.destination);
    statement(destination.view(), Placed<IndexRank, std::int64_t>(indices, layouts.others).cview(),
              Placed<SourceRank>(source, layouts.first).cview());
    REQUIRE(destination.contains(want));
  }
}

/// Scatters, then adds, `count` slices. Some indices repeat and some never come.
template <int Axis>
void check_slices(const Sizes& sizes, std::int64_t count, const Sizes& source_sizes) {
  constexpr int axis = Axis < 0 ? Axis + 2 : Axis;
  const auto indices = indices_below(sizes[axis], {count});
  const auto positions = taken(counting(sizes), axis, indices);
  check_scatter<1, 2>([](auto y, const auto& i, const auto& x) { scatter<Axis>(y, i, x); }, sizes, indices, positions,
                      source_sizes);
  check_scatter<1, 2>([](auto y, const auto& i, const auto& x) { scatter_add<Axis>(y, i, x); }, sizes, indices,
                      positions, source_sizes, true);
}

template <int Axis>
void check_along(const Sizes& sizes, const Sizes& index_sizes, const Sizes& source_sizes) {
  const auto indices = indices_below(sizes[Axis], index_sizes);
  check_scatter<2, 2>([](auto y, const auto& i, const auto& x) { scatter_along<Axis>(y, i, x); }, sizes, indices,
                      taken_along(counting(sizes), Axis, indices), source_sizes);
}

DEVICE_TEST("scatter and scatter_add write rows or columns at every shape and layout") {
  for (const auto& sizes : medium_matrices()) {
    check_slices<0>(sizes, sizes[0] + 2, {sizes[0] + 2, sizes[1]});
    check_slices<-1>(sizes, sizes[1] + 2, {sizes[0], sizes[1] + 2});
  }
  check_slices<0>({5, 3}, 0, {0, 3});
  check_slices<0>({5, 0}, 4, {4, 0});
}

DEVICE_TEST("scatter_along writes in each row or column") {
  for (const auto& sizes : medium_matrices()) {
    check_along<1>(sizes, {sizes[0], 4}, {sizes[0], 4});
    check_along<0>(sizes, {4, sizes[1]}, {4, sizes[1]});
  }
  check_along<1>({6, 9}, {1, 4}, {6, 4});
}

DEVICE_TEST("the source of a scatter broadcasts") {
  check_slices<0>({9, 20}, 6, {1, 20});
  check_slices<0>({9, 20}, 6, {6, 1});
  check_slices<-1>({9, 20}, 6, {1, 1});
  check_along<1>({9, 20}, {9, 3}, {9, 1});

  Vector y(Shape{4});
  scatter(y, Indices{3, 1}, 7);
  CHECK(holds(y, {0, 7, 0, 7}));
  const Indices two = {0, 1};
  const Vector three = {1, 2, 3};
  require_throws_here<ShapeError>([&] { scatter(y, two, three); });
}

DEVICE_TEST("scatter takes a matrix of indices") {
  const auto indices = indices_below(11, {3, 5});
  check_scatter<2, 3>([](auto y, const auto& i, const auto& x) { scatter(y, i, x); }, {11, 6}, indices,
                      taken(counting({11, 6}), 0, indices), {3, 5, 6});
}

DEVICE_TEST("the last of repeated indices wins") {
  for (const std::int64_t count : {10, 3'000'017}) {
    for (const std::int64_t size : {1, 3, 1000}) {
      CAPTURE(count, size);
      const auto indices = indices_below(size, {count});
      Vector y(Shape{size});
      scatter(y, upload<1, std::int64_t>(indices), upload<1>(counting({count})));
      CHECK(matches(y, scattered(Array({size}, 0), indices, counting({count}))));
    }
  }
  check_slices<0>({3, 130}, 5000, {5000, 130});
  check_along<1>({3, 5}, {3, 20'011}, {3, 20'011});
}

DEVICE_TEST("of repeats on two axes, the last in row-major order wins") {
  // Read by columns, as their memory lies, these would leave 2 in the first place.
  const Tensor<Device, 2, std::int64_t> indices = {{1, 0}, {0, 1}, {2, 2}};
  const Tensor<Device, 2> source = {{9, 3}, {2, 1}, {9, 7}};
  Vector y(Shape{3});
  scatter(y, transpose(indices), transpose(source));
  CHECK(holds(y, {3, 1, 7}));
  Tensor<Device, 2> row(Shape{1, 3});
  scatter_along<1>(row, transpose(indices), transpose(source));
  CHECK(holds(row, {3, 1, 7}));
}

DEVICE_TEST("scatter_add adds every repeat") {
  Vector y(Shape{3});
  scatter_add(y, Indices{2, 0, 2, 2}, Vector{1, 10, 100, 1000});
  CHECK(holds(y, {10, 0, 1101}));

  const auto indices = indices_below(7, {3'000'017});
  Indices counts(Shape{7});
  scatter_add(counts, upload<1, std::int64_t>(indices), 1);
  CHECK(matches(counts, scattered(Array({7}, 0), indices, 1, true)));
}

DEVICE_TEST("scatter_add on f16 rounds once") {
  Tensor<Device, 1, f16> y(Shape{3});
  scatter_add(y, upload<1, std::int64_t>(Array({5000}, 1)), upload<1, f16>(Array({5000}, 1)));
  CHECK(holds(y, {0, 5000, 0}));  // One rounding an addition would stop at 2048.
}

DEVICE_TEST("a scatter reads its source and indices before it writes") {
  for (const std::int64_t size : {5, 1'000'003}) {
    CAPTURE(size);
    const auto before = counting({size});
    const auto host = indices_below(size, {size});
    auto indices = upload<1, std::int64_t>(host);

    auto x = upload<1>(before);
    scatter(x, indices, x);
    CHECK(matches(x, scattered(before, host, before)));

    x = upload<1>(before);
    scatter_add(x, indices, x);
    CHECK(matches(x, scattered(before, host, before, true)));

    scatter(indices, indices, arange<Device>(size));
    CHECK(matches(indices, scattered(host, host, before)));
  }
}

DEVICE_TEST("a scatter with a bad index names the first and writes nothing") {
  for (const std::int64_t count : {10, 1'000'003}) {
    auto host = indices_below(100, {count});
    host.values[count - 3] = 100;
    host.values[count - 1] = -1;
    const auto indices = upload<1, std::int64_t>(host);
    const auto source = upload<1>(fine({count}));
    auto y = upload<1>(counting({100}));
    const auto rest =
        ": index 100 at position " + std::to_string(count - 3) + " is out of range for axis 0 of size 100";

    const auto written = require_throws_here<IndexError>([&] { scatter(y, indices, source); });
    CHECK(reports(written, 100, 100, count - 3));
    CHECK(message_of(written) == "scatter" + rest);
    const auto added = require_throws_here<IndexError>([&] { scatter_add(y, indices, source); });
    CHECK(message_of(added) == "scatter_add" + rest);
    const auto along = require_throws_here<IndexError>([&] { scatter_along<0>(y, indices, source); });
    CHECK(message_of(along) == "scatter_along" + rest);
    CHECK(matches(y, counting({100})));
  }
}

DEVICE_TEST("a scatter of rows with a bad index writes nothing, even when deferred") {
  const auto source = upload<2>(fine({3, 70}));
  const Indices bad = {1, 4, 0};
  auto y = upload<2>(counting({4, 70}));
  const auto error = require_throws_here<IndexError>([&] { scatter(y, bad, source); });
  CHECK(reports(error, 4, 4, 1));
  CHECK_THROWS_AS(deferred([&] { scatter(y, bad, source); }), IndexError);
  CHECK(matches(y, counting({4, 70})));
}

DEVICE_TEST("deferred scatters write nothing, whether an index, its lookup or the source fails") {
  const Tensor<Device, 2> source = {{10, 20}, {30, 40}};
  const Indices good = {0, 1}, bad = {0, -1};
  for (const std::int64_t rows : {2, 100}) {  // all are named, or few
    CAPTURE(rows);
    Tensor<Device, 2> y(Shape{rows, 2});
    const auto scatters = [&] {
      scatter(y, good, source);
      scatter(y, bad, source + 1);
      scatter(y, take(good, bad), source + 2);
      scatter(y, good, take(source, bad) + 3);
    };
    CHECK_THROWS_AS(deferred(scatters), IndexError);
    CHECK(holds(slice<0>(y, 0, 2), {10, 20, 30, 40}));
    CHECK(item(sum(y)) == 100);
  }
}

DEVICE_TEST("the last of repeated indices wins when they are a lookup") {
  const Tensor<Device, 2> source = {{1, 2}, {4, 8}, {16, 32}};
  const Indices names = {1, 0}, picks = {0, 1, 0}, bad = {0, 2, 1};
  for (const std::int64_t rows : {2, 100}) {
    CAPTURE(rows);
    Tensor<Device, 2> y(Shape{rows, 2});
    scatter(y, take(names, picks), source);
    const auto error = require_throws_here<IndexError>([&] { scatter(y, take(names, bad), source + 1); });
    CHECK(reports(error, 2, 2, 1));
    CHECK(reports(require_throws_here<IndexError>([&] { scatter(y, take(names, picks) * rows, source); }), rows, rows,
                  0));
    CHECK(holds(slice<0>(y, 0, 2), {4, 8, 16, 32}));
    CHECK(item(sum(y)) == 60);
  }
}

DEVICE_TEST("scatters of many values write all or nothing") {
  constexpr std::int64_t width = on_gpu ? 1'400'001 : 1401;  // so that the indices are worked out apart
  const auto host = coarse({3, width});
  const auto source = upload<2>(host);
  const Indices good = {2, 0, 2}, bad = {1, 4, 0};
  const auto positions = taken(counting({4, width}), 0, download(good));
  Tensor<Device, 2> y(Shape{4, width});
  const auto scatters = [&] {
    scatter(y, good, source);
    scatter(y, bad, source);
    scatter_add(y, good, source);
    scatter_add(y, bad, source);
    scatter(y, take(good, bad), source);
  };
  CHECK_THROWS_AS(deferred(scatters), IndexError);
  CHECK(reports(require_throws_here<IndexError>([&] { scatter_add(y, bad, source); }), 4, 4, 1));
  CHECK(matches(y, scattered(scattered(Array({4, width}, 0), positions, host), positions, host, true)));
}

DEVICE_TEST("repeated indices of one byte touch no other row") {
  Tensor<Device, 2> y(Shape{300, 2});
  scatter(y, Tensor<Device, 1, std::uint8_t>{255, 1, 1}, Tensor<Device, 2>{{1, 2}, {4, 8}, {16, 32}});
  CHECK(holds(y[1], {16, 32}));
  CHECK(holds(y[255], {1, 2}));
  CHECK(item(sum(y)) == 51);
}

DEVICE_TEST("a scatter whose source faults writes nothing") {
  Vector y = {1, 2, 3};
  const Vector x = {10, 20};
  const Indices indices = {0, 1, 2};
  const auto error = require_throws_here<IndexError>([&] { scatter_add(y, indices, take(x, indices)); });
  CHECK(message_of(error).starts_with("take: index 2 at position 2"));
  CHECK(holds(y, {1, 2, 3}));
}

DEVICE_TEST("a scatter waits once and makes expressions stale") {
  Vector y = {1, 2, 3};
  const Indices indices = {2, 0};
  const Vector source = {5, 6};
  const auto e = y + y;
  CHECK(cost_of([&] { scatter(y, indices, source); }).waits == one_wait);
  CHECK(cost_of([&] { scatter_add(y, indices, source); }).waits == one_wait);
  CHECK(holds(y, {12, 2, 10}));
  CHECK_THROWS_AS(to_vector(e), Error);
}

}  // namespace
}  // namespace test::tensor_scatter
