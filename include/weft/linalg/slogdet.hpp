// Determinants as a sign and a logarithm, which neither overflow nor underflow.
#pragma once

#include "weft/linalg/matrix_batch.hpp"

namespace weft {

/// The result of `slogdet` for an array of matrices of rank `Rank`. The determinant is `sign * exp(logabsdet)`.
template <detail::DeviceTag Device, int Rank, Element T = float>
struct SlogdetResult {
  Tensor<Device, Rank - 2, T> sign;                       ///< of modulus 1, or 0 for a singular matrix
  Tensor<Device, Rank - 2, detail::PartOf<T>> logabsdet;  ///< -infinity for a singular matrix
};

namespace detail::linalg {

/// A job for each LU factorisation.
template <class T>
struct SumLogPivots : Factored<T> {
  T* signs;
  PartOf<T>* logarithms;

  WEFT_FN void operator()(const ThreadGroup&, int64_t index, const char*) const {
    using Wide = std::conditional_t<Complex<T>, c128, double>;
    const int64_t n = this->n;
    const bool singular = this->info[index] != 0;
    Wide sign(singular ? 0 : 1);
    double logarithm = singular ? math::lowest<double> : 0;
    for (int64_t i = 0; i < n && !singular; ++i) {
      const Wide pivot = this->factors[(index * n + i) * n + i];
      const double modulus = math::fabs(pivot);
      if constexpr (Complex<T>)
        sign = sign * divide_by_real(pivot, modulus);
      else
        sign *= math::is_nan(pivot) ? pivot : math::copysign(1.0, pivot);
      if (this->pivots[index * n + i] != i) sign = -sign;
      logarithm += math::log(modulus);
    }
    signs[index] = static_cast<T>(sign);
    logarithms[index] = static_cast<PartOf<T>>(logarithm);
  }
};

template <class Build, class Device, int Rank, class T>
auto compute_slogdet(const Lu<Device, Rank, T>& lu, const Where& where) {
  const auto call = EagerCall::begin<Build>(lu.factors);
  SlogdetResult<Device, Rank, T> result{{lu.info.shape(), uninitialized, where},
                                        {lu.info.shape(), uninitialized, where}};
  const SumLogPivots<T> job{factored(one_batch_axis(window_of(lu.factors), where), lu, Intent::read, where),
                            access(window_of(result.sign), Intent::write, where),
                            access(window_of(result.logabsdet), Intent::write, where)};
  run_jobs<Build>(Device{}, {lu.info.numel(), job.n}, job, where);
  call.mark(window_of(result.sign).source);
  call.mark(window_of(result.logabsdet).source);
  return result;
}

}  // namespace detail::linalg

/// The sign of each determinant, and the natural logarithm of its absolute value.
template <Expression A, class Build = detail::ThisBuild>
auto slogdet(const A& a, detail::Where where = detail::Where::current()) {
  using namespace detail;
  if constexpr (!Solvable<Build, A>)
    return refuse_solver<Build, A>();
  else if constexpr (Differentiable<A>)
    return track_slogdet(a.expr(), where);
  else
    return linalg::compute_slogdet<Build>(factorise<typename A::value_type, Build>("slogdet", a, where), where);
}

}  // namespace weft
