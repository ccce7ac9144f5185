// Trades time for memory: a function saves only its inputs, and runs again in `backward`.
#pragma once

#include "weft/autograd/custom.hpp"
#include "weft/core/draw_log.hpp"

namespace weft {
namespace detail {

/// While it lives, this thread's draws go through `draws`, and the older `Variable`s that it reads into `captures`.
class CheckpointScope {
 public:
  CheckpointScope(DrawLog& draws, CaptureLog* captures)
      : draws_(&draws), outer_captures_(std::exchange(current_capture_log, captures)) {
    draws.next = 0;
    draws.outer = std::exchange(current_draw_log, &draws);
  }
  CheckpointScope(const CheckpointScope&) = delete;
  CheckpointScope& operator=(const CheckpointScope&) = delete;
  ~CheckpointScope() {
    current_draw_log = draws_->outer;
    current_capture_log = outer_captures_;
  }

 private:
  DrawLog* draws_;
  CaptureLog* outer_captures_;
};

/// A new leaf with the elements of `input`, or `input` itself if it has no gradient.
template <bool HasGradient, class Device, int Rank, class T>
auto make_checkpoint_input(const View<Device, Rank, const T>& input, [[maybe_unused]] const Where& where) {
  if constexpr (HasGradient)
    return Variable<Device, Rank, T>(window_of(input), {}, where);
  else
    return input;
}

}  // namespace detail

/// `function(inputs...)`, of which only the inputs are saved. `backward` calls a copy of `function` again, with the
/// same random numbers. It may read other leaves too.
template <class Function, Expression... Inputs>
auto checkpoint(const Function& function, const Inputs&... inputs) {
  using namespace detail;
  DrawLog draws;
  const auto track = [&](const auto&... stored) {
    const Ref<CaptureLog> captures(new CaptureLog(current_capture_log));
    auto value = [&] {
      const NoGradScope paused;
      const CheckpointScope scope(draws, captures.get());
      return eval(detach(function(make_checkpoint_input<Differentiable<Inputs>>(view_leaf(detach(stored)), {})...)));
    }();
    const auto run_again = [function, draws, captures](const auto& set_gradient, const auto& gradient,
                                                       const auto&... values) {
      const Where where = set_gradient.pass->where;
      CaptureLog replayed_captures(nullptr);
      const std::tuple leaves{make_checkpoint_input<Differentiable<Inputs>>(values, where)...};
      DrawLog replayed = draws;
      const auto result = [&] {
        const CheckpointScope scope(replayed, &replayed_captures);
        return std::apply(function, leaves).expr();
      }();
      captures->check_replay(replayed_captures, where);
      weft::backward(result, gradient, where);
      set_gradient.set_each([&](auto index) { return std::get<index>(leaves).grad(where); });
    };
    auto result = make_eager_result(std::move(value), run_again, {}, stored...);
    if (!is_recording_paused) get_gradient_node(result)->backwards.emplace_back(captures.get());
    return result;
  };
  return store_operands(track, {}, inputs...);
}

}  // namespace weft
