// The GPU kernel for a large batch of tiny matrix multiplications.
//
// A block copies one tile of `a` and `b` to shared memory, and each thread then computes one element of several
// matrices of `c`. In every array a thread keeps its row and column and steps through the matrices, so it divides once,
// and consecutive threads access consecutive addresses whatever the order of the strides. The phases are host functions
// too, so that they can be tested without a GPU.
#pragma once

#include "weft/cuda/schedule/limits.hpp"
#include "weft/linalg/tiny_gemm.hpp"

namespace weft::detail::cuda::tiny {

inline constexpr int max_block_size = TinyGemm::max_element_count;

/// Assigns threads to the elements of `matrix_step` matrices of one array, in the order of their addresses.
class GemmThreadMapping {
 public:
  struct Coordinates {
    int matrix, row, column;
  };

  GemmThreadMapping() = default;
  GemmThreadMapping(const TinyGemm& tiny, Gemm::Array array, int matrix_step);

  [[nodiscard]] WEFT_FN WEFT_INLINE int get_matrix_step() const { return axes_[0].size; }
  [[nodiscard]] WEFT_FN WEFT_INLINE bool is_active(int thread) const { return thread < thread_count_; }

  [[nodiscard]] WEFT_FN WEFT_INLINE Coordinates get_coordinates(int thread) const {
    return {axes_[0].get_index(thread), axes_[1].get_index(thread), axes_[2].get_index(thread)};
  }

 private:
  /// A reciprocal with this many fraction bits divides exactly, as dividends and divisors are at most `max_block_size`.
  static constexpr int fraction_bits = 16;
  static_assert(max_block_size * max_block_size <= 1 << fraction_bits);

  struct Axis {
    /// `thread / period % size`, where `period` is the number of threads between two indices of this axis.
    [[nodiscard]] WEFT_FN WEFT_INLINE int get_index(int thread) const {
      return (thread * period_reciprocal >> fraction_bits) - (thread * cycle_reciprocal >> fraction_bits) * size;
    }

    int size, period_reciprocal, cycle_reciprocal;  ///< a cycle is `period * size`
  };

  Axis axes_[3]{};  ///< matrix, row and column
  int thread_count_ = 0;
};

/// The launch configuration, and the layout of shared memory. That holds the rows of `a` and then the columns of `b`,
/// each as `depth` consecutive elements.
struct Schedule {
  /// A thread loads at most `load_count` elements of each operand, and computes `output_count` elements at a time.
  Schedule(const TinyGemm& tiny, int load_count, int output_count);

  GemmThreadMapping mappings[3];  ///< for `a`, `b` and `c`
  int block_size = 0, tile_size = 0, depth = 0;
  int vector_pitch = 0;     ///< odd, so that consecutive rows or columns start in different banks
  int matrix_pitches[2]{};  ///< 0 for an operand that is broadcast along the tiled axis, and so is loaded once
  int shared_offsets[2]{};
  int shared_element_count = 0;
  unsigned axis_tile_count = 0, block_count = 0;
};

/// The kernel's parameters and its two phases, for operands of type `T`.
template <class T>
struct Kernel {
  using Value = Computed<T>;

  /// Enough loads in flight to cover the latency of memory, in 8 registers for each operand.
  static constexpr int load_count = 32 / sizeof(Value);
  /// Independent sums, which share the loop's overhead and cover the latency of shared memory.
  static constexpr int output_count = load_count < 4 ? load_count : 4;

  explicit Kernel(const TinyGemm& tiny) : tiny(tiny), schedule(tiny, load_count, output_count), epilogue(tiny.gemm) {}

  [[nodiscard]] WEFT_FN WEFT_INLINE TinyGemm::Tile locate_tile(unsigned block) const {
    return tiny.locate_tile(block, schedule.tile_size, schedule.axis_tile_count);
  }

  WEFT_FN WEFT_INLINE void stage_operands(const TinyGemm::Tile& tile, int thread, Value* shared) const {
    // Every load is issued before the first store waits for one.
    const Fragment a = load_fragment<Gemm::a>(tile, thread), b = load_fragment<Gemm::b>(tile, thread);
    a.store(shared);
    b.store(shared);
  }

  WEFT_FN WEFT_INLINE void compute_outputs(const TinyGemm::Tile& tile, int thread, const Value* shared) const {
    const GemmThreadMapping& mapping = schedule.mappings[Gemm::c];
    if (!mapping.is_active(thread)) return;
    const auto [first_matrix, row, column] = mapping.get_coordinates(thread);
    const int step = mapping.get_matrix_step();
    const Value* a = shared + schedule.shared_offsets[Gemm::a] + row * schedule.vector_pitch;
    const Value* b = shared + schedule.shared_offsets[Gemm::b] + column * schedule.vector_pitch;
    WEFT_ROLLED
    for (int matrix = first_matrix; matrix < tile.matrix_count; matrix += output_count * step) {
      Value sums[output_count]{};
      const Value *a_rows[output_count], *b_columns[output_count];
      WEFT_UNROLL
      for (int i = 0; i < output_count; ++i) {
        const int clamped = matrix + i * step < tile.matrix_count ? matrix + i * step : matrix;
        a_rows[i] = a + clamped * schedule.matrix_pitches[Gemm::a];
        b_columns[i] = b + clamped * schedule.matrix_pitches[Gemm::b];
      }
      // Unrolled in full, so that each offset is an immediate operand.
      WEFT_UNROLL
      for (int k = 0; k < TinyGemm::max_depth; ++k) {
        WEFT_UNROLL
        for (int i = 0; i < output_count; ++i) sums[i] = math::multiply_add(a_rows[i][k], b_columns[i][k], sums[i]);
        if (k + 1 == schedule.depth) break;
      }
      if constexpr (HalfFloat<T>) {
        if (tiny.gemm.bytes[Gemm::c] == sizeof(T)) {
          store_outputs<T>(tile, {matrix, row, column}, sums);
          continue;
        }
      }
      store_outputs<Value>(tile, {matrix, row, column}, sums);
    }
  }

  TinyGemm tiny;
  Schedule schedule;
  TinyEpilogue<Value> epilogue;

 private:
  /// One thread's elements of an operand, between global and shared memory.
  struct Fragment {
    WEFT_FN WEFT_INLINE void store(Value* shared) const {
      WEFT_UNROLL
      for (int i = 0; i < load_count; ++i) {
        if (i * matrix_step < remaining_count) shared[shared_offset + i * shared_step] = values[i];
      }
    }

    int matrix_step, remaining_count;  ///< in matrices, from this thread's first to the end of the tile
    int shared_offset, shared_step;
    T values[load_count];
  };

  template <Gemm::Array Operand>
  [[nodiscard]] WEFT_FN WEFT_INLINE Fragment load_fragment(const TinyGemm::Tile& tile, int thread) const {
    const GemmThreadMapping& mapping = schedule.mappings[Operand];
    const auto [matrix, row, column] = mapping.get_coordinates(thread);
    const int step = mapping.get_matrix_step(), pitch = schedule.matrix_pitches[Operand];
    const int vector = Operand == Gemm::a ? row : column, k = Operand == Gemm::a ? column : row;
    Fragment fragment{step,
                      mapping.is_active(thread) ? (pitch == 0 ? 1 : tile.matrix_count) - matrix : 0,
                      schedule.shared_offsets[Operand] + matrix * pitch + vector * schedule.vector_pitch + k,
                      step * pitch,
                      {}};
    int64_t address = tile.addresses[Operand] + tiny.get_offset(Operand, matrix, row, column);
    WEFT_UNROLL
    for (int i = 0; i < load_count; ++i, address += step * tiny.axis_strides[Operand]) {
      if (i * step < fragment.remaining_count) fragment.values[i] = *pointer_to<T>(address);
    }
    return fragment;
  }

  template <class Out>
  WEFT_FN WEFT_INLINE void store_outputs(const TinyGemm::Tile& tile, GemmThreadMapping::Coordinates first,
                                         const Value (&sums)[output_count]) const {
    const int step = schedule.mappings[Gemm::c].get_matrix_step();
    const auto get_address = [&](Gemm::Array array, int i) WEFT_INLINE_LAMBDA {
      return tile.addresses[array] + tiny.get_offset(array, first.matrix, first.row, first.column) +
             i * (step * tiny.axis_strides[array]);
    };
    // The usual case has a loop of its own, as the predicated instructions of the epilogue would double its cost.
    if (!epilogue.has_alpha && !epilogue.has_beta && !epilogue.has_bias) {
      WEFT_UNROLL
      for (int i = 0; i < output_count; ++i) {
        if (first.matrix + i * step < tile.matrix_count) *pointer_to<Out>(get_address(Gemm::c, i)) = sums[i];
      }
      return;
    }
    WEFT_UNROLL
    for (int i = 0; i < output_count; ++i) {
      if (first.matrix + i * step < tile.matrix_count)
        epilogue.template store<Out>(sums[i], get_address(Gemm::c, i), get_address(Gemm::bias, i));
    }
  }
};

#ifdef __CUDACC__
template <class Build, class T>
__global__ __launch_bounds__(max_block_size) void tiny_gemm_kernel(const __grid_constant__ Kernel<T> kernel) {
  extern __shared__ c128 tiny_gemm_shared[];
  auto* shared = reinterpret_cast<Computed<T>*>(tiny_gemm_shared);
  const int thread = static_cast<int>(threadIdx.x);
  const TinyGemm::Tile tile = kernel.locate_tile(blockIdx.x);
  await_predecessor({});
  kernel.stage_operands(tile, thread, shared);
  __syncthreads();
  kernel.compute_outputs(tile, thread, shared);
}

template <class Build, class T>
void multiply_matrices(const TinyGemm& tiny, const Where& where) {
  const Kernel<T> kernel(tiny);
  const Schedule& schedule = kernel.schedule;
  start<Build, tiny_gemm_kernel<Build, T>>(schedule.block_count, schedule.block_size,
                                           schedule.shared_element_count * int64_t{sizeof(Computed<T>)}, where, kernel);
}
#endif

}  // namespace weft::detail::cuda::tiny

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/linalg/impl/tiny_gemm_gpu.hpp"
#endif
