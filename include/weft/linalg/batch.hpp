// The leading axes of several arrays of matrices, and a way to do a small job for each matrix on either device.
#pragma once

#include "weft/core/axes.hpp"
#include "weft/cpu/threads.hpp"
#include "weft/tensor/transfer.hpp"

#ifdef __CUDACC__
#include "weft/cuda/kernels/table.hpp"
#include "weft/cuda/runtime.hpp"
#endif

namespace weft::detail {

/// Every axis but the last two of `N` arrays, merged where they all step evenly, and last axis first.
template <int N>
struct Batch {
  Batch(const PerAxis& shape, const std::array<Layout, N>& layouts) {
    CoalescedAxes axes;
    for (int axis = 2; axis < max_rank; ++axis) axes.append(axis, shape[axis], layouts);
    for (count = axes.numel; rank < axes.rank; ++rank) {
      sizes[rank] = axes.sizes[rank];
      for (int i = 0; i < N; ++i) strides[rank][i] = layouts[i].strides[axes.original_axes[rank]];
    }
  }

  void remove(int axis) {
    count /= sizes[axis];
    for (--rank; axis < rank; ++axis) {
      sizes[axis] = sizes[axis + 1];
      for (int i = 0; i < N; ++i) strides[axis][i] = strides[axis + 1][i];
    }
  }

  /// Moves each array's address to its matrix number `index`.
  WEFT_FN WEFT_INLINE void advance(int64_t (&addresses)[N], int64_t index) const {
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t rest = axis + 1 < rank ? index / sizes[axis] : 0;
      for (int i = 0; i < N; ++i) addresses[i] += (index - rest * sizes[axis]) * strides[axis][i];
      index = rest;
    }
  }

  int rank = 0;
  int64_t count = 1;
  int64_t sizes[max_rank - 2]{};
  int64_t strides[max_rank - 2][N]{};
};

/// Last axis first, and with ones up to the highest rank.
inline PerAxis all_axes(Sizes shape) {
  PerAxis sizes = last_first(shape);
  for (std::size_t axis = shape.size(); axis < sizes.size(); ++axis) sizes[axis] = 1;
  return sizes;
}

template <class Extents>
struct Leading {
  template <int I>
  using At = Nth<I, Extents>;
};

template <class E>
using BatchExtents = EachAxis<E::rank - 2, Leading<typename E::Extents>>;
template <class E>
using RowExtent = Nth<E::rank - 2, typename E::Extents>;
template <class E>
using ColumnExtent = Nth<E::rank - 1, typename E::Extents>;

/// Whether the static extents of two arrays of matrices allow `A`'s columns to meet `B`'s rows.
template <class A, class B>
concept Conformable = Agree<ColumnExtent<A>, RowExtent<B>> && consistent(Broadcast<BatchExtents<A>, BatchExtents<B>>{});

/// The shape of the product of two arrays of matrices. `given` is their shapes as the user wrote them.
template <int A, int B>
Shape<largest<A, B>> conformed(const char* operation, Shape<A> a, Shape<B> b, std::array<Sizes, 2> given,
                               const Where& where) {
  Shape<largest<A, B>> shape;
  for (int axis = 0; axis < shape.rank; ++axis) shape[axis] = 1;
  const int64_t columns = std::exchange(a[-1], 1);
  const int64_t rows = std::exchange(b[-2], 1);
  if (columns != rows || !broadcast_into(&shape[-1] + 1, a) || !broadcast_into(&shape[-1] + 1, b)) {
    throw ShapeError(where,
                     text(operation, ": shapes ", describe(given[0]), " and ", describe(given[1]), " do not fit: ",
                          columns != rows ? text("the inner sizes are ", columns, " and ", rows)
                                          : "their batch axes do not broadcast"));
  }
  return checked(shape, where);
}

/// The threads that share one job: on the GPU a power of two within a warp, and on the CPU one.
struct ThreadGroup {
  int lane = 0;
  int size = 1;
  unsigned mask = 0;

  WEFT_FN WEFT_INLINE void sync() const {
#ifdef __CUDA_ARCH__
    __syncwarp(mask);
#endif
  }

  /// Whether `predicate` is true in any lane.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): the device code reads `mask`
  [[nodiscard]] WEFT_FN WEFT_INLINE bool any(bool predicate) const {
#ifdef __CUDA_ARCH__
    return __any_sync(mask, predicate) != 0;
#else
    return predicate;
#endif
  }

  /// The least index among the lanes with the greatest value.
  template <class V>
  WEFT_FN WEFT_INLINE int best([[maybe_unused]] V value, int index) const {
#ifdef __CUDA_ARCH__
    for (int distance = 1; distance < size; distance *= 2) {
      const V other = __shfl_xor_sync(mask, value, distance);
      const int place = __shfl_xor_sync(mask, index, distance);
      if (other > value || (other == value && place < index)) value = other, index = place;
    }
#endif
    return index;
  }
};

/// `count` calls of a functor with `(thread_group, index, scratch)`. The scratch is on chip, and null if it does not
/// fit.
struct Jobs {
  int64_t count;
  int64_t steps = 1;  ///< roughly, in each
  int thread_group = 1;
  int64_t scratch_bytes = 0;
};

/// Calls `body(index)` for each index below `count`, in parallel unless `steps`, the work for one index, is so large
/// that a library would start threads of its own.
void for_each_matrix(int64_t count, int64_t steps, const auto& body) {
  constexpr int64_t threaded_by_library = 1 << 20;
  const int thread_count = count > 1 && steps < threaded_by_library ? host::threads_for(count * steps) : 1;
  host::run_in_parallel(thread_count, count, [&](int, int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) body(index);
  });
}

template <class Build, class Work>
void run_jobs(cpu, const Jobs& jobs, const Work& work, const Where& where) {
  refuse_cpu_in_capture(where);
  for_each_matrix(jobs.count, jobs.steps, [&](int64_t i) { work(ThreadGroup{}, i, nullptr); });
  counters.kernels += jobs.count > 0;
}

/// As `run_jobs`, but on the GPU each call has a whole block as its thread group, and none has scratch memory.
template <class Build, class Work>
void run_block_jobs(cpu, const Jobs& jobs, const Work& work, const Where& where) {
  run_jobs<Build>(cpu{}, jobs, work, where);
}

#ifdef __CUDACC__
namespace cuda {

/// A thread block with the interface of `ThreadGroup`.
struct BlockThreadGroup {
  static constexpr int size = 512;  ///< the most threads that can each have 128 registers
  int lane;

  WEFT_FN WEFT_INLINE static void sync() {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }

  [[nodiscard]] WEFT_FN WEFT_INLINE static bool any(bool predicate) {
#ifdef __CUDA_ARCH__
    return __syncthreads_or(predicate) != 0;
#else
    return predicate;
#endif
  }

  /// Successive calls need a `sync` between them.
  template <class V>
  WEFT_FN WEFT_INLINE int best([[maybe_unused]] V value, int index) const {
#ifdef __CUDA_ARCH__
    __shared__ V values[size];
    __shared__ int indices[size];
    values[lane] = value, indices[lane] = index;
    __syncthreads();
    for (int distance = size / 2; distance > 0; distance /= 2) {
      if (const int other = lane + distance;
          lane < distance &&
          (values[other] > values[lane] || (values[other] == values[lane] && indices[other] < indices[lane]))) {
        values[lane] = values[other], indices[lane] = indices[other];
      }
      __syncthreads();
    }
    index = indices[0];
#endif
    return index;
  }
};

template <class Build, class Work>
__global__ __launch_bounds__(BlockThreadGroup::size, 1) void block_jobs_kernel(const __grid_constant__ Work work) {
  await_predecessor({});
  work(BlockThreadGroup{static_cast<int>(threadIdx.x)}, blockIdx.x, nullptr);
}

/// Launches a kernel that starts with `await_predecessor`.
template <class Build, auto Kernel>
void start(int64_t blocks, int64_t threads, int64_t shared_bytes, const Where& where, auto... arguments) {
  static constinit Loaded loaded[max_devices];
  void* pointers[]{&arguments...};
  launch_kernel(
      {reinterpret_cast<const void*>(Kernel), architectures<Build>, pointers, dim3(static_cast<unsigned>(blocks)),
       dim3(static_cast<unsigned>(threads)), static_cast<int>(shared_bytes)},
      loaded, get_current_stream(where), where);
}

template <class Build, class Work>
__global__ void jobs_kernel(const __grid_constant__ Jobs jobs, const __grid_constant__ Work work) {
  extern __shared__ c128 thread_group_scratch[];
  await_predecessor({});
  const int thread = static_cast<int>(threadIdx.x);
  const int thread_group = thread / jobs.thread_group;
  const int lane = thread % jobs.thread_group;
  const int64_t index = int64_t{blockIdx.x} * (blockDim.x / jobs.thread_group) + thread_group;
  if (index >= jobs.count) return;
  const ThreadGroup members{lane, jobs.thread_group, ~0U >> (32 - jobs.thread_group) << (thread % 32 - lane)};
  // Two calls, so that the compiler knows which memory each one addresses.
  if (jobs.scratch_bytes == 0) return work(members, index, nullptr);
  work(members, index, reinterpret_cast<char*>(thread_group_scratch) + thread_group * jobs.scratch_bytes);
}

}  // namespace cuda

template <class Build, class Work>
void run_jobs(gpu, Jobs jobs, const Work& work, const Where& where) {
  constexpr int64_t block_threads = 128;
  constexpr int64_t block_bytes = 32 << 10;  // small enough for several blocks to share an SM
  if (jobs.count == 0) return;
  if (jobs.scratch_bytes > cuda::get_limits(cuda::get_current_stream(where)).shared_per_block) jobs.scratch_bytes = 0;
  const int64_t thread_groups =
      std::max<int64_t>(1, std::min(block_bytes / (jobs.scratch_bytes + 1), block_threads / jobs.thread_group));
  cuda::start<Build, cuda::jobs_kernel<Build, Work>>(ceil_div(jobs.count, thread_groups),
                                                     thread_groups * jobs.thread_group,
                                                     thread_groups * jobs.scratch_bytes, where, jobs, work);
}

template <class Build, class Work>
void run_block_jobs(gpu, const Jobs& jobs, const Work& work, const Where& where) {
  cuda::start<Build, cuda::block_jobs_kernel<Build, Work>>(jobs.count, cuda::BlockThreadGroup::size, 0, where, work);
}
#endif

/// `e` as contiguous elements of type `T`. It is evaluated only if its layout or element type differs.
template <class T, class Build, class E>
auto contiguous_as(const E& e, const Where& where) {
  using Device = E::device_type;
  e.expr().check(where);
  if constexpr (Array<E> && std::same_as<T, typename E::value_type>) {
    if (window_of(e).is_contiguous()) return window_of(e);
  }
  const View<Device, E::rank, T> result(temporary<Device, T>(e.shape(where), where));
  if constexpr (!Owning<E> || !std::same_as<T, typename E::value_type>) initialize<Build>(result, e, where);
  return window_of(result);
}

}  // namespace weft::detail
