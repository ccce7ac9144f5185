// Makes a statement act as if its whole right side were evaluated first, and refuses those that cannot.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Whether a statement has one output, and only leaves that are contiguous like it, and are either that or apart from
/// it.
inline bool is_one_run(const Program& program) {
  const int output = program.last_output;
  for (int slot = 0; slot <= output; ++slot) {
    const SlotInfo& info = program.slots[slot];
    if ((slot != output && info.role != Role::leaf) || info.indirections > 0 || !is_contiguous(program, slot))
      return false;
    const bool same =
        program.layout(slot).origin == program.layout(output).origin && info.bytes == program.slots[output].bytes;
    if (!same && may_overlap(program, slot, output)) return false;
  }
  return true;
}

inline void check_destinations(const Program& program, const Where& where) {
  for (int slot = 0; slot < program.size(); ++slot) {
    if (program.slots[slot].role != Role::output || program.numel(slot) == 0) continue;
    if (program.slots[slot].indirections == 0 && !is_contiguous(program, slot) &&
        Region::overlaps_itself(program.layout(slot), program.space(slot), program.slots[slot].bytes)) {
      throw Error(where, "the destination overlaps itself");
    }
    for (int other = 0; other < slot; ++other) {
      if (program.slots[other].role == Role::output && overlap(program, slot, other)) {
        throw Error(where, "two destinations of the bundle overlap");
      }
    }
  }
}

/// Whether `reader` reads each element of `output` through `leaf` only where that is about to be written.
inline bool is_read_in_step(const Plan& plan, int output, int leaf, const Binding& reader) {
  const Program& program = plan.program;
  const Binding& writer = *plan.find_binding(output, plan.decisions[output].fusion_group);
  // A row's one value may not be overwritten while the row's elements are still being computed from it.
  const bool read_along_row = plan.decisions[reader.slot].is_fused_column ||
                              (program.slots[reader.slot].role != Role::reduction && !reader.per_row);
  if (reader.fusion_group != writer.fusion_group || program.moves(leaf) || (writer.per_row && read_along_row) ||
      program.slots[leaf].bytes != program.slots[output].bytes ||
      program.layout(leaf).origin != program.layout(output).origin)
    return false;
  const Sizes space = program.space(plan.fusion_groups[reader.fusion_group].anchor);
  for (int axis = 0; axis < std::ssize(space); ++axis) {
    if (space[axis] != 1 && reader.axes.stride(program.layout(leaf).strides, axis) !=
                                writer.axes.stride(program.layout(output).strides, axis))
      return false;
  }
  return true;
}

/// Sends an output through a buffer if writing it in place could change what is still to be read.
inline void add_output_temporaries(Plan& plan) {
  const Program& program = plan.program;
  for (int output = 0; output <= program.last_output; ++output) {
    Decision& decision = plan.decisions[output];
    if (program.slots[output].role != Role::output || decision.fusion_group < 0) continue;
    for (const Binding& reader : plan.bindings) {
      const bool has_finished =
          reader.fusion_group > decision.fusion_group && !plan.fusion_groups[reader.fusion_group].is_streamed;
      if (has_finished || !is_scope(program.slots[reader.slot].role)) continue;
      program.for_each_read(reader.slot, [&](int leaf) {
        decision.uses_output_temporary =
            decision.uses_output_temporary ||
            (program.slots[leaf].role == Role::leaf && may_overlap(program, output, leaf) &&
             !is_read_in_step(plan, output, leaf, reader) && overlap(program, output, leaf));
      });
    }
  }
}

/// Whether any destination keeps some of its elements, or is read by the right side.
inline bool updates(const Program& program) {
  for (int output = 0; output < program.size(); ++output) {
    if (program.slots[output].role != Role::output) continue;
    if (program.slots[output].indirections > 0 || is_read(program, output)) return true;
  }
  return program.read_its_outputs;
}

inline void record_writes(const Program& program, const AbortFlag& abort_flag, const Where& where) {
  for (int slot = 0; slot < program.size(); ++slot) {
    if (program.slots[slot].role != Role::output || program.numel(slot) == 0 || !program.sources[slot]->storage)
      continue;
    Storage& storage = *program.sources[slot]->storage;
    if (program.slots[slot].indirections > 0) {
      storage.record_write(program.region(slot), where, Coverage::some);
    } else if (is_contiguous(program, slot) && program.numel(slot) * program.slots[slot].bytes == storage.bytes()) {
      storage.record_whole_write(where);
    } else {
      storage.record_write(program.region(slot), where);
    }
    if (abort_flag.word != nullptr) storage.mark_write_abortable();
  }
}

}  // namespace weft::detail
