// What each GPU architecture supports, and the thresholds that its schedules are tuned with.
#pragma once

#include <cstdint>

namespace weft::detail::cuda {

/// The thresholds were measured on an H100, and the other architectures inherit them. Whatever depends on the number of
/// SMs or on the sizes of shared memory and the L2 cache is computed from `Limits` instead.
struct Policy {
  int max_threads_per_sm = 1024;
  bool has_async_copy = false;  ///< `cp.async`
  bool has_clusters = false;
  bool has_dependent_launch = false;
  bool has_bulk_prefetch = false;

  struct Reduce {
    /// Vectors that one state accumulates before it is merged into a total. It bounds the rounding error.
    int64_t max_tile_vectors = 64;
    /// Vectors that are staged at once when a row does not fit on chip: enough to saturate memory bandwidth.
    int64_t max_staged_vectors = 12;
    /// Vectors that a thread takes before a row gets more threads, once the GPU is full.
    int64_t vectors_per_thread = 16;
    /// The adjacent threads that share a short row, and the vectors that each needs to amortise merging their states.
    int64_t max_short_row_threads = 4, min_short_row_vectors = 4;
    /// The cost of starting and merging a thread tile, in vectors.
    int64_t thread_tile_cost = 3;
    /// Vectors for each thread of a large block, up to which a split reduction costs more than it saves.
    int64_t max_unsplit_vectors = 4;
    /// The length from which a column of 16-bit elements amortises merging a state for each of eight vector elements.
    int64_t min_long_column = 2048;
  } reduce;

  struct ThreadPerRow {
    /// In longer rows a thread waits for too many serial loads, or the row leaves the cache between passes.
    int64_t max_row = 16;
    /// The same for one pass over rows of wide elements, which soon have enough vectors to vectorise along the row.
    int64_t max_wide_row = 11;
    /// The same for one pass over columns that are numerous enough to fill the GPU.
    int64_t max_column = 64;
  } thread_per_row;

  struct Resident {
    /// A GPU with fewer SMs may be a partition that cannot schedule a cluster.
    int min_clustered_sm_count = 64;
    /// Two blocks of this size share an SM and hide each other's latency; smaller ones exchange more partial results.
    int clustered_block = 512;
  } resident;

  struct SmallGemm {
    /// Small tiles read the operands many times, so with more chunks for each SM cuBLAS's larger tiles are faster.
    int64_t max_chunks_per_sm = 1;
    /// The same with a ReLU, for which cuBLAS would need a second kernel.
    int64_t max_relu_chunks_per_sm = 4;
    int64_t max_depth = 1024;
  } small_gemm;
};

/// The policy for the compute capability `architecture`, such as 90.
constexpr Policy make_policy(int architecture) {
  Policy policy;
  if (architecture >= 80) policy.max_threads_per_sm = 1536, policy.has_async_copy = true;
  if (architecture >= 90) policy.has_clusters = policy.has_dependent_launch = policy.has_bulk_prefetch = true;
  return policy;
}

/// The policy of the architecture that device code is being compiled for. Host code uses `Limits::policy`.
#ifdef __CUDA_ARCH__
inline constexpr Policy target_policy = make_policy(__CUDA_ARCH__ / 10);
#else
inline constexpr Policy target_policy = make_policy(0);
#endif

}  // namespace weft::detail::cuda
