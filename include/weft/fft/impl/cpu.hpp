// Runs an FftProblem on the CPU, one axis at a time, with the lines divided among threads.
#pragma once

#include <map>

#include "weft/cpu/threads.hpp"
#include "weft/fft/backend.hpp"
#include "weft/fft/line_transforms.hpp"

namespace weft::detail {
namespace host {

/// This thread's plan for `length`, which is valid until its next call. A plan holds scratch memory, so threads cannot
/// share one.
template <class LineTransform>
WEFT_PROCESS_WIDE LineTransform& get_line_transform(int64_t length) {
  constexpr int64_t max_cached_length = 1 << 21;  // the sum over the plans; it trades memory against planning again
  thread_local std::map<int64_t, LineTransform> plans;
  if (const auto found = plans.find(length); found != plans.end()) return found->second;
  int64_t total_length = length;
  for (const auto& entry : plans) total_length += entry.first;
  if (total_length > max_cached_length) plans.clear();
  return plans.try_emplace(length, length).first->second;
}

inline int count_fft_threads(int64_t task_count, int64_t element_count) {
  constexpr int64_t cost_per_element = 8;  // relative to an element-wise operation
  return static_cast<int>(std::min<int64_t>(task_count, threads_for(cost_per_element * element_count)));
}

/// Transforms the middle axis of an array of shape (`outer`, `length`, `inner`). `input` may equal `output`.
template <class T>
void transform_complex_axis(const T* input, T* output, int64_t outer, int64_t length, int64_t inner, bool is_inverse) {
  // Adjacent lines are gathered together, so that each cache line is loaded once.
  const int64_t block_width = std::min<int64_t>(inner, 64 / sizeof(T)), block_count = ceil_div(inner, block_width);
  const double sign = is_inverse ? -1 : 1;  // The inverse transform is the forward one between two conjugations.
  const int64_t task_count = outer * block_count;
  run_in_parallel(count_fft_threads(task_count, outer * length * inner), task_count,
                  [&](int, int64_t begin, int64_t end) {
                    auto& transform = get_line_transform<ComplexLineTransform>(length);
                    std::vector<FftValue> signals(block_width * length), spectra(block_width * length);
                    for (int64_t task = begin; task < end; ++task) {
                      const int64_t first_line = task % block_count * block_width,
                                    width = std::min(block_width, inner - first_line);
                      const int64_t offset = task / block_count * length * inner + first_line;
                      for (int64_t k = 0; k < length; ++k) {
                        const T* row = input + offset + k * inner;
                        for (int64_t line = 0; line < width; ++line)
                          signals[line * length + k] = {row[line].re, sign * row[line].im};
                      }
                      for (int64_t line = 0; line < width; ++line)
                        transform.run(&signals[line * length], &spectra[line * length]);
                      for (int64_t k = 0; k < length; ++k) {
                        T* row = output + offset + k * inner;
                        for (int64_t line = 0; line < width; ++line) {
                          const FftValue value = spectra[line * length + k];
                          row[line] = FftValue(value.real(), sign * value.imag());
                        }
                      }
                    }
                  });
}

template <class Real>
void transform_real_lines(const FftProblem& problem, int64_t line_count, Real* signals, ComplexFor<Real>* spectra) {
  const int64_t length = problem.lengths[0], spectrum_length = problem.get_spectrum_length();
  run_in_parallel(count_fft_threads(line_count, line_count * length), line_count, [&](int, int64_t begin, int64_t end) {
    auto& transform = get_line_transform<RealLineTransform>(length);
    for (int64_t line = begin; line < end; ++line) {
      if (problem.kind == FftKind::real_to_complex)
        transform.run_forward(signals + line * length, spectra + line * spectrum_length);
      else
        transform.run_inverse(spectra + line * spectrum_length, signals + line * length);
    }
  });
}

template <class Real>
void run_fft(const FftProblem& problem, void* input, void* output) {
  using T = ComplexFor<Real>;
  const bool is_real_output = problem.kind == FftKind::complex_to_real;
  const bool is_inverse = problem.is_inverse();
  const int64_t line_count = problem.batch_count * problem.lengths[1] * problem.lengths[2];
  auto* spectra = static_cast<T*>(is_real_output ? input : output);

  if (problem.kind == FftKind::real_to_complex)
    transform_real_lines(problem, line_count, static_cast<Real*>(input), spectra);
  if (!problem.is_real())
    transform_complex_axis(static_cast<const T*>(input), spectra, line_count, problem.lengths[0], 1, is_inverse);
  int64_t outer = line_count, inner = problem.get_spectrum_length();
  for (int axis = 1; axis < problem.axis_count; inner *= problem.lengths[axis++]) {
    outer /= problem.lengths[axis];
    transform_complex_axis(spectra, spectra, outer, problem.lengths[axis], inner, is_inverse);
  }
  if (is_real_output) transform_real_lines(problem, line_count, static_cast<Real*>(output), spectra);
}

}  // namespace host

WEFT_DEFINITION void run_fft(cpu, const FftProblem& problem, void* input, void* output, const Where& where) {
  refuse_cpu_in_capture(where);
  try {
    (problem.is_double ? host::run_fft<double> : host::run_fft<float>)(problem, input, output);
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(where, "cannot allocate the plan and buffers of a Fourier transform");
  }
  ++counters.kernels;
}

}  // namespace weft::detail
