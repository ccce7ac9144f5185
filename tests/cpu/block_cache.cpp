// The host's caching allocator: reuse, bounds, threads, fork and AddressSanitizer.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "support/faults.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace test::cpu_block_cache {
namespace {

using Bytes = Tensor<cpu, 1, std::uint8_t>;

constexpr std::int64_t kibibyte = 1 << 10, mebibyte = 1 << 20;

Bytes allocate_bytes(std::int64_t count) { return Bytes{Shape{count}, uninitialized}; }

std::int64_t get_cached_bytes() { return get_memory_stats<cpu>().bytes_cached; }

TEST_CASE("block cache: a freed block is reused within its size class, and zeroed on request") {
  release_cached_memory<cpu>();
  Bytes x = allocate_bytes(4 * mebibyte);
  x(7) = 1;
  const void* address = x.data();
  x.resize(Shape{0});
  CHECK(get_cached_bytes() == 4 * mebibyte);
  const Bytes larger = allocate_bytes(4 * mebibyte + 1);
  CHECK(get_cached_bytes() == 4 * mebibyte);
  const Bytes smaller(Shape{4 * mebibyte - 1000});
  CHECK(get_cached_bytes() == 0);
  CHECK(smaller.data() == address);
  CHECK(smaller(7) == 0);
}

TEST_CASE("block cache: size classes waste little, and small blocks bypass the cache") {
  for (const std::int64_t bytes : {64 * kibibyte + 1, mebibyte + 1, 64 * mebibyte + 1}) {
    release_cached_memory<cpu>();
    allocate_bytes(bytes);
    CHECK(get_cached_bytes() >= bytes);
    CHECK(get_cached_bytes() - bytes < std::min(bytes / 8, 2 * mebibyte));
  }
  release_cached_memory<cpu>();
  allocate_bytes(64 * kibibyte - 1);
  CHECK(get_cached_bytes() == 0);
}

TEST_CASE("block cache: the cached bytes and blocks are bounded") {
  for (std::int64_t bytes = 16 * mebibyte; bytes < 100 * mebibyte; bytes += 2 * mebibyte) allocate_bytes(bytes);
  CHECK(get_cached_bytes() > 0);
  CHECK(get_cached_bytes() <= std::min(2 * get_memory_stats<cpu>().peak_bytes_in_use, 1024 * mebibyte));

  std::vector<Bytes> tensors;
  tensors.reserve(600);
  for (int index = 0; index < 600; ++index) tensors.push_back(allocate_bytes(64 * kibibyte));
  tensors.clear();
  CHECK(get_cached_bytes() == 512 * (64 * kibibyte));
}

TEST_CASE("block cache: a failed allocation releases the cache") {
  allocate_bytes(mebibyte);
  const MemoryStats initial = get_memory_stats<cpu>();
  REQUIRE(initial.bytes_cached > 0);
  CHECK_THROWS_AS(allocate_bytes(std::int64_t{1} << 55), OutOfMemory);
  CHECK(get_cached_bytes() == 0);
  CHECK(get_memory_stats<cpu>().bytes_in_use == initial.bytes_in_use);
}

TEST_CASE("block cache: threads never share a block") {
  const std::int64_t initial_bytes = get_memory_stats<cpu>().bytes_in_use;
  const auto count_corruptions = [](std::uint8_t tag) {
    int count = 0;
    for (int iteration = 0; iteration < 2000; ++iteration) {
      Bytes x = allocate_bytes((1 + iteration % 3) * (64 * kibibyte));
      x(0) = tag;
      if (iteration % 100 == 0) std::this_thread::yield();
      count += x(0) != tag;
    }
    return count;
  };
  std::vector<std::future<int>> results(4);
  for (std::uint8_t tag = 0; auto& result : results) result = std::async(std::launch::async, count_corruptions, ++tag);
  for (auto& result : results) CHECK(result.get() == 0);
  CHECK(get_memory_stats<cpu>().bytes_in_use == initial_bytes);
}

TEST_CASE("block cache: a child can allocate although another thread held the mutex at the fork") {
  std::atomic<bool> is_started = false, is_finished = false;
  // It calls no `malloc`, which is not safe across `fork` under every sanitizer.
  std::thread contender([&] {
    while (!is_finished) get_cached_bytes(), is_started = true;
  });
  while (!is_started) std::this_thread::yield();
  int status = 0;
  for (int iteration = 0; iteration < 20 && status == 0; ++iteration) {
    const pid_t child = fork();
    if (child == 0) {
      constexpr unsigned timeout_seconds = 60;
      alarm(timeout_seconds);
      allocate_bytes(mebibyte);
      _exit(get_cached_bytes() >= mebibyte ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (child < 0 || waitpid(child, &status, 0) != child) status = -1;
  }
  is_finished = true;
  contender.join();
  CHECK(status == 0);
}

#ifdef __SANITIZE_ADDRESS__
TEST_CASE("block cache: AddressSanitizer sees overruns and use after free") {
  for (const std::int64_t bytes : {mebibyte, mebibyte - 1003, mebibyte - 5}) {
    std::uint8_t* data = nullptr;
    {
      Bytes x = allocate_bytes(bytes);
      data = x.data();
      CHECK(__asan_region_is_poisoned(data, bytes) == nullptr);
      CHECK(__asan_address_is_poisoned(data + bytes));
    }
    CHECK(__asan_address_is_poisoned(data));
    CHECK(__asan_address_is_poisoned(data + bytes - 1));
  }
}
#endif

}  // namespace
}  // namespace test::cpu_block_cache
