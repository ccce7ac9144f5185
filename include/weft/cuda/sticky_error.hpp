// Process-wide state for reporting a sticky CUDA error. Only definitions include this file.
#pragma once

#include <atomic>

#include "weft/cuda/driver.hpp"
#include "weft/cuda/fault_sink.hpp"

namespace weft::detail::cuda {

/// The sticky error that ended the context, or cudaSuccess.
WEFT_PROCESS_WIDE inline constinit std::atomic<cudaError_t> fatal_status = cudaSuccess;

/// A node of the list of all status flags. It is in ordinary memory, because cudaDeviceReset frees the status flag.
struct StatusFlagNode {
  const StatusFlag* status_flag;
  const DriverContext* context;
  const StatusFlagNode* next;
};

WEFT_PROCESS_WIDE inline constinit std::atomic<const StatusFlagNode*> status_flag_list = nullptr;

inline void register_status_flag(const StatusFlag& status_flag, const DriverContext& context) {
  auto* node = new StatusFlagNode{&status_flag, &context, status_flag_list};
  while (!status_flag_list.compare_exchange_weak(node->next, node)) {
  }
}

/// The user's launch that was running when the first sticky error was detected, or a location with line 0.
WEFT_PROCESS_WIDE inline Where get_sticky_error_origin() {
  static const Where origin = [] {
    for (const StatusFlagNode* node = status_flag_list; node != nullptr; node = node->next) {
      if (!node->context->is_destroyed() && node->status_flag->running.line() != 0) return node->status_flag->running;
    }
    return Where{};
  }();
  return origin;
}

}  // namespace weft::detail::cuda
