// Records an expression: derives its backward statement, and saves the values that this reads.
#pragma once

#include "weft/autograd/outputs.hpp"
#include "weft/expr/detach.hpp"

namespace weft::detail {
namespace math {

/// A guard that no longer checks its `Rule`. It has the guard's tables.
template <class Rule>
struct Unchecked : Rule {
  template <class...>
  static constexpr bool lanewise = false;

  template <class V, class... Others>
  WEFT_FN WEFT_INLINE V operator()(const V& x, const Others&...) const {
    return x;
  }
};

template <class Rule, int I, class... Operands>
std::conditional_t<I == 0, Unit<1>, Flat> get_slope(Wrt<Unchecked<Rule>, I>, Unused, Operands...);

}  // namespace math

/// The forward statement has made its checks. The backward one would also make them where a `where` had skipped them.
struct Unchecking {
  static constexpr unsigned features = feature::guard | feature::muted_guard;
  template <class K>
  static constexpr bool replaces = K::role == Role::none && (K::features & features) != 0;
};

template <class Definitions, class K, class T, class... Cs>
  requires(Unchecking::replaces<K>)
struct Rewriting<Unchecking, Definitions, Node<K, T, Cs...>>
    : RewritingChildren<Unchecking, Definitions, Map<math::Unchecked<typename K::Parameters>>, T, Cs...> {};

/// `e` as a backward statement reads it: with no checks, and with the versions that its operands have now.
template <class E>
auto prepare_to_save(E e) {
  fix_versions(e.sources);
  if constexpr (Contains<typename E::Tree, Unchecking::features>)
    return rewrite<Unchecking>(e);
  else
    return e;
}

/// Runs each product or scan now, so that the forward and backward statements read one result.
template <class Device>
struct Materializing {
  static constexpr unsigned features = feature::external_op;
  template <class K>
  static constexpr bool replaces = K::materialized;
};

template <class Device, class Definitions, class T, class Tag>
struct Rewriting<Materializing<Device>, Definitions, Node<Materialized<T, Tag>, T>> {
  using type = Node<Leaf<T>, T>;

  static void append(TableReader& in, Appender& out, RewriteCache& cache) {
    const Source& source = in.read_slot();
    const ExternalOp& external_op = external_op_of(source);
    Source result = cache.find_or_make(external_op, -1, [&] {
      const int64_t element_count = external_op.get_result_bytes() / int64_t{sizeof(T)};
      Source buffer = temporary<Device, T>(Shape{element_count}, cache.where).source;
      if (element_count > 0) external_op.run(buffer, source.version == Source::live, cache.where);
      buffer.version = buffer.storage->version();
      return buffer;
    });
    result.layout = {result.layout.origin + source.layout.origin, source.layout.strides};
    out.slot(result);
  }
};

template <class... Ds>
Dag<typename Ds::Tree...> make_dag(List<Ds...>);

template <class Graph, int... Index>
Join<typename RecomputedScope<Graph, Index>::Definitions...> list_scope_values(std::integer_sequence<int, Index...>);

/// Makes one route's sweep over `e`, whose gradient has elements `G` and lies at `seed_layout`.
template <class G, class E>
auto sweep_route(Recorder& recorder, const E& e, const Layout& seed_layout) {
  using Flat = Flattened<typename E::Tree>;
  using Graph = decltype(make_dag(typename Flat::Merged::Definitions{}));
  using N = Flat::Tree;
  constexpr int id = Graph::template first_id<Graph::size>;
  // Instantiating the scopes in order keeps the depth of instantiation that of one tree.
  using Scopes = decltype(list_scope_values<Graph>(std::make_integer_sequence<int, Graph::size>{}));
  using Values = Join<Scopes, typename Recomputed<Graph, N, id>::Definitions>;

  const PerAxis sizes = pad_sizes(e.sizes);
  const auto seed = make_term(Node<Leaf<G>, Computed<G>>{}, List<>{}, {{recorder.make_seed(seed_layout)}, {}});
  const ForwardNode<Graph, N, id> root{&recorder, {e.sources.data(), e.words.data(), sizes}};
  const auto entries = propagate_definitions<Graph, Graph::size>(
      recorder, propagate<find_varying_axes(typename E::Extents{})>(root, convert_term<typename N::Type>(seed), sizes));
  return BackwardStatement<id + node_count<N>, Values, Plain<decltype(entries)>>{};
}

/// The compiler's message names `Operation`.
template <class Operation, bool Ok>
auto require_gradient() {
  static_assert(Ok, "weft: this operation has no gradient; detach() its operands, or use apply_custom_gradient()");
}

/// A node for a value with elements `G`, or null in a `NoGradScope`.
template <class Device, class G>
Ref<GradientNode> make_gradient_node(int64_t element_count, const Where& where) {
  if (is_recording_paused) return {};
  return Ref(new GradientNode(memory_of(Device{}, where), element_count, sizeof(G), false, where));
}

/// Makes `node`, unless it is null, pass the part `layout` of its gradient back through `e`. Returns the value of `e`.
template <class Build, class G, class E>
auto record(const Ref<GradientNode>& node, [[maybe_unused]] Layout layout, const E& e, const Where& where) {
  if constexpr (!Differentiable<E>) {
    return detach(e);
  } else {
    const auto unchecked = prepare_to_save(e);
    using Statement = decltype(sweep_route<G>(std::declval<Recorder&>(), unchecked, layout));
    if constexpr (Statement::Missing::size > 0) {
      require_gradient<typename Nth<0, typename Statement::Missing>::Operation, false>();
      return detach(e);
    } else if constexpr (Statement::materializes) {
      return record<Build, G>(node, layout, rewrite<Materializing<typename E::device_type>>(e, where), where);
    } else {
      if (node && !e.deferred_error) {
        layout.origin *= int64_t{sizeof(G)};
        for (int64_t& stride : layout.strides) stride *= int64_t{sizeof(G)};
        for (Recorder recorder(Statement::node_count, where); recorder.start_route();) {
          sweep_route<G>(recorder, unchecked, layout);
          Statement::template record<typename E::device_type, Build>(recorder, *node);
        }
      }
      return detach(e);
    }
  }
}

/// `value`, whose contiguous gradient is that of `node`.
template <class E>
auto attach_gradient(E value, const Ref<GradientNode>& node) {
  using G = E::value_type;
  require_gradient<G, Floating<G>>();
  using Tree = Node<Map<math::Track<G>>, Computed<G>, typename E::Tree, Node<Position, int64_t>>;
  auto result = blank<typename E::device_type, G, typename E::Extents, Tree>();
  result.sizes = value.sizes;
  Appender out(result);
  out.tables(std::move(value));
  out.slot({{}, 0, Layout::contiguous(result.sizes, 1).stretchable(result.sizes), Ref<Attachment>(node.get())});
  return result;
}

/// `reshape(e)`, where `reshape` keeps the row-major order. The value stays lazy, but its gradient is stored, and then
/// passed through `e` by a statement of its own.
template <class E, class Reshape, class Build = ThisBuild>
auto track_flat(const E& e, const Reshape& reshape, const Where& where = {}) {
  using G = E::value_type;
  const auto node = make_gradient_node<typename E::device_type, G>(e.sizes.numel(), where);
  return attach_gradient(reshape(record<Build, G>(node, make_dense_layout(pad_sizes(e.sizes), 1), e, where)), node);
}

/// `e` as one `Track`, to which any view can be applied.
template <class E, class Build = ThisBuild>
auto isolate_gradient(const E& e, const Where& where = {}) {
  if constexpr (IsTrack<typename E::Tree>)
    return e;
  else
    return track_flat(e, [](auto value) { return value; }, where);
}

}  // namespace weft::detail
