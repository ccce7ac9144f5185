// A statement acts as if its whole right side were evaluated first. Races can pass when small, so most run large too.
#include "support/test.hpp"

namespace test::tensor_overlap {
namespace {

using Matrix = Tensor<Device, 2>;

DEVICE_TEST("a matrix can be updated with its own transpose") {
  Matrix small = {{1, 2}, {3, 4}};
  small += transpose(small);
  CHECK(holds(small, {2, 5, 5, 8}));

  for (const std::int64_t n : {1, 33, 1500}) {
    CAPTURE(n);
    const auto before = coarse({n, n});
    auto x = upload<2>(before);
    const auto window = x.cview();
    x = transpose(x);
    CHECK(matches(window, transpose(before)));
    x += transpose(x);
    CHECK(matches(window, before + transpose(before)));
  }
}

DEVICE_TEST("slices can be shifted either way") {
  for (const std::int64_t n : {9, 2'000'003}) {
    for (const std::int64_t shift : {1, 4}) {
      CAPTURE(n, shift);
      const auto before = counting({n});
      auto x = upload<1>(before);
      slice<0>(x, shift) = slice<0>(x, 0, n - shift);
      CHECK(matches(slice<0>(x, shift), slice<0>(before, 0, n - shift)));

      x = upload<1>(before);
      slice<0>(x, 0, n - shift) += slice<0>(x, shift);
      CHECK(matches(slice<0>(x, 0, n - shift), slice<0>(before, 0, n - shift) + slice<0>(before, shift, n)));
    }
  }
}

DEVICE_TEST("a vector can be reversed or spread in place") {
  for (const std::int64_t n : {10, 2'000'002}) {
    CAPTURE(n);
    const auto before = counting({n});
    auto x = upload<1>(before);
    x = flip<0>(x);
    CHECK(matches(x, flip<0>(before)));

    // The two sides start at one address but have different strides.
    x = upload<1>(before);
    slice<0>(x, 0, n, 2) = slice<0>(x, 0, n / 2);
    CHECK(matches(slice<0>(x, 0, n, 2), slice<0>(before, 0, n / 2)));
  }
}

DEVICE_TEST("a broadcast part of the destination is read before it is written") {
  for (const auto& sizes : {Sizes{3, 4}, Sizes{3000, 700}}) {
    CAPTURE(sizes);
    const auto before = coarse(sizes);
    auto x = upload<2>(before);
    x -= slice<0>(x, 0, 1);
    CHECK(matches(x, before - slice<0>(before, 0, 1)));

    x = upload<2>(before);
    x -= slice<1>(x, 0, 1);
    CHECK(matches(x, before - slice<1>(before, 0, 1)));
  }
}

DEVICE_TEST("a reduction of the destination is finished before it is written") {
  for (const auto& sizes : {Sizes{3, 4}, Sizes{3000, 700}, Sizes{300'000, 3}, Sizes{3, 300'000}}) {
    CAPTURE(sizes);
    const auto before = coarse(sizes);
    auto x = upload<2>(before);
    x -= mean<0>(x);
    CHECK(matches(x, before - mean<0>(before), rounding));

    // Each row's sum lands in a row that another thread has yet to read.
    x = upload<2>(before);
    flip<0>(slice<1>(x, 0, 1)) = sum<1>(x, keepdims);
    CHECK(matches(slice<1>(x, 0, 1), flip<0>(sum<1>(before, keepdims))));

    x = upload<2>(before);
    slice<1>(x, 0, 1) = sum<1>(x, keepdims);
    CHECK(matches(slice<1>(x, 0, 1), sum<1>(before, keepdims)));
  }
}

DEVICE_TEST("overlap is judged by address") {
  constexpr std::int64_t n = 2'000'003;
  auto memory = upload<1>(counting({n + 1}));
  view<Device>(memory.data() + 1, Shape{n}) = view<Device>(memory.data(), Shape{n});
  CHECK(matches(slice<0>(memory, 1), counting({n})));
}

DEVICE_TEST("a temporary is added only where one is needed") {
  auto x = upload<2>(coarse({64, 64}));
  CHECK(cost_of([&] { x -= x; }) == one_kernel);
  CHECK(cost_of([&] { slice<0>(x, 0, 32) -= slice<0>(x, 32); }) == one_kernel);
  CHECK(cost_of([&] { x += transpose(x); }).temporaries == 1);
}

DEVICE_TEST("a destination that overlaps itself throws") {
  auto memory = upload<1>(counting({8}));
  const Matrix source(Shape{3, 3});
  auto repeated = view<Device>(memory.data(), Shape{3, 3}, {0, 1});
  auto sliding = view<Device>(memory.data(), Shape{3, 3}, {2, 1});
  require_throws_here<Error>([&] { repeated = source; });
  require_throws_here<Error>([&] { sliding = source; });
  CHECK(matches(memory, counting({8})));

  // The stride of an axis of size 1 reaches nothing.
  view<Device>(memory.data(), Shape{1, 3}, {0, 1}) = slice<0>(source, 0, 1);
  CHECK(holds(memory, {0, 0, 0, 3, 4, 5, 6, 7}));
}

}  // namespace
}  // namespace test::tensor_overlap
