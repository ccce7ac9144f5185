// The definitions for plan/link.hpp.
#pragma once

#include <algorithm>

#include "weft/plan/link.hpp"

namespace weft::detail {

WEFT_DEFINITION void ProgramBuffers::adopt(Program& program) {
  if (slots.empty()) {
    slots.assign(program.slots.begin(), program.slots.end());
    guards.assign(program.guards.begin(), program.guards.end());
    sources.assign(program.sources, program.sources + program.size());
    words.assign(program.words, program.words + program.word_count);
  }
  program.slots = slots;
  program.guards = guards;
  program.sources = sources.data();
  program.words = words.data();
  program.word_count = static_cast<int>(words.size());
}

WEFT_DEFINITION int ProgramBuffers::append_copy(Program& program, int root) {
  adopt(program);
  const SlotInfo original = slots[root];
  const int slot_shift = program.size() - original.first, word_shift = program.word_count - original.word;
  for (int slot = original.first; slot <= root; ++slot) {
    SlotInfo info = slots[slot];
    for (int* index : {&info.scope, &info.root, &info.first, &info.predicate_slot})
      *index += *index >= 0 ? slot_shift : 0;
    if (info.role == Role::reduction) info.target += slot_shift;
    info.word += word_shift;
    for (int i = 0; i < info.indirections; ++i)
      info.through[i].size += word_shift, info.through[i].stride += word_shift;
    slots.push_back(info);
    sources.push_back(sources[slot]);
  }
  for (int i = 0; i < original.words; ++i) words.push_back(words[original.word + i]);
  for (std::size_t i = 0, count = guards.size(); i < count; ++i) {
    const GuardInfo guard = guards[i];
    if (slots[guard.slot].root == root)
      guards.push_back({guard.slot + slot_shift, guard.word + word_shift, guard.words, guard.raise});
  }
  adopt(program);
  return root + slot_shift;
}

/// Value numbering over the graph of SharedNodes, from the leaves up.
class Linker {
 public:
  Linker(Program& program, ProgramBuffers& buffers) : program_(&program), buffers_(&buffers), type_(program.slots) {
    visited_.reserve(2 * type_.size());
    for (int slot = 0; slot <= program.last_output; ++slot) {
      if (is_reference(type_[slot].role) && type_[type_[slot].root].role == Role::output)
        set_target(slot, link(SharedNode::of(*program.sources[slot]), type_[slot].target));
    }
  }

 private:
  struct Visit {
    const SharedNode* node;
    int prototype, instance;
  };

  /// Returns the root slot of the instance of `prototype` that has the value of `node`.
  int link(const SharedNode& node, int prototype) {
    for (const Visit& visit : visited_) {
      if (visit.node == &node && visit.prototype == prototype) return visit.instance;
    }
    const std::span<const SlotInfo> infos = type_.subspan(type_[prototype].first, node.sources.size());
    const std::span<int> targets(static_cast<int*>(__builtin_alloca(infos.size() * sizeof(int))), infos.size());
    for (std::size_t i = 0; i < infos.size(); ++i)
      targets[i] = is_reference(infos[i].role) ? link(SharedNode::of(node.sources[i]), infos[i].target) : -1;

    bool is_first = true;
    for (const Visit visit : visited_) {
      if (visit.prototype != prototype) continue;
      is_first = false;
      if (has_value(visit.instance, node, targets))
        return visited_.emplace_back(Visit{&node, prototype, visit.instance}).instance;
    }
    const int instance = is_first ? prototype : buffers_->append_copy(*program_, prototype);
    const int first = program_->slots[instance].first;
    std::ranges::copy(node.words, program_->words + program_->slots[instance].word);
    for (int i = 0; i < std::ssize(infos); ++i) {
      program_->sources[first + i] = &node.sources[i];
      if (targets[i] >= 0) set_target(first + i, targets[i]);
    }
    return visited_.emplace_back(Visit{&node, prototype, instance}).instance;
  }

  [[nodiscard]] bool has_value(int instance, const SharedNode& node, std::span<const int> targets) const {
    const SlotInfo& info = program_->slots[instance];
    for (int i = 0; i < std::ssize(targets); ++i) {
      const Source &a = *program_->sources[info.first + i], &b = node.sources[i];
      if (a.layout != b.layout || a.storage.get() != b.storage.get() || a.version != b.version ||
          (targets[i] >= 0 ? targets[i] != program_->slots[info.first + i].target
                           : a.attachment.get() != b.attachment.get()))
        return false;
    }
    return std::equal(node.words.begin(), node.words.end(), program_->words + info.word);
  }

  void set_target(int slot, int target) {
    if (program_->slots[slot].target != target) buffers_->slots[slot].target = target;  // only a later instance differs
  }

  Program* program_;
  ProgramBuffers* buffers_;
  std::span<const SlotInfo> type_;  ///< the slots of the statement's type
  std::vector<Visit> visited_;
};

WEFT_DEFINITION void link_shared_nodes(Program& program, ProgramBuffers& buffers) {
  const Linker linker(program, buffers);
}

}  // namespace weft::detail
