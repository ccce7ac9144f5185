// Single reductions over each kind of axis, on many shapes and layouts.
#include "support/sweep.hpp"

namespace test::schedules_reduce {
namespace {

constexpr auto sum_first = [](const auto& x) { return sum<0>(x); };
constexpr auto sum_last = [](const auto& x) { return sum<-1>(x); };
constexpr auto sum_all = [](const auto& x) { return sum(x); };
constexpr auto max_first = [](const auto& x) { return max<0>(x); };
constexpr auto max_last = [](const auto& x) { return max<-1>(x); };
constexpr auto argmax_first = [](const auto& x) { return argmax<0>(x); };
constexpr auto argmax_last = [](const auto& x) { return argmax<-1>(x); };
constexpr auto argmax_all = [](const auto& x) { return argmax(x); };
constexpr auto logsumexp_first = [](const auto& x) { return logsumexp<0>(x); };
constexpr auto logsumexp_last = [](const auto& x) { return logsumexp<-1>(x); };

/// Negative throughout, so that a spare lane holding zero would win a maximum.
Array negative(const Sizes& sizes, std::uint64_t seed) { return random_bits(sizes, 23, seed) * -0x1p-21 - 0.5; }

/// Fine data in which about one value in `Period` is `value`.
template <int Period>
Array sprinkled(const Sizes& sizes, std::uint64_t seed, double value) {
  return ref::zip(fine(sizes, seed), random_bits(sizes, 24, seed + 1),
                  [&](double x, double draw) { return static_cast<int>(draw) % Period == 0 ? value : x; });
}

Array some_nans(const Sizes& sizes, std::uint64_t seed) { return sprinkled<997>(sizes, seed, not_a_number); }
Array some_infinities(const Sizes& sizes, std::uint64_t seed) { return sprinkled<97>(sizes, seed, inf); }
Array half_masked(const Sizes& sizes, std::uint64_t seed) { return sprinkled<2>(sizes, seed, -inf); }
Array all_masked(const Sizes& sizes, std::uint64_t) { return {sizes, -inf}; }
Array far_from_zero(const Sizes& sizes, std::uint64_t seed) { return coarse(sizes, seed) + 1000; }

DEVICE_TEST("sums of a matrix count every term once") {
  const auto shapes = joined(all_matrices(), empty_matrices());
  SECTION("first axis") { sweep<2>(shapes, coarse, exact, sum_first); }
  SECTION("last axis") { sweep<2>(shapes, coarse, exact, sum_last); }
  SECTION("short columns that fill a GPU") { sweep<2>({{23, 550'004}}, coarse, exact, sum_first); }
  SECTION("all axes") { sweep<2>(shapes, coarse, exact, sum_all); }
}

DEVICE_TEST("sums over middle and several axes count every term once") {
  const auto shapes = joined(cuboids(), {{0, 3, 4}, {3, 0, 4}, {3, 4, 0}});
  SECTION("middle") {
    sweep<3>(shapes, coarse, exact, [](const auto& x) { return sum<1>(x); });
  }
  SECTION("outer two") {
    sweep<3>(shapes, coarse, exact, [](const auto& x) { return sum<0, -1>(x, keepdims); });
  }
  SECTION("outer two, of which the faster is short") {
    sweep<3>({{5003, 37, 2}, {5003, 7, 8}, {1031, 3, 49}, {20011, 2, 64}}, coarse, exact,
             [](const auto& x) { return sum<0, -1>(x, keepdims); });
  }
  SECTION("outer two, which one thread takes whole") {
    sweep<3>({{2, 70001, 3}, {3, 5003, 4}, {4, 129, 4}, {8, 1031, 1}}, coarse, exact,
             [](const auto& x) { return sum<0, -1>(x, keepdims); });
  }
  SECTION("last two") {
    sweep<3>(shapes, coarse, exact, [](const auto& x) { return sum<2, 1>(x); });
  }
  SECTION("alternate axes of rank 5") {
    sweep<5>({{2, 3, 4, 5, 6}, {3, 1, 7, 33, 1}, {1, 65, 3, 9, 4}, {5, 31, 6, 37, 7}}, coarse, exact,
             [](const auto& x) { return sum<1, 3>(x); });
  }
}

DEVICE_TEST("sums of terms that round are accurate and repeatable") {
  const auto positive = [](const Sizes& sizes, std::uint64_t seed) { return fine(sizes, seed) + 4; };
  sweep<2>(medium_matrices(), positive, {3e-6, 0}, sum_first);
  sweep<2>(medium_matrices(), positive, {3e-6, 0}, sum_last);
  sweep<2>(medium_matrices(), positive, {3e-6, 0}, sum_all);
}

DEVICE_TEST("sums read broadcast operands") {
  for (const auto& sizes : medium_matrices()) {
    for (const auto& stored : Shapes{{1, sizes[1]}, {sizes[0], 1}}) {
      CAPTURE(sizes, stored);
      const auto data = coarse(stored);
      const auto want = ref::broadcast(data, sizes);
      const auto small = upload<2>(data);
      const View<Device, 2, const float> x = broadcast_to(small, to_shape<2>(sizes));
      Tensor<Device, 1> y(Shape{sizes[1]});
      y.view() = sum_first(x);
      REQUIRE(matches(y, sum_first(want), {3e-6, 0}));
      y.resize(Shape{sizes[0]});
      y.view() = sum_last(x);
      REQUIRE(matches(y, sum_last(want), {3e-6, 0}));
    }
  }
}

DEVICE_TEST("max is right on every shape and layout") {
  SECTION("first axis") { sweep<2>(matrices(), negative, exact, max_first); }
  SECTION("last axis") { sweep<2>(matrices(), negative, exact, max_last); }
  SECTION("middle axis") {
    sweep<3>(cuboids(), negative, exact, [](const auto& x) { return max<1>(x); });
  }
  SECTION("NaN passes through") {
    sweep<2>(medium_matrices(), some_nans, exact, max_first);
    sweep<2>(medium_matrices(), some_nans, exact, max_last);
  }
}

DEVICE_TEST("argmax is right on every shape and layout") {
  SECTION("first axis") { sweep<2>(matrices(), negative, exact, argmax_first); }
  SECTION("last axis") { sweep<2>(matrices(), negative, exact, argmax_last); }
  SECTION("all axes") { sweep<2>(matrices(), negative, exact, argmax_all); }
}

DEVICE_TEST("argmax gives the first of equal values or NaNs in row-major order whatever the layout") {
  for (const auto data : {&coarse, &some_nans, &all_masked}) {
    sweep<2>(medium_matrices(), data, exact, argmax_first);
    sweep<2>(medium_matrices(), data, exact, argmax_last);
    sweep<2>(medium_matrices(), data, exact, argmax_all);
  }
  sweep<3>(cuboids(), coarse, exact, [](const auto& x) { return argmax<0, 2>(x); });
}

DEVICE_TEST("var is right on every shape and layout") {
  const auto first = [](const auto& x) { return var<0>(x); };
  const auto last = [](const auto& x) { return var<-1>(x); };
  SECTION("first axis") { sweep<2>(matrices(), fine, accumulated, first); }
  SECTION("last axis") { sweep<2>(matrices(), fine, accumulated, last); }
  SECTION("outer two") {
    sweep<3>(cuboids(), fine, accumulated, [](const auto& x) { return var<0, 2>(x); });
  }
  SECTION("far from zero") {
    // A running mean near 1000 is rounded to 6e-5. The mean of squares less the squared mean would be off by 0.1.
    sweep<2>(medium_matrices(), far_from_zero, {2e-4, 2e-4}, first);
    sweep<2>(medium_matrices(), far_from_zero, {2e-4, 2e-4}, last);
  }
}

DEVICE_TEST("logsumexp is right on every shape and layout") {
  SECTION("first axis") { sweep<2>(matrices(), fine, {5e-7, 5e-6}, logsumexp_first); }
  SECTION("last axis") { sweep<2>(matrices(), fine, {5e-7, 5e-6}, logsumexp_last); }
  SECTION("infinities and NaN behave as in the plain formula") {
    for (const auto data : {&half_masked, &all_masked, &some_infinities, &some_nans}) {
      sweep<2>(medium_matrices(), data, {5e-7, 5e-6}, logsumexp_first);
      sweep<2>(medium_matrices(), data, {5e-7, 5e-6}, logsumexp_last);
    }
  }
}

DEVICE_TEST("an infinite term makes a sum infinite on every schedule") {
  sweep<2>(medium_matrices(), some_infinities, {0, 1e-4}, sum_first);
  sweep<2>(medium_matrices(), some_infinities, {0, 1e-4}, sum_last);
}

DEVICE_TEST("reductions are right for elements of 1 and 2 and 8 bytes") {
  SECTION("uint8 down columns") { sweep<2, std::uint8_t>(medium_matrices(), bytes, exact, sum_first); }
  SECTION("uint8 along rows") { sweep<2, std::uint8_t>(medium_matrices(), bytes, exact, sum_last); }
  SECTION("f16") { sweep<2, f16>(medium_matrices(), coarse, {0x1p-11, 0}, sum_first); }
  SECTION("double") { sweep<2, double>(medium_matrices(), fine, exact, sum_last); }
}

}  // namespace
}  // namespace test::schedules_reduce
