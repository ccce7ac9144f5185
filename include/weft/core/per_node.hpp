// A tuple whose elements are indexed by the types of a list.
#pragma once

#include "weft/core/list.hpp"

namespace weft::detail {

template <class N, class T>
struct Entry {
  T value;
};

/// A value of type `Of<N>` for each node of a list.
template <template <class> class Of, class Nodes>
struct PerNode;
template <template <class> class Of, class... Ns>
struct PerNode<Of, List<Ns...>> : Entry<Ns, Of<Ns>>... {};

template <class N, class T>
WEFT_FN WEFT_INLINE T& get(Entry<N, T>& entry) {
  return entry.value;
}
template <class N, class T>
WEFT_FN WEFT_INLINE const T& get(const Entry<N, T>& entry) {
  return entry.value;
}

}  // namespace weft::detail
