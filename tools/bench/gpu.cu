// The GPU board: weft as called and as replayed from a graph, against the least time that an H100 could take.
#include <cuda_runtime.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "board.hpp"
#include "floor.hpp"
#include "operands.hpp"
#include "sample.hpp"
#include "status.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// On an H100: the time to move the bytes, or to draw the normals at the rate of a hand-written kernel.
double floor_microseconds(const Case& test, const Inputs& in) {
  constexpr double normals_per_microsecond = 0.67e6;
  const double normals = test.traffic.draws_normals ? static_cast<double>(in.rows * in.columns) : 0;
  return std::max(h100_floor_microseconds(test.fewest_bytes(in)), normals / normals_per_microsecond);
}

class GpuBoard final : public Board {
 public:
  static bool available() { return weft::gpu_available(); }

  explicit GpuBoard(int /*threads*/) {}

  [[nodiscard]] std::string title() const override { return gpu_name() + ", against an H100's floor"; }

  [[nodiscard]] std::vector<Column> columns() const override {
    return {{"called"}, {"replayed"}, {"floor"}, {"floor/called", true}, {"floor/replayed", true}};
  }

  void load(const Inputs& in) override {
    host_ = in;
    operands_ = nullptr;  // Frees the last shape first.
    operands_ = std::make_unique<Operands<weft::gpu>>(in);
  }

  Cell measure(const Case& test) override {
    const Sample sample(test, host_, calls_per_graph);
    const Statement statement = statement_for(test.name, *operands_);
    const auto repeated = [&] {
      for (int i = 0; i < calls_per_graph; ++i) statement.run();
    };
    Cell cell;
    const auto check = [&](const char* who, const auto& calls) {
      operands_->reset_outputs();
      calls();
      statement.publish();
      wait_for_gpu();
      cell.mistakes += sample.mistake(who, operands_->outputs(), read);
    };

    check("weft", repeated);
    const double called = microseconds_per_call(statement.run, wait_for_gpu);

    const weft::Graph graph = weft::capture(repeated);
    const auto replay = [&] { graph.replay(); };
    check("weft, replayed,", replay);
    const double replayed = microseconds_per_call(replay, wait_for_gpu) / calls_per_graph;

    const double least = floor_microseconds(test, host_);
    cell.values = {called, replayed, least, least / called, least / replayed};
    return cell;
  }

 private:
  static void read(const float* from, std::span<float> to) {
    require(cudaMemcpy(to.data(), from, to.size_bytes(), cudaMemcpyDeviceToHost), "reading a result");
  }

  Inputs host_{};
  std::unique_ptr<Operands<weft::gpu>> operands_;
};

[[maybe_unused]] const bool added = add_backend<GpuBoard>("gpu");

}  // namespace
}  // namespace bench
