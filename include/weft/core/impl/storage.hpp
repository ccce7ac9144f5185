// The definitions for core/storage.hpp.
#pragma once

#include "weft/core/storage.hpp"

namespace weft::detail {

inline WriteLog& Storage::get_current_log() {
  if (captured_writes == nullptr) [[likely]]
    return log_;
  WriteLog* log = captured_writes->find_log(*this);
  return log != nullptr ? *log : captured_writes->entries.emplace_back(CapturedWrites::Entry{Ref(this), {}}).log;
}

inline WriteLog::Write Storage::start_write(const Where& where) {
  __atomic_store_n(&version_, version() + 1, __ATOMIC_RELAXED);
  return {version(), where};
}

WEFT_DEFINITION void Storage::record_whole_write(const Where& where) {
  const Lock lock(mutex_);
  get_current_log().add_whole(start_write(where));
}

WEFT_DEFINITION void Storage::record_write(const Region& region, const Where& where, Coverage coverage) {
  if (coverage == Coverage::all && region.unbroken() && region.span() == bytes_) return record_whole_write(where);
  const Lock lock(mutex_);
  get_current_log().add_partial({start_write(where), coverage, region});
}

WEFT_DEFINITION std::optional<Where> Storage::find_writer(uint64_t version, const Region& operand) const {
  if (const WriteLog* log = captured_writes != nullptr ? captured_writes->find_log(*this) : nullptr) {
    if (const auto writer = log->find_writer(version, operand)) return writer;
  }
  const Lock lock(mutex_);
  return log_.find_writer(version, operand);
}

WEFT_DEFINITION void Storage::mark_write_abortable() {
  const Lock lock(mutex_);
  abortable_version_ = version();
  abortable_fault_count_ = __atomic_load_n(&gpu_fault_count, __ATOMIC_RELAXED);
}

WEFT_DEFINITION bool Storage::may_have_aborted_write_since(uint64_t version) const {
  const Lock lock(mutex_);
  return abortable_version_ > version && abortable_fault_count_ != __atomic_load_n(&gpu_fault_count, __ATOMIC_RELAXED);
}

WEFT_DEFINITION Where Storage::origin() const {
  const Lock lock(mutex_);
  return log_.whole_write.where;
}

WEFT_DEFINITION WriteLog* CapturedWrites::find_log(const Storage& storage) {
  for (Entry& entry : entries) {
    if (entry.storage.get() == &storage) return &entry.log;
  }
  return nullptr;
}

WEFT_DEFINITION void CapturedWrites::record_replay(const Where& where) const {
  for (const auto& [storage, log] : entries) {
    if (log.whole_write.version != 0) {
      storage->record_whole_write(where);
      continue;
    }
    for (const WriteLog::PartialWrite& write : log.partial_writes)
      storage->record_write(write.region, where, write.coverage);
  }
}

}  // namespace weft::detail
