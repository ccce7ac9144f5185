// Matrix products, linear systems and decompositions. Link CBLAS and LAPACK for `cpu`, and cuBLASLt and cuSOLVER for
// `gpu`.
#pragma once

#include "weft/core/prologue.inc"

#include "weft/weft.hpp"
// The core comes first, so that an error's trail of includes is short.
#include "weft/linalg/cholesky.hpp"
#include "weft/linalg/eigh.hpp"
#include "weft/linalg/fusion.hpp"
#include "weft/linalg/least_squares.hpp"
#include "weft/linalg/matrix_power.hpp"
#include "weft/linalg/qr.hpp"
#include "weft/linalg/slogdet.hpp"
#include "weft/linalg/solve.hpp"
#include "weft/linalg/svd.hpp"
#include "weft/linalg/triangular.hpp"

#include "weft/core/epilogue.inc"
