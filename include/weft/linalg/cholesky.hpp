// Cholesky factorisation of Hermitian positive-definite matrices.
#pragma once

#include "weft/linalg/working_copy.hpp"

namespace weft {

struct CholeskyOptions {
  bool upper = false;  ///< Reads the upper triangle, and returns the upper factor.
};

namespace detail::linalg {

/// A job for each matrix, which overwrites its lower triangle. It stops after a diagonal element that is not positive.
template <class T>
struct ComputeCholesky {
  MatrixBatch<T> matrices;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    const MatrixBatch<T> a = matrices[index];
    for (int64_t j = 0; j < a.column_count; ++j) {
      PartOf<T> diagonal = 0;
      for (int64_t i = j; i < a.row_count; ++i) {
        T value = a(i, j);
        for (int64_t k = 0; k < j; ++k) value = value - a(i, k) * conjugate(a(j, k));
        if (i == j) diagonal = math::real_part(value) > 0 ? math::sqrt(math::real_part(value)) : 0;
        a(i, j) = i == j ? T(diagonal) : divide_by_real(value, diagonal);
      }
      if (diagonal == 0) return;
    }
  }
};

/// A job for each factor, which sets `info` to its first diagonal element that is not positive, if that comes earlier.
/// An indefinite matrix can overflow to NaN there, which OpenBLAS does not report.
template <class T>
struct CheckCholeskyDiagonal {
  MatrixBatch<T> factors;
  int32_t* info;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    const int64_t accepted_count = info[index] > 0 ? info[index] - 1 : factors.row_count;
    for (int64_t i = 0; i < accepted_count; ++i) {
      if (math::real_part(factors[index](i, i)) > 0) continue;
      info[index] = static_cast<int32_t>(i + 1);
      return;
    }
  }
};

template <class Device, class Build, class T>
void compute_cholesky(const MatrixBatch<T>& a, const MatrixBatch<T>& result, bool upper, const Where& where) {
  // If the transpose is L L^H, the matrix is U^H U for U = L^T. A factor has half the exponent range of its matrix, so
  // it needs no scaling, which could flush a small diagonal element to zero.
  const WorkingCopy<Device, T, Build> copy("cholesky", upper ? a.transpose() : a, Symmetry::hermitian,
                                           Scaling::disabled, 0, where);
  const MatrixBatch<T> factors = copy.get_matrices().select_lower_triangle();
  if (copy.uses_library())
    call_potrf(Device{}, copy.get_library_batch(), where);
  else
    copy.run_for_each_matrix(ComputeCholesky<T>{factors});
  run_jobs<Build>(Device{}, {a.count, a.row_count}, CheckCholeskyDiagonal<T>{factors, copy.get_state().info}, where);
  copy.export_result(result, upper ? factors.transpose() : factors, Scaling::disabled);
  copy.check_status(Failure::not_positive_definite);
}

}  // namespace detail::linalg

/// The lower triangular `L` for which `a` is `L L^H`. It reads only the lower triangle of `a`, and throws
/// `NotPositiveDefiniteError` for the first matrix that has no such factor.
template <Expression A, class Build = detail::ThisBuild>
auto cholesky(const A& a, CholeskyOptions options = {}, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!Solvable<Build, A>) {
    return refuse_solver<Build, A>();
  } else if constexpr (Differentiable<A>) {
    return track_cholesky(a.expr(), options, where);
  } else {
    using Device = A::device_type;
    using T = A::value_type;
    const auto call = EagerCall::begin<Build, true>(a);
    Tensor<Device, A::rank, T> result(checked_square("cholesky", a.shape(where), where), uninitialized, where);
    const auto input = contiguous_as<T, Build>(a, where);
    linalg::compute_cholesky<Device, Build>(linalg::access_matrices(input, Intent::read, where),
                                            linalg::access_matrices(window_of(result), Intent::write, where),
                                            options.upper, where);
    return call.finish(std::move(result));
  }
}

}  // namespace weft
