// Calls CBLAS's gemm and gemv.
#pragma once

#include <cblas.h>

#include <vector>

#include "weft/linalg/cblas.hpp"

namespace weft::detail::host {

/// Multiplies matrix `index` of the batch. `gemm` has a row-major `c`.
template <class T, auto Gemv, auto GemmRoutine>
void multiply_matrix(const Gemm& gemm, int64_t index) {
  int64_t addresses[4]{gemm.addresses[0], gemm.addresses[1], gemm.addresses[2], gemm.addresses[3]};
  gemm.batch.advance(addresses, index);
  const auto get_data = [&](Gemm::Array array) { return pointer_to<T>(addresses[array]); };
  const auto get_leading = [&](Gemm::Array array) { return static_cast<int>(gemm.matrices[array].leading()); };
  const auto to_argument = [](const T& scalar) {
    if constexpr (Complex<T>)
      return &scalar;
    else
      return scalar;
  };
  const Matrix& a = gemm.matrices[Gemm::a];
  const Matrix& b = gemm.matrices[Gemm::b];
  const int m = static_cast<int>(a.rows), n = static_cast<int>(b.columns), k = static_cast<int>(b.rows);
  const auto alpha = math::convert<T>(gemm.alpha), beta = math::convert<T>(gemm.beta);
  if (m == 1) {  // gemm would first pack the whole matrix, to use each element once
    const T* x = get_data(Gemm::a);
    int x_stride = k == 1 ? 1 : static_cast<int>(a.column_stride);
    std::vector<T> padded_x;
    if (Complex<T> && b.row_major()) {  // this variant of OpenBLAS 0.3.21 reads one stride beyond `x`
      padded_x.resize(int64_t{k} + 1);
      for (int64_t i = 0; i < k; ++i) padded_x[i] = x[i * x_stride];
      x = padded_x.data(), x_stride = 1;
    }
    Gemv(b.row_major() ? CblasColMajor : CblasRowMajor, CblasNoTrans, n, k, to_argument(alpha), get_data(Gemm::b),
         get_leading(Gemm::b), x, x_stride, to_argument(beta), get_data(Gemm::c), 1);
  } else {
    GemmRoutine(CblasRowMajor, a.row_major() ? CblasNoTrans : CblasTrans, b.row_major() ? CblasNoTrans : CblasTrans, m,
                n, k, to_argument(alpha), get_data(Gemm::a), get_leading(Gemm::a), get_data(Gemm::b),
                get_leading(Gemm::b), to_argument(beta), get_data(Gemm::c), get_leading(Gemm::c));
  }
}

WEFT_DEFINITION void multiply_matrices(const Gemm& gemm, Dtype type, const Where& where) {
  refuse_cpu_in_capture(where);
  const Gemm row_major = gemm.by_rows();
  const auto routine = select_routine(
      type, multiply_matrix<float, cblas_sgemv, cblas_sgemm>, multiply_matrix<double, cblas_dgemv, cblas_dgemm>,
      multiply_matrix<c64, cblas_cgemv, cblas_cgemm>, multiply_matrix<c128, cblas_zgemv, cblas_zgemm>);
  const Matrix& a = row_major.matrices[Gemm::a];
  for_each_matrix(row_major.batch.count, a.rows * a.columns * row_major.matrices[Gemm::b].columns,
                  [&](int64_t index) { routine(row_major, index); });
  ++counters.kernels;
}

}  // namespace weft::detail::host
