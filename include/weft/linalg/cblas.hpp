// Matrix multiplication on the CPU: selects weft's kernel for batches of tiny matrices, or CBLAS.
#pragma once

#include "weft/linalg/tiny_gemm_cpu.hpp"

namespace weft::detail {
namespace host {

/// Runs `gemm` on elements of `type`, which is `float`, `double`, `c64` or `c128`.
void multiply_matrices(const Gemm& gemm, Dtype type, const Where& where);

}  // namespace host

template <class T, class Build>
struct Multiplier<cpu, T, Build> {
  using Factor = Computed<T>;

  static bool takes_any_strides(const Gemm& gemm, const Where&) { return try_create_tiny(gemm).has_value(); }

  static bool accepts(const Gemm& gemm, const Where& where) {
    if (gemm.bytes[Gemm::c] != sizeof(Factor)) return false;
    return takes_any_strides(gemm, where) ||
           (gemm.regular(Gemm::c) && !gemm.biased() && gemm.activation == Activation::none);
  }

  static bool run(const Gemm& gemm, const Where& where) {
    if (const auto tiny = try_create_tiny(gemm))
      host::multiply_tiny_matrices<Factor>(*tiny, where);
    else
      host::multiply_matrices(gemm, dtype_of<Factor>, where);
    return true;
  }

 private:
  /// The kernel vectorises along the rows of `c`, so it computes a single column in scalars. CBLAS is faster for the
  /// columns of a wide matrix, and for a matrix-vector product that is large enough to repay the call.
  static std::optional<TinyGemm> try_create_tiny(const Gemm& gemm) {
    constexpr int64_t max_scalar_product_count = 64;
    const Matrix& a = gemm.matrices[Gemm::a];
    if (gemm.matrices[Gemm::c].columns == 1 && a.rows * a.columns > max_scalar_product_count) return {};
    return TinyGemm::try_create(gemm, TinyGemm::ColumnTiling::disabled);
  }
};

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/linalg/impl/cblas.hpp"
#endif
