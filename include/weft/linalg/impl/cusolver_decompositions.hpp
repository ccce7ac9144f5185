// Calls cuSOLVER's potrf, geqrf, orgqr, syevd and gesvd, once for each matrix.
#pragma once

#include <vector>

#include "weft/linalg/cusolver_pool.hpp"
#include "weft/linalg/library_decompositions.hpp"

namespace weft::detail::linalg {

/// The arguments that cuSOLVER's routines share.
struct SolverArguments {
  explicit SolverArguments(const Where& where) { cuda::check(cusolverDnCreateParams(&params), where); }
  SolverArguments(const SolverArguments&) = delete;
  SolverArguments& operator=(const SolverArguments&) = delete;
  ~SolverArguments() { cusolverDnDestroyParams(params); }

  cusolverDnHandle_t handle = nullptr;
  cusolverDnParams_t params = nullptr;
  void* device_workspace = nullptr;
  void* host_workspace = nullptr;
  std::size_t device_bytes = 0, host_bytes = 0;
};

/// Calls `query(arguments)`, which sets the workspace sizes, and then `routine(arguments, index)` for each matrix.
inline void call_with_workspace(const LibraryBatch& a, const Where& where,
                                FunctionRef<cusolverStatus_t(SolverArguments&)> query,
                                FunctionRef<cusolverStatus_t(const SolverArguments&, int64_t)> routine) {
  SolverArguments arguments(where);
  cuda::call_solver(where, [&](cusolverDnHandle_t handle) {
    arguments.handle = handle;
    cuda::check(query(arguments), where);
  });
  const Ref<Storage> device_workspace = cuda::get_workspace(arguments.device_bytes, where);
  std::vector<char> host_workspace(arguments.host_bytes);
  arguments.device_workspace = device_workspace ? device_workspace->data() : nullptr;
  arguments.host_workspace = host_workspace.data();
  cuda::call_solver(where, [&](cusolverDnHandle_t handle) {
    arguments.handle = handle;
    for (int64_t index = 0; index < a.count; ++index) cuda::check(routine(arguments, index), where);
  });
  counters.kernels += a.count;
}

/// For the routines that may synchronise or compute on the host, which would invalidate a capture.
inline void refuse_library_in_capture(const LibraryBatch& a, const Where& where) {
  const std::string subject =
      text(a.operation, ": the cuSOLVER call for matrices of more than ", small_matrix_element_count, " elements");
  cuda::refuse_in_capture(cuda::get_current_stream(where), subject.c_str(), where);
}

WEFT_DEFINITION void call_potrf(gpu, const LibraryBatch& a, const Where& where) {
  const cudaDataType type = cuda::to_cuda_type(a.type);
  const int n = a.row_count;
  call_with_workspace(
      a, where,
      [&](SolverArguments& call) {
        return cusolverDnXpotrf_bufferSize(call.handle, call.params, CUBLAS_FILL_MODE_LOWER, n, type, a.data, n, type,
                                           &call.device_bytes, &call.host_bytes);
      },
      [&](const SolverArguments& call, int64_t i) {
        return cusolverDnXpotrf(call.handle, call.params, CUBLAS_FILL_MODE_LOWER, n, type, a.get_matrix(i), n, type,
                                call.device_workspace, call.device_bytes, call.host_workspace, call.host_bytes,
                                a.info + i);
      });
}

WEFT_DEFINITION void call_geqrf(gpu, const LibraryBatch& a, void* tau, const Where& where) {
  refuse_library_in_capture(a, where);
  const cudaDataType type = cuda::to_cuda_type(a.type);
  const int m = a.row_count, n = a.column_count, k = a.get_diagonal_size();
  call_with_workspace(
      a, where,
      [&](SolverArguments& call) {
        return cusolverDnXgeqrf_bufferSize(call.handle, call.params, m, n, type, a.data, m, type, tau, type,
                                           &call.device_bytes, &call.host_bytes);
      },
      [&](const SolverArguments& call, int64_t i) {
        return cusolverDnXgeqrf(call.handle, call.params, m, n, type, a.get_matrix(i), m, type, a.get_part(tau, i, k),
                                type, call.device_workspace, call.device_bytes, call.host_workspace, call.host_bytes,
                                a.info + i);
      });
}

/// orgqr has no form that takes its element type as a value, and counts its workspace in elements.
template <class T, auto QueryWorkspace, auto Routine>
void call_typed_orgqr(const LibraryBatch& a, void* tau, int q_column_count, const Where& where) {
  const int m = a.row_count, k = a.get_diagonal_size();
  int lwork = 0;
  call_with_workspace(
      a, where,
      [&](SolverArguments& call) {
        const cusolverStatus_t status =
            QueryWorkspace(call.handle, m, q_column_count, k, static_cast<T*>(a.data), m, static_cast<T*>(tau), &lwork);
        call.device_bytes = lwork * sizeof(T);
        return status;
      },
      [&](const SolverArguments& call, int64_t i) {
        return Routine(call.handle, m, q_column_count, k, static_cast<T*>(a.get_matrix(i)), m,
                       static_cast<T*>(a.get_part(tau, i, k)), static_cast<T*>(call.device_workspace), lwork,
                       a.info + i);
      });
}

WEFT_DEFINITION void call_orgqr(gpu, const LibraryBatch& a, void* tau, int q_column_count, const Where& where) {
  const auto routine = select_routine(a.type, call_typed_orgqr<float, cusolverDnSorgqr_bufferSize, cusolverDnSorgqr>,
                                      call_typed_orgqr<double, cusolverDnDorgqr_bufferSize, cusolverDnDorgqr>,
                                      call_typed_orgqr<cuComplex, cusolverDnCungqr_bufferSize, cusolverDnCungqr>,
                                      call_typed_orgqr<cuDoubleComplex, cusolverDnZungqr_bufferSize, cusolverDnZungqr>);
  routine(a, tau, q_column_count, where);
}

WEFT_DEFINITION void call_syevd(gpu, const LibraryBatch& a, void* values, bool with_vectors, const Where& where) {
  refuse_library_in_capture(a, where);
  const cudaDataType type = cuda::to_cuda_type(a.type), real_type = cuda::to_cuda_type(a.get_real_type());
  const cusolverEigMode_t jobz = with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const int n = a.row_count;
  call_with_workspace(
      a, where,
      [&](SolverArguments& call) {
        return cusolverDnXsyevd_bufferSize(call.handle, call.params, jobz, CUBLAS_FILL_MODE_LOWER, n, type, a.data, n,
                                           real_type, values, type, &call.device_bytes, &call.host_bytes);
      },
      [&](const SolverArguments& call, int64_t i) {
        return cusolverDnXsyevd(call.handle, call.params, jobz, CUBLAS_FILL_MODE_LOWER, n, type, a.get_matrix(i), n,
                                real_type, a.get_values(values, i), type, call.device_workspace, call.device_bytes,
                                call.host_workspace, call.host_bytes, a.info + i);
      });
}

WEFT_DEFINITION void call_gesvd(gpu, const LibraryBatch& a, const SvdOutputs& outputs, const Where& where) {
  refuse_library_in_capture(a, where);
  const cudaDataType type = cuda::to_cuda_type(a.type), real_type = cuda::to_cuda_type(a.get_real_type());
  const int m = a.row_count, n = a.column_count;
  const signed char job = outputs.u == nullptr ? 'N' : outputs.u_column_count == n ? 'S' : 'A';
  call_with_workspace(
      a, where,
      [&](SolverArguments& call) {
        return cusolverDnXgesvd_bufferSize(call.handle, call.params, job, job, m, n, type, a.data, m, real_type,
                                           outputs.values, type, outputs.u, m, type, outputs.vh, n, type,
                                           &call.device_bytes, &call.host_bytes);
      },
      [&](const SolverArguments& call, int64_t i) {
        return cusolverDnXgesvd(call.handle, call.params, job, job, m, n, type, a.get_matrix(i), m, real_type,
                                a.get_values(outputs.values, i), type,
                                a.get_part(outputs.u, i, int64_t{m} * outputs.u_column_count), m, type,
                                a.get_part(outputs.vh, i, int64_t{n} * n), n, type, call.device_workspace,
                                call.device_bytes, call.host_workspace, call.host_bytes, a.info + i);
      });
}

}  // namespace weft::detail::linalg
