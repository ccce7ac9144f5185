// Reading at positions that are themselves tensors, and checking values. A failure is thrown from the statement that
// evaluates these, and names the line that built them.
#pragma once

#include "weft/expr/gather.hpp"
#include "weft/ops/arithmetic.hpp"
#include "weft/ops/choice.hpp"
#include "weft/ops/generators.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/views.hpp"

namespace weft {
namespace detail {

/// How an operand's axes and an index tensor's lie in the space that a lookup or a scatter runs over.
template <class SpaceExtents, int OperandRank, int IndexRank>
struct Lookup {
  using Extents = SpaceExtents;
  static constexpr int rank = Extents::size;

  Remap<OperandRank, rank> operand;
  Remap<IndexRank, rank> indices;
};

template <class E, int Axis, class I>
struct PiecewiseBuilder {
  template <int K>
  using At = Nth<(K < Axis             ? K
                  : K < Axis + I::size ? E::size + K - Axis
                                       : K - I::size + 1),
                 Join<E, I>>;
};

/// The indices' axes stand in for one of the operand's.
template <int Axis, class E, class I>
auto splice_axes(const E& e, const I& indices, const Where& where) {
  using Extents = EachAxis<E::rank - 1 + I::rank, PiecewiseBuilder<typename E::Extents, Axis, typename I::Extents>>;
  Lookup<Extents, E::rank, I::rank> lookup;
  auto& shape = lookup.operand.shape;
  for (int axis = 0; const int64_t size : e.shape(where)) {
    if (axis != Axis) shape[lookup.operand.axes[axis].follows = axis < Axis ? axis : axis + I::rank - 1] = size;
    ++axis;
  }
  for (int axis = 0; const int64_t size : indices.shape(where)) {
    shape[lookup.indices.axes[axis].follows = Axis + axis] = size;
    ++axis;
  }
  lookup.indices.shape = checked(shape, where);
  return lookup;
}

template <class Extents, int Axis>
struct Collapsing {
  template <int K>
  using At = std::conditional_t<K == Axis, Fixed<1>, Nth<K, Extents>>;
};

template <class E, int Axis, class I>
using AlongExtents = Broadcast<EachAxis<E::rank, Collapsing<typename E::Extents, Axis>>, typename I::Extents>;

/// Whether `I` can index `E` along an axis. If not, `refuse_along` says why.
template <class E, int Axis, class I>
concept IndexesAlong =
    HasAxes<E, Axis> && Indexes<E, I> && E::rank == I::rank && consistent(AlongExtents<E, axis_of<Axis, E::rank>, I>{});

template <class E, int Axis, class I>
auto refuse_along() {
  if constexpr (!Indexes<E, I>) {
    return refuse_indices<E, I>();
  } else if constexpr (!HasAxes<E, Axis>) {
    return refuse_axes<E, Axis>();
  } else {
    rule::rank_matches<E::rank == I::rank>();
    rule::extents_agree<E::rank != I::rank || IndexesAlong<E, Axis, I>>();
    return Invalid{};
  }
}

[[noreturn]] void throw_index_shape_error(const char* operation, Sizes index_shape, Sizes shape, int axis,
                                          const Where& where);

/// The indices have the operand's rank, and broadcast with it on every axis but one.
template <int Axis, class E, class I>
auto align_axes(const char* operation, const E& e, const I& indices, const Where& where) {
  Lookup<AlongExtents<E, Axis, I>, E::rank, I::rank> lookup{unchanged(e, where), unchanged(indices, where)};
  auto others = lookup.operand.shape;
  others[Axis] = 1;
  auto shape = lookup.indices.shape;
  if (!broadcast_into(&shape[0] + E::rank, others))
    throw_index_shape_error(operation, indices.shape(where), e.shape(where), Axis, where);
  for (int axis = 0; axis < E::rank; ++axis) {
    if (others[axis] == 1) lookup.operand.axes[axis].follows = -1;
  }
  lookup.operand.shape = lookup.indices.shape = checked(shape, where);
  return lookup;
}

template <int Axis, class E, class I, class L>
auto look_up(const char* operation, const E& e, const I& indices, const L& lookup, const Where& where) {
  auto index = checked_indices(indices, operation, Axis, e.shape(where)[Axis], where);
  auto spread_index = std::move(index).template remapped<Unknown<L::rank>>(lookup.indices);
  if constexpr (Differentiable<E>)
    return track_gather(e.expr(), std::integral_constant<int, Axis>{}, lookup, spread_index, where);
  else
    return gather<typename L::Extents>(e.expr(), Axis, lookup.operand, std::move(spread_index));
}

template <int Axis, class E, class I>
auto look_up_along(const char* operation, const E& e, const I& indices, const Where& where) {
  if constexpr (!IndexesAlong<E, Axis, I>) {
    return refuse_along<E, Axis, I>();
  } else {
    constexpr int axis = axis_in<E, Axis>;
    return look_up<axis>(operation, e, indices, align_axes<axis>(operation, e, indices, where), where);
  }
}

/// The logit of each row's label.
template <class X, class Labels>
auto select_labelled_logits(const X& logits, const Labels& labels, const Where& where) {
  constexpr const char* operation = "cross_entropy";
  const auto indices = unsqueeze<-1>(labels, where);
  if constexpr (Differentiable<X> && IndexesAlong<X, -1, Plain<decltype(indices)>>) {
    // The gradient of a masked sum fuses with that of the softmax. A lookup's would be a scatter.
    static_cast<void>(align_axes<X::rank - 1>(operation, logits, indices, where));
    const int64_t class_count = logits.shape(where)[-1];
    const auto label = checked_indices(indices, operation, X::rank - 1, class_count, where);
    const auto classes = positions<typename X::device_type>(Shape{class_count});
    return sum<-1>(weft::where(label == classes, logits, 0), DropDims{}, where);
  } else {
    return squeeze<-1>(look_up_along<-1>(operation, logits, indices, where), where);
  }
}

namespace math {

/// Subtracts the label's logit from the maximum first, which cancels an offset that all logits share.
struct NegativeLogLikelihood : Arithmetic {
  template <class V, class Pair>
  WEFT_FN WEFT_INLINE V operator()(const V& logit, const Pair& log_sum_exp_terms) const {
    return (log_sum_exp_terms.re - logit) + log_sum_exp_terms.im;
  }
};

struct IsTrue {
  Where where;

  template <class V>
  WEFT_FN WEFT_INLINE auto holds(const V& condition) const {
    return convert<bool>(condition);
  }

  void raise(const Where& statement, const Fault& fault, const char* message) const;
};

}  // namespace math
}  // namespace detail

/// The slices of `e` at `indices`, whose axes replace `Axis`.
template <int Axis = 0, Expression E, Expression I>
auto take(const E& e, const I& indices, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Indexes<E, I>) {
    return detail::refuse_indices<E, I>();
  } else if constexpr (!detail::HasAxes<E, Axis>) {
    return detail::refuse_axes<E, Axis>();
  } else {
    constexpr int axis = detail::axis_in<E, Axis>;
    return detail::look_up<axis>("take", e, indices, detail::splice_axes<axis>(e, indices, where), where);
  }
}

/// For each element of `indices`, the element of `e` at the same coordinates, with that index as its `Axis` coordinate.
template <int Axis, Expression E, Expression I>
auto take_along(const E& e, const I& indices, detail::Where where = detail::Where::current()) {
  return detail::look_up_along<Axis>("take_along", e, indices, where);
}

/// Adds a last axis of `count` elements, which is true only at each index.
template <Expression I>
auto one_hot(const I& indices, detail::Located count) {
  if constexpr (!detail::Indexes<I, I>) {
    return detail::refuse_indices<I, I>();
  } else {
    const auto classes = arange<typename I::device_type>(count);
    return unsqueeze<-1>(detail::checked_indices(indices, "one_hot", I::rank, count.value, count.where), count.where) ==
           classes;
  }
}

/// The loss of each row of `logits`, whose last axis holds the classes.
template <Expression X, Expression Labels>
auto cross_entropy(const X& logits, const Labels& labels, detail::Where where = detail::Where::current()) {
  const auto labelled_logits = detail::select_labelled_logits(logits, labels, where);
  const auto terms = detail::reduce<detail::math::LogSumExpTerms, -1>(logits, detail::DropDims{}, where);
  return detail::map_with_pair<detail::math::NegativeLogLikelihood>(labelled_logits, terms);
}

/// `e`, and a `CheckError` with this message wherever `condition` is zero.
template <Expression E, Expression Condition>
auto check(const E& e, const Condition& condition, std::string_view message,
           detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Compatible<E, Condition>) {
    return detail::refuse<E, Condition>();
  } else {
    using T = E::value_type;
    const auto zero = detail::scalar<typename E::device_type, T>(0);
    auto holds = detail::guarded(detail::math::IsTrue{where}, condition.expr(),
                                 detail::choose<T>(condition.expr(), e.expr(), zero).shape(where));
    // The guard's position keeps the message, as a deferred fault may be thrown long after this call.
    holds.sources.back().attachment = detail::Ref<detail::Attachment>(new detail::Message(message));
    return detail::choose<T>(holds, e.expr(), zero);
  }
}

}  // namespace weft

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/ops/impl/indexing.hpp"
#endif
