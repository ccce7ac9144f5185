// Conversions, and users' own element-wise functions.
#pragma once

#include "weft/expr/map.hpp"

namespace weft {
namespace detail {

// nvcc only warns when a kernel calls a function without WEFT_FN, and then leaves the kernel empty.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_error 20011, 20013, 20014, 20015
#endif
template <class F, class... Ts>
WEFT_FN WEFT_INLINE auto call_on_device(const F& f, Ts... values) {
  return f(values...);
}
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

/// Calls `F` with its operands' own element types, except that 16-bit floats arrive as `float`.
template <class Device, class F, class... Ts>
struct Call {
  template <class...>
  static constexpr bool lanewise = true;

  F f;

#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <class... Vs>
  WEFT_FN WEFT_INLINE auto operator()(Vs... values) const {
    if constexpr (std::same_as<Device, gpu>) {
      return call_on_device(f, static_cast<Ts>(values)...);
    } else {
      return f(static_cast<Ts>(values)...);
    }
  }
};

/// A `Call` whose types are given by their indices, so that its spelling does not name the operands; see `blank`.
template <int Device, class F, int... Ts>
using IndexedCall = Call<Nth<Device, Devices>, F, Nth<Ts, Elements>...>;

template <class X>
using Argument = std::conditional_t<HalfFloat<typename Facts<X>::Element>, float, typename Facts<X>::Element>;

/// Whether a kernel can hold `F` and call it. If not, `refuse_functor` says why.
template <class F, class... Ts>
concept Callable = std::is_trivially_copyable_v<F> && std::invocable<const F&, Ts...>;

template <class F, class... Ts>
auto refuse_functor() {
  rule::functor_copies<std::is_trivially_copyable_v<F>>();
  rule::defined_for_type<std::invocable<const F&, Ts...>>();
  return Invalid{};
}

}  // namespace detail

/// Converts each element. Floating to integer truncates and saturates, with 0 for NaN; integers wrap.
template <Element T, Expression X>
auto cast(X&& x) {
  if constexpr (!detail::Valid<detail::Plain<X>>) {
    return x;
  } else {
    return detail::apply<T, typename detail::Plain<X>::Tree::Type>(detail::math::Cast<T>{},
                                                                   detail::use_operand(std::forward<X>(x)).expr());
  }
}

/// Applies `f` to each element of the broadcast operands. On `gpu` its call operator must be marked `WEFT_FN`.
template <class F, class... Xs>
  requires detail::Mappable<Xs...>
auto elementwise(F f, Xs&&... operands) {
  using detail::Plain;
  if constexpr (!detail::Compatible<Plain<Xs>...>) {
    return detail::refuse<Plain<Xs>...>();
  } else if constexpr (!detail::Callable<F, detail::Argument<Plain<Xs>>...>) {
    return detail::refuse_functor<F, detail::Argument<Plain<Xs>>...>();
  } else {
    using Device = detail::DeviceOf<Plain<Xs>...>;
    using Op = detail::IndexedCall<detail::index_in<Device>(detail::Devices{}), F,
                                   detail::index_in<detail::Argument<Plain<Xs>>>(detail::Elements{})...>;
    using Result =
        detail::ElementOf<std::remove_cvref_t<std::invoke_result_t<const F&, detail::Argument<Plain<Xs>>...>>>;
    // A function from float to float keeps 16-bit operands' type, as the built-in ones do.
    using Common = detail::CommonElement<Plain<Xs>...>;
    using T = std::conditional_t<detail::HalfFloat<Common> && std::same_as<Result, float>, Common, Result>;
    return [&]<class... Es>(const Es&... exprs) {
      return detail::combine<T, detail::Node<detail::Map<Op>, detail::Computed<T>, typename Es::Tree...>>(Op{f},
                                                                                                          exprs...);
    }(detail::as_expr<Device, detail::Argument<Plain<Xs>>>(std::forward<Xs>(operands))...);
  }
}

}  // namespace weft
