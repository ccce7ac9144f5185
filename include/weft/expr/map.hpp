// Builds element-wise nodes: checks the operands, converts their types and broadcasts their shapes.
#pragma once

#include "weft/core/math.hpp"
#include "weft/expr/hints.hpp"
#include "weft/expr/rules.hpp"
#include "weft/expr/share.hpp"

namespace weft::detail {
namespace math {

// An operation derives from one of these rules. From its operands' common type `T`, the rule gives the type that they
// are converted to (`In`) and the type of the result (`Out`).

/// C++'s arithmetic conversions.
struct Arithmetic {
  template <class T>
  using In = Promoted<T>;
  template <class T>
  using Out = Promoted<T>;
  template <class T>
  static constexpr bool accepts = !Complex<T>;
  /// Whether the call operator takes scalars only. Otherwise it takes SIMD vectors as well.
  template <class...>
  static constexpr bool lanewise = false;
  /// Whether a scalar operand is narrowed to the element type `T`; see `as_expr`.
  template <class T>
  static constexpr bool narrows_scalars = false;
  /// Whether the operation takes only an instruction or two, so that repeating it costs less than sharing it.
  static constexpr bool is_cheap = true;
};

/// Integer results are exact modulo 2^n, so a scalar outside the type's range may wrap before the operation.
struct Modular : Arithmetic {
  template <class T>
  static constexpr bool narrows_scalars = Integer<T>;
};

/// Integers become `double`, as in <cmath>.
struct Real : Arithmetic {
  template <class T>
  using In = std::conditional_t<Inexact<T>, T, double>;
  template <class T>
  using Out = In<T>;
  static constexpr bool is_cheap = false;
};

/// The result is one of the operands, and keeps their type.
struct Choice : Arithmetic {
  template <class T>
  using Out = T;
};

struct Predicate : Arithmetic {
  template <class>
  using Out = bool;
  /// So that an element equals the scalar that it was assigned.
  template <class T>
  static constexpr bool narrows_scalars = HalfFloat<T>;
};

/// `Rule`, on complex numbers too.
template <class Rule>
struct OrComplex : Rule {
  template <class>
  static constexpr bool accepts = true;
};

struct Logical : OrComplex<Predicate> {
  template <class>
  using In = bool;
};

/// Integers; on `bool` the result stays `bool`.
struct Bitwise : Modular {
  template <class T>
  using In = std::conditional_t<std::same_as<T, bool>, bool, Promoted<T>>;
  template <class T>
  using Out = In<T>;
  template <class T>
  static constexpr bool accepts = !Inexact<T>;
};

/// Passes its operand on; the node's own type does the converting.
struct Convert : OrComplex<Arithmetic> {
  template <class V>
  WEFT_FN WEFT_INLINE V operator()(const V& x) const {
    return x;
  }
};

/// Gives the value that the element type `T` would hold.
template <class T>
struct Cast : Arithmetic {
  template <class From>
  static constexpr bool lanewise = HalfFloat<T> && !std::same_as<PartOf<From>, float>;

  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    using From = Lane<V>;
    using To = Rebound<Computed<T>, V>;
    if constexpr (Complex<From> && !Complex<T> && !std::same_as<T, bool>) {
      return (*this)(x.re);
    } else if constexpr (lanewise<From>) {
      return static_cast<float>(T(x));
    } else if constexpr (HalfFloat<T>) {
      return rounded_to<T>(x);
    } else if constexpr (Integer<T> && Floating<From>) {
      // Saturates, as the GPU does; out of range, C++ leaves the conversion undefined.
      const auto low = x <= V(From(lowest<T>));
      const auto high = x >= V(From(highest<T>));
      const To inside = convert<Computed<T>>(select(low || high || is_nan(x), V(0), x));
      return select(low, To(lowest<T>), select(high, To(highest<T>), inside));
    } else if constexpr (Integer<T> && sizeof(T) == 1) {
      return (subtract(convert<int32_t>(x), To(lowest<T>)) & To(255)) + To(lowest<T>);
    } else {
      return x;
    }
  }
};

}  // namespace math

// Not conditional_t: nvcc traverses an alias's arguments at each use, so naming `N` twice takes exponential time.
template <class T, class N, class From = N::Type>
struct Conversion {
  using type = Node<Map<math::Convert>, T, N>;
};
template <class T, class N>
struct Conversion<T, N, T> {
  using type = N;
};

/// The tree `N`, computing the kernel type `T`.
template <class T, class N>
using Converted = Conversion<T, N>::type;

/// An operand as an expression; a scalar becomes one of type `T`. With `Narrows`, an integer wraps into the range of
/// `T`, and a 16-bit float is rounded to it.
template <class Device, class T, bool Narrows = false, Operand X>
decltype(auto) as_expr(X&& x) {
  if constexpr (NeedsSharing<X>) {
    return share(x);
  } else if constexpr (Expression<X>) {
    return std::forward<X>(x).expr();
  } else if constexpr (Narrows || std::same_as<T, bool>) {
    return scalar<Device, T>(convert_scalar<T>(x));
  } else {
    return scalar<Device, T>(x);
  }
}

/// Widens `result`, which starts as all ones, to take in `operand`.
inline bool broadcast_into(int64_t* result_end, Sizes operand) {
  bool fits = true;
  int64_t* size = result_end - operand.size();
  for (const int64_t other : operand) {
    fits &= other == 1 || *size == 1 || *size == other;
    if (other != 1) *size = other;
    ++size;
  }
  return fits;
}

Ref<DeferredError> cannot_broadcast(std::initializer_list<Sizes> shapes);

/// The node `N` over expressions. `functor` fills its own words.
template <class T, class N, class Functor, class... Es>
auto combine(const Functor& functor, Es&&... operands) {
  using Marked = WithExpansions<N, find_varying_axes(typename Plain<Es>::Extents{})...>::type;
  using Tree = WithHints<Marked, find_varying_axes(typename Plain<Es>::Extents{})...>::type;
  auto result = blank<DeviceOf<Plain<Es>...>, T, Broadcast<typename Plain<Es>::Extents...>, Tree>();
  Appender append(result);
  append.value(functor);

  constexpr int rank = decltype(result)::rank;
  if constexpr (rank > 0) {
    for (int axis = 0; axis < rank; ++axis) result.sizes[axis] = 1;
    const bool fits = (broadcast_into(&result.sizes[0] + rank, operands.sizes) && ...) && well_formed(result.sizes, 0);
    if (!fits && (!operands.deferred_error && ...)) result.deferred_error = cannot_broadcast({operands.sizes...});
  }
  (append.tables(std::forward<Es>(operands)), ...);
  return result;
}

/// A reduction whose epilogue can be extended. Converting an index or a comparison there would give it a gradient.
template <class E>
concept Reduction = Is<typename Plain<E>::Tree, Role::reduction> && (!Tracked<E> || Differentiable<E>);

template <class N>
struct AsPiecewise : std::type_identity<N> {};
template <class N>
  requires Is<N, Role::reduction>
struct AsPiecewise<N> : std::type_identity<EpilogueOf<N>> {};

/// Moves an operation on one reduction and scalars into that reduction's epilogue, so that `rsqrt(mean(x) + eps)` is
/// computed once for each row and not once for each element.
template <class T, class In, class Op, class... Es>
auto extend_epilogue(const Op& op, const Es&... operands) {
  using Old = Nth<0, Join<Only<Reduction<Es>, Es>...>>;
  using R = Old::Tree;
  using Epilogue = Node<Map<Op>, Computed<T>, Converted<In, typename AsPiecewise<typename Es::Tree>::type>...>;
  constexpr int head = R::words - EpilogueOf<R>::words;

  const Old* old = nullptr;
  (
      [&] {
        if constexpr (Reduction<Es>) old = &operands;
      }(),
      ...);
  auto result = blank<typename Old::device_type, T, typename Old::Extents,
                      Node<typename R::Kind, Computed<T>, OperandsOf<R>, Epilogue>>();
  result.sizes = old->sizes;
  result.sources = old->sources;
  Appender append(result);
  append.words(std::span(old->words).first(head));
  append.value(op);
  (
      [&] {
        append.words(std::span(operands.words).subspan(Reduction<Es> ? head : 0));
        if (!result.deferred_error) result.deferred_error = operands.deferred_error;
      }(),
      ...);
  return result;
}

template <class T, class In, class Op, class... Es>
auto apply(const Op& op, Es&&... operands) {
  if constexpr ((Reduction<Es> + ...) == 1 &&
                ((Reduction<Es> || (Plain<Es>::Tree::slots == 0 && Plain<Es>::rank == 0)) && ...)) {
    return extend_epilogue<T, In>(op, operands...);
  } else {
    using Tree = Node<Map<Op>, Computed<T>, Converted<In, typename Plain<Es>::Tree>...>;
    // The CPU computes a shared node that is constant along rows once for each row. A GPU's compiler hoists it.
    if constexpr (AllOn<cpu, Plain<Es>...> && !CheapOp<Op> && ReadsOnlyResults<Tree>)
      return share<ShareMode::sealed>(combine<T, Tree>(op, std::forward<Es>(operands)...));
    else
      return combine<T, Tree>(op, std::forward<Es>(operands)...);
  }
}

/// Whether operands can meet in one node. If not, `refuse` says why.
template <class... Xs>
concept Compatible =
    Valid<Xs...> && AllOn<DeviceOf<Xs...>, Xs...> && consistent(Broadcast<typename Facts<Xs>::Extents...>{});

template <class... Xs>
auto refuse() {
  if constexpr (Valid<Xs...>) {
    constexpr bool one_device = AllOn<DeviceOf<Xs...>, Xs...>;
    rule::one_device<one_device>();
    rule::extents_agree<!one_device || Compatible<Xs...>>();
  }
  return Invalid{};
}

/// The element-wise operation `Op` on operands.
template <class Op, class... Xs>
auto map(Xs&&... operands) {
  using T = CommonElement<Plain<Xs>...>;
  using In = Op::template In<T>;
  if constexpr (!Compatible<Plain<Xs>...>) {
    return refuse<Plain<Xs>...>();
  } else if constexpr (!Op::template accepts<T>) {
    rule::defined_for_type<Op::template accepts<T>>();
    return Invalid{};
  } else {
    return apply<typename Op::template Out<T>, Computed<In>>(
        Op{}, as_expr<DeviceOf<Plain<Xs>...>, In, Op::template narrows_scalars<In>>(std::forward<Xs>(operands))...);
  }
}

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/expr/impl/map.hpp"
#endif
