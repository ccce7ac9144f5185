// The definitions for cpu/copy.hpp.
#pragma once

#include <bit>
#include <cstring>

#include "weft/cpu/copy.hpp"
#include "weft/cpu/transfer.hpp"

namespace weft::detail::host {

template <int Bytes>
using Bits = Nth<std::countr_zero(unsigned{Bytes}), List<std::int8_t, std::int16_t, int32_t, int64_t>>;

/// Calls `f` with each number below `N`, so that an array that it indexes can stay in registers.
template <int N, class Function>
WEFT_INLINE void unrolled(const Function& f) {
  [&]<int... I>(std::integer_sequence<int, I...>)
      WEFT_INLINE_LAMBDA { (f(I), ...); }(std::make_integer_sequence<int, N>{});
}

/// The register in which elements are rearranged. Longer ones would make tiles too coarse.
template <class Isa, int Bytes>
struct Line {
  static constexpr int side = std::min(Isa::bytes / Bytes, 16);
  using V = simd::Vector<Bits<Bytes>, side>;

  // Both go through a variable: GCC would copy an array's element in halves, and then stall on reading it whole.
  WEFT_INLINE static void load(V& out, const std::byte* from) {
    V line;
    std::memcpy(&line, from, sizeof line);
    out = line;
  }

  WEFT_INLINE static void store(std::byte* to, const V& x) {
    const V line = x;
    std::memcpy(to, &line, sizeof line);
  }
};

/// Parts or joins a few interleaved rows, as in a matrix of three columns.
template <class Isa, int Bytes, bool Joins>
struct Interleave {
  using L = Line<Isa, Bytes>;

  /// Returns whether the tile is of this kind, and has been copied.
  WEFT_INLINE static bool run(const TileCopy& copy) {
    const auto& [woven, apart] = Joins ? std::pair{copy.to, copy.from} : std::pair{copy.from, copy.to};
    if (woven.row != Bytes || woven.column != Bytes * copy.rows || apart.column != Bytes || copy.columns < L::side)
      return false;
    return copy_rows<2>(copy) || copy_rows<3>(copy) || copy_rows<4>(copy);
  }

  /// The last line overlaps the one before it.
  template <int Rows>
  WEFT_INLINE static bool copy_rows(const TileCopy& copy) {
    if (copy.rows != Rows) return false;
    constexpr int64_t bytes = sizeof(typename L::V);
    for (int64_t left = 0; left < copy.columns; left += L::side) {
      const int64_t column = std::min(left, copy.columns - L::side);
      const std::byte* in = pointer_to(copy.from.origin + column * Bytes * (Joins ? 1 : Rows));
      std::byte* out = pointer_to(copy.to.origin + column * Bytes * (Joins ? Rows : 1));
      typename L::V lines[Rows];
      unrolled<Rows>([&](int i) WEFT_INLINE_LAMBDA {
        __builtin_prefetch((Joins ? out : in) + copy.columns * Rows * Bytes + i * bytes, 0, 2);  // the next tile
        L::load(lines[i], in + i * (Joins ? copy.from.row : bytes));
      });
      simd::weave<Isa, Joins>(lines);
      unrolled<Rows>([&](int i) WEFT_INLINE_LAMBDA { L::store(out + i * (Joins ? bytes : copy.to.row), lines[i]); });
    }
    return true;
  }
};

/// Transposes squares of elements in registers. The source runs down the columns, and the copy along the rows.
template <class Isa, int Bytes>
struct Transpose {
  using L = Line<Isa, Bytes>;
  using V = L::V;
  static constexpr int side = L::side;

  /// The least side of a tile that is worth turning. One shorter than `side` needs partial accesses.
  static constexpr int shortest = requires(V line) { Isa::load_first(line, nullptr, 0); } ? std::min(side, 5) : side;

  /// The last square in each direction overlaps the one before it.
  template <bool Full>
  WEFT_INLINE static void run(const TileCopy& copy) {
    const int rows = Full ? side : static_cast<int>(std::min<int64_t>(copy.rows, side));
    const int columns = Full ? side : static_cast<int>(std::min<int64_t>(copy.columns, side));
    constexpr int64_t strip = Full ? 64 / Bytes : side;  // columns that fill the copy's cache lines
    for (int64_t first = 0; first < copy.columns; first += strip) {
      const int64_t end = std::min(first + strip, copy.columns);
      for (int64_t top = 0, left = first; top < copy.rows;) {
        const int64_t column = std::min(left, copy.columns - columns);
        const int64_t row = std::min(top, copy.rows - rows);
        if (left += side; left >= end) top += side, left = first;
        const std::byte* in = pointer_to(copy.from.origin + row * copy.from.row + column * copy.from.column);
        std::byte* out = pointer_to(copy.to.origin + row * copy.to.row + column * copy.to.column);
        V lines[side];
        unrolled<side>([&](int i) WEFT_INLINE_LAMBDA {
          __builtin_prefetch(in + (i + (Full ? 1 : 4) * strip) * copy.from.column, 0, 2);
          if (columns < side) __builtin_prefetch(out + (i + 4 * side) * copy.to.row, 1);
          if constexpr (Full)
            L::load(lines[i], in + i * copy.from.column);
          else
            Isa::load_first(lines[i], in + std::min(i, columns - 1) * copy.from.column, rows);
        });
        simd::transpose_tile<Isa, 16 / Bytes>(lines);
        unrolled<side>([&](int i) WEFT_INLINE_LAMBDA {
          if constexpr (Full)
            L::store(out + i * copy.to.row, lines[i]);
          else if (i < rows)
            Isa::store_first(out + i * copy.to.row, lines[i], columns);
        });
      }
    }
  }
};

template <class Isa, int Bytes>
struct Copy {
  WEFT_INLINE static void run(const TileCopy& tile) {
    if (interleaved(tile) || transposed(tile)) return;
    TileCopy copy = tile;  // which no store can alias
    // Read a transposed operand in its own order: its columns are far apart, and compete for the same cache sets.
    if (copy.rows >= 8 && (copy.from.column != 0 || copy.columns < 8) &&
        std::abs(copy.to.row) + std::abs(copy.from.row) < std::abs(copy.to.column) + std::abs(copy.from.column))
      copy.transpose();
    for (int64_t row = 0; row < copy.rows; ++row) {
      std::byte* out = pointer_to(copy.to.origin + row * copy.to.row);
      const std::byte* in = pointer_to(copy.from.origin + row * copy.from.row);
      if (copy.from.column == 0 && copy.to.column == Bytes && filled(out, in, copy.columns)) continue;
      for (int64_t i = 0; i < copy.columns; ++i)
        std::memcpy(out + i * copy.to.column, in + i * copy.from.column, Bytes);
    }
  }

 private:
  /// Repeats one element, if there are enough for a register; returns whether there are.
  WEFT_INLINE static bool filled([[maybe_unused]] std::byte* out, [[maybe_unused]] const std::byte* in,
                                 [[maybe_unused]] int64_t count) {
    if constexpr (Bytes <= 8) {
      const int64_t last = count * Bytes - Isa::bytes;
      if (last < 0) return false;
      Bits<Bytes> element = 0;
      std::memcpy(&element, in, Bytes);
      simd::Vector<Bits<Bytes>, Isa::bytes / Bytes> all;
      Isa::splat(all, element);
      for (int64_t at = 0; at < last; at += Isa::bytes) std::memcpy(out + at, &all, Isa::bytes);
      std::memcpy(out + last, &all, Isa::bytes);
    }
    return Bytes <= 8;
  }

  /// Returns whether the tile is a transpose, which has been copied.
  WEFT_INLINE static bool transposed([[maybe_unused]] TileCopy copy) {
    if constexpr (Bytes <= 8) {
      using Squares = Transpose<Isa, Bytes>;
      if (copy.to.column != Bytes) copy.transpose();
      const int64_t least = std::min(copy.rows, copy.columns);
      if (copy.to.column != Bytes || copy.from.row != Bytes || least < Squares::shortest) return false;
      if (least >= Squares::side)
        Squares::template run<true>(copy);
      else if constexpr (Squares::shortest < Squares::side)
        Squares::template run<false>(copy);
    }
    return Bytes <= 8;
  }

  WEFT_INLINE static bool interleaved([[maybe_unused]] TileCopy copy) {
    if constexpr (Bytes <= 8 && Isa::bytes > 16) {
      if (copy.rows > copy.columns) copy.transpose();
      return Interleave<Isa, Bytes, false>::run(copy) || Interleave<Isa, Bytes, true>::run(copy);
    }
    return false;
  }
};

template <int Bytes>
void copy_tile(const TileCopy& copy) {
  simd::with_best_isa([&]<class Isa>(Isa) { Isa::template run<Copy<Isa, Bytes>, TileCopy>(copy); });
}

#ifdef WEFT_IMPLEMENTATION
template void copy_tile<1>(const TileCopy&);
template void copy_tile<2>(const TileCopy&);
template void copy_tile<4>(const TileCopy&);
template void copy_tile<8>(const TileCopy&);
template void copy_tile<16>(const TileCopy&);
#endif

}  // namespace weft::detail::host
