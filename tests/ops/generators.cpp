// The expressions that are computed from indices: full and its variants, arange, linspace and eye; and meshgrid, tril
// and triu.
#include "support/test.hpp"

namespace test::ops_generators {
namespace {

DEVICE_TEST("generators are float except for arange") {
  CHECK(has_type<float>(full<Device>(Shape{2}, 1)));
  CHECK(has_type<float>(linspace<Device>(0, 1, 2)));
  CHECK(has_type<float>(eye<Device>(2)));
  CHECK(has_type<std::int64_t>(arange<Device>(2)));
  CHECK(has_type<double>(linspace<Device, double>(0, 1, 2)));
  CHECK(has_type<std::int32_t>(arange<Device, std::int32_t>(2)));
}

DEVICE_TEST("full repeats one value") {
  CHECK(matches(full<Device>(Shape{2, 3}, 2.5), Array({2, 3}, 2.5)));
  CHECK(matches(full<Device, std::uint8_t>(Shape{37}, 200), Array({37}, 200)));
}

DEVICE_TEST("zeros and ones default to float") {
  CHECK(has_type<float>(zeros<Device>(Shape{2})));
  CHECK(has_type<float>(ones<Device>(Shape{2})));
  CHECK(has_type<c64>(ones<Device, c64>(Shape{2})));
  CHECK(matches(zeros<Device>(Shape{2, 3}), Array({2, 3}, 0)));
  CHECK(matches(ones<Device>(Shape{0, 3}), Array({0, 3}, 1)));
  CHECK(matches(ones<Device, bool>(Shape{37}), Array({37}, 1)));
  require_throws_here<ShapeError>([] { static_cast<void>(zeros<Device>(Shape{-1, 2})); });
}

DEVICE_TEST("full_like, zeros_like and ones_like copy the shape, extents and type, but no values") {
  auto x = upload<2, std::uint8_t>(bytes({2, 3}));
  const auto sevens = full_like(x, 7);
  x = 0;  // would make an expression that reads x stale
  CHECK(has_type<std::uint8_t>(sevens));
  CHECK(matches(sevens, Array({2, 3}, 7)));
  CHECK(matches(ones_like(transpose(x)), Array({3, 2}, 1)));
  CHECK(has_type<float>(zeros_like<float>(x)));
  CHECK(matches(zeros_like<float>(x), Array({2, 3}, 0)));
  STATIC_CHECK(std::same_as<decltype(ones_like(unsqueeze<0>(x)))::Extents, decltype(unsqueeze<0>(x))::Extents>);
  require_throws_here<Error>([&] { static_cast<void>(full_like(x, 256)); });
  require_throws_here<ShapeError>([&] { static_cast<void>(zeros_like(x + transpose(x))); });
}

DEVICE_TEST("arange counts from zero") {
  for (const std::int64_t n : {0, 1, 37, 300'007}) CHECK(matches(arange<Device>(n), counting({n})));
}

DEVICE_TEST("arange of integers excludes stop, and is exact over the whole range") {
  CHECK(has_type<std::int64_t>(arange<Device>(2, 5)));
  CHECK(has_type<float>(arange<Device, float>(2, 5)));
  CHECK(holds(arange<Device>(2, 5), {2, 3, 4}));
  CHECK(holds(arange<Device>(-3, 6, 3), {-3, 0, 3}));
  CHECK(holds(arange<Device>(-3, 7, 3), {-3, 0, 3, 6}));
  CHECK(holds(arange<Device>(std::size_t{5}, 0, -2), {5, 3, 1}));
  CHECK(holds(arange<Device>(5, 5), {}));
  CHECK(holds(arange<Device>(5, 9, -1), {}));
  CHECK(to_vector(arange<Device>(INT64_MIN, INT64_MAX, INT64_MAX)) ==
        std::vector<std::int64_t>{INT64_MIN, -1, INT64_MAX - 1});
  CHECK(to_vector(arange<Device>(INT64_MAX, INT64_MIN, INT64_MIN)) == std::vector<std::int64_t>{INT64_MAX, -1});
}

DEVICE_TEST("arange of floating arguments has NumPy's length, and is computed in double") {
  CHECK(has_type<float>(arange<Device>(0, 1, 0.25)));
  CHECK(holds(arange<Device>(0, 1, 0.25), {0, 0.25, 0.5, 0.75}));
  CHECK(holds(arange<Device>(1.5, -1, -1), {1.5, 0.5, -0.5}));
  CHECK(holds(arange<Device>(0.0, -inf), {}));
  CHECK(holds(arange<Device>(0.0, 1e-300, 1e300), {0}));
  CHECK(arange<Device>(1, 1.3, 0.1).numel() == 4);  // (1.3 - 1) / 0.1 rounds to just above 3
  CHECK(values_of(arange<Device>(0, 10'000.05, 0.1)).back() == 10'000);
}

DEVICE_TEST("arange rejects a zero step and a range with no valid length") {
  CHECK(mentions(require_throws_here<ShapeError>([] { static_cast<void>(arange<Device>(0, 5, 0)); }).what(),
                 "step is zero"));
  require_throws_here<ShapeError>([] { static_cast<void>(arange<Device>(0, 5, 0.0)); });
  require_throws_here<ShapeError>([] { static_cast<void>(arange<Device>(0, 5, inf)); });
  require_throws_here<ShapeError>([] { static_cast<void>(arange<Device>(0, inf)); });
  require_throws_here<ShapeError>([] { static_cast<void>(arange<Device>(not_a_number, 5)); });
  require_throws_here<ShapeError>([] { static_cast<void>(arange<Device>(INT64_MIN, INT64_MAX)); });
  require_throws_here<Error>([] { static_cast<void>(arange<Device>(0, SIZE_MAX)); });
}

DEVICE_TEST("meshgrid broadcasts each vector along the other axes") {
  const auto x = vector_of({1, 2, 3}), y = vector_of({4, 5});
  const auto [xs, ys] = meshgrid(x, y);
  CHECK(matches(xs, ref::broadcast(array_of({1, 2, 3}), {2, 3})));
  CHECK(matches(ys, ref::broadcast(counting({2, 1}) + 4, {2, 3})));

  const auto [first, second, third] = meshgrid<Indexing::ij>(x, y, arange<Device>(4));
  CHECK(has_type<std::int64_t>(third));
  CHECK(matches(first, ref::broadcast(counting({3, 1, 1}) + 1, {3, 2, 4})));
  CHECK(matches(second, ref::broadcast(counting({2, 1}) + 4, {3, 2, 4})));
  CHECK(extents(third) == Sizes{3, 2, 4});
  CHECK(extents(meshgrid(x, y, arange<Device>(0)).get<2>()) == Sizes{2, 3, 0});
  CHECK(extents(meshgrid(x).get<0>()) == Sizes{3});

  const auto huge = arange<Device>(std::int64_t{1} << 40);
  require_throws_here<ShapeError>([&] { static_cast<void>(meshgrid(huge, huge).get<0>().shape()); });
  require_throws_here<ShapeError>([&] { static_cast<void>(meshgrid(x, x + y).get<0>().shape()); });
}

DEVICE_TEST("tril and triu replace the other side of a diagonal with zeros") {
  for (const auto& sizes : {Sizes{2, 3, 3}, {1, 1, 5}, {2, 5, 1}, {3, 37, 70}, {1, 300, 129}, {2, 0, 3}}) {
    Array values = fine(sizes);
    if (!values.values.empty()) values.values.front() = values.values.back() = not_a_number;
    const auto x = upload<3>(values);
    const Array offsets = counting({sizes[2]}) - counting({sizes[1], 1});
    for (const std::int64_t k : Sizes{0, 1, -2, 40, INT64_MIN, INT64_MAX}) {
      CAPTURE(sizes, k);
      const auto bound = static_cast<double>(k);
      CHECK(matches(tril(x, k), ref::zip(values, offsets,
                                         [&](double value, double offset) { return offset <= bound ? value : 0; })));
      CHECK(matches(triu(x, k), ref::zip(values, offsets,
                                         [&](double value, double offset) { return offset >= bound ? value : 0; })));
    }
  }
  CHECK(has_type<bool>(tril(ones<Device, bool>(Shape{2, 2}))));
  CHECK(has_type<std::uint8_t>(triu(ones<Device, std::uint8_t>(Shape{2, 2}))));
  CHECK(has_type<c64>(triu(ones<Device, c64>(Shape{2, 2}))));
}

DEVICE_TEST("linspace includes both ends exactly") {
  CHECK(holds(linspace<Device>(1, -1, 5), {1, 0.5, 0, -0.5, -1}));
  CHECK(holds(linspace<Device>(3, 9, 1), {3}));
  CHECK(holds(linspace<Device>(3, 9, 0), {}));

  const auto values = values_of(linspace<Device>(0.1, 0.7, 100'001));
  CHECK(compare_values(values, (0.1 + counting({100'001}) * 6e-6).values, {3e-7, 0}));
  CHECK(values.front() == 0.1F);
  CHECK(values.back() == 0.7F);
}

DEVICE_TEST("eye is one on the diagonal") {
  for (const std::int64_t n : {0, 1, 3, 301}) {
    const auto want = ref::zip(counting({n, 1}), counting({1, n}), [](double i, double j) { return i == j ? 1 : 0; });
    CHECK(matches(eye<Device>(n), want));
  }
}

DEVICE_TEST("generators broadcast and can be viewed") {
  const auto table = unsqueeze<1>(arange<Device>(37)) * 100 + flip<0>(slice<0>(arange<Device>(90), 1, 90, 2));
  CHECK(matches(table, counting({37, 1}) * 100 + flip<0>(slice<0>(counting({90}), 1, 90, 2))));
  CHECK(holds(eye<Device>(4)[2], {0, 0, 1, 0}));
}

DEVICE_TEST("generators take no memory however large") {
  constexpr std::int64_t n = std::int64_t{1} << 40;
  CHECK(holds(slice<0>(arange<Device>(n), -2), {0x1p40 - 2, 0x1p40 - 1}));

  Tensor<Device, 0, std::int64_t> total(Shape<0>{});
  CHECK(cost_of([&] { total = sum(arange<Device>(3'000'001)); }).temporaries == 0);
  CHECK(item(total) == 4'500'001'500'000);
}

DEVICE_TEST("a negative length throws") {
  require_throws_here<ShapeError>([] { static_cast<void>(arange<Device>(-1)); });
  require_throws_here<ShapeError>([] { static_cast<void>(eye<Device>(-2)); });
  require_throws_here<ShapeError>([] { static_cast<void>(linspace<Device>(0, 1, -3)); });
}

}  // namespace
}  // namespace test::ops_generators
