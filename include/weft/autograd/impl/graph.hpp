// The definitions for autograd/graph.hpp.
#pragma once

#include <algorithm>
#include <map>

#include "weft/autograd/graph.hpp"
#include "weft/expr/impl/source.hpp"

namespace weft::detail {

WEFT_DEFINITION PerAxis pad_sizes(Sizes shape) { return make_definition_layout(shape).strides; }

WEFT_DEFINITION int64_t count_elements(const PerAxis& sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

WEFT_DEFINITION Layout make_dense_layout(const PerAxis& sizes, int64_t unit, int64_t origin) {
  const PerAxis shape = last_first(sizes);
  return Layout::contiguous(shape, unit, origin).stretchable(shape);
}

WEFT_DEFINITION void fix_versions(std::span<Source> sources) {
  const auto is_live = [](const Source& source) { return source.storage && source.version == Source::live; };
  bool has_live_operand = false;
  visit_sources(sources, [&](const Source& source) { has_live_operand |= is_live(source); });
  if (!has_live_operand) return;
  const auto fix = [&](Source& source) {
    source.version = is_live(source) ? source.storage->version() : source.version;
  };
  GraphEditor editor(fix, nullptr);
  for (Source& source : sources) editor.visit(source);
}

WEFT_PROCESS_WIDE inline constinit uint64_t gradient_node_count = 0;

WEFT_DEFINITION GradientNode::GradientNode(const Memory& memory, int64_t element_count, int element_bytes, bool is_leaf,
                                           const Where& where)
    : Attachment(Role::none),
      memory(&memory),
      element_count(element_count),
      element_bytes(element_bytes),
      is_leaf(is_leaf),
      sequence_number(__atomic_add_fetch(&gradient_node_count, 1, __ATOMIC_RELAXED)),
      recorded_at(where) {}

// Recursion through the inputs would overflow the stack on a long chain, so the outermost destructor frees them all.
WEFT_DEFINITION GradientNode::~GradientNode() {
  static constinit thread_local std::vector<Ref<Backward>>* pending = nullptr;
  if (pending != nullptr) {
    std::ranges::move(backwards, std::back_inserter(*pending));
    return;
  }
  pending = &backwards;
  while (!backwards.empty()) {
    const Ref<Backward> last = std::move(backwards.back());
    backwards.pop_back();
  }
  pending = nullptr;
}

WEFT_DEFINITION const Ref<Storage>& GradientNode::get_gradient(const Where& where) {
  if (gradient && !is_aliased) return gradient;
  Ref<Storage> buffer = memory->allocate(element_count * element_bytes, where);
  buffer->set_origin(where);
  if (gradient)
    memory->copy(*buffer, *gradient, where);
  else
    memory->zero(*buffer, where);
  is_aliased = false;
  return gradient = std::move(buffer);
}

WEFT_DEFINITION CaptureLog::CaptureLog(CaptureLog* outer)
    : outer_(outer), last_older_node_(__atomic_load_n(&gradient_node_count, __ATOMIC_RELAXED)) {}

WEFT_DEFINITION void CaptureLog::add(const GradientNode& node, const Source& value) {
  if (node.sequence_number > last_older_node_) return;
  if (!node.is_leaf)
    throw Error(node.recorded_at,
                "checkpoint: the function reads this Variable, which is not a leaf; pass it as an input");
  const auto is_same = [&](const Source& known) { return known.storage.get() == value.storage.get(); };
  if (std::ranges::none_of(values_, is_same)) values_.push_back(value);
  if (outer_ != nullptr) outer_->add(node, value);
}

WEFT_DEFINITION void CaptureLog::check_replay(const CaptureLog& replay, const Where& where) const {
  const auto get_storage = [](const Source& value) { return value.storage.get(); };
  if (!std::ranges::equal(values_, replay.values_, {}, get_storage, get_storage))
    throw Error(where, "checkpoint: the function read other Variables when it ran again; capture them by value");
}

WEFT_DEFINITION std::optional<Where> CaptureLog::find_writer() const {
  for (const Source& value : values_) {
    const Storage& storage = *value.storage;
    if (const auto writer = storage.find_writer(value.version, {{address_of(storage.data()), {}}, {}, storage.bytes()}))
      return writer;
  }
  return std::nullopt;
}

WEFT_DEFINITION bool GradientTarget::is_injective() const { return !Region::overlaps_itself(layout, sizes, 1); }

WEFT_DEFINITION Source GradientTarget::locate_in(const Ref<Storage>& gradient) const {
  Source source{gradient, Source::live, layout};
  source.layout.origin = address_of(gradient->data()) + layout.origin * node->element_bytes;
  for (int64_t& stride : source.layout.strides) stride *= node->element_bytes;
  return source;
}

WEFT_DEFINITION void BackwardPass::run(const Ref<GradientNode>& root, Ref<Storage> seed, const Where& where) {
  struct Step {
    Ref<GradientNode> node;
    Where where;
    std::vector<Ref<Backward>> backwards;
  };
  std::map<uint64_t, Step, std::greater<>> steps;
  for (std::vector<Step> stack{{root, where, {}}}; !stack.empty();) {
    Step step = std::move(stack.back());
    stack.pop_back();
    const GradientNode& node = *step.node;
    if (node.recorded_at.line() != 0) step.where = node.recorded_at;
    if (node.is_leaf || !steps.emplace(node.sequence_number, step).second) continue;
    if (node.consumed_at) {
      throw Error(where, text("backward: the values that ", step.where, " saved were freed by backward at ",
                              *node.consumed_at, "; compute them again, or detach() the result"));
    }
    for (const Ref<Backward>& backward : node.backwards) {
      if (const auto writer = backward->find_writer()) {
        throw Error(where,
                    text("backward: the gradient of ", step.where, " needs a value that was overwritten at ", *writer));
      }
      for (const Ref<GradientNode>& input : backward->inputs) stack.push_back({input, step.where, {}});
    }
  }

  for (auto& [sequence_number, step] : steps) {
    step.node->consumed_at = where;
    step.backwards = std::exchange(step.node->backwards, {});
  }
  root->gradient = std::move(seed);
  for (BackwardPass pass; !steps.empty(); steps.erase(steps.begin())) {
    Step& step = steps.begin()->second;
    const Ref<Storage> gradient = std::move(step.node->gradient);
    pass.where = step.where;
    for (Ref<Backward>& backward : step.backwards) {
      if (gradient) std::exchange(backward, {})->run(gradient, pass);
    }
  }
}

WEFT_DEFINITION GradientWrite BackwardPass::open(const GradientTarget& target, bool must_stage) {
  GradientNode& node = *target.node;
  const int64_t element_count = count_elements(target.sizes);
  const auto allocate = [&] { return node.memory->allocate(element_count * node.element_bytes, where); };
  if (must_stage || !target.is_injective()) {
    const Ref<Storage> buffer = allocate();
    ++counters.temporaries;
    const Layout layout = make_dense_layout(target.sizes, node.element_bytes, address_of(buffer->data()));
    return {{buffer, Source::live, layout}, get_zero(*node.memory), true, true};
  }
  if (element_count < node.element_count || (node.gradient && !node.is_aliased)) {
    const Source elements = target.locate_in(node.get_gradient(where));
    return {elements, elements};
  }
  // The write covers the gradient, so a new buffer is neither cleared nor copied first.
  const Ref<Storage> previous = std::exchange(node.gradient, allocate());
  node.is_aliased = false;
  return {target.locate_in(node.gradient), previous ? target.locate_in(previous) : get_zero(*node.memory), !previous};
}

WEFT_DEFINITION bool BackwardPass::try_alias(const GradientTarget& target, const Ref<Storage>& gradient) {
  GradientNode& node = *target.node;
  if (node.is_leaf || node.gradient || count_elements(target.sizes) != node.element_count ||
      gradient->bytes() != node.element_count * node.element_bytes || !target.layout.is_contiguous(target.sizes, 1))
    return false;
  node.gradient = gradient;
  node.is_aliased = true;
  return true;
}

WEFT_DEFINITION Source BackwardPass::get_zero(const Memory& memory) {
  auto found = std::ranges::find(zeros_, &memory, &decltype(zeros_)::value_type::first);
  if (found == zeros_.end()) {
    found = zeros_.emplace(found, &memory, memory.allocate(sizeof(double), where));
    memory.zero(*found->second, where);
  }
  return {found->second, Source::live, {address_of(found->second->data()), {}}};
}

WEFT_DEFINITION int find_overlapping_axis(const GradientTarget& target) {
  int best = -1;
  for (int axis = 0; axis < max_rank; ++axis) {
    GradientTarget slice = target;
    slice.sizes[axis] = 1;
    if (slice.is_injective() && (best < 0 || target.sizes[axis] < target.sizes[best])) best = axis;
  }
  const auto is_varying = [](int64_t size) { return size > 1; };
  return best >= 0 ? best : static_cast<int>(std::ranges::find_if(target.sizes, is_varying) - target.sizes.begin());
}

}  // namespace weft::detail
