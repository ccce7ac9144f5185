// Chooses the tiles, the shared memory and the grid of a pairwise kernel.
#pragma once

#include "weft/core/divisor.hpp"
#include "weft/cuda/schedule/limits.hpp"
#include "weft/plan/pairwise.hpp"

namespace weft::detail::cuda {

/// A thread's rows, and its columns, come in runs of this many, which it loads from shared memory as one vector.
inline constexpr int tile_run = 4;

/// Added to a staged operand's pitch, so that a warp's transposing stores spread over the banks.
inline constexpr int stage_padding = tile_run;

/// Two blocks share an SM, so that one computes while the other stages.
inline constexpr int pairwise_blocks_per_sm = 2;

struct StagedInfo {
  int bytes;        ///< of one element
  int inner_index;  ///< of the inner reduction that reads it, or -1 for the outer one
  bool is_row, has_features;
};

/// What a nest's type asks of its schedule.
struct PairwiseTraits {
  int thread_rows, thread_columns;  ///< the pairs that a thread keeps in registers
  bool reduces_columns;
  std::span<const StagedInfo> operands;
};

struct PairwiseSchedule {
  int column_thread_bits;  ///< log2 of the threads that share a row; they are neighbours in a warp
  int tile_rows, tile_columns;
  int staged_columns;     ///< several tiles, if features are few, so that barriers are rare
  int staged_features;    ///< the most that an inner reduction has in shared memory at once
  int64_t split_columns;  ///< the columns that one block takes
  /// The grid, from its fastest index.
  Divisor row_tiles, splits, feature_tiles, batch[max_batch_rank - 1];
  int64_t block_count;
  int shared_bytes;
};

/// Writes the offset in shared memory of each of `traits.operands` to `offsets`.
PairwiseSchedule schedule_pairwise(const PairwiseSizes& sizes, const PairwiseTraits& traits, const Limits& limits,
                                   int* offsets);

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/schedule/impl/pairwise.hpp"
#endif
