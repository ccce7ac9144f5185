// The GPU code that is compiled for each statement: one map kernel, and with reductions up to six more. Sizes,
// strides and strategies are all arguments.
#pragma once

#include "weft/cuda/executor.hpp"
#include "weft/cuda/kernels/map.hpp"
#include "weft/cuda/kernels/pairwise.hpp"
#include "weft/cuda/kernels/reduce.hpp"
#include "weft/cuda/kernels/resident.hpp"
#include "weft/cuda/kernels/rows_and_columns.hpp"
#include "weft/cuda/sizing.hpp"

namespace weft::detail::cuda {

template <class Build, class Table>
void start(Executor& executor, void (*kernel)(Table), Table& table, Launch job) {
  static constinit Loaded loaded[max_devices];
  void* argument = &table;
  job.kernel = reinterpret_cast<const void*>(kernel);
  job.built_for = architectures<Build>;
  job.api = &local_kernel_api;
  job.arguments = &argument;
  launch_fusion_group(executor, job, loaded, sizeof table);
}

inline Launch launch_for(dim3 grid, dim3 block, int shared_bytes = 0) {
  return {nullptr, nullptr, nullptr, grid, block, shared_bytes};
}

inline Launch launch_for(const ReduceSchedule& schedule) {
  return launch_for(schedule.block_group_count * schedule.block_group_size, schedule.rows * schedule.row_threads,
                    schedule.shared_bytes);
}

template <class Root, class Build, bool HasInstances = false>
void run_map(Executor& executor, LoopNest& loops) {
  using Table = MapTable<Root, Sizing<Root>::lanes, Sizing<Root>::map_rank, HasInstances>;
  MapSchedule schedule =
      schedule_map(loops, Table::lanes, Table::depth, Table::full_on_fast_path, get_limits(executor));
  const int uniform_leaf =
      Table::has_uniform_path ? find_uniform_leaf(loops, schedule.vectorization, Table::uniform_vectors) : -1;
  if (uniform_leaf >= 0 && loops.numel() >= 2 * get_limits(executor).threads() * Table::lanes * Table::uniform_vecs)
    schedule = schedule_map(loops, Table::lanes, Table::uniform_vecs, false, get_limits(executor));
  WEFT_SCHEDULE("map with one offset", uniform_leaf >= 0);
  WEFT_SCHEDULE("map along rows", !schedule.vectorization.outer);
  WEFT_SCHEDULE("map across rows", schedule.vectorization.outer && !schedule.vectorization.adjacent);
  WEFT_SCHEDULE("map transposed", schedule.vectorization.outer && schedule.vectorization.adjacent);
  WEFT_SCHEDULE("map stored for a later kernel",
                StoredMaps<Root>::size > 0 && loops.accesses[loops.program.last_output].use == Use::none);
  WEFT_SCHEDULE("map rotated", schedule.rotates);
  Table table{};
  table.set(loops, schedule.vectorization, executor);
  table.line = BasicDivisor<int32_t>::of(schedule.y_first ? schedule.tiles_y : schedule.tiles_x);
  table.y_first = schedule.y_first;
  table.rotates = schedule.rotates;
  if constexpr (Table::prefetches) table.prefetch = plan_prefetch(loops, schedule, get_limits(executor));
  if (uniform_leaf >= 0) table.leaf_strides = table.slots[uniform_leaf];
  if constexpr (Root::has_piecewise) find_interior(loops, schedule.vectorization, table.interior);
  const auto blocks = static_cast<unsigned>(schedule.tiles_x * schedule.tiles_y);
  int shared_bytes = 0;
  if constexpr (HasInstances) {
    const int bytes = table.instances.value_count * Table::depth * instance_value_bytes<Table> * usual_block;
    table.instances.in_shared_memory = bytes <= get_limits(executor).shared_per_block / 2;
    if (table.instances.in_shared_memory) shared_bytes = bytes;
  }
  start<Build>(executor, map_kernel<Table, Build>, table,
               launch_for(blocks, dim3(schedule.x, schedule.y), shared_bytes));
}

template <class Root, class Build, VectorMode G, bool HasInstances = false>
void run_reduce(Executor& executor, LoopNest& loops, const ReduceSchedule& schedule) {
  using Size = Sizing<Root>;
  using Table =
      ReduceTable<Root, Size::lanes, Size::outer_rank, Size::inner_rank,
                  G == VectorMode::thread_per_row || G == VectorMode::top || HasInstances ? 0 : Size::stage_bytes, G,
                  HasInstances>;
  WEFT_SCHEDULE("thread per row", G == VectorMode::thread_per_row);
  WEFT_SCHEDULE("rows", schedule.row_threads_first && G != VectorMode::thread_per_row);
  WEFT_SCHEDULE("columns", !schedule.row_threads_first);
  WEFT_SCHEDULE("vectors across rows", G == VectorMode::across || G == VectorMode::top);
  WEFT_SCHEDULE("a slower axis striped", schedule.vectorization.elements.axis > 0);
  WEFT_SCHEDULE("split, one pass", schedule.block_group_size > 1 && !schedule.cooperative);
  WEFT_SCHEDULE("split, cooperative", schedule.cooperative);
  WEFT_SCHEDULE("staged once", schedule.resident);
  WEFT_SCHEDULE("staged by thread tile", schedule.staged_count > 0 && !schedule.resident);
  Table table{};
  table.set(loops, schedule.vectorization, executor);
  table.mapping.set(schedule);
  table.schedule(loops, schedule);
  Launch job = launch_for(schedule);
  if (schedule.cooperative) job.kind = Launch::Kind::cooperative;
  if (schedule.block_group_size > 1)
    job.partial_spec = {schedule.partial_bytes, Root::level * ceil_div(schedule.tiles, schedule.block_group_count),
                        !schedule.cooperative};
  start<Build>(executor, reduce_kernel<Table, Build>, table, job);
}

template <class Root, class Build, bool HasSiblings, KernelVariant F>
void run_resident(Executor& executor, LoopNest& loops, const ReduceSchedule& schedule) {
  using Table = ResidentTable<Root, HasSiblings, F == KernelVariant::across ? short_row_lanes : Sizing<Root>::lanes,
                              Sizing<Root>::outer_rank, F>;
  WEFT_SCHEDULE("resident, full", F == KernelVariant::full);
  WEFT_SCHEDULE("resident, masked", F == KernelVariant::masked);
  WEFT_SCHEDULE("resident, across rows", F == KernelVariant::across);
  WEFT_SCHEDULE("resident, columns", !schedule.row_threads_first);
  WEFT_SCHEDULE("resident, several operands", HasSiblings);
  WEFT_SCHEDULE("resident, an output for each row", loops.writes_rows);
  WEFT_SCHEDULE("resident, cluster", schedule.block_group_size > 1);
  Table table{};
  table.set(loops, schedule.vectorization, executor);
  table.mapping.set(schedule);
  table.contiguous_rows = writes_contiguous_rows(loops);
  Launch job = launch_for(schedule);
  job.cluster = schedule.block_group_size;
  start<Build>(executor, resident_kernel<Table, Build>, table, job);
}

/// Launches the register-resident kernel, and returns whether the rows fit. It is compiled only for several passes
/// along one axis, or along the last few.
template <class Root, class Build, bool HasSiblings>
bool try_resident([[maybe_unused]] Executor& executor, [[maybe_unused]] LoopNest& loops,
                  [[maybe_unused]] const Vectorization& usual) {
  using Size = Sizing<Root>;
  using First = Nth<0, AllOf<Role::reduction, Root>>::Kind;
  constexpr int steps = RegisterBudget<Root, HasSiblings, Size::lanes>::steps;
  constexpr bool last = (First::axes & 1U) != 0, single = std::has_single_bit(First::axes);
  if constexpr (Size::stage_bytes > 0 && StoredMaps<Root>::size == 0 && steps > 0 && (last || single) &&
                (!HasSiblings || Loaders<Root, true>::size > 1)) {
    constexpr int short_steps = RegisterBudget<Root, HasSiblings, short_row_lanes>::short_steps;
    constexpr bool short_rows = !HasSiblings && single && First::rank > 1 && short_steps >= 3;
    constexpr ResidentTraits traits{Size::lanes,
                                    steps,
                                    Size::traits.largest_state,
                                    Build::all_at_least(90),
                                    short_rows ? short_steps : 0,
                                    resident_canonical_slots<Root, HasSiblings>};
    const auto schedule = schedule_resident(loops, usual, traits, get_limits(executor));
    if (!schedule) return false;
    // A form that would seldom apply is not compiled.
    constexpr KernelVariant full = last ? KernelVariant::full : KernelVariant::masked,
                            across = short_rows ? KernelVariant::across : KernelVariant::masked;
    constexpr std::array runs{run_resident<Root, Build, HasSiblings, full>,
                              run_resident<Root, Build, HasSiblings, KernelVariant::masked>,
                              run_resident<Root, Build, HasSiblings, across>};
    runs[static_cast<int>(choose_variant(loops, schedule->vectorization))](executor, loops, *schedule);
    return true;
  } else {
    return false;
  }
}

/// Merges `partial_count` sets of `result_count` states of the reduction `R` into the contiguous results at `results`.
template <class R, class Build>
void merge_partials(Executor& executor, const Word* words, const void* partials, int64_t partial_count, int64_t results,
                    int64_t result_count) {
  PartialsTable<R> table{{},
                         {},
                         static_cast<const ScalarState<R>*>(partials),
                         pointer_to<typename R::Type>(results),
                         partial_count,
                         result_count,
                         0};
  __builtin_memcpy(table.words, words, R::words * sizeof(Word));
  // Each thread takes a few states, and a sector's worth of results stay together.
  const int64_t threads_per_result =
      std::min<int64_t>(floor_power(ceil_div(partial_count, 4)), partials_block / sector_threads);
  table.block_results = static_cast<int>(std::min(partials_block / threads_per_result, ceil_power(result_count)));
  start<Build>(executor, merge_partials_kernel<R, Build>, table,
               launch_for(ceil_div(result_count, table.block_results), partials_block));
  ++counters.kernels;
}

template <class Root, class Build, bool HasRowScalars>
void run_rows_and_columns(Executor& executor, LoopNest& loops) {
  using Size = Sizing<Root>;
  using Table = RowsAndColumnsTable<Root, largest<Size::lanes, 4>, HasRowScalars>;
  using Columns = ColumnReductions<Root>;
  WEFT_SCHEDULE("rows and columns", true);
  const ReduceSchedule schedule =
      schedule_rows_and_columns(loops, Table::lanes, Size::traits.largest_state, get_limits(executor));
  const int64_t set_count = schedule.block_group_count * schedule.rows, column_count = loops.inner.numel;
  Table table{};
  table.set(loops, schedule.vectorization, executor);
  table.mapping.set(schedule);
  table.row_count = static_cast<unsigned>(loops.outer.numel);
  table.column_count = static_cast<unsigned>(column_count);
  table.streamed = find_streamed_operands(loops);

  Ref<Storage> workspaces[Columns::size];
  const auto for_each_column_reduction = [&](auto visit) {
    [&]<class... Rs>(List<Rs...>) {
      ((loops.accesses[Rs::slot].use == Use::reduce_columns ? visit(Rs{}, index_in<Rs>(Columns{})) : void()), ...);
    }(Columns{});
  };
  for_each_column_reduction([&]<class R>(R, int index) {
    workspaces[index] = allocate_workspace(executor, set_count * column_count * int64_t{sizeof(ScalarState<R>)});
    table.partials[index] = workspaces[index]->data();
  });
  start<Build>(executor, rows_and_columns_kernel<Table, Build>, table, launch_for(schedule));
  for_each_column_reduction([&]<class R>(R, int index) {
    merge_partials<Place<R>, Build>(executor, table.words + R::word, table.partials[index], set_count,
                                    loops.accesses[R::slot].origin, column_count);
  });
}

/// Only the vectorisation modes that a statement's type allows are compiled.
template <class Root, class Build>
void run_reductions(Executor& executor, LoopNest& loops) {
  using Size = Sizing<Root>;
  if constexpr (ColumnReductions<Root>::size > 0) {
    if (loops.reduces_columns && reads_row_scalars(loops))
      return run_rows_and_columns<Root, Build, true>(executor, loops);
    if (loops.reduces_columns) return run_rows_and_columns<Root, Build, false>(executor, loops);
  }
  const Vectorization usual = choose_vectorization(loops, Size::lanes);
  if (try_resident<Root, Build, false>(executor, loops, usual) ||
      try_resident<Root, Build, true>(executor, loops, usual))
    return;
  if constexpr (Size::has_rows) {
    if (const auto thread_per_row = schedule_thread_per_row(loops, usual, get_limits(executor)))
      return run_reduce<Root, Build, VectorMode::thread_per_row>(executor, loops, *thread_per_row);
  }
  ReduceTraits traits = Size::traits;
  traits.across |= Size::top_across && loops.levels == 1U << Root::level && !loops.writes_elements;
  const ReduceSchedule schedule = schedule_reduce(loops, usual, traits, get_limits(executor));
  if constexpr (Size::top_across) {
    if (schedule.vectorization.outer) return run_reduce<Root, Build, VectorMode::top>(executor, loops, schedule);
  }
  if constexpr (Size::traits.across) {
    if (schedule.vectorization.outer) return run_reduce<Root, Build, VectorMode::across>(executor, loops, schedule);
  }
  run_reduce<Root, Build, VectorMode::along>(executor, loops, schedule);
}

/// Whether every fusion group computes a reduction. That holds for a rank-0 output that reads a reduction of every
/// axis, which itself reads no other, as the two always fuse.
template <class Root>
consteval bool always_reduces() {
  const auto& slots = slot_infos<Root>;
  for (const SlotInfo& info : slots) {
    if (info.role == Role::reduction && info.scope == Root::slots - 1 && info.axes == (1U << info.rank) - 1 &&
        info.indirections == 0 && info.predicate_slot < 0 && info.level == 1 && !info.is_stored_map)
      return OutputsOf<Root>::size == 1 && slots.back().rank == 0 && TiledReductions<Root>::size == 0;
  }
  return false;
}

/// The kernels for a fusion group with several instances of one shared element-wise node.
template <class Root, class Build>
void run_instances(Executor& executor, LoopNest& loops) {
  using Size = Sizing<Root>;
  WEFT_SCHEDULE("map over instances", loops.levels == 0);
  WEFT_SCHEDULE("reduction over instances", loops.levels != 0);
  if constexpr (ProperReductions<Root>::size > 0) {
    if (loops.levels != 0) {
      ReduceTraits traits = Size::traits;
      traits.stage_bytes = 0, traits.across = false;
      const ReduceSchedule schedule =
          schedule_reduce(loops, choose_vectorization(loops, Size::lanes), traits, get_limits(executor));
      return run_reduce<Root, Build, VectorMode::along, true>(executor, loops, schedule);
    }
  }
  if constexpr (!always_reduces<Root>()) run_map<Root, Build, true>(executor, loops);
}

template <class Root, class Build>
void run_fusion_group(Executor& executor, LoopNest& loops) {
  if constexpr (Root::Kind::ambiguous && Contains<Root, feature::shared_map>) {
    if (loops.program.has_extra_instances()) return run_instances<Root, Build>(executor, loops);
  }
  if constexpr (ProperReductions<Root>::size == 0)
    run_map<Root, Build>(executor, loops);
  else if constexpr (always_reduces<Root>())
    run_reductions<Root, Build>(executor, loops);
  else
    loops.levels != 0 ? run_reductions<Root, Build>(executor, loops) : run_map<Root, Build>(executor, loops);
}

template <class Root, class R, class Build>
void run_pairwise(Executor& executor, const PairwisePlan& plan) {
  using Table = PairwiseTable<Root, R>;
  constexpr bool reduces_columns = Table::Nest::reduces_columns;
  WEFT_SCHEDULE("tiled pairs, stored", !reduces_columns);
  WEFT_SCHEDULE("tiled pairs, reduced", reduces_columns);
  Table table{};
  __builtin_memcpy(table.words, plan.words.data(), Root::words * sizeof(Word));
  for (std::size_t i = 0; i < plan.reads.size(); ++i) table.reads[i] = plan.reads[i].strides;
  table.result = plan.result;
  table.sizes = plan.sizes;
  table.schedule =
      schedule_pairwise(plan.sizes, {Table::thread_rows, Table::thread_columns, reduces_columns, Table::operands},
                        get_limits(executor), table.offsets);
  const Launch job = launch_for(table.schedule.block_count, usual_block, table.schedule.shared_bytes);
  if constexpr (reduces_columns) {
    const int64_t partial_count = plan.partial_count * table.schedule.splits.value;
    const Ref<Storage> partials =
        allocate_workspace(executor, partial_count * plan.result_count * int64_t{sizeof(ScalarState<R>)});
    table.output = partials->data();
    table.split_step = plan.partial_count * plan.result_count;
    start<Build>(executor, pairwise_kernel<Table, Build>, table, job);
    merge_partials<Place<R>, Build>(executor, table.words + R::word, table.output, partial_count, plan.buffer,
                                    plan.result_count);
  } else {
    table.output = pointer_to(plan.buffer);
    table.stores_vectors = plan.result.column == 1 && plan.sizes.columns % tile_run == 0 &&
                           plan.buffer % alignof(Vector<typename R::Type, tile_run>) == 0;
    start<Build>(executor, pairwise_kernel<Table, Build>, table, job);
  }
}

template <class Root, class Build, class... Rs>
void run_tiled([[maybe_unused]] Executor& executor, [[maybe_unused]] const PairwisePlan& plan) {
  ((plan.reduction == Rs::slot ? run_pairwise<Root, Rs, Build>(executor, plan) : void()), ...);
}

template <class Root, class Build>
Kernels kernels_for() {
  return {run_fusion_group<Root, Build>,
          []<class... Rs>(List<Rs...>) { return run_tiled<Root, Build, Rs...>; }(TiledReductions<Root>{})};
}

}  // namespace weft::detail::cuda
