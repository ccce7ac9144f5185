// LU and substitution for small matrices, one thread group per matrix, written once for both devices. Unlike the
// libraries' batched routines they are row-major, need no arrays of pointers, and take one launch.
#pragma once

#include <bit>

#include "weft/linalg/batch.hpp"
#include "weft/ops/reducers.hpp"

namespace weft::detail {

/// Enough threads for `n` things at once.
inline int choose_thread_group(cpu, int64_t) { return 1; }
inline int choose_thread_group(gpu, int64_t n) {
  return static_cast<int>(std::bit_ceil<unsigned>(std::min<int64_t>(n, 32)));
}

/// Rows that lie `pitch` elements apart.
template <class T, class Index = int>
struct Rows {
  T* first;
  Index pitch;

  WEFT_FN WEFT_INLINE T& operator()(int row, int column) const { return first[row * pitch + column]; }
};

/// An odd pitch puts a column's elements in different banks.
template <class T>
WEFT_FN WEFT_INLINE Rows<T> staged(char* scratch, int n) {
  return {reinterpret_cast<T*>(scratch), n | 1};
}

template <class Threads, class From, class To>
WEFT_FN WEFT_INLINE void move_block(const Threads& thread_group, const From& from, const To& to, unsigned rows,
                                    unsigned columns) {
  constexpr unsigned in_flight = 8;  // loads that a thread starts before it waits for one
  thread_group.sync();
  for (unsigned start = thread_group.lane; start < rows * columns; start += in_flight * thread_group.size) {
    Plain<decltype(to(0, 0))> values[in_flight]{};
    WEFT_UNROLL
    for (unsigned k = 0; k < in_flight; ++k) {
      if (const unsigned i = start + k * thread_group.size; i < rows * columns)
        values[k] = from(i / columns, i % columns);
    }
    WEFT_UNROLL
    for (unsigned k = 0; k < in_flight; ++k) {
      if (const unsigned i = start + k * thread_group.size; i < rows * columns)
        to(i / columns, i % columns) = values[k];
    }
  }
  thread_group.sync();
}

template <class T>
WEFT_FN WEFT_INLINE void exchange(T& a, T& b) {
  const T kept = a;
  a = b, b = kept;
}

/// The key by which pivots are chosen. NaN counts as infinity, so that a zero is never chosen instead of it.
template <class T>
WEFT_FN WEFT_INLINE PartOf<T> get_pivot_key(const T& candidate) {
  const PartOf<T> size = math::magnitude(candidate);
  return math::is_nan(size) ? math::highest<PartOf<T>> : size;
}

/// The value of every element of a solution that does not exist.
template <class T>
WEFT_FN WEFT_INLINE T make_nan() {
  return T(NAN) * T(1);
}

/// Contiguous factorisations.
template <class T>
struct Factored {
  T* factors;
  int32_t* pivots;
  int32_t* info;
  int n;

  /// Whether factorisation `index` is singular, or has a pivot index that is not a row.
  [[nodiscard]] WEFT_FN WEFT_INLINE bool is_unusable(const ThreadGroup& thread_group, int64_t index) const {
    bool unusable = info[index] != 0;
    for (int i = thread_group.lane; i < n; i += thread_group.size)
      unusable |= !math::in_range(pivots[index * n + i], n);
    return thread_group.any(unusable);
  }
};

/// A job for each matrix. A NaN anywhere in a matrix reaches its last pivot, and such a matrix is not singular.
template <class T>
struct Factorise : Factored<T> {
  const T* matrices;

  template <class Threads, class Scratch>
  WEFT_FN WEFT_INLINE void operator()(const Threads& thread_group, int64_t index,
                                      [[maybe_unused]] Scratch scratch) const {
    const int n = this->n;
    const Rows<const T> from{matrices + index * n * n, n};
    const Rows<T> to{this->factors + index * n * n, n};
    if constexpr (std::is_null_pointer_v<Scratch>) {
      move_block(thread_group, from, to, n, n);
      eliminate(thread_group, index, to);
    } else {
      move_block(thread_group, from, staged<T>(scratch, n), n, n);
      eliminate(thread_group, index, staged<T>(scratch, n));
      move_block(thread_group, staged<T>(scratch, n), to, n, n);
    }
  }

 private:
  /// In Crout's order, which writes each element once.
  template <class Threads>
  WEFT_FN WEFT_INLINE void eliminate(const Threads& thread_group, int64_t index, const Rows<T>& a) const {
    const int n = this->n;
    int first_zero = 0;
    for (int k = 0; k < n; ++k) {
      const auto reduce = [&](int i, int j) {
        T value = a(i, j);
        for (int p = 0; p < k; ++p) value = value - math::multiply(a(i, p), a(p, j));
        return a(i, j) = value;
      };
      PartOf<T> greatest = -1;
      int row = k;
      for (int i = k + thread_group.lane; i < n; i += thread_group.size) {
        if (const auto size = get_pivot_key(reduce(i, k)); size > greatest) greatest = size, row = i;
      }
      row = thread_group.best(greatest, row);
      thread_group.sync();
      if (thread_group.lane == 0) this->pivots[index * n + k] = row;
      for (int j = thread_group.lane; j < n && row != k; j += thread_group.size) exchange(a(k, j), a(row, j));
      thread_group.sync();
      const T pivot = a(k, k);
      const bool zero = math::magnitude(pivot) == 0;
      if (zero && first_zero == 0) first_zero = k + 1;
      if (math::is_nan(math::magnitude(pivot))) first_zero = 0;
      for (int j = k + 1 + thread_group.lane; j < n; j += thread_group.size) {
        reduce(k, j);
        if (!zero) a(j, k) = a(j, k) / pivot;
      }
      thread_group.sync();
    }
    if (thread_group.lane == 0) this->info[index] = first_zero;
  }
};

/// Overwrites the first `used` columns of `x` with the solutions. The thread group covers `width` columns at once, and
/// the lanes of one column share its rows.
template <class Lu, class X>
WEFT_FN WEFT_INLINE void substitute_columns(const ThreadGroup& thread_group, int n, const Lu& lu, const int32_t* pivots,
                                            const X& x, int width, int used) {
  using T = Plain<decltype(x(0, 0))>;
  const int sharers = thread_group.size / width;
  const bool spare = thread_group.lane % width >= used;
  const int column = spare ? 0 : thread_group.lane % width, first = spare ? n : thread_group.lane / width;
  for (int p = 0; p < n && first == 0; ++p) exchange(x(p, column), x(pivots[p], column));
  for (int p = 0; p < n; ++p) {
    thread_group.sync();
    const T known = x(p, column);
    for (int i = p + 1 + first; i < n; i += sharers) x(i, column) = x(i, column) - math::multiply(lu(i, p), known);
  }
  for (int p = n - 1; p > 0; --p) {
    thread_group.sync();
    const T known = x(p, column) / lu(p, p);
    for (int i = first; i < p; i += sharers) x(i, column) = x(i, column) - math::multiply(lu(i, p), known);
  }
  thread_group.sync();
  for (int i = first; i < n; i += sharers) x(i, column) = x(i, column) / lu(i, i);
}

/// Turns right sides into solutions, with a job for each slab of `width` columns. They are NaN where the matrix is
/// singular, or its pivots are not row numbers.
template <class T>
struct Substitute : Factored<T> {
  T* sides;
  int64_t columns;
  int width;
  Batch<1> batch;  ///< numbers the factorisation of each right side

  template <class Scratch>
  WEFT_FN WEFT_INLINE void operator()(const ThreadGroup& thread_group, int64_t job,
                                      [[maybe_unused]] Scratch scratch) const {
    const int n = this->n;
    const int64_t slabs = (columns + width - 1) / width, index = slabs == 1 ? job : job / slabs;
    const int64_t left = (job - index * slabs) * width;
    const int used = columns - left < width ? static_cast<int>(columns - left) : width;
    int64_t matrix[1]{};
    batch.advance(matrix, index);
    const Rows<const T> lu{this->factors + matrix[0] * n * n, n};
    const int32_t* pivots = this->pivots + matrix[0] * n;
    const Rows<T, int64_t> x{sides + index * n * columns + left, columns};

    if (this->is_unusable(thread_group, matrix[0])) {
      move_block(thread_group, [](int, int) { return make_nan<T>(); }, x, n, used);
    } else if constexpr (std::is_null_pointer_v<Scratch>) {
      substitute_columns(thread_group, n, lu, pivots, x, width, used);
    } else {
      const Rows<T> near_lu = staged<T>(scratch, n), near_x{&near_lu(n, 0), width};
      move_block(thread_group, lu, near_lu, n, n);
      move_block(thread_group, x, near_x, n, used);
      substitute_columns(thread_group, n, near_lu, pivots, near_x, width, used);
      move_block(thread_group, near_x, x, n, used);
    }
  }
};

/// A job for each matrix.
template <class T>
struct Determine : Factored<T> {
  T* determinants;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    using Wide = std::conditional_t<Complex<T>, c128, double>;
    const int64_t n = this->n;
    auto product = math::Product::start<Wide>();
    for (int64_t i = 0; i < n; ++i) {
      const Wide pivot = this->factors[(index * n + i) * n + i];
      product = math::Product::step(product, this->pivots[index * n + i] == i ? pivot : -pivot);
    }
    determinants[index] = this->info[index] != 0 ? T(0) : static_cast<T>(math::Product::finish(product));
  }
};

}  // namespace weft::detail
