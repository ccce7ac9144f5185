// The device side of fault reporting: how a kernel records a failed check without harming the CUDA context.
#pragma once

#include "weft/core/fault.hpp"

namespace weft::detail::cuda {

/// Words in mapped host memory, which stay readable after a sticky error. weft never frees a status flag.
struct StatusFlag {
  Where running;  ///< the user's launch that is running, or nothing
  int raised;     ///< whether a check has failed
};

/// In device memory, where atomics are cheap.
struct FaultRecord {
  FaultKey inverted;  ///< the least key, with its bits flipped so that a clean record is all zeros
  FaultKey earlier;   ///< non-zero if an earlier replay of the same graph has failed, and so comes first
  int64_t value;
  int lock;
  int abort_flag;                ///< names the latest statement that failed
  alignas(16) char nowhere[16];  ///< where an access that is out of range goes instead
  char message[256];
};

/// The kernel's side.
struct FaultSink {
  FaultRecord* record;
  StatusFlag* status_flag;
  int base;  ///< the first site of this kernel

#ifdef __CUDACC__
  /// Out of line, as it must not slow the code around a check that passes.
  __device__ __noinline__ static void report(FaultSink sink, int site, int64_t position, int64_t value,
                                             const char* message = "") {
    volatile FaultRecord& record = *sink.record;
    const FaultKey inverted = ~fault_key(sink.base + site, position);
    if (record.abort_flag != sink.base + 1) record.abort_flag = sink.base + 1;
    if (record.earlier != 0 || inverted <= record.inverted || inverted <= atomicMax(&sink.record->inverted, inverted))
      return;

    while (atomicExch(&sink.record->lock, 1) != 0) {
      if (record.inverted != inverted) return;
    }
    if (record.inverted == inverted) {
      record.value = value;
      std::size_t length = 0;
      for (; length + 1 < sizeof record.message && message[length] != 0; ++length)
        record.message[length] = message[length];
      record.message[length] = 0;
      *static_cast<volatile int*>(&sink.status_flag->raised) = 1;
    }
    __threadfence();
    atomicExch(&sink.record->lock, 0);
  }
#endif
};

}  // namespace weft::detail::cuda
