// Runs an FftProblem with cuFFT, and caches its plans.
#pragma once

#include <cufftXt.h>

#include <algorithm>

#include "weft/fft/backend.hpp"
#include "weft/linalg/cuda_library.hpp"

namespace weft::detail {
namespace cuda {

inline void check(cufftResult status, const Where& where) {
  if (status != CUFFT_SUCCESS)
    fail_in_library(text("cuFFT failed with status ", int{status}), status == CUFFT_ALLOC_FAILED, where);
}

/// The plans of one context. They own no work area: each call supplies its own, so streams and threads can share a
/// plan.
class WEFT_PROCESS_WIDE FftPlanCache {
 public:
  explicit FftPlanCache(const Where&) {}

  void run(const FftProblem& problem, void* input, void* output, const Where& where) {
    const std::scoped_lock lock(mutex_);  // The stream and the work area are state of the plan.
    const bool capturing = is_capturing(get_current_stream(where));
    Plan& plan = find_or_create_plan(problem, capturing, where);
    plan.last_use = ++use_count_;
    plan.is_in_graph = plan.is_in_graph || capturing;
    const Ref<Storage> workspace = get_workspace(plan.workspace_bytes, where);
    call_on_current_stream(where, [&](cudaStream_t stream) {
      check(cufftSetStream(plan.handle, stream), where);
      if (workspace) check(cufftSetWorkArea(plan.handle, workspace->data()), where);
      check(cufftXtExec(plan.handle, input, output, problem.is_inverse() ? CUFFT_INVERSE : CUFFT_FORWARD), where);
    });
  }

 private:
  /// Trades the memory of the plans' tables against planning again, which takes milliseconds.
  static constexpr std::size_t max_plan_count = 256;

  struct Plan {
    cufftHandle handle = 0;
    std::size_t workspace_bytes = 0;
    uint64_t last_use = 0;
    bool is_in_graph = false;  ///< A graph reads the plan's tables, so the plan is never evicted.
  };

  Plan& find_or_create_plan(const FftProblem& problem, bool capturing, const Where& where) {
    if (const auto found = plans_.find(problem); found != plans_.end()) return found->second;
    if (capturing)
      throw Error(where, "a Fourier transform cannot be planned during a capture; run the same transform once before");
    if (plans_.size() >= max_plan_count) evict_least_recent_plan();

    std::array<long long, FftProblem::max_axis_count> lengths{};
    std::reverse_copy(problem.lengths.begin(), problem.lengths.begin() + problem.axis_count, lengths.begin());
    Plan plan;
    const OutsideCapture outside;
    check(cufftCreate(&plan.handle), where);
    cufftResult status = cufftSetAutoAllocation(plan.handle, 0);
    if (status == CUFFT_SUCCESS) {  // Null embeddings select the contiguous layout, which ignores the strides.
      status = cufftMakePlanMany64(plan.handle, problem.axis_count, lengths.data(), nullptr, 1, 1, nullptr, 1, 1,
                                   get_transform_type(problem), problem.batch_count, &plan.workspace_bytes);
    }
    if (status != CUFFT_SUCCESS) cufftDestroy(plan.handle);
    check(status, where);
    return plans_.emplace(problem, plan).first->second;
  }

  void evict_least_recent_plan() {
    const auto oldest = std::min_element(plans_.begin(), plans_.end(), [](const auto& a, const auto& b) {
      return std::pair(a.second.is_in_graph, a.second.last_use) < std::pair(b.second.is_in_graph, b.second.last_use);
    });
    if (oldest->second.is_in_graph) return;
    const OutsideCapture outside;
    cufftDestroy(oldest->second.handle);
    plans_.erase(oldest);
  }

  static cufftType get_transform_type(const FftProblem& problem) {
    if (problem.kind == FftKind::real_to_complex) return problem.is_double ? CUFFT_D2Z : CUFFT_R2C;
    if (problem.kind == FftKind::complex_to_real) return problem.is_double ? CUFFT_Z2D : CUFFT_C2R;
    return problem.is_double ? CUFFT_Z2Z : CUFFT_C2C;
  }

  std::mutex mutex_;
  std::map<FftProblem, Plan> plans_;
  uint64_t use_count_ = 0;
};

}  // namespace cuda

WEFT_DEFINITION void run_fft(gpu, const FftProblem& problem, void* input, void* output, const Where& where) {
  cuda::get_context_state<cuda::FftPlanCache>(where).run(problem, input, output, where);
  ++counters.kernels;
}

}  // namespace weft::detail
