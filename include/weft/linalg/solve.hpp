// LU factorisation, linear systems, inverses and determinants, over any batch axes.
#pragma once

#include "weft/linalg/errors.hpp"
#include "weft/linalg/lapack.hpp"
#include "weft/linalg/library_repair.hpp"
#include "weft/linalg/matmul.hpp"
#include "weft/ops/generators.hpp"

#ifdef __CUDACC__
#include "weft/linalg/warp_lu.hpp"
#endif

namespace weft {

/// What `lu` gives for an array of matrices of rank `Rank`.
template <detail::DeviceTag Device, int Rank, Element T = float>
struct Lu {
  Tensor<Device, Rank, T> factors;                ///< U, and below it L without its diagonal of ones
  Tensor<Device, Rank - 1, std::int32_t> pivots;  ///< step i swapped the rows i and `pivots[i]`
  Tensor<Device, Rank - 2, std::int32_t> info;    ///< 0, or the first zero pivot, counting from 1
};

/// Asks `lu` to leave singular matrices to `info`, and so not to wait.
inline constexpr struct NoThrow {
} no_throw;

namespace detail {

template <class Build, class Device, int Rank, class T>
void require_regular(const char* operation, const Lu<Device, Rank, T>& lu, const Where& where) {
  linalg::check_info<Build>(operation, linalg::Failure::singular, window_of(lu.info), lu.factors.size(-1), where);
}

/// The work on contiguous arrays, whatever their ranks.
template <class Device, class T, class Build>
struct Solver {
  using Library = Lapack<Device>;
  using Pivot = Library::Pivot;
  using Matrices = Window<Device, 3, T>;

  static void factor(const Matrices& a, const Matrices& result, const Factored<T>& lu, const Where& where) {
    const int64_t count = a.shape[0], n = lu.n;
    const Factorise<T> work{lu, access(a, Intent::read, where)};
    if (count == 0 || !Library::is_faster(count, n)) {
      const Jobs jobs{count, n * n * n, choose_thread_group(Device{}, n), n * (n | 1) * int64_t{sizeof(T)}};
#ifdef __CUDACC__
      if constexpr (std::same_as<Device, gpu> && !Complex<T>) {
        if (n > 8 && n <= 16) return run_jobs<Build>(gpu{}, jobs, cuda::FactoriseInRegisters<T, 16>{work}, where);
        if (n > 16 && n <= 32) return run_jobs<Build>(gpu{}, jobs, cuda::FactoriseInRegisters<T, 32>{work}, where);
      }
#endif
      return run_jobs<Build>(Device{}, jobs, work, where);
    }
    const Matrices columns = by_columns(a, where);
    const auto pivots = temporary<Device, Pivot>(Shape{count * n}, where);
    Library::factorise(dtype_of<T>, count, lu.n, data(columns), data(pivots), lu.info, where);
    transpose(result, columns, where);
    run_jobs<Build>(Device{}, {count * n, n, choose_thread_group(Device{}, n)}, FindNanRows<T>{work}, where);
    run_block_jobs<Build>(Device{}, {count, n}, RepairFactors<T, Pivot>{work, data(pivots)}, where);
  }

  static void substitute(const Matrices& factors, const Factored<T>& lu, const Batch<1>& batch, const Matrices& x,
                         const Where& where) {
    if (x.numel() == 0) return;
    const int64_t n = lu.n, columns = x.shape[2];
    T* const sides = access(x, Intent::write, where);
    if (!Library::is_faster(batch.count, n) || columns > INT32_MAX) {
      const int width = choose_thread_group(Device{}, columns);
      const Jobs jobs{batch.count * ceil_div(columns, width), n * n, choose_thread_group(Device{}, n * width),
                      n * ((n | 1) + width) * int64_t{sizeof(T)}};
      return run_jobs<Build>(Device{}, jobs, Substitute<T>{lu, sides, columns, width, batch}, where);
    }
    const Matrices a = by_columns(factors, where), b = by_columns(x, where);
    const auto pivots = temporary<Device, Pivot>(Shape{a.shape[0] * n}, where);
    run_jobs<Build>(Device{}, {pivots.numel()}, ExportPivots<Pivot>{lu.pivots, data(pivots), lu.n}, where);
    Library::solve(dtype_of<T>, batch, lu.n, static_cast<int>(columns), data(a), data(pivots), data(b), where);
    const Jobs jobs{batch.count * ceil_div(columns, RepairSolutions<T>::columns_per_job), n,
                    choose_thread_group(Device{}, n)};
    run_jobs<Build>(Device{}, jobs, RepairSolutions<T>{lu, sides, data(b), columns, batch}, where);
    transpose(x, b, where);
  }

 private:
  template <int Rank, class U>
  static U* data(const Window<Device, Rank, U>& window) {
    return pointer_to<U>(window.source.layout.origin);
  }

  static void transpose(const Matrices& to, const Matrices& from, const Where& where) {
    Source source{from.source.storage, Source::live, from.source.layout.stretchable(from.shape)};
    std::swap(source.layout.strides[0], source.layout.strides[1]);
    copy_elements<Device, Build, T>(to.source, source, all_axes(to.shape), {}, where);
  }

  static Matrices by_columns(const Matrices& rows, const Where& where) {
    const Matrices columns = temporary<Device, T>(Shape{rows.shape[0], rows.shape[2], rows.shape[1]}, where);
    transpose(columns, rows, where);
    return columns;
  }
};

template <int Rank, int From>
Shape<Rank> leading(const Shape<From>& shape) {
  Shape<Rank> part;
  for (int axis = 0; axis < Rank; ++axis) part[axis] = shape[axis];
  return part;
}

template <class Device, int Rank, class T>
Window<Device, 3, T> one_batch_axis(const Window<Device, Rank, T>& window, const Where& where) {
  return window.reshaped(Shape{leading<Rank - 2>(window.shape).numel(), window.shape[-2], window.shape[-1]}, where);
}

template <class T, class Device, int Rank, class U>
Factored<T> factored(const Window<Device, 3, T>& factors, const Lu<Device, Rank, U>& lu, Intent intent,
                     const Where& where) {
  return {access(factors, intent, where), access(window_of(lu.pivots), intent, where),
          access(window_of(lu.info), intent, where), static_cast<int>(factors.shape[2])};
}

template <int Rank>
Shape<Rank> checked_square(const char* operation, const Shape<Rank>& shape, const Where& where) {
  if (shape[-1] != shape[-2])
    throw ShapeError(where, text(operation, ": the matrices of shape ", shape, " are not square"));
  return shape;
}

template <class Device, class T, int Rank>
Lu<Device, Rank, T> allocate_lu(const Shape<Rank>& shape, const Where& where) {
  return {{shape, uninitialized, where},
          {leading<Rank - 1>(shape), uninitialized, where},
          {leading<Rank - 2>(shape), uninitialized, where}};
}

template <class T, class Build, class A>
auto factorise(const char* operation, const A& a, const Where& where) {
  using Device = A::device_type;
  const auto call = EagerCall::begin<Build>(a);
  auto lu = allocate_lu<Device, T>(checked_square(operation, a.shape(where), where), where);
  const auto factors = one_batch_axis(window_of(lu.factors), where);
  Solver<Device, T, Build>::factor(one_batch_axis(contiguous_as<T, Build>(a, where), where), factors,
                                   factored(factors, lu, Intent::write, where), where);
  call.mark(window_of(lu.factors).source);
  return lu;
}

template <class T, class Build, class Device, int Rank, class U, class B>
auto substitute(const char* operation, const Lu<Device, Rank, U>& lu, const B& b, const Where& where) {
  const auto call = EagerCall::begin<Build>(lu.factors, b);
  const auto square = checked_square(operation, lu.factors.shape(), where);
  lu.info.expr().check(where);
  if (lu.pivots.shape() != leading<Rank - 1>(square) || lu.info.shape() != leading<Rank - 2>(square)) {
    throw ShapeError(where, text(operation, ": pivots of shape ", lu.pivots.shape(), " and info of shape ",
                                 lu.info.shape(), " do not belong to factors of shape ", square));
  }
  const auto sides = as_matrices<1>(b, where);
  const auto shape = conformed(operation, square, sides.shape(where), {square, b.shape(where)}, where);
  constexpr int rank = B::rank == 1 ? Rank - 1 : largest<Rank, B::rank>;
  Tensor<Device, rank, T> x(leading<rank>(shape), uninitialized, where);
  const auto destination = x.view();  // unlike a tensor, a view lets any axis of `b` broadcast
  initialize<Build>(destination, b, where);

  PerAxis matrices = all_axes(square);
  matrices[0] = matrices[1] = 1;
  const auto factors = one_batch_axis(contiguous_as<T, Build>(lu.factors, where), where);
  Solver<Device, T, Build>::substitute(factors, factored(factors, lu, Intent::read, where),
                                       Batch<1>(all_axes(shape), {contiguous_axes(matrices, 1)}),
                                       one_batch_axis(window_of(x).reshaped(shape, where), where), where);
  return call.finish(std::move(x));
}

/// The check comes last, so that the host waits only once all the work is queued.
template <class Build, class A, class B>
auto solve_checked(const char* operation, const A& a, const B& b, const Where& where) {
  const auto call = EagerCall::begin<Build, true>(a, b);
  const auto lu = factorise<CommonElement<A, B>, Build>(operation, a, where);
  auto x = substitute<CommonElement<A, B>, Build>(operation, lu, b, where);
  require_regular<Build>(operation, lu, where);
  return call.finish(std::move(x));
}

template <class Build, class Device, int Rank, class T>
auto determine(const Lu<Device, Rank, T>& lu, const Where& where) {
  const auto call = EagerCall::begin<Build>(lu.factors);
  Tensor<Device, Rank - 2, T> result(lu.info.shape(), uninitialized, where);
  const Determine<T> work{factored(one_batch_axis(window_of(lu.factors), where), lu, Intent::read, where),
                          access(window_of(result), Intent::write, where)};
  run_jobs<Build>(Device{}, {result.numel(), work.n}, work, where);
  return call.finish(std::move(result));
}

template <class A, class B>
inline constexpr bool solver_type = Inexact<CommonElement<A, B>> && !HalfFloat<CommonElement<A, B>>;

template <class Build, class A, class B>
concept SolverOperands = Algebraic<Build, solver_type<A, B>, (A::rank > 1 && B::rank > 0), A, B>;

/// Whether the matrices `A` and the right sides `B` suit a solver. If not, `refuse_solver` says why.
template <class Build, class A, class B = A>
concept Solvable = SolverOperands<Build, A, B> && Agree<RowExtent<A>, ColumnExtent<A>> &&
                   Conformable<A, decltype(as_matrices<1>(std::declval<B>(), {}))>;

template <class Build, class A, class B = A>
auto refuse_solver() {
  rule::extents_agree<!SolverOperands<Build, A, B>>();
  return refuse_algebra<Build, solver_type<A, B>, (A::rank > 1 && B::rank > 0), A, B>();
}

}  // namespace detail

/// Factors each square matrix with partial pivoting.
template <Expression A, class Build = detail::ThisBuild>
auto lu(const A& a, NoThrow, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Solvable<Build, A>)
    return detail::refuse_solver<Build, A>();
  else
    return detail::factorise<typename A::value_type, Build>("lu", a, where);
}

/// The same, but throws `SingularError` for the first singular matrix.
template <Expression A, class Build = detail::ThisBuild>
auto lu(const A& a, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Solvable<Build, A>) {
    return detail::refuse_solver<Build, A>();
  } else {
    const auto call = detail::EagerCall::begin<Build, true>(a);
    auto result = detail::factorise<typename A::value_type, Build>("lu", a, where);
    detail::require_regular<Build>("lu", result, where);
    call.mark(window_of(result.factors).source);
    return result;
  }
}

/// The `x` for which `matmul(a, x)` is `b`, which is (..., n, k) or one vector. It is NaN where `a` is singular.
template <class Device, int Rank, class T, Expression B, class Build = detail::ThisBuild>
auto solve(const Lu<Device, Rank, T>& a, const B& b, detail::Where where = detail::Where::current()) {
  using A = Tensor<Device, Rank, T>;
  if constexpr (!detail::Solvable<Build, A, B>)
    return detail::refuse_solver<Build, A, B>();
  else
    return detail::substitute<detail::CommonElement<A, B>, Build>("solve", a, b, where);
}

/// The same, but throws `SingularError` for the first singular matrix.
template <Expression A, Expression B, class Build = detail::ThisBuild>
auto solve(const A& a, const B& b, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Solvable<Build, A, B>)
    return detail::refuse_solver<Build, A, B>();
  else if constexpr (detail::Differentiable<A> || detail::Differentiable<B>)
    return track_solve(a.expr(), b.expr(), where);
  else
    return detail::solve_checked<Build>("solve", a, b, where);
}

template <Expression A, class Build = detail::ThisBuild>
auto inverse(const A& a, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Solvable<Build, A>) {
    return detail::refuse_solver<Build, A>();
  } else if constexpr (detail::Differentiable<A>) {
    return track_inverse(a.expr(), where);
  } else {
    const auto identity = eye<typename A::device_type, typename A::value_type>({a.size(-1, where), where});
    return detail::solve_checked<Build>("inverse", a, identity, where);
  }
}

/// 0 for a singular matrix.
template <Expression A, class Build = detail::ThisBuild>
auto det(const A& a, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Solvable<Build, A>)
    return detail::refuse_solver<Build, A>();
  else if constexpr (detail::Differentiable<A>)
    return track_determinant(a.expr(), where);
  else
    return detail::determine<Build>(detail::factorise<typename A::value_type, Build>("det", a, where), where);
}

}  // namespace weft
