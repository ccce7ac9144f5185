// Gradients, which are derived from each statement's type and run as fused kernels.
#pragma once

#include "weft/core/prologue.inc"

#include "weft/weft.hpp"
// The core comes first, so that an error's trail of includes is short.
#include "weft/autograd/checkpoint.hpp"
#include "weft/autograd/dual.hpp"
#include "weft/autograd/linalg.hpp"

#include "weft/core/epilogue.inc"
