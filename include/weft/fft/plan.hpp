// Checks a transform's arguments, and divides it into passes that a device's library can run.
#pragma once

#include "weft/core/layout.hpp"
#include "weft/fft/backend.hpp"

namespace weft {

/// Which of a pair of transforms is divided by the number of points. `ortho` divides both by its square root.
enum class FftNorm : char { backward, ortho, forward };

namespace detail {

struct FftRequest {
  const char* operation;
  FftKind kind;
  FftNorm norm;
  std::span<const int> axes;  ///< non-negative; the last is the real one
  Sizes lengths;              ///< one for each of `axes`, where -1 is the default; or none
};

/// An array that is contiguous under a permutation of its axes. Everything is last axis first, with sizes of 1 beyond
/// the rank.
struct PackedArray {
  PerAxis sizes;
  PerAxis strides;  ///< in bytes
  int64_t bytes;

  /// Whether `layout` gives every element the same offset as `strides` does.
  [[nodiscard]] bool has_layout(const Layout& layout) const;
};

/// One call of `run_fft`. In its arrays the transformed axes vary fastest.
struct FftPass {
  FftProblem problem;
  PackedArray input, output;
};

struct FftPlan {
  PerAxis used_sizes{};               ///< of the part of the operand that is not truncated, last axis first
  std::vector<int64_t> result_sizes;  ///< first axis first
  std::vector<FftPass> passes;        ///< none if the result is empty
  double scale = 1;
};

/// Throws `ShapeError` if a length is invalid.
FftPlan plan_fft(const FftRequest& request, Sizes operand_sizes, bool is_double, const Where& where);

}  // namespace detail
}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/fft/impl/plan.hpp"
#endif
