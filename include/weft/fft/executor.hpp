// Runs the passes of an FftPlan on either device, with the copies that pad, truncate and transpose between them.
#pragma once

#include "weft/fft/plan.hpp"
#include "weft/linalg/batch.hpp"

namespace weft::detail {

/// Replaces the zero and Nyquist frequencies of the last axis with their Hermitian part, which is all that NumPy's real
/// inverse uses. cuFFT's result is undefined for other input. There is one job for each line of that axis.
template <class Real>
struct MakeHermitian {
  ComplexFor<Real>* spectra;
  int64_t signal_length, middle_length, outer_length;

  WEFT_FN WEFT_INLINE void operator()(const ThreadGroup&, int64_t line, const void*) const {
    const int64_t middle = line % middle_length, outer = line / middle_length % outer_length;
    const int64_t mirror_line = line + ((outer_length - outer) % outer_length - outer) * middle_length +
                                (middle_length - middle) % middle_length - middle;
    if (mirror_line < line) return;
    const int64_t nyquist = signal_length / 2;
    make_conjugate(spectra[line * (nyquist + 1)], spectra[mirror_line * (nyquist + 1)]);
    if (signal_length % 2 == 0)
      make_conjugate(spectra[line * (nyquist + 1) + nyquist], spectra[mirror_line * (nyquist + 1) + nyquist]);
  }

  WEFT_FN WEFT_INLINE static void make_conjugate(ComplexFor<Real>& a, ComplexFor<Real>& b) {
    if (&a == &b) {
      a.im = 0;
    } else {
      a = {a.re / 2 + b.re / 2, a.im / 2 - b.im / 2};
      b = {a.re, -a.im};
    }
  }
};

template <class Device, class Real, class Build>
class FftExecutor {
  using T = ComplexFor<Real>;

 public:
  /// `is_scratch` says that `operand` may be overwritten. `result` is contiguous, and not empty.
  static void run(const FftPlan& plan, Source operand, bool is_scratch, const Source& result, const Where& where) {
    PerAxis sizes = plan.used_sizes;
    for (const FftPass& pass : plan.passes) {
      const FftProblem& problem = pass.problem;
      const bool overwrites_input = problem.kind == FftKind::complex_to_real;
      if (sizes != pass.input.sizes || !pass.input.has_layout(operand.layout) ||
          operand.layout.origin % int64_t{sizeof(T)} != 0 || (overwrites_input && !is_scratch)) {
        Source staged = allocate_buffer(pass.input, where);
        if (sizes != pass.input.sizes) memory_of(Device{}, where).zero(*staged.storage, where);
        copy_array(staged, operand, sizes, problem.kind == FftKind::real_to_complex, where);
        operand = std::move(staged);
      }
      const bool writes_result = &pass == &plan.passes.back() && pass.output.has_layout(result.layout);
      Source output = writes_result ? result : allocate_buffer(pass.output, where);
      order<Device>(operand, overwrites_input ? Intent::write : Intent::read, where);
      order<Device>(output, Intent::write, where);
      if (overwrites_input) {
        const auto [signal_length, middle_length, outer_length] = problem.lengths;
        run_jobs<Build>(
            Device{}, Jobs{problem.batch_count * middle_length * outer_length},
            MakeHermitian<Real>{pointer_to<T>(operand.layout.origin), signal_length, middle_length, outer_length},
            where);
      }
      run_fft(Device{}, problem, pointer_to(operand.layout.origin), pointer_to(output.layout.origin), where);
      operand = std::move(output);
      sizes = pass.output.sizes;
      is_scratch = true;
    }

    const FftPass& last_pass = plan.passes.back();
    if (operand.storage.get() != result.storage.get())
      copy_array(result, operand, sizes, last_pass.problem.kind == FftKind::complex_to_real, where);
    if (plan.scale != 1) {
      const Shape count{last_pass.output.bytes / int64_t{sizeof(Real)}};
      const Source source{result.storage, 0, Layout::contiguous(count, sizeof(Real), result.layout.origin)};
      const View<Device, 1, Real> parts(Window<Device, 1, Real>{count, source});
      assign<Build>(parts, parts * static_cast<Real>(plan.scale), where);
    }
  }

 private:
  static Source allocate_buffer(const PackedArray& array, const Where& where) {
    Source buffer = temporary<Device, Real>(Shape{array.bytes / int64_t{sizeof(Real)}}, where).source;
    buffer.layout.strides = array.strides;
    return buffer;
  }

  static void copy_array(const Source& to, const Source& from, const PerAxis& sizes, bool is_real, const Where& where) {
    Source source{from.storage, Source::live, from.layout};
    for (int axis = 0; axis < max_rank; ++axis) {
      if (sizes[axis] == 0) return;
      if (sizes[axis] == 1) source.layout.strides[axis] = 0;
    }
    if (is_real)
      copy_elements<Device, Build, Real>(to, source, sizes, {}, where);
    else
      copy_elements<Device, Build, T>(to, source, sizes, {}, where);
  }
};

}  // namespace weft::detail
