// Compiles weft's definitions, for a program whose files are built with -DWEFT_SEPARATE_COMPILATION.
//
// WEFT_IMPLEMENT_LINALG, _FFT, _IO, _NPZ, _DLPACK and _DISTRIBUTED each add the definitions of an optional header.
// WEFT_OMIT_CORE leaves out the others, so that each optional header can have a library of its own.
#define WEFT_IMPLEMENTATION
#include <weft/core/config.hpp>

#pragma push_macro("WEFT_INCLUDE_DEFINITIONS")
#ifdef WEFT_OMIT_CORE
#undef WEFT_INCLUDE_DEFINITIONS
#define WEFT_INCLUDE_DEFINITIONS 0
#else
#include <weft/autograd.hpp>
#include <weft/random.hpp>
#include <weft/sort.hpp>
#endif
#include <weft/weft.hpp>
#pragma pop_macro("WEFT_INCLUDE_DEFINITIONS")

#ifdef WEFT_IMPLEMENT_LINALG
#include <weft/linalg.hpp>
#include <weft/nn.hpp>
#endif

#ifdef WEFT_IMPLEMENT_FFT
#include <weft/fft.hpp>
#endif

#ifdef WEFT_IMPLEMENT_IO
#include <weft/io.hpp>
#endif

#ifdef WEFT_IMPLEMENT_NPZ
#include <weft/npz.hpp>
#endif

#ifdef WEFT_IMPLEMENT_DLPACK
#include <weft/dlpack.hpp>
#endif

#ifdef WEFT_IMPLEMENT_DISTRIBUTED
#include <weft/distributed.hpp>
#endif
