// Describes a reduction over pairs as a loop nest that can be tiled like a matrix multiplication.
//
// The nest has rows i and columns j. Each *inner* reduction runs over its own features for each pair, and reads only
// operands that depend on i or on j, which are staged and reused. An optional *outer* reduction runs over j, and may
// keep a short feature axis of its own, as the components of a force. With none, the one inner result is stored.
#pragma once

#include <optional>

#include "weft/plan/program.hpp"

namespace weft::detail {

/// Bits for the axes of the nest along which something may vary.
inline constexpr unsigned along_rows = 1, along_columns = 2, along_features = 4;

/// The features of an outer reduction that one pass over the pairs serves. More would repeat fewer inner reductions,
/// but waste work on short axes.
inline constexpr int outer_feature_tile = 4;

/// The hinted subtree `N`, which is evaluated once for each row or each column, and feature.
template <class N, unsigned Axes>
struct StagedOperand {
  using Node = N;
  using Type = N::Type;
  static constexpr unsigned axes = Axes;
  static constexpr bool is_row = (Axes & along_rows) != 0, has_features = (Axes & along_features) != 0;
};

template <class N>
concept IsHint = requires { N::Kind::varying_axes; };

/// A hinted subtree that contains no pairs itself.
template <class N>
concept IsOperandHint = IsHint<N> && !Contains<Nth<0, typename N::Children>, feature::pairwise>;

template <class N>
concept IsPairResult = ReadsResult<N> && Contains<N, feature::pair_result>;

template <class Unique, class Pending>
struct Deduplicate : std::type_identity<Unique> {};
template <class... Us, class T, class... Ts>
struct Deduplicate<List<Us...>, List<T, Ts...>>
    : Deduplicate<Join<List<Us...>, Only<!OneOf<T, Us...>, T>>, List<Ts...>> {};

template <class... Lists>
using Union = Deduplicate<List<>, Join<Lists...>>::type;

/// Searches `N` and the shared element-wise nodes that it reads, short of reductions.
template <class Root, class N,
          class Children = std::conditional_t<Is<N, Role::shared>, List<TargetOf<Root, N>>,
                                              std::conditional_t<ReadsResult<N>, List<>, typename N::Children>>>
struct PairSearch;

template <class Root, class N, class... Cs>
struct PairSearch<Root, N, List<Cs...>> {
  static constexpr bool is_read = !Is<N, Role::none> && sizeof...(Cs) == 0;
  /// The nodes, with a shared one counted at each use.
  static constexpr int size = [] {
    const int count = (1 + ... + PairSearch<Root, Cs>::size);
    return count < 1 << 16 ? count : 1 << 16;
  }();
  using Reads = Union<typename PairSearch<Root, Cs>::Reads..., Only<is_read, N>>;
  /// The hints, and the slots that are under no operand's hint.
  using Items = std::conditional_t<IsOperandHint<N>, List<N>,
                                   Union<typename PairSearch<Root, Cs>::Items..., Only<is_read || IsHint<N>, N>>>;
};

template <class N>
consteval unsigned get_hinted_axes() {
  if constexpr (IsHint<N>)
    return N::Kind::varying_axes;
  else
    return ~0U;
}

constexpr unsigned get_lowest_bit(unsigned bits) { return bits & -bits; }

/// How the reduction `R` reads its operands, given `Axes::classify(varying_axes)`. That gives 0 for an operand that
/// depends on both i and j.
template <class Root, class R, class Axes, class Items = PairSearch<Root, OperandsOf<R>>::Items>
struct PairScope;

template <class Root, class R, class Axes, class... Items>
struct PairScope<Root, R, Axes, List<Items...>> {
  template <class N>
  static constexpr unsigned axes_of = IsOperandHint<N> ? Axes::classify(get_hinted_axes<N>()) : 0;

  using Reduction = R;
  using Operands = Join<Only<axes_of<Items> != 0, StagedOperand<Items, axes_of<Items>>>...>;
  template <class N>
    requires(OneOf<N, Items...> && axes_of<N> != 0)
  using OperandFor = StagedOperand<N, axes_of<N>>;
  /// Those that are read for each pair.
  using Others =
      Join<Only<axes_of<Items> == 0 && (IsOperandHint<Items> || !IsHint<Items>) && !IsPairResult<Items>, Items>...>;
  using Reads = PairSearch<Root, OperandsOf<R>>::Reads;
  static constexpr bool reads_pair_results = (IsPairResult<Items> || ...);
  static constexpr int staged_bytes = (0 + ... + (axes_of<Items> != 0 ? sizeof(typename Items::Type) : 0));
  static constexpr bool is_supported = !Complex<math::ReducedLane<R>> && !Complex<typename R::Type> &&
                                       !(Complex<typename Items::Type> || ...) &&
                                       PairSearch<Root, OperandsOf<R>>::size <= 256;
};

/// The faster group of an inner reduction's paired axes are the columns, unless it is `Transposed`.
template <class R, bool Transposed>
struct InnerAxes {
  static constexpr unsigned classify(unsigned varying) {
    const bool slow = (varying & feature::get_slow_axes(OperandsOf<R>::features) & ~R::Kind::axes) != 0;
    const bool fast = (varying & feature::get_fast_axes(OperandsOf<R>::features) & ~R::Kind::axes) != 0;
    return slow && fast ? 0 : along_features | (fast != Transposed ? along_columns : along_rows);
  }
};

/// Guesses the axes of an outer reduction from its hints: of each kind the fastest, since batch axes come first.
template <class Root, class R, class Items = PairSearch<Root, OperandsOf<R>>::Items>
struct OuterAxes;

template <class Root, class R, class... Items>
struct OuterAxes<Root, R, List<Items...>> {
  using Inner = Union<Only<IsPairResult<Items>, TargetOf<Root, Items>>...>;

  static constexpr unsigned features = OperandsOf<R>::features, all = get_hinted_axes<FirstOperand<R>>();
  /// The axes along which the inner results are broadcast.
  static constexpr unsigned feature_axes =
      all & ~(~0U & ... & (IsHint<Items> && Contains<Items, feature::pair_result> ? get_hinted_axes<Items>() : ~0U));
  static constexpr unsigned paired = Inner::size > 0
                                         ? all & ~feature_axes
                                         : feature::get_slow_axes(features) | feature::get_fast_axes(features);
  static constexpr unsigned column = get_lowest_bit(paired & R::Kind::axes), kept = paired & ~R::Kind::axes;
  static constexpr unsigned row = get_lowest_bit(kept != 0 ? kept : paired & ~column);

  static constexpr unsigned classify(unsigned varying) {
    if ((varying & row) != 0 && (varying & column) != 0) return 0;
    return ((varying & column) != 0 ? along_columns : along_rows) |
           ((varying & feature_axes) != 0 ? along_features : 0);
  }
};

template <class... Ns>
consteval bool reads_memory(List<Ns...>) {
  return (!Is<Ns, Role::position> || ...);
}

template <class Root, class R, class Inner, bool Stores>
struct NestOf;

template <class Root, class R, class... Inner>
struct NestOf<Root, R, List<Inner...>, false> {
  using Axes = OuterAxes<Root, R>;
  using Reduction = R;
  template <class InnerReduction>
  using ScopeOf = PairScope<Root, InnerReduction, InnerAxes<InnerReduction, (Axes::column > Axes::row)>>;
  using InnerScopes = List<ScopeOf<Inner>...>;
  using Outer = PairScope<Root, R, Axes>;
  using Scopes = Join<InnerScopes, List<Outer>>;
  static constexpr bool reduces_columns = true, has_features = Axes::feature_axes != 0;
  // An operand as large as the pairs bounds a single reduction's speed, whatever the tiling.
  static constexpr bool has_pattern =
      Axes::row != 0 && Axes::column != 0 && (sizeof...(Inner) > 0 || !reads_memory(typename Outer::Others{}));
};

template <class Root, class R, class Inner>
struct NestOf<Root, R, Inner, true> {
  using Reduction = R;
  using InnerScopes = List<PairScope<Root, R, InnerAxes<R, false>>>;
  using Scopes = InnerScopes;
  static constexpr bool reduces_columns = false, has_features = false, has_pattern = true;
};

/// The loop nest for `R`. `Scopes` are its inner reductions, and last the outer one, if it `reduces_columns`.
template <class Root, class R>
struct PairwiseNest : NestOf<Root, R, typename OuterAxes<Root, R>::Inner, Contains<R, feature::pair_result>> {};

template <class... Inner, class... Scopes>
consteval bool supports_scopes(List<Inner...>, List<Scopes...>) {
  constexpr int max_staged_bytes = 64;  // for one row and column, so that a tile of every operand fits on chip
  return (Scopes::is_supported && ...) &&
         ((!reads_memory(typename Inner::Others{}) && !Inner::reads_pair_results) && ...) && sizeof...(Inner) <= 3 &&
         (0 + ... + Scopes::staged_bytes) <= max_staged_bytes;
}

/// Whether a tiled kernel is compiled for the reduction `R`.
template <class Root, class R>
concept HasTiledKernel =
    Contains<OperandsOf<R>, feature::pairwise> &&
    !Contains<R, feature::guard | feature::muted_guard | feature::piecewise | feature::gather | feature::generator |
                     feature::index_reshape> &&
    PairwiseNest<Root, R>::has_pattern &&
    supports_scopes(typename PairwiseNest<Root, R>::InnerScopes{}, typename PairwiseNest<Root, R>::Scopes{});

template <class Root, class... Rs>
Join<Only<HasTiledKernel<Root, Rs>, Rs>...> filter_tiled(List<Rs...>);

template <class Root>
using TiledReductions = decltype(filter_tiled<Root>(AllOf<Role::reduction, Root>{}));

/// A slot that a nest reads.
struct PairwiseRead {
  int scope, slot;
  unsigned axes;  ///< along which it may vary
};

/// A PairwiseNest as data for the planner.
struct PairwiseInfo {
  int reduction;
  bool reduces_columns, has_features;
  std::span<const PairwiseRead> reads;  ///< those of each scope in turn
  const PairwiseInfo* next;
};

template <class Root, class N, class... Operands>
consteval unsigned find_allowed_axes(List<Operands...>) {
  [[maybe_unused]] constexpr auto contains = []<class Reads>(Reads reads) { return index_in<N>(reads) < Reads::size; };
  constexpr unsigned all = along_rows | along_columns | (IsPairResult<N> ? 0 : along_features);
  return (all & ... & (contains(typename PairSearch<Root, typename Operands::Node>::Reads{}) ? Operands::axes : all));
}

template <class Root, class Scope, class... Ns>
constexpr void append_reads(PairwiseRead*& out, List<Ns...>) {
  ((*out++ = {Scope::Reduction::slot, Ns::slot, find_allowed_axes<Root, Ns>(typename Scope::Operands{})}), ...);
}

template <class Root, class... Scopes>
consteval auto describe_reads(List<Scopes...>) {
  std::array<PairwiseRead, (0 + ... + Scopes::Reads::size)> reads{};
  PairwiseRead* out = reads.data();
  (append_reads<Root, Scopes>(out, typename Scopes::Reads{}), ...);
  return reads;
}

template <class Root, class R>
inline constexpr auto pairwise_reads = describe_reads<Root>(typename PairwiseNest<Root, R>::Scopes{});

/// The index, in `pairwise_reads` and `PairwisePlan::reads`, of the slot `N` in one of `Scopes`.
template <class Scope, class N, class... Scopes>
consteval int find_read_index(List<Scopes...> scopes) {
  return sum_before<Scopes::Reads::size...>(index_in<Scope>(scopes)) + index_in<N>(typename Scope::Reads{});
}

template <class Root, class Reductions>
struct PairwiseInfos {
  static constexpr const PairwiseInfo* first = nullptr;
};

template <class Root, class R, class... Rest>
struct PairwiseInfos<Root, List<R, Rest...>> {
  static constexpr PairwiseInfo info{R::slot, PairwiseNest<Root, R>::reduces_columns,
                                     PairwiseNest<Root, R>::has_features, pairwise_reads<Root, R>,
                                     PairwiseInfos<Root, List<Rest...>>::first};
  static constexpr const PairwiseInfo* first = &info;
};

template <class Root>
constexpr const PairwiseInfo* find_pairwise_infos() {
  return PairwiseInfos<Root, TiledReductions<Root>>::first;
}

/// The most axes that a nest may have besides its rows, columns and features.
inline constexpr int max_batch_rank = 3;

/// An affine map from a nest's indices to an address.
struct TileStrides {
  int64_t origin, row, column, feature;
  int64_t batch[max_batch_rank];

  /// The origin for the batch with these coordinates.
  [[nodiscard]] WEFT_FN WEFT_INLINE int64_t get_origin(const int64_t (&coordinates)[max_batch_rank]) const {
    int64_t address = origin;
    WEFT_UNROLL
    for (int axis = 0; axis < max_batch_rank; ++axis) address += coordinates[axis] * batch[axis];
    return address;
  }
};

struct TileRead {
  int slot;
  int stored;  ///< the reduction whose buffer it reads, or -1; its strides count elements until that is allocated
  TileStrides strides;
};

struct PairwiseSizes {
  int64_t rows, columns, features;  ///< `features` are those of the outer reduction
  int64_t batch[max_batch_rank];
  int inner_features[3];

  [[nodiscard]] int64_t get_batch_count() const { return batch[0] * batch[1] * batch[2]; }
};

/// A nest with the sizes and strides of one statement.
struct PairwisePlan {
  int reduction;  ///< its slot in the statement's type
  PairwiseSizes sizes;
  std::vector<TileRead> reads;
  std::vector<Word> words;  ///< laid out as in the statement's type

  /// In elements. If the nest `reduces_columns`, this indexes partial states: `partial_count` sets of `result_count`.
  TileStrides result;
  int64_t result_count, partial_count;
  int64_t buffer = 0;  ///< the address of the contiguous result
};

const PairwiseInfo* find_pairwise_info(const Program& program, int reduction);

/// Nothing, unless the part `box` of a reduction has the pattern that its type suggests, and is large enough to tile.
std::optional<PairwisePlan> plan_pairwise(const Program& program, int reduction, const Box& box);

namespace math {

template <class N>
concept IsProduct = N::Kind::Operation::is_product && std::floating_point<typename N::Type>;

/// `accumulate`, but a sum of products takes one FMA for each term.
template <class R, class State, class At, class Mask>
WEFT_FN WEFT_INLINE State accumulate_fused(const State& state, const At& at, const Mask& live) {
  using Term = Nth<0, typename FirstOperand<R>::Children>;  // below the hint for the reduction's space
  if constexpr (requires { requires R::Kind::Reducer::is_sum && IsProduct<Term>; }) {
    const State first = evaluate(Nth<0, typename Term::Children>{}, at, live);
    if constexpr (Term::Children::size == 1)
      return multiply_add(first, first, state);
    else
      return multiply_add<State>(first, evaluate(Nth<1, typename Term::Children>{}, at, live), state);
  } else {
    return accumulate<R>(state, typename OperandsOf<R>::Children{}, at, live);
  }
}

}  // namespace math
}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/plan/impl/pairwise.hpp"
#endif
