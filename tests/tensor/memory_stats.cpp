// The statistics of the caching allocators, and the release of their memory.
#include "support/test.hpp"

namespace test::tensor_memory_stats {
namespace {

DEVICE_TEST("memory stats: a freed tensor is cached until the cache is released") {
  constexpr std::int64_t bytes = 256 << 20, tolerance = bytes / 4;  // the GPU's pool grows and shrinks in chunks
  const auto get_stats = [] {
    synchronize();
    return get_memory_stats<Device>();
  };
  const Tensor<Device, 1> unused(Shape{1});  // an allocation frees the memory of graphs that earlier tests destroyed
  release_cached_memory<Device>();
  const MemoryStats initial = get_stats();
  {
    const Tensor<Device, 1, std::uint8_t> x(Shape{bytes}, uninitialized);
    CHECK(get_stats().bytes_in_use == initial.bytes_in_use + bytes);
    CHECK(get_memory_stats().bytes_in_use >= initial.bytes_in_use + bytes);
  }
  const MemoryStats freed = get_stats();
  CHECK(freed.bytes_in_use == initial.bytes_in_use);
  CHECK(freed.bytes_cached >= bytes);
  CHECK(freed.peak_bytes_in_use >= initial.bytes_in_use + bytes);
  release_cached_memory();
  CHECK(get_stats().bytes_cached <= initial.bytes_cached + (on_gpu ? tolerance : 0));
}

}  // namespace
}  // namespace test::tensor_memory_stats
