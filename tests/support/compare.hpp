// Compares results with expected values, and says where they first differ.
#pragma once

#include <cmath>
#include <cstddef>
#include <ostream>
#include <sstream>
#include <string>

#include "support/reference.hpp"

namespace test {

/// Allows an error of `relative * |expected| + absolute`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

inline constexpr Tolerance exact{};
/// A few float operations on values near 1.
inline constexpr Tolerance rounding{5e-7, 5e-7};
/// A float sum of thousands of terms near 1, and what is computed from it.
inline constexpr Tolerance accumulated{5e-6, 5e-6};

/// True when there is no complaint; Catch2 prints the complaint otherwise.
struct Verdict {
  std::string complaint;

  explicit operator bool() const { return complaint.empty(); }
  friend std::ostream& operator<<(std::ostream& out, const Verdict& verdict) { return out << verdict.complaint; }
};

inline std::string text_of(const ref::Sizes& sizes) {
  std::string text;
  for (const auto size : sizes) text.append(text.empty() ? "" : ", ").append(std::to_string(size));
  return std::string("(").append(text).append(")");
}

/// NaN matches only NaN, and an infinity only itself.
inline bool is_close(double got, double want, Tolerance tolerance) {
  if (got == want) return true;
  if (!std::isfinite(want)) return std::isnan(want) && std::isnan(got);
  return std::abs(got - want) <= tolerance.relative * std::abs(want) + tolerance.absolute;
}

inline Verdict compare_values(const ref::Values& got, const ref::Values& want, Tolerance tolerance = exact) {
  std::ostringstream out;
  out.precision(17);
  if (got.size() != want.size()) {
    out << "got " << got.size() << " elements, expected " << want.size();
    return {out.str()};
  }
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!is_close(got[i], want[i], tolerance) && wrong++ == 0) {
      out << "position " << i << " holds " << got[i] << ", expected " << want[i];
    }
  }
  if (wrong > 0) out << " (" << wrong << " of " << got.size() << " differ)";
  return {out.str()};
}

inline Verdict compare_arrays(const ref::Array& got, const ref::Array& want, Tolerance tolerance = exact) {
  if (got.sizes != want.sizes) return {"got shape " + text_of(got.sizes) + ", expected " + text_of(want.sizes)};
  return compare_values(got.values, want.values, tolerance);
}

}  // namespace test
