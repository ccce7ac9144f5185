// The definitions for cuda/schedule/instances.hpp.
#pragma once

#include <algorithm>

#include "weft/cuda/schedule/instances.hpp"

namespace weft::detail::cuda {

WEFT_DEFINITION CompactFusionGroup::CompactFusionGroup(const LoopNest& original)
    : nest_(original), program_(original.program) {
  const Program& all = original.program;
  program_.slots = all.slots.first(all.last_output + 1);
  program_.guards = {};
  program_.word_count = all.slots[all.last_output].word + all.slots[all.last_output].words;
  buffers_.adopt(program_);
  for (int slot = 0; slot <= all.last_output; ++slot) accesses_.push_back({Use::none, false, slot, 0, {}, {}});

  std::vector<int> new_slots(all.size(), -1);
  std::vector<bool> is_taken(all.last_output + 1);
  for (int root = 0; root < all.size(); ++root) {
    const SlotInfo& info = all.slots[root];
    if (info.root != root) continue;
    const std::span<Access> accesses = original.accesses.subspan(info.first, root + 1 - info.first);
    if (std::ranges::all_of(accesses, [](const Access& access) { return access.use == Use::none; })) continue;
    const int new_root = is_taken[info.prototype] ? buffers_.append_copy(program_, info.prototype) : info.prototype;
    is_taken[info.prototype] = true;
    accesses_.resize(program_.size());
    std::copy_n(all.words + info.word, info.words, program_.words + program_.slots[new_root].word);
    for (int slot = info.first; slot <= root; ++slot) {
      new_slots[slot] = slot + new_root - root;
      accesses_[new_slots[slot]] = original.accesses[slot];
      program_.sources[new_slots[slot]] = all.sources[slot];
    }
  }
  for (const int slot : new_slots) {
    // A position keeps its old slot, which is the site of its guard's faults.
    if (slot >= 0 && program_.slots[slot].role != Role::position)
      accesses_[slot].canonical = new_slots[accesses_[slot].canonical];
  }
  nest_.dominant_slot = new_slots[nest_.dominant_slot];
}

WEFT_DEFINITION int list_instances(LoopNest& loops, const InstanceList& list, const Where& where) {
  const Program& program = loops.program;
  const std::vector<int> instances = loops.get_definitions();
  const auto refuse = [&] {
    throw Error(where, text("the statement's named subexpressions have ", instances.size(),
                            " different values, too many for one kernel; store some of them with eval"));
  };
  if (instances.size() > list.offsets.size() || program.slots.size() > list.slot_capacity ||
      static_cast<std::size_t>(program.word_count) > list.word_capacity)
    refuse();

  auto first = list.first.begin();
  for (int slot = 0; slot <= program.last_output; ++slot) {
    if (program.slots[slot].role != Role::definition) continue;
    *first++ =
        static_cast<int>(std::ranges::count_if(instances, [&](int i) { return program.slots[i].prototype < slot; }));
  }
  *first = static_cast<int>(instances.size());

  // Linear-scan allocation. A value that a reduction or an output reads lives to the end.
  std::vector<std::size_t> last_use(program.size()), value_ends(list.value_capacity);
  for (int slot = 0; slot < program.size(); ++slot) {
    if (program.slots[slot].role != Role::shared || loops.accesses[slot].use == Use::none) continue;
    const auto reader =
        static_cast<std::size_t>(std::ranges::find(instances, program.slots[slot].scope) - instances.begin());
    last_use[loops.accesses[slot].canonical] = std::max(last_use[loops.accesses[slot].canonical], reader);
  }
  int value_count = 0;
  for (std::size_t index = 0; index < instances.size(); ++index) {
    const SlotInfo& info = program.slots[instances[index]];
    list.offsets[index] = {instances[index] - info.prototype, info.word - program.slots[info.prototype].word};
    const auto free = std::ranges::find_if(value_ends, [&](std::size_t end) { return end <= index; });
    if (free == value_ends.end()) refuse();
    *free = last_use[instances[index]];
    loops.accesses[instances[index]].canonical = static_cast<int>(free - value_ends.begin());
    value_count = std::max(value_count, loops.accesses[instances[index]].canonical + 1);
  }
  for (int slot = 0; slot < program.size(); ++slot) {
    Access& access = loops.accesses[slot];
    if (program.slots[slot].role == Role::shared && access.use != Use::none)
      access.canonical = loops.accesses[access.canonical].canonical;
  }
  return value_count;
}

}  // namespace weft::detail::cuda
