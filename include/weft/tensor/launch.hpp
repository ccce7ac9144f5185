// Launches a user's own kernel on tensors, and throws its faults from that line.
#pragma once

#include "weft/core/trace.hpp"
#include "weft/cuda/span.hpp"
#include "weft/cuda/user_launch.hpp"
#include "weft/tensor/view.hpp"

namespace weft {
namespace detail::cuda {

template <class Build>
__global__ void mark_kernel(StatusFlag* status_flag, Where running) {
  status_flag->running = running;
}

/// How an argument becomes a parameter of type `P`.
template <class P>
struct Parameter {
  static constexpr int sites = 0;

  template <class A>
  static constexpr bool accepts = !Expression<A> && std::convertible_to<A, P>;

  template <class A>
  static P make(A& argument, UserLaunch&, int, int) {
    return argument;
  }

  static void wrote(const auto&, const Where&) {}
};

template <class T, int Rank>
struct Parameter<Span<T, Rank>> {
  static constexpr int sites = Rank;

  template <class A>
  static constexpr bool accepts = Array<std::remove_cvref_t<A>> && std::convertible_to<A, View<gpu, Rank, T>>;

  static Span<T, Rank> make(const auto& array, UserLaunch& launch, int site, int argument) {
    const auto& [shape, source] = window_of(array);
    array.expr().check(launch.where);
    if (source.storage) launch.use_storage(*source.storage, std::is_const_v<T> ? Intent::read : Intent::write);
    for (int axis = 0; axis != Rank; ++axis) launch.add_bounds_check(site + axis, argument, axis, shape[axis]);
    return {pointer_to<T>(source.layout.origin), shape, source.layout.strides, launch.sink, site};
  }

  static void wrote(const auto& array, const Where& where) {
    const auto& window = window_of(array);
    if (!std::is_const_v<T> && window.numel() > 0)
      window.source.storage->record_write(window.region(), where, Coverage::some);
  }
};

template <class... Ps, class... As>
consteval bool arguments_match(List<Ps...>, List<As...>) {
  if constexpr (sizeof...(Ps) != sizeof...(As))
    return false;
  else
    return (Parameter<Ps>::template accepts<As> && ...);
}

template <bool HasChecks, class... Ps, class... As, std::size_t... I>
void launch_with(UserLaunch& launch, List<Ps...>, std::index_sequence<I...>, As&... arguments) {
  launch.open_checks(1 + (0 + ... + Parameter<Ps>::sites));
  [&](Checks checks, Ps... parameters) {
    void* pointers[] = {&checks, static_cast<void*>(&parameters)..., nullptr};
    launch.start(pointers + !HasChecks);
  }(Checks(launch.sink), Parameter<Ps>::make(arguments, launch, 1 + sum_before<Parameter<Ps>::sites...>(I), I + 1)...);
  (Parameter<Ps>::wrote(arguments, launch.where), ...);
  launch.finish();
}

/// A kernel's parameters, less a leading `Checks`.
template <class... Ps>
struct Given : std::type_identity<List<Ps...>> {};
template <class... Ps>
struct Given<Checks, Ps...> : std::type_identity<List<Ps...>> {};

}  // namespace detail::cuda

/// Launches any `__global__` function, on `over(n)` threads or on a `Grid`. Tensors and views become `Span`s, and a
/// first parameter of type `Checks` is filled in. It waits for the kernel, unless deferred or captured.
// Inlined, so that it uses the CUDA runtime of the caller's shared library: see KernelApi.
template <class Build = detail::ThisBuild, class... Parameters, class... Arguments>
WEFT_INLINE void launch(void (*kernel)(Parameters...), const detail::cuda::Extent& extent, Arguments&&... arguments) {
  using Given = detail::cuda::Given<Parameters...>::type;
  if constexpr (constexpr bool match = detail::cuda::arguments_match(Given{}, detail::List<Arguments&...>{}); !match) {
    detail::rule::kernel_arguments<match>();
  } else {
    [[maybe_unused]] const detail::Trace trace(extent.where);
    detail::cuda::UserLaunch launch(
        {reinterpret_cast<const void*>(kernel), detail::cuda::architectures<Build>, nullptr, {}, {}},
        reinterpret_cast<const void*>(detail::cuda::mark_kernel<Build>), extent);
    if (launch.empty()) return;
    detail::cuda::launch_with<Given::size != sizeof...(Parameters)>(
        launch, Given{}, std::index_sequence_for<Arguments...>{}, arguments...);
  }
}

}  // namespace weft
