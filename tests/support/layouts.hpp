// Lays the same values out in memory in different ways, with guard values around and between them.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "support/test.hpp"

namespace test {

enum class Layout {
  packed,
  misaligned,     ///< Packed, one element past a 16-byte boundary.
  aligned_rows,   ///< Gaps between rows that keep each on a 16-byte boundary.
  ragged_rows,    ///< Gaps between rows that do not.
  stepped_last,   ///< Every other element of the last axis.
  stepped_first,  ///< Every other element of the first axis.
  flipped_last,
  flipped_first,
  column_major,
};

inline constexpr std::array all_layouts{Layout::packed,       Layout::misaligned,    Layout::aligned_rows,
                                        Layout::ragged_rows,  Layout::stepped_last,  Layout::stepped_first,
                                        Layout::flipped_last, Layout::flipped_first, Layout::column_major};

inline const char* name_of(Layout layout) {
  constexpr std::array names{"packed",        "misaligned",   "aligned_rows",  "ragged_rows", "stepped_last",
                             "stepped_first", "flipped_last", "flipped_first", "column_major"};
  return names.at(static_cast<std::size_t>(layout));
}

/// The packed block of which `layout` shows a part.
inline Sizes enclosing(Sizes sizes, Layout layout) {
  if (sizes.empty()) return sizes;
  if (layout == Layout::aligned_rows) sizes.back() = (sizes.back() / 16 + 1) * 16;
  if (layout == Layout::ragged_rows) sizes.back() += 5;
  if (layout == Layout::stepped_last) sizes.back() = 2 * sizes.back() + 2;
  if (layout == Layout::stepped_first) sizes.front() = 2 * sizes.front() + 2;
  if (layout == Layout::column_major) std::reverse(sizes.begin(), sizes.end());
  return sizes;
}

/// A view in a given layout. Its type does not depend on the layout, so trying another costs no compile time.
template <int Rank, class T = float, class Where = Device>
class Placed {
 public:
  /// A destination: its elements hold the guard value too.
  Placed(Sizes sizes, Layout layout) : Placed(std::move(sizes), layout, nullptr) {}
  Placed(const Array& array, Layout layout) : Placed(array.sizes, layout, array.values.data()) {}

  View<Where, Rank, T> view() { return view_; }
  View<Where, Rank, const T> cview() const { return view_; }

  /// Whether the view holds `want` and everything around it is untouched.
  Verdict contains(const Array& want, Tolerance tolerance = exact) const {
    Tensor memory = weft::to<cpu>(storage_);
    Array got(sizes_, 0);
    T* const origin = memory.data() + start_;
    ref::walk(sizes_, strides_, [origin, out = got.values.data(), blank = guard()](auto position, auto offset) {
      out[position] = static_cast<double>(origin[offset]);
      origin[offset] = blank;
    });
    const auto intact = static_cast<double>(guard());
    for (const T& value : std::span(memory.data(), memory.numel())) {
      if (static_cast<double>(value) != intact)
        return {"wrote outside the view, at offset " + std::to_string(&value - origin)};
    }
    return compare_arrays(got, want, tolerance);
  }

 private:
  static constexpr std::int64_t margin = 64;

  /// Far outside the floating test data, so that reading it spoils a result.
  static T guard() { return static_cast<T>(101); }

  Placed(Sizes sizes, Layout layout, const double* values)
      : sizes_(std::move(sizes)),
        strides_(Rank),
        storage_(Shape{ref::count(enclosing(sizes_, layout)) + 2 * margin}, uninitialized),
        view_(window(layout)),
        start_(view_.data() - storage_.data()) {
    if constexpr (Rank > 0) {
      for (int axis = 0; axis < Rank; ++axis) strides_[axis] = view_.stride(axis);
    }
    Tensor<cpu, 1, T> host(storage_.shape(), uninitialized);
    T* memory = host.data();
    std::fill_n(memory, host.numel(), guard());
    if (values != nullptr) {
      ref::walk(sizes_, strides_, [origin = memory + start_, values](auto position, auto offset) {
        origin[offset] = static_cast<T>(values[position]);
      });
    }
    weft::copy(storage_, host);
  }

  template <std::size_t... Axes>
  static View<Where, Rank, T> reversed(View<Where, Rank, T>& block, std::index_sequence<Axes...>) {
    return permute<(Rank - 1 - static_cast<int>(Axes))...>(block);
  }

  View<Where, Rank, T> window(Layout layout) {
    const std::int64_t begin = margin + (layout == Layout::misaligned ? 1 : 0);
    if constexpr (Rank == 0) {
      return storage_[begin];
    } else {
      const auto outer = enclosing(sizes_, layout);
      View<Where, Rank, T> block = slice<0>(storage_, begin, begin + ref::count(outer)).reshaped(to_shape<Rank>(outer));
      switch (layout) {
        case Layout::aligned_rows:
          return slice<-1>(block, 0, sizes_.back());
        case Layout::ragged_rows:
          return slice<-1>(block, 2, sizes_.back() + 2);
        case Layout::stepped_last:
          return slice<-1>(block, 1, 2 * sizes_.back() + 1, 2);
        case Layout::stepped_first:
          return slice<0>(block, 1, 2 * sizes_.front() + 1, 2);
        case Layout::flipped_last:
          return flip<-1>(block);
        case Layout::flipped_first:
          return flip<0>(block);
        case Layout::column_major:
          return reversed(block, std::make_index_sequence<Rank>{});
        default:
          return block;
      }
    }
  }

  Sizes sizes_;
  Sizes strides_;
  Tensor<Where, 1, T> storage_;
  View<Where, Rank, T> view_;
  std::int64_t start_;
};

}  // namespace test
