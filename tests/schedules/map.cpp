// Statements without reductions, on many shapes and layouts.
#include "support/sweep.hpp"

namespace test::schedules_map {
namespace {

constexpr auto axpby = [](const auto& x, const auto& y) { return 2 * x + 0.5 * y; };

DEVICE_TEST("axpby is right on every shape and layout") {
  for (const auto& sizes : joined(matrices(), empty_matrices())) {
    check_layouts<float, 2, 2>(axpby, exact, coarse(sizes), coarse(sizes, 2));
  }
}

DEVICE_TEST("axpby broadcasts a row or a column or one element") {
  for (const auto& sizes : joined(medium_matrices(), empty_matrices())) {
    const auto row = coarse({1, sizes[1]}, 2);
    const auto column = coarse({sizes[0], 1}, 3);
    check_layouts<float, 2, 2>(axpby, exact, coarse(sizes), row);
    check_layouts<float, 2, 2>(axpby, exact, coarse(sizes), column);
    check_layouts<float, 2, 2>(axpby, exact, coarse({1, 1}), coarse(sizes));
    check_layouts<float, 2, 2>(axpby, exact, column, row);
  }
}

DEVICE_TEST("a matrix plus a transposed one is right on every shape and layout") {
  const auto formula = [](const auto& x, const auto& z) { return x + transpose(z); };
  for (const auto& sizes : joined(matrices(), empty_matrices())) {
    check_layouts<float, 2, 2>(formula, exact, coarse(sizes), coarse({sizes[1], sizes[0]}, 2));
  }
}

DEVICE_TEST("a batch of matrices plus their transposes is right") {
  const auto formula = [](const auto& x, const auto& z) { return x + transpose(z); };
  for (const auto& sizes : cuboids()) {
    check_layouts<float, 3, 3>(formula, exact, coarse(sizes), coarse({sizes[0], sizes[2], sizes[1]}, 2));
  }
}

DEVICE_TEST("maps are right when the fastest axes are short and cannot merge") {
  const auto formula = [](const auto& x, const auto& z) { return x + permute<2, 1, 0>(z); };
  for (const Sizes& sizes : Shapes{{1031, 17, 6}, {3, 1031, 2}, {200003, 3, 2}, {5, 20011, 15}}) {
    check_layouts<float, 3, 3>(axpby, exact, coarse(sizes), coarse({1, sizes[1], 1}, 2));
    check_layouts<float, 3, 3>(formula, exact, coarse(sizes), coarse({sizes[2], sizes[1], sizes[0]}, 2));
  }
}

DEVICE_TEST("axpby is right at rank 8 when no axes can merge") {
  check_layouts<float, 8, 8>(axpby, exact, coarse({2, 3, 2, 3, 2, 3, 2, 3}), coarse({2, 1, 2, 1, 2, 1, 2, 1}, 2));
  check_layouts<float, 8, 8>(axpby, exact, coarse({1, 3, 1, 5, 1, 3, 1, 4}), coarse({2, 1, 3, 1, 2, 1, 3, 1}, 2));
}

DEVICE_TEST("maps are right for elements of 1 and 2 and 8 bytes") {
  const auto widening = [](const auto& x, const auto& y) { return x * 3 - y; };
  for (const auto& sizes : medium_matrices()) {
    check_layouts<std::uint8_t, 2, 2>(widening, exact, bytes(sizes), bytes(sizes, 2));
    check_layouts<f16, 2, 2>(axpby, exact, coarse(sizes), coarse(sizes, 2));
    check_layouts<double, 2, 1>(axpby, exact, fine(sizes), fine({sizes[1]}, 2));
  }
}

DEVICE_TEST("f16 is right at every source and destination offset") {
  for (const std::int64_t length : {8, 67, 2051}) {
    for (int from = 0; from < 8; ++from) {
      for (int into = 0; into < 8; ++into) {
        CAPTURE(length, from, into);
        // The slice read starts at the value 1. Values repeat so that f16 holds them exactly.
        const auto source = ref::map(counting({length + 16}) + (1 - from), [](double n) { return std::fmod(n, 512); });
        const auto x = upload<1, f16>(source);
        auto y = upload<1, f16>(Array({length + 16}, -1));
        slice<0>(y, into, into + length) = slice<0>(x, from, from + length) * 2;

        Values want(length + 16, -1);
        for (std::int64_t i = 0; i < length; ++i) want[into + i] = static_cast<double>((i + 1) % 512 * 2);
        REQUIRE(holds(y, want));
      }
    }
  }
}

}  // namespace
}  // namespace test::schedules_map
