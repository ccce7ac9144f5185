// Division by a number that is known before the kernel runs.
#pragma once

#include <bit>

#include "weft/core/element.hpp"

namespace weft::detail {

__extension__ using Uint128 = unsigned __int128;

/// The upper half of a product.
WEFT_FN WEFT_INLINE uint64_t multiply_high(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>(Uint128{a} * b >> 64);
#endif
}

WEFT_FN WEFT_INLINE uint32_t multiply_high(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return static_cast<uint32_t>(uint64_t{a} * b >> 32);
#endif
}

/// Divides any non-negative value of the signed type `Index` by a multiplication and a shift.
template <class Index>
struct BasicDivisor {
  using Unsigned = std::make_unsigned_t<Index>;

  Index value;
  Unsigned magic;
  Index shift;

  /// `value` must fit `Index`.
  static BasicDivisor of(int64_t value) {
    if (value < 1) value = 1;
    const int shift = static_cast<int>(std::bit_width(static_cast<uint64_t>(value - 1)));
    const Uint128 magic = (Uint128{1} << (8 * sizeof(Index) - 1 + shift)) / static_cast<uint64_t>(value) + 1;
    return {static_cast<Index>(value), static_cast<Unsigned>(magic), shift};
  }

  [[nodiscard]] WEFT_FN WEFT_INLINE Index quotient(Index n) const {
    return static_cast<Index>(multiply_high(2 * static_cast<Unsigned>(n), magic) >> shift);
  }
};

using Divisor = BasicDivisor<int64_t>;

}  // namespace weft::detail
