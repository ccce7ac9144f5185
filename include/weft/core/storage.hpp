// The memory that tensors, views and expressions share.
#pragma once

#include "weft/core/mutex.hpp"
#include "weft/core/ref.hpp"
#include "weft/core/write_log.hpp"

namespace weft::detail {

class Storage;

/// Copies every byte, unless a deferred check on which `from` depends has failed.
using ConditionalCopy = void (*)(Storage& to, Storage& from, const Where&);

/// A block of memory on one device. Each device's subclass frees what it owns.
class Storage : public Counted {
 public:
  Storage(void* data, int64_t bytes, bool borrowed) : data_(data), bytes_(bytes), borrowed_(borrowed) {}

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] int64_t bytes() const { return bytes_; }

  /// Borrowed memory may be any other storage's too.
  [[nodiscard]] bool may_overlap(const Storage& other) const { return this == &other || borrowed_ || other.borrowed_; }

  /// Notes that the address is known outside weft, so a tensor must not swap this memory for another's.
  void expose() { __atomic_store_n(&exposed_, 1, __ATOMIC_RELAXED); }
  [[nodiscard]] bool observed() const { return shared() || __atomic_load_n(&exposed_, __ATOMIC_RELAXED) != 0; }

  /// The number of statements that have written here.
  [[nodiscard]] uint64_t version() const { return __atomic_load_n(&version_, __ATOMIC_RELAXED); }

  void record_whole_write(const Where& where);

  void record_write(const Region& region, const Where& where, Coverage coverage = Coverage::all);

  /// The last statement after `version` that certainly wrote to `operand`.
  [[nodiscard]] std::optional<Where> find_writer(uint64_t version, const Region& operand) const;

  /// Notes that the last recorded write does not happen if a check on the GPU fails.
  void mark_write_abortable();

  /// Whether a write recorded after `version` may not have happened, as some GPU check has failed since.
  [[nodiscard]] bool may_have_aborted_write_since(uint64_t version) const;

  /// The statement that last filled this storage, or the call that made it.
  [[nodiscard]] Where origin() const;
  void set_origin(const Where& where) { log_.whole_write.where = where; }

  Ref<Counted> lender;  ///< what keeps borrowed memory alive, if anything; released once every use has finished

  /// The statement that gave this storage's tensor another one, after which a graph that uses it is out of date.
  std::optional<Where> replaced_at;

  /// Stands for the tensor that owns this storage. Only `swap` changes it, and a graph refuses to run while it differs.
  const void* owner_tag = this;

  /// Set if the elements are a function's result, and its checks are deferred; see tensor/unchecked.hpp.
  struct Unchecked {
    uint64_t start = 0;    ///< the CheckTime before the first of those checks
    uint64_t version = 0;  ///< of this storage, as a later write replaces the result
    ConditionalCopy copy = nullptr;
  } unchecked;

 private:
  WriteLog& get_current_log();

  WriteLog::Write start_write(const Where& where);

  void* data_;
  int64_t bytes_;
  bool borrowed_;
  int exposed_ = 0;
  uint64_t version_ = 0;
  uint64_t abortable_version_ = 0;
  uint64_t abortable_fault_count_ = 0;  ///< `gpu_fault_count` at that version
  mutable Mutex mutex_;
  WriteLog log_;
};

/// The writes of a graph. Its capture changes no element, so they enter their storages' logs at each replay.
struct CapturedWrites {
  struct Entry {
    Ref<Storage> storage;
    WriteLog log;
  };

  WriteLog* find_log(const Storage& storage);

  void record_replay(const Where& where) const;

  std::vector<Entry> entries;
};

/// The writes of the graph that this thread is capturing, or null.
WEFT_PROCESS_WIDE inline constinit thread_local CapturedWrites* captured_writes = nullptr;

/// The number of failed checks that GPUs have reported.
WEFT_PROCESS_WIDE inline constinit uint64_t gpu_fault_count = 0;

enum class Intent : char { read, write };

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/core/impl/storage.hpp"
#endif
