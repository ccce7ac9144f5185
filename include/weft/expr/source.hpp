// The run-time values of an expression's slots, and the heap nodes that hold those of its shared subexpressions.
#pragma once

#include "weft/core/function_ref.hpp"
#include "weft/core/layout.hpp"
#include "weft/core/storage.hpp"
#include "weft/expr/node.hpp"

namespace weft::detail {

/// What a slot owns if it has no storage.
struct Attachment : Counted {
  explicit Attachment(Role role) : role(role) {}

  Role role;  ///< `leaf` for an ExternalOp, `position` for a Message, and otherwise that of a SharedNode
};

/// The text of a user's check, which its guard's position owns.
struct Message final : Attachment {
  explicit Message(std::string_view text) : Attachment(Role::position), text(text) {}

  std::string text;
};

/// The value of one slot. Strides count bytes for memory, and elements for a reduction's result or a position.
struct Source {
  static constexpr uint64_t live = UINT64_MAX;  ///< a version that no write makes stale

  Ref<Storage> storage;
  uint64_t version = 0;  ///< of the storage, when the expression was built
  Layout layout;
  // NOLINTNEXTLINE(readability-redundant-member-init): lets initialiser lists omit it under -Wextra
  Ref<Attachment> attachment{};

  [[nodiscard]] bool has_shared_node() const { return attachment && is_scope(attachment->role); }
};

/// The tables of one instance of a shared subexpression. They do not change once an expression refers to them.
class SharedNode final : public Attachment {
 public:
  using Attachment::Attachment;

  /// Moves `sources` into a new node, and appends the node's own slot with the layout `own`.
  static Ref<Attachment> make(std::span<Source> sources, const Layout& own, std::span<const Word> words, Role role);

  static const SharedNode& of(const Source& reference) { return static_cast<const SharedNode&>(*reference.attachment); }

  ~SharedNode() override {
    for (Source& source : sources) source.~Source();
  }
  // NOLINTNEXTLINE(misc-new-delete-overloads): allocate_node calls the global `operator new`
  static void operator delete(void* memory) { ::operator delete(memory); }  // the tables follow in the same block

  std::span<Source> sources;
  std::span<Word> words;
};

/// The layout of a definition's own slot: `shape`, last axis first and padded with ones.
Layout make_definition_layout(Sizes shape);

/// Calls `edit` on each of `reads`, and on copies of the slots of the element-wise nodes that they reference, directly
/// or not. The copies get the sizes `shape`.
void edit_shared_maps(std::initializer_list<Source*> reads, Sizes shape, FunctionRef<void(Source&)> edit);

/// Sets the version of `sources`, and of every slot below them, to `Source::live`.
void make_live(std::span<Source> sources);

/// Calls `visit` with each of `sources`, and with every slot of the shared nodes below them.
void visit_sources(std::span<const Source> sources, FunctionRef<void(const Source&)> visit);

/// Where a reduction's tables lie within those of its expression.
struct TableRange {
  int first_slot, slot_count, first_word, word_count;
};

/// Copies an expression's tables, with each of `reductions` moved to a SharedNode and replaced by a reference.
void extract_reductions(const Source* sources, std::span<const Word> words, std::span<const TableRange> reductions,
                        std::span<Source> new_sources, Word* new_words);

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/expr/impl/source.hpp"
#endif
