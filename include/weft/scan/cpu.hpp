// Scans on the CPU.
//
// A line is cut into runs of a fixed length. Each is scanned from the identity, and merged with a carry that reduces
// the totals of those before it, in double precision for a sum. Threads that share a line first find those totals, by
// the same code, so their number never changes a result.
#pragma once

#include "weft/cpu/memory.hpp"
#include "weft/cpu/threads.hpp"
#include "weft/scan/lines.hpp"

#ifndef __CUDA_ARCH__
#include "weft/cpu/reduce.hpp"

namespace weft::detail::host {

/// Vectors that a run scans sequentially. It bounds the rounding error.
inline constexpr int64_t scan_steps = 128;

/// Columns that are scanned side by side: enough for long stretches of memory, while their states stay in L1.
inline constexpr int64_t narrowest_scan = 128, widest_scan = 1024;

/// With `Along`, a vector's lanes are elements of one line; else they are neighbouring lines. A *group* is one line, or
/// a strip of them.
template <class Reducer, class In, class Out, class Isa, bool Along>
class Scanner {
  using Value = Computed<Out>;
  using S = math::Simd<Isa, sizeof(PartOf<Value>)>;
  using Vec = math::Vec<Value, S>;
  /// With `Along`, the lanes of a total or a carry are all the same.
  using State = math::StateOf<Reducer, Vec>;
  static constexpr bool plain = std::same_as<State, Vec>;  ///< else it is an `Unbounded` product
  using Carried = std::conditional_t<plain && Inexact<Value>, std::conditional_t<Complex<Value>, c128, double>, Value>;
  using Carry = math::StateOf<Reducer, math::Vec<Carried, S>>;

 public:
  Scanner(const Lines& from, const Lines& to)
      : from_(from),
        to_(to),
        threads_(threads_for(from.count() * from.length)),
        width_(std::min(from.inner, choose_width(from.inner, threads_))),
        strips_(ceil_div(from.inner, width_)),
        runs_(ceil_div(from.length, run_length)),
        streaming_(from.origin != to.origin && from.count() * from.length * int64_t{sizeof(Out)} >= streaming_bytes) {}

  void scan(const Where& where) const {
    const int64_t groups = from_.outer * strips_;
    if (groups >= threads_ || runs_ == 1) return pass(groups, runs_, nullptr, true);
    const Ref<Storage> scratch =
        get_memory().allocate(groups * runs_ * vecs_in(width_) * int64_t{sizeof(State)}, where);
    auto* const totals = static_cast<State*>(scratch->data());
    pass(groups * runs_, 1, totals, false);
    Isa::template run<Carries>(*this, groups, totals);
    pass(groups * runs_, 1, totals, true);
  }

  /// Scans some pieces, each one run of one group. If groups are shared, `shared` takes each piece's totals, or if
  /// `write` gives its carries.
  WEFT_INLINE static void run(const Scanner& self, int64_t begin, int64_t end, State* shared, bool write) {
    const Scanner s = self;  // which no store can alias
    Carry carries[widest] = {};
    State before[widest] = {};
    State totals[widest] = {};
    int64_t run = begin % s.runs_;
    int64_t strip = begin / s.runs_ % s.strips_;
    int64_t outer = begin / s.runs_ / s.strips_;
    for (int64_t piece = begin; piece < end; ++piece) {
      const int columns = s.columns_of(strip);
      const int vecs = vecs_in(columns);
      if (run == 0) {
        std::fill_n(carries, vecs, no_carry());
        std::fill_n(before, vecs, identity());
      }
      State* const saved = shared != nullptr ? shared + piece * vecs_in(s.width_) : nullptr;
      if (shared != nullptr && write) std::copy(saved, saved + vecs, before);
      const int64_t first = run * run_length;
      s.scan_run(s.from_.address(outer, first, strip * s.width_), s.to_.address(outer, first, strip * s.width_),
                 static_cast<int>(std::min(run_length, s.from_.length - first)), columns, before, totals, write);
      if (!write) std::copy(totals, totals + vecs, saved);
      if (++run < s.runs_) {
        for (int i = 0; i < vecs && shared == nullptr; ++i) before[i] = absorb(carries[i], totals[i]);
      } else if (run = 0; ++strip == s.strips_) {
        strip = 0, ++outer;
      }
    }
    if (s.streaming_) simd::finish_streaming();
  }

 private:
  static constexpr int64_t run_length = Along ? scan_steps * S::lanes : scan_steps;
  static constexpr int64_t widest = Along ? 1 : widest_scan / S::lanes;  ///< in vectors

  /// Up to here a plain loop over a line beats one partial vector.
  static constexpr int longest_unvectorized = plain ? 15 : 4;

  /// Rows that a vector of columns scans while its state is in a register. Each is a stream for the prefetcher.
  static constexpr int rows_at_once = 4;

  static int64_t choose_width(int64_t column_count, int thread_count) {
    return std::min(ceil_div(column_count, thread_count * narrowest_scan) * narrowest_scan, widest_scan);
  }

  WEFT_INLINE static State identity() { return Reducer::template start<Vec>(); }
  WEFT_INLINE static Carry no_carry() { return Reducer::template start<math::Vec<Carried, S>>(); }
  WEFT_INLINE static int vecs_in(int64_t columns) { return static_cast<int>(ceil_div(columns, S::lanes)); }

  WEFT_INLINE static State absorb(Carry& carry, const State& total) {
    if constexpr (std::same_as<Carry, State>)
      return carry = Reducer::merge(carry, total);
    else
      return math::convert<Value>(carry = Reducer::merge(carry, math::convert<Carried>(total)));
  }

  /// Replaces each piece's totals with its carries.
  struct Carries {
    WEFT_INLINE static void run(const Scanner& s, int64_t groups, State* shared) {
      for (int64_t group = 0; group < groups; ++group) {
        for (int vec = 0; vec < vecs_in(s.columns_of(group % s.strips_)); ++vec) {
          Carry carry = no_carry();
          State before = identity();
          for (int64_t piece = group * s.runs_; piece < (group + 1) * s.runs_; ++piece)
            before = absorb(carry, std::exchange(shared[piece * vecs_in(s.width_) + vec], before));
        }
      }
    }
  };

  [[nodiscard]] WEFT_INLINE int columns_of(int64_t strip) const {
    return Along ? 1 : static_cast<int>(std::min(width_, from_.inner - strip * width_));
  }

  void pass(int64_t shares, int64_t pieces_each, State* shared, bool write) const {
    run_in_parallel(threads_, shares, [&](int, int64_t begin, int64_t end) {
      Isa::template run<Scanner>(*this, begin * pieces_each, end * pieces_each, shared, write);
    });
  }

  template <bool Full>
  WEFT_INLINE static Vec read(int64_t address, int64_t stride, int count) {
    In gathered[S::lanes];
    const In* from = pointer_to<const In>(address);
    if (stride != sizeof(In)) {
      for (int lane = 0; lane < count; ++lane) gathered[lane] = *pointer_to<const In>(address + lane * stride);
      from = gathered;
    }
    return math::convert<Value>(math::load<In, S, Full>(from, count));
  }

  /// Replaces `prefix` with its inclusive scan, and every lane of `total`, which starts as a copy, with its reduction.
  template <int Distance = 1, class Lanes>
  WEFT_INLINE static void scan_lanes(Lanes& prefix, Lanes& total) {
    if constexpr (Distance == 1 && !std::same_as<Lanes, Vec>) {
      if (State::template is_mild<S::lanes>(prefix.value)) return scan_lanes(prefix.value, total.value);
    }
    if constexpr (Distance < S::lanes) {
      Lanes other = total;
      each_field([](auto& field) WEFT_INLINE_LAMBDA { field = math::exchanged<Distance>(field); }, other);
      using Index = math::Vec<int32_t, S>;
      const auto upper = (math::iota<int32_t, S>() & Index(Distance)) == Index(Distance);
      const Lanes longer = Reducer::merge(other, prefix);
      each_field([&](auto& field, const auto& merged) WEFT_INLINE_LAMBDA { field = select(upper, merged, field); },
                 prefix, longer);
      total = Reducer::merge(total, other);
      scan_lanes<2 * Distance>(prefix, total);
    }
  }

  /// Calls `f(whole, first, count)` for each vector of `size` elements. GCC 13 flattens `f` only if it is marked.
  WEFT_INLINE static void for_each_vec(int size, auto f) {
    int first = 0;
    for (; first + S::lanes <= size; first += S::lanes) f(std::true_type{}, first, S::lanes);
    if (first < size) f(std::false_type{}, first, size - first);
  }

  WEFT_INLINE void scan_run(int64_t from, int64_t to, int rows, int columns, const State* before, State* totals,
                            bool write) const {
    if constexpr (Along) {
      if (from_.length <= longest_unvectorized) {
        auto state = Reducer::template start<Value>();
        for (int row = 0; row < rows; ++row) {
          // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8_t is a number
          const Computed<In> x = *pointer_to<const In>(from + row * from_.stride);
          state = Reducer::step(state, static_cast<Value>(x));
          pointer_to<Out>(to)[row] = static_cast<Out>(Reducer::finish(state));
        }
        return;
      }
      const State carry = *before;
      State state = identity();
      for_each_vec(rows, [&]<bool Full>(std::bool_constant<Full>, int first, int count) WEFT_INLINE_LAMBDA {
        State prefix = Reducer::only(read<Full>(from + first * from_.stride, from_.stride, count));
        State total = prefix;
        scan_lanes(prefix, total);
        prefix = Reducer::merge(carry, Reducer::merge(state, prefix));
        if (write) math::store<Out, Full>(pointer_to<Out>(to) + first, Reducer::finish(prefix), count, streaming_);
        state = Reducer::merge(state, total);  // spare lanes spoil only a line's last total, which nothing uses
      });
      *totals = state;
    } else {
      for (int top = 0; top < rows; top += rows_at_once) {
        for_each_vec(columns, [&]<bool Full>(std::bool_constant<Full>, int first, int count) WEFT_INLINE_LAMBDA {
          const unsigned vec = static_cast<unsigned>(first) / S::lanes;
          const State carry = before[vec];
          State state = top == 0 ? identity() : totals[vec];
          for (int row = top; row < std::min(top + rows_at_once, rows); ++row) {
            const int64_t address = from + row * from_.stride + first * from_.inner_stride;
            state = Reducer::step(state, read<Full>(address, from_.inner_stride, count));
            Out* const out = pointer_to<Out>(to + row * to_.stride) + first;
            if (write) math::store<Out, Full>(out, Reducer::finish(Reducer::merge(carry, state)), count, streaming_);
          }
          totals[vec] = state;
        });
      }
    }
  }

  Lines from_, to_;
  int threads_;
  int64_t width_, strips_, runs_;
  bool streaming_;
};

template <class Reducer, class In, class Out>
void scan_lines(const Lines& from, const Lines& to, const Where& where) {
  refuse_cpu_in_capture(where);
  simd::with_best_isa([&]<class Isa>(Isa) {
    if (from.inner == 1) return Scanner<Reducer, In, Out, Isa, true>(from, to).scan(where);
    Scanner<Reducer, In, Out, Isa, false>(from, to).scan(where);
  });
  ++counters.kernels;
}

}  // namespace weft::detail::host
#endif
