// Runs one statement of each kind, which under nvcc instantiates every kernel. Each supported host compiler builds it
// too.
#include <weft/linalg.hpp>
#include <weft/random.hpp>
#include <weft/sort.hpp>
#include <weft/weft.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <sstream>
#include <vector>

#include "support/program.hpp"

using namespace weft;

namespace {

#ifdef __CUDACC__
using Device = gpu;

__global__ void increment(Span<float, 1> y) {
  const auto i = thread_index();
  if (i < y.size(0)) y(i) += 1;
}
#else
using Device = cpu;
#endif

using Matrix = Tensor<Device, 2>;
using Vector = Tensor<Device, 1>;

/// Returns a failing exit status unless `tensor` holds `expected`, in row-major order.
template <int Rank>
int check_values(const char* operation, const Tensor<Device, Rank>& tensor, const std::vector<float>& expected) {
  const std::vector<float> actual = to_vector(tensor);
  bool equal = actual.size() == expected.size();
  for (std::size_t i = 0; equal && i < actual.size(); ++i) equal = std::abs(actual[i] - expected[i]) < 1e-4F;
  if (!equal) std::fprintf(stderr, "%s: ", operation);
  return test::status_of(equal, "other values");
}

}  // namespace

int main() {
#ifdef __CUDACC__
  if (!gpu_available()) return test::status_without_gpu();
#endif
  const Matrix x = {{4, 1}, {2, 3}};
  const Tensor<Device, 1, std::int64_t> indices = {1, 1};
  int status = 0;

  status |= check_values<2>("map", 2 * x + transpose(x), {12, 4, 5, 9});
  status |= check_values<2>("take", take(x, indices), {2, 3, 2, 3});
  status |= check_values<1>("sum", sum<0>(x), {6, 4});
  status |= check_values<2>("softmax", softmax(x), {0.952574F, 0.047426F, 0.268941F, 0.731059F});
  status |= check_values<2>("cumsum", cumsum<1>(x), {4, 5, 2, 5});
  status |= check_values<2>("sort", sort(x), {1, 4, 2, 3});
  status |= check_values<2>("matmul", matmul(x, x), {18, 7, 14, 11});
  status |= check_values<2>("inverse", inverse(x), {0.3F, -0.1F, -0.2F, 0.4F});
  status |= check_values<1>("pairwise", max<1>(sum<2>(square(unsqueeze<1>(x) - x))), {8, 8});

  Vector row_sums, column_sums;
  bundle(row_sums, column_sums) = bundle(sum<1>(x), sum<0>(x));
  status |= check_values<1>("rows and columns", row_sums + column_sums, {11, 9});

  Matrix totals(x.shape());
  scatter_add(totals, indices, x);
  status |= check_values("scatter_add", totals, {0, 0, 6, 4});

  const Rng<Device> rng(1);
  status |= check_values<1>("uniform", floor(rng.uniform(Shape{3})), {0, 0, 0});

  Vector y = {1, 2};
#ifdef __CUDACC__
  launch(increment, over(y.numel()), y);
#else
  y += 1;
#endif
  std::ostringstream text;
  text << y;
  return status | test::status_of(text.str() == "[2 3]", "[2 3] to be printed");
}
