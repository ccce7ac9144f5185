// Philox4x32-10, which turns a counter and a key into four random words.
#pragma once

#include "weft/cpu/tile.hpp"

#ifdef __CUDACC__
#include <curand_philox4x32_x.h>
#endif
#ifndef __CUDA_ARCH__
#include "weft/cpu/vec.hpp"
#endif

namespace weft::detail {

struct PhiloxBlock {
  uint32_t words[4];
};

inline constexpr int philox_rounds = 10;
inline constexpr uint64_t philox_multipliers[] = {0xD2511F53, 0xCD9E8D57};
inline constexpr uint32_t philox_key_steps[] = {0x9E3779B9, 0xBB67AE85};

WEFT_FN WEFT_INLINE uint32_t lower(uint64_t x) { return static_cast<uint32_t>(x); }
WEFT_FN WEFT_INLINE uint32_t upper(uint64_t x) { return static_cast<uint32_t>(x >> 32); }

#ifndef __CUDA_ARCH__
WEFT_INLINE uint64_t product_of_lower(uint64_t a, uint64_t b) { return uint64_t{lower(a)} * lower(b); }

template <class S>
WEFT_INLINE math::Vec<uint64_t, S> product_of_lower(math::Vec<uint64_t, S> a, const math::Vec<uint64_t, S>& b) {
  S::Isa::multiply_low(a.v, a.v, b.v);
  return a;
}

/// Turns the halves of a counter into those of its block, for one `uint64_t` or for each element of a vector.
template <class V>
WEFT_INLINE void encipher(V& low, V& high, uint64_t key) {
  V x[] = {low, low >> 32, high, high >> 32};  // only the lower half of each counts
  uint32_t keys[] = {lower(key), upper(key)};
  for (int round = 0; round < philox_rounds; ++round) {
    const V first = product_of_lower(x[0], V(philox_multipliers[0]));
    const V second = product_of_lower(x[2], V(philox_multipliers[1]));
    x[0] = (second >> 32) ^ x[1] ^ V(keys[0]), x[1] = second;
    x[2] = (first >> 32) ^ x[3] ^ V(keys[1]), x[3] = first;
    keys[0] += philox_key_steps[0], keys[1] += philox_key_steps[1];
  }
  low = (x[0] & V(UINT32_MAX)) | x[1] << 32;
  high = (x[2] & V(UINT32_MAX)) | x[3] << 32;
}
#endif

WEFT_FN WEFT_INLINE PhiloxBlock philox(uint64_t low, uint64_t high, uint64_t key) {
#ifdef __CUDA_ARCH__
  const uint4 out = curand_Philox4x32_10({lower(low), upper(low), lower(high), upper(high)}, {lower(key), upper(key)});
  return {{out.x, out.y, out.z, out.w}};
#else
  encipher(low, high, key);
  return {{lower(low), upper(low), lower(high), upper(high)}};
#endif
}

/// One draw's bits, as endless memory of which each 16 bytes are a block.
struct Draw {
  uint64_t seed;
  uint64_t number;
  const uint64_t* replays;  ///< of the graph that the draw was made in, if any

  /// The draw of this replay, for which a loop need not look again.
  [[nodiscard]] WEFT_FN WEFT_INLINE Draw settled() const {
    // Multiples of 2^64 over the golden ratio stay far from each other, and so from other draws' numbers.
    return {seed, replays == nullptr ? number : number + *replays * 0x9E3779B97F4A7C15, nullptr};
  }

  [[nodiscard]] WEFT_FN WEFT_INLINE PhiloxBlock block(int64_t index) const {
    return philox(index, settled().number, seed);
  }

  /// The CPU's kernel; see cpu/tile.hpp.
  template <class Isa, class T>
  struct Fill;
};

#ifndef __CUDA_ARCH__
template <class Isa, class T>
struct Draw::Fill {
  /// Registers in flight, which hide each other's multiplications.
  static constexpr int registers = Isa::bytes == 64 ? 8 : 4;
  static constexpr int64_t chunk_bytes = int64_t{registers} * Isa::bytes;

  /// Whole blocks lie side by side in a register, as they do in memory, with two words in each lane.
  using Pairs = math::Vec<uint64_t, math::Simd<Isa, 8>>;
  using Words = math::Vec<int32_t, math::Simd<Isa, 4>>;

  WEFT_INLINE static Pairs alternating(uint64_t even, uint64_t odd) {
    const Pairs is_odd = -(math::iota<uint64_t, math::Simd<Isa, 8>>() & Pairs(1));
    return (Pairs(odd) & is_odd) | (Pairs(even) & !is_odd);
  }

  WEFT_INLINE static void chunk(void* out, const Draw& draw, int64_t address) {
    const Pairs within = (math::iota<uint64_t, math::Simd<Isa, 8>>() >> 1) & alternating(UINT64_MAX, 0);
    const Pairs multipliers = alternating(philox_multipliers[0], philox_multipliers[1]);
    const Pairs key_steps = alternating(philox_key_steps[0], philox_key_steps[1]);
    Pairs keys = alternating(lower(draw.seed), upper(draw.seed));
    Pairs x[registers];
    for (int i = 0; i < registers; ++i) x[i] = alternating((address + i * Isa::bytes) >> 4, draw.number) + within;
    for (int round = 0; round < philox_rounds; ++round, keys = (keys + key_steps) & Pairs(UINT32_MAX)) {
      for (Pairs& pairs : x) {
        const Pairs products = product_of_lower(pairs, multipliers);
        const Words reversed = math::exchanged<3>(Words::of(typename Words::Vector(products.v)));
        pairs.v = typename Pairs::Vector(reversed.v) ^ (pairs.v >> 32) ^ keys.v;
      }
    }
    for (int i = 0; i < registers; ++i) std::memcpy(static_cast<char*>(out) + i * Isa::bytes, &x[i].v, Isa::bytes);
  }

  /// Goes the way that addresses are nearest, and takes each element from the last chunk if it is there.
  WEFT_INLINE static void run(const host::Tile& tile) {
    const auto draw = math::from_words<Draw>(tile.words);
    host::TileCopy copy{{address_of(tile.other), tile.columns * int64_t{sizeof(T)}, sizeof(T)},
                        tile.cursors[0],
                        tile.rows,
                        tile.columns};
    if (copy.rows > 1 && std::abs(copy.from.row) < std::abs(copy.from.column)) copy.transpose();
    const bool runs = copy.from.column == sizeof(T) && copy.to.column == sizeof(T);
    std::byte held[chunk_bytes];
    int64_t held_address = 1;
    for (int64_t row = 0; row < copy.rows; ++row) {
      for (int64_t column = 0, count = 1; column < copy.columns; column += count) {
        const int64_t address = copy.from.origin + row * copy.from.row + column * copy.from.column;
        const int64_t start = address & -chunk_bytes;
        std::byte* out = pointer_to(copy.to.origin + row * copy.to.row + column * copy.to.column);
        if (runs) count = math::minimum<int64_t>(copy.columns - column, (start + chunk_bytes - address) / sizeof(T));
        const bool whole = count * sizeof(T) == chunk_bytes;
        if (whole || start != std::exchange(held_address, start)) chunk(whole ? out : held, draw, start);
        if (count == 1)
          std::memcpy(out, held + (address - start), sizeof(T));
        else if (!whole)
          std::memcpy(out, held + (address - start), count * sizeof(T));
      }
    }
  }
};
#endif

}  // namespace weft::detail
