// The trees from which a backward statement is built.
//
// Its sharing is known at compile time, so no list of definitions is merged, as it is for a user's expression. A shared
// node has a *label*, which its references hold until `Linking` numbers the nodes that the outputs need.
#pragma once

#include "weft/autograd/recorder.hpp"
#include "weft/expr/inline.hpp"
#include "weft/ops/reducers.hpp"

namespace weft::detail {

/// The shared nodes that one node of the forward statement can give rise to.
enum class Purpose : char { value, scope_value, adjoint, reduced_value, first_statistic, second_statistic, count };

constexpr int get_label(int id, Purpose purpose) {
  return id * static_cast<int>(Purpose::count) + static_cast<int>(purpose);
}

template <int Label, class N>
struct Labelled {
  static constexpr int label = Label;
  using Tree = N;
};

/// A tree and its tables. `Shared` lists, in topological order, the `Labelled` nodes that were made for it.
template <class N, class Shared = List<>>
struct Term : Fragment {
  using Tree = N;
  using Type = N::Type;
  using Definitions = Shared;
};

/// Deduction drops the spellings of the arguments; see `blank`.
template <class K, class T, class... Cs, class... Ds>
auto make_term(Placed<K, T, 0, 0, Cs...>, List<Ds...>, Fragment tables) {
  return Term<Placed<K, T, 0, 0, Cs...>, List<Ds...>>{std::move(tables)};
}

/// A node of the kind `K`, which has `parameters` and no slot.
template <class K, class T, class... Ns, class... Shared>
auto make_node(const typename K::Parameters& parameters, const Term<Ns, Shared>&... children) {
  Fragment tables;
  tables.append_value(parameters);
  (tables.append(children), ...);
  return make_term(Node<K, T, Ns...>{}, Join<Shared...>{}, std::move(tables));
}

template <class T>
auto make_constant(T value) {
  return make_node<Constant<T>, T>(value);
}

template <class T, class Op, class... Terms>
auto make_map(const Op& op, const Terms&... operands) {
  return make_node<Map<Op>, T>(op, operands...);
}

template <class T, class N, class Shared>
auto convert_term(const Term<N, Shared>& term) {
  if constexpr (std::same_as<T, typename N::Type>)
    return term;
  else
    return make_map<T>(math::Convert{}, term);
}

/// `sizes` with 1 along the axes of the bit mask `axes`.
inline PerAxis collapse_axes(PerAxis sizes, unsigned axes) {
  for (int axis = 0; axis < max_rank; ++axis) sizes[axis] = (axes >> axis & 1U) != 0 ? 1 : sizes[axis];
  return sizes;
}

/// `term`, which varies along `Axes`, with a hint if it is part of a pairwise expression; see expr/hints.hpp.
template <unsigned Axes, bool IsPairwise, class N, class Shared>
auto hint_term(const Term<N, Shared>& term) {
  return make_term(typename Hinted<N, Axes, 0, (IsPairwise && N::slots > 0)>::type{}, Shared{}, term);
}

/// Reduces `Axes` of a space of `sizes`, which are 1 outside `SpaceAxes`, and keeps them with size 1.
template <class Reducer, unsigned SpaceAxes, unsigned Axes, class N, class Shared, class... Extras>
auto reduce_term(const PerAxis& sizes, const Term<N, Shared>& operand, const Term<Extras>&... extras) {
  using T = Reducer::template Out<typename N::Type>;
  constexpr int rank = std::bit_width(SpaceAxes);
  Fragment tables{{}, {sizes.begin(), sizes.begin() + rank}};
  tables.append(operand);
  (tables.append(extras), ...);
  tables.sources.push_back({{}, 0, make_dense_layout(collapse_axes(sizes, Axes), 1)});
  using Tree = Node<Reduce<Reducer, rank, Axes, keeps_pairs(N::features, Axes)>, T,
                    Node<Operands, typename N::Type, typename WithRootHint<N, SpaceAxes>::type, Extras...>,
                    Node<ReducedValue, T>>;
  return make_term(Tree{}, Shared{}, std::move(tables));
}

template <class N>
Source share_tables(Fragment tables, const PerAxis& sizes) {
  return Is<N, Role::reduction> ? std::move(tables).share_reduction() : std::move(tables).share_map(sizes);
}

/// A reference to `term`, or `term` itself if it computes nothing.
template <int Label, class N, class Shared>
auto share_term(const Term<N, Shared>& term, const PerAxis& sizes) {
  if constexpr (N::Children::size == 0) {
    return term;
  } else {
    return make_term(typename ReferenceTo<N, Label>::type{}, Shared{} + List<Labelled<Label, N>>{},
                     {{share_tables<N>(term, sizes)}, {}});
  }
}

/// `N` with each label replaced by its index in `Table`.
template <class Table, class N>
struct Relabel;
template <class Table, class K, class T, class... Cs>
struct Relabel<Table, Placed<K, T, 0, 0, Cs...>> : RewriteChildren<Relabel, Table, Placed<K, T, 0, 0>, List<Cs...>> {};
template <class Table, Role R, int Label, int Level, unsigned Features, class T>
struct Relabel<Table, Placed<Reference<R, Label, Level, Features>, T, 0, 0>> {
  static constexpr int index = Table::indices[Label];
  using Merged = Table;
  using Tree = Placed<Reference<R, index, Level, Features>, T, 0, 0>;
};

/// For each label, the index of its node among those of `Ds` that the tree `N` needs, or -1. A node may be listed
/// several times.
template <int LabelCount, class N, class... Ds>
consteval auto number_labels() {
  const std::array<int, sizeof...(Ds)> labels{Ds::label...};
  std::array<bool, LabelCount> is_used{};
  mark_references(is_used.data(), SlotsOf<N>{});
  for (std::size_t i = labels.size(); i-- > 0;) {
    if (is_used[labels[i]])
      ((Ds::label == labels[i] ? mark_references(is_used.data(), SlotsOf<typename Ds::Tree>{}) : void()), ...);
  }
  std::array<int, LabelCount> indices{};
  indices.fill(-1);
  int count = 0;  // nvcc 13 cannot evaluate it as the loop's init-statement
  for (const int label : labels) {
    if (is_used[label] && indices[label] < 0) indices[label] = count++;
  }
  return indices;
}

template <int LabelCount, class N, class... Ds>
struct LabelTable {
  static constexpr std::array<int, sizeof...(Ds)> labels{Ds::label...};
  static constexpr std::array<int, LabelCount> indices = number_labels<LabelCount, N, Ds...>();

  /// Whether this entry of `Ds` is the first of a node that is needed.
  static constexpr bool is_kept(std::size_t entry) {
    for (std::size_t i = 0; i < entry; ++i) {
      if (labels[i] == labels[entry]) return false;
    }
    return indices[labels[entry]] >= 0;
  }
};

/// The tree `N` and the definitions that it needs, with indices in place of labels. The list is ambiguous, as a route
/// may view a node or bind it to several instances.
template <int LabelCount, class N, class Shared, class = std::make_index_sequence<Shared::size>>
struct Linking;

template <int LabelCount, class N, class... Ds, std::size_t... Entry>
struct Linking<LabelCount, N, List<Ds...>, std::index_sequence<Entry...>> {
  using Table = LabelTable<LabelCount, N, Ds...>;

  template <class... Kept>
  static Let<true, Definition<typename Relabel<Table, typename Kept::Tree>::Tree, sealed>...> define(List<Kept...>);

  using Definitions = decltype(define(Join<Only<Table::is_kept(Entry), Ds>...>{}));
  using Tree = Relabel<Table, N>::Tree;
};

}  // namespace weft::detail
