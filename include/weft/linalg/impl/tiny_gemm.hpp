// Recognises a large batch of tiny matrix multiplications, and selects the axis to divide into tiles.
#pragma once

#include <algorithm>

#include "weft/linalg/tiny_gemm.hpp"

namespace weft::detail {

WEFT_DEFINITION std::optional<TinyGemm> TinyGemm::try_create(const Gemm& gemm, ColumnTiling column_tiling) {
  constexpr int64_t min_matrix_count = 32;  // fewer would leave most of a tile idle
  // A tall or wide matrix is a batch of vectors. A library wastes most of its tile if the other operand is this small.
  constexpr int64_t max_shared_element_count = 64;
  const int64_t m = gemm.matrices[Gemm::c].rows, n = gemm.matrices[Gemm::c].columns, k = gemm.matrices[Gemm::b].rows;
  if (k > max_depth || gemm.activation != Activation::none || std::min({m, n, k, gemm.batch.count}) == 0) return {};
  const bool tiles_batch = gemm.batch.count >= min_matrix_count && std::max({m * k, k * n, m * n}) <= max_element_count;
  const bool tiles_rows = m >= min_matrix_count && k * n <= max_shared_element_count;
  const bool tiles_columns =
      column_tiling == ColumnTiling::enabled && n >= min_matrix_count && m * k <= max_shared_element_count;
  if (!tiles_batch && !tiles_rows && !tiles_columns) return {};

  TinyGemm tiny{gemm};
  Matrix* matrices = tiny.gemm.matrices;
  for (int array = 0; array < 4; ++array) {
    tiny.row_strides[array] = matrices[array].row_stride * gemm.bytes[array];
    tiny.column_strides[array] = matrices[array].column_stride * gemm.bytes[array];
  }
  if (tiles_batch) {
    // The innermost axis that is long enough, or else the longest.
    const int64_t* sizes = gemm.batch.sizes;
    int axis = 0;
    for (int other = 1; other < gemm.batch.rank && sizes[axis] < 2 * min_matrix_count; ++other) {
      if (sizes[other] > sizes[axis]) axis = other;
    }
    for (int inner = 0; inner < axis; ++inner) tiny.inner_count *= sizes[inner];
    tiny.axis_size = sizes[axis];
    std::copy_n(gemm.batch.strides[axis], 4, tiny.axis_strides);
    tiny.gemm.batch.remove(axis);
  } else if (tiles_rows && (!tiles_columns || m >= n)) {
    tiny.axis_size = m;
    for (const Gemm::Array array : {Gemm::a, Gemm::c, Gemm::bias}) {
      tiny.axis_strides[array] = tiny.row_strides[array];
      matrices[array].rows = 1;
    }
  } else {
    tiny.axis_size = n;
    for (const Gemm::Array array : {Gemm::b, Gemm::c, Gemm::bias}) {
      tiny.axis_strides[array] = tiny.column_strides[array];
      matrices[array].columns = 1;
    }
  }
  return tiny;
}

}  // namespace weft::detail
