// Calls LAPACK's potrf, geqrf, orgqr, syevd and gesdd, and their complex counterparts.
#pragma once

#include "weft/linalg/library_decompositions.hpp"

namespace weft::detail::linalg {

// Named through the assembler, so that they cannot clash with the declarations of whichever lapack.h a user includes.
// Fortran passes the length of each string after the other arguments.
using Potrf = void(const char* uplo, const int* n, void* a, const int* lda, int* info, std::size_t);
using Geqrf = void(const int* m, const int* n, void* a, const int* lda, void* tau, void* work, const int* lwork,
                   int* info);
using Orgqr = void(const int* m, const int* n, const int* k, void* a, const int* lda, const void* tau, void* work,
                   const int* lwork, int* info);
using Syevd = void(const char* jobz, const char* uplo, const int* n, void* a, const int* lda, void* w, void* work,
                   const int* lwork, void* iwork, const int* liwork, int* info, std::size_t, std::size_t);
using Heevd = void(const char* jobz, const char* uplo, const int* n, void* a, const int* lda, void* w, void* work,
                   const int* lwork, void* rwork, const int* lrwork, void* iwork, const int* liwork, int* info,
                   std::size_t, std::size_t);
using RealGesdd = void(const char* jobz, const int* m, const int* n, void* a, const int* lda, void* s, void* u,
                       const int* ldu, void* vt, const int* ldvt, void* work, const int* lwork, void* iwork, int* info,
                       std::size_t);
using ComplexGesdd = void(const char* jobz, const int* m, const int* n, void* a, const int* lda, void* s, void* u,
                          const int* ldu, void* vt, const int* ldvt, void* work, const int* lwork, void* rwork,
                          void* iwork, int* info, std::size_t);
extern "C" {
Potrf weft_spotrf asm("spotrf_"), weft_dpotrf asm("dpotrf_"), weft_cpotrf asm("cpotrf_"), weft_zpotrf asm("zpotrf_");
Geqrf weft_sgeqrf asm("sgeqrf_"), weft_dgeqrf asm("dgeqrf_"), weft_cgeqrf asm("cgeqrf_"), weft_zgeqrf asm("zgeqrf_");
Orgqr weft_sorgqr asm("sorgqr_"), weft_dorgqr asm("dorgqr_"), weft_cungqr asm("cungqr_"), weft_zungqr asm("zungqr_");
Syevd weft_ssyevd asm("ssyevd_"), weft_dsyevd asm("dsyevd_");
Heevd weft_cheevd asm("cheevd_"), weft_zheevd asm("zheevd_");
RealGesdd weft_sgesdd asm("sgesdd_"), weft_dgesdd asm("dgesdd_");
ComplexGesdd weft_cgesdd asm("cgesdd_"), weft_zgesdd asm("zgesdd_");
}

/// LAPACK indexes its workspaces with 32 bits, and does not detect their overflow.
inline int check_workspace_size(const LibraryBatch& a, double element_count, const Where& where) {
  if (element_count > INT32_MAX) {
    throw ShapeError(where, text(a.operation, ": the workspace for a matrix of ", int64_t{a.row_count} * a.column_count,
                                 " elements exceeds LAPACK's 32-bit sizes"));
  }
  return static_cast<int>(element_count);
}

/// The workspaces of one call, by LAPACK's names.
struct LapackWorkspace {
  void* work;
  int lwork;  ///< -1 queries the optimal size
  void* rwork;
  void* iwork;
};

/// Calls `routine(index, workspace)` for each matrix, after a query for the size of `work`. `rwork` has `lrwork` real
/// elements, and `iwork` has `liwork` integers.
inline void call_with_workspace(const LibraryBatch& a, int lrwork, int liwork, const Where& where,
                                FunctionRef<void(int64_t, const LapackWorkspace&)> routine) {
  const int real_bytes = a.get_real_type().bytes;
  c64 single_size{};
  c128 double_size{}, unused_sizes[2]{};
  const bool is_single = real_bytes == sizeof(float);
  routine(0, {is_single ? static_cast<void*>(&single_size) : &double_size, -1, &unused_sizes[0], &unused_sizes[1]});
  // Before LAPACK 3.10.1, the conversion of the size to `float` may round down.
  const int lwork = check_workspace_size(a, is_single ? single_size.re * (1 + 0x1p-23) + 1 : double_size.re, where);

  // `work` holds matrices too, so it has the padding of a `ColumnMajorBuffer`.
  const int64_t rwork_offset = (int64_t{lwork} + std::max(a.row_count, a.column_count)) * a.type.bytes;
  const int64_t iwork_offset = rwork_offset + int64_t{lrwork} * real_bytes;
  for_each_matrix(a.count, a.matrix_stride * a.get_diagonal_size(), [&](int64_t index) {
    const Ref<Storage> storage = memory_of(cpu{}, where).allocate(iwork_offset + liwork * int64_t{sizeof(int)}, where);
    auto* const bytes = static_cast<std::byte*>(storage->data());
    routine(index, {bytes, lwork, bytes + rwork_offset, bytes + iwork_offset});
  });
  ++counters.kernels;
}

WEFT_DEFINITION void call_potrf(cpu, const LibraryBatch& a, const Where&) {
  const auto potrf = select_routine(a.type, weft_spotrf, weft_dpotrf, weft_cpotrf, weft_zpotrf);
  const int n = a.row_count;
  for_each_matrix(a.count, a.matrix_stride * n, [&](int64_t i) { potrf("L", &n, a.get_matrix(i), &n, a.info + i, 1); });
  ++counters.kernels;
}

WEFT_DEFINITION void call_geqrf(cpu, const LibraryBatch& a, void* tau, const Where& where) {
  const auto geqrf = select_routine(a.type, weft_sgeqrf, weft_dgeqrf, weft_cgeqrf, weft_zgeqrf);
  const int m = a.row_count, n = a.column_count, k = a.get_diagonal_size();
  call_with_workspace(a, 0, 0, where, [&](int64_t i, const LapackWorkspace& workspace) {
    geqrf(&m, &n, a.get_matrix(i), &m, a.get_part(tau, i, k), workspace.work, &workspace.lwork, a.info + i);
  });
}

WEFT_DEFINITION void call_orgqr(cpu, const LibraryBatch& a, void* tau, int q_column_count, const Where& where) {
  const auto orgqr = select_routine(a.type, weft_sorgqr, weft_dorgqr, weft_cungqr, weft_zungqr);
  const int m = a.row_count, k = a.get_diagonal_size();
  call_with_workspace(a, 0, 0, where, [&](int64_t i, const LapackWorkspace& workspace) {
    orgqr(&m, &q_column_count, &k, a.get_matrix(i), &m, a.get_part(tau, i, k), workspace.work, &workspace.lwork,
          a.info + i);
  });
}

WEFT_DEFINITION void call_syevd(cpu, const LibraryBatch& a, void* values, bool with_vectors, const Where& where) {
  const bool is_complex = a.type.kind == Dtype::complex, is_single = a.get_real_type().bytes == sizeof(float);
  const char* const jobz = with_vectors ? "V" : "N";
  const int n = a.row_count;
  // The documented minimum, which the real routines take from `work`.
  const int real_count = check_workspace_size(a, with_vectors ? 1 + 6.0 * n + 2.0 * n * n : n, where);
  const int lrwork = is_complex ? real_count : 0, liwork = 3 + 5 * n;
  call_with_workspace(a, lrwork, liwork, where, [&](int64_t i, const LapackWorkspace& workspace) {
    if (is_complex) {
      (is_single ? weft_cheevd : weft_zheevd)(jobz, "L", &n, a.get_matrix(i), &n, a.get_values(values, i),
                                              workspace.work, &workspace.lwork, workspace.rwork, &lrwork,
                                              workspace.iwork, &liwork, a.info + i, 1, 1);
    } else {
      (is_single ? weft_ssyevd : weft_dsyevd)(jobz, "L", &n, a.get_matrix(i), &n, a.get_values(values, i),
                                              workspace.work, &workspace.lwork, workspace.iwork, &liwork, a.info + i, 1,
                                              1);
    }
  });
}

WEFT_DEFINITION void call_gesvd(cpu, const LibraryBatch& a, const SvdOutputs& outputs, const Where& where) {
  const bool is_complex = a.type.kind == Dtype::complex, is_single = a.get_real_type().bytes == sizeof(float);
  const int m = a.row_count, n = a.column_count;
  const char* const jobz = outputs.u == nullptr ? "N" : outputs.u_column_count == n ? "S" : "A";
  // An upper bound on the documented minimum of `rwork`, and of the real routines' `work`. From twice as many rows as
  // columns, gesdd first reduces the matrix to its square factor R.
  const double real_count = outputs.u == nullptr ? 7.0 * n : (2.0 * std::min<double>(m, 2.0 * n) + 3.0 * n + 7) * n;
  const int checked_real_count = check_workspace_size(a, real_count, where);
  call_with_workspace(
      a, is_complex ? checked_real_count : 0, 8 * n, where, [&](int64_t i, const LapackWorkspace& workspace) {
        void* const s = a.get_values(outputs.values, i);
        void* const u = a.get_part(outputs.u, i, int64_t{m} * outputs.u_column_count);
        void* const vh = a.get_part(outputs.vh, i, int64_t{n} * n);
        if (is_complex) {
          (is_single ? weft_cgesdd : weft_zgesdd)(jobz, &m, &n, a.get_matrix(i), &m, s, u, &m, vh, &n, workspace.work,
                                                  &workspace.lwork, workspace.rwork, workspace.iwork, a.info + i, 1);
        } else {
          (is_single ? weft_sgesdd : weft_dgesdd)(jobz, &m, &n, a.get_matrix(i), &m, s, u, &m, vh, &n, workspace.work,
                                                  &workspace.lwork, workspace.iwork, a.info + i, 1);
        }
      });
}

}  // namespace weft::detail::linalg
