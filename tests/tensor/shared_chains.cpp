// Long chains of named subexpressions through joins, lookups, reshapes and `where`, which would not compile as trees.
#include "support/faults.hpp"
#include "support/formulas.hpp"

namespace test::tensor_shared_chains {
namespace {

using Indices = Tensor<Device, 1, std::int64_t>;

/// `step` applied `Count` times. Each result has a name while the next step uses it.
template <int Count>
auto iterate(const auto& step, const auto& x) {
  if constexpr (Count == 1)
    return step(x);
  else
    return iterate<Count - 1>(step, step(x));
}

/// The same with one statement for each step.
template <int Rank>
std::vector<float> iterate_eagerly(int count, const auto& step, Tensor<Device, Rank> x) {
  for (int i = 0; i < count; ++i) x = eval(step(x));
  return to_vector(x);
}

/// The message of the error that evaluating `e` throws.
std::string get_index_error(const auto& e) {
  try {
    static_cast<void>(to_vector(e));
  } catch (const IndexError& error) {
    return message_of(error);
  }
  return "no error";
}

constexpr auto step_logistic = [](const auto& v) { return 2.5 * v * (1 - v); };
constexpr auto diffuse = [](const auto& u) {
  return 0.5 * u + 0.25 * (slice<0>(pad<0>(u, 1, 0), 0, -1) + slice<0>(pad<0>(u, 0, 1), 1));
};
constexpr auto fold = [](const auto& v) { return where(v < 0.5, 1.5 * v, 1.5 * (1 - v)); };

#ifndef __CUDACC__  // The types are the same on both devices, and nvcc would parse them three times.
TEST_CASE("a chain's slots grow in proportion to its steps") {
  const Tensor<cpu, 1> x(Shape{3});
  const Indices indices(Shape{3});
  CHECK(count_slots(iterate<12>(diffuse, x)) < 16 * 12);
  CHECK(count_slots(take(iterate<16>(step_logistic, x), indices)) < 6 * 16);
  CHECK(count_slots(iterate<10>(fold, take(x, indices))) < 30 * 10);
}
#endif

DEVICE_TEST("an iterated stencil stores its steps") {
  const auto x = upload<1>(fine({1001}));
  CHECK(to_vector(iterate<4>(diffuse, x)) == iterate_eagerly(4, diffuse, x));
}

DEVICE_TEST("a long chain under a lookup or a reshape is computed once") {
  const auto x = upload<2>(fine({30, 20}) / 16 + 0.5);
  const Indices indices = {3, 0, 29, 3};
  const auto e = iterate<7>(step_logistic, x);
  const Tensor<Device, 2> expected = e;
  CHECK(to_vector(take(e, indices)) == to_vector(take(expected, indices)));
  CHECK(to_vector(reshape(transpose(e), {-1})) == to_vector(transpose(expected)));
}

/// Checks a padded chain that is too long to inline against the same of its stored value.
template <class T, int Rank>
void check_stored(const auto& step, const Tensor<Device, Rank, T>& x) {
  const auto e = iterate<5>(step, x);
  const auto padded = pad<0>(unsqueeze<0>(e), 1, 0);
  CHECK(mentions(explain(padded), "1 temporary"));
  CHECK(to_vector(padded) == to_vector(pad<0>(unsqueeze<0>(eval(e)), 1, 0)));
}

DEVICE_TEST("a stored chain keeps its values in any element type") {
  check_stored([](const auto& v) { return v != !v; }, Tensor<Device, 1, bool>{true, false, true});
  check_stored([](const auto& v) { return 0.5 * v * v; }, Tensor<Device, 1, c64>{c64(1, 1), c64(0, -1)});
  check_stored([](const auto& v) { return v * 3 - v; }, eval(full<Device, std::int64_t>(Shape<0>{}, 7)));
}

DEVICE_TEST("a chain of choices on a lookup faults only where it is taken") {
  const Tensor<Device, 1> table = {0.1F, 0.3F, 0.8F};
  Indices indices = {2, -1, 0, 7, 1};
  const Tensor<Device, 1, bool> is_valid = {true, false, true, false, true};
  const auto e = live(where(is_valid, iterate<2>(fold, take(table, indices)), -1));
  const auto folded = iterate_eagerly(2, fold, table);
  CHECK(to_vector(e) == std::vector<float>{folded[2], -1, folded[0], -1, folded[1]});

  indices[2] = 5;
  indices[4] = -3;
  CHECK(get_index_error(e).starts_with("take: index 5 at position 2 is out of range"));
}

DEVICE_TEST("a stored chain faults only in the elements that are read") {
  const Tensor<Device, 1> table = {0.1F, 0.3F, 0.8F};
  const Indices indices = {2, 9, 0};
  Indices selected = {2, 0};
  const auto e = live(take(iterate<5>(step_logistic, take(table, indices)), selected));
  const auto expected = iterate_eagerly(5, step_logistic, table);
  CHECK(to_vector(e) == std::vector<float>{expected[0], expected[2]});
  selected[1] = 1;
  CHECK(get_index_error(e).starts_with("take: index 9 at position 1 is out of range"));
}

DEVICE_TEST("a chain's reductions fault only in the rows that are taken") {
  const auto centre = [](const auto& v) { return v - 0.5 * max<1>(v, keepdims) * v; };
  const auto table = upload<2>(fine({4, 50}) / 8);
  Indices indices = {3, -1, 1};
  const Tensor<Device, 2, bool> is_valid = {{true}, {false}, {true}};
  const auto e = live(where(is_valid, iterate<2>(centre, take(table, indices)), 0));
  const Tensor<Device, 2> actual = e;
  const auto expected = iterate_eagerly(2, centre, table);
  CHECK(to_vector(actual[0]) == std::vector(expected.begin() + 150, expected.end()));
  CHECK(to_vector(actual[1]) == std::vector<float>(50));
  indices[2] = 4;
  CHECK(get_index_error(e).starts_with("take: index 4 at position 2 is out of range"));
}

DEVICE_TEST("an external op with several readers runs once") {
  const auto add_scan = [](const auto& v) { return 0.5 * v + 0.125 * cumsum<0>(v); };
  const auto x = upload<1>(fine({8}));
  const auto e = iterate<4>(add_scan, x);
  Tensor<Device, 1> y(x.shape());
  // Each step has a scan, and a statement for the operand of the next one or for the result.
  CHECK(cost_of([&] { y = e; }).kernels == 8);
  CHECK(explain(e).starts_with("8 kernels"));
  CHECK(to_vector(y) == iterate_eagerly(4, add_scan, x));
}

}  // namespace
}  // namespace test::tensor_shared_chains
