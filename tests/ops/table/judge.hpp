// The table's operands, and the comparison of a result with its exact value. Nothing here depends on a row's type.
#pragma once

#include "ops/table/table.hpp"

namespace test::table {

/// Any element, exactly.
using Number = wide::Complex;
using Numbers = std::vector<Number>;

inline Numbers special_values(const Format& format) {
  using wide::infinity, wide::not_a_number;
  const auto top = format.highest;
  Numbers values;
  if (format.kind == integers) {
    for (const wide::Real value : {0.0L, 1.0L, -1.0L, 2.0L, -3.0L, 7.0L, 31.0L, 32.0L, 63.0L, 64.0L, top, top - 1,
                                   format.lowest, format.lowest + 1}) {
      if (value >= format.lowest && value <= top) values.emplace_back(value);
    }
  } else if (format.kind == floats) {
    for (const wide::Real size : {0.0L, 0.5L, 1.0L, 1.5L, 2.5L, 3.0L, 0x1p-30L, 0x1p-10L, 88.5L, 90.0L, 100.0L, 710.0L,
                                  8388609.0L, format.least(), format.least_normal, top, infinity}) {
      values.insert(values.end(), {size, -size});
    }
    values.emplace_back(not_a_number);
  } else {
    // The squares of the extremes overflow and underflow.
    for (const wide::Real re : {0.0L, 1.0L, -2.5L, -top / 1024, format.least_normal * 1024, infinity, not_a_number}) {
      for (const wide::Real im : {0.0L, -0.0L, 3.0L, top / 1024, -infinity}) values.emplace_back(re, im);
    }
    values.emplace_back(1, not_a_number);
  }
  return values;
}

/// Complex operands whose results are finite although an intermediate value overflows, underflows or cancels.
inline Numbers list_extreme_complex_values(const Format& format) {
  const auto top = format.highest, least = format.least();
  const auto exp_limit = std::log(top), square_limit = std::sqrt(top);
  return {{top, top},
          {-0.6L * top, 0.9L * top},
          {3 * least, least},
          {-least, 5 * least},
          {exp_limit + 0.3L, 0.785L},
          {0.785L, exp_limit + 1},
          {-0.785L, -exp_limit - 1},
          std::polar(1.15L * square_limit, 0.3927L),
          {1, 1e-4L},
          {0.9999L, -1e-3L},
          {wide::infinity, wide::infinity}};
}

/// Operand 0, 1 or 2 of a row. Every pair of special values comes first, and then random ones.
inline Numbers operand_values(const Format& format, Note note, std::size_t which) {
  Numbers special = special_values(format);
  if (format.kind == complexes) {
    for (const Number value : list_extreme_complex_values(format)) special.push_back(value);
  }
  const std::size_t count = special.size();
  Numbers values;
  for (std::size_t i = 0; i < count * count; ++i) {
    const std::array positions{i / count, i % count, (i / count + 3 * i + 1) % count};
    values.push_back(special[positions.at(which)]);
  }
  const auto re = random_bits({499}, 53, 2 * which + 1).values;
  const auto im = random_bits({499}, 53, 2 * which + 2).values;
  const auto spread = [&](double bits) { return (bits * 0x1p-52 - 1) * (note == Note::unit ? 1 : 10); };
  for (std::size_t i = 0; i < re.size(); ++i) {
    if (format.kind == integers) {
      // Magnitudes of every length, up to the type's.
      const auto anywhere = format.lowest + (format.highest - format.lowest + 1) * re[i] * 0x1p-53;
      values.emplace_back(std::floor(anywhere / std::floor(std::pow(format.highest, im[i] * 0x1p-53))));
    } else {
      values.emplace_back(spread(re[i]), format.kind == complexes ? spread(im[i]) : 0);
    }
  }
  if (note == Note::divides && format.kind == integers && which == 1)
    std::replace(values.begin(), values.end(), Number(0), Number(1));
  return values;
}

inline bool is_near(wide::Real got, wide::Real want, wide::Real error, const Format& result) {
  if (std::isnan(want) || std::isnan(got)) return std::isnan(want) && std::isnan(got);
  if (std::isinf(want)) return got == want;
  if (std::isinf(got)) return (got < 0) == (want < 0) && std::abs(want) + error > result.highest;
  return std::abs(got - want) <= error;
}

/// Whether `got` is `want` to within the row's bound.
inline bool is_within(const Facts& facts, const Format& operand, const Format& result, Number x, Number y, Number got,
                      Number want) {
  if (result.kind == integers) return got == want;
  const Bound bound = operand.kind == complexes ? facts.complex : facts.real;
  const bool narrow = result.epsilon > format_of<float>().epsilon;
  const Format computed = narrow ? format_of<float>() : result;
  const auto error = [&](wide::Real size, wide::Real growth) -> wide::Real {
    if (bound.relative == 0) return 0;
    // The wide value has been rounded too.
    const auto relative = bound.relative * growth * computed.epsilon + std::numeric_limits<wide::Real>::epsilon();
    const auto storing = narrow ? std::max(size * result.epsilon, result.least()) / 2 : 0;
    return relative * size + bound.absolute * computed.epsilon + storing +
           std::max(bound.underflow * computed.least_normal, computed.least() / 2);
  };
  if (operand.kind != complexes || bound.relative <= rounded.relative) {
    return is_near(got.real(), want.real(), error(std::abs(want.real()), 1), result) &&
           is_near(got.imag(), want.imag(), error(std::abs(want.imag()), 1), result);
  }

  // These bounds are on the whole number, so a result that overflows need only be infinite in one part.
  const auto finite = [&](Number z) {
    return std::abs(z.real()) <= result.highest && std::abs(z.imag()) <= result.highest;
  };
  const bool binary = mentions(facts.text, " y");
  const auto growth = facts.note == Note::amplifies && x != Number(0) ? 1 + std::abs(y * std::log(x)) : 1;
  if (std::isfinite(growth) && bound.relative * growth * computed.epsilon > 1) return true;  // No digit is promised.
  const bool has_nan_operand = wide::is_nan(x) || (binary && wide::is_nan(y));
  const bool has_infinite_operand = wide::is_infinite(x) || (binary && wide::is_infinite(y));
  if (!finite(got)) {
    if (has_nan_operand || (has_infinite_operand && facts.note == Note::amplifies)) return true;
    return !finite(want) && (wide::is_nan(want) || wide::is_infinite(got));
  }
  return got == want || std::abs(got - want) <= error(std::abs(want), growth);
}

using Reference = Number (*)(Number, Number, Number);

inline Verdict judge(const Facts& facts, const Format& operand, const Format& result,
                     const std::array<Numbers, 3>& operands, const Numbers& got, const Numbers& want) {
  std::ostringstream out;
  out.precision(19);
  const auto& [x, y, z] = operands;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < want.size(); ++i) {
    if (is_within(facts, operand, result, x[i], y[i], got.at(i), want[i]) || wrong++ > 0) continue;
    out << facts.text << " gave " << got[i] << ", not " << want[i] << ", at x = " << x[i] << ", y = " << y[i]
        << ", z = " << z[i];
  }
  if (wrong > 0) out << " (" << wrong << " of " << want.size() << " differ)";
  return {out.str()};
}

}  // namespace test::table
