// Vectors in registers, and their loads and stores. In the GPU kernels, `lane` and `Lanes` index and count the elements
// of a vector unless a comment says that they are a warp's.
#pragma once

#include "weft/cuda/kernels/table.hpp"

namespace weft::detail::cuda {

/// Addresses stay generic: one may lead to shared memory, and marking the others as global can hang nvcc 13.
template <class T>
__device__ WEFT_INLINE T& element_at(int64_t address) {
  return *pointer_to<T>(address);
}

template <class T, int N>
struct Lanes {
  using Element = T;
  static constexpr int size = N;

  T values[N];

  __device__ WEFT_INLINE T& operator[](int lane) { return values[N == 1 ? 0 : lane]; }
  __device__ WEFT_INLINE const T& operator[](int lane) const { return values[N == 1 ? 0 : lane]; }
};

/// A vector of elements, aligned for the widest load or store.
template <class T, int N>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Vector : Lanes<T, N> {
  __device__ WEFT_INLINE void set(int lane, T value) { (*this)[lane] = value; }
  __device__ WEFT_INLINE void load(int64_t address) { *this = element_at<const Vector>(address); }

  template <int WordCount>
  __device__ WEFT_INLINE void unpack(const Vector<uint32_t, WordCount>& words) {
    *this = __builtin_bit_cast(Vector, words);
  }
};

/// A `Vector` of 8- or 16-bit elements that is filled by one wide load or by one load for each element. Either writes
/// its registers directly: converting between the two forms there would wait for each load before issuing the next.
template <class T, int N>
struct NarrowVector {
  using Element = T;
  using Bits = std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>;
  static constexpr int size = N, per_word = sizeof(uint32_t) / sizeof(T);

  /// One element in each; or `per_word` elements in the first of every `per_word`, and zeros in the others.
  uint32_t registers[N];

  __device__ WEFT_INLINE T operator[](int lane) const {
    const int offset = lane % per_word;
    return bit_cast<T>(static_cast<Bits>(registers[lane - offset] >> (8 * sizeof(T) * offset) | registers[lane]));
  }

  __device__ WEFT_INLINE void set(int lane, T value) { registers[lane] = bit_cast<Bits>(value); }

  __device__ WEFT_INLINE void load(int64_t address) {
    Vector<uint32_t, N / per_word> words;  // read through a reference, each word would be a load of its own
    words.load(address);
    unpack(words);
  }

  __device__ WEFT_INLINE void unpack(const Vector<uint32_t, N / per_word>& words) {
    WEFT_UNROLL
    for (int lane = 0; lane < N; ++lane) registers[lane] = lane % per_word == 0 ? words[lane / per_word] : 0;
  }
};

/// The vector that the slot `N` is read into.
template <class N, int Lanes>
using OperandVector = std::conditional_t<Is<N, Role::leaf> && sizeof(Stored<N>) < 4 && Lanes * sizeof(Stored<N>) >= 4,
                                         NarrowVector<Stored<N>, Lanes>, Vector<Stored<N>, Lanes>>;

template <class V>
__device__ WEFT_INLINE void fill(V& vec, typename V::Element value) {
  WEFT_UNROLL
  for (int lane = 0; lane < V::size; ++lane) vec.set(lane, value);
}

/// Loads a vector with one scalar access for each of its first `lanes` elements whose bit is set in `mask`.
template <class V, class Slot>
__device__ WEFT_INLINE void load_lanes(V& vec, const Slot& slot, int64_t address, int lanes, unsigned mask) {
  vec = {};
  if (lanes <= 0 || mask == 0) return;
  WEFT_UNROLL
  for (int lane = 0; lane < V::size; ++lane, address += slot.lane) {
    if (lane < lanes && (mask >> lane & 1U) != 0) vec.set(lane, element_at<const typename V::Element>(address));
  }
}

template <bool Full, class V, class Slot>
__device__ WEFT_INLINE void load(V& vec, const Slot& slot, int64_t address, int lanes, unsigned mask) {
  if ((Full || (slot.dense && lanes >= V::size)) && mask == ~0U)
    vec.load(address);
  else
    load_lanes(vec, slot, address, lanes, mask);
}

/// Generates a vector of a generated slot. A dense slot uses every word of each generator block.
template <class T, int Lanes, class Slot>
__device__ WEFT_INLINE void generate(Vector<T, Lanes>& vec, const Slot& slot, int64_t address, const auto& generator) {
  if (slot.dense) {
    WEFT_UNROLL
    for (int i = 0; i < static_cast<int>(sizeof vec / 16); ++i) {
      const auto block = generator.block((address >> 4) + i);
      __builtin_memcpy(&vec[i * (16 / sizeof(T))], &block, sizeof block);
    }
  } else {
    vec = {};
    WEFT_ROLLED
    for (int done = 0; done < Lanes; ++done, address += slot.lane) {
      WEFT_UNROLL
      for (int lane = 1; lane < Lanes; ++lane) vec[lane - 1] = vec[lane];  // dynamic indexing would use local memory
      vec[Lanes - 1] = math::generate<T>(generator, address);
    }
  }
}

template <bool Full = false, class T, int Lanes, class Slot>
__device__ WEFT_INLINE void store(const Vector<T, Lanes>& vec, const Slot& slot, int64_t address, int lanes) {
  if (Full || (slot.dense && lanes >= Lanes)) {
    element_at<Vector<T, Lanes>>(address) = vec;
  } else {
    WEFT_UNROLL
    for (int lane = 0; lane < Lanes; ++lane, address += slot.lane) {
      if (lane < lanes) element_at<T>(address) = vec[lane];
    }
  }
}

/// Scatters a vector whose destination elements are contiguous and aligned.
template <Collision How, class T, int Lanes>
__device__ WEFT_INLINE void scatter_value(const Vector<T, Lanes>& vec, int64_t address) {
  if constexpr (How == Collision::replace) {
    element_at<Vector<T, Lanes>>(address) = vec;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  } else if constexpr (How == Collision::add && std::same_as<T, float> && Lanes == 4) {
    atomicAdd(pointer_to<float4>(address), float4{vec[0], vec[1], vec[2], vec[3]});
#endif
  } else {
    WEFT_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) math::scatter_value<How>(pointer_to<T>(address) + lane, vec[lane]);
  }
}

}  // namespace weft::detail::cuda
