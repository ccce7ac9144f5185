// Matrix multiplication, as an external op that any expression can contain.
#pragma once

#include <optional>

#include "weft/linalg/cblas.hpp"
#include "weft/ops/views.hpp"

#ifdef __CUDACC__
#include "weft/linalg/cublas.hpp"
#endif

namespace weft {
namespace detail {

/// Layouts here have the axes of the result seen as matrices, so a vector's has one more than it shows.
class Product : public ExternalOp {
 public:
  Product(Sizes shape, int64_t bytes) : ExternalOp(bytes), shape(all_axes(shape)) {}

  // These return false, with `output` untouched, if the back end cannot do all that it asks for.
  virtual bool write(const Output& output, bool live, const Where& where) const = 0;
  virtual bool explain_write(const Output& output, Cost& cost) const = 0;

  PerAxis shape;
};

/// Contiguous, for sizes that are last axis first.
inline Layout contiguous_axes(PerAxis sizes, int64_t bytes, int64_t origin = 0) {
  for (int axis = 0; axis < max_rank / 2; ++axis) std::swap(sizes[axis], sizes[max_rank - 1 - axis]);
  return Layout::contiguous(sizes, bytes, origin).stretchable(sizes);
}

/// All of a product that does not depend on its factors' trees.
template <class Device, class T, class Build>
class TypedProduct : public Product {
 public:
  using Backend = Multiplier<Device, T, Build>;
  using Factor = Backend::Factor;
  using Result = Computed<T>;

  template <int Rank>
  explicit TypedProduct(const Shape<Rank>& shape) : Product(shape, shape.numel() * int64_t{sizeof(Result)}) {}

  void run(const Source& result, bool live, const Where& where) const final {
    if (!write(plainly_to(result), live, where))
      throw Error(where, "matmul: the library has no algorithm for these sizes");
  }

  void explain(Cost& cost) const final { explain_write(plainly_to({}), cost); }

  bool write(const Output& output, bool live, const Where& where) const final {
    if (depth() == 0) return write_zeros(output, where);
    std::array<bool, 2> copied{};
    std::optional<Gemm> gemm = plan(output, copied, where);
    if (!gemm) return false;
    std::array<Source, 2> factors{evaluate(0, live, where), evaluate(1, live, where)};
    for (int side = 0; side < 2; ++side) {
      if (copied[side]) {
        Source copy = temporary<Device, Factor>(Shape{elements(side)}, where).source;
        copy.layout = contiguous_axes(shapes_[side], sizeof(Factor), copy.layout.origin);
        copy_elements<Device, Build, Factor>(copy, factors[side], shapes_[side], {}, where);
        factors[side] = copy;
      }
      order<Device>(factors[side], Intent::read, where);
      gemm->addresses[side] = factors[side].layout.origin;
    }
    order<Device>(output.bias, Intent::read, where);
    order<Device>(output.to, Intent::write, where);
    return Backend::run(*gemm, where);
  }

  bool explain_write(const Output& output, Cost& cost) const final {
    std::array<bool, 2> copied{};
    if (depth() == 0 ? !is_plain(output) : !plan(output, copied, Where::current())) return false;
    for (int side = 0; side < 2; ++side) {
      explain_factor(side, cost);
      if (!copied[side]) continue;
      cost.add_temporary(elements(side) * int64_t{sizeof(Factor)});
      cost.add_kernel(text("copy of a factor with irregular strides: ", elements(side), " elements"));
    }
    const int64_t count = get_result_bytes() / int64_t{sizeof(Result)} / shape[0] / shape[1];
    cost.add_kernel(
        text(counted(count, "matrix product", "matrix products"), " of ", shape[1], " x ", depth(), " x ", shape[0]));
    return true;
  }

 protected:
  /// Whether a factor is in memory, in the type that the back end wants.
  template <class E>
  static constexpr bool stored = std::same_as<typename E::Tree, Node<Leaf<Factor>, Result>>;

  template <class E>
  void set_factor(int side, const E& e) {
    shapes_[side] = all_axes(e.sizes);
    if constexpr (stored<E>) {
      layouts_[side] = e.sources[0].layout;
      for (int axis = 2; axis < E::rank; ++axis) {  // a copy need not repeat a broadcast matrix
        if (layouts_[side].strides[axis] == 0) shapes_[side][axis] = 1;
      }
    } else {
      layouts_[side] = contiguous_axes(shapes_[side], sizeof(Factor));
    }
  }

  template <class E>
  static Source evaluated(const E& e, bool live, const Where& where) {
    if constexpr (stored<E>) {
      if (!live) with_program(e, [&](const Program& program) { check_operands(program, where); });
      return {e.sources[0].storage, Source::live, e.sources[0].layout};
    } else {
      const View<Device, E::rank, Factor> result(temporary<Device, Factor>(e.sizes, where));
      initialize<Build>(result, live ? weft::live(e) : e, where);
      return {window_of(result).source.storage, Source::live, window_of(result).source.layout.stretchable(e.sizes)};
    }
  }

  template <class E>
  static void add_factor_cost(const E& e, Cost& cost) {
    if (stored<E> || e.sizes.numel() == 0) return;
    cost.add_temporary(e.sizes.numel() * int64_t{sizeof(Factor)});
    add_cost(e, cost);
  }

 private:
  virtual Source evaluate(int side, bool live, const Where& where) const = 0;
  virtual void explain_factor(int side, Cost& cost) const = 0;

  [[nodiscard]] int64_t depth() const { return shapes_[0][0]; }
  [[nodiscard]] int64_t elements(int side) const {
    int64_t count = 1;
    for (const int64_t size : shapes_[side]) count *= size;
    return count;
  }

  [[nodiscard]] Output plainly_to(const Source& result) const {
    return {{result.storage, 0, contiguous_axes(shape, sizeof(Result), result.layout.origin)}, sizeof(Result)};
  }

  static bool is_plain(const Output& output) {
    return output.bytes == sizeof(Result) && output.beta == 0 && !output.bias.storage;
  }

  /// Libraries differ on whether a sum of no terms writes anything.
  bool write_zeros(const Output& output, const Where& where) const {
    if (!is_plain(output)) return false;
    const Tensor<Device, 0, Result> zero(Shape<0>{}, where);
    copy_elements<Device, Build, Result>(output.to, window_of(zero).source, shape, {}, where);
    return true;
  }

  [[nodiscard]] std::optional<Gemm> plan(const Output& output, std::array<bool, 2>& copied, const Where& where) const {
    Gemm gemm(shape, depth(), layouts_, sizeof(Factor), output);
    if (!Backend::takes_any_strides(gemm, where) && !(gemm.regular(Gemm::a) && gemm.regular(Gemm::b))) {
      auto layouts = layouts_;
      for (const Gemm::Array side : {Gemm::a, Gemm::b}) {
        copied[side] = !gemm.regular(side);
        if (copied[side]) layouts[side] = contiguous_axes(shapes_[side], sizeof(Factor));
      }
      gemm = Gemm(shape, depth(), layouts, sizeof(Factor), output);
    }
    return Backend::accepts(gemm, where) ? std::optional(gemm) : std::nullopt;
  }

  std::array<PerAxis, 2> shapes_{};
  std::array<Layout, 2> layouts_{};
};

template <class Base, class A, class B>
class ProductOf final : public Base {
 public:
  ProductOf(const auto& shape, A a, B b) : Base(shape), a_(std::move(a)), b_(std::move(b)) {
    this->set_factor(0, a_);
    this->set_factor(1, b_);
  }

  void visit_operands(FunctionRef<void(const Program&)> visit) const override {
    with_program(a_, visit);
    with_program(b_, visit);
  }

 private:
  Source evaluate(int side, bool live, const Where& where) const override {
    return side == 0 ? Base::evaluated(a_, live, where) : Base::evaluated(b_, live, where);
  }

  void explain_factor(int side, Cost& cost) const override {
    side == 0 ? Base::add_factor_cost(a_, cost) : Base::add_factor_cost(b_, cost);
  }

  A a_;
  B b_;
};

/// Marks the leaf of a product of factors with elements `T`.
template <class T>
struct ProductTag {};

/// A vector gains the axis `Axis`.
template <int Axis, class E>
auto as_matrices(const E& e, const Where& where) {
  if constexpr (E::rank == 1)
    return unsqueeze<Axis>(e.expr(), where);
  else
    return e.expr();
}

/// Whether operands can meet in a library's call. If not, `refuse_algebra` says why.
template <class Build, bool Defined, bool Ranked, class E, class... Es>
concept Algebraic = Valid<E, Es...> && AllOn<typename E::device_type, Es...> &&
                    builds<typename E::device_type, Build> && Defined && Ranked;

template <class Build, bool Defined, bool Ranked, class E, class... Es>
auto refuse_algebra() {
  if constexpr (Valid<E, Es...>) {
    constexpr bool one_device = AllOn<typename E::device_type, Es...>;
    constexpr bool placed = one_device && builds<typename E::device_type, Build>;
    rule::one_device<one_device>();
    rule::compiled_by_nvcc<placed || !one_device>();
    rule::rank_matches<Ranked || !placed>();
    rule::defined_for_type<Defined || !Ranked || !placed>();
  }
  return Invalid{};
}

}  // namespace detail

/// The product of the last two axes, over batch axes that broadcast. A vector is a row on the left and a column on the
/// right, and that axis is dropped from the result.
template <Expression A, Expression B, class Build = detail::ThisBuild>
auto matmul(const A& a, const B& b, detail::Where where = detail::Where::current()) {
  using namespace detail;
  using T = CommonElement<A, B>;
  constexpr bool ranked = A::rank > 0 && B::rank > 0;
  if constexpr (!Algebraic<Build, Inexact<T>, ranked, A, B>) {
    return refuse_algebra<Build, Inexact<T>, ranked, A, B>();
  } else if constexpr (Differentiable<A> || Differentiable<B>) {
    return track_product(a.expr(), b.expr(), where);
  } else {
    using Device = A::device_type;
    auto left = as_matrices<0>(a, where);
    auto right = as_matrices<1>(b, where);
    using Left = decltype(left);
    using Right = decltype(right);
    if constexpr (!Conformable<Left, Right>) {
      rule::extents_agree<Conformable<Left, Right>>();
      return Invalid{};
    } else {
      const auto shape =
          conformed("matmul", left.shape(where), right.shape(where), {a.shape(where), b.shape(where)}, where);
      if (shape[-2] > INT32_MAX || left.sizes[-1] > INT32_MAX || shape[-1] > INT32_MAX)
        throw ShapeError(
            where, text("matmul: shapes ", a.shape(where), " and ", b.shape(where), " exceed BLAS's 32-bit sizes"));
      using Extents = Join<Broadcast<BatchExtents<Left>, BatchExtents<Right>>, Only<(A::rank > 1), RowExtent<Left>>,
                           Only<(B::rank > 1), ColumnExtent<Right>>>;
      Shape<Extents::size> sizes;
      for (int axis = 0; axis < Extents::size; ++axis) sizes[axis] = shape[axis];
      if constexpr (A::rank == 1 && B::rank > 1) sizes[-1] = shape[-1];
      return make_materialized<Device, T, Extents, ProductTag<T>>(
          new ProductOf<TypedProduct<Device, T, Build>, Left, Right>(shape, std::move(left), std::move(right)), sizes,
          find_conditional_copy<Build>(a, b), A::Tree::materializes || B::Tree::materializes);
    }
  }
}

/// While it lives, this thread's `float` and `c64` products on the GPU may round their factors to TF32's 11 bits.
class TensorCoreScope {
 public:
  TensorCoreScope() : previous_(std::exchange(detail::tensor_cores, true)) {}
  TensorCoreScope(const TensorCoreScope&) = delete;
  TensorCoreScope& operator=(const TensorCoreScope&) = delete;
  ~TensorCoreScope() { detail::tensor_cores = previous_; }

 private:
  bool previous_;
};

}  // namespace weft
