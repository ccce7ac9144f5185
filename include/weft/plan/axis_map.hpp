// Correspondences between the axes of two scopes.
#pragma once

#include <optional>

#include "weft/plan/program.hpp"

namespace weft::detail {

/// For each axis of one space, the axis of another, or -1.
struct AxisMap : std::array<signed char, max_rank> {
  AxisMap() { fill(-1); }

  static AxisMap identity(int rank) {
    AxisMap map;
    for (int axis = 0; axis < rank; ++axis) map[axis] = static_cast<signed char>(axis);
    return map;
  }

  [[nodiscard]] AxisMap inverse() const {
    AxisMap map;
    for (int axis = 0; axis < max_rank; ++axis) {
      if ((*this)[axis] >= 0) map[(*this)[axis]] = static_cast<signed char>(axis);
    }
    return map;
  }

  /// This map, followed by `next`.
  [[nodiscard]] AxisMap then(const AxisMap& next) const {
    AxisMap map;
    for (int axis = 0; axis < max_rank; ++axis) {
      if ((*this)[axis] >= 0) map[axis] = next[(*this)[axis]];
    }
    return map;
  }

  /// The stride, along an axis of this space, of a layout over the other.
  [[nodiscard]] int64_t stride(const PerAxis& strides, int axis) const {
    return (*this)[axis] < 0 ? 0 : strides[(*this)[axis]];
  }
};

/// Maps the axes of the space `reader` to those of the reduction that the slot `use` reads, if each element of the
/// result is read and the axes correspond one to one. `axes` takes `reader` to the space of the slot's layout. With
/// `matches_reduced`, the axes along which the result is broadcast must match the reduced ones, all or none of them.
WEFT_OUTLINE inline std::optional<AxisMap> map_to_reduction(const Program& program, int use, const AxisMap& axes,
                                                            Sizes reader, bool matches_reduced) {
  if (program.moves(use) || program.layout(use).origin != 0) return std::nullopt;
  const int reduction = program.slots[use].target;
  const Sizes space = program.space(reduction);
  const PerAxis contiguous = program.result(reduction).first;
  unsigned unmatched = 0;
  for (int axis = 0; axis < std::ssize(space); ++axis) unmatched |= space[axis] != 1 ? 1U << axis : 0;
  const unsigned reduced = unmatched & program.slots[reduction].axes;

  AxisMap map;
  for (int axis = 0; axis < std::ssize(reader); ++axis) {
    const int64_t stride = axes.stride(program.layout(use).strides, axis);
    if (reader[axis] == 1 || (stride == 0 && !matches_reduced)) continue;
    int match = 0;
    while (match < std::ssize(space) && !((unmatched >> match) & 1U && contiguous[match] == stride)) ++match;
    if (match == std::ssize(space) || space[match] != reader[axis]) return std::nullopt;
    map[axis] = static_cast<signed char>(match);
    unmatched &= ~(1U << match);
  }
  return unmatched == 0 || unmatched == reduced ? std::optional(map) : std::nullopt;
}

}  // namespace weft::detail
