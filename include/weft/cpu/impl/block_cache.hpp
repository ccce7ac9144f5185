// A cache of freed host memory blocks, which saves the page faults of mapping them again.
#pragma once

#include <pthread.h>
#include <sys/mman.h>
#include <algorithm>
#include <bit>
#include <new>

#include "weft/core/device.hpp"

// Weak, so that they work even if only other files of the program are built with AddressSanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-redundant-declaration)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(const volatile void*, size_t);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(const volatile void*, size_t);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, readability-redundant-declaration)

namespace weft::detail::host {

/// Thread-safe. It has a trivial destructor, so that static and thread-local tensors can be destroyed in any order.
class BlockCache {
 public:
  /// Returns null if the system has no memory, even after the cache has been released.
  void* allocate(int64_t bytes) {
    const int64_t capacity = get_capacity(bytes);
    void* data = is_cacheable(capacity) ? take_block(capacity) : nullptr;
    if (data == nullptr) data = allocate_from_system(capacity);
    if (data == nullptr) {
      trim(0);
      data = allocate_from_system(capacity);
    }
    if (data == nullptr) return nullptr;
    if (is_cacheable(capacity)) set_addressable_prefix({data, capacity}, bytes);
    record_allocation(bytes);
    return data;
  }

  /// `bytes` is the size that was passed to `allocate`.
  void deallocate(void* data, int64_t bytes) {
    __atomic_fetch_sub(&bytes_in_use_, bytes, __ATOMIC_RELAXED);
    const Block block{data, get_capacity(bytes)};
    if (!is_cacheable(block.capacity)) return ::operator delete(data, alignment);
    set_addressable_prefix(block, 0);
    if (const Block evicted = insert_block(block); evicted.data != nullptr) free_block(evicted);
    // Twice the peak, because a loop's tensors of different sizes need not be alive at the same time.
    trim(std::clamp(2 * __atomic_load_n(&peak_bytes_in_use_, __ATOMIC_RELAXED), min_byte_limit, max_byte_limit));
  }

  /// Frees the least recently used blocks until at most `byte_limit` bytes are cached.
  void trim(int64_t byte_limit) {
    for (Block block = evict_above(byte_limit); block.data != nullptr; block = evict_above(byte_limit))
      free_block(block);
  }

  MemoryStats get_stats() {
    const Lock lock(mutex_);
    return {__atomic_load_n(&bytes_in_use_, __ATOMIC_RELAXED), bytes_cached_,
            __atomic_load_n(&peak_bytes_in_use_, __ATOMIC_RELAXED)};
  }

  /// Call it in the child of a `fork`. If a thread of the parent held the mutex, the list of blocks may be inconsistent
  /// and is abandoned. Locking before the `fork` instead could deadlock with the handler that joins OpenMP's threads,
  /// whose thread-local tensors need the mutex.
  void recover_after_fork() {
    if (mutex_.is_locked()) {
      new (&mutex_) Mutex;
      block_count_ = 0;
      bytes_cached_ = 0;
    }
  }

 private:
  struct Block {
    void* data;
    int64_t capacity;
  };

  static constexpr std::align_val_t alignment{64};
  static constexpr int64_t huge_page_bytes = 2 << 20;
  static constexpr int64_t min_block_bytes = 64 << 10;  ///< `malloc` reuses smaller blocks without page faults
  /// The range of the limit on cached bytes, which trades page faults against memory that nothing else can use.
  static constexpr int64_t min_byte_limit = 64 << 20, max_byte_limit = 1 << 30;
  static constexpr int max_block_count = 512;  ///< bounds the time of a linear search

  static bool is_cacheable(int64_t bytes) { return bytes >= min_block_bytes && bytes <= max_byte_limit; }

  /// Rounds up to a size class, which adds less than an eighth and less than a huge page.
  static int64_t get_capacity(int64_t bytes) {
    if (!is_cacheable(bytes)) return bytes;
    const int64_t step =
        std::min(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes))) / 8, huge_page_bytes);
    return (bytes + step - 1) & -step;
  }

  static void* allocate_from_system(int64_t bytes) {
    void* data = ::operator new(bytes, alignment, std::nothrow);
    if (data != nullptr && bytes >= 2 * huge_page_bytes) {
      // Faulting in small pages takes several times longer than filling them.
      const int64_t offset = -address_of(data) & (huge_page_bytes - 1);
      madvise(static_cast<char*>(data) + offset, bytes - offset, MADV_HUGEPAGE);
    }
    return data;
  }

  static void free_block(const Block& block) {
    set_addressable_prefix(block, block.capacity);
    ::operator delete(block.data, alignment);
  }

  /// Makes AddressSanitizer report any access to `block` beyond its first `bytes`.
  static void set_addressable_prefix(const Block& block, int64_t bytes) {
    if (&__asan_poison_memory_region == nullptr) return;
    __asan_poison_memory_region(block.data, block.capacity);
    __asan_unpoison_memory_region(block.data, bytes);
  }

  void record_allocation(int64_t bytes) {
    const int64_t in_use = __atomic_add_fetch(&bytes_in_use_, bytes, __ATOMIC_RELAXED);
    int64_t peak = __atomic_load_n(&peak_bytes_in_use_, __ATOMIC_RELAXED);
    while (peak < in_use &&
           !__atomic_compare_exchange_n(&peak_bytes_in_use_, &peak, in_use, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  }

  /// Prefers the most recently freed block, which is the likeliest to be in the CPU's caches.
  void* take_block(int64_t capacity) {
    const Lock lock(mutex_);
    for (int index = block_count_ - 1; index >= 0; --index) {
      if (blocks_[index].capacity == capacity) return remove_block(index).data;
    }
    return nullptr;
  }

  // These return the evicted block, if any, for the caller to free once the mutex is unlocked.
  Block insert_block(const Block& block) {
    const Lock lock(mutex_);
    const Block evicted = block_count_ == max_block_count ? remove_block(0) : Block{};
    blocks_[block_count_++] = block;
    bytes_cached_ += block.capacity;
    return evicted;
  }

  Block evict_above(int64_t byte_limit) {
    const Lock lock(mutex_);
    return bytes_cached_ > byte_limit ? remove_block(0) : Block{};
  }

  Block remove_block(int index) {
    const Block block = blocks_[index];
    std::copy(blocks_ + index + 1, blocks_ + block_count_, blocks_ + index);
    blocks_[--block_count_] = {};  // a stale pointer would hide a leak from LeakSanitizer
    bytes_cached_ -= block.capacity;
    return block;
  }

  int64_t bytes_in_use_ = 0, peak_bytes_in_use_ = 0;  ///< atomic
  Mutex mutex_;                                       ///< guards the members below
  int64_t bytes_cached_ = 0;
  int block_count_ = 0;
  Block blocks_[max_block_count]{};  ///< in the order in which they were freed
};

WEFT_PROCESS_WIDE inline constinit BlockCache block_cache;

inline const int block_cache_fork_status = pthread_atfork(nullptr, nullptr, [] { block_cache.recover_after_fork(); });

}  // namespace weft::detail::host
