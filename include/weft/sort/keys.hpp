// What both devices sort: unsigned keys that have the order of the elements.
#pragma once

#include "weft/scan/lines.hpp"

namespace weft::detail {

/// Positions in a line take 32 bits, which halves the bytes that a sort moves.
inline constexpr int64_t longest_sorted_line = int64_t{1} << 31;

/// One call of `sort`, `argsort` or `top_k`.
template <class T>
struct Sorting {
  static constexpr int key_bits = 8 * sizeof(T);
  using Key = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  static constexpr Key sign = Key{1} << (key_bits - 1);
  static constexpr Key ones = sign | (sign - 1);
  /// A key above a position. No two in a line are equal, so any way of sorting them is stable.
  __extension__ using Ranked = std::conditional_t<sizeof(T) == 8, unsigned __int128, uint64_t>;

  Lines from;
  int64_t kept;  ///< the length of the results' lines
  bool descending;
  T* values;         ///< contiguous, or null if not requested
  int64_t* indices;  ///< likewise

  /// A line's first element, and its first index in the results.
  struct Line {
    int64_t origin, place;
  };

  [[nodiscard]] WEFT_FN WEFT_INLINE Line line(int64_t number) const {
    const int64_t outer = from.inner == 1 ? number : number / from.inner;
    const int64_t inner = number - outer * from.inner;
    return {from.address(outer, 0, inner), outer * kept * from.inner + inner};
  }

  [[nodiscard]] WEFT_FN WEFT_INLINE T element(const Line& line, int64_t position) const {
    return *pointer_to<const T>(line.origin + position * from.stride);
  }

  /// Every NaN has the greatest key, and both zeros have one key.
  [[nodiscard]] WEFT_FN WEFT_INLINE Key key(const Line& line, int64_t position) const {
    const T x = element(line, position);
    Key bits = 0;
    if constexpr (Floating<T>) {
      if constexpr (HalfFloat<T>)
        bits = x.bits;
      else
        bits = bit_cast<Key>(x);
      const Key magnitude = bits & (sign - 1);
      bits = math::is_nan(Computed<T>(x)) ? ones : bits < sign ? sign + magnitude : sign - magnitude;
    } else {
      bits = (static_cast<Key>(static_cast<int64_t>(x)) & ones) ^ (std::is_signed_v<T> ? sign : 0);
    }
    return descending ? bits ^ ones : bits;
  }

  /// The element at `position`, from its key. That saves reading it, unless it is a NaN or a zero.
  [[nodiscard]] WEFT_FN WEFT_INLINE T element(const Line& line, int64_t position, Key key) const {
    const Key bits = descending ? key ^ ones : key;
    if constexpr (Floating<T>) {
      if (bits == ones || bits == sign) return element(line, position);
      using Bits = std::conditional_t<HalfFloat<T>, uint16_t, Key>;
      return bit_cast<T>(static_cast<Bits>(bits > sign ? bits - sign : sign | (sign - bits)));
    } else {
      return static_cast<T>(std::is_signed_v<T> ? bits ^ sign : bits);
    }
  }

  WEFT_FN WEFT_INLINE static Ranked ranked(Key key, uint32_t position) { return Ranked{key} << 32 | position; }

  /// Records that the element at `position` comes `rank`th in its line.
  WEFT_FN WEFT_INLINE void emit(const Line& line, int64_t rank, uint32_t position,
                                std::same_as<Key> auto... key_if_known) const {
    if (rank >= kept) return;
    if (values != nullptr) values[line.place + rank * from.inner] = element(line, position, key_if_known...);
    if (indices != nullptr) indices[line.place + rank * from.inner] = position;
  }
};

}  // namespace weft::detail
