// Chooses how the threads and blocks of a reduction share its rows.
#pragma once

#include "weft/cuda/schedule/vectorization.hpp"

namespace weft::detail::cuda {

/// The size of the workspace for the partial results of split reductions.
inline constexpr int64_t max_partial_bytes = 8 << 20;

/// The compile-time properties of a statement that constrain its reduction schedule.
struct ReduceTraits {
  int lanes;
  int largest_state;  ///< bytes, for one vector element of one reduction
  int all_states;     ///< the same, summed over reductions
  int stage_bytes;    ///< the element size of the leaves that the kernel can keep in shared memory
  bool generates;     ///< whether an element costs far more than a load
  bool across;        ///< whether a vector's elements may be in different rows
};

inline constexpr int max_staged = 3;

/// A block takes a tile of `rows` outer vectors, with `row_threads` threads for each. A block group of
/// `block_group_size` blocks shares the tile. Adjacent threads share a row in the row schedule, and take different rows
/// in the column schedule. Either is a split reduction if `block_group_size` > 1.
struct ReduceSchedule {
  Vectorization vectorization;

  int rows = 1, row_threads = 1, block_group_size = 1;
  bool row_threads_first = true;  ///< whether neighbouring threads share a row
  int thread_tiles = 0;           ///< inner thread tiles for each thread
  int steps = 0;                  ///< vectors in a thread tile
  int64_t tiles = 0;
  int64_t block_group_count = 0;
  bool cooperative = false;  ///< all of a group's blocks wait for each other; else only the last waits and continues
  int staged_count = 0;
  std::array<int, max_staged> staged{};  ///< slots that are copied to shared memory before the first pass
  bool resident = false;                 ///< whether they all fit; else each pass copies one thread tile at a time
  int64_t partial_bytes = 0;
  int exchange_bytes = 0;
  int staged_bytes = 0;  ///< for each
  int shared_bytes = 0;
};

ReduceSchedule schedule_reduce(const LoopNest& loops, const Vectorization& usual, const ReduceTraits& traits,
                               const Limits& limits);

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/schedule/impl/reduce.hpp"
#endif
