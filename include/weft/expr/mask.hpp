// Carries a `where`'s condition into the reductions of one side. They are computed before the choice is made, so they
// would otherwise fault in rows that are not taken.
#pragma once

#include "weft/expr/expr.hpp"

namespace weft::detail {

/// Whether a fault may lie under a reduction in `N`. Where elements are rearranged the rows that are read are
/// unknown.
template <class N>
concept MayFaultEarly = N::faults && N::level > 0 && !N::Kind::rearranges;

/// Whether `N` has such a reduction in its own tree.
template <class N, class Children = N::Children>
inline constexpr bool has_faulting_reduction = false;
template <MayFaultEarly N, class... Cs>
inline constexpr bool has_faulting_reduction<N, List<Cs...>> =
    (Is<N, Role::reduction> || ... || has_faulting_reduction<Cs>);

/// `N`, with the operand of each such reduction chosen by the tree `Mask`.
template <class N, class Mask>
struct Masking : std::type_identity<N> {};

template <class K, class T, class... Cs, class Mask>
  requires(MayFaultEarly<Node<K, T, Cs...>> && K::role != Role::reduction)
struct Masking<Node<K, T, Cs...>, Mask> : std::type_identity<Node<K, T, typename Masking<Cs, Mask>::type...>> {};

template <class K, class T, class In, class First, class... Others, class Epilogue, class Mask>
  requires(K::role == Role::reduction && First::faults)
struct Masking<Node<K, T, Node<Operands, In, First, Others...>, Epilogue>, Mask> {
  using Chosen = Node<Select, In, Mask, typename Masking<First, Mask>::type, Scalar<In>>;
  using type = Node<K, T, Node<Operands, In, Chosen, Others...>, Epilogue>;
};

/// Copies an expression's tables in the order of its masked tree. `Mask` is an expression whose last word, when set,
/// makes it true everywhere.
template <class Mask>
class Masker {
 public:
  Masker(TableReader& in, Appender& out) : in_(&in), out_(&out) {}

  /// `sizes` are those of the space that `mask` is laid out in.
  template <class K, class T, class... Cs>
  void copy(Node<K, T, Cs...> node, const Mask& mask, const PerAxis& sizes) {
    using N = decltype(node);
    if constexpr (!MayFaultEarly<N>) {
      in_->copy(N::slots, N::words, *out_);
    } else if constexpr (!Is<N, Role::reduction>) {
      in_->copy(0, K::words, *out_);
      (copy(Cs{}, mask, sizes), ...);
    } else {
      using First = Nth<0, typename OperandsOf<N>::Children>;
      PerAxis space{};
      std::copy(in_->get_words(), in_->get_words() + K::rank, space.begin());
      const Mask inner =
          pushed_in(mask, sizes, in_->get_sources()[N::slots - 1].layout, Sizes(space).first(K::rank), K::axes);
      in_->copy(0, K::words, *out_);
      out_->tables(inner);
      copy(First{}, inner, space);
      out_->value(typename OperandsOf<N>::Type{});
      in_->copy(N::slots - First::slots, N::words - K::words - First::words, *out_);
    }
  }

 private:
  /// `mask` over the space of a reduction whose result is read through `result`. If the mask varies where the result
  /// does not, every row may be read.
  static Mask pushed_in(Mask mask, const PerAxis& sizes, const Layout& result, Sizes space, unsigned reduced) {
    std::array<int, max_rank> inner_axis{};
    inner_axis.fill(-1);
    int64_t contiguous = 1;
    for (int axis = 0; axis < std::ssize(space); ++axis) {
      if ((reduced >> axis) & 1U) continue;
      for (int k = 0; k < max_rank; ++k) {
        if (result.strides[k] == contiguous && sizes[k] == space[axis]) inner_axis[k] = axis;
      }
      contiguous *= space[axis];
    }
    [&]<class... Ns>(List<Ns...>) {
      for (const int slot : std::array<int, sizeof...(Ns)>{Ns::slot...}) {
        PerAxis& strides = mask.sources[slot].layout.strides;
        const PerAxis outer = std::exchange(strides, {});
        for (int k = 0; k < max_rank; ++k) {
          if (inner_axis[k] >= 0)
            strides[inner_axis[k]] = outer[k];
          else if (outer[k] != 0)
            mask.words.back() = 1;
        }
      }
    }(typename Search<Place<typename Mask::Tree>>::Nearest{});
    return mask;
  }

  TableReader* in_;
  Appender* out_;
};

/// `side`, as seen in `shape`, with its reductions faulting only in the rows that `mask` takes.
template <class E, class Mask>
auto masked(const E& side, const Mask& mask, Sizes shape) {
  using Tree = Masking<typename E::Tree, typename Mask::Tree>::type;
  return rewrite_tables<Tree>(side, [&](TableReader& in, Appender& out) {
    Masker<Mask>(in, out).copy(typename E::Tree{}, mask, last_first(shape));
  });
}

}  // namespace weft::detail
