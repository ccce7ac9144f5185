// The definitions for cpu/memory.hpp.
#pragma once

#include <cstring>

#include "weft/cpu/impl/block_cache.hpp"
#include "weft/cpu/memory.hpp"

namespace weft::detail::host {

class Allocation final : public Storage {
 public:
  WEFT_OUTLINE Allocation(int64_t bytes, const Where& where) : Storage(allocate_or_throw(bytes, where), bytes, false) {}
  ~Allocation() override { block_cache.deallocate(data(), bytes()); }

 private:
  static void* allocate_or_throw(int64_t bytes, const Where& where) {
    void* data = block_cache.allocate(bytes);
    if (data == nullptr) throw OutOfMemory(where, text("cannot allocate ", bytes, " bytes of host memory"));
    return data;
  }
};

WEFT_DEFINITION const Memory& get_memory() {
  static constexpr Memory memory{
      .allocate = [](int64_t bytes, const Where& where) { return Ref<Storage>(new Allocation(bytes, where)); },
      .borrow = [](const void* data, int64_t bytes,
                   const Where&) { return Ref<Storage>(new Storage(const_cast<void*>(data), bytes, true)); },
      .use = [](Storage&, Intent, const Where&) {},
      .zero = [](Storage& storage, const Where&) { std::memset(storage.data(), 0, storage.bytes()); },
      .copy = [](Storage& to, Storage& from, const Where&) { std::memcpy(to.data(), from.data(), to.bytes()); },
      .upload = [](Storage&, void* at, const void* host, int64_t bytes, const Where&) { std::memcpy(at, host, bytes); },
      .download = [](void* host, Storage&, const void* at, int64_t bytes,
                     const Where&) { std::memcpy(host, at, bytes); },
      .get_stats = [](const Where&) { return block_cache.get_stats(); },
      .release_cache = [](const Where&) { block_cache.trim(0); },
  };
  return memory;
}

}  // namespace weft::detail::host
