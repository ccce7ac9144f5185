// Moves vectors to and from memory, widening and narrowing the element types that are storage only.
#pragma once

#include "weft/cpu/vec.hpp"

namespace weft::detail::math {

/// The lanes of element type `T` as they lie in memory.
template <class T, class S>
using Raw = simd::Vector<
    std::conditional_t<HalfFloat<T>, std::uint16_t, std::conditional_t<std::same_as<T, bool>, std::int8_t, T>>,
    S::lanes>;

/// Widens bytes, or unsigned 16-bit lanes, to 32 bits. GCC would take several instructions, or go lane by lane if the
/// width changes fourfold.
template <class S, class V>
WEFT_INLINE Vec<int32_t, S> extended(const V& narrow) {
  using Element = std::remove_cvref_t<decltype(narrow[0])>;
  Vec<int32_t, S> result;
  if constexpr (simd::Vector<Element, 16 / sizeof(Element)> padded; !requires { S::Isa::extend(result.v, padded); }) {
    using Half = std::conditional_t<sizeof(Element) == 1, std::int16_t, Element>;
    result.v =
        __builtin_convertvector(__builtin_convertvector(narrow, simd::Vector<Half, S::lanes>), decltype(result.v));
  } else if constexpr (sizeof narrow < 16) {
    uint64_t bits = 0;
    std::memcpy(&bits, &narrow, sizeof narrow);
    padded = decltype(padded)(simd::Vector<uint64_t, 2>{bits, 0});
    S::Isa::extend(result.v, padded);
  } else {
    S::Isa::extend(result.v, narrow);
  }
  return result;
}

template <class T, class S>
WEFT_INLINE Vec<Computed<T>, S> widen(const Raw<T, S>& raw) {
  using Result = Vec<Computed<T>, S>;
  Result result(0);
  if constexpr (sizeof(T) == 1) {
    result.v = extended<S>(raw).v;
    if constexpr (std::same_as<T, bool>) result = convert<bool>(Vec<int32_t, S>::of(result.v));
  } else if constexpr (std::same_as<T, bf16>) {
    result.v = typename Result::Vector(simd::Vector<uint32_t, S::lanes>(extended<S>(raw).v) << 16);
  } else if constexpr (!std::same_as<T, f16>) {
    result.v = raw;
  } else if constexpr (requires { S::Isa::widen_f16(result.v, raw); }) {
    S::Isa::widen_f16(result.v, raw);
  } else {
    for (int lane = 0; lane < S::lanes; ++lane) result.set(lane, Binary16::widen(raw[lane]));
  }
  return result;
}

template <class T, class S>
WEFT_INLINE void narrow(Raw<T, S>& raw, const Vec<Computed<T>, S>& x) {
  if constexpr (sizeof(T) == 1) {
    raw = __builtin_convertvector(__builtin_convertvector(x.v, simd::Vector<std::int16_t, S::lanes>), Raw<T, S>);
    if constexpr (std::same_as<T, bool>) raw = -raw;
  } else if constexpr (std::same_as<T, bf16>) {
    using Bits = simd::Vector<uint32_t, S::lanes>;
    const auto quiet = select(is_nan(x), Vec<float, S>(bit_cast<float>(0x7fff0000)), x);
    raw = __builtin_convertvector((Bits(quiet.v) + 0x7fff + ((Bits(quiet.v) >> 16) & 1)) >> 16, Raw<T, S>);
  } else if constexpr (!std::same_as<T, f16>) {
    raw = x.v;
  } else if constexpr (requires { S::Isa::narrow_f16(raw, x.v); }) {
    S::Isa::narrow_f16(raw, x.v);
  } else {
    for (int lane = 0; lane < S::lanes; ++lane) raw[lane] = Binary16::narrow(x[lane]);
  }
}

template <HalfFloat H, class S>
WEFT_INLINE Vec<float, S> rounded_to(const Vec<float, S>& x) {
  Raw<H, S> raw{};
  narrow<H>(raw, x);
  return widen<H, S>(raw);
}

/// Reads a full vector, or else its first `count` lanes and zeros.
template <class T, class S, bool Full>
  requires(!Complex<T>)
WEFT_INLINE Vec<Computed<T>, S> load(const void* from, int count) {
  Raw<T, S> raw{};
  if constexpr (Full) {
    std::memcpy(&raw, from, sizeof raw);
  } else if constexpr (requires { S::Isa::load_first(raw, from, count); }) {
    __builtin_prefetch(static_cast<const char*>(from) + 2048);  // masked loads do not train AMD's prefetcher
    S::Isa::load_first(raw, from, count);
  } else {
    std::memcpy(&raw, from, count * sizeof(T));
  }
  return widen<T, S>(raw);
}

/// With `streaming`, an aligned vector goes to memory without its cache line being read first.
template <class T, bool Full, class S>
  requires(!Complex<T>)
WEFT_INLINE void store(void* to, const Vec<Computed<T>, S>& x, int count, bool streaming) {
  Raw<T, S> raw{};
  narrow<T>(raw, x);
  if constexpr (Full) {
    if constexpr (sizeof raw >= 16 && requires { S::Isa::stream(to, raw); }) {
      if (streaming && reinterpret_cast<std::uintptr_t>(to) % sizeof raw == 0) return S::Isa::stream(to, raw);
    }
    std::memcpy(to, &raw, sizeof raw);
  } else if constexpr (requires { S::Isa::store_first(to, raw, count); }) {
    S::Isa::store_first(to, raw, count);
  } else {
    std::memcpy(to, &raw, count * sizeof(T));
  }
}

}  // namespace weft::detail::math
