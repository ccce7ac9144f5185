// Recognises the statements that a back end can do in the product's own call: an activation of a sum of one product,
// the destination and a bias, with scalar factors.
#pragma once

#include "weft/linalg/matmul.hpp"
#include "weft/ops/activations.hpp"

namespace weft::detail {

template <class N, class... Ops>
concept Applies = OneOf<typename N::Kind, Map<Ops>...>;
template <class N>
concept IsScalar = std::same_as<typename N::Kind, Constant<typename N::Type>>;

template <class Kind>
inline constexpr bool is_product = false;
template <class Result, class T>
inline constexpr bool is_product<Materialized<Result, ProductTag<T>>> = true;

/// The number of products in a linear combination of leaves; at least 2 for any other tree.
template <class K, class T, int S, int W, class... Cs>
consteval int products_in(Placed<K, T, S, W, Cs...> node) {
  using N = decltype(node);
  if constexpr (Is<N, Role::leaf>)
    return is_product<K> ? 1 : K::materialized ? 2 : 0;
  else if constexpr (Applies<N, math::Add, math::Subtract, math::Negate>)
    return (products_in(Cs{}) + ...);
  else if constexpr (Applies<N, math::Multiply> && (IsScalar<Cs> || ...))
    return products_in(Nth<IsScalar<Nth<0, List<Cs...>>>, List<Cs...>>{});
  else
    return 2;
}

template <class N>
auto activated(N node) {
  if constexpr (Applies<N, math::Relu, math::GeluTanh>)
    return Nth<0, typename N::Children>{};
  else
    return node;
}

template <class N>
concept AroundProduct = N::materializes && N::slots <= 3 && products_in(decltype(activated(N{})){}) == 1;

/// One statement, taken apart.
class Terms {
 public:
  /// `to` has elements of type `Out`, and the axes `sizes`, last first.
  template <class Out, class E>
  static Terms of(const E& e, const Source& to, const PerAxis& sizes) {
    using Tree = Place<typename E::Tree>;
    Terms terms(to, sizes, sizeof(Out), sizeof(typename Tree::Type));
    if (Applies<Tree, math::Relu>) terms.output_.activation = Activation::relu;
    if (Applies<Tree, math::GeluTanh>) terms.output_.activation = Activation::gelu_tanh;
    terms.add<Out>(activated(Tree{}), e, 1);
    terms.fits_ = terms.fits_ && terms.carry(terms.output_.to.layout) && terms.carry(terms.output_.bias.layout);
    return terms;
  }

  WEFT_OUTLINE bool run(const Region& region, const Where& where) const {
    if (!fits_ || reads(product(), *output_.to.storage, region)) return false;
    if (const Source& bias = output_.bias; bias.storage && bias.storage->may_overlap(*output_.to.storage) &&
                                           Region(bias.layout, product().shape, output_.bytes).overlaps(region))
      return false;
    [[maybe_unused]] const Trace trace(where);
    if (!product().write(output_, seen_->version == Source::live, where)) return false;
    output_.to.storage->record_write(region, where);
    return true;
  }

  bool explain(Cost& cost) const { return fits_ && product().explain_write(output_, cost); }

 private:
  Terms(const Source& to, const PerAxis& sizes, int bytes, int result_bytes)
      : output_{to, bytes}, sizes_(sizes), result_bytes_(result_bytes) {}

  [[nodiscard]] const Product& product() const { return static_cast<const Product&>(external_op_of(*seen_)); }

  template <class Out, class K, class T, int S, int W, class... Cs>
  void add(Placed<K, T, S, W, Cs...> node, const auto& e, c128 factor) {
    using N = decltype(node);
    if constexpr (Is<N, Role::leaf>) {
      // BLAS does not read what it multiplies by 0, and would lose a NaN there.
      const auto size = static_cast<PartOf<T>>(std::abs(factor.re) + std::abs(factor.im));
      fits_ &= std::isnormal(size) && writes<Out>(K{});
      is_product<K> ? add_product(e.sources[S], factor) : add_leaf(e.sources[S], factor);
    } else if constexpr (Applies<N, math::Multiply>) {
      constexpr int other = IsScalar<Nth<0, List<Cs...>>>;
      const T scalar = math::from_words<T>(e.words.data() + Nth<1 - other, List<Cs...>>::word);
      add<Out>(Nth<other, List<Cs...>>{}, e, factor * c128(scalar));
    } else {
      if constexpr (sizeof...(Cs) == 2) add<Out>(Nth<0, List<Cs...>>{}, e, factor);
      add<Out>(Nth<sizeof...(Cs) - 1, List<Cs...>>{}, e, Applies<N, math::Add> ? factor : -factor);
    }
  }

  template <class Out, class T>
  static constexpr bool writes(Leaf<T>) {
    return std::same_as<Out, T>;
  }
  template <class Out, class Result, class T>
  static constexpr bool writes(Materialized<Result, ProductTag<T>>) {
    return OneOf<Out, Result, T>;
  }

  void add_product(const Source& source, c128 factor) { seen_ = &source, output_.alpha = factor; }

  WEFT_OUTLINE void add_leaf(const Source& source, c128 factor) {
    if (source.layout == output_.to.layout && output_.beta == 0) {
      output_.beta = factor;
    } else {
      fits_ &= factor == 1 && !output_.bias.storage;
      output_.bias = source;
    }
  }

  /// Moves a layout from the statement's axes to the product's. The statement must see each element of the product
  /// once, though its axes may be permuted or merged.
  WEFT_OUTLINE bool carry(Layout& layout) const {
    const PerAxis& seen = seen_->layout.strides;
    const PerAxis old = std::exchange(layout.strides, {});
    int64_t stride = result_bytes_, bytes = result_bytes_;
    for (int axis = 0; axis < max_rank; stride *= product().shape[axis++]) {
      bytes *= sizes_[axis];
      if (product().shape[axis] <= 1) continue;
      int k = 0;
      while (k < max_rank &&
             (seen[k] <= 0 || stride % seen[k] != 0 || seen[k] * sizes_[k] % (stride * product().shape[axis]) != 0))
        ++k;
      if (k == max_rank) return false;
      layout.strides[axis] = old[k] * (stride / seen[k]);
    }
    return bytes > 0 && bytes == stride && seen_->layout.origin == 0;
  }

  Output output_;
  PerAxis sizes_;
  int result_bytes_;
  const Source* seen_ = nullptr;
  bool fits_ = true;
};

struct ProductShortcut {
  template <class Window>
  static bool run(const Window& to, const auto& e, const Where& where) {
    if (to.numel() == 0 || to.overlaps_itself()) return false;
    with_program(e, [&](const Program& program) { check_operands(program, where); });
    const Source destination{to.source.storage, 0, to.source.layout.stretchable(to.shape)};
    return Terms::of<typename Window::value_type>(e, destination, all_axes(to.shape)).run(to.region(), where);
  }

  template <class E>
  static bool explain(const E& e, Cost& cost) {
    using T = E::value_type;
    const PerAxis sizes = all_axes(e.sizes);
    return Terms::of<T>(e, {{}, 0, contiguous_axes(sizes, sizeof(T))}, sizes).explain(cost);
  }
};

template <class Result, class T, class C>
struct Shortcut<Node<Materialized<Result, ProductTag<T>>, C>> : ProductShortcut {};

template <class Op, class T, class... Cs>
  requires AroundProduct<Node<Map<Op>, T, Cs...>>
struct Shortcut<Node<Map<Op>, T, Cs...>> : ProductShortcut {};

}  // namespace weft::detail
