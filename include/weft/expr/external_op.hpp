// Work that does not go element by element, such as a scan or a matrix product. It runs first, and is then a leaf.
#pragma once

#include "weft/expr/expr.hpp"

namespace weft::detail {

struct Program;

/// What evaluating an expression takes, for `explain`.
struct Cost {
  int kernels = 0;
  int temporaries = 0;
  int64_t temporary_bytes = 0;
  std::string steps;

  void add_kernel(const std::string& description);
  void add_temporary(int64_t bytes) { temporaries += bytes > 0, temporary_bytes += bytes; }
};

/// A materialised slot owns one. The slot's origin is an offset into the result until a statement has run the op.
class ExternalOp : public Attachment {
 public:
  explicit ExternalOp(int64_t result_bytes) : Attachment(Role::leaf), result_bytes_(result_bytes) {}

  [[nodiscard]] int64_t get_result_bytes() const { return result_bytes_; }

  /// Writes the contiguous result at `result`'s origin, which no operand overlaps. It is never called for an empty
  /// result. If `live`, the operands' current values are read; else stale ones are refused.
  virtual void run(const Source& result, bool live, const Where& where) const = 0;

  /// Calls `visit` with the program that would evaluate each operand.
  virtual void visit_operands(FunctionRef<void(const Program&)> visit) const = 0;

  virtual void explain(Cost& cost) const = 0;

  /// A 16-bit expression's result is kept in `float`, so that the statement around it rounds only once. This is the
  /// same work with a 16-bit result, if there is such an external op.
  [[nodiscard]] virtual const ExternalOp* rounded() const { return nullptr; }

  ConditionalCopy conditional_copy = nullptr;  ///< for its operands; see tensor/unchecked.hpp
  bool has_nested_ops = false;                 ///< whether an operand contains an external op

 private:
  int64_t result_bytes_;
};

/// The external op of a slot, or null.
inline const ExternalOp* find_external_op(const Source& source) {
  const bool has_op = source.attachment && source.attachment->role == Role::leaf;
  return has_op ? static_cast<const ExternalOp*>(source.attachment.get()) : nullptr;
}

inline const ExternalOp& external_op_of(const Source& source) {
  return static_cast<const ExternalOp&>(*source.attachment);
}

/// The result of `external_op`, which this takes over, as an expression.
template <class Device, class T, class Extents, class Tag>
auto make_materialized(ExternalOp* external_op, const Shape<Extents::size>& shape, ConditionalCopy copy,
                       bool has_nested_ops) {
  external_op->conditional_copy = copy;
  external_op->has_nested_ops = has_nested_ops;
  auto result = blank<Device, T, Extents, Node<Materialized<Computed<T>, Tag>, Computed<T>>>();
  result.sizes = shape;
  result.sources[0] = {
      {}, 0, Layout::contiguous(shape, sizeof(Computed<T>)).stretchable(shape), Ref<Attachment>(external_op)};
  return result;
}

/// Whether a materialised leaf, seen in `shape`, is its external op's whole result in order.
bool is_whole_result(const Source& source, Sizes shape, int64_t element_bytes);

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/expr/impl/external_op.hpp"
#endif
