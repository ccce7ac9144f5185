// One thread's share of a fusion group: it points the kernels at tiles, and holds their buffers and states.
#pragma once

#include "weft/cpu/isa.hpp"
#include "weft/cpu/tile.hpp"
#include "weft/cpu/tiling.hpp"

namespace weft::detail::host {

/// The most tiles of shared element-wise nodes that are kept from one pass over a row to the next. More would leave the
/// L2 cache before they are read again.
inline constexpr int64_t max_kept_tiles = 16;

/// A thread's state for one slot.
struct Local {
  std::byte* buffer;      ///< a gathered operand, an output to scatter, or a reduction's finished values
  int64_t states;         ///< where a reduction's states start, within a set of states
  int64_t buffer_key[3];  ///< the origin, rows and columns of what `buffer` holds
  int64_t* tile_ids;      ///< for a shared element-wise node, 1 + the flat index of each tile that `buffer` holds
  bool is_one_row;        ///< and whether all of a tile's rows are equal, so that only the first is there
};

/// What the threads of a fusion group have in common.
struct Job {
  const LoopNest& loops;  // NOLINT(*-avoid-const-or-ref-data-members)
  Tiling tiling;
  Kernels kernels;
  bool streaming;
  bool validation;
};

/// A bump allocator of cache-line-aligned ranges of one block. With no block, it only computes the size.
struct Arena {
  int64_t base = 0;
  int64_t used = 0;

  template <class T = std::byte>
  T* take(int64_t count) {
    return pointer_to<T>(base +
                         std::exchange(used, (used + count * static_cast<int64_t>(sizeof(T)) + 63) & ~int64_t{63}));
  }
};

class alignas(64) Worker {
 public:
  /// Takes its memory from `arena`.
  WEFT_OUTLINE Worker(const Job& job, Arena& arena) : job_(&job), loops_(&job.loops) {
    const int slots = loops_->program.size();
    const int64_t rows = job.tiling.outer.block_size;
    cursors_ = arena.take<Cursor>(slots);
    locals_ = arena.take<Local>(slots);
    const int64_t joined = job.tiling.joined;
    int64_t joined_bytes = 0;
    if (job.tiling.revisits && job.tiling.inner.blocks * job.tiling.definition_count <= max_kept_tiles)
      kept_tile_count_ = job.tiling.inner.blocks;
    Arena states, column_states;
    for (int slot = 0; slot < slots; ++slot) {
      Local local{nullptr, states.used, {}, nullptr, false};
      const int bytes = loops_->program.slots[slot].bytes;
      if (loops_->accesses[slot].reduces()) {
        const SlotKernels& slot_kernels = get_kernels(slot);
        states.take(ceil_div(rows, slot_kernels.lanes) * slot_kernels.state_bytes);
        local.buffer = arena.take((rows * joined + slot_kernels.lanes) * bytes);
        if (joined > 1)
          joined_bytes = std::max(joined_bytes, (rows * joined / slot_kernels.lanes + 1) * slot_kernels.state_bytes);
      } else if (loops_->accesses[slot].use == Use::reduce_columns) {
        local.states = column_states.used;
        const int64_t state_bytes =
            ceil_div(loops_->inner.numel, get_kernels(slot).lanes) * get_kernels(slot).state_bytes;
        column_states.take(state_bytes);
        local.buffer = arena.take(std::max(state_bytes, (loops_->inner.numel + most_lanes) * bytes));
      } else if (loops_->accesses[slot].use == Use::define) {
        const int64_t tile_count = loops_->accesses[slot].per_row ? 1 : kept_tile_count_;
        local.buffer = arena.take(tile_count * get_tile_bytes(slot));
        local.tile_ids = arena.take<int64_t>(tile_count);
        if (arena.base != 0) std::fill_n(local.tile_ids, tile_count, 0);
      } else if (loops_->accesses[slot].canonical == slot && job.tiling.needs_buffer(*loops_, slot)) {
        const bool repeats = joined > 1 && job.tiling.steps(loops_->accesses[slot]).first == 0;
        local.buffer = arena.take((repeats ? joined * longest_joined_row : rows * job.tiling.inner.block_size) * bytes);
      }
      if (arena.base == 0) continue;
      locals_[slot] = local;
      cursors_[slot] = {};
    }
    for (std::byte*& half : joined_states_) half = arena.take(joined_bytes);
    set_bytes_ = states.used;
    column_set_bytes_ = column_states.used;
    sets_ =
        arena.take(set_bytes_ * (1 + static_cast<int>(std::bit_width(static_cast<uint64_t>(job.tiling.inner.blocks)))));
    values_ = locals_;
  }

  /// The size of a set of states: those of every reduction, for one block of rows.
  [[nodiscard]] int64_t set_bytes() const { return set_bytes_; }
  [[nodiscard]] int64_t get_column_set_bytes() const { return column_set_bytes_; }
  [[nodiscard]] Fault fault() const { return fault_; }

  void select_rows(int64_t group) { rows_ = job_->tiling.outer.block(group); }

  /// Reads reductions' values from another worker that is on the same rows.
  void share_results(const Worker& first_worker) { values_ = first_worker.locals_; }

  /// Every pass over one block of rows, which stay in cache between passes. Its columns are merged into `column_set`,
  /// which has no states yet if the block `is_first`.
  WEFT_OUTLINE void run_group(int64_t group, std::byte* column_set = nullptr, bool is_first = false) {
    select_rows(group);
    for (unsigned levels = loops_->levels; levels != 0; levels &= levels - 1) {
      const int level = std::countr_zero(levels);
      reduce(level, 0, job_->tiling.inner.blocks, sets_, sets_ + set_bytes_);
      finish(level, sets_);
    }
    if (column_set != nullptr) reduce_columns(column_set, is_first);
    write_elements(0, job_->tiling.inner.blocks);
    write_rows();
  }

  void merge_columns(std::byte* set, std::byte* other) {
    each_column_reduction([&](int slot, const SlotKernels& slot_kernels) {
      slot_kernels.merge(tile(slot, 1, loops_->inner.numel, set + locals_[slot].states, other + locals_[slot].states));
    });
  }

  void finish_columns(std::byte* set) {
    each_column_reduction([&](int slot, const SlotKernels& slot_kernels) {
      slot_kernels.finish(tile(slot, 1, loops_->inner.numel, set + locals_[slot].states, locals_[slot].buffer));
      std::memcpy(pointer_to(loops_->accesses[slot].origin), locals_[slot].buffer,
                  loops_->inner.numel * loops_->program.slots[slot].bytes);
    });
  }

  void reduce(int level, int64_t begin, int64_t end, std::byte* set) { reduce(level, begin, end, set, sets_); }

  WEFT_OUTLINE void merge(int level, std::byte* set, std::byte* other) {
    each_reduction(level, [&](int slot, const SlotKernels& slot_kernels) {
      slot_kernels.merge(tile(slot, 1, rows_.size, set + locals_[slot].states, other + locals_[slot].states));
    });
  }

  WEFT_OUTLINE void finish(int level, std::byte* set) {
    if (auto* carried = pointer_to<std::byte>(loops_->carried_state.address)) {
      if (loops_->carried_state.is_valid) merge(level, set, carried);
      std::memcpy(carried, set, set_bytes_);
    }
    each_reduction(level, [&](int slot, const SlotKernels& slot_kernels) {
      slot_kernels.finish(tile(slot, 1, rows_.size, set + locals_[slot].states, locals_[slot].buffer));
      const int bytes = loops_->program.slots[slot].bytes;
      for (int64_t done = rows_.size * bytes; done < job_->tiling.joined * rows_.size * bytes; done *= 2)
        std::memcpy(locals_[slot].buffer + done, locals_[slot].buffer, done);
      if (loops_->accesses[slot].use != Use::store) return;
      slot_kernels.copy({get_cursor(slot, Block{}), {address_of(locals_[slot].buffer), 0, bytes}, 1, rows_.size});
    });
  }

  void write_elements(int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end && loops_->writes_elements; ++i) write(false, job_->tiling.inner.block(i));
    if (job_->streaming) simd::finish_streaming();
  }

  void write_rows() {
    if (loops_->writes_rows) write(true, Block{{}, 1});
  }

 private:
  [[nodiscard]] const SlotKernels& get_kernels(int slot) const {
    return job_->kernels.kernel_table[loops_->program.slots[slot].prototype];
  }

  [[nodiscard]] int64_t get_tile_bytes(int definition) const {
    const int64_t columns = loops_->accesses[definition].per_row ? 1 : job_->tiling.inner.block_size;
    return job_->tiling.outer.block_size * columns * loops_->program.slots[definition].bytes;
  }

  void each_column_reduction(auto visit) const {
    for (int slot = 0; slot < loops_->program.size(); ++slot) {
      if (loops_->accesses[slot].use == Use::reduce_columns) visit(slot, get_kernels(slot));
    }
  }

  WEFT_OUTLINE void reduce_columns(std::byte* set, bool is_first) {
    for (int64_t index = 0; index < job_->tiling.inner.blocks; ++index) {
      const Block block = job_->tiling.inner.block(index);
      each_column_reduction([&](int slot, const SlotKernels& slot_kernels) {
        set_cursors(slot, block, job_->tiling.extent(rows_, block, false));
        std::byte* totals = set + locals_[slot].states + block.start[0] / slot_kernels.lanes * slot_kernels.state_bytes;
        slot_kernels.across(tile(slot, rows_.size, block.size, is_first ? totals : locals_[slot].buffer, nullptr));
        if (!is_first) slot_kernels.merge(tile(slot, 1, block.size, totals, locals_[slot].buffer));
      });
    }
  }

  void each_reduction(int level, auto f) const {
    for (int slot = 0; slot < loops_->program.size(); ++slot) {
      if (loops_->accesses[slot].reduces() && loops_->program.slots[slot].level == level) f(slot, get_kernels(slot));
    }
  }

  /// Reduces a range of tiles pairwise, so that rounding error grows with the logarithm of their number.
  WEFT_OUTLINE void reduce(int level, int64_t begin, int64_t end, std::byte* set, std::byte* spare) {
    if (end - begin > 1) {
      const int64_t middle = std::midpoint(begin, end);
      reduce(level, begin, middle, set, spare);
      reduce(level, middle, end, spare, spare + set_bytes_);
      return merge(level, set, spare);
    }
    const Block block = job_->tiling.inner.block(begin);
    const bool along = job_->tiling.along;
    const Extent extent = job_->tiling.extent(rows_, block, false);
    each_reduction(level, [&](int slot, const SlotKernels& slot_kernels) {
      set_cursors(slot, block, extent);
      Tile work = tile(slot, extent.joined_rows(), extent.joined_columns(), set + locals_[slot].states, nullptr);
      if (extent.joined > 1)
        reduce_joined(slot_kernels, work);
      else
        (along ? slot_kernels.along : slot_kernels.across)(work);
    });
  }

  /// Joined rows leave several states for each column, which are then merged by halves.
  WEFT_OUTLINE void reduce_joined(const SlotKernels& slot_kernels, Tile work) {
    std::byte* result = std::exchange(work.states, joined_states_[0]);
    work.other = joined_states_[1];
    slot_kernels.across(work);
    while (work.columns > rows_.size) {
      work.columns /= 2;
      slot_kernels.split(work);
      slot_kernels.merge(work);
    }
    std::memcpy(result, work.states, ceil_div(rows_.size, slot_kernels.lanes) * slot_kernels.state_bytes);
  }

  WEFT_OUTLINE void write(bool per_row, const Block& block) {
    const Program& program = loops_->program;
    const Extent extent = job_->tiling.extent(rows_, block, per_row);
    bool scatters = false;
    for (int slot = 0; slot < program.size(); ++slot) {
      if (program.slots[slot].role != Role::output) continue;
      cursors_[slot] = {};
      if (loops_->accesses[slot].use != Use::write || loops_->accesses[slot].per_row != per_row) continue;
      set_cursors(slot, block, extent);
      cursors_[slot] = locals_[slot].buffer ? in_buffer(slot, extent.columns) : get_cursor(slot, block);
      cursors_[slot].row *= extent.joined;
      scatters |= locals_[slot].buffer != nullptr;
    }
    job_->kernels.write({cursors_, program.words, extent.joined_rows(), extent.joined_columns(), nullptr, nullptr,
                         &fault_, 0, job_->streaming && !scatters, job_->validation});
    for (int slot = 0; slot < program.size() && scatters && !job_->validation; ++slot) {
      if (program.slots[slot].role == Role::output && cursors_[slot].origin != 0 && locals_[slot].buffer) {
        get_kernels(slot).copy({get_cursor(slot, block), in_buffer(slot, extent.columns), extent.rows, extent.columns});
      }
    }
  }

  /// Sets the cursors that a scope reads.
  WEFT_OUTLINE void set_cursors(int scope, const Block& block, const Extent& extent) {
    const Program& program = loops_->program;
    for (int slot = program.slots[scope].first; slot < scope; ++slot) {
      const Access& access = loops_->accesses[slot];
      if (program.slots[slot].scope != scope || access.use == Use::none) continue;
      if (access.use == Use::read) {
        cursors_[slot] = locals_[access.canonical].buffer ? gather(access.canonical, block, extent.rows, extent.columns)
                                                          : get_cursor(slot, block);
        cursors_[slot].row *= extent.joined;
      } else if (program.slots[slot].role == Role::shared && !loops_->accesses[access.canonical].per_row) {
        cursors_[slot] = define(access.canonical, block, extent);
      } else {
        const Block row{{}, 1};
        const int64_t values = program.slots[slot].role == Role::shared
                                   ? define(access.canonical, row, job_->tiling.extent(rows_, row, true)).origin
                                   : address_of(values_[access.canonical].buffer);
        const int bytes = program.slots[slot].bytes;
        cursors_[slot] = job_->tiling.along && !access.per_row ? Cursor{values, bytes, 0} : Cursor{values, 0, bytes};
      }
    }
  }

  /// Computes a tile of a shared element-wise node, unless its buffer has it.
  WEFT_OUTLINE Cursor define(int slot, const Block& block, const Extent& extent) {
    Local& local = locals_[slot];
    const int64_t entry = block.index % kept_tile_count_;
    const int64_t id = 1 + rows_.index * job_->tiling.inner.blocks + block.index;
    Cursor& cursor = cursors_[slot] = in_buffer(slot, extent.joined_columns());
    cursor.origin += entry * get_tile_bytes(slot);
    if (std::exchange(local.tile_ids[entry], id) != id) {
      set_cursors(slot, block, extent);
      local.is_one_row = true;
      loops_->program.for_each_read(slot, [&](int read) { local.is_one_row &= cursors_[read].row == 0; });
      get_kernels(slot).define(
          tile(slot, local.is_one_row ? 1 : extent.joined_rows(), extent.joined_columns(), nullptr, nullptr));
    }
    if (local.is_one_row) cursor.row = 0;
    return cursor;
  }

  /// Where a slot's part of a tile lies in its own memory.
  [[nodiscard]] Cursor get_cursor(int slot, const Block& block) const {
    const Access& access = loops_->accesses[slot];
    int64_t origin = access.origin;
    for (int axis = 0; axis < loops_->outer.rank; ++axis) origin += rows_.start[axis] * access.outer[axis];
    for (int axis = 0; axis < loops_->inner.rank; ++axis) origin += block.start[axis] * access.inner[axis];
    const auto [row, column] = job_->tiling.steps(access);
    return {origin, row, column, job_->tiling.ahead(access)};
  }

  [[nodiscard]] Cursor in_buffer(int slot, int64_t columns) const {
    const int bytes = loops_->program.slots[slot].bytes;
    return {address_of(locals_[slot].buffer), columns * bytes, bytes};
  }

  /// Copies an operand's part of a tile to its buffer, unless an earlier pass or an equal operand has.
  WEFT_OUTLINE Cursor gather(int slot, const Block& block, int64_t rows, int64_t columns) {
    const Cursor from = get_cursor(slot, block);
    Cursor to = in_buffer(slot, columns);
    if (from.row == 0) rows = std::min(rows, job_->tiling.joined);
    int64_t* buffer_key = locals_[slot].buffer_key;
    if (buffer_key[0] != from.origin || buffer_key[1] != rows || buffer_key[2] != columns) {
      const SlotInfo& info = loops_->program.slots[slot];
      if (info.role == Role::generated) {
        get_kernels(slot).generate({&from, loops_->program.words + info.word, rows, columns, nullptr,
                                    locals_[slot].buffer, nullptr, slot, false, false});
      } else {
        get_kernels(slot).copy({to, from, rows, columns});
      }
      buffer_key[0] = from.origin, buffer_key[1] = rows, buffer_key[2] = columns;
    }
    if (from.row == 0) to.row = 0;
    return to;
  }

  Tile tile(int reduction, int64_t rows, int64_t columns, std::byte* states, std::byte* other) {
    const SlotInfo& info = loops_->program.slots[reduction];
    return {cursors_ + info.first,
            loops_->program.words + info.word,
            rows,
            columns,
            states,
            other,
            &fault_,
            info.first,
            false,
            false};
  }

  const Job* job_;
  const LoopNest* loops_;
  Cursor* cursors_;
  Local* locals_;
  const Local* values_;
  std::byte* sets_;
  std::byte* joined_states_[2];
  int64_t kept_tile_count_ = 1;
  int64_t set_bytes_, column_set_bytes_;
  Block rows_{};
  Fault fault_;
};

}  // namespace weft::detail::host
