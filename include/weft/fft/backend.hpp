// The transform that each device's library provides: unnormalised, over the last axes of a contiguous batch.
#pragma once

#include <compare>

#include "weft/core/device.hpp"

namespace weft::detail {

/// A real-to-complex transform is forward, and a complex-to-real one is inverse.
enum class FftKind : char { forward, inverse, real_to_complex, complex_to_real };

struct FftProblem {
  static constexpr int max_axis_count = 3;  ///< cuFFT's limit

  FftKind kind = FftKind::forward;
  bool is_double = false;
  int axis_count = 0;
  std::array<int64_t, max_axis_count> lengths{1, 1, 1};  ///< last axis first; of the real side if there is one
  int64_t batch_count = 1;

  auto operator<=>(const FftProblem&) const = default;

  [[nodiscard]] bool is_real() const { return kind == FftKind::real_to_complex || kind == FftKind::complex_to_real; }
  [[nodiscard]] bool is_inverse() const { return kind == FftKind::inverse || kind == FftKind::complex_to_real; }

  /// The size of the last axis on the complex side.
  [[nodiscard]] int64_t get_spectrum_length() const { return is_real() ? lengths[0] / 2 + 1 : lengths[0]; }
};

/// `input` and `output` are disjoint, and aligned as complex elements. A complex-to-real transform overwrites `input`,
/// which must be Hermitian. The GPU runs on the current stream.
void run_fft(cpu, const FftProblem& problem, void* input, void* output, const Where& where);
void run_fft(gpu, const FftProblem& problem, void* input, void* output, const Where& where);

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/fft/impl/cpu.hpp"
#ifdef __CUDACC__
#include "weft/fft/impl/cufft.hpp"
#endif
#endif
