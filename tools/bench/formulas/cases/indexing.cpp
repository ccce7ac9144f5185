// Formulas that read through a concatenation or a table of indices.
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::indexing_cases {
namespace {

using namespace weft;

/// The extents are the batch, the tokens, the heads and the features.
void run_rope(Context& context) {
  const auto x = context.make_input<bf16>(context.get_shape<4>());
  const int64_t feature_count = x.size(3), half_count = feature_count / 2;
  const auto c = context.make_input(Shape{x.size(1), 1, feature_count}, {-1, 1});
  const auto s = context.make_input(c.shape(), {-1, 1});
  Tensor<Device, 4, bf16> y(x.shape(), uninitialized);
  context.expect(y, [&](int64_t n, int64_t t, int64_t h, int64_t d) {
    const double rotated =
        (d + half_count < feature_count ? -1 : 1) * context.at(x, n, t, h, (d + half_count) % feature_count);
    return context.at(x, n, t, h, d) * context.at(c, t, 0, d) + rotated * context.at(s, t, 0, d);
  });
  context.measure([&] { y = x * c + concat<3>(-slice<3>(x, half_count), slice<3>(x, 0, half_count)) * s; });
}

/// The extents are the table's rows and columns, the number of bags and the size of a bag.
void run_embedding_bag(Context& context) {
  const auto table = context.make_input(context.get_shape<2>());
  const auto ids = context.make_input<int64_t>(Shape{context.get_extent(2), context.get_extent(3)},
                                               {0, static_cast<float>(table.size(0))});
  Tensor<Device, 2> y(Shape{ids.size(0), table.size(1)}, uninitialized);
  context.expect(y, [&](int64_t i, int64_t j) {
    return host::sum(ids.size(1),
                     [&](int64_t k) { return context.at(table, static_cast<int64_t>(context.at(ids, i, k)), j); });
  });
  context.measure([&] { y = sum<1>(take(table, ids)); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"rope", {{8, 2048, 32, 128}, run_rope}},
    {"embedding_bag", {{1000000, 128, 16384, 40}, run_embedding_bag}},
});

}  // namespace
}  // namespace bench::formulas::indexing_cases
