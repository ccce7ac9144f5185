// The interface between a statement's kernels and its run on the GPU.
#pragma once

#include "weft/cuda/fault_sink.hpp"
#include "weft/cuda/runtime.hpp"
#include "weft/plan/loop_nest.hpp"
#include "weft/plan/pairwise.hpp"

namespace weft::detail::cuda {

class Executor;

/// What a statement's type supplies to its executor.
struct Kernels {
  void (*run)(Executor&, LoopNest&);  ///< launches one fusion group; see cuda/fusion_group.hpp
  void (*run_tiled)(Executor&, const PairwisePlan&);
};

/// What changes from one launch of a table to the next, with the words that follow it.
struct Control {
  FaultSink faults;
  AbortFlag abort_flag;
  uint64_t* partial_buffer;  ///< the partial results of a split reduction
  unsigned epoch;            ///< greater than any epoch in `partial_buffer`
  bool validation;
};

/// The buffer for a split reduction's partial results, and the first epoch that the kernel may use.
struct Scratch {
  Ref<Storage> partial_buffer;
  unsigned epoch = 0;
};

/// Kernels on one stream reuse one buffer, each with new epochs. A graph repeats its epochs and may be launched on any
/// stream, so it gets its own buffer, which must be zero at each replay; so does a kernel with very many partial
/// results.
Scratch scratch_for(Stream& stream, const PartialBufferSpec& partial_spec, const Where& where);

const Limits& get_limits(const Executor& executor);
const Where& get_where(const Executor& executor);

/// Memory for one fusion group's partial states, in the order of its stream.
Ref<Storage> allocate_workspace(const Executor& executor, int64_t bytes);

/// Launches one fusion group. `job`'s one argument is a table of `table_bytes`, which starts with a Control.
void launch_fusion_group(Executor& executor, const Launch& job, Loaded* loaded, std::size_t table_bytes);

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/impl/executor.hpp"
#endif
