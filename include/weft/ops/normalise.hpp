// Softmax and the norms. They are expressions with no kernels of their own.
#pragma once

#include "weft/ops/arithmetic.hpp"
#include "weft/ops/reductions.hpp"

namespace weft {
namespace detail {
namespace math {

// layer_norm uses the corrected two-pass algorithm (Chan, Golub and LeVeque). The first pass estimates the mean. The
// second sums the deviations from that estimate beside their squares, which gives the estimate's error.

/// Scales each term, so that the sum cannot overflow and needs no division.
template <class T>
struct MeanEstimate : Sum<Real> {
  static constexpr bool is_sum = false;

  T inverse_count;

  template <class V>
  [[nodiscard]] WEFT_FN WEFT_INLINE V step(const V& state, const V& x) const {
    return multiply_add(x, V(inverse_count), state);
  }
};

/// The sum, and the sum of squares.
struct PowerSums : PairValued<Real> {
  template <class V>
  struct State {
    V sum, squares;

    WEFT_INLINE static void each(auto f, auto&... states) { f(states.sum...), f(states.squares...); }
  };

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> start() {
    return {V(0), V(0)};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> step(const State<V>& state, const V& x) {
    return {state.sum + x, multiply_add(x, x, state.squares)};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> merge(const State<V>& a, const State<V>& b) {
    return {a.sum + b.sum, a.squares + b.squares};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static auto finish(const State<V>& state) {
    return make_pair(state.sum, state.squares);
  }
};

/// From the `PowerSums` of a row's deviations, their mean and `1 / sqrt(variance + epsilon)`.
template <class T>
struct RowStatistics : Arithmetic {
  T count, inverse_count, epsilon;

  template <class Pair>
  WEFT_FN WEFT_INLINE Pair operator()(const Pair& sums) const {
    using V = decltype(sums.re);
    const V sum = sums.re, squares = sums.im;
    // One Newton step makes a representable quotient exact, so that a constant row gives exactly 0.
    const V quotient = multiply(sum, V(inverse_count));
    const V remainder = multiply_add(-quotient, V(count), sum);
    const V mean = multiply_add(remainder, V(inverse_count), quotient);
    const V centred_squares = multiply_add(-quotient, remainder, multiply_add(-quotient, sum, squares));
    // A result below the rounding error of `squares` is noise, and may be negative.
    const V rounding_error = squares * V(std::same_as<T, float> ? 0x1p-24 : 0x1p-53);
    const V bounded_squares = select(centred_squares > rounding_error, centred_squares, rounding_error);
    return Pair(mean, reciprocal_sqrt(multiply_add(bounded_squares, V(inverse_count), V(epsilon))));
  }
};

struct Standardize : Arithmetic {
  template <class V, class Pair>
  WEFT_FN WEFT_INLINE V operator()(const V& deviation, const Pair& row_statistics) const {
    return multiply(deviation - row_statistics.re, row_statistics.im);
  }
};

}  // namespace math

/// `x` less its maximum along an axis, which may be empty.
template <int Axis, class X>
auto subtract_maximum(const X& x, const Where& where) {
  return x - stop_gradient(reduce<math::Extreme<true>, Axis>(x, keepdims, where));
}

/// `(x - mean) / sqrt(variance + epsilon)` along the last axis.
template <class X>
auto standardize_rows(const X& x, double epsilon, const Where& where) {
  if constexpr (!HasAxes<X, -1>) {
    return refuse_axes<X, -1>();
  } else if constexpr (Complex<typename X::value_type>) {
    rule::defined_for_type<!Complex<typename X::value_type>>();
    return Invalid{};
  } else {
    using T = Computed<math::Real::In<typename X::value_type>>;
    const auto count = static_cast<T>(x.shape(where)[-1]);
    const auto deviations = share(x - stop_gradient(make_reduction<axis_mask<X::rank, -1>, true>(
                                          math::MeanEstimate<T>{{}, 1 / count}, x.expr(), where)));
    const auto statistics =
        apply<ComplexFor<T>, ComplexFor<T>>(math::RowStatistics<T>{{}, count, 1 / count, static_cast<T>(epsilon)},
                                            reduce<math::PowerSums, -1>(deviations, keepdims, where));
    return map_with_pair<math::Standardize>(deviations, statistics);
  }
}

}  // namespace detail

template <int Axis = -1, Expression X>
auto softmax(X&& x, detail::Where where = detail::Where::current()) {
  return detail::call_sealed(std::forward<X>(x), [&](const auto& logits) {
    const auto e = exp(detail::subtract_maximum<Axis>(logits, where));
    return e * (1 / sum<Axis>(e, keepdims, where));
  });
}

template <int Axis = -1, Expression X>
auto log_softmax(X&& x, detail::Where where = detail::Where::current()) {
  return detail::call_sealed(std::forward<X>(x), [&](const auto& logits) {
    const auto shifted = detail::subtract_maximum<Axis>(logits, where);
    return shifted - log(sum<Axis>(exp(shifted), keepdims, where));
  });
}

/// Normalises each row to zero mean and unit variance, then scales and shifts it.
template <Expression X, Operand W, Operand B>
auto layer_norm(X&& x, W&& weight, B&& bias, double epsilon = 1e-5, detail::Where where = detail::Where::current()) {
  const auto standardize = [&](const auto& rows) { return detail::standardize_rows(rows, epsilon, where); };
  return detail::call_sealed(std::forward<X>(x), standardize) * std::forward<W>(weight) + std::forward<B>(bias);
}

/// Divides each row by its root mean square, then scales it.
template <Expression X, Operand W>
auto rms_norm(X&& x, W&& weight, double epsilon = 1e-5, detail::Where where = detail::Where::current()) {
  const auto normalize = [&](const auto& rows) {
    return rows * rsqrt(mean<-1>(square(rows), keepdims, where) + epsilon);
  };
  return detail::call_sealed(std::forward<X>(x), normalize) * std::forward<W>(weight);
}

}  // namespace weft
