// Validates and submits a launch of a user's kernel, and formats its faults.
#pragma once

#include "weft/cuda/fault.hpp"
#include "weft/cuda/launch.hpp"
#include "weft/cuda/user_launch.hpp"

namespace weft::detail::cuda {

inline void raise_out_of_span(const Site& site, const Fault& fault, const char*) {
  const auto [bound, axis, argument, unused] = site.words;
  throw IndexError(site.statement,
                   text("launch: index ", fault.value, " in thread ", fault.position(), " is out of range for axis ",
                        axis, " of size ", bound, " of argument ", argument),
                   fault.value, bound, fault.position());
}

inline void raise_unmet(const Site& site, const Fault& fault, const char* message) {
  throw CheckError(site.statement, text("launch: ", message, " in thread ", fault.position()), fault.position());
}

WEFT_DEFINITION UserLaunch::UserLaunch(const Launch& job, const void* marker, const Extent& extent)
    : where(extent.where),
      context_(&current_context(where)),
      stream_(&stream_in(*context_)),
      marker_(marker),
      job_(job) {
  const OutsideCapture outside;
  const cudaFuncAttributes attributes = inspect(job_, *context_, where);
  const Grid grid = extent.fitted(attributes, context_->limits);
  if (grid.shared_bytes > attributes.maxDynamicSharedSizeBytes) allow_shared_memory(job_, attributes, *context_, where);
  job_.grid = grid.blocks.narrowed();
  job_.block = grid.threads.narrowed();
  job_.shared_bytes = static_cast<int>(grid.shared_bytes);
}

WEFT_DEFINITION UserLaunch::~UserLaunch() { delete error_monitor_; }

WEFT_DEFINITION void UserLaunch::open_checks(int site_count) {
  error_monitor_ = new ErrorMonitor(*context_, *stream_, site_count, where);
  sink = error_monitor_->sink;
  error_monitor_->sites().push_back({sink.base, raise_unmet, where, {}, nullptr, {}});
}

WEFT_DEFINITION void UserLaunch::add_bounds_check(int site, int argument, int axis, int64_t size) const {
  error_monitor_->sites().push_back({sink.base + site, raise_out_of_span, where, {size, axis, argument}, nullptr, {}});
}

WEFT_DEFINITION void UserLaunch::use_storage(Storage& storage, Intent intent) const {
  static_cast<Allocation&>(storage).use(*stream_, intent, where);
}

WEFT_DEFINITION void UserLaunch::mark(Where running) const {
  StatusFlag* status_flag = sink.status_flag;
  void* arguments[] = {static_cast<void*>(&status_flag), &running};
  Launch marker_job{marker_, job_.built_for, arguments, 1, 1};
  marker_job.api = job_.api;
  submit(marker_job, *context_, *stream_, where);
}

WEFT_DEFINITION void UserLaunch::start(void** arguments) {
  // On an idle stream the host can write the status flag itself, which saves a launch.
  if (error_monitor_->immediate() && stream_->call(cudaStreamQuery) == cudaSuccess)
    sink.status_flag->running = where;
  else
    mark(where);
  job_.arguments = arguments;
  try {
    submit(job_, *context_, *stream_, where);
  } catch (...) {
    if (fatal_status == cudaSuccess) mark({});
    throw;
  }
  ++counters.kernels;
  if (!error_monitor_->immediate()) mark({});
}

WEFT_DEFINITION void UserLaunch::finish() const { error_monitor_->finish(where); }

}  // namespace weft::detail::cuda
