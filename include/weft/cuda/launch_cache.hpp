// Caches this thread's recent launches. Planning a small statement takes as long as running it, and a loop repeats
// its statements on the same tensors.
#pragma once

#include <cstring>

#include "weft/cuda/launch.hpp"
#include "weft/plan/program.hpp"

namespace weft::detail::cuda {

/// A statement's plan depends on nothing but its type, the GPU, its layouts, and those words that hold sizes and
/// strides. They make up the key, so a scalar or a random draw may change, unless it tells two instances apart.
class LaunchCache {
 public:
  struct Identity {
    const void* type = nullptr;
    uint64_t stream_key = 0;  ///< identifies the context and the SM count

    bool operator==(const Identity&) const = default;
  };

  /// The entry for a statement, or null while this thread is ending.
  static LaunchCache* entry_for(const Program& program, const Identity& identity) {
    uint64_t hash = reinterpret_cast<std::uintptr_t>(identity.type) + identity.stream_key;
    for (int slot = 0; slot < program.size(); ++slot) hash = (hash + program.layout(slot).origin) * 0x9e3779b97f4a7c15;
    if (entries == nullptr && !ended) entries = Owner::make();
    return entries == nullptr ? nullptr : entries + (hash >> (64 - index_bits));
  }

  [[nodiscard]] bool holds(const Program& program, const Identity& identity) const {
    if (identity_ != identity) return false;
    const int64_t* key = key_.data();
    const int64_t* end = key + key_.size();
    int64_t difference = 0;
    each_key_word(program, [&](int64_t word) { difference |= key == end ? 1 : word ^ *key++; });
    return difference == 0;
  }

  WEFT_OUTLINE void remember(const Program& program, const Identity& identity, const Launch& launch,
                             std::size_t table_bytes) {
    identity_ = {};
    key_.clear();
    each_key_word(program, [&](int64_t word) { key_.push_back(word); });
    table.resize(ceil_div(static_cast<int64_t>(table_bytes), sizeof(Word)));
    std::memcpy(table.data(), launch.arguments[0], table_bytes);
    argument_ = table.data();
    job = launch;
    job.arguments = &argument_;
    identity_ = identity;
  }

  Launch job{};
  std::vector<Word> table;

 private:
  /// More entries take more memory, about a kilobyte each; fewer collide in a long loop.
  static constexpr int index_bits = 9;

  struct Owner {
    Owner() : launch_caches(1 << index_bits) {}
    std::vector<LaunchCache> launch_caches;
    ~Owner() { entries = nullptr, ended = true; }

    WEFT_COLD static LaunchCache* make() {
      thread_local Owner owner;
      return owner.launch_caches.data();
    }
  };

  static void each_key_word(const Program& program, auto f) {
    f(program.size());
    for (int slot = 0; slot < program.size(); ++slot) {
      const SlotInfo& info = program.slots[slot];
      const Layout& layout = program.layout(slot);
      f(layout.origin);
      for (std::size_t axis = program.space(info.scope < 0 ? slot : info.scope).size(); axis-- > 0;)
        f(layout.strides[axis]);
      if (program.has_extra_instances()) f(info.prototype), f(info.target);
      const int words =
          info.bounds_predicate || (program.has_extra_instances() && info.root == slot) ? info.words : info.rank;
      for (int i = 0; i < words; ++i) f(program.words[info.word + i]);
      for (int i = 0; i < info.indirections; ++i)
        f(program.words[info.through[i].size]), f(program.words[info.through[i].stride]);
    }
  }

  static inline constinit thread_local LaunchCache* entries = nullptr;
  static inline constinit thread_local bool ended = false;

  Identity identity_;
  void* argument_ = nullptr;
  std::vector<int64_t> key_;
};

}  // namespace weft::detail::cuda
