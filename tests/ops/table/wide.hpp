// The operations on numbers wider than any element type, sharing no code with the library.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numbers>

namespace wide {

__extension__ using Integer = __int128;
/// Holds every `int64_t` exactly, on x86-64 and on AArch64 Linux.
using Real = long double;
using Complex = std::complex<Real>;

inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

/// The operand of a real function, to which an integer comes as a `double`.
inline Real number(Integer x) { return static_cast<double>(x); }
inline Real number(Real x) { return x; }
inline Complex number(Complex x) { return x; }

bool is_true(auto x) { return Complex(number(x)) != Complex(0); }
bool is_nan(auto x) { return std::isnan(std::real(number(x))) || std::isnan(std::imag(number(x))); }
bool is_infinite(auto x) { return std::isinf(std::real(number(x))) || std::isinf(std::imag(number(x))); }

inline Integer abs(Integer x) { return x < 0 ? -x : x; }
Real abs(auto x) { return std::abs(x); }

inline Complex conj(Complex x) { return std::conj(x); }
auto conj(auto x) { return x; }
inline Complex real(Complex x) { return x.real(); }
auto real(auto x) { return x; }

inline Integer to_int32(Integer x) { return static_cast<std::int32_t>(x); }
Integer to_int32(auto x) {
  const Real part = std::real(x);
  return std::isnan(part) ? 0 : static_cast<Integer>(std::clamp<Real>(part, -0x1p31, 0x1p31 - 1));
}

auto minimum(auto x, auto y) { return is_nan(x) || x < y ? x : y; }
auto maximum(auto x, auto y) { return is_nan(x) || x > y ? x : y; }

inline Integer remainder(Integer x, Integer y) { return x % y; }
inline Real remainder(Real x, Real y) { return std::fmod(x, y); }

auto mod(auto x, auto y) {
  const auto rest = wide::remainder(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

inline Integer floor_div(Integer x, Integer y) { return (x - mod(x, y)) / y; }
inline Real floor_div(Real x, Real y) {
  if (y == 0) return x / y;
  if (std::isinf(x)) return not_a_number;
  if (std::isinf(y) && !std::isnan(x)) return x != 0 && (x < 0) != (y < 0) ? -1 : 0;
  return std::floor(x / y);
}

inline Real pow(Real x, Real y) { return std::pow(x, y); }
inline Complex pow(Complex x, Complex y) {
  if (y == Complex(0)) return 1;
  return x == Complex(0) && y.real() > 0 ? Complex(0) : std::exp(y * std::log(x));
}

inline Real logaddexp(Real x, Real y) {
  const Real greater = maximum(x, y);
  return std::isinf(greater) ? greater : greater + std::log(std::exp(x - greater) + std::exp(y - greater));
}

bool is_close(auto x, auto y, Real rtol, Real atol) {
  if (is_nan(x) || is_nan(y)) return false;
  if (is_infinite(x) || is_infinite(y)) return x == y;
  return std::abs(x - y) <= atol + rtol * std::abs(y);
}

inline Real logistic(Real x) { return 1 / (1 + std::exp(-x)); }
inline Real softplus(Real x) { return maximum(x, Real{0}) + std::log1p(std::exp(-std::abs(x))); }
/// The product's limit at -infinity is 0.
inline Real apply_gate(Real x, Real gate) { return gate == 0 ? 0 : x * gate; }
inline Real gelu(Real x) { return apply_gate(x, std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2); }
inline Real gelu_tanh(Real x) {
  return apply_gate(x, logistic(2 * std::sqrt(2 / std::numbers::pi_v<Real>) * (x + 0.044715L * x * x * x)));
}

/// By bisection, on erfc near the ends where erf is too flat.
inline Real erfinv(Real y) {
  const Real size = std::abs(y);
  if (y == 0 || std::isnan(y)) return y;
  if (size >= 1) return size == 1 ? y * infinity : not_a_number;
  Real low = 0;
  Real high = 7 * size;
  for (int step = 0; step < 70; ++step) {
    const Real middle = (low + high) / 2;
    const bool below = size < 0.5 ? std::erf(middle) < size : std::erfc(middle) > 1 - size;
    (below ? low : high) = middle;
  }
  return std::copysign(low, y);
}

}  // namespace wide
