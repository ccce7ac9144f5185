// Distributions that may refuse a random number and take another. Each element's 64 bits seed a sequence of its own.
#pragma once

#include "weft/random/philox.hpp"
#include "weft/random/transforms.hpp"

namespace weft::detail::math {

/// Two more random numbers for an element, for each attempt.
template <class V>
struct Attempt {
  V first, second;
};

inline constexpr uint64_t attempt_key = 0x7765667420726e67;  // any will do

WEFT_FN WEFT_INLINE Attempt<int64_t> attempt(int64_t bits, uint64_t count) {
  return bit_cast<Attempt<int64_t>>(philox(bits, count, attempt_key));
}

#ifndef __CUDA_ARCH__
template <class S>
WEFT_INLINE Attempt<Vec<int64_t, S>> attempt(const Vec<int64_t, S>& bits, uint64_t count) {
  Vec<uint64_t, S> low = convert<uint64_t>(bits);
  Vec<uint64_t, S> high(count);
  encipher(low, high, attempt_key);
  return {convert<int64_t>(low), convert<int64_t>(high)};
}
#endif

template <class Value>
struct Candidate {
  Value value;
  Rebound<bool, Value> accepted;
};

/// The first of `method.propose(bits, 0)`, `(bits, 1)` and so on that is accepted, in each lane.
template <class V>
WEFT_FN WEFT_INLINE Rebound<double, V> first_accepted(const auto& method, const V& bits) {
  Rebound<double, V> value(0);
  Rebound<bool, V> wanting(true);
  for (uint64_t count = 0; any_lane(wanting); ++count) {
    const auto candidate = method.propose(bits, count);
    value = select(wanting, candidate.value, value);
    wanting = wanting && !candidate.accepted;
  }
  return value;
}

/// Lemire's method: the upper half of a product, unless the lower half falls where that would favour some values.
struct Between : Arithmetic {
  template <class...>
  static constexpr bool lanewise = true;

  int64_t low;
  uint64_t count, unfair;

  WEFT_FN int64_t operator()(int64_t bits) const {
    auto x = static_cast<uint64_t>(bits);
    for (uint64_t tries = 0; x * count < unfair; ++tries) x = attempt(bits, tries).first;
    return add(low, static_cast<int64_t>(multiply_high(x, count)));
  }
};

/// Marsaglia and Tsang's method. It can give the logarithm, as the value itself underflows for small shapes.
template <bool Logarithm>
struct Gamma : Arithmetic {
  double shape, d, c;

  static Gamma of(double shape) {
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
    return {{}, shape, d, reciprocal_sqrt(9 * d)};
  }

  template <class V>
  WEFT_FN WEFT_BULKY auto operator()(const V& bits) const {
    using Value = Rebound<double, V>;
    Value value = multiply(Value(d), first_accepted(*this, bits));
    if constexpr (Logarithm) value = log(value);
    if (shape >= 1) return value;
    const Value shrinking = log(tail_of<double>(bits)) / Value(shape);
    return Logarithm ? value + shrinking : multiply(value, exp(shrinking));
  }

  template <class V, class Value = Rebound<double, V>>
  [[nodiscard]] WEFT_FN WEFT_INLINE Candidate<Value> propose(const V& bits, uint64_t count) const {
    const auto polar = attempt(bits, 2 * count);
    const Value u = tail_of<double>(attempt(bits, 2 * count + 1).first);
    const Value x =
        sqrt(Value(-2) * log(tail_of<double>(polar.first))) * cos(Value(M_PI) * tail_of<double>(polar.second));
    const Value r = x * Value(c);
    const Value root = Value(1) + r;
    const Value cube = root * root * root;
    const auto possible = root > Value(0);
    // `bound` is at least -(x r)^2 (5 + r) / (60 root), and log(u) at most u - 1. That settles nearly all that pass.
    const auto sure = possible && (x * r) * (x * r) * (Value(5) + r) < Value(60) * root * (Value(1) - u);
    if (!any_lane(possible && !sure)) return {cube, sure};
    const Value cube_less_1 = multiply(r, polynomial(r, 1.0, 3.0, 3.0));
    const Value bound = x * x * Value(0.5) + Value(d) * (Value(3) * log1p(r) - cube_less_1);
    return {cube, sure || (possible && log(u) < bound)};
  }
};

/// Inversion for small rates, and else Hormann's transformed rejection with squeeze.
struct Poisson : Arithmetic {
  static constexpr double least_rejecting = 10;

  double rate, chance_of_0;
  double a, b, scale, squeeze;

  static Poisson of(double rate) {
    if (rate < least_rejecting) return {{}, rate, exp(-rate), 0, 0, 0, 0};
    const double b = 0.931 + 2.53 * sqrt(rate);
    return {{}, rate, 0, -0.059 + 0.02483 * b, b, 1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)};
  }

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& bits) const {
    return rate < least_rejecting ? inverted(tail_of<double>(bits)) : by_rejection(bits);
  }

  template <class V>
  [[nodiscard]] WEFT_FN WEFT_BULKY auto by_rejection(const V& bits) const {
    return first_accepted(*this, bits);
  }

  template <class Value>
  [[nodiscard]] WEFT_FN WEFT_INLINE Value inverted(Value left) const {
    Value result(0);
    double chance = chance_of_0;
    // The sum of the chances may round to less than 1.
    for (int k = 1; any_lane(left > Value(chance)) && chance > 0x1p-64; ++k) {
      result = select(left > Value(chance), Value(k), result);
      left = left - Value(chance);
      chance *= rate / k;
    }
    return result;
  }

  template <class V, class Value = Rebound<double, V>>
  [[nodiscard]] WEFT_FN WEFT_INLINE Candidate<Value> propose(const V& bits, uint64_t count) const {
    const auto pair = attempt(bits, count);
    const Value u = tail_of<double>(pair.first) - Value(0.5);
    const Value v = tail_of<double>(pair.second);
    const Value edge = Value(0.5) - fabs(u);
    const Value k = floor((Value(2 * a) / edge + Value(b)) * u + Value(rate) + Value(0.43));
    const auto sure = edge >= Value(0.07) && v <= Value(squeeze);
    const auto open = !sure && k >= Value(0) && (edge >= Value(0.013) || v <= edge);
    if (!any_lane(open)) return {k, sure};
    const Value above = v * Value(scale) * edge * edge;
    const Value below = Value(a) + Value(b) * edge * edge;
    // `float` settles all but the closest calls.
    const auto rough = under_chance<float>(above, below, fabs(k));
    if (!any_lane(open && !rough.certain)) return {k, sure || (open && rough.holds)};
    return {k, sure || (open && under_chance<double>(above, below, fabs(k)).holds)};
  }

  template <class Mask>
  struct Verdict {
    Mask holds;
    Mask certain;  ///< whether rounding in `float` cannot have decided it
  };

  /// Whether `above / below` is at most the chance of `count`, by Stirling's series for (count + 7)!. The terms that
  /// are as large as the rate are cancelled on paper, which leaves an error of about 1e-9 at the largest rate.
  template <class T, class Exact>
  [[nodiscard]] WEFT_FN WEFT_INLINE auto under_chance(const Exact& above, const Exact& below,
                                                      const Exact& count) const {
    using Value = Rebound<T, Exact>;
    const auto k = convert<T>(count);
    const Value z = k + Value(8);
    const Value inverse = Value(1) / z;
    auto divisor = convert<T>(below);
    for (int step = 1; step < 8; ++step) divisor = divisor * (k + Value(step)) * inverse;
    const Value height = log(convert<T>(above) * sqrt(Value(2 * M_PI) * z) / divisor);
    const Value series = inverse * polynomial(inverse * inverse, T(-1) / 1680, T(1) / 1260, T(-1) / 360, T(1) / 12);
    const auto excess = convert<T>(count + Exact(8) - Exact(rate));
    const Value room = excess - k * log1p(excess / Value(rate)) - series - height;
    const Value size = Value(1) + fabs(excess) + fabs(height);
    return Verdict<Rebound<bool, Exact>>{room >= Value(0), fabs(room) > size * Value(0x1p-18)};
  }
};

}  // namespace weft::detail::math
