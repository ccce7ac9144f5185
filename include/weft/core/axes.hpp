// Axis coalescing: adjacent axes become one if every array's strides step across both evenly.
#pragma once

#include "weft/core/layout.hpp"

namespace weft::detail {

/// Axes, fastest first. The sizes past `rank` are 1.
struct Axes {
  int rank = 0;
  int64_t numel = 1;
  PerAxis sizes{1, 1, 1, 1, 1, 1, 1, 1};
};

struct CoalescedAxes : Axes {
  std::array<int, max_rank> original_axes{};  ///< for each axis, the original one that has its strides

  /// Appends the original `axis`, or merges it into the last axis. `get_strides(array)` gives the strides of each of
  /// `arrays` along the original axes.
  template <class Arrays, class GetStrides>
  void append(int axis, int64_t size, const Arrays& arrays, const GetStrides& get_strides) {
    if (size == 1) return;
    bool merges = rank > 0;
    for (const auto& array : arrays)
      merges = merges && get_strides(array)[axis] == get_strides(array)[original_axes[rank - 1]] * sizes[rank - 1];
    if (!merges) original_axes[rank++] = axis;
    sizes[rank - 1] *= size;
    numel *= size;
  }

  void append(int axis, int64_t size, std::span<const Layout> layouts) {
    append(axis, size, layouts, [](const Layout& layout) -> const PerAxis& { return layout.strides; });
  }
};

}  // namespace weft::detail
