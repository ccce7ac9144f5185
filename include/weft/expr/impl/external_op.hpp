// The definitions for expr/external_op.hpp.
#pragma once

#include "weft/expr/external_op.hpp"

namespace weft::detail {

WEFT_DEFINITION void Cost::add_kernel(const std::string& description) {
  steps += text("\n  ", ++kernels, ". ", description);
}

WEFT_DEFINITION bool is_whole_result(const Source& source, Sizes shape, int64_t element_bytes) {
  int64_t bytes = element_bytes;
  for (const int64_t size : shape) bytes *= size;
  return bytes == external_op_of(source).get_result_bytes() &&
         source.layout == Layout::contiguous(shape, element_bytes).stretchable(shape);
}

}  // namespace weft::detail
