// The partial derivative of each operation.
//
// `get_slope(Wrt<Op, I>, result, operands...)` is the derivative with respect to operand `I`. A value whose parameter
// is `Unused` is neither saved nor recomputed. At a kink or a tie, the choice is PyTorch's.
#pragma once

#include "weft/ops/activations.hpp"
#include "weft/ops/floating_point.hpp"
#include "weft/ops/indexing.hpp"
#include "weft/ops/normalise.hpp"
#include "weft/ops/special_functions.hpp"
#include "weft/ops/vector_norm.hpp"

namespace weft::detail::math {

/// "With respect to" operand `I` of `op`.
template <class Op, int I = 0>
struct Wrt {
  Op op;
};

struct Unused {
  template <class V>
  WEFT_FN Unused(const V&) {}
};

/// A scalar or a SIMD vector.
template <class V>
concept Used = !std::same_as<V, Unused>;

/// A slope of 1 or -1, which costs no multiplication. A slope of 0 or 1 is a mask.
template <int Sign>
struct Unit {};

struct Flat {};

/// The slopes of `RowStatistics`, other than the mean's with respect to the squares, which is 0.
template <class V>
struct RowJacobian {
  V mean_by_sum, scale_by_sum, scale_by_squares;
};

// clang-format off
#define WEFT_SLOPE template <Used V> WEFT_FN WEFT_INLINE auto get_slope

template <int I> Unit<1> get_slope(Wrt<Add, I>, Unused, Unused, Unused);
template <int I> Unit<I == 0 ? 1 : -1> get_slope(Wrt<Subtract, I>, Unused, Unused, Unused);
template <class T> Unit<1> get_slope(Wrt<Cast<T>>, Unused, Unused);
Unit<1> get_slope(Wrt<Convert>, Unused, Unused);
Unit<-1> get_slope(Wrt<Negate>, Unused, Unused);

template <OneOf<Sign, Floor, Ceil, Round, Trunc> Op> Flat get_slope(Wrt<Op>, Unused, Unused);
template <int I> Flat get_slope(Wrt<FloorDivide, I>, Unused, Unused, Unused);

WEFT_SLOPE(Wrt<Multiply, 0>, Unused, Unused, const V& b) { return b; }
WEFT_SLOPE(Wrt<Multiply, 1>, Unused, const V& a, Unused) { return a; }
WEFT_SLOPE(Wrt<Divide, 0>, Unused, Unused, const V& b) { return approximate_quotient(V(1), b); }
WEFT_SLOPE(Wrt<Divide, 1>, const V& y, Unused, const V& b) { return approximate_quotient(-y, b); }
template <OneOf<Remainder, Modulo> Op> Unit<1> get_slope(Wrt<Op, 0>, Unused, Unused, Unused);
WEFT_SLOPE(Wrt<Remainder, 1>, const V& y, const V& a, const V& b) { return rint((y - a) / b); }
WEFT_SLOPE(Wrt<Modulo, 1>, const V& y, const V& a, const V& b) { return rint((y - a) / b); }
WEFT_SLOPE(Wrt<Reciprocal>, const V& y, Unused) { return -(y * y); }
WEFT_SLOPE(Wrt<CopySign, 0>, const V& y, const V& a, Unused) { return Sign{}(y) * Sign{}(a); }
Flat get_slope(Wrt<CopySign, 1>, Unused, Unused, Unused);
template <class T, int I> std::conditional_t<I == 0, Unit<1>, Flat> get_slope(Wrt<NextAfter<T>, I>, Unused, Unused, Unused);
WEFT_SLOPE(Wrt<Square>, Unused, const V& x) { return x + x; }
template <Used V> requires Floating<Lane<V>> WEFT_FN WEFT_INLINE auto get_slope(Wrt<Abs>, Unused, const V& x) { return Sign{}(x); }

WEFT_SLOPE(Wrt<Sqrt>, const V& y, Unused) { return approximate_quotient(V(0.5), y); }
WEFT_SLOPE(Wrt<RootOfSquares>, const V& y, Unused) { return select(y == V(0), V(0), V(0.5) / y); }
WEFT_SLOPE(Wrt<Hypot, 0>, const V& y, const V& a, Unused) { return a / y; }
WEFT_SLOPE(Wrt<Hypot, 1>, const V& y, Unused, const V& b) { return b / y; }
WEFT_SLOPE(Wrt<Rsqrt>, const V& y, Unused) { return V(-0.5) * y * y * y; }
WEFT_SLOPE(Wrt<Exp>, const V& y, Unused) { return y; }
WEFT_SLOPE(Wrt<Expm1>, Unused, const V& x) { return exp(x); }
WEFT_SLOPE(Wrt<Log>, Unused, const V& x) { return approximate_quotient(V(1), x); }
WEFT_SLOPE(Wrt<Log1p>, Unused, const V& x) { return approximate_quotient(V(1), V(1) + x); }
WEFT_SLOPE(Wrt<Exp2>, const V& y, Unused) { return V(M_LN2) * y; }
WEFT_SLOPE(Wrt<Log2>, Unused, const V& x) { return V(M_LOG2E) / x; }
WEFT_SLOPE(Wrt<Log10>, Unused, const V& x) { return V(M_LOG10E) / x; }
WEFT_SLOPE(Wrt<LogAddExp, 0>, Unused, const V& a, const V& b) { return Sigmoid{}(a - b); }
WEFT_SLOPE(Wrt<LogAddExp, 1>, Unused, const V& a, const V& b) { return Sigmoid{}(b - a); }
WEFT_SLOPE(Wrt<Pow, 0>, Unused, const V& a, const V& b) { return select(b == V(0), V(0), b * pow(a, b - V(1))); }
WEFT_SLOPE(Wrt<Pow, 1>, const V& y, const V& a, const V& b) { return select(a == V(0) && b >= V(0), V(0), y * log(a)); }

WEFT_SLOPE(Wrt<Sin>, Unused, const V& x) { return cos(x); }
WEFT_SLOPE(Wrt<Cos>, Unused, const V& x) { return -sin(x); }
WEFT_SLOPE(Wrt<Tan>, const V& y, Unused) { return V(1) + y * y; }
WEFT_SLOPE(Wrt<Asin>, Unused, const V& x) { return reciprocal_sqrt((V(1) - x) * (V(1) + x)); }
WEFT_SLOPE(Wrt<Acos>, Unused, const V& x) { return -reciprocal_sqrt((V(1) - x) * (V(1) + x)); }
WEFT_SLOPE(Wrt<Atan>, Unused, const V& x) { return V(1) / (V(1) + x * x); }
WEFT_SLOPE(Wrt<Atan2, 0>, Unused, const V& a, const V& b) { return select(b == V(0), V(0), V(1) / (b + a * (a / b))); }
WEFT_SLOPE(Wrt<Atan2, 1>, Unused, const V& a, const V& b) { return select(a == V(0), V(0), V(-1) / (a + b * (b / a))); }
WEFT_SLOPE(Wrt<Sinh>, Unused, const V& x) { return cosh(x); }
WEFT_SLOPE(Wrt<Cosh>, Unused, const V& x) { return sinh(x); }
WEFT_SLOPE(Wrt<Tanh>, const V& y, Unused) { return (V(1) - y) * (V(1) + y); }
WEFT_SLOPE(Wrt<Asinh>, Unused, const V& x) { return V(1) / hypot(x, V(1)); }
WEFT_SLOPE(Wrt<Acosh>, Unused, const V& x) { return reciprocal_sqrt(x - V(1)) * reciprocal_sqrt(x + V(1)); }
WEFT_SLOPE(Wrt<Atanh>, Unused, const V& x) { return V(1) / ((V(1) - x) * (V(1) + x)); }
WEFT_SLOPE(Wrt<Erfc>, Unused, const V& x) { return V(-M_2_SQRTPI) * exp(-(x * x)); }
WEFT_SLOPE(Wrt<Erf>, Unused, const V& x) { return V(M_2_SQRTPI) * exp(-(x * x)); }
WEFT_SLOPE(Wrt<Erfinv>, const V& y, Unused) { return V(1 / M_2_SQRTPI) * exp(y * y); }

WEFT_SLOPE(Wrt<Clamp, 0>, Unused, const V& x, const V& low, const V& high) { return low <= x && x <= high; }
WEFT_SLOPE(Wrt<Clamp, 1>, Unused, const V& x, const V& low, const V& high) { return x < low && low < high; }
WEFT_SLOPE(Wrt<Clamp, 2>, Unused, const V& x, const V& low, const V& high) { return x > high || high < low; }

WEFT_SLOPE(Wrt<Relu>, Unused, const V& x) { return !(x <= V(0)); }
WEFT_SLOPE(Wrt<Sigmoid>, const V& y, Unused) { return y * (V(1) - y); }
WEFT_SLOPE(Wrt<Softplus>, Unused, const V& x) { return Sigmoid{}(x); }

#undef WEFT_SLOPE
// clang-format on

/// Whether the slopes of `Op` take scalars only.
template <class Op>
inline constexpr bool has_scalar_slope = std::same_as<Op, Lgamma>;

/// The digamma function: a reflection makes the argument positive, and a recurrence large enough for the asymptotic
/// series.
template <Used T>
WEFT_FN T get_slope(Wrt<Lgamma>, Unused, const T& argument) {
  double x = argument, offset = 0;
  if (x < 0) {
    offset = x == rint(x) ? highest<double> * 0 : -M_PI / tan(M_PI * (x - rint(x)));
    x = 1 - x;
  }
  while (x < 16) offset -= 1 / x, x += 1;
  const double r = 1 / (x * x);
  const double series = r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r / 132))));
  return static_cast<T>(offset + log(x) - 0.5 / x - series);
}

/// Equal operands share the gradient.
template <OneOf<Minimum, Maximum> Op, int I, Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<Op, I>, Unused, const V& a, const V& b) {
  const auto is_rejected = std::same_as<Op, Maximum> == (I == 0) ? a < b : a > b;
  return select(a == b, V(0.5), select(is_rejected, V(0), V(1)));
}

/// The slope of `x * gate`. Where the gate is flat, `x` may be infinite.
template <class V>
WEFT_FN WEFT_INLINE V get_gated_slope(const V& x, const V& gate, const V& gate_slope) {
  return gate + select(gate_slope == V(0), V(0), x * gate_slope);
}

template <Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<Silu>, Unused, const V& x) {
  const V gate = Sigmoid{}(x);
  return get_gated_slope(x, gate, gate * (V(1) - gate));
}

template <Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<Gelu>, Unused, const V& x) {
  return get_gated_slope(x, V(0.5) * erfc(x * V(-M_SQRT1_2)), V(0.5 * M_2_SQRTPI * M_SQRT1_2) * exp(V(-0.5) * x * x));
}

template <Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<GeluTanh>, Unused, const V& x) {
  constexpr double scale = 2 * M_2_SQRTPI * M_SQRT1_2, cubic = scale * 0.044715;
  const V gate = Sigmoid{}(x * (V(scale) + V(cubic) * x * x));
  return get_gated_slope(x * (V(scale) + V(3 * cubic) * x * x), gate, gate * (V(1) - gate));
}

// A reducer's result is `y`, and each of its elements is `x`.

template <class Rule>
Unit<1> get_slope(Wrt<Sum<Rule>>, Unused, Unused);

template <Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<LogSumExp>, const V& y, const V& x) {
  return exp(x - y);
}

/// `share` is the element's part of the gradient of an extreme; see `find_shares`.
template <bool Greatest, Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<Extreme<Greatest>>, Unused, Unused, const V& share) {
  return share;
}

/// The product of the other elements, from that of all that are not zero.
template <Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<Product>, Unused, const V& x, const V& nonzero_product, const V& zero_count) {
  return select(x == V(0), select(zero_count == V(1), nonzero_product, V(0)),
                select(zero_count == V(0), nonzero_product / x, V(0)));
}

template <Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<Variance>, Unused, const V& x, const V& sum, const V& count) {
  return (x - sum / count) * (V(2) / count);
}

/// `x` is an absolute value.
template <class T, Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<NormSum<T>> operand, Unused, const V& x, const V& share) {
  const T order = operand.op.order;
  if (is_infinite(order)) return share;
  return order == 0 ? V(0) : select(x == V(0), V(0), V(order) * pow(x, V(order - 1)));
}

template <class T, Used V>
WEFT_FN WEFT_INLINE V get_slope(Wrt<NormRoot<T>> operand, const V& y, const V& total) {
  const T order = operand.op.order;
  return order == 0 || is_infinite(order) ? V(1) : select(y == V(0), V(0), y / (V(order) * total));
}

// The gradient of a `PairValued` result is a pair too. The slope between a pair and a real number has a part for each
// of the pair's.

/// The maximum is only an offset, whose two uses cancel.
template <Used Pair, Used V>
WEFT_FN WEFT_INLINE Pair get_slope(Wrt<LogSumExpTerms>, const Pair& y, const V& x) {
  return Pair(V(0), exp((x - y.re) - y.im));
}

Unit<-1> get_slope(Wrt<NegativeLogLikelihood, 0>, Unused, Unused, Unused);

template <Used Pair>
WEFT_FN WEFT_INLINE Pair get_slope(Wrt<NegativeLogLikelihood, 1>, Unused, Unused, const Pair& terms) {
  using V = decltype(terms.re);
  return Pair(V(0), V(1));
}

template <Used V>
WEFT_FN WEFT_INLINE auto get_slope(Wrt<PowerSums>, Unused, const V& x) {
  return PowerSums::make_pair(V(1), x + x);
}

template <class T, Used Pair>
WEFT_FN WEFT_INLINE auto get_slope(Wrt<RowStatistics<T>> operand, const Pair& y, Unused) {
  using V = decltype(y.re);
  const V inverse_count(operand.op.inverse_count), factor = y.im * y.im * y.im * inverse_count;
  return RowJacobian<V>{inverse_count, y.re * factor, V(-0.5) * factor};
}

template <Used Pair>
WEFT_FN WEFT_INLINE auto get_slope(Wrt<Standardize, 0>, Unused, Unused, const Pair& statistics) {
  return statistics.im;
}

template <Used V, Used Pair>
WEFT_FN WEFT_INLINE Pair get_slope(Wrt<Standardize, 1>, Unused, const V& deviation, const Pair& statistics) {
  return Pair(-statistics.im, deviation - statistics.re);
}

}  // namespace weft::detail::math
