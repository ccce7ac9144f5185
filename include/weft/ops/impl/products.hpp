// Defines the functions that ops/products.hpp declares.
#pragma once

#include "weft/ops/products.hpp"

namespace weft::detail {

WEFT_DEFINITION void throw_vector_size_error(const char* operation, const char* expected, int axis, Sizes a_shape,
                                             Sizes b_shape, const Where& where) {
  throw ShapeError(where, text(operation, ": shapes ", describe(a_shape), " and ", describe(b_shape), " must have ",
                               expected, " on axis ", axis));
}

}  // namespace weft::detail
