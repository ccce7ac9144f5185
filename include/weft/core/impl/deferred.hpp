// The definitions for core/deferred.hpp.
#pragma once

#include <exception>

#include "weft/core/deferred.hpp"

namespace weft::detail {

WEFT_PROCESS_WIDE inline constinit CheckTime check_clock = 0;

WEFT_DEFINITION CheckTime advance_check_clock() { return __atomic_add_fetch(&check_clock, 1, __ATOMIC_RELAXED); }

WEFT_DEFINITION AbortFlag get_abort_flag(CheckTime start, const Where& where) {
  if (captured_checks != nullptr)
    return *captured_checks ? (*captured_checks)->get_abort_flag(start, true, where) : AbortFlag{};
  for (const Ref<Pending>& work : *deferred_work) {
    const AbortFlag abort_flag = work->get_abort_flag(start, &work == &deferred_work->back(), where);
    if (abort_flag.value != 0) return abort_flag;
  }
  return {};
}

WEFT_DEFINITION bool has_failed(const Storage* result, const Where& where) {
  const CheckTime start = result != nullptr && !in_capture ? get_unchecked_start(*result) : never;
  if (start == never) return false;
  for (const Ref<Pending>& work : *deferred_work) {
    if (work->get_abort_flag(start, false, where).value != 0) return true;
  }
  return false;
}

/// A fault that has been found already.
class Failed final : public Pending {
 public:
  explicit Failed(std::exception_ptr error) : error_(std::move(error)) {}
  AbortFlag get_abort_flag(CheckTime start, bool, const Where&) override { return {nullptr, time_ > start}; }
  void settle(const Where&) override { std::rethrow_exception(error_); }

 private:
  std::exception_ptr error_;
  CheckTime time_ = advance_check_clock();
};

WEFT_DEFINITION void refuse_cpu_in_capture(const Where& where) {
  if (in_capture) throw Error(where, "a cpu statement cannot be captured in a graph");
}

/// Waits for all deferred work, and gives its first fault.
WEFT_OUTLINE inline std::exception_ptr drain_deferred(const Where& where) {
  std::exception_ptr first;
  for (const Ref<Pending>& work : std::exchange(*deferred_work, {})) {
    try {
      work->settle(where);
    } catch (...) {
      if (!first) first = std::current_exception();
    }
  }
  return first;
}

WEFT_DEFINITION void defer(Ref<Pending> work, const Where& where) {
  constexpr std::size_t longest = 256;
  if (deferred_work->size() >= longest) {
    if (const auto error = drain_deferred(where)) deferred_work->emplace_back(new Failed(error));
  }
  deferred_work->push_back(std::move(work));
}

WEFT_DEFINITION void defer_current_exception(const Where& where) {
  defer(Ref<Pending>(new Failed(std::current_exception())), where);
}

WEFT_DEFINITION void throw_deferred_fault(const Where& where) {
  if (in_capture) throw Error(where, "the host cannot read values or wait inside capture, which runs nothing");
  if (const auto error = drain_deferred(where)) std::rethrow_exception(error);
}

WEFT_DEFINITION void run_deferred(FunctionRef<void()> body, const Where& where) {
  if (deferred_work != nullptr || in_capture) return body();
  std::vector<Ref<Pending>> work;
  deferred_work = &work;
  deferral_start = advance_check_clock();
  std::exception_ptr own;
  try {
    body();
  } catch (...) {
    own = std::current_exception();
  }
  const std::exception_ptr fault = drain_deferred(where);
  deferred_work = nullptr;
  deferral_start = never;
  if (own || fault) std::rethrow_exception(own ? own : fault);
}

}  // namespace weft::detail
