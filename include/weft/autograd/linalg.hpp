// The backward functions of linear algebra. Argument-dependent lookup finds <weft/linalg.hpp>, which this does not need
// until it is used.
#pragma once

#include "weft/autograd/custom.hpp"

namespace weft::detail {

/// The rows of all the matrices of the non-empty leaf `e`, as one matrix. They are copied if no strides can express
/// that.
template <class Build, class E>
auto merge_rows(const E& e, const Where& where) {
  using Device = E::device_type;
  using T = E::value_type;
  const Shape shape{e.sizes.numel() / e.sizes[-1], e.sizes[-1]};
  Source source{e.sources[0].storage, 0, {e.sources[0].layout.origin, {}}};
  if (!restride(e.sizes, e.sources[0].layout.strides.data(), shape, source.layout.strides.data(), sizeof(T))) {
    const Source copy = temporary<Device, T>(e.sizes, where).source;
    copy_elements<Device, Build, T>(copy, e.sources[0], pad_sizes(e.sizes), {}, where);
    return view_storage<Device, T>(copy.storage, shape);
  }
  return make_view<Device, T>(source, shape);
}

template <class A, class B, class Build = ThisBuild>
auto track_product(const A& a, const B& b, const Where& where) {
  using Device = A::device_type;
  const auto stored_a = store_operand<Build>(a, where);
  const auto stored_b = store_operand<Build>(b, where);
  const auto value = matmul(detach(stored_a), detach(stored_b), where);
  if constexpr (!Valid<Plain<decltype(value)>>) {
    return value;
  } else {
    using G = decltype(value)::value_type;
    const auto node = make_result_node(value, where);
    // A vector is a matrix here, which does not change the order of the result's elements.
    const auto left = as_matrices<0>(stored_a, where);
    const auto right = as_matrices<1>(stored_b, where);
    const auto shape = matmul(detach(left), detach(right), where).sizes;
    if constexpr (Differentiable<A>) {
      add_backward<Build>(
          node, left, detach(right),
          [shape](const Ref<Storage>& gradient, const auto& factor, const auto& target, BackwardPass& pass) {
            target.add(matmul(view_storage<Device, G>(gradient, shape), transpose(factor), pass.where), pass);
          });
    }
    if constexpr (Differentiable<B>) {
      add_backward<Build>(
          node, right, detach(left),
          [shape](const Ref<Storage>& gradient, const auto& factor, const auto& target, BackwardPass& pass) {
            const auto g = view_storage<Device, G>(gradient, shape);
            if constexpr (B::rank <= 2 && A::rank > 2) {
              if (shape.numel() == 0 || factor.sizes.numel() == 0) return;
              target.add(matmul(transpose(merge_rows<Build>(factor, pass.where)),
                                merge_rows<Build>(g.expr(), pass.where), pass.where),
                         pass);
            } else {
              target.add(matmul(transpose(factor), g, pass.where), pass);
            }
          });
    }
    return attach_gradient(value, node);
  }
}

/// `e`, with two more axes of size 1.
template <class E>
auto as_scalar_matrices(const E& e) {
  return unsqueeze<-1>(unsqueeze<-1>(e));
}

template <class A, class B>
auto track_solve(const A& a, const B& b, const Where& where) {
  const auto backward = [where](const auto& set_gradient, const auto& gradient, const auto& matrix, const auto&,
                                const auto& x) {
    const auto as_columns = [](const auto& e) {
      if constexpr (B::rank == 1)
        return unsqueeze<-1>(e);
      else
        return e;
    };
    const auto z = solve(transpose(matrix), as_columns(gradient), where);
    set_gradient(OperandIndex<0>{}, [&](auto) { return -matmul(z, transpose(as_columns(x)), where); });
    set_gradient(OperandIndex<1>{}, [&](auto) { return reshape(z, gradient.shape()); });
  };
  return track_function_with_result([&](const auto&... values) { return solve(values..., where); }, backward, where, a,
                                    b);
}

template <class A>
auto track_inverse(const A& a, const Where& where) {
  const auto backward = [where](const auto& set_gradient, const auto& gradient, const auto&, const auto& y) {
    set_gradient(OperandIndex<0>{},
                 [&](auto) { return -matmul(matmul(transpose(y), gradient, where), transpose(y), where); });
  };
  return track_function_with_result([&](const auto& matrix) { return inverse(matrix, where); }, backward, where, a);
}

/// Its backward function throws `SingularError` for a singular matrix.
template <class A>
auto track_determinant(const A& a, const Where& where) {
  const auto backward = [where](const auto& set_gradient, const auto& gradient, const auto& matrix, const auto& y) {
    set_gradient(OperandIndex<0>{},
                 [&](auto) { return as_scalar_matrices(gradient * y) * inverse(transpose(matrix), where); });
  };
  return track_function_with_result([&](const auto& matrix) { return det(matrix, where); }, backward, where, a);
}

template <class Sign, class Logarithm>
struct TrackedSlogdet {
  Sign sign;
  Logarithm logabsdet;
};

template <class A>
auto track_slogdet(const A& a, const Where& where) {
  const auto backward = [where](const auto& set_gradient, const auto& gradient, const auto& matrix) {
    set_gradient.set_each([&](auto) { return as_scalar_matrices(gradient) * inverse(transpose(matrix), where); });
  };
  const auto track = [&](const auto& stored) {
    auto result = slogdet(view_leaf(detach(stored)), where);
    auto logarithm = make_eager_result(std::move(result.logabsdet), backward, where, stored);
    return TrackedSlogdet<decltype(result.sign), decltype(logarithm)>{std::move(result.sign), std::move(logarithm)};
  };
  return store_operands(track, where, a);
}

/// As in PyTorch, `a` is taken to be symmetric, and so is its gradient.
template <class A, class Options>
auto track_cholesky(const A& a, Options options, const Where& where) {
  const auto backward = [=](const auto& set_gradient, const auto& gradient, const auto&, const auto& factor) {
    const auto upper = options.upper ? factor : transpose(factor);
    const auto product = eval(matmul(upper, options.upper ? transpose(gradient) : gradient, where), where);
    const auto left_solved = solve_triangular(upper, 0.5 * (tril(product) + transpose(tril(product, -1))), {}, where);
    set_gradient(OperandIndex<0>{}, [&](auto) { return solve_triangular(upper, transpose(left_solved), {}, where); });
  };
  return track_function_with_result([&](const auto& matrix) { return cholesky(matrix, options, where); }, backward,
                                    where, a);
}

}  // namespace weft::detail
