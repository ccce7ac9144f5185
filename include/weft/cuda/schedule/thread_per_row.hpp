// Chooses when each thread of a reduction takes whole rows, so that there is nothing to merge.
#pragma once

#include "weft/cuda/schedule/reduce.hpp"

namespace weft::detail::cuda {

inline constexpr int thread_per_row_block = usual_block / 2;

/// A vector's elements are in different rows, and a thread tile covers the striped inner axis once.
std::optional<ReduceSchedule> schedule_thread_per_row(const LoopNest& loops, const Vectorization& usual,
                                                      const Limits& limits);

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/schedule/impl/thread_per_row.hpp"
#endif
