// The definitions for cuda/schedule/reduce.hpp.
#pragma once

#include <algorithm>

#include "weft/cuda/schedule/neighbours.hpp"
#include "weft/cuda/schedule/reduce.hpp"

namespace weft::detail::cuda {

inline bool is_one_pass(const LoopNest& loops) { return !loops.writes_elements && std::has_single_bit(loops.levels); }

/// Two buffers, in which each warp of a block leaves the states of its rows, if other warps share those.
inline int exchange_bytes(const ReduceSchedule& s, int64_t state_bytes) {
  const int warp_rows = s.row_threads_first ? 1 : std::min(s.rows, warp_threads);
  if (s.row_threads == 1 || s.row_threads * warp_rows <= warp_threads) return 0;
  const int64_t warps = int64_t{s.rows} * s.row_threads / warp_threads;
  return static_cast<int>(2 * (16 * ceil_div(warps * warp_rows * state_bytes, 16)));
}

/// The number of threads for each of `rows` rows of `vecs` vectors, with up to `most_steps` vectors in a thread tile.
/// More threads fill the GPU, and fewer amortise merging. A second step costs less than a barrier or a larger block.
inline int64_t threads_for_row(const LoopNest& loops, int64_t vecs, int64_t rows, int64_t most_steps,
                               const Limits& limits) {
  const bool two_warps = vecs > warp_threads && vecs <= 2 * int64_t{warp_threads};
  const int64_t least_steps = two_warps || !loops.inner_fastest ? 2 : 1;
  const int64_t steps = std::min(std::max(3 * vecs * rows / limits.threads(), least_steps), most_steps);
  return ceil_power(ceil_div(vecs, steps));
}

/// Each step settles some fields of the schedule, from those before it.
class ReducePlanner {
 public:
  WEFT_OUTLINE ReducePlanner(const LoopNest& loops, const Vectorization& usual, const ReduceTraits& traits,
                             const Limits& limits)
      : loops_(&loops),
        traits_(traits),
        limits_(limits),
        policy_(limits.policy.reduce),
        cached_(limits.caches(loops.numel(), get_element_bytes())),
        one_pass_(is_one_pass(loops)),
        s_{choose_lanes(usual)},
        neighbours_(gather_neighbours(loops, s_.vectorization)),
        line_(s_.vectorization.elements.thread_tiles),
        inner_(std::max<int64_t>(s_.vectorization.elements.all_thread_tiles(loops.inner), 1)),
        outer_(s_.vectorization.rows.all_thread_tiles(loops.outer)) {
    choose_staged();
    choose_block();
    choose_block_group_size();
    choose_thread_tiles();
  }

  [[nodiscard]] const ReduceSchedule& schedule() const { return s_; }

 private:
  [[nodiscard]] Vectorization choose_lanes(const Vectorization& usual) const {
    const Vectorization within_rows = spread_vectorization(*loops_, traits_.lanes, false);
    if (!usual.outer)  // wide accesses do not make up for very short thread tiles
      return usual.elements.thread_tiles <= 16 && within_rows.elements.axis > 0 ? within_rows : usual;
    // Vectors across rows need a state for each element. That pays for short axes, and for a simple memory-bound pass.
    const bool short_axes = within_rows.elements.thread_tiles < 4;
    const bool merge_bound = one_pass_ && get_element_bytes() == 2 && loops_->inner.numel < policy_.min_long_column;
    const bool load_bound = usual.adjacent && !merge_bound && (narrow(traits_.lanes) || (one_pass_ && !cached_));
    return traits_.across && (short_axes || load_bound) ? usual : within_rows;
  }

  /// The leaves that several passes read, and that no other row shares. Staging copies whole rows, so a leaf must have
  /// an element at every index.
  void choose_staged() {
    const Program& program = loops_->program;
    for (int slot = 0; slot < program.size() && s_.staged_count < max_staged; ++slot) {
      const Access& access = loops_->accesses[slot];
      const SlotInfo& info = program.slots[slot];
      if (access.use != Use::read || info.role != Role::leaf || info.bytes != traits_.stage_bytes) continue;
      if (!program.direct(slot) || access.inner[0] == 0 || (access.outer[0] == 0 && loops_->outer.numel > 1)) continue;
      // If a tile takes only part of each sector, the L1 cache must keep the rest, and needs the capacity.
      if (thread_tiles_in_run(*loops_, s_.vectorization, slot) > warp_threads) continue;
      unsigned passes = 0;
      for (int other = slot; other < program.size(); ++other) {
        if (loops_->accesses[other].use == Use::read && loops_->accesses[other].canonical == slot)
          passes |= program.slots[program.slots[other].scope].passes;
      }
      if (std::popcount(passes & (loops_->levels | unsigned{loops_->writes_elements})) > 1)
        s_.staged[s_.staged_count++] = slot;
    }
  }

  /// Columns are read in runs of whole cache lines, or of sectors when that keeps a small problem within single blocks.
  [[nodiscard]] int64_t least_rows() const {
    int64_t rows = neighbours_;
    while (cached_ && rows > (s_.vectorization.outer && s_.vectorization.adjacent ? sector_vecs : sector_threads) &&
           2 * ceil_div(outer_, rows) < limits_.sm_count)
      rows /= 2;
    return rows;
  }

  /// Rows that are staged get shorter thread tiles, to fit on chip. One pass down columns gets longer ones, to merge
  /// less.
  [[nodiscard]] int64_t most_steps() const {
    if (loops_->inner_fastest) return s_.staged_count > 0 ? policy_.vectors_per_thread / 2 : policy_.vectors_per_thread;
    return one_pass_ ? 2 * policy_.vectors_per_thread : policy_.vectors_per_thread;
  }

  /// Adjacent threads share even a short row, so that their accesses coalesce. A kernel that only loads can rely on the
  /// cache instead, until each of those threads has enough vectors to amortise merging.
  [[nodiscard]] int64_t least_row_threads() const {
    if (!loops_->inner_fastest || s_.vectorization.outer) return 1;
    const int64_t enough = narrow(traits_.lanes) && s_.vectorization.adjacent ? 2 * policy_.min_short_row_vectors
                                                                              : policy_.min_short_row_vectors;
    return std::min(one_pass_ ? floor_power(std::max<int64_t>(inner_ / enough, 1)) : ceil_power(inner_),
                    policy_.max_short_row_threads);
  }

  /// One large block for a tile if that is enough, else a block group: of usual blocks, or of large ones if tiles are
  /// very few.
  void choose_block() {
    const int64_t rows = least_rows();
    const int64_t row_threads =
        std::max(threads_for_row(*loops_, inner_, outer_, most_steps(), limits_), least_row_threads());
    const int64_t tiles = ceil_div(outer_, rows);
    const int64_t vecs = inner_ * rows;
    const bool fits = s_.staged_count > 0 && vecs * staged_vec_bytes() <= limits_.shared_per_block * 7 / 8;
    is_unsplit_ =
        vecs <= (traits_.generates ? 1 : policy_.max_unsplit_vectors) * max_block ||
        (2 * tiles >= limits_.sm_count && (fits || (cached_ && vecs <= 2 * policy_.max_unsplit_vectors * max_block)));
    const int64_t largest_block =
        is_unsplit_ || (tiles <= 16 && vecs > 16 * int64_t{max_block}) ? max_block : usual_block;
    for (int64_t block = std::clamp<int64_t>(row_threads * rows, usual_block / 2, largest_block);; block /= 2) {
      s_.row_threads = static_cast<int>(std::min(row_threads, block / rows));
      s_.rows = static_cast<int>(block / s_.row_threads);
      s_.row_threads_first = loops_->inner_fastest && (rows == 1 || s_.row_threads * rows <= 2 * int64_t{warp_threads});
      s_.exchange_bytes = exchange_bytes(s_, state_lanes() * traits_.largest_state);
      if (s_.exchange_bytes <= limits_.shared_per_block / 2) break;
    }
    s_.tiles = ceil_div(outer_, s_.rows);
  }

  /// A split reduction fills the GPU when tiles are few, and keeps a long row on chip. Its blocks must be co-resident.
  void choose_block_group_size() {
    const int64_t blocks_per_sm = max_block / block();
    const int64_t share = limits_.shared_per_sm / (is_unsplit_ ? 1 : blocks_per_sm) - limits_.shared_reserved;
    const int64_t available_bytes = std::min<int64_t>(share, limits_.shared_per_block) - s_.exchange_bytes;
    const int64_t steps = ceil_div(inner_, s_.row_threads);
    const int64_t partial_bytes =
        4 * state_lanes() * traits_.all_states * s_.rows;  // per block: double-buffered, with epochs
    const int64_t capacity =
        std::clamp<int64_t>(max_partial_bytes / partial_bytes, 1, limits_.sm_count * blocks_per_sm);
    const int64_t largest = is_unsplit_ || available_bytes < 0 ? 1 : std::min(capacity, steps);

    int64_t block_group_size = std::min(capacity / s_.tiles, ceil_div(steps, 2));
    steps_on_chip_ = s_.staged_count > 0 ? available_bytes / (block() * staged_vec_bytes()) : 0;
    if (steps_on_chip_ < 2) s_.staged_count = 0;
    if (s_.staged_count > 0) {
      // It takes two block groups to hide each other's latency, and reading a group's states must cost less than
      // reading the elements.
      const int64_t needed = ceil_div(steps, steps_on_chip_);
      if (needed > 1 && 2 * needed <= largest && needed <= s_.row_threads && needed * partial_bytes <= available_bytes)
        block_group_size = std::max(block_group_size, capacity / (capacity / needed));
    }
    s_.block_group_size = static_cast<int>(std::clamp<int64_t>(block_group_size, 1, largest));
    s_.cooperative = s_.block_group_size > 1 && !one_pass_;
    s_.block_group_count =
        std::min(s_.tiles, s_.block_group_size > 1 ? capacity / s_.block_group_size : int64_t{INT32_MAX});
    s_.partial_bytes = s_.block_group_count * s_.block_group_size * partial_bytes;
  }

  void choose_thread_tiles() {
    stripe_inner_axes(policy_.max_tile_vectors);
    if (s_.staged_count > 0) {
      s_.resident = int64_t{s_.thread_tiles} * s_.steps <= steps_on_chip_;
      if (!s_.resident) stripe_inner_axes(std::min(steps_on_chip_, policy_.max_staged_vectors));
      s_.staged_bytes = (s_.resident ? s_.thread_tiles : 1) * s_.steps * block() * traits_.lanes * traits_.stage_bytes;
    }
    s_.shared_bytes = s_.exchange_bytes + s_.staged_count * s_.staged_bytes;
  }

  /// Stripes the inner axes over a block group's threads, in thread tiles of at most `longest` vectors.
  void stripe_inner_axes(int64_t longest) {
    const int64_t threads = int64_t{s_.block_group_size} * s_.row_threads;
    const int64_t lines = s_.vectorization.elements.lines(loops_->inner);
    int64_t& thread_tiles = s_.vectorization.elements.thread_tiles;
    if (lines == 1) {
      thread_tiles = threads * ceil_div(line_, threads * longest);
    } else {  // short thread tiles balance the load, but each has a fixed cost
      // Enough thread tiles to fill a sector keep accesses coalesced.
      const int64_t fewest =
          loops_->inner_fastest && s_.vectorization.elements.axis == 0 ? std::min<int64_t>(line_, sector_threads) : 1;
      int64_t least_work = INT64_MAX;
      for (int64_t steps = std::min(longest, line_); steps > 0; steps = steps * 2 / 3) {
        const int64_t rounds = ceil_div(std::max(ceil_div(line_, steps), fewest) * lines, threads);
        const int64_t count = std::clamp<int64_t>(rounds * threads / std::max<int64_t>(lines, 1), 1, line_);
        const int64_t work = rounds * (ceil_div(line_, count) + policy_.thread_tile_cost);
        if (work < least_work) least_work = work, thread_tiles = count;
      }
    }
    s_.steps = static_cast<int>(ceil_div(line_, thread_tiles));
    s_.thread_tiles = static_cast<int>(ceil_div(thread_tiles * lines, threads));
  }

  [[nodiscard]] int get_element_bytes() const { return loops_->program.slots[loops_->dominant_slot].bytes; }
  [[nodiscard]] int block() const { return s_.rows * s_.row_threads; }
  [[nodiscard]] int64_t state_lanes() const { return s_.vectorization.outer ? traits_.lanes : 1; }
  [[nodiscard]] int64_t staged_vec_bytes() const {
    return int64_t{s_.staged_count} * traits_.lanes * traits_.stage_bytes;
  }

  const LoopNest* loops_;
  ReduceTraits traits_;
  Limits limits_;
  Policy::Reduce policy_;
  bool cached_;
  bool one_pass_;
  ReduceSchedule s_;
  int64_t neighbours_;            ///< outer thread tiles that are adjacent in memory
  int64_t line_, inner_, outer_;  ///< vectors on the striped inner axis, on all inner axes, and on the outer ones
  bool is_unsplit_ = false;       ///< whether one block takes a whole tile
  int64_t steps_on_chip_ = 0;
};

WEFT_DEFINITION ReduceSchedule schedule_reduce(const LoopNest& loops, const Vectorization& usual,
                                               const ReduceTraits& traits, const Limits& limits) {
  return ReducePlanner(loops, usual, traits, limits).schedule();
}

}  // namespace weft::detail::cuda
