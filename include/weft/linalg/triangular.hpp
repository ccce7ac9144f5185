// Triangular systems, solved as LU factorisations whose L is the identity. They so share the substitution of `solve`,
// with its handling of subnormal pivots, and need no cuBLAS.
#pragma once

#include "weft/linalg/matrix_scales.hpp"

namespace weft {

struct SolveTriangularOptions {
  bool lower = false;          ///< Reads the lower triangle instead of the upper one.
  bool unit_diagonal = false;  ///< Takes the diagonal to be ones, and does not read it.
};

namespace detail::linalg {

/// Generates the factors U. Reversing the rows and the columns of a lower triangle makes it an upper one.
template <class T>
struct TriangularFactors {
  MatrixBatch<T> triangles;
  const PartOf<T>* scales;
  SolveTriangularOptions options;

  WEFT_FN WEFT_INLINE T operator()(int64_t index, int64_t row, int64_t column) const {
    const int64_t last = triangles.row_count - 1;
    if (math::is_nan(scales[index])) return make_nan<T>();
    if (options.unit_diagonal && row == column) return T(1);
    return options.lower ? triangles[index].load(last - row, last - column) : triangles[index].load(row, column);
  }
};

/// A job for each matrix, which stores its `info` and its pivots. For a lower triangle they reverse the right side.
template <class T>
struct SetTriangularPivots : Factored<T> {
  bool lower;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    const int64_t n = this->n;
    int64_t first_zero = 0;
    for (int64_t i = n - 1; i >= 0; --i) {
      const int64_t row = lower ? n - 1 - i : i;
      if (this->factors[(index * n + row) * n + row] == T(0)) first_zero = i + 1;
      this->pivots[index * n + i] = static_cast<int32_t>(math::maximum(i, row));
    }
    this->info[index] = static_cast<int32_t>(first_zero);
  }
};

template <class T>
struct ReversedRows {
  MatrixBatch<T> source;

  WEFT_FN WEFT_INLINE T operator()(int64_t index, int64_t row, int64_t column) const {
    return source[index](source.row_count - 1 - row, column);
  }
};

template <class Build, class Device, int Rank, class T>
Lu<Device, Rank, T> convert_triangles_to_lu(const Window<Device, Rank, T>& a, SolveTriangularOptions options,
                                            const Where& where) {
  auto lu = allocate_lu<Device, T>(checked_square("solve_triangular", a.shape, where), where);
  const MatrixBatch<T> matrices = access_matrices(a, Intent::read, where);
  const int64_t offset = options.unit_diagonal ? 1 : 0;
  const MatrixBatch<T> triangles =
      options.lower ? matrices.select_lower_triangle(-offset) : matrices.select_upper_triangle(offset);
  const auto scales = find_scales<Device, Build>(triangles, where);
  fill_matrices<Device, Build>(access_matrices(window_of(lu.factors), Intent::write, where),
                               TriangularFactors<T>{triangles, access(scales, Intent::read, where), options}, where);
  const SetTriangularPivots<T> job{factored(one_batch_axis(window_of(lu.factors), where), lu, Intent::write, where),
                                   options.lower};
  run_jobs<Build>(Device{}, {matrices.count, matrices.row_count}, job, where);
  return lu;
}

template <class Build, bool IsVector, class Device, int Rank, class T>
Tensor<Device, Rank, T> reverse_rows(const Tensor<Device, Rank, T>& x, const Where& where) {
  const auto access_solutions = [&](const Window<Device, Rank, T>& window, Intent intent) {
    if constexpr (IsVector)
      return access_vectors(window, intent, where).transpose();
    else
      return access_matrices(window, intent, where);
  };
  Tensor<Device, Rank, T> result(x.shape(), uninitialized, where);
  fill_matrices<Device, Build>(access_solutions(window_of(result), Intent::write),
                               ReversedRows<T>{access_solutions(window_of(x), Intent::read)}, where);
  return result;
}

}  // namespace detail::linalg

/// The `x` for which `matmul(t, x)` is `b`, where `t` is the upper or lower triangle of `a`, and `b` is (..., n, k) or
/// one vector. It throws `SingularError` for the first matrix with a zero on its diagonal.
template <Expression A, Expression B, class Build = detail::ThisBuild>
auto solve_triangular(const A& a, const B& b, SolveTriangularOptions options = {},
                      detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!Solvable<Build, A, B>) {
    return refuse_solver<Build, A, B>();
  } else {
    using T = CommonElement<A, B>;
    const auto call = EagerCall::begin<Build, true>(a, b);
    const auto lu = linalg::convert_triangles_to_lu<Build>(contiguous_as<T, Build>(a, where), options, where);
    auto x = substitute<T, Build>("solve_triangular", lu, b, where);
    auto result = options.lower ? linalg::reverse_rows<Build, B::rank == 1>(x, where) : std::move(x);
    require_regular<Build>("solve_triangular", lu, where);
    return call.finish(std::move(result));
  }
}

}  // namespace weft
