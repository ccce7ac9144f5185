// The part of `launch` that does not depend on the kernel's parameter types.
#pragma once

#include "weft/cuda/fault_sink.hpp"
#include "weft/cuda/grid.hpp"
#include "weft/cuda/launch_config.hpp"

namespace weft::detail::cuda {

class Stream;
class ErrorMonitor;

/// One launch of a user's kernel. A status flag holds its source location while it runs, so that a sticky error is
/// attributed to it only if it caused that error.
class UserLaunch {
 public:
  /// `job` names the kernel, and `marker` is the kernel that writes a source location to a status flag.
  UserLaunch(const Launch& job, const void* marker, const Extent& extent);
  UserLaunch(const UserLaunch&) = delete;
  UserLaunch& operator=(const UserLaunch&) = delete;
  ~UserLaunch();

  [[nodiscard]] bool empty() const { return job_.grid.x == 0 || job_.grid.y == 0 || job_.grid.z == 0; }

  /// Reserves `site_count` check sites, of which site 0 is for `Checks::require`, and sets `sink`.
  void open_checks(int site_count);

  /// Describes `site` as the bounds check of `axis`, of `size` elements, of the one-based `argument`.
  void add_bounds_check(int site, int argument, int axis, int64_t size) const;

  void use_storage(Storage& storage, Intent intent) const;
  void start(void** arguments);

  /// Waits for the kernel and throws its fault, unless the launch is deferred or captured.
  void finish() const;

  Where where;
  FaultSink sink{};

 private:
  void mark(Where running) const;

  Context* context_;
  Stream* stream_;
  const void* marker_;
  Launch job_;
  ErrorMonitor* error_monitor_ = nullptr;  ///< owned; a pointer keeps the class out of this header
};

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/impl/user_launch.hpp"
#endif
