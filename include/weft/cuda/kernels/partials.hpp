// The second stage of a split reduction: merges each result's partial states in a fixed order, and stores the result.
#pragma once

#include "weft/cuda/kernels/combine.hpp"

namespace weft::detail::cuda {

inline constexpr int partials_block = 512;

template <class R>
using ScalarState = math::StateOf<typename R::Kind::Reducer, math::ReducedLane<R>>;

/// `R` is numbered from zero, so statements share this kernel.
template <class R>
struct PartialsTable {
  Control control;
  Word words[R::words + 1];
  const ScalarState<R>* partials;  ///< `partial_count` sets of `result_count` states
  typename R::Type* results;
  int64_t partial_count, result_count;
  int block_results;  ///< a power of two; neighbouring threads take neighbouring results
};

template <class R, class Build>
__global__ void __launch_bounds__(partials_block)
    merge_partials_kernel(const __grid_constant__ PartialsTable<R> table) {
  __shared__ ScalarState<R> states[partials_block];
  if (!await_predecessor(table.control)) return;
  const auto reducer = math::get_parameters<R>(table.words);
  const int thread = static_cast<int>(threadIdx.x);
  const int64_t result = int64_t{blockIdx.x} * table.block_results + (thread & (table.block_results - 1));

  auto state = reducer.template start<math::ReducedLane<R>>();
  if (result < table.result_count) {
#pragma unroll 4
    for (int64_t set = thread / table.block_results; set < table.partial_count;
         set += partials_block / table.block_results)
      state = reducer.merge(state, table.partials[set * table.result_count + result]);
  }
  for (int half = partials_block / 2; half >= table.block_results; half /= 2) {
    if (thread >= half && thread < 2 * half) states[thread] = state;
    __syncthreads();
    if (thread < half) state = reducer.merge(state, states[thread + half]);
  }
  if (thread < table.block_results && result < table.result_count)
    table.results[result] = math::finalize<R>(state, EvaluationContext{table.words});
}

}  // namespace weft::detail::cuda
