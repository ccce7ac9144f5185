// The definitions for plan/explain.hpp.
#pragma once

#include "weft/plan/explain.hpp"
#include "weft/plan/impl/loop_nest.hpp"
#include "weft/plan/impl/materialize.hpp"
#include "weft/plan/narrow.hpp"
#include "weft/plan/stream.hpp"

namespace weft::detail {

WEFT_DEFINITION std::string counted(int64_t count, const char* one, const char* many) {
  return text(count, " ", count == 1 ? one : many);
}

/// The bytes that a fusion group moves through one slot, counting each element once.
inline int64_t traffic(const LoopNest& loops, int slot) {
  const Access& access = loops.accesses[slot];
  if (!loops.in_memory(slot) || access.canonical != slot || loops.program.slots[slot].role == Role::generated) return 0;
  int64_t bytes = loops.program.slots[slot].bytes;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (access.outer[axis] != 0) bytes *= loops.outer.sizes[axis];
    if (access.inner[axis] != 0) bytes *= loops.inner.sizes[axis];
  }
  return bytes;
}

WEFT_COLD inline void explain_fusion_group(const LoopNest& loops, Cost& cost) {
  int reductions = 0;
  int64_t read = 0;
  int64_t written = 0;
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    reductions += loops.accesses[slot].use >= Use::reduce_columns;
    (loops.accesses[slot].use == Use::read ? read : written) += traffic(loops, slot);
  }
  cost.add_kernel(text(reductions == 0
                           ? text("map over ", counted(loops.numel(), "element", "elements"))
                           : text(counted(reductions, "reduction", "reductions"), " over ",
                                  loops.inner_fastest ? counted(loops.outer.numel, "row", "rows")
                                                      : counted(loops.outer.numel, "column", "columns"),
                                  " of ", loops.inner.numel, loops.reduces_columns ? " and their columns" : ""),
                       ": reads ", read, " bytes, writes ", written, " bytes"));
}

WEFT_COLD WEFT_DEFINITION void explain_program(const Program& original, bool on_gpu, Cost& cost) {
  const SharedResults shared_results(original);
  const NarrowedProgram narrowed(original);
  const Program& program = narrowed.get_program();
  std::vector<Decision> decisions(program.size());
  std::vector<Access> accesses(program.size());
  const Plan plan(program, decisions, on_gpu ? plan_policy<gpu> : plan_policy<cpu>);
  for (int slot = 0; slot < program.size(); ++slot) {
    cost.add_temporary(plan.buffer_bytes(slot));
    if (decisions[slot].stored || decisions[slot].uses_output_temporary)
      decisions[slot].buffer = make_buffer_layout(program, slot, Box::of(program.space(slot)), 0);
    if (!program.slots[slot].materialized || find_first_use(program, slot) != slot) continue;
    const ExternalOp& external_op = external_op_of(*program.sources[slot]);
    const bool is_shared = SharedResults::contains(*program.sources[slot]);
    if (is_shared && !SharedResults::mark_explained(*program.sources[slot])) continue;
    if (is_shared || !goes_to_destination(program, slot)) cost.add_temporary(external_op.get_result_bytes());
    if (external_op.get_result_bytes() > 0) external_op.explain(cost);
  }
  for (int fusion_group = static_cast<int>(plan.fusion_groups.size()); fusion_group-- > 0;) {
    const FusionGroup& info = plan.fusion_groups[fusion_group];
    const Box whole = Box::of(program.space(info.anchor));
    if (const auto tiling = info.is_tiled ? plan_pairwise(program, info.anchor, whole) : std::nullopt)
      cost.add_kernel(text("tiled reduction over ", tiling->sizes.rows * tiling->sizes.get_batch_count(), " by ",
                           tiling->sizes.columns, " pairs"));
    else
      explain_fusion_group(LoopNest(plan, fusion_group, whole, accesses), cost);
    for (const Binding& binding : plan.bindings) {
      const bool has_partials =
          plan.decisions[binding.slot].is_fused_column ||
          (info.is_tiled && binding.slot == info.anchor && find_pairwise_info(program, info.anchor)->reduces_columns);
      if (on_gpu && binding.fusion_group == fusion_group && has_partials) cost.add_kernel("merge of partial results");
    }
    if (info.is_streamed) {
      cost.add_temporary(plan.policy.max_chunk_bytes);
      cost.steps += ", a chunk at a time";
    }
  }
}

WEFT_COLD WEFT_DEFINITION std::string describe(const Cost& cost) {
  return text(counted(cost.kernels, "kernel", "kernels"), ", ", counted(cost.temporaries, "temporary", "temporaries"),
              cost.temporaries > 0 ? text(" (", cost.temporary_bytes, " bytes)") : "", cost.steps);
}

}  // namespace weft::detail
