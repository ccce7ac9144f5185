// Splits each shared node and reduction that can fault into two that cannot: its value, and its fault as a value.
//
// A node is computed before its uses, so it cannot know whether a `where` takes it. After the split, each use reports
// the fault if it is taken. Unlike a copy of the node at each use, that keeps the DAG's size linear.
#pragma once

#include "weft/expr/fault_value.hpp"
#include "weft/expr/inline.hpp"

namespace weft::detail {

enum class Part : char { value, fault };

/// The parts of the shared nodes that have been split, so that each is split once.
class SplitNodes {
 public:
  /// Returns a reference like `original` to one part of its node, which `make_part` creates on the first call.
  Source get_reference(const Source& original, Part part, FunctionRef<Ref<Attachment>()> make_part) {
    std::size_t index = 0;
    while (index < entries_.size() &&
           (entries_[index].node != original.attachment.get() || entries_[index].part != part))
      ++index;
    if (index == entries_.size()) {
      Ref<Attachment> result = make_part();  // which adds the entries of the node's operands
      index = entries_.size();
      entries_.push_back({original.attachment.get(), part, std::move(result)});
    }
    return {{}, 0, original.layout, entries_[index].result};
  }

 private:
  struct Entry {
    const Attachment* node;
    Part part;
    Ref<Attachment> result;
  };

  std::vector<Entry> entries_;
};

// Each of the next templates rewrites a flattened tree `N`, whose references index `Definitions`. `type` is the new
// tree, and `append` converts the tables. The parts of definition k have the indices `size + 2k` and `size + 2k + 1`.

/// `N` with the faulting nodes that it reads replaced by their parts.
template <class Definitions, class N, bool IsRewritten = N::faults, class = std::make_index_sequence<N::Children::size>>
struct Splitting {
  using type = N;

  static void append(TableReader& in, Appender& out, SplitNodes&) { in.copy(N::slots, N::words, out); }
};

/// One part of the element-wise tree `N`.
template <class Definitions, Part P, class N>
struct Extraction {
  using Inner = Splitting<Definitions, N>;
  using Parent = std::conditional_t<P == Part::value, Node<Muted, typename N::Type>, Node<Collected, math::FaultValue>>;
  using type = AppendChild<Parent, typename Inner::type>::type;

  static void append(TableReader& in, Appender& out, SplitNodes& nodes) { Inner::append(in, out, nodes); }
};

template <class Definitions, class K, class T, class In, class First, class... Others, class Epilogue>
  requires(K::role == Role::reduction)
struct Extraction<Definitions, Part::value, Node<K, T, Node<Operands, In, First, Others...>, Epilogue>> {
  using Operand = Extraction<Definitions, Part::value, First>;
  using type = Node<K, T, Node<Operands, In, typename Operand::type, Others...>, Epilogue>;

  static void append(TableReader& in, Appender& out, SplitNodes& nodes) {
    in.copy(0, K::words, out);
    Operand::append(in, out, nodes);
    in.copy((Others::slots + ... + 1), (Others::words + ... + Epilogue::words), out);
  }
};

template <class Definitions, class K, class T, class In, class First, class... Others, class Epilogue>
  requires(K::role == Role::reduction)
struct Extraction<Definitions, Part::fault, Node<K, T, Node<Operands, In, First, Others...>, Epilogue>> {
  using Operand = Extraction<Definitions, Part::fault, First>;
  using type = Node<Reduce<math::FirstFault, K::rank, K::axes>, math::FaultValue,
                    Node<Operands, math::FaultValue, typename Operand::type>, Node<ReducedValue, math::FaultValue>>;

  static void append(TableReader& in, Appender& out, SplitNodes& nodes) {
    in.copy(0, K::rank, out);
    in.skip(0, K::words - K::rank);
    Operand::append(in, out, nodes);
    in.skip((Others::slots + ... + 0), (Others::words + ... + Epilogue::words));
    in.copy(1, 0, out);
  }
};

/// Whether child `Index` of a node of kind `K` has its slots listed in that node's parameters, which fixes their
/// number.
template <class K, std::size_t Index>
inline constexpr bool has_listed_slots = K::rearranges && K::words > 0 && Index == 1;

template <class Definitions, class K, class T, class... Cs, std::size_t... Index>
  requires(K::role == Role::none)
struct Splitting<Definitions, Node<K, T, Cs...>, true, std::index_sequence<Index...>> {
  using type = Node<K, T, typename Splitting<Definitions, Cs, Cs::faults && !has_listed_slots<K, Index>>::type...>;

  static void append(TableReader& in, Appender& out, SplitNodes& nodes) {
    in.copy(0, K::words, out);
    (Splitting < Definitions, Cs, Cs::faults && !has_listed_slots < K, Index >> ::append(in, out, nodes), ...);
  }
};

template <class Definitions, class K, class T, class... Cs, class Indices>
  requires(K::role == Role::reduction)
struct Splitting<Definitions, Node<K, T, Cs...>, true, Indices> {
  using Value = Extraction<Definitions, Part::value, Node<K, T, Cs...>>;
  using Fault = Extraction<Definitions, Part::fault, Node<K, T, Cs...>>;
  using type = Node<Reported, T, typename Value::type, typename Fault::type>;

  static void append(TableReader& in, Appender& out, SplitNodes& nodes) {
    TableReader copy = in;
    Value::append(copy, out, nodes);
    Fault::append(in, out, nodes);
  }
};

template <class Definitions, Role R, int Index, int Level, unsigned Features, class T, class Indices>
struct Splitting<Definitions, Node<Reference<R, Index, Level, Features>, T>, true, Indices> {
  template <Part P>
  using Target = Extraction<Definitions, P, typename Nth<Index, Definitions>::Tree>;
  using type =
      Node<Reported, T, typename ReferenceTo<typename Target<Part::value>::type, Definitions::size + 2 * Index>::type,
           typename ReferenceTo<typename Target<Part::fault>::type, Definitions::size + 2 * Index + 1>::type>;

  static void append(TableReader& in, Appender& out, SplitNodes& nodes) {
    const Source& reference = in.read_slot();
    const SharedNode& node = SharedNode::of(reference);
    out.slot(nodes.get_reference(reference, Part::value, [&] { return make_part<Part::value>(node, nodes); }));
    out.slot(nodes.get_reference(reference, Part::fault, [&] { return make_part<Part::fault>(node, nodes); }));
  }

  template <Part P>
  static Ref<Attachment> make_part(const SharedNode& node, SplitNodes& nodes) {
    Expr<cpu, bool, List<>, typename Target<P>::type> tables;
    TableReader in(node);
    Appender out(tables);
    Target<P>::append(in, out, nodes);
    const std::size_t operand_count =
        tables.sources.size() - (R == Role::result);  // a reduction's tree has its own slot
    return SharedNode::make(std::span(tables.sources).first(operand_count), node.sources.back().layout, tables.words,
                            node.role);
  }
};

/// The two definitions that `D` is split into. If it cannot fault they are unused.
template <class Definitions, class D, bool Faults = D::Tree::faults>
struct SplitDefinition : std::type_identity<List<D, D>> {};
template <class Definitions, class N, int Ordinal>
struct SplitDefinition<Definitions, Definition<N, Ordinal>, true> {
  using type = List<Definition<typename Extraction<Definitions, Part::value, N>::type, Ordinal>,
                    Definition<typename Extraction<Definitions, Part::fault, N>::type, Ordinal>>;
};

template <class L>
struct SplitDefinitions;
template <bool Ambiguous, class... Ds>
struct SplitDefinitions<Let<Ambiguous, Ds...>> {
  template <class... All>
  static Let<Ambiguous, All...> make_let(List<All...>);

  using type = decltype(make_let(Join<List<Ds...>, typename SplitDefinition<List<Ds...>, Ds>::type...>{}));
};

/// `e` with each of its faults reported by its own tree, where it reads a shared node or a reduction.
template <class E>
auto split_faults(const E& e) {
  using Flat = Flattened<typename E::Tree>;
  using Split = Splitting<typename Flat::Merged::Definitions, typename Flat::Tree>;
  using Tree = Prune<typename SplitDefinitions<typename Flat::Merged>::type, typename Split::type>::type;
  return rewrite_tables<Tree>(e, [](TableReader& in, Appender& out) {
    SplitNodes nodes;
    Split::append(in, out, nodes);
  });
}

/// `e`, split if it has too many faulting nodes to inline.
template <class E>
decltype(auto) split_faults_if_large(const E& e) {
  if constexpr (FaultingNodes::visits<typename E::Tree> && !IsSmallWhenInlined<FaultingNodes, E>)
    return split_faults(e);
  else
    return e;
}

/// `e` as a side of a `where`: its shared nodes fault only if it is taken.
template <class E>
decltype(auto) localize_faults(const E& e) {
  if constexpr (FaultingNodes::visits<typename E::Tree> && IsSmallWhenInlined<FaultingNodes, E>)
    return inline_nodes<FaultingNodes>(e);
  else
    return split_faults_if_large(e);
}

}  // namespace weft::detail
