// The reference for the squared Euclidean distance, which the pairwise formulas share.
#pragma once

#include "context.hpp"
#include "reference.hpp"

namespace bench::formulas {

/// Between row `i` of `x` and row `j` of `z`.
inline double compute_squared_distance(const Context& context, const weft::Tensor<Device, 2>& x, int64_t i,
                                       const weft::Tensor<Device, 2>& z, int64_t j) {
  return host::sum(x.size(1), [&](int64_t k) { return host::square(context.at(x, i, k) - context.at(z, j, k)); });
}

}  // namespace bench::formulas
