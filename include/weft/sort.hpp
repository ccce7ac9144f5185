// Sorting along an axis. It is stable, NaN of either sign is greatest, and -0 equals 0.
#pragma once

#include "weft/core/prologue.inc"

#include <optional>

#include "weft/expr/rules.hpp"  // first, so that an error's trail of includes is short
#include "weft/sort/cpu.hpp"
#include "weft/sort/quantile.hpp"
#include "weft/weft.hpp"

#ifdef __CUDACC__
#include "weft/sort/gpu.hpp"
#endif

namespace weft {

template <detail::DeviceTag Device>
class Rng;  // of <weft/random.hpp>, which sorting does not need

/// Makes `sort` and `argsort` put the greatest element first.
inline constexpr struct Descending {
} descending;

/// What `top_k` gives.
template <class Values, class Indices>
struct TopK {
  Values values;
  Indices indices;
};

namespace detail {

template <class Build, class E, int Axis>
concept Sortable = HasAxes<E, Axis> && !Complex<typename E::value_type> && builds<typename E::device_type, Build>;

template <class Build, class E, int Axis>
auto refuse_sort() {
  if constexpr (HasAxes<E, Axis>) {
    rule::defined_for_type<!Complex<typename E::value_type>>();
    rule::compiled_by_nvcc<Complex<typename E::value_type> || builds<typename E::device_type, Build>>();
  }
  return refuse_axes<E, Axis>();
}

struct SortRequest {
  const char* name;
  bool values, indices;
  std::optional<int64_t> greatest;  ///< how many to keep, in descending order; else all, ascending
};

/// The results that are not asked for have no storage.
template <class Build, int Axis, class E>
  requires(!Differentiable<E>)
auto sort_along(const E& e, const SortRequest& request, const Where& where) {
  using Device = E::device_type;
  using T = E::value_type;
  const Trace trace(where);
  Shape<E::rank> shape = e.shape(where);
  const int64_t length = std::exchange(shape[Axis], request.greatest.value_or(shape[Axis]));
  if (shape[Axis] < 0 || shape[Axis] > length) {
    throw ShapeError(where, text(request.name, ": k is ", shape[Axis], ", but must be from 0 to ", length,
                                 ", the size of axis ", Axis, " of shape ", e.sizes));
  }
  if (length > longest_sorted_line) {
    throw ShapeError(where, text(request.name, ": axis ", Axis, " of shape ", e.sizes, " is longer than the limit of ",
                                 longest_sorted_line));
  }
  with_program(e, [&](const Program& program) { check_operands(program, where); });

  TopK<Tensor<Device, E::rank, T>, Tensor<Device, E::rank, int64_t>> result;
  if (request.values) window_of(result.values) = Window<Device, E::rank, T>::allocate(shape, where);
  if (request.indices) window_of(result.indices) = Window<Device, E::rank, int64_t>::allocate(shape, where);
  if (shape.numel() == 0) return result;
  const auto call = EagerCall::begin<Build>(e);
  call.mark(window_of(result.values).source);
  call.mark(window_of(result.indices).source);

  Source source{};
  std::optional<Lines> lines = lines_in_memory(e, Axis);
  if constexpr (InMemory<E>) source = e.sources[0];
  if constexpr (!AlwaysLines<E, Axis>) {
    if (!lines) {
      const View<Device, E::rank, T> contiguous(temporary<Device, T>(e.sizes, where));
      initialize<Build>(contiguous, e, where);
      source = window_of(contiguous).source;
      lines = Lines::contiguous(source.layout.origin, e.sizes, Axis, sizeof(T));
    }
  }
  order<Device>(source, Intent::read, where);
  T* const values = access(window_of(result.values), Intent::write, where);
  int64_t* const indices = access(window_of(result.indices), Intent::write, where);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
  const Sorting<T> sorting{*lines, shape[Axis], request.greatest.has_value(), values, indices};
  if constexpr (std::same_as<Device, cpu>) {
    host::sort_lines(sorting, where);
  } else {
#ifdef __CUDACC__
    cuda::sort_lines<Build>(sorting, where);
#endif
  }
  return result;
}

/// The values are a lookup, which has a gradient.
template <class Build, int Axis, Differentiable E>
auto sort_along(const E& e, SortRequest request, const Where& where) {
  request.values = false, request.indices = true;
  auto indices = sort_along<Build, Axis>(detach(e), request, where).indices;
  auto values = take_along<Axis>(e, indices, where);
  return TopK<decltype(values), decltype(indices)>{std::move(values), std::move(indices)};
}

/// Sorts the elements of the reduced axes, and interpolates between the two that are nearest to the fraction `q`.
template <class Build, int... Axes, class E, class Dims>
auto compute_quantile(const char* name, const E& e, double q, Dims, const Where& where) {
  if constexpr (!HasAxes<E, Axes...>) {
    return refuse_axes<E, Axes...>();
  } else if constexpr (Complex<typename E::value_type> || !builds<typename E::device_type, Build>) {
    return refuse_sort<Build, decltype(flatten(e)), 0>();
  } else {
    if (math::is_nan(q) || q < 0 || q > 1)
      throw Error(where, text(name, ": q is ", std::to_string(q), ", but must be from 0 to 1"));
    constexpr unsigned mask = axis_mask<E::rank, Axes...>;
    using Order = Surviving<E::rank, mask, std::same_as<Dims, KeepDims>>;
    const auto shape = Remap<E::rank, Order::rank>::picking(e.shape(where), Order::from).shape;
    const auto sorted = sort_along<Build, E::rank - std::popcount(mask)>(merge_reduced_axes<Axes...>(e, where),
                                                                         {name, true, false, {}}, where)
                            .values;
    return interpolate_sorted_rows<Build>(sorted, q, shape, where);
  }
}

}  // namespace detail

/// The elements in ascending order along an axis.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
[[nodiscard]] auto sort(const E& e, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Sortable<Build, E, Axis>) {
    return detail::refuse_sort<Build, E, Axis>();
  } else {
    return detail::sort_along<Build, detail::axis_in<E, Axis>>(e.expr(), {"sort", true, false, {}}, where).values;
  }
}

/// The positions that `sort` takes its elements from.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
[[nodiscard]] auto argsort(const E& e, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Sortable<Build, E, Axis>) {
    return detail::refuse_sort<Build, E, Axis>();
  } else {
    return detail::sort_along<Build, detail::axis_in<E, Axis>>(detach(e), {"argsort", false, true, {}}, where).indices;
  }
}

/// The elements in descending order. Equal elements keep their order, and NaN comes first.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
[[nodiscard]] auto sort(const E& e, Descending, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Sortable<Build, E, Axis>) {
    return detail::refuse_sort<Build, E, Axis>();
  } else {
    const detail::SortRequest request{"sort", true, false, e.size(Axis, where)};
    return detail::sort_along<Build, detail::axis_in<E, Axis>>(e.expr(), request, where).values;
  }
}

template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
[[nodiscard]] auto argsort(const E& e, Descending, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Sortable<Build, E, Axis>) {
    return detail::refuse_sort<Build, E, Axis>();
  } else {
    const detail::SortRequest request{"argsort", false, true, e.size(Axis, where)};
    return detail::sort_along<Build, detail::axis_in<E, Axis>>(detach(e), request, where).indices;
  }
}

/// The `k` greatest elements along an axis and their positions: the greatest first, and the earliest among equals.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
[[nodiscard]] auto top_k(const E& e, std::int64_t k, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::Sortable<Build, E, Axis>) {
    return TopK<detail::Invalid, detail::Invalid>{detail::refuse_sort<Build, E, Axis>(), {}};
  } else {
    return detail::sort_along<Build, detail::axis_in<E, Axis>>(e.expr(), {"top_k", true, true, k}, where);
  }
}

/// The value at the fraction `q` of the sorted elements, by linear interpolation. The axes are those of a reduction. It
/// is NaN if there are no elements or any is NaN.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims, class Build = detail::ThisBuild>
[[nodiscard]] auto quantile(const E& e, double q, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::compute_quantile<Build, Axes...>("quantile", e, q, dims, where);
}

/// The middle element, or the mean of the middle two.
template <int... Axes, Expression E, detail::DimsChoice Dims = detail::DropDims, class Build = detail::ThisBuild>
[[nodiscard]] auto median(const E& e, Dims dims = {}, detail::Where where = detail::Where::current()) {
  return detail::compute_quantile<Build, Axes...>("median", e, 0.5, dims, where);
}

/// The numbers from 0 to `count` - 1 in a random order, which is the same on both devices.
template <class Device, class Build = detail::ThisBuild>
[[nodiscard]] auto permutation(const Rng<Device>& rng, detail::Located count) {
  const auto keys = rng.template bits<std::int64_t>(Shape<1>(count), count.where);
  if constexpr (!detail::Sortable<Build, detail::Plain<decltype(keys)>, 0>) {
    return detail::refuse_sort<Build, detail::Plain<decltype(keys)>, 0>();
  } else {
    return detail::sort_along<Build, 0>(keys, {"permutation", false, true, {}}, count.where).indices;
  }
}

}  // namespace weft

#include "weft/core/epilogue.inc"
