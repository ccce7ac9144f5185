// Users' own kernels: their arguments, their grids, and faults thrown at the launch.
#include "support/faults.hpp"
#include "support/layouts.hpp"
#include "support/stream.hpp"

namespace test::cuda_launch {
namespace {

using Vector = Tensor<gpu, 1>;
using Matrix = Tensor<gpu, 2>;

__global__ void scale(Checks checks, Span<float, 1> y, float k) {
  const auto i = thread_index();
  if (i >= y.size(0)) return;
  if (checks.require(y(i) >= 0, "negative input")) y(i) *= k;
}

/// Has no guard, so every spare thread is out of bounds.
__global__ void increment(Span<float, 1> y) { y(thread_index()) += 1; }

__global__ void twice(Span<float, 2> y, Span<const float, 2> x) {
  const auto i = thread_index();
  if (i >= y.numel()) return;
  const auto row = i / y.size(1);
  const auto column = i % y.size(1);
  y(row, column) = x(row, column) + x.data()[row * x.stride(0) + column * x.stride(1)];
}

__global__ void poke(Span<float, 2> y, std::int64_t row, std::int64_t column) {
  if (thread_index() >= 5) y(row, column) = 7;
}

__global__ void store(float* y, float value) {
  if (thread_index() == 0) *y = value;
}

__global__ void four_a_thread(Span<std::uint8_t, 1> y) {
  for (int k = 0; k < 4; ++k) y(4 * thread_index() + k) = std::uint8_t{1};
}

__global__ void reverse_in_shared(Span<float, 1> y) {
  extern __shared__ float staged[];
  const std::int64_t n = y.size(0);
  for (std::int64_t i = threadIdx.x; i < n; i += blockDim.x) staged[i] = y(i);
  __syncthreads();
  for (std::int64_t i = threadIdx.x; i < n; i += blockDim.x) y(i) = staged[n - 1 - i];
}

constexpr int held_values = 128;

/// Needs more registers than a block of 1024 threads leaves to each.
__global__ void reverse_in_registers(float* data) {
  if (thread_index() != 0) return;
  volatile float* y = data;
  float held[held_values];
#pragma unroll
  for (int i = 0; i < held_values; ++i) held[i] = y[i];
#pragma unroll
  for (int i = 0; i < held_values; ++i) y[i] = held[held_values - 1 - i];
}

DEVICE_TEST("a launch over n reaches each element and waits once") {
  for (const std::int64_t n : {1, 31, 256, 257, 1'234'567}) {
    auto y = upload<1>(counting({n}));
    CHECK(cost_of([&] { launch(scale, over(y.numel()), y, 2.0F); }) == one_checked_kernel);
    CHECK(matches(y, counting({n}) * 2));
  }
}

DEVICE_TEST("a launch over nothing does nothing") {
  Vector y = {1};
  CHECK(cost_of([&] { launch(increment, over(0), y); }) == no_work);
  CHECK(holds(y, {1}));
  require_throws_here<Error>([&] { launch(increment, over(-1), y); });
}

__global__ void note_thread_index(Span<float, 3> seen) {
  seen(blockIdx.y, threadIdx.y, blockIdx.x * blockDim.x + threadIdx.x) = static_cast<float>(thread_index());
}

DEVICE_TEST("thread_index counts the grid's threads along x") {
  Vector y(Shape{12 * 64});
  const std::int64_t blocks = 12;
  launch(increment, Grid{blocks, 64}, y);
  launch(increment, Grid{dim3(12), dim3(64)}, y);
  CHECK(matches(y, Array({std::int64_t{12} * 64}, 2)));

  Tensor<gpu, 3> seen(Shape{3, 4, 16});
  launch(note_thread_index, Grid{dim3(2, 3), dim3(8, 4)}, seen);
  CHECK(matches(seen, Array({3, 4, 16}, 0) + counting({16})));
}

DEVICE_TEST("a span sees a view in any layout") {
  for (const auto& sizes : {Sizes{1, 1}, Sizes{37, 5}, Sizes{130, 259}}) {
    const auto host = fine(sizes);
    for (const auto from : all_layouts) {
      const auto x = Placed<2>(host, from).cview();
      for (const auto into : all_layouts) {
        CAPTURE(sizes, name_of(from), name_of(into));
        Placed<2> y(sizes, into);
        launch(twice, over(x.numel()), y.view(), x);
        REQUIRE(y.contains(host * 2));
      }
    }
  }
}

DEVICE_TEST("a launch makes stale only the expressions of what it may write") {
  Matrix x = {{1, 2}};
  Matrix y(x.shape());
  const auto of_x = x + x;
  const auto of_y = y + y;
  launch(twice, over(2), y, std::as_const(x));
  launch(twice, over(2), y, x);
  CHECK(holds(of_x, {2, 4}));
  CHECK_THROWS_AS(to_vector(of_y), Error);
}

DEVICE_TEST("a kernel needs neither Checks nor spans") {
  Vector y(Shape{1});
  CHECK(cost_of([&] { launch(store, over(1), y.data(), 5.0F); }).waits == 1);
  CHECK(holds(y, {5}));
}

DEVICE_TEST("a span checks each axis and writes nothing out of bounds") {
  const Array zeros({3, 4}, 0);
  Placed<2> y(zeros, Layout::ragged_rows);
  const auto error_at = [&](std::int64_t row, std::int64_t column) {
    return require_throws_here<IndexError>([&] { launch(poke, Grid{40, 256}, y.view(), row, column); });
  };
  constexpr std::int64_t far = std::int64_t{1} << 32;
  CHECK(reports(error_at(3, 0), 3, 3, 5));
  CHECK(reports(error_at(0, 4), 4, 4, 5));
  CHECK(reports(error_at(1, -1), -1, 4, 5));
  CHECK(reports(error_at(far, 0), far, 3, 5));
  CHECK(y.contains(zeros));

  Vector empty(Shape{0});
  CHECK(reports(require_throws_here<IndexError>([&] { launch(increment, over(1), empty); }), 0, 0, 0));
}

DEVICE_TEST("a failed requirement gives its message and the lowest thread") {
  Array host({2'000'003}, 1);
  for (std::size_t i = 777'777; i < host.values.size(); i += 3) host.values[i] = -1;
  auto y = upload<1>(host);
  const auto error = require_throws_here<CheckError>([&] { launch(scale, over(y.numel()), y, 2.0F); });
  CHECK(error.position() == 777'777);
  CHECK(mentions(error.what(), "negative input"));
  CHECK(matches(y, ref::map(host, [](double value) { return value > 0 ? 2 * value : value; })));
}

DEVICE_TEST("a kernel launched with four times too many threads throws at every size") {
  constexpr std::int64_t margin = 4096;
  for (const auto n : Sizes{1, 1'234'567, 400'000'000, (std::int64_t{1} << 32) + 5}) {
    CAPTURE(n);
    Tensor<gpu, 1, std::uint8_t> memory(Shape{n + 2 * margin});
    const auto y = slice<0>(memory, margin, margin + n);
    const auto error = require_throws_here<IndexError>([&] { launch(four_a_thread, over(n), y); });
    CHECK(error.bound() == n);
    CHECK(error.position() == n / 4);
    CHECK(error.index() >= n);
    CHECK(error.index() / 4 == n / 4);
    CHECK(item(sum(y)) == n);
    CHECK(item(sum(memory)) == n);

    Vector next = {1, 2};
    launch(scale, over(2), next, 2.0F);
    CHECK(holds(next, {2, 4}));
  }
}

DEVICE_TEST("a grid may ask for more than 48 KB of shared memory") {
  for (const std::int64_t n : {100, 15'000, 200, 16'000}) {
    auto y = upload<1>(counting({n}));
    launch(reverse_in_shared, Grid{1, 256, n * sizeof(float)}, y);
    CHECK(matches(y, ref::flip<0>(counting({n}))));
  }
}

DEVICE_TEST("a launch past a limit names it and runs nothing") {
  auto y = upload<1>(counting({held_values}));
  const auto names = [](const LaunchError& error, const char* limit) {
    return Verdict{mentions(message_of(error), limit) ? "" : error.what()};
  };
  constexpr std::int64_t too_many = (std::int64_t{1} << 32) + 1;  // Cut to 32 bits, it would be 1.
  CHECK(names(require_throws_here<LaunchError>([&] { launch(increment, Grid{1, 2048}, y); }), "threads"));
  CHECK(names(require_throws_here<LaunchError>([&] { launch(increment, Grid{1, too_many}, y); }), "threads"));
  CHECK(names(require_throws_here<LaunchError>([&] { launch(increment, Grid{too_many, 32}, y); }), "blocks"));
  CHECK(names(require_throws_here<LaunchError>([&] { launch(increment, over(too_many << 20), y); }), "blocks"));
  const dim3 one(1);
  const dim3 tall(1, 70'000);
  const dim3 deep(1, 1, 128);
  CHECK(names(require_throws_here<LaunchError>([&] { launch(increment, Grid{tall, one}, y); }), "blocks"));
  CHECK(names(require_throws_here<LaunchError>([&] { launch(increment, Grid{one, deep}, y); }), "threads"));

  const auto shared = require_throws_here<LaunchError>([&] { launch(reverse_in_shared, Grid{1, 32, 1 << 20}, y); });
  CHECK(names(shared, "shared memory"));
  float* data = y.data();
  const auto registers = require_throws_here<LaunchError>([&] { launch(reverse_in_registers, Grid{1, 1024}, data); });
  CHECK(names(registers, "registers"));

  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(matches(y, counting({held_values})));
  launch(reverse_in_registers, over(100'000), y.data());  // Picks a block that fits.
  CHECK(matches(y, ref::flip<0>(counting({held_values}))));
}

DEVICE_TEST("deferred launches do not wait and the first fault is thrown at the end") {
  Vector y = {1, 2, 3};
  Vector negative = {1, -1};
  std::string line;
  const auto launches = [&] {
    launch(scale, over(3), y, 2.0F);
    launch(increment, Grid{1, 32}, y), line = this_line();
    launch(scale, over(2), negative, 2.0F);
    launch(scale, over(3), y, 10.0F);
  };
  const auto body = [&] { CHECK(cost_of(launches) == Cost{4, 0, 0}); };
  CHECK(reports(require_throws_from<IndexError>(line, [&] { deferred(body); }), 3, 3, 3));
  CHECK(holds(y, {30, 50, 70}));
}

DEVICE_TEST("a launch is ordered after work on another stream") {
  Vector y = {1, 2, 3};
  launch(increment, Grid{1, 3}, y);  // A kernel's first launch loads it, which may wait for the whole GPU.
  const OwnedStream stream;
  {
    const StreamScope scope(stream.get());
    y += y;
    stream.stall();
    y += y;
  }
  launch(increment, Grid{1, 3}, y);
  CHECK(holds(y, {9, 13, 17}));
}

}  // namespace
}  // namespace test::cuda_launch
