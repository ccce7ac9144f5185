// Multiplies an adjoint by an operation's slope, as a node of the backward statement.
#pragma once

#include "weft/autograd/slopes.hpp"
#include "weft/autograd/terms.hpp"

namespace weft::detail {
namespace math {

/// An adjoint of 0 stays 0 whatever the slope, so the side of a `where` that is not taken cannot spread NaN.
template <class G, class Slope>
WEFT_FN WEFT_INLINE auto apply_slope(const G& adjoint, const Slope& slope) {
  if constexpr (std::same_as<Lane<Slope>, bool>)
    return select(slope, adjoint, G(0));
  else if constexpr (Complex<Lane<G>>)
    return apply_slope(adjoint.re, slope.re) + apply_slope(adjoint.im, slope.im);
  else if constexpr (Complex<Lane<Slope>>)
    return Slope(apply_slope(adjoint, slope.re), apply_slope(adjoint, slope.im));
  else
    return select(adjoint == G(0), G(0), multiply(adjoint, slope));
}

template <class Pair, class V>
WEFT_FN WEFT_INLINE Pair apply_slope(const Pair& adjoint, const RowJacobian<V>& slope) {
  return Pair(apply_slope(adjoint.re, slope.mean_by_sum) + apply_slope(adjoint.im, slope.scale_by_sum),
              apply_slope(adjoint.im, slope.scale_by_squares));
}

/// Operands: an adjoint, and the arguments of `get_slope`.
template <class Op, int I>
struct ChainRule {
  template <class...>
  static constexpr bool lanewise = has_scalar_slope<Op>;

  Wrt<Op, I> operand;

  template <class G, class... Vs>
  WEFT_FN WEFT_INLINE auto operator()(const G& adjoint, const Vs&... values) const {
    return apply_slope(adjoint, get_slope(operand, values...));
  }
};

}  // namespace math

template <class Op>
inline constexpr bool is_conversion = std::same_as<Op, math::Convert>;
template <class T>
inline constexpr bool is_conversion<math::Cast<T>> = true;

template <class Operand, class... Ts>
concept HasSlope = requires(Operand operand, Ts... values) { get_slope(operand, values...); };

/// Whether the slope reads argument `J`, of those with the types `Ts`.
template <class Operand, std::size_t J, class... Ts, std::size_t... K>
consteval bool reads_argument(List<Ts...>, std::index_sequence<K...>) {
  return !HasSlope<Operand, std::conditional_t<K == J, math::Unused, Ts>...>;
}

template <bool IsRead, class Value>
auto select_argument([[maybe_unused]] const Value& value) {
  if constexpr (IsRead)
    return value;
  else
    return make_constant(0);
}

/// Stands among a term's definitions, so that the error is reported near the user's line and not deep in the sweep.
template <class Op>
struct MissingGradient {
  using Operation = Op;
};

/// The adjoint, of type `T`, of operand `I` of `op`. `values` are its result and its operands.
template <class T, int I, class Op, class Adjoint, class... Values>
auto apply_chain_rule([[maybe_unused]] const Op& op, [[maybe_unused]] const Adjoint& adjoint,
                      [[maybe_unused]] const Values&... values) {
  using Operand = math::Wrt<Op, I>;
  // Each path through complex values has a conversion to them. `apply_slope` would take them for pairs.
  constexpr bool converts_complex = is_conversion<Op> && (Complex<T> || Complex<typename Adjoint::Type>);
  if constexpr (converts_complex || !HasSlope<Operand, typename Values::Type...>) {
    return make_term(Scalar<T>{}, List<MissingGradient<Op>>{}, make_constant(T{}));
  } else {
    using Slope = decltype(get_slope(std::declval<Operand>(), typename Values::Type{}...));
    if constexpr (std::same_as<Slope, math::Flat>) {
      return make_constant(T{});
    } else if constexpr (std::same_as<Slope, math::Unit<1>>) {
      return convert_term<T>(adjoint);
    } else if constexpr (std::same_as<Slope, math::Unit<-1>>) {
      return make_map<T>(math::Negate{}, adjoint);
    } else {
      return [&]<std::size_t... J>(std::index_sequence<J...>) {
        using Indices = std::index_sequence<J...>;
        using Types = List<typename Values::Type...>;
        return make_map<T>(math::ChainRule<Op, I>{{op}}, adjoint,
                           select_argument<reads_argument<Operand, J>(Types{}, Indices{})>(values)...);
      }(std::index_sequence_for<Values...>{});
    }
  }
}

}  // namespace weft::detail
