// Householder QR of one small matrix on one thread, with the storage and the signs of LAPACK's geqrf and orgqr.
#pragma once

#include "weft/linalg/matrix_batch.hpp"

namespace weft::detail::linalg {

template <class T>
WEFT_FN WEFT_INLINE PartOf<T> get_squared_modulus(const T& x) {
  return math::real_part(conjugate(x) * x);
}

/// A Euclidean norm as `scale * scaled_norm`, so that no square underflows.
template <class Real>
struct FactoredNorm {
  Real scale, scaled_norm;
};

/// The norm of `column` of `a`, from `first_row` down.
template <class T>
WEFT_FN FactoredNorm<PartOf<T>> compute_column_norm(const MatrixBatch<T>& a, int64_t first_row, int64_t column) {
  PartOf<T> scale = 0, sum = 0;
  for (int64_t i = first_row; i < a.row_count; ++i) scale = math::maximum(scale, get_largest_part(a(i, column)));
  for (int64_t i = first_row; i < a.row_count && scale != 0; ++i)
    sum += get_squared_modulus(divide_by_real(a(i, column), scale));
  return {scale, math::sqrt(sum)};
}

/// Multiplies the columns after `k` by `I - tau v v^H`, where `v` is 1 in row `k`, and column `k` of `a` below that.
template <class T>
WEFT_FN void apply_reflector(const MatrixBatch<T>& a, int64_t k, T tau) {
  for (int64_t j = k + 1; j < a.column_count; ++j) {
    T projection = a(k, j);
    for (int64_t i = k + 1; i < a.row_count; ++i) projection = projection + conjugate(a(i, k)) * a(i, j);
    projection = projection * tau;
    a(k, j) = a(k, j) - projection;
    for (int64_t i = k + 1; i < a.row_count; ++i) a(i, j) = a(i, j) - a(i, k) * projection;
  }
}

/// Overwrites `a` with R, whose diagonal is real, and below it the reflectors. `tau` receives their coefficients.
template <class T>
WEFT_FN void compute_reflectors(const MatrixBatch<T>& a, T* tau) {
  for (int64_t k = 0; k < a.row_count && k < a.column_count; ++k) {
    bool is_reduced = a(k, k) == conjugate(a(k, k));
    for (int64_t i = k + 1; i < a.row_count && is_reduced; ++i) is_reduced = a(i, k) == T(0);
    tau[k] = T(0);
    if (is_reduced) continue;

    const FactoredNorm<PartOf<T>> norm = compute_column_norm(a, k, k);
    const T alpha = divide_by_real(a(k, k), norm.scale);
    const PartOf<T> beta = -math::copysign(norm.scaled_norm, math::real_part(alpha));
    const T normalizer = T(1) / (alpha - T(beta));
    tau[k] = divide_by_real(T(beta) - alpha, beta);
    a(k, k) = T(beta * norm.scale);
    for (int64_t i = k + 1; i < a.row_count; ++i) a(i, k) = divide_by_real(a(i, k), norm.scale) * normalizer;
    apply_reflector(a, k, conjugate(tau[k]));
  }
}

/// Overwrites `q`, whose first `reflector_count` columns come from `compute_reflectors`, with the columns of Q.
template <class T>
WEFT_FN void expand_reflectors(const MatrixBatch<T>& q, int64_t reflector_count, const T* tau) {
  for (int64_t k = q.column_count - 1; k >= 0; --k) {
    const bool has_reflector = k < reflector_count;
    if (has_reflector) apply_reflector(q, k, tau[k]);
    for (int64_t i = 0; i < q.row_count; ++i) q(i, k) = has_reflector && i > k ? T(0) - tau[k] * q(i, k) : T(0);
    q(k, k) = has_reflector ? T(1) - tau[k] : T(1);
  }
}

}  // namespace weft::detail::linalg
