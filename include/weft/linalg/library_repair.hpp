// Checks the results of LAPACK and cuSOLVER on the device that holds them, and recomputes those that cannot be trusted.
// The libraries multiply by the reciprocal of each pivot, which can overflow, and their pivot search ignores NaN.
#pragma once

#include "weft/linalg/elimination.hpp"

namespace weft::detail {

/// Whether both `pivot` and its reciprocal are normal numbers.
template <class T>
WEFT_FN WEFT_INLINE bool has_normal_reciprocal(const T& pivot) {
  constexpr PartOf<T> least_normal = sizeof(PartOf<T>) == sizeof(float) ? 0x1p-126 : 0x1p-1022;
  const PartOf<T> size = math::magnitude(pivot);
  return size >= least_normal && size <= 1 / least_normal;
}

/// A job for each row of each matrix, which stores in the row's pivot index whether the row has a NaN. cuSOLVER skips
/// updates by a zero, so a NaN need not reach the diagonal of its factors.
template <class T>
struct FindNanRows : Factorise<T> {
  WEFT_FN void operator()(const ThreadGroup& thread_group, int64_t row, const char*) const {
    bool has_nan = false;
    for (int i = thread_group.lane; i < this->n; i += thread_group.size)
      has_nan |= math::is_nan(math::magnitude(this->matrices[row * this->n + i]));
    has_nan = thread_group.any(has_nan);
    if (thread_group.lane == 0) this->pivots[row] = has_nan;
  }
};

/// A job for each matrix, after `FindNanRows`, and after getrf's factors have been copied to `factors`. It also
/// converts the pivot indices.
template <class T, class Pivot>
struct RepairFactors : Factorise<T> {
  const Pivot* library_pivots;

  template <class Threads>
  WEFT_FN WEFT_INLINE void operator()(const Threads& thread_group, int64_t index, std::nullptr_t) const {
    const int n = this->n;
    const int64_t element_count = int64_t{n} * n;
    T* const factors = this->factors + index * element_count;
    const bool singular = this->info[index] != 0;
    bool has_nan = false, has_extreme_pivot = false;
    for (int64_t i = thread_group.lane; i < n; i += thread_group.size) {
      has_nan |= this->pivots[index * n + i] != 0;
      const int64_t row = int64_t{library_pivots[index * n + i]} - 1;
      this->pivots[index * n + i] = static_cast<int32_t>(math::in_range(row, n) ? row : i);
      const T pivot = factors[i * n + i];
      has_extreme_pivot |= !has_normal_reciprocal(pivot) && !(singular && math::magnitude(pivot) == 0);
    }
    if (thread_group.any(has_nan)) {
      for (int64_t i = thread_group.lane; i < element_count; i += thread_group.size) factors[i] = make_nan<T>();
      if (thread_group.lane == 0) this->info[index] = 0;
      return;
    }
    has_extreme_pivot = thread_group.any(has_extreme_pivot);
    if (!singular && !has_extreme_pivot) return;

    bool has_infinity = false;
    for (int64_t i = thread_group.lane; i < element_count; i += thread_group.size)
      has_infinity |= math::is_infinite(this->matrices[index * element_count + i]);
    // An infinite element explains an extreme pivot, but the NaN that it generates may have been taken for a zero.
    if (thread_group.any(has_infinity) ? singular : has_extreme_pivot)
      Factorise<T>::operator()(thread_group, index, nullptr);
  }
};

/// Converts pivot indices for getrs, and keeps them inside the matrix. A job for each pivot.
template <class Pivot>
struct ExportPivots {
  const int32_t* pivots;
  Pivot* library_pivots;
  int n;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    library_pivots[index] = math::in_range(pivots[index], n) ? pivots[index] + 1 : 1;
  }
};

/// A job for each `columns_per_job` columns of each system, after getrs.
template <class T>
struct RepairSolutions : Factored<T> {
  static constexpr int64_t columns_per_job = 32;  ///< amortises the check of the pivots

  const T* sides;  ///< row-major
  T* solutions;    ///< column-major
  int64_t columns;
  Batch<1> batch;  ///< maps each system to its factorisation

  WEFT_FN void operator()(const ThreadGroup& thread_group, int64_t job, const char*) const {
    const int n = this->n;
    const int64_t jobs_per_system = (columns + columns_per_job - 1) / columns_per_job;
    const int64_t index = job / jobs_per_system, first_column = job % jobs_per_system * columns_per_job;
    int64_t matrix[1]{};
    batch.advance(matrix, index);
    const Rows<const T, int64_t> lu{this->factors + matrix[0] * n * n, n};

    bool has_nan = false, has_extreme_pivot = false;
    for (int i = thread_group.lane; i < n; i += thread_group.size) {
      has_nan |= math::is_nan(math::magnitude(lu(i, i)));
      has_extreme_pivot |= !has_normal_reciprocal(lu(i, i));
    }
    const bool unsolvable = this->is_unusable(thread_group, matrix[0]) || thread_group.any(has_nan);
    if (!unsolvable && !thread_group.any(has_extreme_pivot)) return;

    for (int64_t column = first_column; column < columns && column < first_column + columns_per_job; ++column) {
      const Rows<T> x{solutions + (index * columns + column) * n, 1};
      for (int i = thread_group.lane; i < n; i += thread_group.size)
        x(i, 0) = unsolvable ? make_nan<T>() : sides[(index * n + i) * columns + column];
      thread_group.sync();
      if (!unsolvable) substitute_columns(thread_group, n, lu, this->pivots + matrix[0] * n, x, 1, 1);
    }
  }
};

}  // namespace weft::detail
