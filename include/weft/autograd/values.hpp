// Recomputes a forward statement's values for its backward statement, with each costly one as a shared node.
#pragma once

#include "weft/autograd/terms.hpp"

namespace weft::detail {

template <class N>
inline constexpr int node_count = 0;
template <class K, class T, class... Cs>
inline constexpr int node_count<Node<K, T, Cs...>> = (1 + ... + node_count<Cs>);

/// The trees of a statement's shared nodes. Their nodes are numbered in preorder, and then those of the root.
template <class... Trees>
struct Dag {
  static constexpr int size = sizeof...(Trees);
  template <int Index>
  using Tree = Nth<Index, List<Trees...>>;
  template <int Index>
  static constexpr int first_id = sum_before<node_count<Trees>...>(Index);
};

/// Where the tables of one instance of a node start.
struct TableCursor {
  const Source* sources;
  const Word* words;
  PerAxis space;  ///< of the scope that the node is in

  static TableCursor at(const SharedNode& node) {
    return {node.sources.data(), node.words.data(), node.sources.back().layout.strides};
  }
};

template <int I, int Id, class N>
struct ChildOf;

/// Child `I` of the node `Id`.
template <int I, int Id, class K, class T, class... Cs>
struct ChildOf<I, Id, Node<K, T, Cs...>> {
  using Tree = Nth<I, List<Cs...>>;
  static constexpr int id = Id + 1 + sum_before<node_count<Cs>...>(I);

  static TableCursor enter(const TableCursor& parent) {
    constexpr int slot = sum_before<Cs::slots...>(I), word = K::words + sum_before<Cs::words...>(I);
    TableCursor child{parent.sources + slot, parent.words + word, parent.space};
    if constexpr (K::role == Role::reduction) {
      for (int axis = 0; axis < max_rank; ++axis) child.space[axis] = axis < K::rank ? parent.words[axis] : 1;
    }
    return child;
  }
};

template <class K>
struct Unmarked : std::type_identity<K> {};
template <class R, int Rank, unsigned Axes, bool OverPairs>
struct Unmarked<Reduce<math::Squeezed<R>, Rank, Axes, OverPairs>>
    : std::type_identity<Reduce<R, Rank, Axes, OverPairs>> {};

/// The tree `Body` as the shared node `Label`, if `IsShared`. `Below` lists the nodes that it references.
template <class Body, class Below, int Label, bool IsShared>
struct MaybeShared {
  using Tree = Body;
  using Definitions = Below;

  static Fragment get(Recorder&, const TableCursor&, FunctionRef<Fragment()> make_body) { return make_body(); }
};

template <class K, class T, class... Cs, class... Below, int Label>
struct MaybeShared<Node<K, T, Cs...>, List<Below...>, Label, true> {
  using Tree = ReferenceTo<Node<K, T, Cs...>, Label>::type;
  using Definitions = List<Below..., Labelled<Label, Node<K, T, Cs...>>>;

  static Fragment get(Recorder& recorder, const TableCursor& cursor, FunctionRef<Fragment()> make_body) {
    const auto make = [&] { return share_tables<Node<K, T, Cs...>>(make_body(), cursor.space); };
    return {{recorder.find_or_make_value(Label, cursor.sources, make)}, {}};
  }
};

/// The value of the node `Id`, whose tree is `N`. Element-wise nodes cannot be shared in an epilogue, nor below a node
/// that moves their slots.
template <class Graph, class N, int Id, bool CanShare = true, class = std::make_index_sequence<N::Children::size>>
struct Recomputed;

template <class Graph, class K, class T, class... Cs, int Id, bool CanShare, std::size_t... I>
struct Recomputed<Graph, Node<K, T, Cs...>, Id, CanShare, std::index_sequence<I...>> {
  using N = Node<K, T, Cs...>;
  template <int J>
  using Child = Recomputed<Graph, typename ChildOf<J, Id, N>::Tree, ChildOf<J, Id, N>::id,
                           K::role == Role::reduction ? J == 0 : CanShare && !K::rearranges>;
  using Body = Node<typename Unmarked<K>::type, T, typename Child<I>::Tree...>;
  static constexpr bool is_costly = !std::same_as<K, Operands> && Body::slots > 0 && op_count<Body> > max_inlined_ops;
  using Result = MaybeShared<Body, Join<typename Child<I>::Definitions...>, get_label(Id, Purpose::value),
                             K::role == Role::reduction || (CanShare && is_costly)>;
  using Tree = Result::Tree;
  using Definitions = Result::Definitions;

  static Fragment get(Recorder& recorder, const TableCursor& cursor) {
    return Result::get(recorder, cursor, [&] {
      Fragment tables{{}, {cursor.words, cursor.words + K::words}};
      (tables.append(Child<I>::get(recorder, ChildOf<I, Id, N>::enter(cursor))), ...);
      if constexpr (K::role != Role::none) tables.sources.push_back(cursor.sources[N::slots - 1]);
      return tables;
    });
  }
};

// A marker has no words, and its first operand's slots come first.
template <class Graph, std::derived_from<math::Marker> Op, class T, class C, class... Cs, int Id, bool CanShare,
          std::size_t... I>
struct Recomputed<Graph, Node<Map<Op>, T, C, Cs...>, Id, CanShare, std::index_sequence<I...>>
    : Recomputed<Graph, C, Id + 1, CanShare> {};

/// The value of the shared node `Index`. It stays shared however cheap it is, or a chain would grow exponentially.
template <class Graph, int Index, int Id = Graph::template first_id<Index>,
          class Root = Recomputed<Graph, typename Graph::template Tree<Index>, Id>>
struct RecomputedScope : MaybeShared<typename Root::Tree, typename Root::Definitions,
                                     get_label(Id, Purpose::scope_value), !IsReference<typename Root::Tree>> {
  static Fragment get(Recorder& recorder, const Source& reference) {
    const TableCursor cursor = TableCursor::at(recorder.find_instance(SharedNode::of(reference)));
    Fragment tables = RecomputedScope::MaybeShared::get(recorder, cursor, [&] { return Root::get(recorder, cursor); });
    if (reference.attachment->role == Role::reduction) tables.sources[0].layout = reference.layout;
    return tables;
  }
};

template <class Graph, Role R, int Index, int Level, unsigned Features, class T, int Id, bool CanShare>
struct Recomputed<Graph, Node<Reference<R, Index, Level, Features>, T>, Id, CanShare, std::index_sequence<>> {
  using Tree = RecomputedScope<Graph, Index>::Tree;
  using Definitions = List<>;

  static Fragment get(Recorder& recorder, const TableCursor& cursor) {
    return RecomputedScope<Graph, Index>::get(recorder, cursor.sources[0]);
  }
};

/// One instance of the node `Id`.
template <class Graph, class N, int Id>
struct ForwardNode {
  using Tree = N;
  static constexpr int id = Id;

  Recorder* recorder;
  TableCursor cursor;

  template <int I>
  [[nodiscard]] auto get_child() const {
    using Child = ChildOf<I, Id, N>;
    return ForwardNode<Graph, typename Child::Tree, Child::id>{recorder, Child::enter(cursor)};
  }

  [[nodiscard]] auto get_value() const {
    using Value = Recomputed<Graph, N, Id>;
    return make_term(typename Value::Tree{}, List<>{}, Value::get(*recorder, cursor));
  }

  [[nodiscard]] auto get_parameters() const { return math::get_parameters<N>(cursor.words); }
};

}  // namespace weft::detail
