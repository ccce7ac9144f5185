// Defers failed checks: the work that is pending, the clock that orders it, and the flag that aborts later statements.
#pragma once

#include "weft/core/fault.hpp"
#include "weft/core/function_ref.hpp"
#include "weft/core/storage.hpp"

namespace weft {
namespace detail {

/// Aborts a statement because a check has failed. If `word` is null, a non-zero `value` says that the host knows of the
/// failure. Otherwise the statement's kernels read `word`, in device memory, and return if it is at least `value`.
struct AbortFlag {
  const int* word = nullptr;
  int value = 0;
};

/// A time on the logical clock that orders deferred and captured checks.
using CheckTime = uint64_t;
inline constexpr CheckTime never = UINT64_MAX;

/// Returns a time later than every earlier call's.
CheckTime advance_check_clock();

/// Work that may have failed.
class Pending : public Counted {
 public:
  /// The abort flag for the work's checks after `start`. Unless `may_use_device`, the host decides it, and may wait.
  virtual AbortFlag get_abort_flag(CheckTime start, bool may_use_device, const Where& where) = 0;

  /// Waits for the work, and throws its first fault.
  virtual void settle(const Where& where) = 0;
};

/// This thread's unsettled work, in order; null outside `deferred`.
WEFT_PROCESS_WIDE inline constinit thread_local std::vector<Ref<Pending>>* deferred_work = nullptr;

/// Whether this thread is inside `capture`.
WEFT_PROCESS_WIDE inline constinit thread_local bool in_capture = false;

/// The checks of the graph that this thread is capturing.
WEFT_PROCESS_WIDE inline constinit thread_local const Ref<Pending>* captured_checks = nullptr;

/// When this thread's `capture`, or else its outermost `deferred`, began.
WEFT_PROCESS_WIDE inline constinit thread_local CheckTime deferral_start = never;

/// Whether a failed check would be thrown later than its statement.
inline bool is_deferring() { return deferral_start != never; }

/// The time before the first check on which the elements of `storage` depend, if that may still fail; else `never`.
inline CheckTime get_unchecked_start(const Storage& storage) {
  const Storage::Unchecked& unchecked = storage.unchecked;
  return unchecked.start > deferral_start && unchecked.version == storage.version() ? unchecked.start : never;
}

/// The abort flag for this thread's deferred or captured checks after `start`.
AbortFlag get_abort_flag(CheckTime start, const Where& where);

/// Whether `result` is the unchecked result of an eager function, and a check has failed since that began. If that is
/// possible, this waits for the GPU. Inside `capture` nothing has run, so nothing has failed.
bool has_failed(const Storage* result, const Where& where);

/// Throws if this thread is inside `capture`.
void refuse_cpu_in_capture(const Where& where);

/// Adds to the deferred work. A long list is settled early, so that it does not grow without end.
void defer(Ref<Pending> work, const Where& where);

/// Adds the exception that is being handled to the deferred work.
void defer_current_exception(const Where& where);

void throw_deferred_fault(const Where& where);

/// Comes before the host sees any value, which a deferred fault may have spoiled.
inline void before_host_read(const Where& where) {
  if (in_capture || deferred_work != nullptr) [[unlikely]]
    throw_deferred_fault(where);
}

void run_deferred(FunctionRef<void()> body, const Where& where);

}  // namespace detail

/// Runs `body` without waiting for its statements and launches. The first fault is thrown at the next host read, or
/// else at the end of the outermost `deferred`.
template <std::invocable Body>
void deferred(Body&& body, std::source_location where = std::source_location::current()) {
  detail::run_deferred([&] { std::forward<Body>(body)(); }, where);
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/core/impl/deferred.hpp"
#endif
