// The host side of fault reporting: owns fault records, and throws what kernels have written to them.
#pragma once

#include "weft/cuda/memory.hpp"
#include "weft/cuda/runtime.hpp"

namespace weft::detail::cuda {

/// The checks of one thread's work on one stream, or of one graph, and the record that they share.
class FaultLog final : public Pending {
 public:
  FaultLog(Context& context, Stream& stream, const Where& where) : context_(&context), stream_(&stream) {
    {
      const std::scoped_lock lock(context.mutex);
      if (!context.spare_records.empty()) {
        std::tie(record_, status_flag_) = context.spare_records.back();
        context.spare_records.pop_back();
        return;
      }
    }
    const OutsideCapture outside;
    cudaStream_t side = context.side_stream->handle();
    check(cudaMallocFromPoolAsync(&record_, sizeof(FaultRecord), context.pool, side), "allocate a fault record", where);
    check(cudaHostAlloc(&status_flag_, sizeof(StatusFlag), cudaHostAllocMapped), "allocate a fault record", where);
    *status_flag_ = {};
    register_status_flag(*status_flag_, context);
    clear(*context.side_stream, where);
  }

  /// Records are recycled, unless a kernel may still write to one.
  ~FaultLog() override {
    if (!settled_) return;
    const std::scoped_lock lock(context_->mutex);
    context_->spare_records.emplace_back(record_, status_flag_);
  }

  /// Whether more deferred work on `stream` can join this log.
  [[nodiscard]] bool takes(const Stream& stream) const {
    return stream_.get() == &stream && !of_graph && next_site_ < max_sites / 2;
  }

  /// Reserves site numbers for one kernel. The caller adds its `sites`.
  FaultSink open(int site_count) {
    settled_ = of_graph;
    if (is_deferring()) openings_.push_back({advance_check_clock(), next_site_});
    return {record_, status_flag_, std::exchange(next_site_, next_site_ + site_count)};
  }

  /// Comes before each replay of the graph.
  void prepare_replay(Stream& stream, const Where& where) {
    if (!settled_) copy_bytes(&record_->earlier, &record_->inverted, sizeof(FaultKey), stream, where);
    // A graph reuses its site numbers, so a failure in the last replay must not abort the updates of this one.
    if (!settled_ && has_abort_flags_) fill_bytes(&record_->abort_flag, 0, sizeof(int), stream, where);
    stream_ = Ref(&stream);
    settled_ = false;
  }

  [[nodiscard]] bool has_abort_flags() const { return has_abort_flags_; }

  /// The abort flag for the checks from `first_site` on.
  AbortFlag get_abort_flag_from(int first_site) {
    has_abort_flags_ = true;
    return {&record_->abort_flag, first_site + 1};
  }

  AbortFlag get_abort_flag(CheckTime start, bool may_use_device, const Where& where) override {
    const auto first = std::ranges::upper_bound(openings_, start, {}, &Opening::time);
    if (first == openings_.end()) return {};
    // A kernel reads one abort flag, so the dependent statement's own checks must join this log. If they may not, the
    // host waits.
    const bool joins = may_use_device && takes(stream_in(current_context(where))) && next_site_ < max_sites / 4;
    if (in_capture || joins) return get_abort_flag_from(first->site);
    stream_->wait(where);
    int last_failed = 0;
    if (status_flag_->raised != 0)
      copy_bytes(&last_failed, &record_->abort_flag, sizeof(int), *context_->side_stream, where);
    return {nullptr, last_failed > first->site};
  }

  void settle(const Where& where) override {
    stream_->wait(where);
    status_flag_->running = {};
    settled_ = true;
    if (status_flag_->raised != 0) fail(where);
  }

  std::vector<Site> sites;
  bool of_graph = false;

 private:
  void clear(const Stream& stream, const Where& where) const {
    fill_bytes(record_, 0, sizeof(FaultRecord), stream, where);
    check(cudaStreamSynchronize(stream.handle()), "clear a fault record", where);
    status_flag_->raised = 0;
  }

  [[noreturn]] WEFT_COLD void fail(const Where& where) const {
    const ContextGuard guard(*context_);
    __atomic_add_fetch(&gpu_fault_count, 1, __ATOMIC_RELAXED);
    FaultRecord found{};
    copy_bytes(&found, record_, sizeof found, *context_->side_stream, where);
    clear(*context_->side_stream, where);
    raise(sites, {~found.inverted, found.value}, found.message);
  }

  /// When a deferred or captured statement reserved its sites, and the first of them.
  struct Opening {
    CheckTime time;
    int site;
  };

  std::vector<Opening> openings_;
  bool has_abort_flags_ = false;
  Context* context_;
  Ref<Stream> stream_;
  FaultRecord* record_ = nullptr;
  StatusFlag* status_flag_ = nullptr;
  int next_site_ = 0;
  bool settled_ = true;
};

/// A statement's or a launch's share of a log: its own, the deferred work's, or the graph's.
class ErrorMonitor {
 public:
  WEFT_OUTLINE ErrorMonitor(Context& context, Stream& stream, int site_count, const Where& where)
      : immediate_(stream.recording == nullptr && deferred_work == nullptr) {
    if (stream.recording == nullptr) refuse_in_capture(stream, "outside weft::capture, work that may fail", where);
    Pending* last = stream.recording                       ? stream.recording->faults.get()
                    : immediate_ || deferred_work->empty() ? nullptr
                                                           : deferred_work->back().get();
    auto* log = dynamic_cast<FaultLog*>(last);
    if (log != nullptr && (stream.recording != nullptr || log->takes(stream))) {
      log_ = Ref(log);
    } else {
      log_ = Ref(new FaultLog(context, stream, where));
      log_->of_graph = stream.recording != nullptr;
      if (stream.recording != nullptr)
        stream.recording->faults = Ref<Pending>(log_.get());
      else if (!immediate_)
        defer(Ref<Pending>(log_.get()), where);
    }
    sink = log_->open(site_count);
  }

  [[nodiscard]] std::vector<Site>& sites() const { return log_->sites; }

  /// The abort flag for these checks.
  [[nodiscard]] AbortFlag get_abort_flag() const { return log_->get_abort_flag_from(sink.base); }

  /// Whether `finish` waits.
  [[nodiscard]] bool immediate() const { return immediate_; }

  void finish(const Where& where) const {
    if (immediate_) log_->settle(where);
  }

  FaultSink sink{};

 private:
  bool immediate_;
  Ref<FaultLog> log_;
};

}  // namespace weft::detail::cuda
