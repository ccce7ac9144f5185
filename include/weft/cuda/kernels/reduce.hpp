// The general reduction kernel, for the row, column, split and thread-per-row schedules: one pass over a tile for each
// level of reductions, then one for the outputs.
#pragma once

#include "weft/cuda/kernels/reader.hpp"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a tile fit 32 bits
namespace weft::detail::cuda {

/// One thread's work.
template <class Table>
class ReducingThread {
  using Root = Table::Tree;
  using View = Table::View;
  using Outs = OutputsOf<Root>;
  using Reductions = AllOf<Role::reduction, Root>;

  /// Whether the only input of the reductions is one operand in memory, and perhaps its indices.
  static constexpr bool one_operand = [] {
    int weight = 0;
    for (const SlotInfo& info : slot_infos<Root>) {
      if (info.scope >= 0 && slot_infos<Root>[info.scope].passes > 1)
        weight += info.role == Role::leaf || info.gathered || info.predicate_slot >= 0;
    }
    return weight <= 1 && Reductions::size == 1 && !generates<Root> && !Table::has_instances;
  }();

  /// The slots that the pass for the reductions of `Level` reads.
  template <int Level>
  static constexpr int read_count = [] {
    int count = 0;
    for (const SlotInfo& info : slot_infos<Root>)
      count += info.scope >= 0 && (slot_infos<Root>[info.scope].passes >> Level & 1U) != 0;
    return count;
  }();

  /// Vectors in flight in that pass. It takes several to saturate memory bandwidth, unless staging does.
  template <int Level>
  static constexpr int depth = Table::stage_bytes > 0                                      ? 1
                               : one_operand && (Root::slots <= 3 || !Table::across)       ? 4
                               : Root::slots <= 8 || read_count<Level>* Table::lanes <= 16 ? 2
                                                                                           : 1;

  template <class R>
  using StatesOf = States<typename R::Kind::Reducer, math::ReducedLane<R>, Table::row_lanes>;
  template <class R>
  using ValuesOf = Lanes<typename R::Type, Table::row_lanes>;
  template <class R>
  using ReaderOf = Reader<R, Table, depth<R::level>>;
  template <class Out>
  using OutputReader = Reader<Out, Table, 1>;
  template <class>
  using Address = int64_t;

 public:
  __device__ WEFT_INLINE explicit ReducingThread(const Table& table)
      : table_(table),
        block_group_(Table::thread_per_row ? static_cast<int>(blockIdx.x)
                                           : table.block_group_size.quotient(static_cast<int>(blockIdx.x))) {
    const int member = static_cast<int>(blockIdx.x) - block_group_ * table.mapping.block_group_size;
    first_ = member * table.mapping.row_threads + table.mapping.row_thread();
  }

  __device__ WEFT_INLINE void run() {
    int tile = block_group_;
    do {
      thread_tile_ = {table_.outer.locate(tile * table_.mapping.rows + table_.mapping.row()),
                      table_.inner.locate(first_), 0};
      staged_ = false;
      if (!await_predecessor(table_.control)) return;
      if (!reduce_from<Table::first_level>()) return;
      write_outputs();
    } while (!Table::thread_per_row && (tile += table_.block_group_count) < table_.tiles);
  }

 private:
  template <class R>
  [[nodiscard]] __device__ WEFT_INLINE R::Kind::Reducer reducer() const {
    return math::get_parameters<R>(table_.words);
  }

  /// Stages each of this thread's tiles and calls `f(thread_tile, first)`. Passes alternate in direction, so that each
  /// starts with the thread tile that is still staged, and continues with those that are still cached.
  __device__ WEFT_INLINE void for_each_thread_tile(int count, auto f) {
    const int way = thread_tile_.index == 0 ? 1 : -1;
#pragma unroll 1
    for (int done = 0;;) {
      if constexpr (Table::stage_bytes > 0) {
        if (!staged_ || (done > 0 && table_.thread_tile_bytes == 0)) stage(table_, thread_tile_);
      }
      f(thread_tile_, done == 0);
      if (++done >= count) break;
      thread_tile_.index += way;
      thread_tile_.start = table_.inner.locate(
          first_ + int64_t{thread_tile_.index} * (table_.mapping.block_group_size * table_.mapping.row_threads));
    }
    staged_ = true;
  }

  /// Calls `f` for each reduction of a list that this fusion group computes.
  template <class Nodes, class Function>
  __device__ WEFT_INLINE void each_computed(Function f) const {
    each(Nodes{}, [&]<class R>(R reduction) {
      if (Nodes::size == 1 || table_.slots[R::slot].use >= Use::reduce) f(reduction);
    });
  }

  /// Computes the shared nodes for the vectors of a thread tile that start where `left` inner elements remain.
  __device__ WEFT_INLINE void compute_shared(auto& shared, const ThreadTile<Table>& thread_tile, int left) const {
    const int first = (thread_tile.count() - left) / Table::per_step;
    const auto get_lanes = [&](int i) { return thread_tile.lanes(left - i * Table::per_step); };
    shared.compute(table_, get_lanes, [&]<class Scope>(Fetched<Scope, View>& inputs, const View& view, int i) {
      each(ReadsOf<Scope>{}, [&]<class N>(N) {
        const auto& slot = view.slots[N::slot];
        get<N>(inputs.addresses) = 0;
        supply_result<Root, N>(inputs, values_);
        if (!in_registers<N, Table::first_level>(slot))
          inputs.template fetch<N>(view, find_address<Scope, N>(table_, slot, thread_tile) + (first + i) * slot.step,
                                   get_lanes(i));
      });
    });
  }

  template <class R>
  __device__ WEFT_INLINE void accumulate(StatesOf<R>& states, ReaderOf<R>& reader, const auto& shared,
                                         const ThreadTile<Table>& thread_tile, int left) const {
    WEFT_UNROLL
    for (int i = 0; i < depth<R::level>; ++i) {
      const int lanes = thread_tile.lanes(left - i * Table::per_step);
      if (i > 0 && lanes <= 0) break;
      shared.supply(reader.inputs[i], table_.get_view(), i);
      reader.inputs[i].template each_lane<false>(table_.get_view(), ::max(lanes, 1), [&](const auto& at, bool live) {
        const auto next = math::accumulate<R>(states.lanes[at.lane], typename OperandsOf<R>::Children{}, at, live);
        if (live || Table::across) states.lanes[at.lane] = next;
      });
    }
  }

  template <class Nodes>
  [[nodiscard]] __device__ WEFT_INLINE PerNode<StatesOf, Nodes> cleared() const {
    PerNode<StatesOf, Nodes> states;
    each(Nodes{}, [&]<class R>(R) { get<R>(states).clear(reducer<R>()); });
    return states;
  }

  template <class Nodes>
  __device__ WEFT_INLINE void reduce_thread_tile(PerNode<StatesOf, Nodes>& states,
                                                 const ThreadTile<Table>& thread_tile) const {
    const int first = accumulate_lookups<Nodes>(states, thread_tile);
    constexpr int count = depth<Nth<0, Nodes>::level>;
    PerNode<ReaderOf, Nodes> readers;
    each_computed<Nodes>([&]<class R>(R) { get<R>(readers).start(table_, thread_tile, values_, first); });
#pragma unroll 1
    for (int left = thread_tile.count() - first * Table::per_step; left > 0; left -= count * Table::per_step) {
      using Shared = SharedValues<Table, DefinitionsFor<Root, Nodes>, count>;
      typename Shared::Spill spill;
      Shared shared(table_, spill);
      if constexpr (Nodes::size == 1) get<Nth<0, Nodes>>(readers).fetch(table_, thread_tile, left);
      compute_shared(shared, thread_tile, left);
      each_computed<Nodes>([&]<class R>(R) {
        // Loads for several reductions at once would take too many registers.
        if constexpr (Nodes::size > 1) get<R>(readers).fetch(table_, thread_tile, left);
        accumulate<R>(get<R>(states), get<R>(readers), shared, thread_tile, left);
      });
    }
  }

  /// The fast path for a reduction of gathered rows: one index and one vector load for each vector, and no branch
  /// between the loads. It stops before a partial vector or a failed check, and returns the number of vectors consumed.
  template <class Nodes>
  __device__ WEFT_INLINE int accumulate_lookups([[maybe_unused]] PerNode<StatesOf, Nodes>& states,
                                                [[maybe_unused]] const ThreadTile<Table>& thread_tile) const {
    int done = 0;
    using R = Nth<0, Nodes>;
    if constexpr (Nodes::size == 1 && R::gathers && !Contains<R, feature::shared_map | feature::piecewise>) {
      constexpr int lookup_depth = 4, batch = lookup_depth * Table::per_step;
      if (!table_.gathers_full_vecs || thread_tile.lanes(thread_tile.count()) < Table::lanes) return 0;
      Reader<R, Table, lookup_depth> reader;
      reader.start(table_, thread_tile, values_);
#pragma unroll 1
      for (int left = thread_tile.count(); left >= batch; left -= batch, done += lookup_depth) {
        reader.template fetch<true>(table_, thread_tile, left);
        StatesOf<R> next = get<R>(states);
        bool passed = true;
        WEFT_UNROLL
        for (auto& inputs : reader.inputs) {
          passed &= inputs.template each_lane<true>(table_.get_view(), Table::lanes, [&](const auto& at, bool live) {
            next.lanes[at.lane] =
                math::accumulate<R>(next.lanes[at.lane], typename OperandsOf<R>::Children{}, at, live);
          });
        }
        if (!passed) break;
        get<R>(states) = next;
      }
    }
    return done;
  }

  /// Accumulates this thread's elements for a level's reductions. In a long row each thread tile starts a new state, to
  /// bound the rounding error.
  template <class Nodes>
  __device__ WEFT_INLINE PerNode<StatesOf, Nodes> pass() {
    PerNode<StatesOf, Nodes> totals = cleared<Nodes>();
    for_each_thread_tile(table_.thread_tiles, [&](const ThreadTile<Table>& thread_tile, [[maybe_unused]] bool first) {
      if constexpr (Table::thread_per_row) {
        reduce_thread_tile<Nodes>(totals, thread_tile);
      } else {
        PerNode<StatesOf, Nodes> states = cleared<Nodes>();
        reduce_thread_tile<Nodes>(states, thread_tile);
        if (first)
          totals = states;
        else
          each(Nodes{}, [&]<class R>(R) { get<R>(totals).merge(reducer<R>(), get<R>(states)); });
      }
    });
    return totals;
  }

  /// The words in a row's partial results for the reductions in the slots before `End`.
  template <int End>
  static constexpr int words_before =
      []<class... Rs>(List<Rs...>) { return (0 + ... + (End > Rs::slot ? StatesOf<Rs>::words : 0)); }(Reductions{});

  /// Publishes this block's partial results, and replaces each thread's states by a subset of the block group's.
  /// Returns whether this block continues.
  template <class Nodes>
  __device__ WEFT_INLINE bool exchange_with_block_group(PerNode<StatesOf, Nodes>& states) {
    const ThreadMapping& mapping = table_.mapping;
    const unsigned epoch = table_.control.epoch + rounds_;
    // The buffer is double-buffered, as a fast block publishes again while a slow one still reads.
    const unsigned half = (rounds_++ & 1) * gridDim.x;
    const auto partial_record = [&]<class R>(R, unsigned block) {  // rows are adjacent, so that a warp's loads coalesce
      const unsigned word = (half + block) * words_before<Root::slots> + words_before<R::slot>;
      return PartialRecord{table_.control.partial_buffer + word * mapping.rows + mapping.row(), mapping.rows, epoch};
    };
    if (mapping.row_thread() == 0)
      each_computed<Nodes>([&]<class R>(R r) { get<R>(states).publish(partial_record(r, blockIdx.x)); });
    if (!mapping.cooperative) {
      // Only the last block waits, as the others started before it. It writes the outputs instead of the first.
      if (static_cast<int>(blockIdx.x) + 1 != (block_group_ + 1) * mapping.block_group_size) return false;
      first_ = mapping.row_thread();
    }
    each_computed<Nodes>([&]<class R>(R r) {
      get<R>(states).clear(reducer<R>());
#pragma unroll 1
      for (int member = mapping.row_thread(); member < mapping.block_group_size; member += mapping.row_threads)
        get<R>(states).merge_published(
            reducer<R>(), partial_record(r, block_group_ * mapping.block_group_size + member), !mapping.cooperative);
    });
    return true;
  }

  /// An all-reduce among the threads of each row. Returns whether this block continues.
  template <class Nodes>
  __device__ WEFT_INLINE bool merge_row_threads(PerNode<StatesOf, Nodes>& states) {
#pragma unroll 1
    for (bool across_blocks = table_.mapping.block_group_size > 1;; across_blocks = false) {
      each_computed<Nodes>([&]<class R>(R) { get<R>(states).merge_block(reducer<R>(), table_.mapping, buffer_); });
      if (!across_blocks) return true;
      if (!exchange_with_block_group<Nodes>(states)) return false;
    }
  }

  /// Merges the row's state with that of the earlier chunks, and leaves it for the next.
  template <class R>
  __device__ WEFT_INLINE void carry(StatesOf<R>& states) const {
    if (table_.carried_state.address == 0 || first_ != 0 || thread_tile_.row.count == 0) return;
    auto& carried = element_at<StatesOf<R>>(table_.carried_state.address);
    if (table_.carried_state.is_valid) states.merge(reducer<R>(), carried);
    carried = states;
  }

  template <class R>
  __device__ WEFT_INLINE void finalize(StatesOf<R>& states) {
    if constexpr (R::level > 1 && !Table::across) carry<R>(states);
    Vector<typename R::Type, Table::row_lanes> values;
    WEFT_UNROLL
    for (int lane = 0; lane < Table::row_lanes; ++lane)
      values[lane] = math::finalize<R>(states.lanes[lane], EvaluationContext{table_.words});
    get<R>(values_) = values;
    const auto& slot = table_.slots[R::slot];
    if (slot.use == Use::store && first_ == 0)
      store(values, slot, slot.address(thread_tile_.row, {}), thread_tile_.row.count);
  }

  /// Computes the reductions of `Level` and above. Returns whether this block continues.
  template <int Level>
  __device__ WEFT_INLINE bool reduce_from() {
    using Nodes = decltype(at_level<Level>(Reductions{}));
    if constexpr (Nodes::size > 0) {
      if (Root::level == Table::first_level || (table_.levels >> Level) & 1U) {
        PerNode<StatesOf, Nodes> states = pass<Nodes>();
        if constexpr (!Table::thread_per_row) {
          if (!merge_row_threads<Nodes>(states)) return false;
        }
        each_computed<Nodes>([&]<class R>(R) { finalize<R>(get<R>(states)); });
      }
    }
    if constexpr (Level < Root::level)
      return reduce_from<Level + 1>();
    else
      return true;
  }

  /// A row's one value is written with its first element.
  __device__ WEFT_INLINE void write_thread_tile(const ThreadTile<Table>& thread_tile) const {
    PerNode<OutputReader, Outs> readers;
    PerNode<Address, Outs> next;
    each(Outs{}, [&]<class Out>(Out) {
      get<Out>(readers).start(table_, thread_tile, values_);
      get<Out>(next) = table_.slots[Out::slot].address(thread_tile.row, thread_tile.start);
    });
    int row_lanes = first_ == 0 && thread_tile.index == 0 ? thread_tile.row.count : 0;
#pragma unroll 1
    for (int left = thread_tile.count(); left > 0; left -= Table::per_step, row_lanes = 0) {
      using Shared = SharedValues<Table, DefinitionsFor<Root, Outs>>;
      typename Shared::Spill spill;
      Shared shared(table_, spill);
      compute_shared(shared, thread_tile, left);
      const auto get_lanes = [&]<class Out>(Out) {
        return Outs::size > 1 && table_.slots[Out::slot].per_row ? row_lanes : thread_tile.lanes(left);
      };
      const auto get_inputs = [&]<class Out>(Out) -> Fetched<Out, View>& {
        get<Out>(readers).fetch(table_, thread_tile, left);
        shared.supply(get<Out>(readers).inputs[0], table_.get_view(), 0);
        return get<Out>(readers).inputs[0];
      };
      OutputVectors<Table, Outs> outputs;
      outputs.compute(table_, get_inputs, get_lanes);
      outputs.store(table_, [&]<class Out>(Out) { return get<Out>(next); }, get_lanes);
      each(Outs{}, [&]<class Out>(Out) { get<Out>(next) += table_.slots[Out::slot].step; });
    }
  }

  __device__ WEFT_INLINE void write_outputs() {
    const bool elements = table_.writes_elements;
    if (!elements && !(table_.writes_rows && first_ == 0)) return;
    if (!elements) thread_tile_ = {thread_tile_.row, {{}, 1}, 0};
    for_each_thread_tile(elements ? table_.thread_tiles : 1,
                         [&](const ThreadTile<Table>& thread_tile, bool) { write_thread_tile(thread_tile); });
  }

  const Table& table_;  // NOLINT(*-avoid-const-or-ref-data-members)
  int block_group_;
  int first_;  ///< the index of this thread's first thread tile
  int rounds_ = 0;
  int buffer_ = 0;
  bool staged_ = false;  ///< whether an earlier pass has staged this tile
  ThreadTile<Table> thread_tile_;
  PerNode<ValuesOf, Reductions> values_{};
};

template <class Table, class Build>
__global__ void __launch_bounds__(Table::largest_block, Table::least_blocks)
    reduce_kernel(const __grid_constant__ Table table) {
  ReducingThread<Table>(table).run();
}

}  // namespace weft::detail::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
