// Runs a statement's fusion groups on the CPU, on OpenMP's threads where they pay.
#pragma once

#include "weft/cpu/memory.hpp"
#include "weft/cpu/pairwise_tasks.hpp"
#include "weft/cpu/threads.hpp"
#include "weft/cpu/worker.hpp"
#include "weft/plan/hazards.hpp"

namespace weft::detail::host {

/// The most pieces that one block of rows is split into. It is fixed, so that results do not depend on threads.
inline constexpr int64_t most_parts = 64;

/// Calls `body(worker, i)` for each `i` below `count`, giving each worker one stretch.
void parallel_for(std::span<Worker> workers, int64_t count, auto body) {
  run_in_parallel(static_cast<int>(std::min(std::ssize(workers), count)), count,
                  [&](int thread, int64_t begin, int64_t end) {
                    for (int64_t i = begin; i < end; ++i) body(workers[thread], i);
                  });
}

/// Few, long rows: all workers take part in each pass over one block of them. `sets` has a set of states for each part.
inline void run_split(const Job& job, std::span<Worker> workers, int64_t group, int64_t parts, std::byte* sets) {
  Worker& first_worker = workers[0];
  const auto start = [&](int64_t part) { return job.tiling.inner.blocks * part / parts; };
  const auto set = [&](int64_t part) { return sets + part * first_worker.set_bytes(); };
  for (Worker& worker : workers) {
    worker.select_rows(group);
    worker.share_results(first_worker);
  }
  for (unsigned levels = job.loops.levels; levels != 0; levels &= levels - 1) {
    const int level = std::countr_zero(levels);
    parallel_for(workers, parts,
                 [&](Worker& worker, int64_t part) { worker.reduce(level, start(part), start(part + 1), set(part)); });
    for (int64_t gap = 1; gap < parts; gap *= 2) {
      for (int64_t part = 0; part + gap < parts; part += 2 * gap) first_worker.merge(level, set(part), set(part + gap));
    }
    first_worker.finish(level, sets);
  }
  if (job.loops.writes_elements) {
    parallel_for(workers, parts,
                 [&](Worker& worker, int64_t part) { worker.write_elements(start(part), start(part + 1)); });
  }
  first_worker.write_rows();
}

/// Rows and columns together: each of `parts` takes a range of row blocks, and has its own column states in `sets`.
inline void run_with_columns(const Job& job, std::span<Worker> workers, int64_t parts, std::byte* sets) {
  const int64_t groups = job.tiling.outer.blocks;
  const auto set = [&](int64_t part) { return sets + part * workers[0].get_column_set_bytes(); };
  parallel_for(workers, parts, [&](Worker& worker, int64_t part) {
    const int64_t first = groups * part / parts;
    for (int64_t group = first; group < groups * (part + 1) / parts; ++group)
      worker.run_group(group, set(part), group == first);
  });
  for (int64_t gap = 1; gap < parts; gap *= 2) {
    for (int64_t part = 0; part + gap < parts; part += 2 * gap) workers[0].merge_columns(set(part), set(part + gap));
  }
  workers[0].finish_columns(sets);
}

/// Whether a fusion group's outputs are large, and not in the cache already from being read.
inline bool worth_streaming(const LoopNest& loops) {
  int64_t bytes = 0;
  for (int slot = 0; slot < loops.program.size(); ++slot) {
    const Access& output = loops.accesses[slot];
    if (output.use != Use::write || output.per_row) continue;
    bytes += loops.numel() * loops.program.slots[slot].bytes;
    if (std::any_of(loops.accesses.begin(), loops.accesses.end(),
                    [&](const Access& input) { return input.use == Use::read && input.origin == output.origin; }))
      return false;
  }
  return bytes >= streaming_bytes;
}

inline Fault run_fusion_group(LoopNest& loops, const Kernels& kernels, bool validation, const Where& where) {
  const Job job{loops, Tiling(loops, enlarge_tiles(loops), kernels.kernel_table), kernels, worth_streaming(loops),
                validation};
  const int64_t groups = job.tiling.outer.blocks;
  const int64_t row_parts = std::min(job.tiling.inner.blocks, most_parts);
  const int64_t parts = loops.reduces_columns ? std::max(std::min(groups, most_parts), groups / longest_run)
                        : groups < row_parts  ? row_parts
                                              : 0;
  const bool scatters =
      loops.program.slots[loops.program.last_output].indirections > 0;  // threads could collide, and add in any order
  const int threads = scatters ? 1 : threads_for(loops.numel());

  WEFT_SCHEDULE("map", loops.levels == 0);
  WEFT_SCHEDULE("reduce along rows", loops.levels != 0 && job.tiling.along);
  WEFT_SCHEDULE("reduce across rows", loops.levels != 0 && !job.tiling.along);
  WEFT_SCHEDULE("split", loops.levels != 0 && parts > 0 && !loops.reduces_columns);
  WEFT_SCHEDULE("rows and columns", loops.reduces_columns);
  WEFT_SCHEDULE("a slower axis first", job.tiling.outer.overtaken * job.tiling.inner.overtaken > 1);
  WEFT_SCHEDULE("map of joined rows", loops.levels == 0 && job.tiling.joined > 1);
  WEFT_SCHEDULE("reduction of joined rows", loops.levels != 0 && job.tiling.joined > 1);
  WEFT_SCHEDULE("threads", threads > 1);
  WEFT_SCHEDULE("streaming", job.streaming);

  Arena sample;
  const Worker measured(job, sample);
  const int64_t set_bytes = loops.reduces_columns ? measured.get_column_set_bytes() : measured.set_bytes();
  const int64_t bytes = threads * (static_cast<int64_t>(sizeof(Worker)) + sample.used) + parts * set_bytes;
  alignas(64) std::byte small[8192];
  const Ref<Storage> large = bytes > std::ssize(small) ? get_memory().allocate(bytes, where) : Ref<Storage>();
  Arena arena{address_of(large ? large->data() : small)};
  const std::span workers(arena.take<Worker>(threads), threads);
  for (Worker& worker : workers) new (&worker) Worker(job, arena);

  if (parts == 0) {
    parallel_for(workers, groups, [](Worker& worker, int64_t group) { worker.run_group(group); });
  } else if (loops.reduces_columns) {
    run_with_columns(job, workers, parts, arena.take(parts * set_bytes));
  } else {
    std::byte* sets = arena.take(parts * set_bytes);
    for (int64_t group = 0; group < groups; ++group) run_split(job, workers, group, parts, sets);
  }
  Fault fault;
  for (const Worker& worker : workers) {
    if (worker.fault().key < fault.key) fault = worker.fault();
  }
  return fault;
}

inline constexpr int most_unplanned_slots = 16;

/// One statement's run; cuda/executor.hpp has its counterpart.
class Executor {
 public:
  using Device = cpu;
  using Kernels = host::Kernels;

  Executor(const Program& program, const Kernels& kernels, const AbortFlag&, const Where& where)
      : program_(&program), kernels_(kernels), where_(where) {
    refuse_cpu_in_capture(where);
  }

  /// A small statement that is one run of elements needs no plan.
  bool run_unplanned() {
    const Program& program = *program_;
    const int output = program.last_output;
    const int64_t count = program.numel(output);
    if (program.size() > most_unplanned_slots || count == 0 || count >= 2 * work_per_thread || !is_one_run(program))
      return false;
    WEFT_SCHEDULE("unplanned", true);
    Cursor cursors[most_unplanned_slots];
    for (int slot = 0; slot <= output; ++slot)
      cursors[slot] = {program.layout(slot).origin, 0, program.slots[slot].bytes};
    kernels_.write({cursors, program.words, 1, count, nullptr, nullptr, &fault_, 0, false, false});
    return true;
  }
  void set_program(const Program& program) { program_ = &program; }
  static AbortFlag abort_flag() { return {}; }

  void run(LoopNest loops, Run run) {
    const Fault fault = run_fusion_group(loops, kernels_, run == Run::validation, where_);
    if (fault.key < fault_.key) fault_ = fault;
  }

  void run_tiled(const PairwisePlan& plan) {
    run_pairwise(plan, *kernels_.kernel_table[plan.reduction].pairwise, where_);
  }

  [[nodiscard]] bool apply_validation_result() const { return fault_.key == no_fault; }

  /// Throws the first fault, or defers it.
  void finish() const {
    if (fault_.key != no_fault) fail();
  }

 private:
  WEFT_COLD void fail() const {
    std::vector<Site> sites;
    program_->add_sites(sites, 0, where_);
    try {
      raise(sites, fault_);
    } catch (const Error&) {
      if (deferred_work == nullptr) throw;
      defer_current_exception(where_);
    }
  }

  const Program* program_;
  Kernels kernels_;
  Where where_;
  Fault fault_;
};

}  // namespace weft::detail::host
