// Cuts a fusion group into tiles. The cut depends on shapes alone, so results do not change with the number of threads.
#pragma once

#include <algorithm>
#include <numeric>

#include "weft/cpu/tile.hpp"

namespace weft::detail::host {

// Elements in a tile.
inline constexpr int64_t gathered_tile = 4096;  ///< when operands are copied to buffers, which must stay in L1
inline constexpr int64_t transposed_tile = 1
                                           << 16;  ///< when one is transposed: long runs both ways matter more than L1
inline constexpr int64_t revisited_tile = 8192;    ///< when later passes read the tile again, ideally from L1
inline constexpr int64_t streamed_tile = 1 << 16;  ///< otherwise: enough to hide the cost of setting one up

/// Each shared element-wise node has a buffer of one tile, and they share L1. Tiles below this size cost more to set
/// up.
inline constexpr int64_t smallest_defined_tile = 1024;

/// Terms that one lane accumulates before states merge pairwise. It bounds the rounding error.
inline constexpr int64_t longest_run = 256;

/// Columns whose states are kept at once. They share L1 with the data.
inline constexpr int64_t widest_strip = 4096;

/// Rows of a strip in a tile, when no second reduction needs to find them in the cache.
inline constexpr int64_t lone_band = 128;

/// Along an axis shorter than this, most lanes would be idle.
inline constexpr int64_t shortest_run = 12;

/// A reduction along a row ends with a horizontal merge. On rows shorter than these, transposing the tile is faster.
inline constexpr int64_t shortest_reduction = 24, shortest_slow_reduction = 48;

/// Setting up a tile costs as much as copying this many elements one by one.
inline constexpr int64_t smallest_tile = 96;

/// Contiguous rows shorter than this are joined: a masked tail and a loop for each would cost more than their elements.
inline constexpr int64_t longest_joined_row = 128;

/// Joined rows are a multiple of this long, which fills full vectors of every instruction set.
inline constexpr int64_t most_lanes = 16;

/// The size of the faster axes that each group's first has been moved in front of.
struct Overtaken {
  int64_t outer = 1, inner = 1;
};

/// Moves the nearest long axis to the front of its group, if tiles would else be tiny or made of far-flung scraps.
WEFT_OUTLINE inline Overtaken enlarge_tiles(LoopNest& loops) {
  loops.move_transposed_axis_first();
  const bool tiny = loops.inner.sizes[0] * loops.outer.sizes[0] < smallest_tile;
  const Access& dominant_slot = loops.accesses[loops.dominant_slot];
  for (int axis = 1; axis < std::max(loops.inner.rank, loops.outer.rank); ++axis) {
    for (const bool outer : {false, true}) {
      const PerAxis& sizes = (outer ? loops.outer : loops.inner).sizes;
      if (sizes[axis] < std::max(2 * shortest_run, 4 * sizes[0])) continue;
      const bool nearer = std::abs((outer ? dominant_slot.outer : dominant_slot.inner)[axis]) <
                          std::max(std::abs(dominant_slot.inner[0]), std::abs(dominant_slot.outer[0]));
      if (!tiny && !(nearer && sizes[0] < shortest_run)) continue;
      const int64_t overtaken = loops.move_axis_first(outer, axis);
      return outer ? Overtaken{overtaken, 1} : Overtaken{1, overtaken};
    }
  }
  return {};
}

/// A range of a group's first axis, at one index on its other axes.
struct Block {
  PerAxis start;
  int64_t size;
  int64_t index = 0;
};

/// A group of axes, cut along the first into blocks. Those are multiples of `unit`, but for a last one that is less.
struct Cut {
  const Axes* axes;
  int64_t overtaken;
  int64_t unit = 1;  ///< a power of two
  int64_t block_size = 1;
  int64_t blocks_per_line = 1;
  int64_t blocks = 1;

  void limit_blocks(int64_t limit) {
    block_size = std::max<int64_t>(std::min(limit * unit, in_units()), 1);
    if (axes->numel <= block_size) return;
    blocks_per_line = ceil_div(in_units(), block_size) + (in_units() < axes->sizes[0]);
    blocks = blocks_per_line * (axes->numel / axes->sizes[0]);
  }

  [[nodiscard]] Block block(int64_t index) const {
    Block result{{}, 0, index};
    if (axes->rank > 1 && index > 0) {
      // Overtaken axes still run fastest, while their cache lines are cached.
      int64_t line = index % overtaken + index / overtaken / blocks_per_line * overtaken;
      index = index / overtaken % blocks_per_line;
      for (int axis = 1; axis < axes->rank; line /= axes->sizes[axis++]) result.start[axis] = line % axes->sizes[axis];
    }
    result.start[0] = std::min(index * block_size, in_units());
    const int64_t end = result.start[0] < in_units() ? in_units() : axes->sizes[0];
    result.size = std::min({block_size, end - result.start[0], axes->numel});
    return result;
  }

  [[nodiscard]] int64_t in_units() const { return axes->sizes[0] & -unit; }
};

/// A tile's size in memory, and how many of its rows the kernels take as one.
struct Extent {
  int64_t rows, columns, joined;

  [[nodiscard]] int64_t joined_rows() const { return rows >> std::countr_zero(static_cast<uint64_t>(joined)); }
  [[nodiscard]] int64_t joined_columns() const { return columns * joined; }
};

/// A tile is one block of the outer axes by one of the inner. SIMD lanes run `along` the inner block, or across it.
class Tiling {
 public:
  Tiling(const LoopNest& loops, const Overtaken& overtaken, const SlotKernels* kernel_table)
      : joined(rows_to_join(loops)),
        along(joined > 1 ? loops.inner_fastest : runs_along(loops, kernel_table)),
        outer{&loops.outer, overtaken.outer},
        inner{&loops.inner, overtaken.inner} {
    bool gathers = false;
    bool runs_down = false;
    int reduction_count = 0;
    for (int slot = 0; slot < loops.program.size(); ++slot) {
      definition_count += loops.accesses[slot].use == Use::define && !loops.accesses[slot].per_row;
      reduction_count += loops.accesses[slot].reduces();
      if (!needs_buffer(loops, slot)) continue;
      const auto [row, column] = steps(loops.accesses[slot]);
      if (joined > 1 && row == 0) continue;  // a few rows, which later tiles use again
      gathers = true;
      runs_down |= std::abs(row) < std::abs(column);
    }
    revisits = loops.levels != 0 &&
               (loops.writes_elements || loops.reduces_columns || loops.levels != (loops.levels & -loops.levels));
    const bool transposes =
        gathers && loops.transposed_axis == 0 && std::min(loops.inner.sizes[0], loops.outer.sizes[0]) >= 64;
    int64_t area = transposes                     ? transposed_tile
                   : gathers                      ? gathered_tile
                   : revisits && along            ? revisited_tile
                   : along || reduction_count > 1 ? streamed_tile
                                                  : widest_strip * lone_band;
    if (definition_count > 0)
      area = std::min(area, floor_power(std::max(revisited_tile / definition_count, smallest_defined_tile)));
    const int64_t rows = std::max<int64_t>((along ? loops.outer : loops.inner).sizes[0], 1);

    // The cache lines of an operand that runs down the columns serve several rows, so reserve cache capacity for them.
    int64_t columns = runs_down ? area / ceil_power(std::min<int64_t>(rows, transposes ? 256 : 64)) : area;
    if (loops.levels != 0) columns = std::min(columns, along ? 64 * longest_run : widest_strip);
    Cut& lanes = along ? inner : outer;
    lanes.limit_blocks(joined > 1 ? longest_joined_row : columns);
    Cut& lines = along ? outer : inner;
    lines.unit = joined;
    lines.limit_blocks(loops.numel() <= longest_run
                           ? longest_run
                           : std::clamp<int64_t>(area / (lanes.block_size * joined), 1, longest_run));
  }

  /// A slot's steps to a tile's next row and next column. What has one value for each row always runs across.
  [[nodiscard]] std::pair<int64_t, int64_t> steps(const Access& access) const { return steps(access, along); }

  [[nodiscard]] Extent extent(const Block& of_outer, const Block& of_inner, bool per_row) const {
    const auto [rows, columns] =
        along && !per_row ? std::pair{of_outer.size, of_inner.size} : std::pair{of_inner.size, of_outer.size};
    return {rows, columns, rows >= joined ? joined : 1};
  }

  /// How far ahead to prefetch. Rows that are read again in cache leave memory idle, so the next ones are fetched
  /// meanwhile.
  [[nodiscard]] int64_t ahead(const Access& access) const {
    return along && inner.blocks <= 4 ? access.outer[0] * outer.block_size : 0;
  }

  /// Whether a slot's columns, or its joined rows, are not contiguous. Kernels broadcast only reductions' results and
  /// indices, to keep branches few.
  [[nodiscard]] bool needs_buffer(const LoopNest& loops, int slot) const {
    const Access& access = loops.accesses[slot];
    if (!loops.in_memory(slot) || access.use == Use::store || !loops.program.direct(slot)) return false;
    if (loops.program.slots[slot].role == Role::generated) return true;
    const auto [row, step] = steps(access);
    const SlotInfo& info = loops.program.slots[slot];
    if (joined > 1 && !access.per_row)
      return step != info.bytes || row != step * (along ? loops.inner : loops.outer).sizes[0];
    const bool one_column = (along && !access.per_row ? loops.inner : loops.outer).sizes[0] == 1;
    return step != info.bytes && !one_column && (step != 0 || !(reads_result(info.role) || info.has_index_type));
  }

  int64_t joined;  ///< rows that are taken as one, in a tile that has as many
  bool along;
  Cut outer, inner;
  bool revisits = false;     ///< whether there are several passes over each row
  int definition_count = 0;  ///< of the shared element-wise nodes that vary along rows

 private:
  static std::pair<int64_t, int64_t> steps(const Access& access, bool along) {
    return along && !access.per_row ? std::pair{access.outer[0], access.inner[0]}
                                    : std::pair{access.inner[0], access.outer[0]};
  }

  /// A power of two that makes a few full vectors. Rows can be joined unless each is reduced, or an element's index
  /// matters; it does not pay if they are few, or have gaps between them.
  static int64_t rows_to_join(const LoopNest& loops) {
    const bool maps = loops.levels == 0;
    const int64_t columns = (maps ? loops.inner : loops.outer).sizes[0];
    if ((!maps && loops.inner_fastest) || loops.reduces_columns || columns < 2 || columns >= longest_joined_row)
      return 1;
    const int64_t count =
        std::max(most_lanes / std::gcd(columns, most_lanes), ceil_power(ceil_div(4 * most_lanes, columns)));
    if ((maps ? loops.outer : loops.inner).sizes[0] < 4 * count) return 1;
    for (int slot = 0; slot < loops.program.size(); ++slot) {
      const Access& access = loops.accesses[slot];
      if (access.use == Use::define && access.per_row) return 1;
      if (access.use == Use::none || access.per_row) continue;
      if (!loops.program.direct(slot) || loops.program.slots[slot].role == Role::position) return 1;
      const auto [row, column] = steps(access, maps);
      if (column == loops.program.slots[slot].bytes && row != 0 && row != columns * column) return 1;
    }
    return count;
  }

  static bool runs_along(const LoopNest& loops, const SlotKernels* kernel_table) {
    if (loops.reduces_columns) return true;
    if (loops.outer.numel == 1) return true;  // a reduction of every axis has no loop across rows
    const int64_t inner = loops.inner.sizes[0];
    const int64_t outer = loops.outer.sizes[0];
    int64_t shortest = loops.levels != 0 ? shortest_reduction : shortest_run;
    for (int slot = 0; slot < loops.program.size() && !loops.writes_elements; ++slot) {
      if (loops.accesses[slot].reduces() && kernel_table[loops.program.slots[slot].prototype].slow_merge)
        shortest = shortest_slow_reduction;
    }
    return loops.inner_fastest ? inner >= shortest || inner >= outer : outer < shortest_run / 2 && outer < inner;
  }
};

}  // namespace weft::detail::host
