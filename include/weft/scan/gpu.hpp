// Scans on the GPU: one launch, of one of two kernels.
#pragma once

#include "weft/scan/tiles.hpp"

namespace weft::detail::cuda {

/// The width of a tile in a wide matrix. Wider ones suit memory, and narrower ones share a line among fewer tiles.
inline constexpr int scan_strip = 32;

/// A thread for each line, where lines lie side by side and are too short to fill a tile.
template <class Reducer, class In, class Out>
struct ShortScan {
  static constexpr int resident = 4;
  static constexpr int longest = 32;
  static constexpr int in_flight = 8;

  Lines from, to;
  Divisor inner;

  __device__ WEFT_INLINE void run() const {
    using Value = Computed<Out>;
    if (thread_in_grid() >= from.count()) return;
    const int64_t outer = inner.quotient(thread_in_grid());
    const int64_t column = thread_in_grid() - outer * inner.value;
    const int length = static_cast<int>(from.length);
    auto state = Reducer::template start<Value>();
    for (int first = 0; first < length; first += in_flight) {
      In elements[in_flight] = {};
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        if (first + i < length) elements[i] = element_at<const In>(from.address(outer, first + i, column));
      }
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        state = Reducer::step(state, static_cast<Value>(static_cast<Computed<In>>(elements[i])));
        if (first + i < length)
          element_at<Out>(to.address(outer, first + i, column)) = static_cast<Out>(Reducer::finish(state));
      }
    }
  }
};

template <class Build, class Reducer, class In, class Out>
void scan_lines(const Lines& from, const Lines& to, Stream& stream, const Where& where) {
  using Short = ShortScan<Reducer, In, Out>;
  if (from.length <= Short::longest && from.inner >= scan_strip) {
    return launch_job<Build>(Short{from, to, Divisor::of(from.inner)}, ceil_div(from.count(), usual_block), stream,
                             where);
  }
  TileScan<Reducer, In, Out> job(from, to, scan_strip);
  Scratch scratch;
  if (job.partial_bytes() > 0) {
    scratch = scratch_for(stream, {job.partial_bytes(), 1}, where);
    job.partial_buffer = static_cast<uint64_t*>(scratch.partial_buffer->data());
    job.epoch = scratch.epoch;
  }
  launch_job<Build>(job, job.blocks(), stream, where);
}

}  // namespace weft::detail::cuda
