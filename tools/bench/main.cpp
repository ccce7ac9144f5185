// Times and checks every chosen case at every chosen shape, on one device.
#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "board.hpp"
#include "data.hpp"
#include "options.hpp"
#include "report.hpp"

namespace bench {
namespace {

std::string best_device() {
  const bool has_gpu = backends().contains("gpu") && backends().at("gpu").available();
  return has_gpu || !backends().contains("cpu") ? "gpu" : "cpu";
}

std::unique_ptr<Board> open_board(const Options& options) {
  const std::string device = options.device.empty() ? best_device() : options.device;
  if (!backends().contains(device)) throw std::runtime_error("this program was built without its " + device + " side");
  if (!backends().at(device).available()) throw std::runtime_error("there is no usable " + device + " on this machine");
  return backends().at(device).open(options.threads);
}

/// A case that throws is a mistake like any other, and the rest still run.
Cell measure(Board& board, const Case& test) {
  try {
    return board.measure(test);
  } catch (const std::exception& error) {
    return {{}, error.what()};
  }
}

/// Returns how many cells failed.
int run(const std::vector<std::string>& arguments) {
  const Options options = parse_options(arguments);
  if (options.checks) {
    if (run_checks == nullptr || best_device() != "gpu") throw std::runtime_error("--checks needs a usable GPU");
    return run_checks(options.csv);
  }
  const auto board = open_board(options);
  std::int64_t elements = 0;
  for (const Size& size : options.sizes) elements = std::max(elements, size.rows * size.columns);
  Data data(elements);

  Report report(board->title(), board->columns(), options.csv);
  int failures = 0;
  for (const Size& size : options.sizes) {
    board->load(data.inputs(size.rows, size.columns));
    for (const Case& test : options.cases) {
      const Cell cell = measure(*board, test);
      if (!cell.values.empty()) report.add(std::string(test.name), size.name, cell.values, test.in_mean);
      if (cell.mistakes.empty()) continue;
      std::cerr << "FAILED " << test.name << ", " << size.name << ": " << cell.mistakes << '\n';
      ++failures;
    }
  }
  report.summarize();
  return failures;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program("bench", bench::usage(), {argv + 1, argv + argc}, bench::run);
}
