// A fault as a value, which a node can compute once and each of its uses can report or discard.
//
// It is a `c128`, so that it can be stored like any element. The real part has the bits of the fault's key with the
// sign bit set, and the imaginary part those of the value that failed. Zero means no fault, and is the greatest key.
#pragma once

#include "weft/core/complex_math.hpp"
#include "weft/core/fault.hpp"
#include "weft/core/math.hpp"

namespace weft::detail::math {

using FaultValue = c128;

/// The key of `fault`, less 2^63.
template <class Fault>
WEFT_FN WEFT_INLINE auto get_biased_key(const Fault& fault) {
  return reinterpret_bits<int64_t>(fault.re);
}

/// `b` in the lanes where it `is_live` and precedes `a`, and otherwise `a`.
template <class Fault, class Mask>
WEFT_FN WEFT_INLINE Fault select_first_fault(const Fault& a, const Fault& b, const Mask& is_live) {
  return select(Mask(is_live & (get_biased_key(b) < get_biased_key(a))), b, a);
}

/// What a fault keeps of the value that failed its check.
template <class V>
WEFT_FN WEFT_INLINE auto get_reported_value([[maybe_unused]] const V& value) {
  if constexpr (Integer<Lane<V>>)
    return convert<int64_t>(value);
  else
    return Rebound<int64_t, V>(0);
}

/// The evaluation context `At`, which discards faults.
template <class At>
struct MutedContext : At {
  template <class... Arguments>
  WEFT_FN WEFT_INLINE void report(const Arguments&...) const {}
};

/// The evaluation context `At`, which keeps the first fault in `*first`.
template <class At, class Fault>
struct CollectingContext : At {
  Fault* first;

  template <class Index, class Mask>
  WEFT_FN WEFT_INLINE void report(int site, const Index& position, const Index& value, const Mask& has_failed) const {
    const Index key = position + Index(static_cast<int64_t>(fault_key(site, 0)) + lowest<int64_t>);
    *first =
        select_first_fault(*first, Fault(reinterpret_bits<double>(key), reinterpret_bits<double>(value)), has_failed);
  }
};

/// Reduces fault values to the first.
struct FirstFault {
  static constexpr bool selects = true;
  template <class...>
  static constexpr bool lanewise = false;

  template <class Fault>
  WEFT_FN WEFT_INLINE static Fault start() {
    return Fault(FaultValue(0));
  }

  template <class Fault>
  WEFT_FN WEFT_INLINE static Fault merge(const Fault& a, const Fault& b) {
    return select(get_biased_key(b) < get_biased_key(a), b, a);
  }

  template <class Fault>
  WEFT_FN WEFT_INLINE static Fault step(const Fault& state, const Fault& fault) {
    return merge(state, fault);
  }

  template <class Fault>
  WEFT_FN WEFT_INLINE static Fault finish(const Fault& state) {
    return state;
  }
};

}  // namespace weft::detail::math
