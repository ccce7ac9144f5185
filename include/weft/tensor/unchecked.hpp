// Marks the results of eager functions whose checks are deferred.
//
// In `w -= solve(a, b)` the solver runs before the update. If it fails, its exception usually prevents the update.
// Inside `deferred` or `capture` nothing is thrown yet, so the result carries a mark by which the update aborts itself.
// So does the move in `w = solve(a, w)`, which becomes a conditional copy.
#pragma once

#include "weft/tensor/statement.hpp"

namespace weft::detail {

template <class Device, class Build>
void copy_unless_failed(Storage& to, Storage& from, const Where& where) {
  const int64_t byte_count = from.bytes();
  const Source destination{Ref(&to), Source::live, {address_of(to.data()), {1}}};
  const Source source{Ref(&from), Source::live, {address_of(from.data()), {1}}};
  copy_elements<Device, Build, std::uint8_t>(destination, source, Sizes(&byte_count, 1),
                                             get_abort_flag(from.unchecked.start, where), where);
}

/// The conditional copy for a result that is computed from `operands`, or null if none of them can fail. It is compiled
/// only where a check is, and passed on from there.
template <class Build, bool HasChecks = false, class... Operands>
ConditionalCopy find_conditional_copy([[maybe_unused]] const Operands&... operands) {
  if constexpr (HasChecks || (Operands::Tree::faults || ...)) {
    return copy_unless_failed<DeviceOf<Operands...>, Build>;
  } else {
    ConditionalCopy found = nullptr;
    const auto search = [&](const Source& source) {
      if (found == nullptr && source.storage) found = source.storage->unchecked.copy;
      if (found == nullptr && find_external_op(source) != nullptr) found = external_op_of(source).conditional_copy;
    };
    (visit_sources(operands.expr().sources, search), ...);
    return found;
  }
}

/// One call of an eager function. It must begin before the function's first check.
class EagerCall {
 public:
  /// `HasChecks` says that the function itself can fail, whatever its operands.
  template <class Build, bool HasChecks = false, class... Operands>
  static EagerCall begin(const Operands&... operands) {
    EagerCall call = begin_without_copy<HasChecks>(operands...);
    if (call.start_ != never) call.copy_ = find_conditional_copy<Build, HasChecks>(operands...);
    return call;
  }

  /// The same with no conditional copy, so a move of the result into another tensor waits for the checks.
  template <bool HasChecks = false, class... Operands>
  static EagerCall begin_without_copy(const Operands&... operands) {
    EagerCall call;
    if (!is_deferring()) return call;
    if (HasChecks || (Operands::Tree::faults || ...)) call.start_ = advance_check_clock();
    ((call.start_ = std::min(call.start_, get_unchecked_start(operands))), ...);
    return call;
  }

  void mark(const Source& result) const {
    if (start_ != never && result.storage) result.storage->unchecked = {start_, result.storage->version(), copy_};
  }

  /// Marks a tensor, and returns it.
  template <Owning Result>
  [[nodiscard]] Result finish(Result result) const {
    mark(window_of(result).source);
    return result;
  }

 private:
  template <class E>
  static CheckTime get_unchecked_start(const E& e) {
    return with_program(e.expr(), [](const Program& program) { return detail::get_unchecked_start(program); });
  }

  CheckTime start_ = never;
  ConditionalCopy copy_ = nullptr;
};

}  // namespace weft::detail
