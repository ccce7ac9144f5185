// Finds the repeated keys of a scatter, in time and memory proportional to their number and not to their range.
#pragma once

#include "weft/tensor/window.hpp"

#ifdef __CUDACC__
#include "weft/scan/job.hpp"
#endif

namespace weft::detail {

/// Maps each key to the last index at which it occurs. The table is indexed by the key if it is large enough for that,
/// and is otherwise a hash table with linear probing, at most half full.
struct LastIndexTable {
  using Entry = unsigned long long;  ///< 1 + an index into `keys`, or 0 if empty; the type of CUDA's atomics

  int64_t* keys;
  int64_t key_count;
  int64_t key_bound;  ///< keys outside [0, key_bound) are ignored
  Entry* entries;
  int64_t entry_count;

  /// Clearing this many entries in order costs as much as hashing one key.
  static constexpr int64_t max_entries_per_key = 4;

  static int64_t choose_entry_count(int64_t key_count, int64_t key_bound) {
    return key_bound / max_entries_per_key <= key_count ? key_bound : ceil_power(2 * key_count);
  }

  WEFT_FN void insert(int64_t index) const {
    if (!math::in_range(keys[index], key_bound)) return;
    Entry* entry = find_entry(keys[index], index + 1);
#ifdef __CUDA_ARCH__
    atomicMax(entry, index + 1);
#else
    *entry = index + 1;
#endif
  }

  /// Once every key is inserted, replaces one that occurs again later by -1 - the index of its last occurrence.
  WEFT_FN void mark(int64_t index) const {
    if (!math::in_range(keys[index], key_bound)) return;
    const auto last = static_cast<int64_t>(*find_entry(keys[index], 0)) - 1;
    if (last != index) keys[index] = -1 - last;
  }

 private:
  /// The entry of `key`. If it has none, an empty one is claimed by storing `claim` in it.
  WEFT_FN Entry* find_entry(int64_t key, [[maybe_unused]] Entry claim) const {
    if (entry_count == key_bound) return entries + key;
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    for (uint64_t probe = multiply_high(key * golden_ratio, entry_count);; probe = (probe + 1) & (entry_count - 1)) {
#ifdef __CUDA_ARCH__
      const Entry found = claim != 0 ? atomicCAS(entries + probe, 0, claim) : entries[probe];
#else
      const Entry found = entries[probe];
#endif
      if (found == 0 || keys[found - 1] == key) return entries + probe;
    }
  }
};

namespace host {

void mark_duplicates(const LastIndexTable& table);

}  // namespace host

#ifdef __CUDACC__
namespace cuda {

/// Runs the steps from `first_step` to `last_step`: clear, insert and mark. More than one step needs a single block.
template <class Table>
struct MarkDuplicates {
  static constexpr int resident = 4;

  /// With more keys, one block takes longer than two more launches.
  static constexpr int64_t max_single_block_keys = 4 * int64_t{usual_block};

  Table table;
  int first_step, last_step;

  __device__ WEFT_INLINE void run() const {
    for (int step = first_step; step <= last_step; ++step) {
      const int64_t count = step == 0 ? table.entry_count : table.key_count;
      for (int64_t i = thread_in_grid(); i < count; i += int64_t{gridDim.x} * usual_block) {
        if (step == 0) table.entries[i] = 0;
        if (step == 1) table.insert(i);
        if (step == 2) table.mark(i);
      }
      __syncthreads();
    }
  }
};

template <class Build, class Table>
void mark_duplicates(const Table& table, const Where& where) {
  using Job = MarkDuplicates<Table>;
  const Stream& stream = get_current_stream(where);
  if (table.key_count <= Job::max_single_block_keys) return launch_job<Build>(Job{table, 0, 2}, 1, stream, where);
  for (int step = 0; step <= 2; ++step)
    launch_job<Build>(Job{table, step, step}, ceil_div(table.key_count, usual_block), stream, where);
}

}  // namespace cuda
#endif

/// Replaces each of the contiguous `keys` that occurs again later by -1 - the flat index of its last occurrence.
template <class Build, class Device, int Rank>
void mark_duplicates(const Window<Device, Rank, int64_t>& keys, int64_t key_bound, const Where& where) {
  const int64_t entry_count = LastIndexTable::choose_entry_count(keys.numel(), key_bound);
  const auto entries = temporary<Device, int64_t>(Shape{entry_count}, where);
  [[maybe_unused]] const LastIndexTable table{access(keys, Intent::write, where), keys.numel(), key_bound,
                                              pointer_to<LastIndexTable::Entry>(entries.source.layout.origin),
                                              entry_count};
  if constexpr (std::same_as<Device, cpu>) {
    host::mark_duplicates(table);
  } else {
#ifdef __CUDACC__
    cuda::mark_duplicates<Build>(table, where);
#endif
  }
}

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/tensor/impl/duplicates.hpp"
#endif
