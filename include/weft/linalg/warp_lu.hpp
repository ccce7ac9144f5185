// LU on the GPU for matrices of which each lane can hold a row. It gives the same bits as linalg/elimination.hpp.
#pragma once

#include "weft/linalg/elimination.hpp"

namespace weft::detail::cuda {

/// A job for each matrix of up to `N` rows, run by `N` threads. Rows stay in their lanes, and only their indices swap.
template <std::floating_point T, int N>
struct FactoriseInRegisters : Factorise<T> {
  __device__ void operator()(const ThreadGroup&, int64_t, std::nullptr_t) const {}

  __device__ WEFT_INLINE void operator()(const ThreadGroup& thread_group, int64_t index, char* scratch) const {
    const int n = this->n;
    const bool exists = thread_group.lane < n;
    const Rows<T> near = staged<T>(scratch, n);
    T row[N];
    each_place(exists, [&](int i) { row[i] = this->matrices[index * n * n + (i * n + thread_group.lane)]; });
    each_place(exists, [&](int i) { near(i, thread_group.lane) = row[i]; });
    thread_group.sync();
    WEFT_UNROLL
    for (int j = 0; j < N; ++j) row[j] = exists && j < n ? near(thread_group.lane, j) : 0;

    const int place = eliminate(thread_group, index, row);
    thread_group.sync();
    each_place(exists, [&](int j) { near(place, j) = row[j]; });
    thread_group.sync();
    each_place(exists,
               [&](int i) { this->factors[index * n * n + (i * n + thread_group.lane)] = near(i, thread_group.lane); });
  }

 private:
  __device__ WEFT_INLINE void each_place(bool exists, auto f) const {
    WEFT_UNROLL
    for (int i = 0; i < N; ++i) {
      if (exists && i < this->n) f(i);
    }
  }

  /// Returns the number that this lane's row ends with.
  __device__ WEFT_INLINE int eliminate(const ThreadGroup& thread_group, int64_t index, T (&row)[N]) const {
    const int n = this->n;
    int place = thread_group.lane;
    int swapped_with = 0;
    int first_zero = 0;
    WEFT_UNROLL
    for (int k = 0; k < N; ++k) {
      if (k >= n) break;
      const int best = ThreadGroup{thread_group.lane, N, thread_group.mask}.best(
          place < k || place >= n ? T(-1) : get_pivot_key(row[k]), place * N + thread_group.lane);
      const int holder = best % N;
      if (thread_group.lane == k) swapped_with = best / N;
      place = thread_group.lane == holder ? k : place == k ? best / N : place;

      const T pivot = __shfl_sync(thread_group.mask, row[k], holder, N);
      if (pivot == 0 && first_zero == 0) first_zero = k + 1;
      if (math::is_nan(pivot)) first_zero = 0;
      const bool below = place > k && place < n;
      if (below && pivot != 0) row[k] = row[k] / pivot;
      WEFT_UNROLL
      for (int j = k + 1; j < N; ++j) {
        const T above = __shfl_sync(thread_group.mask, row[j], holder, N);
        if (below) row[j] = row[j] - math::multiply(row[k], above);
      }
    }
    if (thread_group.lane < n) this->pivots[index * n + thread_group.lane] = swapped_with;
    if (thread_group.lane == 0) this->info[index] = first_zero;
    return place;
  }
};

}  // namespace weft::detail::cuda
