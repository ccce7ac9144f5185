// Builds nodes that read at computed positions, and nodes that check values.
#pragma once

#include "weft/expr/map.hpp"
#include "weft/expr/rearrange.hpp"

namespace weft::detail {

/// `value`, stretched to `shape`, with a fault wherever `rule` does not hold for it.
template <class Rule, class E, int Rank>
auto guarded(const Rule& rule, E value, const Shape<Rank>& shape) {
  using Tree = Node<Guard<Rule>, typename E::Tree::Type, typename E::Tree, Node<Position, int64_t>>;
  return combine<typename E::value_type, Tree>(rule, std::move(value), positions<typename E::device_type>(shape));
}

namespace math {

struct InRange {
  int64_t bound;
  int64_t axis;
  const char* operation;
  Where where;

  template <class V>
  WEFT_FN WEFT_INLINE auto holds(const V& index) const {
    return in_range(index, bound);
  }

  void raise(const Where&, const Fault& fault, const char*) const {
    throw IndexError(where,
                     text(operation, ": index ", fault.value, " at position ", fault.position(),
                          " is out of range for axis ", axis, " of size ", bound),
                     fault.value, bound, fault.position());
  }
};

}  // namespace math

/// Whether `I` can index `E`. If not, `refuse_indices` says why.
template <class E, class I>
concept Indexes = Valid<E, I> && AllOn<typename E::device_type, I> && Integer<typename I::value_type>;

template <class E, class I>
auto refuse_indices() {
  if constexpr (Valid<E, I>) {
    constexpr bool one_device = AllOn<typename E::device_type, I>;
    rule::one_device<one_device>();
    rule::integer_indices<!one_device || Indexes<E, I>>();
  }
  return Invalid{};
}

/// `indices`, each checked against an axis.
template <class I>
auto checked_indices(const I& indices, const char* operation, int axis, int64_t bound, const Where& where) {
  return guarded(math::InRange{bound, axis, operation, where}, indices.expr(), indices.shape(where))
      .template remapped<typename I::Extents>(unchanged(indices, where));
}

/// `e` at `index` along `axis`, or 0 where that is out of range. `remap` takes `e`'s other axes to those of `index`.
template <class Extents, class E, class Index>
auto gather(const E& original, int axis, const Remap<E::rank, Index::rank>& remap, Index index) {
  const auto& e = prepare_to_rearrange<true>(original);
  using Operand = Plain<decltype(e)>::Tree;
  auto operand = e.template remapped<Unknown<Index::rank>>(remap);
  using Reads = Search<Place<Operand>>::Nearest;
  using Tree = Node<Gather<Reads::size>, typename E::Tree::Type, Converted<int64_t, typename Index::Tree>,
                    typename decltype(operand)::Tree>;
  auto result = blank<typename E::device_type, typename E::value_type, Extents, Tree>();
  result.sizes = remap.shape;
  Appender append(result);
  GatherParameters<Reads::size> parameters{e.sizes[axis], {}};
  [&]<class... Ns>(List<Ns...>) {
    ((parameters.strides[index_in<Ns>(Reads{})] = e.sources[Ns::slot].layout.strides[E::rank - 1 - axis]), ...);
  }(Reads{});
  append.value(parameters);
  append.tables(std::move(index));
  append.tables(std::move(operand));
  return result;
}

}  // namespace weft::detail
