// How each reduction combines values.
//
// A reducer has a state, which `start` makes, `step` feeds and `finish` reads. `merge` joins two states, in any order
// that a schedule likes. A state is a value, or a struct whose `each` visits its fields. For scans, `only` gives
// the state of one value.
#pragma once

#include "weft/expr/map.hpp"
#include "weft/ops/unbounded.hpp"

namespace weft::detail::math {

/// A reducer whose state is its result, from `Self::merge` and `Self::identity`.
template <class Self, class Rule>
struct Monoid : Rule {
  template <class V>
  WEFT_FN WEFT_INLINE static V start() {
    return V(Self::template identity<Lane<V>>);
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V only(const V& x) {
    return x;
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V step(const V& state, const V& x) {
    return Self::merge(state, x);
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V finish(const V& state) {
    return state;
  }
};

/// Integers and `bool` become `int64_t`.
struct Wide : OrComplex<Arithmetic> {
  template <class T>
  using In = std::conditional_t<Inexact<T>, T, int64_t>;
  template <class T>
  using Out = In<T>;
};

template <class Rule>
struct Sum : Monoid<Sum<Rule>, Rule> {
  template <class>
  static constexpr int identity = 0;
  static constexpr bool is_sum = true;  ///< so a tiled kernel may add a product by one FMA

  template <class V>
  WEFT_FN WEFT_INLINE static V merge(const V& a, const V& b) {
    return add(a, b);
  }
};

/// Integers wrap, so they are their own state.
struct Product : Wide {
  template <class V>
  WEFT_FN WEFT_INLINE static auto only(const V& x) {
    if constexpr (Inexact<Lane<V>>)
      return Unbounded<V>::of(x);
    else
      return x;
  }

  template <class V>
  WEFT_FN WEFT_INLINE static auto start() {
    return only(V(1));
  }

  template <class State>
  WEFT_FN WEFT_INLINE static State merge(const State& a, const State& b) {
    return multiply(a, b);
  }

  template <class State, class V>
  WEFT_FN WEFT_INLINE static State step(const State& state, const V& x) {
    return merge(state, only(x));
  }

  template <class State>
  WEFT_FN WEFT_INLINE static auto finish(const State& state) {
    if constexpr (requires { state.power; })
      return state.bounded();
    else
      return state;
  }
};

template <bool Greatest>
struct Extreme : Monoid<Extreme<Greatest>, Choice> {
  template <class T>
  static constexpr T identity = Greatest ? lowest<T> : highest<T>;

  template <class V>
  WEFT_FN WEFT_INLINE static V merge(const V& a, const V& b) {
    return Greatest ? maximum(b, a) : minimum(b, a);
  }
};

template <bool All>
struct Truth : Monoid<Truth<All>, Logical> {
  template <class>
  static constexpr bool identity = All;

  template <class V>
  WEFT_FN WEFT_INLINE static V merge(const V& a, const V& b) {
    return All ? a && b : a || b;
  }
};

/// A user's function `F`, whose operands and result are `Argument`s, for elements of type `T`.
template <class F, class T, class Argument>
struct Custom : OrComplex<Arithmetic> {
  template <class>
  using In = T;
  template <class>
  using Out = T;
  template <class...>
  static constexpr bool lanewise = true;

  F f;
  Computed<T> identity;

  template <class V>
  [[nodiscard]] WEFT_FN WEFT_INLINE V start() const {
    return V(identity);
  }

  template <class V>
  [[nodiscard]] WEFT_FN WEFT_INLINE V merge(const V& a, const V& b) const {
    if constexpr (Number<V>)
      return static_cast<Argument>(f(a, b));
    else
      return each_lane<Lane<V>>([this](auto x, auto y) { return this->merge(x, y); }, a, b);
  }

  template <class V>
  [[nodiscard]] WEFT_FN WEFT_INLINE V step(const V& state, const V& x) const {
    return merge(state, x);
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V finish(const V& state) {
    return state;
  }
};

/// The position of the first NaN, else of the first extreme.
template <bool Greatest>
struct ArgExtreme : Arithmetic {
  template <class>
  using Out = int64_t;

  template <class V>
  struct State {
    V value;
    Rebound<int64_t, V> position;

    WEFT_INLINE static void each(auto f, auto&... states) { f(states.value...), f(states.position...); }
  };

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> start() {
    return {Extreme<Greatest>::template start<V>(), Rebound<int64_t, V>(highest<int64_t>)};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> merge(const State<V>& a, const State<V>& b) {
    const auto a_no_worse = is_nan(a.value) || (Greatest ? b.value <= a.value : a.value <= b.value);
    const auto b_no_worse = is_nan(b.value) || (Greatest ? a.value <= b.value : b.value <= a.value);
    const auto take_b = b_no_worse && (!a_no_worse || b.position < a.position);
    return {select(take_b, b.value, a.value), select(take_b, b.position, a.position)};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> step(const State<V>& state, const V& x, const Rebound<int64_t, V>& position) {
    return merge(state, {x, position});
  }

  template <class V>
  WEFT_FN WEFT_INLINE static auto finish(const State<V>& state) {
    return state.position;
  }
};

/// Sums deviations from a centre near the mean: one pass, no cancellation, and no division for each element.
struct Variance : Real {
  static constexpr bool slow_merge = true;

  template <class V>
  struct State {
    V count, centre, sum, squares;

    WEFT_INLINE static void each(auto f, auto&... states) {
      f(states.count...), f(states.centre...), f(states.sum...), f(states.squares...);
    }
  };

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> start() {
    return {V(0), V(0), V(0), V(0)};
  }

  /// The first value is the centre. Schedules merge every few hundred steps, which bounds the harm of an outlier.
  template <class V>
  WEFT_FN WEFT_INLINE static State<V> step(const State<V>& state, const V& x) {
    const V centre = select(state.count == V(0), x, state.centre);
    const V deviation = x - centre;
    return {state.count + V(1), centre, state.sum + deviation, state.squares + deviation * deviation};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> merge(const State<V>& a, const State<V>& b) {
    const V count = a.count + b.count;
    const V origin = select(a.count == V(0), b.centre, a.centre);
    const V centre =
        origin + rough_quotient(a.sum + b.sum + b.count * (b.centre - origin), select(count == V(0), V(1), count));
    const V shift_a = a.centre - centre;
    const V shift_b = b.centre - centre;
    const V sum_a = a.sum + a.count * shift_a;
    const V sum_b = b.sum + b.count * shift_b;
    return {count, centre, sum_a + sum_b,
            (a.squares + shift_a * (a.sum + sum_a)) + (b.squares + shift_b * (b.sum + sum_b))};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V finish(const State<V>& state) {
    return maximum((state.squares - state.sum * (state.sum / state.count)) / state.count, V(0));
  }
};

/// Keeps a running maximum, and the sum of exponentials relative to it.
struct LogSumExp : Real {
  static constexpr bool slow_merge = true;

  template <class V>
  struct State {
    V peak, sum;

    WEFT_INLINE static void each(auto f, auto&... states) { f(states.peak...), f(states.sum...); }
  };

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> start() {
    return {V(lowest<Lane<V>>), V(0)};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> merge(const State<V>& a, const State<V>& b) {
    const V scale = exp(select(a.peak == b.peak, V(0), -fabs(a.peak - b.peak)));  // equal infinities are not NaN apart
    const auto rises = a.peak < b.peak;
    return {select(rises, b.peak, a.peak), select(rises, a.sum, b.sum) * scale + select(rises, b.sum, a.sum)};
  }

  template <class V>
  WEFT_FN WEFT_INLINE static State<V> step(const State<V>& state, const V& x) {
    return merge(state, {x, V(1)});
  }

  template <class V>
  WEFT_FN WEFT_INLINE static V finish(const State<V>& state) {
    return state.peak + log(state.sum);
  }
};

/// `Reducer`'s result is two real numbers. A reduction has one value, so they are the parts of a complex number.
template <class Reducer>
struct PairValued : Reducer {
  template <class T>
  using Out = ComplexFor<Real::In<T>>;

  template <class V>
  WEFT_FN WEFT_INLINE static auto make_pair(const V& first, const V& second) {
    return Rebound<ComplexFor<Lane<V>>, V>(first, second);
  }
};

/// The two terms of `logsumexp`, the maximum and a logarithm. Their rounded sum would lose the second to a large first.
struct LogSumExpTerms : PairValued<LogSumExp> {
  template <class V>
  WEFT_FN WEFT_INLINE static auto finish(const State<V>& state) {
    return make_pair(state.peak, log(state.sum));
  }
};

}  // namespace weft::detail::math

namespace weft::detail {

/// `Op` of each element of `value` and of a `PairValued` reduction. The result has the real type of `value`.
template <class Op, class Value, class Pair>
auto map_with_pair(const Value& value, const Pair& pair) {
  if constexpr (!Compatible<Value, Pair>) {
    return refuse<Value, Pair>();
  } else {
    using T = math::Real::In<typename Value::value_type>;
    using Tree = Node<Map<Op>, Computed<T>, Converted<Computed<T>, typename Value::Tree>, typename Pair::Tree>;
    return combine<T, Tree>(Op{}, value, pair);
  }
}

}  // namespace weft::detail
