// Fits a fusion group to the tables of its kernels when the statement has several instances of a shared node's type.
#pragma once

#include "weft/plan/link.hpp"
#include "weft/plan/loop_nest.hpp"

namespace weft::detail::cuda {

/// From the slots and words of a node's type to those of one instance.
struct InstanceOffsets {
  int slot, word;
};

/// Where `list_instances` writes, in a kernel's table.
struct InstanceList {
  std::span<int> first;  ///< for each element-wise node of the statement's type, its first instance; then their count
  std::span<InstanceOffsets> offsets;
  std::size_t slot_capacity, word_capacity, value_capacity;
};

/// Lists a fusion group's instances by type, and sets the `canonical` of each definition and reference to the index of
/// its value. Returns the number of values. Throws if they exceed the list's capacity.
int list_instances(LoopNest& loops, const InstanceList& list, const Where& where);

/// A fusion group with only the instances that it computes. The first of each type takes the slots of that type, where
/// the kernels look for it, so the program has extra instances only if the fusion group computes two of one type.
class CompactFusionGroup {
 public:
  explicit CompactFusionGroup(const LoopNest& original);
  CompactFusionGroup(const CompactFusionGroup&) = delete;
  CompactFusionGroup& operator=(const CompactFusionGroup&) = delete;

  [[nodiscard]] LoopNest get_loop_nest() { return {nest_, program_, accesses_}; }

 private:
  IterationSpace nest_;
  Program program_;
  ProgramBuffers buffers_;
  std::vector<Access> accesses_;
};

}  // namespace weft::detail::cuda

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/cuda/schedule/impl/instances.hpp"
#endif
