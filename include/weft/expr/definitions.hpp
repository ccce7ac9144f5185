// The type of a DAG: a flat list of the shared nodes' trees, in topological order, which references index.
//
// Nested types would spell a node out at each use, which takes nvcc exponential time. Joining two lists merges the
// definitions of equal type. Equal types need not have equal values, so plan/link.hpp finds the instances by value.
#pragma once

#include "weft/expr/node.hpp"

namespace weft::detail {

/// The ordinal of a definition that no other expression can contain, and that is therefore never merged.
inline constexpr int sealed = -1;

/// A shared node's tree. `Ordinal` tells apart nodes of one type that are known to be different objects.
template <class N, int Ordinal>
struct Definition {
  using Tree = N;
  static constexpr int ordinal = Ordinal;
};

/// Gives its child, whose references index `Ds`. `Ambiguous` is as for `Outputs`.
template <bool Ambiguous, class... Ds>
struct Let : Kind<Role::none, NoParameters, feature::let> {
  using Definitions = List<Ds...>;
  static constexpr bool ambiguous = Ambiguous;
  static constexpr int count = sizeof...(Ds);

  /// The index of the definition with the tree `N` and this ordinal, or `count`.
  template <class N, int Ordinal>
  static constexpr int index_of = index_in<std::true_type>(
      List<std::bool_constant<std::same_as<N, typename Ds::Tree> && Ordinal == Ds::ordinal>...>{});

  /// An ordinal that no definition with the tree `N` has.
  template <class N>
  static constexpr int next_ordinal = largest<(std::same_as<N, typename Ds::Tree> ? Ds::ordinal + 1 : 0)...>;
};

// The next three templates build every list and tree that a `Let` holds. They spell their arguments out again from a
// pattern, because nvcc would otherwise retain and traverse all the expressions that led to them; see `blank`.

/// The list `L`, followed by the tree `N`.
template <class L, class N, int Ordinal>
struct AppendDefinition;
template <bool Ambiguous, class... Ds, class K, class T, class... Cs, int Ordinal>
struct AppendDefinition<Let<Ambiguous, Ds...>, Placed<K, T, 0, 0, Cs...>, Ordinal> {
  using type = Let<Ambiguous, Ds..., Definition<Placed<K, T, 0, 0, Cs...>, Ordinal>>;
};

template <class Parent, class Child>
struct AppendChild;
template <class K, class T, class... Cs, class ChildKind, class ChildType, class... Grandchildren>
struct AppendChild<Placed<K, T, 0, 0, Cs...>, Placed<ChildKind, ChildType, 0, 0, Grandchildren...>> {
  using type = Placed<K, T, 0, 0, Cs..., Placed<ChildKind, ChildType, 0, 0, Grandchildren...>>;
};

/// The tree `N` with the definitions `L` that it references.
template <class L, class N>
struct Close : std::type_identity<N> {};
template <bool Ambiguous, class D, class... Ds, class K, class T, class... Cs>
struct Close<Let<Ambiguous, D, Ds...>, Placed<K, T, 0, 0, Cs...>> {
  using type = Placed<Let<Ambiguous, D, Ds...>, T, 0, 0, Placed<K, T, 0, 0, Cs...>>;
};

/// The list `L`, which becomes ambiguous if `Ambiguous` is set.
template <class L, bool Ambiguous>
struct AddAmbiguity;
template <bool Was, class... Ds, bool Ambiguous>
struct AddAmbiguity<Let<Was, Ds...>, Ambiguous> {
  using type = Let<Was || Ambiguous, Ds...>;
};

/// A reference to the tree `N`, which is definition `Index`.
template <class N, int Index>
struct ReferenceTo;
template <class K, class T, class... Cs, int Index>
struct ReferenceTo<Placed<K, T, 0, 0, Cs...>, Index> {
  using N = Placed<K, T, 0, 0, Cs...>;
  static constexpr Role role = K::role == Role::reduction ? Role::result : Role::shared;
  static constexpr int level = N::level;
  static constexpr unsigned features =
      N::features | feature::reference | (role == Role::shared ? feature::shared_map : 0);
  using type = Placed<Reference<role, Index, level, features>, T, 0, 0>;
};

/// Applies `Rewrite<State, Child>` to each of the children `Pending`, passing the state from one to the next.
template <template <class, class> class Rewrite, class State, class Parent, class Pending>
struct RewriteChildren {
  using Merged = State;
  using Tree = Parent;
};

template <template <class, class> class Rewrite, class State, class Parent, class C, class... Rest>
struct RewriteChildren<Rewrite, State, Parent, List<C, Rest...>>
    : RewriteChildren<Rewrite, typename Rewrite<State, C>::Merged,
                      typename AppendChild<Parent, typename Rewrite<State, C>::Tree>::type, List<Rest...>> {};

/// `N` with each reference to definition k changed to the k-th of `Indices`.
template <class Indices, class N>
struct Renumber {
  using Merged = Indices;
  using Tree = N;
};

template <class Indices, class K, class T, class... Cs>
  requires((K::features & feature::let) == 0 && (Contains<Cs, feature::reference> || ...))
struct Renumber<Indices, Placed<K, T, 0, 0, Cs...>>
    : RewriteChildren<Renumber, Indices, Placed<K, T, 0, 0>, List<Cs...>> {};

template <int... Indices, Role R, int Index, int Level, unsigned Features, class T>
struct Renumber<std::integer_sequence<int, Indices...>, Placed<Reference<R, Index, Level, Features>, T, 0, 0>> {
  static constexpr int indices[sizeof...(Indices)] = {Indices...};
  using Merged = std::integer_sequence<int, Indices...>;
  using Tree = Placed<Reference<R, indices[Index], Level, Features>, T, 0, 0>;
};

/// The list `Into` with a definition of the tree `N`, and the index that it has there.
template <class Into, class N, int Ordinal,
          int Found = Ordinal == sealed ? Into::count : Into::template index_of<N, Ordinal>,
          bool IsNew = Found == Into::count>
struct Insert : AppendDefinition<Into, N, Ordinal> {
  static constexpr int index = Found;
};

template <class Into, class N, int Ordinal, int Found>
struct Insert<Into, N, Ordinal, Found, false> : AddAmbiguity<Into, true> {
  static constexpr int index = Found;
};

/// Inserts the definitions `From` one by one, and renumbers the tree `N` that references them. A `void` is skipped.
template <class Into, class From, class N, int... Indices>
struct Import {
  using Merged = Into;
  using Tree = Renumber<std::integer_sequence<int, Indices...>, N>::Tree;
};

template <class Into, class Body, int Ordinal, class... Rest, class N, int... Indices>
struct Import<Into, List<Definition<Body, Ordinal>, Rest...>, N, Indices...> {
  using Step = Insert<Into, typename Renumber<std::integer_sequence<int, Indices...>, Body>::Tree, Ordinal>;
  using Next = Import<typename Step::type, List<Rest...>, N, Indices..., Step::index>;
  using Merged = Next::Merged;
  using Tree = Next::Tree;
};

template <class Into, class... Rest, class N, int... Indices>
struct Import<Into, List<void, Rest...>, N, Indices...> : Import<Into, List<Rest...>, N, Indices..., -1> {};

/// Merges the definitions of each `Let` in `N` into the list `Into`. `Tree` is `N` with no `Let`, and has its tables.
template <class Into, class N>
struct Flatten {
  using Merged = Into;
  using Tree = N;
};

template <class Into, class K, class T, class... Cs>
  requires((K::features & feature::let) == 0 && (Contains<Cs, feature::let> || ...))
struct Flatten<Into, Placed<K, T, 0, 0, Cs...>> : RewriteChildren<Flatten, Into, Placed<K, T, 0, 0>, List<Cs...>> {};

template <class Into, bool Ambiguous, class... Ds, class T, class Child>
struct Flatten<Into, Placed<Let<Ambiguous, Ds...>, T, 0, 0, Child>> {
  using Imported = Import<typename AddAmbiguity<Into, Ambiguous>::type, List<Ds...>, Child>;
  using Merged = Flatten<typename Imported::Merged, typename Imported::Tree>::Merged;
  using Tree = Flatten<typename Imported::Merged, typename Imported::Tree>::Tree;
};

// The first list needs no renumbering, and neither does one that is the same again, unless it has sealed definitions.
template <bool Ambiguous, class... Ds, class T, class Child>
struct Flatten<Let<false>, Placed<Let<Ambiguous, Ds...>, T, 0, 0, Child>> : Flatten<Let<Ambiguous, Ds...>, Child> {};

template <bool Was, bool Ambiguous, class... Ds, class T, class Child>
  requires((Ds::ordinal != sealed) && ...)
struct Flatten<Let<Was, Ds...>, Placed<Let<Ambiguous, Ds...>, T, 0, 0, Child>> : Flatten<Let<true, Ds...>, Child> {};

template <class N>
struct Flattened : Flatten<Let<false>, N> {};

/// The tree of a view of `N`. A view edits the element-wise nodes outside reductions but not those inside, so it may
/// split one instance into two.
template <class N>
struct Viewed : std::type_identity<N> {};

template <class N>
  requires(N::level > 0 && Contains<N, feature::shared_map>)
struct Viewed<N>
    : Close<typename AddAmbiguity<typename Flattened<N>::Merged, true>::type, typename Flattened<N>::Tree> {};

}  // namespace weft::detail
