// The products of vectors, and the trace. They are expressions, and need no BLAS.
#pragma once

#include "weft/ops/complex.hpp"
#include "weft/ops/joining.hpp"
#include "weft/ops/reductions.hpp"

namespace weft {
namespace detail {

/// Whether `Axis` is one axis of both operands after they broadcast. If not, `refuse_common_axis` says why.
template <class A, class B, int Axis>
concept HasCommonAxis = HasAxes<A, Axis> && HasAxes<B, Axis> && (Axis < 0 || A::rank == B::rank);

template <class A, class B, int Axis>
auto refuse_common_axis() {
  if constexpr (!HasAxes<A, Axis>) {
    return refuse_axes<A, Axis>();
  } else if constexpr (!HasAxes<B, Axis>) {
    return refuse_axes<B, Axis>();
  } else {
    rule::rank_matches<HasCommonAxis<A, B, Axis>>();
    return Invalid{};
  }
}

[[noreturn]] void throw_vector_size_error(const char* operation, const char* expected, int axis, Sizes a_shape,
                                          Sizes b_shape, const Where& where);

}  // namespace detail

/// The matrix of `a[i] * b[j]`, for two vectors.
template <Expression A, Expression B>
auto outer(A&& a, B&& b, detail::Where where = detail::Where::current()) {
  if constexpr (detail::Plain<A>::rank != 1 || detail::Plain<B>::rank != 1) {
    detail::rule::rank_matches<!detail::Valid<detail::Plain<A>, detail::Plain<B>>>();
    return detail::Invalid{};
  } else {
    return unsqueeze<1>(std::forward<A>(a), where) * unsqueeze<0>(std::forward<B>(b), where);
  }
}

/// The sum of `conj(a) * b` along an axis, which must have one size in both. The other axes broadcast.
template <int Axis = -1, Expression A, Expression B>
auto vecdot(A&& a, B&& b, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasCommonAxis<detail::Plain<A>, detail::Plain<B>, Axis>) {
    return detail::refuse_common_axis<detail::Plain<A>, detail::Plain<B>, Axis>();
  } else {
    if (a.size(Axis, where) != b.size(Axis, where))
      detail::throw_vector_size_error("vecdot", "equal sizes", Axis, a.shape(where), b.shape(where), where);
    if constexpr (detail::Complex<typename detail::Plain<A>::value_type>)
      return sum<Axis>(conj(std::forward<A>(a)) * std::forward<B>(b), detail::DropDims{}, where);
    else
      return sum<Axis>(std::forward<A>(a) * std::forward<B>(b), detail::DropDims{}, where);
  }
}

/// The cross product along an axis, which must have size 3 in both operands. The other axes broadcast.
template <int Axis = -1, Expression A, Expression B>
auto cross(const A& a, const B& b, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasCommonAxis<A, B, Axis>) {
    return detail::refuse_common_axis<A, B, Axis>();
  } else {
    if (a.size(Axis, where) != 3 || b.size(Axis, where) != 3)
      detail::throw_vector_size_error("cross", "size 3", Axis, a.shape(where), b.shape(where), where);
    return roll<Axis>(a, -1, where) * roll<Axis>(b, 1, where) - roll<Axis>(a, 1, where) * roll<Axis>(b, -1, where);
  }
}

/// The sum of `diagonal(e, offset)`, for each matrix in the last two axes.
template <Expression E>
auto trace(E&& e, detail::SaturatedInteger offset = 0, detail::Where where = detail::Where::current()) {
  return sum<-1>(diagonal(std::forward<E>(e), offset, where), detail::DropDims{}, where);
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/ops/impl/products.hpp"
#endif
