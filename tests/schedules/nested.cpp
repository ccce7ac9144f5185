// Reductions inside larger expressions, on many shapes and layouts.
#include "support/formulas.hpp"
#include "support/sweep.hpp"

namespace test::schedules_nested {
namespace {

constexpr Tolerance probabilities{5e-6, 0};

DEVICE_TEST("softmax by hand is right on every shape and layout") {
  SECTION("last axis") { sweep<2>(joined(all_matrices(), {{0, 7}}), fine, probabilities, SoftmaxByHand<-1>{}); }
  SECTION("first axis") { sweep<2>(joined(matrices(), {{7, 0}}), fine, probabilities, SoftmaxByHand<0>{}); }
  SECTION("middle axis") { sweep<3>(cuboids(), fine, probabilities, SoftmaxByHand<1>{}); }
  SECTION("f16") { sweep<2, f16>(medium_matrices(), coarse, {0x1.04p-11, 0x1.1p-25}, SoftmaxByHand<-1>{}); }
}

DEVICE_TEST("softmax by hand treats masked elements and rows as the plain formula does") {
  const auto masked = [](const Sizes& sizes, std::uint64_t seed) {
    auto x = ref::map(fine(sizes, seed), [](double value) { return value < 0 ? -inf : value; });
    std::fill_n(x.values.begin(), sizes[1], -inf);
    return x;
  };
  sweep<2>(medium_matrices(), masked, probabilities, SoftmaxByHand<-1>{});
  sweep<2>(medium_matrices(), masked, probabilities, SoftmaxByHand<0>{});
}

DEVICE_TEST("layer norm by hand is right on every shape and layout") {
  const auto formula = [](const auto& x, const auto& w, const auto& b) { return layer_norm_by_hand(x, w, b); };
  for (const auto& sizes : matrices()) {
    check_layouts<float, 2, 1, 1>(formula, {5e-6, 2e-5}, fine(sizes), fine({sizes[1]}, 2), fine({sizes[1]}, 3));
  }
}

DEVICE_TEST("standardising columns is right on every shape and layout") {
  sweep<2>(matrices(), fine, accumulated, [](const auto& x) { return (x - mean<0>(x)) / sqrt(var<0>(x) + 0.25); });
}

DEVICE_TEST("sibling reductions may run over different axes") {
  sweep<2>(medium_matrices(), fine, accumulated, [](const auto& x) { return x - mean<0>(x) - mean<1>(x, keepdims); });
}

DEVICE_TEST("nested reductions may run over different axes") {
  SECTION("rows inside columns") {
    sweep<2>(medium_matrices(), coarse, exact, [](const auto& x) { return max<0>(x - sum<1>(x, keepdims)); });
  }
  SECTION("columns inside rows") {
    sweep<2>(medium_matrices(), coarse, exact, [](const auto& x) { return min<1>(x + sum<0>(x)); });
  }
  SECTION("a reduction of a reduction") {
    sweep<3>(cuboids(), coarse, exact, [](const auto& x) { return max<-1>(sum<1>(x)); });
  }
  SECTION("every element needs a reduction of them all") {
    sweep<2>(medium_matrices(), coarse, exact, [](const auto& x) { return x - sum(x); });
  }
}

DEVICE_TEST("subtrees of one type are shared only when their operands and scalars are equal") {
  const auto formula = [](const auto& x, const auto& a, double j, const auto& b, double k) {
    return x + sum<-1>(a * j, keepdims) - 2 * sum<-1>(b * k, keepdims);
  };
  for (const auto& sizes : medium_matrices()) {
    CAPTURE(sizes);
    const auto host_x = coarse(sizes);
    const auto host_z = coarse(sizes, 2);
    const auto x_storage = upload<2>(host_x);
    const auto z_storage = upload<2>(host_z);
    const auto x = x_storage.cview();
    const auto z = z_storage.cview();
    Tensor<Device, 2> y(x.shape());

    y = formula(x, x, 1, x, 1);
    REQUIRE(matches(y, formula(host_x, host_x, 1, host_x, 1)));
    y = formula(x, x, 1, x, 2);
    REQUIRE(matches(y, formula(host_x, host_x, 1, host_x, 2)));
    y = formula(x, x, 1, z, 1);
    REQUIRE(matches(y, formula(host_x, host_x, 1, host_z, 1)));
    y = formula(x, z, 1, z, 1);
    REQUIRE(matches(y, formula(host_x, host_z, 1, host_z, 1)));

    // The same address and strides, with fewer columns.
    const auto half = (sizes[1] + 1) / 2;
    y = formula(x, x, 1, slice<1>(x, 0, half), 1);
    REQUIRE(matches(y, formula(host_x, host_x, 1, slice<1>(host_x, 0, half), 1)));

    // The same address and shape, with other strides.
    if (sizes[0] == sizes[1]) {
      y = formula(x, x, 1, transpose(x), 1);
      REQUIRE(matches(y, formula(host_x, host_x, 1, transpose(host_x), 1)));
    }
  }
}

DEVICE_TEST("a reduced operand need not have the destination's shape") {
  const auto rows = [](const auto& x, const auto& z) { return x + sum<1>(z, keepdims); };
  const auto columns = [](const auto& x, const auto& z) { return x + sum<0>(z); };
  for (const auto& sizes : Shapes{{1, 1}, {5, 3}, {33, 130}, {3, 4099}, {4099, 3}}) {
    for (const std::int64_t terms : {0, 1, 7, 300}) {
      CAPTURE(terms);
      check_layouts<float, 2, 2>(rows, exact, coarse(sizes), coarse({sizes[0], terms}, 2));
      check_layouts<float, 2, 2>(rows, exact, coarse(sizes), coarse({1, terms}, 2));
      check_layouts<float, 2, 2>(rows, exact, coarse({1, sizes[1]}), coarse({sizes[0], terms}, 2));
      check_layouts<float, 2, 2>(columns, exact, coarse(sizes), coarse({terms, sizes[1]}, 2));
      check_layouts<float, 2, 2>(columns, exact, coarse(sizes), coarse({terms, 1}, 2));
    }
  }
  check_layouts<float, 2, 2>(rows, exact, coarse({3, 2}), coarse({3, 200003}, 2));
  check_layouts<float, 2, 2>(columns, exact, coarse({2, 3}), coarse({200003, 3}, 2));
}

DEVICE_TEST("row sums without keepdims line up with the columns") {
  sweep<2>({{1, 1}, {2, 2}, {33, 33}, {700, 700}}, coarse, exact, [](const auto& x) { return x - sum<1>(x); });
}

DEVICE_TEST("a reduction can be viewed") {
  SECTION("transposed") {
    sweep<3>(cuboids(), coarse, exact, [](const auto& x) { return transpose(sum<1>(x)); });
  }
  SECTION("flipped beside its own operand") {
    sweep<2>(medium_matrices(), coarse, exact, [](const auto& x) { return x - flip<0>(sum<1>(x, keepdims)); });
  }
  SECTION("sliced along the axis that it reduces") {
    sweep<2>(medium_matrices(), coarse, exact,
             [](const auto& x) { return slice<1>(x - sum<1>(x, keepdims), x.size(1) / 3, x.size(1), 2); });
  }
}

}  // namespace
}  // namespace test::schedules_nested
