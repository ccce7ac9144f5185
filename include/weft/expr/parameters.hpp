// The kernel parameters of each kind of node, and their encoding as 64-bit words.
#pragma once

#include <cstddef>

#include "weft/core/divisor.hpp"
#include "weft/core/list.hpp"

namespace weft::detail {

using Word = int64_t;

template <class T>
inline constexpr int words_for = std::is_empty_v<T> ? 0 : (sizeof(T) + sizeof(Word) - 1) / sizeof(Word);

/// The index of the word at a byte offset in a parameter struct.
constexpr int get_word_index(std::size_t byte_offset) { return static_cast<int>(byte_offset / sizeof(Word)); }

struct NoParameters {};

/// The positions from 0 to `size`, exclusive, are in range.
struct BoundsParameters {
  int64_t size;
};

/// The size of the indexed axis, and the stride along it of each of the operand's `ReadCount` slots.
template <int ReadCount>
struct GatherParameters {
  int64_t size;
  int64_t strides[largest<ReadCount, 1>];
};

/// The size of the indexed axis, and the destination's stride along it.
struct ScatterParameters {
  int64_t size, stride;
};

/// The sizes of the operand's reshaped axes, last axis first, and each slot's strides along them. A slot's strides are
/// zero if its layout expresses the new shape.
template <int ReadCount, int AxisCount>
struct ReshapeParameters {
  Divisor sizes[AxisCount];
  int64_t strides[ReadCount][AxisCount];
};

namespace math {

/// Decodes a scalar or a functor. It is copied in pieces as wide as its alignment, which nvcc does not infer.
template <class T>
WEFT_FN WEFT_INLINE T from_words(const Word* words) {
  using Piece =
      std::conditional_t<alignof(T) >= 8, uint64_t, std::conditional_t<alignof(T) == 4, uint32_t, unsigned char>>;
  constexpr int per_word = sizeof(Word) / sizeof(Piece);
  struct {
    Piece pieces[sizeof(T) / sizeof(Piece)];
  } raw{};
  if constexpr (!std::is_empty_v<T>) {
    WEFT_UNROLL
    for (int i = 0; Piece& piece : raw.pieces) {
      piece = static_cast<Piece>(static_cast<uint64_t>(words[i / per_word]) >> (8 * sizeof(Piece) * (i % per_word)));
      ++i;
    }
  }
  return __builtin_bit_cast(T, raw);
}

/// A copy of the parameters of the node `N`, from the words of its tree.
template <class N>
WEFT_FN WEFT_INLINE auto get_parameters(const Word* words) {
  return from_words<typename N::Kind::Parameters>(words + N::word + N::Kind::rank);
}

/// The same without a copy, for parameters that consist of words and are indexed at run time.
template <class N>
WEFT_FN WEFT_INLINE const N::Kind::Parameters& view_parameters(const Word* words) {
  return *reinterpret_cast<const N::Kind::Parameters*>(words + N::word + N::Kind::rank);
}

}  // namespace math
}  // namespace weft::detail
