// Runs a statement's external ops, and finds where it can do without their buffers.
#pragma once

#include "weft/expr/external_op.hpp"
#include "weft/plan/program.hpp"

namespace weft::detail {

/// A statement that has written to an operand since the expression was built, if there is one.
std::optional<Where> find_operand_writer(const Program& program);

/// Throws if a statement has written to an operand since the expression was built.
void check_operands(const Program& program, const Where& where);

/// Whether a program, or an external op in it, reads this region of this storage.
bool reads(const Program& program, const Storage& storage, const Region& region);

bool reads(const ExternalOp& external_op, const Storage& storage, const Region& region);

/// The time before the first deferred check on which the operands of `program` depend, or `never`. That counts the
/// checks of eager functions whose results it reads, and with `counts_external_ops` those that its external ops will
/// make.
CheckTime get_unchecked_start(const Program& program, bool counts_external_ops = true);

/// Runs each external op once, into a buffer, and points its slots there. `results` must outlive the program.
void materialize(Program& program, std::vector<Source>& results, const Memory& memory, const Where& where);

/// Calls `try_shortcut` for an expression with the slots `sources`, and returns its result. It returns false at once if
/// the result of one of their external ops must be kept for another reader.
bool run_shortcut(std::span<const Source> sources, FunctionRef<bool()> try_shortcut);

/// Does the whole of `destination = e` in a better way than by buffers and a kernel, for some trees. `run` returns
/// whether it did, and `explain` whether it would for a new tensor.
template <class Tree>
struct Shortcut {
  static bool run(const auto& /*window*/, const auto& /*e*/, const Where&) { return false; }
  static bool explain(const auto& /*e*/, Cost&) { return false; }
};

/// An external op alone writes straight into a contiguous destination.
template <class T, class Tag, class C>
struct Shortcut<Node<Materialized<T, Tag>, C>> {
  template <class Window>
  static bool run(const Window& to, const auto& e, const Where& where) {
    const ExternalOp* external_op = writing<typename Window::value_type>(e, to.shape);
    if (external_op == nullptr || !to.is_contiguous() || reads(*external_op, *to.source.storage, to.region()))
      return false;
    external_op->run(to.source, e.sources[0].version == Source::live, where);
    to.source.storage->record_write(to.region(), where);
    return true;
  }

  template <class E>
  static bool explain(const E& e, Cost& cost) {
    const ExternalOp* external_op = writing<typename E::value_type>(e, e.sizes);
    if (external_op != nullptr) external_op->explain(cost);
    return external_op != nullptr;
  }

 private:
  /// The external op whose result is `e` in this shape, with elements `Out`; if any.
  template <class Out, class E>
  static const ExternalOp* writing(const E& e, Sizes shape) {
    const ExternalOp& external_op = external_op_of(e.sources[0]);
    if (external_op.get_result_bytes() == 0 || !is_whole_result(e.sources[0], shape, sizeof(T))) return nullptr;
    return std::same_as<Out, T>                        ? &external_op
           : std::same_as<Out, typename E::value_type> ? external_op.rounded()
                                                       : nullptr;
  }
};

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/plan/impl/materialize.hpp"
#endif
