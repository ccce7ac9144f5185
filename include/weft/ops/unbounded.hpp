// Products that keep their exponent apart. A group of factors may overflow or vanish where the whole product does not.
#pragma once

#include "weft/core/complex_math.hpp"

namespace weft::detail::math {

/// `value * scale^power`, for a real or complex `V`. Scaling is exact, so a product rounds as a plain one does.
template <class V>
struct Unbounded {
  using Part = decltype(real_part(std::declval<V>()));

  V value;
  Part power;  ///< floating, so that it cannot wrap; 0 if `value` is not finite

  WEFT_FN WEFT_INLINE static Unbounded of(const V& x) { return {x, Part(0)}; }

  WEFT_FN WEFT_INLINE friend Unbounded multiply(const Unbounded& a, const Unbounded& b) {
    const V product = multiply(a.value, b.value);
    const Part size = magnitude(product);
    const Mask finite = size < Part(highest<T>), ample = size >= Part(least);
    const Mask a_zero = a.value == V(0), b_zero = b.value == V(0);
    const Mask lost = !(finite && (ample || a_zero || b_zero));
    if (__builtin_expect(any_lane(lost), false)) return rescued(a, b, lost);
    return {product, a.power + b.power};
  }

  /// The nearest `V`.
  [[nodiscard]] WEFT_FN WEFT_INLINE V bounded() const {
    if (!any_lane(power != Part(0))) return value;
    const auto up = power > Part(0);
    const Part steps = fabs(power), step = select(up, Part(scale), Part(1 / scale));
    const Part beyond = select(up, Part(highest<T>), Part(0));  // where three steps take any value
    const V once = times(select(steps == Part(0), Part(1), select(steps < Part(3), step, beyond)), value);
    return times(select(steps == Part(2), step, Part(1)), once);
  }

  /// Whether every product of up to `Count` lanes of `x` stays in range by itself.
  template <int Count>
  WEFT_INLINE static bool is_mild(const V& x) {
    constexpr T most = uint64_t{1} << (96 / Count);
    const Part size = magnitude(x);
    return !any_lane(!(size <= Part(most) && (size >= Part(1 / most) || size == Part(0))));
  }

  WEFT_INLINE static void each(auto f, auto&... numbers) {
    if constexpr (ComplexValue<V>)
      V::each(f, numbers.value...);
    else
      f(numbers.value...);
    f(numbers.power...);
  }

 private:
  using T = Lane<Part>;
  using Mask = Rebound<bool, V>;

  /// One step brings any value between about 1 / `root` and `root`. Above `least`, underflow has cost no digit.
  static constexpr T root = sizeof(T) == 4 ? 0x1p48 : 0x1p384, scale = root * root, least = 0x1p-12 / scale;

  WEFT_FN WEFT_INLINE static V times(const Part& k, const V& x) {
    if constexpr (ComplexValue<V>)
      return V(scaled(k, x.re), scaled(k, x.im));
    else
      return scaled(k, x);
  }

  /// Other lanes are left alone, so that no result depends on its neighbours.
  WEFT_FN WEFT_INLINE static Unbounded near_one(const V& x, const Mask& lanes) {
    const Part size = magnitude(x);
    const auto large = lanes && size > Part(root), small = lanes && size < Part(1 / root);
    return {times(select(large, Part(1 / scale), select(small, Part(scale), Part(1))), x),
            select(large, Part(1), select(small, Part(-1), Part(0)))};
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): references would put a GPU's registers in memory
  WEFT_FN WEFT_BULKY static Unbounded rescued(Unbounded a, Unbounded b, Mask lost) {
    const Unbounded near_a = near_one(a.value, lost), near_b = near_one(b.value, lost);
    const V product = multiply(near_a.value, near_b.value);
    const Part power = a.power + b.power + near_a.power + near_b.power;
    return {product, select(magnitude(product) < Part(highest<T>), power, Part(0))};
  }
};

}  // namespace weft::detail::math
