// `concat` and `stack` of a run-time number of operands. No type can describe those, so they are evaluated at once.
#pragma once

#include "weft/ops/joining.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft {
namespace detail {

inline void check_not_empty(const char* operation, std::size_t operand_count, const Where& where) {
  if (operand_count == 0) throw ShapeError(where, text(operation, ": the vector of operands is empty"));
}

inline void throw_if_error(const Ref<DeferredError>& error, const Where& where) {
  if (error) error->raise(where, error->message);
}

/// Marks `result` for whichever of `calls` has the earliest deferred check.
inline void mark_earliest(const std::vector<EagerCall>& calls, const Source& result) {
  Storage::Unchecked& current = result.storage->unchecked;
  for (const EagerCall& call : calls) {
    const Storage::Unchecked previous = current;
    call.mark(result);
    if (previous.start != 0 && previous.start < current.start) current = previous;
  }
}

template <class Build, int Axis, class E>
  requires(!Differentiable<E>)
auto concatenate_vector(const std::vector<E>& operands, const Where& where) {
  const auto first_shape = operands.front().shape(where);
  auto shape = first_shape;
  shape[Axis] = 0;
  std::vector<EagerCall> calls;
  calls.reserve(operands.size());
  for (const E& operand : operands) {
    const auto operand_shape = operand.shape(where);
    shape[Axis] += operand_shape[Axis];
    throw_if_error(check_joint({first_shape, operand_shape}, Axis, shape), where);
    calls.push_back(EagerCall::begin<Build>(operand));
  }
  Tensor<typename E::device_type, E::rank, typename E::value_type> result(shape, uninitialized, where);
  for (int64_t start = 0; const E& operand : operands) {
    const int64_t end = start + operand.size(Axis, where);
    const auto destination = slice<Axis>(result, start, end, 1, where);
    initialize<Build>(destination, operand, where);
    start = end;
  }
  mark_earliest(calls, window_of(result).source);
  return result;
}

template <class Build, int Axis, Differentiable E>
auto concatenate_vector(const std::vector<E>& operands, const Where& where) {
  std::vector<decltype(detach(operands[0]))> values;
  values.reserve(operands.size());
  for (const E& operand : operands) values.push_back(detach(operand));
  return track_vector_join(Build{}, Axis, concatenate_vector<Build, Axis>(values, where), operands, where);
}

}  // namespace detail

/// A new tensor that holds the `operands` one after another along an axis.
template <int Axis, Expression E, class Build = detail::ThisBuild>
[[nodiscard]] auto concat(const std::vector<E>& operands, detail::Where where = detail::Where::current()) {
  if constexpr (!detail::HasAxes<E, Axis>) {
    return detail::refuse_axes<E, Axis>();
  } else {
    detail::check_not_empty("concat", operands.size(), where);
    return detail::concatenate_vector<Build, detail::axis_in<E, Axis>>(operands, where);
  }
}

/// A new tensor that holds the `operands`, which must have one shape, along a new axis.
template <int Axis = 0, Expression E, class Build = detail::ThisBuild>
[[nodiscard]] auto stack(const std::vector<E>& operands, detail::Where where = detail::Where::current()) {
  using Slice = decltype(unsqueeze<Axis>(operands.front()));
  if constexpr (!detail::Valid<Slice>) {
    return detail::Invalid{};
  } else {
    detail::check_not_empty("stack", operands.size(), where);
    std::vector<Slice> slices;
    slices.reserve(operands.size());
    for (const E& operand : operands) {
      detail::throw_if_error(detail::check_stackable({operands.front().shape(where), operand.shape(where)}), where);
      slices.push_back(unsqueeze<Axis>(operand, where));
    }
    return detail::concatenate_vector<Build, detail::axis_in<Slice, Axis>>(slices, where);
  }
}

}  // namespace weft
