// Least-squares solutions, pseudo-inverses and ranks, from an SVD without its negligible singular values.
#pragma once

#include <optional>

#include "weft/linalg/svd.hpp"

namespace weft {

struct RankOptions {
  /// Singular values up to `rtol` times the largest count as zero. For m x n matrices the default is max(m, n) times
  /// the machine epsilon, and for `lstsq` at most 2^-15.
  std::optional<double> rtol;
};

namespace detail::linalg {

/// Selects the singular values that count as nonzero.
template <class Real>
struct RankCutoff {
  MatrixBatch<Real> values;
  double rtol;

  [[nodiscard]] WEFT_FN WEFT_INLINE bool is_retained(int64_t index, int64_t k) const {
    return values[index](0, k) > rtol * values[index](0, 0);
  }
};

/// The Array API standard's default grows with the row count, and in `float` reaches 0.12 at a million rows, where it
/// would discard most of a regression. The rounding errors of singular values stay well below this limit.
inline constexpr double max_default_lstsq_rtol = 0x1p-15;

template <class Device, int Rank, class T>
double resolve_rtol(const char* operation, const RankOptions& options, const Window<Device, Rank, T>& a,
                    const Where& where, double max_default = math::highest<double>) {
  const auto size = static_cast<double>(std::max(a.shape[-2], a.shape[-1]));
  const double rtol = options.rtol.value_or(std::min(size * machine_epsilon<T>, max_default));
  if (!(rtol >= 0)) throw Error(where, text(operation, ": rtol must not be negative or NaN"));
  return rtol;
}

/// Generates the conjugate transpose of `source`, divided by the square root of its matrix's scale. Each factor of a
/// pseudo-inverse takes half of the scale, so that neither overflows where a solution does not.
template <class T>
struct PseudoinverseFactor {
  MatrixBatch<T> source;
  BatchState<PartOf<T>> state;
  RankCutoff<PartOf<T>> cutoff;
  bool divides_rows;  ///< by their singular values

  WEFT_FN WEFT_INLINE T operator()(int64_t index, int64_t row, int64_t column) const {
    if (!state.has_result(index)) return make_nan<T>();
    const T value = divide_by_real(conjugate(source[index].transpose()(row, column)), math::sqrt(state.scales[index]));
    if (!divides_rows) return value;
    return cutoff.is_retained(index, row) ? divide_by_real(value, cutoff.values[index](0, row)) : T(0);
  }
};

/// Returns `multiply(V, diag(1 / S) U^H)`, whose operands are views with the batch axes of `a`.
template <class Build, class Device, int Rank, class T, class Multiply>
auto apply_pseudoinverse(const char* operation, const Window<Device, Rank, T>& a, double rtol, const Where& where,
                         const Multiply& multiply) {
  const MatrixBatch<T> matrices = access_matrices(a, Intent::read, where);
  const NormalizedSvd<Device, T, Build> svd(operation, matrices, SingularVectors::reduced, where);
  const auto make_factor = [&](const MatrixBatch<T>& source, bool divides_rows) {
    const auto factor =
        temporary<Device, T>(replace_matrix_axes(a.shape, source.column_count, source.row_count), where);
    fill_matrices<Device, Build>(
        access_matrices(factor, Intent::write, where),
        PseudoinverseFactor<T>{source, svd.get_working_copy().get_state(), {svd.get_values(), rtol}, divides_rows},
        where);
    return View<Device, Rank, T>(factor);
  };
  auto result = multiply(make_factor(svd.get_vh(), false), make_factor(svd.get_u(), true));
  svd.get_working_copy().check_status(Failure::not_converged);
  return result;
}

/// A job for each matrix.
template <class Real>
struct CountRank {
  BatchState<Real> state;
  RankCutoff<Real> cutoff;
  int64_t* ranks;
  int32_t* is_non_finite;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    int64_t rank = 0;
    while (state.has_result(index) && rank < cutoff.values.column_count && cutoff.is_retained(index, rank)) ++rank;
    ranks[index] = rank;
    is_non_finite[index] = math::is_nan(state.scales[index]) ? 1 : 0;
  }
};

template <class Build, class Device, class T>
void compute_ranks(const MatrixBatch<T>& a, const Window<Device, 1, int64_t>& ranks, double rtol, const Where& where) {
  constexpr const char* operation = "matrix_rank";
  const NormalizedSvd<Device, T, Build> svd(operation, a, SingularVectors::none, where);
  const auto is_non_finite = temporary<Device, int32_t>(Shape{a.count}, where);
  const CountRank<PartOf<T>> job{svd.get_working_copy().get_state(),
                                 {svd.get_values(), rtol},
                                 access(ranks, Intent::write, where),
                                 access(is_non_finite, Intent::write, where)};
  run_jobs<Build>(Device{}, {a.count, svd.get_values().column_count}, job, where);
  check_info<Build>(operation, Failure::not_finite, is_non_finite, 0, where);
  svd.get_working_copy().check_status(Failure::not_converged);
}

/// Whether the matrices `A` and the right sides `B` suit `lstsq`. If not, `refuse_solver` says why.
template <class Build, class A, class B>
concept LeastSquaresOperands =
    SolverOperands<Build, A, B> &&
    Conformable<decltype(transpose(std::declval<A>().expr())), decltype(as_matrices<1>(std::declval<B>(), {}))>;

}  // namespace detail::linalg

/// The `x` of least norm among those that minimise the norm of `matmul(a, x) - b`. `a` is (..., m, n) of any rank, and
/// `b` is (..., m, k) or one vector.
template <Expression A, Expression B, class Build = detail::ThisBuild>
auto lstsq(const A& a, const B& b, RankOptions options = {}, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!linalg::LeastSquaresOperands<Build, A, B>) {
    return refuse_solver<Build, A, B>();
  } else {
    using Device = A::device_type;
    using T = CommonElement<A, B>;
    const auto call = EagerCall::begin<Build, true>(a, b);
    const auto a_shape = a.shape(where);
    const auto b_shape = as_matrices<1>(b, where).shape(where);
    const auto shape = conformed("lstsq", linalg::replace_matrix_axes(a_shape, a_shape[-1], a_shape[-2]), b_shape,
                                 {a_shape, b.shape(where)}, where);
    const auto matrices = contiguous_as<T, Build>(a, where);
    const View<Device, largest<B::rank, 2>, T> sides(contiguous_as<T, Build>(b, where).reshaped(b_shape, where));
    const double rtol = linalg::resolve_rtol("lstsq", options, matrices, where, linalg::max_default_lstsq_rtol);
    // Forming the pseudo-inverse first would multiply the residual by the condition number.
    return call.finish(
        linalg::apply_pseudoinverse<Build>("lstsq", matrices, rtol, where, [&](const auto& left, const auto& right) {
          constexpr int rank = B::rank == 1 ? A::rank - 1 : largest<A::rank, B::rank>;
          Tensor<Device, rank, T> x(leading<rank>(shape), uninitialized, where);
          const View<Device, largest<A::rank, B::rank>, T> destination(window_of(x).reshaped(shape, where));
          initialize<Build>(destination, matmul(left, matmul(right, sides, where), where), where);
          return x;
        }));
  }
}

/// The Moore-Penrose pseudo-inverses, of shape (..., n, m).
template <Expression A, class Build = detail::ThisBuild>
auto pinv(const A& a, RankOptions options = {}, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!SolverOperands<Build, A, A>) {
    return refuse_solver<Build, A>();
  } else {
    const auto call = EagerCall::begin<Build, true>(a);
    const auto input = contiguous_as<typename A::value_type, Build>(a, where);
    return call.finish(linalg::apply_pseudoinverse<Build>(
        "pinv", input, linalg::resolve_rtol("pinv", options, input, where), where,
        [&](const auto& left, const auto& right) { return eval(matmul(left, right, where), where); }));
  }
}

/// The number of singular values above the tolerance, as `int64_t`. No integer can stand for NaN, so it throws
/// `LinalgError` for the first matrix that has a NaN or infinite element.
template <Expression A, class Build = detail::ThisBuild>
auto matrix_rank(const A& a, RankOptions options = {}, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!SolverOperands<Build, A, A>) {
    return refuse_solver<Build, A>();
  } else {
    using Device = A::device_type;
    const auto call = EagerCall::begin<Build, true>(a);
    const auto input = contiguous_as<typename A::value_type, Build>(a, where);
    Tensor<Device, A::rank - 2, int64_t> ranks(leading<A::rank - 2>(input.shape), uninitialized, where);
    linalg::compute_ranks<Build>(linalg::access_matrices(input, Intent::read, where),
                                 window_of(ranks).reshaped(Shape{ranks.numel()}, where),
                                 linalg::resolve_rtol("matrix_rank", options, input, where), where);
    return call.finish(std::move(ranks));
  }
}

}  // namespace weft
