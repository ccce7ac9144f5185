// Identifies a check that failed inside a kernel, and throws its error.
#pragma once

#include "weft/core/error.hpp"
#include "weft/core/ref.hpp"
#include "weft/core/shape.hpp"

namespace weft::detail {

/// A check's site above the position where it failed, so that the least key is the fault to report.
using FaultKey = unsigned long long;  // NOLINT(google-runtime-int): the type of CUDA's atomics
inline constexpr FaultKey no_fault = ~FaultKey{0};
inline constexpr int position_bits = 44;
inline constexpr int max_sites = 1 << (64 - position_bits);

WEFT_FN WEFT_INLINE FaultKey fault_key(int site, int64_t position) {
  return (static_cast<FaultKey>(site) << position_bits) + static_cast<FaultKey>(position);
}

struct Fault {
  FaultKey key = no_fault;
  int64_t value = 0;  ///< the one that failed the check

  [[nodiscard]] int site() const { return static_cast<int>(key >> position_bits); }
  [[nodiscard]] int64_t position() const { return static_cast<int64_t>(key & ((FaultKey{1} << position_bits) - 1)); }
};

/// One check, with all that it takes to describe its failure after its statement has gone.
struct Site {
  int id;
  void (*raise)(const Site&, const Fault&, const char* message);
  Where statement;
  std::array<int64_t, 4> words;  ///< its rule
  const char* message;           ///< the user's text, or null
  Ref<Counted> message_owner;
};

[[noreturn]] void raise(std::span<const Site> sites, const Fault& fault, const char* message = "");

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/core/impl/fault.hpp"
#endif
