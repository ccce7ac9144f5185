// Moves lanes within and between registers.
//
// A pattern gives each of `n` lanes its source: a lane of the first register, or `n` more than one of the second.
#pragma once

#include "weft/cpu/isa.hpp"

namespace weft::detail::simd {

template <class Isa, class Pattern, class V>
WEFT_INLINE void shuffle(V& out, const V& a, const V& b) {
  Isa::template shuffle<Pattern>(out, a, b, std::make_integer_sequence<int, sizeof(V) / sizeof(a[0])>{});
}

/// Replaces `a` and `b` with the two halves of their shuffle.
template <class Isa, class Low, class High, class V>
WEFT_INLINE void shuffle_pair(V& a, V& b) {
  const V first = a;
  shuffle<Isa, Low>(a, first, b);
  shuffle<Isa, High>(b, first, b);
}

template <int Distance>
struct Exchanged {
  static constexpr int source(int lane, int) { return lane ^ Distance; }
};

template <int Half>
struct Unzipped {
  static constexpr int source(int lane, int) { return 2 * lane + Half; }
};

template <int Half, int Unit, int Span>
struct Zipped {
  static constexpr int source(int lane, int n) {
    const int span = Span > 0 ? Span : n;
    return lane / Unit % 2 * n + lane / span * span + Half * span / 2 + lane % span / Unit / 2 * Unit + lane % Unit;
  }
};

/// Leaves the even lanes of both in `a`, and the odd ones in `b`.
template <class Isa, class V>
WEFT_INLINE void unzip(V& a, V& b) {
  shuffle_pair<Isa, Unzipped<0>, Unzipped<1>>(a, b);
}

/// The reverse. More generally, interleaves `Unit` lanes of each vector, separately within each `Span` of lanes.
template <class Isa, int Unit = 1, int Span = 0, class V>
WEFT_INLINE void zip(V& a, V& b) {
  shuffle_pair<Isa, Zipped<0, Unit, Span>, Zipped<1, Unit, Span>>(a, b);
}

/// Swaps the rows and columns of a square. Each round zips the lines that are `Apart`: first within blocks of 16
/// bytes, and then whole blocks, as those shuffles are single instructions.
template <class Isa, int Block, int Apart = Block / 2, int Unit = 1, class V, int Side>
WEFT_INLINE void transpose_tile(V (&lines)[Side]) {
  if constexpr (Apart >= Unit) {
    [&]<int... I>(std::integer_sequence<int, I...>) WEFT_INLINE_LAMBDA {
      (zip<Isa, Unit, Unit == 1 ? Block : Side>(lines[I + I / Apart * Apart], lines[I + I / Apart * Apart + Apart]),
       ...);
    }(std::make_integer_sequence<int, Side / 2>{});
    transpose_tile<Isa, Block, Apart / 2, Unit>(lines);
  } else if constexpr (Unit == 1) {
    transpose_tile<Isa, Block, Side / 2, Block>(lines);
  }
}

// When three rows are interleaved in three registers, each row has every lane in exactly one of them. So blends can
// bring a row into one register, and one shuffle can put it in order.

/// Takes from the second register the lanes where register `Register` holds row `Row`.
template <int Row, int Register>
struct Blended {
  static constexpr int source(int lane, int n) { return (Register * n + lane) % 3 == Row ? n + lane : lane; }
};

template <int Row>
struct Ordered {
  static constexpr int source(int lane, int n) { return (3 * lane + Row) % n; }
};

/// The inverse, since 3 * 11 is 1 modulo any number of lanes.
template <int Row>
struct Scattered {
  static constexpr int source(int lane, int n) { return 11 * (lane + n - Row % n) % n; }
};

/// Interleaves two to four rows, a register of each, or parts them.
template <class Isa, bool Joins, class V, int Rows>
WEFT_INLINE void weave(V (&lines)[Rows]) {
  if constexpr (Rows == 3) {
    [&]<int... I>(std::integer_sequence<int, I...>) WEFT_INLINE_LAMBDA {
      if constexpr (Joins) (shuffle<Isa, Scattered<I>>(lines[I], lines[I], lines[I]), ...);
      const V a = lines[0], b = lines[1], c = lines[2];
      (shuffle<Isa, Blended<Joins ? 1 : I, Joins ? I : 1>>(lines[I], a, b), ...);
      (shuffle<Isa, Blended<Joins ? 2 : I, Joins ? I : 2>>(lines[I], lines[I], c), ...);
      if constexpr (!Joins) (shuffle<Isa, Ordered<I>>(lines[I], lines[I], lines[I]), ...);
    }(std::make_integer_sequence<int, 3>{});
  } else if constexpr (Joins) {
    if constexpr (Rows == 4) zip<Isa>(lines[0], lines[2]), zip<Isa>(lines[1], lines[3]);
    zip<Isa>(lines[0], lines[1]);
    if constexpr (Rows == 4) zip<Isa>(lines[2], lines[3]);
  } else {
    unzip<Isa>(lines[0], lines[1]);
    if constexpr (Rows == 4)
      unzip<Isa>(lines[2], lines[3]), unzip<Isa>(lines[0], lines[2]), unzip<Isa>(lines[1], lines[3]);
  }
}

}  // namespace weft::detail::simd
