// The Fourier transforms of the Python Array API standard. They run at once, and return a tensor.
#pragma once

#include "weft/core/dtype.hpp"
#include "weft/fft/executor.hpp"
#include "weft/ops/complex.hpp"

namespace weft {
namespace detail {

/// The number of points along one axis. `{}` and -1 select the default.
struct FftLength {
  FftLength() = default;
  template <std::integral T>
  FftLength(T length) : value(Located::saturated(length)) {}

  [[nodiscard]] Sizes as_list() const { return {&value, 1}; }

  int64_t value = -1;
};

/// One `FftLength` for each transformed axis, as a braced list or a `Shape`. `{}` selects every default.
struct FftLengths {
  FftLengths() = default;
  FftLengths(std::initializer_list<FftLength> lengths) {
    for (const FftLength length : lengths) values.push_back(length.value);
  }
  template <int Rank>
  FftLengths(const Shape<Rank>& shape) : values(shape.begin(), shape.end()) {}

  std::vector<int64_t> values;
};

/// `hfft` is a forward transform that is computed by an inverse one, and `ihfft` the opposite.
constexpr FftNorm swap_direction(FftNorm norm) {
  return norm == FftNorm::ortho ? norm : norm == FftNorm::forward ? FftNorm::backward : FftNorm::forward;
}

/// `Axes` as non-negative numbers, or every axis if there are none.
template <int Rank, int... Axes>
constexpr auto list_fft_axes() {
  std::array<int, sizeof...(Axes) == 0 ? Rank : sizeof...(Axes)> axes{axis_of<Axes, Rank>...};
  for (int axis = 0; sizeof...(Axes) == 0 && axis < Rank; ++axis) axes[axis] = axis;
  return axes;
}

template <class Build, FftKind Kind, int... Axes, class E>
auto transform_axes(const char* operation, const E& e, Sizes lengths, FftNorm norm, const Where& where) {
  if constexpr (!HasAxes<E, Axes...>) {
    return refuse_axes<E, Axes...>();
  } else if constexpr (constexpr bool has_valid_type =
                           Kind != FftKind::real_to_complex || !Complex<typename E::value_type>,
                       is_built = builds<typename E::device_type, Build>;
                       E::rank == 0 || !has_valid_type || !is_built) {
    rule::rank_matches<E::rank != 0>();
    rule::defined_for_type<has_valid_type>();
    rule::compiled_by_nvcc<is_built>();
    return Invalid{};
  } else {
    using Device = E::device_type;
    using Real = PartOf<ComplexFor<PartOf<typename E::value_type>>>;
    using Input = std::conditional_t<Kind == FftKind::real_to_complex, Real, ComplexFor<Real>>;
    using Output = std::conditional_t<Kind == FftKind::complex_to_real, Real, ComplexFor<Real>>;
    constexpr bool is_in_memory = Array<E> && std::same_as<typename E::value_type, Input>;

    const Trace trace(where);
    const auto call = EagerCall::begin<Build>(e);
    e.expr().check(where);
    constexpr auto axes = list_fft_axes<E::rank, Axes...>();
    const FftPlan plan =
        plan_fft({operation, Kind, norm, axes, lengths}, e.shape(where), std::same_as<Real, double>, where);
    Tensor<Device, E::rank, Output> result(shape_at<E::rank>(plan.result_sizes.data()), uninitialized, where);
    if (plan.passes.empty()) return result;

    Source operand{};
    if constexpr (is_in_memory) {
      operand = window_of(e).source;
    } else {
      const View<Device, E::rank, Input> evaluated(temporary<Device, Input>(e.shape(where), where));
      initialize<Build>(evaluated, e, where);
      operand = window_of(evaluated).source;
    }
    FftExecutor<Device, Real, Build>::run(plan, std::move(operand), !is_in_memory, window_of(result).source, where);
    return call.finish(std::move(result));
  }
}

}  // namespace detail

/// The discrete Fourier transform along `Axis`, after truncating or zero-padding that axis to `length`.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
auto fft(const E& e, detail::FftLength length = {}, FftNorm norm = FftNorm::backward,
         detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::forward, Axis>("fft", e, length.as_list(), norm, where);
}

/// The inverse of `fft`.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
auto ifft(const E& e, detail::FftLength length = {}, FftNorm norm = FftNorm::backward,
          detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::inverse, Axis>("ifft", e, length.as_list(), norm, where);
}

/// The `length / 2 + 1` non-negative frequencies of the transform of a real operand.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
auto rfft(const E& e, detail::FftLength length = {}, FftNorm norm = FftNorm::backward,
          detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::real_to_complex, Axis>("rfft", e, length.as_list(), norm,
                                                                               where);
}

/// The inverse of `rfft`. `length` is the result's, and defaults to the even one, 2 * (size - 1).
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
auto irfft(const E& e, detail::FftLength length = {}, FftNorm norm = FftNorm::backward,
           detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::complex_to_real, Axis>("irfft", e, length.as_list(), norm,
                                                                               where);
}

/// The real transform of a signal with Hermitian symmetry, given by its first half. `length` is as for `irfft`.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
auto hfft(const E& e, detail::FftLength length = {}, FftNorm norm = FftNorm::backward,
          detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::complex_to_real, Axis>("hfft", conj(e), length.as_list(),
                                                                               detail::swap_direction(norm), where);
}

/// The inverse of `hfft`.
template <int Axis = -1, Expression E, class Build = detail::ThisBuild>
auto ihfft(const E& e, detail::FftLength length = {}, FftNorm norm = FftNorm::backward,
           detail::Where where = detail::Where::current()) {
  auto result = detail::transform_axes<Build, detail::FftKind::real_to_complex, Axis>(
      "ihfft", e, length.as_list(), detail::swap_direction(norm), where);
  if constexpr (detail::Valid<decltype(result)>) {
    const auto call = detail::EagerCall::begin<Build>(result);
    detail::assign<Build>(result, conj(result), where);
    return call.finish(std::move(result));
  } else {
    return result;
  }
}

/// The transform over `Axes`, or over every axis if none is listed.
template <int... Axes, Expression E, class Build = detail::ThisBuild>
auto fftn(const E& e, const detail::FftLengths& lengths = {}, FftNorm norm = FftNorm::backward,
          detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::forward, Axes...>("fftn", e, lengths.values, norm, where);
}

/// The inverse of `fftn`.
template <int... Axes, Expression E, class Build = detail::ThisBuild>
auto ifftn(const E& e, const detail::FftLengths& lengths = {}, FftNorm norm = FftNorm::backward,
           detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::inverse, Axes...>("ifftn", e, lengths.values, norm, where);
}

/// `fftn` of a real operand, with only the non-negative frequencies of the last of `Axes`.
template <int... Axes, Expression E, class Build = detail::ThisBuild>
auto rfftn(const E& e, const detail::FftLengths& lengths = {}, FftNorm norm = FftNorm::backward,
           detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::real_to_complex, Axes...>("rfftn", e, lengths.values, norm,
                                                                                  where);
}

/// The inverse of `rfftn`. `lengths` are the result's.
template <int... Axes, Expression E, class Build = detail::ThisBuild>
auto irfftn(const E& e, const detail::FftLengths& lengths = {}, FftNorm norm = FftNorm::backward,
            detail::Where where = detail::Where::current()) {
  return detail::transform_axes<Build, detail::FftKind::complex_to_real, Axes...>("irfftn", e, lengths.values, norm,
                                                                                  where);
}

}  // namespace weft
