// Host loops in double precision, from which the formulas' references are built. They do not use weft.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace bench::formulas::host {

inline double square(double x) { return x * x; }

inline double silu(double x) { return x / (1 + std::exp(-x)); }

// Each reduction is over `term(0)` to `term(count - 1)`.

double sum(std::int64_t count, const auto& term) {
  double total = 0;
  for (std::int64_t k = 0; k < count; ++k) total += term(k);
  return total;
}

double mean(std::int64_t count, const auto& term) { return sum(count, term) / static_cast<double>(count); }

std::int64_t argmin(std::int64_t count, const auto& term) {
  std::int64_t best_index = 0;
  double best_value = std::numeric_limits<double>::infinity();
  for (std::int64_t k = 0; k < count; ++k) {
    if (const double value = term(k); value < best_value) {
      best_index = k;
      best_value = value;
    }
  }
  return best_index;
}

double min(std::int64_t count, const auto& term) { return term(argmin(count, term)); }

/// The maximum is not subtracted, because the inputs are too small to overflow a double.
double logsumexp(std::int64_t count, const auto& term) {
  return std::log(sum(count, [&](std::int64_t k) { return std::exp(term(k)); }));
}

/// The mean and `1 / sqrt(variance + 1e-5)` of a set of values.
struct Moments {
  double mean, inverse_stddev;

  [[nodiscard]] double standardize(double x) const { return (x - mean) * inverse_stddev; }
};

Moments compute_moments(std::int64_t count, const auto& term) {
  double total = 0;
  const double mean_square = mean(count, [&](std::int64_t k) {
    const double value = term(k);
    total += value;
    return value * value;
  });
  const double average = total / static_cast<double>(count);
  return {average, 1 / std::sqrt(mean_square - square(average) + 1e-5)};
}

/// `1 / sqrt(mean square + 1e-5)`.
double compute_inverse_rms(std::int64_t count, const auto& term) {
  return 1 / std::sqrt(mean(count, [&](std::int64_t k) { return square(term(k)); }) + 1e-5);
}

}  // namespace bench::formulas::host
