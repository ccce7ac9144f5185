// Assignment: checks a right side against its destination, at compile time and then at run time.
#pragma once

#include "weft/ops/arithmetic.hpp"
#include "weft/ops/division.hpp"
#include "weft/tensor/execute.hpp"
#include "weft/tensor/window.hpp"

namespace weft::detail {

template <class D>
concept Writable = Array<D> && requires(D& destination) { *destination.data() = typename D::value_type{}; };

/// Whether a statement on `Device` can be compiled in this file. If not, an error says so.
template <class Device, class Build>
constexpr bool builds = std::same_as<Device, cpu> || Build::has_cuda;

template <class D, class X>
consteval bool extents_fit() {
  if constexpr (Facts<X>::Extents::size > D::rank)
    return false;
  else
    return may_broadcast(Padded<D::rank, typename Facts<X>::Extents>{}, typename D::Extents{});
}

template <class X>
concept LosesGradient = Expression<X> && Differentiable<X>;

/// The first rule that `D = X` breaks, counting from 1, or 0.
template <class D, class X, class Build>
inline constexpr int broken_rule = !Valid<std::remove_const_t<D>, X>                                 ? -1
                                   : !Writable<D>                                                    ? 1
                                   : !AllOn<typename D::device_type, X>                              ? 2
                                   : !builds<typename D::device_type, Build>                         ? 3
                                   : (Facts<X>::Extents::size > D::rank)                             ? 4
                                   : !extents_fit<D, X>()                                            ? 5
                                   : !Assignable<typename Facts<X>::Element, typename D::value_type> ? 6
                                   : LosesGradient<X>                                                ? 7
                                                                                                     : 0;

template <int Broken>
auto report_rule() {
  rule::writable<Broken != 1>();
  rule::one_device<Broken != 2>();
  rule::compiled_by_nvcc<Broken != 3>();
  rule::rank_fits<Broken != 4>();
  rule::extents_agree<Broken != 5>();
  rule::converts<Broken != 6>();
  rule::keeps_gradient<Broken != 7>();
}

/// Throws unless `from` broadcasts to `to`.
void check_assignable(Sizes from, Sizes to, const Where& where);

/// Throws if assigning `from` to a tensor of shape `to`, of the same rank, would stretch an axis that is not in the bit
/// mask `static_ones`. A size that only happens to be 1 is seldom meant to be repeated.
void check_stretched_axes(Sizes from, Sizes to, unsigned static_ones, const Where& where);

/// Bit k is set if extent k is 1.
template <class... Es>
consteval unsigned find_static_ones(List<Es...>) {
  unsigned mask = 0;
  [[maybe_unused]] int axis = 0;
  ((mask |= unsigned{fixed_size<Es> == 1} << axis++), ...);
  return mask;
}

/// A destination, made ready for a right side. A tensor with no storage gets the right side's shape, but only once
/// the statement has succeeded.
template <class D, class E, Aliasing A = Aliasing::possible>
class Target {
 public:
  Target(D& destination, const E& value, const Where& where) : window_(&window_of(destination)), value_(&value) {
    const auto shape = value.shape(where);
    if (!window_->source.storage) {
      if constexpr (Owning<D>) {
        Shape<D::rank> padded;
        for (int axis = -D::rank; axis < 0; ++axis) padded[axis] = axis < -E::rank ? 1 : shape[axis];
        check_extents(typename D::Extents{}, padded, where);
        fresh_.emplace(Window::allocate(padded, where));
      } else {
        destination.expr().check(where);
      }
    }
    if constexpr (E::rank == D::rank) {
      if (shape == chosen().shape) return;
    }
    if constexpr (E::rank > 0) check_assignable(shape, chosen().shape, where);
    if constexpr (Owning<D> && E::rank == D::rank)
      check_stretched_axes(shape, chosen().shape, find_static_ones(typename E::Extents{}), where);
  }

  [[nodiscard]] Write<typename D::value_type, D::rank, E, A> write() const {
    return {&chosen().source, chosen().shape, value_, A == Aliasing::none || fresh_.has_value()};
  }

  /// Returns whether the assignment has been done, with no kernel of its own.
  [[nodiscard]] bool take_shortcut(const Where& where) const {
    if constexpr (E::Tree::materializes && A == Aliasing::possible) {
      // A library call ignores the abort flag, so it must not overwrite the destination from operands that may have
      // failed.
      const auto needs_abort_flag = [&](const Program& program) {
        return get_unchecked_start(program, false) != never ||
               (get_unchecked_start(program) != never && reads(program, *chosen().source.storage, chosen().region()));
      };
      if (is_deferring() && !fresh_ && chosen().numel() > 0 && with_program(*value_, needs_abort_flag)) return false;
    }
    if constexpr (E::Tree::materializes)
      return run_shortcut(value_->sources, [&] { return Shortcut<typename E::Tree>::run(chosen(), *value_, where); });
    else
      return Shortcut<typename E::Tree>::run(chosen(), *value_, where);
  }

  void commit() {
    if constexpr (Owning<D>) {
      if (fresh_) *window_ = std::move(*fresh_);
    }
  }

 private:
  using Window = std::remove_reference_t<decltype(window_of(std::declval<D&>()))>;

  [[nodiscard]] const Window& chosen() const { return fresh_ ? *fresh_ : *window_; }

  Window* window_;
  const E* value_;
  std::optional<std::remove_const_t<Window>> fresh_;
};

template <class Device, class Build, class... Targets>
void assign_all(const Where& where, Targets&&... targets) {
  if (sizeof...(Targets) > 1 || !(targets.take_shortcut(where) && ...))
    execute<Device, Build>(where, {}, targets.write()...);
  (targets.commit(), ...);
}

/// A right side as an expression. An integer scalar must fit the destination's element type, unless it `Wraps`.
template <class D, bool Wraps = false, class X>
decltype(auto) right_side(const X& x) {
  if constexpr (Expression<X>)
    return x.expr();
  else if constexpr (Integer<typename D::value_type>)
    return as_expr<typename D::device_type, typename D::value_type, Wraps>(x);
  else
    return scalar<typename D::device_type, CommonElement<std::remove_const_t<D>, X>>(x);
}

/// `destination = x`.
template <class Build, Aliasing A = Aliasing::possible, class D, class X>
void assign(D& destination, const X& x, const Where& where) {
  if constexpr (constexpr int broken = broken_rule<D, X, Build>; broken != 0) {
    report_rule<broken>();
  } else {
    const auto& value = right_side<D>(x);
    assign_all<typename D::device_type, Build>(where, Target<D, Plain<decltype(value)>, A>(destination, value, where));
  }
}

/// The same for a new destination, which `x` cannot read.
template <class Build, class D, class X>
auto initialize(D& destination, const X& x, const Where& where) {
  assign<Build, Aliasing::none>(destination, x, where);
}

/// The parameter of assignments to what cannot be written.
struct ReadOnly {
  template <Operand X>
  ReadOnly(const X&) {
    rule::writable<!Valid<X>>();
  }
};

/// The parameter of `D`'s assignment operators. An operator can have no default argument, but this conversion to its
/// parameter can, which is how a statement learns its line. `Op` is that of a compound assignment.
template <class D, class Op = void>
class Statement {
 public:
  template <Operand X, class Build = ThisBuild>
    requires(!std::is_void_v<Op> || !std::same_as<X, D>)
  Statement(const X& x, Where where = Where::current()) : right_(&x), where_(where), run_(run<X, Build>) {}

  // A tensor's own type is copied as a value, by code that every compiler builds alike.
  Statement(const D& other, Where where = Where::current())
    requires(std::is_void_v<Op> && !std::is_const_v<D>)
      : right_(&other),
        where_(where),
        run_([](D& to, const void* from, const Where& at) { to.copy_from(*static_cast<const D*>(from), at); }) {}

  // A temporary tensor, such as the result of `eval`, gives its shape whatever its static extents and element type.
  template <class X, class Build = ThisBuild>
    requires(std::is_void_v<Op> && std::is_class_v<X> && Owning<X> && X::rank == D::rank && !std::is_const_v<X> &&
             !std::same_as<X, D> && D::owns)
  Statement(X&& x, Where where = Where::current())  // NOLINT(bugprone-forwarding-reference-overload)
      : right_(&x), where_(where), run_(replace<X, Build>) {}

  D& operator()(D& destination) const {
    run_(destination, right_, where_);
    return destination;  // NOLINT(bugprone-return-const-ref-from-parameter): as any assignment does
  }

 private:
  template <class X, class Build>
  static void run(D& destination, const void* right, const Where& where) {
    const X& x = *static_cast<const X*>(right);
    if constexpr (std::is_void_v<Op>) {
      assign<Build>(destination, x, where);
    } else if constexpr (std::same_as<Op, math::Divide>) {
      assign<Build>(destination, destination / use_once(x), where);
    } else {
      assign<Build>(destination, map<Op>(destination, use_once(x)), where);
    }
  }

  template <class X, class Build>
  static void replace(D& destination, const void* right, const Where& where) {
    X& x = *static_cast<X*>(const_cast<void*>(right));
    if constexpr (constexpr int broken = broken_rule<D, X, Build>; broken != 0) {
      report_rule<broken>();
    } else if constexpr (std::same_as<typename X::value_type, typename D::value_type>) {
      destination.move_from(x, where);
    } else if (window_of(destination).source.storage && destination.shape() == x.shape()) {
      assign<Build>(destination, x, where);
    } else if (!window_of(destination).source.storage || !has_failed(window_of(x).source.storage.get(), where)) {
      D converted(x, where);
      destination.move_from(converted, where);
    }
  }

  const void* right_;
  Where where_;
  void (*run_)(D&, const void*, const Where&);
};

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/tensor/impl/statement.hpp"
#endif
