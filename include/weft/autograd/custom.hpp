// Functions that compute their result at once, and have their own backward function.
#pragma once

#include <tuple>

#include "weft/autograd/functions.hpp"
#include "weft/autograd/variable.hpp"

namespace weft {
namespace detail {

template <class E>
auto view_leaf(const E& leaf) {
  return make_view<typename E::device_type, typename E::value_type>(leaf.sources[0], leaf.sizes).cview();
}

/// Where a backward function puts the gradients of its `Operands`, each of which is a `Track` if it has one.
template <class Build, class... Operands>
struct GradientSetter {
  const std::tuple<Operands...>* operands;
  BackwardPass* pass;

  /// Adds `compute(index)` to the gradient of operand `I`, if it has one. The operand may have been broadcast to its
  /// shape.
  template <int I, class Compute>
  void operator()([[maybe_unused]] OperandIndex<I> index, [[maybe_unused]] const Compute& compute) const {
    if constexpr (Differentiable<Nth<I, List<Operands...>>>) {
      const auto target = get_operand_gradient<Build>(std::get<I>(*operands));
      if (target.node) target.add(compute(index), *pass);
    }
  }

  template <class Compute>
  void set_each(const Compute& compute) const {
    [&]<int... I>(std::integer_sequence<int, I...>) {
      ((*this)(OperandIndex<I>{}, compute), ...);
    }(std::make_integer_sequence<int, sizeof...(Operands)>{});
  }
};

/// Calls `function(set_gradient, gradient, operands...)`, with the operands as they were saved.
template <class Build, class Gradient, class Function, class... Operands>
class EagerBackward final : public Backward {
 public:
  EagerBackward(const Shape<Gradient::rank>& shape, Function function, const Operands&... operands)
      : shape_(shape), function_(std::move(function)), operands_(operands...) {
    const auto add_input = [&]<class E>(const E& operand) {
      if constexpr (Differentiable<E>) {
        if (auto node = GradientNode::of(operand.sources.back())) inputs.push_back(std::move(node));
      }
    };
    (add_input(operands), ...);
  }

  [[nodiscard]] std::optional<Where> find_writer() const override {
    std::optional<Where> writer;
    const auto check = [&](const auto& saved) {
      if (!writer) writer = with_program(detach(saved), find_operand_writer);
    };
    std::apply([&](const auto&... saved) { (check(saved), ...); }, operands_);
    return writer;
  }

  void run(const Ref<Storage>& gradient, BackwardPass& pass) override {
    const GradientSetter<Build, Operands...> set_gradient{&operands_, &pass};
    const auto view =
        view_storage<typename Gradient::device_type, typename Gradient::value_type>(gradient, shape_).cview();
    std::apply([&](const auto&... saved) { function_(set_gradient, view, view_leaf(detach(saved))...); }, operands_);
  }

 private:
  Shape<Gradient::rank> shape_;
  Function function_;
  std::tuple<Operands...> operands_;
};

/// `value` as a `Variable`, whose `backward` takes the stored `operands`.
template <class Value, class Function, class... Operands, class Build = ThisBuild>
auto make_eager_result(Value&& value, const Function& backward, const Where& where, const Operands&... operands) {
  using Device = Plain<Value>::device_type;
  using G = Plain<Value>::value_type;
  using Result = Variable<Device, Plain<Value>::rank, G>;
  const auto shape = value.shape(where);
  const auto node = make_gradient_node<Device, G>(shape.numel(), where);
  if (node)
    node->backwards.emplace_back(new EagerBackward<Build, Result, Function, Operands...>(shape, backward, operands...));
  return Result(window_of(Tensor<Device, Plain<Value>::rank, G>(std::forward<Value>(value))), node, where);
}

template <class Use, class... Es, class Build = ThisBuild>
auto store_operands(const Use& use, const Where& where, const Es&... operands) {
  return use(store_operand<Build>(operands.expr(), where)...);
}

/// `forward(operands...)`, on views of their values. See `EagerBackward` for `backward`.
template <class Forward, class Function, class... Es>
auto track_function(const Forward& forward, const Function& backward, const Where& where, const Es&... operands) {
  const auto track = [&](const auto&... stored) {
    return make_eager_result(forward(view_leaf(detach(stored))...), backward, where, stored...);
  };
  return store_operands(track, where, operands...);
}

/// The same, where `backward` also takes the result, after the operands.
template <class Forward, class Function, class... Es>
auto track_function_with_result(const Forward& forward, const Function& backward, const Where& where,
                                const Es&... operands) {
  const auto track = [&](const auto&... stored) {
    auto value = forward(view_leaf(detach(stored))...);
    const auto saved = value.expr();
    return make_eager_result(std::move(value), backward, where, stored..., saved);
  };
  return store_operands(track, where, operands...);
}

/// The stored `operand`, without its elements unless `is_read`.
template <class E>
E save_if(bool is_read, E operand) {
  if (!is_read) operand.sources[0].storage = {};
  return operand;
}

template <class Gradients>
auto make_gradient_tuple(Gradients gradients) {
  if constexpr (Expression<Gradients>)
    return std::tuple(std::move(gradients));
  else
    return gradients;
}

}  // namespace detail

/// `forward(inputs...)`, for which `backward(gradient)` or `backward(gradient, inputs...)` returns the inputs'
/// gradients, in a `std::tuple` if there are several. Both take read-only views.
template <class Forward, class Function, Expression... Inputs>
auto apply_custom_gradient(const Forward& forward, const Function& backward, const Inputs&... inputs) {
  const auto set_gradients = [backward](const auto& set_gradient, const auto& gradient, const auto&... values) {
    const auto gradients = [&] {
      if constexpr (std::invocable<const Function&, decltype(gradient), decltype(values)...>)
        return detail::make_gradient_tuple(backward(gradient, values...));
      else
        return detail::make_gradient_tuple(backward(gradient));
    }();
    static_assert(std::tuple_size_v<decltype(gradients)> == sizeof...(Inputs),
                  "weft: backward must return a gradient for each input, in a std::tuple if there are several");
    set_gradient.set_each([&](auto index) {
      const detail::Where& where = set_gradient.pass->where;
      const auto shape = std::get<index>(gradients).shape(where),
                 expected = std::get<index>(*set_gradient.operands).sizes;
      if (shape != expected) {
        throw ShapeError(where, detail::text("apply_custom_gradient: input ", index.value, " has shape ", expected,
                                             ", but its gradient has shape ", shape));
      }
      return std::get<index>(gradients).expr();
    });
  };
  const auto track = [&](const auto&... stored) {
    auto value = forward(detail::view_leaf(detach(stored))...);
    constexpr bool reads_inputs = std::invocable<const Function&, const decltype(detail::view_leaf(value.expr()))&,
                                                 const decltype(detail::view_leaf(detach(stored)))&...>;
    return detail::make_eager_result(std::move(value), set_gradients, {}, detail::save_if(reads_inputs, stored)...);
  };
  return detail::store_operands(track, {}, inputs...);
}

}  // namespace weft
