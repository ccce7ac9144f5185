// The run-time side of differentiating one statement: the tables of its backward statements, and their routing.
//
// The backward statement is compiled on the assumption that all references to a shared node read one instance, and that
// a few outputs are enough for its `Variable`s. Where that is false, as in `f(x) + f(z)`, the same kernels run again
// with other tables. Each such *route* opens a part of the paths from the result to the `Variable`s, and each path is
// open in exactly one.
#pragma once

#include "weft/autograd/graph.hpp"

namespace weft::detail {

/// The slots and words of a tree.
struct Fragment {
  std::vector<Source> sources;
  std::vector<Word> words;

  void append(const Fragment& other);

  template <class T>
  void append_value(const T& value) {
    words.resize(words.size() + words_for<T>);
    if constexpr (words_for<T> > 0) __builtin_memcpy(&words[words.size() - words_for<T>], &value, sizeof value);
  }

  /// Moves the tables to a shared element-wise node, in a space of `sizes`, and returns a reference to it.
  Source share_map(const PerAxis& sizes) &&;

  /// The same for a reduction, whose last slot reads its result.
  Source share_reduction() &&;

  /// Views the tree, which has no reduction of its own, in a space of `sizes`. New axis k is `old_axes[k]`, if that is
  /// not negative. Other old axes stay at index 0.
  void move_axes(const std::array<int, max_rank>& old_axes, const PerAxis& sizes);
};

/// The adjoint that reaches a `Track` or a reference, in a space of `sizes`.
struct Contribution {
  Fragment adjoint;
  PerAxis sizes{};
  const Source* slot = nullptr;  ///< the position, or the reference
  int definition = -1;           ///< that the reference reads
  bool is_open = false;          ///< whether this route passes the adjoint on
};

/// One output of a backward statement: `previous + value`, where `previous` is the first slot of `tables`.
struct GradientOutput {
  Fragment tables;
  GradientTarget target;  ///< the output is disabled if it has no node
  bool is_copy = false;   ///< whether `value` is the whole of the result's gradient
  Source destination;
};

/// What the type says about `Track` nodes that can share an output; see autograd/outputs.hpp.
struct SinkClassInfo {
  std::span<const int> ids;
  const bool* is_seed;  ///< for each, whether its adjoint is a view of the result's gradient
  int output_count, zero_word_count;
};

/// The code that is compiled for one type of backward statement.
struct BackwardKernels {
  void (*execute)(std::span<const GradientOutput>, const Where&);
  std::optional<Where> (*find_writer)(std::span<const GradientOutput>);
  /// For each output, `add_staged` for its element type.
  void (*const* add_staged)(GradientTarget, Ref<Storage>, BackwardPass&);
};

/// Nodes are identified by their `id`, which numbers those of the statement's type in preorder.
class Recorder {
 public:
  Recorder(int node_count, const Where& where);

  /// The first node that has the same tables as `node`, down to its leaves.
  const SharedNode& find_instance(const SharedNode& node);

  /// The reference that `make` returned for the value `label` of the instance with the slots `sources`.
  Source find_or_make_value(int label, const Source* sources, FunctionRef<Source()> make);

  /// A leaf that will read the result's gradient. Its origin is an offset until then.
  [[nodiscard]] Source make_seed(const Layout& layout) const;

  /// Returns false once every route has been recorded.
  bool start_route();

  void contribute(int id, Contribution contribution);

  /// Chooses which instance of their shared node this route differentiates, from the references `ids`. Those that read
  /// another instance, or broadcast it in another way, are left to a later route.
  const Contribution& select_instance(std::span<const int> ids);

  [[nodiscard]] Contribution& get_contribution(int id) { return contributions_[id]; }

  /// Appends `select(is_taken, adjoint, 0)` for the node `id` to `sum`, whose space has `sizes`.
  void append_gated(Fragment& sum, int id, bool is_taken, const PerAxis& sizes, int zero_word_count) const;

  /// The `Track` nodes `ids` that are open, grouped by their targets in the order of first use.
  [[nodiscard]] std::vector<std::vector<int>> group_by_target(std::span<const int> ids) const;

  /// Appends a class's outputs, for as many of its targets as fit the statement with this number.
  void append_outputs(const SinkClassInfo& sinks, int statement, std::vector<GradientOutput>& outputs) const;

  /// Adds a backward statement to `node`, unless each of `outputs` is disabled.
  void add_statement(GradientNode& node, const BackwardKernels& kernels, std::vector<GradientOutput> outputs) const;

 private:
  struct Value {
    int label;
    const Source* sources;
    Source reference;
  };

  Where where_;
  Ref<Attachment> seed_tag_;
  std::vector<std::pair<const SharedNode*, const SharedNode*>> instances_;
  std::vector<Value> values_;
  std::vector<Contribution> contributions_;
  std::vector<std::vector<bool>> pending_routes_;
  std::vector<bool> is_closed_;  ///< for each id, in the current route
  bool is_scope_open_ = true;    ///< whether the route reaches the shared node that is being differentiated
};

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/autograd/impl/recorder.hpp"
#endif
