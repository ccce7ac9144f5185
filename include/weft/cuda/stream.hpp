// The streams that weft's work goes to. Only definitions include this file.
#pragma once

#include <pthread.h>

#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "weft/cuda/driver.hpp"
#include "weft/cuda/recording.hpp"
#include "weft/cuda/status.hpp"

namespace weft::detail::cuda {

/// The work that one scope submits to one CUDA stream. It can still be waited for once it is closed and the user has
/// destroyed that stream. Except for `call` and `capturing`, its functions work whichever device is current.
class Stream final : public Counted {
 public:
  /// `context` must be current. `default_stream` is that of `context`, and is required for cudaStreamPerThread.
  Stream(cudaStream_t handle, const DriverContext& context, const Stream* default_stream, const Where& where)
      : handle_(handle), context_(&context), default_stream_(default_stream) {
    if (const Limits limits = context.driver->restrict_limits(context.limits, handle); limits.is_partition)
      partition_limits_ = limits;
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "create an event", where);
    if (handle == cudaStreamPerThread)
      check(cudaEventCreateWithFlags(&stand_in_event_, cudaEventDisableTiming), "create an event", where);
  }

  ~Stream() override {
    if (context_->is_destroyed()) return;
    succeeded(cudaEventDestroy(event_));
    if (stand_in_event_ != nullptr) succeeded(cudaEventDestroy(stand_in_event_));
  }

  [[nodiscard]] cudaStream_t handle() const { return handle_; }
  [[nodiscard]] int device() const { return context_->device; }
  [[nodiscard]] const DriverContext& context() const { return *context_; }

  /// The resources available to a kernel that is launched on this stream.
  [[nodiscard]] const Limits& limits() const { return partition_limits_ ? *partition_limits_ : context_->limits; }

  /// Equal for two streams only if a launch that was planned for one is valid on the other.
  [[nodiscard]] uint64_t get_launch_cache_key() const {
    constexpr int sm_count_bits = 16;
    return context_->id << sm_count_bits | (partition_limits_ ? partition_limits_->sm_count : 0);
  }

  /// Returns `function(handle)`, for a CUDA call on this stream. The stream's context must be current.
  [[nodiscard]] cudaError_t call(auto function) const {
    if (handle_ == cudaStreamLegacy) {
      const std::shared_lock gate(gate_);
      return function(diversions_ > 0 ? stand_in_ : handle_);
    }
    const cudaError_t status = function(handle_);
    return handle_ == cudaStreamPerThread && status == cudaSuccess ? order_before_stand_in() : status;
  }

  /// CUDA fails a capture if any thread uses the default stream meanwhile. That catches stray work inside the capture;
  /// so that other threads can go on, weft sends their work to a stand-in while one of these lives.
  class Diversion {
   public:
    Diversion(Stream& stream, const Stream& stand_in, const Where& where) : stream_(&stream) {
      const std::scoped_lock gate(stream.gate_);
      stream.stand_in_ = stand_in.handle_;
      if (stream.diversions_ == 0)
        check(order_streams(stream.handle_, stream.stand_in_, stream.event_), "order two streams", where);
      ++stream.diversions_;
    }
    Diversion(const Diversion&) = delete;
    Diversion& operator=(const Diversion&) = delete;

    ~Diversion() {
      const ContextGuard guard(stream_->context());
      const std::scoped_lock gate(stream_->gate_);
      if (--stream_->diversions_ == 0 && guard)
        succeeded(order_streams(stream_->stand_in_, stream_->handle_, stream_->event_));
    }

   private:
    Stream* stream_;
  };

  /// Whether work is being recorded in a graph and not run, by `capture` or by the user's own CUDA calls.
  [[nodiscard]] bool capturing() const {
    if (handle_ == cudaStreamLegacy) return false;
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    return succeeded(cudaStreamIsCapturing(handle_, &status)) && status != cudaStreamCaptureStatusNone;
  }

  /// Makes later work on `other`, a stream of this thread, wait for this stream's work so far.
  [[nodiscard]] WEFT_OUTLINE cudaError_t precede(const Stream& other) {
    const std::scoped_lock lock(mutex_);
    {
      const ContextGuard guard(*context_);
      if (!guard) return cudaSuccess;
      if (const cudaError_t status = record_event(); status != cudaSuccess) return status;
    }
    const ContextGuard guard(other.context());
    return other.call([&](cudaStream_t handle) { return cudaStreamWaitEvent(handle, event_); });
  }

  /// Frees `data` in this stream's order. Returns false if the stream is closed, capturing or destroyed.
  bool free(void* data) {
    const ContextGuard guard(*context_);
    const std::scoped_lock lock(mutex_);
    const Stream* target = guard ? get_ordering_stream() : nullptr;
    return target != nullptr &&
           succeeded(target->call([&](cudaStream_t handle) { return cudaFreeAsync(data, handle); }));
  }

  [[nodiscard]] bool finished() {
    const std::scoped_lock lock(mutex_);
    return !open_ && (context_->is_destroyed() || cudaEventQuery(event_) == cudaSuccess);
  }

  void close() {
    const ContextGuard guard(*context_);
    const std::scoped_lock lock(mutex_);
    if (guard) succeeded(record_event());
    open_ = false;
  }

  /// Waits, on any thread, for the work so far. Errors are dropped, as this is for destructors.
  WEFT_COLD void drain() {
    const ContextGuard guard(*context_);
    if (!guard) return;
    const OutsideCapture outside;
    std::unique_lock lock(mutex_);
    succeeded(record_event());
    lock.unlock();
    ++counters.waits;
    succeeded(cudaEventSynchronize(event_));
  }

  /// For the thread whose stream this is.
  WEFT_OUTLINE void wait(const Where& where) const {
    const ContextGuard guard(*context_);
    if (!guard) throw Error(where, text("GPU ", device(), " was reset before its pending work was checked"));
    ++counters.waits;
    check(open_ ? call(cudaStreamSynchronize) : cudaEventSynchronize(event_), "wait for the GPU", where);
  }

  Recording* recording = nullptr;     ///< inside `capture`
  std::vector<Ref<Storage>> orphans;  ///< dropped during a capture, when nothing can be freed
  Ref<Counted> raw_capture_memory;    ///< see cuda/raw_capture.hpp

  // See scratch_for.
  Ref<Storage> scratch;
  int64_t epochs = 0;
  std::mutex scratch_mutex;

 private:
  [[nodiscard]] static cudaError_t order_streams(cudaStream_t first, cudaStream_t second, cudaEvent_t event) {
    const cudaError_t status = cudaEventRecord(event, first);
    return status != cudaSuccess ? status : cudaStreamWaitEvent(second, event);
  }

  /// The default stream implicitly waits for every per-thread stream. Its stand-in must do so explicitly.
  [[nodiscard]] WEFT_OUTLINE cudaError_t order_before_stand_in() const {
    const std::shared_lock gate(default_stream_->gate_);
    if (default_stream_->diversions_ == 0 || capturing()) return cudaSuccess;
    return order_streams(handle_, default_stream_->stand_in_, stand_in_event_);
  }

  /// A stream on which the calling thread can queue an operation after this stream's work, or null if there is none.
  /// A per-thread stream cannot be named by another thread, nor used inside `capture`, so the default stream is used.
  [[nodiscard]] const Stream* get_ordering_stream() const {
    if (!open_) return nullptr;
    if (handle_ == cudaStreamPerThread && (in_capture || pthread_equal(owner_thread_, pthread_self()) == 0))
      return default_stream_;
    return capturing() ? nullptr : this;
  }

  cudaError_t record_event() {
    const Stream* target = get_ordering_stream();
    if (target == nullptr) return cudaSuccess;
    return target->call([&](cudaStream_t handle) { return cudaEventRecord(event_, handle); });
  }

  cudaStream_t handle_;
  const DriverContext* context_;
  const Stream* default_stream_;
  std::optional<Limits> partition_limits_;
  pthread_t owner_thread_ = pthread_self();
  cudaEvent_t event_ = nullptr;
  cudaEvent_t stand_in_event_ = nullptr;
  std::mutex mutex_;
  bool open_ = true;
  mutable std::shared_mutex gate_;
  int diversions_ = 0;
  cudaStream_t stand_in_ = nullptr;
};

}  // namespace weft::detail::cuda
