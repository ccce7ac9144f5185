// Reductions along rows and along columns in one pass over memory, as in a norm's gradients.
//
// Persistent blocks loop over rows. A thread always takes the same columns, so it keeps their partial states in
// registers, and a second kernel merges those. Later passes over a row read it from the L1 cache.
#pragma once

#include "weft/cuda/kernels/partials.hpp"
#include "weft/cuda/kernels/reader.hpp"
#include "weft/cuda/schedule/rows_and_columns.hpp"

namespace weft::detail::cuda {

template <class Root, class N>
inline constexpr bool reduces_columns = slot_infos<Root>[N::slot].may_reduce_columns;

template <class Root, bool Columns, class... Rs>
WEFT_FN Join<Only<reduces_columns<Root, Rs> == Columns, Rs>...> filter_reductions(List<Rs...>);

template <class Root>
using ColumnReductions = decltype(filter_reductions<Root, true>(AllOf<Role::reduction, Root>{}));

template <class Root, class... Reads>
consteval bool reads_columns(List<Reads...>) {
  return (reduces_columns<Root, Reads> || ...);
}

/// The outputs that read a column reduction have a later kernel.
template <class Root, class... Outs>
WEFT_FN Join<Only<!reads_columns<Root>(ReadsOf<Outs>{}), Outs>...> filter_row_outputs(List<Outs...>);

/// The planner has checked that the rows have one 32-bit stride, and consist of aligned vectors. With `HasRowScalars`,
/// a leaf may be constant along them instead.
template <class Root, int Lanes, bool HasRowScalars>
struct RowsAndColumnsTable : Table<Root, Lanes, 1, 1> {
  static constexpr int steps = thread_columns / Lanes;
  static constexpr bool has_row_scalars = HasRowScalars;

  ThreadMapping mapping;
  unsigned row_count, column_count;
  StreamedOperands streamed;
  void* partials[ColumnReductions<Root>::size];  ///< a set of `column_count` states for each row of each block
};

template <class Table>
class RowsAndColumnsThread {
  using Root = Table::Tree;
  using Outs = decltype(filter_row_outputs<Root>(OutputsOf<Root>{}));
  using Columns = ColumnReductions<Root>;
  using Rows = decltype(filter_reductions<Root, false>(AllOf<Role::reduction, Root>{}));

  template <class R>
  using RowStates = States<typename R::Kind::Reducer, math::ReducedLane<R>, 1>;
  template <class R>
  using ColumnStates = States<typename R::Kind::Reducer, math::ReducedLane<R>, Table::lanes>[Table::steps];
  template <class R>
  using RowValue = Lanes<typename R::Type, 1>;
  template <class Scope>
  using Inputs = Fetched<Scope, typename Table::View>;

 public:
  __device__ WEFT_INLINE explicit RowsAndColumnsThread(const Table& table)
      : table_(table), first_column_(table.mapping.row_thread() * Table::lanes) {
    asm volatile("" : "+r"(first_column_));  // or the compiler would compute it again at each load
  }

  __device__ WEFT_INLINE void run() {
    if (!await_predecessor(table_.control)) return;
    each(Columns{}, [&]<class R>(R) {
      WEFT_UNROLL
      for (auto& states : get<R>(columns_)) states.clear(math::get_parameters<R>(table_.words));
    });
    const unsigned grid_rows = gridDim.x * table_.mapping.rows;
#pragma unroll 1
    for (unsigned first = blockIdx.x * table_.mapping.rows; first < table_.row_count; first += grid_rows) {
      row_ = first + table_.mapping.row();
      prefetch(row_ + grid_rows);
      reduce_row<1>();
      consume_from<0>();
    }
    store_partials();
  }

 private:
  /// The first column of the thread's vector `step`, in a striped arrangement.
  [[nodiscard]] __device__ WEFT_INLINE unsigned get_column(int step) const {
    return first_column_ + step * table_.mapping.row_threads * Table::lanes;
  }

  [[nodiscard]] __device__ WEFT_INLINE bool exists(int step) const {
    return row_ < table_.row_count && get_column(step) < table_.column_count;
  }

  template <class N>
  [[nodiscard]] __device__ WEFT_INLINE int64_t get_address(int step) const {
    const auto& slot = table_.slots[N::slot];
    return slot.origin + int64_t{row_} * slot.outer[0] + get_column(step) * slot.lane;
  }

  /// Asks the L2 cache for a later row of each distinct operand, since few loads are in flight during the passes.
  __device__ WEFT_INLINE void prefetch(unsigned row) const {
    const int offset = table_.mapping.row_thread() * cache_line_bytes;
#pragma unroll 1
    for (int i = 0; i < table_.streamed.count && row < table_.row_count; ++i) {
      const auto& operand = table_.streamed.operands[i];
      if (offset < operand.row_bytes)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(operand.origin + row * operand.row_stride + offset));
    }
  }

  template <class N>
  __device__ WEFT_INLINE void load_leaf(OperandVector<N, Table::lanes>& values, int step) const {
    const auto& slot = table_.slots[N::slot];
    const int64_t row = slot.origin + int64_t{static_cast<int32_t>(row_)} * slot.outer[0];
    if (!Table::has_row_scalars || slot.dense)
      values.load(row + get_column(step) * unsigned{sizeof(Stored<N>)});
    else
      fill(values, element_at<const Stored<N>>(row));
  }

  template <class Scope>
  __device__ WEFT_INLINE void load(Inputs<Scope>& inputs, int step) const {
    each(ReadsOf<Scope>{}, [&]<class N>(N) {
      get<N>(inputs.addresses) = 0;
      supply_result<Root, N>(inputs, values_);
      if constexpr (Is<N, Role::leaf>)
        load_leaf<N>(get<N>(inputs.vecs), step);
      else if constexpr (!ReadsResult<N>)
        inputs.template fetch<N>(table_.get_view(), get_address<N>(step), Table::lanes);
    });
  }

  /// The shared nodes that `Scopes` read, at the thread's vector `step`.
  template <class Scopes>
  [[nodiscard]] __device__ WEFT_INLINE SharedValues<Table, DefinitionsFor<Root, Scopes>> compute_shared(
      int step) const {
    SharedValues<Table, DefinitionsFor<Root, Scopes>> shared;
    shared.compute(
        table_, [](int) { return Table::lanes; }, [&](auto& inputs, const auto&, int) { load(inputs, step); });
    return shared;
  }

  template <class Scope, class Shared>
  [[nodiscard]] __device__ WEFT_INLINE Inputs<Scope> fetch(const Shared& shared, int step) const {
    Inputs<Scope> inputs;
    load(inputs, step);
    shared.supply(inputs, table_.get_view(), 0);
    return inputs;
  }

  /// Calls `visit` for each of the reductions `Nodes` that the fusion group computes.
  template <class Nodes, class Visit>
  __device__ WEFT_INLINE void each_active(Visit visit) const {
    each(Nodes{}, [&]<class R>(R reduction) {
      if (table_.slots[R::slot].use > Use::read) visit(reduction);
    });
  }

  template <class R, class AnyStates>
  __device__ WEFT_INLINE void accumulate(Inputs<R>&& inputs, AnyStates& states) const {
    inputs.template each_lane<false>(table_.get_view(), Table::lanes, [&](const auto& at, bool live) {
      states.lanes[at.lane] = math::accumulate<R>(states.lanes[at.lane], typename OperandsOf<R>::Children{}, at, live);
    });
  }

  /// Computes the row's reductions of `Level` and above.
  template <int Level>
  __device__ WEFT_INLINE void reduce_row() {
    using Nodes = decltype(at_level<Level>(Rows{}));
    if constexpr (Nodes::size > 0) {
      PerNode<RowStates, Nodes> states;
      each(Nodes{}, [&]<class R>(R) { get<R>(states).clear(math::get_parameters<R>(table_.words)); });
#pragma unroll 1
      for (int step = 0; exists(step); ++step) {
        const auto shared = compute_shared<Nodes>(step);
        each_active<Nodes>([&]<class R>(R) { accumulate<R>(fetch<R>(shared, step), get<R>(states)); });
      }
      each_active<Nodes>([&]<class R>(R) {
        get<R>(states).merge_block(math::get_parameters<R>(table_.words), table_.mapping, buffer_);
        get<R>(values_)[0] = math::finalize<R>(get<R>(states).lanes[0], EvaluationContext{table_.words});
      });
    }
    if constexpr (Level < Root::level) reduce_row<Level + 1>();
  }

  /// Feeds each vector to the column states and the outputs. Everything is read before any output is stored.
  template <int Step>
  __device__ WEFT_INLINE void consume_from() {
    if (!exists(Step)) return;
    const auto shared = compute_shared<Join<Columns, Outs>>(Step);
    each_active<Columns>([&]<class R>(R) { accumulate<R>(fetch<R>(shared, Step), get<R>(columns_)[Step]); });
    OutputVectors<Table, Outs> outputs;
    outputs.compute(
        table_, [&]<class Out>(Out) { return fetch<Out>(shared, Step); }, [](auto) { return Table::lanes; });
    outputs.store(
        table_, [&]<class Out>(Out) { return get_address<Out>(Step); },
        [&]<class Out>(Out) {
          return !table_.slots[Out::slot].per_row ? Table::lanes : get_column(Step) == 0 ? 1 : 0;
        });
    if constexpr (Step + 1 < Table::steps) consume_from<Step + 1>();
  }

  __device__ WEFT_INLINE void store_partials() const {
    const int64_t set = int64_t{blockIdx.x} * table_.mapping.rows + table_.mapping.row();
    each_active<Columns>([&]<class R>(R) {
      constexpr int index = index_in<R>(Columns{});
      auto* partials = static_cast<ScalarState<R>*>(table_.partials[index]) + set * table_.column_count;
      WEFT_UNROLL
      for (int step = 0; step < Table::steps; ++step) {
        using Vectors = Plain<decltype(get<R>(columns_)[step])>;
        if (get_column(step) < table_.column_count)
          *reinterpret_cast<Vectors*>(partials + get_column(step)) = get<R>(columns_)[step];
      }
    });
  }

  const Table& table_;  // NOLINT(*-avoid-const-or-ref-data-members)
  unsigned first_column_, row_ = 0;
  int buffer_ = 0;
  PerNode<RowValue, AllOf<Role::reduction, Root>> values_{};
  PerNode<ColumnStates, Columns> columns_;
};

template <class Table, class Build>
__global__ void __launch_bounds__(row_threads_per_sm, 1) rows_and_columns_kernel(const __grid_constant__ Table table) {
  RowsAndColumnsThread<Table>(table).run();
}

}  // namespace weft::detail::cuda
