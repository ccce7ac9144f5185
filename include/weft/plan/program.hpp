// A statement as plain tables, so that planning is ordinary code and is compiled once.
#pragma once

#include "weft/plan/slots.hpp"

namespace weft::detail {

struct PairwiseInfo;

/// The slots of the statement's type come first, and end with its last output. Further instances of its shared nodes
/// follow them.
struct Program {
  std::span<const SlotInfo> slots;
  std::span<const GuardInfo> guards;
  const Source** sources;
  Word* words;
  int word_count;
  int last_output;
  const PairwiseInfo* pairwise;       ///< a list of the reductions that have a tiled kernel; see plan/pairwise.hpp
  CheckTime unchecked_start = never;  ///< see `get_unchecked_start`
  bool is_conditional = false;        ///< whether it overwrites elements from the unchecked result of an eager function
  bool read_its_outputs = false;      ///< through an external op that has run; noted only if the statement can fault

  [[nodiscard]] int size() const { return static_cast<int>(slots.size()); }
  [[nodiscard]] const Layout& layout(int slot) const { return sources[slot]->layout; }

  [[nodiscard]] bool has_extra_instances() const { return size() > last_output + 1; }

  /// A scope's sizes, last axis first.
  [[nodiscard]] Sizes space(int scope) const {
    if (slots[scope].role == Role::definition) return layout(scope).strides;
    return {words + slots[scope].word, static_cast<std::size_t>(slots[scope].rank)};
  }

  [[nodiscard]] bool reduces(int scope, int axis) const { return (slots[scope].axes >> axis) & 1U; }

  [[nodiscard]] int64_t numel(int scope) const {
    int64_t count = 1;
    for (const int64_t size : space(scope)) count *= size;
    return count;
  }

  /// The strides, over a reduction's space, of its contiguous result; and that result's size.
  [[nodiscard]] std::pair<PerAxis, int64_t> result(int reduction) const;

  /// The memory that a leaf reads or an output writes.
  [[nodiscard]] Region region(int slot) const;

  /// Whether `region` lies within the operand. If a bounds predicate depends on several axes, it extends beyond that.
  [[nodiscard]] bool has_tight_region(int slot) const;

  [[nodiscard]] bool crosses_one_axis(int bounds_predicate) const;

  /// Narrows a box of a slot's space to its branch of each bounds predicate that depends on just one axis.
  void narrow_to_side(int slot, PerAxis& begin, PerAxis& sizes) const;

  /// Whether an index has any say in where a slot is read or written.
  [[nodiscard]] bool moves(int slot) const {
    for (int i = 0; i < slots[slot].indirections; ++i) {
      if (words[slots[slot].through[i].stride] != 0) return true;
    }
    return false;
  }

  /// Whether a slot has an element at every index, at the address that its layout gives.
  [[nodiscard]] bool direct(int slot) const {
    const SlotInfo& info = slots[slot];
    return !info.gathered && (info.predicate_slot < 0 || info.role == Role::generated) && !moves(slot);
  }

  /// Adds the statement's guards to `sites`, numbered by their slots from `base`.
  void add_sites(std::vector<Site>& sites, int base, const Where& where) const;

  /// The shared element-wise nodes that evaluating `scope` needs.
  [[nodiscard]] std::vector<int> find_definitions(int scope) const;

  /// Calls `visit(slot)` for each slot that `scope` itself reads.
  void for_each_read(int scope, const auto& visit) const {
    for (int slot = slots[scope].first; slot < scope; ++slot) {
      if (slots[slot].scope == scope) visit(slot);
    }
  }

  /// The same, and for each that its shared element-wise nodes read.
  void for_each_input(int scope, const auto& visit) const {
    for (const int definition : find_definitions(scope)) for_each_read(definition, visit);
    for_each_read(scope, visit);
  }
};

/// The longest rows whose columns are reduced in the same pass. A GPU block keeps a state for each column in registers.
inline constexpr int max_fused_columns = 8192;

/// The part of a scope's space that a kernel covers.
struct Box {
  PerAxis begin{}, sizes{1, 1, 1, 1, 1, 1, 1, 1};

  static Box of(Sizes space) {
    Box box;
    for (std::size_t axis = 0; axis < space.size(); ++axis) box.sizes[axis] = space[axis];
    return box;
  }
};

/// How an executor is to run a fusion group.
enum class Run : char {
  once,
  repeatable,  ///< it is the whole statement, and uses no buffer
  validation,  ///< look for faults, and store nothing
};

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/plan/impl/program.hpp"
#endif
