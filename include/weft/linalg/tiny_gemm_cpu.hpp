// Multiplies a large batch of tiny matrices on the CPU.
#pragma once

#include "weft/linalg/tiny_gemm.hpp"

namespace weft::detail::host {

/// `T` is `float`, `double`, `c64` or `c128`, and is the type of all four arrays.
template <class T>
void multiply_tiny_matrices(const TinyGemm& tiny, const Where& where);

}  // namespace weft::detail::host

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/linalg/impl/tiny_gemm_cpu.hpp"
#endif
