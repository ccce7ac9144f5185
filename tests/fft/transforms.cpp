// The functions of <weft/fft.hpp>, against their definitions.
#include <weft/fft.hpp>

#include "fft/reference.hpp"
#include "support/deferred_update.hpp"

namespace test::fourier {
namespace {

template <class Real>
void check_every_length() {
  // Powers of two, mixed radices, small and large primes, and twice a large prime.
  for (const std::int64_t n : {1, 2, 3, 4, 5, 6, 7, 8, 23, 29, 58, 64, 97, 154, 360, 509}) {
    CAPTURE(n);
    const auto x = make_random_tensor<Real>(Shape{3, n});
    const auto z = make_random_tensor<detail::ComplexFor<Real>>(Shape{3, n});
    const Signal real_signal = download_signal(x), signal = download_signal(z);
    CHECK(is_accurate(fft(z), compute_dft(signal, 1, n)));
    CHECK(is_accurate(ifft(z), compute_inverse_dft(signal, 1, n)));
    CHECK(is_accurate(rfft(x), compute_real_dft(real_signal, 1, n)));
    CHECK(is_accurate(irfft(z, n), compute_inverse_real_dft(signal, 1, n)));
    CHECK(is_accurate(irfft(rfft(x), n), real_signal));
  }
}

DEVICE_TEST("fft: every kind of length, in both precisions") {
  check_every_length<float>();
  check_every_length<double>();
}

DEVICE_TEST("fft: the sign and scale are NumPy's, and integers are transformed as float") {
  const Tensor<Device, 1, std::int32_t> x = {1, 2, 3, 4};
  CHECK(has_type<c64>(fft(x)));
  CHECK(is_accurate(fft(x), {{4}, {10, {-2, 2}, -2, {-2, -2}}}));
  CHECK(is_accurate(ifft(x), {{4}, {2.5, {-0.5, -0.5}, -0.5, {-0.5, 0.5}}}));
  CHECK(is_accurate(irfft(x), {{6}, {2.5, -2 / 3.0, 0, -1 / 6.0, 0, -2 / 3.0}}));
}

DEVICE_TEST("fft: a long prime length is accurate") {
  constexpr std::int64_t length = 100'003, frequency = 77'777;
  Tensor<cpu, 1, c128> wave(Shape{length});
  for (std::int64_t k = 0; k < length; ++k)
    wave(k) = std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(k * frequency % length) / length);
  Signal expected{{length}, std::vector<Number>(length)};
  expected.values[frequency] = length;
  CHECK(is_accurate(fft(to<Device>(wave)), expected));
}

DEVICE_TEST("fft: any axis is padded or truncated, with each normalisation") {
  const auto x = make_random_tensor<float>(Shape{3, 6, 5});
  const auto z = make_random_tensor<c64>(x.shape());
  const Signal real_signal = download_signal(x), signal = download_signal(z);
  for (const std::int64_t n : {1, 4, 6, 9, 14}) {
    const double reciprocal = 1 / static_cast<double>(n);
    for (const FftNorm norm : {FftNorm::backward, FftNorm::ortho, FftNorm::forward}) {
      CAPTURE(n, norm);
      const double scale = norm == FftNorm::backward ? 1 : norm == FftNorm::ortho ? std::sqrt(reciprocal) : reciprocal;
      const double inverse_scale = reciprocal / scale;
      CHECK(is_accurate(fft<0>(z, n, norm), compute_dft(signal, 0, n, -1, scale)));
      CHECK(is_accurate(ifft<-2>(z, n, norm), compute_dft(signal, 1, n, 1, inverse_scale)));
      CHECK(is_accurate(rfft<1>(x, n, norm), compute_real_dft(real_signal, 1, n, -1, scale)));
      CHECK(is_accurate(irfft<1>(z, n, norm), compute_hermitian_dft(signal, 1, n, 1, inverse_scale)));
      CHECK(is_accurate(hfft(z, n, norm), compute_hermitian_dft(signal, 2, n, -1, scale)));
      CHECK(is_accurate(ihfft(x, n, norm), compute_real_dft(real_signal, 2, n, 1, inverse_scale)));
    }
  }
}

DEVICE_TEST("fft: several axes, in any order") {
  const auto x = make_random_tensor<float>(Shape{3, 4, 2, 5, 6});
  const auto z = make_random_tensor<c64>(x.shape());
  const Signal real_signal = download_signal(x), signal = download_signal(z);

  Signal forward = signal, inverse = signal, real_forward = compute_real_dft(real_signal, 4, 6);
  for (int axis = 0; axis < 4; ++axis) {
    forward = compute_dft(forward, axis, x.size(axis));
    inverse = compute_inverse_dft(inverse, axis, x.size(axis));
    real_forward = compute_dft(real_forward, axis, x.size(axis));
  }
  CHECK(is_accurate(fftn(z), compute_dft(forward, 4, 6)));
  CHECK(is_accurate(ifftn(z), compute_inverse_dft(inverse, 4, 6)));
  CHECK(is_accurate(rfftn(x), real_forward));
  CHECK(is_accurate(irfftn(z), compute_inverse_real_dft(inverse, 4, 10)));  // `z` is not Hermitian.
  CHECK(is_accurate(irfftn(z, {3, 4, 2, 5, 15}), compute_inverse_real_dft(inverse, 4, 15)));
  CHECK(is_accurate(irfftn(rfftn(x, {}, FftNorm::ortho), x.shape(), FftNorm::ortho), real_signal));

  CHECK(is_accurate(fftn<-2, -1>(z), compute_dft(compute_dft(signal, 3, 5), 4, 6)));
  CHECK(is_accurate(fftn<3, 0>(z, {-1, 7}), compute_dft(compute_dft(signal, 3, 5), 0, 7)));
  CHECK(is_accurate(rfftn<4, 1>(x, {3, 7}), compute_dft(compute_real_dft(real_signal, 1, 7), 4, 3)));
  CHECK(is_accurate(irfftn<4, 1>(z, {7, 4}), compute_inverse_real_dft(compute_inverse_dft(signal, 4, 7), 1, 4)));
}

DEVICE_TEST("fft: a batch that is divided among threads") {
  const auto x = make_random_tensor<float>(Shape{50, 18, 21});
  const Signal expected = compute_dft(compute_real_dft(download_signal(x), 2, 21), 1, 18);
  CHECK(is_accurate(rfftn<1, 2>(x), expected));
}

DEVICE_TEST("fft: views and expressions are operands, and are not modified") {
  const auto x = make_random_tensor<float>(Shape{4, 9});
  const auto z = make_random_tensor<c64>(x.shape());
  const Signal real_signal = download_signal(x), signal = download_signal(z);
  const auto check_operand = [](const auto& e) {
    CHECK(is_accurate(rfft(e), compute_real_dft(download_signal(e), 1, e.size(1))));
    CHECK(is_accurate(fft<0>(e), compute_dft(download_signal(e), 0, e.size(0))));
  };
  check_operand(transpose(x));
  check_operand(slice<0>(x, 1, 3));  // not aligned as a complex number
  check_operand(slice<1>(x, 8, 0, -2));
  check_operand(broadcast_to(x[1], Shape{2, 9}));
  check_operand(x * x + 1);
  CHECK(is_accurate(irfft(z), compute_inverse_real_dft(signal, 1, 16)));
  CHECK(download_signal(x).values == real_signal.values);
  CHECK(download_signal(z).values == signal.values);
}

DEVICE_TEST("fft: NaN stays within its own line") {
  Tensor<Device, 2> x = {{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}};
  x[1][2] = std::numeric_limits<float>::quiet_NaN();
  const auto spectrum = rfft(x);
  CHECK(holds(real(spectrum), {4, 0, 0, not_a_number, not_a_number, not_a_number, 4, 0, 0}, rounding));
}

DEVICE_TEST("fft: a batch may be empty, but a transform may not") {
  const Tensor<Device, 2> empty(Shape{0, 6}), column(Shape{2, 1});
  CHECK(rfft(empty).shape() == Shape{0, 4});
  CHECK(is_accurate(fft<0>(empty, 2), {{2, 6}, std::vector<Number>(12)}));

  const auto check_error = [](const std::function<void()>& action, const char* expected,
                              std::source_location here = std::source_location::current()) {
    const std::string message = require_throws_here<ShapeError>(action, here).what();
    CAPTURE(message);
    CHECK(mentions(message, expected));
  };
  check_error([&] { fft<0>(empty); }, "fft: axis 0 of shape (0, 6) would have 0 points");
  check_error([&] { rfft(column, -2); }, "rfft: axis 1 of shape (2, 1) would have -2 points");
  check_error([&] { irfft(column); }, "irfft: axis 1 of shape (2, 1) would have 0 points");
  check_error([&] { fftn(column, {4}); }, "fftn: the lengths (4) do not match the 2 transformed axes");
  check_error([&] { fft(column, SIZE_MAX); }, "9223372036854775807");
  check_error([&] { std::ignore = fftfreq<Device>(0); }, "fftfreq: the length is 0");
}

DEVICE_TEST("fft: frequencies and shifts") {
  CHECK(holds(fftfreq<Device>(4), {0, 0.25, -0.5, -0.25}));
  CHECK(holds(fftfreq<Device>(5, 0.1), {0, 2, 4, -4, -2}));
  CHECK(holds(rfftfreq<Device, double>(5, 0.1), {0, 2, 4}));
  CHECK(holds(rfftfreq<Device, double>(4), {0, 0.25, 0.5}));

  const Tensor<Device, 2> x = {{0, 1, 2}, {3, 4, 5}};
  CHECK(holds(fftshift(x), {5, 3, 4, 2, 0, 1}));
  CHECK(holds(ifftshift(x), {4, 5, 3, 1, 2, 0}));
  CHECK(holds(fftshift<-1>(x), {2, 0, 1, 5, 3, 4}));
}

DEVICE_TEST("fft: a failed deferred update through a transform leaves its destination unchanged") {
  Tensor<Device, 1> table = {1, 2}, w = {10, 20};
  Tensor<Device, 1, int> indices = {1, 0};
  const auto set_failing = [&](bool failing) { indices[1] = failing ? 2 : 0; };
  check_atomic_update<IndexError>(w, set_failing, [&] { w -= irfft(rfft(take(table, indices))); });
}

#ifdef __CUDACC__
DEVICE_TEST("fft: a graph replays a transform, whose plan outlives the eviction of others") {
  auto x = make_random_tensor<float>(Shape{2, 1000});
  require_throws_here<Error>([&] { std::ignore = capture([&] { rfft(x, 999); }); });
  auto spectrum = rfft(x);
  const Graph graph = capture([&] { spectrum = rfft(x); });
  const Tensor<Device, 2> rows(Shape{300, 4});
  for (std::int64_t row_count = 1; row_count <= rows.size(0); ++row_count) rfft(slice<0>(rows, 0, row_count));
  x *= 3;
  graph.replay();
  CHECK(is_accurate(spectrum, compute_real_dft(download_signal(x), 1, 1000)));
}
#endif

}  // namespace
}  // namespace test::fourier
