// The planner's tests of a reduction's sizes and strides against the thresholds of a PlanPolicy.
#pragma once

#include <algorithm>

#include "weft/plan/policy.hpp"
#include "weft/plan/program.hpp"

namespace weft::detail {

/// The axis along which neighbours are nearest, or -1 if the layout is broadcast.
inline int fastest_axis(const Layout& layout, Sizes space) {
  int fastest = -1;
  for (int axis = 0; axis < std::ssize(space); ++axis) {
    if (space[axis] == 1) continue;
    if (layout.strides[axis] == 0) return -1;
    if (fastest < 0 || std::abs(layout.strides[axis]) < std::abs(layout.strides[fastest])) fastest = axis;
  }
  return fastest;
}

/// Whether fusing a reduction with the output that reads it would make that output's stores uncoalesced. `link` maps
/// the output's axes to the reduction's.
///
/// A fused kernel's threads follow its input. If the output has another axis order, with lines not aligned to sectors,
/// blocks share its sectors. With long rows they write a sector far apart in time, so it is rewritten for each block.
inline bool has_uncoalesced_stores(const Program& program, int reduction, int output, std::span<const signed char> link,
                                   const PlanPolicy& policy) {
  const int64_t count = program.numel(output), bytes = program.slots[output].bytes;
  if (count < policy.min_uncoalesced_bytes / bytes ||
      count < policy.min_uncoalesced_row * program.result(reduction).second)
    return false;
  const int line = fastest_axis(program.layout(output), program.space(output));
  if (line < 0 || program.space(output)[line] * bytes % sector_bytes == 0) return false;
  int fastest = -1;
  program.for_each_input(reduction, [&](int slot) {
    if (fastest < 0 && program.slots[slot].role == Role::leaf)
      fastest = fastest_axis(program.layout(slot), program.space(reduction));
  });
  return fastest >= 0 && fastest != link[line];
}

/// Whether the reduction `slot` gains by sharing a pass with a reduction of its last axis.
inline bool is_column_candidate(const Program& program, int slot, const PlanPolicy& policy) {
  if (!program.slots[slot].may_reduce_columns || program.has_extra_instances()) return false;
  const int64_t columns = program.space(slot)[0];
  if (columns < policy.min_fused_columns || columns > max_fused_columns ||
      program.numel(slot) < policy.min_fused_rows * columns)
    return false;
  bool has_contiguous_rows = false;
  program.for_each_input(slot, [&](int read) {
    has_contiguous_rows |=
        program.slots[read].role == Role::leaf && fastest_axis(program.layout(read), program.space(slot)) == 0;
  });
  return has_contiguous_rows;
}

/// Whether a buffer of `bytes` is larger than a chunk, and than each of the statement's operands and outputs.
inline bool is_oversized(const Program& program, int64_t bytes, const PlanPolicy& policy) {
  if (bytes <= policy.max_chunk_bytes) return false;
  for (int slot = 0; slot < program.size(); ++slot) {
    const Role role = program.slots[slot].role;
    if ((role == Role::leaf || role == Role::output) && program.region(slot).span() >= bytes) return false;
  }
  return true;
}

/// Whether one row of a reduction reads an oversized part of another's result, as a sum over all pairs does.
WEFT_OUTLINE inline bool has_oversized_rows(const Program& program, int reduction, const PlanPolicy& policy) {
  if (program.slots[reduction].level < 2 || program.numel(reduction) <= policy.max_chunk_bytes / int64_t{sizeof(c128)})
    return false;
  const Sizes space = program.space(reduction);
  bool found = false;
  program.for_each_input(reduction, [&](int use) {
    if (!reads_result(program.slots[use].role)) return;
    int64_t bytes = program.slots[use].bytes;
    for (int axis = 0; axis < std::ssize(space); ++axis)
      bytes *= program.reduces(reduction, axis) && program.layout(use).strides[axis] != 0 ? space[axis] : 1;
    found |= is_oversized(program, bytes, policy);
  });
  return found;
}

}  // namespace weft::detail
