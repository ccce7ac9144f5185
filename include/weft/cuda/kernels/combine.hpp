// Merges the reduction states of the threads that share a row: within a warp, a block, and a block group. The order is
// fixed, so results are deterministic.
#pragma once

#include "weft/cuda/kernels/outputs.hpp"
#include "weft/cuda/schedule/resident.hpp"
#include "weft/cuda/schedule/thread_per_row.hpp"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a tile fit 32 bits
namespace weft::detail::cuda {

/// Maps `threadIdx.x` to a row of the tile and a thread within that row. Each takes some bits of the index.
struct ThreadMapping {
  int rows, row_threads;
  int row_shift, row_thread_shift;
  int warp_bits;       ///< log2 of the threads of one row in one warp
  unsigned shuffles;   ///< the bits of the lane index that select among those threads
  int warps;           ///< the warps that share a row
  int exchange_bytes;  ///< the size of each of the two shared-memory buffers for merging across warps
  int block_group_size;
  bool cooperative;

  void set(const ReduceSchedule& schedule) {
    const bool row_threads_first = schedule.row_threads_first;
    rows = schedule.rows;
    row_threads = schedule.row_threads;
    row_shift = row_threads_first ? std::countr_zero(static_cast<unsigned>(row_threads)) : 0;
    row_thread_shift = row_threads_first ? 0 : std::countr_zero(static_cast<unsigned>(rows));
    const int in_warp = std::min(std::max(warp_threads >> row_thread_shift, 1), row_threads);
    warp_bits = std::countr_zero(static_cast<unsigned>(in_warp));
    warps = row_threads >> warp_bits;
    shuffles = (in_warp - 1) << row_thread_shift;
    exchange_bytes = schedule.exchange_bytes / 2;
    block_group_size = schedule.block_group_size;
    cooperative = schedule.cooperative;
  }

  [[nodiscard]] __device__ WEFT_INLINE int row() const {
    return static_cast<int>(threadIdx.x >> row_shift) & (rows - 1);
  }
  [[nodiscard]] __device__ WEFT_INLINE int row_thread() const {
    return static_cast<int>(threadIdx.x >> row_thread_shift) & (row_threads - 1);
  }
};

/// The mapping in which no two threads share a row.
struct ThreadPerRowMapping {
  static constexpr int rows = thread_per_row_block, row_threads = 1, block_group_size = 1;

  void set(const ReduceSchedule&) {}
  [[nodiscard]] __device__ WEFT_INLINE static int row() { return static_cast<int>(threadIdx.x); }
  [[nodiscard]] __device__ WEFT_INLINE static int row_thread() { return 0; }
};

__device__ WEFT_INLINE std::byte* shared_memory() {
  extern __shared__ uint4 weft_shared[];
  return reinterpret_cast<std::byte*>(weft_shared);
}

/// A barrier for every thread of the cluster. With `Ordered` it has release and acquire semantics.
template <bool Ordered>
__device__ WEFT_INLINE void sync_cluster() {
  if constexpr (target_policy.has_clusters && Ordered)
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  else if constexpr (target_policy.has_clusters)
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

/// Maps a shared-memory address to the same offset in another block of the cluster (distributed shared memory).
template <class T>
__device__ WEFT_INLINE T* map_to_block(T* address, [[maybe_unused]] unsigned block_rank) {
  if constexpr (target_policy.has_clusters) asm("mapa.u64 %0, %0, %1;" : "+l"(address) : "r"(block_rank));
  return address;
}

/// Applies `f` to each 32-bit word of a value.
template <class T>
__device__ WEFT_INLINE T by_words(T value, auto f) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  __builtin_memcpy(words, &value, sizeof value);
  WEFT_UNROLL
  for (int i = 0; i < static_cast<int>(sizeof words / 4); ++i) words[i] = f(words[i], i);
  __builtin_memcpy(static_cast<void*>(&value), words, sizeof value);
  return value;
}

/// A block's partial result in global memory. Each 32-bit word is stored with an epoch tag in one 64-bit access, so no
/// fence or flag is needed.
struct PartialRecord {
  uint64_t* first;
  int stride;
  unsigned epoch;

  [[nodiscard]] __device__ WEFT_INLINE uint64_t* word(int index) const { return first + index * stride; }
};

/// One reduction's states in one thread: one, or one for each vector element if the elements are different rows.
template <class Reducer, class T, int N>
struct States {
  using State = math::StateOf<Reducer, T>;

  static constexpr bool small = sizeof(State) * N <= 8;

  alignas(sizeof(State) * N % 16 == 0 ? 16 : alignof(State) > 4 ? 8 : 4) Lanes<State, N> lanes;

  __device__ WEFT_INLINE void clear(const Reducer& reducer) {
    WEFT_UNROLL
    for (int lane = 0; lane < N; ++lane) lanes[lane] = reducer.template start<T>();
  }

  __device__ WEFT_INLINE void merge(const Reducer& reducer, const States& other) {
    WEFT_UNROLL
    for (int lane = 0; lane < N; ++lane) lanes[lane] = reducer.merge(lanes[lane], other.lanes[lane]);
  }

  /// A butterfly reduction with the warp's lanes whose indices differ in `bits`.
  __device__ WEFT_INLINE void merge_warp(const Reducer& reducer, unsigned bits) {
    const auto merge_at = [&](unsigned bit) {
      merge(reducer,
            by_words(*this, [&](unsigned word, int) { return __shfl_xor_sync(~0U, word, static_cast<int>(bit)); }));
    };
    if (small && bits == 31) {
      WEFT_UNROLL
      for (unsigned bit = 1; bit < warp_threads; bit *= 2) merge_at(bit);
    } else {
#pragma unroll 1
      for (; bits != 0; bits &= bits - 1) merge_at(bits & -bits);
    }
  }

  /// Merges within each aligned group of `count` lanes.
  __device__ WEFT_INLINE void merge_lanes_below(const Reducer& reducer, int count) {
#pragma unroll 1
    for (int bit = 1; bit < count; bit *= 2)
      merge(reducer, by_words(*this, [&](unsigned word, int) { return __shfl_xor_sync(~0U, word, bit); }));
  }

  /// An all-reduce among the threads of each row. `buffer` is double-buffered, which saves a barrier for each call.
  __device__ WEFT_INLINE void merge_block(const Reducer& reducer, const ThreadMapping& mapping, int& buffer) {
    merge_warp(reducer, mapping.shuffles);
    const int in_warp = 1 << mapping.warp_bits;
    const int index_in_warp = mapping.row_thread() & (in_warp - 1);
    const int warp = mapping.row_thread() >> mapping.warp_bits;
    // Each round merges groups of warps that are `1 << apart` from each other: all of them if states are small, else up
    // to four for each of the row's threads in a warp.
#pragma unroll 1
    for (int apart = 0; mapping.warps >> apart > 1; apart += mapping.warp_bits + 2) {
      const int count = small ? mapping.warps : ::min(mapping.warps >> apart, 4 * in_warp);
      States* row = reinterpret_cast<States*>(shared_memory() + buffer) + mapping.row();
      buffer ^= mapping.exchange_bytes;
      if (index_in_warp == 0) row[warp * mapping.rows] = *this;
      __syncthreads();
      const auto member = [&](int i) { return row[((warp & ~((count - 1) << apart)) + (i << apart)) * mapping.rows]; };
      *this = member(index_in_warp & (count - 1));
#pragma unroll 1
      for (int i = index_in_warp + in_warp; i < count; i += in_warp) merge(reducer, member(i));
      merge_warp(reducer, (::min(in_warp, count) - 1) << mapping.row_thread_shift);
      if constexpr (small) break;
    }
    if constexpr (!std::same_as<State, T> ||
                  Reducer::template lanewise<>) {  // a compound merge may round differently with its sides swapped
      *this = by_words(*this, [&](unsigned word, int) {
        return __shfl_sync(~0U, word, static_cast<int>(threadIdx.x & ~mapping.shuffles));
      });
    }
  }

  /// Merges the totals of a cluster's blocks, which share one row. Each `Use` has its own shared-memory buffer.
  template <int Use>
  __device__ WEFT_INLINE void merge_cluster(const Reducer& reducer, int block_group_size) {
    __shared__ States totals[max_cluster];
    if (static_cast<int>(threadIdx.x) < block_group_size)
      *map_to_block(totals + (blockIdx.x & (block_group_size - 1)), threadIdx.x) = *this;
    sync_cluster<true>();
    *this = totals[0];
#pragma unroll 1
    for (int member = 1; member < block_group_size; ++member) merge(reducer, totals[member]);
  }

  static constexpr int words = (sizeof(Lanes<State, N>) + 3) / 4;

  __device__ WEFT_INLINE void publish(const PartialRecord& partial_record) const {
    by_words(*this, [&](unsigned word, int i) {
      *static_cast<volatile uint64_t*>(partial_record.word(i)) = uint64_t{partial_record.epoch} << 32 | word;
      return word;
    });
  }

  /// Spins until another block has published its states, and merges them. A sole reader passes `clears` to reset the
  /// record, so that a graph replay can reuse the epoch.
  __device__ WEFT_INLINE void merge_published(const Reducer& reducer, const PartialRecord& partial_record,
                                              bool clears) {
    uint64_t seen[words];
    for (bool complete = false; !complete;) {
      complete = true;
      WEFT_UNROLL
      for (int i = 0; i < words; ++i)
        asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(seen[i]) : "l"(partial_record.word(i)) : "memory");
      WEFT_UNROLL
      for (const uint64_t word : seen) complete &= word >> 32 == partial_record.epoch;
    }
    merge(reducer, by_words(*this, [&](unsigned, int i) {
            if (clears) *partial_record.word(i) = 0;
            return static_cast<unsigned>(seen[i]);
          }));
  }
};

}  // namespace weft::detail::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
