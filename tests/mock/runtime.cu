// weft's use of several devices, contexts and per-thread streams, checked against the mock of the CUDA runtime.
#include <weft/dlpack.hpp>

#include <future>
#include <optional>

#include "cuda_mock.hpp"
#include "support/faults.hpp"
#include "support/stream.hpp"

namespace test::mock_runtime {
namespace {

using cuda_mock::get_last_operation;
using cuda_mock::is_allocated;
using cuda_mock::is_complete;
using cuda_mock::is_ordered;
using cuda_mock::Operation;
using Kind = cuda_mock::OperationKind;
using Vector = Tensor<gpu, 1>;

/// Checks that a test leaves GPU 0 current, no last error, and no undefined behaviour.
struct MockFixture {
  MockFixture() = default;
  MockFixture(const MockFixture&) = delete;
  MockFixture& operator=(const MockFixture&) = delete;

  ~MockFixture() {
    int device = -1;
    cudaGetDevice(&device);
    CHECK(device == 0);
    CHECK(cudaGetLastError() == cudaSuccess);
    for (const std::string& violation : cuda_mock::take_violations()) FAIL_CHECK(violation);
  }
};

#define MOCK_TEST(name) TEST_CASE_METHOD(MockFixture, name)

Operation launch_increment(Vector& x) {
  x += 1;
  return get_last_operation(Kind::kernel);
}

Operation launch_softmax(Vector& x) {
  x = softmax(x);
  return get_last_operation(Kind::kernel);
}

void run_on_new_thread(const std::function<void()>& function) { std::async(std::launch::async, function).get(); }

__global__ void checked_kernel(Checks) {}

/// Launches `checked_kernel`, and writes its fault record as a failed `Checks::require` would.
void launch_failing_kernel(std::string& line) {
  cuda_mock::set_kernel_hook([](void** arguments) {
    if (get_last_operation(Kind::kernel).pointer != reinterpret_cast<const void*>(checked_kernel)) return;
    const auto& sink = *static_cast<const weft::detail::cuda::FaultSink*>(arguments[0]);
    sink.record->inverted = ~weft::detail::fault_key(sink.base, 0);
    sink.status_flag->raised = 1;
  });
  line = this_line(), launch(checked_kernel, over(1));
  cuda_mock::set_kernel_hook({});
}

/// A DLPack producer of four floats.
struct Producer {
  Producer(void* data, int device) {
    managed.version = {1, 0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) {
      ++static_cast<Producer*>(self->manager_ctx)->deletion_count;
    };
    managed.dl_tensor = {data, {kDLCUDA, device}, 1, {kDLFloat, 32, 1}, &size, nullptr, 0};
  }

  std::int64_t size = 4;
  DLManagedTensorVersioned managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): set by the constructor
  int deletion_count = 0;
};

float* allocate_on_device(int device) {
  const DeviceScope scope(device);
  float* pointer = nullptr;
  require_success(cudaMalloc(&pointer, 4 * sizeof(float)));
  return pointer;
}

MOCK_TEST("a statement runs on the current GPU and refuses another GPU's tensor") {
  Vector on_first(Shape{4});
  for (int round = 0; round < 2; ++round) {
    CHECK(launch_increment(on_first).device == 0);
    const DeviceScope scope(1);
    Vector on_second(Shape{4});
    CHECK(launch_increment(on_second).device == 1);
    CHECK(mentions(require_throws_here<Error>([&] { on_first += 1; }).what(), "on GPU 0 is used while GPU 1"));
  }
}

MOCK_TEST("a deferred check waits for the GPU on which its kernel runs") {
  std::string line;
  Operation kernel{};
  const auto body = [&] {
    const DeviceScope scope(1);
    launch_failing_kernel(line);
    kernel = get_last_operation(Kind::kernel);
    CHECK(!is_complete(kernel));
  };
  require_throws_from<CheckError>(line, [&] { deferred(body); });
  CHECK(kernel.device == 1);
  CHECK(is_complete(kernel));
}

MOCK_TEST("a tensor is freed on its own GPU after its last use") {
  std::optional<Vector> x;
  std::vector<Operation> kernels;
  {
    const DeviceScope device_scope(1);
    x.emplace(Shape{4});
    kernels.push_back(launch_increment(*x));
    const auto use_on_stream = [&](cudaStream_t stream) {
      const StreamScope scope(stream);
      kernels.push_back(launch_increment(*x));
    };
    SECTION("on the default stream") {}
    SECTION("on a stream that has been destroyed") { use_on_stream(OwnedStream().get()); }
    SECTION("on the per-thread stream") { use_on_stream(cudaStreamPerThread); }
  }
  x.reset();
  CHECK(get_last_operation(Kind::free).device == 1);
  for (const Operation& kernel : kernels) CHECK(is_ordered(kernel, get_last_operation(Kind::free)));
}

MOCK_TEST("a per-thread scope may end while another GPU is current") {
  Vector x(Shape{4});
  std::optional<StreamScope> scope(std::in_place, cudaStreamPerThread);
  const Operation first = launch_increment(x);
  {
    const DeviceScope device_scope(1);
    scope.reset();
  }
  const OwnedStream stream;
  scope.emplace(stream.get());
  CHECK(is_ordered(first, launch_increment(x)));
  scope.reset();
}

MOCK_TEST("freeing a tensor on a new thread does not initialise GPU 0") {
  std::optional<Vector> x;
  {
    const DeviceScope scope(1);
    x.emplace(Shape{4});
  }
  require_success(cudaDeviceReset());
  run_on_new_thread([&] { x.reset(); });
  CHECK(get_last_operation(Kind::free).device == 1);
  CHECK(!cuda_mock::is_initialized(0));
}

MOCK_TEST("a DLPack import waits for its own GPU before it calls the deleter") {
  Producer producer(allocate_on_device(1), 1);
  std::optional<View<gpu, 1>> imported;
  {
    const DeviceScope scope(1);
    imported.emplace(from_dlpack<gpu, 1>(&producer.managed));
    require_success(cuda_mock::launch_raw_kernel(current_stream()));
  }
  imported.reset();
  CHECK(producer.deletion_count == 1);
  CHECK(is_complete(get_last_operation(Kind::kernel)));
}

MOCK_TEST("a DLPack export names its GPU and is freed there") {
  DLManagedTensorVersioned* managed = nullptr;
  {
    const DeviceScope scope(1);
    Vector x(Shape{4});
    const Operation kernel = launch_increment(x);
    managed = to_dlpack(x);
    CHECK(is_complete(kernel));
  }
  CHECK(managed->dl_tensor.device.device_id == 1);
  managed->deleter(managed);
  CHECK(get_last_operation(Kind::free).device == 1);
}

MOCK_TEST("another GPU's pointer is refused without peer access") {
  float* pointer = allocate_on_device(1);
  CHECK(mentions(require_throws_here<Error>([&] { view<gpu>(pointer, Shape{4}); }).what(), "memory on GPU 1"));
  for (const int declared_device : {0, 1}) {
    Producer producer(pointer, declared_device);
    require_throws_here<Error>([&] { static_cast<void>(from_dlpack<gpu, 1>(&producer.managed)); });
    CHECK(producer.deletion_count == 1);
  }
  require_success(cudaDeviceEnablePeerAccess(1, 0));
  CHECK(view<gpu>(pointer, Shape{4}).data() == pointer);
  require_success(cudaDeviceDisablePeerAccess(1));
}

MOCK_TEST("cudaSetDevice inside a capture does not let a statement escape it") {
  const auto body = [] {
    require_success(cudaSetDevice(1));
    const Vector x(Shape{4});
  };
  CHECK_THROWS_AS(capture(body), Error);
  require_success(cudaSetDevice(0));
  CHECK_NOTHROW(capture([] {}).replay());
}

MOCK_TEST("new work succeeds after cudaDeviceReset") {
  // The memory is borrowed, so that each round has the same key in the launch cache.
  Vector backing(Shape{1 << 22});
  float* pointer = backing.data();
  for (int round = 0; round < 3; ++round) {
    auto x = view<gpu>(pointer, backing.shape());
    for (int repeat = 0; repeat < 2; ++repeat) CHECK_NOTHROW(x += 1);
    Vector y(backing.shape());
    CHECK_NOTHROW(launch_softmax(y));  // needs the limit on shared memory raised again
    CHECK_NOTHROW(launch(checked_kernel, over(1)));
    require_success(cudaDeviceReset());
  }
}

MOCK_TEST("objects from before cudaDeviceReset throw when used and can be destroyed") {
  std::optional<Vector> x(std::in_place, Shape{4});
  const float* pointer = x->data();
  {
    const Graph graph = capture([&] { *x += 1; });
    const Graph graph_without_tensors = capture([] { launch(checked_kernel, over(1)); });
    require_success(cudaDeviceReset());
    CHECK(mentions(require_throws_here<Error>([&] { *x += 1; }).what(), "was reset"));
    require_throws_here<Error>([&] { graph.replay(); });
    require_throws_here<Error>([&] { graph_without_tensors.replay(); });
  }
  x.reset();
  CHECK(!is_allocated(pointer));

  const auto body = [] {
    launch(checked_kernel, over(1));
    require_success(cudaDeviceReset());
  };
  require_throws_here<Error>([&] { deferred(body); });
}

MOCK_TEST("cudaDeviceReset leaves the other GPU's tensors usable") {
  Vector x(Shape{4});
  {
    const DeviceScope scope(1);
    require_success(cudaDeviceReset());
  }
  CHECK(launch_increment(x).device == 0);
}

MOCK_TEST("launches fit the SMs of a green context's stream") {
  // The default stream goes first, so that the launch cache holds a plan for the whole device.
  Vector long_row(Shape{1 << 24}, uninitialized), clustered_row(Shape{1 << 16}, uninitialized);
  const Operation whole_device = launch_softmax(long_row);
  REQUIRE(whole_device.is_cooperative);
  REQUIRE(launch_softmax(clustered_row).cluster_size > 2);
  for (const int sm_count : {8, 16, 64}) {
    const StreamScope scope(cuda_mock::create_green_stream(sm_count));
    CHECK(launch_softmax(long_row).block_count < whole_device.block_count);
    CHECK(launch_softmax(clustered_row).cluster_size == 1);
  }
  CHECK(launch_softmax(long_row).block_count == whole_device.block_count);
}

MOCK_TEST("raw work on the per-thread stream fails a capture and does not run") {
  const Operation before = (cuda_mock::launch_raw_kernel(nullptr), get_last_operation(Kind::kernel));
  const auto body = [] { require_success(cuda_mock::launch_raw_kernel(cudaStreamPerThread)); };
  CHECK(mentions(require_throws_here<Error>([&] { static_cast<void>(capture(body)); }).what(), "cudaStreamPerThread"));
  CHECK(get_last_operation(Kind::kernel).index == before.index);
  CHECK_NOTHROW(capture([] { require_success(cuda_mock::launch_raw_kernel(current_stream())); }));
}

MOCK_TEST("other threads use and free per-thread tensors during a capture") {
  const StreamScope outer_scope(cudaStreamPerThread);
  std::optional<Vector> x(std::in_place, Shape{4});
  const Operation before_capture = launch_increment(*x);
  const auto worker = [&] {
    x.reset();
    CHECK(is_ordered(before_capture, get_last_operation(Kind::free)));

    const StreamScope scope(cudaStreamPerThread);
    std::optional<Vector> y(std::in_place, Shape{4}), z = y;
    Operation kernel = launch_increment(*y);
    y.reset();
    CHECK(is_ordered(kernel, get_last_operation(Kind::free)));
    kernel = launch_increment(*z);
    run_on_new_thread([&] { z.reset(); });
    CHECK(is_ordered(kernel, get_last_operation(Kind::free)));
  };
  CHECK_NOTHROW(capture([&] { run_on_new_thread(worker); }));
}

MOCK_TEST("a raw graph owns the tensors made in its capture and can be launched twice") {
  const OwnedStream stream;
  const float* pointer = nullptr;
  cudaGraph_t graph = nullptr;
  {
    const StreamScope scope(stream.get());
    require_success(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
    pointer = Vector(Shape{4}).data();
    Vector x(Shape{4}), y(Shape{4});
    CHECK(x.data() == pointer);  // reused
    CHECK(y.data() != pointer);
    CHECK(is_complete(get_last_operation(Kind::allocate)));
    require_success(cudaStreamEndCapture(stream.get(), &graph));
  }
  cudaGraphExec_t executable = nullptr;
  require_success(cudaGraphInstantiate(&executable, graph, 0));
  require_success(cudaGraphDestroy(graph));
  for (int round = 0; round < 2; ++round) {
    const Vector other(Shape{4});
    CHECK(is_allocated(pointer));
    CHECK(cudaGraphLaunch(executable, stream.get()) == cudaSuccess);
  }
  require_success(cudaGraphExecDestroy(executable));
  const Vector other(Shape{4});
  CHECK(!is_allocated(pointer));
}

MOCK_TEST("the user's last error is neither thrown nor cleared") {
  void* pointer = nullptr;
  REQUIRE(cudaMalloc(&pointer, std::size_t{1} << 60) == cudaErrorMemoryAllocation);
  cuda_mock::set_queries_pending(true);
  {
    const OwnedStream stream;
    const StreamScope scope(stream.get());
    Vector x(Shape{4});
    capture([&] { x += 1; }).replay();
    launch(checked_kernel, over(1));
    std::string line;
    require_throws_from<CheckError>(line, [&] { launch_failing_kernel(line); });
    cuda_mock::set_kernel_hook({});
  }
  cuda_mock::set_queries_pending(false);
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}

// Hidden, because DeviceLost lasts for the rest of the process.
TEST_CASE("a sticky error after cudaDeviceReset names its launch", "[.device_lost]") {
  launch(checked_kernel, over(1));
  {
    const DeviceScope scope(1);
    launch(checked_kernel, over(1));
    require_success(cudaDeviceReset());  // frees the beacon at the head of the list
  }
  cuda_mock::set_kernel_hook([](void**) { cuda_mock::set_sticky_error(cudaErrorIllegalAddress); });
  const auto error = require_throws_here<DeviceLost>([] { launch(checked_kernel, over(1)); });
  CHECK(error.origin().line() == error.where().line());
}

}  // namespace
}  // namespace test::mock_runtime
