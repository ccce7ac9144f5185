// Copies between devices, and out to the host's own types.
#pragma once

#include "weft/plan/explain.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft {
namespace detail {

template <class Device, class E>
using TensorFor = Tensor<Device, E::rank, typename E::value_type>;

/// `e`'s elements, contiguous on its own device and with no gradient. They are evaluated only if they are not
/// contiguous already.
template <class Build, class E>
auto make_contiguous(const E& e, const Where& where) {
  e.expr().check(where);
  if constexpr (Owning<E>) {
    rule::compiled_by_nvcc<builds<typename E::device_type, Build>>();
    return window_of(e);
  } else if constexpr (Tracked<E> && requires { e.value(); }) {
    return make_contiguous<Build>(e.value(), where);
  } else if constexpr (Tracked<E>) {
    return make_contiguous<Build>(detach(e), where);
  } else {
    if constexpr (Array<E>) {
      if (window_of(e).is_contiguous()) return window_of(e);
    }
    TensorFor<typename E::device_type, E> result;
    initialize<Build>(result, e, where);
    return window_of(result);
  }
}

/// Copies contiguous elements to the host.
template <class Device, int Rank, class T>
void download(void* host, const Window<Device, Rank, T>& from, const Where& where) {
  before_host_read(where);
  if (from.numel() == 0) return;
  memory_of(Device{}, where)
      .download(host, *from.source.storage, pointer_to(from.source.layout.origin), from.numel() * int64_t{sizeof(T)},
                where);
}

/// Copies contiguous elements from one device to the other.
template <class To, class From, int Rank, class T>
void transfer(const Window<To, Rank, T>& to, const Window<From, Rank, T>& from, const Where& where) {
  if (from.numel() == 0) return;
  const int64_t bytes = from.numel() * int64_t{sizeof(T)};
  std::byte* start = pointer_to(to.source.layout.origin);
  if constexpr (std::same_as<To, cpu>) {
    download(start, from, where);
  } else {
    memory_of(To{}, where).upload(*to.source.storage, start, pointer_to(from.source.layout.origin), bytes, where);
  }
  to.source.storage->record_write(to.region(), where);
}

}  // namespace detail

/// `e` as a new tensor on `Device`.
template <detail::DeviceTag Device, Expression E, class Build = detail::ThisBuild>
auto to(const E& e, detail::Where where = detail::Where::current()) {
  using Result = detail::TensorFor<Device, E>;
  if constexpr (!detail::Valid<E>) {
    return e;
  } else if constexpr (std::same_as<Device, typename E::device_type>) {
    const auto call = detail::EagerCall::begin<Build>(e);
    return call.finish(Result(e, where));
  } else {
    detail::rule::keeps_gradient<!detail::Differentiable<E>>();
    const auto call = detail::EagerCall::begin_without_copy(e);
    const auto source = detail::make_contiguous<Build>(e, where);
    Result result(source.shape, uninitialized, where);
    detail::transfer(window_of(result), source, where);
    return call.finish(std::move(result));
  }
}

/// `destination = source`, where the two may be on different devices, or be views of one type.
template <Expression D, Operand X, class Build = detail::ThisBuild>
void copy(D&& destination, const X& source, detail::Where where = detail::Where::current()) {
  using Destination = std::remove_reference_t<D>;
  using Device = Destination::device_type;
  if constexpr (detail::AllOn<Device, X> || !detail::Valid<X> || !detail::Writable<Destination>) {
    detail::assign<Build>(destination, source, where);
  } else {
    detail::rule::keeps_gradient<!detail::Differentiable<X>>();
    const auto from = detail::make_contiguous<Build>(source, where);
    if constexpr (std::same_as<detail::TensorFor<Device, X>, detail::TensorFor<Device, Destination>> &&
                  detail::extents_fit<Destination, X>()) {
      const auto& to = window_of(destination);
      if (to.source.storage && to.shape == from.shape && to.is_contiguous()) return detail::transfer(to, from, where);
    }
    const auto staged = detail::Window<Device, X::rank, typename X::value_type>::allocate(from.shape, where);
    detail::transfer(staged, from, where);
    detail::assign<Build, detail::Aliasing::none>(destination, staged.template leaf<typename X::Extents>(), where);
  }
}

/// The only element of `e`.
template <Expression E, class Build = detail::ThisBuild>
E::value_type item(const E& e, detail::Where where = detail::Where::current()) {
  if (const auto shape = e.shape(where); shape.numel() != 1) {
    throw ShapeError(where, detail::text("item: shape ", shape, " does not have exactly one element"));
  }
  typename E::value_type value{};
  detail::download(&value, detail::make_contiguous<Build>(e, where), where);
  return value;
}

/// Every element of `e`, row-major.
template <Expression E, class Build = detail::ThisBuild>
std::vector<typename E::value_type> to_vector(const E& e, detail::Where where = detail::Where::current()) {
  constexpr bool bits = std::same_as<typename E::value_type, bool>;  // vector<bool> has no array to copy into
  const auto source = detail::make_contiguous<Build>(e, where);
  std::vector<std::conditional_t<bits, char, typename E::value_type>> values(source.numel());
  detail::download(values.data(), source, where);
  if constexpr (bits)
    return {values.begin(), values.end()};
  else
    return values;
}

/// The kernels, temporaries and bytes that evaluating `e` takes. Nothing runs.
template <Expression E>
std::string explain(const E& e, detail::Where where = detail::Where::current()) {
  if constexpr (detail::Valid<E>) {
    e.expr().check(where);
    detail::Cost cost;
    detail::add_cost(detach(e), cost);
    return detail::describe(cost);
  } else {
    return {};
  }
}

}  // namespace weft
