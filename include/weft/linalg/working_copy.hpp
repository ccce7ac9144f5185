// The column-major copy that a decomposition overwrites, and the transfer of its results into tensors.
//
// No routine sees NaN or infinity, on which LAPACK and cuSOLVER may loop forever or return finite values. Such a matrix
// is replaced by an identity matrix, and its results by NaN.
#pragma once

#include "weft/linalg/library_decompositions.hpp"
#include "weft/linalg/matrix_scales.hpp"

namespace weft::detail::linalg {

/// A Hermitian matrix is read from its lower triangle, without the imaginary parts of its diagonal.
enum class Symmetry : bool { general, hermitian };

/// Whether a copy applies each matrix's scale. Normalised elements can be squared without overflow.
enum class Scaling : bool { disabled, enabled };

/// Generates the transpose of the working copy, so that its stores are contiguous.
template <class T>
struct ImportElement {
  MatrixBatch<T> source;
  const PartOf<T>* scales;
  Symmetry symmetry;
  Scaling scaling;

  WEFT_FN WEFT_INLINE T operator()(int64_t index, int64_t j, int64_t i) const {
    if (math::is_nan(scales[index])) return T(i == j ? 1 : 0);
    T value;
    if (symmetry == Symmetry::general || i > j)
      value = source[index].load(i, j);
    else
      value = i == j ? T(math::real_part(source[index](i, i))) : conjugate(source[index](j, i));
    return scaling == Scaling::enabled ? divide_by_real(value, scales[index]) : value;
  }
};

/// The scale and the status code of each matrix.
template <class Real>
struct BatchState {
  const Real* scales;
  int32_t* info;

  [[nodiscard]] WEFT_FN WEFT_INLINE bool has_result(int64_t index) const {
    return !math::is_nan(scales[index]) && info[index] == 0;
  }
};

template <class T>
struct ExportElement {
  MatrixBatch<T> source;
  BatchState<PartOf<T>> state;
  Scaling scaling;

  WEFT_FN WEFT_INLINE T operator()(int64_t index, int64_t row, int64_t column) const {
    if (!state.has_result(index)) return make_nan<T>();
    const T value = source[index].load(row, column);
    return scaling == Scaling::enabled ? multiply_by_real(value, state.scales[index]) : value;
  }
};

template <class Device, class T, class Build>
class WorkingCopy {
 public:
  using Real = PartOf<T>;

  /// Each matrix of the copy is padded with zeros to at least `min_column_count` columns.
  WorkingCopy(const char* operation, MatrixBatch<T> source, Symmetry symmetry, Scaling scaling,
              int64_t min_column_count, const Where& where)
      : operation_(operation),
        where_(where),
        buffer_(source.count, source.row_count, std::max(source.column_count, min_column_count), where),
        column_count_(source.column_count),
        info_(Shape{source.count}, where) {
    if (symmetry == Symmetry::hermitian) source = source.select_lower_triangle();
    scales_ = find_scales<Device, Build>(source, where);
    state_ = {access(scales_, Intent::read, where), access(window_of(info_), Intent::write, where)};
    fill_matrices<Device, Build>(buffer_.matrices.transpose(),
                                 ImportElement<T>{source, state_.scales, symmetry, scaling}, where);
  }

  [[nodiscard]] MatrixBatch<T> get_matrices() const { return buffer_.matrices.select_columns(column_count_); }
  [[nodiscard]] const BatchState<Real>& get_state() const { return state_; }

  /// Whether to call the device's library. If not, `run_for_each_matrix` runs weft's own routine.
  [[nodiscard]] bool uses_library() const {
    const MatrixBatch<T>& padded = buffer_.matrices;
    return padded.count > 0 && column_count_ > 0 &&
           is_library_faster(Device{}, padded.count, padded.row_count * padded.column_count);
  }

  [[nodiscard]] LibraryBatch get_library_batch() const {
    const MatrixBatch<T> a = get_matrices();
    if (std::max(a.row_count, a.column_count) > INT32_MAX) {
      throw ShapeError(where_, text(operation_, ": a matrix with an axis of size ",
                                    std::max(a.row_count, a.column_count), " exceeds LAPACK's 32-bit sizes"));
    }
    return {operation_, dtype_of<T>,     a.count,    static_cast<int>(a.row_count), static_cast<int>(a.column_count),
            a.data,     a.matrix_stride, state_.info};
  }

  /// Runs `job` with one thread for each matrix.
  template <class Job>
  void run_for_each_matrix(const Job& job) const {
    const MatrixBatch<T>& a = buffer_.matrices;
    run_jobs<Build>(Device{}, {a.count, a.matrix_stride * std::min(a.row_count, a.column_count)}, job, where_);
  }

  /// Copies a result, with NaN in every element of a matrix that has none.
  template <class U>
  void export_result(const MatrixBatch<U>& destination, const MatrixBatch<U>& source, Scaling scaling) const {
    fill_matrices<Device, Build>(destination, ExportElement<U>{source, state_, scaling}, where_);
  }

  /// Throws for the first nonzero status code. It waits, so it should follow all other work.
  void check_status(Failure failure) const {
    check_info<Build>(operation_, failure, window_of(info_), column_count_, where_);
  }

 private:
  const char* operation_;
  Where where_;
  ColumnMajorBuffer<Device, T> buffer_;
  int64_t column_count_;  ///< without the padding
  Tensor<Device, 1, int32_t> info_;
  Window<Device, 1, Real> scales_;
  BatchState<Real> state_{};
};

}  // namespace weft::detail::linalg
