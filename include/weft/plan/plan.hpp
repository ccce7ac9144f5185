// Divides a statement into fusion groups, each of which is one kernel.
//
// A fusion group iterates over the space of one scope, its anchor. A reduction is fused into a fusion group that reads
// it when it reduces exactly the fusion group's reduced axes, once for each row. Any other is stored by an earlier
// fusion group and read from memory; if its result is very large, a chunk at a time. A shared element-wise node is
// computed by each fusion group that reads it.
#pragma once

#include <algorithm>

#include "weft/plan/axis_map.hpp"
#include "weft/plan/overlap.hpp"
#include "weft/plan/pairwise.hpp"
#include "weft/plan/thresholds.hpp"

namespace weft::detail {

struct FusionGroup {
  int anchor;
  bool is_tiled = false;       ///< it is a pairwise kernel that stores its anchor; see plan/pairwise.hpp
  bool is_streamed = false;    ///< it runs a chunk at a time, for each fusion group that reads its anchor
  bool carries_state = false;  ///< it computes only its anchor, so its reduced axes can be divided into chunks too
};

/// Says that a fusion group computes the scope `slot`, or that it takes the reference `slot` from registers.
struct Binding {
  int slot, fusion_group;
  AxisMap axes;          ///< from the fusion group's space to the scope's
  bool per_row = false;  ///< an output that lacks its fusion group's reduced axes
};

/// How the value of a reduction or an output reaches memory.
struct Decision {
  bool stored = false;  ///< a reduction that some fusion group reads from a buffer
  bool uses_output_temporary =
      false;                     ///< an output that is written to a buffer, and copied once everything has been read
  bool is_fused_column = false;  ///< a reduction that is stored by a fusion group that reduces its other axis
  bool is_pinned = false;        ///< a reduction that is never fused into its readers
  int fusion_group = -1;         ///< that writes it
  int destination = -1;          ///< the output that serves as a stored reduction's buffer; set for both
  Layout buffer{};               ///< over the scope's space
};

/// A reduction that a fusion group reads from a buffer.
struct BufferRead {
  int reduction;
  std::optional<AxisMap> axes;  ///< from the fusion group's space to the reduction's, if they correspond
};

class Plan {
 public:
  /// `decisions` has one entry for each slot.
  Plan(const Program& program, std::span<Decision> decisions, const PlanPolicy& policy = {})
      : program(program), decisions(decisions), policy(policy) {
    bindings.reserve(program.size());
    plan_statement();
    while (pin_recomputed_results()) plan_statement();
  }

  [[nodiscard]] const Binding* find_binding(int slot, int fusion_group) const {
    const auto found = std::ranges::find_if(
        bindings, [&](const Binding& b) { return b.slot == slot && b.fusion_group == fusion_group; });
    return found == bindings.end() ? nullptr : &*found;
  }

  [[nodiscard]] bool is_streamed(int reduction) const {
    return decisions[reduction].fusion_group >= 0 && fusion_groups[decisions[reduction].fusion_group].is_streamed;
  }

  [[nodiscard]] WEFT_OUTLINE std::vector<BufferRead> find_buffer_reads(int fusion_group) const {
    std::vector<BufferRead> reads;
    const Sizes space = program.space(fusion_groups[fusion_group].anchor);
    for_each_result_read(fusion_group, [&](int use, const AxisMap& axes) {
      if (!is_in_registers(use, fusion_group))
        reads.push_back({program.slots[use].target, map_to_reduction(program, use, axes, space, false)});
    });
    return reads;
  }

  [[nodiscard]] bool is_in_registers(int use, int fusion_group) const {
    return find_binding(use, fusion_group) != nullptr;
  }

  /// The size of the buffer that a slot needs throughout the statement, or 0.
  [[nodiscard]] int64_t buffer_bytes(int slot) const {
    const Decision& decision = decisions[slot];
    const bool has_buffer =
        decision.uses_output_temporary || (decision.stored && decision.destination < 0 && !is_streamed(slot));
    return has_buffer ? get_result_bytes(slot) : 0;
  }

  const Program& program;  // NOLINT(*-avoid-const-or-ref-data-members)
  std::span<Decision> decisions;
  PlanPolicy policy;
  std::vector<FusionGroup> fusion_groups;  ///< they run from the last to the first
  std::vector<Binding> bindings;

 private:
  void plan_statement() {
    int top_level = 0;
    for (int slot = 0; slot <= program.last_output; ++slot) {
      top_level = std::max(top_level, program.slots[slot].level);
      if (program.slots[slot].is_copy) store_in_destination(slot);
    }
    for (int slot = 0; slot <= program.last_output; ++slot)
      has_column_candidate_ |= is_column_candidate(program, slot, policy);
    // An output that reads a column reduction must run after the fusion group that accumulates it.
    for (int slot = 0; slot <= program.last_output; ++slot) {
      while (is_pending_output(slot) && reads_column_candidate(slot)) plan_outputs(slot, true);
    }
    for (int slot = 0; slot <= program.last_output; ++slot) {
      while (is_pending_output(slot)) plan_outputs(slot, false);
    }
    for (int level = top_level; level > 0; --level) {
      for (int slot = 0; slot < program.size(); ++slot) {
        if (is_pending_reduction(slot) && program.slots[slot].level == level) plan_stored(slot);
      }
    }
  }

  /// Two kernels sum in different orders, so `s == max(s)` would fail if one stored `s` and the other computed it
  /// again. If the plan has such a reduction, this pins it to its buffer, clears the plan and returns true.
  bool pin_recomputed_results() {
    bool found = false;
    for (const Binding& binding : bindings) {
      Decision& decision = decisions[binding.slot];
      if (decision.stored && decision.fusion_group != binding.fusion_group && !decision.is_pinned &&
          !is_streamed(binding.slot))
        decision.is_pinned = found = true;
    }
    if (!found) return false;
    for (Decision& decision : decisions) decision = {.is_pinned = decision.is_pinned};
    fusion_groups.clear();
    bindings.clear();
    return true;
  }

  [[nodiscard]] int64_t get_result_bytes(int slot) const {
    return program.result(slot).second * program.slots[slot].bytes;
  }

  [[nodiscard]] bool is_pending_output(int slot) const {
    return program.slots[slot].role == Role::output && decisions[slot].fusion_group < 0 &&
           decisions[slot].destination < 0 && program.numel(slot) > 0;
  }

  [[nodiscard]] bool is_pending_reduction(int slot) const {
    return program.slots[slot].role == Role::reduction && decisions[slot].stored && decisions[slot].fusion_group < 0 &&
           get_result_bytes(slot) > 0;
  }

  [[nodiscard]] bool is_tiled(int reduction) const {
    return program.pairwise != nullptr && plan_pairwise(program, reduction, Box::of(program.space(reduction)));
  }

  /// Whether a reduction may have a kernel that cannot keep its result in registers.
  [[nodiscard]] bool is_always_stored(int reduction) const {
    return decisions[reduction].is_pinned || program.slots[reduction].is_stored_map ||
           is_column_candidate(program, reduction, policy) || is_tiled(reduction) ||
           has_oversized_rows(program, reduction, policy);
  }

  /// Whether a fusion group reads no stored result, its rows have one stride in each slot, and each leaf is constant
  /// along them or has aligned vectors.
  [[nodiscard]] bool has_aligned_rows(int fusion_group) const {
    constexpr int64_t vector_bytes = 16, max_vector_size = 8;
    const Sizes space = program.space(fusion_groups[fusion_group].anchor);
    bool is_aligned =
        space[0] % max_vector_size == 0 && program.numel(fusion_groups[fusion_group].anchor) / space[0] <= INT32_MAX;
    const auto check = [&](int slot, const AxisMap& axes) {
      const Layout& layout = program.layout(slot);
      int64_t row_stride = 0, row_count = 1;
      for (int axis = 1; axis < std::ssize(space); row_count *= space[axis++]) {
        if (row_count == 1 && space[axis] != 1) row_stride = axes.stride(layout.strides, axis);
        is_aligned &= space[axis] == 1 || axes.stride(layout.strides, axis) == row_stride * row_count;
      }
      const int64_t step = axes.stride(layout.strides, 0);
      if (reads_result(program.slots[slot].role)) is_aligned &= is_in_registers(slot, fusion_group);
      is_aligned &= std::abs(row_stride) <= INT32_MAX;
      if (program.slots[slot].role == Role::leaf && step != 0)
        is_aligned &= step == program.slots[slot].bytes && (layout.origin | row_stride) % vector_bytes == 0;
    };
    for (const Binding& binding : bindings) {
      if (binding.fusion_group != fusion_group || !is_scope(program.slots[binding.slot].role)) continue;
      if (program.slots[binding.slot].role == Role::output) check(binding.slot, binding.axes);
      program.for_each_read(binding.slot, [&](int slot) { check(slot, binding.axes); });
    }
    return is_aligned;
  }

  [[nodiscard]] bool reads_column_candidate(int output) const {
    bool found = false;
    program.for_each_read(output,
                          [&](int slot) { found |= program.slots[slot].may_reduce_columns && has_column_candidate_; });
    return found;
  }

  /// Lets a fusion group that reduces its last axis also reduce the others, then fuses the reductions they all read.
  void fuse_rows_and_columns(int fusion_group) {
    const int anchor = fusion_groups[fusion_group].anchor;
    std::vector<int> columns;
    for (int slot = 0; slot <= program.last_output && program.slots[anchor].axes == 1; ++slot) {
      if (is_pending_reduction(slot) && is_column_candidate(program, slot, policy) &&
          std::ranges::equal(program.space(slot), program.space(anchor)))
        columns.push_back(slot);
    }
    if (!columns.empty()) {
      const std::vector<Decision> old_decisions(decisions.begin(), decisions.end());
      const std::size_t binding_count = bindings.size();
      for (const int slot : columns) {
        if (bind(slot, fusion_group, AxisMap::identity(program.slots[slot].rank)))
          decisions[slot].fusion_group = fusion_group, decisions[slot].is_fused_column = true;
      }
      fuse_reductions(fusion_group);
      if (!policy.needs_aligned_rows || has_aligned_rows(fusion_group)) return;
      std::ranges::copy(old_decisions, decisions.begin());
      bindings.resize(binding_count);
    }
    fuse_reductions(fusion_group);
  }

  /// Calls `visit(use, axes)` for each slot through which a fusion group reads a reduction. `visit` may add bindings.
  void for_each_result_read(int fusion_group, const auto& visit) const {
    for (std::size_t i = 0; i < bindings.size(); ++i) {  // NOLINT(modernize-loop-convert): the vector may grow
      const Binding reader = bindings[i];
      if (reader.fusion_group != fusion_group || !is_scope(program.slots[reader.slot].role) ||
          program.numel(reader.slot) == 0)
        continue;
      program.for_each_read(reader.slot, [&](int slot) {
        if (reads_result(program.slots[slot].role)) visit(slot, reader.axes);
      });
    }
  }

  /// Lets a reduction that is always stored write straight to an output that only copies it.
  void store_in_destination(int output) {
    const int use = output - 1, reduction = program.slots[use].target;
    if (!program.guards.empty() || decisions[reduction].stored || !is_always_stored(reduction)) return;
    const Sizes space = program.space(output);
    if (program.layout(use).origin != 0 || !program.layout(use).is_contiguous(space, 1) ||
        !is_contiguous(program, output) || program.numel(output) != program.result(reduction).second ||
        is_read(program, output))
      return;
    decisions[reduction].stored = true;
    decisions[reduction].destination = output, decisions[output].destination = output;
  }

  /// Opens a fusion group for the largest reduction that an output can fuse, else for `fallback`, and fills it with
  /// outputs: those that read a column reduction, or the others.
  void plan_outputs(int fallback, bool reads_columns) {
    const auto is_eligible = [&](int output) {
      return is_pending_output(output) && reads_column_candidate(output) == reads_columns;
    };
    const int fusion_group = static_cast<int>(fusion_groups.size());
    fusion_groups.push_back({fallback});
    // Of equal ones the outermost leads, as the reductions inside it may then fuse too.
    const auto weight = [&](int slot) { return std::pair(program.numel(slot), program.slots[slot].level); };
    int anchor = fallback, owner = fallback;
    AxisMap owner_axes = AxisMap::identity(program.slots[fallback].rank);
    const std::size_t first_binding = bindings.size();
    for (int output = fallback; output <= program.last_output; ++output) {
      if (!is_eligible(output) || program.slots[output].level == 0) continue;
      program.for_each_input(output, [&](int use) {
        const int reduction = program.slots[use].target;
        if (!reads_result(program.slots[use].role) || (anchor != fallback && weight(reduction) <= weight(anchor)))
          return;
        const auto link = map_to_reduction(program, use, AxisMap::identity(max_rank), program.space(output), true);
        if (!link || is_always_stored(reduction)) return;
        if (has_uncoalesced_stores(program, reduction, output, *link, policy)) return;
        if (bind_anchor(reduction, fusion_group) && bind(output, fusion_group, link->inverse()))
          anchor = reduction, owner = output, owner_axes = link->inverse();
        bindings.resize(first_binding);
      });
    }
    bind_anchor(anchor, fusion_group);
    if (owner != anchor) bind(owner, fusion_group, owner_axes);
    decisions[owner].fusion_group = fusion_group;

    for (int output = fallback; output <= program.last_output; ++output) {
      if (!is_eligible(output)) continue;
      auto match = match_sizes(anchor, output, 0);
      if (!match) match = match_sizes(anchor, output, program.slots[anchor].axes);
      if (match && bind(output, fusion_group, *match)) decisions[output].fusion_group = fusion_group;
    }
    reads_columns ? fuse_reductions(fusion_group) : fuse_rows_and_columns(fusion_group);
  }

  /// Opens a fusion group for a stored reduction, and for others that can share its pass.
  WEFT_OUTLINE void plan_stored(int anchor) {
    const SlotInfo& info = program.slots[anchor];
    const int fusion_group = decisions[anchor].fusion_group = static_cast<int>(fusion_groups.size());
    fusion_groups.push_back({anchor, is_tiled(anchor)});
    fusion_groups[fusion_group].is_streamed = should_stream(anchor);
    bind_anchor(anchor, fusion_group);
    if (fusion_groups[fusion_group].is_tiled) {
      const auto tiling = plan_pairwise(program, anchor, Box::of(program.space(anchor)));
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a tiled fusion group has a plan
      for (const TileRead& read : tiling->reads) {
        if (read.stored >= 0) decisions[read.stored].stored = true;
      }
      return;
    }
    fusion_groups[fusion_group].carries_state = has_oversized_rows(program, anchor, policy);
    const bool shares_pass =
        !info.is_stored_map && !fusion_groups[fusion_group].is_streamed && !fusion_groups[fusion_group].carries_state;
    for (int slot = anchor + 1; slot < program.size() && shares_pass; ++slot) {
      const SlotInfo& other = program.slots[slot];
      if (is_pending_reduction(slot) && !other.is_stored_map && other.level == info.level && other.axes == info.axes &&
          std::ranges::equal(program.space(slot), program.space(anchor)) && !is_tiled(slot) && !should_stream(slot) &&
          !has_oversized_rows(program, slot, policy) && bind(slot, fusion_group, AxisMap::identity(info.rank)))
        decisions[slot].fusion_group = fusion_group;
    }
    fuse_reductions(fusion_group);
  }

  /// Whether a result is oversized, and its readers can take it in chunks.
  [[nodiscard]] WEFT_OUTLINE bool should_stream(int reduction) const {
    if (decisions[reduction].destination >= 0 || !is_oversized(program, get_result_bytes(reduction), policy))
      return false;
    // A tiled kernel that consumes other reductions has no fallback for a small chunk.
    if (is_tiled(reduction) && find_pairwise_info(program, reduction)->reduces_columns) return false;

    for (int fusion_group = 0; fusion_group < std::ssize(fusion_groups); ++fusion_group) {
      if (fusion_groups[fusion_group].is_tiled) {
        const int anchor = fusion_groups[fusion_group].anchor;
        const auto tiling = plan_pairwise(program, anchor, Box::of(program.space(anchor)));
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a tiled fusion group has a plan
        if (std::ranges::count(tiling->reads, reduction, &TileRead::stored) > 0) return false;
        continue;
      }
      std::optional<AxisMap> axes;
      for (const BufferRead& read : find_buffer_reads(fusion_group)) {
        if (read.reduction != reduction) continue;
        // Each chunk would replace the column results of those before it.
        const auto is_own_column = [&](const Decision& d) {
          return d.is_fused_column && d.fusion_group == fusion_group;
        };
        if (std::ranges::any_of(decisions, is_own_column)) return false;
        if (!read.axes || (axes && axes != read.axes)) return false;
        axes = read.axes;
      }
    }
    return true;
  }

  bool bind_anchor(int anchor, int fusion_group) {
    fusion_groups[fusion_group].anchor = anchor;
    return bind(anchor, fusion_group, AxisMap::identity(program.slots[anchor].rank));
  }

  /// Puts a scope and its shared element-wise nodes in a fusion group, unless the fusion group uses one of them in
  /// another way.
  WEFT_OUTLINE bool bind(int scope, int fusion_group, const AxisMap& axes) {
    const SlotInfo& info = program.slots[scope];
    const Sizes space = program.space(fusion_groups[fusion_group].anchor);
    for (const Binding& other : bindings) {
      const SlotInfo& bound = program.slots[other.slot];
      if (policy.has_static_reductions && other.fusion_group == fusion_group && bound.role == Role::reduction &&
          bound.root != info.root && program.slots[bound.root].prototype == program.slots[info.root].prototype)
        return false;
    }
    const std::size_t first_binding = bindings.size();
    Binding binding{scope, fusion_group, axes};
    for (int axis = 0; axis < std::ssize(space); ++axis) binding.per_row |= space[axis] != 1 && axes[axis] < 0;
    bindings.push_back(binding);
    if (program.numel(scope) == 0) return true;

    for (const int definition : program.find_definitions(scope)) {
      AxisMap used = axes;
      for (signed char& axis : used) {
        if (axis >= 0 && program.space(definition)[axis] == 1) axis = -1;
      }
      const Binding* existing = find_binding(definition, fusion_group);
      if (existing == nullptr) {
        bindings.push_back({definition, fusion_group, used});
      } else if (existing->axes != used) {
        bindings.resize(first_binding);
        return false;
      }
    }
    return true;
  }

  /// Fuses each reduction that a fusion group reads, or else has it stored.
  WEFT_OUTLINE void fuse_reductions(int fusion_group) {
    const int anchor = fusion_groups[fusion_group].anchor;
    const Sizes space = program.space(anchor);
    for_each_result_read(fusion_group, [&](int use, const AxisMap& axes) {
      const int reduction = program.slots[use].target;
      const auto link = map_to_reduction(program, use, axes, space, true);
      bool fuses = !fusion_groups[fusion_group].carries_state && !program.slots[anchor].is_stored_map && link &&
                   same_reduced_axes(anchor, reduction, *link);
      if (const Binding* existing = find_binding(reduction, fusion_group)) {
        for (int axis = 0; fuses && axis < std::ssize(space); ++axis)
          fuses = space[axis] == 1 || existing->axes[axis] == (*link)[axis];
      } else {
        // A fusion group that only stores reductions saves a pass by reading one that is stored anyway.
        fuses = fuses && !(decisions[anchor].fusion_group == fusion_group && decisions[reduction].stored) &&
                !is_always_stored(reduction) && bind(reduction, fusion_group, *link);
      }
      if (!fuses)
        decisions[reduction].stored = true;
      else if (use != reduction)
        bindings.push_back({use, fusion_group, {}});
    });
  }

  [[nodiscard]] bool same_reduced_axes(int anchor, int reduction, const AxisMap& link) const {
    int64_t covered = 1;
    for (int axis = 0; axis < program.slots[anchor].rank; ++axis) {
      if (link[axis] < 0) continue;
      if (program.reduces(anchor, axis) != program.reduces(reduction, link[axis])) return false;
      covered *= program.space(anchor)[axis];
    }
    return covered == program.numel(reduction);
  }

  /// Pairs the anchor's axes, less `skipped`, with an output's in order, if their sizes agree. Ones do not count.
  [[nodiscard]] WEFT_OUTLINE std::optional<AxisMap> match_sizes(int anchor, int output, unsigned skipped) const {
    const Sizes from = program.space(anchor);
    const Sizes to = program.space(output);
    AxisMap map;
    int next = 0;
    int64_t covered = 1;
    for (int axis = 0; axis < std::ssize(from); ++axis) {
      if (from[axis] == 1 || (skipped >> axis) & 1U) continue;
      while (next < std::ssize(to) && to[next] == 1) ++next;
      if (next == std::ssize(to) || to[next] != from[axis]) return std::nullopt;
      covered *= from[axis];
      map[axis] = static_cast<signed char>(next++);
    }
    return covered == program.numel(output) ? std::optional(map) : std::nullopt;
  }

  bool has_column_candidate_ = false;
};

}  // namespace weft::detail
