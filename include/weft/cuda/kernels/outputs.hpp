// Computes and stores one vector of each of a kernel's outputs.
#pragma once

#include "weft/cuda/kernels/vec.hpp"

namespace weft::detail::cuda {

template <class Out, class Table>
__device__ WEFT_INLINE bool is_written(const Table& table) {
  using Root = Table::Tree;
  return OutputsOf<Root>::size + StoredMaps<Root>::size == 1 || table.slots[Out::slot].use == Use::write;
}

/// Calls `visit(out)` for each of `Outs` that the fusion group writes.
template <class Outs, class Table, class Visit>
__device__ WEFT_INLINE void for_each_written(const Table& table, Visit visit) {
  each(Outs{}, [&]<class Out>(Out out) {
    if (is_written<Out>(table)) visit(out);
  });
}

/// All outputs are computed before any is stored, as one may read another's destination.
template <class Table, class Outs, class View = Table::View>
class OutputVectors {
  template <class Out>
  using ResultOf = Result<Out, View>;

 public:
  /// `get_inputs(out)` gives an output's `Fetched`, and `get_lanes(out)` its number of elements. Returns false if
  /// `FastPath` and a check failed.
  template <bool FastPath = false, class GetInputs, class GetLanes>
  __device__ WEFT_INLINE bool compute(const Table& table, GetInputs get_inputs, GetLanes get_lanes) {
    bool passed = true;
    each(Outs{}, [&]<class Out>(Out out) {
      if (is_written<Out>(table)) {
        auto&& inputs = get_inputs(out);
        passed &=
            get<Out>(results_).template compute<FastPath>(table.template get_view<View>(), inputs, get_lanes(out));
      } else {
        get<Out>(results_) = {};  // an undefined value would occupy its registers from the start of the kernel
      }
    });
    return passed;
  }

  template <bool FastPath = false, class GetAddress, class GetLanes>
  __device__ WEFT_INLINE void store(const Table& table, GetAddress get_address, GetLanes get_lanes) const {
    for_each_written<Outs>(table, [&]<class Out>(Out out) {
      // A later kernel of the validation pass reads a stored map.
      if (Table::Tree::faults && Is<Out, Role::output> && table.control.validation) return;
      get<Out>(results_).template store<FastPath>(table.template get_view<View>(), get_address(out), get_lanes(out));
    });
  }

  template <class Out>
  [[nodiscard]] __device__ WEFT_INLINE Stored<Out> get_element(int lane) const {
    return get<Out>(results_).get_values()[lane];
  }

 private:
  PerNode<ResultOf, Outs> results_;
};

}  // namespace weft::detail::cuda
