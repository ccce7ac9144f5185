// Computes a statement's shared element-wise nodes for one thread's vectors, each once, in topological order.
#pragma once

#include "weft/cuda/kernels/combine.hpp"

namespace weft::detail::cuda {

template <class D>
inline constexpr bool reads_only_results = ReadsOnlyResults<Nth<0, typename D::Children>> && !D::faults;

/// Computes the node `D` for each of `Count` vectors, whose loads have all been issued. With `MayBeUniform` the host
/// may have found that it has one value for a whole vector.
template <bool FastPath, bool MayBeUniform, class D, class View, class GetLanes, int Count>
__device__ WEFT_INLINE bool compute_node(const View& view, Fetched<D, View> (&inputs)[Count], GetLanes get_lanes,
                                         Lanes<Vector<typename D::Type, View::lanes>, Count>& values) {
  bool passed = true;
  WEFT_UNROLL
  for (int i = 0; i < Count; ++i) {
    if constexpr (MayBeUniform && reads_only_results<D>) {
      if (view.slots[D::slot].is_uniform) {
        const typename Fetched<D, View>::template At<FastPath> at{{view.words}, view,   &inputs[i], 0,
                                                                  get_lanes(i), nullptr};
        fill(values[i], evaluate(Nth<0, typename D::Children>{}, at, get_lanes(i) > 0));
        continue;
      }
    }
    Result<D, View> result;
    passed &= result.template compute<FastPath>(view, inputs[i], get_lanes(i));
    values[i] = result.get_values();
  }
  return passed;
}

/// The values of the nodes `Definitions` for `Count` vectors, in registers.
///
/// `compute` calls `load(inputs, view, i)` to fetch the slots that vector `i` of a node reads.
template <class Table, class Definitions, int Count = 1, class View = Table::View>
class SharedValues {
  using Root = Table::Tree;
  template <class D>
  using Values = Lanes<Vector<typename D::Type, View::lanes>, Count>;

 public:
  struct Spill {};

  SharedValues() = default;
  __device__ WEFT_INLINE SharedValues(const Table&, Spill&) {}

  /// Vector `i` has `get_lanes(i)` elements. Returns false if `FastPath` and a check failed.
  template <bool FastPath = false, bool DefinesAll = Table::defines_all, class Selected = Definitions, class GetLanes,
            class Load>
  __device__ WEFT_INLINE bool compute(const Table& table, [[maybe_unused]] GetLanes get_lanes,
                                      [[maybe_unused]] Load load) {
    [[maybe_unused]] const View view = table.template get_view<View>();
    bool passed = true;
    each(Selected{}, [&]<class D>(D) {
      if (!DefinesAll && table.slots[D::slot].use != Use::define) {
        get<D>(values_) = {};  // an undefined value would occupy its registers from the start of the kernel
        return;
      }
      Fetched<D, View> inputs[Count];
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i) load(inputs[i], view, i), supply(inputs[i], view, i);
      passed &= compute_node<FastPath, !Table::defines_all>(view, inputs, get_lanes, get<D>(values_));
    });
    return passed;
  }

  /// Gives `inputs` the values of the shared nodes that it reads.
  template <class Scope>
  __device__ WEFT_INLINE void supply(Fetched<Scope, View>& inputs, const View&, int i) const {
    supply(inputs, i, NodesWith<Role::shared, ReadsOf<Scope>>{});
  }

 private:
  template <class Scope, class... Ns>
  __device__ WEFT_INLINE void supply([[maybe_unused]] Fetched<Scope, View>& inputs, [[maybe_unused]] int i,
                                     List<Ns...>) const {
    ((get<Ns>(inputs.vecs) = get<TargetOf<Root, Ns>>(values_)[i]), ...);
  }

  PerNode<Values, Definitions> values_;
};

template <class K, class... Ns>
WEFT_FN Join<Only<std::same_as<typename Ns::Kind, K>, Ns>...> filter_kind(List<Ns...>);

template <class... Ds>
consteval int find_largest_value(List<Ds...>) {
  return largest<sizeof(typename Ds::Type)...>;
}

template <class Table>
inline constexpr int instance_value_bytes =
    Table::lanes * find_largest_value(AllOf<Role::definition, typename Table::Tree>{});

/// The same when a node's type has several instances. A loop runs over them, so their values are in memory, at
/// the index that the host puts in the `canonical` of each definition and reference.
template <class Table, class... Ds, int Count, class View>
  requires(Table::has_instances && sizeof...(Ds) > 0)
class SharedValues<Table, List<Ds...>, Count, View> {
  static constexpr int value_bytes = instance_value_bytes<Table>;
  template <class T>
  using Values = Vector<T, Table::lanes>;

 public:
  /// Apart from the members, which could otherwise not be in registers.
  struct alignas(16) Spill {
    std::byte bytes[Table::max_live_instances * Count * value_bytes];
  };

  __device__ WEFT_INLINE SharedValues(const Table& table, Spill& spill) {
    const bool is_shared = table.instances.in_shared_memory;
    // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): offsets in shared memory fit 32 bits
    first_ = is_shared ? shared_memory() + (threadIdx.y * blockDim.x + threadIdx.x) * value_bytes : spill.bytes;
    stride_ = is_shared ? usual_block * value_bytes : value_bytes;
  }

  template <bool FastPath = false, bool DefinesAll = false, class GetLanes, class Load>
  __device__ WEFT_INLINE bool compute(const Table& table, GetLanes get_lanes, Load load) {
    bool passed = true;
    each(List<Ds...>{}, [&]<class D>(D) {
      constexpr int ordinal = index_in<D>(AllOf<Role::definition, typename Table::Tree>{});
#pragma unroll 1
      for (int index = table.instances.first[ordinal]; index < table.instances.first[ordinal + 1]; ++index) {
        const InstanceOffsets offsets = table.instances.offsets[index];
        const View instance{table.slots + offsets.slot, table.words + offsets.word, &table.control};
        Fetched<D, View> inputs[Count];
        WEFT_UNROLL
        for (int i = 0; i < Count; ++i) load(inputs[i], instance, i), supply(inputs[i], instance, i);
        Lanes<Values<typename D::Type>, Count> values;
        passed &= compute_node<FastPath, true>(instance, inputs, get_lanes, values);
        WEFT_UNROLL
        for (int i = 0; i < Count; ++i) get_value<typename D::Type>(instance.slots[D::slot].canonical, i) = values[i];
      }
    });
    return passed;
  }

  template <class Scope>
  __device__ WEFT_INLINE void supply([[maybe_unused]] Fetched<Scope, View>& inputs, [[maybe_unused]] const View& view,
                                     [[maybe_unused]] int i) const {
    using References = NodesWith<Role::shared, ReadsOf<Scope>>;
    each(References{}, [&]<class N>(N) {
      // References of one type usually read one instance, and shared memory's bandwidth bounds this kernel.
      using First = Nth<0, decltype(filter_kind<typename N::Kind>(References{}))>;
      const int index = view.slots[N::slot].canonical;
      if (!std::same_as<N, First> && index == view.slots[First::slot].canonical)
        get<N>(inputs.vecs) = get<First>(inputs.vecs);
      else
        get<N>(inputs.vecs) = get_value<typename N::Type>(index, i);
    });
  }

 private:
  template <class T>
  [[nodiscard]] __device__ WEFT_INLINE Values<T>& get_value(int index, int i) const {
    return *reinterpret_cast<Values<T>*>(first_ + static_cast<unsigned>((index * Count + i) * stride_));
  }

  std::byte* first_;
  int stride_;
};

}  // namespace weft::detail::cuda
