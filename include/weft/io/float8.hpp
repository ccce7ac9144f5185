// The 8-bit floating-point formats that a file can hold. A tensor cannot, so they are only decoded.
#pragma once

#include <limits>
#include <string_view>

namespace weft::detail::io {

struct Float8Format {
  enum class SpecialValues : char {
    ieee,                  ///< the largest exponent encodes infinity and NaN
    all_ones_is_nan,       ///< there is no infinity
    negative_zero_is_nan,  ///< there is no infinity and no negative zero
  };

  std::string_view name;  ///< in a .safetensors header
  int exponent_bits;
  int mantissa_bits;
  int exponent_bias;
  SpecialValues special_values;

  /// The result is exact. A format with no mantissa has no sign bit, zero or subnormal numbers either.
  [[nodiscard]] float decode(int bits) const {
    const int magnitude_mask = (1 << (exponent_bits + mantissa_bits)) - 1;
    const int magnitude = bits & magnitude_mask;
    const int exponent = magnitude >> mantissa_bits, mantissa = magnitude & ((1 << mantissa_bits) - 1);
    const float sign = bits > magnitude_mask ? -1 : 1;

    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    if (special_values == SpecialValues::all_ones_is_nan && magnitude == magnitude_mask) return nan;
    if (special_values == SpecialValues::negative_zero_is_nan && bits == 0x80) return nan;
    if (special_values == SpecialValues::ieee && exponent == (1 << exponent_bits) - 1)
      return mantissa == 0 ? sign * std::numeric_limits<float>::infinity() : nan;

    const bool is_subnormal = exponent == 0 && mantissa_bits > 0;
    const int significand = is_subnormal ? 2 * mantissa : mantissa + (1 << mantissa_bits);
    return __builtin_ldexpf(sign * static_cast<float>(significand), exponent - exponent_bias - mantissa_bits);
  }
};

/// Returns null if no format has this `name`.
inline const Float8Format* find_float8_format(std::string_view name) {
  using SpecialValues = Float8Format::SpecialValues;
  static constexpr Float8Format formats[] = {
      {"F8_E4M3", 4, 3, 7, SpecialValues::all_ones_is_nan},
      {"F8_E5M2", 5, 2, 15, SpecialValues::ieee},
      {"F8_E4M3FNUZ", 4, 3, 8, SpecialValues::negative_zero_is_nan},
      {"F8_E5M2FNUZ", 5, 2, 16, SpecialValues::negative_zero_is_nan},
      {"F8_E8M0", 8, 0, 127, SpecialValues::all_ones_is_nan},
  };
  for (const Float8Format& format : formats) {
    if (format.name == name) return &format;
  }
  return nullptr;
}

}  // namespace weft::detail::io
