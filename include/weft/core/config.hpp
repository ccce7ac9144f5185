// What differs between nvcc and a host compiler.
#pragma once

#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1206
#error "weft: CUDA 12.6 or later is required, because an older nvcc fails on std::source_location"
#endif

#ifdef __CUDACC__
/// Marks a function that may run on either device, such as the call operator of a functor for `elementwise`.
#define WEFT_FN __host__ __device__
#else
#define WEFT_FN
#endif

#ifdef __CUDA_ARCH__
#define WEFT_UNROLL _Pragma("unroll")
#define WEFT_ROLLED _Pragma("unroll 1")
#else
#define WEFT_UNROLL
#define WEFT_ROLLED
#endif

// Kernels are built from many small functions, which must take on their caller's instruction set.
#define WEFT_INLINE __attribute__((always_inline)) inline
#define WEFT_INLINE_LAMBDA __attribute__((always_inline))

// A long function of one element, which a GPU thread calls for each lane. Copies would crowd its instruction cache and
// its registers.
#ifdef __CUDA_ARCH__
#define WEFT_BULKY __attribute__((noinline))
#else
#define WEFT_BULKY WEFT_INLINE
#endif

// Every file compiles the planner and the drivers. Inlining them would cost seconds each time, and gain nothing.
#define WEFT_OUTLINE __attribute__((noinline))

// nvcc 12 copies `inline` from a definition to its earlier declaration, after which GCC warns about `noinline`.
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ < 13
#define WEFT_OUTLINE_DEFINITION
#else
#define WEFT_OUTLINE_DEFINITION WEFT_OUTLINE
#endif

// For what runs only before an error or a wait. It is out of line, and compiled for size.
#define WEFT_COLD WEFT_OUTLINE_DEFINITION __attribute__((cold))

// Code that does not depend on a user's expression is declared in NAME.hpp and defined in impl/NAME.hpp, which NAME.hpp
// includes last if WEFT_INCLUDE_DEFINITIONS is 1. nvcc's device pass never needs the definitions. With
// WEFT_SEPARATE_COMPILATION, only a file that defines WEFT_IMPLEMENTATION compiles them.
#if !defined(__CUDA_ARCH__) && (defined(WEFT_IMPLEMENTATION) || !defined(WEFT_SEPARATE_COMPILATION))
#define WEFT_INCLUDE_DEFINITIONS 1  // NOLINT(modernize-macro-to-enum): for #if
#else
#define WEFT_INCLUDE_DEFINITIONS 0  // NOLINT(modernize-macro-to-enum)
#endif

// Marks the definition, in impl/, of a function that a header declares. It is inline in both modes, so the linker
// merges the copies from several implementation files.
#ifdef WEFT_IMPLEMENTATION
#define WEFT_DEFINITION WEFT_OUTLINE_DEFINITION __attribute__((used)) inline
#else
#define WEFT_DEFINITION WEFT_OUTLINE_DEFINITION inline
#endif

// Marks global or thread-local state, or a function with static state, of which a process must have one instance even
// if its shared libraries are built with -fvisibility=hidden.
#define WEFT_PROCESS_WIDE __attribute__((visibility("default")))

// Names a schedule that a fusion group can use. tests/generated defines it, to show that its statements reach each.
#ifndef WEFT_SCHEDULE
#define WEFT_SCHEDULE(name, chosen)
#endif

namespace weft::detail {

/// The GPU architectures that a file is compiled for; none for a host compiler. Code that launches kernels is a
/// template on this, so that the linker never swaps one file's copy for that of a file built another way.
template <int... Architectures>
struct Build {
  static constexpr bool has_cuda = sizeof...(Architectures) > 0;
  static constexpr bool all_at_least(int architecture) { return ((Architectures >= 10 * architecture) && ...); }
};

#ifdef __CUDA_ARCH_LIST__
using ThisBuild = Build<__CUDA_ARCH_LIST__>;
#elif defined(__CUDACC__)
using ThisBuild = Build<750>;  // Clang's tools do not name their targets.
#else
using ThisBuild = Build<>;
#endif

}  // namespace weft::detail
