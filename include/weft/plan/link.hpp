// Resolves a statement's references: finds the distinct instances of each shared node by value, and gives each slots.
#pragma once

#include "weft/plan/program.hpp"

namespace weft::detail {

/// Tables for a program that has outgrown those of its type.
struct ProgramBuffers {
  std::vector<SlotInfo> slots;
  std::vector<GuardInfo> guards;
  std::vector<const Source*> sources;
  std::vector<Word> words;

  /// Makes `program` use these buffers, if it does not yet.
  void adopt(Program& program);

  /// Appends a copy of the root scope `root` to `program`, and returns the copy's slot.
  int append_copy(Program& program, int root);
};

/// Fills in the shared nodes' tables, given those of the outputs. A node's first instance takes the slots of its type.
void link_shared_nodes(Program& program, ProgramBuffers& buffers);

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/plan/impl/link.hpp"
#endif
