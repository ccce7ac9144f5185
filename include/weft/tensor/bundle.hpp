// Several assignments as one statement: `bundle(a, b) = bundle(e, f)`.
#pragma once

#include "weft/tensor/tensor.hpp"

namespace weft {
namespace detail {

/// One argument of `bundle`, ready for either side. `X` is a reference only for a named, writable tensor.
template <int I, class X>
struct Member {
  explicit Member(X x) : held(std::move(x)) {}
  [[nodiscard]] const X& value() const { return held; }
  [[nodiscard]] const X& destination() const { return held; }

  X held;
};

/// As a source a tensor is referenced by its storage, which may outlive it; as a destination it may need a new shape.
template <int I, class X>
  requires Owning<std::remove_cvref_t<X>>
struct Member<I, X> {
  explicit Member(X&& x) : held(x.expr()), tensor(&x) {}
  [[nodiscard]] const auto& value() const { return held; }
  [[nodiscard]] auto& destination() const {
    if constexpr (std::is_reference_v<X>)
      return *tensor;
    else
      return held;
  }

  decltype(std::declval<X>().expr()) held;
  std::remove_reference_t<X>* tensor;
};

template <class X>
using Held = std::conditional_t<Owning<std::remove_cvref_t<X>>, X, std::remove_cvref_t<X>>;

template <class... Members>
class Bundle : public Members... {
  /// Converts from the right side; see Statement.
  class Assignment {
   public:
    template <class Right, class Build = ThisBuild>
    Assignment(const Right& right, Where where = Where::current())
        : right_(&right), where_(where), run_(run<Right, Build>) {}

    void operator()(const Bundle& left) const { run_(left, right_, where_); }

   private:
    template <class Right, class Build>
    static void run(const Bundle& left, const void* right, const Where& where) {
      left.template assign<Build>(*static_cast<const Right*>(right), where);
    }

    const void* right_;
    Where where_;
    void (*run_)(const Bundle&, const void*, const Where&);
  };

  template <class M>
  using Destination = std::remove_reference_t<decltype(std::declval<const M&>().destination())>;
  template <class M>
  using Value = std::remove_cvref_t<decltype(std::declval<const M&>().value())>;

  template <class Build, class... Others>
    requires(sizeof...(Others) == sizeof...(Members))
  void assign(const Bundle<Others...>& right, const Where& where) const {
    if constexpr (!(Expression<Destination<Members>> && ...)) {
      rule::writable<(Expression<Destination<Members>> && ...)>();
    } else if constexpr (((broken_rule<Destination<Members>, Value<Others>, Build> != 0) || ...)) {
      report_rule<largest<broken_rule<Destination<Members>, Value<Others>, Build>...>>();
    } else if constexpr (!AllOn<DeviceOf<Value<Members>...>, Value<Members>...>) {
      rule::one_device<AllOn<DeviceOf<Value<Members>...>, Value<Members>...>>();
    } else {
      assign_all<DeviceOf<Value<Members>...>, Build>(
          where, Target(Members::destination(), right_side<Destination<Members>>(right.Others::value()), where)...);
    }
  }

  template <class Build, class Other>
  void assign(const Other&, const Where&) const {
    rule::bundles_match<sizeof(Other) == 0>();
  }

 public:
  explicit Bundle(Members... members) : Members(std::move(members))... {}
  Bundle(const Bundle&) = default;
  ~Bundle() = default;

  void operator=(const Bundle&) const
    requires(sizeof...(Members) == 0);
  void operator=(Assignment assignment) const { assignment(*this); }
};

template <int... I, class... Xs>
auto make_bundle(std::integer_sequence<int, I...>, Xs&&... operands) {
  return Bundle<Member<I, Held<Xs>>...>(Member<I, Held<Xs>>(std::forward<Xs>(operands))...);
}

}  // namespace detail

/// Groups destinations, or the expressions that they take. All are computed, in one kernel where their shapes are equal
/// or differ by reduced axes, before any is written.
template <Operand... Xs>
  requires(sizeof...(Xs) > 0)
[[nodiscard]] auto bundle(Xs&&... operands) {
  return detail::make_bundle(std::make_integer_sequence<int, sizeof...(Xs)>{},
                             detail::use_operand(std::forward<Xs>(operands))...);
}

}  // namespace weft
