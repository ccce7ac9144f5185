// The instruction sets that CPU kernels are compiled for, and the few operations that each spells its own way.
//
// Everything else is generic, and takes on an instruction set by being inlined into its `run`. Single instructions are
// written in assembly because <immintrin.h> would add half a second to every file.
#pragma once

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "weft/core/element.hpp"

namespace weft::detail::simd {

template <class T, int N>
struct VectorOf {
  typedef T type __attribute__((vector_size(N * sizeof(T))));  // NOLINT(modernize-use-using): GCC needs a typedef
};

template <class T, int N>
using Vector = VectorOf<T, N>::type;

enum class Rounding : char { nearest = 8, down = 9, up = 10, toward_zero = 11 };  // x86's codes

// For each of `Lanes`, lane `pick` of `a` followed by `b`. GCC needs its builtin to keep to whole registers, and nvcc
// garbles `__builtin_shufflevector`, which both have.
#ifdef __clang__
#define WEFT_SHUFFLE(a, b, pick) \
  V { ((pick) < int{sizeof...(Lanes)} ? (a) : (b))[(pick) % int{sizeof...(Lanes)}]... }
#else
#define WEFT_SHUFFLE(a, b, pick) __builtin_shuffle(a, b, decltype((a) < (b)){(pick)...})
#endif

// In spite of core/prologue.inc, Clang assumes under -ffast-math that no `?:` or `asm` of a floating-point type gives
// NaN. So these work on the bit patterns.
#ifdef __clang__
#define WEFT_ASM_OUTPUT(x) reinterpret_cast<Vector<int32_t, sizeof(x) / 4>&>(x)
#define WEFT_SELECT(mask, a, b) V((mask) ? decltype(mask)(a) : decltype(mask)(b))
#else
#define WEFT_ASM_OUTPUT(x) x
#define WEFT_SELECT(mask, a, b) ((mask) ? (a) : (b))
#endif

// GCC picks the form of a mask, a broadcast or a shuffle where it is written, so each instruction set needs its own
// copy of these. NOLINTBEGIN(bugprone-macro-parentheses)
#define WEFT_TARGETED_OPERATIONS(TARGET)                                                                 \
  template <class Kernel, class... Args>                                                                 \
  [[TARGET]] [[gnu::flatten]] static void run(const Args&... args) {                                     \
    Kernel::run(args...);                                                                                \
  }                                                                                                      \
  template <class V, class T>                                                                            \
  [[TARGET]] static void splat(V& out, T x) {                                                            \
    out = x - V{};                                                                                       \
  }                                                                                                      \
  template <class Pattern, class V, int... Lanes>                                                        \
  [[TARGET]] static void shuffle(V& out, const V& a, const V& b, std::integer_sequence<int, Lanes...>) { \
    out = WEFT_SHUFFLE(a, b, Pattern::source(Lanes, sizeof...(Lanes)));                                  \
  }                                                                                                      \
  template <class M, class V>                                                                            \
  [[TARGET]] static void less(M& m, const V& a, const V& b) {                                            \
    m = __builtin_convertvector(a < b, M);                                                               \
  }                                                                                                      \
  template <class M, class V>                                                                            \
  [[TARGET]] static void less_equal(M& m, const V& a, const V& b) {                                      \
    m = __builtin_convertvector(a <= b, M);                                                              \
  }                                                                                                      \
  template <class M, class V>                                                                            \
  [[TARGET]] static void equal(M& m, const V& a, const V& b) {                                           \
    m = __builtin_convertvector(a == b, M);                                                              \
  }                                                                                                      \
  template <class M, class V>                                                                            \
  [[TARGET]] static void select(V& out, const M& m, const V& a, const V& b) {                            \
    out = WEFT_SELECT(__builtin_convertvector(m, decltype(a < b)), a, b);                                \
  }                                                                                                      \
  template <class V, class... Vs>                                                                        \
  [[TARGET]] static void call(V (*function)(Vs...), V& out, const Vs&... args) {                         \
    out = function(args...);                                                                             \
  }

#define WEFT_AVX_OPERATIONS(TARGET)                                                                  \
  WEFT_TARGETED_OPERATIONS(TARGET)                                                                   \
  template <class V>                                                                                 \
  [[TARGET]] static void settle(V& x) {                                                              \
    asm("" : "+v"(WEFT_ASM_OUTPUT(x)));                                                              \
  }                                                                                                  \
  template <class V>                                                                                 \
  [[TARGET]] static void clamp(V& x, const V& low, const V& high) {                                  \
    asm("vmaxps %0, %1, %0\n\tvminps %0, %2, %0" : "+&v"(WEFT_ASM_OUTPUT(x)) : "v"(low), "v"(high)); \
  }                                                                                                  \
  template <bool Greater, class V>                                                                   \
  [[TARGET]] static void select_or_second(V& out, const V& a, const V& b) {                          \
    if constexpr (Greater && sizeof(a[0]) == 4)                                                      \
      asm("vmaxps %2, %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(a), "v"(b));                        \
    else if constexpr (Greater)                                                                      \
      asm("vmaxpd %2, %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(a), "v"(b));                        \
    else if constexpr (sizeof(a[0]) == 4)                                                            \
      asm("vminps %2, %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(a), "v"(b));                        \
    else                                                                                             \
      asm("vminpd %2, %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(a), "v"(b));                        \
  }                                                                                                  \
  template <class V>                                                                                 \
  [[TARGET]] static void multiply_low(V& out, const V& a, const V& b) {                              \
    asm("vpmuludq %2, %1, %0" : "=v"(out) : "v"(a), "v"(b));                                         \
  }                                                                                                  \
  template <class V, class H>                                                                        \
    requires(sizeof(H) >= 16)                                                                        \
  [[TARGET]] static void extend(V& out, const H& x) {                                                \
    if constexpr (sizeof(x[0]) == 4)                                                                 \
      asm("vpmovsxdq %1, %0" : "=v"(out) : "v"(x));                                                  \
    else if constexpr (sizeof(x[0]) == 2)                                                            \
      asm("vpmovzxwd %1, %0" : "=v"(out) : "v"(x));                                                  \
    else if constexpr (std::is_signed_v<std::remove_cvref_t<decltype(x[0])>>)                        \
      asm("vpmovsxbd %1, %0" : "=v"(out) : "v"(x));                                                  \
    else                                                                                             \
      asm("vpmovzxbd %1, %0" : "=v"(out) : "v"(x));                                                  \
  }                                                                                                  \
  template <class V>                                                                                 \
  [[TARGET]] static void sqrt(V& out, const V& x) {                                                  \
    if constexpr (sizeof(x[0]) == 4)                                                                 \
      asm("vsqrtps %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(x));                                   \
    else                                                                                             \
      asm("vsqrtpd %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(x));                                   \
  }                                                                                                  \
  template <class V>                                                                                 \
    requires(sizeof(V) == 16 || sizeof(V) == 32)                                                     \
  [[TARGET]] static void signs(unsigned& bits, const V& x) {                                         \
    asm("vmovmskps %1, %0" : "=r"(bits) : "x"(x));                                                   \
  }                                                                                                  \
  template <class V>                                                                                 \
  [[TARGET]] static void stream(void* to, const V& x) {                                              \
    asm("vmovntdq %1, %0" : "=m"(*static_cast<V*>(to)) : "v"(x));                                    \
  }                                                                                                  \
  template <class V, class H>                                                                        \
    requires(sizeof(H) >= 16)                                                                        \
  [[TARGET]] static void widen_f16(V& out, const H& x) {                                             \
    asm("vcvtph2ps %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(x));                                   \
  }                                                                                                  \
  template <class V, class H>                                                                        \
    requires(sizeof(H) >= 16)                                                                        \
  [[TARGET]] static void narrow_f16(H& out, const V& x) {                                            \
    asm("vcvtps2ph $0, %1, %0" : "=v"(out) : "v"(x));                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// The baseline instruction set: SSE2 on x86-64, NEON on Arm.
struct Baseline {
  static constexpr int bytes = 16;

  WEFT_TARGETED_OPERATIONS()

  /// The 64-bit products of 64-bit lanes' lower halves.
  template <class V>
  static void multiply_low(V& out, const V& a, const V& b) {
#ifdef __x86_64__
    out = a;
    asm("pmuludq %1, %0" : "+x"(out) : "x"(b));
#else
    out = (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
  }

  /// Hides where a value came from, so that it is not contracted into an FMA.
  template <class V>
  static void settle(V& x) {
#if defined(__x86_64__)
    if constexpr (sizeof(V) == 16)
      asm("" : "+x"(WEFT_ASM_OUTPUT(x)));
    else
      asm("" : "+m"(x));
#elif defined(__aarch64__)
    asm("" : "+w"(WEFT_ASM_OUTPUT(x)));
#else
    asm("" : "+m"(x));
#endif
  }
};

#ifdef __x86_64__
#define WEFT_AVX2 gnu::target("avx2,fma,f16c")
#define WEFT_AVX512 gnu::target("avx2,fma,f16c,avx512f,avx512vl,avx512bw,avx512dq")

struct Avx2 {
  static constexpr int bytes = 32;

  WEFT_AVX_OPERATIONS(WEFT_AVX2)

  template <Rounding R, class V>
  [[WEFT_AVX2]] static void round(V& out, const V& x) {
    if constexpr (sizeof(x[0]) == 4)
      asm("vroundps %2, %1, %0" : "=x"(WEFT_ASM_OUTPUT(out)) : "x"(x), "n"(static_cast<int>(R)));
    else
      asm("vroundpd %2, %1, %0" : "=x"(WEFT_ASM_OUTPUT(out)) : "x"(x), "n"(static_cast<int>(R)));
  }

  template <class V>
    requires(sizeof(V) == 32 && sizeof(V{}[0]) >= 4)
  [[WEFT_AVX2]] static void load_first(V& out, const void* from, int count) {
    const auto mask = Vector<int32_t, 8>{0, 4, 8, 12, 16, 20, 24, 28} < count * static_cast<int>(sizeof(out[0]));
    asm("vmaskmovps %1, %2, %0" : "=x"(WEFT_ASM_OUTPUT(out)) : "m"(*static_cast<const char (*)[32]>(from)), "x"(mask));
  }

  /// No instruction masks narrower lanes, and a vector that is put together in memory is slow to load.
  template <class V>
    requires(sizeof(V) <= 16)
  [[WEFT_AVX2]] static void load_first(V& out, const void* from, int count) {
    const auto* first = static_cast<const char*>(from);
    const unsigned size = count * sizeof(out[0]);
    Vector<uint64_t, 2> halves{first_bytes(first, size), 0};
    if (sizeof(V) > 8 && size > 8) halves[1] = read<uint64_t>(first + size - 8) >> (128 - 8 * size);
    std::memcpy(&out, &halves, sizeof out);
  }

  /// In two pieces that overlap, as AMD's masked stores are very slow.
  template <class V, int Piece = sizeof(V) / 2>
  [[WEFT_AVX2]] static void store_first(void* to, const V& x, int count) {
    const unsigned size = count * sizeof(x[0]);
    if constexpr (Piece > sizeof(x[0])) {
      if (size < Piece) return store_first<V, Piece / 2>(to, x, count);
    }
    if (size < Piece) __builtin_unreachable();  // `count` is positive, which -Warray-bounds cannot always deduce
    std::memcpy(to, &x, Piece);
    std::memcpy(static_cast<char*>(to) + size - Piece, reinterpret_cast<const char*>(&x) + size - Piece, Piece);
  }

 private:
  template <class T>
  WEFT_INLINE static uint64_t read(const char* from) {
    T bits = 0;
    std::memcpy(&bits, from, sizeof bits);
    return bits;
  }

  /// From one to eight of them.
  WEFT_INLINE static uint64_t first_bytes(const char* from, unsigned size) {
    if (size >= 8) return read<uint64_t>(from);
    if (size >= 4) return read<uint32_t>(from) | read<uint32_t>(from + size - 4) << (8 * size - 32);
    if (size >= 2) return read<std::uint16_t>(from) | read<std::uint16_t>(from + size - 2) << (8 * size - 16);
    return read<std::uint8_t>(from);
  }
};

struct Avx512 {
  static constexpr int bytes = 64;

  WEFT_AVX_OPERATIONS(WEFT_AVX512)

  template <Rounding R, class V>
  [[WEFT_AVX512]] static void round(V& out, const V& x) {
    if constexpr (sizeof(x[0]) == 4)
      asm("vrndscaleps %2, %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(x), "n"(static_cast<int>(R)));
    else
      asm("vrndscalepd %2, %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(x), "n"(static_cast<int>(R)));
  }

  template <class V>
    requires(sizeof(V) == 64)
  [[WEFT_AVX512]] static void signs(unsigned& bits, const V& x) {
    std::uint16_t mask = 0;
    asm("vpmovd2m %1, %0" : "=k"(mask) : "v"(x));
    bits = mask;
  }

  /// `x` times 2 to the `power`, on floats.
  template <class V>
  [[WEFT_AVX512]] static void scale(V& out, const V& x, const V& power) {
    asm("vscalefps %2, %1, %0" : "=v"(WEFT_ASM_OUTPUT(out)) : "v"(x), "v"(power));
  }

  template <class V>
    requires(sizeof(V) >= 16)
  [[WEFT_AVX512]] static void load_first(V& out, const void* from, int count) {
    const uint64_t mask = ~uint64_t{0} >> (64 - count * sizeof(out[0]));
    asm("vmovdqu8 %1, %0%{%2%}%{z%}"
        : "=v"(WEFT_ASM_OUTPUT(out))
        : "m"(*static_cast<const char (*)[sizeof(V)]>(from)), "Yk"(mask));
  }

  template <class V>
    requires(sizeof(V) >= 16)
  [[WEFT_AVX512]] static void store_first(void* to, const V& x, int count) {
    const uint64_t mask = ~uint64_t{0} >> (64 - count * sizeof(x[0]));
    asm("vmovdqu8 %1, %0%{%2%}" : "+m"(*static_cast<char (*)[sizeof(V)]>(to)) : "v"(x), "Yk"(mask));
  }
};

#undef WEFT_AVX2
#undef WEFT_AVX512

/// The register width of the best instruction set that this CPU has, and that WEFT_CPU_ISA allows.
inline int register_bytes() {
  static const int bytes = [] {
    __builtin_cpu_init();
    const char* variable = std::getenv("WEFT_CPU_ISA");
    const std::string_view cap = variable ? variable : "";
    if (cap == "baseline" || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Baseline::bytes;
    const bool avx512 =
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return cap == "avx2" || !avx512 ? Avx2::bytes : Avx512::bytes;
  }();
  return bytes;
}
#endif

#undef WEFT_ASM_OUTPUT
#undef WEFT_AVX_OPERATIONS
#undef WEFT_SELECT
#undef WEFT_SHUFFLE
#undef WEFT_TARGETED_OPERATIONS

/// Calls `f` with the instruction set to use. WEFT_BASELINE_ONLY trades the wider ones for a faster build.
auto with_best_isa(auto f) {
#if defined(__x86_64__) && !defined(WEFT_BASELINE_ONLY)
  if (register_bytes() == Avx512::bytes) return f(Avx512{});
  if (register_bytes() == Avx2::bytes) return f(Avx2{});
#endif
  return f(Baseline{});
}

/// Orders streamed stores before whatever follows.
inline void finish_streaming() {
#ifdef __x86_64__
  asm volatile("sfence" ::: "memory");
#endif
}

}  // namespace weft::detail::simd
