// Reading and writing single elements on the host.
#include "support/test.hpp"

namespace test::cpu_access {
namespace {

TEST_CASE("parentheses read and write an element of a tensor or view") {
  Tensor<cpu, 2> x = {{1, 2, 3}, {4, 5, 6}};
  CHECK(x(1, 0) == 4);
  x(0, 2) = 30;
  transpose(x)(1, std::size_t{1}) = 50;
  CHECK(holds(x, {1, 2, 30, 4, 50, 6}));
  CHECK(flip<1>(x)(0, 0) == 30);
  STATIC_CHECK(std::same_as<decltype(std::as_const(x)(0, 0)), const float&>);
  STATIC_CHECK(std::same_as<decltype(x.cview()(0, 0)), const float&>);
}

TEST_CASE("a position out of range throws") {
  const Tensor<cpu, 2> x(Shape{2, 3});
  const auto error = require_throws_here<IndexError>([&] { static_cast<void>(x(0, 5)); });
  CHECK(error.index() == 5);
  CHECK(error.bound() == 3);
  require_throws_here<IndexError>([&] { static_cast<void>(x(2, 0)); });
  require_throws_here<IndexError>([&] { static_cast<void>(x(0, -4)); });
  require_throws_here<IndexError>([&] { static_cast<void>(x(std::int64_t{1} << 32, 0)); });
}

TEST_CASE("an expression reads its elements when it is evaluated") {
  Tensor<cpu, 1> x = {1, 2};
  float* const memory = x.data();
  const auto e = x * 2;
  memory[1] = 5;
  CHECK(holds(e, {2, 10}));
}

TEST_CASE("a program with no GPU code says that there is no GPU") {
  STATIC_CHECK(noexcept(gpu_available()));
  CHECK_FALSE(gpu_available());
}

}  // namespace
}  // namespace test::cpu_access
