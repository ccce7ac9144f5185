// Where elements lie in memory.
#pragma once

#include "weft/core/shape.hpp"

namespace weft::detail {

/// One number for each axis, **last axis first**, so that broadcasting to a higher rank changes nothing.
using PerAxis = std::array<int64_t, max_rank>;

inline PerAxis last_first(Sizes shape) {
  PerAxis sizes{};
  copy_reversed(shape, sizes.data());
  return sizes;
}

/// An affine map from coordinates to addresses, or to plain numbers. Only braces clear it: see `blank`.
struct Layout {
  int64_t origin;
  PerAxis strides;

  bool operator==(const Layout&) const = default;

  /// Row-major, with `unit` between neighbours.
  static Layout contiguous(Sizes shape, int64_t unit, int64_t origin = 0) {
    Layout layout{origin, {}};
    for (std::size_t k = 0; k < shape.size(); ++k) {
      layout.strides[k] = unit;
      unit *= std::max<int64_t>(shape[shape.size() - 1 - k], 1);
    }
    return layout;
  }

  /// Whether elements lie as `contiguous` would lay them. `sizes` is last axis first, like the strides.
  [[nodiscard]] bool is_contiguous(Sizes sizes, int64_t unit) const {
    for (std::size_t k = 0; k < sizes.size(); unit *= std::max<int64_t>(sizes[k++], 1)) {
      if (strides[k] != unit && sizes[k] != 1) return false;
    }
    return true;
  }

  /// Gives each axis of size 1 a stride of zero, so that it can stretch.
  void let_stretch(Sizes shape) {
    for (std::size_t k = 0; k < shape.size(); ++k) {
      if (shape[shape.size() - 1 - k] == 1) strides[k] = 0;
    }
  }

  [[nodiscard]] Layout stretchable(Sizes shape) const {
    Layout layout = *this;
    layout.let_stretch(shape);
    return layout;
  }
};

/// Gives the strides that take the same elements, in row-major order, under another shape; returns false if there are
/// none. The shapes must not be empty, and strides are last axis first.
bool restride(Sizes old_shape, const int64_t* old_strides, Sizes shape, int64_t* strides, int64_t unit);

/// The least that a GPU's memory moves at once.
inline constexpr int sector_bytes = 32;

struct Interval {
  int64_t begin, end;
};

/// The steps, of `count`, at which a position has neither fallen by more than `below` nor risen by more than `above`.
Interval steps_within(int64_t below, int64_t above, int64_t stride, int64_t count);

inline int64_t address_of(const void* pointer) { return reinterpret_cast<int64_t>(pointer); }

template <class T = std::byte>
WEFT_FN WEFT_INLINE T* pointer_to(int64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/core/impl/layout.hpp"
#endif
