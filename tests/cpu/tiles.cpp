// Rows of the lengths that the CPU joins, interleaves, keeps, or reads in parts of registers.
#include <stdexcept>

#include "support/test.hpp"

namespace test::cpu_tiles {
namespace {

TEST_CASE("joined rows are right for each width, and with rows left over") {
  for (std::int64_t columns = 2; columns <= 130; ++columns) {
    for (const std::int64_t rows : {128, 159, columns < 8 ? 20011 : 513}) {
      CAPTURE(rows, columns);
      const auto a = coarse({rows, columns});
      const auto row = coarse({columns}, 2);
      const auto column = coarse({rows, 1}, 3);
      auto x = upload<2>(a);
      REQUIRE(matches(sum<0>(x * upload<2>(column)), ref::sum<0>(a * column)));
      REQUIRE(matches(var<0>(x), ref::var<0>(a), accumulated));
      x = x * upload<1>(row) - max<0>(x);
      REQUIRE(matches(x, a * row - ref::max<0>(a)));
    }
  }
}

struct CheckedProduct {
  std::int32_t operator()(std::int32_t a, std::int32_t b) const {
    if (!std::in_range<std::int32_t>(std::int64_t{a} * b)) throw std::overflow_error("the product is too large");
    return a * b;
  }
};

TEST_CASE("a custom reducer never meets an element twice, or one of another line") {
  for (const std::int64_t few : {2, 3, 5, 20, 37}) {
    for (std::int64_t place = 0; place < 131; ++place) {
      CAPTURE(few, place);
      Array a({131, few}, 1);
      std::fill_n(a.values.begin() + place * few, few, 1 << 20);
      const Values want(few, 1 << 20);
      REQUIRE(holds(reduce<0>(upload<2, std::int32_t>(a), CheckedProduct{}, 1), want));
      REQUIRE(holds(reduce<1>(upload<2, std::int32_t>(ref::transpose(a)), CheckedProduct{}, 1), want));
    }
  }
}

TEST_CASE("a softmax is right on rows of one tile, of a few, and of many") {
  for (const std::int64_t columns : {8192, 8193, 50257, 65536, 65537}) {
    for (const std::int64_t rows : {1, 9}) {
      CAPTURE(rows, columns);
      const auto a = fine({rows, columns});
      const auto e = ref::exp(a);
      REQUIRE(matches(softmax(upload<2>(a)), e / ref::sum<1>(e, keepdims), {5e-6, 0}));
    }
  }
}

/// Goes both ways between a few rows and a few columns, and writes beside elements that must not change.
template <class T>
void check_turns() {
  for (std::int64_t few = 1; few <= 18; ++few) {
    for (const std::int64_t many : {1, 7, 16, 17, 47, 1031}) {
      CAPTURE(sizeof(T), few, many);
      const auto a = bytes({many, few});
      const Tensor<cpu, 2, T> rows = transpose(upload<2, T>(a));
      REQUIRE(matches(rows, ref::transpose(a)));
      REQUIRE(matches(Tensor<cpu, 2, T>(transpose(rows)), a));

      auto want = bytes({many, few + 1}, 2);
      auto wider = upload<2, T>(want);
      slice<1>(wider, 0, few) = transpose(rows);
      for (std::int64_t i = 0; i < many * few; ++i) want.values[i + i / few] = a.values[i];
      REQUIRE(matches(wider, want));
    }
  }
}

TEST_CASE("elements of each size are transposed and copied in parts of registers") {
  check_turns<std::uint8_t>();
  check_turns<bf16>();
  check_turns<float>();
  check_turns<double>();
}

}  // namespace
}  // namespace test::cpu_tiles
