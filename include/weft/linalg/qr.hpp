// QR factorisation.
#pragma once

#include "weft/linalg/householder.hpp"
#include "weft/linalg/working_copy.hpp"

namespace weft {

/// For m x n matrices, Q has min(m, n) columns if `reduced`, and m if `complete`.
enum class QrMode : bool { reduced, complete };

struct QrOptions {
  QrMode mode = QrMode::reduced;
};

/// The result of `qr` for an array of matrices of rank `Rank`.
template <detail::DeviceTag Device, int Rank, Element T = float>
struct QrResult {
  // NOLINTBEGIN(readability-identifier-naming): the names of the Array API standard
  Tensor<Device, Rank, T> Q;  ///< with orthonormal columns
  Tensor<Device, Rank, T> R;  ///< upper triangular
  // NOLINTEND(readability-identifier-naming)
};

namespace detail::linalg {

/// A job for each matrix.
template <class T>
struct ComputeReflectors {
  MatrixBatch<T> matrices, tau;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    compute_reflectors(matrices[index], tau[index].data);
  }
};

/// A job for each matrix.
template <class T>
struct ExpandReflectors {
  MatrixBatch<T> matrices, tau;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    expand_reflectors(matrices[index], tau.row_count, tau[index].data);
  }
};

template <class Device, class Build, class T>
void compute_qr(const MatrixBatch<T>& a, const MatrixBatch<T>& q, const MatrixBatch<T>& r, const Where& where) {
  const WorkingCopy<Device, T, Build> copy("qr", a, Symmetry::general, Scaling::enabled, q.column_count, where);
  const ColumnMajorBuffer<Device, T> tau(a.count, std::min(a.row_count, a.column_count), 1, where);
  if (copy.uses_library())
    call_geqrf(Device{}, copy.get_library_batch(), tau.matrices.data, where);
  else
    copy.run_for_each_matrix(ComputeReflectors<T>{copy.get_matrices(), tau.matrices});
  copy.export_result(r, copy.get_matrices().select_upper_triangle(), Scaling::enabled);

  const MatrixBatch<T> q_columns = copy.get_matrices().select_columns(q.column_count);
  if (copy.uses_library())
    call_orgqr(Device{}, copy.get_library_batch(), tau.matrices.data, static_cast<int>(q.column_count), where);
  else
    copy.run_for_each_matrix(ExpandReflectors<T>{q_columns, tau.matrices});
  copy.export_result(q, q_columns, Scaling::disabled);
}

}  // namespace detail::linalg

/// `{Q, R}`, for which `a` is `matmul(Q, R)`. It cannot fail, and does not wait.
template <Expression A, class Build = detail::ThisBuild>
auto qr(const A& a, QrOptions options = {}, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!SolverOperands<Build, A, A>) {
    return refuse_solver<Build, A>();
  } else {
    using Device = A::device_type;
    using T = A::value_type;
    const auto call = EagerCall::begin<Build>(a);
    const auto input = contiguous_as<T, Build>(a, where);
    const int64_t m = input.shape[-2], n = input.shape[-1], k = options.mode == QrMode::complete ? m : std::min(m, n);
    QrResult<Device, A::rank, T> result{{linalg::replace_matrix_axes(input.shape, m, k), uninitialized, where},
                                        {linalg::replace_matrix_axes(input.shape, k, n), uninitialized, where}};
    linalg::compute_qr<Device, Build>(linalg::access_matrices(input, Intent::read, where),
                                      linalg::access_matrices(window_of(result.Q), Intent::write, where),
                                      linalg::access_matrices(window_of(result.R), Intent::write, where), where);
    call.mark(window_of(result.Q).source);
    call.mark(window_of(result.R).source);
    return result;
  }
}

}  // namespace weft
