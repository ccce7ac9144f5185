// Reductions by a user's own operation.
#include "support/sweep.hpp"

namespace test::ops_reduce {
namespace {

using std::int32_t;

/// Addition modulo a number that the functor holds.
struct AddModulo {
  int32_t modulus;
  WEFT_FN int32_t operator()(int32_t a, int32_t b) const { return (a + b) % modulus; }
};

/// Its identity is not zero, and it divides by zero if it meets a spare lane that holds one.
struct LeastCommonMultiple {
  WEFT_FN int32_t operator()(int32_t a, int32_t b) const {
    int32_t multiple = a;
    while (multiple % b != 0) multiple += a;
    return multiple;
  }
};

struct Larger {
  WEFT_FN float operator()(float a, float b) const { return a > b ? a : b; }
};

template <int... Axes>
auto sum_modulo(const auto& x, int32_t modulus) {
  return reduce<Axes...>(x, AddModulo{modulus}, 0);
}

template <int... Axes>
Array sum_modulo(const Array& x, int32_t modulus) {
  return ref::map(sum<Axes...>(x), [&](double total) { return std::fmod(total, modulus); });
}

auto below_largest(const auto& x) { return x - reduce<-1>(x, Larger{}, -inf, keepdims); }
Array below_largest(const Array& x) { return x - max<-1>(x, keepdims); }

DEVICE_TEST("a functor with a member reduces rows and columns at every shape and layout") {
  sweep<2, int32_t>(joined(empty_matrices(), medium_matrices()), bytes, exact,
                    [](const auto& x) { return sum_modulo<0>(x, 1009); });
  sweep<2, int32_t>(joined(empty_matrices(), medium_matrices()), bytes, exact,
                    [](const auto& x) { return sum_modulo<-1>(x, 257); });
}

DEVICE_TEST("two reductions that differ only in their functors' members are both computed") {
  const auto x = vector_of<int32_t>({5, 6, 9});
  CHECK(item(sum_modulo(x, 11) * 100 + sum_modulo(x, 13)) == 907);
}

DEVICE_TEST("a custom reduction keeps its axis on request, and fuses with what reads it") {
  sweep<2>(medium_matrices(), coarse, exact, [](const auto& x) { return below_largest(x); });
  const Tensor<Device, 2> x(Shape{300, 500});
  Tensor<Device, 2> y(x.shape());
  CHECK(cost_of([&] { y.view() = below_largest(x.cview()); }) == one_kernel);
}

DEVICE_TEST("a custom reduction meets only elements and its identity") {
  for (const std::int64_t size : {0, 3, 67, 300'001}) {
    CAPTURE(size);
    Array host({size, 1}, 4);
    if (size > 0) host.values.back() = 6;
    CHECK(item(reduce(upload<2, int32_t>(host), LeastCommonMultiple{}, 1)) == (size == 0 ? 1 : 12));
  }
}

DEVICE_TEST("a custom reduction drops its axes and keeps its operand's type") {
  const Tensor<Device, 3, f16> x(Shape{2, 3, 4});
  CHECK(extents(reduce<0, -1>(x, Larger{}, 0)) == Sizes{3});
  CHECK(extents(reduce(x, Larger{}, 0, keepdims)) == Sizes{1, 1, 1});
  CHECK(has_type<f16>(reduce<1>(x, Larger{}, 0)));
}

}  // namespace
}  // namespace test::ops_reduce
