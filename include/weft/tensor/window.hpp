// What tensors and views have in common: a shape, a layout, and a share of some storage.
#pragma once

#include "weft/cpu/memory.hpp"
#include "weft/expr/index_reshape.hpp"

namespace weft::detail {

/// A tensor or a view.
template <class D>
concept Array = Expression<D> && requires(const D& array) { window_of(array); };

/// A tensor.
template <class D>
concept Owning = Array<D> && D::owns;

/// Orders the current stream for a use of an array.
template <class Device>
void order(const Source& source, Intent intent, const Where& where) {
  if (source.storage) memory_of(Device{}, where).use(*source.storage, intent, where);
}

template <class Device, int Rank, Element T>
struct Window {
  using value_type = T;

  Shape<Rank> shape;
  Source source{};

  /// Contiguous and uninitialised.
  WEFT_OUTLINE static Window allocate(const Shape<Rank>& shape, const Where& where) {
    Ref<Storage> storage =
        memory_of(Device{}, where).allocate(checked(shape, where).numel() * int64_t{sizeof(T)}, where);
    storage->set_origin(where);
    const Layout layout = Layout::contiguous(shape, sizeof(T), address_of(storage->data()));
    return {shape, {std::move(storage), 0, layout}};
  }

  /// 0 without storage, even at rank 0.
  [[nodiscard]] int64_t numel() const { return source.storage ? shape.numel() : 0; }

  [[nodiscard]] int64_t stride(int axis, const Where& where) const {
    return source.layout.strides[Rank - 1 - checked_axis(axis, Rank, where)] / int64_t{sizeof(T)};
  }

  [[nodiscard]] bool is_contiguous() const {
    return source.layout.is_contiguous(Sizes(last_first(shape)).first(Rank), sizeof(T));
  }

  [[nodiscard]] Region region() const { return {source.layout, Sizes(last_first(shape)).first(Rank), sizeof(T)}; }

  [[nodiscard]] bool overlaps_itself() const {
    return !is_contiguous() && numel() > 0 &&
           Region::overlaps_itself(source.layout, Sizes(last_first(shape)).first(Rank), sizeof(T));
  }

  /// The first element, for code outside weft.
  [[nodiscard]] T* expose(Intent intent, const Where& where) const {
    if (!source.storage) return nullptr;
    source.storage->expose();
    order<Device>(source, intent, where);
    return pointer_to<T>(source.layout.origin);
  }

  [[nodiscard]] T& element(const std::array<Located, Rank>& position, const Where& where) const {
    rule::on_host<std::same_as<Device, cpu>>();
    before_host_read(where);
    if (Rank == 0 && !source.storage) throw Error(where, no_storage);
    int64_t address = source.layout.origin;
    for (int axis = 0; axis < Rank; ++axis) {
      address += checked_position("()", position[axis].value, axis, source.storage ? shape[axis] : 0, where) *
                 source.layout.strides[Rank - 1 - axis];
    }
    return *pointer_to<T>(address);
  }

  template <class Extents>
  [[nodiscard]] auto leaf() const {
    auto result = blank<Device, T, Extents, Node<Leaf<T>, Computed<T>>>();
    result.sizes = shape;
    Source& leaf = result.sources[0] = source;
    leaf.version = source.storage ? source.storage->version() : 0;
    leaf.layout.let_stretch(shape);
    if (!source.storage && shape.numel() > 0) result.deferred_error = DeferredError::of<Error>(no_storage);
    return result;
  }

  template <int NewRank>
  [[nodiscard]] Window<Device, NewRank, T> remapped(const Remap<Rank, NewRank>& remap) const {
    return {remap.shape, {source.storage, 0, remap(source.layout)}};
  }

  /// Throws if the strides cannot express the new shape.
  template <int NewRank>
  [[nodiscard]] Window<Device, NewRank, T> reshaped(const Shape<NewRank>& asked, const Where& where) const {
    const Shape<NewRank> fresh = resolved(shape, asked, where);
    Layout layout = Layout::contiguous(fresh, sizeof(T), source.layout.origin);
    if (fresh.numel() > 0 && !restride(shape, source.layout.strides.data(), fresh, layout.strides.data(), sizeof(T))) {
      throw ShapeError(where, text("reshaped: the strides of this view of shape ", shape, " cannot give shape ", fresh,
                                   "; use reshape(), or eval() it first"));
    }
    return {fresh, {source.storage, 0, layout}};
  }

  static constexpr const char* no_storage =
      "the tensor or view is default-constructed or moved from, and has no elements";
};

/// A contiguous buffer for an intermediate array, which a graph keeps if one is being captured.
template <class Device, class T, int Rank>
Window<Device, Rank, T> temporary(const Shape<Rank>& shape, const Where& where) {
  auto window = Window<Device, Rank, T>::allocate(shape, where);
  order<Device>(window.source, Intent::write, where);
  counters.temporaries += shape.numel() > 0;
  return window;
}

/// The first element, with the current stream ordered for this use of it.
template <class Device, int Rank, class T>
T* access(const Window<Device, Rank, T>& window, Intent intent, const Where& where) {
  order<Device>(window.source, intent, where);
  return pointer_to<T>(window.source.layout.origin);
}

}  // namespace weft::detail
