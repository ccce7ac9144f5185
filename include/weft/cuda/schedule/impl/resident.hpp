// The definitions for cuda/schedule/resident.hpp.
#pragma once

#include "weft/cuda/schedule/impl/reduce.hpp"
#include "weft/cuda/schedule/resident.hpp"

namespace weft::detail::cuda {

/// Whether a fusion group meets the kernel's assumptions: it computes every reduction and shared node, each leaf
/// equals the resident leaf that `canonical_slots` names, and an output is per row if its type suggests so.
inline bool as_expected(const LoopNest& loops, const ResidentTraits& traits) {
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const Role role = loops.program.slots[slot].role;
    const Access& access = loops.accesses[slot];
    if ((role == Role::reduction && access.use != Use::reduce) ||
        (role == Role::definition && access.use != Use::define) || (role == Role::result && access.use == Use::read))
      return false;
    if (access.use == Use::write && access.per_row != loops.program.slots[slot].may_be_per_row) return false;
    if (const int expected = traits.canonical_slots[slot];
        expected >= 0 && access.canonical != loops.accesses[expected].canonical)
      return false;
  }
  return loops.writes_elements || loops.writes_rows;
}

WEFT_DEFINITION KernelVariant choose_variant(const LoopNest& loops, const Vectorization& vectorization) {
  if (vectorization.outer) return KernelVariant::across;
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const SlotInfo& info = loops.program.slots[slot];
    const bool is_in_row_output =
        loops.accesses[slot].per_row && loops.program.slots[info.scope < 0 ? slot : info.scope].role == Role::output;
    if (loops.in_memory(slot) && !info.gathered && !is_in_row_output && !vectorization.dense(loops, slot))
      return KernelVariant::masked;
  }
  return loops.inner.numel % vectorization.lanes == 0 ? KernelVariant::full : KernelVariant::masked;
}

WEFT_DEFINITION bool writes_contiguous_rows(const LoopNest& loops) {
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const Access& access = loops.accesses[slot];
    const SlotInfo& info = loops.program.slots[slot];
    if (access.use == Use::write && !access.per_row &&
        (info.gathered || access.inner[0] != info.bytes || access.outer[0] != info.bytes * loops.inner.numel))
      return false;
  }
  return loops.outer.rank == 1;
}

/// The neighbouring threads that a row of `vecs` needs. Their stores fill sectors; or half a cache line at once if the
/// row is a line long, and a whole one if it is three.
inline int64_t min_resident_threads(int64_t vecs, const Vectorization& vectorization) {
  if (!vectorization.adjacent)
    return std::min<int64_t>(narrow(vectorization.lanes) ? ceil_power(vecs) : floor_power(vecs), sector_threads);
  if (vecs >= 3 * line_vecs) return line_vecs;
  return vecs >= line_vecs ? line_vecs / 2 : std::min<int64_t>(floor_power(vecs), sector_vecs);
}

/// The threads that share a row.
inline int64_t count_resident_threads(const LoopNest& loops, const Vectorization& vectorization,
                                      const ResidentTraits& traits, const Limits& limits) {
  const int64_t vecs = vectorization.elements.thread_tiles;
  const int64_t preferred = threads_for_row(loops, vecs, loops.outer.numel, traits.steps, limits);
  const int64_t fewest = ceil_power(ceil_div(vecs, traits.steps));
  return std::max({std::min<int64_t>(preferred, max_block), fewest,
                   loops.inner_fastest ? min_resident_threads(vecs, vectorization) : 1});
}

WEFT_DEFINITION std::optional<ReduceSchedule> schedule_resident(const LoopNest& loops, const Vectorization& usual,
                                                                const ResidentTraits& traits, const Limits& limits) {
  if (loops.inner.rank > 1 || !as_expected(loops, traits)) return std::nullopt;
  const Policy::Resident& policy = limits.policy.resident;
  ReduceSchedule s{usual};
  const bool across = s.vectorization.outer && loops.inner.numel <= traits.short_steps;
  if (s.vectorization.outer)
    s.vectorization = spread_vectorization(loops, across ? short_row_lanes : traits.lanes, across);
  const int64_t threads = across ? 1 : count_resident_threads(loops, s.vectorization, traits, limits);
  s.vectorization.elements.thread_tiles = threads;

  // Runs of a sector will do for data in the cache, and for narrow elements, which are slow to stage.
  int64_t rows = gather_neighbours(loops, s.vectorization);
  const bool cached = limits.caches(loops.numel(), sizeof(float));
  const int64_t least_rows = cached ? sector_threads : narrow(traits.lanes) ? sector_bytes / 2 : rows;
  while (rows > least_rows && rows * threads > policy.clustered_block) rows /= 2;
  // A cluster takes one row.
  const bool allows_clusters =
      traits.clusters && !limits.is_partition && limits.sm_count >= policy.min_clustered_sm_count;
  const int64_t most_blocks = rows == 1 && allows_clusters ? max_cluster : 1;
  if (rows * threads > (rows == 1 || cached ? most_blocks * max_block : policy.clustered_block)) return std::nullopt;

  s.block_group_size = static_cast<int>(std::clamp<int64_t>(threads / policy.clustered_block, 1, most_blocks));
  s.row_threads = static_cast<int>(threads / s.block_group_size);
  s.row_threads_first = loops.inner_fastest && (rows == 1 || threads <= warp_threads);
  s.rows = std::max(usual_block / 2 / s.row_threads, static_cast<int>(rows));
  s.block_group_count = s.tiles = ceil_div(s.vectorization.rows.all_thread_tiles(loops.outer), s.rows);
  s.shared_bytes = s.exchange_bytes = exchange_bytes(s, traits.largest_state);
  return s.tiles * s.block_group_size <= INT32_MAX ? std::optional(s) : std::nullopt;
}

}  // namespace weft::detail::cuda
