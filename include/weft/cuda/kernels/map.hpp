// The element-wise kernel, for a fusion group with no reduction.
#pragma once

#include "weft/cuda/kernels/shared.hpp"

namespace weft::detail::cuda {

template <class... Leaves>
consteval bool have_one_size(List<Leaves...>) {
  return ((sizeof(Stored<Leaves>) == largest<sizeof(Stored<Leaves>)...>) && ...);
}

template <class Root, int Lanes, int Outer, bool HasInstances>
struct MapTable : Table<Root, Lanes, Outer, 1, HasInstances, int32_t> {
  static constexpr bool few_leaves = AllOf<Role::leaf, Root>::size <= 2;

  /// A long formula reads many slots, which often have the same strides. One offset then serves them all, with whole
  /// vectors if the formula has shared nodes, and otherwise with scalars, as a stencil's operands are not aligned.
  static constexpr bool uniform_vectors = Contains<Root, feature::shared_map>;
  static constexpr bool has_uniform_path =
      AllOf<Role::leaf, Root>::size > (!uniform_vectors             ? 4
                                       : OutputsOf<Root>::size == 1 ? 2
                                                                    : 8) &&
      have_one_size(AllOf<Role::leaf, Root>{}) &&
      !Contains<Root, feature::gather | feature::piecewise | feature::index_reshape> &&
      (uniform_vectors || OutputsOf<Root>::size == 1);

  /// The vectors that a thread processes on that path, `depth` at a time, to amortise finding its coordinates.
  static constexpr int uniform_vecs = 4;

  /// A very long formula has only the rolled fallback beside it, which halves its compile time.
  static constexpr bool has_short_fallback = has_uniform_path && uniform_vectors && (Root::slots > 32 || HasInstances);

  /// The most vectors in a thread tile. One is too few bytes in flight if operands are few, or mostly shifts of one.
  static constexpr int depth =
      few_leaves || Root::has_piecewise || (Contains<Root, feature::shared_map> && OutputsOf<Root>::size == 1) ? 2 : 1;

  /// A lookup waits for two loads in a row, so it needs threads more than its fallback path needs registers.
  /// Without a bound, the compiler would issue all of a long formula's loads at once, and take every register.
  static constexpr int least_blocks = Root::gathers && few_leaves ? target_policy.max_threads_per_sm / usual_block
                                      : Root::has_piecewise       ? 4
                                      : !has_uniform_path         ? 1
                                      : OutputsOf<Root>::size > 1 || Lanes > 4 || Search<Root>::widest > 4 ? 3
                                                                                                           : 4;

  /// With many loads, the fast path omits their predicates, and leaves partial vectors to the fallback path.
  static constexpr bool full_on_fast_path = Root::gathers || (Root::has_piecewise && !few_leaves);

  static constexpr bool prefetches = (Root::has_piecewise || !few_leaves) && !Root::gathers;

  /// Addresses are found while the kernel before this one still runs, if there are registers to keep them.
  static constexpr bool addresses_early = !Root::has_piecewise && !Root::gathers && !has_uniform_path;

  BasicDivisor<int32_t> line;  ///< tiles in the direction that comes first
  bool y_first;
  bool rotates;
  Prefetch prefetch;
  Range interior[Root::has_piecewise ? 1 + Outer : 1];  ///< where all bounds predicates hold; inner axis first
  Slot<Outer, 1, int32_t> leaf_strides;                 ///< its `use` is `Use::none` unless the uniform path applies
};

/// Fetches the vector `vec` of a slot in a thread tile of `count` elements, where every leaf has `strides`. Without
/// `AsVectors`, vector elements past the last element repeat that one, so no load has a predicate.
template <class N, bool AsVectors, class Scope, class View, class Row, class Column>
__device__ WEFT_INLINE void load_uniform(Fetched<Scope, View>& inputs, const View& view,
                                         const typename View::SlotType& strides, const Row& row, const Column& column,
                                         int vec, int count) {
  const auto& slot = view.slots[N::slot];
  if constexpr (!Is<N, Role::leaf>) {
    inputs.template fetch<N>(view, slot.address(row, column, vec), AsVectors ? View::lanes : count - vec * View::lanes);
  } else if constexpr (AsVectors) {
    get<N>(inputs.vecs).load(slot.origin + strides.get_offset(row, column, vec));
  } else {
    WEFT_UNROLL
    for (int lane = 0; lane < View::lanes; ++lane) {
      const unsigned index = ::min(vec * View::lanes + lane, count - 1);
      const int offset = strides.get_offset(row, column, static_cast<int>(index / View::lanes)) +
                         static_cast<int>(index % View::lanes) * strides.lane;
      get<N>(inputs.vecs).set(lane, element_at<const Stored<N>>(slot.origin + offset));
    }
  }
}

/// One thread's tile.
template <class Table>
class Mapper {
  using View = Table::View;
  using Outs = Join<StoredMaps<typename Table::Tree>, OutputsOf<typename Table::Tree>>;

  template <class Out>
  using Inputs = Fetched<Out, View>;

 public:
  __device__ WEFT_INLINE explicit Mapper(const Table& table) : table_(table) {
    const int slow = table.line.quotient(static_cast<int>(blockIdx.x));
    const int fast = static_cast<int>(blockIdx.x) - slow * table.line.value;
    row_ = table.outer.locate(static_cast<int>((table.y_first ? fast : slow) * blockDim.y + threadIdx.y));
    auto thread_tile = static_cast<int>((table.y_first ? slow : fast) * blockDim.x + threadIdx.x);
    if (table.rotates && thread_tile < table.inner.thread_tiles) {  // so that a warp's stores fill whole cache lines
      using Last = Nth<Outs::size - 1, Outs>;
      const auto output_address = static_cast<uint32_t>(table.slots[Last::slot].address(row_, {}));
      thread_tile += static_cast<int>(-output_address / sizeof(Stored<Last>) % warp_threads);
      if (thread_tile >= table.inner.thread_tiles) thread_tile -= table.inner.thread_tiles;
    }
    start_ = table.inner.locate(thread_tile);
    count_ = start_.count * row_.count;  // one of them is at most 1
    if constexpr (Table::addresses_early) {
      each(Outs{}, [&]<class Out>(Out) {
        each(Join<List<Out>, ReadsOf<Out>>{}, [&]<class N>(N) {
          starts_[N::slot] = Is<N, Role::shared> ? 0 : keep_in_register(table.slots[N::slot].address(row_, start_));
        });
      });
    }
  }

  /// Tries the fast path. If it does not apply or a check fails, the fallback path computes one vector at a time.
  __device__ WEFT_INLINE void run() {
    if (!await_predecessor(table_.control)) return;
    if constexpr (Table::prefetches && target_policy.has_bulk_prefetch) prefetch_for_later_block();
    if (count_ <= 0) return;
    const bool applies = (!Table::Tree::gathers || table_.gathers_full_vecs) &&
                         (!Table::full_on_fast_path || count_ % Table::lanes == 0) && in_interior();
    if constexpr (Table::has_uniform_path) {
      if (table_.leaf_strides.use == Use::read) {
#pragma unroll 1
        for (int vec = 0; vec * Table::lanes < count_; vec += Table::depth) write<false, Table::depth, true>(vec);
        return;
      }
    }
    if constexpr (!Table::has_short_fallback) {
      if (applies && write<true, Table::depth>(0)) return;
    }
    if constexpr (Table::has_short_fallback || Table::Tree::gathers || Table::Tree::faults ||
                  (Table::Tree::has_piecewise && !Table::few_leaves)) {
#pragma unroll 1
      for (int vec = 0; vec * Table::lanes < count_; ++vec) write<false, 1>(vec);
    } else if constexpr (Table::Tree::has_piecewise) {
      write<false, Table::depth>(0);
    }
  }

 private:
  /// Prefetches part of the operand into the L2 cache for a later block.
  __device__ WEFT_INLINE void prefetch_for_later_block() const {
    const Prefetch& ahead = table_.prefetch;
    if (blockIdx.x < ahead.blocks && threadIdx.x == 0 && threadIdx.y == 0) {
      asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(ahead.first + blockIdx.x * ahead.piece),
                   "r"(static_cast<int>(ahead.piece)));
    }
  }

  [[nodiscard]] __device__ WEFT_INLINE bool in_interior() const {
    bool inside = true;
    if constexpr (Table::Tree::has_piecewise) {
      const auto holds = [](const Range& range, int thread_tile, bool is_short) {
        return range.begin <= thread_tile && thread_tile < (is_short ? range.short_end : range.end);
      };
      inside = holds(table_.interior[0], start_.axes[0], start_.axes[0] > table_.inner.boundary);
      WEFT_UNROLL
      for (int axis = 0; axis < static_cast<int>(sizeof row_.axes / sizeof(int32_t)); ++axis)
        inside &= holds(table_.interior[1 + axis], row_.axes[axis], row_.axes[axis] > table_.outer.boundary);
    }
    return inside;
  }

  /// Writes `Count` vectors from index `first`. With `FastPath`, writes none if a check fails.
  template <bool FastPath, int Count, bool Uniform = false>
  __device__ WEFT_INLINE bool write(int first) const {
    constexpr bool full = (FastPath && Table::full_on_fast_path) || (Uniform && Table::uniform_vectors);
    // A missing vector repeats the first and is not stored, as a branch would serialise the loads.
    const auto exists = [&](int i) { return i == 0 || (first + i) * Table::lanes < count_; };
    const auto get_vec = [&](int i) { return exists(i) || !full ? first + i : first; };
    const auto get_lanes = [&](int i) { return full ? Table::lanes : count_ - get_vec(i) * Table::lanes; };
    const auto load = [&]<class Scope>(Inputs<Scope>& inputs, const View& view, int i) {
      load_slots<FastPath, Uniform>(inputs, view, get_vec(i), get_lanes(i), ReadsOf<Scope>{});
    };
    const View view = table_.get_view();
    PerNode<Inputs, Outs> inputs[Count];
    // A long formula's outputs mostly repeat its shared nodes' leaves, so early loads would only take registers.
    constexpr bool loads_late = Uniform && Table::uniform_vectors;
    if constexpr (!loads_late) {
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i)
        for_each_written<Outs>(table_, [&]<class Out>(Out) { load(get<Out>(inputs[i]), view, i); });
    }
    using Shared = SharedValues<Table, DefinitionsFor<typename Table::Tree, Outs>, Count>;
    typename Shared::Spill spill;
    Shared shared(table_, spill);
    constexpr bool defines_all = Table::defines_all || (Uniform && Table::Tree::level == 0);  // see find_uniform_leaf
    bool passed = shared.template compute<FastPath, defines_all>(table_, get_lanes, load);

    OutputVectors<Table, Outs> outputs[Count];
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      const auto get_inputs = [&]<class Out>(Out) -> Inputs<Out>& {
        if constexpr (loads_late) load(get<Out>(inputs[i]), view, i);
        shared.supply(get<Out>(inputs[i]), view, i);
        return get<Out>(inputs[i]);
      };
      if (exists(i) || full)
        passed &= outputs[i].template compute<FastPath>(table_, get_inputs, [&](auto) { return get_lanes(i); });
    }
    if (!passed) return false;
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      const auto get_address = [&]<class Out>(Out) { return address<Out>(get_vec(i)); };
      if (exists(i)) outputs[i].template store<FastPath>(table_, get_address, [&](auto) { return get_lanes(i); });
    }
    return true;
  }

  /// Fetches the vector `vec` of each slot that a scope reads. A lambda for each slot would repeat the statement's type
  /// in its symbol.
  template <bool FastPath, bool Uniform, class Scope, class... Ns>
  __device__ WEFT_INLINE void load_slots([[maybe_unused]] Inputs<Scope>& inputs, [[maybe_unused]] const View& view,
                                         [[maybe_unused]] int vec, [[maybe_unused]] int lanes, List<Ns...>) const {
    if constexpr (Uniform) {
      (load_uniform<Ns, Table::uniform_vectors>(inputs, view, table_.leaf_strides, row_, start_, vec, count_), ...);
    } else if constexpr (Table::addresses_early && Is<Scope, Role::output>) {
      (inputs.template fetch<Ns, FastPath>(view, starts_[Ns::slot] + int64_t{vec} * view.slots[Ns::slot].step, lanes),
       ...);
    } else {
      (inputs.template fetch<Ns, FastPath>(view, view.slots[Ns::slot].address(row_, start_, vec), lanes), ...);
    }
  }

  template <class N>
  [[nodiscard]] __device__ WEFT_INLINE int64_t address(int vec) const {
    const auto& slot = table_.slots[N::slot];
    return Table::addresses_early ? starts_[N::slot] + int64_t{vec} * slot.step : slot.address(row_, start_, vec);
  }

  const Table& table_;  // NOLINT(*-avoid-const-or-ref-data-members)
  Table::Row row_;
  Table::Column start_;
  int count_;
  int64_t starts_[Table::Tree::slots];
};

template <class Table, class Build>
__global__ void __launch_bounds__(usual_block, Table::least_blocks) map_kernel(const __grid_constant__ Table table) {
  Mapper<Table>(table).run();
}

}  // namespace weft::detail::cuda
