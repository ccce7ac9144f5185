// Runs an external op once when it has several readers, as `h` has in `h + matmul(h, w)`.
//
// Each operand of an external op is evaluated by a statement of its own, so without this a chain of residual layers
// would take exponential time.
#pragma once

#include <algorithm>
#include <memory>

#include "weft/expr/external_op.hpp"
#include "weft/plan/program.hpp"

namespace weft::detail {

/// The first slot that has the external op of `slot`.
inline int find_first_use(const Program& program, int slot) {
  int first = 0;
  while (program.sources[first]->attachment.get() != program.sources[slot]->attachment.get()) ++first;
  return first;
}

/// Calls `callback(program)` for the operands of external ops, and recursively for those of the ops that they contain.
/// It visits an op that contains others once.
template <class Callback>
class OperandVisitor {
 public:
  explicit OperandVisitor(Callback callback) : callback_(callback) {}

  void visit(const Program& program) {
    for (int slot = 0; slot < program.size(); ++slot) {
      if (program.slots[slot].materialized) visit(find_external_op(*program.sources[slot]));
    }
  }

  void visit(const ExternalOp* op) {
    if (op == nullptr || std::ranges::count(visited_, op) > 0) return;
    if (op->has_nested_ops) visited_.push_back(op);
    op->visit_operands([this](const Program& operand) { callback_(operand), visit(operand); });
  }

 private:
  Callback callback_;
  std::vector<const ExternalOp*> visited_;
};

/// Keeps each result that several programs of one statement read, from its first reader to its last. Only a thread's
/// outermost object has any effect, and only if some op is nested in another.
class SharedResults {
 public:
  explicit SharedResults(const Program& program) {
    if (current != nullptr || std::none_of(program.sources, program.sources + program.size(),
                                           [](const Source* source) { return has_nested_ops(*source); }))
      return;
    entries_ = std::make_unique<std::vector<Entry>>();
    count_readers(program);
    OperandVisitor([this](const Program& operand) { count_readers(operand); }).visit(program);
    activate();
  }

  /// For a statement that consists of the slots `sources`, and has no shared node.
  explicit SharedResults(std::span<const Source> sources) {
    if (current != nullptr || std::ranges::none_of(sources, has_nested_ops)) return;
    entries_ = std::make_unique<std::vector<Entry>>();
    OperandVisitor visitor([this](const Program& operand) { count_readers(operand); });
    for (const Source& source : sources) visitor.visit(find_external_op(source));
    activate();
  }

  SharedResults(const SharedResults&) = delete;
  SharedResults& operator=(const SharedResults&) = delete;
  ~SharedResults() {
    if (entries_) current = nullptr;
  }

  /// Whether `source` has an external op with several readers.
  static bool contains(const Source& source) { return current != nullptr && find_entry(*current, source) != nullptr; }

  /// The result of the op of `source`, which `compute` gives for its first reader.
  static Ref<Storage> get_result(const Source& source, FunctionRef<Ref<Storage>()> compute) {
    Entry& entry = *find_entry(*current, source);
    Ref<Storage>& result = entry.results[source.version == Source::live];
    if (!result) result = compute();
    return --entry.reader_count > 0 ? result : std::move(result);
  }

  /// Returns true on the first call for the op of `source`.
  static bool mark_explained(const Source& source) {
    return !std::exchange(find_entry(*current, source)->is_explained, true);
  }

 private:
  struct Entry {
    const ExternalOp* op;
    int reader_count;  ///< that have not read the result yet
    bool is_explained;
    std::array<Ref<Storage>, 2> results;  ///< for plain and for live uses
  };

  static bool has_nested_ops(const Source& source) {
    return find_external_op(source) != nullptr && external_op_of(source).has_nested_ops;
  }

  static Entry* find_entry(std::vector<Entry>& entries, const Source& source) {
    const auto entry = std::ranges::find(entries, find_external_op(source), &Entry::op);
    return entry != entries.end() ? &*entry : nullptr;
  }

  void count_readers(const Program& program) {
    for (int slot = 0; slot < program.size(); ++slot) {
      if (!program.slots[slot].materialized || find_first_use(program, slot) != slot) continue;
      if (Entry* entry = find_entry(*entries_, *program.sources[slot]))
        ++entry->reader_count;
      else
        entries_->push_back({find_external_op(*program.sources[slot]), 1, false, {}});
    }
  }

  void activate() {
    std::erase_if(*entries_, [](const Entry& entry) { return entry.reader_count == 1; });
    current = entries_.get();
  }

  WEFT_PROCESS_WIDE static inline constinit thread_local std::vector<Entry>* current = nullptr;

  std::unique_ptr<std::vector<Entry>> entries_;  ///< null unless this is the outermost object
};

}  // namespace weft::detail
