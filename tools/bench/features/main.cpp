// Times the features that are not plain statements: on the GPU under nvcc, and else on the CPU. compare.py reads the
// output, and times the same things in PyTorch.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <numeric>
#include <random>
#include <weft/random.hpp>
#include <weft/sort.hpp>

#include "../command.hpp"
#include "../device.hpp"
#include "../timing.hpp"

namespace bench {
namespace {

using namespace weft;
using std::int64_t;

constexpr const char* usage = R"(usage: features [--only PREFIX]

Times construction, copies, indexing, scans, sorting, samplers and graphs on a small and a large float matrix. Each line
gives a feature, the rows and columns, the time per call, and the rate at which it reads its inputs and writes its results.

  --only  the features whose names start with PREFIX
)";

/// A feature that throws is reported, and the rest still run.
struct Table {
  std::string prefix;
  int failures = 0;

  /// `traffic` is the bytes moved for each element of the matrix.
  void add(const std::string& name, const Shape<2>& shape, double traffic, const std::function<void()>& call) {
    if (!name.starts_with(prefix)) return;
    try {
      call();
      const double time = microseconds_per_call(call, [] { synchronize(); });
      std::printf("%-18s %6td %6td %10.2f %s", name.c_str(), shape[0], shape[1], time < 1 ? 1e3 * time : time,
                  time < 1 ? "ns" : "us");
      if (traffic > 0) std::printf(" %9.1f GB/s", traffic * static_cast<double>(shape.numel()) / time / 1e3);
      std::printf("\n");
      std::fflush(stdout);
    } catch (const std::exception& error) {
      std::cerr << "FAILED " << name << ", " << shape << ": " << error.what() << '\n';
      ++failures;
    }
  }
};

using Matrix = Tensor<Device, 2>;

/// Keeps the compiler from removing a result that nothing reads.
void keep(const auto& result) { asm volatile("" : : "r"(&result) : "memory"); }

void time_memory(Table& table, const Matrix& x) {
  const Shape<2> shape = x.shape();
  table.add("zeros", shape, 4, [&] { keep(Matrix(shape)); });
  table.add("uninitialized", shape, 0, [&] { keep(Matrix(shape, uninitialized)); });
  table.add("clone", shape, 8, [&] { keep(Matrix(x)); });
  table.add("item", shape, 0, [&] { keep(item(x[1][2])); });
#ifdef __CUDACC__
  Matrix y(shape);
  Tensor<cpu, 2> host = to<cpu>(x);
  table.add("copy_to_gpu", shape, 4, [&] { copy(y, host); });
  table.add("copy_to_cpu", shape, 4, [&] { copy(host, x); });
  table.add("to_gpu", shape, 4, [&] { keep(to<gpu>(host)); });
  table.add("to_cpu", shape, 4, [&] { keep(to<cpu>(x)); });
#endif
}

Tensor<Device, 1, int64_t> shuffled(int64_t count) {
  Tensor<cpu, 1, int64_t> order(Shape{count});
  std::iota(order.data(), order.data() + count, 0);
  std::shuffle(order.data(), order.data() + count, std::mt19937(count));
  return to<Device>(order);
}

/// `take`, `scatter` and `scatter_add` move every row once. The other two pick at random within each row.
void time_indexing(Table& table, const Matrix& x) {
  const Shape<2> shape = x.shape();
  const auto rows = shuffled(shape[0]);
  const Tensor<Device, 2, int64_t> columns = Rng<Device>(2).integers(shape, 0, shape[1]);
  Matrix y(shape);
  table.add("take", shape, 8, [&] { y = take(x, rows); });
  table.add("take_along", shape, 16, [&] { y = take_along<1>(x, columns); });
  table.add("scatter", shape, 8, [&] { scatter(y, rows, x); });
  table.add("scatter_along", shape, 16, [&] { scatter_along<1>(y, columns, x); });
  table.add("scatter_add", shape, 12, [&] { scatter_add(y, rows, x); });
}

/// A name that ends in `flat` takes the matrix as one line.
void time_scans_and_sorts(Table& table, const Matrix& x) {
  const Shape<2> shape = x.shape();
  Matrix y(shape);
  table.add("cumsum_0", shape, 8, [&] { y = cumsum<0>(x); });
  table.add("cumprod_0", shape, 8, [&] { y = cumprod<0>(x); });
  table.add("cumprod_1", shape, 8, [&] { y = cumprod<1>(x); });
  table.add("prod_1", shape, 4, [&] { keep(eval(prod<1>(x))); });
  for (const std::string suffix : {"_1", "_flat"}) {
    const Shape<2> lines = suffix == "_1" ? shape : Shape{1, shape.numel()};
    const auto from = reshape(x, lines);
    const auto to = reshape(y, lines);
    table.add("cumsum" + suffix, shape, 8, [&] { to = cumsum<1>(from); });
    table.add("sort" + suffix, shape, 8, [&] { keep(sort(from)); });
    table.add("argsort" + suffix, shape, 12, [&] { keep(argsort(from)); });
    table.add("top_10" + suffix, shape, 4, [&] { keep(top_k(from, 10)); });
  }
}

/// Those that may retry. Poisson has one method for rates under 10, and another for the rest.
void time_samplers(Table& table, const Matrix& x) {
  const Shape<2> shape = x.shape();
  const Rng<Device> rng(3);
  Matrix y(shape);
  table.add("integers", shape, 4, [&] { y = rng.integers(shape, 0, 1000); });
  table.add("gamma", shape, 4, [&] { y = rng.gamma(shape, 2.5); });
  for (const int rate : {4, 100})
    table.add("poisson_" + std::to_string(rate), shape, 4, [&] { y = rng.poisson<float>(shape, rate); });
}

/// One statement, as called and in graphs of one and of ten.
void time_statement(Table& table, const Matrix& x) {
  const Shape<2> shape = x.shape();
  const Matrix z(x);  // NOLINT(performance-unnecessary-copy-initialization): a second array to read
  Matrix y(shape);
  const auto add = [&] { y = x + z; };
  table.add("add", shape, 12, add);
#ifdef __CUDACC__
  for (const int calls : {1, 10}) {
    std::optional<Graph> graph;
    const auto repeated = [&] {
      for (int i = 0; i < calls; ++i) add();
    };
    table.add("replay_" + std::to_string(calls), shape, 12 * calls, [&] {
      if (!graph) graph = capture(repeated);
      graph->replay();
    });
  }
#endif
}

int run(const std::vector<std::string>& arguments) {
  Table table;
  parse_flags(arguments, [&](const std::string& flag, const auto& value) {
    if (flag == "--only") table.prefix = value();
    return flag == "--only";
  });
  if (!on_gpu) time_statement(table, Matrix(Shape{4, 4}));
  for (const Shape<2>& shape : {Shape{64, 256}, Shape{on_gpu ? 16384 : 4096, 4096}}) {
    const Matrix x = Rng<Device>(1).uniform(shape, -1, 1);
    for (const auto group : {time_memory, time_indexing, time_scans_and_sorts, time_samplers, time_statement})
      group(table, x);
  }
  return table.failures;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program("features", bench::usage, {argv + 1, argv + argc}, bench::run);
}
