// Checks and times the selected formulas: on the GPU under nvcc, and else on the CPU.
#include <algorithm>
#include <exception>
#include <iostream>
#include <limits>
#include <string>
#include <vector>

#include "../command.hpp"
#include "../report.hpp"
#include "registry.hpp"

namespace bench::formulas {
namespace {

constexpr int min_extent = 3;  // The width of the stencils and of the pooling window.

struct Options {
  std::vector<std::string> names;
  int64_t max_extent = std::numeric_limits<int64_t>::max();
  bool csv = false;
};

std::string format_extents(const std::vector<int64_t>& extents) {
  std::string text;
  for (const int64_t extent : extents) text += (text.empty() ? "" : "x") + std::to_string(extent);
  return text;
}

std::string format_usage() {
  std::string text = R"(usage: formulas [--case a,b] [--max-extent N] [--csv]

Times formulas from real programs in microseconds per call, and checks them against references in double precision.
A formula that throws or is wrong makes the exit status 1, and the others still run. OMP_NUM_THREADS sets the CPU threads.

  --case        default: all
  --max-extent  reduces every larger extent to N, for a quick check
  --csv         comma-separated rows

cases:
)";
  for (const auto& [name, formula] : get_registry()) text += "  " + name + " " + format_extents(formula.extents) + "\n";
  return text;
}

std::string parse_name(const std::string& text) {
  if (!get_registry().contains(text)) throw UsageError("there is no case '" + text + "'");
  return text;
}

Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  for (const auto& [name, formula] : get_registry()) options.names.push_back(name);
  parse_flags(arguments, [&](const std::string& flag, const auto& value) {
    if (flag == "--case") {
      options.names = parse_list(value(), parse_name);
    } else if (flag == "--max-extent") {
      options.max_extent = parse_number(flag, value(), std::numeric_limits<int>::max());
      if (options.max_extent < min_extent) throw UsageError(flag + " must be at least " + std::to_string(min_extent));
    } else if (flag == "--csv") {
      options.csv = true;
    } else {
      return false;
    }
    return true;
  });
  return options;
}

/// Returns the number of formulas that failed.
int run_formulas(const std::vector<std::string>& arguments) {
  const Options options = parse_options(arguments);
  if (on_gpu && !weft::gpu_available()) throw std::runtime_error("there is no usable gpu on this machine");
  std::vector<Column> columns = {{"called"}};
  if (on_gpu) columns.push_back({"replayed"});
  Report report(on_gpu ? "GPU" : "CPU", columns, options.csv);
  int failure_count = 0;
  for (const std::string& name : options.names) {
    Formula formula = get_registry().at(name);
    for (int64_t& extent : formula.extents) extent = std::min(extent, options.max_extent);
    const std::string shape = format_extents(formula.extents);
    Context context(formula.extents);
    try {
      formula.run(context);
    } catch (const std::exception& error) {
      std::cerr << "FAILED " << name << ", " << shape << ": " << error.what() << '\n';
      ++failure_count;
    }
    if (!context.get_times().empty()) report.add(name, shape, context.get_times());
  }
  return failure_count;
}

}  // namespace
}  // namespace bench::formulas

int main(int argc, char** argv) {
  return bench::run_program("formulas", bench::formulas::format_usage(), {argv + 1, argv + argc},
                            bench::formulas::run_formulas);
}
