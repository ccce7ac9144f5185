// The definitions for plan/program.hpp.
#pragma once

#include <algorithm>

#include "weft/plan/program.hpp"

namespace weft::detail {

WEFT_DEFINITION std::pair<PerAxis, int64_t> Program::result(int reduction) const {
  PerAxis strides{};
  int64_t count = 1;
  for (int axis = 0; axis < slots[reduction].rank; ++axis) {
    if (reduces(reduction, axis)) continue;
    strides[axis] = count;
    count *= space(reduction)[axis];
  }
  return {strides, count};
}

WEFT_DEFINITION Region Program::region(int slot) const {
  const SlotInfo& info = slots[slot];
  const Sizes whole = space(info.role == Role::output ? slot : info.scope);
  PerAxis begin{};
  PerAxis sizes{};
  std::copy(whole.begin(), whole.end(), sizes.begin());
  Layout part = layout(slot);
  if (info.predicate_slot >= 0) {
    narrow_to_side(slot, begin, sizes);
    for (int axis = 0; axis < max_rank; ++axis) part.origin += begin[axis] * part.strides[axis];
  }
  Region region(part, Sizes(sizes).first(whole.size()), info.bytes);
  for (int i = 0; i < info.indirections; ++i)
    region.add_axis(words[info.through[i].stride], words[info.through[i].size]);
  return region;
}

WEFT_DEFINITION bool Program::has_tight_region(int slot) const {
  const int predicate_slot = slots[slot].predicate_slot;
  if (predicate_slot < 0) return true;
  return !space(slots[slot].scope).empty() && !moves(slot) && crosses_one_axis(predicate_slot) &&
         has_tight_region(predicate_slot);
}

WEFT_DEFINITION bool Program::crosses_one_axis(int bounds_predicate) const {
  const PerAxis& strides = layout(bounds_predicate).strides;
  return !moves(bounds_predicate) && std::count(strides.begin(), strides.end(), 0) >= max_rank - 1;
}

WEFT_DEFINITION void Program::narrow_to_side(int slot, PerAxis& begin, PerAxis& sizes) const {
  const int predicate_slot = slots[slot].predicate_slot;
  if (predicate_slot < 0) return;
  narrow_to_side(predicate_slot, begin, sizes);
  if (!crosses_one_axis(predicate_slot)) return;
  const Layout& edge = layout(predicate_slot);
  int axis = 0;
  while (axis + 1 < max_rank && edge.strides[axis] == 0) ++axis;
  if (edge.strides[axis] == 0) axis = 0;
  const int64_t position = edge.origin + begin[axis] * edge.strides[axis];
  Interval side =
      steps_within(position, words[slots[predicate_slot].word] - 1 - position, edge.strides[axis], sizes[axis]);
  if (slots[slot].outside) {
    side = side.begin >= side.end || (side.begin > 0 && side.end < sizes[axis]) ? Interval{0, sizes[axis]}
           : side.begin == 0                                                    ? Interval{side.end, sizes[axis]}
                                                                                : Interval{0, side.begin};
  }
  begin[axis] += side.begin;
  sizes[axis] = std::max<int64_t>(side.end - side.begin, 0);
}

WEFT_DEFINITION void Program::add_sites(std::vector<Site>& sites, int base, const Where& where) const {
  for (const GuardInfo& guard : guards) {
    auto* message = static_cast<Message*>(sources[guard.slot]->attachment.get());
    sites.push_back({base + guard.slot,
                     guard.raise,
                     where,
                     {},
                     message != nullptr ? message->text.c_str() : nullptr,
                     Ref<Counted>(message)});
    std::copy_n(words + guard.word, guard.words, sites.back().words.begin());
  }
}

WEFT_DEFINITION std::vector<int> Program::find_definitions(int scope) const {
  std::vector<int> found;
  const auto add = [&](int slot) {
    if (slots[slot].role == Role::shared && std::ranges::count(found, slots[slot].target) == 0)
      found.push_back(slots[slot].target);
  };
  for_each_read(scope, add);
  for (std::size_t i = 0; i < found.size(); ++i) for_each_read(found[i], add);  // NOLINT(modernize-loop-convert)
  return found;
}

}  // namespace weft::detail
