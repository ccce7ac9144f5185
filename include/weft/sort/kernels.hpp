// The kernels that sort short lines, pick the first few of long ones, and surround CUB's sort of long ones.
#pragma once

#include <cub/block/block_radix_sort.cuh>

#include "weft/cuda/kernels/combine.hpp"
#include "weft/scan/job.hpp"
#include "weft/sort/keys.hpp"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block fit 32 bits
namespace weft::detail::cuda {

/// A block sorts as many whole lines as it can hold: all their elements by key, and then, stably, by line.
template <class T>
struct BlockSort {
  using Key = Sorting<T>::Key;
  static constexpr int resident = 2;
  static constexpr int each = 16;
  static constexpr int capacity = usual_block * each;
  static constexpr int digit_bits = 6;  ///< the most whose counters fit static shared memory

  Sorting<T> sorting;
  int lines_each;
  int line_bits;
  Divisor length;

  __device__ WEFT_INLINE void run() const {
    using Cub = cub::BlockRadixSort<Key, usual_block, each, uint32_t, digit_bits>;
    __shared__ union {
      typename Cub::TempStorage cub;
      Key keys[capacity + capacity / each];  // padded, so that threads read different banks
    } room;
    const int64_t first = int64_t{blockIdx.x} * lines_each;
    const int size = static_cast<int>(lesser<int64_t>(lines_each, sorting.from.count() - first) * length.value);

#pragma unroll 4
    for (int slot = thread_in_block(); slot < capacity; slot += usual_block) {
      const int64_t line = length.quotient(slot);
      room.keys[slot + slot / each] =
          slot < size ? sorting.key(sorting.line(first + line), slot - line * length.value) : ~Key{0};
    }
    __syncthreads();
    Key keys[each];
    uint32_t slots[each];
    WEFT_UNROLL
    for (int i = 0; i < each; ++i) {
      slots[i] = thread_in_block() * each + i;
      keys[i] = room.keys[slots[i] + thread_in_block()];
    }
    // Spare slots have the greatest key and come last, so they stay last.
#pragma unroll 1
    for (int round = 0; round < (line_bits > 0 ? 2 : 1); ++round) {
      __syncthreads();
      Cub(room.cub).Sort(keys, slots, 0, round == 0 ? sorting.key_bits : line_bits);
      WEFT_UNROLL
      for (int i = 0; i < each; ++i) keys[i] = static_cast<int>(slots[i]) < size ? length.quotient(slots[i]) : ~Key{0};
    }
    __syncthreads();
    WEFT_UNROLL
    for (int i = 0; i < each; ++i) room.keys[thread_in_block() * (each + 1) + i] = slots[i];
    __syncthreads();
#pragma unroll 4
    for (int slot = thread_in_block(); slot < size; slot += usual_block) {
      const int64_t line = length.quotient(slot);
      const int64_t start = line * length.value;
      sorting.emit(sorting.line(first + line), slot - start,
                   static_cast<uint32_t>(room.keys[slot + slot / each] - start));
    }
  }
};

/// A block picks the first few of a chunk of one line. Each thread keeps the least of its stripe; the least of those
/// is next, and the block then finds the successor in that one stripe.
template <class T>
struct Selection {
  using Ranked = Sorting<T>::Ranked;
  static constexpr int resident = 4;
  static constexpr int chunk = usual_block * usual_block;  ///< so that a stripe has at most one item for each thread

  Sorting<T> sorting;
  int64_t count;               ///< of candidates in each line
  const uint32_t* candidates;  ///< their positions, in order among equals; null for the whole line
  uint32_t* survivors;         ///< the next round's candidates; null in the last round

  [[nodiscard]] WEFT_FN int64_t chunks() const { return (count + chunk - 1) / chunk; }

  [[nodiscard]] WEFT_FN int64_t surviving() const {
    return count / chunk * sorting.kept + (count % chunk < sorting.kept ? count % chunk : sorting.kept);
  }

  __device__ WEFT_INLINE void run() const {
    const int64_t number = blockIdx.x / static_cast<unsigned>(chunks());
    const int64_t part = blockIdx.x - number * chunks();
    const auto line = sorting.line(number);
    const int size = static_cast<int>(lesser<int64_t>(chunk, count - part * chunk));
    const auto position = [&](int slot) {
      const int64_t at = part * chunk + slot;
      return candidates != nullptr ? candidates[number * count + at] : static_cast<uint32_t>(at);
    };
    const auto item = [&](int slot) { return sorting.ranked(sorting.key(line, position(slot)), slot); };

    constexpr Ranked none = ~Ranked{0};
    Ranked mine = none;
#pragma unroll 16
    for (int slot = thread_in_block(); slot < size; slot += usual_block) mine = lesser(mine, item(slot));

    __shared__ Ranked meeting[2][usual_block / warp_threads];
    const int picks = static_cast<int>(lesser<int64_t>(sorting.kept, size));
    int picked = 0;  // by the round of this thread's number
    for (int round = 0; round < picks; ++round) {
      const Ranked least = least_of(mine, meeting[0]);
      const auto slot = static_cast<uint32_t>(least);
      if (round == thread_in_block()) picked = static_cast<int>(slot);
      const int stripe = static_cast<int>(slot % usual_block);
      const int rival = stripe + thread_in_block() * usual_block;
      const Ranked other = rival < size ? item(rival) : none;
      const Ranked successor = least_of(other > least ? other : none, meeting[1]);
      if (stripe == thread_in_block()) mine = successor;
    }
    if (thread_in_block() >= picks) return;
    if (survivors != nullptr)
      survivors[number * surviving() + part * sorting.kept + thread_in_block()] = position(picked);
    else
      sorting.emit(line, thread_in_block(), position(picked));
  }

  /// The minimum of the block's values, for every thread. Successive calls must pass different `meeting` buffers.
  __device__ WEFT_INLINE static Ranked least_of(Ranked value, Ranked* meeting) {
    constexpr int warps = usual_block / warp_threads;
    const auto among = [&](int lanes) {
      WEFT_UNROLL
      for (int bit = 1; bit < lanes; bit *= 2)
        value = lesser(value, by_words(value, [&](unsigned word, int) { return __shfl_xor_sync(~0U, word, bit); }));
    };
    among(warp_threads);
    if (thread_in_block() % warp_threads == 0) meeting[thread_in_block() / warp_threads] = value;
    __syncthreads();
    value = meeting[thread_in_block() % warps];
    among(warps);
    return value;
  }
};

/// The steps around a device-wide sort of a batch of lines, whose elements are numbered by their *slots*.
template <class T>
struct BatchStep {
  static constexpr int resident = 4;
  static constexpr int each = 4;

  enum class Does : char { key_by_element, key_by_line, emit, emit_from_keys };

  Sorting<T> sorting;
  int64_t first_line, size;
  Divisor length;
  Does does;
  Sorting<T>::Key* keys;
  uint32_t* slots;

  __device__ WEFT_INLINE void run() const {
    WEFT_UNROLL
    for (int i = 0; i < each; ++i) {
      const int64_t slot = (int64_t{blockIdx.x} * each + i) * usual_block + thread_in_block();
      if (slot >= size) return;
      const int64_t number = length.quotient(slot);
      const int64_t start = number * length.value;
      const auto line = sorting.line(first_line + number);
      if (does == Does::key_by_element) {
        keys[slot] = sorting.key(line, slot - start);
        slots[slot] = static_cast<uint32_t>(slot);
      } else if (does == Does::key_by_line) {
        keys[slot] = length.quotient(slots[slot]);
      } else if (does == Does::emit) {
        sorting.emit(line, slot - start, static_cast<uint32_t>(slots[slot] - start));
      } else {
        sorting.emit(line, slot - start, static_cast<uint32_t>(slots[slot] - start), keys[slot]);
      }
    }
  }
};

}  // namespace weft::detail::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
