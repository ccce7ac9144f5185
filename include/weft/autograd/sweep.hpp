// The reverse sweep over one statement's DAG.
//
// `propagate<Axes>(node, adjoint, sizes)` passes an adjoint down a tree. The adjoint is laid out in a space of `sizes`,
// which are 1 outside the bit mask `Axes`. An operand whose size is 1 only at run time is differentiated in the whole
// space, and its gradient is summed afterwards. The result lists the `Sink`s that were reached and the `Labelled` nodes
// that they need.
#pragma once

#include "weft/autograd/reducers.hpp"
#include "weft/autograd/values.hpp"
#include "weft/expr/detach.hpp"

namespace weft::detail {

/// The type of the node `Id`'s `Contribution`. `To` is a `SharedTarget`, or the element type of a `Track`'s gradient.
template <int Id, class To, unsigned Axes, class N>
struct Sink {
  static constexpr int id = Id;
  static constexpr unsigned axes = Axes;
  using Target = To;
  using Tree = N;
};

template <int Index>
struct SharedTarget {};

template <class Entry, class To>
concept IsSinkOf = std::same_as<typename Entry::Target, To>;

template <class K>
inline constexpr unsigned expanded_axes = ~0U;
template <unsigned Axes>
inline constexpr unsigned expanded_axes<Map<math::Expand<Axes>>> = Axes;

template <class N>
concept IsDifferentiable = Contains<N, feature::differentiable>;

template <unsigned Axes, class Forward, class Adjoint>
auto propagate(const Forward& node, const Adjoint& adjoint, const PerAxis& sizes);

/// Sums `adjoint` over those of `Axes` that are not `Kept`.
template <unsigned Axes, unsigned Kept, class Adjoint>
auto sum_adjoint(const Adjoint& adjoint, [[maybe_unused]] const PerAxis& sizes) {
  if constexpr ((Axes & ~Kept) == 0)
    return adjoint;
  else
    return reduce_term<math::Sum<math::Wide>, Axes, Axes & ~Kept>(sizes, adjoint);
}

/// The adjoint of operand `I` of an element-wise node with the value `y`.
template <int I, class Forward, class Adjoint, class Y, class... Operands>
auto differentiate_map([[maybe_unused]] const Forward& node, const Adjoint& adjoint, [[maybe_unused]] const Y& y,
                       const Operands&... operands) {
  using N = Forward::Tree;
  using T = Nth<I, typename N::Children>::Type;
  if constexpr (std::same_as<typename N::Kind, Select>) {
    const auto& condition = [](const auto& first, const auto&...) -> const auto& { return first; }(operands...);
    if constexpr (I == 1)
      return make_node<Select, T>({}, condition, adjoint, make_constant(T{}));
    else
      return make_node<Select, T>({}, condition, make_constant(T{}), adjoint);
  } else {
    return apply_chain_rule<T, I>(node.get_parameters(), adjoint, y, operands...);
  }
}

template <unsigned Axes, int I, class Forward, class... Terms>
auto propagate_to_operand([[maybe_unused]] const Forward& node, [[maybe_unused]] const PerAxis& sizes,
                          [[maybe_unused]] const Terms&... terms) {
  if constexpr (IsDifferentiable<Nth<I, typename Forward::Tree::Children>>)
    return propagate<Axes>(node.template get_child<I>(), differentiate_map<I>(node, terms...), sizes);
  else
    return List<>{};
}

template <unsigned Axes, class Forward, class Adjoint, class... Cs, std::size_t... I>
auto propagate_map(const Forward& node, const Adjoint& adjoint, const PerAxis& sizes, List<Cs...>,
                   std::index_sequence<I...>) {
  const auto propagate_all = [&](const auto&... terms) {
    return (List<>{} + ... + propagate_to_operand<Axes, I>(node, sizes, terms...));
  };
  if constexpr ((int{IsDifferentiable<Cs>} + ...) > 1) {
    return propagate_all(share_term<get_label(Forward::id, Purpose::adjoint)>(adjoint, sizes), node.get_value(),
                         node.template get_child<I>().get_value()...);
  } else {
    return propagate_all(adjoint, node.get_value(), node.template get_child<I>().get_value()...);
  }
}

template <class N>
inline constexpr bool reads_reduced_value = false;
template <class K, class T, class... Cs>
inline constexpr bool reads_reduced_value<Node<K, T, Cs...>> =
    (std::same_as<K, ReducedValue> || ... || reads_reduced_value<Cs>);

/// The value of a part of an epilogue, outside its reduction.
template <class Forward, class Reduced>
auto evaluate_epilogue([[maybe_unused]] const Forward& node, [[maybe_unused]] const Reduced& reduced_value) {
  using N = Forward::Tree;
  if constexpr (std::same_as<typename N::Kind, ReducedValue>) {
    return reduced_value;
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return make_node<typename N::Kind, typename N::Type>(
          node.get_parameters(), evaluate_epilogue(node.template get_child<I>(), reduced_value)...);
    }(std::make_index_sequence<N::Children::size>{});
  }
}

/// The adjoint of `reduced_value`, from that of the epilogue's value `y`. One operand of each node depends on it.
template <class Forward, class Adjoint, class Y, class Reduced>
auto differentiate_epilogue([[maybe_unused]] const Forward& node, [[maybe_unused]] const Adjoint& adjoint,
                            [[maybe_unused]] const Y& y, [[maybe_unused]] const Reduced& reduced_value) {
  using N = Forward::Tree;
  if constexpr (std::same_as<typename N::Kind, ReducedValue>) {
    return adjoint;
  } else {
    return [&]<class... Cs, std::size_t... I>(List<Cs...>, std::index_sequence<I...>) {
      constexpr int varying = index_in<std::true_type>(List<std::bool_constant<reads_reduced_value<Cs>>...>{});
      const auto child = node.template get_child<varying>();
      const auto child_adjoint = differentiate_map<varying>(
          node, adjoint, y, evaluate_epilogue(node.template get_child<I>(), reduced_value)...);
      return differentiate_epilogue(child, child_adjoint, evaluate_epilogue(child, reduced_value), reduced_value);
    }(typename N::Children{}, std::make_index_sequence<N::Children::size>{});
  }
}

/// For each axis of the reduction `K`'s space, the axis of its result, or -1.
template <class K>
inline constexpr auto result_axes = [] {
  std::array<int, max_rank> axes{};
  for (int axis = 0, next = 0; axis < max_rank; ++axis) {
    const bool is_reduced = (K::axes >> axis & 1U) != 0;
    axes[axis] = is_reduced ? -1 : next;
    next += int{!is_reduced || !is_squeezed<K>};
  }
  return axes;
}();

/// The axes of the reduction `K`'s space that the bit mask `axes` of its result stands for, and the reduced ones.
template <class K>
consteval unsigned find_operand_axes(unsigned axes) {
  unsigned found = K::axes;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (result_axes<K>[axis] >= 0) found |= (axes >> result_axes<K>[axis] & 1U) << axis;
  }
  return found;
}

/// The value of the reduction `node` before its epilogue, with the reduced axes kept.
template <class Forward, class Result>
auto get_reduced_value([[maybe_unused]] const Forward& node, const Result& result) {
  using N = Forward::Tree;
  using K = Unmarked<typename N::Kind>::type;
  if constexpr (std::same_as<typename EpilogueOf<N>::Kind, ReducedValue>) {
    return result;
  } else {
    const auto operands = node.template get_child<0>().get_value();
    using T = decltype(K::Reducer::finish(node.get_parameters().template start<typename OperandsOf<N>::Type>()));
    Fragment tables{{}, {node.cursor.words, node.cursor.words + K::words}};
    tables.append(operands);
    tables.sources.push_back({{}, 0, result.sources[0].layout});
    using Tree = Node<K, T, typename decltype(operands)::Tree, Node<ReducedValue, T>>;
    return share_term<get_label(Forward::id, Purpose::reduced_value)>(make_term(Tree{}, List<>{}, std::move(tables)),
                                                                      {});
  }
}

template <unsigned Axes, class Forward, class Adjoint>
auto propagate_reduction(const Forward& node, Adjoint adjoint, const PerAxis& result_sizes) {
  using K = Forward::Tree::Kind;
  using Reducer = Unmarked<K>::type::Reducer;
  const auto operand = node.template get_child<0>().template get_child<0>();
  const PerAxis& space = operand.cursor.space;

  PerAxis sizes = space;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (result_axes<K>[axis] >= 0) sizes[axis] = result_sizes[result_axes<K>[axis]];
  }
  const PerAxis row_sizes = collapse_axes(sizes, K::axes);
  if (row_sizes != result_sizes) adjoint.move_axes(result_axes<K>, row_sizes);

  auto result = node.get_value();
  result.sources[0].layout = make_dense_layout(collapse_axes(space, K::axes), 1);
  const auto reduced_value = get_reduced_value(node, result);
  constexpr unsigned operand_axes = find_operand_axes<K>(Axes);
  const auto reduced_adjoint =
      hint_term<operand_axes & ~K::axes, Contains<typename decltype(operand)::Tree, feature::pairwise>>(
          share_term<get_label(Forward::id, Purpose::adjoint)>(
              differentiate_epilogue(node.template get_child<1>(), adjoint, result, reduced_value), row_sizes));
  const Reducer reducer = node.get_parameters();
  return propagate<operand_axes>(operand,
                                 differentiate_reducer(reducer, ReducedSpace<Forward::id, K::rank, K::axes>{space},
                                                       count_elements(collapse_axes(space, ~K::axes)), reduced_adjoint,
                                                       reduced_value, operand.get_value()),
                                 sizes);
}

template <unsigned Axes, class To, class Forward, class Adjoint>
auto add_sink(const Forward& node, const Adjoint& adjoint, const PerAxis& sizes, int definition) {
  node.recorder->contribute(Forward::id, {adjoint, sizes, node.cursor.sources + Forward::Tree::slots - 1, definition});
  return typename Adjoint::Definitions{} + List<Sink<Forward::id, To, Axes, typename Adjoint::Tree>>{};
}

template <unsigned Axes, class Forward, class Adjoint>
auto propagate(const Forward& node, const Adjoint& adjoint, const PerAxis& sizes) {
  using N = Forward::Tree;
  using K = N::Kind;
  if constexpr (IsTrack<N>) {
    return add_sink<Axes, typename K::Gradient>(node, adjoint, sizes, -1);
  } else if constexpr (IsReference<N>) {
    return add_sink<Axes, SharedTarget<K::index>>(node, adjoint, sizes, K::index);
  } else if constexpr (Is<N, Role::reduction>) {
    return propagate_reduction<Axes>(node, adjoint, sizes);
  } else if constexpr (constexpr unsigned kept = expanded_axes<K>; kept != ~0U) {
    // A sum that its output reads directly can share a pass with the reductions of other axes.
    const auto sum = sum_adjoint<Axes, kept>(adjoint, sizes);
    const PerAxis kept_sizes = collapse_axes(sizes, ~kept);
    if constexpr (IsTrack<Nth<0, typename N::Children>>) {
      return propagate<Axes & kept>(node.template get_child<0>(), sum, kept_sizes);
    } else {
      return propagate<Axes & kept>(node.template get_child<0>(),
                                    share_term<get_label(Forward::id, Purpose::adjoint)>(sum, kept_sizes), kept_sizes);
    }
  } else if constexpr (requires { K::varying_axes; }) {
    return propagate<Axes>(node.template get_child<0>(), adjoint, sizes);
  } else {
    return propagate_map<Axes>(node, adjoint, sizes, typename N::Children{},
                               std::make_index_sequence<N::Children::size>{});
  }
}

/// The sum of `Ns`, each behind a run-time flag if there are several.
template <class T, class... Ns>
struct GatedSum;
template <class T, class N>
struct GatedSum<T, N> {
  using Gated = Node<Select, T, Scalar<bool>, N, Scalar<T>>;
  using type = N;
};
template <class T, class First, class Second, class... Rest>
struct GatedSum<T, First, Second, Rest...> {
  using Gated =
      Node<Map<math::Add>, T, typename GatedSum<T, First>::Gated, typename GatedSum<T, Second, Rest...>::Gated>;
  using type = Gated;
};

/// Differentiates the shared node `Index`, from the adjoints of its references `Uses`.
template <class Graph, int Index, class... Uses>
auto propagate_shared([[maybe_unused]] Recorder& recorder, List<Uses...>) {
  if constexpr (sizeof...(Uses) == 0) {
    return List<>{};
  } else {
    using N = Graph::template Tree<Index>;
    using T = N::Type;
    static constexpr int ids[] = {Uses::id...};
    const Contribution& chosen = recorder.select_instance(ids);
    Fragment tables;
    if constexpr (sizeof...(Uses) == 1) {
      tables = chosen.adjoint;
    } else {
      for (const int id : ids)
        recorder.append_gated(tables, id, recorder.get_contribution(id).is_open, chosen.sizes, words_for<T>);
    }
    const ForwardNode<Graph, N, Graph::template first_id<Index>> node{
        &recorder, TableCursor::at(recorder.find_instance(SharedNode::of(*chosen.slot)))};
    const auto adjoint = make_term(typename GatedSum<T, typename Uses::Tree...>::type{}, List<>{}, std::move(tables));
    return propagate<(Uses::axes | ...)>(node, adjoint, chosen.sizes);
  }
}

/// Differentiates the first `Count` shared nodes, last first, given the `Entries` of all that reference them.
template <class Graph, int Count, class... Entries>
auto propagate_definitions([[maybe_unused]] Recorder& recorder, List<Entries...> entries) {
  if constexpr (Count == 0) {
    return entries;
  } else {
    using Uses = Join<Only<IsSinkOf<Entries, SharedTarget<Count - 1>>, Entries>...>;
    return propagate_definitions<Graph, Count - 1>(recorder,
                                                   entries + propagate_shared<Graph, Count - 1>(recorder, Uses{}));
  }
}

}  // namespace weft::detail
