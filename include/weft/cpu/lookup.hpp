// Evaluates a gather on the CPU with its index in scalar registers. A lookup of rows then checks one index for each
// vector, and the index's 64 bits do not halve the vector's lanes.
#pragma once

#include "weft/cpu/at.hpp"

namespace weft::detail::host {

/// Whether a tree has only integer arithmetic on directly addressed slots, which gives the same bits on scalars.
template <class N, class Children = std::conditional_t<ReadsResult<N>, List<>, typename N::Children>>
inline constexpr bool is_scalar_index = false;
template <class N, class... Cs>
inline constexpr bool is_scalar_index<N, List<Cs...>> =
    ((std::integral<typename N::Type> && !N::Kind::rearranges && !Is<N, Role::generated>) && ... &&
     is_scalar_index<Cs>);

template <class... Reads>
consteval bool are_in_memory(List<Reads...>) {
  return ((Is<Reads, Role::leaf> || ReadsResult<Reads>) && ...);
}

/// A gather that this file evaluates. One that contains another, or a join, uses vectors of indices.
template <class N>
concept IsSimpleGather =
    N::Kind::indirect && N::Kind::rearranges && is_scalar_index<Nth<0, typename N::Children>> &&
    !Contains<Nth<1, typename N::Children>, feature::gather | feature::piecewise | feature::index_reshape> &&
    are_in_memory(typename Search<Nth<1, typename N::Children>>::Nearest{});

/// The size of the widest value that evaluating `N` holds in a vector.
template <class N, class Children = N::Children>
inline constexpr int widest_lane = Search<N>::widest;
template <class N, class... Cs>
  requires(N::gathers && !N::Kind::rearranges && !std::derived_from<typename N::Kind, Muted>)
inline constexpr int widest_lane<N, List<Cs...>> =
    largest<sizeof(PartOf<typename N::Type>),
            (Is<Cs, Role::reduction> ? int{sizeof(PartOf<typename Cs::Type>)} : widest_lane<Cs>)...>;
template <class N, class Index, class Operand>
  requires(N::gathers && N::Kind::rearranges && IsSimpleGather<N>)
inline constexpr int widest_lane<N, List<Index, Operand>> =
    Is<Operand, Role::reduction> ? int{sizeof(PartOf<typename Operand::Type>)} : Search<Operand>::widest;

/// The evaluation context for one element of a tile.
template <class N>
struct ElementContext {
  const Word* words;
  const Frame<N>* frame;
  int64_t row, column;
  bool* has_failed;  ///< if not null, a failed check sets it and is not reported

  template <class T>
  [[nodiscard]] WEFT_INLINE T splat(T x) const {
    return x;
  }

  template <class T, class F, class... Ts>
  [[nodiscard]] WEFT_INLINE T each_lane(const F& f, bool live, Ts... values) const {
    return live ? static_cast<T>(f(values...)) : T{};
  }

  template <class Slot>
  [[nodiscard]] WEFT_INLINE Slot::Type read(Slot) const {
    const Cursor& cursor = frame->slots[Slot::slot];
    const int64_t address = cursor.origin + row * cursor.row + column * cursor.column;
    if constexpr (Is<Slot, Role::position>)
      return address;
    else
      return *pointer_to<const Stored<Slot>>(address);
  }

  [[nodiscard]] WEFT_INLINE int get_site(int slot) const { return frame->first_slot + slot; }

  WEFT_INLINE void report(int site, int64_t position, int64_t value, bool fails) const {
    if (has_failed != nullptr)
      *has_failed |= fails;
    else if (fails && fault_key(site, position) < frame->fault->key) [[unlikely]]
      *frame->fault = {fault_key(site, position), value};
  }
};

/// The evaluation context for the operand of the gather `G`.
template <class G, class N, class S, bool Full>
struct LookupContext : At<N, S, Full> {
  static constexpr int64_t out_of_range = -1;

  const int64_t* indices;  ///< for each lane; or null if every lane has `shared_index`, which is in range
  int64_t shared_index;

  template <class Slot>
  [[nodiscard]] WEFT_INLINE Vec<typename Slot::Type, S> read(Slot) const {
    using T = Stored<Slot>;
    const Cursor& cursor = this->frame->slots[Slot::slot];
    const int64_t stride =
        math::view_parameters<G>(this->words).strides[read_index<G, Slot>] * int64_t{ReadsResult<Slot> ? sizeof(T) : 1};
    const int64_t start = cursor.origin + this->row * cursor.row + this->column * cursor.column;
    if (indices == nullptr && cursor.column == sizeof(T)) [[likely]]
      return math::load<T, S, Full>(pointer_to(start + shared_index * stride), this->count);
    T elements[S::lanes];
    for (int lane = 0; lane < S::lanes; ++lane) {
      const int64_t index = indices != nullptr ? indices[lane] : shared_index;
      const bool exists = index != out_of_range && lane < this->count;
      elements[lane] = exists ? *pointer_to<const T>(start + lane * cursor.column + index * stride) : T{};
    }
    return math::load<T, S, true>(elements, S::lanes);
  }
};

template <class N, class... Reads>
WEFT_INLINE bool are_constant_in_row([[maybe_unused]] const Frame<N>& frame, List<Reads...>) {
  return ((frame.slots[Reads::slot].column == 0) && ...);
}

template <int ReadCount, class T, int Slot, int W, class Index, class Operand, class N, class S, bool Full>
  requires IsSimpleGather<Placed<Gather<ReadCount>, T, Slot, W, Index, Operand>>
WEFT_INLINE Vec<T, S> evaluate(Placed<Gather<ReadCount>, T, Slot, W, Index, Operand> node, const At<N, S, Full>& at,
                               const Vec<bool, S>& live) {
  using Context = LookupContext<decltype(node), N, S, Full>;
  const int64_t size = math::view_parameters<decltype(node)>(at.words).size;
  Context context{at, nullptr, 0};
  bool has_failed = !are_constant_in_row(*at.frame, typename Search<Index>::Nearest{}) || !any_lane(live);
  if (!has_failed) {
    context.shared_index = evaluate(Index{}, ElementContext<N>{at.words, at.frame, at.row, 0, &has_failed}, true);
    has_failed |= !math::in_range(context.shared_index, size);
  }

  int64_t indices[S::lanes];
  Vec<bool, S> inside(true);
  if (has_failed) {
    context.indices = indices;
    int32_t is_inside[S::lanes];
    for (int lane = 0; lane < S::lanes; ++lane) {
      const ElementContext<N> element{at.words, at.frame, at.row, at.column + lane, nullptr};
      const int64_t index = lane < at.count ? evaluate(Index{}, element, live[lane]) : Context::out_of_range;
      is_inside[lane] = math::in_range(index, size);
      indices[lane] = is_inside[lane] != 0 ? index : Context::out_of_range;
    }
    inside = math::convert<bool>(math::load<int32_t, S, true>(is_inside, S::lanes));
  }
  Vec<T, S> value = evaluate(Operand{}, context, live & inside);
  if constexpr (Is<Operand, Role::leaf>)
    return value;  // which is 0 already where the index is out of range
  else
    return select(inside, value, at.splat(T{}));
}

}  // namespace weft::detail::host
