// The exceptions that name a matrix of a batch, and the check that throws them.
#pragma once

#include "weft/expr/gather.hpp"
#include "weft/tensor/transfer.hpp"

namespace weft {

/// A solver or a decomposition failed for a matrix of its batch.
class LinalgError : public Error {
 public:
  LinalgError(const std::source_location& where, const std::string& message, std::int64_t batch, std::int32_t info)
      : Error(where, message), batch_(batch), info_(info) {}

  /// The flat index of the first such matrix, from 0.
  [[nodiscard]] std::int64_t batch() const noexcept { return batch_; }
  /// Its positive status code, as in LAPACK.
  [[nodiscard]] std::int32_t info() const noexcept { return info_; }

 private:
  std::int64_t batch_;
  std::int32_t info_;
};

/// A matrix has a pivot that is exactly zero. `info()` is the first such pivot, from 1.
class SingularError : public LinalgError {
 public:
  using LinalgError::LinalgError;
};

/// A matrix has no Cholesky factor. `info()` is the order of its first leading minor that is not positive.
class NotPositiveDefiniteError : public LinalgError {
 public:
  using LinalgError::LinalgError;
};

/// The iteration for a matrix's eigenvalues or singular values reached its limit.
class ConvergenceError : public LinalgError {
 public:
  using LinalgError::LinalgError;
};

namespace detail::linalg {

/// The meaning of a nonzero status code.
enum class Failure : int32_t { singular, not_positive_definite, not_converged, not_finite };

/// The guard rule for a batch's status codes.
struct InfoIsZero {
  int64_t matrix_count;
  int32_t order;  ///< of the matrices, if they are square
  Failure failure;
  const char* operation;
  Where where;

  template <class V>
  WEFT_FN WEFT_INLINE auto holds(const V& info) const {
    return info == V(0);
  }

  void raise(const Where&, const Fault& fault, const char*) const {
    const int64_t index = fault.position();
    const auto info = static_cast<int32_t>(fault.value);
    const std::string subject = text(operation, ": matrix ", index, " of ", matrix_count);
    switch (failure) {
      case Failure::singular:
        throw SingularError(where, text(subject, " is singular: pivot ", info, " of ", order, " is zero"), index, info);
      case Failure::not_positive_definite:
        throw NotPositiveDefiniteError(
            where, text(subject, " is not positive definite: leading minor ", info, " of ", order, " is not positive"),
            index, info);
      case Failure::not_converged:
        throw ConvergenceError(where, text(subject, " did not converge"), index, info);
      case Failure::not_finite:
        throw LinalgError(where, text(subject, " has an element that is NaN or infinite"), index, info);
    }
  }
};

/// Throws for the first nonzero element of the contiguous `info`. A statement does the checking, so that it can be
/// deferred or captured like any other.
template <class Build, class Device, int Rank>
void check_info(const char* operation, Failure failure, const Window<Device, Rank, int32_t>& info, int64_t order,
                const Where& where) {
  const Shape count{info.numel()};
  const View<Device, 1, int32_t> codes(info.reshaped(count, where)), unread(temporary<Device, int32_t>(count, where));
  const InfoIsZero rule{count[0], static_cast<int32_t>(order), failure, operation, where};
  initialize<Build>(unread, guarded(rule, codes.expr(), count), where);
}

}  // namespace detail::linalg
}  // namespace weft
