// The definitions for tensor/execute.hpp.
#pragma once

#include <new>

#include "weft/cpu/executor.hpp"
#include "weft/plan/hazards.hpp"
#include "weft/plan/narrow.hpp"
#include "weft/plan/stream.hpp"
#include "weft/tensor/execute.hpp"

namespace weft::detail {

/// The plan for a tiled fusion group, with the addresses of the buffers that it reads and writes.
WEFT_COLD inline std::optional<PairwisePlan> place_pairwise(const Plan& plan, int reduction, const Box& box) {
  auto tiling = plan_pairwise(plan.program, reduction, box);
  if (!tiling) return std::nullopt;
  for (TileRead& read : tiling->reads) {
    if (read.stored < 0) continue;
    TileStrides& strides = read.strides;
    const int64_t bytes = plan.program.slots[read.stored].bytes;
    for (int64_t* stride : {&strides.origin, &strides.row, &strides.column, &strides.feature}) *stride *= bytes;
    for (int64_t& stride : strides.batch) stride *= bytes;
    strides.origin += plan.decisions[read.stored].buffer.origin;
  }
  const Layout& buffer = plan.decisions[reduction].buffer;
  tiling->buffer = std::inner_product(box.begin.begin(), box.begin.end(), buffer.strides.begin(), buffer.origin);
  return tiling;
}

template <class Executor>
WEFT_OUTLINE void plan_and_run(const Program& original, Executor& executor, CopyOutput copy, const Where& where) {
  const NarrowedProgram narrowed(original);
  const Program& program = narrowed.get_program();
  executor.set_program(program);  // narrowing may add guards
  check_destinations(program, where);

  // The statement's type bounds these, and a small statement has no time for the heap.
  const std::size_t slot_count = program.slots.size();
  const std::span decisions(static_cast<Decision*>(__builtin_alloca(slot_count * sizeof(Decision))), slot_count);
  const std::span accesses(static_cast<Access*>(__builtin_alloca(slot_count * sizeof(Access))), slot_count);
  for (Decision& decision : decisions) new (&decision) Decision;
  Plan plan(program, decisions, plan_policy<typename Executor::Device>);
  if (copy != nullptr) add_output_temporaries(plan);

  const auto allocate = [&](int64_t bytes) {
    const Memory& memory = memory_of(typename Executor::Device{}, where);
    Ref<Storage> buffer = memory.allocate(bytes, where);
    memory.use(*buffer, Intent::write, where);  // so that a graph keeps it
    ++counters.temporaries;
    return buffer;
  };
  std::vector<Ref<Storage>> buffers;
  for (int slot = 0; slot < program.size(); ++slot) {
    const int destination = decisions[slot].destination;
    const int64_t bytes = plan.buffer_bytes(slot);
    if (bytes == 0 && (destination < 0 || destination == slot)) continue;
    buffers.resize(slot_count);
    if (bytes > 0) buffers[slot] = allocate(bytes);
    const int64_t address = bytes > 0 ? address_of(buffers[slot]->data()) : program.layout(destination).origin;
    decisions[slot].buffer = make_buffer_layout(program, slot, Box::of(program.space(slot)), address);
  }
  const auto run_fusion_groups = [&](Run run) {
    const auto launch = [&](int fusion_group, const Box& box, const CarriedState& carried_state) {
      const FusionGroup& info = plan.fusion_groups[fusion_group];
      if (const auto tiling = info.is_tiled ? place_pairwise(plan, info.anchor, box) : std::nullopt) {
        executor.run_tiled(*tiling);
      } else {
        LoopNest loops(plan, fusion_group, box, accesses);
        loops.carried_state = carried_state;
        executor.run(loops, run);
      }
      ++counters.kernels;
    };
    FusionGroupRunner(plan, launch, allocate).run_all();
  };

  if (program.guards.empty() || !updates(program)) {
    run_fusion_groups(plan.fusion_groups.size() == 1 && buffers.empty() && program.words == original.words
                          ? Run::repeatable
                          : Run::once);
    record_writes(program, executor.abort_flag(), where);
    executor.finish();
  } else {
    // A statement that may fail, and would spoil its own input, first looks for faults without writing.
    run_fusion_groups(Run::validation);
    if (!executor.apply_validation_result()) return executor.finish();
    run_fusion_groups(Run::once);
    executor.finish();
    record_writes(program, executor.abort_flag(), where);
  }

  for (int slot = 0; slot < std::ssize(buffers); ++slot) {
    if (!decisions[slot].uses_output_temporary) continue;
    const Source temporary{buffers[slot], 0, decisions[slot].buffer};
    copy(*program.sources[slot], temporary, program.space(slot), slot, executor.abort_flag(), where);
  }
}

template <class Executor>
void run_with(const Program& program, const typename Executor::Kernels& kernels, CopyOutput copy, AbortFlag abort_flag,
              const Where& where) {
  check_operands(program, where);
  if (program.unchecked_start != never && (program.is_conditional || updates(program)))
    abort_flag = get_abort_flag(program.unchecked_start, where);
  if (abort_flag.word == nullptr && abort_flag.value != 0) return;
  Executor executor(program, kernels, abort_flag, where);
  if (program.read_its_outputs || !executor.run_unplanned()) return plan_and_run(program, executor, copy, where);
  ++counters.kernels;
  record_writes(program, executor.abort_flag(), where);
  executor.finish();
}

WEFT_DEFINITION void run_program(const Program& program, const host::Kernels& kernels, CopyOutput copy,
                                 const AbortFlag& abort_flag, const Where& where) {
  run_with<host::Executor>(program, kernels, copy, abort_flag, where);
}

#ifdef __CUDACC__
WEFT_DEFINITION void run_program(const Program& program, const cuda::Kernels& kernels, CopyOutput copy,
                                 const AbortFlag& abort_flag, const Where& where) {
  run_with<cuda::Executor>(program, kernels, copy, abort_flag, where);
}
#endif

}  // namespace weft::detail
