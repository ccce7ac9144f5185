// The loops that reduce a tile into a reduction's states.
#pragma once

#include "weft/cpu/lookup.hpp"

namespace weft::detail::host {

/// Calls `f` on each field of some states.
template <class State, class... Others>
WEFT_INLINE void each_field(auto f, State& state, Others&... others) {
  if constexpr (requires { state.v; }) {
    f(state, others...);
  } else {
    State::each(f, state, others...);
  }
}

template <class R, class S>
struct ReduceKernels {
  using Reducer = R::Kind::Reducer;
  using V = Vec<math::ReducedLane<R>, S>;
  using State = math::StateOf<Reducer, V>;

  template <bool Full>
  WEFT_INLINE static State step(const State& state, const At<R, S, Full>& at) {
    return math::accumulate<R>(state, typename OperandsOf<R>::Children{}, at, at.live());
  }

  /// Lane `i` of the result is the merge of all lanes of `rows[i]`. Each round halves both the states and their lanes.
  WEFT_INLINE static State merge_lanes(const Reducer& reducer, State* rows, int count) {
    for (int half = S::lanes / 2; half > 0; count = std::min(count, half), half /= 2) {
      for (int i = 0; i < std::min(count, half); ++i) {
        State low = rows[i];
        State high = rows[i + half < count ? i + half : i];
        each_field([](auto& a, auto& b) WEFT_INLINE_LAMBDA { simd::zip<typename S::Isa>(a.v, b.v); }, low, high);
        rows[i] = reducer.merge(low, high);
      }
    }
    return rows[0];
  }

  struct Along {
    /// Independent states hide a step's latency; a long step has enough to overlap without them.
    static constexpr int chains = sizeof(State) == sizeof(V) && R::slots <= 4 ? 4 : 2;

    WEFT_INLINE static State row_state(const Frame<R>& frame) {
      const Reducer reducer = math::get_parameters<R>(frame.constants);
      auto state = reducer.template start<V>();
      int64_t column = 0;
      if (frame.columns >= chains * S::lanes) {
        State states[chains];
        for (State& chain : states) chain = state;
        for (; column + chains * S::lanes <= frame.columns; column += chains * S::lanes) {
          [&]<int... Chain>(std::integer_sequence<int, Chain...>) WEFT_INLINE_LAMBDA {
            ((states[Chain] = step<true>(states[Chain], {frame, 0, column + Chain * S::lanes})), ...);
          }(std::make_integer_sequence<int, chains>{});
        }
        state = reducer.merge(states[0], states[1]);
        if constexpr (chains == 4) state = reducer.merge(state, reducer.merge(states[2], states[3]));
      }
      for (; column + S::lanes <= frame.columns; column += S::lanes) state = step<true>(state, {frame, 0, column});
      if (const int64_t last = frame.columns / S::lanes * S::lanes; last < frame.columns) {
        const At<R, S, false> at(frame, 0, last);
        const State next = step(state, at);
        each_field([&](auto& field, const auto& stepped)
                       WEFT_INLINE_LAMBDA { field = select(at.live(), stepped, field); },
                   state, next);
      }
      return state;
    }

    WEFT_INLINE static void run(const Tile& tile) {
      Frame<R> frame(tile);
      auto* out = reinterpret_cast<State*>(frame.states);
      for (int64_t row = 0; row < frame.rows; row += S::lanes) {
        const int count = static_cast<int>(std::min<int64_t>(frame.rows - row, S::lanes));
        State rows[S::lanes];
        for (int i = 0; i < count; ++i, frame.advance(1)) rows[i] = row_state(frame);
        *out++ = merge_lanes(math::get_parameters<R>(frame.constants), rows, count);
      }
    }
  };

  struct Across {
    /// Rows reduced between visits to a state. Each has its own load instruction, and they lie far apart so that each
    /// runs on from row to row: that is what prefetchers follow.
    static constexpr int band = 4;

    template <bool Full, int... Rows>
    WEFT_INLINE static void vec(const Frame<R>& frame, int64_t row, int64_t column) {
      auto& out = reinterpret_cast<State*>(frame.states)[static_cast<uint64_t>(column) / S::lanes];
      State state = out;
      ((state = step<Full>(state, {frame, row + Rows * (frame.rows / band), column})), ...);
      out = state;
    }

    WEFT_INLINE static void run(const Tile& tile) {
      const Frame<R> frame(tile);
      std::fill_n(reinterpret_cast<State*>(frame.states), ceil_div(frame.columns, S::lanes),
                  math::get_parameters<R>(frame.constants).template start<V>());
      const int64_t full_columns = frame.columns / S::lanes * S::lanes;
      for (int64_t row = 0; row < frame.rows / band; ++row) {
        for (int64_t column = 0; column < full_columns; column += S::lanes) vec<true, 0, 1, 2, 3>(frame, row, column);
      }
      for (int64_t row = frame.rows / band * band; row < frame.rows; ++row) {
        for (int64_t column = 0; column < full_columns; column += S::lanes) vec<true, 0>(frame, row, column);
      }
      for (int64_t row = 0; row < frame.rows && full_columns < frame.columns; ++row)
        vec<false, 0>(frame, row, full_columns);
    }
  };

  /// Goes lane by lane, since the second half may start within a vector.
  struct Split {
    WEFT_INLINE static void run(const Tile& tile) {
      constexpr unsigned lanes = S::lanes;
      auto* from = reinterpret_cast<State*>(tile.states);
      auto* to = reinterpret_cast<State*>(tile.other);
      const auto half = static_cast<unsigned>(tile.columns);
      to[(half - 1) / lanes] =
          math::get_parameters<R>(tile.words).template start<V>();  // its spare lanes are merged too
      for (unsigned i = 0, j = half; i < half; ++i, ++j) {
        each_field([&](auto& field, const auto& source) WEFT_INLINE_LAMBDA { field.set(i % lanes, source[j % lanes]); },
                   to[i / lanes], from[j / lanes]);
      }
    }
  };

  struct Merge {
    WEFT_INLINE static void run(const Tile& tile) {
      auto* states = reinterpret_cast<State*>(tile.states);
      const auto* others = reinterpret_cast<const State*>(tile.other);
      const Reducer reducer = math::get_parameters<R>(tile.words);
      for (int64_t i = 0, end = tile.columns; i * S::lanes < end; ++i) states[i] = reducer.merge(states[i], others[i]);
    }
  };

  struct Finish {
    WEFT_INLINE static void run(const Tile& tile) {
      using T = R::Type;
      const auto* states = reinterpret_cast<const State*>(tile.states);
      auto* values = reinterpret_cast<T*>(tile.other);
      for (int64_t i = 0, end = tile.columns; i * S::lanes < end; ++i) {
        math::store<T, true>(values + i * S::lanes, math::finalize<R>(states[i], EvaluationContext<S>{tile.words}),
                             S::lanes, false);
      }
    }
  };
};

}  // namespace weft::detail::host
