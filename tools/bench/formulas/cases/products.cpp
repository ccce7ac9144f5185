// Formulas of matmul.
#include <weft/linalg.hpp>

#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::products_cases {
namespace {

using namespace weft;

/// The extents are the tokens, the input features and the hidden features.
void run_gated_mlp(Context& context) {
  const auto x = context.make_input<bf16>(context.get_shape<2>(), {-1, 1});
  const auto a = context.make_input<bf16>(Shape{context.get_extent(2), x.size(1)}, {-0.125F, 0.125F});
  const auto b = context.make_input<bf16>(a.shape(), {-0.125F, 0.125F});
  Tensor<Device, 2, bf16> y(Shape{x.size(0), a.size(0)}, uninitialized);
  context.expect(y, [&](int64_t i, int64_t j) {
    const auto project = [&](const auto& weight) {
      return host::sum(x.size(1), [&](int64_t k) { return context.at(x, i, k) * context.at(weight, j, k); });
    };
    return host::silu(project(a)) * project(b);
  });
  context.measure([&] { y = silu(matmul(x, transpose(a))) * matmul(x, transpose(b)); });
}

void run_batched_3x3(Context& context) {
  const auto a = context.make_input(context.get_shape<3>());
  const auto b = context.make_input(a.shape());
  Tensor<Device, 3> y(a.shape(), uninitialized);
  context.expect(y, [&](int64_t n, int64_t i, int64_t j) {
    return host::sum(a.size(2), [&](int64_t k) { return context.at(a, n, i, k) * context.at(b, n, k, j); });
  });
  context.measure([&] { y = matmul(a, b); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"gated_mlp", {{8192, 768, 3072}, run_gated_mlp}},
    {"batched_3x3", {{1000000, 3, 3}, run_batched_3x3}},
});

}  // namespace
}  // namespace bench::formulas::products_cases
