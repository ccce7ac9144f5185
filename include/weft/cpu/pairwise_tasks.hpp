// Divides a pairwise nest into blocks for threads. The blocks depend on the sizes alone, so results do not change with
// the thread count.
#pragma once

#include <algorithm>

#include "weft/cpu/memory.hpp"
#include "weft/cpu/threads.hpp"
#include "weft/cpu/tile.hpp"

namespace weft::detail::host {

/// Columns are divided too if rows give fewer blocks than this.
inline constexpr int64_t min_pair_tasks = 128;

inline void run_pairwise(const PairwisePlan& plan, const PairwiseKernels& kernels, const Where& where) {
  const PairwiseSizes& sizes = plan.sizes;
  const int64_t depth = std::max(std::ranges::max(sizes.inner_features), outer_feature_tile);
  const int64_t block =
      floor_power(std::clamp(pair_block_bytes / (depth * kernels.staged_bytes), min_pair_block, max_pair_block));
  const int64_t row_blocks = ceil_div(sizes.rows, block), column_blocks = ceil_div(sizes.columns, block);
  const int64_t feature_tiles = ceil_div(sizes.features, outer_feature_tile);
  const int64_t unsplit_count = row_blocks * feature_tiles * sizes.get_batch_count();
  const int64_t split_columns = block * ceil_div(column_blocks, ceil_div(min_pair_tasks, unsplit_count));
  const int64_t split_count = ceil_div(sizes.columns, split_columns), task_count = unsplit_count * split_count;
  const int threads = static_cast<int>(std::min<int64_t>(threads_for(task_count * block * split_columns), task_count));
  WEFT_SCHEDULE("tiled pairs, stored", kernels.finish == nullptr);
  WEFT_SCHEDULE("tiled pairs, reduced", kernels.finish != nullptr);

  const int64_t thread_bytes = block * depth * kernels.staged_bytes;
  const int64_t set_bytes = plan.partial_count * plan.result_count * kernels.state_bytes;
  const Ref<Storage> memory = get_memory().allocate(threads * thread_bytes + split_count * set_bytes, where);
  auto* const workspaces = static_cast<std::byte*>(memory->data());
  std::byte* const partials = workspaces + threads * thread_bytes;

  run_in_parallel(threads, task_count, [&](int thread, int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      int64_t rest = index;
      const auto take = [&](int64_t count) { return std::exchange(rest, rest / count) % count; };
      const int64_t split = take(split_count), row = take(row_blocks) * block, feature = take(feature_tiles);
      kernels.run({&plan,
                   {take(sizes.batch[0]), take(sizes.batch[1]), take(sizes.batch[2])},
                   row,
                   std::min(block, sizes.rows - row),
                   split * split_columns,
                   std::min(split_columns, sizes.columns - split * split_columns),
                   feature * outer_feature_tile,
                   static_cast<int>(block),
                   workspaces + thread * thread_bytes,
                   partials + split * set_bytes});
    }
  });
  if (kernels.finish == nullptr) return;
  run_in_parallel(threads_for(plan.result_count), plan.result_count, [&](int, int64_t begin, int64_t end) {
    kernels.finish({&plan, {}, begin, end - begin, 0, split_count * plan.partial_count, 0, 0, nullptr, partials});
  });
}

}  // namespace weft::detail::host
