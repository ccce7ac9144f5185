// Eigenvalues and eigenvectors of Hermitian matrices.
#pragma once

#include "weft/linalg/jacobi.hpp"
#include "weft/linalg/working_copy.hpp"

namespace weft {

/// The result of `eigh` for an array of matrices of rank `Rank`.
template <detail::DeviceTag Device, int Rank, Element T = float>
struct EighResult {
  Tensor<Device, Rank - 1, detail::PartOf<T>> eigenvalues;  ///< ascending
  Tensor<Device, Rank, T> eigenvectors;                     ///< orthonormal, one in each column
};

namespace detail::linalg {

/// A job for each matrix.
template <class T>
struct ComputeJacobiEigh {
  MatrixBatch<T> matrices, vectors;
  MatrixBatch<PartOf<T>> values;
  int32_t* info;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    info[index] = compute_jacobi_eigh(matrices[index], values[index].data, vectors[index]) ? 0 : 1;
  }
};

/// `vectors` has no rows if only the values are needed.
template <class Device, class Build, class T>
void compute_eigh(const char* operation, const MatrixBatch<T>& a, const MatrixBatch<PartOf<T>>& values,
                  const MatrixBatch<T>& vectors, const Where& where) {
  const WorkingCopy<Device, T, Build> copy(operation, a, Symmetry::hermitian, Scaling::enabled, 0, where);
  if (copy.uses_library()) {
    call_syevd(Device{}, copy.get_library_batch(), values.data, vectors.row_count > 0, where);
    copy.export_result(vectors, copy.get_matrices(), Scaling::disabled);
  } else {
    copy.run_for_each_matrix(ComputeJacobiEigh<T>{copy.get_matrices(), vectors, values, copy.get_state().info});
    copy.export_result(vectors, vectors, Scaling::disabled);
  }
  copy.export_result(values, values, Scaling::enabled);
  copy.check_status(Failure::not_converged);
}

template <class Build, class A>
auto evaluate_eigh(const char* operation, const A& a, bool with_vectors, const Where& where) {
  using Device = A::device_type;
  using T = A::value_type;
  const auto call = EagerCall::begin<Build, true>(a);
  const auto shape = checked_square(operation, a.shape(where), where);
  const auto input = contiguous_as<T, Build>(a, where);
  const int64_t n = shape[-1];
  EighResult<Device, A::rank, T> result{{replace_matrix_axes(shape, n), uninitialized, where},
                                        {replace_matrix_axes(shape, with_vectors ? n : 0, n), uninitialized, where}};
  compute_eigh<Device, Build>(operation, access_matrices(input, Intent::read, where),
                              access_vectors(window_of(result.eigenvalues), Intent::write, where),
                              access_matrices(window_of(result.eigenvectors), Intent::write, where), where);
  call.mark(window_of(result.eigenvalues).source);
  call.mark(window_of(result.eigenvectors).source);
  return result;
}

}  // namespace detail::linalg

/// `{eigenvalues, eigenvectors}` of the Hermitian matrices that have the lower triangles of `a`.
template <Expression A, class Build = detail::ThisBuild>
auto eigh(const A& a, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Solvable<Build, A>)
    return detail::refuse_solver<Build, A>();
  else
    return detail::linalg::evaluate_eigh<Build>("eigh", a, true, where);
}

/// The eigenvalues alone.
template <Expression A, class Build = detail::ThisBuild>
auto eigvalsh(const A& a, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Solvable<Build, A>)
    return detail::refuse_solver<Build, A>();
  else
    return detail::linalg::evaluate_eigh<Build>("eigvalsh", a, false, where).eigenvalues;
}

}  // namespace weft
