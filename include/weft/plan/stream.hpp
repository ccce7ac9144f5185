// Runs a plan's fusion groups. One that reads a streamed reduction runs in chunks, each right after the part of the
// reduction that it needs, so memory stays bounded whatever the shapes. If one row needs too much, the row is divided
// too, and each chunk merges its state with that of the earlier ones.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// The layout of a contiguous buffer at `address` that holds the part `box` of a scope's result.
inline Layout make_buffer_layout(const Program& program, int scope, const Box& box, int64_t address) {
  Layout layout{address, {}};
  int64_t stride = program.slots[scope].bytes;
  for (int axis = 0; axis < program.slots[scope].rank; ++axis) {
    if (program.reduces(scope, axis)) continue;
    layout.strides[axis] = std::exchange(stride, stride * box.sizes[axis]);
    layout.origin -= box.begin[axis] * layout.strides[axis];
  }
  return layout;
}

class FusionGroupRunner {
 public:
  using Launch = FunctionRef<void(int fusion_group, const Box&, const CarriedState&)>;
  using Allocate = FunctionRef<Ref<Storage>(int64_t bytes)>;

  FusionGroupRunner(Plan& plan, Launch launch, Allocate allocate)
      : plan_(&plan), launch_(launch), allocate_(allocate) {}

  void run_all() {
    const bool streams = std::ranges::any_of(plan_->fusion_groups, &FusionGroup::is_streamed);
    for (int fusion_group = static_cast<int>(plan_->fusion_groups.size()); fusion_group-- > 0;) {
      const Box whole = Box::of(plan_->program.space(plan_->fusion_groups[fusion_group].anchor));
      if (!streams)
        launch_(fusion_group, whole, {});
      else if (!plan_->fusion_groups[fusion_group].is_streamed)
        run(fusion_group, whole);
    }
  }

 private:
  struct Producer {
    int reduction;
    AxisMap axes;  ///< from the consumer's space
    Ref<Storage> buffer;
  };

  WEFT_COLD void run(int fusion_group, const Box& box) {
    std::vector<Producer> producers;
    for (const BufferRead& read : plan_->fusion_groups[fusion_group].is_tiled
                                      ? std::vector<BufferRead>()
                                      : plan_->find_buffer_reads(fusion_group)) {
      if (read.axes && plan_->is_streamed(read.reduction) &&
          std::ranges::count(producers, read.reduction, &Producer::reduction) == 0)
        producers.push_back({read.reduction, *read.axes, {}});
    }
    const Box first = {box.begin, choose_chunk(fusion_group, box, producers)};
    for (Producer& producer : producers) producer.buffer = allocate_(get_bytes(producer, first.sizes));

    const FusionGroup& group = plan_->fusion_groups[fusion_group];
    const unsigned reduced = plan_->program.slots[group.anchor].axes;
    const Ref<Storage> state =
        group.carries_state && !producers.empty() ? allocate_(CarriedState::max_bytes) : Ref<Storage>();
    CarriedState carried{state ? address_of(state->data()) : 0, false};

    // Advances `chunk` along `axes`. Returns false, with `chunk` at their start again, after the last one.
    Box chunk = first;
    const auto advance = [&](unsigned axes) {
      for (int axis = 0; axis < max_rank; ++axis) {
        if ((axes >> axis & 1U) == 0) continue;
        const int64_t remaining = box.begin[axis] + box.sizes[axis] - (chunk.begin[axis] += first.sizes[axis]);
        chunk.sizes[axis] = std::min(remaining, first.sizes[axis]);
        if (remaining > 0) return true;
        chunk.begin[axis] = box.begin[axis], chunk.sizes[axis] = first.sizes[axis];
      }
      return false;
    };
    do {
      for (const Producer& producer : producers) {
        use_buffer(producer, chunk);
        run(plan_->decisions[producer.reduction].fusion_group, get_part(producer, chunk));
      }
      for (const Producer& producer : producers) use_buffer(producer, chunk);  // one may have streamed another
      launch_(fusion_group, chunk, carried);
      carried.is_valid = advance(reduced);
    } while (carried.is_valid || advance(~reduced));
  }

  /// Divides the axes that the fusion group keeps, slowest first, until each producer's part fits a chunk. One
  /// that carries its state takes a row at a time, and has its reduced axes divided instead.
  [[nodiscard]] PerAxis choose_chunk(int fusion_group, const Box& box, std::span<const Producer> producers) const {
    PerAxis sizes = box.sizes;
    const FusionGroup& group = plan_->fusion_groups[fusion_group];
    const auto is_divided = [&](int axis) { return plan_->program.reduces(group.anchor, axis) == group.carries_state; };
    for (int axis = 0; axis < max_rank && group.carries_state && !producers.empty(); ++axis) {
      if (!is_divided(axis)) sizes[axis] = 1;
    }
    for (int axis = max_rank; axis-- > 0;) {
      for (const Producer& producer : producers) {
        if (producer.axes[axis] < 0 || !is_divided(axis)) continue;
        const int64_t slice_bytes = get_bytes(producer, sizes) / sizes[axis];
        sizes[axis] = std::clamp<int64_t>(plan_->policy.max_chunk_bytes / slice_bytes, 1, sizes[axis]);
      }
    }
    return sizes;
  }

  [[nodiscard]] int64_t get_bytes(const Producer& producer, const PerAxis& sizes) const {
    int64_t bytes = plan_->program.slots[producer.reduction].bytes;
    for (int axis = 0; axis < max_rank; ++axis) bytes *= producer.axes[axis] >= 0 ? sizes[axis] : 1;
    return bytes;
  }

  /// The part of a producer's space that a chunk of its consumer needs.
  [[nodiscard]] Box get_part(const Producer& producer, const Box& chunk) const {
    Box part = Box::of(plan_->program.space(producer.reduction));
    for (int axis = 0; axis < max_rank; ++axis) {
      if (const int own = producer.axes[axis]; own >= 0)  // NOLINT(bugprone-signed-char-misuse): it is a number
        part.begin[own] = chunk.begin[axis], part.sizes[own] = chunk.sizes[axis];
    }
    return part;
  }

  void use_buffer(const Producer& producer, const Box& chunk) {
    plan_->decisions[producer.reduction].buffer = make_buffer_layout(
        plan_->program, producer.reduction, get_part(producer, chunk), address_of(producer.buffer->data()));
  }

  Plan* plan_;
  Launch launch_;
  Allocate allocate_;
};

}  // namespace weft::detail
