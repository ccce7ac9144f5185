// A strided view of a batch of matrices for use in jobs, and the tiled loops that fill and scan one on either device.
#pragma once

#include "weft/linalg/solve.hpp"
#include "weft/ops/complex.hpp"

namespace weft::detail::linalg {

template <class T>
WEFT_FN WEFT_INLINE T conjugate(const T& x) {
  return math::Conjugate{}(x);
}

/// `x * factor`, without the two products by zero that a complex `factor` would add.
template <class T>
WEFT_FN WEFT_INLINE T multiply_by_real(const T& x, PartOf<T> factor) {
  if constexpr (Complex<T>)
    return {x.re * factor, x.im * factor};
  else
    return x * factor;
}

/// `x / divisor`, which is finite also where the reciprocal of `divisor` overflows.
template <class T>
WEFT_FN WEFT_INLINE T divide_by_real(const T& x, PartOf<T> divisor) {
  if constexpr (Complex<T>)
    return {x.re / divisor, x.im / divisor};
  else
    return x / divisor;
}

/// The larger absolute value of the parts of `x`, or NaN if either is NaN.
template <class T>
WEFT_FN WEFT_INLINE PartOf<T> get_largest_part(const T& x) {
  if constexpr (Complex<T>)
    return math::maximum(math::fabs(x.re), math::fabs(x.im));
  else
    return math::fabs(x);
}

template <class T>
inline constexpr PartOf<T> machine_epsilon = std::numeric_limits<PartOf<T>>::epsilon();

/// It owns no memory. Strides count elements.
template <class T>
struct MatrixBatch {
  T* data = nullptr;
  int64_t count = 0, row_count = 0, column_count = 0;
  int64_t matrix_stride = 0, row_stride = 0, column_stride = 0;
  /// The band of values of `column - row` in which `load` reads memory.
  int64_t first_diagonal = -INT64_MAX, last_diagonal = INT64_MAX;

  /// An element of the first matrix.
  WEFT_FN WEFT_INLINE T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }

  /// Zero outside the band, and beyond the last column.
  [[nodiscard]] WEFT_FN WEFT_INLINE T load(int64_t row, int64_t column) const {
    const bool stored = column < column_count && column - row >= first_diagonal && column - row <= last_diagonal;
    return stored ? (*this)(row, column) : T(0);
  }

  /// The batch of matrix `index` alone.
  WEFT_FN WEFT_INLINE MatrixBatch operator[](int64_t index) const {
    MatrixBatch result = *this;
    result.data += index * matrix_stride, result.count = 1;
    return result;
  }

  [[nodiscard]] WEFT_FN WEFT_INLINE MatrixBatch transpose() const {
    return {data,          count,      column_count,   row_count,      matrix_stride,
            column_stride, row_stride, -last_diagonal, -first_diagonal};
  }

  [[nodiscard]] MatrixBatch select_lower_triangle(int64_t diagonal = 0) const {
    MatrixBatch result = *this;
    result.last_diagonal = diagonal;
    return result;
  }

  [[nodiscard]] MatrixBatch select_upper_triangle(int64_t diagonal = 0) const {
    return transpose().select_lower_triangle(-diagonal).transpose();
  }

  [[nodiscard]] WEFT_FN WEFT_INLINE MatrixBatch select_columns(int64_t leading_count) const {
    MatrixBatch result = *this;
    result.column_count = leading_count;
    return result;
  }
};

/// The matrices of a contiguous `window`, with the current stream ordered for this use of them.
template <class Device, int Rank, class T>
MatrixBatch<T> access_matrices(const Window<Device, Rank, T>& window, Intent intent, const Where& where) {
  const int64_t m = window.shape[-2], n = window.shape[-1];
  return {access(window, intent, where), leading<Rank - 2>(window.shape).numel(), m, n, m * n, n, 1};
}

/// The same for vectors, each as a matrix of one row.
template <class Device, int Rank, class T>
MatrixBatch<T> access_vectors(const Window<Device, Rank, T>& window, Intent intent, const Where& where) {
  const int64_t n = window.shape[-1];
  return {access(window, intent, where), leading<Rank - 1>(window.shape).numel(), 1, n, n, n, 1};
}

/// The batch axes of the matrices of `shape`, followed by `sizes`.
template <int Rank, std::integral... Integers>
auto replace_matrix_axes(const Shape<Rank>& shape, Integers... sizes) {
  auto result = leading<Rank - 2 + static_cast<int>(sizeof...(sizes))>(shape);
  int axis = Rank - 2;
  ((result[axis++] = sizes), ...);
  return result;
}

/// A temporary batch of column-major matrices, as the libraries take them. One column of padding follows the last
/// matrix, because the complex gemv of OpenBLAS 0.3.21 reads one stride beyond a row that LAPACK passes as its vector.
template <class Device, class T>
struct ColumnMajorBuffer {
  ColumnMajorBuffer(int64_t count, int64_t row_count, int64_t column_count, const Where& where) {
    const int64_t element_count = Shape<3>{{count, where}, row_count, column_count}.numel();
    window = temporary<Device, T>(Shape{element_count + (element_count > 0 ? row_count : 0)}, where);
    matrices = {
        access(window, Intent::write, where), count, row_count, column_count, row_count * column_count, 1, row_count};
  }

  Window<Device, 1, T> window;
  MatrixBatch<T> matrices;
};

/// Divides a batch into square tiles, one for each job, so that a transposition stays in the L1 cache.
class Tiling {
 public:
  template <class T>
  explicit Tiling(const MatrixBatch<T>& matrices)
      : count_(matrices.count),
        row_count_(matrices.row_count),
        column_count_(matrices.column_count),
        tiles_per_row_(ceil_div(column_count_, tile_size)),
        tiles_per_matrix_(tiles_per_row_ * ceil_div(row_count_, tile_size)) {}

  [[nodiscard]] int64_t get_tiles_per_matrix() const { return tiles_per_matrix_; }

  template <class Device>
  [[nodiscard]] Jobs get_jobs(Device) const {
    const int64_t width = std::min(column_count_, tile_size);
    return {count_ * tiles_per_matrix_, width * std::min(row_count_, tile_size), choose_thread_group(Device{}, width)};
  }

  /// Calls `visit(matrix_index, row, column)` for this lane's elements of `tile`.
  template <class Visitor>
  WEFT_FN WEFT_INLINE void visit_tile(const ThreadGroup& thread_group, int64_t tile, const Visitor& visit) const {
    int64_t index = tile, top = 0, left = 0;
    if (tiles_per_matrix_ > 1) {
      index = tile / tiles_per_matrix_;
      top = tile % tiles_per_matrix_ / tiles_per_row_ * tile_size;
      left = tile % tiles_per_row_ * tile_size;
    }
    const int64_t bottom = math::minimum(top + tile_size, row_count_);
    const int64_t right = math::minimum(left + tile_size, column_count_);
    for (int64_t row = top; row < bottom; ++row) {
      for (int64_t column = left + thread_group.lane; column < right; column += thread_group.size)
        visit(index, row, column);
    }
  }

 private:
  static constexpr int64_t tile_size = 32;  ///< one warp's coalesced access

  int64_t count_, row_count_, column_count_, tiles_per_row_, tiles_per_matrix_;
};

template <class T, class Generator>
struct FillTile {
  Tiling tiling;
  MatrixBatch<T> destination;
  Generator generator;

  WEFT_FN void operator()(const ThreadGroup& thread_group, int64_t tile, const char*) const {
    tiling.visit_tile(thread_group, tile, [this](int64_t index, int64_t row, int64_t column) {
      destination[index](row, column) = generator(index, row, column);
    });
  }
};

/// Stores `generator(matrix_index, row, column)` in every element of `destination`, which should be row-major.
template <class Device, class Build, class T, class Generator>
void fill_matrices(const MatrixBatch<T>& destination, const Generator& generator, const Where& where) {
  const Tiling tiling(destination);
  run_jobs<Build>(Device{}, tiling.get_jobs(Device{}), FillTile<T, Generator>{tiling, destination, generator}, where);
}

}  // namespace weft::detail::linalg
