// Defines the functions that ops/generators.hpp declares.
#pragma once

#include "weft/ops/generators.hpp"

namespace weft::detail {

template <class Count>
int64_t check_range_count(Count count, const Where& where) {
  // The first test makes the conversion safe, and fails for NaN.
  if (!(count < static_cast<Count>(INT64_MAX)) || !well_formed(std::array{static_cast<int64_t>(count)}, 0))
    throw ShapeError(where, "arange: (stop - start) / step is NaN, or too large for the size of an axis");
  return static_cast<int64_t>(count);
}

template <class Step>
void check_range_step(Step step, const Where& where) {
  if (step == 0) throw ShapeError(where, "arange: the step is zero");
}

WEFT_DEFINITION int64_t count_range(int64_t start, int64_t stop, int64_t step, const Where& where) {
  check_range_step(step, where);
  if (step > 0 ? stop <= start : stop >= start) return 0;
  // The distance and the magnitude of `step` may exceed INT64_MAX.
  const uint64_t distance = static_cast<uint64_t>(std::max(start, stop)) - static_cast<uint64_t>(std::min(start, stop));
  const auto magnitude = static_cast<uint64_t>(step > 0 ? step : math::negate(step));
  return check_range_count((distance - 1) / magnitude + 1, where);
}

WEFT_DEFINITION int64_t count_range(double start, double stop, double step, const Where& where) {
  check_range_step(step, where);
  if (!math::is_finite(step)) throw ShapeError(where, "arange: the step is not finite");
  if (step > 0 ? stop <= start : stop >= start) return 0;
  // The quotient may underflow to 0, although `start` is in the range.
  return check_range_count(math::maximum(std::ceil((stop - start) / step), 1.0), where);
}

}  // namespace weft::detail
