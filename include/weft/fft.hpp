// Discrete Fourier transforms. Needs KISS FFT's C++ header for `cpu`; link cuFFT for `gpu`.
#pragma once

#include "weft/core/prologue.inc"

#include "weft/weft.hpp"
// The core comes first, so that an error's trail of includes is short.
#include "weft/fft/frequencies.hpp"
#include "weft/fft/transforms.hpp"

#include "weft/core/epilogue.inc"
