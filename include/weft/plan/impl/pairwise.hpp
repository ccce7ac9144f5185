// The definitions for plan/pairwise.hpp.
#pragma once

#include <algorithm>

#include "weft/plan/axis_map.hpp"
#include "weft/plan/pairwise.hpp"

namespace weft::detail {

WEFT_DEFINITION const PairwiseInfo* find_pairwise_info(const Program& program, int reduction) {
  const PairwiseInfo* info = program.pairwise;
  while (info != nullptr && info->reduction != program.slots[reduction].prototype) info = info->next;
  return info;
}

/// Checks a reduction's strides against its nest, and chooses the axes. Each step returns whether tiling is still
/// possible.
class PairwisePlanner {
 public:
  /// With fewer pairs, too few tiles run at once to beat the untiled kernels.
  static constexpr int64_t min_pair_count = 1 << 16;

  /// With no inner reduction the untiled kernel needs no buffer either, and until here it saves more by its one launch.
  static constexpr int64_t min_plain_pair_count = 1 << 23;

  /// Narrower problems leave most of a tile empty, and have little to reuse.
  static constexpr int64_t min_tile_side = 6, min_tile_area = 1024;

  /// An inner reduction adds its terms in sequence, so this bounds its rounding error.
  static constexpr int64_t max_inner_features = 4096;

  PairwisePlanner(const Program& program, int reduction, const PairwiseInfo& info, const Box& box)
      : program_(&program), info_(&info), reduction_(reduction), box_(box), instances_(program.last_output + 1, -1) {}

  std::optional<PairwisePlan> make_plan() {
    if (!find_instances(reduction_) || !bind_reads() || !choose_axes()) return std::nullopt;
    const Program& program = *program_;
    plan_.reduction = info_->reduction;
    plan_.words.assign(program.words, program.words + program.word_count);
    for (int slot = 0; slot <= program.last_output; ++slot) {
      if (instances_[slot] < 0 || program.slots[slot].root != slot) continue;
      std::copy_n(program.words + program.slots[instances_[slot]].word, program.slots[slot].words,
                  plan_.words.begin() + program.slots[slot].word);
    }
    return std::move(plan_);
  }

 private:
  /// An axis of the reduction's space, or several merged, with each read's stride.
  struct Axis {
    int64_t size;
    bool is_reduced;
    std::vector<int64_t> strides;
  };

  [[nodiscard]] bool is_inner(int prototype) const {
    return prototype != info_->reduction && std::ranges::count(info_->reads, prototype, &PairwiseRead::scope) > 0;
  }

  /// Records which instance of each root the nest computes. The kernel supports only one.
  bool find_instances(int scope) {
    const Program& program = *program_;
    const auto add = [&](int slot) {
      const int root = program.slots[slot].root;
      int& instance = instances_[program.slots[root].prototype];
      return instance < 0 ? (instance = root, true) : instance == root;
    };
    bool is_unique = add(scope);
    program.for_each_input(scope, [&](int slot) {
      const int target = program.slots[slot].target;
      is_unique = is_unique && add(slot) &&
                  (target < 0 || !is_inner(program.slots[target].prototype) || find_instances(target));
    });
    return is_unique;
  }

  [[nodiscard]] int get_instance(int prototype) const {
    const int root = program_->slots[prototype].root;
    return prototype + instances_[root] - root;
  }

  /// Expresses each read over the reduction's space and its own scope's features.
  bool bind_reads() {
    const Program& program = *program_;
    const Sizes space = program.space(reduction_);
    layouts_.resize(info_->reads.size());
    int inner_count = 0;
    for (std::size_t begin = 0, end = 0; begin < info_->reads.size(); begin = end) {
      const int prototype = info_->reads[begin].scope, scope = get_instance(prototype);
      while (end < info_->reads.size() && info_->reads[end].scope == prototype) ++end;
      const auto axes = scope == reduction_ ? AxisMap::identity(max_rank) : map_to_inner(scope);
      if (!axes) return false;
      for (std::size_t i = begin; i < end; ++i) {
        const int slot = get_instance(info_->reads[i].slot);
        plan_.reads.push_back({slot, -1, {program.layout(slot).origin, 0, 0, 0, {}}});
        for (int axis = 0; axis < std::ssize(space); ++axis) {
          layouts_[i][axis] = axes->stride(program.layout(slot).strides, axis);
          plan_.reads[i].strides.origin += box_.begin[axis] * layouts_[i][axis];
        }
      }
      if ((scope != reduction_ || !info_->reduces_columns) && !bind_features(scope, begin, end, inner_count++))
        return false;
    }
    return true;
  }

  /// The map from the outer reduction's space to an inner one's, on which all its uses must agree.
  [[nodiscard]] std::optional<AxisMap> map_to_inner(int inner) const {
    std::optional<AxisMap> result;
    for (const PairwiseRead& read : info_->reads) {
      const int use = get_instance(read.slot);
      if (program_->slots[use].target != inner) continue;
      const auto map =
          map_to_reduction(*program_, use, AxisMap::identity(max_rank), program_->space(reduction_), false);
      if (!map || (result && result != map)) return std::nullopt;
      result = map;
    }
    return result;
  }

  /// Merges an inner reduction's reduced axes into one.
  bool bind_features(int scope, std::size_t begin, std::size_t end, int index) {
    const Sizes space = program_->space(scope);
    int64_t count = 1;
    for (int axis = 0; axis < std::ssize(space); ++axis) {
      if (!program_->reduces(scope, axis) || space[axis] == 1) continue;
      for (std::size_t i = begin; i < end; ++i) {
        const int64_t stride = program_->layout(plan_.reads[i].slot).strides[axis];
        if (count == 1) plan_.reads[i].strides.feature = stride;
        if (stride != plan_.reads[i].strides.feature * count) return false;
      }
      count *= space[axis];
    }
    plan_.sizes.inner_features[index] = static_cast<int>(count);
    return count > 0 && count <= max_inner_features;
  }

  /// The axes of the nest, fastest first. The last stride of each is that of the result.
  std::vector<Axis> coalesce_axes() {
    std::vector<Axis> axes;
    plan_.result_count = 1;
    for (int axis = 0; axis < program_->slots[reduction_].rank; ++axis) {
      Axis next{box_.sizes[axis], program_->reduces(reduction_, axis), {}};
      if (next.size == 1 || (next.is_reduced && !info_->reduces_columns)) continue;
      for (const PerAxis& strides : layouts_) next.strides.push_back(strides[axis]);
      next.strides.push_back(next.is_reduced ? 0 : std::exchange(plan_.result_count, plan_.result_count * next.size));
      const auto follows = [&](int64_t stride, int64_t previous) { return stride == previous * axes.back().size; };
      if (!axes.empty() && axes.back().is_reduced == next.is_reduced &&
          std::ranges::equal(next.strides, axes.back().strides, follows))
        axes.back().size *= next.size;
      else
        axes.push_back(std::move(next));
    }
    return axes;
  }

  /// Removes and returns the longest axis that can serve as the nest's rows, columns or features.
  Axis take_axis(std::vector<Axis>& axes, unsigned role) const {
    auto best = axes.end();
    for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
      bool is_allowed = role != along_columns || axis->is_reduced || !info_->reduces_columns;
      for (std::size_t i = 0; i < info_->reads.size(); ++i) {
        const PairwiseRead& read = info_->reads[i];
        const bool may_vary = (read.axes & role) != 0 && (role != along_features || read.scope == info_->reduction);
        is_allowed &= may_vary || axis->strides[i] == 0;
      }
      if (is_allowed && (best == axes.end() || axis->size > best->size)) best = axis;
    }
    if (best == axes.end()) return {1, false, std::vector<int64_t>(info_->reads.size() + 1)};
    Axis taken = std::move(*best);
    axes.erase(best);
    return taken;
  }

  /// Gives the strides along `axis` to one member of each TileStrides, and returns its size.
  int64_t assign_axis(const Axis& axis, auto get_member, bool is_column = false) {
    for (std::size_t i = 0; i < plan_.reads.size(); ++i) get_member(plan_.reads[i].strides) += axis.strides[i];
    get_member(plan_.result) = axis.strides.back();
    if (axis.is_reduced && !is_column)
      get_member(plan_.result) =
          plan_.result_count * std::exchange(plan_.partial_count, plan_.partial_count * axis.size);
    return axis.size;
  }

  bool choose_axes() {
    std::vector<Axis> axes = coalesce_axes();
    PairwiseSizes& sizes = plan_.sizes;
    plan_.partial_count = sizes.features = 1;
    if (info_->has_features)
      sizes.features = assign_axis(take_axis(axes, along_features), [](TileStrides& s) -> auto& { return s.feature; });
    sizes.columns = assign_axis(take_axis(axes, along_columns), [](TileStrides& s) -> auto& { return s.column; }, true);
    sizes.rows = assign_axis(take_axis(axes, along_rows), [](TileStrides& s) -> auto& { return s.row; });
    if (axes.size() > max_batch_rank) return false;
    for (std::size_t i = 0; i < max_batch_rank; ++i)
      sizes.batch[i] = i < axes.size() ? assign_axis(axes[i], [&](TileStrides& s) -> auto& { return s.batch[i]; }) : 1;

    for (TileRead& read : plan_.reads) {
      const int target = program_->slots[read.slot].target;
      if (target >= 0 && !is_inner(program_->slots[target].prototype)) read.stored = target;
    }
    const int64_t area = sizes.rows * sizes.columns;
    return std::min(sizes.rows, sizes.columns) >= min_tile_side && area >= min_tile_area && sizes.features > 0 &&
           area * sizes.get_batch_count() >= (sizes.inner_features[0] > 0 ? min_pair_count : min_plain_pair_count);
  }

  const Program* program_;
  const PairwiseInfo* info_;
  int reduction_;
  Box box_;
  std::vector<int> instances_;    ///< for each root of the statement's type, or -1
  std::vector<PerAxis> layouts_;  ///< each read's strides over the reduction's space
  PairwisePlan plan_{};
};

WEFT_DEFINITION std::optional<PairwisePlan> plan_pairwise(const Program& program, int reduction, const Box& box) {
  const PairwiseInfo* info = find_pairwise_info(program, reduction);
  if (info == nullptr || program.numel(reduction) < PairwisePlanner::min_pair_count) return std::nullopt;
  return PairwisePlanner(program, reduction, *info, box).make_plan();
}

}  // namespace weft::detail
