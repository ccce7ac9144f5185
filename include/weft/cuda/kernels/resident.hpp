// The register-resident reduction kernel: several passes over rows that fit in the registers of a thread, a block or a
// cluster, with one read of global memory.
#pragma once

#include "weft/cuda/kernels/reader.hpp"
#include "weft/cuda/kernels/resident_leaves.hpp"
#include "weft/cuda/schedule/resident.hpp"

namespace weft::detail::cuda {

template <class Root, bool HasSiblings, int Lanes, int Outer, KernelVariant F>
struct ResidentTable : Table<Root, Lanes, Outer, 1, false, int64_t, F == KernelVariant::full> {
  using Budget = RegisterBudget<Root, HasSiblings, Lanes>;
  static constexpr bool has_siblings = HasSiblings;
  static constexpr bool defines_all = true;
  static constexpr bool across = F == KernelVariant::across;
  static constexpr int row_lanes = across ? Lanes : 1;
  static constexpr int per_step = across ? 1 : Lanes;
  static constexpr int steps = across ? Budget::short_steps : Budget::steps;
  template <int First>
  static constexpr int batch = across ? steps : Budget::template batch<First>;

  /// Threads with several rows each never use a large block, and trade an eighth of the occupancy for registers.
  static constexpr int largest_block = across ? usual_block / 2 : max_block;
  static constexpr int least_blocks = across ? 7 : 1;

  ThreadMapping mapping;
  bool contiguous_rows;  ///< whether each output's rows follow each other with no gap
};

/// One thread's work. The host has checked that the fusion group computes every reduction and shared node.
template <class Table>
class ResidentThread {
  using Root = Table::Tree;
  using View = Table::View;
  using Outs = ResidentOutputs<Root, false>;
  using RowOuts = ResidentOutputs<Root, true>;
  using Reductions = AllOf<Role::reduction, Root>;
  using Leaves = ResidentLeaves<Root, Table::has_siblings>;

  template <class R>
  using ValuesOf = Lanes<typename R::Type, Table::row_lanes>;
  template <class N>
  using Vec = Vector<Stored<N>, Table::lanes>;
  /// As words, so that narrow elements are not spread over registers until they are used.
  template <class N>
  using Raw = Vector<uint32_t, sizeof(Vec<N>) / 4>;
  template <class N>
  using Resident = Lanes<Raw<N>, Table::steps>;
  template <class Scope>
  using Loads = PerNode<Raw, PlainLeaves<Root, Scope>>;

 public:
  __device__ WEFT_INLINE explicit ResidentThread(const Table& table) : table_(table) {
    const ThreadMapping& mapping = table.mapping;
    const unsigned member = blockIdx.x & (mapping.block_group_size - 1);
    const auto tile = static_cast<int>(blockIdx.x >> (__ffs(mapping.block_group_size) - 1));
    thread_tile_.row = table.outer.locate(tile * mapping.rows + mapping.row());
    thread_tile_.start = table.inner.locate(Table::across ? 0 : member * mapping.row_threads + mapping.row_thread());
    each(SlotsOf<Root>{}, [&]<class N>(N) {
      const int64_t start = table.slots[N::slot].address(thread_tile_.row, thread_tile_.start);
      starts_[N::slot] = Table::across || ReadsResult<N> || Is<N, Role::shared> || Is<N, Role::definition>
                             ? start
                             : keep_in_register(start);
    });
  }

  __device__ WEFT_INLINE void run() {
    if (!await_predecessor(table_.control)) return;
    each(Leaves{},
         [&]<class N>(N) { each_step([&](int step, int lanes) { get<N>(resident_)[step] = load<N>(step, lanes); }); });
    if (clustered()) sync_cluster<false>();  // a block's memory can be written only once it has started
    each(Reductions{}, [&]<class R>(R) { reduce<R>(); });
    if constexpr (Outs::size > 0) write_from<0>();
    if constexpr (RowOuts::size > 0) write_rows();
  }

 private:
  [[nodiscard]] __device__ WEFT_INLINE bool clustered() const {
    return !Table::across && table_.mapping.block_group_size > 1;
  }

  __device__ WEFT_INLINE void each_step(auto f, int first = 0, int end = Table::steps) const {
    WEFT_UNROLL
    for (int step = first; step < end; ++step) {
      if (thread_tile_.count() <= step * Table::per_step) break;
      f(step, Table::full ? Table::lanes : thread_tile_.lanes(thread_tile_.count() - step * Table::per_step));
    }
  }

  template <class N>
  [[nodiscard]] __device__ WEFT_INLINE int64_t address(int step) const {
    return starts_[N::slot] + step * table_.slots[N::slot].step;
  }

  template <class N>
  [[nodiscard]] __device__ WEFT_INLINE Raw<N> load(int step, [[maybe_unused]] int lanes) const {
    if constexpr (Table::full) {
      return element_at<const Raw<N>>(address<N>(step));
    } else {
      Vec<N> vec;
      load_lanes(vec, table_.slots[N::slot], address<N>(step), lanes, ~0U);
      return __builtin_bit_cast(Raw<N>, vec);
    }
  }

  /// Takes a leaf from registers if it has the same elements as a resident leaf.
  template <class N>
  __device__ WEFT_INLINE bool read_resident(Raw<N>& raw, int step) const {
    bool found = false;
    each(Leaves{}, [&]<class H>(H) {
      if constexpr (std::same_as<Stored<N>, Stored<H>>) {
        constexpr int canonical = resident_canonical_slot<Root, Table::has_siblings, N>;
        if (canonical >= 0 ? canonical != H::slot
                           : found || table_.slots[N::slot].canonical != table_.slots[H::slot].canonical)
          return;
        raw = get<H>(resident_)[step];
        found = true;
      }
    });
    return found;
  }

  template <class Scope>
  [[nodiscard]] __device__ WEFT_INLINE Loads<Scope> fetch([[maybe_unused]] int step, [[maybe_unused]] int lanes) const {
    Loads<Scope> loads;
    each(PlainLeaves<Root, Scope>{}, [&]<class N>(N) {
      if (!read_resident<N>(get<N>(loads), step)) get<N>(loads) = load<N>(step, lanes);
    });
    return loads;
  }

  /// Gives `fetched` its plain leaves from `loads`, and fetches its other slots at a step.
  template <class Scope>
  __device__ WEFT_INLINE void unpack(Fetched<Scope, View>& fetched, [[maybe_unused]] const Loads<Scope>& loads,
                                     [[maybe_unused]] int step, [[maybe_unused]] int lanes) const {
    each(ReadsOf<Scope>{}, [&]<class N>(N) {
      get<N>(fetched.addresses) = address<N>(step);
      if constexpr (ReadsResult<N>)
        supply_result<Root, N>(fetched, values_);
      else if constexpr (IsPlainLeaf<Root, N>)
        get<N>(fetched.vecs).unpack(get<N>(loads));
      else
        fetched.template fetch<N>(table_.get_view(), get<N>(fetched.addresses), lanes);
    });
  }

  /// All that a scope reads at a step, given its plain leaves.
  template <class Scope>
  [[nodiscard]] __device__ WEFT_INLINE Fetched<Scope, View> inputs(const Loads<Scope>& loads, int step,
                                                                   int lanes) const {
    Fetched<Scope, View> fetched;
    unpack(fetched, loads, step, lanes);
    shared_[step].supply(fetched, table_.get_view(), 0);
    return fetched;
  }

  template <class Definitions>
  __device__ WEFT_INLINE void compute_shared(int step, int lanes) {
    const auto load_node = [&]<class D>(Fetched<D, View>& fetched, const View&, int) {
      unpack(fetched, fetch<D>(step, lanes), step, lanes);
    };
    shared_[step].template compute<false, true, Definitions>(table_, [&](int) { return lanes; }, load_node);
  }

  template <class R>
  __device__ WEFT_INLINE void reduce() {
    const auto reducer = math::get_parameters<R>(table_.words);
    States<typename R::Kind::Reducer, math::ReducedLane<R>, Table::row_lanes> states;
    states.clear(reducer);
    each_step([&](int step, int lanes) {
      compute_shared<NewDefinitions<Root, List<R>>>(step, lanes);
      inputs<R>(fetch<R>(step, lanes), step, lanes)
          .template each_lane<false>(table_.get_view(), ::max(lanes, 1), [&](const auto& at, bool live) {
            const auto next = math::accumulate<R>(states.lanes[at.lane], typename OperandsOf<R>::Children{}, at, live);
            if (live || Table::across) states.lanes[at.lane] = next;
          });
    });
    if constexpr (!Table::across) states.merge_block(reducer, table_.mapping, buffer_);
    if (clustered()) states.template merge_cluster<R::slot>(reducer, table_.mapping.block_group_size);
    WEFT_UNROLL
    for (int lane = 0; lane < Table::row_lanes; ++lane)
      get<R>(values_)[lane] = math::finalize<R>(states.lanes[lane], EvaluationContext{table_.words});
  }

  /// Writes the outputs' vectors from index `First`, with the loads of a batch of them in flight at once.
  template <int First>
  __device__ WEFT_INLINE void write_from() {
    constexpr int end = First + Table::template batch<First>;
    PerNode<Loads, Outs> loads[Table::steps];
    OutputVectors<Table, Outs> outputs[Table::steps];
    for_each_written<Outs>(table_, [&]<class Out>(Out) {
      each_step([&](int step, int lanes) { get<Out>(loads[step]) = fetch<Out>(step, lanes); }, First, end);
    });
    each_step([&](int step, int lanes) { compute_shared<NewDefinitions<Root, Outs, Root::slots>>(step, lanes); }, First,
              end);
    each_step(
        [&](int step, int lanes) {
          const auto get_inputs = [&]<class Out>(Out) { return inputs<Out>(get<Out>(loads[step]), step, lanes); };
          outputs[step].compute(table_, get_inputs, [&](auto) { return lanes; });
        },
        First, end);
    if constexpr (Table::across) {
      if (table_.contiguous_rows && __all_sync(~0U, thread_tile_.row.count == Table::lanes))
        return for_each_written<Outs>(table_, [&]<class Out>(Out) { store_in_order<Out>(outputs); });
    }
    each_step(
        [&](int step, int lanes) {
          outputs[step].store(table_, [&]<class Out>(Out) { return address<Out>(step); }, [&](auto) { return lanes; });
        },
        First, end);
    if constexpr (end < Table::steps) write_from<end>();
  }

  /// A warp's short rows are contiguous. They are transposed through shared memory, so that stores coalesce.
  template <class Out>
  __device__ WEFT_INLINE void store_in_order(const OutputVectors<Table, Outs> (&outputs)[Table::steps]) const {
    using T = Stored<Out>;
    __shared__ T block[usual_block * Table::steps];
    if (Root::faults && table_.control.validation) return;
    const int length = thread_tile_.count();
    const int thread = static_cast<int>(threadIdx.x % warp_threads);
    T* warp = block + (threadIdx.x - thread) * Table::steps;
    WEFT_UNROLL
    for (int lane = 0; lane < Table::lanes; ++lane) {
      T* out = pointer_to<T>(address<Out>(0) + lane * table_.slots[Out::slot].lane) - thread * (length - 1);
      each_step([&](int step, int) { warp[thread * length + step] = outputs[step].template get_element<Out>(lane); });
      __syncwarp();
      each_step([&](int step, int) { out[int64_t{warp_threads} * step] = warp[warp_threads * step + thread]; });
      __syncwarp();
    }
  }

  /// The first thread of each row writes the outputs that have one element for each row.
  __device__ WEFT_INLINE void write_rows() const {
    using RowView = TableView<typename Table::SlotType, Table::row_lanes, false, true>;
    if (thread_tile_.start.axes[0] != 0 || thread_tile_.row.count == 0) return;
    const auto get_lanes = [&](auto) { return thread_tile_.row.count; };
    const auto get_address = [&]<class N>(N) { return table_.slots[N::slot].address(thread_tile_.row, {}); };
    const auto load = [&]<class Scope>(Fetched<Scope, RowView>& fetched, [[maybe_unused]] const RowView& view, int) {
      each(ReadsOf<Scope>{}, [&]<class N>([[maybe_unused]] N node) {
        get<N>(fetched.addresses) = 0;
        supply_result<Root, N>(fetched, values_);
        if constexpr (!ReadsResult<N>) fetched.template fetch<N>(view, get_address(node), get_lanes(node));
      });
    };
    SharedValues<Table, DefinitionsFor<Root, RowOuts>, 1, RowView> shared;
    shared.compute(table_, get_lanes, load);
    const auto get_inputs = [&]<class Out>(Out) {
      const auto view = table_.template get_view<RowView>();
      Fetched<Out, RowView> fetched;
      load(fetched, view, 0);
      shared.supply(fetched, view, 0);
      return fetched;
    };
    OutputVectors<Table, RowOuts, RowView> outputs;
    outputs.compute(table_, get_inputs, get_lanes);
    outputs.store(table_, get_address, get_lanes);
  }

  const Table& table_;  // NOLINT(*-avoid-const-or-ref-data-members)
  ThreadTile<Table> thread_tile_{};
  int64_t starts_[Root::slots];
  int buffer_ = 0;
  PerNode<Resident, Leaves> resident_;
  SharedValues<Table, AllOf<Role::definition, Root>> shared_[Table::steps];
  PerNode<ValuesOf, Reductions> values_;
};

template <class Table, class Build>
__global__ void __launch_bounds__(Table::largest_block, Table::least_blocks)
    resident_kernel(const __grid_constant__ Table table) {
  ResidentThread<Table>(table).run();
}

}  // namespace weft::detail::cuda
