// The loop that writes a tile of a statement's outputs.
#pragma once

#include "weft/cpu/lookup.hpp"

namespace weft::detail::host {

/// Computes every output and only then stores them, as one may read another's destination.
template <class Root, class S, class Outs = OutputsOf<Root>>
struct Write;

template <class Root, class S, class... Outs>
struct Write<Root, S, List<Outs...>> {
  /// One output's value for one vector, and its address, which is unused if this fusion group does not write it.
  template <class Out, bool Full>
  struct Pending {
    int64_t address;
    Vec<typename Out::Type, S> value;

    WEFT_INLINE explicit Pending(const At<Root, S, Full>& at)
        : address(at.frame->slots[Out::slot].origin), value(typename Out::Type{}) {
      if (sizeof...(Outs) == 1 || address != 0) value = evaluate(Nth<0, typename Out::Children>{}, at, at.live());
    }

    WEFT_INLINE void store(const At<Root, S, Full>& at) const {
      if ((sizeof...(Outs) > 1 && address == 0) || (Root::faults && at.frame->validation)) return;
      math::store<Stored<Out>, Full>(pointer_to<Stored<Out>>(address) + at.column, value, at.count,
                                     at.frame->streaming);
    }
  };

  template <class Out, bool Full>
    requires Out::Kind::indirect
  struct Pending<Out, Full> {
    using T = Stored<Out>;
    static constexpr Collision how = Out::Kind::collision;

    Vec<typename Out::Type, S> value;
    Vec<int64_t, S> index;

    WEFT_INLINE explicit Pending(const At<Root, S, Full>& at)
        : value(evaluate(Nth<0, typename Out::Children>{}, at, at.live())),
          index(evaluate(Nth<1, typename Out::Children>{}, at, at.live())) {}

    WEFT_INLINE void store(const At<Root, S, Full>& at) const {
      const Cursor& cursor = at.frame->slots[Out::slot];
      const ScatterParameters axis = math::get_parameters<Out>(at.words);
      const auto element = [&](int lane) {
        return pointer_to<T>(cursor.origin + (at.column + lane) * cursor.column + index[lane] * axis.stride);
      };
      if (at.frame->validation) return;
      // A scatter of whole rows finds its lanes side by side.
      if (Full && cursor.column == sizeof(T) && !any_lane(index != Vec<int64_t, S>(index[0]))) {
        if (!math::in_range(index[0], axis.size)) return;
        if constexpr (how == Collision::add)
          math::store<T, true>(element(0), math::load<T, S, true>(element(0), S::lanes) + value, S::lanes, false);
        else
          math::store<T, true>(element(0), value, S::lanes, false);
        return;
      }
      for (int lane = 0; lane < at.count; ++lane) {
        if (math::in_range(index[lane], axis.size))
          math::scatter_value<how>(element(lane), static_cast<T>(value[lane]));
      }
    }
  };

  template <bool Full>
  struct Results : Pending<Outs, Full>... {
    WEFT_INLINE explicit Results(const At<Root, S, Full>& at) : Pending<Outs, Full>(at)... {}
    WEFT_INLINE void store(const At<Root, S, Full>& at) const { (Pending<Outs, Full>::store(at), ...); }
  };

  WEFT_INLINE static void run(const Tile& tile) {
    Frame<Root> frame(tile);
    // A masked tail is not streamed, and a cache line that takes both kinds of store is ten times slower.
    frame.streaming &= frame.columns % S::lanes == 0;
    for (int64_t row = 0; row < frame.rows; ++row, frame.advance(1)) {
      int64_t column = 0;
      for (; column + S::lanes <= frame.columns; column += S::lanes) {
        const At<Root, S, true> at(frame, 0, column);
        Results<true>(at).store(at);
      }
      if (column < frame.columns) {
        const At<Root, S, false> at(frame, 0, column);
        Results<false>(at).store(at);
      }
    }
  }
};

}  // namespace weft::detail::host
