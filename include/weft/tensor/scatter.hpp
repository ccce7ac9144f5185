// Statements that write where `take` and `take_along` read. A bad index leaves the destination unchanged.
#pragma once

#include "weft/ops/indexing.hpp"
#include "weft/tensor/duplicates.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft {
namespace detail {

/// One scatter's destination, values and indices; see Write.
template <Collision How, class T, int Rank, class V, class I>
struct ScatterWrite {
  using Tree =
      Node<Scatter<T, Rank, How>, Computed<T>, Stores<T, typename V::Tree>, Converted<int64_t, typename I::Tree>>;
  static constexpr bool is_new = false;
  static constexpr Aliasing aliasing = Aliasing::none;  ///< operands that read the destination are stored first

  Source destination;
  Shape<Rank> shape;
  ScatterParameters parameters;
  const V* value;
  const I* index;

  void append_to(const Source**& sources, Word*& words) const {
    words = copy_reversed(shape, words);
    __builtin_memcpy(std::exchange(words, words + words_for<ScatterParameters>), &parameters, sizeof parameters);
    append_tables(*value, sources, words);
    append_tables(*index, sources, words);
    *sources++ = &destination;
  }
};

/// Puts each value at its index along `Axis`, and skips those whose index is out of range.
template <Collision How, int Axis, class Build, class Device, int Rank, class T, int Space, class V, class I>
void write_at_indices(const Window<Device, Rank, T>& to, const Remap<Rank, Space>& remap, const V& value,
                      const I& index, const Where& where) {
  const Layout& layout = to.source.layout;
  execute<Device, Build>(
      where, {},
      ScatterWrite<How, T, Space, V, I>{{to.source.storage, 0, remap(layout).stretchable(remap.shape)},
                                        remap.shape,
                                        {to.shape[Axis], layout.strides[Rank - 1 - Axis]},
                                        &value,
                                        &index});
}

/// Values enough to repay a statement that stores the indices of their slices.
template <class Device>
inline constexpr int64_t many_values = std::same_as<Device, cpu> ? 1 << 12 : 1 << 22;

template <class E>
bool shares_storage(const E& e, const Storage& storage) {
  bool found = false;
  visit_sources(e.sources,
                [&](const Source& operand) { found |= operand.storage && operand.storage->may_overlap(storage); });
  return found;
}

/// One scatter along `Axis`, as a few statements. Its *space* has an element for each value. Each temporary is at most
/// proportional to that space, however large the destination.
template <int Axis, class Build, class Device, int Rank, class T, int Space>
class Scatterer {
  using Sum = Computed<T>;

 public:
  /// `remap` takes the destination's other axes to the space, and `index_shape` is the part of that in which indices
  /// vary.
  Scatterer(const Window<Device, Rank, T>& destination, const Remap<Rank, Space>& remap,
            const Shape<Space>& index_shape, const Where& where)
      : destination_(destination), remap_(remap), index_shape_(index_shape), where_(where) {}

  template <class V, class I>
  void replace(const V& value, const I& index) const {
    const auto unique_index = find_unique_keys(index).template leaf<Unknown<Space>>() - get_key_offsets();
    if (reads_destination(value)) return write<Collision::replace>(store<T>(value), unique_index);
    write<Collision::replace>(value, unique_index);
  }

  /// The same on the CPU, whose one thread goes forwards along each axis. So the last of repeated indices wins by
  /// itself if they can differ on only one.
  template <class V, class I>
  void replace_in_order(const V& value, const I& index) const {
    int collision_axes = 0;
    for (const int64_t size : remap_.shape) collision_axes += size != 1;
    for (int axis = 0; axis < Rank; ++axis) collision_axes -= axis != Axis && destination_.shape[axis] != 1;
    if (collision_axes > 1 || reads_destination(value) || reads_destination(index)) return replace(value, index);
    write<Collision::replace>(value, index);
  }

  /// If `HasSlices`, each index serves many values.
  template <bool HasSlices, class V, class I>
  void add(const V& value, const I& index) const {
    if (reads_destination(value) || reads_destination(index)) {
      const auto stored_value = store<T>(value);
      return write<Collision::add>(stored_value, store<int64_t>(index));
    }
    if constexpr (HasSlices) {
      if (remap_.shape.numel() >= many_values<Device>) return write<Collision::add>(value, store<int64_t>(index));
    }
    write<Collision::add>(value, index);
  }

  /// Adds to narrow elements in the wider type that they are computed in, so that each is rounded once.
  template <bool HasSlices, class V, class I>
  void add_widened(const V& value, const I& index) const {
    if (destination_.numel() > remap_.shape.numel()) return add_to_touched_elements(value, index);
    const auto call = EagerCall::begin_without_copy(value, index);
    const View<Device, Rank, Sum> sums(temporary<Device, Sum>(destination_.shape, where_));
    initialize<Build>(sums, destination_.template leaf<Unknown<Rank>>(), where_);
    Scatterer<Axis, Build, Device, Rank, Sum, Space>(window_of(sums), remap_, index_shape_, where_)
        .template add<HasSlices>(value, index);
    call.mark(window_of(sums).source);

    // The copy back is a scatter, so that it does not count as a write of the elements that no index names.
    auto remap = Remap<Rank, Rank>::identity(destination_.shape);
    remap.axes[Axis].follows = -1;
    write_at_indices<Collision::replace, Axis, Build>(
        destination_, remap, sums.expr(), positions<Device>(reduced_part<Axis>(destination_.shape)), where_);
  }

 private:
  template <Collision How, class V, class I>
  void write(const V& value, const I& index) const {
    write_at_indices<How, Axis, Build>(destination_, remap_, value, index, where_);
  }

  template <class E>
  [[nodiscard]] bool reads_destination(const E& e) const {
    return destination_.source.storage && shares_storage(e, *destination_.source.storage);
  }

  /// `e` in a temporary with elements `U`. If its checks fail, the statements that update from it are aborted.
  template <class U, class E>
  [[nodiscard]] auto store_window(const E& e) const {
    const auto call = EagerCall::begin_without_copy(e);
    const View<Device, E::rank, U> result(temporary<Device, U>(e.sizes, where_));
    initialize<Build>(result, e, where_);
    call.mark(window_of(result).source);
    return window_of(result);
  }

  template <class U, class E>
  [[nodiscard]] auto store(const E& e) const {
    return store_window<U>(e).template leaf<Unknown<E::rank>>();
  }

  /// The part of the destination in which elements of the index shape may collide, less `Axis`.
  [[nodiscard]] Shape<Rank> get_line_shape() const {
    Shape<Rank> shape = destination_.shape;
    for (int axis = 0; axis < Rank; ++axis) {
      const int follows = remap_.axes[axis].follows;
      if (axis == Axis || follows < 0 || index_shape_[follows] == 1) shape[axis] = 1;
    }
    return shape;
  }

  /// What to add to an index to make a key, which is equal only for indices that name the same elements.
  [[nodiscard]] auto get_key_offsets() const {
    const Shape<Rank> lines = get_line_shape();
    auto offsets = positions<Device>(index_shape_);
    offsets.sources[0].layout = remap_(Layout::contiguous(lines, destination_.shape[Axis]).stretchable(lines));
    return offsets;
  }

  /// The keys of `index`; see `mark_duplicates`.
  template <class I>
  [[nodiscard]] Window<Device, Space, int64_t> find_unique_keys(const I& index) const {
    const auto keys = store_window<int64_t>(index + get_key_offsets());
    mark_duplicates<Build>(keys, get_line_shape().numel() * destination_.shape[Axis], where_);
    return keys;
  }

  /// Sums in a temporary with a slice for each index. Repeated indices share the slice of their last occurrence.
  template <class V, class I>
  void add_to_touched_elements(const V& value, const I& index) const {
    const auto call = EagerCall::begin_without_copy(value, index);
    const auto keys = find_unique_keys(index).template leaf<Unknown<Space>>();
    const auto unique_index = keys - get_key_offsets();

    Shape<Space> slice_shape;
    for (int axis = 0; axis < Space; ++axis) slice_shape[axis] = remap_.shape[axis] / index_shape_[axis];
    const int64_t slice_bytes = slice_shape.numel() * int64_t{sizeof(Sum)};
    auto sums = temporary<Device, Sum>(remap_.shape, where_);
    Source first_slice = sums.source;
    first_slice.layout =
        Layout::contiguous(slice_shape, sizeof(Sum), sums.source.layout.origin).stretchable(slice_shape);
    const Layout slices = Layout::contiguous(index_shape_, slice_bytes).stretchable(index_shape_);
    for (int k = 0; k < Space; ++k) sums.source.layout.strides[k] = first_slice.layout.strides[k] + slices.strides[k];

    const View<Device, Space, Sum> all_sums(sums);
    initialize<Build>(all_sums,
                      gather<Unknown<Space>>(destination_.template leaf<Unknown<Rank>>(), Axis, remap_, unique_index),
                      where_);
    const auto slice = weft::where(keys < 0, -1 - keys, positions<Device>(index_shape_));
    execute<Device, Build>(where_, {},
                           ScatterWrite<Collision::add, Sum, Space, V, Plain<decltype(slice)>>{
                               first_slice, remap_.shape, index_shape_.numel(), slice_bytes, &value, &slice});
    call.mark(sums.source);
    write<Collision::replace>(all_sums.expr(), unique_index);
  }

  Window<Device, Rank, T> destination_;
  Remap<Rank, Space> remap_;
  Shape<Space> index_shape_;
  Where where_;
};

template <bool Adds, int Axis, class Build, class D, class I, class X, class L>
auto scatter(const char* operation, D& destination, const I& indices, const X& source, const L& lookup,
             const Where& where) {
  using Device = D::device_type;
  using T = D::value_type;
  using Space = View<Device, L::rank, std::conditional_t<Writable<D>, T, const T>, typename L::Extents>;
  if constexpr (constexpr int broken = broken_rule<Space, X, Build>; broken != 0) {
    report_rule<broken>();
  } else if constexpr (Adds && std::same_as<T, bool>) {
    rule::defined_for_type<!Adds>();
  } else {
    const auto& value = right_side<D, Adds>(source);
    const auto& window = window_of(destination);
    check_assignable(value.shape(where), lookup.operand.shape, where);
    destination.expr().check(where);
    if (window.overlaps_itself()) throw Error(where, "the destination overlaps itself");
    if (lookup.operand.shape.numel() == 0) return;

    // The indices vary only along their own axes.
    auto spread = lookup.indices;
    for (int axis = 0; axis < L::rank; ++axis) spread.shape[axis] = 1;
    for (int axis = 0; axis < I::rank; ++axis) spread.shape[spread.axes[axis].follows] = indices.shape(where)[axis];
    const auto index = checked_indices(indices, operation, Axis, window.shape[Axis], where)
                           .template remapped<Unknown<L::rank>>(spread);

    constexpr bool has_slices = L::rank > I::rank;
    const Scatterer<Axis, Build, Device, D::rank, T, L::rank> scatterer(window, lookup.operand, spread.shape, where);
    if constexpr (Adds && !std::same_as<Computed<T>, T>)
      scatterer.template add_widened<has_slices>(value, index);
    else if constexpr (Adds)
      scatterer.template add<has_slices>(value, index);
    else if constexpr (std::same_as<Device, cpu> && !has_slices)
      scatterer.replace_in_order(value, index);
    else
      scatterer.replace(value, index);
  }
}

template <bool Adds, int Axis, class Build, class D, class I, class X>
auto scatter_slices(const char* operation, D& destination, const I& indices, const X& source, const Where& where) {
  using P = Plain<D>;
  if constexpr (!Indexes<P, I>) {
    static_cast<void>(refuse_indices<P, I>());
  } else if constexpr (!HasAxes<P, Axis>) {
    static_cast<void>(refuse_axes<P, Axis>());
  } else {
    constexpr int axis = axis_in<D, Axis>;
    scatter<Adds, axis, Build>(operation, destination, indices, source, splice_axes<axis>(destination, indices, where),
                               where);
  }
}

}  // namespace detail

/// `take<Axis>(destination, indices) = source`. The last of repeated indices wins.
template <int Axis = 0, Expression D, Expression I, Operand X, class Build = detail::ThisBuild>
void scatter(D&& destination, const I& indices, const X& source, detail::Where where = detail::Where::current()) {
  detail::scatter_slices<false, Axis, Build>("scatter", destination, indices, source, where);
}

/// `take<Axis>(destination, indices) += source`. Repeated indices all add; on the GPU, in no fixed order.
template <int Axis = 0, Expression D, Expression I, Operand X, class Build = detail::ThisBuild>
void scatter_add(D&& destination, const I& indices, const X& source, detail::Where where = detail::Where::current()) {
  detail::scatter_slices<true, Axis, Build>("scatter_add", destination, indices, source, where);
}

/// `take_along<Axis>(destination, indices) = source`. The last of repeated indices wins.
template <int Axis = 0, Expression D, Expression I, Operand X, class Build = detail::ThisBuild>
void scatter_along(D&& destination, const I& indices, const X& source, detail::Where where = detail::Where::current()) {
  using P = detail::Plain<D>;
  if constexpr (!detail::IndexesAlong<P, Axis, I>) {
    static_cast<void>(detail::refuse_along<P, Axis, I>());
  } else {
    constexpr int axis = detail::axis_in<D, Axis>;
    detail::scatter<false, axis, Build>("scatter_along", destination, indices, source,
                                        detail::align_axes<axis>("scatter_along", destination, indices, where), where);
  }
}

}  // namespace weft
