// The definitions for cuda/schedule/thread_per_row.hpp.
#pragma once

#include "weft/cuda/schedule/impl/reduce.hpp"
#include "weft/cuda/schedule/thread_per_row.hpp"

namespace weft::detail::cuda {

WEFT_DEFINITION std::optional<ReduceSchedule> schedule_thread_per_row(const LoopNest& loops, const Vectorization& usual,
                                                                      const Limits& limits) {
  const Policy::ThreadPerRow& policy = limits.policy.thread_per_row;
  const bool one_pass = is_one_pass(loops);
  const bool columns = one_pass && !loops.inner_fastest, rows = one_pass && loops.inner_fastest;
  const bool wide_rows = rows && loops.inner.rank == 1 && !narrow(usual.lanes);
  const int64_t longest = columns ? policy.max_column : wide_rows ? policy.max_wide_row : policy.max_row;
  if (loops.inner.numel > longest) return std::nullopt;

  ReduceSchedule s{usual};
  // Wide accesses along such a row would leave a thread too little work.
  if ((rows || loops.inner.numel == usual.lanes) && !s.vectorization.outer && loops.outer.numel >= thread_per_row_block)
    s.vectorization = spread_vectorization(loops, usual.lanes, true);
  const int64_t threads = s.vectorization.rows.all_thread_tiles(loops.outer);
  if (!s.vectorization.outer || (loops.inner.numel > policy.max_row && threads < limits.threads())) return std::nullopt;
  s.vectorization.elements.thread_tiles = 1;
  s.thread_tiles = static_cast<int>(s.vectorization.elements.lines(loops.inner));
  s.rows = thread_per_row_block;
  s.block_group_count = s.tiles = ceil_div(threads, s.rows);
  return s;
}

}  // namespace weft::detail::cuda
