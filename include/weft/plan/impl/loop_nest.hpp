// The definitions for plan/loop_nest.hpp.
#pragma once

#include <algorithm>

#include "weft/plan/loop_nest.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

inline void LoopNest::bind(const Plan& plan, const Binding& binding) {
  const auto set_access = [&](int slot, Use use, const Layout& layout, const AxisMap& axes, int64_t unit = 1) {
    Access& access = accesses[slot];
    access.use = use;
    access.origin = layout.origin;
    for (int axis = 0; axis < rank_; ++axis) access.outer[axis] = axes.stride(layout.strides, axis) * unit;
  };
  const int scope = binding.slot;
  const Decision& decision = plan.decisions[scope];
  if (const Role role = program.slots[scope].role; role == Role::definition) {
    accesses[scope].use = Use::define;
  } else if (role == Role::output) {
    set_access(scope, Use::write, decision.uses_output_temporary ? decision.buffer : program.layout(scope),
               binding.axes);
    accesses[scope].per_row = binding.per_row;
    (binding.per_row ? writes_rows : writes_elements) = true;
  } else if (program.slots[scope].is_stored_map && plan.policy.stores_maps_as_outputs) {
    set_access(scope, Use::write, decision.buffer, binding.axes);
    writes_elements = true;
  } else if (decision.is_fused_column && decision.fusion_group == binding.fusion_group) {
    set_access(scope, Use::reduce_columns, {decision.buffer.origin, {}}, binding.axes);
    reduces_columns = true;
  } else {
    levels |= 1U << program.slots[scope].level;
    accesses[scope].use = Use::reduce;
    if (decision.fusion_group == binding.fusion_group) {
      set_access(scope, Use::store, decision.buffer, binding.axes);
      accesses[scope].per_row = true;
    }
  }
  if (program.numel(scope) == 0) return;

  program.for_each_read(scope, [&](int slot) {
    const SlotInfo& info = program.slots[slot];
    const Layout& layout = program.layout(slot);
    accesses[slot].per_row = binding.per_row;
    if (info.target < 0) return set_access(slot, Use::read, layout, binding.axes);
    if (info.role == Role::shared || plan.is_in_registers(slot, binding.fusion_group)) {
      if (info.target != slot) accesses[slot].use = Use::share;
      accesses[slot].canonical = info.target;
    } else if (const Layout& buffer = plan.decisions[info.target].buffer; plan.is_streamed(info.target)) {
      const Sizes space = program.space(plan.fusion_groups[binding.fusion_group].anchor);
      set_access(slot, Use::read, buffer,
                 map_to_reduction(program, slot, binding.axes, space, false).value_or(AxisMap()));
    } else {
      set_access(slot, Use::read, {buffer.origin + layout.origin * info.bytes, layout.strides}, binding.axes,
                 info.bytes);
    }
  });
}

WEFT_DEFINITION std::vector<int> LoopNest::get_definitions() const {
  std::vector<int> definitions;
  for (int slot = 0; slot < program.size(); ++slot) {
    if (accesses[slot].use == Use::define) definitions.push_back(slot);
  }
  if (program.has_extra_instances())
    std::ranges::sort(definitions, {}, [&](int slot) { return std::pair(program.slots[slot].prototype, slot); });
  return definitions;
}

inline void LoopNest::merge_equal_instances() {
  const auto are_equal = [&](int a, int b) {
    const SlotInfo &x = program.slots[a], &y = program.slots[b];
    if (accesses[a].use != Use::define || x.prototype != y.prototype) return false;
    for (int i = 0; i < a - x.first; ++i) {
      const Access &p = accesses[x.first + i], &q = accesses[y.first + i];
      const Source &first = *program.sources[x.first + i], &second = *program.sources[y.first + i];
      if (p.use != q.use || p.origin != q.origin || p.outer != q.outer || first.storage.get() != second.storage.get() ||
          (first.has_shared_node() ? p.use == Use::share && p.canonical != q.canonical
                                   : first.attachment.get() != second.attachment.get()))
        return false;
    }
    return std::equal(program.words + x.word, program.words + x.word + x.words, program.words + y.word);
  };
  const std::vector<int> definitions = get_definitions();
  for (auto later = definitions.begin(); later != definitions.end(); ++later) {
    const auto earlier = std::find_if(definitions.begin(), later, [&](int slot) { return are_equal(slot, *later); });
    if (earlier == later) continue;
    for (int slot = program.slots[*later].first; slot <= *later; ++slot)
      accesses[slot] = {Use::none, false, slot, 0, {}, {}};
    for (Access& access : accesses) {
      if (access.use == Use::share && access.canonical == *later) access.canonical = *earlier;
    }
  }
}

inline void LoopNest::find_per_row_definitions() {
  for (const int definition : get_definitions()) {
    bool per_row = true;
    program.for_each_read(definition, [&](int slot) {
      const Access& access = accesses[slot];
      per_row &=
          program.slots[slot].role == Role::shared ? accesses[access.canonical].per_row : access.inner == PerAxis{};
    });
    for (int slot = program.slots[definition].first; slot <= definition; ++slot) accesses[slot].per_row = per_row;
  }
}

inline int LoopNest::first_with_same_elements(int leaf) const {
  const Access& access = accesses[leaf];
  for (int slot = 0; slot < leaf; ++slot) {
    const Access& other = accesses[slot];
    if (other.origin == access.origin && other.use == Use::read && other.per_row == access.per_row &&
        program.slots[slot].role == Role::leaf && program.direct(slot) &&
        program.slots[slot].bytes == program.slots[leaf].bytes && other.outer == access.outer &&
        other.inner == access.inner)
      return slot;
  }
  return leaf;
}

inline int LoopNest::sort_axes(Sizes space, unsigned reduced, Order& order) {
  int count = 0;
  for (int axis = 0; axis < std::ssize(space); ++axis) {
    if (space[axis] != 1) order[count++] = axis;
  }
  int best = -1;
  for (int slot = 0; slot < program.size(); ++slot) {
    if (!in_memory(slot)) continue;
    int spanned = 0;
    int fastest = order[0];
    for (int i = 0; i < count; ++i) {
      spanned += accesses[slot].outer[order[i]] != 0;
      if (distance(slot, order[i]) < distance(slot, fastest)) fastest = order[i];
    }
    // A lookup of contiguous rows spans the axes of its index too.
    const SlotInfo& info = program.slots[slot];
    if (levels != 0 && info.gathered && !info.indexes && count > 0 &&
        std::abs(accesses[slot].outer[fastest]) == info.bytes)
      spanned = count;
    const bool real = program.slots[slot].role != Role::generated;
    const int score =
        8 * spanned + 4 * real + 2 * ((reduced >> fastest & 1U) != 0) + (accesses[slot].use == Use::write);
    if (score > best) best = score, dominant_slot = slot;
  }
  for (int i = 1; i < count; ++i) {
    for (int j = i; j > 0 && distance(dominant_slot, order[j]) < distance(dominant_slot, order[j - 1]); --j)
      std::swap(order[j], order[j - 1]);
  }
  return count;
}

inline uint64_t LoopNest::distance(int slot, int axis) const {
  return static_cast<uint64_t>(std::abs(accesses[slot].outer[axis]) - 1);
}

inline void LoopNest::arrange(Sizes space, unsigned reduced) {
  Order order{};
  CoalescedAxes kept_group, reduced_group;
  const int count = sort_axes(space, reduced, order);
  for (int i = 0; i < count; ++i) {
    ((reduced >> order[i] & 1U) != 0 ? reduced_group : kept_group)
        .append(order[i], space[order[i]], accesses,
                [](const Access& access) -> const PerAxis& { return access.outer; });
  }
  outer = static_cast<const Axes&>(kept_group), inner = static_cast<const Axes&>(reduced_group);
  Order &outer_axes = kept_group.original_axes, &inner_axes = reduced_group.original_axes;
  int first_outer = 0;
  if (levels != 0) {
    inner_fastest = count == 0 || (reduced >> order[0]) & 1U;
    // Long rows suit the dominant slot in any order, so they are taken in that of a transposed operand.
    if (inner_fastest && inner.sizes[0] >= short_row) first_outer = find_transposed_axis(outer_axes, inner_axes[0]);
  } else if (outer.rank > 0) {
    inner.rank = 1, inner.numel = inner.sizes[0] = outer.sizes[0], inner_axes[0] = outer_axes[0];
    outer.numel /= inner.numel;
    std::shift_left(outer_axes.begin(), outer_axes.end(), 1);
    std::shift_left(outer.sizes.begin(), outer.sizes.end(), 1);
    outer.sizes[--outer.rank] = 1;
    transposed_axis = find_transposed_axis(outer_axes, inner_axes[0]);
  }

  for (Access& access : accesses) {
    int64_t strides[max_rank];
    for (int axis = 0; axis < rank_; ++axis) strides[axis] = access.outer[axis];
    access.outer = access.inner = {};
    for (int i = 0; i < outer.rank; ++i) access.outer[i] = strides[outer_axes[i]];
    for (int i = 0; i < inner.rank; ++i) access.inner[i] = strides[inner_axes[i]];
  }
  move_axis_first(true, first_outer);
  outer.rank = std::max(outer.rank, 1);
  inner.rank = std::max(inner.rank, 1);
}

inline int LoopNest::find_transposed_axis(const Order& outer_axes, int inner_axis) const {
  int found = -1;
  for (int slot = 0; slot < program.size() && found < 0; ++slot) {
    if (!in_memory(slot) || accesses[slot].outer[inner_axis] == 0) continue;
    for (int i = 0; i < outer.rank; ++i) {
      if (distance(slot, outer_axes[i]) < distance(slot, found < 0 ? inner_axis : outer_axes[found])) found = i;
    }
  }
  return found;
}

WEFT_DEFINITION LoopNest::LoopNest(const Plan& plan, int fusion_group, const Box& box, std::span<Access> accesses)
    : program(plan.program), accesses(accesses) {
  const int anchor = plan.fusion_groups[fusion_group].anchor;
  rank_ = program.slots[anchor].rank;
  for (int slot = 0; slot < program.size(); ++slot) accesses[slot] = {Use::none, false, slot, 0, {}, {}};
  for (const Binding& binding : plan.bindings) {
    if (binding.fusion_group == fusion_group && is_scope(program.slots[binding.slot].role)) bind(plan, binding);
  }
  if (program.has_extra_instances()) merge_equal_instances();
  for (Access& access : accesses) {
    for (int axis = 0; axis < rank_; ++axis) access.origin += box.begin[axis] * access.outer[axis];
  }
  arrange(Sizes(box.sizes).first(rank_), program.slots[anchor].axes);
  find_per_row_definitions();
  for (int slot = 0; slot < program.size(); ++slot) {
    if (accesses[slot].use == Use::read && program.slots[slot].role == Role::leaf && program.direct(slot))
      accesses[slot].canonical = first_with_same_elements(slot);
  }
}

WEFT_DEFINITION int64_t LoopNest::move_axis_first(bool of_outer, int axis) {
  PerAxis& sizes = (of_outer ? outer : inner).sizes;
  int64_t overtaken = 1;
  for (; axis > 0; --axis) {
    overtaken *= sizes[axis - 1];
    std::swap(sizes[axis], sizes[axis - 1]);
    for (Access& access : accesses) {
      PerAxis& strides = of_outer ? access.outer : access.inner;
      std::swap(strides[axis], strides[axis - 1]);
    }
  }
  return overtaken;
}

}  // namespace weft::detail
