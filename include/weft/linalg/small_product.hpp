// Small `float` products on the GPU, with any strides and any epilogue. A launch costs a third of a call to cuBLASLt.
#pragma once

#include "weft/linalg/gemm.hpp"
#include "weft/ops/activations.hpp"

namespace weft::detail::cuda::small {

// A block computes one tile. Its threads form groups, which share out the inner axis a chunk at a time.
inline constexpr int tile = 16;
inline constexpr int threads = tile * tile;
inline constexpr int chunk = threads;
inline constexpr int pitch = tile + 4;  ///< keeps 16-byte stores to successive depths in different banks

inline int64_t tiles(const Gemm& gemm) {
  const Matrix& c = gemm.matrices[Gemm::c];
  return gemm.batch.count * ceil_div(c.rows, tile) * ceil_div(c.columns, tile);
}

inline bool suits(const Gemm& gemm, const Where& where) {
  const int64_t depth = gemm.matrices[Gemm::a].columns;
  const Limits& limits = get_limits(get_current_stream(where));
  const Policy::SmallGemm& policy = limits.policy.small_gemm;
  const int64_t chunks_per_sm =
      gemm.activation == Activation::relu ? policy.max_relu_chunks_per_sm : policy.max_chunks_per_sm;
  return depth <= policy.max_depth && tiles(gemm) * ceil_div(depth, chunk) <= chunks_per_sm * limits.sm_count;
}

/// One thread's share of a tile's lines, which are rows of `a` or columns of `b`, on their way to shared memory.
/// Neighbouring threads take neighbouring addresses.
struct Panel {
  const float* first;
  int64_t line_stride, depth_stride;
  int lines;
  float values[tile];

  /// Takes a chunk, with zeros beyond the matrix.
  __device__ WEFT_INLINE void load(int thread, int start, int depth) {
    const bool across = line_stride == 1;
    const int line = across ? thread % tile : 0;
    const int place = start + (across ? thread / tile : thread);
    const int count = line >= lines || place >= depth ? 0 : across ? (depth - place + tile - 1) / tile : lines;
    const int64_t step = across ? tile * depth_stride : line_stride;
    const float* from = first + line + place * depth_stride;
    WEFT_UNROLL
    for (int i = 0; i < tile; ++i) values[i] = i < count ? from[i * step] : 0;
  }

  __device__ WEFT_INLINE void store(int thread, float* shared) const {
    if (line_stride == 1) {
      WEFT_UNROLL
      for (int i = 0; i < tile; ++i) shared[(thread / tile + i * tile) * pitch + thread % tile] = values[i];
    } else {
      WEFT_UNROLL
      for (int i = 0; i < tile; i += 4) {
        *reinterpret_cast<float4*>(&shared[thread * pitch + i]) = {values[i], values[i + 1], values[i + 2],
                                                                   values[i + 3]};
      }
    }
  }
};

template <class Build>
__global__ __launch_bounds__(threads) void product_kernel(const __grid_constant__ Gemm gemm) {
  __shared__ __align__(16) float shared[2][chunk * pitch];
  const Matrix& a = gemm.matrices[Gemm::a];
  const Matrix& b = gemm.matrices[Gemm::b];
  const int thread = static_cast<int>(threadIdx.x), block = static_cast<int>(blockIdx.x);
  const int m = static_cast<int>(a.rows), n = static_cast<int>(b.columns), k = static_cast<int>(b.rows);
  const int tiles_down = (m + tile - 1) / tile, tiles_across = (n + tile - 1) / tile;
  const int top = block / tiles_across % tiles_down * tile, left = block % tiles_across * tile;
  int64_t at[4]{gemm.addresses[0], gemm.addresses[1], gemm.addresses[2], gemm.addresses[3]};
  gemm.batch.advance(at, block / tiles_across / tiles_down);
  Panel rows{pointer_to<float>(at[Gemm::a]) + top * a.row_stride, a.row_stride, a.column_stride, m - top, {}};
  Panel columns{pointer_to<float>(at[Gemm::b]) + left * b.column_stride, b.column_stride, b.row_stride, n - left, {}};

  await_predecessor({});
  rows.load(thread, 0, k);
  columns.load(thread, 0, k);
  const int row = top + thread / tile, column = left + thread % tile;
  const bool inside = row < m && column < n;
  const auto element = [&](Gemm::Array array) {
    return pointer_to<float>(at[array]) + row * gemm.matrices[array].row_stride +
           column * gemm.matrices[array].column_stride;
  };
  const auto beta = static_cast<float>(gemm.beta.re);
  const float old = inside && beta != 0 ? *element(Gemm::c) : 0;
  const float bias = inside && gemm.biased() ? *element(Gemm::bias) : 0;

  // Each thread of a group sums a square of 4 x 4.
  const int group = thread / tile, square_top = thread % tile / 4 * 4, square_left = thread % 4 * 4;
  float sums[4][4]{};
  for (int start = 0; start < k; start += chunk) {
    rows.store(thread, shared[0]);
    columns.store(thread, shared[1]);
    __syncthreads();
    if (start + chunk < k) {
      rows.load(thread, start + chunk, k);
      columns.load(thread, start + chunk, k);
    }
    const int depth = k - start < chunk ? k - start : chunk;
#pragma unroll 4
    for (int place = group; place < depth; place += tile) {
      const float4 x = *reinterpret_cast<const float4*>(&shared[0][place * pitch + square_top]);
      const float4 y = *reinterpret_cast<const float4*>(&shared[1][place * pitch + square_left]);
      const float xs[]{x.x, x.y, x.z, x.w}, ys[]{y.x, y.y, y.z, y.w};
      WEFT_UNROLL
      for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += xs[i / 4] * ys[i % 4];
    }
    __syncthreads();
  }

  WEFT_UNROLL
  for (int i = 0; i < 4; ++i) {
    *reinterpret_cast<float4*>(&shared[0][group * threads + (square_top + i) * tile + square_left]) = {
        sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
  }
  __syncthreads();
  float value = 0;
  WEFT_UNROLL
  for (int i = 0; i < tile; ++i) value += shared[0][i * threads + thread];
  value = math::multiply(static_cast<float>(gemm.alpha.re), value) + bias + math::multiply(beta, old);
  if (gemm.activation == Activation::relu) value = math::Relu{}(value);
  if (gemm.activation == Activation::gelu_tanh) value = math::GeluTanh{}(value);
  if (inside) *element(Gemm::c) = value;
}

}  // namespace weft::detail::cuda::small
