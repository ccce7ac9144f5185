// Integer powers of square matrices.
#pragma once

#include "weft/linalg/solve.hpp"

namespace weft {
namespace detail::linalg {

/// Stores `base` to the power `exponent`, which is at least 2, by squaring and multiplying from its highest bit down.
template <class Build, class Device, class T>
void compute_matrix_power(const Window<Device, 3, T>& result, const Window<Device, 3, T>& base, uint64_t exponent,
                          const Where& where) {
  using Matrices = View<Device, 3, T>;
  const int highest_bit = static_cast<int>(std::bit_width(exponent)) - 1;
  int remaining_count = highest_bit + std::popcount(exponent) - 1;
  // The products alternate between two buffers, so that the last one is stored in `result`.
  const Window<Device, 3, T> buffers[]{result, remaining_count > 1 ? temporary<Device, T>(base.shape, where) : result};
  const Window<Device, 3, T>* power = &base;
  const auto multiply_by = [&](const Window<Device, 3, T>& operand) {
    const Window<Device, 3, T>& product = buffers[--remaining_count % 2];
    const Matrices destination(product);
    initialize<Build>(destination, matmul(Matrices(*power), Matrices(operand), where), where);
    power = &product;
  };
  for (int bit = highest_bit - 1; bit >= 0; --bit) {
    multiply_by(*power);
    if ((exponent >> bit & 1) != 0) multiply_by(base);
  }
}

}  // namespace detail::linalg

/// Each matrix multiplied by itself `exponent` times. A negative `exponent` takes the inverse first, and may throw
/// `SingularError`.
template <Expression A, std::integral Exponent, class Build = detail::ThisBuild>
auto matrix_power(const A& a, Exponent exponent, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!Solvable<Build, A>) {
    return refuse_solver<Build, A>();
  } else {
    using Device = A::device_type;
    using T = A::value_type;
    using Matrices = View<Device, 3, T>;
    const bool inverts = std::cmp_less(+exponent, 0);
    const auto magnitude = inverts ? 0 - static_cast<uint64_t>(exponent) : static_cast<uint64_t>(exponent);
    const auto call = inverts ? EagerCall::begin<Build, true>(a) : EagerCall::begin<Build>(a);
    Tensor<Device, A::rank, T> result(checked_square("matrix_power", a.shape(where), where), uninitialized, where);
    const Matrices input(one_batch_axis(contiguous_as<T, Build>(a, where), where));
    const Matrices destination(one_batch_axis(window_of(result), where));
    const auto identity = eye<Device, T>({result.size(-1), where});
    const Matrices base = inverts ? solve_checked<Build>("matrix_power", input, identity, where).view() : input;
    if (magnitude == 0)
      initialize<Build>(destination, identity, where);
    else if (magnitude == 1)
      initialize<Build>(destination, base, where);
    else
      linalg::compute_matrix_power<Build>(window_of(destination), window_of(base), magnitude, where);
    return call.finish(std::move(result));
  }
}

}  // namespace weft
