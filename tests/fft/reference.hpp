// Fourier transforms by their definitions, in `double`.
#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <random>

#include "support/test.hpp"

namespace test::fourier {

using Number = std::complex<double>;

struct Signal {
  Sizes sizes;
  std::vector<Number> values;
};

/// Replaces each line along `axis` with `length` elements, the k-th of which is `compute_element(line, k)`.
inline Signal map_lines(const Signal& input, int axis, std::int64_t length,
                        const std::function<Number(const std::vector<Number>&, std::int64_t)>& compute_element) {
  std::int64_t outer = 1, inner = 1;
  for (int index = 0; index < axis; ++index) outer *= input.sizes[index];
  for (std::size_t index = axis + 1; index < input.sizes.size(); ++index) inner *= input.sizes[index];
  Signal output{input.sizes, std::vector<Number>(outer * length * inner)};
  output.sizes[axis] = length;
  std::vector<Number> line(input.sizes[axis]);
  for (std::int64_t i = 0; i < outer; ++i) {
    for (std::int64_t j = 0; j < inner; ++j) {
      for (std::int64_t k = 0; k < std::ssize(line); ++k)
        line[k] = input.values[(i * std::ssize(line) + k) * inner + j];
      for (std::int64_t k = 0; k < length; ++k) output.values[(i * length + k) * inner + j] = compute_element(line, k);
    }
  }
  return output;
}

/// Truncates, or pads with zeros.
inline Signal resize_axis(const Signal& input, int axis, std::int64_t length) {
  return map_lines(input, axis, length,
                   [](const auto& line, std::int64_t k) { return k < std::ssize(line) ? line[k] : 0; });
}

/// The sum of `scale` x[j] exp(`sign` 2 pi i j k / `length`).
inline Signal compute_dft(const Signal& input, int axis, std::int64_t length, int sign = -1, double scale = 1) {
  std::vector<Number> roots(length);
  for (std::int64_t k = 0; k < length; ++k)
    roots[k] = std::polar(scale, sign * 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length));
  return map_lines(resize_axis(input, axis, length), axis, length, [&](const auto& line, std::int64_t k) {
    Number total = 0;
    for (std::int64_t j = 0; j < length; ++j) total += line[j] * roots[j * k % length];
    return total;
  });
}

inline Signal compute_inverse_dft(const Signal& input, int axis, std::int64_t length) {
  return compute_dft(input, axis, length, 1, 1 / static_cast<double>(length));
}

inline Signal compute_real_dft(const Signal& input, int axis, std::int64_t length, int sign = -1, double scale = 1) {
  return resize_axis(compute_dft(input, axis, length, sign, scale), axis, length / 2 + 1);
}

/// The real part of the transform of the Hermitian extension of `input`.
inline Signal compute_hermitian_dft(const Signal& input, int axis, std::int64_t length, int sign, double scale) {
  const Signal extended = map_lines(
      resize_axis(input, axis, length / 2 + 1), axis, length,
      [&](const auto& line, std::int64_t k) { return k <= length / 2 ? line[k] : std::conj(line[length - k]); });
  Signal output = compute_dft(extended, axis, length, sign, scale);
  for (Number& value : output.values) value.imag(0);
  return output;
}

inline Signal compute_inverse_real_dft(const Signal& input, int axis, std::int64_t length) {
  return compute_hermitian_dft(input, axis, length, 1, 1 / static_cast<double>(length));
}

template <class E>
Signal download_signal(const E& e) {
  Signal signal{extents(e), {}};
  for (const auto value : to_vector(e)) {
    if constexpr (detail::Complex<typename E::value_type>)
      signal.values.emplace_back(value.real(), value.imag());
    else
      signal.values.emplace_back(static_cast<double>(value));
  }
  return signal;
}

template <class T, int Rank>
Tensor<Device, Rank, T> make_random_tensor(const Shape<Rank>& shape) {
  std::mt19937 generator(shape.numel());
  std::uniform_real_distribution<detail::PartOf<T>> distribution(-1, 1);
  Tensor<cpu, Rank, T> host(shape);
  for (T& value : std::span<T>(host.data(), host.numel())) {
    value = distribution(generator);
    if constexpr (detail::Complex<T>) value.im = distribution(generator);
  }
  return to<Device>(host);
}

/// Whether `e` has the shape of `expected`, and an error whose norm is a few epsilons of the norm of `expected`.
template <class E>
Verdict is_accurate(const E& e, const Signal& expected) {
  constexpr double max_epsilons = 32;
  const Signal actual = download_signal(e);
  if (actual.sizes != expected.sizes)
    return {"got shape " + text_of(actual.sizes) + ", expected " + text_of(expected.sizes)};
  double squared_error = 0, squared_norm = 0;
  for (std::size_t index = 0; index < actual.values.size(); ++index) {
    squared_error += std::norm(actual.values[index] - expected.values[index]);
    squared_norm += std::norm(expected.values[index]);
  }
  const double unit = std::numeric_limits<detail::PartOf<typename E::value_type>>::epsilon() * std::sqrt(squared_norm);
  if (std::sqrt(squared_error) <= max_epsilons * unit) return {};
  return {"the error is " + printed(std::sqrt(squared_error) / unit) + " epsilons"};
}

}  // namespace test::fourier
