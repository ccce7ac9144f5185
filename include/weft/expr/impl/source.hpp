// The definitions for expr/source.hpp.
#pragma once

#include <algorithm>
#include <new>

#include "weft/expr/source.hpp"

namespace weft::detail {

/// A node with a copy of `words` and `slot_count` empty slots.
inline Ref<SharedNode> allocate_node(std::size_t slot_count, std::span<const Word> words, Role role) {
  void* memory = ::operator new(sizeof(SharedNode) + slot_count * sizeof(Source) + words.size_bytes());
  auto* node = ::new (memory) SharedNode(role);
  node->sources = {reinterpret_cast<Source*>(node + 1), slot_count};
  node->words = {reinterpret_cast<Word*>(node->sources.data() + slot_count), words.size()};
  for (Source& source : node->sources) ::new (&source) Source;
  std::copy(words.begin(), words.end(), node->words.begin());
  return Ref(node);
}

WEFT_DEFINITION Ref<Attachment> SharedNode::make(std::span<Source> sources, const Layout& own,
                                                 std::span<const Word> words, Role role) {
  const Ref<SharedNode> node = allocate_node(sources.size() + 1, words, role);
  std::move(sources.begin(), sources.end(), node->sources.begin());
  node->sources.back().layout = own;
  return Ref<Attachment>(node.get());
}

WEFT_DEFINITION Layout make_definition_layout(Sizes shape) {
  Layout layout{0, {1, 1, 1, 1, 1, 1, 1, 1}};
  copy_reversed(shape, layout.strides.data());
  return layout;
}

/// Edits a graph of shared nodes by copying it. A node that is reached twice is copied once.
class GraphEditor {
 public:
  /// With `sizes`, only element-wise nodes are copied, and they get those sizes.
  GraphEditor(FunctionRef<void(Source&)> edit, const Layout* sizes) : edit_(edit), sizes_(sizes) {}

  void visit(Source& source) {
    if (!source.has_shared_node() || (sizes_ != nullptr && SharedNode::of(source).role == Role::reduction))
      return edit_(source);
    for (const auto& [original, copy] : copies_) {
      if (original.get() == source.attachment.get()) {
        source.attachment = copy;
        return;
      }
    }
    const SharedNode& node = SharedNode::of(source);
    const Ref<SharedNode> copy = allocate_node(node.sources.size(), node.words, node.role);
    std::copy(node.sources.begin(), node.sources.end(), copy->sources.begin());
    for (Source& operand : copy->sources.first(node.sources.size() - 1)) visit(operand);
    if (sizes_ != nullptr) copy->sources.back().layout = *sizes_;
    copies_.emplace_back(source.attachment, Ref<Attachment>(copy.get()));
    source.attachment = copies_.back().second;
  }

 private:
  FunctionRef<void(Source&)> edit_;
  const Layout* sizes_;
  std::vector<std::pair<Ref<Attachment>, Ref<Attachment>>> copies_;
};

WEFT_DEFINITION void edit_shared_maps(std::initializer_list<Source*> reads, Sizes shape,
                                      FunctionRef<void(Source&)> edit) {
  const Layout sizes = make_definition_layout(shape);
  GraphEditor editor(edit, &sizes);
  for (Source* source : reads) editor.visit(*source);
}

WEFT_DEFINITION void make_live(std::span<Source> sources) {
  const auto set_live = [](Source& source) { source.version = Source::live; };
  GraphEditor editor(set_live, nullptr);
  for (Source& source : sources) editor.visit(source);
}

WEFT_DEFINITION void visit_sources(std::span<const Source> sources, FunctionRef<void(const Source&)> visit) {
  std::vector<const SharedNode*> nodes;
  for (std::size_t next = 0;; sources = nodes[next++]->sources) {
    for (const Source& source : sources) {
      visit(source);
      if (source.has_shared_node() && std::ranges::count(nodes, &SharedNode::of(source)) == 0)
        nodes.push_back(&SharedNode::of(source));
    }
    if (next == nodes.size()) return;
  }
}

WEFT_DEFINITION void extract_reductions(const Source* sources, std::span<const Word> words,
                                        std::span<const TableRange> reductions, std::span<Source> new_sources,
                                        Word* new_words) {
  auto out = new_sources.begin();
  int slot = 0, word = 0;
  for (const TableRange& range : reductions) {
    out = std::copy(sources + slot, sources + range.first_slot, out);
    new_words = std::copy(words.begin() + word, words.begin() + range.first_word, new_words);
    slot = range.first_slot + range.slot_count;
    word = range.first_word + range.word_count;

    const auto node =
        allocate_node(range.slot_count, words.subspan(range.first_word, range.word_count), Role::reduction);
    std::copy_n(sources + range.first_slot, range.slot_count, node->sources.begin());
    *out++ = {{}, 0, std::exchange(node->sources.back().layout, {}), Ref<Attachment>(node.get())};
  }
  std::copy_n(sources + slot, new_sources.end() - out, out);
  std::copy(words.begin() + word, words.end(), new_words);
}

}  // namespace weft::detail
