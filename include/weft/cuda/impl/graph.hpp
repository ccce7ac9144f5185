// The definitions for cuda/graph.hpp.
#pragma once

#include <algorithm>
#include <mutex>

#include "weft/cuda/capture.hpp"
#include "weft/cuda/fault.hpp"
#include "weft/cuda/graph.hpp"

namespace weft::detail::cuda {

class Captured final : public Counted {
 public:
  ~Captured() override {
    if (executable != nullptr && !context->is_destroyed()) succeeded(cudaGraphExecDestroy(executable));
  }

  void replay(const Where& where) {
    Stream& stream = stream_in(current_context(where));
    refuse_in_capture(stream, "a replay", where);
    if (&stream.context() != context) check_usable_on(stream, *context, "a graph", where);
    const std::scoped_lock lock(mutex_);  // the fault record serves one replay at a time
    for (const Storage* storage : owned_storages) {
      if (const std::optional<Where>& replaced_at = storage->replaced_at) {
        throw Error(where, text("a tensor that this graph uses was resized or given other memory at ", *replaced_at,
                                ", after the capture; capture the graph again"));
      }
    }
    for (const auto& [storage, intent, owner_tag] : recording.uses) {
      if (storage->owner_tag != owner_tag)
        throw Error(where,
                    "a tensor that this graph uses has been swapped with another; swap them back, or copy instead");
      static_cast<Allocation&>(*storage).use(stream, intent, where);
    }
    writes.record_replay(where);
    auto* log = static_cast<FaultLog*>(recording.faults.get());
    if (log != nullptr) log->prepare_replay(stream, where);
    if (log != nullptr && log->has_abort_flags()) {
      for (const CapturedWrites::Entry& entry : writes.entries) entry.storage->mark_write_abortable();
    }
    check(stream.call([&](cudaStream_t handle) { return cudaGraphLaunch(executable, handle); }), "replay the graph",
          where);
    counters.kernels += kernels;

    if (log == nullptr) return;
    if (deferred_work == nullptr) return log->settle(where);
    if (std::ranges::none_of(*deferred_work, [&](const Ref<Pending>& work) { return work.get() == log; }))
      defer(recording.faults, where);
  }

  Recording recording;
  CapturedWrites writes;
  std::vector<const Storage*> owned_storages;  ///< those that no tensor had given up when the capture ended
  const DriverContext* context = nullptr;
  cudaGraphExec_t executable = nullptr;
  int64_t kernels = 0;

 private:
  std::mutex mutex_;
};

/// Directs this thread's records of writes and checks to a graph while it lives.
class GraphScope {
 public:
  explicit GraphScope(Captured& graph) : previous_start_(std::exchange(deferral_start, advance_check_clock())) {
    captured_writes = &graph.writes;
    captured_checks = &graph.recording.faults;
  }
  GraphScope(const GraphScope&) = delete;
  GraphScope& operator=(const GraphScope&) = delete;

  ~GraphScope() {
    captured_writes = nullptr;
    captured_checks = nullptr;
    deferral_start = previous_start_;
  }

 private:
  CheckTime previous_start_;
};

WEFT_DEFINITION Ref<Counted> capture_graph(FunctionRef<void()> body, const Where& where) {
  const Ref graph(new Captured);
  const int64_t kernels_before = counters.kernels;
  Capture session(graph->recording, where);
  const GraphScope scope(*graph);
  graph->context = &scoped_stream->context();
  body();
  graph->executable = session.finish(where);
  graph->kernels = counters.kernels - kernels_before;
  for (const Recording::Use& use : graph->recording.uses) {
    if (!use.storage->replaced_at) graph->owned_storages.push_back(use.storage.get());
  }
  return Ref<Counted>(graph.get());
}

WEFT_DEFINITION void replay_graph(Counted* graph, const Where& where) {
  if (graph == nullptr) throw Error(where, "the graph is default-constructed or moved from, and holds no work");
  static_cast<Captured*>(graph)->replay(where);
}

}  // namespace weft::detail::cuda
