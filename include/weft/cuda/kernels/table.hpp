// A kernel's only parameter: a fusion group's axes and slots (operand descriptors), sized by the statement's type.
#pragma once

#include "weft/core/divisor.hpp"
#include "weft/cuda/executor.hpp"
#include "weft/cuda/schedule/instances.hpp"
#include "weft/cuda/schedule/map.hpp"
#include "weft/cuda/schedule/reduce.hpp"

namespace weft::detail::cuda {

// Coordinates and strides along the axes that a kernel does not reduce have 32 bits; see cuda/schedule/partition.hpp.
// `InnerIndex` is their type along the inner axes: `int32_t` in a map, and `int64_t` in a reduction.

template <int Rank, class Index>
struct Coordinates {
  Index axes[Rank];
  int count;  ///< the elements on the striped axis; 0 if the thread is out of range
};

/// The outer or the inner axes, one of which is divided into thread tiles; see Striping.
template <int Rank, class Index>
struct AxisGroup {
  Index thread_tiles;
  /// On each line, thread tiles before this index have `long_count` elements, it has `boundary_count`, and later ones
  /// `short_count`.
  Index boundary;
  int long_count, boundary_count, short_count;
  int rank, striped_axis;
  BasicDivisor<Index> sizes[Rank > 1 ? Rank - 1 : 1];

  WEFT_OUTLINE void set(const Axes& axes, const Striping& striping) {
    const int64_t units = ceil_div(axes.sizes[striping.axis], striping.unit);
    const int64_t rounds = ceil_div(units, striping.thread_tiles);
    thread_tiles = static_cast<Index>(striping.all_thread_tiles(axes));
    boundary = static_cast<Index>(units - (rounds - 1) * striping.thread_tiles - 1);
    long_count = static_cast<int>(rounds * striping.unit);
    boundary_count = static_cast<int>(long_count - (units * striping.unit - axes.sizes[striping.axis]));
    short_count = long_count - striping.unit;
    rank = axes.rank;
    striped_axis = striping.axis;
    for (int axis = 0; axis < rank - 1; ++axis)
      sizes[axis] = BasicDivisor<Index>::of(axis == striped_axis ? striping.thread_tiles : axes.sizes[axis]);
  }

  [[nodiscard]] __device__ WEFT_INLINE Coordinates<Rank, Index> locate(Index thread_tile) const {
    Coordinates<Rank, Index> at{};
    Index striped_index = at.axes[0] = thread_tile;  // the index on the striped axis
    WEFT_UNROLL
    for (int axis = 0; axis < Rank - 1; ++axis) {
      if (axis + 1 >= rank) break;
      const Index line = at.axes[axis + 1] = sizes[axis].quotient(at.axes[axis]);
      const Index within = at.axes[axis] -= line * sizes[axis].value;
      if (axis <= striped_axis) striped_index = axis == striped_axis ? within : line;
    }
    at.count = long_count;
    if (striped_index >= boundary) at.count = striped_index == boundary ? boundary_count : short_count;
    if (thread_tile >= thread_tiles) at.count = 0;
    return at;
  }
};

/// An operand descriptor. Its strides are between thread tiles, between vector elements, and between the vectors of a
/// thread tile.
template <int Outer, int Inner, class InnerIndex>
struct Slot {
  int64_t origin;
  InnerIndex inner[Inner];
  InnerIndex lane;
  InnerIndex step;
  int32_t outer[Outer];
  int canonical;  ///< see Access; for a position, the site of its guard
  Use use;
  bool dense;
  bool per_row;
  bool is_uniform;  ///< whether a shared node has one value for all the elements of a vector
  bool staged;      ///< `origin` is then an offset into shared memory

  /// The offset of the vector `vec` of a thread tile. It wraps for a vector that is out of range.
  [[nodiscard]] __device__ WEFT_INLINE InnerIndex get_offset(const Coordinates<Outer, int32_t>& row,
                                                             const Coordinates<Inner, InnerIndex>& column,
                                                             int vec = 0) const {
    int32_t row_offset = 0;
    WEFT_UNROLL
    for (int axis = 0; axis < Outer; ++axis)
      row_offset = math::add(row_offset, math::multiply(row.axes[axis], outer[axis]));
    InnerIndex offset = row_offset;
    WEFT_UNROLL
    for (int axis = 0; axis < Inner; ++axis) offset = math::add(offset, math::multiply(column.axes[axis], inner[axis]));
    return math::add(offset, math::multiply<InnerIndex>(vec, step));
  }

  [[nodiscard]] __device__ WEFT_INLINE int64_t address(const Coordinates<Outer, int32_t>& row,
                                                       const Coordinates<Inner, InnerIndex>& column,
                                                       int vec = 0) const {
    return origin + get_offset(row, column, vec);
  }
};

/// An optimisation barrier that keeps `address` in registers. The compiler would otherwise delay its computation, or
/// repeat it at each use.
__device__ WEFT_INLINE int64_t keep_in_register(int64_t address) {
  asm volatile("" : "+l"(address));
  return address;
}

/// Fills in a table's slots. It does not depend on the statement, so each file compiles it once for each pair of ranks.
template <int Outer, int Inner, class InnerIndex>
WEFT_OUTLINE void fill_slots(Slot<Outer, Inner, InnerIndex>* slots, const LoopNest& loops,
                             const Vectorization& vectorization) {
  const Striping &rows = vectorization.rows, &elements = vectorization.elements, &lanes = vectorization.lane_striping();
  for (int i = 0; i < loops.program.size(); ++i) {
    const Access& access = loops.accesses[i];
    auto& slot = slots[i];
    // A stride that does not fit is never multiplied by a nonzero coordinate.
    slot.origin = access.origin;
    for (int axis = 0; axis < Outer; ++axis)
      slot.outer[axis] = static_cast<int32_t>(access.outer[axis] * (axis == rows.axis ? rows.unit : 1));
    for (int axis = 0; axis < Inner; ++axis)
      slot.inner[axis] = static_cast<InnerIndex>(access.inner[axis] * (axis == elements.axis ? elements.unit : 1));
    slot.lane = static_cast<InnerIndex>(vectorization.step(access) * (vectorization.adjacent ? 1 : lanes.thread_tiles));
    slot.step = static_cast<InnerIndex>(vectorization.outer && loops.levels != 0
                                            ? access.inner[elements.axis] * elements.thread_tiles
                                            : vectorization.step(access) * lanes.thread_tiles * vectorization.lanes);
    slot.canonical = access.canonical;
    slot.use = access.use;
    slot.dense = vectorization.dense(loops, i);
    slot.per_row = access.per_row;
    slot.is_uniform = access.use == Use::define && vectorization.is_uniform(loops, i);
  }
}

/// The bytes of a table's extra slots, and half as many for its extra words. Kernel parameters end at 32 KB.
inline constexpr int max_instance_bytes = 12 << 10;

/// The part of a table that evaluating one scope needs. Its type does not name the statement, so the many functions
/// that take it have short symbols. With `Full`, every slot is dense and every vector full.
template <class SlotDescriptor, int Lanes, bool Full, bool IsShortOfRegisters>
struct TableView {
  using SlotType = SlotDescriptor;
  static constexpr int lanes = Lanes;
  static constexpr bool full = Full, short_of_registers = IsShortOfRegisters;

  const SlotType* slots;
  const Word* words;
  const Control* control;
};

template <bool IsStored, class... Rs>
WEFT_FN Join<Only<IsStoredMap<Rs> == IsStored, Rs>...> filter_stored_maps(List<Rs...>);

/// The reductions that the map kernel writes like outputs, and those that need a reduction kernel.
template <class Root>
using StoredMaps = decltype(filter_stored_maps<true>(AllOf<Role::reduction, Root>{}));
template <class Root>
using ProperReductions = decltype(filter_stored_maps<false>(AllOf<Role::reduction, Root>{}));

/// With `HasInstances` it has capacity for several instances of each shared element-wise node.
template <class Root, int Lanes, int Outer, int Inner, bool HasInstances = false, class InnerIndex = int64_t,
          bool Full = false>
struct Table {
  using Tree = Root;
  using Row = Coordinates<Outer, int32_t>;
  using Column = Coordinates<Inner, InnerIndex>;
  using SlotType = Slot<Outer, Inner, InnerIndex>;
  using View = TableView<SlotType, Lanes, Full, (Root::level > 0)>;
  static constexpr int lanes = Lanes;
  static constexpr bool full = Full;
  static constexpr bool has_instances = HasInstances;
  /// Whether every fusion group computes every shared node.
  static constexpr bool defines_all = Root::level == 0 && OutputsOf<Root>::size == 1;

  /// A small statement has few instances, and its launch should not copy a large table.
  static constexpr int extra_slots =
      HasInstances ? std::min<int>(12 * Root::slots, max_instance_bytes / sizeof(SlotType)) : 0;
  static constexpr int extra_words =
      HasInstances ? std::min<int>(12 * Root::words, max_instance_bytes / 2 / sizeof(Word)) : 0;

  /// The most instances whose values a thread keeps at once: at least one for each reference, as in a stencil of a
  /// shared node. They may take local memory, which the driver reserves for every resident thread.
  static constexpr int max_live_instances = largest<32, AllOf<Role::shared, Root>::size>;

  Control control;
  Word words[Root::words + extra_words + 1];
  AxisGroup<Outer, int32_t> outer;
  AxisGroup<Inner, InnerIndex> inner;
  SlotType slots[Root::slots + extra_slots];
  bool gathers_full_vecs;
  struct {
    int first[HasInstances ? AllOf<Role::definition, Root>::size + 1 : 1];
    InstanceOffsets offsets[HasInstances ? (Root::slots + extra_slots) / 2 : 1];
    int value_count;
    bool in_shared_memory;  ///< else the values are in local memory, which is slower to write
  } instances;

  template <class AnyView = View>
  [[nodiscard]] __device__ WEFT_INLINE AnyView get_view() const {
    return {slots, words, &control};
  }

  void set(LoopNest& loops, const Vectorization& vectorization, [[maybe_unused]] const Executor& executor) {
    if constexpr (HasInstances)
      instances.value_count = list_instances(
          loops, {instances.first, instances.offsets, std::size(slots), std::size(words), max_live_instances},
          get_where(executor));
    outer.set(loops.outer, vectorization.rows);
    inner.set(loops.inner, vectorization.elements);
    gathers_full_vecs = Root::gathers && vectorization.gathers_full_vecs(loops);
    __builtin_memcpy(words, loops.program.words, loops.program.word_count * sizeof(Word));
    fill_slots(slots, loops, vectorization);
  }
};

/// Programmatic dependent launch: waits for the previous kernel, and lets the next one start. Returns false if the
/// abort flag cancels this kernel.
__device__ WEFT_INLINE bool await_predecessor(const Control& control) {
  if constexpr (target_policy.has_dependent_launch) {
    asm volatile("griddepcontrol.launch_dependents;");
    asm volatile("griddepcontrol.wait;" ::: "memory");
  }
  return control.abort_flag.word == nullptr || __ldcg(control.abort_flag.word) < control.abort_flag.value;
}

}  // namespace weft::detail::cuda
