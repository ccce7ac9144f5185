// The definitions for cuda/schedule/pairwise.hpp.
#pragma once

#include <algorithm>

#include "weft/cuda/schedule/pairwise.hpp"

namespace weft::detail::cuda {

/// The most features, times tiles of columns, that are staged between two barriers.
inline constexpr int max_staged_features = 32;

/// Returns the bytes of shared memory that the operands take.
inline int place_operands(const PairwiseSchedule& schedule, const PairwiseSizes& sizes, const PairwiseTraits& traits,
                          int* offsets) {
  int bytes = 0;
  for (const StagedInfo& operand : traits.operands) {
    const int depth = operand.inner_index >= 0
                          ? std::min(sizes.inner_features[operand.inner_index], schedule.staged_features)
                      : operand.has_features ? outer_feature_tile
                                             : 1;
    const int pitch = (operand.is_row ? schedule.tile_rows : schedule.staged_columns) + stage_padding;
    *offsets++ =
        std::exchange(bytes, bytes + 32 * static_cast<int>(ceil_div(int64_t{depth} * pitch * operand.bytes, 32)));
  }
  return bytes;
}

/// Divides the columns among blocks until the last wave of blocks is nearly full, or each has few columns left.
inline int64_t choose_split_columns(int64_t unsplit_blocks, int64_t columns, int64_t unit, const Limits& limits) {
  const int64_t wave = int64_t{limits.sm_count} * pairwise_blocks_per_sm, units = ceil_div(columns, unit);
  int64_t best_units = units, best_time = INT64_MAX;
  for (int64_t splits = 1; splits <= units && (splits == 1 || unsplit_blocks * splits <= 16 * wave);
       splits += 1 + splits / 16) {
    const int64_t share = ceil_div(units, splits);
    const int64_t time =
        ceil_div(unsplit_blocks * ceil_div(units, share), wave) * (2 * share + 1);  // starting costs half a unit
    if (time < best_time) best_time = time, best_units = share;
  }
  return best_units * unit;
}

WEFT_DEFINITION PairwiseSchedule schedule_pairwise(const PairwiseSizes& sizes, const PairwiseTraits& traits,
                                                   const Limits& limits, int* offsets) {
  const int budget =
      std::min(limits.shared_per_block, limits.shared_per_sm / pairwise_blocks_per_sm - limits.shared_reserved);
  const int features = std::max(std::ranges::max(sizes.inner_features), 1);
  PairwiseSchedule s{};
  const auto set_tile = [&](int bits) {
    s.column_thread_bits = bits;
    s.tile_rows = (usual_block >> bits) * traits.thread_rows;
    s.staged_columns = s.tile_columns = traits.thread_columns << bits;
  };
  const auto fits = [&] { return place_operands(s, sizes, traits, offsets) <= budget; };

  // A square tile reuses the most. A narrow problem gets a narrow tile, if its operands still fit.
  constexpr int square_bits = 4;
  const int64_t column_threads = ceil_power(ceil_div(sizes.columns, traits.thread_columns));
  const bool has_few_rows = 2 * sizes.rows <= int64_t{usual_block >> square_bits} * traits.thread_rows;
  set_tile(std::clamp(std::countr_zero(static_cast<uint64_t>(column_threads)), 1, square_bits + has_few_rows));
  s.staged_features = std::min<int>(static_cast<int>(ceil_power(features)), sector_bytes / 4);
  while (s.column_thread_bits != square_bits && !fits())
    set_tile(s.column_thread_bits + (s.column_thread_bits < square_bits ? 1 : -1));

  s.staged_features = std::min(static_cast<int>(ceil_power(features)), max_staged_features);
  while (s.staged_features > 1 && !fits()) s.staged_features /= 2;
  if (features <= s.staged_features) {
    s.staged_columns = s.tile_columns * (max_staged_features / std::max(s.staged_features, outer_feature_tile));
    while (s.staged_columns > s.tile_columns && (!fits() || s.staged_columns >= 2 * sizes.columns))
      s.staged_columns /= 2;
  }
  s.shared_bytes = place_operands(s, sizes, traits, offsets);

  s.row_tiles = Divisor::of(ceil_div(sizes.rows, s.tile_rows));
  s.feature_tiles = Divisor::of(ceil_div(sizes.features, outer_feature_tile));
  for (int axis = 0; axis < max_batch_rank - 1; ++axis) s.batch[axis] = Divisor::of(sizes.batch[axis]);
  const int64_t unsplit_blocks = s.row_tiles.value * s.feature_tiles.value * sizes.get_batch_count();
  s.split_columns = choose_split_columns(unsplit_blocks, sizes.columns, s.tile_columns, limits);
  s.splits = Divisor::of(ceil_div(sizes.columns, s.split_columns));
  s.block_count = unsplit_blocks * s.splits.value;
  return s;
}

}  // namespace weft::detail::cuda
