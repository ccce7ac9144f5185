// A SIMD value with the operators of a scalar, so that one definition of an operation serves both.
#pragma once

#include "weft/core/math.hpp"
#include "weft/cpu/shuffle.hpp"

namespace weft::detail::math {

/// An instruction set, with as many lanes as fit its registers for values of `Widest` bytes.
template <class InstructionSet, int Widest>
struct Simd {
  using Isa = InstructionSet;
  static constexpr int lanes = Isa::bytes / (Widest > 4 ? Widest : 4);
};

template <class T, class S>
struct Vec {
  /// A true lane has every bit set.
  using Bits = std::conditional_t<std::same_as<T, bool>, int32_t, T>;
  using Vector = simd::Vector<Bits, S::lanes>;
  using Wrapped = simd::Vector<Wrapping<Bits>, S::lanes>;
  using Mask = Vec<bool, S>;

  Vector v;

  Vec() = default;
  WEFT_INLINE explicit Vec(T x) { S::Isa::splat(v, encode(x)); }
  // Not trivial, so that vectors pass through memory: functions built for different targets disagree on registers.
  WEFT_INLINE Vec(const Vec& other) : v(other.v) {}  // NOLINT(modernize-use-equals-default)
  Vec& operator=(const Vec&) = default;

  WEFT_INLINE static Vec of(const Vector& vector) {
    Vec vec;
    vec.v = vector;
    return vec;
  }

  WEFT_INLINE static Bits encode(T x) { return std::same_as<T, bool> ? -Bits(x) : Bits(x); }
  WEFT_INLINE T operator[](int lane) const { return static_cast<T>(v[lane]); }
  WEFT_INLINE void set(int lane, T x) { v[lane] = encode(x); }

  WEFT_INLINE Vec operator+(const Vec& b) const { return of(Vector(Wrapped(v) + Wrapped(b.v))); }
  WEFT_INLINE Vec operator-(const Vec& b) const { return of(Vector(Wrapped(v) - Wrapped(b.v))); }
  WEFT_INLINE Vec operator*(const Vec& b) const { return of(Vector(Wrapped(v) * Wrapped(b.v))); }
#ifdef __clang__  // Under -ffast-math, Clang 16 assumes that a unary minus in a template gives no NaN.
  WEFT_INLINE Vec operator-() const { return Vec(T(-0.0)) - *this; }
#else
  WEFT_INLINE Vec operator-() const { return of(Vector(-Wrapped(v))); }
#endif
  WEFT_INLINE Vec operator/(const Vec& b) const { return of(v / b.v); }
  WEFT_INLINE Vec operator&(const Vec& b) const { return of(v & b.v); }
  WEFT_INLINE Vec operator|(const Vec& b) const { return of(v | b.v); }
  WEFT_INLINE Vec operator^(const Vec& b) const { return of(v ^ b.v); }
  WEFT_INLINE Vec operator<<(int count) const { return of(v << count); }
  WEFT_INLINE Vec operator>>(int count) const { return of(v >> count); }
  WEFT_INLINE Vec operator&&(const Vec& b) const { return *this & b; }
  WEFT_INLINE Vec operator||(const Vec& b) const { return *this | b; }
  WEFT_INLINE Vec operator!() const { return of(~v); }

  WEFT_INLINE Mask operator<(const Vec& b) const {
    Mask mask;
    S::Isa::less(mask.v, v, b.v);
    return mask;
  }

  WEFT_INLINE Mask operator<=(const Vec& b) const {
    Mask mask;
    S::Isa::less_equal(mask.v, v, b.v);
    return mask;
  }

  WEFT_INLINE Mask operator==(const Vec& b) const {
    Mask mask;
    S::Isa::equal(mask.v, v, b.v);
    return mask;
  }

  WEFT_INLINE Mask operator!=(const Vec& b) const { return !(*this == b); }
  WEFT_INLINE Mask operator>(const Vec& b) const { return b < *this; }
  WEFT_INLINE Mask operator>=(const Vec& b) const { return b <= *this; }
};

template <class T, class S>
struct LaneOf<Vec<T, S>> : std::type_identity<T> {};

template <class T, class S>
WEFT_INLINE Vec<T, S> select(const Vec<bool, S>& condition, const Vec<T, S>& a, const Vec<T, S>& b) {
  Vec<T, S> result;
  S::Isa::select(result.v, condition.v, a.v, b.v);
  return result;
}

template <class To, class T, class S>
WEFT_INLINE Vec<To, S> convert(const Vec<T, S>& x) {
  using Result = Vec<To, S>;
  if constexpr (std::same_as<To, T>) {
    return x;
  } else if constexpr (std::same_as<To, bool>) {
    return x != Vec<T, S>(0);
  } else if constexpr (std::same_as<T, bool>) {
    return select(x, Result(1), Result(0));
  } else if constexpr (Result result; std::same_as<T, int32_t> && std::same_as<To, int64_t> &&
                                      requires { S::Isa::extend(result.v, x.v); }) {
    S::Isa::extend(result.v, x.v);
    return result;
  } else {
    return Result::of(__builtin_convertvector(x.v, typename Result::Vector));
  }
}

template <class To, class T, class S>
WEFT_INLINE Vec<To, S> reinterpret_bits(const Vec<T, S>& x) {
  return Vec<To, S>::of(typename Vec<To, S>::Vector(x.v));
}

/// A scalar function, applied to each lane.
template <class To, class S, class F, class... Ts>
WEFT_INLINE Vec<To, S> each_lane(const F& f, const Vec<Ts, S>&... vecs) {
  Vec<To, S> result(To{});
  for (int lane = 0; lane < S::lanes; ++lane) result.set(lane, static_cast<To>(f(vecs[lane]...)));
  return result;
}

template <class S>
WEFT_INLINE bool any_lane(const Vec<bool, S>& mask) {
  if constexpr (unsigned bits = 0; requires { S::Isa::signs(bits, mask.v); }) {
    S::Isa::signs(bits, mask.v);
    return bits != 0;
  } else {
    uint64_t pairs[S::lanes / 2];
    std::memcpy(pairs, &mask.v, sizeof pairs);
    uint64_t any = 0;
    for (const uint64_t pair : pairs) any |= pair;
    return any != 0;
  }
}

/// 0, 1, 2, ...
template <class T, class S, int... Lanes>
WEFT_INLINE Vec<T, S> iota(std::integer_sequence<int, Lanes...>) {
  return Vec<T, S>::of(typename Vec<T, S>::Vector{Lanes...});
}

template <class T, class S>
WEFT_INLINE Vec<T, S> iota() {
  return iota<T, S>(std::make_integer_sequence<int, S::lanes>{});
}

/// Each lane takes the value of the lane `Distance` away, within blocks of twice that.
template <int Distance, class T, class S>
WEFT_INLINE Vec<T, S> exchanged(const Vec<T, S>& x) {
  Vec<T, S> result;
  simd::shuffle<typename S::Isa, simd::Exchanged<Distance>>(result.v, x.v, x.v);
  return result;
}

}  // namespace weft::detail::math
