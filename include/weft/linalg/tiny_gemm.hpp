// Describes a large batch of tiny matrix multiplications, for which a library spends its time on per-matrix overhead.
#pragma once

#include <optional>

#include "weft/core/complex_math.hpp"
#include "weft/linalg/gemm.hpp"

namespace weft::detail {

/// A batch that is divided, along one axis, into tiles of consecutive matrices.
struct TinyGemm {
  /// Limits on the inner size and on the elements of each matrix. Beyond them, a library's register tiling is faster.
  static constexpr int max_depth = 16, max_element_count = 256;

  /// Whether the columns of a wide matrix may be the tiled axis, as the rows of a tall one always may.
  enum class ColumnTiling : bool { disabled, enabled };

  /// Returns nothing if `gemm` is not a large batch of tiny matrices, or has an activation.
  static std::optional<TinyGemm> try_create(const Gemm& gemm, ColumnTiling column_tiling);

  /// The number of tiles of `tile_size` matrices along the tiled axis.
  [[nodiscard]] int64_t count_axis_tiles(int tile_size) const { return ceil_div(axis_size, tile_size); }

  struct Tile {
    int64_t addresses[4];  ///< of each array's first matrix
    int matrix_count;
  };

  /// Tiles are numbered in the order of the batch axes, so that consecutive tiles are close in memory.
  template <class Index>
  [[nodiscard]] WEFT_FN WEFT_INLINE Tile locate_tile(Index index, int tile_size, Index axis_tile_count) const {
    Tile tile{{gemm.addresses[0], gemm.addresses[1], gemm.addresses[2], gemm.addresses[3]}, 0};
    if (gemm.batch.rank > 0) {
      const auto inner_size = static_cast<Index>(inner_count);
      const Index inner_index = index % inner_size, outer_index = index / inner_size / axis_tile_count;
      gemm.batch.advance(tile.addresses, outer_index * inner_size + inner_index);
      index = index / inner_size % axis_tile_count;
    }
    const int64_t first = static_cast<int64_t>(index) * tile_size;
    for (int array = 0; array < 4; ++array) tile.addresses[array] += first * axis_strides[array];
    tile.matrix_count = axis_size - first < tile_size ? static_cast<int>(axis_size - first) : tile_size;
    return tile;
  }

  /// The offset in bytes of an element from the start of its tile.
  [[nodiscard]] WEFT_FN WEFT_INLINE int64_t get_offset(Gemm::Array array, int matrix, int row, int column) const {
    return matrix * axis_strides[array] + row * row_strides[array] + column * column_strides[array];
  }

  Gemm gemm;  ///< without the tiled axis
  int64_t axis_size = 0;
  int64_t inner_count = 1;  ///< the product of the sizes of the batch axes that follow the tiled axis
  int64_t axis_strides[4]{}, row_strides[4]{}, column_strides[4]{};  ///< in bytes
};

/// Stores `alpha * product + bias + beta * c` in `c`, computed in the type `V`.
template <class V>
struct TinyEpilogue {
  explicit TinyEpilogue(const Gemm& gemm)
      : alpha(math::convert<V>(gemm.alpha)),
        beta(math::convert<V>(gemm.beta)),
        has_alpha(gemm.alpha != 1),
        has_beta(gemm.beta != 0),
        has_bias(gemm.biased()) {}

  template <class Out>
  WEFT_FN WEFT_INLINE void store(V product, int64_t c_address, int64_t bias_address) const {
    Out& c = *pointer_to<Out>(c_address);
    if (has_alpha) product = math::multiply(alpha, product);
    if (has_bias) product = product + static_cast<V>(*pointer_to<Out>(bias_address));
    if (has_beta) product = product + math::multiply(beta, static_cast<V>(c));
    c = static_cast<Out>(product);
  }

  V alpha, beta;
  bool has_alpha, has_beta, has_bias;
};

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/linalg/impl/tiny_gemm.hpp"
#endif
