// Collectives among processes. Needs MPI, and NCCL for GPU tensors.
#pragma once

#include "weft/core/prologue.inc"

#include "weft/distributed/transport.hpp"
#include "weft/weft.hpp"

namespace weft {
namespace detail::distributed {

template <class E, class T = typename E::value_type>
using WindowFor = Window<typename E::device_type, E::rank, T>;

/// The type that `E`'s elements are summed in. MPI has no 16-bit floats, and may saturate 8-bit integers.
template <class E>
using Summed = Promoted<Computed<typename E::value_type>>;

/// `e`'s elements as `T`, contiguous.
template <class T, class Build, class E>
WindowFor<E, T> contiguous_as(const E& e, const Where& where) {
  if constexpr (std::same_as<T, typename E::value_type>)
    return make_contiguous<Build>(e, where);
  else
    return make_contiguous<Build>(cast<T>(e), where);
}

/// The first element, with the current stream ordered for this use. Null if there are none.
template <class Device, int Rank, class T>
void* get_ordered_data(const Window<Device, Rank, T>& window, Intent intent, const Where& where) {
  return window.numel() == 0 ? nullptr : access(window, intent, where);
}

}  // namespace detail::distributed

struct GroupOptions {
  /// The job ends if a collective, or the group's construction, takes longer. It may be infinite.
  double timeout_seconds = 600;
};

/// The processes of an MPI communicator. All must make the same calls in the same order, with the same shapes and
/// types; if they do not, each throws. Copies share one membership, which starts MPI if the program has not.
class Group {
  using Where = detail::Where;
  using Intent = detail::Intent;
  using Collective = detail::distributed::Collective;

 public:
  explicit Group(MPI_Comm communicator, const GroupOptions& options = {}, Where where = Where::current())
      : handle_(detail::distributed::join_group(communicator, options.timeout_seconds, where)) {}

  [[nodiscard]] int rank() const { return handle_.rank; }
  [[nodiscard]] int size() const { return handle_.size; }

  /// Replaces a tensor or view with the sum of every rank's.
  template <Expression D, class Build = detail::ThisBuild>
  void all_reduce(D&& array, Where where = Where::current()) const {
    using T = detail::distributed::Summed<std::remove_cvref_t<D>>;
    update<T, Build>("all_reduce", array, {Collective::Kind::all_reduce, detail::dtype_of<detail::PartOf<T>>}, where);
  }

  /// Replaces a tensor or view with that of rank `root`.
  template <Expression D, class Build = detail::ThisBuild>
  void broadcast(D&& array, int root, Where where = Where::current()) const {
    using T = std::remove_cvref_t<D>::value_type;
    update<T, Build>(detail::text("broadcast from rank ", root), array, {Collective::Kind::broadcast, byte_type, root},
                     where);
  }

  /// Every rank's `e`, joined along the first axis in order of rank. Single values make a vector.
  template <Expression E, class Build = detail::ThisBuild>
  [[nodiscard]] auto all_gather(const E& e, Where where = Where::current()) const {
    using T = E::value_type;
    const auto shape = [&](detail::Sizes sizes) {
      auto joined = detail::shape_at<std::max(E::rank, 1)>(sizes.empty() ? &one : sizes.data());
      joined[0] *= size();
      return joined;
    };
    return produce<T, Build>("all_gather", e, shape, {Collective::Kind::all_gather, byte_type}, where);
  }

  /// This rank's part of the sum of every rank's `e`, which is divided equally along the first axis.
  template <Expression E, class Build = detail::ThisBuild>
  [[nodiscard]] auto reduce_scatter(const E& e, Where where = Where::current()) const {
    static_assert(E::rank > 0, "weft: reduce_scatter needs an axis to divide");
    using T = detail::distributed::Summed<E>;
    const auto shape = [&](detail::Sizes sizes) {
      auto part = detail::shape_at<std::max(E::rank, 1)>(sizes.data());
      if (part[0] % size() != 0) {
        throw ShapeError(
            where, detail::text("reduce_scatter: axis 0 of shape ", part, " does not divide among ", size(), " ranks"));
      }
      part[0] /= size();
      return part;
    };
    auto sum = produce<T, Build>("reduce_scatter", e, shape,
                                 {Collective::Kind::reduce_scatter, detail::dtype_of<detail::PartOf<T>>}, where);
    if constexpr (std::same_as<T, typename E::value_type>)
      return sum;
    else
      return eval(cast<typename E::value_type>(sum), where);
  }

 private:
  static constexpr std::int64_t one = 1;
  static constexpr detail::Dtype byte_type = detail::dtype_of<std::uint8_t>;

  /// Calls `prepare`, which completes `collective`, and then runs that if every rank is ready.
  template <class Build, class E>
  void run_collective(const std::string& name, const E& e, const Collective& collective,
                      detail::FunctionRef<void()> prepare, const Where& where) const {
    using Device = E::device_type;
    detail::rule::compiled_by_nvcc<detail::builds<Device, Build>>();
    detail::rule::keeps_gradient<!detail::Differentiable<E>>();
    if constexpr (detail::builds<Device, Build>) {
      const std::string call = detail::text(name, " on ", std::same_as<Device, cpu> ? "cpu " : "gpu ",
                                            detail::dtype_of<typename E::value_type>);
      Shape<E::rank> shape;
      const auto ready = [&] {
        shape = e.shape(where);
        prepare();
      };
      detail::distributed::run_collective(Device{}, handle_, call, shape, collective, ready, where);
    }
  }

  /// A collective in place, on elements converted to `T`.
  template <class T, class Build, class D>
  void update(const std::string& name, D& array, Collective collective, const Where& where) const {
    using Element = D::value_type;
    detail::rule::writable<detail::Writable<D>>();
    if constexpr (detail::Writable<D>) {
      detail::distributed::WindowFor<D, T> work;
      const int root = collective.root;
      const auto prepare = [&] {
        if (root < 0 || root >= size())
          throw IndexError(where, detail::text(name, ": the group has ", size(), " ranks"), root, size());
        if (window_of(array).overlaps_itself()) throw Error(where, name + ": the destination overlaps itself");
        work = detail::distributed::contiguous_as<T, Build>(array, where);
        collective.input = collective.output = detail::distributed::get_ordered_data(work, Intent::write, where);
        collective.count = work.numel() * std::int64_t{sizeof(T)} / collective.type.bytes;
      };
      run_collective<Build>(name, array, collective, prepare, where);
      if (collective.count == 0) return;
      work.source.storage->record_write(work.region(), where);
      if constexpr (!detail::Owning<D> || !std::same_as<T, Element>) {
        if (work.source.storage.get() != window_of(array).source.storage.get())
          detail::assign<Build>(array, cast<Element>(work.template leaf<typename D::Extents>()), where);
      }
    }
  }

  /// A collective from `e` into a new tensor, whose shape `shape_for` makes from `e`'s.
  template <class T, class Build, class E, class ShapeFor>
  auto produce(const char* name, const E& e, ShapeFor shape_for, Collective collective, const Where& where) const {
    using Result = Tensor<typename E::device_type, std::max(E::rank, 1), T>;
    const auto call = detail::EagerCall::begin_without_copy(e);
    Result result;
    detail::distributed::WindowFor<E, T> work;
    const auto prepare = [&] {
      work = detail::distributed::contiguous_as<T, Build>(e, where);
      result = Result(shape_for(work.shape), uninitialized, where);
      collective.input = detail::distributed::get_ordered_data(work, Intent::read, where);
      collective.output = detail::distributed::get_ordered_data(window_of(result), Intent::write, where);
      collective.count = std::min(work.numel(), result.numel()) * std::int64_t{sizeof(T)} / collective.type.bytes;
    };
    run_collective<Build>(name, e, collective, prepare, where);
    return call.finish(std::move(result));
  }

  detail::distributed::GroupHandle handle_;
};

}  // namespace weft

#include "weft/core/epilogue.inc"
