// The timing method: wall time per call over a loop that ends in one wait, as the median of five loops.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>

namespace bench {

/// Longer loops are steadier, and hide more of the final wait; shorter ones finish the board sooner.
inline constexpr double loop_microseconds = 10'000;

/// A call that takes longer is timed only once, because noise is small in comparison.
inline constexpr double slow_call_microseconds = 500'000;

/// A replayed time is that of a CUDA graph of this many calls, divided by their number.
inline constexpr int calls_per_graph = 10;

double microseconds_for(std::int64_t calls, const auto& call, const auto& wait) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < calls; ++i) call();
  wait();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

/// `call` must already have run once. A loop lasts about `length` microseconds.
double microseconds_per_call(const auto& call, const auto& wait, double length = loop_microseconds) {
  const auto loop = [&](std::int64_t calls) { return microseconds_for(calls, call, wait); };

  wait();
  std::int64_t calls = 1;
  double trial = loop(calls);
  if (trial > slow_call_microseconds) return trial;
  while (trial < length / 10) trial = loop(calls *= 4);
  calls = std::llround(std::ceil(static_cast<double>(calls) * length / trial));

  std::array<double, 5> times{};
  for (double& time : times) time = loop(calls) / static_cast<double>(calls);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace bench
