// Matrix multiplication on the GPU: selects one of weft's kernels for small matrices, or cuBLASLt.
#pragma once

#include "weft/linalg/small_product.hpp"
#include "weft/linalg/tiny_gemm_gpu.hpp"

namespace weft::detail {
namespace cuda {

/// Whether cuBLASLt supports the destination's strides and the epilogue of `gemm`, on operands of `type`.
bool cublas_supports(const Gemm& gemm, Dtype type);

/// Runs `gemm` on operands of `type`. Returns false, with nothing written, if cuBLASLt has no algorithm for it.
bool multiply_matrices(const Gemm& gemm, Dtype type, const Where& where);

}  // namespace cuda

template <class T, class Build>
struct Multiplier<gpu, T, Build> {
  using Factor = T;

  static bool takes_any_strides(const Gemm& gemm, const Where& where) {
    return try_create_tiny(gemm) || (std::same_as<T, float> && cuda::small::suits(gemm, where));
  }

  static bool accepts(const Gemm& gemm, const Where& where) {
    return takes_any_strides(gemm, where) || cuda::cublas_supports(gemm, dtype_of<T>);
  }

  static bool run(const Gemm& gemm, const Where& where) {
    if (const auto tiny = try_create_tiny(gemm)) {
      cuda::tiny::multiply_matrices<Build, T>(*tiny, where);
      return true;
    }
    if constexpr (std::same_as<T, float>) {
      if (cuda::small::suits(gemm, where)) {
        cuda::start<Build, cuda::small::product_kernel<Build>>(cuda::small::tiles(gemm), cuda::small::threads, 0, where,
                                                               gemm);
        return true;
      }
    }
    return cuda::multiply_matrices(gemm, dtype_of<T>, where);
  }

 private:
  static std::optional<TinyGemm> try_create_tiny(const Gemm& gemm) {
    return TinyGemm::try_create(gemm, TinyGemm::ColumnTiling::enabled);
  }
};

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/linalg/impl/cublas.hpp"
#endif
