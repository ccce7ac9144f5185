// What a statement's type says about each of its slots and guards, as constant tables.
#pragma once

#include "weft/expr/accumulate.hpp"
#include "weft/expr/expr.hpp"

namespace weft::detail {

/// A *scope* is a reduction, a shared element-wise node or an output. A *root* is a scope that is inside no other.
struct SlotInfo {
  Role role = Role::none;
  int bytes = 0;      ///< of one element in memory
  int scope = -1;     ///< the scope that reads this slot
  int root = 0;       ///< the root that contains it
  int target = -1;    ///< the scope whose value a reduction's or a reference's slot reads
  int prototype = 0;  ///< the slot of the statement's type that this one is an instance of
  int first = 0;      ///< a scope's subtree is the slots from here to its own
  int word = 0;       ///< and `words` words from here, of which the first `rank` are its sizes
  int words = 0;
  int rank = 0;
  unsigned axes = 0;    ///< the axes that a reduction reduces
  int level = 0;        ///< a reduction runs after those of lower levels
  unsigned passes = 0;  ///< that evaluate a scope: bit i for the reductions of level i, and bit 0 for the outputs
  bool may_reduce_columns = false;  ///< whether it can share a pass with a reduction of its last axis
  bool is_stored_map = false;       ///< see `IsStoredMap`
  bool may_be_per_row = false;      ///< whether an output probably has one element for each row of the first reduction
  bool is_copy = false;             ///< whether an output stores a reduction's result unchanged

  // A slot under a piecewise select has elements in only one branch of its bounds predicate.
  int predicate_slot = -1;  ///< the slot of the nearest such bounds predicate
  bool outside = false;     ///< which side
  bool has_moved_predicate =
      false;  ///< whether that bounds predicate, or this one, lies under a gather or an index reshape
  bool bounds_predicate = false;

  /// An axis along which a gather or an index reshape moves this slot: the words that hold its size and the slot's
  /// stride.
  struct Indirection {
    int size, stride;
  };
  bool materialized = false;
  bool has_index_type = false;
  bool indexes = false;   ///< whether the index of a gather, a scatter or an index reshape reads this slot
  bool gathered = false;  ///< whether it is under a gather, or is a scatter
  int indirections = 0;
  std::array<Indirection, max_indirections> through{};
};

/// It does not name the root, whose type GCC would mangle again for each slot.
template <class N, class... Reads>
constexpr void describe_slot(SlotInfo* slots, int target, List<Reads...>) {
  SlotInfo& info = slots[N::slot];
  info.role = N::Kind::role;
  info.bytes = sizeof(Stored<N>);
  info.has_index_type = IsIndexType<Stored<N>>;
  info.is_stored_map = IsStoredMap<N>;
  info.prototype = N::slot;
  info.materialized = N::Kind::materialized;
  info.bounds_predicate = std::same_as<typename N::Kind, BoundsPredicate>;
  info.word = N::word;
  info.words = N::words;
  if constexpr (Is<N, Role::reduction> || IsReference<N>) info.target = target;
  if constexpr (is_scope(N::Kind::role)) {
    info.first = first_slot<N>;
    info.level = N::level;
    ((slots[Reads::slot].scope = N::slot), ...);
    for (int slot = info.first; slot != N::slot + 1; ++slot) slots[slot].root = N::slot;  // outer scopes come later
  }
  if constexpr (Is<N, Role::reduction> || Is<N, Role::output>) {
    info.rank = N::Kind::rank;
    info.axes = N::Kind::axes;
    info.passes = Is<N, Role::output> ? 1 : 1U << N::level % 32;
  }
  if constexpr (Is<N, Role::output>) {
    using Value = Nth<0, typename N::Children>;
    info.is_copy = !N::Kind::indirect && ReadsResult<Value> && std::same_as<Stored<N>, typename Value::Type>;
  }
}

/// Calls `f(node)` for each slot that evaluating `N` reads.
template <class N, class Function>
constexpr void each_read([[maybe_unused]] Function f) {
  [&]<class... Ns>(List<Ns...>) { (f(Ns{}), ...); }(typename Search<N>::Nearest{});
}

/// Goes from the root down, so that the nearest bounds predicate is the last to be noted.
template <class K, class T, int S, int W, class... Cs>
constexpr void describe_indirections([[maybe_unused]] SlotInfo* slots, Placed<K, T, S, W, Cs...>) {
  using N = Placed<K, T, S, W, Cs...>;
  using Parameters [[maybe_unused]] = K::Parameters;
  [[maybe_unused]] const auto add = [&](int slot, std::size_t size_offset, std::size_t stride_offset) {
    slots[slot].through.at(slots[slot].indirections++) = {W + K::rank + get_word_index(size_offset),
                                                          W + K::rank + get_word_index(stride_offset)};
    slots[slot].gathered |= K::indirect;
  };
  [[maybe_unused]] const auto mark_index = [&]<class Index>(Index) {
    each_read<Index>([&]<class Read>(Read) { slots[Read::slot].indexes = true; });
  };
  if constexpr (K::indirect && K::role == Role::output) {
    mark_index(Nth<1, List<Cs...>>{});
    add(S, __builtin_offsetof(Parameters, size), __builtin_offsetof(Parameters, stride));
  } else if constexpr (K::rearranges) {
    using First = Nth<0, List<Cs...>>;
    using Second = Nth<1, List<Cs...>>;
    if constexpr (std::same_as<K, Piecewise>) {
      const bool moves = slots[First::slot].has_moved_predicate |= slots[First::slot].indirections > 0;
      const auto predicate_slot = [&](bool outside) {
        return [=]<class Read>(Read) {
          SlotInfo& info = slots[Read::slot];
          info.predicate_slot = First::slot, info.outside = outside, info.has_moved_predicate = moves;
        };
      };
      each_read<Second>(predicate_slot(false));
      each_read<Nth<2, List<Cs...>>>(predicate_slot(true));
    } else {
      mark_index(First{});
      each_read<Second>([&]<class Read>(Read) {
        constexpr std::size_t strides =
            __builtin_offsetof(Parameters, strides) + read_index<N, Read> * sizeof(Parameters::strides[0]);
        if constexpr (K::indirect) {
          add(Read::slot, __builtin_offsetof(Parameters, size), strides);
        } else {
          for (std::size_t axis = 0; axis < K::axis_count; ++axis)
            add(Read::slot, __builtin_offsetof(Parameters, sizes) + axis * sizeof(Divisor),
                strides + axis * sizeof(int64_t));
        }
      });
    }
  }
  (describe_indirections(slots, Cs{}), ...);
}

template <class Scope>
consteval auto describe_scope() {
  std::array<SlotInfo, Scope::slot + 1> slots{};
  describe_indirections(slots.data(), Scope{});
  return slots;
}

/// The indirections and bounds predicates of the slots that a scope reads, which do not depend on its statement.
template <class Scope>
inline constexpr auto scope_infos = describe_scope<Scope>();

/// Whether a slot is read only where some bounds predicate is false.
constexpr bool is_in_false_branch(std::span<const SlotInfo> slots, int slot) {
  return slots[slot].predicate_slot >= 0 &&
         (slots[slot].outside || is_in_false_branch(slots, slots[slot].predicate_slot));
}

/// Marks the reductions of all axes but the last that a bundle's outputs read, if another reduces only the last.
constexpr void find_column_reductions(std::span<SlotInfo> slots) {
  for (SlotInfo& info : slots) {
    if (info.role != Role::reduction || info.rank < 2 || info.axes != (1U << info.rank) - 2 || info.scope < 0 ||
        slots[info.scope].role != Role::output)
      continue;
    for (const SlotInfo& other : slots)
      info.may_reduce_columns |= other.role == Role::reduction && other.rank == info.rank && other.axes == 1;
  }
}

/// Marks the outputs that have a lower rank than the first reduction's space, or that read only reductions' results.
constexpr void find_per_row_outputs(std::span<SlotInfo> slots) {
  int rank = -1;
  for (SlotInfo& info : slots) {
    if (info.role == Role::reduction && rank < 0) rank = info.rank;
    info.may_be_per_row = info.role == Role::output || info.role == Role::definition;
  }
  for (const SlotInfo& read : slots) {  // a definition's slots precede its readers'
    if (read.scope < 0 || reads_result(read.role)) continue;
    const bool is_per_row = read.role == Role::shared && slots[read.target].may_be_per_row;
    SlotInfo& scope = slots[read.scope];
    if (!is_per_row && (scope.role != Role::output || scope.rank >= rank)) scope.may_be_per_row = false;
  }
}

template <class Root, class... Ns>
consteval auto describe_slots(List<Ns...>) {
  std::array<SlotInfo, Root::slots> slots{};
  (describe_slot<Ns>(slots.data(), TargetOf<Root, Ns>::slot, ReadsOf<Ns>{}), ...);
  describe_indirections(slots.data(), Root{});
  if (Root::level > 0) find_per_row_outputs(slots);
  if (OutputsOf<Root>::size > 1 &&
      !Contains<Root, feature::guard | feature::gather | feature::piecewise | feature::index_reshape>)
    find_column_reductions(slots);
  for (int slot = Root::slots; slot-- > 0;) {
    if (slots[slot].role == Role::shared) slots[slots[slot].target].passes |= slots[slots[slot].scope].passes;
  }
  return slots;
}

template <class Root>
inline constexpr auto slot_infos = describe_slots<Root>(SlotsOf<Root>{});

/// What a statement's type says about one guard.
struct GuardInfo {
  int slot;  ///< of its position
  int word, words;
  decltype(Site::raise) raise;
};

template <class Rule>
void raise_broken(const Site& site, const Fault& fault, const char* message) {
  static_assert(words_for<Rule> <= std::tuple_size_v<decltype(site.words)>);
  math::from_words<Rule>(site.words.data()).raise(site.statement, fault, message);
}

template <class... Gs>
consteval std::array<GuardInfo, sizeof...(Gs)> describe_guards(List<Gs...>) {
  return {GuardInfo{Gs::slot - 1, Gs::word, Gs::Kind::words, raise_broken<typename Gs::Kind::Rule>}...};
}

template <class Root>
inline constexpr auto guard_infos = describe_guards(typename Search<Root>::Guards{});

/// Marks the definitions that `N` reads outside its reductions.
template <class Root, class... Reads>
// NOLINTNEXTLINE(readability-non-const-parameter): written unless `Reads` is empty
constexpr void mark_definitions([[maybe_unused]] bool* is_read, List<Reads...>) {
  ((is_read[TargetOf<Root, Reads>::slot] |= Is<Reads, Role::shared>), ...);
}

template <class Root, class Scopes, class Definitions = AllOf<Role::definition, Root>>
struct DefinitionSearch;

template <class Root, class... Scopes, class... Ds>
struct DefinitionSearch<Root, List<Scopes...>, List<Ds...>> {
  static constexpr auto is_read = [] {
    std::array<bool, Root::slots> marks{};
    (mark_definitions<Root>(marks.data(), ReadsOf<Scopes>{}), ...);
    for (int slot = Root::slots; slot-- > 0;)
      ((Ds::slot == slot && marks[slot] ? mark_definitions<Root>(marks.data(), ReadsOf<Ds>{}) : void()), ...);
    return marks;
  }();
  using type = Join<Only<is_read[Ds::slot], Ds>...>;
};

template <class Root, class... Scopes>
struct DefinitionSearch<Root, List<Scopes...>, List<>> : std::type_identity<List<>> {};

/// The shared element-wise nodes that evaluating `Scopes` needs, in topological order.
template <class Root, class Scopes>
using DefinitionsFor = DefinitionSearch<Root, Scopes>::type;

}  // namespace weft::detail
