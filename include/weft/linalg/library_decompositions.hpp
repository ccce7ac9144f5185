// Cholesky, QR, eigenvalue and singular value routines for column-major matrices: LAPACK's, and cuSOLVER's on the GPU.
#pragma once

#include "weft/linalg/gemm.hpp"

namespace weft::detail::linalg {

/// Matrices that a routine overwrites. No size is zero, and the leading dimension is `row_count`.
struct LibraryBatch {
  const char* operation;
  Dtype type;
  int64_t count;
  int row_count, column_count;
  void* data;
  int64_t matrix_stride;  ///< in elements
  int32_t* info;          ///< receives the status code of each matrix

  /// The number of reflectors, eigenvalues or singular values of a matrix.
  [[nodiscard]] int get_diagonal_size() const { return std::min(row_count, column_count); }
  [[nodiscard]] Dtype get_real_type() const {
    return {Dtype::real, type.bytes / (type.kind == Dtype::complex ? 2 : 1)};
  }

  /// Part `index` of `array`, whose parts have `size` elements of `type`; null if `array` is.
  [[nodiscard]] void* get_part(void* array, int64_t index, int64_t size) const {
    return array == nullptr ? nullptr : static_cast<std::byte*>(array) + index * size * type.bytes;
  }
  [[nodiscard]] void* get_matrix(int64_t index) const { return get_part(data, index, matrix_stride); }
  /// The real values of matrix `index` in the contiguous `values`.
  [[nodiscard]] void* get_values(void* values, int64_t index) const {
    return static_cast<std::byte*>(values) + index * get_diagonal_size() * get_real_type().bytes;
  }
};

/// The contiguous, column-major outputs of an SVD. `u` and `vh` are both null if only the values are needed.
struct SvdOutputs {
  void* values;
  void* u;
  void* vh;
  int u_column_count;  ///< the matrices' column count or row count
};

/// Up to this many elements, a library call costs more than weft's routine on one thread.
inline constexpr int64_t small_matrix_element_count = 64;

inline bool is_library_faster(cpu, int64_t /*count*/, int64_t element_count) {
  return element_count > small_matrix_element_count;
}

/// cuSOLVER takes the matrices in sequence, and weft all at once, so a large batch repays slow threads.
inline bool is_library_faster(gpu, int64_t count, int64_t element_count) {
  constexpr int64_t max_elements_per_thread = 1024, elements_per_library_call = 8;
  return element_count > small_matrix_element_count &&
         (element_count > max_elements_per_thread || element_count > elements_per_library_call * count);
}

/// Overwrites each lower triangle with its Cholesky factor.
void call_potrf(cpu, const LibraryBatch& a, const Where& where);
void call_potrf(gpu, const LibraryBatch& a, const Where& where);

/// Overwrites each matrix with R and the Householder vectors, and stores their contiguous coefficients in `tau`.
void call_geqrf(cpu, const LibraryBatch& a, void* tau, const Where& where);
void call_geqrf(gpu, const LibraryBatch& a, void* tau, const Where& where);

/// Overwrites the output of `call_geqrf` with the first `q_column_count` columns of Q.
void call_orgqr(cpu, const LibraryBatch& a, void* tau, int q_column_count, const Where& where);
void call_orgqr(gpu, const LibraryBatch& a, void* tau, int q_column_count, const Where& where);

/// Stores ascending eigenvalues in `values`. If `with_vectors`, it overwrites each matrix with its eigenvectors.
void call_syevd(cpu, const LibraryBatch& a, void* values, bool with_vectors, const Where& where);
void call_syevd(gpu, const LibraryBatch& a, void* values, bool with_vectors, const Where& where);

/// Needs `a.row_count >= a.column_count`, as cuSOLVER does. The values descend.
void call_gesvd(cpu, const LibraryBatch& a, const SvdOutputs& outputs, const Where& where);
void call_gesvd(gpu, const LibraryBatch& a, const SvdOutputs& outputs, const Where& where);

}  // namespace weft::detail::linalg

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/linalg/impl/lapack_decompositions.hpp"
#ifdef __CUDACC__
#include "weft/linalg/impl/cusolver_decompositions.hpp"
#endif
#endif
