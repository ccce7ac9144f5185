// Defines the members of Context that run statements, so that the formulas' files do not compile those kernels.
#include "context.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <sstream>
#include <string>

#include "../timing.hpp"

namespace bench::formulas {
namespace {

using namespace weft;

/// Elements of each output that are compared with the reference. Each may cost a reduction on the host.
constexpr int64_t max_sample_count = 128;

/// The error that computing in float may add, relative to an element's magnitude plus the output's root mean square.
constexpr double arithmetic_tolerance = 1e-4;

/// The relative error of rounding a result to `T`.
template <class T>
constexpr double unit_roundoff = std::same_as<T, bf16>  ? 0x1p-8
                                 : std::same_as<T, f16> ? 0x1p-11
                                                        : 0;

struct Sample {
  int64_t flat_index;
  double expected;
};

/// Every element of a small output; else the first, the last and pseudorandom others.
std::vector<Sample> draw_samples(int64_t count, const std::function<double(int64_t)>& reference) {
  std::vector<int64_t> indices = random_indices(std::min(count, max_sample_count), count);
  if (count <= max_sample_count) std::iota(indices.begin(), indices.end(), 0);
  indices.front() = 0;
  indices.back() = count - 1;
  std::vector<Sample> samples;
  samples.reserve(indices.size());
  for (const int64_t index : indices) samples.push_back({index, reference(index)});
  return samples;
}

double compute_root_mean_square(const std::vector<Sample>& samples) {
  double total = 0;
  for (const Sample& sample : samples) total += sample.expected * sample.expected;
  return std::sqrt(total / static_cast<double>(samples.size()));
}

/// Describes the first error in `output`, or returns an empty string.
template <class T>
std::string find_error(const View<Device, 1, T>& output, const std::vector<Sample>& samples) {
  const double scale = compute_root_mean_square(samples);
  for (const auto& [flat_index, expected] : samples) {
    const auto actual = static_cast<double>(static_cast<float>(item(output[flat_index])));
    const double tolerance =
        arithmetic_tolerance * (std::abs(expected) + scale) + unit_roundoff<T> * std::abs(expected);
    if (std::abs(actual - expected) <= (std::integral<T> ? 0 : tolerance)) continue;
    std::ostringstream message;
    message << "element " << flat_index << " is " << actual << ", expected " << expected;
    return message.str();
  }
  if constexpr (std::integral<T>) {
    return item(weft::any(output < 0)) ? "an element is negative or was not written" : "";
  } else {
    return item(weft::any(isnan(output))) ? "an element is NaN or was not written" : "";
  }
}

}  // namespace

template <class T>
void Context::fill_input(T* data, int64_t count, Interval interval) {
  const std::uint32_t seed = scramble(static_cast<std::uint32_t>(inputs_.size() + 1));
  inputs_.push_back({data, seed, interval});
  view<Device>(data, Shape{count}) = elementwise(InputGenerator<T>{seed, interval}, arange<Device>(count));
}

template <class T>
void Context::add_output(T* data, int64_t count, const std::function<double(int64_t)>& reference) {
  const View<Device, 1, T> output = view<Device>(data, Shape{count});
  const auto poison = [output] {
    if constexpr (std::integral<T>) {
      output = -1;
    } else {
      output = std::numeric_limits<float>::quiet_NaN();
    }
  };
  const auto verify = [output, index = outputs_.size(), samples = draw_samples(count, reference)](const char* mode) {
    const std::string error = find_error(output, samples);
    if (!error.empty()) throw std::runtime_error("output " + std::to_string(index) + ", as " + mode + ": " + error);
  };
  outputs_.push_back({poison, verify});
}

template void Context::fill_input(float*, int64_t, Interval);
template void Context::fill_input(f16*, int64_t, Interval);
template void Context::fill_input(bf16*, int64_t, Interval);
template void Context::fill_input(std::uint8_t*, int64_t, Interval);
template void Context::fill_input(int64_t*, int64_t, Interval);
template void Context::add_output(float*, int64_t, const std::function<double(int64_t)>&);
template void Context::add_output(f16*, int64_t, const std::function<double(int64_t)>&);
template void Context::add_output(bf16*, int64_t, const std::function<double(int64_t)>&);
template void Context::add_output(int64_t*, int64_t, const std::function<double(int64_t)>&);

double Context::verify_and_time(const char* mode, const std::function<void()>& call) {
  for (const Output& output : outputs_) output.poison();
  call();
  for (const Output& output : outputs_) output.verify(mode);
  return microseconds_per_call(call, [] { synchronize(); });
}

void Context::measure(const std::function<void()>& statement) {
  if (outputs_.empty()) throw std::logic_error("measure: no output was declared with expect");
  times_.push_back(verify_and_time("called", statement));
#ifdef __CUDACC__
  const Graph graph = capture([&] {
    for (int i = 0; i < calls_per_graph; ++i) statement();
  });
  times_.push_back(verify_and_time("replayed", [&] { graph.replay(); }) / calls_per_graph);
#endif
}

}  // namespace bench::formulas
