// Resolves a transform's lengths, and groups its axes into passes.
#pragma once

#include <algorithm>
#include <cmath>

#include "weft/fft/plan.hpp"

namespace weft::detail {

WEFT_DEFINITION bool PackedArray::has_layout(const Layout& layout) const {
  for (int axis = 0; axis < max_rank; ++axis) {
    if (sizes[axis] != 1 && layout.strides[axis] != strides[axis]) return false;
  }
  return true;
}

/// Returns `operand_sizes` with each transformed axis at its number of points.
inline std::vector<int64_t> resolve_fft_lengths(const FftRequest& request, Sizes operand_sizes, const Where& where) {
  if (!request.lengths.empty() && request.lengths.size() != request.axes.size()) {
    throw ShapeError(where, text(request.operation, ": the lengths ", describe(request.lengths), " do not match the ",
                                 request.axes.size(), " transformed axes"));
  }
  std::vector<int64_t> lengths(operand_sizes.begin(), operand_sizes.end());
  for (std::size_t index = 0; index < request.axes.size(); ++index) {
    const int axis = request.axes[index];
    if (!request.lengths.empty() && request.lengths[index] != -1)
      lengths[axis] = request.lengths[index];
    else if (request.kind == FftKind::complex_to_real && axis == request.axes.back())
      lengths[axis] = 2 * (lengths[axis] - 1);
    if (lengths[axis] < 1) {
      throw ShapeError(where, text(request.operation, ": axis ", axis, " of shape ", describe(operand_sizes),
                                   " would have ", lengths[axis], " points, and a transform needs at least 1"));
    }
  }
  if (!well_formed(lengths, 0)) refuse_shape(lengths, where);
  return lengths;
}

/// Packs an array with `fastest_axes` first, and the other axes in their usual order.
inline PackedArray pack_array(const PerAxis& sizes, std::span<const int> fastest_axes, int64_t element_bytes) {
  PackedArray array{sizes, {}, element_bytes};
  const auto append_axis = [&](int axis) {
    array.strides[axis] = std::exchange(array.bytes, array.bytes * sizes[axis]);
  };
  for (const int axis : fastest_axes) append_axis(axis);
  for (int axis = 0; axis < max_rank; ++axis) {
    if (std::ranges::count(fastest_axes, axis) == 0) append_axis(axis);
  }
  return array;
}

/// Returns the pass that transforms `axes` of an array of `sizes` to `lengths` points. All are last axis first.
inline FftPass plan_fft_pass(FftKind kind, bool is_double, std::span<const int> axes, PerAxis sizes,
                             const PerAxis& lengths) {
  FftProblem problem{kind, is_double, static_cast<int>(axes.size())};
  for (int index = 0; const int axis : axes) problem.lengths[index++] = sizes[axis] = lengths[axis];
  for (int axis = 0; axis < max_rank; ++axis)
    problem.batch_count *= std::ranges::count(axes, axis) == 0 ? sizes[axis] : 1;

  const int64_t real_bytes = is_double ? sizeof(double) : sizeof(float);
  const PackedArray signal = pack_array(sizes, axes, problem.is_real() ? real_bytes : 2 * real_bytes);
  sizes[axes[0]] = problem.get_spectrum_length();
  const PackedArray spectrum = pack_array(sizes, axes, 2 * real_bytes);
  return problem.is_inverse() ? FftPass{problem, spectrum, signal} : FftPass{problem, signal, spectrum};
}

WEFT_DEFINITION FftPlan plan_fft(const FftRequest& request, Sizes operand_sizes, bool is_double, const Where& where) {
  const FftProblem whole{request.kind};
  const std::vector<int64_t> lengths = resolve_fft_lengths(request, operand_sizes, where);
  std::vector<int64_t> spectrum_sizes = lengths;
  if (whole.is_real()) spectrum_sizes[request.axes.back()] = lengths[request.axes.back()] / 2 + 1;

  FftPlan plan;
  plan.result_sizes = whole.is_inverse() ? lengths : spectrum_sizes;
  if (std::ranges::count(lengths, 0) > 0) return plan;

  const int last_axis = static_cast<int>(lengths.size()) - 1;
  plan.used_sizes.fill(1);
  for (int axis = 0; axis <= last_axis; ++axis)
    plan.used_sizes[last_axis - axis] =
        std::min(operand_sizes[axis], (whole.is_inverse() ? spectrum_sizes : lengths)[axis]);

  double point_count = 1;
  std::vector<int> axes;  // last axis first, except that the real axis precedes all
  for (const int axis : request.axes) {
    point_count *= static_cast<double>(lengths[axis]);
    axes.insert(axes.begin(), last_axis - axis);
  }
  std::sort(axes.begin() + (whole.is_real() ? 1 : 0), axes.end());
  if (request.norm == FftNorm::ortho) plan.scale = 1 / std::sqrt(point_count);
  if (request.norm == (whole.is_inverse() ? FftNorm::backward : FftNorm::forward)) plan.scale = 1 / point_count;

  // The group with the real axis runs first in a forward transform, and last in an inverse one.
  const int64_t group_count = ceil_div(std::ssize(axes), FftProblem::max_axis_count);
  const FftKind complex_kind = whole.is_inverse() ? FftKind::inverse : FftKind::forward;
  for (int64_t step = 0; step < group_count; ++step) {
    const int64_t group = whole.is_inverse() ? group_count - 1 - step : step;
    const std::span<const int> remaining = std::span<const int>(axes).subspan(group * FftProblem::max_axis_count);
    plan.passes.push_back(
        plan_fft_pass(group == 0 ? request.kind : complex_kind, is_double,
                      remaining.first(std::min<std::size_t>(remaining.size(), FftProblem::max_axis_count)),
                      step == 0 ? plan.used_sizes : plan.passes.back().output.sizes, last_first(lengths)));
  }
  return plan;
}

}  // namespace weft::detail
