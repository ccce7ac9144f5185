// Derives the vector width, ranks and state sizes of a statement's kernels from its type.
#pragma once

#include "weft/cuda/kernels/reduce.hpp"

namespace weft::detail::cuda {

/// The sizes that a statement's kernels are compiled for.
template <class Root, class Leaves = AllOf<Role::leaf, Root>, class Reductions = ProperReductions<Root>,
          class Outs = Join<StoredMaps<Root>, OutputsOf<Root>>>
struct Sizing;

template <class Root, class... Leaves, class... Rs, class... Outs>
struct Sizing<Root, List<Leaves...>, List<Rs...>, List<Outs...>> {
  /// Whether there are leaves, and they and a map's outputs all have elements of `least` to `most` bytes. Beside a
  /// reduction, the outputs' indices may be wider: labels are few.
  static consteval bool elements_within(int least, int most) {
    const auto within = [&](int bytes) { return least <= bytes && bytes <= most; };
    [[maybe_unused]] const auto allowed = [&](const SlotInfo& leaf) {
      const bool label = sizeof...(Rs) > 0 && leaf.indexes && slot_infos<Root>[leaf.scope].role == Role::output;
      return within(leaf.bytes) || (label && leaf.bytes > most);
    };
    return (within(sizeof(Stored<Leaves>)) || ...) && (allowed(slot_infos<Root>[Leaves::slot]) && ...) &&
           (sizeof...(Rs) > 0 || (within(sizeof(Stored<Outs>)) && ...));
  }

  /// Whether a map reads and writes narrow elements, beside `float` operands such as a table of weights.
  static constexpr bool is_mostly_narrow = sizeof...(Rs) == 0 && elements_within(1, 4) &&
                                           ((sizeof(Stored<Outs>) == 2) && ...) &&
                                           ((sizeof(Stored<Leaves>) == 2) || ...);

  /// Enough for 16-byte accesses, short of the code that more than 8 lanes would take. A map gains nothing by
  /// fewer than 4.
  static constexpr int lanes = elements_within(1, 2) || is_mostly_narrow                         ? 8
                               : elements_within(8, 16) && sizeof...(Rs) > 0 && !generates<Root> ? 2
                                                                                                 : 4;

  static constexpr int map_rank = largest<1, Outs::Kind::rank - 1 ...>;
  static constexpr int outer_rank = largest<1, Rs::Kind::rank - std::popcount(Rs::Kind::axes)...>;
  static constexpr bool has_rows = ((Rs::Kind::rank > std::popcount(Rs::Kind::axes)) || ...);
  static constexpr int inner_rank = largest<1, std::popcount(Rs::Kind::axes)...>;

  /// Whether two of `passes` may be over the same rows: the outputs' and any other, or two that reduce the same axes.
  static constexpr bool may_share_rows(unsigned passes) {
    const auto is_pass = [&](const SlotInfo& info) {
      return info.role == Role::reduction && !info.is_stored_map && (info.passes & passes) != 0;
    };
    for (const SlotInfo& a : slot_infos<Root>) {
      for (const SlotInfo& b : slot_infos<Root>) {
        if (!is_pass(a)) break;
        if ((passes & 1U) != 0 || (is_pass(b) && a.level != b.level && a.axes == b.axes)) return true;
      }
    }
    return false;
  }

  /// The element size of the first leaf under a reduction, if another pass may read it again.
  static constexpr int stage_bytes = [] {
    const auto& slots = slot_infos<Root>;
    for (const SlotInfo& leaf : slots) {
      if (leaf.role != Role::leaf || leaf.gathered || leaf.predicate_slot >= 0 || slots[leaf.scope].passes == 1)
        continue;
      for (const SlotInfo& other : slots) {
        if (other.role != Role::leaf || other.gathered || other.predicate_slot >= 0 || other.bytes != leaf.bytes)
          continue;
        const unsigned passes = slots[other.scope].passes | slots[leaf.scope].passes;
        if (!std::has_single_bit(passes) && may_share_rows(passes)) return leaf.bytes;
      }
    }
    return 0;
  }();

  template <class R>
  static constexpr int state_bytes = sizeof(States<typename R::Kind::Reducer, math::ReducedLane<R>, 1>);

  static constexpr int all_states = (0 + ... + state_bytes<Rs>);

  /// Whether there are registers for a state in each lane, and for merging those.
  static constexpr bool across = has_rows && all_states * lanes <= 32;

  /// Whether that holds at least for a fusion group whose lower reductions are stored, as they may have other axes.
  static constexpr bool top_across = has_rows && !across &&
                                     (0 + ... + (Rs::level == Root::level ? state_bytes<Rs> : 0)) * lanes <= 32 &&
                                     ((Rs::level == Root::level && (Rs::Kind::axes & 1U) == 0) || ...) &&
                                     (0U | ... | Rs::Kind::axes) != (~0U & ... & Rs::Kind::axes);

  static constexpr ReduceTraits traits{lanes, largest<state_bytes<Rs>...>, all_states, stage_bytes, generates<Root>,
                                       across};
};

}  // namespace weft::detail::cuda
