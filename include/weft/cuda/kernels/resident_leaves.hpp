// Decides at compile time which leaves the register-resident kernel keeps in registers, and how many of their vectors.
#pragma once

#include "weft/plan/slots.hpp"

namespace weft::detail::cuda {

/// A leaf that is under no gather or piecewise select.
template <class Root, class N>
concept IsPlainLeaf =
    Is<N, Role::leaf> && !slot_infos<Root>[N::slot].gathered && slot_infos<Root>[N::slot].predicate_slot < 0;

template <class Root, class Nodes>
struct PlainOf;
template <class Root, class... Ns>
struct PlainOf<Root, List<Ns...>> {
  using type = Join<Only<IsPlainLeaf<Root, Ns>, Ns>...>;
};

template <class Root, class Scope>
using PlainLeaves = PlainOf<Root, ReadsOf<Scope>>::type;

template <class Root, class... Scopes>
WEFT_FN Join<PlainLeaves<Root, Scopes>...> find_plain_leaves(List<Scopes...>);

template <class Root, class Scopes>
using PlainLeavesOfAll = decltype(find_plain_leaves<Root>(Scopes{}));

template <class Root, bool PerRow, class... Outs>
WEFT_FN Join<Only<slot_infos<Root>[Outs::slot].may_be_per_row == PerRow, Outs>...> filter_outputs(List<Outs...>);

/// The outputs that are assumed to have one element for each row, or else one for each element.
template <class Root, bool PerRow>
using ResidentOutputs = decltype(filter_outputs<Root, PerRow>(OutputsOf<Root>{}));

template <class Root, class First, class R>
concept IsSibling = std::same_as<Place<First>, Place<R>> && slot_infos<Root>[R::slot].scope < 0;

template <class Root, bool HasSiblings, class First, class... Rs>
WEFT_FN Join<List<First>, Only<HasSiblings && IsSibling<Root, First, Rs>, Rs>...> find_loaders(List<First, Rs...>);

/// The reductions whose leaves stay in registers: the first, and with `HasSiblings` each shared one of its type, as the
/// two maxima in `softmax(a) - softmax(b)`.
template <class Root, bool HasSiblings>
using Loaders = decltype(find_loaders<Root, HasSiblings>(AllOf<Role::reduction, Root>{}));

template <class Root, bool HasSiblings>
using ResidentLeaves =
    PlainLeavesOfAll<Root, Join<DefinitionsFor<Root, Loaders<Root, HasSiblings>>, Loaders<Root, HasSiblings>>>;

template <class Excluded, class... Ns>
WEFT_FN Join<Only<index_in<Ns>(Excluded{}) == Excluded::size, Ns>...> subtract_list(List<Ns...>);

template <int End, class... Ns>
WEFT_FN Join<Only<(Ns::slot < End), Ns>...> filter_before(List<Ns...>);

template <class... Ns>
consteval int find_last_slot(List<Ns...>) {
  return largest<Ns::slot...>;
}

/// The shared nodes that `Scopes` are the first to need. Their values then stay in registers for as long as they are
/// read. The outputs, which `End` is then past, follow every reduction.
template <class Root, class Scopes, int End = find_last_slot(Scopes{})>
using NewDefinitions =
    decltype(subtract_list<DefinitionsFor<Root, decltype(filter_before<End>(AllOf<Role::reduction, Root>{}))>>(
        DefinitionsFor<Root, Scopes>{}));

template <class... Resident, class... Others>
constexpr void pair_leaves([[maybe_unused]] std::span<int> canonical_slots, List<Resident...>, List<Others...>) {
  if constexpr (std::same_as<List<Stored<Resident>...>, List<Stored<Others>...>>)
    ((canonical_slots[Others::slot] = Resident::slot), ...);
}

template <class Root, bool HasSiblings, class... Rs>
consteval std::array<int, Root::slots> guess_canonical_slots(List<Rs...>) {
  using Leaves = ResidentLeaves<Root, HasSiblings>;
  std::array<int, Root::slots> canonical_slots{};
  canonical_slots.fill(-1);
  pair_leaves(canonical_slots, Leaves{}, Leaves{});
  if constexpr (!HasSiblings)
    (pair_leaves(canonical_slots, Leaves{}, PlainLeavesOfAll<Root, Join<NewDefinitions<Root, List<Rs>>, List<Rs>>>{}),
     ...);
  return canonical_slots;
}

/// Without siblings, a reduction whose leaves have the types of the resident ones is assumed to read those; see
/// ResidentTraits. Any other leaf is compared with them at run time.
template <class Root, bool HasSiblings>
inline constexpr auto resident_canonical_slots =
    guess_canonical_slots<Root, HasSiblings>(AllOf<Role::reduction, Root>{});
template <class Root, bool HasSiblings, class N>
inline constexpr int resident_canonical_slot = resident_canonical_slots<Root, HasSiblings>[N::slot];

/// Registers for one element of each leaf.
template <class... Leaves>
consteval int count_registers(List<Leaves...>) {
  return (0 + ... + largest<sizeof(Stored<Leaves>) / 4, 1>);
}

/// The budget for a thread's 64 registers.
template <class Root, bool HasSiblings, int Lanes>
struct RegisterBudget {
  using Outs = ResidentOutputs<Root, false>;
  using Late = NewDefinitions<Root, Outs, Root::slots>;
  static constexpr bool keeps_values = Late::size < DefinitionsFor<Root, Outs>::size;
  static constexpr int resident_registers = Lanes * count_registers(ResidentLeaves<Root, HasSiblings>{});
  static constexpr int output_registers =
      Lanes * largest<1, keeps_values + count_registers(PlainLeavesOfAll<Root, Join<Late, Outs>>{})>;

  /// With more than this for elements, addresses spill.
  static constexpr int element_registers = 36;

  /// Vectors in a thread tile; 0 with no leaves or too many.
  static constexpr int steps = resident_registers == 0 || resident_registers > 16 ? 0 : 32 / resident_registers;

  /// The same for short rows, whose results are all kept until they are stored.
  static constexpr int short_steps = std::min(steps, 48 / output_registers);

  /// The vectors, from index `First`, whose operands fit in registers together. Each batch pays memory latency once.
  template <int First>
  static constexpr int batch = std::min(std::max((element_registers - resident_registers * (steps - First)) /
                                                     std::max(output_registers - resident_registers, 1),
                                                 1),
                                        steps - First);
};

}  // namespace weft::detail::cuda
