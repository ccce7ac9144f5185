// Divides a vector by a common divisor with one reciprocal. `a / b` computes a reciprocal and branches for each
// element.
#pragma once

#include "weft/expr/evaluate.hpp"

namespace weft::detail::cuda {

template <class Op>
concept Division = Op::divides;

/// A scalar, or a reduction's result.
template <class N>
concept SharedFloat =
    std::same_as<typename N::Type, float> && (ReadsResult<N> || std::same_as<Place<N>, Scalar<float>>);

/// Whether evaluating a node divides by one.
template <class N>
inline constexpr bool shares_divisor = false;
template <class Op, class T, int S, int W, class... Cs>
inline constexpr bool shares_divisor<Placed<Map<Op>, T, S, W, Cs...>> = (shares_divisor<Cs> || ...);
template <class T, int S, int W, class... Cs>
inline constexpr bool shares_divisor<Placed<Select, T, S, W, Cs...>> = (shares_divisor<Cs> || ...);
template <Division Op, int S, int W, class A, SharedFloat B>
inline constexpr bool shares_divisor<Placed<Map<Op>, float, S, W, A, B>> = true;

/// The evaluation context `At` with branch-free division. It clears `exact` if the operands are too large or small.
template <class At>
struct Speculative : At {
  bool* exact;

  /// A user's function sees no wrong quotient.
  template <class T>
  [[nodiscard]] __device__ WEFT_INLINE T each_lane(const auto& f, bool live, auto... values) const {
    return At::template each_lane<T>(f, live && *exact, values...);
  }
};

/// These are the steps of the compiler's own division, which round correctly while nothing overflows or underflows.
template <Division Op, int S, int W, class A, SharedFloat B, class At>
__device__ WEFT_INLINE float evaluate(Placed<Map<Op>, float, S, W, A, B>, const Speculative<At>& at, const bool& live) {
  const float a = evaluate(A{}, at, live);
  const float b = evaluate(B{}, at, live);
  const bool tiny = 2 * __float_as_uint(a) - 1 < 2 * __float_as_uint(0x1p-80F);  // which zero is not
  *at.exact &= !tiny & (fabsf(a) <= 0x1p80F) & (b >= 0x1p-40F) & (b <= 0x1p40F);
  const float rough = math::rough_quotient(1.0F, b);
  const float inverse = fmaf(rough, fmaf(rough, -b, 1), rough);
  const float first = __fmul_rn(a, inverse);
  return fmaf(-fmaf(first, b, -a), inverse, first);  // in this form a zero keeps its sign
}

}  // namespace weft::detail::cuda
