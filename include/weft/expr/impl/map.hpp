// Defines the functions that expr/map.hpp declares.
#pragma once

#include <utility>

#include "weft/expr/map.hpp"

namespace weft::detail {

WEFT_DEFINITION Ref<DeferredError> cannot_broadcast(std::initializer_list<Sizes> shapes) {
  std::string message = "cannot broadcast shapes";
  const char* separator = " ";
  for (const Sizes shape : shapes) {
    if (!shape.empty()) message += std::exchange(separator, " and ") + describe(shape);
  }
  return DeferredError::of<ShapeError>(message + " together: their sizes differ, or give too many elements");
}

}  // namespace weft::detail
