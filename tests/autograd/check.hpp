// Compares `backward` with central finite differences in `double`.
#pragma once

#include <weft/autograd.hpp>

#include "support/test.hpp"

namespace test {

/// A leaf with distinct values in (`low`, `high`).
template <int Rank, class T = double>
Variable<Device, Rank, T> make_leaf(const Sizes& sizes, std::uint64_t seed = 1, double low = -2, double high = 2) {
  return upload<Rank, T>(ref::map(fine(sizes, seed), [&](double x) { return low + (x + 4) / 8 * (high - low); }));
}

/// One leaf, without its type.
struct LeafAccess {
  std::function<Values()> get_values, get_gradient;
  std::function<void(const Values&)> set_values;
  std::function<void()> clear_gradient;

  template <int Rank>
  explicit LeafAccess(const Variable<Device, Rank, double>& leaf)
      : get_values([=] { return values_of(leaf); }),
        get_gradient([=] { return values_of(leaf.grad()); }),
        set_values([=](const Values& values) {
          Values host = values;
          if (!host.empty()) copy(leaf.value(), view<cpu>(host.data(), leaf.shape()));
        }),
        clear_gradient([=] { leaf.zero_grad(); }) {}
};

/// `run` evaluates a function of `leaves`. It passes `seed` to `backward` unless that is null.
inline void compare_with_differences(const std::function<Array(const Array* seed)>& run,
                                     const std::vector<LeafAccess>& leaves) {
  const Array seed = fine(run(nullptr).sizes, 99);
  const auto compute_loss = [&] {
    const Values result = run(nullptr).values;
    return std::inner_product(result.begin(), result.end(), seed.values.begin(), 0.0);
  };
  for (const LeafAccess& leaf : leaves) leaf.clear_gradient();
  run(&seed);
  for (int leaf_index = 0; const LeafAccess& leaf : leaves) {
    constexpr double step = 1e-6;
    Values values = leaf.get_values(), expected;
    for (double& value : values) {
      const double original = std::exchange(value, value + step);
      leaf.set_values(values);
      const double above = compute_loss();
      value = original - step;
      leaf.set_values(values);
      expected.push_back((above - compute_loss()) / (2 * step));
      value = original;
    }
    leaf.set_values(values);
    INFO("leaf " << leaf_index++);
    CHECK(compare_values(leaf.get_gradient(), expected, {1e-6, 1e-6}));
  }
}

/// Checks the gradient of `formula()` with respect to each of `leaves`.
template <class Formula, class... Leaves>
void check_gradients_at(const std::source_location& location, const Formula& formula, const Leaves&... leaves) {
  INFO("the formula at " << this_line(location));
  const auto run = [&](const Array* seed) {
    const Variable result = formula();
    if (seed != nullptr) backward(result, upload<decltype(result)::rank, double>(*seed));
    return download(result);
  };
  compare_with_differences(run, {LeafAccess(leaves)...});
}

}  // namespace test

/// `CHECK_GRADIENTS((x, y), x * y)`
#define CHECK_GRADIENTS(leaves, ...) \
  check_gradients_at(std::source_location::current(), [&] { return __VA_ARGS__; }, WEFT_TEST_UNPACK leaves)
#define WEFT_TEST_UNPACK(...) __VA_ARGS__
