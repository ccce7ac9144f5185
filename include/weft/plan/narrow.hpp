// Restricts each reduction to the rows that are read, so that a view of its result costs no more than those rows.
#pragma once

#include <algorithm>
#include <forward_list>
#include <numeric>
#include <optional>

#include "weft/plan/link.hpp"

namespace weft::detail {

/// Whether the slot `use` reads fewer elements of a reduction than its result has.
inline bool is_partly_read(const Program& program, int use) {
  const SlotInfo& info = program.slots[use];
  if (!reads_result(info.role) || info.scope < 0 || program.moves(use)) return false;
  const Sizes reader = program.space(info.scope);
  int64_t count = 1;
  for (int axis = 0; axis < std::ssize(reader); ++axis) {
    if (program.layout(use).strides[axis] != 0 || reader[axis] == 0) count *= reader[axis];
  }
  return count > 0 && count < program.result(info.target).second;
}

/// A program whose partly read reductions are narrowed. It copies the tables only if there are any.
class NarrowedProgram {
 public:
  explicit NarrowedProgram(const Program& original) : program_(original) {
    for (int slot = 0; slot < original.size(); ++slot) {
      if (is_partly_read(original, slot)) {
        narrow_all();
        break;
      }
    }
  }
  NarrowedProgram(const NarrowedProgram&) = delete;
  NarrowedProgram& operator=(const NarrowedProgram&) = delete;

  [[nodiscard]] const Program& get_program() const { return program_; }

 private:
  /// The rows of a reduction that are read: `first`, plus `steps[k]` for each index below `sizes[k]` on its new axis k.
  struct Rows {
    PerAxis first{}, sizes{};
    std::array<PerAxis, max_rank> steps{};

    bool operator==(const Rows&) const = default;
  };

  /// Goes from the outermost reductions inwards, as narrowing one narrows its view of those inside it.
  WEFT_COLD void narrow_all() {
    buffers_.adopt(program_);
    int top_level = 0;
    for (const SlotInfo& info : program_.slots) top_level = std::max(top_level, info.level);
    for (int level = top_level; level > 0; --level) {
      const std::vector<int> uses = find_uses();
      for (int slot = 0; slot < program_.size(); ++slot) {
        if (program_.slots[slot].role == Role::reduction && program_.slots[slot].level == level) narrow(slot, uses);
      }
    }
  }

  /// The slots that read reductions, in the scopes that the outputs need.
  [[nodiscard]] std::vector<int> find_uses() const {
    std::vector<int> scopes, uses;
    for (int slot = 0; slot <= program_.last_output; ++slot) {
      if (program_.slots[slot].role == Role::output) scopes.push_back(slot);
    }
    for (std::size_t i = 0; i < scopes.size(); ++i) {  // NOLINT(modernize-loop-convert): the vector grows
      program_.for_each_read(scopes[i], [&](int slot) {
        const SlotInfo& info = program_.slots[slot];
        if (reads_result(info.role)) uses.push_back(slot);
        if (info.target >= 0 && std::ranges::count(scopes, info.target) == 0) scopes.push_back(info.target);
      });
    }
    return uses;
  }

  /// Nothing, unless the rows that are read are some of all, and an affine function of the reader's coordinates.
  [[nodiscard]] WEFT_COLD std::optional<Rows> find_rows(int use) const {
    if (!is_partly_read(program_, use)) return std::nullopt;
    const int reduction = program_.slots[use].target, rank = program_.slots[reduction].rank;
    const Layout& layout = program_.layout(use);
    const Sizes space = program_.space(reduction);
    const Sizes reader = program_.space(program_.slots[use].scope);
    const std::pair<PerAxis, int64_t> result = program_.result(reduction);
    const auto is_row = [&](int64_t index) { return index >= 0 && index < result.second; };
    const auto get_coordinate = [&](int64_t index, int axis) {
      return program_.reduces(reduction, axis) ? 0 : index / result.first[axis] % space[axis];
    };
    if (!is_row(layout.origin)) return std::nullopt;

    Rows rows;
    for (int axis = 0; axis < rank; ++axis) {
      rows.first[axis] = get_coordinate(layout.origin, axis);
      rows.sizes[axis] = program_.reduces(reduction, axis) ? space[axis] : 1;
      rows.steps[axis][axis] = program_.reduces(reduction, axis) ? 1 : 0;
    }
    PerAxis lowest = rows.first, highest = rows.first;
    for (int k = 0, new_axis = 0; k < std::ssize(reader); ++k) {
      if (layout.strides[k] == 0 || reader[k] == 1) continue;
      while (new_axis < rank && program_.reduces(reduction, new_axis)) ++new_axis;
      const int64_t second = layout.origin + layout.strides[k];
      if (new_axis == rank || !is_row(second)) return std::nullopt;
      for (int axis = 0; axis < rank; ++axis) {
        const int64_t step = rows.steps[new_axis][axis] = get_coordinate(second, axis) - rows.first[axis];
        (step < 0 ? lowest : highest)[axis] += step * (reader[k] - 1);
        if (step != 0 && (lowest[axis] < 0 || highest[axis] >= space[axis])) return std::nullopt;
      }
      rows.sizes[new_axis++] = reader[k];
    }
    return rows;
  }

  /// Replaces a reduction's kept axes by those of its readers, if they all read the same rows.
  void narrow(int reduction, std::span<const int> all_uses) {
    std::vector<int> uses;
    std::optional<Rows> rows;
    for (const int use : all_uses) {
      if (program_.slots[use].target != reduction) continue;
      const auto read = find_rows(use);
      if (!read || (rows && rows != read)) return;
      rows = read;
      uses.push_back(use);
    }
    if (!rows) return;

    std::vector<std::pair<int, int>> copies;
    restrict_reads(reduction, *rows, copies);
    std::copy_n(rows->sizes.begin(), program_.slots[reduction].rank, program_.words + program_.slots[reduction].word);
    for (const int use : uses) {
      const Sizes reader = program_.space(program_.slots[use].scope);
      Layout& layout = edit_layout(use);
      layout.origin = 0;
      int64_t row_count = 1;
      for (int k = 0; k < std::ssize(reader); ++k) {
        const bool varies = layout.strides[k] != 0 && reader[k] != 1;
        layout.strides[k] = varies ? std::exchange(row_count, row_count * reader[k]) : 0;
      }
    }
  }

  /// Other scopes may read the same shared element-wise nodes, so those are copied. `copies` pairs each with its copy.
  void restrict_reads(int scope, const Rows& rows, std::vector<std::pair<int, int>>& copies) {
    program_.for_each_read(scope, [&](int slot) {
      if (program_.slots[slot].role != Role::shared) {
        Layout& layout = edit_layout(slot);
        const auto get_offset = [old_strides = layout.strides](const PerAxis& coordinates) {
          return std::inner_product(coordinates.begin(), coordinates.end(), old_strides.begin(), int64_t{0});
        };
        layout.origin += get_offset(rows.first);
        std::ranges::transform(rows.steps, layout.strides.begin(), get_offset);
        return;
      }
      const int original = program_.slots[slot].target;
      const auto index =
          static_cast<std::size_t>(std::ranges::find(copies, original, &std::pair<int, int>::first) - copies.begin());
      if (index == copies.size()) {
        const int copy = buffers_.append_copy(program_, original);
        copies.emplace_back(original, copy);
        std::ranges::replace_copy(rows.sizes, edit_layout(copy).strides.begin(), 0, 1);
        restrict_reads(copy, rows, copies);
      }
      buffers_.slots[slot].target = copies[index].second;
    });
  }

  Layout& edit_layout(int slot) {
    edited_.push_front(*program_.sources[slot]);
    program_.sources[slot] = &edited_.front();
    return edited_.front().layout;
  }

  Program program_;
  ProgramBuffers buffers_;
  std::forward_list<Source> edited_;
};

}  // namespace weft::detail
