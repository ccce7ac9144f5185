// The shape of an expression, as a type. A tree holds no values: its strided operands live in a table of slots, and its
// scalars, functors and sizes in a table of words.
#pragma once

#include "weft/core/element.hpp"
#include "weft/expr/parameters.hpp"

namespace weft::detail {

/// What a node's slot describes.
enum class Role : char {
  none,
  leaf,
  generated,
  position,
  reduction,   ///< a reduction, and its parent's read of the result
  result,      ///< a read of a shared reduction
  shared,      ///< a read of a shared element-wise expression
  definition,  ///< a shared element-wise expression
  output,
};

constexpr bool reads_result(Role role) { return role == Role::reduction || role == Role::result; }
constexpr bool is_reference(Role role) { return role == Role::result || role == Role::shared; }
constexpr bool is_scope(Role role) { return role == Role::reduction || role >= Role::definition; }

/// Bits that say what a subtree contains, including the shared nodes that it references.
namespace feature {

inline constexpr unsigned guard = 1, piecewise = 2, external_op = 4, gather = 8, generator = 16, index_reshape = 32;
inline constexpr unsigned reference = 64, shared_map = 128, let = 256, muted_guard = 1024;

/// It reads a `Variable`, and it does so through floating values only; see expr/tracking.hpp.
inline constexpr unsigned tracked = 2048, differentiable = 4096;

/// Two operands that are broadcast against each other make pairs. These bits stop at the nearest reduction. The upper
/// two bytes hold the axes along which only the one, and only the other, varies.
inline constexpr unsigned pair_result = 512, pairwise = pair_result | 0xffff0000;

constexpr unsigned encode_pair(unsigned slow_axes, unsigned fast_axes) { return slow_axes << 24 | fast_axes << 16; }
constexpr unsigned get_slow_axes(unsigned features) { return features >> 24; }
constexpr unsigned get_fast_axes(unsigned features) { return features >> 16 & 0xff; }

}  // namespace feature

/// A kind of node. Its words are the `Rank` sizes of its own space, last axis first, and then its parameters `P`.
template <Role R = Role::none, class P = NoParameters, unsigned Features = 0, int Rank = 0>
struct Kind {
  using Parameters = P;
  static constexpr Role role = R;
  static constexpr int rank = Rank;
  static constexpr int words = Rank + words_for<P>;
  static constexpr unsigned features = Features;
  /// The features of its children that it does not have.
  static constexpr unsigned hidden_features = R == Role::reduction ? feature::pairwise : 0;
  static constexpr int level = R == Role::reduction;
  static constexpr bool faults = false;
  static constexpr bool indirect = false;    ///< whether an index moves some slots
  static constexpr bool rearranges = false;  ///< whether an operand is read at other indices than the node's own
  static constexpr bool materialized = false;
};

/// Elements of type `T` in memory.
template <class T>
struct Leaf : Kind<Role::leaf> {
  using Stored = T;
};

/// A leaf that an external op computes before the statement runs; see expr/external_op.hpp. `Tag` identifies the kind
/// of op.
template <class T, class Tag>
struct Materialized : Leaf<T> {
  static constexpr bool materialized = true;
  static constexpr unsigned features = feature::external_op;
};

/// Elements that lie in no memory: `G` computes each 16-byte block of them from its address.
template <class G>
struct Generated : Kind<Role::generated, G, feature::generator> {
  using Generator = G;
};

/// A leaf whose address is its value: the source of `arange`, `argmax` and faults' positions.
struct Position : Kind<Role::position> {};

/// Whether a position is in range.
struct BoundsPredicate : Kind<Role::position, BoundsParameters> {};

template <class T>
struct Constant : Kind<Role::none, T> {};

/// Applies `Op` to its children.
template <class Op>
struct Map : Kind<Role::none, Op> {
  using Operation = Op;
};

/// Children: a condition and two sides. Only the side taken can fault.
struct Select : Kind<> {};

/// Children: a bounds predicate, and the operands where it is true and false. Neither has elements in the other's
/// range.
struct Piecewise : Kind<Role::none, NoParameters, feature::piecewise> {
  static constexpr bool rearranges = true;
};

/// Children: a value and its position. Gives the value, and reports a fault unless `R` holds for it.
template <class R>
struct Guard : Kind<Role::none, R, feature::guard> {
  using Rule = R;
  static constexpr bool faults = true;
};

/// Gives its child's value, and discards its faults; see expr/split_faults.hpp.
struct Muted : Kind<Role::none, NoParameters, feature::muted_guard> {
  static constexpr unsigned hidden_features = feature::guard;
};

/// Gives its child's first fault, as a `FaultValue`.
struct Collected : Muted {};

/// Children: a value and a `FaultValue`. Gives the value, and reports the fault if there is one.
struct Reported : Kind<Role::none, NoParameters, feature::guard> {};

/// Children: an index, and an operand that reads `ReadCount` slots. Gives the operand moved by the index along an axis
/// that the result lacks, or 0 if the index is out of range.
template <int ReadCount>
struct Gather : Kind<Role::none, GatherParameters<ReadCount>, feature::gather> {
  static constexpr bool indirect = true;
  static constexpr bool rearranges = true;
};

/// Children: a flat position over `AxisCount` axes that the result lacks, and an operand that reads `ReadCount` slots.
template <int ReadCount, int AxisCount>
struct IndexReshape : Kind<Role::none, ReshapeParameters<ReadCount, AxisCount>, feature::index_reshape> {
  static constexpr bool rearranges = true;
  static constexpr int axis_count = AxisCount;
};

/// A node with a space of its own, which its children's slots are laid out in.
template <Role R, int Rank, unsigned Axes, class P = NoParameters>
struct Scope : Kind<R, P, 0, Rank> {
  static constexpr unsigned axes = Axes;  ///< bit k: the axis k from the end is reduced
};

/// Children: `Operands`, and an epilogue that turns their `ReducedValue` into the result, once for each row. To
/// its parent it is a leaf, whose slot lays out the contiguous result. With `OverPairs`, the result has an element for
/// each pair of rows of two operands.
template <class R, int Rank, unsigned Axes, bool OverPairs = false>
struct Reduce : Scope<Role::reduction, Rank, Axes, R> {
  using Reducer = R;
  static constexpr unsigned features = OverPairs ? feature::pair_result : 0;
};

struct Operands : Kind<> {};
struct ReducedValue : Kind<> {};

/// Writes its child to a destination.
template <class T, int Rank>
struct Store : Scope<Role::output, Rank, 0> {
  using Stored = T;
};

/// What a scatter does when an element is there already.
enum class Collision : char { replace, add };

/// Children: a value and an index. Writes the value at the index along an axis that its space lacks, unless that is out
/// of range.
template <class T, int Rank, Collision How>
struct Scatter : Scope<Role::output, Rank, 0, ScatterParameters> {
  using Stored = T;
  static constexpr Collision collision = How;
  static constexpr unsigned features = feature::gather;
  static constexpr bool indirect = true;
};

/// Passes on its child, which varies only along `Axes` (bit k is the axis k from the end). It marks the operands of a
/// pairwise expression for tiling. A later view may invalidate it, so the planner checks it against the strides.
template <unsigned Axes, unsigned Features>
struct BroadcastHint : Kind<Role::none, NoParameters, Features> {
  static constexpr unsigned varying_axes = Axes;
};

/// Reads the shared node `Index` of the enclosing `Let` or statement; see expr/definitions.hpp.
template <Role R, int Index, int Level, unsigned Features>
struct Reference : Kind<R, NoParameters, Features> {
  static constexpr int index = Index;
  static constexpr int level = Level;
};

/// A shared element-wise expression in a statement. Its slot has no elements, and holds its sizes in place of strides.
struct Define : Kind<Role::definition> {};

/// The root of a statement. Its children are the shared nodes, in topological order, and then the stores. If it is
/// `Ambiguous`, a shared node's type may stand for several instances with different values.
template <bool Ambiguous>
struct Outputs : Kind<> {
  static constexpr bool ambiguous = Ambiguous;
};

/// A subtree's slots come before its root's; its words come after.
template <class K, class T, int Slot, int FirstWord, class... Cs>
struct Placed {
  using Kind = K;
  using Type = T;
  using Children = List<Cs...>;

  static constexpr int slot = Slot;
  static constexpr int word = FirstWord;
  static constexpr int slots = (K::role != Role::none) + (0 + ... + Cs::slots);
  static constexpr int words = K::words + (0 + ... + Cs::words);
  /// The depth of nested reductions: the number of passes that come before this node's value.
  static constexpr int level = K::level + largest<Cs::level...>;
  static constexpr unsigned hidden_features = K::hidden_features | (Inexact<T> ? 0 : feature::differentiable);
  static constexpr unsigned features = K::features | ((0U | ... | Cs::features) & ~hidden_features);
  static constexpr bool faults = (features & feature::guard) != 0;
  static constexpr bool has_piecewise = (features & feature::piecewise) != 0;
  static constexpr bool materializes = (features & feature::external_op) != 0;
  static constexpr bool gathers = (features & feature::gather) != 0;
};

template <class N, unsigned Features>
concept Contains = (N::features & Features) != 0;

/// A node whose slot and word offsets are not assigned yet.
template <class K, class T, class... Children>
using Node = Placed<K, T, 0, 0, Children...>;

template <class T>
using Scalar = Node<Constant<T>, T>;

template <class N, int Slot, int FirstWord, class = std::make_index_sequence<N::Children::size>>
struct Placement;

/// `N` with its slots and words numbered.
template <class N, int Slot = 0, int FirstWord = 0>
using Place = Placement<N, Slot, FirstWord>::type;

template <class K, class T, int S, int W, class... Cs, int Slot, int FirstWord, std::size_t... I>
struct Placement<Placed<K, T, S, W, Cs...>, Slot, FirstWord, std::index_sequence<I...>> {
  using type = Placed<K, T, Slot + (0 + ... + Cs::slots), FirstWord,
                      typename Placement<Cs, Slot + sum_before<Cs::slots...>(I),
                                         FirstWord + K::words + sum_before<Cs::words...>(I)>::type...>;
};

template <class N, Role R>
concept Is = N::Kind::role == R;

template <class N>
concept ReadsResult = reads_result(N::Kind::role);

template <class N>
concept IsReference = is_reference(N::Kind::role);

template <class N, class = typename N::Children>
struct Search;

template <class N, class... Cs>
struct Search<N, List<Cs...>> {
  using Slots = Join<typename Search<Cs>::Slots..., Only<!Is<N, Role::none>, N>>;
  using Guards = Join<typename Search<Cs>::Guards..., Only<N::Kind::faults, N>>;
  using Below = Join<typename Search<Cs>::Nearest...>;
  using Nearest = std::conditional_t<Is<N, Role::none>, Below, List<N>>;
  /// The widest value below, short of other reductions' insides.
  static constexpr int widest =
      largest<sizeof(PartOf<typename N::Type>),
              (Is<Cs, Role::reduction> ? int{sizeof(PartOf<typename Cs::Type>)} : Search<Cs>::widest)...>;
};

/// Every node of `N` that has a slot, in slot order.
template <class N>
using SlotsOf = Search<N>::Slots;

/// The slots that evaluating `N`'s children reads.
template <class N>
using ReadsOf = Search<N>::Below;

template <Role R, class... Ns>
WEFT_FN Join<Only<Is<Ns, R>, Ns>...> with_role(List<Ns...>);

template <Role R, class Nodes>
using NodesWith = decltype(with_role<R>(Nodes{}));

template <Role R, class N>
using AllOf = NodesWith<R, SlotsOf<N>>;

/// Whether a tree computes some of its elements from their indices, as random numbers are.
template <class N>
inline constexpr bool generates = Contains<N, feature::generator>;

template <class Root>
using OutputsOf = NodesWith<Role::output, typename Root::Children>;

template <class Root, class N>
struct Referenced : std::type_identity<N> {};
template <class Root, IsReference N>
struct Referenced<Root, N> : NthOf<N::Kind::index, typename Root::Children> {};

/// The node that computes what the slot `N` reads: `N` itself, unless it is a reference.
template <class Root, class N>
using TargetOf = Referenced<Root, N>::type;

template <class N>
struct StoredOf : std::type_identity<typename N::Type> {};
template <class N>
  requires requires { typename N::Kind::Stored; }
struct StoredOf<N> : std::type_identity<typename N::Kind::Stored> {};

/// The type of a slot's elements in memory.
template <class N>
using Stored = StoredOf<N>::type;

/// The element types that indices usually have.
template <class T>
concept IsIndexType = OneOf<T, int32_t, int64_t>;

template <class N>
inline constexpr int first_slot = N::slot + !Is<N, Role::none> - N::slots;

/// The index of `Slot` among the slots that the operand of the gather or index reshape `N` reads.
template <class N, class Slot>
inline constexpr int read_index = index_in<Slot>(typename Search<Nth<1, typename N::Children>>::Nearest{});

/// A reduction of no axes whose reducer `selects` one of its values, and that therefore only stores its operand.
template <class N>
concept IsStoredMap = Is<N, Role::reduction> && N::Kind::axes == 0 && N::Kind::Reducer::selects;

/// Whether the reduction `R` has an axis that it does not reduce.
template <class R>
inline constexpr bool keeps_axes = R::Kind::axes != (1U << R::Kind::rank) - 1;

template <class N>
using OperandsOf = Nth<0, typename N::Children>;
template <class N>
using FirstOperand = Nth<0, typename OperandsOf<N>::Children>;
template <class N>
using EpilogueOf = Nth<1, typename N::Children>;

}  // namespace weft::detail
