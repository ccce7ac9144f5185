// Sizes past what a 32-bit index or a float counter can hold.
#include "support/test.hpp"

namespace test::schedules_huge {
namespace {

constexpr std::int64_t two_to_31 = std::int64_t{1} << 31;
constexpr std::int64_t two_to_32 = std::int64_t{1} << 32;

DEVICE_TEST("a sum of 2^32 + 5 broadcast ones is exact and takes no memory") {
  const auto one = vector_of<std::uint8_t>({1});
  Tensor<Device, 0, std::int64_t> total(Shape<0>{});
  const auto cost = cost_of([&] { total = sum(broadcast_to(one, Shape{two_to_32 + 5})); });
  CHECK(item(total) == 4294967301);
  CHECK(cost.temporaries == 0);
}

DEVICE_TEST("argmax finds a position past 2^31") {
  Tensor<Device, 1, std::uint8_t> x(Shape{two_to_31 + 8});
  slice<0>(x, two_to_31 + 3, two_to_31 + 4) = vector_of<std::uint8_t>({1});
  CHECK(item(argmax(x)) == 2147483651);
}

DEVICE_TEST("a float mean stays accurate past 2^24 terms along either axis") {
  Tensor<Device, 2> x(Shape{20'000'000, 2}, uninitialized);
  x = full<Device>(x.shape(), 1);
  CHECK(holds(mean<0>(x), {1, 1}, {1.2e-7, 0}));
  CHECK(holds(mean<0>(transpose(reshape(x, Shape{2, 20'000'000}))), {1, 1}, {1.2e-7, 0}));

  // Every addition of a tenth rounds the same way, so the error of a plain loop grows with its length.
  x = full<Device>(x.shape(), 0.1F);
  CHECK(holds(mean<0>(x), {0.1, 0.1}, {1e-5, 0}));
  CHECK(holds(mean<0>(transpose(reshape(x, Shape{2, 20'000'000}))), {0.1, 0.1}, {1e-5, 0}));
}

#ifdef __CUDACC__
DEVICE_TEST("a map and a sum reach each of more than 2^32 stored elements") {
  constexpr std::int64_t size = two_to_32 + 1029;
  Tensor<Device, 1, std::uint8_t> x(Shape{size});
  slice<0>(x, two_to_32 + 1, two_to_32 + 3) = vector_of<std::uint8_t>({10, 20});
  x = x + 1;
  CHECK(item(sum(x)) == size + 30);
  CHECK(holds(slice<0>(x, 0, 4), {1, 1, 1, 1}));
  CHECK(holds(slice<0>(x, two_to_32 - 1, two_to_32 + 4), {1, 1, 11, 21, 1}));
  CHECK(holds(slice<0>(x, -2), {1, 1}));
  CHECK(holds(slice<0>(x, 1, size, two_to_32), {1, 11}));
}
#endif

}  // namespace
}  // namespace test::schedules_huge
