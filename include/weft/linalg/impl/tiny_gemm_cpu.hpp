// The CPU kernel for a large batch of tiny matrix multiplications.
#pragma once

#include <algorithm>
#include <cstring>

#include "weft/cpu/isa.hpp"
#include "weft/linalg/tiny_gemm_cpu.hpp"

namespace weft::detail::host {

/// Matrices that are multiplied together, to share the loops' overhead and to cover the latency of an addition.
inline constexpr int tiny_group_size = 4;

/// The elements of one array in a tile, which must stay in the L1 cache for a pass for each row and panel.
inline constexpr int tiny_tile_capacity = tiny_group_size * TinyGemm::max_element_count;

/// Strides are in elements.
template <class T>
struct MatrixArray {
  T& operator()(int64_t matrix, int64_t row, int64_t column) const {
    return data[matrix * matrix_stride + row * row_stride + column * column_stride];
  }

  T* data;
  int64_t matrix_stride, row_stride, column_stride;
};

/// `c = alpha * a * b + beta * c`, where `b` and `c` have contiguous rows.
template <class T>
struct TinyOperands {
  MatrixArray<T> a, b, c;
  int64_t matrix_count, row_count, column_count, depth;
  PartOf<T> alpha, beta;
  bool is_scaled;  ///< if not, `alpha` and `beta` are taken as 1 and 0
};

/// Computes each row of `c` as a linear combination of the rows of `b`. The columns are divided into panels whose
/// widths are powers of two, so that no access needs a mask. The loop over the matrices is inside those over the panels
/// and the rows, because it is the only long one.
template <class Isa, class T>
class TinyGemmKernel {
 public:
  WEFT_INLINE static void run(const TinyOperands<T>& operands) { multiply_panels<Isa::bytes / sizeof(T)>(operands, 0); }

 private:
  using Real = PartOf<T>;
  static constexpr int part_count = parts_of<T>, group_size = tiny_group_size;

  /// `Width` elements, with the parts of complex numbers interleaved.
  template <int Width>
  using Panel = std::conditional_t<Width * part_count == 1, Real, simd::Vector<Real, Width * part_count>>;

  struct SwapParts {
    static constexpr int source(int lane, int) { return lane ^ 1; }
  };

  /// Calls `function(i)` for each matrix of a group. Constant indices keep the sums in registers at -O2.
  WEFT_INLINE static void for_each_in_group(const auto& function) {
    static_assert(group_size == 4);
    function(0), function(1), function(2), function(3);
  }

  /// Computes the columns from `column` on, in panels of at most `Width`.
  template <int Width>
  WEFT_INLINE static void multiply_panels(const TinyOperands<T>& operands, int64_t column) {
    for (; column + Width <= operands.column_count; column += Width) {
      for (int64_t row = 0; row < operands.row_count; ++row) multiply_row<Width>(operands, row, column);
    }
    if constexpr (Width > 1) multiply_panels<Width / 2>(operands, column);
  }

  template <int Width>
  WEFT_INLINE static void multiply_row(const TinyOperands<T>& operands, int64_t row, int64_t column) {
    const int64_t a_stride = operands.a.matrix_stride, b_stride = operands.b.matrix_stride;
    const int64_t c_stride = operands.c.matrix_stride;
    const T* a = operands.a.data + row * operands.a.row_stride;
    const T* b = operands.b.data + column;
    T* c = operands.c.data + row * operands.c.row_stride + column;
    for (int64_t first = 0; first < operands.matrix_count; first += group_size) {
      Panel<Width> sums[group_size]{}, imaginary_sums[group_size]{};  // the products with each part of `a`
      int64_t a_offset = first * a_stride, b_offset = first * b_stride;
      for (int64_t k = operands.depth; k > 0; --k) {
        for_each_in_group([&](int i) WEFT_INLINE_LAMBDA {
          Panel<Width> a_part, b_panel;
          std::memcpy(&b_panel, b + b_offset + i * b_stride, sizeof b_panel);
          Isa::splat(a_part, math::real_part(a[a_offset + i * a_stride]));
          sums[i] += a_part * b_panel;
          if constexpr (Complex<T>) {
            Isa::splat(a_part, a[a_offset + i * a_stride].im);
            imaginary_sums[i] += a_part * b_panel;
          }
        });
        a_offset += operands.a.column_stride;
        b_offset += operands.b.row_stride;
      }
      if constexpr (Complex<T>) {
        for_each_in_group([&](int i) WEFT_INLINE_LAMBDA {
          add_imaginary(sums[i], imaginary_sums[i], std::make_integer_sequence<int, 2 * Width>{});
        });
      }
      if (operands.is_scaled) {
        for_each_in_group([&](int i)
                              WEFT_INLINE_LAMBDA { apply_scalars(operands, sums[i], c + (first + i) * c_stride); });
      }
      for_each_in_group([&](int i) WEFT_INLINE_LAMBDA {
        std::memcpy(static_cast<void*>(c + (first + i) * c_stride), &sums[i], sizeof sums[i]);
      });
    }
  }

  /// Adds `z` times the imaginary unit to `sum`.
  template <class V, int... Lanes>
  WEFT_INLINE static void add_imaginary(V& sum, const V& z, std::integer_sequence<int, Lanes...> lanes) {
    V swapped;
    Isa::template shuffle<SwapParts>(swapped, z, z, lanes);
    sum += swapped * V{Real(Lanes % 2 == 0 ? -1 : 1)...};
  }

  template <class V>
  WEFT_INLINE static void apply_scalars(const TinyOperands<T>& operands, V& sum, const T* c) {
    V scalar, old;
    Isa::splat(scalar, operands.alpha);
    sum *= scalar;
    if (operands.beta == 0) return;
    Isa::splat(scalar, operands.beta);
    std::memcpy(&old, c, sizeof old);
    sum += scalar * old;
  }
};

template <class T>
void run_tiny_kernel(const TinyOperands<T>& operands) {
  const auto run = [](const TinyOperands<T>& groups) {
    simd::with_best_isa([&]<class Isa>(Isa) { Isa::template run<TinyGemmKernel<Isa, T>, TinyOperands<T>>(groups); });
  };
  TinyOperands<T> groups = operands;
  groups.matrix_count -= operands.matrix_count % tiny_group_size;
  if (groups.matrix_count > 0) run(groups);
  // Each remaining matrix is a group that repeats it. The kernel reads all of a group's `c` before it writes any.
  for (int64_t matrix = groups.matrix_count; matrix < operands.matrix_count; ++matrix) {
    TinyOperands<T> group = operands;
    group.matrix_count = tiny_group_size;
    for (MatrixArray<T>* array : {&group.a, &group.b, &group.c})
      array->data += matrix * std::exchange(array->matrix_stride, 0);
    run(group);
  }
}

/// Multiplies one tile. The kernel needs contiguous rows in `b` and `c`, and real scalars and no bias in the epilogue,
/// so anything else goes through a staging buffer.
template <class T>
void multiply_tile(const TinyGemm& tiny, const TinyGemm::Tile& tile) {
  const Gemm& gemm = tiny.gemm;
  const int64_t m = gemm.matrices[Gemm::c].rows, n = gemm.matrices[Gemm::c].columns, k = gemm.matrices[Gemm::b].rows;
  const auto get_array = [&](Gemm::Array array) {
    return MatrixArray<T>{pointer_to<T>(tile.addresses[array]), tiny.axis_strides[array] / int64_t{sizeof(T)},
                          gemm.matrices[array].row_stride, gemm.matrices[array].column_stride};
  };
  const auto for_each_element = [&](int64_t matrix_count, int64_t row_count, const auto& function) {
    for (int64_t row = 0; row < row_count; ++row) {
      for (int64_t column = 0; column < n; ++column) {
        for (int64_t matrix = 0; matrix < matrix_count; ++matrix) function(matrix, row, column);
      }
    }
  };
  const MatrixArray<T> b = get_array(Gemm::b), c = get_array(Gemm::c), bias = get_array(Gemm::bias);
  const auto alpha = static_cast<PartOf<T>>(gemm.alpha.re), beta = static_cast<PartOf<T>>(gemm.beta.re);
  TinyOperands<T> operands{get_array(Gemm::a), b, c, tile.matrix_count, m, n, k, alpha, beta, alpha != 1 || beta != 0};

  T b_buffer[tiny_tile_capacity], c_buffer[tiny_tile_capacity];
  if (n > 1 && b.column_stride != 1) {
    const MatrixArray<T> contiguous = operands.b = {b_buffer, b.matrix_stride == 0 ? 0 : k * n, n, 1};
    for_each_element(b.matrix_stride == 0 ? 1 : tile.matrix_count, k,
                     [&](auto... index) { contiguous(index...) = b(index...); });
  }
  const bool stages_c = (n > 1 && c.column_stride != 1) || gemm.biased() || gemm.alpha.im != 0 || gemm.beta.im != 0;
  const MatrixArray<T> staged{c_buffer, m * n, n, 1};
  if (stages_c) operands.c = staged, operands.is_scaled = false;

  run_tiny_kernel(operands);

  if (!stages_c) return;
  const TinyEpilogue<T> epilogue(gemm);
  for_each_element(tile.matrix_count, m, [&](auto... index) {
    epilogue.template store<T>(staged(index...), address_of(&c(index...)),
                               epilogue.has_bias ? address_of(&bias(index...)) : 0);
  });
}

template <class T>
void multiply_tiny_matrices(const TinyGemm& tiny, const Where& where) {
  refuse_cpu_in_capture(where);
  const Gemm& gemm = tiny.gemm;
  const int64_t m = gemm.matrices[Gemm::c].rows, n = gemm.matrices[Gemm::c].columns, k = gemm.matrices[Gemm::b].rows;
  const int64_t element_count = std::max({m * k, m * n, tiny.axis_strides[Gemm::b] == 0 ? 0 : k * n});
  const int tile_size = static_cast<int>(tiny_tile_capacity / element_count) / tiny_group_size * tiny_group_size;
  const int64_t axis_tile_count = tiny.count_axis_tiles(tile_size);
  const int thread_count = threads_for(tiny.axis_size * gemm.batch.count * element_count);
  run_in_parallel(thread_count, axis_tile_count * gemm.batch.count, [&](int, int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index)
      multiply_tile<T>(tiny, tiny.locate_tile(index, tile_size, axis_tile_count));
  });
  ++counters.kernels;
}

#ifdef WEFT_IMPLEMENTATION
template void multiply_tiny_matrices<float>(const TinyGemm&, const Where&);
template void multiply_tiny_matrices<double>(const TinyGemm&, const Where&);
template void multiply_tiny_matrices<c64>(const TinyGemm&, const Where&);
template void multiply_tiny_matrices<c128>(const TinyGemm&, const Where&);
#endif

}  // namespace weft::detail::host
