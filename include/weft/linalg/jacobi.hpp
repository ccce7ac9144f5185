// Cyclic Jacobi methods for the eigenvalues and singular values of one small matrix on one thread. The matrix must be
// normalised as by `find_scales`, so that sums of squares neither overflow nor vanish.
#pragma once

#include "weft/linalg/householder.hpp"

namespace weft::detail::linalg {

/// Convergence is quadratic, and usually takes under 10 sweeps.
inline constexpr int max_jacobi_sweep_count = 60;

/// The unitary `J = [[cosine, sine], [-conj(sine), cosine]]` for which `J^H [[alpha, gamma], [conj(gamma), beta]] J` is
/// `diag(alpha - shift, beta + shift)`. `gamma` must not be zero.
template <class T>
struct JacobiRotation {
  using Real = PartOf<T>;

  WEFT_FN WEFT_INLINE JacobiRotation(Real alpha, Real beta, T gamma) {
    const Real modulus = math::fabs(gamma), cotangent_2x = (beta - alpha) / (2 * modulus);
    const Real tangent = math::copysign(Real(1), cotangent_2x) /
                         (math::fabs(cotangent_2x) + math::sqrt(1 + cotangent_2x * cotangent_2x));
    cosine = 1 / math::sqrt(1 + tangent * tangent);
    sine = multiply_by_real(divide_by_real(gamma, modulus), tangent * cosine);
    shift = tangent * modulus;
  }

  /// Multiplies columns `p` and `q` of `a` by `J`.
  WEFT_FN WEFT_INLINE void rotate_columns(const MatrixBatch<T>& a, int64_t p, int64_t q) const {
    for (int64_t i = 0; i < a.row_count; ++i) {
      const T x = a(i, p), y = a(i, q);
      a(i, p) = multiply_by_real(x, cosine) - conjugate(sine) * y;
      a(i, q) = multiply_by_real(y, cosine) + sine * x;
    }
  }

  Real cosine, shift;
  T sine;
};

template <class T>
WEFT_FN WEFT_INLINE PartOf<T> compute_squared_frobenius_norm(const MatrixBatch<T>& a) {
  PartOf<T> sum = 0;
  for (int64_t j = 0; j < a.column_count; ++j) {
    for (int64_t i = 0; i < a.row_count; ++i) sum += get_squared_modulus(a(i, j));
  }
  return sum;
}

/// Sets `vectors` to the identity, and calls `rotate(p, q)` for each pair of its columns until a whole sweep returns
/// false. Returns whether that happened. `vectors` has no rows if it is not needed.
template <class T, class Rotate>
WEFT_FN WEFT_INLINE bool run_sweeps(const MatrixBatch<T>& vectors, const Rotate& rotate) {
  for (int64_t j = 0; j < vectors.column_count; ++j) {
    for (int64_t i = 0; i < vectors.row_count; ++i) vectors(i, j) = T(i == j ? 1 : 0);
  }
  for (int sweep = 0; sweep < max_jacobi_sweep_count; ++sweep) {
    bool rotated = false;
    for (int64_t p = 0; p < vectors.column_count; ++p) {
      for (int64_t q = p + 1; q < vectors.column_count; ++q) rotated |= rotate(p, q);
    }
    if (!rotated) return true;
  }
  return false;
}

/// Sorts `values` by selection, and permutes the columns of `a` and `b` with them.
template <class T>
WEFT_FN void sort_columns(PartOf<T>* values, bool descending, const MatrixBatch<T>& a, const MatrixBatch<T>& b) {
  for (int64_t p = 0; p < a.column_count; ++p) {
    int64_t best = p;
    for (int64_t q = p + 1; q < a.column_count; ++q) {
      if (descending ? values[q] > values[best] : values[q] < values[best]) best = q;
    }
    if (best == p) continue;
    exchange(values[p], values[best]);
    for (int64_t i = 0; i < a.row_count; ++i) exchange(a(i, p), a(i, best));
    for (int64_t i = 0; i < b.row_count; ++i) exchange(b(i, p), b(i, best));
  }
}

/// Two-sided Jacobi on the Hermitian `a`, which it overwrites. Returns whether it converged.
template <class T>
WEFT_FN bool compute_jacobi_eigh(const MatrixBatch<T>& a, PartOf<T>* values, const MatrixBatch<T>& vectors) {
  using Real = PartOf<T>;
  constexpr Real epsilon = machine_epsilon<T>;
  // Beside a zero on the diagonal, the relative test alone would iterate until the element underflows.
  const Real negligible = epsilon * epsilon * math::sqrt(compute_squared_frobenius_norm(a));
  const bool converged = run_sweeps(vectors, [&](int64_t p, int64_t q) {
    const Real alpha = math::real_part(a(p, p)), beta = math::real_part(a(q, q)), size = math::magnitude(a(p, q));
    if (size <= negligible || size <= epsilon * math::sqrt(math::fabs(alpha * beta))) return false;
    const JacobiRotation<T> rotation(alpha, beta, a(p, q));
    rotation.rotate_columns(a, p, q);
    rotation.rotate_columns(vectors, p, q);
    for (int64_t i = 0; i < a.row_count; ++i) a(p, i) = conjugate(a(i, p)), a(q, i) = conjugate(a(i, q));
    a(p, p) = T(alpha - rotation.shift), a(q, q) = T(beta + rotation.shift);
    a(p, q) = a(q, p) = T(0);
    return true;
  });
  for (int64_t i = 0; i < a.row_count; ++i) values[i] = math::real_part(a(i, i));
  sort_columns(values, false, vectors, MatrixBatch<T>{});
  return converged;
}

/// One-sided Jacobi: overwrites `a`, which must not be wide, with `U diag(values)`, and stores V in `v`. Returns
/// whether it converged.
template <class T>
WEFT_FN bool orthogonalize_columns(const MatrixBatch<T>& a, PartOf<T>* values, const MatrixBatch<T>& v) {
  using Real = PartOf<T>;
  constexpr Real epsilon = machine_epsilon<T>;
  // The rounding error of a dot product, relative to the norms of its operands.
  const Real tolerance = 2 * epsilon * math::sqrt(static_cast<Real>(a.row_count));
  // A column of rounding errors may lie in the span of the others, and would shrink until it underflows.
  const Real negligible = epsilon * epsilon / 256 * compute_squared_frobenius_norm(a);
  const bool converged = run_sweeps(v, [&](int64_t p, int64_t q) {
    Real alpha = 0, beta = 0;
    T gamma(0);
    for (int64_t i = 0; i < a.row_count; ++i) {
      alpha += get_squared_modulus(a(i, p)), beta += get_squared_modulus(a(i, q));
      gamma = gamma + conjugate(a(i, p)) * a(i, q);
    }
    if (alpha <= negligible || beta <= negligible) return false;
    if (math::magnitude(gamma) <= tolerance * math::sqrt(alpha) * math::sqrt(beta)) return false;
    const JacobiRotation<T> rotation(alpha, beta, gamma);
    rotation.rotate_columns(a, p, q);
    rotation.rotate_columns(v, p, q);
    return true;
  });
  for (int64_t j = 0; j < a.column_count; ++j) {
    const FactoredNorm<Real> norm = compute_column_norm(a, 0, j);
    values[j] = norm.scale * norm.scaled_norm;
  }
  sort_columns(values, true, a, v);
  return converged;
}

/// The SVD of `a`, which it overwrites, and which must not be wide. `u` and `vh` have no columns if only the values are
/// needed. `tau` is a workspace of one element for each column. Returns whether it converged.
template <class T>
WEFT_FN bool compute_jacobi_svd(const MatrixBatch<T>& a, PartOf<T>* values, const MatrixBatch<T>& u,
                                const MatrixBatch<T>& vh, T* tau) {
  const int64_t n = a.column_count;
  const bool converged = orthogonalize_columns(a, values, vh.transpose());
  if (u.column_count == 0) return converged;

  // The columns are orthogonal, so their R is diagonal. Unlike dividing them by their norms, QR gives an orthonormal U
  // also where a singular value is zero.
  compute_reflectors(a, tau);
  for (int64_t j = 0; j < n; ++j) {
    const PartOf<T> sign = math::real_part(a(j, j)) < 0 ? -1 : 1;
    for (int64_t i = 0; i < n; ++i) vh(j, i) = multiply_by_real(conjugate(vh(j, i)), sign);
    for (int64_t i = j + 1; i < a.row_count; ++i) u(i, j) = a(i, j);
  }
  expand_reflectors(u, n, tau);
  return converged;
}

}  // namespace weft::detail::linalg
