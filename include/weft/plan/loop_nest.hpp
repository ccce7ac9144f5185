// Lays one fusion group out for an executor: its axes ordered by memory and merged, and each slot's strides over them.
#pragma once

#include "weft/core/axes.hpp"
#include "weft/plan/program.hpp"

namespace weft::detail {

class Plan;
struct Binding;

/// What a fusion group does with a slot.
enum class Use : char {
  none,
  read,            ///< a leaf, a position, or a result that an earlier fusion group stored
  write,           ///< an output
  share,           ///< a reference to the scope `canonical`, which this fusion group computes
  define,          ///< a shared element-wise node
  reduce_columns,  ///< a reduction over the outer axes, whose contiguous result is at `origin`
  reduce,          ///< a reduction that is computed here
  store,           ///< the same, whose result is written to memory
};

struct Access {
  Use use;
  bool per_row;   ///< an output or a shared node with one element for each row, or an operand of one
  int canonical;  ///< for a leaf, the first slot that reads the same elements; for a reference, the scope that it reads
  int64_t origin;
  PerAxis outer, inner;

  [[nodiscard]] bool reduces() const { return use >= Use::reduce; }
};

/// Rows shorter than this fill cache lines only in their own order, so a transposed operand does not change it.
inline constexpr int64_t short_row = 16;

/// The state of a one-row reduction that runs in several chunks; see plan/stream.hpp.
struct CarriedState {
  static constexpr int max_bytes = 2048;

  int64_t address = 0;    ///< where each chunk leaves the state, or 0
  bool is_valid = false;  ///< whether an earlier chunk has done so
};

/// A fusion group as rows (`outer`) of elements (`inner`). With reductions, the inner axes are the reduced ones;
/// without, the inner axis is the fastest in memory. Each group has at least one axis.
struct IterationSpace {
  Axes outer, inner;
  int dominant_slot = -1;     ///< the slot whose layout ordered the axes
  unsigned levels = 0;        ///< bit i: a reduction of level i is computed
  bool inner_fastest = true;  ///< whether neighbours in memory are in the same row
  int transposed_axis = -1;   ///< without reductions, the outer axis along which a transposed operand's neighbours lie
  bool writes_elements = false;
  bool writes_rows = false;
  bool reduces_columns = false;
  CarriedState carried_state;
};

class LoopNest : public IterationSpace {
 public:
  /// Covers the part `box` of the anchor's space. `accesses` has one entry for each slot.
  LoopNest(const Plan& plan, int fusion_group, const Box& box, std::span<Access> accesses);

  /// The same loop nest over other tables.
  LoopNest(const IterationSpace& nest, const Program& program, std::span<Access> accesses)
      : IterationSpace(nest), program(program), accesses(accesses) {}

  /// The shared element-wise nodes that this fusion group computes, in topological order.
  [[nodiscard]] std::vector<int> get_definitions() const;

  /// Whether a slot has elements in memory, or generated as if they were, that this fusion group touches.
  [[nodiscard]] bool in_memory(int slot) const {
    const Use use = accesses[slot].use;
    return use == Use::write || use == Use::store || (use == Use::read && program.slots[slot].role != Role::position);
  }

  [[nodiscard]] int64_t numel() const { return outer.numel * inner.numel; }

  /// Makes an axis the first of its group. Returns the size of the axes that it has overtaken.
  int64_t move_axis_first(bool of_outer, int axis);

  /// Puts the transposed axis beside the inner one, so that a tile holds both.
  void move_transposed_axis_first() {
    if (transposed_axis > 0) move_axis_first(true, std::exchange(transposed_axis, 0));
  }

  const Program& program;  // NOLINT(*-avoid-const-or-ref-data-members)
  std::span<Access> accesses;

 private:
  /// Fills in the accesses of a scope and its operands, with their strides over the anchor's space in `outer` for now.
  void bind(const Plan& plan, const Binding& binding);

  /// Drops each instance of a shared element-wise node that equals another over this fusion group's space.
  void merge_equal_instances();

  void find_per_row_definitions();

  [[nodiscard]] int first_with_same_elements(int leaf) const;

  using Order = std::array<int, max_rank>;

  /// The axes longer than 1, in the order of the operand that spans most of them. A tie goes to one in real memory that
  /// runs along the reduced axes, and then to an output.
  int sort_axes(Sizes space, unsigned reduced, Order& order);

  /// How far apart a slot's neighbours are on an axis; farthest if it is broadcast.
  [[nodiscard]] uint64_t distance(int slot, int axis) const;

  void arrange(Sizes space, unsigned reduced);

  /// The fastest outer axis of the first operand that is faster there than on the inner one, or -1.
  [[nodiscard]] int find_transposed_axis(const Order& outer_axes, int inner_axis) const;

  int rank_ = 0;  ///< of the anchor's space
};

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/plan/impl/loop_nest.hpp"
#endif
