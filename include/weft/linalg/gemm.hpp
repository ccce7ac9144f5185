// A batch of matrix products as addresses and strides, which is all that a back end sees.
#pragma once

#include "weft/core/dtype.hpp"
#include "weft/linalg/batch.hpp"

namespace weft::detail {

enum class Activation : char { none, relu, gelu_tanh };

/// Whether this thread is inside a `TensorCoreScope`.
WEFT_PROCESS_WIDE inline constinit thread_local bool tensor_cores = false;

/// Where products go, and what is done to them on the way: `to = activation(alpha * a * b + beta * to + bias)`.
struct Output {
  Source to;
  int bytes;      ///< of an element of `to` and of `bias`
  Source bias{};  ///< none, if it has no storage
  c128 alpha = 1;
  c128 beta = 0;  ///< if 0, `to` is not read
  Activation activation = Activation::none;
};

/// One matrix's sizes, and its strides in elements.
struct Matrix {
  int64_t rows, columns, row_stride, column_stride;

  [[nodiscard]] Matrix transposed() const { return {columns, rows, column_stride, row_stride}; }

  /// Whether BLAS can take this as rows of adjacent elements.
  [[nodiscard]] bool row_major() const {
    return (columns == 1 || column_stride == 1) && (rows == 1 || (row_stride >= columns && row_stride <= INT32_MAX));
  }

  /// BLAS's leading dimension.
  [[nodiscard]] int64_t leading() const {
    const Matrix stored = row_major() ? *this : transposed();
    return stored.rows == 1 ? stored.columns : stored.row_stride;
  }
};

struct Gemm {
  enum Array : char { a, b, c, bias };

  /// `shape` is the result's. The addresses of `a` and `b` are left to fill in.
  Gemm(const PerAxis& shape, int64_t k, const std::array<Layout, 2>& factors, int factor_bytes, const Output& output);

  /// Whether BLAS can take an array as it lies.
  [[nodiscard]] bool regular(Array array) const;

  /// The same work with `c` in row-major order, and as a row if it is a vector.
  [[nodiscard]] Gemm by_rows() const;

  [[nodiscard]] WEFT_FN bool biased() const { return addresses[bias] != 0; }

  Batch<4> batch;
  Matrix matrices[4]{};
  // NOLINTBEGIN(modernize-use-default-member-init): they come from the constructor's arguments
  int64_t addresses[4];
  int bytes[4];
  // NOLINTEND(modernize-use-default-member-init)
  c128 alpha, beta;
  Activation activation;

 private:
  /// Matrices that follow one another and share `b` are one taller matrix.
  void stack_rows();
};

/// Selects among a library's four variants of a routine by element type.
template <class Routine>
Routine select_routine(Dtype type, Routine for_float, Routine for_double, Routine for_c64, Routine for_c128) {
  if (type.kind == Dtype::complex) return type.bytes == sizeof(c64) ? for_c64 : for_c128;
  return type.bytes == sizeof(float) ? for_float : for_double;
}

/// A device's matrix products of factors with elements `T`. It has:
///   `Factor`, the type that it wants the factors in;
///   `takes_any_strides(gemm, where)`: if not, irregular factors are copied first;
///   `accepts(gemm, where)`, which must hold for a plain product into contiguous elements of type `Computed<T>`;
///   `run(gemm, where)`, which returns false, having done nothing, if its library refuses.
template <class Device, class T, class Build>
struct Multiplier;

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/linalg/impl/gemm.hpp"
#endif
