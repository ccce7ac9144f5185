// A bad index or a failed check throws from its own statement, says the same on both devices, and harms nothing.
#include "support/faults.hpp"

#include "support/indexing.hpp"
#include "support/layouts.hpp"

namespace test::tensor_faults {
namespace {

using Vector = Tensor<Device, 1>;
using Matrix = Tensor<Device, 2>;
using Indices = Tensor<Device, 1, std::int64_t>;

DEVICE_TEST("a bad lookup is blamed and not the product that follows it") {
  const auto table = upload<2>(counting({10, 20}));
  const auto w = upload<1>(Array({20}, 1));
  Indices ids = {0, 1, 2, -1};
  std::string lookup;
  const auto product = [&] {
    const auto rows = (lookup = this_line(), take(table, ids));
    return Vector(sum<-1>(rows * w));
  };

  const auto error = require_throws_from<IndexError>(lookup, product);
  CHECK(reports(error, -1, 10, 3));
  CHECK(message_of(error) == "take: index -1 at position 3 is out of range for axis 0 of size 10");

  ids = Indices{0, 1, 2, 9};
  CHECK(holds(product(), {190, 590, 990, 3790}));
}

DEVICE_TEST("whatever evaluates a bad lookup throws and blames the call that built it") {
  const Vector x = {1, 2, 3};
  std::string built;
  const auto e = (built = this_line(), take(x, Indices{3}));
  Vector y(Shape{1});
  require_throws_from<IndexError>(built, [&] { y = e; });
  require_throws_from<IndexError>(built, [&] { copy(y, e); });
  require_throws_from<IndexError>(built, [&] { const Tensor z = e; });
  require_throws_from<IndexError>(built, [&] { static_cast<void>(item(e)); });
  require_throws_from<IndexError>(built, [&] { static_cast<void>(to_vector(e)); });
  require_throws_from<IndexError>(built, [&] { static_cast<void>(to<cpu>(e)); });
  require_throws_from<IndexError>(built, [&] { static_cast<void>(printed(e)); });
}

DEVICE_TEST("of two lookups in a statement the bad one is blamed") {
  const Vector x = {1, 2, 3};
  const Indices good = {0, 1};
  const Indices bad = {0, 7};
  std::string line;
  const auto sound = take(x, good);
  const auto broken = (line = this_line(), take(x, bad));
  CHECK(reports(require_throws_from<IndexError>(line, [&] { const Vector y = sound + broken; }), 7, 3, 1));
  CHECK(reports(require_throws_from<IndexError>(line, [&] { const Vector y = broken + sound; }), 7, 3, 1));
}

DEVICE_TEST("an index is reported whole however far out it is") {
  const Vector x = {1, 2, 3};
  using Limits = std::numeric_limits<std::int64_t>;
  for (const auto index : Sizes{3, -1, std::int64_t{1} << 32, Limits::max(), Limits::min()}) {
    const Indices ids = {2, index};
    CHECK(reports(require_throws_here<IndexError>([&] { const Vector y = take(x, ids); }), index, 3, 1));
  }

  const Vector empty(Shape{0});
  const Indices zero = {0};
  CHECK(reports(require_throws_here<IndexError>([&] { const Vector y = take(empty, zero); }), 0, 0, 0));

  const Vector wide(Shape{300});
  const Tensor<Device, 1, std::int8_t> narrow = {127, -1};
  CHECK(reports(require_throws_here<IndexError>([&] { const Vector y = take(wide, narrow); }), -1, 300, 1));
}

DEVICE_TEST("the first of many bad indices is reported") {
  for (const auto& sizes : {Sizes{2'000'003, 1}, Sizes{300'007, 3}, Sizes{20'011, 256}}) {
    CAPTURE(sizes);
    const auto first = sizes[0] / 3;
    auto host = indices_below(50, {sizes[0]});
    for (auto i = first; i < sizes[0]; i += 11) host.values[i] = static_cast<double>(i % 2 == 0 ? i : -i);
    const auto index = static_cast<std::int64_t>(host.values[first]);
    const auto ids = upload<1, std::int64_t>(host);
    const Matrix table(Shape{50, sizes[1]});
    Matrix y(to_shape<2>(sizes));
    CHECK(reports(require_throws_here<IndexError>([&] { y = take(table, ids); }), index, 50, first));
    CHECK(reports(require_throws_here<IndexError>([&] { y = flip<0>(take(table, ids)); }), index, 50, first));
    CHECK(reports(require_throws_here<IndexError>([&] { y[0] = sum<0>(take(table, ids)); }), index, 50, first));
  }
}

DEVICE_TEST("a position is flat in the indices whatever their layout") {
  auto host = indices_below(6, {4, 5});
  host.values[8] = 6;
  host.values[10] = 9;
  const Matrix x(Shape{4, 6});
  for (const auto layout : all_layouts) {
    CAPTURE(name_of(layout));
    const auto ids = Placed<2, std::int32_t>(host, layout).cview();
    const auto whole = require_throws_here<IndexError>([&] { const Tensor y = take<1>(x, ids); });
    CHECK(message_of(whole) == "take: index 6 at position 8 is out of range for axis 1 of size 6");
    const auto along = require_throws_here<IndexError>([&] { const Tensor y = take_along<1>(x, ids); });
    CHECK(message_of(along) == "take_along: index 6 at position 8 is out of range for axis 1 of size 6");
  }
}

DEVICE_TEST("one_hot and cross_entropy check their labels") {
  for (const auto& sizes : {Sizes{4, 3}, Sizes{64, 256}, Sizes{4, 200'003}}) {
    for (const auto label : Sizes{-1, sizes[1]}) {
      CAPTURE(sizes, label);
      auto host = indices_below(sizes[1], {sizes[0]});
      host.values[2] = host.values[3] = static_cast<double>(label);
      const auto labels = upload<1, std::int64_t>(host);
      const Matrix logits(to_shape<2>(sizes));
      const auto rest = ": index " + std::to_string(label) + " at position 2 is out of range";

      const auto hot = require_throws_here<IndexError>([&] { const Tensor y = one_hot(labels, sizes[1]); });
      CHECK(reports(hot, label, sizes[1], 2));
      CHECK(message_of(hot).starts_with("one_hot" + rest));
      const auto loss = require_throws_here<IndexError>([&] { const Tensor y = cross_entropy(logits, labels); });
      CHECK(reports(loss, label, sizes[1], 2));
      CHECK(message_of(loss).starts_with("cross_entropy" + rest));
    }
  }
}

DEVICE_TEST("a failed check gives its message and the first position") {
  for (const std::int64_t first : {3, 777'777}) {
    Array host({2 * first + 5}, 1);
    for (auto i = first; i < host.size(0); i += 2) host.values[i] = i == first ? not_a_number : -1;
    const auto x = upload<1>(host);
    const auto error = require_throws_here<CheckError>([&] { const Vector y = check(x, x > 0, "not positive"); });
    CHECK(error.position() == first);
    CHECK(message_of(error) == "check: not positive at position " + std::to_string(first));
  }
}

DEVICE_TEST("a check broadcasts") {
  const Vector x = {1, 2, 3};
  Tensor<Device, 2, bool> allowed = {{true}, {true}};
  CHECK(holds(check(x, allowed, "barred"), {1, 2, 3, 1, 2, 3}));
  allowed = Tensor<Device, 2, bool>{{true}, {false}};
  CHECK(require_throws_here<CheckError>([&] { const Matrix y = check(x, allowed, "barred"); }).position() == 3);
}

DEVICE_TEST("a lookup or check on the untaken side of a where never faults") {
  for (const std::int64_t count : {7, 100'003}) {
    const auto host = indices_below(8, {count}) - 3;
    const auto ids = upload<1, std::int64_t>(host);
    const auto x = upload<1>(counting({5}));
    const auto want = ref::map(host, [](double id) { return id >= 0 ? id : -9; });
    CHECK(matches(where(ids >= 0, take(x, ids), -9), want));
    CHECK(matches(where(ids < 0, -9, check(ids, ids >= 0, "negative")), want));
  }
  const Vector x = {1, 2, 3};
  const Indices ids = {-1, 0, 5};
  const auto error = require_throws_here<IndexError>([&] { const Vector y = where(ids >= 0, take(x, ids), -9); });
  CHECK(reports(error, 5, 3, 2));
}

DEVICE_TEST("the spare lanes of a lookup or check never fault") {
  const auto x = upload<1>(counting({5}));
  for (const std::int64_t count : {1, 3, 5, 17, 31, 33, 1031}) {
    const auto host = indices_below(4, {count}) + 1;
    for (const auto layout : all_layouts) {
      CAPTURE(count, name_of(layout));
      const auto ids = Placed<1, std::int64_t>(host, layout).cview();  // The guard values would be bad indices.
      CHECK(matches(take(x, ids), host));
      CHECK(matches(sum(take(x, ids - 1) + check(ids, ids > 0 && ids < 5, "out")), ref::sum<>(host * 2 - 1)));
    }
  }
}

DEVICE_TEST("a bad lookup writes nothing outside its destination") {
  const Matrix table(Shape{10, 20});
  const Indices ids = {0, 1000, -1000};
  auto y = upload<2>(Array({5, 20}, 1));
  require_throws_here<IndexError>([&] { slice<0>(y, 1, 4) = take(table, ids); });
  const auto after = download(y);
  CHECK(compare_arrays(ref::slice<0>(after, 0, 5, 4), Array({2, 20}, 1)));
}

DEVICE_TEST("an update with a bad index leaves its destination unchanged") {
  for (const auto& sizes : {Sizes{5, 3}, Sizes{20'011, 130}}) {
    CAPTURE(sizes);
    auto host = indices_below(sizes[0], {sizes[0]});
    host.values.back() = -1;
    const auto ids = upload<1, std::int64_t>(host);
    const auto table = upload<2>(fine(sizes));
    auto y = upload<2>(counting(sizes));
    const auto fail_each_way = [&](const auto& run) {
      require_throws_here<IndexError>([&] { run([&] { y += take(table, ids); }); });
      require_throws_here<IndexError>([&] { run([&] { y += take(y, ids); }); });  // These two need a temporary.
      require_throws_here<IndexError>([&] { run([&] { y = take(y, ids); }); });
      CHECK(matches(y, counting(sizes)));
    };
    fail_each_way([](const auto& statement) { statement(); });
    fail_each_way([](const auto& statement) { deferred(statement); });
  }
}

DEVICE_TEST("a statement waits once if it can fault and otherwise never") {
  const Matrix table(Shape{10, 20});
  const Indices good = {0, 9};
  const Indices bad = {0, 10};
  Matrix y(Shape{2, 20});
  CHECK(cost_of([&] { y = take(table, good); }).waits == one_wait);
  CHECK(cost_of([&] { y += take(table, good); }).waits == one_wait);
  CHECK(cost_of([&] { require_throws_here<IndexError>([&] { y = take(table, bad); }); }).waits == one_wait);
  CHECK(cost_of([&] { y += y; }).waits == 0);
  CHECK(cost_of([&] { static_cast<void>(take(table, bad)); }) == no_work);
}

DEVICE_TEST("a reduction on the untaken side of a where does not fault") {
  const Tensor<Device, 1> table = {1, 2, 3};
  const Tensor<Device, 2, std::int64_t> ids = {{0, 1}, {-1, -1}, {2, 2}};
  const auto bags = [&](const Tensor<Device, 2, bool>& skipped) {
    return where(skipped, 9, sum<1>(take(table, ids), keepdims));
  };
  CHECK(holds(bags({{false}, {true}, {false}}), {3, 9, 6}));
  CHECK(holds(bags({{true}}), {9, 9, 9}));
  CHECK_THROWS_AS(to_vector(bags({{true}, {false}, {true}})), IndexError);
  CHECK_THROWS_AS(to_vector(bags({{false, false}, {true, false}, {false, false}})), IndexError);

  const auto valid = all<1>(ids >= 0, keepdims);
  CHECK(holds(where(valid, softmax(take(table, ids)), 0), {0.26894142, 0.73105858, 0, 0, 0.5, 0.5}, {1e-6, 0}));
}

}  // namespace
}  // namespace test::tensor_faults
