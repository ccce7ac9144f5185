// The run-time graph of recorded statements, and the gradient buffers of its nodes.
#pragma once

#include <optional>

#include "weft/core/device.hpp"
#include "weft/expr/source.hpp"

namespace weft::detail {

class BackwardPass;
class GradientNode;

/// Whether this thread is inside a `NoGradScope`.
WEFT_PROCESS_WIDE inline constinit thread_local bool is_recording_paused = false;

/// The sizes of a space with one element. Sizes in autograd/ are last axis first, and padded with ones.
inline constexpr PerAxis unit_sizes{1, 1, 1, 1, 1, 1, 1, 1};

PerAxis pad_sizes(Sizes shape);
int64_t count_elements(const PerAxis& sizes);

/// Row-major for `sizes`, with a stride of 0 along each axis of size 1.
Layout make_dense_layout(const PerAxis& sizes, int64_t unit, int64_t origin = 0);

/// Gives each `live` operand of `sources` its current version, so that a later write to a saved value is detected.
void fix_versions(std::span<Source> sources);

/// Adds a node's gradient, or a part of it, to the gradients of `inputs`. It owns the values that this needs.
class Backward : public Counted {
 public:
  /// A statement that has overwritten one of those values, if there is one.
  [[nodiscard]] virtual std::optional<Where> find_writer() const = 0;

  virtual void run(const Ref<Storage>& gradient, BackwardPass& pass) = 0;

  std::vector<Ref<GradientNode>> inputs;
};

/// A value that has a gradient: a `Variable`, or an intermediate result that a statement cannot differentiate through.
class GradientNode final : public Attachment {
 public:
  GradientNode(const Memory& memory, int64_t element_count, int element_bytes, bool is_leaf, const Where& where);
  ~GradientNode() override;

  /// The node that the position of a `Track` owns. It is null if the position was made in a `NoGradScope`.
  static Ref<GradientNode> of(const Source& position) {
    return Ref(static_cast<GradientNode*>(position.attachment.get()));
  }

  /// The contiguous gradient, which starts as zeros. No other node shares it.
  const Ref<Storage>& get_gradient(const Where& where);

  const Memory* memory;
  int64_t element_count;
  int element_bytes;
  bool is_leaf;
  bool is_parameter = false;  ///< whether it has been added to a `Parameters`
  uint64_t sequence_number;   ///< greater than that of each input
  Where recorded_at;          ///< its line is 0 if an operator recorded it
  std::optional<Where> consumed_at;
  std::vector<Ref<Backward>> backwards;

  Ref<Storage> gradient;    ///< null until something is added to it
  bool is_aliased = false;  ///< whether other nodes may share `gradient`, which must then not be written
};

/// The values of the `Variable`s that a checkpointed function reads besides its inputs. They must not change before it
/// runs again, so this stands beside its `Backward`.
class CaptureLog final : public Backward {
 public:
  /// `outer` is that of the checkpointed function that is calling this one, or null.
  explicit CaptureLog(CaptureLog* outer);

  /// Notes that the function reads `value`, unless it made `node` itself. Throws if `node` is not a leaf.
  void add(const GradientNode& node, const Source& value);

  /// Throws unless `replay` has read the same values.
  void check_replay(const CaptureLog& replay, const Where& where) const;

  [[nodiscard]] std::optional<Where> find_writer() const override;
  void run(const Ref<Storage>&, BackwardPass&) override {}

 private:
  CaptureLog* outer_;
  uint64_t last_older_node_;
  std::vector<Source> values_;
};

WEFT_PROCESS_WIDE inline constinit thread_local CaptureLog* current_capture_log = nullptr;

/// The elements of a node's gradient that one contribution is added to. The layout counts elements, and may repeat
/// them.
struct GradientTarget {
  Ref<GradientNode> node;
  Layout layout;
  PerAxis sizes;

  [[nodiscard]] bool is_injective() const;
  [[nodiscard]] Source locate_in(const Ref<Storage>& gradient) const;
};

/// The operands of `destination = previous + contribution`.
struct GradientWrite {
  Source destination, previous;
  bool is_first = false;  ///< whether `previous` is zero
  bool is_staged =
      false;  ///< whether `destination` is a contiguous temporary, which is still to be added to the target
};

/// One call of `backward`.
class BackwardPass {
 public:
  /// Runs and frees all that `root` depends on. It throws before any gradient changes if a saved value has been
  /// overwritten, or an earlier pass has freed it.
  static void run(const Ref<GradientNode>& root, Ref<Storage> seed, const Where& where);

  /// Prepares to add to `target`. The write is staged if the target repeats elements, or if `must_stage`.
  GradientWrite open(const GradientTarget& target, bool must_stage = false);

  /// Makes `gradient` that of the target's node, with no copy, if it is the node's first and covers it in order.
  static bool try_alias(const GradientTarget& target, const Ref<Storage>& gradient);

  Where where;  ///< of the statement that is being differentiated

 private:
  /// An element of zero, in any type, on the device of `memory`.
  Source get_zero(const Memory& memory);

  std::vector<std::pair<const Memory*, Ref<Storage>>> zeros_;
};

/// An axis along which a target's elements overlap, as those of `windows` do. Each slice of it overlaps less.
int find_overlapping_axis(const GradientTarget& target);

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/autograd/impl/graph.hpp"
#endif
