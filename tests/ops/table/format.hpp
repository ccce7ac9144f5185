// The kind, range and precision of each element type.
#pragma once

#include "ops/table/wide.hpp"
#include "support/test.hpp"

namespace test::table {

enum Kinds : unsigned {
  integers = 1,  ///< With bool.
  floats = 2,
  complexes = 4,
  reals = integers | floats,
  numbers = reals | complexes,
};

/// An element type, or the parts of a complex one.
struct Format {
  Kinds kind;
  wide::Real lowest, highest;
  wide::Real epsilon = 0, least_normal = 0;

  [[nodiscard]] wide::Real least() const { return epsilon * least_normal; }
};

template <class T>
constexpr Kinds kind_of =
    std::integral<T> ? integers : (std::same_as<T, c64> || std::same_as<T, c128> ? complexes : floats);

template <class T>
Format format_of() {
  if constexpr (std::same_as<T, f16>) {
    return {floats, -65504, 65504, 0x1p-10, 0x1p-14};
  } else if constexpr (std::same_as<T, bf16>) {
    return {floats, -0xffp120, 0xffp120, 0x1p-7, 0x1p-126};
  } else {
    using Part = std::conditional_t<std::same_as<T, c64>, float, std::conditional_t<std::same_as<T, c128>, double, T>>;
    using Limits = std::numeric_limits<Part>;
    const auto real = [](Part value) { return static_cast<wide::Real>(value); };
    return {kind_of<T>, real(Limits::lowest()), real(Limits::max()), real(Limits::epsilon()), real(Limits::min())};
  }
}

/// The reference for `nextafter`, from the spacing of the values of `T`.
template <class T>
wide::Real find_adjacent_value(wide::Real x, wide::Real target) {
  const Format format = format_of<T>();
  if (std::isnan(x) || std::isnan(target)) return wide::not_a_number;
  if (x == target) return target;
  if (std::isinf(x)) return std::copysign(format.highest, x);
  // Below a power of two the spacing halves, so it is measured just beyond `x`.
  const auto magnitude = std::max(std::abs(std::nextafter(x, target)), format.least_normal);
  const auto spacing = std::ldexp(format.epsilon, std::ilogb(magnitude));
  const auto result = x < target ? x + spacing : x - spacing;
  return std::abs(result) > format.highest ? result * wide::infinity : result;
}

}  // namespace test::table
