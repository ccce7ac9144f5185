// What a generated statement is compiled with. run.py loads the result as a shared library.
#pragma once

#include <array>
#include <cstdint>

void record_schedule(const char* name, bool chosen);
#define WEFT_SCHEDULE(name, chosen) ::record_schedule(name, chosen)

#include <weft/weft.hpp>

using namespace weft;

#ifdef __CUDACC__
using Device = gpu;
#else
using Device = cpu;
#endif

/// As `Instance.numbers` of memory.py writes them.
struct Numbers {
  struct Place {
    std::int64_t offset;
    std::array<std::int64_t, 5> sizes, strides;
  };
  std::array<std::int64_t, 4> sizes;
  std::array<std::int64_t, 6> scalars;
};

struct Inputs : Numbers {
  std::uint8_t* memory;
  const Place* places;

  template <class T, int Rank>
  [[nodiscard]] View<Device, Rank, T> operand(int index) const {
    const Place& place = places[index];
    return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
      return view<Device>(reinterpret_cast<T*>(memory + place.offset), Shape<Rank>{place.sizes[Axes]...},
                          std::array<std::int64_t, Rank>{place.strides[Axes]...});
    }(std::make_index_sequence<Rank>{});
  }
};

// Not WEFT_INCLUDE_DEFINITIONS: nvcc's device pass must see `run`, which instantiates kernels.
#if defined(WEFT_IMPLEMENTATION) || !defined(WEFT_SEPARATE_COMPILATION)
#include <set>
#include <string>

#ifdef __CUDACC__
#include <weft/cuda/context.hpp>
#endif

inline std::set<std::string> schedules_reached;

// NOLINTBEGIN(misc-definitions-in-headers): one source of each library compiles these
void record_schedule(const char* name, bool chosen) {
  if (chosen) schedules_reached.insert(name);
}

/// Runs a statement on a copy of `memory` on the device, and copies it back. Returns the text of any error.
extern "C" const char* run(void (*statement)(const Inputs&), const Numbers* numbers, std::uint8_t* memory,
                           std::int64_t bytes, [[maybe_unused]] bool small_gpu) {
  static std::string message;
  static Tensor<Device, 1, std::uint8_t> block;  // kept, so that a repeated statement finds its launch remembered
  try {
#ifdef __CUDACC__
    // On a small GPU with little shared memory and short offsets, small shapes take the schedules of large ones.
    auto& limits = detail::cuda::current_context({}).limits;
    static const auto real = limits;
    limits = small_gpu
                 ? detail::cuda::Limits{3, 64 << 10, 64 << 10, real.shared_reserved, 64 << 10, real.policy, 1 << 20}
                 : real;
#endif
    if (block.numel() < bytes) block.resize(Shape{bytes});
    copy(slice<0>(block, 0, bytes), view<cpu>(memory, Shape{bytes}));
    statement({*numbers, block.data(), reinterpret_cast<const Numbers::Place*>(numbers + 1)});
    copy(view<cpu>(memory, Shape{bytes}), slice<0>(block, 0, bytes));
    return nullptr;
  } catch (const Error& error) {
    return (message = error.what()).c_str();
  }
}

/// The schedules that have been reached since the last call, a line each.
extern "C" const char* take_schedules() {
  static std::string lines;
  lines.clear();
  for (const std::string& name : std::exchange(schedules_reached, {})) lines += name + '\n';
  return lines.c_str();
}
// NOLINTEND(misc-definitions-in-headers)
#endif
