// Neural networks' activation functions.
#pragma once

#include "weft/expr/map.hpp"

namespace weft {
namespace detail::math {

/// Replaces -infinity, whose product with a gate of 0 would be NaN. Every gate is 0 below the limit. NaN is replaced
/// too, which saves an instruction, and reaches the result through the gate.
template <class V>
WEFT_FN WEFT_INLINE V limit_gated_value(const V& x) {
  return select_or_second<true>(x, V(-1e4));
}

struct Relu : Choice {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return maximum(x, V(0));
  }
};

struct Sigmoid : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return approximate_quotient(V(1), V(1) + exp(-x));
  }
};

struct Softplus : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return maximum(x, V(0)) + log1p(exp(-fabs(x)));
  }
};

struct Silu : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    const auto split = split_exponential(-x);
    // The divisor is at least 1, and the result underflows before its reciprocal does.
    return rough_quotient(limit_gated_value(x) * split.inverse_scale, split.inverse_scale + exp(split.argument));
  }
};

struct Gelu : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    // 1 + erf would cancel for negative x.
    return multiply(V(0.5) * limit_gated_value(x), erfc(x * V(-M_SQRT1_2)));
  }
};

struct GeluTanh : Real {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    // (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper and does not cancel.
    constexpr double scale = -2 * M_2_SQRTPI * M_SQRT1_2;
    return approximate_quotient(limit_gated_value(x), V(1) + exp(x * (V(scale) + V(scale * 0.044715) * x * x)));
  }
};

}  // namespace detail::math

template <Expression X>
auto relu(X&& x) {
  return detail::map<detail::math::Relu>(std::forward<X>(x));
}

template <Expression X>
auto sigmoid(X&& x) {
  return detail::map<detail::math::Sigmoid>(std::forward<X>(x));
}

template <Expression X>
auto softplus(X&& x) {
  return detail::map<detail::math::Softplus>(std::forward<X>(x));
}

template <Expression X>
auto silu(X&& x) {
  return detail::map<detail::math::Silu>(std::forward<X>(x));
}

template <Expression X>
auto gelu(X&& x) {
  return detail::map<detail::math::Gelu>(std::forward<X>(x));
}

/// GELU's tanh approximation.
template <Expression X>
auto gelu_tanh(X&& x) {
  return detail::map<detail::math::GeluTanh>(std::forward<X>(x));
}

}  // namespace weft
