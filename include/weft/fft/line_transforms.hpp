// One-dimensional transforms of any length on the CPU, built on KISS FFT.
//
// They compute in `double` for either precision. KISS FFT is scalar, so that costs little, and in `float` it would
// also compute its twiddle factors' angles in `float`.
#pragma once

#include <kissfft/kissfft.hh>
#include <numbers>

#include "weft/core/shape.hpp"

namespace weft::detail::host {

using FftValue = std::complex<double>;

/// Omits the recovery of infinities that makes std::complex's product slow.
inline FftValue multiply_complex(FftValue a, FftValue b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// exp(-2 pi i `numerator` / `denominator`)
inline FftValue compute_root_of_unity(int64_t numerator, int64_t denominator) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
}

/// The forward complex transform. KISS FFT takes O(p) steps per element for each prime factor p above 5, so a length
/// with large factors becomes a convolution of a power-of-two length (Bluestein's algorithm).
class ComplexLineTransform {
 public:
  explicit ComplexLineTransform(int64_t length)
      : length_(length),
        padded_length_(has_large_factors(length) ? ceil_power(2 * length - 1) : length),
        library_plan_(padded_length_, /*inverse=*/false) {
    if (padded_length_ == length_) return;
    padded_.resize(padded_length_);
    spectrum_.resize(padded_length_);
    filter_spectrum_.resize(padded_length_);
    chirp_.resize(length);
    // The square of `k` is reduced modulo the period in integers, which keeps the angle accurate.
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
      chirp_[k] = compute_root_of_unity(square, 2 * length);
      padded_[k] = padded_[(padded_length_ - k) % padded_length_] =
          std::conj(chirp_[k]) / static_cast<double>(padded_length_);
    }
    library_plan_.transform(padded_.data(), filter_spectrum_.data());
  }

  /// `input` and `output` are disjoint.
  void run(const FftValue* input, FftValue* output) {
    if (padded_length_ == length_) return library_plan_.transform(input, output);
    for (int64_t k = 0; k < padded_length_; ++k) padded_[k] = k < length_ ? multiply_complex(input[k], chirp_[k]) : 0;
    library_plan_.transform(padded_.data(), spectrum_.data());
    // The inverse transform is the forward one between two conjugations.
    for (int64_t k = 0; k < padded_length_; ++k)
      spectrum_[k] = std::conj(multiply_complex(spectrum_[k], filter_spectrum_[k]));
    library_plan_.transform(spectrum_.data(), padded_.data());
    for (int64_t k = 0; k < length_; ++k) output[k] = multiply_complex(std::conj(padded_[k]), chirp_[k]);
  }

 private:
  static bool has_large_factors(int64_t length) {
    constexpr int64_t max_direct_factor = 23;  // above it, the convolution's two longer transforms are faster
    for (int64_t factor = 2; factor <= max_direct_factor; ++factor) {
      while (length % factor == 0) length /= factor;
    }
    return length > 1;
  }

  int64_t length_, padded_length_;
  kissfft<double> library_plan_;
  std::vector<FftValue> chirp_, filter_spectrum_, padded_, spectrum_;
};

/// The transforms between `length` real numbers and their `length / 2 + 1` non-negative frequencies. An even length
/// takes one complex transform of half that length, with the odd elements as imaginary parts.
class RealLineTransform {
 public:
  explicit RealLineTransform(int64_t length)
      : length_(length),
        input_(length % 2 == 0 ? length / 2 : length),
        output_(input_.size()),
        complex_transform_(std::ssize(input_)) {
    for (int64_t k = 0; length % 2 == 0 && k <= length / 2; ++k) twiddles_.push_back(compute_root_of_unity(k, length));
  }

  template <class Real>
  void run_forward(const Real* signal, ComplexFor<Real>* spectrum) {
    const int64_t half = length_ / 2;
    const bool is_even = length_ % 2 == 0;
    for (int64_t k = 0; k < std::ssize(input_); ++k)
      input_[k] = is_even ? FftValue(signal[2 * k], signal[2 * k + 1]) : FftValue(signal[k]);
    complex_transform_.run(input_.data(), output_.data());
    for (int64_t k = 0; !is_even && k <= half; ++k) spectrum[k] = output_[k];
    for (int64_t k = 0; is_even && k <= half; ++k) {
      const FftValue value = output_[k == half ? 0 : k], mirror = std::conj(output_[k == 0 ? 0 : half - k]);
      spectrum[k] = 0.5 * (value + mirror + multiply_complex(multiply_by_minus_i(value - mirror), twiddles_[k]));
    }
    spectrum[0].im = 0;
    if (is_even) spectrum[half].im = 0;
  }

  /// It transforms the conjugate of `spectrum` forward, which for a real result is the same.
  template <class Real>
  void run_inverse(const ComplexFor<Real>* spectrum, Real* signal) {
    const int64_t half = length_ / 2;
    const bool is_even = length_ % 2 == 0;
    const auto load = [&](int64_t k) { return FftValue(spectrum[k].re, spectrum[k].im); };
    for (int64_t k = 0; !is_even && k < length_; ++k) input_[k] = k <= half ? std::conj(load(k)) : load(length_ - k);
    for (int64_t k = 0; is_even && k < half; ++k) {
      const FftValue value = std::conj(load(k)), mirror = load(half - k);
      input_[k] = value + mirror - multiply_complex(multiply_by_minus_i(value - mirror), twiddles_[k]);
    }
    complex_transform_.run(input_.data(), output_.data());
    for (int64_t k = 0; !is_even && k < length_; ++k) signal[k] = static_cast<Real>(output_[k].real());
    for (int64_t k = 0; is_even && k < half; ++k) {
      signal[2 * k] = static_cast<Real>(output_[k].real());
      signal[2 * k + 1] = static_cast<Real>(output_[k].imag());
    }
  }

 private:
  static FftValue multiply_by_minus_i(FftValue z) { return {z.imag(), -z.real()}; }

  int64_t length_;
  std::vector<FftValue> input_, output_, twiddles_;
  ComplexLineTransform complex_transform_;
};

}  // namespace weft::detail::host
