// Operations that pick one of their operands.
#pragma once

#include "weft/expr/map.hpp"
#include "weft/expr/mask.hpp"
#include "weft/expr/rearrange.hpp"

namespace weft {
namespace detail::math {

struct Minimum : Choice {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return select_extreme<false>(a, b);
  }
};

struct Maximum : Choice {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& a, const V& b) const {
    return select_extreme<true>(a, b);
  }
};

struct Clamp : Choice {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x, const V& low, const V& high) const {
    return select_extreme<false>(select_extreme<true>(x, low), high);
  }
};

/// Whether a `where` takes one side, or else that side must be computed regardless.
template <bool Side>
struct Takes : Logical {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& condition, const V& regardless) const {
    return (Side ? condition : !condition) || regardless;
  }
};

}  // namespace detail::math

namespace detail {

/// One side of a choice, whose reductions fault only in the rows that it is taken for.
template <bool Side, class Condition, class E, class Other>
decltype(auto) side_of(const Condition& condition, const E& side, const Other& other) {
  if constexpr (has_faulting_reduction<typename E::Tree>) {
    const auto& mask = prepare_to_rearrange<true>(condition);
    using Tree =
        Node<Map<math::Takes<Side>>, bool, Converted<bool, typename Plain<decltype(mask)>::Tree>, Scalar<bool>>;
    PerAxis shape{1, 1, 1, 1, 1, 1, 1, 1};
    broadcast_into(shape.data() + max_rank, condition.sizes);
    broadcast_into(shape.data() + max_rank, side.sizes);
    broadcast_into(shape.data() + max_rank, other.sizes);
    return masked(side, combine<bool, Tree>(math::Takes<Side>{}, mask, scalar<typename E::device_type, bool>(false)),
                  shape);
  } else {
    return side;
  }
}

template <class T, class Condition, class A, class B>
auto choose(const Condition& original_condition, const A& a, const B& b) {
  using C = Computed<T>;
  const auto& condition = split_faults_if_large(original_condition);  // so that it shares its nodes with the sides
  const auto& local_a = localize_faults(a);
  const auto& local_b = localize_faults(b);
  const auto& first = side_of<true>(condition, local_a, b);
  const auto& second = side_of<false>(condition, local_b, a);
  using Tree =
      Node<Select, C, Converted<bool, typename Plain<decltype(condition)>::Tree>,
           Converted<C, typename Plain<decltype(first)>::Tree>, Converted<C, typename Plain<decltype(second)>::Tree>>;
  return combine<T, Tree>(Kind<>{}, condition, first, second);
}

/// `Op` of two operands, either of which may be a scalar bound that is inactive beyond `Ends`.
template <class Op, Saturation Ends, class A, class B>
auto map_bounds(A&& a, B&& b) {
  using T = CommonElement<Plain<A>, Plain<B>>;
  return map<Op>(saturate_scalar<T, Ends>(std::forward<A>(a)), saturate_scalar<T, Ends>(std::forward<B>(b)));
}

}  // namespace detail

/// NaN where either is.
template <class A, class B>
  requires detail::Mappable<A, B>
auto minimum(A&& a, B&& b) {
  return detail::map_bounds<detail::math::Minimum, detail::Saturation::above>(std::forward<A>(a), std::forward<B>(b));
}

/// NaN where either is.
template <class A, class B>
  requires detail::Mappable<A, B>
auto maximum(A&& a, B&& b) {
  return detail::map_bounds<detail::math::Maximum, detail::Saturation::below>(std::forward<A>(a), std::forward<B>(b));
}

template <class X, class Low, class High>
  requires(detail::Mappable<X, Low, High> && !(std::same_as<detail::Plain<X>, Low> && std::same_as<Low, High>))
auto clamp(X&& x, const Low& low, const High& high) {
  using T = detail::CommonElement<detail::Plain<X>, Low, High>;
  return detail::map<detail::math::Clamp>(std::forward<X>(x),
                                          detail::saturate_scalar<T, detail::Saturation::below>(low),
                                          detail::saturate_scalar<T, detail::Saturation::above>(high));
}

/// Without this overload, `std::clamp` would be the better match for three operands of one type.
template <Expression X>
auto clamp(const X& x, const X& low, const X& high) {
  return detail::map<detail::math::Clamp>(x, low, high);
}

/// `a` where `condition` is non-zero, else `b`. The side that is not taken never faults.
template <class Condition, class A, class B>
  requires detail::Mappable<Condition, A, B>
auto where(Condition&& condition, A&& a, B&& b) {
  using detail::Plain;
  if constexpr (!detail::Compatible<Plain<Condition>, Plain<A>, Plain<B>>) {
    return detail::refuse<Plain<Condition>, Plain<A>, Plain<B>>();
  } else {
    using Device = detail::DeviceOf<Plain<Condition>, Plain<A>, Plain<B>>;
    using T = detail::CommonElement<Plain<A>, Plain<B>>;
    return detail::choose<T>(detail::as_expr<Device, bool>(std::forward<Condition>(condition)),
                             detail::as_expr<Device, T>(std::forward<A>(a)),
                             detail::as_expr<Device, T>(std::forward<B>(b)));
  }
}

}  // namespace weft
