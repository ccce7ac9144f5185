// The steps of `quantile` before and after its sort.
#pragma once

#include "weft/ops/generators.hpp"
#include "weft/ops/views.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft::detail {
namespace math {

/// Interpolates from `low` to `high` by `weight`, which is in [0, 1). `greatest` is NaN if any element of the row is.
struct InterpolateQuantile : Real {
  template <class V>
  WEFT_FN WEFT_INLINE V operator()(const V& low, const V& high, const V& greatest, const V& weight) const {
    const V distance = high - low;
    const V from_nearer_end = select(weight < V(0.5), low + distance * weight, high - distance * (V(1) - weight));
    // The weighted sum is not monotonic in `weight`, but is right where `distance` overflows or an end is infinite.
    const V interpolated = select(is_finite(distance), from_nearer_end, low * (V(1) - weight) + high * weight);
    return select(is_nan(greatest), greatest, select(weight == V(0) || low == high, low, interpolated));
  }
};

}  // namespace math

/// The kept axes and then those of `Mask`; see `Remap::picking`.
template <int Rank, unsigned Mask>
struct ReducedAxesLast {
  using Kept = Surviving<Rank, Mask, false>;

  static constexpr int from(int i) {
    return i < Kept::rank ? Kept::from(i) : Surviving<Rank, ~Mask, false>::from(i - Kept::rank);
  }
};

/// `e` with its kept axes, and one last axis in place of the reduced ones.
template <int... Axes, class E>
auto merge_reduced_axes(const E& e, const Where& where) {
  using Order = ReducedAxesLast<E::rank, axis_mask<E::rank, Axes...>>;
  auto reordered = reorder_axes<E::rank, Order>(e, where).expr();
  if constexpr (Order::Kept::rank + 1 == E::rank) {
    return reordered;
  } else {
    Shape<Order::Kept::rank + 1> shape;
    for (int axis = 0; axis < Order::Kept::rank; ++axis) shape[axis] = reordered.sizes[axis];
    shape[-1] = reduced_part<Axes...>(e.shape(where)).numel();
    return reshape(reordered, shape, where);
  }
}

/// The quantile `q` of each row of the tensor `sorted`, as a tensor of `shape`.
template <class Build, class Sorted, int Rank>
auto interpolate_sorted_rows(const Sorted& sorted, double q, const Shape<Rank>& shape, const Where& where) {
  const auto evaluate_now = [&]<class E>(const E& e) { return eval<E, Build>(e, where); };
  const int64_t last = sorted.size(-1) - 1;
  if (last < 0) {
    using T = math::Real::In<typename Sorted::value_type>;
    return evaluate_now(full<typename Sorted::device_type, T>(shape, std::numeric_limits<double>::quiet_NaN(), where));
  }
  const auto get_column = [&](int64_t index) {
    return slice<-1>(sorted, index, index + 1, 1, where).reshaped(shape, where);
  };
  const double position = q * static_cast<double>(last);
  const auto low = static_cast<int64_t>(position);
  return evaluate_now(map<math::InterpolateQuantile>(get_column(low), get_column(std::min(low + 1, last)),
                                                     get_column(last), position - static_cast<double>(low)));
}

}  // namespace weft::detail
