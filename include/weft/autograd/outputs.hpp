// Joins the adjoints that reach a statement's `Track` nodes into the outputs of one backward statement.
//
// The type does not say which of them have the same target, as in `x * x` and `x * y`. So an output sums every adjoint
// that could have its target, each behind a run-time flag.
#pragma once

#include "weft/autograd/accumulate.hpp"
#include "weft/autograd/sweep.hpp"

namespace weft::detail {

/// The outputs for one class of sinks. More targets than this repeat the statement, and more outputs lengthen its code.
inline constexpr int max_outputs_in_class = 6;

/// Whether two sinks can share an output. A sum has its own, as only then is it computed beside the other outputs.
template <class A, class B>
concept IsSameClass =
    A::id == B::id || (std::same_as<typename A::Target, typename B::Target> && A::axes == B::axes &&
                       !Is<typename A::Tree, Role::reduction> && !Is<typename B::Tree, Role::reduction>);

template <class... Sinks>
struct SinkClass {
  using First = Nth<0, List<Sinks...>>;
  using G = First::Target;
  using T = Computed<G>;
  static constexpr int size = sizeof...(Sinks);
  static constexpr int output_count = size < max_outputs_in_class ? size : max_outputs_in_class;
  static constexpr int rank = largest<std::bit_width(First::axes), 1>;  // an output is disabled by a size of 0
  static constexpr int ids[size] = {Sinks::id...};

  template <class S>
  using Shared = MaybeShared<typename S::Tree, List<>, get_label(S::id, Purpose::adjoint),
                             (size > 1 && S::Tree::Children::size > 0)>;
  using Definitions = Join<typename Shared<Sinks>::Definitions...>;

  template <class... Ns>
  static Node<Store<G, rank>, T, Node<Map<math::Add>, T, Node<Leaf<G>, T>, typename GatedSum<T, Ns...>::type>>
      store_sum(List<Ns...>);

  /// The k-th target cannot be that of an earlier sink than the k-th, so output k omits those.
  template <int... Output, int... Index>
  static auto list_outputs(std::integer_sequence<int, Output...>, std::integer_sequence<int, Index...>) {
    const auto store = []<int K>(std::integral_constant<int, K>) {
      return std::type_identity<decltype(store_sum(Join<Only<(Index >= K), typename Shared<Sinks>::Tree>...>{}))>{};
    };
    return List<typename decltype(store(std::integral_constant<int, Output>{}))::type...>{};
  }
  using Outputs =
      decltype(list_outputs(std::make_integer_sequence<int, output_count>{}, std::make_integer_sequence<int, size>{}));

  /// Shares the adjoints that several outputs read. Returns the number of statements that the targets need.
  static int prepare(Recorder& recorder) {
    const auto share = [&]<class S>(S) {
      Contribution& contribution = recorder.get_contribution(S::id);
      if constexpr (Shared<S>::Definitions::size > 0)
        contribution.adjoint = {{std::move(contribution.adjoint).share_map(contribution.sizes)}, {}};
    };
    (share(Sinks{}), ...);
    return static_cast<int>(ceil_div(std::ssize(recorder.group_by_target(ids)), output_count));
  }

  static void append_outputs(Recorder& recorder, int statement, std::vector<GradientOutput>& outputs) {
    static constexpr bool is_leaf[size] = {std::same_as<typename Sinks::Tree, Node<Leaf<G>, T>>...};
    recorder.append_outputs({ids, is_leaf, output_count, words_for<T>}, statement, outputs);
  }
};

template <class... Sinks>
SinkClass<Sinks...> make_sink_class(List<Sinks...>);

template <class Pending, class... Classes>
struct Classify : std::type_identity<List<Classes...>> {};
template <class First, class... Rest, class... Classes>
struct Classify<List<First, Rest...>, Classes...>
    : Classify<Join<Only<!IsSameClass<First, Rest>, Rest>...>, Classes...,
               decltype(make_sink_class(Join<List<First>, Only<IsSameClass<First, Rest>, Rest>...>{}))> {};

/// One output, as `execute` takes it; see `Write`. `N` may have definitions around its `Store`.
template <class N, int Rank>
struct OutputWrite {
  using Tree = N;
  static constexpr Aliasing aliasing = Aliasing::possible;
  static constexpr bool is_new = false;

  const GradientOutput* output;

  void append_to(const Source**& sources, Word*& words) const {
    for (int axis = 0; axis < Rank; ++axis) *words++ = output->target.sizes[axis];
    append_tables(output->tables, sources, words);
    *sources++ = &output->destination;
  }
};

template <class Device, class Build, class Definitions, class Root,
          class = std::make_index_sequence<Root::Children::size>>
struct CompiledBackward;

template <class Device, class Build, class Definitions, class... Stores, std::size_t... I>
struct CompiledBackward<Device, Build, Definitions, Node<Kind<>, bool, Stores...>, std::index_sequence<I...>> {
  template <class S, std::size_t Index>
  using WriteOf =
      OutputWrite<typename Close<std::conditional_t<Index == 0, Definitions, Let<false>>, S>::type, S::Kind::rank>;

  static void run(std::span<const GradientOutput> outputs, const Where& where) {
    execute<Device, Build>(where, {}, WriteOf<Stores, I>{&outputs[I]}...);
  }

  static std::optional<Where> find_writer(std::span<const GradientOutput> outputs) {
    Tables tables(WriteOf<Stores, I>{&outputs[I]}...);
    return find_operand_writer(tables.program());
  }

  static BackwardKernels get_kernels() {
    static constexpr std::array adders{&add_staged<Device, Build, Stored<Stores>>...};
    return {run, find_writer, adders.data()};
  }
};

template <class Entry>
concept IsLabelled = requires { Entry::label; };
template <class Entry>
concept IsMissingGradient = requires { typename Entry::Operation; };
template <class Entry>
concept IsGradientSink = Floating<typename Entry::Target>;

template <class... Stores>
Node<Kind<>, bool, Stores...> join_outputs(List<Stores...>);

/// The backward statement for a sweep's `Entries`. `Values` lists the forward statement's shared values.
template <int NodeCount, class Values, class Entries, class Classes = void>
struct BackwardStatement;

template <int NodeCount, class Values, class... Entries>
struct BackwardStatement<NodeCount, Values, List<Entries...>>
    : BackwardStatement<NodeCount, Values, Join<Only<IsLabelled<Entries>, Entries>...>,
                        typename Classify<Join<Only<IsGradientSink<Entries>, Entries>...>>::type> {
  using Missing = Join<Only<IsMissingGradient<Entries>, Entries>...>;
};

template <int NodeCount, class Values, class Adjoints, class... Classes>
struct BackwardStatement<NodeCount, Values, Adjoints, List<Classes...>> {
  using Linked =
      Linking<get_label(NodeCount, Purpose::value), decltype(join_outputs(Join<typename Classes::Outputs...>{})),
              Join<Values, Adjoints, typename Classes::Definitions...>>;

  static constexpr int node_count = NodeCount;
  /// Whether it reads the result of a product or a scan.
  static constexpr bool materializes = Linked::Tree::materializes;

  /// Adds the recorder's current route to `node`.
  template <class Device, class Build>
  static void record(Recorder& recorder, GradientNode& node) {
    using Compiled = CompiledBackward<Device, Build, typename Linked::Definitions, typename Linked::Tree>;
    int statement_count = 0;
    ((statement_count = std::max(statement_count, Classes::prepare(recorder))), ...);
    for (int statement = 0; statement < statement_count; ++statement) {
      std::vector<GradientOutput> outputs;
      (Classes::append_outputs(recorder, statement, outputs), ...);
      recorder.add_statement(node, Compiled::get_kernels(), std::move(outputs));
    }
  }
};

}  // namespace weft::detail
