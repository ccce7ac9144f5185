// Chooses the threads and the grid for a fusion group that reduces both rows and columns.
#pragma once

#include "weft/cuda/schedule/reduce.hpp"

namespace weft::detail::cuda {

/// The columns whose states a thread keeps. More merge less within a row, but take more registers.
inline constexpr int thread_columns = 16;

/// The threads that share an SM, with 80 registers each. Fewer would not hide the passes' latency.
inline constexpr int row_threads_per_sm = 768;
static_assert(max_fused_columns <= row_threads_per_sm * thread_columns);

inline constexpr int cache_line_bytes = line_sectors * sector_bytes;

/// The distinct leaves whose rows differ, which a block prefetches.
struct StreamedOperands {
  static constexpr int capacity = 4;

  struct {
    int64_t origin, row_stride;
    int row_bytes;
  } operands[capacity];
  int count;
};

StreamedOperands find_streamed_operands(const LoopNest& loops);

/// Whether some leaf is constant along each row.
bool reads_row_scalars(const LoopNest& loops);

/// `block_group_count` is the number of blocks.
ReduceSchedule schedule_rows_and_columns(const LoopNest& loops, int lanes, int largest_state, const Limits& limits);

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/schedule/impl/rows_and_columns.hpp"
#endif
