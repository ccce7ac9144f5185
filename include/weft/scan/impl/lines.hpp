// The definitions for scan/lines.hpp.
#pragma once

#include "weft/core/axes.hpp"
#include "weft/scan/lines.hpp"

namespace weft::detail {

WEFT_DEFINITION std::optional<Lines> Lines::of(const Layout& layout, Sizes shape, int axis, int64_t element_bytes) {
  const int rank = static_cast<int>(shape.size());
  CoalescedAxes groups[3];  // the axes after `axis`, `axis` itself, and those before it
  for (int k = 0; k < rank; ++k) {
    const int index = rank - 1 - k;
    groups[(index <= axis) + (index < axis)].append(k, shape[index], {&layout, 1});
  }
  int64_t strides[3];
  for (int i = 0; i < 3; ++i) {
    if (groups[i].rank > 1) return std::nullopt;
    const int64_t contiguous_stride = i == 0 ? element_bytes : strides[i - 1] * groups[i - 1].numel;
    strides[i] = groups[i].rank == 1 ? layout.strides[groups[i].original_axes[0]] : contiguous_stride;
  }
  return Lines{layout.origin, groups[2].numel, groups[1].numel, groups[0].numel, strides[2], strides[1], strides[0]};
}

WEFT_DEFINITION Lines Lines::contiguous(int64_t origin, Sizes shape, int axis, int64_t element_bytes) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): contiguous axes always merge
  return *of(Layout::contiguous(shape, element_bytes, origin), shape, axis, element_bytes);
}

}  // namespace weft::detail
