// Lets a function that runs twice, as under `checkpoint`, make the same random draws both times.
#pragma once

#include <cstdint>
#include <vector>

#include "weft/core/config.hpp"

namespace weft::detail {

/// The numbers of a function's draws, in order. A draw past the end of `numbers` is new, and is appended.
struct DrawLog {
  std::vector<std::uint64_t> numbers;
  std::size_t next = 0;
  DrawLog* outer = nullptr;  ///< of the function that is calling this one

  /// The number of the next draw from a generator that has made `draw_count`, which is updated atomically.
  static std::uint64_t take_number(DrawLog* log, std::uint64_t& draw_count) {
    if (log == nullptr) return __atomic_fetch_add(&draw_count, 1, __ATOMIC_RELAXED);
    if (log->next == log->numbers.size()) log->numbers.push_back(take_number(log->outer, draw_count));
    return log->numbers[log->next++];
  }
};

WEFT_PROCESS_WIDE inline constinit thread_local DrawLog* current_draw_log = nullptr;

}  // namespace weft::detail
