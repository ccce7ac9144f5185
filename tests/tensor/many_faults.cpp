// Thousands of faults on eight threads each reach their own thread, and leave nothing behind.
#include <malloc.h>

#include <future>

#include "support/faults.hpp"
#include "support/indexing.hpp"

#ifdef __CUDACC__
#include "support/stream.hpp"
#endif

#ifdef __SANITIZE_ADDRESS__  // It has a heap of its own, and GCC has no header for this.
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace test::tensor_many_faults {
namespace {

constexpr int threads = 8;
constexpr int faults_per_thread = 1250;
constexpr std::int64_t rows = 257;
constexpr std::int64_t columns = 32;

using Matrix = Tensor<Device, 2>;
using Indices = Tensor<Device, 1, std::int64_t>;

#ifdef __CUDACC__
__global__ void first_column(Span<float, 2> y, Span<const float, 2> table, Span<const std::int64_t, 1> ids) {
  const auto i = thread_index();
  if (i < ids.size(0)) y(i, 0) = table(ids(i), 0);
}

__global__ void require_natural(Checks checks, Span<const std::int64_t, 1> ids) {
  const auto i = thread_index();
  if (i < ids.size(0)) checks.require(ids(i) >= 0, "negative");
}
#endif

/// One thread's work. It returns complaints, because Catch2's assertions are not for threads.
class Worker {
 public:
  Worker(int number, const Matrix& table) : number_(number), table_(table) {}

  std::string run() {
    for (int round = 0; round < faults_per_thread; ++round) {
      auto complaint = take_fault(round);
      if (complaint.empty()) complaint = do_good_work(round);
      if (!complaint.empty()) return "round " + std::to_string(round) + ": " + complaint;
    }
    return {};
  }

 private:
  void make_mistake(int kind, const Indices& ids, std::int64_t index) {
    switch (kind) {
      case 0:
        line_ = this_line(), y_ = take(table_, ids);
        break;
      case 1:
        line_ = this_line(), y_ += take(y_, ids);
        break;
      case 2:
        line_ = this_line(), scatter_add(y_, ids, table_);
        break;
      case 3:
        line_ = this_line(), static_cast<void>(eval(check(ids, ids >= 0, "negative")));
        break;
      case 4:
        line_ = this_line(), static_cast<void>(eval(ids / (ids - index)));
        break;
      case 5:
        line_ = this_line(), deferred([&] { y_ = take(table_, ids); });
        break;
#ifdef __CUDACC__
      case 6:
        line_ = this_line(), launch(first_column, over(rows), y_, table_, ids);
        break;
      case 7:
        line_ = this_line(), launch(require_natural, over(rows), ids);
        break;
#endif
      default:
        break;
    }
  }

  std::string take_fault(int round) {
    const int kind = (round + number_) % (on_gpu ? 8 : 6);
    const bool by_index = kind != 3 && kind != 4 && kind != 7;
    const std::int64_t position = (31 * number_ + round) % rows;
    const std::int64_t index = -1 - (threads * round + number_);
    auto host = counting({rows});
    host.values[position] = host.values.back() = static_cast<double>(index);
    try {
      make_mistake(kind, upload<1, std::int64_t>(host), index);
    } catch (const IndexError& error) {
      const bool right = by_index && this_line(error.where()) == line_ && reports(error, index, rows, position);
      return right ? "" : error.what();
    } catch (const CheckError& error) {
      const bool right = !by_index && this_line(error.where()) == line_ && error.position() == position;
      return right ? "" : error.what();
    }
    return "nothing was thrown at " + line_;
  }

  std::string do_good_work(int round) {
    const auto ids = indices_below(rows, {rows}, threads * round + number_);
    y_ = take(table_, upload<1, std::int64_t>(ids));
    return matches(y_, taken(host_table_, 0, ids)).complaint;
  }

  int number_;
  const Matrix& table_;
  Array host_table_ = counting({rows, columns});
  Matrix y_{Shape{rows, columns}};
  std::string line_;
};

/// On the GPU, half the threads share the default stream and half have their own.
std::string work(int number, const Matrix& table) {
#ifdef __CUDACC__
  if (number % 2 == 1) {
    const OwnedStream stream;
    const StreamScope scope(stream.get());
    return Worker(number, table).run();
  }
#endif
  return Worker(number, table).run();
}

void run_threads(const Matrix& table) {
  std::vector<std::future<std::string>> complaints;
  complaints.reserve(threads);
  for (int number = 0; number < threads; ++number) {
    complaints.push_back(std::async(std::launch::async, [number, &table] { return work(number, table); }));
  }
  for (auto& complaint : complaints)
    CHECK(complaint.get() == "");  // NOLINT(readability-container-size-empty): prints it
}

struct Usage {
  std::int64_t host = 0;
  std::int64_t device = 0;
};

Usage bytes_in_use() {
  Usage usage;
#ifdef __CUDACC__
  std::size_t available = 0;
  std::size_t total = 0;
  require_success(cudaDeviceSynchronize());
  require_success(cudaMemGetInfo(&available, &total));
  usage.device = static_cast<std::int64_t>(total - available);
#endif
#ifdef __SANITIZE_ADDRESS__
  usage.host = static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes());
#else
  const auto heap = mallinfo2();
  usage.host = static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
#endif
  return usage;
}

DEVICE_TEST("ten thousand faults on eight threads are each reported and take no memory") {
  const auto table = upload<2>(counting({rows, columns}));
  run_threads(table);  // Fills the pools and loads the kernels.
  const auto before = bytes_in_use();
  run_threads(table);
  const auto after = bytes_in_use();
  CHECK(after.host - before.host < (256 << 10));     // Less than one of malloc's smallest blocks a fault.
  CHECK(after.device - before.device <= (2 << 20));  // One of the driver's pages.
}

DEVICE_TEST("a hundred thousand training steps, with faults and failed allocations, take no memory") {
  constexpr std::int64_t classes = 4;
  const Tensor ids = arange<Device>(classes);
  const Tensor bad_ids = ids + 1;
  Matrix logits(Shape{classes, classes});  // a row for each id, which is also its label
  int faults = 0;
  int refusals = 0;
  const auto train = [&](int steps) {
    for (int step = 0; step < steps; ++step) {
      const auto& batch = step % 100 == 0 ? bad_ids : ids;
      try {
        const Matrix gradient = softmax(take(logits, batch)) - one_hot(batch, classes);
        scatter_add(logits, batch, -0.1 * gradient);
        if (step % 10000 == 1) static_cast<void>(Matrix(Shape{std::int64_t{1} << 50, 1}, uninitialized));
      } catch (const IndexError&) {
        ++faults;
      } catch (const OutOfMemory&) {
        ++refusals;
      }
    }
  };
  train(1000);
  const auto before = bytes_in_use();
  train(100'000);
  const auto after = bytes_in_use();
  CHECK(faults == 1010);
  CHECK(refusals == 11);
  CHECK(item(max(cross_entropy(logits, ids))) < 1e-3F);
  CHECK(after.host - before.host < (16 << 10));
  CHECK(after.device - before.device <= (2 << 20));
}

}  // namespace
}  // namespace test::tensor_many_faults
