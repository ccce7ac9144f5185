// How an expression reads one SIMD vector of a tile.
#pragma once

#include "weft/cpu/complex.hpp"
#include "weft/cpu/math.hpp"
#include "weft/cpu/tile.hpp"
#include "weft/cpu/transfer.hpp"
#include "weft/expr/accumulate.hpp"

namespace weft::detail::host {

using math::Vec;

/// What evaluation needs wherever it is; see expr/evaluate.hpp.
template <class S>
struct EvaluationContext {
  const Word* words;

  template <class T>
  [[nodiscard]] WEFT_INLINE Vec<T, S> splat(T x) const {
    return Vec<T, S>(x);
  }

  template <class T, class F, class... Vecs>
  [[nodiscard]] WEFT_INLINE Vec<T, S> each_lane(const F& f, const Vec<bool, S>& live, const Vecs&... vecs) const {
    return math::each_lane<T, S>(
        [&](bool is_live, auto... lanes) { return is_live ? static_cast<T>(f(lanes...)) : T{}; }, live, vecs...);
  }
};

/// A copy of a tile that no store can alias, so that the compiler keeps it in registers.
template <class N>
struct Frame : Tile {
  Cursor slots[N::slots];
  Word constants[N::words + 1];

  WEFT_INLINE explicit Frame(const Tile& tile)
      : Frame(tile, std::make_index_sequence<N::slots>{}, std::make_index_sequence<N::words>{}) {}

  template <std::size_t... Slots, std::size_t... Words>
  WEFT_INLINE Frame(const Tile& tile, std::index_sequence<Slots...>, std::index_sequence<Words...>)
      : Tile(tile), slots{tile.cursors[Slots]...}, constants{tile.words[Words]...} {}

  /// Makes a later row the first.
  WEFT_INLINE void advance(int64_t count) { advance(count, std::make_index_sequence<N::slots>{}); }

  template <std::size_t... Slots>
  WEFT_INLINE void advance(int64_t count, std::index_sequence<Slots...>) {
    ((slots[Slots].origin += count * slots[Slots].row), ...);
  }
};

/// Whether a scope's pass, over rows that are in cache by then, prefetches the next ones. A cheap reduction is too
/// short to hide that.
template <class N>
consteval bool fetches_ahead() {
  if constexpr (Is<N, Role::reduction>)
    return N::level > 1 && op_count<FirstOperand<N>> > max_inlined_ops;
  else
    return N::level > 0;
}

/// One vector of a tile. Unless it is `Full`, only its first `count` lanes exist.
template <class N, class S, bool Full>
struct At : EvaluationContext<S> {
  const Frame<N>* frame;
  int64_t row, column;
  int count;

  WEFT_INLINE At(const Frame<N>& frame, int64_t row, int64_t column)
      : EvaluationContext<S>{frame.constants},
        frame(&frame),
        row(row),
        column(column),
        count(Full ? S::lanes : static_cast<int>(std::min<int64_t>(frame.columns - column, S::lanes))) {}

  [[nodiscard]] WEFT_INLINE Vec<bool, S> live() const {
    if constexpr (Full) return Vec<bool, S>(true);
    return math::iota<int32_t, S>() < Vec<int32_t, S>(count);
  }

  template <class Slot>
  [[nodiscard]] WEFT_INLINE Vec<typename Slot::Type, S> read(Slot) const {
    using V = Vec<typename Slot::Type, S>;
    const Cursor& cursor = frame->slots[Slot::slot];
    const int64_t start = cursor.origin + row * cursor.row;
    if constexpr (std::same_as<typename Slot::Kind, BoundsPredicate>) {
      using Bits = Vec<int32_t, S>;
      const auto bits = static_cast<int32_t>(math::lanes_in_range<S::lanes>(
          start + column * cursor.column, cursor.column, math::get_parameters<Slot>(this->words).size));
      return (Bits(bits) & Bits::of(Bits(1).v << math::iota<int32_t, S>().v)) != Bits(0);
    } else if constexpr (Is<Slot, Role::position>) {
      return V(start + column * cursor.column) + math::iota<int64_t, S>() * V(cursor.column);
    } else {
      const auto* elements = pointer_to<const Stored<Slot>>(start);
      if ((ReadsResult<Slot> || Is<Slot, Role::shared> || IsIndexType<Stored<Slot>>) && cursor.column == 0)
        return V(*elements);
      if constexpr (Full && Is<Slot, Role::leaf> && fetches_ahead<N>()) {
        __builtin_prefetch(pointer_to<const Stored<Slot>>(start + cursor.ahead) + column, 0, 2);
      }
      return math::load<Stored<Slot>, S, Full>(elements + column, count);
    }
  }

  /// A slot in the lanes that are `inside` its range; else 0.
  template <class Slot>
  [[nodiscard]] WEFT_INLINE Vec<typename Slot::Type, S> read_within(Slot slot, const Vec<bool, S>& inside) const {
    if constexpr (Is<Slot, Role::position> || Is<Slot, Role::generated>) {
      return read(slot);
    } else {
      using T = Stored<Slot>;
      const Cursor& cursor = frame->slots[Slot::slot];
      const int64_t start = cursor.origin + row * cursor.row + column * cursor.column;
      if (cursor.column == sizeof(T) && !any_lane(!inside)) [[likely]]
        return math::load<T, S, Full>(pointer_to(start), count);
      if (!any_lane(inside)) return this->splat(typename Slot::Type{});
      return math::each_lane<typename Slot::Type, S>(
          [&](bool exists, int lane) { return exists ? *pointer_to<const T>(start + lane * cursor.column) : T{}; },
          inside && live(), math::iota<int32_t, S>());
    }
  }

  /// A slot at an offset, in its own units, for each lane that is `inside` its range; else 0.
  template <class Slot>
  [[nodiscard]] WEFT_INLINE Vec<typename Slot::Type, S> read_at(Slot, const Vec<int64_t, S>& offset,
                                                                const Vec<bool, S>& inside) const {
    using T = Stored<Slot>;
    using Offsets = Vec<int64_t, S>;
    const Cursor& cursor = frame->slots[Slot::slot];
    const Offsets steps = math::iota<int64_t, S>();
    const Offsets addresses = Offsets(cursor.origin + row * cursor.row + column * cursor.column) +
                              steps * Offsets(cursor.column) + offset * Offsets(ReadsResult<Slot> ? sizeof(T) : 1);
    if constexpr (std::same_as<typename Slot::Kind, BoundsPredicate>) {
      return math::in_range(addresses, math::get_parameters<Slot>(this->words).size);
    } else if constexpr (Is<Slot, Role::position>) {
      return addresses;
    } else if constexpr (Is<Slot, Role::generated>) {
      return this->template each_lane<T>(
          [&](int64_t address) { return math::generate<T>(math::generator_of<Slot>(this->words), address); },
          inside && live(), addresses);
    } else {
      const auto mask = inside && live();
      // A lookup of whole rows finds its lanes side by side.
      if (!any_lane(!mask || addresses != Offsets(addresses[0]) + steps * Offsets(sizeof(T))))
        return math::load<T, S, true>(pointer_to(addresses[0]), S::lanes);
      return math::each_lane<typename Slot::Type, S>(
          [](bool exists, int64_t address) { return exists ? *pointer_to<const T>(address) : T{}; }, mask, addresses);
    }
  }

  [[nodiscard]] WEFT_INLINE int get_site(int slot) const { return frame->first_slot + slot; }

  WEFT_INLINE void report(int site, const Vec<int64_t, S>& positions, const Vec<int64_t, S>& values,
                          const Vec<bool, S>& failed) const {
    if (!any_lane(failed)) [[likely]]
      return;
    for (int lane = 0; lane < S::lanes; ++lane) {
      const FaultKey key = fault_key(site, positions[lane]);
      if (failed[lane] && key < frame->fault->key) *frame->fault = {key, values[lane]};
    }
  }
};

}  // namespace weft::detail::host
