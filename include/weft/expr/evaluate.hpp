// Computes a tree's value at one index. The GPU runs this on scalars and the CPU on SIMD vectors.
//
// `at` is the evaluation context. It gives a slot's value (`read`; `read_within` the lanes that have one; or `read_at`
// an offset), a scalar in its own form (`splat`) and the `words`; it applies a scalar function to lanes (`each_lane`)
// and takes faults (`report`, at the site that `get_site` gives a guard). Only `live` lanes may fault or call a
// function.
#pragma once

#include "weft/core/complex_math.hpp"
#include "weft/expr/fault_value.hpp"
#include "weft/expr/map.hpp"

namespace weft::detail {
namespace math {

template <class K, class T, int S, int W, class... Cs, class At, class Mask>
  requires(K::role != Role::none || std::same_as<K, ReducedValue>)
WEFT_FN WEFT_INLINE auto evaluate(Placed<K, T, S, W, Cs...> node, const At& at, const Mask&) {
  return at.read(node);
}

template <class T, int S, int W, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Constant<T>, T, S, W>, const At& at, const Mask&) {
  return at.splat(from_words<T>(at.words + W));
}

/// A function in `double` keeps its constants in two dozen of a GPU's registers, unless it is called anew each time.
template <class At, class Op, class T>
concept CallsOutOfLine = At::short_of_registers && std::derived_from<Op, Real> && std::same_as<T, double>;

template <class Op, class... Ts>
WEFT_FN WEFT_BULKY auto call_out_of_line(Op op, Ts... values) {
  return op(values...);
}

template <class Op, class T, int S, int W, class... Cs, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Map<Op>, T, S, W, Cs...>, const At& at, const Mask& live) {
  const auto op = from_words<Op>(at.words + W);
  if constexpr (Op::template lanewise<typename Cs::Type...>) {
    return at.template each_lane<T>(op, live, evaluate(Cs{}, at, live)...);
  } else if constexpr (CallsOutOfLine<At, Op, T>) {
    return call_out_of_line(op, evaluate(Cs{}, at, live)...);
  } else {
    return convert<T>(op(evaluate(Cs{}, at, live)...));
  }
}

template <unsigned Axes, unsigned Features, class T, int S, int W, class Child, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate([[maybe_unused]] Placed<BroadcastHint<Axes, Features>, T, S, W, Child> node,
                                  const At& at, [[maybe_unused]] const Mask& live) {
  if constexpr (requires { at.read_staged(node); })
    return at.read_staged(node);
  else
    return evaluate(Child{}, at, live);
}

template <class T, int S, int W, class Condition, class A, class B, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Select, T, S, W, Condition, A, B>, const At& at, const Mask& live) {
  const Mask taken = evaluate(Condition{}, at, live);
  return select(taken, evaluate(A{}, at, Mask(live && taken)), evaluate(B{}, at, Mask(live && !taken)));
}

template <class Rule, class T, int S, int W, class Value, class Flat, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Guard<Rule>, T, S, W, Value, Flat>, const At& at, const Mask& live) {
  const auto value = evaluate(Value{}, at, live);
  at.report(at.get_site(Flat::slot), at.read(Flat{}), get_reported_value(value),
            Mask(live & !from_words<Rule>(at.words + W).holds(value)));
  return value;
}

template <class T, int S, int W, class Child, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Muted, T, S, W, Child>, const At& at, const Mask& live) {
  return evaluate(Child{}, MutedContext<At>{at}, live);
}

template <class T, int S, int W, class Child, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Collected, T, S, W, Child>, const At& at, const Mask& live) {
  auto first = at.splat(FaultValue(0));
  static_cast<void>(evaluate(Child{}, CollectingContext<At, decltype(first)>{at, &first}, live));
  return first;
}

template <class T, int S, int W, class Value, class Fault, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Reported, T, S, W, Value, Fault>, const At& at, const Mask& live) {
  const auto fault = evaluate(Fault{}, at, live);
  const auto key = get_biased_key(fault);
  // A key is a position that includes its site.
  at.report(0, key & at.splat(highest<int64_t>), reinterpret_bits<int64_t>(fault.im),
            Mask(live & (key < at.splat(int64_t{0}))));
  return evaluate(Value{}, at, live);
}

/// The evaluation context `At`, offset by an index along the axis of the gather `G`.
template <class G, class At, class Index, class Mask>
struct Moved : At {
  Index index;
  Mask inside;

  template <class N>
  WEFT_FN WEFT_INLINE auto read(N node) const {
    return read_within(node, Mask(true));
  }

  template <class N>
  WEFT_FN WEFT_INLINE auto read_within(N node, const Mask& mask) const {
    return read_at(node, Index(0), mask);
  }

  template <class N>
  WEFT_FN WEFT_INLINE auto read_at(N node, const Index& offset, const Mask& mask) const {
    const Index stride(view_parameters<G>(this->words).strides[read_index<G, N>]);
    return At::read_at(node, add(offset, multiply(index, stride)), Mask(mask & inside));
  }
};

template <int Slots, class T, int S, int W, class I, class Operand, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Gather<Slots>, T, S, W, I, Operand> node, const At& at, const Mask& live) {
  auto index = evaluate(I{}, at, live);
  const Mask inside = in_range(index, view_parameters<decltype(node)>(at.words).size);
  const Moved<decltype(node), At, decltype(index), Mask> there{at, index, inside};
  auto value = evaluate(Operand{}, there, Mask(live & inside));
  if constexpr (Is<Operand, Role::leaf>)
    return value;  // which is 0 already, and need not be waited for
  else
    return select(inside, value, at.splat(T{}));
}

/// Which of `Lanes` evenly spaced positions are in range, as bits; every bit if they all are.
template <int Lanes>
WEFT_FN WEFT_INLINE unsigned lanes_in_range(int64_t first, int64_t step, int64_t size) {
  const int64_t last = first + (Lanes - 1) * step;
  if (in_range(first, size) && in_range(last, size)) return ~0U;
  unsigned bits = 0;
  if ((first < 0 && last < 0) || (first >= size && last >= size)) return bits;
  for (int lane = 0; lane < Lanes; ++lane) bits |= unsigned{in_range(first + lane * step, size)} << lane;
  return bits;
}

/// The evaluation context `At`, in one branch of a piecewise select.
template <class At, class Mask>
struct Within : At {
  Mask side;

  template <class N>
  WEFT_FN WEFT_INLINE auto read(N node) const {
    return At::read_within(node, side);
  }

  template <class N>
  WEFT_FN WEFT_INLINE auto read_within(N node, const Mask& mask) const {
    return At::read_within(node, Mask(mask & side));
  }

  template <class N, class Index>
  WEFT_FN WEFT_INLINE auto read_at(N node, const Index& offset, const Mask& mask) const {
    return At::read_at(node, offset, Mask(mask & side));
  }
};

template <class T, int S, int W, class Edge, class A, class B, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<Piecewise, T, S, W, Edge, A, B>, const At& at, const Mask& live) {
  const Mask inside = at.read(Edge{});
  return select(inside, evaluate(A{}, Within<At, Mask>{at, inside}, Mask(live & inside)),
                evaluate(B{}, Within<At, Mask>{at, !inside}, Mask(live & !inside)));
}

/// Converts a flat index over axes with `sizes` to an offset.
template <int Axes>
struct Unravel {
  const Divisor* sizes;
  const int64_t* strides;

  WEFT_FN WEFT_INLINE int64_t operator()(int64_t flat) const {
    int64_t offset = 0;
    WEFT_ROLLED
    for (int axis = 0; axis < Axes - 1; ++axis) {
      const Divisor size = sizes[axis];
      const int64_t rest = size.quotient(flat);
      offset = add(offset, multiply(subtract(flat, multiply(rest, size.value)), strides[axis]));
      flat = rest;
    }
    return add(offset, multiply(flat, strides[Axes - 1]));
  }
};

/// The evaluation context `At`, under the index reshape `R`. Most slots have strides for the new shape, and are read
/// directly.
template <class R, class At, class Index, class Mask>
struct IndexReshaped : At {
  Index flat;

  template <class N>
  WEFT_FN WEFT_INLINE auto read(N node) const {
    if (moves<N>()) [[unlikely]]
      return read_at(node, Index(0), Mask(true));
    return At::read(node);
  }

  template <class N>
  WEFT_FN WEFT_INLINE auto read_within(N node, const Mask& mask) const {
    if (moves<N>()) [[unlikely]]
      return read_at(node, Index(0), mask);
    return At::read_within(node, mask);
  }

  template <class N>
  WEFT_FN WEFT_INLINE auto read_at(N node, const Index& offset, const Mask& mask) const {
    const auto& parameters = view_parameters<R>(this->words);
    const Unravel<R::Kind::axis_count> unravel{parameters.sizes, parameters.strides[read_index<R, N>]};
    return At::read_at(node, add(offset, this->template each_lane<int64_t>(unravel, Mask(moves<N>()), flat)), mask);
  }

  template <class N>
  [[nodiscard]] WEFT_FN WEFT_INLINE bool moves() const {
    int64_t any = 0;
    for (const int64_t stride : view_parameters<R>(this->words).strides[read_index<R, N>]) any |= stride;
    return any != 0;
  }
};

template <int Reads, int Axes, class T, int S, int W, class Flat, class Operand, class At, class Mask>
WEFT_FN WEFT_INLINE auto evaluate(Placed<IndexReshape<Reads, Axes>, T, S, W, Flat, Operand> node, const At& at,
                                  const Mask& live) {
  auto flat = at.read(Flat{});
  return evaluate(Operand{}, IndexReshaped<decltype(node), At, decltype(flat), Mask>{at, flat}, live);
}

template <class N>
WEFT_FN WEFT_INLINE auto generator_of(const Word* words) {
  return get_parameters<N>(words).settled();
}

/// A generator's element at an address.
template <class T>
WEFT_FN WEFT_INLINE T generate(const auto& generator, int64_t address) {
  const auto block = generator.block(address >> 4);
  const uint64_t half = (address & 8) != 0 ? uint64_t{block.words[3]} << 32 | block.words[2]
                                           : uint64_t{block.words[1]} << 32 | block.words[0];
  return static_cast<T>(half >> (8 * (address & 4)));
}

/// One lane of a scatter. Only the GPU has threads that collide.
template <Collision How, class T>
WEFT_FN WEFT_INLINE void scatter_value(T* element, T value) {
  if constexpr (How == Collision::replace) {
    *element = value;
  } else if constexpr (Complex<T>) {
    scatter_value<How>(&element->re, value.re);
    scatter_value<How>(&element->im, value.im);
  } else {
#ifdef __CUDA_ARCH__
    using Atomic = std::conditional_t<std::same_as<T, int64_t>, unsigned long long, T>;  // as CUDA overloads it
    atomicAdd(reinterpret_cast<Atomic*>(element), static_cast<Atomic>(value));
#else
    *element = add(*element, value);
#endif
  }
}

}  // namespace math

using math::evaluate;  // so that argument-dependent lookup finds every overload from every other

}  // namespace weft::detail
