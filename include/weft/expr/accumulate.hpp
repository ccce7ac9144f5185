// Evaluates a reduction: accumulates its operands into a state, and applies its epilogue to the final state.
#pragma once

#include "weft/expr/evaluate.hpp"

namespace weft::detail::math {

/// Accumulates values into a reduction's state. A user's function receives no value from a lane that is not `live`.
template <class Reducer, class State, class Mask, class... Vs>
WEFT_FN WEFT_INLINE State accumulate_values(const Reducer& reducer, const State& state,
                                            [[maybe_unused]] const Mask& live, const Vs&... values) {
  if constexpr (Reducer::template lanewise<>)
    return reducer.step(state, select(live, values, reducer.template start<Vs>())...);
  else
    return reducer.step(state, values...);
}

/// Accumulates the operands at one index into a reduction's state.
template <class R, class State, class At, class Mask, class... Cs>
WEFT_FN WEFT_INLINE State accumulate(const State& state, List<Cs...>, const At& at, const Mask& live) {
  return accumulate_values(get_parameters<R>(at.words), state, live, evaluate(Cs{}, at, live)...);
}

/// The evaluation context of an epilogue: `Base` with the reduced value.
template <class Base, class V>
struct AfterReduction : Base {
  V reduced_value;

  template <class N>
  WEFT_FN WEFT_INLINE V read(N) const {
    return reduced_value;
  }
};

/// A reduction's result, from its final state.
template <class R, class State, class Base>
WEFT_FN WEFT_INLINE auto finalize(const State& state, const Base& base) {
  const auto reduced_value = R::Kind::Reducer::finish(state);
  return evaluate(EpilogueOf<R>{},
                  AfterReduction<Base, std::remove_const_t<decltype(reduced_value)>>{base, reduced_value},
                  base.splat(true));
}

/// `std::declval`, which Clang rejects in device code.
template <class T>
WEFT_FN const T& declare_value();

/// A reducer's state over values of type `V`.
template <class Reducer, class V>
using StateOf = decltype(declare_value<Reducer>().template start<V>());

/// The element type that a reduction accumulates.
template <class R>
using ReducedLane = Nth<0, typename OperandsOf<R>::Children>::Type;

}  // namespace weft::detail::math
