// Copies shared nodes back into the tree that uses them, for the operations that must rewrite each of its slots.
#pragma once

#include "weft/expr/share.hpp"

namespace weft::detail {

/// The element-wise nodes outside reductions: a gather, a join or a reshape moves each of their slots.
struct OuterMaps {
  template <class N>
  static constexpr bool visits = Contains<N, feature::shared_map> && !ReadsResult<N>;
};

/// The nodes that can fault: a `where` must keep them from doing so on the side that it does not take.
struct FaultingNodes {
  template <class N>
  static constexpr bool visits = N::faults && Contains<N, feature::reference>;
};

/// The most slots that an expression may have once its shared nodes are inlined. Each is a load for each element. The
/// higher limit applies where the alternative could compute many elements that are never read.
inline constexpr int max_inlined_slots = 16, max_lazy_slots = 64;

consteval int saturate_slot_count(int count) { return count <= max_lazy_slots ? count : max_lazy_slots + 1; }

/// The slots that `Inlining` would give `N`, saturated.
template <class Which, class Definitions, class N>
inline constexpr int inlined_slot_count = N::slots;

template <class Which, class Definitions, class K, class T, class... Cs>
  requires(Which::template visits<Node<K, T, Cs...>>)
inline constexpr int inlined_slot_count<Which, Definitions, Node<K, T, Cs...>> =
    saturate_slot_count((int{K::role != Role::none} + ... + inlined_slot_count<Which, Definitions, Cs>));

template <class Which, class Definitions, Role R, int Index, int Level, unsigned Features, class T>
  requires(Which::template visits<Node<Reference<R, Index, Level, Features>, T>>)
inline constexpr int inlined_slot_count<Which, Definitions, Node<Reference<R, Index, Level, Features>, T>> =
    inlined_slot_count<Which, Definitions, typename Nth<Index, Definitions>::Tree>;

template <class Which, class E, int MaxSlots = max_inlined_slots>
concept IsSmallWhenInlined = inlined_slot_count<Which, typename Flattened<typename E::Tree>::Merged::Definitions,
                                                typename Flattened<typename E::Tree>::Tree> <= MaxSlots;

/// The flattened tree `N`, with each reference that `Which` visits replaced by its tree from `Definitions`.
template <class Which, class Definitions, class N>
struct Inlining {
  using type = N;

  static void append(TableReader& in, Appender& out) { in.copy(N::slots, N::words, out); }
};

template <class Which, class Definitions, class K, class T, class... Cs>
  requires(Which::template visits<Node<K, T, Cs...>>)
struct Inlining<Which, Definitions, Node<K, T, Cs...>> {
  using type = Node<K, T, typename Inlining<Which, Definitions, Cs>::type...>;

  static void append(TableReader& in, Appender& out) {
    in.copy(0, K::words, out);
    (Inlining<Which, Definitions, Cs>::append(in, out), ...);
    in.copy(K::role != Role::none, 0, out);
  }
};

template <class Which, class Definitions, Role R, int Index, int Level, unsigned Features, class T>
  requires(Which::template visits<Node<Reference<R, Index, Level, Features>, T>>)
struct Inlining<Which, Definitions, Node<Reference<R, Index, Level, Features>, T>> {
  using Target = Inlining<Which, Definitions, typename Nth<Index, Definitions>::Tree>;
  using type = Target::type;

  static void append(TableReader& in, Appender& out) {
    const Source& reference = in.read_slot();
    TableReader node(SharedNode::of(reference));
    Target::append(node, out);
    if constexpr (R == Role::result) out.get_last_slot().layout = reference.layout;
  }
};

template <class... Ns>
// NOLINTNEXTLINE(readability-non-const-parameter): written unless `Ns` has no reference
constexpr void mark_references([[maybe_unused]] bool* is_used, List<Ns...>) {
  (
      [&] {
        if constexpr (IsReference<Ns>) is_used[Ns::Kind::index] = true;
      }(),
      ...);
}

/// `N` with only those of the definitions `L` that it still references.
template <class L, class N, class = std::make_index_sequence<L::count>>
struct Prune;

template <bool Ambiguous, class... Ds, class N, std::size_t... Index>
struct Prune<Let<Ambiguous, Ds...>, N, std::index_sequence<Index...>> {
  static constexpr auto is_used = [] {
    std::array<bool, sizeof...(Ds)> used{};
    mark_references(used.data(), SlotsOf<N>{});
    for (std::size_t user = sizeof...(Ds); user-- > 0;)
      ((Index == user && used[user] ? mark_references(used.data(), SlotsOf<typename Ds::Tree>{}) : void()), ...);
    return used;
  }();
  using Imported = Import<Let<Ambiguous>, List<std::conditional_t<is_used[Index], Ds, void>...>, N>;
  using type = Close<typename Imported::Merged, typename Imported::Tree>::type;
};

template <class Which, class E>
auto inline_nodes(const E& e) {
  using Flat = Flattened<typename E::Tree>;
  using Inlined = Inlining<Which, typename Flat::Merged::Definitions, typename Flat::Tree>;
  return rewrite_tables<typename Prune<typename Flat::Merged, typename Inlined::type>::type>(e, Inlined::append);
}

}  // namespace weft::detail
