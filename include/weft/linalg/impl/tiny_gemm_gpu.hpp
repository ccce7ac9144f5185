// Computes the launch configuration and the thread mappings of the GPU kernel for tiny matrices.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "weft/linalg/tiny_gemm_gpu.hpp"

namespace weft::detail::cuda::tiny {

WEFT_DEFINITION GemmThreadMapping::GemmThreadMapping(const TinyGemm& tiny, Gemm::Array array, int matrix_step) {
  const Matrix& matrix = tiny.gemm.matrices[array];
  const int sizes[]{matrix_step, static_cast<int>(matrix.rows), static_cast<int>(matrix.columns)};
  const int64_t strides[]{std::abs(tiny.axis_strides[array]), std::abs(tiny.row_strides[array]),
                          std::abs(tiny.column_strides[array])};
  const auto get_reciprocal = [](int divisor) { return ((1 << fraction_bits) + divisor - 1) / divisor; };
  for (int axis = 0; axis < 3; ++axis) {
    int period = 1;
    for (int other = 0; other < 3; ++other) {
      if (strides[other] < strides[axis] || (strides[other] == strides[axis] && other > axis)) period *= sizes[other];
    }
    axes_[axis] = {sizes[axis], get_reciprocal(period), get_reciprocal(period * sizes[axis])};
  }
  thread_count_ = sizes[0] * sizes[1] * sizes[2];
}

WEFT_DEFINITION Schedule::Schedule(const TinyGemm& tiny, int load_count, int output_count)
    : depth(static_cast<int>(tiny.gemm.matrices[Gemm::a].columns)), vector_pitch(depth | 1) {
  const auto m = static_cast<int>(tiny.gemm.matrices[Gemm::c].rows);
  const auto n = static_cast<int>(tiny.gemm.matrices[Gemm::c].columns);
  const int element_counts[]{m * depth, depth * n, m * n}, vector_counts[]{m, n};
  const auto is_broadcast = [&](Gemm::Array operand) { return tiny.axis_strides[operand] == 0; };

  // The block covers as many matrices of the largest array as fit, and a tile is `load_count` times that.
  int max_element_count = element_counts[Gemm::c];
  for (const Gemm::Array operand : {Gemm::a, Gemm::b}) {
    if (!is_broadcast(operand)) max_element_count = std::max(max_element_count, element_counts[operand]);
  }
  const int min_matrix_step = max_block_size / max_element_count;
  const int thread_count =
      std::max({min_matrix_step * max_element_count, element_counts[Gemm::a], element_counts[Gemm::b]});
  block_size = static_cast<int>(ceil_div(thread_count, warp_threads)) * warp_threads;
  tile_size = min_matrix_step * load_count;
  axis_tile_count = static_cast<unsigned>(tiny.count_axis_tiles(tile_size));
  block_count = static_cast<unsigned>(axis_tile_count * tiny.gemm.batch.count);

  for (const Gemm::Array operand : {Gemm::a, Gemm::b}) {
    const int matrix_count = is_broadcast(operand) ? 1 : tile_size, pitch = vector_counts[operand] * vector_pitch;
    mappings[operand] = GemmThreadMapping(tiny, operand, std::min(block_size / element_counts[operand], matrix_count));
    matrix_pitches[operand] = is_broadcast(operand) ? 0 : pitch;
    shared_offsets[operand] = shared_element_count;
    shared_element_count += matrix_count * pitch;
  }
  mappings[Gemm::c] =
      GemmThreadMapping(tiny, Gemm::c, std::min(block_size / element_counts[Gemm::c], tile_size / output_count));
}

}  // namespace weft::detail::cuda::tiny
