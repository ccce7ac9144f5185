// Distances between two sets of points. The extents are the two point counts and the feature count.
#include "../distance.hpp"
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::distances_cases {
namespace {

using namespace weft;

void run_nearest_centroid(Context& context) {
  const auto x = context.make_input(Shape{context.get_extent(0), context.get_extent(2)});
  const auto c = context.make_input(Shape{context.get_extent(1), context.get_extent(2)});
  Tensor<Device, 1> y(context.get_shape<1>(), uninitialized);
  context.expect(y, [&](int64_t i) {
    return host::min(c.size(0), [&](int64_t j) { return compute_squared_distance(context, x, i, c, j); });
  });
  context.measure([&] { y = min<1>(sum<2>(square(unsqueeze<1>(x) - c))); });
}

void run_kmeans_assignment(Context& context) {
  const auto x = context.make_input(Shape{context.get_extent(0), context.get_extent(2)});
  const auto c = context.make_input(Shape{context.get_extent(1), context.get_extent(2)});
  Tensor<Device, 1, int64_t> y(context.get_shape<1>(), uninitialized);
  context.expect(y, [&](int64_t i) {
    return static_cast<double>(
        host::argmin(c.size(0), [&](int64_t j) { return compute_squared_distance(context, x, i, c, j); }));
  });
  context.measure([&] { y = argmin<1>(sum<2>(square(unsqueeze<1>(x) - c))); });
}

void run_l1_distance(Context& context) {
  const auto x = context.make_input(Shape{context.get_extent(0), context.get_extent(2)});
  const auto z = context.make_input(Shape{context.get_extent(1), context.get_extent(2)});
  Tensor<Device, 2> y(context.get_shape<2>(), uninitialized);
  context.expect(y, [&](int64_t i, int64_t j) {
    return host::sum(x.size(1), [&](int64_t k) { return std::abs(context.at(x, i, k) - context.at(z, j, k)); });
  });
  context.measure([&] { y = sum<2>(abs(unsqueeze<1>(x) - z)); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"nearest_centroid", {{200000, 512, 32}, run_nearest_centroid}},
    {"kmeans_assignment", {{500000, 100, 16}, run_kmeans_assignment}},
    {"l1_distance", {{4000, 3000, 48}, run_l1_distance}},
});

}  // namespace
}  // namespace bench::formulas::distances_cases
