// Replaces some nodes throughout an expression's DAG, and keeps its sharing.
#pragma once

#include "weft/expr/expr.hpp"

namespace weft::detail {

/// What one rewrite has made of each attachment, so that a node which is reached twice is rewritten once.
class RewriteCache {
 public:
  /// The source that `make` returned for `original` as the shared node `index`. It is called only the first time.
  template <class Make>
  Source find_or_make(const Attachment& original, int index, const Make& make) {
    for (const Entry& entry : entries_) {
      if (entry.original == &original && entry.index == index) return entry.result;
    }
    Source result = make();
    return entries_.emplace_back(Entry{&original, index, std::move(result)}).result;
  }

  Where where;  ///< of the user's statement

 private:
  struct Entry {
    const Attachment* original;
    int index;
    Source result;
  };

  std::vector<Entry> entries_;
};

/// The flattened tree `N`, rewritten wherever it has `Rule::features`. A rule specialises this for the nodes that it
/// replaces, after which those features are gone.
template <class Rule, class Definitions, class N>
struct Rewriting {
  using type = N;

  static void append(TableReader& in, Appender& out, RewriteCache&) { in.copy(N::slots, N::words, out); }
};

/// A node of the kind `K` over the rewritten children `Cs`.
template <class Rule, class Definitions, class K, class T, class... Cs>
struct RewritingChildren {
  using type = Node<K, T, typename Rewriting<Rule, Definitions, Cs>::type...>;

  static void append(TableReader& in, Appender& out, RewriteCache& cache) {
    in.copy(0, K::words, out);
    (Rewriting<Rule, Definitions, Cs>::append(in, out, cache), ...);
    in.copy(K::role != Role::none, 0, out);
  }
};

template <class Rule, class Definitions, class K, class T, class... Cs>
  requires(Contains<Node<K, T, Cs...>, Rule::features> && !Rule::template replaces<K>)
struct Rewriting<Rule, Definitions, Node<K, T, Cs...>> : RewritingChildren<Rule, Definitions, K, T, Cs...> {};

template <class Rule, class Definitions, Role R, int Index, int Level, unsigned Features, class T>
  requires((Features & Rule::features) != 0)
struct Rewriting<Rule, Definitions, Node<Reference<R, Index, Level, Features>, T>> {
  using type = Node<Reference<R, Index, Level, Features & ~Rule::features>, T>;

  static void append(TableReader& in, Appender& out, RewriteCache& cache) {
    const Source& reference = in.read_slot();
    out.slot(cache.find_or_make(*reference.attachment, Index, [&] { return rewrite_node(reference, cache); }));
    out.get_last_slot().layout = reference.layout;
  }

 private:
  static Source rewrite_node(const Source& reference, RewriteCache& cache) {
    using Target = Rewriting<Rule, Definitions, typename Nth<Index, Definitions>::Tree>;
    const SharedNode& node = SharedNode::of(reference);
    Expr<cpu, bool, List<>, typename Target::type> tables;
    TableReader in(node);
    Appender out(tables);
    Target::append(in, out, cache);
    const auto operands = std::span(tables.sources).first(tables.sources.size() - int{R == Role::result});
    return {{}, reference.version, {}, SharedNode::make(operands, node.sources.back().layout, tables.words, node.role)};
  }
};

/// The list `Done`, followed by each definition of `Pending` as `Rule` rewrites it.
template <class Rule, class Definitions, class Done, class Pending = Definitions>
struct RewriteDefinitions : std::type_identity<Done> {};

template <class Rule, class Definitions, class Done, class N, int Ordinal, class... Rest>
struct RewriteDefinitions<Rule, Definitions, Done, List<Definition<N, Ordinal>, Rest...>>
    : RewriteDefinitions<Rule, Definitions,
                         typename AppendDefinition<Done, typename Rewriting<Rule, Definitions, N>::type, Ordinal>::type,
                         List<Rest...>> {};

template <class Rule, class E>
auto rewrite(const E& e, const Where& where = {}) {
  using Flat = Flattened<typename E::Tree>;
  using Definitions = Flat::Merged::Definitions;
  using Root = Rewriting<Rule, Definitions, typename Flat::Tree>;
  using Rewritten = RewriteDefinitions<Rule, Definitions, Let<Flat::Merged::ambiguous>>::type;
  RewriteCache cache;
  cache.where = where;
  return rewrite_tables<typename Close<Rewritten, typename Root::type>::type>(
      e, [&](TableReader& in, Appender& out) { Root::append(in, out, cache); });
}

}  // namespace weft::detail
