// Numbers a generator's draws, and makes those inside a graph differ from one replay to the next.
#pragma once

#include <vector>

#include "weft/core/draw_log.hpp"
#include "weft/random/philox.hpp"
#include "weft/tensor/tensor.hpp"

#ifdef __CUDACC__
#include "weft/cuda/runtime.hpp"
#include "weft/cuda/scope.hpp"
#endif

namespace weft {

/// All that decides a generator's next draws.
struct RngState {
  std::uint64_t seed = 0;
  std::uint64_t draw_count = 0;

  bool operator==(const RngState&) const = default;
};

}  // namespace weft

namespace weft::detail {

class Sequence final : public Counted {
 public:
  explicit Sequence(uint64_t seed) : seed_(seed) {}

  [[nodiscard]] RngState get_state() const { return {seed_, __atomic_load_n(&draws_, __ATOMIC_RELAXED)}; }
  void set_state(const RngState& state) { seed_ = state.seed, draws_ = state.draw_count; }

  /// The next draw's bits, as elements of type `T`.
  template <class Device, class T, class Build, int Rank>
  auto draw(const Shape<Rank>& shape, const Where& where) {
    Expr<Device, T, Unknown<Rank>, Node<Generated<Draw>, T>> result;
    result.sizes = checked(shape, where);
    Source& source = result.sources[0];
    source.layout = Layout::contiguous(shape, sizeof(T)).stretchable(shape);
    if constexpr (std::same_as<Device, gpu> && Build::has_cuda) source.storage = count_replays<Build>(where);
    const auto* replays = source.storage ? static_cast<const uint64_t*>(source.storage->data()) : nullptr;
    Appender(result).value(Draw{seed_, DrawLog::take_number(current_draw_log, draws_), replays});
    return result;
  }

 private:
  /// During a capture, a word to which each replay adds 1.
  template <class Build>
  Ref<Storage> count_replays(const Where& where);

  void retain_counter(const Ref<Storage>& counter);

  uint64_t seed_;
  uint64_t draws_ = 0;                  ///< updated atomically
  std::vector<Ref<Storage>> counters_;  ///< for users' own graphs, which keep nothing alive
};

#ifdef __CUDACC__
template <class Build>
Ref<Storage> Sequence::count_replays(const Where& where) {
  if (!cuda::is_capturing()) return {};
  Tensor<gpu, 0, int64_t> counter;
  {
    const cuda::SideStreamScope outside_the_graph(where);
    counter = Tensor<gpu, 0, int64_t>(Shape<0>{}, where);
    if (!in_capture) {
      cuda::wait(where);
      retain_counter(window_of(counter).source.storage);
    }
  }
  assign<Build>(counter, counter + 1, where);
  return window_of(counter).source.storage;
}
#endif

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/random/impl/sequence.hpp"
#endif
