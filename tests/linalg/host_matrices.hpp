// Batches of complex matrices in `double` on the host, with the arithmetic that checks a decomposition of any type.
#pragma once

#include <weft/linalg.hpp>

#include <algorithm>
#include <complex>

#include "support/test.hpp"

namespace test::host_matrices {

struct HostMatrices {
  using Value = std::complex<double>;

  HostMatrices(std::int64_t count, std::int64_t row_count, std::int64_t column_count)
      : count(count), row_count(row_count), column_count(column_count), values(count * row_count * column_count) {}

  Value& operator()(std::int64_t index, std::int64_t row, std::int64_t column) {
    return values.at((index * row_count + row) * column_count + column);
  }
  Value operator()(std::int64_t index, std::int64_t row, std::int64_t column) const {
    return values.at((index * row_count + row) * column_count + column);
  }

  /// A copy of matrix `index` alone.
  HostMatrices operator[](std::int64_t index) const {
    HostMatrices result(1, row_count, column_count);
    std::copy_n(values.begin() + index * row_count * column_count, result.values.size(), result.values.begin());
    return result;
  }

  [[nodiscard]] Sizes get_shape() const { return {count, row_count, column_count}; }

  std::int64_t count, row_count, column_count;
  std::vector<Value> values;
};

/// Element (index, row, column) is `generator(index, row, column)`.
inline HostMatrices generate_matrices(
    const Sizes& shape, const std::function<HostMatrices::Value(std::int64_t, std::int64_t, std::int64_t)>& generator) {
  HostMatrices result(shape[0], shape[1], shape[2]);
  for (std::int64_t index = 0; index < result.count; ++index) {
    for (std::int64_t row = 0; row < result.row_count; ++row) {
      for (std::int64_t column = 0; column < result.column_count; ++column)
        result(index, row, column) = generator(index, row, column);
    }
  }
  return result;
}

inline HostMatrices make_identity_matrices(std::int64_t count, std::int64_t n) {
  return generate_matrices({count, n, n}, [](auto, auto row, auto column) { return row == column ? 1.0 : 0.0; });
}

/// Every part is an odd sixteenth, so short sums of products are exact in `float`.
inline HostMatrices make_random_matrices(const Sizes& shape, bool is_complex, std::uint64_t seed = 1) {
  HostMatrices result(shape[0], shape[1], shape[2]);
  const Values re = coarse(shape, 2 * seed).values, im = coarse(shape, 2 * seed + 1).values;
  for (std::size_t i = 0; i < re.size(); ++i) result.values[i] = {re[i], is_complex ? im[i] : 0};
  return result;
}

inline HostMatrices compute_adjoint(const HostMatrices& a) {
  return generate_matrices({a.count, a.column_count, a.row_count},
                           [&](auto index, auto i, auto j) { return std::conj(a(index, j, i)); });
}

inline HostMatrices operator*(const HostMatrices& a, const HostMatrices& b) {
  REQUIRE((a.count == b.count && a.column_count == b.row_count));
  return generate_matrices({a.count, a.row_count, b.column_count}, [&](auto index, auto row, auto column) {
    HostMatrices::Value sum = 0;
    for (std::int64_t k = 0; k < a.column_count; ++k) sum += a(index, row, k) * b(index, k, column);
    return sum;
  });
}

inline HostMatrices operator*(HostMatrices a, double factor) {
  for (auto& value : a.values) value *= factor;
  return a;
}

inline HostMatrices operator+(HostMatrices a, const HostMatrices& b) {
  REQUIRE(a.get_shape() == b.get_shape());
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] += b.values[i];
  return a;
}

/// NaN if any element is.
inline double get_max_modulus(const HostMatrices& a) {
  double largest = 0;
  for (const auto& value : a.values) {
    if (const double modulus = std::abs(value); std::isnan(modulus) || modulus > largest) largest = modulus;
  }
  return largest;
}

inline double get_max_error(const HostMatrices& actual, const HostMatrices& expected) {
  return get_max_modulus(actual + expected * -1);
}

inline double get_orthogonality_error(const HostMatrices& columns) {
  return get_max_error(compute_adjoint(columns) * columns, make_identity_matrices(columns.count, columns.column_count));
}

/// Replaces the elements above the diagonal.
inline HostMatrices fill_upper_triangle(const HostMatrices& a, double value) {
  return generate_matrices(
      a.get_shape(), [&](auto index, auto row, auto column) { return column > row ? value : a(index, row, column); });
}

template <class T>
Tensor<Device, 3, T> upload_matrices(const HostMatrices& a) {
  Tensor<cpu, 3, T> host(to_shape<3>(a.get_shape()), uninitialized);
  T* next = host.data();
  for (const auto& value : a.values) *next++ = detail::math::convert<T>(c128(value));
  return to<Device>(host);
}

/// A tensor of rank 1 or 2 gives matrices of one row.
template <int Rank, class T>
HostMatrices download_matrices(const Tensor<Device, Rank, T>& tensor) {
  HostMatrices result(tensor.size(0), Rank == 3 ? tensor.size(1) : 1, Rank > 1 ? tensor.size(-1) : 1);
  auto next = result.values.begin();
  for (const c128 value : to_vector(tensor)) *next++ = {value.re, value.im};
  return result;
}

}  // namespace test::host_matrices
