// Shape: construction, comparison, printing and its limits.
#include "support/test.hpp"

namespace test::core_shape {
namespace {

static_assert(std::same_as<decltype(Shape{2, 3}), Shape<2>>);
static_assert(!std::is_convertible_v<int, Shape<1>>);
static_assert(!std::is_constructible_v<Shape<2>, int>);

TEST_CASE("a shape is built from any integers") {
  const Shape shape{std::size_t{2}, short{3}, std::int64_t{1} << 40, 0U};
  CHECK(Sizes{shape[0], shape[1], shape[2], shape[3]} == Sizes{2, 3, std::int64_t{1} << 40, 0});
}

TEST_CASE("shapes compare by their sizes") {
  CHECK(Shape{2, 3} == Shape{2L, 3U});
  CHECK(Shape{2, 3} != Shape{3, 2});
}

TEST_CASE("a shape prints in parentheses") {
  CHECK(printed(Shape{64, 10}) == "(64, 10)");
  CHECK(printed(Shape<0>{}) == "()");
}

TEST_CASE("a negative or overflowing shape throws") {
  constexpr std::int64_t large = std::int64_t{1} << 32;
  require_throws_here<ShapeError>([] { static_cast<void>(Shape{3, -2}); });
  require_throws_here<ShapeError>([] { static_cast<void>(Shape{large, large}); });
  require_throws_here<ShapeError>([] { static_cast<void>(Shape{std::numeric_limits<std::uint64_t>::max()}); });
}

TEST_CASE("a size of -1 is for reshape only") {
  require_throws_here<ShapeError>([] { const Tensor<cpu, 2> x(Shape{-1, 3}); });
  require_throws_here<ShapeError>([] { static_cast<void>(full<cpu>(Shape{-1}, 0)); });
}

}  // namespace
}  // namespace test::core_shape
