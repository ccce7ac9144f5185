// The table of element-wise operations: the types that each takes, its exact value, and its error bound.
//
// docs/operations.md states these bounds, and complete.py fails if an operation of include/weft/ops/ has no row.
#pragma once

#include "ops/table/format.hpp"

namespace test::table {

template <Kinds Taken>
struct Takes {};

/// The error allowed beside the exact value. Integers and bool must be exact.
struct Bound {
  double relative = 0;   ///< In epsilons of the computed type, times the result's magnitude.
  double absolute = 0;   ///< In epsilons.
  double underflow = 0;  ///< In the type's least normal numbers.
};

inline constexpr Bound exactly{};
inline constexpr Bound rounded{0.5};
constexpr Bound within(double epsilons, double absolute = 0) { return {epsilons, absolute, 1}; }
/// Vector and GPU maths libraries promise 4 units in the last place.
inline constexpr Bound library = within(4);

enum class Note {
  none,
  divides,    ///< An integer `y` must not be zero.
  unit,       ///< The domain is [-1, 1].
  amplifies,  ///< The bound of a complex result grows with `1 + |y log x|`.
};

struct Facts {
  const char* text;
  Bound real;
  Bound complex = exactly;
  Note note = Note::none;
};

template <class Operation, class Reference>
struct Row {
  Facts facts;
};

template <class Operation, class Reference>
Row<Operation, Reference> row(Operation, Reference, Facts facts) {
  return {facts};
}

struct Replace {
  template <class T>
  WEFT_FN T operator()(T x, T old, T replacement) const {
    return x == old ? replacement : x;
  }
};

#define OF_OPERANDS(...)                                                                               \
  []([[maybe_unused]] const auto& x, [[maybe_unused]] const auto& y, [[maybe_unused]] const auto& z) { \
    return __VA_ARGS__;                                                                                \
  }

// weft's expression; its value on the wide numbers of wide.hpp; the bounds for real and complex operands; a note.
#define ROW(expression, value, ...) row(OF_OPERANDS(expression), OF_OPERANDS(value), {#expression, __VA_ARGS__})

/// Calls `group(Takes, rows...)`. A group is compiled as one statement, which is quicker than one for each row.
template <class T>
void for_each_group(const auto& group) {
  using wide::number;
  // clang-format off
  group(Takes<numbers>{},
        ROW(x + y, x + y, rounded, rounded),
        ROW(x - y, x - y, rounded, rounded),
        ROW(x * y, x * y, rounded, within(2)),
        ROW(x / y, x / y, rounded, within(4), Note::divides),
        ROW(+x, x, exactly),
        ROW(-x, -x, exactly),
        ROW(reciprocal(x), wide::Real{1} / number(x), rounded, within(4)),
        ROW(square(x), x * x, rounded, within(2)),
        ROW(abs(x), wide::abs(x), exactly, within(2)));
  group(Takes<numbers>{},
        ROW(x == y, x == y, exactly),
        ROW(x != y, x != y, exactly),
        ROW(isclose(x, y, 0.375, 0.0625), wide::is_close(number(x), number(y), 0.375, 0.0625), exactly),
        ROW(isnan(x), wide::is_nan(x), exactly),
        ROW(isinf(x), wide::is_infinite(x), exactly),
        ROW(isfinite(x), !wide::is_nan(x) && !wide::is_infinite(x), exactly),
        ROW(x && y, wide::is_true(x) && wide::is_true(y), exactly),
        ROW(x || y, wide::is_true(x) || wide::is_true(y), exactly),
        ROW(!x, !wide::is_true(x), exactly));
  group(Takes<numbers>{},
        ROW(where(x, y, z), wide::is_true(x) ? y : z, exactly),
        ROW(real(x), wide::real(x), exactly),
        ROW(imag(x), std::imag(number(x)), exactly),
        ROW(conj(x), wide::conj(x), exactly),
        ROW(cast<bool>(x), wide::is_true(x), exactly),
        ROW(cast<std::int32_t>(x), wide::to_int32(x), exactly),
        ROW(cast<float>(x), wide::real(x), rounded, rounded),
        ROW(elementwise(Replace{}, x, y, z), x == y ? z : x, exactly));
  group(Takes<numbers>{},
        ROW(sqrt(x), std::sqrt(number(x)), rounded, within(3)),
        ROW(exp(x), std::exp(number(x)), library, within(9)),
        ROW(log(x), std::log(number(x)), library, within(5)),
        ROW(pow(x, y), wide::pow(number(x), number(y)), library, within(9), Note::amplifies),
        ROW(sin(x), std::sin(number(x)), library, within(9)),
        ROW(cos(x), std::cos(number(x)), library, within(9)));
  group(Takes<reals>{},
        ROW(x % y, wide::remainder(x, y), exactly, {}, Note::divides),
        ROW(mod(x, y), wide::mod(x, y), rounded, {}, Note::divides),
        ROW(floor_div(x, y), wide::floor_div(x, y), within(2), {}, Note::divides),
        ROW(sign(x), x > 0 ? 1 : (x < 0 ? -1 : x), exactly),
        ROW(floor(x), std::floor(static_cast<wide::Real>(x)), exactly),
        ROW(ceil(x), std::ceil(static_cast<wide::Real>(x)), exactly),
        ROW(round(x), std::nearbyint(static_cast<wide::Real>(x)), exactly),
        ROW(make_complex(x, y), wide::Complex(number(x), number(y)), rounded));
  group(Takes<reals>{},
        ROW(x < y, x < y, exactly),
        ROW(x <= y, x <= y, exactly),
        ROW(x > y, x > y, exactly),
        ROW(x >= y, x >= y, exactly),
        ROW(trunc(x), std::trunc(static_cast<wide::Real>(x)), exactly),
        ROW(signbit(x), std::signbit(number(x)), exactly),
        ROW(minimum(x, y), wide::minimum(x, y), exactly),
        ROW(maximum(x, y), wide::maximum(x, y), exactly),
        ROW(clamp(x, y, z), wide::minimum(wide::maximum(x, y), z), exactly),
        ROW(relu(x), x < 0 ? 0 : x, exactly));
  group(Takes<reals>{},
        ROW(rsqrt(x), 1 / std::sqrt(number(x)), within(2)),
        ROW(expm1(x), std::expm1(number(x)), library),
        ROW(log1p(x), std::log1p(number(x)), library),
        ROW(tan(x), std::tan(number(x)), library),
        ROW(asin(x), std::asin(number(x)), library, {}, Note::unit),
        ROW(acos(x), std::acos(number(x)), library, {}, Note::unit),
        ROW(atan(x), std::atan(number(x)), library),
        ROW(atan2(x, y), std::atan2(number(x), number(y)), library),
        ROW(sinh(x), std::sinh(number(x)), library));
  group(Takes<reals>{},
        ROW(cosh(x), std::cosh(number(x)), library),
        ROW(tanh(x), std::tanh(number(x)), library),
        ROW(erf(x), std::erf(number(x)), library),
        ROW(erfinv(x), wide::erfinv(number(x)), within(8), {}, Note::unit),
        ROW(sigmoid(x), wide::logistic(number(x)), within(8)),
        ROW(softplus(x), wide::softplus(number(x)), within(10)),
        ROW(silu(x), wide::apply_gate(number(x), wide::logistic(number(x))), within(8)),
        // For negative x, the gate magnifies the rounding of its argument, but the result is small.
        ROW(gelu(x), wide::gelu(number(x)), within(8, 10)),
        ROW(gelu_tanh(x), wide::gelu_tanh(number(x)), within(8, 10)));
  // These take integers too, by the conversion to `double` that the two groups above check.
  group(Takes<floats>{},
        ROW(exp2(x), std::exp2(number(x)), library),
        ROW(log2(x), std::log2(number(x)), library),
        ROW(log10(x), std::log10(number(x)), library),
        ROW(asinh(x), std::asinh(number(x)), library),
        ROW(acosh(x), std::acosh(number(x)), library),
        ROW(erfc(x), std::erfc(number(x)), within(5)),
        ROW(hypot(x, y), std::hypot(number(x), number(y)), library),
        ROW(logaddexp(x, y), wide::logaddexp(number(x), number(y)), within(1, 5)));
  group(Takes<floats>{},
        ROW(atanh(x), std::atanh(number(x)), library, {}, Note::unit),
        // For negative x, the terms of the reflection formula cancel near the zeros.
        ROW(lgamma(x), std::lgamma(number(x)), within(8, 64)),
        ROW(lgamma(relu(x)), std::lgamma(number(x < 0 ? 0 : x)), within(8)),
        ROW(copysign(x, y), std::copysign(number(x), number(y)), exactly),
        ROW(nextafter(x, y), find_adjacent_value<T>(number(x), number(y)), exactly));
  group(Takes<integers>{},
        ROW(x & y, x & y, exactly),
        ROW(x | y, x | y, exactly),
        ROW(x ^ y, x ^ y, exactly),
        ROW(~x, (std::same_as<T, bool>) ? 1 - x : ~x, exactly),
        ROW(x << y, y < 0 || y > 63 ? 0 : x << y, exactly),
        ROW(x >> y, x >> (y < 0 || y > 63 ? 63 : y), exactly));
  // clang-format on
}

#undef ROW
#undef OF_OPERANDS

}  // namespace test::table
