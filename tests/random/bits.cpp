// The generator's raw bits, and that a value depends on the seed, the draw and the element's index alone.
#include <array>
#include <thread>
#include <weft/random.hpp>

#include "support/shapes.hpp"
#include "support/sweep.hpp"

namespace test::random_generator {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using Words = std::array<uint32_t, 4>;

constexpr uint64_t seed = 0x0123456789abcdef;

Words philox(uint64_t low, uint64_t high, uint64_t key) { return std::to_array(detail::philox(low, high, key).words); }

uint32_t word_of(uint64_t draw, uint64_t index) { return philox(index / 4, draw, seed).at(index % 4); }

Array expected_bits(uint64_t draw, const Sizes& sizes, uint64_t first = 0) {
  Array bits(sizes, 0);
  for (double& value : bits.values) value = static_cast<int32_t>(word_of(draw, first++));
  return bits;
}

TEST_CASE("Philox4x32-10 gives its published answers") {
  constexpr uint64_t ones = ~uint64_t{0};
  CHECK(philox(0, 0, 0) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(philox(ones, ones, ones) == Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(philox(0x85a308d3243f6a88, 0x0370734413198a2e, 0x299f31d0a4093822) ==
        Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

DEVICE_TEST("bits are Philox's words in row-major order, whatever the destination's layout") {
  const Rng<Device> rng(seed);
  uint64_t draw = 0;
  for (const auto& sizes : joined(empty_matrices(), medium_matrices())) {
    const auto bits = rng.bits(to_shape<2>(sizes));
    const auto want = expected_bits(draw++, sizes);
    for (const auto layout : all_layouts) {
      CAPTURE(sizes, name_of(layout));
      Placed<2, int32_t> destination(sizes, layout);
      destination.view() = bits;
      REQUIRE(destination.contains(want));
    }
  }
}

DEVICE_TEST("64-bit words are pairs of 32-bit ones, low first") {
  const auto got = to_vector(Rng<Device>(seed).bits<int64_t>(Shape{1003}));
  std::vector<int64_t> want(1003);
  for (uint64_t i = 0; i < 1003; ++i)
    want[i] = static_cast<int64_t>(word_of(0, 2 * i) | uint64_t{word_of(0, 2 * i + 1)} << 32);
  CHECK(got == want);
}

DEVICE_TEST("a view or broadcast of a draw keeps each element's value") {
  for (const auto& sizes : small_matrices()) {
    CAPTURE(sizes);
    const auto bits = Rng<Device>(seed).bits(to_shape<2>(sizes));
    const auto want = expected_bits(0, sizes);
    CHECK(matches(transpose(bits), transpose(want)));
    CHECK(matches(flip<1>(bits), flip<1>(want)));
    for (const int64_t step : {1, 2, 3, 4}) {
      const int64_t first = std::min(step, sizes[1]);
      CHECK(matches(slice<1>(bits, first, sizes[1], step), slice<1>(want, first, sizes[1], step)));
    }
    CHECK(matches(broadcast_to(slice<0>(bits, 0, 1), bits.shape()), broadcast(slice<0>(want, 0, 1), sizes)));
    CHECK(matches(broadcast_to(slice<1>(bits, 0, 1), bits.shape()), broadcast(slice<1>(want, 0, 1), sizes)));
    const Shape flat{bits.numel()};
    CHECK(matches(pad<0>(reshape(transpose(bits), flat), 3, 2), pad<0>(reshape(transpose(want), flat), 3, 2)));
  }
}

DEVICE_TEST("a draw may be larger than any memory") {
  const auto bits = Rng<Device>(seed).bits(Shape{int64_t{1} << 56});
  // The index passes 31 and 32 bits, and then the counter does.
  for (const int power : {31, 32, 34, 55}) {
    for (const int64_t before : {64, 33}) {
      const int64_t first = (int64_t{1} << power) - before;
      CAPTURE(power, before);
      CHECK(matches(slice<0>(bits, first, first + 131), expected_bits(0, {131}, first)));
    }
  }
  const Tensor<Device, 1, int64_t> at = {int64_t{1} << 40};
  CHECK(matches(take(bits, at), expected_bits(0, {1}, uint64_t{1} << 40)));
}

DEVICE_TEST("a reduction along either axis meets the same values") {
  for (const auto& sizes : medium_matrices()) {
    CAPTURE(sizes);
    const auto bits = Rng<Device>(seed).bits(to_shape<2>(sizes));
    const auto want = expected_bits(0, sizes);
    const auto centred = [](const auto& x) { return x - sum<1>(x, keepdims); };
    CHECK(matches(centred(bits), centred(want)));
    CHECK(matches(transpose(centred(transpose(bits))), want - sum<0>(want, keepdims)));
  }
}

DEVICE_TEST("a draw is fixed once made, and two draws are not taken for one") {
  const Rng<Device> rng(seed);
  const auto first = rng.bits(Shape{1003});
  const auto second = rng.bits(Shape{1003});
  const auto difference = [](const auto& a, const auto& b) { return download(cast<double>(a) - b); };
  CHECK(compare_arrays(difference(second, first), expected_bits(1, {1003}) - expected_bits(0, {1003})));
  CHECK(compare_arrays(difference(first, first), Array({1003}, 0)));
}

DEVICE_TEST("copies of an Rng share its counter, across threads too, and a draw outlives it") {
  const auto last = [] {
    const Rng<Device> rng(seed);
    std::array<std::jthread, 4> threads;
    for (auto& thread : threads) {
      thread = std::jthread([copy = rng] {
        for (int i = 0; i < 1000; ++i) static_cast<void>(copy.bits(Shape{1}));
      });
    }
    for (auto& thread : threads) thread.join();
    return rng.bits(Shape{9});
  }();
  CHECK(matches(last, expected_bits(4000, {9})));
}

DEVICE_TEST("dropout and a Monte Carlo mean are each one kernel") {
  const Rng<Device> rng(seed);
  const auto x = upload<2>(Array({1000, 1001}, 0.9F));
  Tensor<Device, 2> y(x.shape());
  CHECK(cost_of([&] { y = where(rng.bernoulli(x.shape(), 0.9), x / 0.9, 0); }) == one_kernel);
  CHECK(compare_arrays(sum(download(y)), 900'900, {0, 1500}));

  Tensor<Device, 0> price(Shape<0>{});
  CHECK(cost_of([&] { price = mean(maximum(exp(0.2 * rng.normal(x.shape())) - 1, 0)); }) == one_kernel);
  CHECK(holds(price, {std::exp(0.02) * std::erfc(-0.2 / std::sqrt(2.0)) / 2 - 0.5}, {0, 7e-4}));
}

}  // namespace
}  // namespace test::random_generator
