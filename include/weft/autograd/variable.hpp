// Variable: a value whose statements are recorded, and `backward`, which differentiates them.
#pragma once

#include "weft/autograd/record.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft {

/// While it lives, this thread records and saves nothing.
class NoGradScope {
 public:
  NoGradScope() : was_paused_(std::exchange(detail::is_recording_paused, true)) {}
  NoGradScope(const NoGradScope&) = delete;
  NoGradScope& operator=(const NoGradScope&) = delete;
  ~NoGradScope() { detail::is_recording_paused = was_paused_; }

 private:
  bool was_paused_;
};

namespace detail {

/// The parameter of a `Variable`'s assignment operators; see `Statement`.
template <class V, class Op = void>
class Rebinding {
 public:
  template <Operand X, class Build = ThisBuild>
  Rebinding(const X& x, Where where = Where::current()) : right_(&x), where_(where), run_(run<X, Build>) {}

  V& operator()(V& variable) const { return variable = run_(variable, right_, where_); }

 private:
  template <class X, class Build>
  static V run([[maybe_unused]] const V& variable, const void* right, const Where& where) {
    const X& x = *static_cast<const X*>(right);
    if constexpr (std::is_void_v<Op>) {
      return V::template evaluate<Build>(x, where);
    } else {
      if (is_recording_paused && variable.node_ && variable.node_->is_parameter)
        throw Error(where, "this would rebind the Variable, and not update its parameter; write to value() instead");
      return V::template evaluate<Build>(map<Op>(variable, use_once(x)), where);
    }
  }

  const void* right_;
  Where where_;
  V (*run_)(const V&, const void*, const Where&);
};

/// `seed` as contiguous elements of `shape`. A backward pass only reads them, so a tensor is not copied.
template <class Build, class Device, class T, int Rank, class Seed>
Ref<Storage> store_seed(const Seed& seed, const Shape<Rank>& shape, const Where& where) {
  if constexpr (std::same_as<Seed, Tensor<Device, Rank, T>>) {
    if (seed.numel() > 0 && seed.shape() == shape) return window_of(seed).source.storage;
  }
  const View<Device, Rank, T> copy(Window<Device, Rank, T>::allocate(shape, where));
  initialize<Build>(copy, seed, where);
  return window_of(copy).source.storage;
}

}  // namespace detail

/// A handle to a value and its gradient. Copies share both.
template <detail::DeviceTag Device, int Rank, class T = float>
class Variable {
  static_assert(detail::Floating<T>, "weft: a Variable's elements must have a real floating type");
  using Where = detail::Where;

 public:
  using device_type = Device;
  using value_type = T;
  using Extents = detail::Unknown<Rank>;
  using Tree = detail::Node<detail::Map<detail::math::Track<T>>, detail::Computed<T>,
                            typename View<Device, Rank, T>::Tree, detail::Node<detail::Position, std::int64_t>>;
  static constexpr int rank = Rank;

  /// Holds nothing until it is assigned.
  Variable() = default;

  /// Evaluates `e` and records it. If `e` has no gradient, this is a leaf.
  template <Operand E, class Build = detail::ThisBuild>
    requires(!std::same_as<E, Variable> && (Expression<E> || Rank == 0))
  Variable(const E& e, Where where = Where::current()) : Variable(evaluate<Build>(e, where)) {}

  /// A leaf, from nested lists such as `{{1, 2}, {3, 4}}`.
  Variable(detail::NestedList<T, Rank> list, Where where = Where::current())
    requires(Rank > 0)
      : Variable(window_of(Tensor<Device, Rank, T>(list, where)), {}, where) {}

  Variable(const Variable&) = default;
  Variable(Variable&&) noexcept = default;
  ~Variable() = default;

  /// Only displaces the implicit operator; see `Tensor`.
  Variable& operator=(const Variable&)
    requires(Rank < 0);

  /// Shares the value and the gradient of `other`.
  template <class Same>
    requires std::same_as<detail::Plain<Same>, Variable>
  Variable& operator=(Same&& other) {
    Variable taken(std::forward<Same>(other));
    window_ = std::move(taken.window_);
    node_ = std::move(taken.node_);
    return *this;
  }

  // These bind the handle to a new value, so they never overwrite one that a gradient needs.
  Variable& operator=(detail::Rebinding<Variable> statement) { return statement(*this); }
  Variable& operator+=(detail::Rebinding<Variable, detail::math::Add> statement) { return statement(*this); }
  Variable& operator-=(detail::Rebinding<Variable, detail::math::Subtract> statement) { return statement(*this); }
  Variable& operator*=(detail::Rebinding<Variable, detail::math::Multiply> statement) { return statement(*this); }
  Variable& operator/=(detail::Rebinding<Variable, detail::math::Divide> statement) { return statement(*this); }

  /// The elements, outside differentiation.
  [[nodiscard]] View<Device, Rank, T> value() const { return View<Device, Rank, T>(window_); }

  /// The sum of this leaf's gradients since `zero_grad`. Throws if it is not a leaf.
  [[nodiscard]] View<Device, Rank, T> grad(Where where = Where::current()) const {
    expr().check(where);
    if (!node_) return value();
    if (!node_->is_leaf) {
      throw Error(where,
                  detail::text("grad: only a leaf keeps its gradient, and this Variable was computed from others at ",
                               node_->recorded_at));
    }
    return detail::view_storage<Device, T>(node_->get_gradient(where), window_.shape);
  }

  void zero_grad(Where where = Where::current()) const {
    const auto gradient = grad(where);
    if (gradient.numel() == 0) return;
    detail::Storage& storage = *window_of(gradient).source.storage;
    node_->memory->zero(storage, where);
    storage.record_whole_write(where);
  }

  [[nodiscard]] Shape<Rank> shape(Where = {}) const { return window_.shape; }
  [[nodiscard]] std::int64_t size(int axis, Where where = Where::current()) const { return value().size(axis, where); }
  [[nodiscard]] std::int64_t numel() const { return window_.numel(); }

  auto operator[](detail::Located index) const { return detail::subscript(*this, index); }

  [[nodiscard]] auto expr() const {
    auto result = detail::attach_gradient(value().expr(), detail::is_recording_paused ? decltype(node_){} : node_);
    if (detail::current_capture_log != nullptr && node_) detail::current_capture_log->add(*node_, result.sources[0]);
    return result;
  }

  template <class NewExtents>
  [[nodiscard]] auto remapped(const detail::Remap<Rank, NewExtents::size>& remap) const {
    return expr().template remapped<NewExtents>(remap);
  }

  friend const detail::Ref<detail::GradientNode>& get_gradient_node(const Variable& variable) { return variable.node_; }

  /// Shares the elements of `window`. It is a leaf if `node` is null.
  Variable(const detail::Window<Device, Rank, T>& window, detail::Ref<detail::GradientNode> node, const Where& where)
      : window_(window), node_(std::move(node)) {
    if (node_) return;
    node_ = detail::Ref(new detail::GradientNode(detail::memory_of(Device{}, where), numel(), sizeof(T), true, where));
    // A gradient that was first cleared during a capture would be cleared again by each replay.
    if (!detail::is_recording_paused) node_->get_gradient(where);
  }

 private:
  template <class, class>
  friend class detail::Rebinding;

  template <class Build, class X>
  static Variable evaluate(const X& x, const Where& where) {
    Tensor<Device, Rank, T> value;
    detail::Ref<detail::GradientNode> node;
    if constexpr (detail::LosesGradient<X>) {
      const auto shape = x.shape(where);
      node = detail::make_gradient_node<Device, T>(shape.numel(), where);
      const detail::Layout layout = detail::make_dense_layout(detail::pad_sizes(shape), 1);
      detail::assign<Build, detail::Aliasing::possible>(value, detail::record<Build, T>(node, layout, x.expr(), where),
                                                        where);
    } else {
      detail::assign<Build>(value, x, where);
    }
    return Variable(window_of(value), std::move(node), where);
  }

  detail::Window<Device, Rank, T> window_;
  detail::Ref<detail::GradientNode> node_;
};

template <Expression E>
Variable(const E&) -> Variable<typename E::device_type, E::rank, typename E::value_type>;

/// Adds the gradient of `sum(y * seed)`, for a constant `seed`, to each leaf that `y` depends on. It frees the values
/// that were saved for that.
template <Expression Y, Operand Seed, class Build = detail::ThisBuild>
void backward(const Y& y, const Seed& seed, detail::Where where = detail::Where::current()) {
  using namespace detail;
  using Device = Y::device_type;
  using T = Y::value_type;
  static_assert(Differentiable<Y> || !Valid<Y>, "weft: backward needs an expression that depends on a Variable");
  if constexpr (Differentiable<Y>) {
    if (is_recording_paused) throw Error(where, "backward: this thread is inside a NoGradScope");
    const auto shape = y.shape(where);
    y.expr().check(where);
    const Ref<Storage> gradient = store_seed<Build, Device, T>(seed, shape, where);
    const auto node = make_gradient_node<Device, T>(shape.numel(), where);
    const auto value = record<Build, T>(node, make_dense_layout(pad_sizes(shape), 1), y.expr(), where);
    // The value is needed only for its checks.
    if constexpr (Contains<typename decltype(value)::Tree, feature::guard | feature::external_op>) {
      Tensor<Device, Y::rank, T> unused;
      assign<Build>(unused, value, where);
    }
    BackwardPass::run(node, gradient, where);
  }
}

/// The same for a loss of rank 0.
template <Expression Loss, class Build = detail::ThisBuild>
void backward(const Loss& loss, detail::Where where = detail::Where::current()) {
  static_assert(Loss::rank == 0,
                "weft: backward needs a loss of rank 0; reduce it, or pass a seed as in backward(y, seed)");
  backward<Loss, int, Build>(loss, 1, where);
}

}  // namespace weft
