// Defines the functions that ops/joining.hpp declares.
#pragma once

#include "weft/ops/joining.hpp"

namespace weft::detail {

WEFT_DEFINITION Ref<DeferredError> check_joint(std::initializer_list<Sizes> shapes, std::size_t axis, Sizes whole) {
  for (const Sizes shape : shapes) {
    for (std::size_t k = 0; k < shape.size(); ++k) {
      if (k == axis || shape[k] == whole[k]) continue;
      return DeferredError::of<ShapeError>(text("concat: cannot join shapes ", describe(*shapes.begin()), " and ",
                                                describe(shape), " along axis ", axis, ": axis ", k, " differs"));
    }
  }
  return well_formed(whole, 0) ? Ref<DeferredError>()
                               : DeferredError::of<ShapeError>("concat: the result has too many elements");
}

WEFT_DEFINITION Ref<DeferredError> check_stackable(std::initializer_list<Sizes> shapes) {
  const Sizes first = *shapes.begin();
  for (const Sizes shape : shapes) {
    if (!std::equal(shape.begin(), shape.end(), first.begin()))
      return DeferredError::of<ShapeError>(
          text("stack: shapes ", describe(first), " and ", describe(shape), " differ"));
  }
  return {};
}

WEFT_DEFINITION void check_tile_counts(Sizes counts, const Where& where) {
  for (const int64_t count : counts) {
    if (count < 0) throw ShapeError(where, text("tile: counts ", describe(counts), " must not be negative"));
  }
}

WEFT_DEFINITION int64_t get_padded_size(Sizes shape, int axis, int64_t before, int64_t after, const Where& where) {
  if (before < 0 || after < 0 || before > INT64_MAX - shape[axis] - after) {
    throw ShapeError(where, text("pad: cannot add ", before, " and ", after, " positions to axis ", axis, " of shape ",
                                 describe(shape)));
  }
  return shape[axis] + before + after;
}

}  // namespace weft::detail
