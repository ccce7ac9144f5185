// Provides a formula with inputs, checks its outputs against a host reference, and times its statement.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "../data.hpp"
#include "../device.hpp"

namespace bench::formulas {

using std::int64_t;

/// A half-open interval. The default is not centred on 0, so that omitting a mean changes the result.
struct Interval {
  float low = -1.5F, high = 2.5F;
};

/// Hashes a flat index to a uniform value, so that the reference recomputes inputs instead of copying them to the host.
template <class T>
struct InputGenerator {
  std::uint32_t seed;
  Interval interval;

  WEFT_FN auto operator()(int64_t index) const {
    const std::uint32_t bits = scramble(scramble(static_cast<std::uint32_t>(index)) + seed) >> 8;
    // The product is exact in double, so contraction into an FMA cannot make the host and the device disagree.
    const double value = interval.low + static_cast<double>(interval.high - interval.low) * (bits * 0x1p-24);
    return static_cast<std::conditional_t<std::integral<T>, T, float>>(value);
  }
};

/// The state of one run of one formula. Its kernels are instantiated in context.cpp only.
class Context {
 public:
  explicit Context(std::vector<int64_t> extents) : extents_(std::move(extents)) {}

  /// One of the extents that the formula was registered with, after `--max-extent`.
  [[nodiscard]] int64_t get_extent(std::size_t index) const { return extents_.at(index); }

  /// The first `Rank` extents.
  template <int Rank>
  [[nodiscard]] weft::Shape<Rank> get_shape() const {
    return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
      return weft::Shape<Rank>{get_extent(Axes)...};
    }(std::make_index_sequence<Rank>{});
  }

  template <class T = float, int Rank>
  weft::Tensor<Device, Rank, T> make_input(const weft::Shape<Rank>& shape, Interval interval = {}) {
    weft::Tensor<Device, Rank, T> input(shape, weft::uninitialized);
    fill_input(input.data(), input.numel(), interval);
    return input;
  }

  /// An element of a tensor from `make_input`, computed on the host.
  template <int Rank, class T, std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  [[nodiscard]] double at(const weft::Tensor<Device, Rank, T>& input, Indices... indices) const {
    int64_t flat_index = 0;
    int axis = 0;
    ((flat_index += indices * input.stride(axis++)), ...);
    for (const Input& candidate : inputs_) {
      if (candidate.data != input.data()) continue;
      const auto value = InputGenerator<T>{candidate.seed, candidate.interval}(flat_index);
      return static_cast<double>(static_cast<decltype(value)>(static_cast<T>(value)));
    }
    throw std::logic_error("at: the tensor was not created by make_input");
  }

  /// Declares an output. `reference` takes one index for each axis and returns the exact element; it is called at once.
  template <int Rank, class T>
  void expect(weft::Tensor<Device, Rank, T>& output, const auto& reference) {
    add_output(output.data(), output.numel(), [&](int64_t flat_index) -> double {
      std::array<int64_t, Rank> indices{};
      for (int axis = Rank - 1; axis >= 0; --axis) {
        indices[axis] = flat_index % output.size(axis);
        flat_index /= output.size(axis);
      }
      return std::apply(reference, indices);
    });
  }

  /// Checks and times `statement` as called and, on the GPU, as replayed. Throws if an output is wrong.
  void measure(const std::function<void()>& statement);

  /// Microseconds per call, in the order of `measure`.
  [[nodiscard]] const std::vector<double>& get_times() const { return times_; }

 private:
  struct Input {
    const void* data;
    std::uint32_t seed;
    Interval interval;
  };

  struct Output {
    std::function<void()> poison;  ///< Fills with a value that no formula produces, to detect unwritten elements.
    std::function<void(const char* mode)> verify;
  };

  template <class T>
  void fill_input(T* data, int64_t count, Interval interval);

  template <class T>
  void add_output(T* data, int64_t count, const std::function<double(int64_t)>& reference);

  double verify_and_time(const char* mode, const std::function<void()>& call);

  std::vector<int64_t> extents_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<double> times_;
};

}  // namespace bench::formulas
