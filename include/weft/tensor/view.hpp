// View: a strided window on storage that it keeps alive.
#pragma once

#include "weft/tensor/statement.hpp"

namespace weft {
namespace detail {

/// Whether an array with `From` elements and extents may be seen as one with `To`: it can gain `const` or lose extents.
template <class From, class FromExtents, class To, class ToExtents>
concept Viewable = OneOf<To, From, const From> && OneOf<ToExtents, FromExtents, Unknown<FromExtents::size>>;

}  // namespace detail

/// Like `std::span`, a view's own `const` does not reach its elements; `const T` makes it read-only.
template <detail::DeviceTag Device, int Rank, class T = float, class Es = detail::Unknown<Rank>>
class View {
  using Where = detail::Where;

 public:
  using device_type = Device;
  using value_type = std::remove_const_t<T>;
  using Extents = Es;
  using Tree = detail::Node<detail::Leaf<value_type>, detail::Computed<value_type>>;
  using Window = detail::Window<Device, Rank, value_type>;
  static constexpr int rank = Rank;
  static constexpr bool owns = false;

  View() = default;
  View(const View&) = default;
  View(View&&) noexcept = default;
  ~View() = default;
  explicit View(Window window) : window_(std::move(window)) {}

  template <class U, class Others>
    requires(Others::size == Rank && detail::Viewable<U, Others, T, Es>)
  View(const View<Device, Rank, U, Others>& other) : window_(window_of(other)) {}

  /// Writes the elements.
  const View& operator=(detail::Statement<const View> statement) const& { return statement(*this); }
  const View& operator+=(detail::Statement<const View, detail::math::Add> statement) const { return statement(*this); }
  const View& operator-=(detail::Statement<const View, detail::math::Subtract> statement) const {
    return statement(*this);
  }
  const View& operator*=(detail::Statement<const View, detail::math::Multiply> statement) const {
    return statement(*this);
  }
  const View& operator/=(detail::Statement<const View, detail::math::Divide> statement) const {
    return statement(*this);
  }

  // A container that assigned one view to another would overwrite data. The first of these only displaces the implicit
  // one.
  View& operator=(const View&) &
    requires(Rank < 0);
  template <std::same_as<View> Same>
  View& operator=(const Same&) & {
    detail::rule::view_is_unnamed<!std::same_as<Same, View>>();
    return *this;
  }

  /// Makes this view look at `other`'s elements.
  void rebind(const View& other) { window_ = other.window_; }

  [[nodiscard]] Shape<Rank> shape(Where = {}) const { return window_.shape; }
  [[nodiscard]] std::int64_t size(int axis, Where where = Where::current()) const {
    return window_.shape[detail::checked_axis(axis, Rank, where)];
  }
  [[nodiscard]] std::int64_t numel() const { return window_.numel(); }
  [[nodiscard]] std::int64_t stride(int axis, Where where = Where::current()) const {
    return window_.stride(axis, where);
  }
  [[nodiscard]] T* data(Where where = Where::current()) const {
    return window_.expose(std::is_const_v<T> ? detail::Intent::read : detail::Intent::write, where);
  }

  template <detail::Number... Rest>
    requires(sizeof...(Rest) + 1 == Rank)
  T& operator()(detail::Located first, Rest... rest) const {
    return window_.element({first, detail::Located(rest, first.where)...}, first.where);
  }
  T& operator()(Where where = Where::current()) const
    requires(Rank == 0)
  {
    return window_.element({}, where);
  }
  auto operator[](detail::Located position) const { return detail::subscript(*this, position); }

  [[nodiscard]] View view() const { return *this; }
  [[nodiscard]] View<Device, Rank, const T, Es> cview() const { return *this; }

  /// The same elements under another shape. Throws `ShapeError` if the strides do not allow it.
  template <int NewRank>
  [[nodiscard]] View<Device, NewRank, T> reshaped(const Shape<NewRank>& shape, Where where = Where::current()) const {
    return View<Device, NewRank, T>(window_.reshaped(shape, where));
  }
  template <int NewRank>
  [[nodiscard]] auto reshaped(const std::int64_t (&sizes)[NewRank], Where where = Where::current()) const {
    return reshaped(detail::shape_from(sizes, where), where);
  }

  [[nodiscard]] auto expr() const { return window_.template leaf<Es>(); }

  template <class NewExtents>
  [[nodiscard]] auto remapped(const detail::Remap<Rank, NewExtents::size>& remap) const {
    return View<Device, NewExtents::size, T, NewExtents>(window_.remapped(remap));
  }

  friend const Window& window_of(const View& view) { return view.window_; }

 private:
  Window window_;
};

/// A view of memory that the caller keeps alive. Strides count elements.
template <detail::DeviceTag Device, class T, int Rank>
View<Device, Rank, T> view(T* data, const Shape<Rank>& shape,
                           const std::array<std::int64_t, static_cast<std::size_t>(Rank)>& strides,
                           detail::Where where = detail::Where::current()) {
  if (detail::checked(shape, where).numel() > 0 && (data == nullptr || detail::address_of(data) % alignof(T) != 0)) {
    throw Error(where, "view: the pointer is null, or not aligned for its element type");
  }
  typename View<Device, Rank, T>::Window window{shape,
                                                {{}, 0, {detail::address_of(data), detail::last_first(strides)}}};
  for (std::int64_t& stride : window.source.layout.strides) stride *= std::int64_t{sizeof(T)};
  window.source.storage = detail::memory_of(Device{}, where).borrow(data, window.region().span(), where);
  return View<Device, Rank, T>(std::move(window));
}

/// The same, of contiguous, row-major elements.
template <detail::DeviceTag Device, class T, int Rank>
View<Device, Rank, T> view(T* data, const Shape<Rank>& shape, detail::Where where = detail::Where::current()) {
  const detail::PerAxis contiguous = detail::Layout::contiguous(detail::checked(shape, where), 1).strides;
  std::array<std::int64_t, Rank> strides{};
  for (int axis = 0; axis != Rank; ++axis) strides[axis] = contiguous[Rank - 1 - axis];
  return view<Device>(data, shape, strides, where);
}

}  // namespace weft
