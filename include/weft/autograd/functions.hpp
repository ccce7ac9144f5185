// The backward functions of the operations that do not go element by element: lookups, joins and scans.
// Each operation calls its `track_` function if an operand is differentiable.
#pragma once

#include "weft/autograd/record.hpp"
#include "weft/ops/joining.hpp"
#include "weft/scan/scan.hpp"
#include "weft/tensor/scatter.hpp"

namespace weft::detail {

/// Calls `function(gradient, saved, pass)`.
template <class Saved, class Function>
class FunctionBackward final : public Backward {
 public:
  FunctionBackward(Saved saved, Function function) : saved_(std::move(saved)), function_(std::move(function)) {}

  [[nodiscard]] std::optional<Where> find_writer() const override { return with_program(saved_, find_operand_writer); }

  void run(const Ref<Storage>& gradient, BackwardPass& pass) override { function_(gradient, saved_, pass); }

 private:
  Saved saved_;
  Function function_;
};

/// The gradient of `tracked`, whose root is a `Track`.
template <class Build, class E>
auto get_operand_gradient(const E& tracked) {
  return OperandGradient<Build, typename E::Tree::Kind::Gradient>{GradientNode::of(tracked.sources.back()),
                                                                  tracked.sources.back().layout};
}

/// Makes `node` call `function(gradient, saved, target, pass)`, which adds to `target`, the gradient of `operand`.
template <class Build, class E, class Saved, class Function>
void add_backward(const Ref<GradientNode>& node, const E& operand, const Saved& saved, const Function& function) {
  const auto target = get_operand_gradient<Build>(operand);
  if (!node || !target.node) return;
  const auto call = [=](const Ref<Storage>& gradient, const Saved& values, BackwardPass& pass) {
    function(gradient, values, target, pass);
  };
  node->backwards.emplace_back(new FunctionBackward(saved, call))->inputs.push_back(target.node);
}

template <class E>
auto make_result_node(const E& value, const Where& where) {
  return make_gradient_node<typename E::device_type, typename E::value_type>(value.sizes.numel(), where);
}

/// `e` in memory, with its gradient.
template <class Build, class E>
auto store_operand(const E& e, const Where& where) {
  using T = E::value_type;
  if constexpr (Differentiable<E>) {
    const auto tracked = isolate_gradient(e, where);
    auto result = attach_gradient(store_operand<Build>(detach(tracked), where), {});
    result.sources.back() = tracked.sources.back();
    return result;
  } else if constexpr (std::same_as<typename E::Tree, Node<Leaf<T>, Computed<T>>>) {
    e.check(where);
    return prepare_to_save(e);
  } else {
    Tensor<typename E::device_type, E::rank, T, typename E::Extents> stored(e.shape(where), uninitialized, where);
    assign<Build>(stored, detach(e), where);
    return stored.expr();
  }
}

/// A lookup's gradient is a scatter. On the GPU, repeated indices add in no fixed order.
template <class E, int Axis, class Lookup, class Index, class Build = ThisBuild>
auto track_gather(const E& e, std::integral_constant<int, Axis>, const Lookup& lookup, const Index& index,
                  const Where& where) {
  using Device = E::device_type;
  using G = E::value_type;
  using Sum = Computed<G>;
  const auto operand = isolate_gradient(e, where);
  const auto value = gather<typename Lookup::Extents>(detach(operand), Axis, lookup.operand, detach(index));
  const auto node = make_result_node(value, where);
  const auto backward = [shape = e.sizes, remap = lookup.operand](const Ref<Storage>& gradient, const auto& indices,
                                                                  const auto& target, BackwardPass& pass) {
    if (shape.numel() == 0) return;
    const auto scatter_into = [&](const Source& destination) {
      write_at_indices<Collision::add, Axis, Build>(Window<Device, E::rank, Sum>{shape, destination}, remap,
                                                    view_storage<Device, G>(gradient, remap.shape).expr(), indices,
                                                    pass.where);
    };
    const GradientTarget elements{target.node, target.layout, pad_sizes(shape)};
    if (std::same_as<G, Sum> && elements.is_injective())
      return scatter_into(elements.locate_in(target.node->get_gradient(pass.where)));
    const Tensor<Device, E::rank, Sum> sums(shape, pass.where);
    scatter_into(window_of(sums).source);
    target.add(sums, pass);
  };
  add_backward<Build>(node, operand, prepare_to_save(detach(index)), backward);
  return attach_gradient(value, node);
}

/// Makes `node`, whose shape is `shape`, pass the slice from `start` along `axis` to `operand`'s own backward
/// statement.
template <class Build, class G, class E>
auto record_slice(const Ref<GradientNode>& node, Sizes shape, int axis, int64_t start, const E& operand,
                  const Where& where) {
  Layout slice = Layout::contiguous(shape, 1);
  slice.origin = start * slice.strides[E::rank - 1 - axis];
  return record<Build, G>(node, slice.stretchable(operand.sizes), operand, where);
}

/// `make_join(operands...)`, in which they follow one another from `start` along `Axis` of `shape`.
template <int Axis, int Rank, class MakeJoin, class... Es, class Build = ThisBuild>
auto track_join(std::integral_constant<int, Axis>, int64_t start, const Shape<Rank>& shape, const MakeJoin& make_join,
                const Es&... operands) {
  using G = CommonElement<Es...>;
  const auto node = make_gradient_node<DeviceOf<Es...>, G>(shape.numel(), {});
  int64_t offsets[] = {operands.sizes[Axis]...};
  for (int64_t& offset : offsets) start += std::exchange(offset, start);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return attach_gradient(make_join(record_slice<Build, G>(node, shape, Axis, offsets[I], operands, {})...), node);
  }(std::index_sequence_for<Es...>{});
}

/// The tensor `joined`, which holds `operands` one after another along `axis`.
template <class Build, class Joined, class E>
auto track_vector_join(Build, int axis, const Joined& joined, const std::vector<E>& operands, const Where& where) {
  const auto value = joined.expr();
  const auto node = make_result_node(value, where);
  for (int64_t start = 0; const E& operand : operands) {
    static_cast<void>(
        record_slice<Build, typename E::value_type>(node, value.sizes, axis, start, operand.expr(), where));
    start += operand.size(axis, where);
  }
  return attach_gradient(value, node);
}

template <int Axis, class Build, class E>
auto sum_from_end(const E& e, const Where& where) {
  return flip<Axis>(cumsum<Axis, decltype(flip<Axis>(e)), Build>(flip<Axis>(e, where), where), where);
}

template <class Rule, int Axis, class E, class Build = ThisBuild>
auto track_scan(math::Sum<Rule>, std::integral_constant<int, Axis>, const E& e, const Where& where) {
  using Device = E::device_type;
  const auto operand = isolate_gradient(e, where);
  const auto value = scan<Build, math::Sum<Rule>, Axis>(detach(operand), where);
  const auto node = make_result_node(value, where);
  const auto backward = [shape = e.sizes](const Ref<Storage>& gradient, const auto&, const auto& target,
                                          BackwardPass& pass) {
    target.add(sum_from_end<Axis, Build>(view_storage<Device, typename E::value_type>(gradient, shape), pass.where),
               pass);
  };
  add_backward<Build>(node, operand, scalar<Device, bool>(false), backward);
  return attach_gradient(value, node);
}

/// Each element before a line's first zero divides the products that contain it. That zero takes the products in which
/// it is replaced by 1, and the elements after it have no effect.
template <int Axis, class E, class Build = ThisBuild>
auto track_scan(math::Product, std::integral_constant<int, Axis>, const E& e, const Where& where) {
  using Device = E::device_type;
  const auto operand = store_operand<Build>(e, where);
  const auto value = scan<Build, math::Product, Axis>(detach(operand), where);
  const auto node = make_result_node(value, where);
  const auto backward = [](const Ref<Storage>& gradient, const auto& x, const auto& target, BackwardPass& pass) {
    const auto g = view_storage<Device, typename E::value_type>(gradient, x.sizes);
    const auto zero_count =
        store_operand<Build>(scan<Build, math::Sum<math::Wide>, Axis>(x == 0, pass.where), pass.where);
    const auto factors = weft::where(x == 0 && zero_count == 1, 1, x);
    const auto products = store_operand<Build>(scan<Build, math::Product, Axis>(factors, pass.where), pass.where);
    const auto before_zero = sum_from_end<Axis, Build>(weft::where(zero_count == 0, g * products, 0), pass.where);
    const auto from_zero = sum_from_end<Axis, Build>(g * products, pass.where);
    target.add(weft::where(zero_count == 0, before_zero / x, weft::where(x == 0 && zero_count == 1, from_zero, 0)),
               pass);
  };
  add_backward<Build>(node, operand, detach(operand), backward);
  return attach_gradient(value, node);
}

}  // namespace weft::detail
