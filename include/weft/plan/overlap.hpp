// Questions about the memory that a program's slots cover.
#pragma once

#include "weft/plan/program.hpp"

namespace weft::detail {

inline bool may_overlap(const Program& program, int a, int b) {
  const Storage* first = program.sources[a]->storage.get();
  const Storage* second = program.sources[b]->storage.get();
  return first != nullptr && second != nullptr && first->may_overlap(*second);
}

inline bool overlap(const Program& program, int a, int b) {
  return may_overlap(program, a, b) && program.region(a).overlaps(program.region(b));
}

/// Whether a leaf's or an output's elements fill a range with no gap, in row-major order.
inline bool is_contiguous(const Program& program, int slot) {
  const SlotInfo& info = program.slots[slot];
  return program.layout(slot).is_contiguous(program.space(info.role == Role::output ? slot : info.scope), info.bytes);
}

/// Whether any leaf reads memory that `output` writes.
inline bool is_read(const Program& program, int output) {
  for (int leaf = 0; leaf < program.size(); ++leaf) {
    if (program.slots[leaf].role == Role::leaf && overlap(program, output, leaf)) return true;
  }
  return false;
}

}  // namespace weft::detail
