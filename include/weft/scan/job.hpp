// Launches a kernel that is written as a struct: its fields are the arguments, and `run` is the body.
#pragma once

#include "weft/cuda/kernels/table.hpp"

namespace weft::detail::cuda {

/// `Job::resident` blocks must fit one SM, which caps the registers.
template <class Job, class Build>
__global__ void __launch_bounds__(usual_block, Job::resident) job_kernel(const __grid_constant__ Job job) {
  await_predecessor({});
  job.run();
}

template <class Build, class Job>
void launch_job(Job job, int64_t blocks, const Stream& stream, const Where& where) {
  static constinit Loaded loaded[max_devices];
  void* argument = &job;
  const Launch launch{reinterpret_cast<const void*>(job_kernel<Job, Build>), architectures<Build>, &argument,
                      static_cast<unsigned>(blocks), usual_block};
  launch_kernel(launch, loaded, stream, where);
}

__device__ WEFT_INLINE int thread_in_block() { return static_cast<int>(threadIdx.x); }
__device__ WEFT_INLINE int64_t thread_in_grid() { return int64_t{blockIdx.x} * usual_block + threadIdx.x; }

template <class T>
__device__ WEFT_INLINE T lesser(T a, T b) {
  return b < a ? b : a;
}

}  // namespace weft::detail::cuda
