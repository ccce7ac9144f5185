// Properties of the planner on seeded random layouts, against brute force.
#include <algorithm>
#include <array>
#include <random>
#include <ranges>
#include <set>

#include "support/test.hpp"
#include "weft/plan/loop_nest.hpp"
#include "weft/plan/plan.hpp"

namespace test::core_planner {
namespace {

using detail::Layout;
using detail::PerAxis;
using detail::Region;

constexpr int rank = 4;

std::int64_t between(std::mt19937& random, std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random() % (high - low + 1));
}

/// The address of every element, the first axis of `sizes` being the fastest.
std::vector<std::int64_t> addresses(const Layout& layout, std::span<const std::int64_t> sizes) {
  std::vector<std::int64_t> all{layout.origin};
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    std::vector<std::int64_t> longer;
    for (std::int64_t i = 0; i < sizes[axis]; ++i) {
      for (const std::int64_t address : all) longer.push_back(address + i * layout.strides[axis]);
    }
    all = longer;
  }
  return all;
}

struct Elements {
  explicit Elements(std::mt19937& random) : width(std::int64_t{1} << between(random, 0, 3)) {
    layout.origin = 4096 + width * between(random, -40, 40);
    for (int axis = 0; axis < rank; ++axis) {
      sizes[axis] = between(random, 0, 60) == 0 ? 0 : between(random, 1, 4);
      layout.strides[axis] = width * between(random, -30, 30);
    }
  }

  [[nodiscard]] std::multiset<std::int64_t> bytes() const {
    std::multiset<std::int64_t> all;
    for (const std::int64_t address : addresses(layout, sizes)) {
      for (std::int64_t byte = 0; byte < width; ++byte) all.insert(address + byte);
    }
    return all;
  }

  std::int64_t width;
  Layout layout{};
  std::array<std::int64_t, rank> sizes{};
};

TEST_CASE("two layouts are found to overlap exactly when they share a byte") {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed, cert-msc*)
  std::array<int, 2> answers{};
  for (int trial = 0; trial < 5000; ++trial) {
    CAPTURE(trial);
    const Elements a(random), b(random);
    const auto taken = a.bytes();
    const bool shared = std::ranges::any_of(b.bytes(), [&](std::int64_t byte) { return taken.contains(byte); });
    REQUIRE(Region(a.layout, a.sizes, a.width).overlaps(Region(b.layout, b.sizes, b.width)) == shared);
    if (!taken.empty())
      REQUIRE(Region::overlaps_itself(a.layout, a.sizes, a.width) ==
              (std::ranges::adjacent_find(taken) != taken.end()));
    ++answers[shared];
  }
  CHECK(std::min(answers[0], answers[1]) > 1000);
}

/// A view whose axes are permuted, flipped, spaced out or broadcast, each by chance, so that some runs of them merge.
View<cpu, rank> random_view(std::mt19937& random, std::vector<float>& memory, const Shape<rank>& shape) {
  std::array<int, rank> order{3, 2, 1, 0};
  if (between(random, 0, 2) == 0) std::swap(order[between(random, 0, 3)], order[between(random, 0, 3)]);
  std::array<std::int64_t, rank> strides{};
  std::int64_t step = 1;
  for (const int axis : order) {
    const std::int64_t twist = between(random, 0, 11);
    strides[axis] = twist == 0 ? 0 : twist == 1 ? -step : step;
    step = step * shape[axis] + (twist == 2);
  }
  return view<cpu>(memory.data() + memory.size() / 2, shape, strides);
}

/// Checks that the walk of `e` brings together the same elements of its two leaves and its result as `e` does.
/// `result` has the result's strides over the leaves' axes. Returns the number of axes walked.
int check_loop_nest(const auto& e, const View<cpu, rank>& x, const View<cpu, rank>& z, const Layout& result) {
  using Visit = std::array<std::int64_t, 3>;
  const auto visits = [](const std::array<Layout, 3>& layouts, std::span<const std::int64_t> sizes) {
    const std::array lists{addresses(layouts[0], sizes), addresses(layouts[1], sizes), addresses(layouts[2], sizes)};
    std::multiset<Visit> all;
    for (std::size_t i = 0; i < lists[0].size(); ++i) all.insert({lists[0][i], lists[1][i], lists[2][i]});
    return all;
  };
  return detail::with_program(e, [&](const detail::Program& program) {
    std::vector<detail::Decision> decisions(program.size());
    std::vector<detail::Access> accesses(program.size());
    const detail::Plan plan(program, decisions);
    REQUIRE(plan.fusion_groups.size() == 1);
    const detail::LoopNest loops(plan, 0, detail::Box::of(program.space(plan.fusion_groups[0].anchor)), accesses);
    const auto joined = [&](const PerAxis& inner, PerAxis outer) {
      std::shift_right(outer.begin(), outer.end(), loops.inner.rank);
      std::copy_n(inner.begin(), loops.inner.rank, outer.begin());
      return outer;
    };
    const auto walked = [&](const detail::Access& access) {
      return Layout{access.origin, joined(access.inner, access.outer)};
    };
    const PerAxis sizes = detail::last_first(x.shape());
    const bool same =
        visits({walked(accesses[0]), walked(accesses[1]), walked(accesses.back())},
               joined(loops.inner.sizes, loops.outer.sizes)) ==
        visits({window_of(x).source.layout, window_of(z).source.layout, result}, std::span(sizes).first(rank));
    REQUIRE(same);
    return loops.inner.rank + loops.outer.rank;
  });
}

TEST_CASE("ordering and merging axes never changes which elements meet") {
  std::mt19937 random(2);  // NOLINT(*-random-generator-seed, cert-msc*)
  std::vector<float> memory(4096);
  std::set<int> ranks;
  for (int trial = 0; trial < 2000; ++trial) {
    CAPTURE(trial);
    Shape<rank> shape;
    for (int axis = 0; axis < rank; ++axis) shape[axis] = between(random, 1, 4);
    const auto x = random_view(random, memory, shape), z = random_view(random, memory, shape);
    const auto contiguous = [](const Shape<rank>& kept) {
      return Layout::contiguous(kept, sizeof(float)).stretchable(kept);
    };
    ranks.insert(check_loop_nest(x + z, x, z, contiguous(shape)));
    ranks.insert(check_loop_nest(sum<2, 3>(x + z), x, z, contiguous(Shape{shape[0], shape[1], 1, 1})));
    ranks.insert(check_loop_nest(sum<0, 2>(x + z), x, z, contiguous(Shape{1, shape[1], 1, shape[3]})));
  }
  CHECK(ranks == std::set{2, 3, 4});
}

}  // namespace
}  // namespace test::core_planner
