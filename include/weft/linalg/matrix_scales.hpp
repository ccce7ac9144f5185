// Finds the scale of each matrix of a batch, and whether all its elements are finite.
#pragma once

#include "weft/linalg/matrix_batch.hpp"

namespace weft::detail::linalg {

/// Exponents are clamped to this magnitude, so that a scale and its reciprocal are normal numbers.
template <class T>
inline constexpr int32_t max_scale_exponent = std::numeric_limits<PartOf<T>>::max_exponent - 2;
inline constexpr int32_t non_finite_exponent = INT32_MAX;

/// A job for each tile, which stores the binary exponent of its largest element.
template <class T>
struct FindTileExponent {
  Tiling tiling;
  MatrixBatch<T> matrices;
  int32_t* exponents;

  WEFT_FN void operator()(const ThreadGroup& thread_group, int64_t tile, const char*) const {
    PartOf<T> largest = 0;
    bool finite = true;
    tiling.visit_tile(thread_group, tile, [&](int64_t index, int64_t row, int64_t column) {
      const PartOf<T> size = get_largest_part(matrices[index].load(row, column));
      finite &= math::is_finite(size);
      largest = size > largest ? size : largest;
    });
    int32_t exponent = non_finite_exponent;
    if (finite) exponent = largest == 0 ? -max_scale_exponent<T> : ::ilogb(double{largest});
    exponent = thread_group.best(exponent, exponent);
    if (thread_group.lane == 0) exponents[tile] = exponent;
  }
};

/// A job for each matrix, which merges the exponents of its tiles.
template <class Real>
struct MergeTileExponents {
  const int32_t* exponents;
  int64_t tiles_per_matrix;
  Real* scales;

  WEFT_FN void operator()(const ThreadGroup& thread_group, int64_t index, const char*) const {
    constexpr int32_t limit = max_scale_exponent<Real>;
    int32_t exponent = -limit;
    for (int64_t tile = thread_group.lane; tile < tiles_per_matrix; tile += thread_group.size)
      exponent = math::maximum(exponent, exponents[index * tiles_per_matrix + tile]);
    exponent = thread_group.best(exponent, exponent);
    if (thread_group.lane != 0) return;
    const int32_t even_exponent = math::minimum(exponent, limit) & ~1;
    scales[index] = exponent == non_finite_exponent ? make_nan<Real>() : static_cast<Real>(::ldexp(1.0, even_exponent));
  }
};

/// For each matrix, the power of 4 that divides its largest element into [1, 4), or the nearest normal one. It is NaN
/// if an element in the band of `matrices` is NaN or infinite.
template <class Device, class Build, class T>
Window<Device, 1, PartOf<T>> find_scales(const MatrixBatch<T>& matrices, const Where& where) {
  const Tiling tiling(matrices);
  const Jobs tile_jobs = tiling.get_jobs(Device{});
  const int64_t tiles_per_matrix = tiling.get_tiles_per_matrix();
  const auto exponent_buffer = temporary<Device, int32_t>(Shape{tile_jobs.count}, where);
  auto scales = temporary<Device, PartOf<T>>(Shape{matrices.count}, where);
  int32_t* const exponents = access(exponent_buffer, Intent::write, where);
  run_jobs<Build>(Device{}, tile_jobs, FindTileExponent<T>{tiling, matrices, exponents}, where);
  run_jobs<Build>(Device{}, {matrices.count, tiles_per_matrix, choose_thread_group(Device{}, tiles_per_matrix)},
                  MergeTileExponents<PartOf<T>>{exponents, tiles_per_matrix, access(scales, Intent::write, where)},
                  where);
  return scales;
}

}  // namespace weft::detail::linalg
