// The definitions for cuda/executor.hpp.
#pragma once

#include <algorithm>

#include "weft/cuda/executor.hpp"
#include "weft/cuda/fault.hpp"
#include "weft/cuda/launch_cache.hpp"
#include "weft/cuda/schedule/instances.hpp"
#include "weft/cuda/schedule/partition.hpp"
#include "weft/cuda/schedule/reduce.hpp"
#include "weft/cuda/scope.hpp"

namespace weft::detail::cuda {

WEFT_DEFINITION Scratch scratch_for(Stream& stream, const PartialBufferSpec& partial_spec, const Where& where) {
  const auto cleared = [&](int64_t bytes) {
    Ref<Storage> partial_buffer = allocate(bytes, where);
    zero(*partial_buffer, where);
    return partial_buffer;
  };
  if (stream.recording != nullptr && partial_spec.cleared) {
    const Ref<Storage> partial_buffer = (SideStreamScope(where), cleared(partial_spec.bytes));
    use_on(stream, true, *partial_buffer, Intent::write, where);
    return {partial_buffer, 1};
  }
  if (stream.capturing() || partial_spec.bytes > max_partial_bytes) return {cleared(partial_spec.bytes), 1};
  const int64_t rounds = partial_spec.rounds;
  const std::scoped_lock lock(stream.scratch_mutex);
  if (!stream.scratch || stream.epochs + rounds > UINT32_MAX) {
    stream.scratch = cleared(max_partial_bytes);
    stream.epochs = 1;
  }
  return {stream.scratch, static_cast<unsigned>(std::exchange(stream.epochs, stream.epochs + rounds))};
}

/// cpu/executor.hpp has its counterpart.
class Executor {
 public:
  using Device = gpu;
  using Kernels = cuda::Kernels;

  Executor(const Program& program, const Kernels& kernels, const AbortFlag& abort_flag, const Where& where)
      : program_(&program),
        kernels_(kernels),
        where_(where),
        context_(&current_context(where)),
        stream_(&stream_in(*context_)) {
    control_.abort_flag = abort_flag;
    const bool capturing = stream_->capturing();
    for (int slot = 0; slot < program.size(); ++slot) {
      const Role role = program.slots[slot].role;
      Storage* storage = role == Role::position ? nullptr : program.sources[slot]->storage.get();
      if (storage == nullptr) continue;
      use_on(*stream_, capturing, *storage, role == Role::output ? Intent::write : Intent::read, where);
    }
    identity_ = {reinterpret_cast<const void*>(kernels.run), stream_->get_launch_cache_key()};
    launch_cache_ = LaunchCache::entry_for(program, identity_);
  }

  /// Launches the statement just as it was launched before, if that is remembered.
  bool run_unplanned() {
    if (launch_cache_ == nullptr || !launch_cache_->holds(*program_, identity_)) return false;
    WEFT_SCHEDULE("launch cache hit", true);
    set_control(launch_cache_->job, launch_cache_->table.data());
    if (!program_->has_extra_instances())  // else the key holds them all
      std::copy_n(program_->words, program_->word_count, launch_cache_->table.data() + words_for<Control>);
    resubmit(launch_cache_->job, *context_, *stream_, where_);
    return true;
  }

  void set_program(const Program& program) { program_ = &program; }

  void run(LoopNest loops, Run run) {
    run_ = run;
    if (!find_oversized_axis(loops, limits().max_offset)) return run_part(loops);
    WEFT_SCHEDULE("partitioned for 32-bit offsets", true);
    if (run == Run::repeatable) run_ = Run::once;
    bool is_first = true;  // which the caller counts
    for_each_partition(loops, limits().max_offset, [&](LoopNest& part) {
      counters.kernels += !std::exchange(is_first, false);
      run_part(part);
    });
  }

  void run_tiled(const PairwisePlan& plan) {
    run_ = Run::once;
    kernels_.run_tiled(*this, plan);
  }

  /// The host does not wait for the validation pass: later kernels read the abort flag. An earlier abort flag covers
  /// its faults too.
  bool apply_validation_result() {
    if (error_monitor_ && control_.abort_flag.word == nullptr) control_.abort_flag = error_monitor_->get_abort_flag();
    return true;
  }

  [[nodiscard]] AbortFlag abort_flag() const { return control_.abort_flag; }

  /// If the statement can fault, and is neither deferred nor captured, waits and throws.
  void finish() {
    if (!error_monitor_) return;
    error_monitor_->finish(where_);
    if (error_monitor_->immediate()) control_.abort_flag = {};
  }

  [[nodiscard]] const Limits& limits() const { return stream_->limits(); }

  [[nodiscard]] const Where& get_where() const { return where_; }

  /// `job`'s one argument is a table, which starts with a Control.
  WEFT_OUTLINE void start(Launch job, Loaded* loaded, std::size_t table_bytes) {
    const Launch::Kind usual = loaded[context_->device].prepare(job, *context_, where_);
    if (job.kind != Launch::Kind::cooperative) job.kind = usual;
    if (run_ == Run::repeatable && launch_cache_ != nullptr)
      launch_cache_->remember(*program_, identity_, job, table_bytes);
    set_control(job, job.arguments[0]);
    submit(job, *context_, *stream_, where_);
  }

 private:
  void run_part(LoopNest& loops) {
    if (!loops.program.has_extra_instances()) return kernels_.run(*this, loops);
    CompactFusionGroup fusion_group(loops);
    LoopNest compact = fusion_group.get_loop_nest();
    kernels_.run(*this, compact);
  }

  void set_control(const Launch& job, void* table) {
    if (job.partial_spec.bytes > 0) {
      scratch_ = scratch_for(*stream_, job.partial_spec, where_);
      control_.partial_buffer = static_cast<uint64_t*>(scratch_.partial_buffer->data());
      control_.epoch = scratch_.epoch;
    }
    if (!program_->guards.empty() && !error_monitor_) error_monitor();
    control_.validation = run_ == Run::validation;
    std::memcpy(table, &control_, sizeof control_);
  }

  WEFT_OUTLINE void error_monitor() {
    control_.faults = error_monitor_.emplace(*context_, *stream_, program_->size(), where_).sink;
    program_->add_sites(error_monitor_->sites(), control_.faults.base, where_);
  }

  const Program* program_;
  Kernels kernels_;
  LaunchCache::Identity identity_;
  Where where_;
  Context* context_;
  Stream* stream_;
  LaunchCache* launch_cache_;
  Run run_ = Run::once;
  Control control_{};
  Scratch scratch_;
  std::optional<ErrorMonitor> error_monitor_;
};

WEFT_DEFINITION const Limits& get_limits(const Executor& executor) { return executor.limits(); }

WEFT_DEFINITION const Where& get_where(const Executor& executor) { return executor.get_where(); }

WEFT_DEFINITION Ref<Storage> allocate_workspace(const Executor& executor, int64_t bytes) {
  Ref<Storage> workspace = allocate(bytes, executor.get_where());
  use(*workspace, Intent::write, executor.get_where());  // so that a graph keeps it
  return workspace;
}

WEFT_DEFINITION void launch_fusion_group(Executor& executor, const Launch& job, Loaded* loaded,
                                         std::size_t table_bytes) {
  executor.start(job, loaded, table_bytes);
}

}  // namespace weft::detail::cuda
