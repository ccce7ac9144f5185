// The definitions for autograd/recorder.hpp.
#pragma once

#include <algorithm>

#include "weft/autograd/recorder.hpp"

namespace weft::detail {

WEFT_DEFINITION void Fragment::append(const Fragment& other) {
  sources.insert(sources.end(), other.sources.begin(), other.sources.end());
  words.insert(words.end(), other.words.begin(), other.words.end());
}

WEFT_DEFINITION Source Fragment::share_map(const PerAxis& sizes) && {
  Layout own{0, unit_sizes};
  for (const Source& source : sources) {
    const bool is_map = source.has_shared_node() && source.attachment->role == Role::definition;
    for (int axis = 0; axis < max_rank; ++axis) {
      if (is_map ? SharedNode::of(source).sources.back().layout.strides[axis] != 1 : source.layout.strides[axis] != 0)
        own.strides[axis] = sizes[axis];
    }
  }
  return {{}, 0, {}, SharedNode::make(sources, own, words, Role::definition)};
}

WEFT_DEFINITION Source Fragment::share_reduction() && {
  const auto operands = std::span(sources).first(sources.size() - 1);
  return {{}, 0, sources.back().layout, SharedNode::make(operands, {}, words, Role::reduction)};
}

WEFT_DEFINITION void Fragment::move_axes(const std::array<int, max_rank>& old_axes, const PerAxis& sizes) {
  const auto edit = [&](Source& source) {
    const PerAxis old = source.layout.strides;
    for (int axis = 0; axis < max_rank; ++axis)
      source.layout.strides[axis] = old_axes[axis] < 0 ? 0 : old[old_axes[axis]];
  };
  for (Source& source : sources) edit_shared_maps({&source}, last_first(sizes), edit);
}

/// One run of a backward statement's kernels.
class StatementBackward final : public Backward {
 public:
  StatementBackward(const BackwardKernels& kernels, std::vector<GradientOutput> outputs, Ref<Attachment> seed_tag)
      : kernels_(kernels), outputs_(std::move(outputs)), seed_tag_(std::move(seed_tag)) {
    for (const GradientOutput& output : outputs_) {
      if (output.target.node) inputs.push_back(output.target.node);
    }
  }

  [[nodiscard]] std::optional<Where> find_writer() const override { return kernels_.find_writer(outputs_); }

  void run(const Ref<Storage>& gradient, BackwardPass& pass) override {
    std::vector<const GradientNode*> written;
    std::vector<std::size_t> staged;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      GradientOutput& output = outputs_[i];
      bind_seed(output.tables.sources, gradient);
      if (!output.target.node) continue;
      if (output.is_copy && BackwardPass::try_alias(output.target, gradient)) {
        output.target = {};
        continue;
      }
      // Each output reads its destination before any is written, so only one may add to a node.
      const GradientWrite write = pass.open(output.target, std::ranges::count(written, output.target.node.get()) > 0);
      output.destination = write.destination;
      output.tables.sources[0] = write.previous;
      write.is_staged ? staged.push_back(i) : written.push_back(output.target.node.get());
    }
    if (!written.empty() || !staged.empty()) kernels_.execute(outputs_, pass.where);
    for (const std::size_t i : staged)
      kernels_.add_staged[i](outputs_[i].target, outputs_[i].destination.storage, pass);
  }

 private:
  /// Only the statements of one `Recorder` share these nodes, and they all have the same seed.
  void bind_seed(std::span<Source> sources, const Ref<Storage>& gradient) const {
    const auto bind = [&](Source& source) {
      if (source.attachment.get() != seed_tag_.get()) return;
      source.attachment = {};
      source.storage = gradient;
      source.layout.origin += address_of(gradient->data());
    };
    std::ranges::for_each(sources, bind);
    visit_sources(sources, [&](const Source& source) {
      if (source.has_shared_node()) std::ranges::for_each(SharedNode::of(source).sources, bind);
    });
  }

  BackwardKernels kernels_;
  std::vector<GradientOutput> outputs_;
  Ref<Attachment> seed_tag_;
};

WEFT_DEFINITION Recorder::Recorder(int node_count, const Where& where)
    : where_(where),
      seed_tag_(new Attachment(Role::none)),
      contributions_(node_count),
      pending_routes_(1, std::vector<bool>(node_count)) {}

WEFT_DEFINITION const SharedNode& Recorder::find_instance(const SharedNode& node) {
  for (const auto& [known, instance] : instances_) {
    if (known == &node) return *instance;
  }
  for (const Source& source : node.sources) {
    if (source.has_shared_node()) find_instance(SharedNode::of(source));
  }
  const auto is_equal = [&](const Source& a, const Source& b) {
    if (a.layout != b.layout || a.storage.get() != b.storage.get() || a.version != b.version) return false;
    if (!a.has_shared_node() || !b.has_shared_node()) return a.attachment.get() == b.attachment.get();
    return &find_instance(SharedNode::of(a)) == &find_instance(SharedNode::of(b));
  };
  const SharedNode* found = &node;
  for (const auto& [known, instance] : instances_) {
    if (known == instance && std::ranges::equal(node.words, known->words) &&
        std::ranges::equal(node.sources, known->sources, is_equal))
      found = instance;
  }
  instances_.emplace_back(&node, found);
  return *found;
}

WEFT_DEFINITION Source Recorder::find_or_make_value(int label, const Source* sources, FunctionRef<Source()> make) {
  for (const Value& value : values_) {
    if (value.label == label && value.sources == sources) return value.reference;
  }
  Source reference = make();
  values_.push_back({label, sources, reference});
  return reference;
}

WEFT_DEFINITION Source Recorder::make_seed(const Layout& layout) const { return {{}, Source::live, layout, seed_tag_}; }

WEFT_DEFINITION bool Recorder::start_route() {
  if (pending_routes_.empty()) return false;
  is_closed_ = std::move(pending_routes_.back());
  pending_routes_.pop_back();
  std::ranges::fill(contributions_, Contribution{});
  is_scope_open_ = true;
  return true;
}

WEFT_DEFINITION void Recorder::contribute(int id, Contribution contribution) {
  contribution.is_open =
      is_scope_open_ && !is_closed_[id] && contribution.slot->attachment && count_elements(contribution.sizes) > 0;
  contributions_[id] = std::move(contribution);
}

WEFT_DEFINITION const Contribution& Recorder::select_instance(std::span<const int> ids) {
  const auto first = std::ranges::find_if(ids, [&](int id) { return contributions_[id].is_open; });
  is_scope_open_ = first != ids.end();
  const Contribution& chosen = contributions_[is_scope_open_ ? *first : ids[0]];
  const auto is_deferred = [&](int id) {
    const Contribution& other = contributions_[id];
    return other.is_open && (other.sizes != chosen.sizes || &find_instance(SharedNode::of(*other.slot)) !=
                                                                &find_instance(SharedNode::of(*chosen.slot)));
  };
  if (std::ranges::none_of(ids, is_deferred)) return chosen;

  // The later route has only the paths through the deferred references, and none that bypasses this shared node.
  std::vector<bool>& is_closed_later = pending_routes_.emplace_back(is_closed_);
  for (std::size_t id = 0; id < contributions_.size(); ++id) {
    if (contributions_[id].slot != nullptr && contributions_[id].definition <= chosen.definition)
      is_closed_later[id] = true;
  }
  for (const int id : ids) {
    if (!is_deferred(id)) continue;
    is_closed_later[id] = contributions_[id].is_open = false;
    is_closed_[id] = true;
  }
  return chosen;
}

WEFT_DEFINITION void Recorder::append_gated(Fragment& sum, int id, bool is_taken, const PerAxis& sizes,
                                            int zero_word_count) const {
  const Contribution& contribution = contributions_[id];
  Fragment adjoint = contribution.adjoint;
  // A select evaluates both sides, so an adjoint of another space is read at its first element.
  if (contribution.sizes != sizes && count_elements(sizes) > 0) {
    if (count_elements(contribution.sizes) == 0)
      throw ShapeError(where_, "a statement cannot differentiate both an empty and a non-empty operand; split it");
    adjoint.move_axes({-1, -1, -1, -1, -1, -1, -1, -1}, unit_sizes);
  }
  sum.append_value(is_taken);
  sum.append(adjoint);
  sum.words.resize(sum.words.size() + zero_word_count);
}

WEFT_DEFINITION std::vector<std::vector<int>> Recorder::group_by_target(std::span<const int> ids) const {
  std::vector<std::vector<int>> groups;
  for (const int id : ids) {
    const Contribution& contribution = contributions_[id];
    if (!contribution.is_open) continue;
    auto group = std::ranges::find_if(groups, [&](const std::vector<int>& members) {
      const Contribution& first = contributions_[members[0]];
      return first.slot->attachment.get() == contribution.slot->attachment.get() &&
             first.slot->layout == contribution.slot->layout && first.sizes == contribution.sizes;
    });
    if (group == groups.end()) group = groups.emplace(group);
    group->push_back(id);
  }
  return groups;
}

WEFT_DEFINITION void Recorder::append_outputs(const SinkClassInfo& sinks, int statement,
                                              std::vector<GradientOutput>& outputs) const {
  std::vector<std::vector<int>> groups = group_by_target(sinks.ids);
  const std::size_t output_count = sinks.output_count, first_group = statement * output_count;
  groups.resize(first_group + output_count);
  for (std::size_t k = 0; k < output_count; ++k) {
    const std::vector<int>& group = groups[first_group + k];
    GradientOutput& output = outputs.emplace_back(GradientOutput{{{Source{}}, {}}, {}, false, {}});
    if (!group.empty()) {
      const Contribution& first = contributions_[group[0]];
      output.target = {GradientNode::of(*first.slot), first.slot->layout, first.sizes};
      output.is_copy =
          group.size() == 1 && sinks.is_seed[std::ranges::find(sinks.ids, group[0]) - sinks.ids.begin()] &&
          first.adjoint.sources[0].layout == make_dense_layout(first.sizes, output.target.node->element_bytes);
    }
    if (k + 1 == sinks.ids.size()) {
      output.tables.append(contributions_[sinks.ids[k]].adjoint);
      continue;
    }
    for (const int id : sinks.ids.subspan(k))
      append_gated(output.tables, id, std::ranges::count(group, id) > 0, output.target.sizes, sinks.zero_word_count);
  }
}

WEFT_DEFINITION void Recorder::add_statement(GradientNode& node, const BackwardKernels& kernels,
                                             std::vector<GradientOutput> outputs) const {
  Ref<Backward> statement(new StatementBackward(kernels, std::move(outputs), seed_tag_));
  if (!statement->inputs.empty()) node.backwards.push_back(std::move(statement));
}

}  // namespace weft::detail
