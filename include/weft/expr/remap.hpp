// Strided views, as changes of coordinates that apply alike to a tensor's layout and to an expression's slots.
#pragma once

#include "weft/core/extents.hpp"
#include "weft/core/layout.hpp"
#include "weft/expr/node.hpp"
#include "weft/expr/rules.hpp"

namespace weft::detail {

/// Gives each old coordinate as `start + step * (one new coordinate)`, and for windows `+ slide * (the last one)`.
template <int From, int To>
struct Remap {
  struct Axis {
    int follows = -1;  ///< the new axis, or -1 to stay at `start`
    int64_t start = 0;
    int64_t step = 1;
    int64_t slide = 0;
  };

  Shape<To> shape;
  std::array<Axis, From> axes;

  /// New axis `i` is old axis `order(i)`, or has size 1 where that is negative. Other old axes stay at 0.
  static Remap picking(const Shape<From>& old, auto order) {
    Remap remap;
    for (int i = 0; i < To; ++i) {
      const int axis = order(i);
      remap.shape[i] = axis < 0 ? 1 : old[axis];
      if (axis >= 0) remap.axes[axis].follows = i;
    }
    return remap;
  }

  static Remap identity(const Shape<From>& old) {
    return picking(old, [](int axis) { return axis; });
  }

  Layout operator()(const Layout& old) const {
    Layout layout{old.origin, {}};
    for (int i = 0; i < From; ++i) {
      const int64_t stride = old.strides[From - 1 - i];
      layout.origin += axes[i].start * stride;
      if (To > 0 && axes[i].follows >= 0) layout.strides[To - 1 - axes[i].follows] += axes[i].step * stride;
      if (To > 0) layout.strides[0] += axes[i].slide * stride;
    }
    return layout;
  }
};

template <class E>
auto unchanged(const E& e, const Where& where) {
  return Remap<E::rank, E::rank>::identity(e.shape(where));
}

// Orders for `Remap::picking`: each gives the old axis that becomes new axis i.
template <int Axis>
struct Dropping {
  static constexpr int from(int i) { return i < Axis ? i : i + 1; }
};

template <int Axis>
struct Inserting {
  static constexpr int from(int i) { return i == Axis ? -1 : i - (i > Axis); }
};

template <class Extents, class Order>
struct Picked {
  template <int I>
  using At = Nth<Order::from(I) + 1, Join<List<Fixed<1>>, Extents>>;
};

[[noreturn]] void refuse_index(const char* operation, int64_t index, int axis, int64_t size, const Where& where);

/// `position` on an axis of `size`, counted from the end if negative. With `slack` 1 it may be the end itself.
inline int64_t checked_position(const char* operation, int64_t position, int axis, int64_t size, const Where& where,
                                int slack = 0) {
  if (position < -size || position >= size + slack) refuse_index(operation, position, axis, size, where);
  return position < 0 ? position + size : position;
}

/// `e[position]`.
template <class E>
auto subscript(E& e, const Located& position) {
  if constexpr (E::rank == 0) {
    rule::axes_in_range<E::rank != 0 || std::same_as<typename E::Tree::Kind, Kind<>>>();
    return e.expr();
  } else {
    const int64_t start = checked_position("[]", position.value, 0, e.shape(position.where)[0], position.where);
    auto remap = Remap<E::rank, E::rank - 1>::picking(e.shape(position.where), Dropping<0>::from);
    remap.axes[0].start = start;
    return e.template remapped<EachAxis<E::rank - 1, Picked<typename E::Extents, Dropping<0>>>>(remap);
  }
}

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/expr/impl/remap.hpp"
#endif
