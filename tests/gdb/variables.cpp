// The variables that printers.py prints in gdb.
#include <weft/weft.hpp>

#include <csignal>
#include <numeric>

using namespace weft;

int main() {
  Tensor<cpu, 2> matrix = {{1, 2, 3}, {4, 5, 6.5F}};
  [[maybe_unused]] const auto& reference = matrix;
  [[maybe_unused]] const auto shape = matrix.shape();
  const auto transposed = transpose(matrix.cview());
  const auto reversed_row = flip<0>(matrix[1]);
  const Tensor<cpu, 1, std::int8_t> bytes = {-1, 65};
  const Tensor<cpu, 0, double> scalar = 2.5;
  const Shaped<cpu, bool, 2> mask = {true, false};
  const Tensor<cpu, 1, f16> half = {1.5F, -65504.0F};
  const Tensor<cpu, 1, bf16> brain = {0.25F, -3.0F};
  const Tensor<cpu, 1, c64> complex = {c64(1, 2), c64(3, -4)};
  const Tensor<cpu, 2> empty(Shape{1'000'000'000, 0}), unallocated;
  Tensor<cpu, 1, std::int64_t> large(Shape{1000});
  std::iota(large.data(), large.data() + large.numel(), 0);

  // Both have an address that the host cannot read, so the test needs no GPU.
  Tensor<gpu, 2> on_gpu;
  Tensor<cpu, 2> unreadable;
  detail::Source source = window_of(matrix).source;
  source.layout.origin = 16;
  window_of(on_gpu) = {matrix.shape(), source};
  window_of(unreadable) = {matrix.shape(), source};

  std::raise(SIGTRAP);
}
