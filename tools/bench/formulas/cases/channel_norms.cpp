// Norms of images, whose reduced axes are not adjacent.
#include "../reference.hpp"
#include "../registry.hpp"

namespace bench::formulas::channel_norms_cases {
namespace {

using namespace weft;

template <int... Axes>
auto standardize(const auto& x) {
  return (x - mean<Axes...>(x, keepdims)) * rsqrt(var<Axes...>(x, keepdims) + 1e-5);
}

void run_batch_norm_relu(Context& context) {
  const auto x = context.make_input(context.get_shape<4>());
  const int64_t height = x.size(2), width = x.size(3);
  Tensor<Device, 4> y(x.shape(), uninitialized);
  context.expect(y, [&](int64_t n, int64_t c, int64_t h, int64_t w) {
    const host::Moments moments = host::compute_moments(x.size(0) * height * width, [&](int64_t k) {
      return context.at(x, k / width / height, c, k / width % height, k % width);
    });
    return std::fmax(moments.standardize(context.at(x, n, c, h, w)), 0.0);
  });
  context.measure([&] { y = relu(standardize<0, 2, 3>(x)); });
}

/// The extents are the batch, the height, the width, the groups and the channels of a group.
void run_group_norm_nhwc(Context& context) {
  const auto x = context.make_input<f16>(context.get_shape<5>());
  const int64_t width = x.size(2), group_size = x.size(4);
  Tensor<Device, 5, f16> y(x.shape(), uninitialized);
  context.expect(y, [&](int64_t n, int64_t h, int64_t w, int64_t group, int64_t c) {
    const host::Moments moments = host::compute_moments(x.size(1) * width * group_size, [&](int64_t k) {
      return context.at(x, n, k / group_size / width, k / group_size % width, group, k % group_size);
    });
    return host::silu(moments.standardize(context.at(x, n, h, w, group, c)));
  });
  context.measure([&] { y = silu(standardize<1, 2, 4>(x)); });
}

[[maybe_unused]] const bool registered = register_formulas({
    {"batch_norm_relu", {{64, 256, 56, 56}, run_batch_norm_relu}},
    {"group_norm_nhwc", {{16, 64, 64, 32, 10}, run_group_norm_nhwc}},
});

}  // namespace
}  // namespace bench::formulas::channel_norms_cases
