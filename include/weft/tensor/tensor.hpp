// Tensor: contiguous, row-major elements, owned as a value.
#pragma once

#include "weft/ops/generators.hpp"
#include "weft/tensor/nested_list.hpp"
#include "weft/tensor/unchecked.hpp"
#include "weft/tensor/view.hpp"

namespace weft {

/// Asks a constructor to skip the zero fill.
inline constexpr struct Uninitialized {
} uninitialized;

template <detail::DeviceTag Device, int Rank, Element T = float, class Es = detail::Unknown<Rank>>
class Tensor {
  using Where = detail::Where;

 public:
  using device_type = Device;
  using value_type = T;
  using Extents = Es;
  using Tree = detail::Node<detail::Leaf<T>, detail::Computed<T>>;
  using Window = detail::Window<Device, Rank, T>;
  static constexpr int rank = Rank;
  static constexpr bool owns = true;

  /// Holds nothing, and takes the shape of what it is first assigned.
  Tensor()
    requires(!detail::all_fixed(Es{}))
  = default;

  /// With every extent a number, zeros.
  Tensor(Where where = Where::current())
    requires(detail::all_fixed(Es{}))
      : Tensor(detail::fixed_shape(Es{}), where) {}

  /// Zeros.
  explicit Tensor(const Shape<Rank>& shape, Where where = Where::current()) : Tensor(shape, uninitialized, where) {
    memory(where).zero(storage(), where);
  }

  Tensor(const Shape<Rank>& shape, Uninitialized, Where where = Where::current()) {
    detail::check_extents(Es{}, shape, where);
    window_ = Window::allocate(shape, where);
  }

  /// From nested lists, such as `{{1, 2}, {3, 4}}`; at rank 0, from an element.
  Tensor(detail::NestedList<T, Rank> list, Where where = Where::current())
      : Tensor(detail::shape_of<T, Rank>(list), uninitialized, where) {
    const Tensor<cpu, Rank, T> flat(window_.shape, uninitialized, where);
    detail::flatten<T, Rank>(list, window_.shape, static_cast<T*>(window_of(flat).source.storage->data()), where);
    if (numel() > 0) memory(where).upload(storage(), storage().data(), flat.data(), storage().bytes(), where);
  }

  /// At rank 0, from any other number that assignment would accept.
  template <detail::Number Value>
    requires(Rank == 0 && !std::same_as<Value, T>)
  Tensor(const Value& value, Where where = Where::current())
      : Tensor(detail::convert_fill_value<T>(value, where), where) {}

  /// Evaluates an expression.
  template <Expression E, class Build = detail::ThisBuild>
    requires(!std::same_as<E, Tensor>)
  Tensor(const E& e, Where where = Where::current()) {
    detail::assign<Build, detail::Aliasing::none>(*this, e, where);
  }

  Tensor(const Tensor& other, Where where = Where::current()) { copy_from(other, where); }
  Tensor(Tensor&& other) noexcept : window_(std::exchange(other.window_, {})) {}
  ~Tensor() = default;

  /// Only displaces the implicit operator, which would be as good a match for an expression as a statement is.
  Tensor& operator=(const Tensor&)
    requires(Rank < 0);

  // A class with a tensor as a member needs these two exact matches, which cannot learn their line. A move stands in
  // the line that made its source, which is usually the same.
  template <std::same_as<const Tensor> Same>
  Tensor& operator=(Same& other) {
    copy_from(other, Where{});
    return *this;
  }
  template <std::same_as<Tensor> Same>
  Tensor& operator=(Same&& other) {
    move_from(other, other.window_.source.storage ? other.storage().origin() : Where{});
    return *this;
  }

  Tensor& operator=(detail::Statement<Tensor> statement) { return statement(*this); }
  Tensor& operator+=(detail::Statement<Tensor, detail::math::Add> statement) { return statement(*this); }
  Tensor& operator-=(detail::Statement<Tensor, detail::math::Subtract> statement) { return statement(*this); }
  Tensor& operator*=(detail::Statement<Tensor, detail::math::Multiply> statement) { return statement(*this); }
  Tensor& operator/=(detail::Statement<Tensor, detail::math::Divide> statement) { return statement(*this); }

  Tensor& operator=(detail::LocatedList<T, Rank> list) {
    Tensor values(list.items, list.where);
    move_from(values, list.where);
    return *this;
  }

  // These turn a write to a const tensor into one sentence.
  void operator=(detail::ReadOnly) const {}
  void operator+=(detail::ReadOnly) const {}
  void operator-=(detail::ReadOnly) const {}
  void operator*=(detail::ReadOnly) const {}
  void operator/=(detail::ReadOnly) const {}

  /// New zeros.
  void resize(const Shape<Rank>& shape, Where where = Where::current()) {
    Tensor zeros(shape, where);
    move_from(zeros, where);
  }

  [[nodiscard]] Shape<Rank> shape(Where = {}) const { return window_.shape; }
  [[nodiscard]] std::int64_t size(int axis, Where where = Where::current()) const {
    return window_.shape[detail::checked_axis(axis, Rank, where)];
  }
  [[nodiscard]] std::int64_t numel() const { return window_.numel(); }
  [[nodiscard]] std::int64_t stride(int axis, Where where = Where::current()) const {
    return window_.stride(axis, where);
  }
  [[nodiscard]] T* data(Where where = Where::current()) { return window_.expose(detail::Intent::write, where); }
  [[nodiscard]] const T* data(Where where = Where::current()) const {
    return window_.expose(detail::Intent::read, where);
  }

  template <detail::Number... Rest>
    requires(sizeof...(Rest) + 1 == Rank)
  T& operator()(detail::Located first, Rest... rest) {
    return window_.element({first, detail::Located(rest, first.where)...}, first.where);
  }
  template <detail::Number... Rest>
    requires(sizeof...(Rest) + 1 == Rank)
  const T& operator()(detail::Located first, Rest... rest) const {
    return window_.element({first, detail::Located(rest, first.where)...}, first.where);
  }
  T& operator()(Where where = Where::current())
    requires(Rank == 0)
  {
    return window_.element({}, where);
  }
  const T& operator()(Where where = Where::current()) const
    requires(Rank == 0)
  {
    return window_.element({}, where);
  }
  auto operator[](detail::Located position) { return detail::subscript(*this, position); }
  auto operator[](detail::Located position) const { return detail::subscript(*this, position); }

  [[nodiscard]] auto view() { return View<Device, Rank, T, Es>(window_); }
  [[nodiscard]] auto view() const { return cview(); }
  [[nodiscard]] auto cview() const { return View<Device, Rank, const T, Es>(window_); }

  template <class U, class Others>
    requires(detail::Viewable<T, Es, U, Others> && !std::is_const_v<U>)
  operator View<Device, Rank, U, Others>() {
    return view();
  }
  template <class U, class Others>
    requires detail::Viewable<const T, Es, U, Others>
  operator View<Device, Rank, U, Others>() const {
    return cview();
  }

  [[nodiscard]] auto expr() const { return window_.template leaf<Es>(); }

  template <class NewExtents>
  [[nodiscard]] auto remapped(const detail::Remap<Rank, NewExtents::size>& remap) {
    return View<Device, NewExtents::size, T, NewExtents>(window_.remapped(remap));
  }
  template <class NewExtents>
  [[nodiscard]] auto remapped(const detail::Remap<Rank, NewExtents::size>& remap) const {
    return View<Device, NewExtents::size, const T, NewExtents>(window_.remapped(remap));
  }

  friend void swap(Tensor& a, Tensor& b) noexcept {
    std::swap(a.window_, b.window_);
    if (a.window_.source.storage && b.window_.source.storage) std::swap(a.storage().owner_tag, b.storage().owner_tag);
  }
  friend Window& window_of(Tensor& tensor) { return tensor.window_; }
  friend const Window& window_of(const Tensor& tensor) { return tensor.window_; }

 private:
  friend detail::Statement<Tensor>;

  static const detail::Memory& memory(const Where& where) { return detail::memory_of(Device{}, where); }
  [[nodiscard]] detail::Storage& storage() const { return *window_.source.storage; }
  [[nodiscard]] bool fits(const Window& other) const {
    return window_.source.storage && other.source.storage && window_.shape == other.shape;
  }

  void replace_window(Window window, const Where& where) {
    if (window_.source.storage) storage().replaced_at = where;
    window_ = std::move(window);
  }

  void copy_from(const Tensor& other, const Where& where) {
    if (this != &other) copy_from(other.window_, where);
  }

  void copy_from(const Window& other, const Where& where) {
    if constexpr (std::same_as<Device, cpu>) detail::refuse_cpu_in_capture(where);
    if (!fits(other)) replace_window(other.source.storage ? Window::allocate(other.shape, where) : Window{}, where);
    if (numel() == 0) return;
    memory(where).copy(storage(), *other.source.storage, where);
    storage().record_whole_write(where);
    ++detail::counters.kernels;
  }

  /// Takes `other`'s memory. If the shape is kept, it copies the elements instead where that would detach a view, a
  /// pointer or a graph, including the one being captured, or where they may be the result of a failed check.
  template <class Others>
  void move_from(Tensor<Device, Rank, T, Others>& other, const Where& where) {
    Window& source = window_of(other);
    if (&source == &window_) return;
    if (!std::same_as<Others, Es> && source.source.storage) detail::check_extents(Es{}, source.shape, where);
    detail::Storage* const elements = source.source.storage.get();
    const bool is_unchecked =
        elements != nullptr && window_.source.storage && detail::get_unchecked_start(*elements) != detail::never;
    if (is_unchecked && fits(source) && elements->unchecked.copy != nullptr) {
      elements->unchecked.copy(storage(), *elements, where);
    } else if (!is_unchecked || !detail::has_failed(elements, where)) {
      if (!fits(source))
        replace_window(source, where);
      else if (storage().observed() || (std::same_as<Device, gpu> && detail::in_capture))
        copy_from(source, where);
      else
        window_ = source;
    }
    source = {};
  }

  Window window_;
};

template <Expression E>
Tensor(const E&) -> Tensor<typename E::device_type, E::rank, typename E::value_type>;

template <class Device, int Rank, class T, class Es>
View(Tensor<Device, Rank, T, Es>&) -> View<Device, Rank, T, Es>;
template <class Device, int Rank, class T, class Es>
View(const Tensor<Device, Rank, T, Es>&) -> View<Device, Rank, const T, Es>;

/// A tensor whose extents are each a number, `dyn`, or a name made by `dim`.
template <detail::DeviceTag Device, Element T, auto... Extents>
using Shaped = Tensor<Device, sizeof...(Extents), T, detail::List<detail::ExtentOf<Extents>...>>;

/// Evaluates `e` now, keeping its static extents.
template <Expression E, class Build = detail::ThisBuild>
auto eval(const E& e, detail::Where where = detail::Where::current()) {
  if constexpr (detail::Valid<E>) {
    using Result = Tensor<typename E::device_type, E::rank, typename E::value_type, typename E::Extents>;
    const auto call = detail::EagerCall::begin<Build>(e);
    return call.finish(Result(e, where));
  } else {
    return e;
  }
}

/// The same elements, in row-major order, under another shape, of which one size may be -1. Of a tensor it is a View.
template <Expression E, int Rank>
auto reshape(E&& e, const Shape<Rank>& shape, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<E>;
  if constexpr (!detail::Valid<P>)
    return detail::Invalid{};
  else if constexpr (detail::Owning<P>)
    return e.view().reshaped(shape, where);
  else
    return detail::index_reshape<detail::Unknown<Rank>, P::rank, 0>(e.expr(),
                                                                    detail::resolved(e.shape(where), shape, where));
}

template <Expression E, int Rank>
auto reshape(E&& e, const std::int64_t (&sizes)[Rank], detail::Where where = detail::Where::current()) {
  return reshape(std::forward<E>(e), detail::shape_from(sizes, where), where);
}

}  // namespace weft
