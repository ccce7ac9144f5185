// Expressions that are computed from positions, and take no memory.
#pragma once

#include "weft/ops/arithmetic.hpp"
#include "weft/ops/elementwise.hpp"

namespace weft {
namespace detail::math {

struct Interpolate : Arithmetic {
  double first, last, step;
  int64_t count;

  /// Each half counts from its own end, so both ends are exact.
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& i) const {
    using Value = Rebound<double, V>;
    const V from_end = V(count - 1) - i;
    return select(i <= from_end, Value(first) + Value(step) * convert<double>(i),
                  Value(last) - Value(step) * convert<double>(from_end));
  }
};

struct IsZero : Predicate {
  template <class V>
  WEFT_FN WEFT_INLINE auto operator()(const V& x) const {
    return x == V(0);
  }
};

}  // namespace detail::math

namespace detail {

/// Assignment's rule, except that 0 and 1 may fill a `bool`.
template <class Value, class T>
concept FillValueFor = Assignable<ElementOf<Value>, T> || std::integral<Value>;

/// `value` as an element. Throws if it is an integer outside the range of `T`.
template <class T, class Value>
auto convert_fill_value(const Value& value, const Where& where) {
  rule::converts<FillValueFor<Value, T>>();
  if constexpr (std::integral<T> && std::integral<Value>) scalar<cpu, T>(value).check(where);
  return convert_scalar<T>(value);
}

/// An expression of `shape` and `Extents` whose every element is `value`.
template <class Device, Element T, class Extents, class Value>
auto make_constant(const Shape<Extents::size>& shape, const Value& value, const Where& where) {
  if constexpr (!FillValueFor<Value, T>) {
    rule::converts<FillValueFor<Value, T>>();
    return Invalid{};
  } else {
    const auto element = scalar<Device, T>(convert_fill_value<T>(value, where));
    return element.template remapped<Extents>({checked(shape, where), {}});
  }
}

/// The number of values in `arange(start, stop, step)`. Throws if `step` is zero or the number is too large.
int64_t count_range(int64_t start, int64_t stop, int64_t step, const Where& where);
int64_t count_range(double start, double stop, double step, const Where& where);

/// Each element's column index minus its row index, which is 0 on the main diagonal.
template <class Device>
auto make_diagonal_offsets(const Shape<2>& shape) {
  auto offsets = positions<Device>(shape);
  offsets.sources[0].layout = Layout{0, {1, -1}}.stretchable(shape);
  return offsets;
}

}  // namespace detail

/// `value` everywhere. It converts to `T` as in an assignment.
template <detail::DeviceTag Device, Element T = float, int Rank, detail::Number Value>
auto full(const Shape<Rank>& shape, Value value, detail::Where where = detail::Where::current()) {
  return detail::make_constant<Device, T, detail::Unknown<Rank>>(shape, value, where);
}

template <detail::DeviceTag Device, Element T = float, int Rank>
auto zeros(const Shape<Rank>& shape, detail::Where where = detail::Where::current()) {
  return full<Device, T>(shape, 0, where);
}

template <detail::DeviceTag Device, Element T = float, int Rank>
auto ones(const Shape<Rank>& shape, detail::Where where = detail::Where::current()) {
  return full<Device, T>(shape, 1, where);
}

/// `full` with the device, shape and static extents of `e`, whose elements are not read. `T` defaults to their type.
template <class T = void, Expression E, detail::Number Value>
auto full_like(const E& e, Value value, detail::Where where = detail::Where::current()) {
  using Result = std::conditional_t<std::is_void_v<T>, typename E::value_type, T>;
  if constexpr (!detail::Valid<E>) {
    return detail::Invalid{};
  } else {
    return detail::make_constant<typename E::device_type, Result, typename E::Extents>(e.shape(where), value, where);
  }
}

template <class T = void, Expression E>
auto zeros_like(const E& e, detail::Where where = detail::Where::current()) {
  return full_like<T>(e, 0, where);
}

template <class T = void, Expression E>
auto ones_like(const E& e, detail::Where where = detail::Where::current()) {
  return full_like<T>(e, 1, where);
}

/// 0, 1, ..., `count` - 1.
template <detail::DeviceTag Device, Element T = std::int64_t>
auto arange(detail::Located count) {
  return cast<T>(detail::positions<Device>(detail::checked(Shape<1>(count), count.where)));
}

/// `start`, `start + step`, ... up to but not including `stop`. `T` defaults to `int64_t` if all three are integers,
/// and otherwise to `float`.
template <detail::DeviceTag Device, class T = void, detail::Number Start, detail::Number Stop,
          detail::Number Step = int>
auto arange(Start start, Stop stop, Step step = 1, detail::Where where = detail::Where::current()) {
  constexpr bool is_integral = std::integral<Start> && std::integral<Stop> && std::integral<Step>;
  using Wide = std::conditional_t<is_integral, std::int64_t, double>;
  using Result = std::conditional_t<std::is_void_v<T>, std::conditional_t<is_integral, std::int64_t, float>, T>;
  if constexpr (!detail::FillValueFor<Wide, Result>) {
    detail::rule::converts<detail::FillValueFor<Wide, Result>>();
    return detail::Invalid{};
  } else {
    const Wide first = detail::convert_fill_value<Wide>(start, where);
    const Wide increment = detail::convert_fill_value<Wide>(step, where);
    const auto count = detail::count_range(first, detail::convert_fill_value<Wide>(stop, where), increment, where);
    return cast<Result>(detail::positions<Device>(Shape<1>(count)) * increment + first);
  }
}

/// `count` evenly spaced values from `first` to `last`, both included.
template <detail::DeviceTag Device, detail::Floating T = float>
auto linspace(double first, double last, detail::Located count) {
  // The ends need no step. `last - first` can overflow where the step does not.
  const auto intervals = static_cast<double>(count.value) - 1;
  const double step = count.value <= 2                        ? 0
                      : detail::math::is_finite(last - first) ? (last - first) / intervals
                                                              : last / intervals - first / intervals;
  const detail::math::Interpolate interpolate{{}, first, last, step, count.value};
  return cast<T>(detail::apply<double, std::int64_t>(interpolate, arange<Device>(count)));
}

/// The identity matrix.
template <detail::DeviceTag Device, Element T = float>
auto eye(detail::Located size) {
  const auto shape = detail::checked(Shape<2>(size, size.value), size.where);
  return cast<T>(detail::map<detail::math::IsZero>(detail::make_diagonal_offsets<Device>(shape)));
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/ops/impl/generators.hpp"
#endif
