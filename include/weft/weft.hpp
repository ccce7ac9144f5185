// weft: tensors whose expressions fuse into GPU and CPU kernels at compile time.
#pragma once

#include "weft/core/prologue.inc"

#include "weft/expr/rules.hpp"  // first, so that an error's trail of includes is short
#include "weft/ops/activations.hpp"
#include "weft/ops/arithmetic.hpp"
#include "weft/ops/choice.hpp"
#include "weft/ops/complex.hpp"
#include "weft/ops/diff.hpp"
#include "weft/ops/division.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/flatten.hpp"
#include "weft/ops/floating_point.hpp"
#include "weft/ops/functions.hpp"
#include "weft/ops/generators.hpp"
#include "weft/ops/indexing.hpp"
#include "weft/ops/isclose.hpp"
#include "weft/ops/join_vector.hpp"
#include "weft/ops/joining.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/meshgrid.hpp"
#include "weft/ops/nan_reductions.hpp"
#include "weft/ops/normalise.hpp"
#include "weft/ops/products.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/special_functions.hpp"
#include "weft/ops/splitting.hpp"
#include "weft/ops/triangular.hpp"
#include "weft/ops/vector_norm.hpp"
#include "weft/ops/views.hpp"
#include "weft/scan/scan.hpp"
#include "weft/tensor/bundle.hpp"
#include "weft/tensor/memory_stats.hpp"
#include "weft/tensor/print.hpp"
#include "weft/tensor/scatter.hpp"
#include "weft/tensor/tensor.hpp"
#include "weft/tensor/transfer.hpp"

#ifdef __CUDACC__
#include "weft/cuda/graph.hpp"
#include "weft/cuda/runtime.hpp"
#include "weft/cuda/scope.hpp"
#include "weft/tensor/launch.hpp"
#endif

#include "weft/core/epilogue.inc"
