// A statement's table of loops: the only CPU code that is compiled for each statement.
#pragma once

#include "weft/cpu/copy.hpp"
#include "weft/cpu/pairwise.hpp"
#include "weft/cpu/reduce.hpp"
#include "weft/cpu/write.hpp"

namespace weft::detail::host {

template <class Reducer>
concept SlowToMerge = Reducer::slow_merge;

/// Reductions are numbered from zero, so that equal types share their kernels within and between statements.
template <class Isa, class N>
constexpr SlotKernels make_slot_kernels([[maybe_unused]] const PairwiseKernels* pairwise) {
  constexpr auto copy = copy_tile<sizeof(Stored<N>)>;
  if constexpr (Is<N, Role::reduction>) {
    using S = math::Simd<Isa, widest_lane<N>>;
    using F = ReduceKernels<Place<N>, S>;
    static_assert(sizeof(typename F::State) <= CarriedState::max_bytes);
    SlotKernels slot_kernels{copy,
                             Isa::template run<typename F::Along, Tile>,
                             nullptr,
                             Isa::template run<typename F::Merge, Tile>,
                             Isa::template run<typename F::Finish, Tile>,
                             nullptr,
                             S::lanes,
                             sizeof(typename F::State),
                             SlowToMerge<typename F::Reducer>};
    if constexpr (keeps_axes<N>) {
      slot_kernels.across = Isa::template run<typename F::Across, Tile>;
      slot_kernels.split = Isa::template run<typename F::Split, Tile>;
    }
    slot_kernels.pairwise = pairwise;
    return slot_kernels;
  } else {
    SlotKernels slot_kernels{};
    if constexpr (Is<N, Role::generated>)
      slot_kernels.generate =
          Isa::template run<typename N::Kind::Generator::template Fill<Isa, typename N::Type>, Tile>;
    else if constexpr (Is<N, Role::definition>)
      slot_kernels.define = Isa::template run<Write<Place<N>, math::Simd<Isa, widest_lane<N>>, List<Place<N>>>, Tile>;
    else if constexpr (!Is<N, Role::position>)
      slot_kernels.copy = copy;
    return slot_kernels;
  }
}

/// The tiled kernels of `N`, or null. `Root` is `void` if there are none, as GCC would mangle it again for each slot.
template <class Isa, class Root, class N>
inline constexpr const PairwiseKernels* pairwise_kernels_or_null = &pairwise_kernels<Isa, Root, N>;
template <class Isa, class N>
inline constexpr const PairwiseKernels* pairwise_kernels_or_null<Isa, void, N> = nullptr;

template <class Isa, class Root, class... Ns>
inline constexpr SlotKernels kernel_table[] = {make_slot_kernels<Isa, Ns>(
    pairwise_kernels_or_null<
        Isa, std::conditional_t<(index_in<Ns>(TiledReductions<Root>{}) < TiledReductions<Root>::size), Root, void>,
        Ns>)...};

template <class... Outs>
consteval int find_widest(List<Outs...>) {
  return largest<widest_lane<Outs>...>;
}

template <class Root>
Kernels kernels_for() {
  return simd::with_best_isa([]<class Isa>(Isa) {
    return Kernels{Isa::template run<Write<Root, math::Simd<Isa, find_widest(OutputsOf<Root>{})>>, Tile>,
                   []<class... Ns>(List<Ns...>) { return kernel_table<Isa, Root, Ns...>; }(SlotsOf<Root>{})};
  });
}

}  // namespace weft::detail::host
