// A lazy expression: a tree type with its tables of slots and words.
#pragma once

#include "weft/core/complex_math.hpp"
#include "weft/core/deferred.hpp"
#include "weft/core/device.hpp"
#include "weft/core/extents.hpp"
#include "weft/core/scalar.hpp"
#include "weft/expr/definitions.hpp"
#include "weft/expr/remap.hpp"
#include "weft/expr/source.hpp"
#include "weft/expr/tracking.hpp"

namespace weft {

/// A tensor, a view or a lazy expression.
template <class E>
concept Expression = requires {
  typename std::remove_cvref_t<E>::Tree;
  typename std::remove_cvref_t<E>::device_type;
};

/// An expression or a scalar.
template <class E>
concept Operand = Expression<E> || detail::Number<std::remove_cvref_t<E>>;

namespace detail {

/// An error found by an operator, which cannot know its line. It is thrown by whatever uses the expression.
struct DeferredError : Counted {
  std::string message;
  void (*raise)(const Where&, const std::string&) = nullptr;

  template <class E>
  WEFT_COLD static Ref<DeferredError> of(const std::string& message) {
    Ref<DeferredError> deferred_error(new DeferredError);
    deferred_error->message = message;
    deferred_error->raise = [](const Where& where, const std::string& what) { throw E(where, what); };
    return deferred_error;
  }
};

template <class Device, class T, class Es, class N>
struct Expr;

/// The result of a failed compile-time check. Every operation propagates it silently, so the compiler reports one
/// error.
using Invalid = Expr<cpu, bool, List<>, Node<Kind<>, bool>>;

template <class... Xs>
concept Valid = !OneOf<Invalid, Xs...>;

template <class Device, class T, class Es, class N>
struct [[nodiscard]] Expr {
  using device_type = Device;
  using value_type = T;
  using Extents = Es;
  using Tree = N;
  static constexpr int rank = Es::size;

  Shape<rank> sizes;
  std::array<Source, N::slots> sources;
  std::array<Word, N::words> words{};
  Ref<DeferredError> deferred_error;

  /// Throws the error, if any, that building the expression found.
  void check(const Where& where) const {
    if (deferred_error) deferred_error->raise(where, deferred_error->message);
  }

  [[nodiscard]] Shape<rank> shape(Where where = Where::current()) const {
    check(where);
    return sizes;
  }

  [[nodiscard]] int64_t size(int axis, Where where = Where::current()) const {
    return shape(where)[checked_axis(axis, rank, where)];
  }

  [[nodiscard]] int64_t numel(Where where = Where::current()) const { return shape(where).numel(); }

  auto operator[](Located position) const { return subscript(*this, position); }

  const Expr& expr() const& { return *this; }
  Expr&& expr() && { return std::move(*this); }

  /// A view of an expression is the same view of each slot that it reads.
  template <class NewExtents>
  auto remapped(const Remap<rank, NewExtents::size>& remap) const& {
    return Expr(*this).template remapped<NewExtents>(remap);
  }

  template <class NewExtents>
  auto remapped(const Remap<rank, NewExtents::size>& remap) && {
    if constexpr (fixes_axes<N>)
      return isolate_gradient(*this).template remapped<NewExtents>(remap);
    else
      return remap_slots<NewExtents>(remap);
  }

 private:
  template <class NewExtents>
  auto remap_slots(const Remap<rank, NewExtents::size>& remap) {
    Expr<Device, T, NewExtents, typename Viewed<N>::type> result{remap.shape, std::move(sources), words,
                                                                 std::move(deferred_error)};
    const auto apply = [&](Source& source) { source.layout = remap(source.layout).stretchable(remap.shape); };
    [&]<class... Ns>(List<Ns...>) {
      if constexpr ((Is<Ns, Role::shared> || ...))
        edit_shared_maps({&result.sources[Ns::slot]...}, remap.shape, apply);
      else
        (apply(result.sources[Ns::slot]), ...);
    }(typename Search<Place<N>>::Nearest{});
    return result;
  }
};

using Devices = List<cpu, gpu>;
using Elements = List<bool, std::int8_t, std::uint8_t, int32_t, int64_t, f16, bf16, float, double, c64, c128>;

template <int Device, int T, class Es, class K, class U, class... Cs>
auto blank_at(Placed<K, U, 0, 0, Cs...>*) {
  // Clearing its layouts would double the time to build it.
  Expr<Nth<Device, Devices>, Nth<T, Elements>, Es, Placed<K, U, 0, 0, Cs...>> result;
  return result;
}

/// An expression whose every slot must be filled in. nvcc retains how a type's arguments were spelled and traverses
/// those spellings at each use, which takes exponential time if they name the operands. Numbers and deduction drop
/// the spellings.
template <class Device, class T, class Es, class N>
auto blank() {
  constexpr int device = index_in<Device>(Devices{});
  constexpr int element = index_in<T>(Elements{});
  return blank_at<device, element, Es>(static_cast<N*>(nullptr));
}

/// Copies tables into an expression that is being built, in the order of its tree.
class Appender {
 public:
  template <class E>
  explicit Appender(E& target)
      : source_(target.sources.data()), word_(target.words.data()), deferred_error_(target.deferred_error) {}

  /// Takes a temporary's storage, which saves counting its owners up and down again.
  template <class E>
  void tables(E&& operand) {
    for (auto& source : operand.sources) {
      if constexpr (std::is_reference_v<E>)
        *source_++ = source;
      else
        *source_++ = std::move(source);
    }
    words(operand.words);
    if (operand.deferred_error && !deferred_error_) deferred_error_ = operand.deferred_error;
  }

  void words(std::span<const Word> words) {
    for (const Word word : words) *word_++ = word;
  }

  /// A scalar or a functor.
  template <class T>
  void value(const T& value) {
    if constexpr (words_for<T> > 0) __builtin_memcpy(word_, &value, sizeof value);
    word_ += words_for<T>;
  }

  /// The sizes of a scope.
  void space(Sizes shape) { word_ = copy_reversed(shape, word_); }

  void slot(const Source& source) { *source_++ = source; }
  Source& get_last_slot() { return source_[-1]; }

 private:
  Source* source_;
  Word* word_;
  Ref<DeferredError>& deferred_error_;
};

/// Reads the tables of an expression or a shared node, in the order of its tree.
class TableReader {
 public:
  template <class E>
  explicit TableReader(const E& tables) : source_(tables.sources.data()), word_(tables.words.data()) {}

  [[nodiscard]] const Source* get_sources() const { return source_; }
  [[nodiscard]] const Word* get_words() const { return word_; }

  const Source& read_slot() { return *source_++; }

  void skip(int slot_count, int word_count) { source_ += slot_count, word_ += word_count; }

  void copy(int slot_count, int word_count, Appender& out) {
    for (; slot_count > 0; --slot_count) out.slot(read_slot());
    out.words({std::exchange(word_, word_ + word_count), static_cast<std::size_t>(word_count)});
  }

 private:
  const Source* source_;
  const Word* word_;
};

/// An expression like `e` with the tree `N`, whose tables `rewrite(reader, appender)` fills in from those of `e`.
template <class N, class E, class Rewrite>
auto rewrite_tables(const E& e, const Rewrite& rewrite) {
  auto result = blank<typename E::device_type, typename E::value_type, typename E::Extents, N>();
  result.sizes = e.sizes;
  result.deferred_error = e.deferred_error;
  TableReader in(e);
  Appender out(result);
  rewrite(in, out);
  return result;
}

/// Each element's flat, row-major position.
template <class Device, int Rank>
auto positions(const Shape<Rank>& shape) {
  Expr<Device, int64_t, Unknown<Rank>, Node<Position, int64_t>> result;
  result.sizes = shape;
  result.sources[0].layout = Layout::contiguous(shape, 1).stretchable(shape);
  return result;
}

/// A scalar as an expression of element type `T`. An integer outside the range of `T` is a deferred `Error`.
template <class Device, class T>
auto scalar(Number auto value) {
  Expr<Device, T, List<>, Scalar<Computed<T>>> result;
  Appender(result).value(convert_scalar<Computed<T>>(value));
  if constexpr (std::integral<T> && std::integral<decltype(value)>) {
    if (compare_with_range<T>(value) != 0)
      result.deferred_error =
          DeferredError::of<Error>(describe_scalar_overflow(value, math::lowest<T>, math::highest<T>));
  }
  return result;
}

template <class X>
struct Facts {
  using Devices = List<>;
  using Tensors = List<>;
  using Scalars = List<ElementOf<X>>;
  using Extents = List<>;
  using Element = ElementOf<X>;
};

template <Expression X>
struct Facts<X> {
  using Devices = List<typename X::device_type>;
  using Tensors = List<typename X::value_type>;
  using Scalars = List<>;
  using Extents = X::Extents;
  using Element = X::value_type;
};

/// The device of the first operand that has one.
template <class... Xs>
using DeviceOf = Nth<0, Join<typename Facts<Xs>::Devices...>>;

template <class Device, class... Xs>
concept AllOn = (OneOf<typename Facts<Xs>::Devices, List<>, List<Device>> && ...);

/// The element type that operands meet in.
template <class... Xs>
using CommonElement = Common<Join<typename Facts<Xs>::Tensors...>, Join<typename Facts<Xs>::Scalars...>>;

/// Operands of which at least one is an expression, so that weft's functions never capture a call on plain numbers.
template <class... Xs>
concept Mappable = (Operand<Xs> && ...) && (Expression<Xs> || ...);

}  // namespace detail

/// Says that `e` is to read its operands' current values, even if statements write to them after it is built.
template <Expression E>
auto live(const E& e) {
  auto result = e.expr();
  detail::make_live(result.sources);
  return result;
}

}  // namespace weft
