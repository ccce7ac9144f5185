// Running sums and products: lazy, and computed before the statement that uses them.
#pragma once

#include "weft/ops/reducers.hpp"
#include "weft/ops/views.hpp"
#include "weft/plan/explain.hpp"
#include "weft/scan/cpu.hpp"
#include "weft/tensor/unchecked.hpp"
#include "weft/tensor/view.hpp"

#ifdef __CUDACC__
#include "weft/scan/gpu.hpp"
#endif

namespace weft {
namespace detail {

template <class Build, class Reducer, int Axis, class E, class Out>
class Scan : public ExternalOp {
  using Device = E::device_type;
  using In = E::value_type;

 public:
  explicit Scan(E operand) : ExternalOp(operand.sizes.numel() * int64_t{sizeof(Out)}), operand_(std::move(operand)) {}

  void run(const Source& result, bool live, const Where& where) const override {
    const Trace trace(where);
    const E operand = live ? weft::live(operand_) : operand_;
    if constexpr (InMemory<E>) {
      if (const auto lines = lines_in_memory(operand, Axis)) {
        with_program(operand, [&](const Program& program) { check_operands(program, where); });
        return scan<In>(*lines, *operand.sources[0].storage, result, where);
      }
    }
    if constexpr (!AlwaysLines<E, Axis>) {
      Window<Device, E::rank, Staged> window{operand.sizes, {result.storage, 0, contiguous_at(result.layout.origin)}};
      if constexpr (!std::same_as<Staged, Out>) window = temporary<Device, Staged>(operand.sizes, where);
      const View<Device, E::rank, Staged> staged(window);
      initialize<Build>(staged, operand, where);
      scan<Staged>(Lines::contiguous(window.source.layout.origin, operand.sizes, Axis, sizeof(Staged)),
                   *window.source.storage, result, where);
    }
  }

  void visit_operands(FunctionRef<void(const Program&)> visit) const override { with_program(operand_, visit); }

  void explain(Cost& cost) const override {
    const int64_t numel = operand_.sizes.numel();
    const bool direct = lines_in_memory(operand_, Axis).has_value();
    const int64_t read = numel * static_cast<int64_t>(direct ? sizeof(In) : sizeof(Staged));
    if (!direct) add_cost(operand_, cost);
    if (!std::same_as<Staged, Out>) cost.add_temporary(read);
    cost.add_kernel(text("scan over ", counted(numel / operand_.sizes[Axis], "line", "lines"), " of ",
                         operand_.sizes[Axis], ": reads ", read, " bytes, writes ", get_result_bytes(), " bytes"));
  }

 private:
  /// What an operand that cannot be read where it lies is first evaluated as. That goes in the result's own memory,
  /// unless 16 bits would round it a second time.
  using Staged = std::conditional_t<InMemory<E>, Out, Computed<Out>>;

  [[nodiscard]] Layout contiguous_at(int64_t origin) const {
    return Layout::contiguous(operand_.sizes, sizeof(Out), origin);
  }

  template <class T>
  void scan([[maybe_unused]] const Lines& from, [[maybe_unused]] Storage& storage, const Source& result,
            [[maybe_unused]] const Where& where) const {
    [[maybe_unused]] const Lines to = Lines::contiguous(result.layout.origin, operand_.sizes, Axis, sizeof(Out));
    if constexpr (std::same_as<Device, cpu>) {
#ifndef __CUDA_ARCH__
      host::scan_lines<Reducer, T, Out>(from, to, where);
#endif
    } else {
#ifdef __CUDACC__
      cuda::use(storage, Intent::read, where);
      cuda::scan_lines<Build, Reducer, T, Out>(from, to, cuda::stream_for(*result.storage, Intent::write, where),
                                               where);
#endif
    }
  }

  E operand_;
};

template <class Build, class Reducer, int Axis, class E, class Half>
class HalfScan final : public Scan<Build, Reducer, Axis, E, float> {
 public:
  explicit HalfScan(const E& operand) : HalfScan::Scan(operand), rounded_(operand) {}

  [[nodiscard]] const ExternalOp* rounded() const override { return &rounded_; }

 private:
  Scan<Build, Reducer, Axis, E, Half> rounded_;
};

template <class Build, class Reducer, int Axis, class E>
auto scan(const E& e, const Where& where) {
  using Device = E::device_type;
  if constexpr (!HasAxes<E, Axis>) {
    return refuse_axes<E, Axis>();
  } else if constexpr (!builds<Device, Build>) {
    rule::compiled_by_nvcc<builds<Device, Build>>();
    return Invalid{};
  } else if constexpr (Differentiable<E>) {
    return track_scan(Reducer{}, std::integral_constant<int, axis_in<E, Axis>>{}, e.expr(), where);
  } else {
    using Operand = Plain<decltype(e.expr())>;
    using Out = Reducer::template Out<typename E::value_type>;
    using Work = std::conditional_t<HalfFloat<Out>, HalfScan<Build, Reducer, axis_in<E, Axis>, Operand, Out>,
                                    Scan<Build, Reducer, axis_in<E, Axis>, Operand, Out>>;
    e.expr().check(where);
    const auto shape = e.shape(where);
    return make_materialized<Device, Out, typename E::Extents, Reducer>(
        new Work(e.expr()), shape, find_conditional_copy<Build>(e), E::Tree::materializes);
  }
}

}  // namespace detail

/// The running sum along an axis, each element included in its own. Of `bool` and integers, `int64_t`.
template <int Axis, Expression E, class Build = detail::ThisBuild>
auto cumsum(const E& e, detail::Where where = detail::Where::current()) {
  return detail::scan<Build, detail::math::Sum<detail::math::Wide>, Axis>(e, where);
}

/// The running product along an axis.
template <int Axis, Expression E, class Build = detail::ThisBuild>
auto cumprod(const E& e, detail::Where where = detail::Where::current()) {
  return detail::scan<Build, detail::math::Product, Axis>(e, where);
}

}  // namespace weft
