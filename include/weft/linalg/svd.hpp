// Singular value decomposition.
#pragma once

#include "weft/linalg/jacobi.hpp"
#include "weft/linalg/working_copy.hpp"

namespace weft {

struct SvdOptions {
  bool full_matrices = false;  ///< Makes `U` and `Vh` square.
};

/// The result of `svd` for an array of matrices of rank `Rank`.
template <detail::DeviceTag Device, int Rank, Element T = float>
struct SvdResult {
  // NOLINTBEGIN(readability-identifier-naming): the names of the Array API standard
  Tensor<Device, Rank, T> U;                      ///< with orthonormal columns
  Tensor<Device, Rank - 1, detail::PartOf<T>> S;  ///< descending
  Tensor<Device, Rank, T> Vh;                     ///< with orthonormal rows
  // NOLINTEND(readability-identifier-naming)
};

namespace detail::linalg {

/// A job for each matrix.
template <class T>
struct ComputeJacobiSvd {
  MatrixBatch<T> matrices, u, vh, tau;
  MatrixBatch<PartOf<T>> values;
  int32_t* info;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    info[index] = compute_jacobi_svd(matrices[index], values[index].data, u[index], vh[index], tau[index].data) ? 0 : 1;
  }
};

enum class SingularVectors : char { none, reduced, full };

/// The SVD of each matrix divided by its scale, in temporaries. The routines need at least as many rows as columns, so
/// a wide matrix is transposed: if its transpose is `U S Vh`, it is `Vh^T S U^T`.
template <class Device, class T, class Build>
class NormalizedSvd {
 public:
  NormalizedSvd(const char* operation, const MatrixBatch<T>& a, SingularVectors vectors, const Where& where)
      : transposed_(a.row_count < a.column_count),
        m_(std::max(a.row_count, a.column_count)),
        n_(std::min(a.row_count, a.column_count)),
        u_(a.count, m_,
           vectors == SingularVectors::none   ? 0
           : vectors == SingularVectors::full ? m_
                                              : n_,
           where),
        vh_(a.count, n_, vectors == SingularVectors::none ? 0 : n_, where),
        values_(a.count, n_, 1, where),
        copy_(operation, transposed_ ? a.transpose() : a, Symmetry::general, Scaling::enabled, 0, where) {
    if (copy_.uses_library()) {
      const bool with_vectors = vectors != SingularVectors::none;
      const SvdOutputs outputs{values_.matrices.data, with_vectors ? u_.matrices.data : nullptr,
                               with_vectors ? vh_.matrices.data : nullptr, static_cast<int>(u_.matrices.column_count)};
      call_gesvd(Device{}, copy_.get_library_batch(), outputs, where);
    } else {
      const ColumnMajorBuffer<Device, T> tau(a.count, n_, 1, where);
      copy_.run_for_each_matrix(ComputeJacobiSvd<T>{copy_.get_matrices(), u_.matrices, vh_.matrices, tau.matrices,
                                                    values_.matrices, copy_.get_state().info});
    }
  }

  [[nodiscard]] const WorkingCopy<Device, T, Build>& get_working_copy() const { return copy_; }
  [[nodiscard]] MatrixBatch<T> get_u() const { return transposed_ ? vh_.matrices.transpose() : u_.matrices; }
  [[nodiscard]] MatrixBatch<T> get_vh() const { return transposed_ ? u_.matrices.transpose() : vh_.matrices; }
  /// One row for each matrix.
  [[nodiscard]] MatrixBatch<PartOf<T>> get_values() const { return values_.matrices.transpose(); }

 private:
  bool transposed_;
  int64_t m_, n_;
  ColumnMajorBuffer<Device, T> u_, vh_;
  ColumnMajorBuffer<Device, PartOf<T>> values_;
  WorkingCopy<Device, T, Build> copy_;
};

template <class Build, class A>
auto evaluate_svd(const char* operation, const A& a, SingularVectors vectors, const Where& where) {
  using Device = A::device_type;
  using T = A::value_type;
  const auto call = EagerCall::begin<Build, true>(a);
  const auto input = contiguous_as<T, Build>(a, where);
  const NormalizedSvd<Device, T, Build> svd(operation, access_matrices(input, Intent::read, where), vectors, where);
  const MatrixBatch<T> u = svd.get_u(), vh = svd.get_vh();
  SvdResult<Device, A::rank, T> result{
      {replace_matrix_axes(input.shape, u.row_count, u.column_count), uninitialized, where},
      {replace_matrix_axes(input.shape, svd.get_values().column_count), uninitialized, where},
      {replace_matrix_axes(input.shape, vh.row_count, vh.column_count), uninitialized, where}};
  const auto& copy = svd.get_working_copy();
  copy.export_result(access_matrices(window_of(result.U), Intent::write, where), u, Scaling::disabled);
  copy.export_result(access_vectors(window_of(result.S), Intent::write, where), svd.get_values(), Scaling::enabled);
  copy.export_result(access_matrices(window_of(result.Vh), Intent::write, where), vh, Scaling::disabled);
  copy.check_status(Failure::not_converged);
  call.mark(window_of(result.U).source);
  call.mark(window_of(result.S).source);
  call.mark(window_of(result.Vh).source);
  return result;
}

}  // namespace detail::linalg

/// `{U, S, Vh}`, for which `a` is `U diag(S) Vh`.
template <Expression A, class Build = detail::ThisBuild>
auto svd(const A& a, SvdOptions options = {}, detail::Where where = detail::Where::current()) {
  using detail::linalg::SingularVectors;
  if constexpr (!detail::SolverOperands<Build, A, A>) {
    return detail::refuse_solver<Build, A>();
  } else {
    const SingularVectors vectors = options.full_matrices ? SingularVectors::full : SingularVectors::reduced;
    return detail::linalg::evaluate_svd<Build>("svd", a, vectors, where);
  }
}

/// The singular values alone.
template <Expression A, class Build = detail::ThisBuild>
auto svdvals(const A& a, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::SolverOperands<Build, A, A>)
    return detail::refuse_solver<Build, A>();
  else
    return detail::linalg::evaluate_svd<Build>("svdvals", a, detail::linalg::SingularVectors::none, where).S;
}

}  // namespace weft
