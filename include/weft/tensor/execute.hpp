// Passes a statement's tables and kernels to the code that runs it on its device.
#pragma once

#include "weft/core/trace.hpp"
#include "weft/cpu/memory.hpp"
#include "weft/cpu/tile.hpp"
#include "weft/plan/materialize.hpp"
#include "weft/plan/tables.hpp"

// Vector types crash nvcc's device pass, which has no use for them.
#ifndef __CUDA_ARCH__
#include "weft/cpu/kernels.hpp"
#endif

#ifdef __CUDACC__
#include "weft/cuda/fusion_group.hpp"
#endif

namespace weft::detail {

/// Copies the temporary of the output in `slot` to its destination. It is null if the statement never needs one.
using CopyOutput = void (*)(const Source& to, const Source& from, Sizes space, int slot, const AbortFlag&,
                            const Where&);

/// Checks a statement, plans it, runs its fusion groups and reports its faults.
void run_program(const Program& program, const host::Kernels& kernels, CopyOutput copy, const AbortFlag& abort_flag,
                 const Where& where);

#ifdef __CUDACC__
void run_program(const Program& program, const cuda::Kernels& kernels, CopyOutput copy, const AbortFlag& abort_flag,
                 const Where& where);
#endif

template <class Device, class Build, class... Writes>
WEFT_OUTLINE void execute(const Where& where, const AbortFlag& abort_flag, const Writes&... writes);

/// Copies elements between regions that do not overlap, at the highest rank so that one kernel serves every statement.
template <class Device, class Build, class T>
void copy_elements(const Source& to, const Source& from, Sizes space, const AbortFlag& abort_flag, const Where& where) {
  Expr<Device, T, Unknown<max_rank>, Node<Leaf<T>, Computed<T>>> value;
  value.sources[0] = from;
  for (int axis = 0; axis < max_rank; ++axis) value.sizes[-1 - axis] = axis < std::ssize(space) ? space[axis] : 1;
  execute<Device, Build>(where, abort_flag,
                         Write<T, max_rank, decltype(value), Aliasing::none>{&to, value.sizes, &value});
}

template <class Device, class Build, class... Outs>
void copy_output(const Source& to, const Source& from, Sizes space, int slot, const AbortFlag& abort_flag,
                 const Where& where) {
  static_cast<void>(
      ((Outs::slot == slot && (copy_elements<Device, Build, Stored<Outs>>(to, from, space, abort_flag, where), true)) ||
       ...));
}

/// Whether writing an output in place could change an element that is still to be read. That needs an operand in a
/// user's memory, and more than one element to write.
template <class Root>
consteval bool may_overwrite_operand() {
  const auto& slots = slot_infos<Root>;
  for (const SlotInfo& info : slots) {
    if (info.role == Role::leaf && !info.materialized) return OutputsOf<Root>::size > 1 || slots.back().rank > 0;
  }
  return false;
}

template <class Device, class Build, class Root, bool MayAlias, class... Outs>
consteval CopyOutput choose_copy(List<Outs...>) {
  if constexpr (MayAlias && may_overwrite_operand<Root>())
    return copy_output<Device, Build, Outs...>;
  else
    return nullptr;
}

template <class Device, class Build, class... Writes>
void execute(const Where& where, [[maybe_unused]] const AbortFlag& abort_flag, const Writes&... writes) {
  using Root = Tables<Writes...>::Root;
  [[maybe_unused]] constexpr CopyOutput copy =
      choose_copy<Device, Build, Root, ((Writes::aliasing == Aliasing::possible) || ...)>(OutputsOf<Root>{});
  [[maybe_unused]] const Trace trace(where);
  Tables tables(writes...);
  [[maybe_unused]] std::vector<Source> results;
  Program& program = tables.program();
  if (is_deferring()) {
    program.unchecked_start = get_unchecked_start(program);
    program.is_conditional = !(writes.is_new && ...) && get_unchecked_start(program, false) != never;
  }
  if constexpr (Root::materializes) materialize(program, results, memory_of(Device{}, where), where);
  if constexpr (std::same_as<Device, cpu>) {
#ifndef __CUDA_ARCH__
    run_program(program, host::kernels_for<Root>(), copy, abort_flag, where);
#endif
  } else {
#ifdef __CUDACC__
    run_program(program, cuda::kernels_for<Root, Build>(), copy, abort_flag, where);
#endif
  }
}

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/tensor/impl/execute.hpp"
#endif
