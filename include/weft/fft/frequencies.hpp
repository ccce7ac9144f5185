// The frequencies of a transform's elements, and the shifts that centre the zero frequency. All are lazy.
#pragma once

#include "weft/ops/choice.hpp"
#include "weft/ops/generators.hpp"
#include "weft/ops/joining.hpp"

namespace weft {
namespace detail {

inline void check_frequency_count(const char* operation, const Located& length) {
  if (length.value < 1)
    throw ShapeError(length.where, text(operation, ": the length is ", length.value, ", and must be at least 1"));
}

/// Rolls each of `Axis` and `Rest` by half its size, toward higher indices if `direction` is 1 and lower if it is -1.
template <int Axis, int... Rest, class E>
auto roll_by_half(const E& e, int direction, const Where& where) {
  if constexpr (sizeof...(Rest) == 0) {
    return roll<Axis>(e, direction * (e.size(Axis, where) / 2), where);
  } else {
    return roll_by_half<Rest...>(roll_by_half<Axis>(e, direction, where), direction, where);
  }
}

template <class E, int... Axes>
auto shift_spectrum(const E& e, std::integer_sequence<int, Axes...>, int direction, const Where& where) {
  if constexpr (!HasAxes<E, Axes...>)
    return refuse_axes<E, Axes...>();
  else if constexpr (sizeof...(Axes) > 0)
    return roll_by_half<Axes...>(e, direction, where);
  else if constexpr (E::rank > 0)
    return shift_spectrum(e, std::make_integer_sequence<int, E::rank>{}, direction, where);
  else
    return e.expr();
}

}  // namespace detail

/// The frequency of each element of an `fft` of `length` samples that are `spacing` apart, in cycles per unit.
template <detail::DeviceTag Device, detail::Floating T = float>
auto fftfreq(detail::Located length, double spacing = 1) {
  detail::check_frequency_count("fftfreq", length);
  const auto index = arange<Device>(length);
  return cast<T>(cast<double>(where(index < length.value - length.value / 2, index, index - length.value)) /
                 (static_cast<double>(length.value) * spacing));
}

/// The same for the `length / 2 + 1` elements of an `rfft`.
template <detail::DeviceTag Device, detail::Floating T = float>
auto rfftfreq(detail::Located length, double spacing = 1) {
  detail::check_frequency_count("rfftfreq", length);
  return cast<T>(arange<Device, double>({length.value / 2 + 1, length.where}) /
                 (static_cast<double>(length.value) * spacing));
}

/// Moves the zero frequency to the centre of `Axes`, or of every axis if none is listed.
template <int... Axes, Expression E>
auto fftshift(const E& e, detail::Where where = detail::Where::current()) {
  return detail::shift_spectrum(e, std::integer_sequence<int, Axes...>{}, 1, where);
}

/// The inverse of `fftshift`, from which it differs on axes of odd size.
template <int... Axes, Expression E>
auto ifftshift(const E& e, detail::Where where = detail::Where::current()) {
  return detail::shift_spectrum(e, std::integer_sequence<int, Axes...>{}, -1, where);
}

}  // namespace weft
