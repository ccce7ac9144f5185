// The GPU's scan kernel, which reads and writes each element once.
//
// It sees its operand as one matrix of (outer * length) rows and `inner` columns, scanned downwards and restarted every
// `length` rows. A block copies a tile to shared memory, where each thread scans a run of one column. So
// memory is read in whole cache lines, whatever the length and the number of columns.
//
// Tiles that share a line publish their totals in a tree: the last of a few siblings publishes their joint total a
// level up. A tile's carry reduces its earlier siblings at each level, so the merge order never depends on timing.
#pragma once

#include "weft/cuda/kernels/combine.hpp"
#include "weft/scan/job.hpp"
#include "weft/scan/lines.hpp"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a tile fit 32 bits
namespace weft::detail::cuda {

template <class Reducer, class In, class Out>
class TileScan {
  using Value = Computed<Out>;
  using State = math::StateOf<Reducer, Value>;
  using PublishedState = States<Reducer, Value, 1>;

 public:
  static constexpr int resident = 4;

  /// Tiles are `strip` columns wide, unless the matrix is not much wider or whole lines fit wider ones.
  TileScan(const Lines& from, const Lines& to, int strip) : rows_(from.outer * from.length), columns_(from.inner) {
    width_ = columns_ <= widest_chained ? static_cast<int>(columns_) : strip;
    while (width_ < columns_ && usual_block / (2 * width_) * run_length >= from.length) width_ *= 2;
    width_magic_ = static_cast<unsigned>(ceil_div(int64_t{1} << 31, width_));
    line_threads_ = usual_block / width_;
    const int capacity = line_threads_ * run_length;
    // Whole lines if they fit, and a count of them that keeps tiles aligned if that wastes little.
    constexpr int aligned = sizeof(uint4) / std::min(sizeof(In), sizeof(Out));
    const int64_t unit = from.length <= capacity ? from.length : 1;
    const int64_t units = capacity / unit;
    height_ = Divisor::of(unit * (units >= 4 * aligned ? units - units % aligned : units));
    length_ = Divisor::of(from.length);
    strips_ = Divisor::of(ceil_div(columns_, width_));
    bands_ = ceil_div(rows_, height_.value);
    if (from.length > capacity) radix_bits_ = std::bit_width(std::min<unsigned>(line_threads_, most_siblings)) - 1;
    from_ = side_of(from, sizeof(In));
    to_ = side_of(to, sizeof(Out));
  }

  [[nodiscard]] int64_t blocks() const { return bands_ * strips_.value; }

  /// 0 if no tiles share a line.
  [[nodiscard]] int64_t partial_bytes() const {
    const int64_t nodes = radix_bits_ == 0 ? 0 : bands_ + bands_ / ((1 << radix_bits_) - 1);
    return nodes * strips_.value * width_ * PublishedState::words * int64_t{sizeof(uint64_t)};
  }

  uint64_t* partial_buffer = nullptr;
  unsigned epoch = 0;

  __device__ WEFT_INLINE void run() const {
    __shared__ uint4 staged[staged_bytes / sizeof(uint4)];
    Tile tile;
    tile.band = strips_.quotient(blockIdx.x);
    tile.top = tile.band * height_.value;
    tile.left = (blockIdx.x - tile.band * strips_.value) * width_;
    tile.rows = static_cast<int>(lesser(height_.value, rows_ - tile.top));
    tile.columns = static_cast<int>(lesser<int64_t>(width_, columns_ - tile.left));
    transfer<true>(from_, tile, reinterpret_cast<In*>(staged));
    __syncthreads();

    const int line_thread = row_of(thread_in_block());
    const int column = thread_in_block() - line_thread * width_;
    const int first = line_thread * run_length;
    const int count = column < tile.columns ? lesser(run_length, tile.rows - first) : 0;
    const int64_t position = position_of(tile.top + first);
    // How many of the run's elements go on with a line that began before it.
    const int head = position == 0 ? 0 : static_cast<int>(lesser<int64_t>(length_.value - position, run_length));
    const int period = static_cast<int>(lesser<int64_t>(length_.value, run_length));

    // Every thread reads a whole run, with no branch, and ignores what lies outside the tile.
    const int offset = count > 0 ? first * width_ + column : 0;
    State states[run_length];
    State state = identity();
    int restart = head;
    WEFT_UNROLL
    for (int i = 0; i < run_length; ++i) {
      const auto x = static_cast<Computed<In>>(reinterpret_cast<In*>(staged)[offset + i * width_]);
      states[i] = Reducer::step(i == restart ? identity() : state, static_cast<Value>(x));
      restart += i == restart ? period : 0;
      state = i < count ? states[i] : state;
    }

    const int last = lesser(first + run_length, tile.rows) - 1;
    const int64_t line_start = last - position_of(tile.top + last);
    const State* partials = scan_line_threads(
        state, line_thread, line_start < 0 ? 0 : static_cast<int>(line_start) / run_length, line_threads_);
    State carry = line_thread == 0 ? identity() : partials[thread_in_block() - width_];
    if (radix_bits_ > 0) {
      const State earlier = look_back(tile, line_thread, column, partials[(line_threads_ - 1) * width_ + column]);
      if (position > first) carry = Reducer::merge(earlier, carry);
    }

    WEFT_UNROLL
    for (int i = 0; i < run_length; ++i) {
      const State result = i < head ? Reducer::merge(carry, states[i]) : states[i];
      if (i < count) reinterpret_cast<Out*>(staged)[offset + i * width_] = static_cast<Out>(Reducer::finish(result));
    }
    __syncthreads();
    transfer<false>(to_, tile, reinterpret_cast<Out*>(staged));
  }

 private:
  /// Odd, so that a warp's threads all use different banks of shared memory. Its states take about 32 registers.
  static constexpr int run_length = 128 / sizeof(State) + 1;

  static constexpr int staged_bytes = usual_block * run_length * largest<sizeof(In), sizeof(Out)>;

  /// Each thread of a column reads one sibling's published total, so wider tiles would need a deep tree.
  static constexpr int widest_chained = 64;

  /// More would have a tile wait for the slowest of many.
  static constexpr unsigned most_siblings = 32;

  /// The operand or the result.
  struct Side {
    int64_t origin, row_stride, column_stride;
    int64_t jump;  ///< what the end of a line adds to `row_stride`
    bool regular;  ///< whether the elements that one thread copies are evenly spaced
    bool dense;    ///< whether a tile that starts and ends on multiples of 16 bytes is made of such pieces
  };

  struct Tile {
    int64_t band, top, left;
    int rows, columns;
  };

  [[nodiscard]] Side side_of(const Lines& lines, int64_t bytes) const {
    const int64_t jump = lines.outer_stride - lines.length * lines.stride;
    const bool unbroken = width_ == columns_ && lines.stride == columns_ * lines.inner_stride;
    const bool aligned = ((columns_ * bytes) | (width_ * bytes) | lines.stride) % 16 == 0;
    return {lines.origin,
            lines.stride,
            lines.inner_stride,
            jump,
            jump == 0 && (unbroken || usual_block % width_ == 0),
            lines.inner_stride == bytes && (unbroken || aligned)};
  }

  __device__ WEFT_INLINE static State identity() { return Reducer::template start<Value>(); }

  [[nodiscard]] __device__ WEFT_INLINE int row_of(int element) const {
    return static_cast<int>(__umulhi(2 * element, width_magic_));
  }

  [[nodiscard]] __device__ WEFT_INLINE int64_t position_of(int64_t row) const {
    return row - length_.quotient(row) * length_.value;
  }

  /// Copies a tile to shared memory, or from it. The result is contiguous, so it is always regular.
  template <bool Load, class T>
  __device__ WEFT_INLINE void transfer(const Side& side, const Tile& tile, T* staged) const {
    const int64_t corner = side.origin + tile.top * side.row_stride + tile.left * side.column_stride;
    if (Load && !side.regular)
      transfer_by<Load, T, false>(side, tile, corner, staged);
    else if (side.dense && (corner | tile.rows * width_ * int{sizeof(T)}) % 16 == 0)
      transfer_by<Load, uint4, true>(side, tile, corner, staged);
    else
      transfer_by<Load, T, true>(side, tile, corner, staged);
  }

  template <bool Load, class Unit, bool Regular, class T>
  __device__ WEFT_INLINE void transfer_by(const Side& side, const Tile& tile, int64_t corner, T* staged) const {
    constexpr int each = int{sizeof(Unit)} / int{sizeof(T)};  // NOLINT(bugprone-sizeof-expression)
    constexpr int step = usual_block * each;
    // All of a thread's 16-byte loads are in flight at once; smaller ones would need too many registers for that.
    constexpr int trips = !Load || !Regular ? 3 : sizeof(Unit) < sizeof(uint4) ? 2 : 1;
    constexpr int in_flight = (run_length - 1) / (each * trips) + 1;
    const auto column_of = [&](int element) { return element - row_of(element) * width_; };
    const auto offset_of = [&](int element) {
      const int64_t jumps = Regular ? 0 : length_.quotient(tile.top + row_of(element)) * side.jump;
      return row_of(element) * side.row_stride + column_of(element) * side.column_stride + jumps;
    };
    const int first = thread_in_block() * each;
    // A tile that is cut short has a width that divides the step, so each thread keeps to its columns.
    const int size = column_of(first) < tile.columns ? tile.rows * width_ : 0;
    const int64_t stride = offset_of(step);
    int64_t address = corner + offset_of(first);
#pragma unroll 1
    for (int start = first; start < size; start += in_flight * step) {
      Unit units[in_flight] = {};
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i, address += stride) {
        if (!Regular) address = corner + offset_of(start + i * step);
        if (start + i * step >= size) continue;
        if constexpr (Load)
          units[i] = element_at<const Unit>(address);
        else
          element_at<Unit>(address) = *reinterpret_cast<const Unit*>(staged + start + i * step);
      }
      WEFT_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        if (Load && start + i * step < size) *reinterpret_cast<Unit*>(staged + start + i * step) = units[i];
      }
    }
  }

  /// Returns, for each of a column's first `count` threads, the reduction of the values from thread `from` to itself.
  __device__ WEFT_INLINE const State* scan_line_threads(State value, int line_thread, int from, int count) const {
    __shared__ State partials[2][usual_block];
    int side = 0;
    __syncthreads();  // the last call's results may still be being read
    for (int distance = 1;; distance *= 2, side ^= 1) {
      partials[side][thread_in_block()] = value;
      __syncthreads();
      if (distance >= count) return partials[side];
      if (line_thread - distance >= from)
        value = Reducer::merge(partials[side][thread_in_block() - distance * width_], value);
    }
  }

  /// Publishes the `total` of the tile's last line, and returns the reduction of its first line over earlier tiles.
  /// Those have lower block numbers, so they are running or done.
  [[nodiscard]] __device__ WEFT_INLINE State look_back(const Tile& tile, int line_thread, int column,
                                                       State total) const {
    const int last_sibling = (1 << radix_bits_) - 1;
    const int bottom = tile.rows - 1;
    const bool one_line = position_of(tile.top + bottom) > bottom;
    int64_t level = 0;  // its first node
    int64_t node = tile.band;
    int64_t first_node = height_.quotient(tile.top - position_of(tile.top));  // that holds some of the first line
    const auto partial_record = [&](int64_t at) {
      return PartialRecord{
          partial_buffer + ((level + at) * strips_.value * width_ + tile.left + column) * PublishedState::words, 1,
          epoch};
    };
    State carry = identity();
    bool ends_node = true;
    for (int64_t nodes = bands_;; level += nodes, nodes >>= radix_bits_) {
      if (ends_node && line_thread == 0)
        PublishedState{{{one_line ? Reducer::merge(carry, total) : total}}}.publish(partial_record(node));
      const int siblings = static_cast<int>(lesser(node & last_sibling, node - first_node));
      if (siblings > 0) {
        PublishedState sibling;
        sibling.clear({});
        if (line_thread < siblings) sibling.merge_published({}, partial_record(node - siblings + line_thread), false);
        const State* partials = scan_line_threads(sibling.lanes[0], line_thread, 0, siblings);
        carry = Reducer::merge(partials[(siblings - 1) * width_ + column], carry);
      }
      ends_node &= (node & last_sibling) == last_sibling;
      node >>= radix_bits_, first_node >>= radix_bits_;
      if (!ends_node && node == first_node) return carry;
    }
  }

  Side from_, to_;
  int64_t rows_, columns_;
  int64_t bands_;  ///< rows of tiles
  Divisor length_, height_, strips_;
  int width_, line_threads_;
  unsigned width_magic_;
  int radix_bits_ = 0;
};

}  // namespace weft::detail::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
