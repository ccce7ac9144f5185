// Defines the functions that ops/splitting.hpp declares.
#pragma once

#include "weft/ops/splitting.hpp"

namespace weft::detail {

WEFT_DEFINITION std::vector<int64_t> find_split_indices(Sizes shape, int axis, int64_t part_count, const Where& where) {
  if (part_count < 1 || shape[axis] % part_count != 0) {
    throw ShapeError(where, text("split: cannot divide axis ", axis, " of shape ", describe(shape), " into ",
                                 part_count, " equal parts"));
  }
  return collect_parts(part_count - 1, [&](int64_t index) { return shape[axis] / part_count * (index + 1); });
}

}  // namespace weft::detail
