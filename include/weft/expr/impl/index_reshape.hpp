// The definitions for expr/index_reshape.hpp.
#pragma once

#include <algorithm>

#include "weft/expr/index_reshape.hpp"

namespace weft::detail {

WEFT_DEFINITION bool index_reshape_slot(Layout& layout, Sizes old_shape, Sizes shape, std::size_t count,
                                        std::size_t after, Word* unravelled) {
  const PerAxis old = std::exchange(layout.strides, {});
  const std::size_t before = old_shape.size() - after - count;
  const Sizes fresh = shape.subspan(before, shape.size() - after - before);
  if (std::count(shape.begin(), shape.end(), 0) > 0) return true;
  const bool regular =
      restride(old_shape.subspan(before, count), old.data() + after, fresh, layout.strides.data() + after, 0);
  if (!regular) {
    layout.strides = {};
    std::copy_n(old.data() + after, count, unravelled);
  }
  std::copy_n(old.data(), after, layout.strides.data());
  std::copy_n(old.data() + after + count, before, layout.strides.data() + after + fresh.size());
  layout = layout.stretchable(shape);
  return regular;
}

}  // namespace weft::detail
