// The definitions for cuda/schedule/rows_and_columns.hpp.
#pragma once

#include "weft/cuda/schedule/impl/reduce.hpp"
#include "weft/cuda/schedule/rows_and_columns.hpp"

namespace weft::detail::cuda {

WEFT_DEFINITION StreamedOperands find_streamed_operands(const LoopNest& loops) {
  StreamedOperands streamed{};
  for (int slot = 0; slot < loops.program.size() && streamed.count < StreamedOperands::capacity; ++slot) {
    const Access& access = loops.accesses[slot];
    if (loops.program.slots[slot].role == Role::leaf && access.canonical == slot && access.outer[0] != 0 &&
        access.inner[0] != 0)
      streamed.operands[streamed.count++] = {access.origin, access.outer[0],
                                             static_cast<int>(access.inner[0] * loops.inner.numel)};
  }
  return streamed;
}

WEFT_DEFINITION bool reads_row_scalars(const LoopNest& loops) {
  return std::ranges::any_of(loops.accesses,
                             [](const Access& access) { return access.use == Use::read && access.inner[0] == 0; });
}

WEFT_DEFINITION ReduceSchedule schedule_rows_and_columns(const LoopNest& loops, int lanes, int largest_state,
                                                         const Limits& limits) {
  constexpr int min_block = 2 * warp_threads;
  constexpr int64_t max_run_length = 512;  // rows that a column's state takes in sequence; it bounds the rounding error

  ReduceSchedule s{Vectorization(lanes, false, true, stripe_axis(loops.outer), stripe_axis(loops.inner))};
  s.row_threads =
      static_cast<int>(std::max<int64_t>(ceil_power(ceil_div(loops.inner.numel, thread_columns)), line_vecs));
  s.vectorization.elements.thread_tiles = s.row_threads;
  s.rows = std::max(min_block / s.row_threads, 1);
  s.tiles = ceil_div(loops.outer.numel, s.rows);
  const int64_t resident_blocks = int64_t{limits.sm_count} * (row_threads_per_sm / (s.rows * s.row_threads));
  s.block_group_count = std::min(s.tiles, resident_blocks * ceil_div(s.tiles, resident_blocks * max_run_length));
  s.shared_bytes = s.exchange_bytes = exchange_bytes(s, largest_state);
  return s;
}

}  // namespace weft::detail::cuda
