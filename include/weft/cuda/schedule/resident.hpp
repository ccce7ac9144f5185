// Chooses the thread mapping of the register-resident reduction kernel.
#pragma once

#include "weft/cuda/schedule/reduce.hpp"

namespace weft::detail::cuda {

/// The most blocks in a cluster that every GPU with clusters allows.
inline constexpr int max_cluster = 8;

/// The rows that a thread takes in `KernelVariant::across`, whatever their type: each needs registers for all its
/// elements.
inline constexpr int short_row_lanes = 4;

/// The variants that the kernel is compiled in.
enum class KernelVariant : char {
  full,    ///< every vector is full and aligned
  masked,  ///< any other vectors along a row
  across,  ///< a vector's elements are in different short rows
};

/// The compile-time limits of a statement's register-resident kernel.
struct ResidentTraits {
  int lanes;
  int steps;  ///< the vectors that fit in a thread's registers
  int largest_state;
  bool clusters;                         ///< whether the kernel is built for them
  int short_steps;                       ///< the longest row that `KernelVariant::across` takes
  std::span<const int> canonical_slots;  ///< for each slot, the resident leaf that it is assumed to equal, or -1
};

KernelVariant choose_variant(const LoopNest& loops, const Vectorization& vectorization);

bool writes_contiguous_rows(const LoopNest& loops);

/// A block group is a thread block cluster here. Returns nullopt if the rows do not fit in registers.
std::optional<ReduceSchedule> schedule_resident(const LoopNest& loops, const Vectorization& usual,
                                                const ResidentTraits& traits, const Limits& limits);

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/schedule/impl/resident.hpp"
#endif
