// What a CPU kernel is given: a block of rows in which every operand is contiguous or broadcast.
#pragma once

#include "weft/plan/loop_nest.hpp"
#include "weft/plan/pairwise.hpp"

namespace weft::detail::host {

/// Outputs of this many bytes would only push other data out of the cache.
inline constexpr int64_t streaming_bytes = 16 << 20;

/// A slot's first element in a tile, and its steps to the next row and the next column.
struct Cursor {
  int64_t origin, row, column;
  int64_t ahead = 0;  ///< from an element to one that is worth fetching meanwhile
};

struct Tile {
  const Cursor* cursors;  ///< from the scope's first slot; an output that is not written has origin 0
  const Word* words;      ///< from the scope's first word
  int64_t rows, columns;
  std::byte* states;  ///< one for each lane of the result
  std::byte* other;   ///< the states to merge in, or where finished values go
  Fault* fault;
  int first_slot;
  bool streaming;
  bool validation;  ///< look for faults, and store nothing
};

/// A tile being copied between a strided operand and a contiguous buffer.
struct TileCopy {
  Cursor to, from;
  int64_t rows, columns;

  void transpose() {
    std::swap(to.row, to.column);
    std::swap(from.row, from.column);
    std::swap(rows, columns);
  }
};

using Kernel = void (*)(const Tile&);

/// The rows and columns of a pairwise block. More repeat less staging; fewer keep long features in the L2 cache.
inline constexpr int64_t min_pair_block = 32, max_pair_block = 256, pair_block_bytes = 512 << 10;

/// A block of a pairwise nest, for one thread.
struct PairwiseTask {
  const PairwisePlan* plan;
  int64_t batch[max_batch_rank];
  int64_t first_row, row_count, first_column, column_count, first_feature;
  int block_size;  ///< the most rows, and the most columns, that `workspace` holds
  std::byte* workspace;
  std::byte*
      partials;  ///< the set of partial states that this block adds to; for `finish`, the first of `column_count`
};

struct PairwiseKernels {
  void (*run)(const PairwiseTask&);
  void (*finish)(const PairwiseTask&);  ///< merges the partial states of the results `first_row`, and so on
  int state_bytes;
  int staged_bytes;  ///< for each feature of one row or column
};

/// The kernels that one slot needs.
struct SlotKernels {
  void (*copy)(const TileCopy&);
  Kernel along;   ///< reduces each row into a state
  Kernel across;  ///< reduces each column into a state
  Kernel merge;
  Kernel finish;
  Kernel split;  ///< copies the states that follow the first `columns` to as many in `other`
  int lanes;
  int state_bytes;            ///< for that many lanes
  bool slow_merge;            ///< whether merging two states takes a division or an `exp`
  Kernel generate = nullptr;  ///< writes the elements at the first cursor contiguously to `other`
  Kernel define = nullptr;    ///< writes a shared element-wise node to the buffer at its own cursor
  const PairwiseKernels* pairwise = nullptr;
};

/// A statement's kernels; `kernel_table` has an entry for each slot.
struct Kernels {
  Kernel write;
  const SlotKernels* kernel_table;
};

}  // namespace weft::detail::host
