// Reads a reduction kernel's thread tile, vector by vector, from global memory or from its staged copy in shared
// memory.
#pragma once

#include "weft/cuda/kernels/combine.hpp"
#include "weft/cuda/kernels/shared.hpp"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a tile fit 32 bits
namespace weft::detail::cuda {

template <int Level, class... Ns>
WEFT_FN Join<Only<Ns::level == Level && !IsStoredMap<Ns>, Ns>...> at_level(List<Ns...>);

/// The direction in which the reduction kernel vectorises. Each is a separate instantiation.
enum class VectorMode : char {
  along,   ///< a vector's elements are in one row
  across,  ///< a vector's elements are in different rows
  top,     ///< `across`, for a fusion group with only reductions of the highest level, which needs fewer registers
  thread_per_row,  ///< `across`, and no two threads share a row
};

template <class Root, int Lanes, int Outer, int Inner, int StageBytes, VectorMode G, bool HasInstances>
struct ReduceTable : Table<Root, Lanes, Outer, Inner, HasInstances> {
  static constexpr bool across = G != VectorMode::along;
  static constexpr bool thread_per_row = G == VectorMode::thread_per_row;
  static constexpr int first_level = G == VectorMode::top ? Root::level : 1;
  static constexpr int row_lanes = across ? Lanes : 1;
  static constexpr int per_step = across ? 1 : Lanes;  ///< inner elements in a vector
  static constexpr int stage_bytes = StageBytes;

  /// The thread-per-row kernel has no barrier latency to hide, so it trades some occupancy for fewer spills.
  static constexpr int largest_block = thread_per_row ? thread_per_row_block : max_block;
  static constexpr int least_blocks = thread_per_row ? 6 : 1;

  std::conditional_t<thread_per_row, ThreadPerRowMapping, ThreadMapping> mapping;
  BasicDivisor<int32_t> block_group_size;
  CarriedState carried_state;
  int tiles;
  int block_group_count;
  int thread_tiles;
  unsigned levels;
  bool writes_elements, writes_rows;
  int thread_tile_bytes;  ///< the stride between staged thread tiles; 0 if each pass stages each one again
  int staged_count;
  struct Stage {
    Slot<Outer, Inner, int64_t> from;
    int offset;
  } stages[StageBytes > 0 ? max_staged : 1];

  void schedule(const LoopNest& loops, const ReduceSchedule& schedule) {
    block_group_size = BasicDivisor<int32_t>::of(schedule.block_group_size);
    carried_state = loops.carried_state;
    tiles = static_cast<int>(schedule.tiles);
    block_group_count = static_cast<int>(schedule.block_group_count);
    thread_tiles = schedule.thread_tiles;
    levels = loops.levels;
    writes_elements = loops.writes_elements;
    writes_rows = loops.writes_rows;

    const int step = schedule.rows * schedule.row_threads * Lanes * StageBytes;
    thread_tile_bytes = schedule.resident ? schedule.steps * step : 0;
    staged_count = StageBytes > 0 ? schedule.staged_count : 0;
    for (int i = 0; i < staged_count; ++i) {
      stages[i] = {this->slots[schedule.staged[i]], schedule.exchange_bytes + i * schedule.staged_bytes};
      for (auto& slot : this->slots) {
        if (slot.use == Use::read && slot.canonical == schedule.staged[i])
          slot = {stages[i].offset, {}, StageBytes, step, {}, slot.canonical, Use::read, true, false, false, true};
      }
    }
  }

  /// Each thread has its own shared-memory addresses, so staging needs no barrier.
  [[nodiscard]] __device__ WEFT_INLINE std::byte* staged(int offset, int thread_tile) const {
    return shared_memory() + (offset + thread_tile * thread_tile_bytes + threadIdx.x * (Lanes * StageBytes));
  }
};

/// The vectors that one thread processes together, at a constant stride (CUB's striped arrangement).
template <class Table>
struct ThreadTile {
  Table::Row row;
  Table::Column start;
  int index;

  /// The number of inner elements in the thread tile.
  [[nodiscard]] __device__ WEFT_INLINE int count() const { return row.count > 0 ? start.count : 0; }

  /// An upper bound on a vector's valid elements when `left` inner elements remain. It may exceed the vector size.
  [[nodiscard]] __device__ WEFT_INLINE int lanes(int left) const {
    return !Table::across ? left : left > 0 ? row.count : 0;
  }
};

/// Starts an asynchronous copy to shared memory (`cp.async`), which uses no register.
template <int Bytes>
__device__ WEFT_INLINE void start_copy(std::byte* to, int64_t from) {
  if constexpr (Bytes > 16) {
    start_copy<16>(to, from);
    start_copy<Bytes - 16>(to + 16, from + 16);
  } else if constexpr (target_policy.has_async_copy && Bytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(to))),
                 "l"(from));
  } else if constexpr (target_policy.has_async_copy && Bytes >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(to))),
                 "l"(from), "n"(Bytes));
  } else {
    *reinterpret_cast<Vector<char, Bytes>*>(to) = element_at<const Vector<char, Bytes>>(from);
  }
}

__device__ WEFT_INLINE void finish_copies() {
  if constexpr (target_policy.has_async_copy) asm volatile("cp.async.wait_all;" ::: "memory");
}

/// Stages one thread tile of the leaves that several passes read, with all its vectors in flight at once.
template <class Table>
__device__ WEFT_INLINE void stage(const Table& table, const ThreadTile<Table>& thread_tile) {
  constexpr int vec_bytes = Table::lanes * Table::stage_bytes;
#pragma unroll 1
  for (int i = 0; i < table.staged_count; ++i) {
    const auto slot = table.stages[i].from;
    int64_t from = slot.address(thread_tile.row, thread_tile.start);
    std::byte* to = table.staged(table.stages[i].offset, thread_tile.index);
    int left = thread_tile.count();
    const auto advance = [&] { left -= Table::per_step, from += slot.step, to += blockDim.x * vec_bytes; };
#pragma unroll 1
    for (; slot.dense && thread_tile.lanes(left) >= Table::lanes; advance()) start_copy<vec_bytes>(to, from);
#pragma unroll 1
    while (left > 0) {
      if constexpr (Table::stage_bytes >= 4) {
        WEFT_UNROLL
        for (int lane = 0; lane < Table::lanes; ++lane) {
          if (lane < thread_tile.lanes(left))
            start_copy<Table::stage_bytes>(to + lane * Table::stage_bytes, from + lane * slot.lane);
        }
        advance();
      } else {  // narrow elements can only pass through registers
        using Bits = std::conditional_t<Table::stage_bytes == 1, std::uint8_t, std::uint16_t>;
        Vector<Bits, Table::lanes> vecs[3];
        WEFT_UNROLL
        for (int k = 0; k < 3; ++k)
          load_lanes(vecs[k], slot, from + k * slot.step, thread_tile.lanes(left - k * Table::per_step), ~0U);
        WEFT_UNROLL
        for (const auto& vec : vecs) {
          if (left > 0) *reinterpret_cast<Vector<Bits, Table::lanes>*>(to) = vec;
          advance();
        }
      }
    }
  }
  finish_copies();
}

template <class N, int FirstLevel = 1>
__device__ WEFT_INLINE bool in_registers(const auto& slot) {
  return Is<N, Role::shared> || (ReadsResult<N> && N::level >= FirstLevel && slot.use != Use::read);
}

/// The address of a slot's first vector in a thread tile.
template <class Scope, class N, class Table>
__device__ WEFT_INLINE int64_t find_address(const Table& table, const typename Table::SlotType& slot,
                                            const ThreadTile<Table>& thread_tile) {
  constexpr bool stageable = Is<N, Role::leaf> && !indirect<Scope, N> && sizeof(Stored<N>) == Table::stage_bytes;
  if (in_registers<N, Table::first_level>(slot)) return 0;
  if (stageable && slot.staged)
    return reinterpret_cast<int64_t>(table.staged(static_cast<int>(slot.origin), thread_tile.index));
  return slot.address(thread_tile.row, thread_tile.start);
}

/// Copies the reduction result that the slot `N` reads from `values` to each vector element of `inputs`.
template <class Root, class N, class Scope, class View, class Values>
__device__ WEFT_INLINE void supply_result([[maybe_unused]] Fetched<Scope, View>& inputs,
                                          [[maybe_unused]] const Values& values) {
  if constexpr (ReadsResult<N>) {
    WEFT_UNROLL
    for (int lane = 0; lane < View::lanes; ++lane) get<N>(inputs.vecs)[lane] = get<TargetOf<Root, N>>(values)[lane];
  }
}

/// Loads a scope's operands in a software pipeline, with `Depth` vectors in flight.
template <class Scope, class Table, int Depth>
class Reader {
  template <class>
  using Address = int64_t;

  template <class N>
  using GeneratorOf = N::Kind::Generator;

 public:
  /// Starts at the thread tile's vector `first`. `values` holds the results of the reductions that this kernel has
  /// computed.
  template <class Values>
  __device__ WEFT_INLINE void start(const Table& table, const ThreadTile<Table>& thread_tile, const Values& values,
                                    int first = 0) {
    each(ReadsOf<Scope>{}, [&]<class N>(N) {
      get<N>(next_) =
          find_address<Scope, N>(table, table.slots[N::slot], thread_tile) + first * table.slots[N::slot].step;
      if constexpr (Is<N, Role::generated>) get<N>(generators_) = math::generator_of<N>(table.words);
      for (auto& input : inputs) supply_result<typename Table::Tree, N>(input, values);
    });
  }

  template <bool FastPath = false>
  __device__ WEFT_INLINE void fetch(const Table& table, const ThreadTile<Table>& thread_tile, int left) {
    each(ReadsOf<Scope>{}, [&]<class N>(N) {
      const auto& slot = table.slots[N::slot];
      if (in_registers<N, Table::first_level>(slot)) return;
      WEFT_UNROLL
      for (int i = 0; i < Depth; ++i, get<N>(next_) += slot.step) {
        if constexpr (Is<N, Role::generated> && !indirect<Scope, N>)
          generate(get<N>(inputs[i].vecs), slot, get<N>(inputs[i].addresses) = get<N>(next_), get<N>(generators_));
        else
          inputs[i].template fetch<N, FastPath>(
              table.get_view(), get<N>(next_), FastPath ? Table::lanes : thread_tile.lanes(left - i * Table::per_step));
      }
    });
  }

  Fetched<Scope, typename Table::View> inputs[Depth];

 private:
  PerNode<Address, ReadsOf<Scope>> next_;
  PerNode<GeneratorOf, NodesWith<Role::generated, ReadsOf<Scope>>> generators_;
};

}  // namespace weft::detail::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
