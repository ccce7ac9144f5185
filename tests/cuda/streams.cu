// The library orders the uses of a tensor across streams, and frees its memory only after the last.
#include <future>
#include <optional>

#include <thread>

#include "support/stream.hpp"
#include "support/test.hpp"

namespace test::cuda_streams {
namespace {

using Vector = Tensor<gpu, 1>;

constexpr std::int64_t length = 1 << 20;

Vector filled(double value) { return upload<1>(Array({length}, value)); }
Verdict is_all(const Vector& x, double value) { return matches(x, Array({length}, value)); }

/// Queues `y = x + x` behind a pause.
void double_late(const OwnedStream& stream, Vector& y, const Vector& x) {
  const StreamScope scope(stream.get());
  y = x + x;  // A kernel's first launch loads it, which may wait for the whole GPU.
  y = x + filled(100);
  stream.stall();
  y = x + x;
}

DEVICE_TEST("scopes nest and belong to their thread") {
  const OwnedStream outer;
  const OwnedStream inner;
  cudaStream_t initial = current_stream();
  {
    const StreamScope outer_scope(outer.get());
    {
      const StreamScope inner_scope(inner.get());
      CHECK(current_stream() == inner.get());
      CHECK(std::async(std::launch::async, [] { return current_stream(); }).get() == initial);
    }
    CHECK(current_stream() == outer.get());
  }
  CHECK(current_stream() == initial);
}

DEVICE_TEST("a statement does not wait and synchronize does") {
  const OwnedStream stream;
  const StreamScope scope(stream.get());
  auto x = filled(1);
  x = x + x;
  stream.stall();
  CHECK(cost_of([&] { x = x + x; }) == one_kernel);
  CHECK(cost_of([] { synchronize(); }).waits == 1);
  CHECK(cudaStreamQuery(stream.get()) == cudaSuccess);
}

DEVICE_TEST("work on one stream is ordered after work on another") {
  const OwnedStream first;
  const OwnedStream second;
  auto x = filled(1);
  auto y = filled(0);
  auto z = filled(5);
  double_late(first, y, x);
  const StreamScope scope(second.get());

  SECTION("a read after a write") {
    z = y + y;
    CHECK(is_all(z, 4));
  }
  SECTION("a write after a read") {
    x = z + z;
    CHECK(is_all(y, 2));
  }
  SECTION("a write after a write") {
    y = z + z;
    require_success(cudaDeviceSynchronize());
    CHECK(is_all(y, 10));
  }
  SECTION("a host read after a write") { CHECK(is_all(y, 2)); }
  SECTION("a raw call after data()") {
    float last = 0;
    require_success(cudaMemcpyAsync(&last, y.data() + length - 1, sizeof last, cudaMemcpyDeviceToHost, second.get()));
    synchronize();
    CHECK(last == 2);
  }
}

DEVICE_TEST("raw calls on the default stream are ordered with statements") {
  auto x = filled(1);
  x = x + x;
  require_success(cudaMemsetAsync(x.data(), 0, 2 * sizeof(float)));
  x = x + x;
  CHECK(holds(slice<0>(x, 0, 3), {0, 0, 4}));
}

DEVICE_TEST("a tensor dropped while another stream still reads it is read whole") {
  const OwnedStream stream;
  auto y = filled(0);
  std::optional<Vector> x = filled(1);
  double_late(stream, y, *x);
  x.reset();
  const Vector reuser(Shape{length});
  CHECK(is_all(y, 2));
  CHECK(is_all(reuser, 0));
}

DEVICE_TEST("a stream may be destroyed before its tensor") {
  std::optional<Vector> y;
  {
    const OwnedStream stream;
    const StreamScope scope(stream.get());
    y = filled(0);
    double_late(stream, *y, filled(1));
  }
  SECTION("which is then read") { CHECK(is_all(*y, 2)); }
  SECTION("which is then dropped") {
    y.reset();
    const Vector reuser(Shape{length});
    require_success(cudaDeviceSynchronize());
    CHECK(is_all(reuser, 0));
  }
  CHECK(cudaGetLastError() == cudaSuccess);
}

/// Runs `work(t)` for t = 1 to 8, each on its own thread and stream, and adds up the wrong results that they count.
int mistakes_on_eight_threads(const std::function<int(int)>& work) {
  std::vector<std::future<int>> threads;
  threads.reserve(8);
  for (int t = 1; t <= 8; ++t) {
    threads.push_back(std::async(std::launch::async, [&work, t] {
      const OwnedStream stream;
      const StreamScope scope(stream.get());
      return work(t);
    }));
  }
  int mistakes = 0;
  for (auto& thread : threads) mistakes += thread.get();
  return mistakes;
}

DEVICE_TEST("eight threads on their own streams share an operand and nothing else") {
  // The tall shape makes a split reduction, whose scratch must not be shared.
  for (const auto& sizes : {Sizes{256, 256}, Sizes{200'000, 4}}) {
    const auto ones = upload<2>(Array(sizes, 1));
    const auto mistakes = mistakes_on_eight_threads([&](int t) {
      const auto x = upload<2>(Array(sizes, t));
      const Array want({sizes[1]}, static_cast<double>(sizes[0] * t));
      int wrong = 0;
      for (int round = 0; round < 50; ++round) wrong += matches(sum<0>(x * ones), want) ? 0 : 1;
      return wrong;
    });
    CHECK(mistakes == 0);
  }
}

DEVICE_TEST("one thread never gets another's fault") {
  const auto mistakes = mistakes_on_eight_threads([](int t) {
    const bool faulty = t % 2 == 0;
    Array divisors({1000}, 1);
    if (faulty) divisors.values[t] = 0;
    const auto n = upload<1, std::int32_t>(divisors);
    Tensor<gpu, 1, std::int32_t> y(n.shape());
    int wrong = 0;
    for (int round = 0; round < 50; ++round) {
      try {
        y = n / n;  // NOLINT(misc-redundant-expression)
        wrong += faulty ? 1 : 0;
      } catch (const CheckError& error) {
        wrong += faulty && error.position() == t ? 0 : 1;
      }
    }
    return wrong;
  });
  CHECK(mistakes == 0);
}

TEST_CASE_METHOD(OnDevice, "work on one thread's per-thread stream is ordered for another thread") {
  const StreamScope scope(cudaStreamPerThread);
  Tensor<gpu, 1> x(Shape{1 << 26});
  for (int i = 0; i < 100; ++i) x += 1;
  float last = 0;
  std::thread([&] {
    const StreamScope own(cudaStreamPerThread);
    last = item(x[-1]);
  }).join();
  CHECK(last == 100);
}

}  // namespace
}  // namespace test::cuda_streams
