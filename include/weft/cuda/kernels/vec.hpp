// Evaluates one thread's vector: all its loads are issued first, then the tree is evaluated for each element.
#pragma once

#include "weft/core/per_node.hpp"
#include "weft/cuda/kernels/memory.hpp"
#include "weft/cuda/kernels/quotient.hpp"

namespace weft::detail::cuda {

template <class... Ns, class F>
__device__ WEFT_INLINE void each(List<Ns...>, [[maybe_unused]] F f) {
  (f(Ns{}), ...);
}

/// The part of the evaluation context that does not depend on the index; see expr/evaluate.hpp.
struct EvaluationContext {
  const Word* words;

  template <class T>
  [[nodiscard]] __device__ WEFT_INLINE T splat(T x) const {
    return x;
  }

  template <class T, class F, class... Ts>
  [[nodiscard]] __device__ WEFT_INLINE T each_lane(const F& f, bool live, Ts... values) const {
    return live ? static_cast<T>(f(values...)) : T{};
  }
};

// The facts about the slot `N` of `Scope`, as scalars that device code can use; see SlotInfo.

/// Whether a slot cannot be loaded until an index has been computed.
template <class Scope, class N>
inline constexpr bool indirect =
    scope_infos<Scope>[N::slot].gathered || scope_infos<Scope>[N::slot].has_moved_predicate;
template <class Scope, class N>
inline constexpr bool indexes = scope_infos<Scope>[N::slot].indexes;
template <class Scope, class N>
inline constexpr int predicate_of = scope_infos<Scope>[N::slot].predicate_slot;
template <class Scope, class N>
inline constexpr bool outside = scope_infos<Scope>[N::slot].outside;
template <class Scope, class N>
inline constexpr bool in_false_branch = is_in_false_branch(scope_infos<Scope>, N::slot);

template <class N>
concept IsBoundsPredicate = std::same_as<typename N::Kind, BoundsPredicate>;

/// The vectors that a scope reads at one index.
template <class Scope, class View>
struct Fetched {
  template <class N>
  using Vec = OperandVector<N, View::lanes>;
  template <class>
  using Address = int64_t;

  PerNode<Vec, ReadsOf<Scope>> vecs;
  PerNode<Address, ReadsOf<Scope>> addresses;  ///< or, for a precomputed bounds predicate, its element mask

  /// The mask of the vector elements that exist in a slot.
  template <class N>
  [[nodiscard]] __device__ WEFT_INLINE unsigned lanes_of() const {
    if constexpr (predicate_of<Scope, N> < 0) {
      return ~0U;
    } else {
      using Predicate = Nth<predicate_of<Scope, N> - first_slot<Scope>, SlotsOf<Scope>>;
      const auto inside = static_cast<unsigned>(get<Predicate>(addresses));
      return lanes_of<Predicate>() & (outside<Scope, N> ? ~inside : inside);
    }
  }

  /// With `FastPath`, the vector's elements are known to share their gather indices and to satisfy their bounds
  /// predicates.
  template <class N, bool FastPath = false>
  __device__ WEFT_INLINE void fetch(const View& view, int64_t address, int lanes) {
    const auto& slot = view.slots[N::slot];
    get<N>(addresses) = address;
    if constexpr (Is<N, Role::shared>) {  // see SharedValues
    } else if constexpr (FastPath && in_false_branch<Scope, N>) {
      get<N>(vecs) = {};
    } else if constexpr (indirect<Scope, N> || Is<N, Role::position>) {
      if constexpr (IsBoundsPredicate<N> && !indirect<Scope, N> && !FastPath)
        get<N>(addresses) =
            math::lanes_in_range<View::lanes>(address, slot.lane, math::get_parameters<N>(view.words).size);
    } else if constexpr (Is<N, Role::generated>) {
      if (lanes > 0) generate(get<N>(vecs), slot, address, math::generator_of<N>(view.words));
    } else if constexpr (FastPath && indexes<Scope, N>) {
      fill(get<N>(vecs), element_at<const Stored<N>>(address));
    } else if (ReadsResult<N> && predicate_of<Scope, N> < 0 && slot.lane == 0 && lanes > 0) {
      fill(get<N>(vecs), element_at<const Stored<N>>(address));
    } else {
      load<View::full>(get<N>(vecs), slot, address, lanes, FastPath ? ~0U : lanes_of<N>());
    }
  }

  /// The evaluation context for one vector element. With `FastPath` it is branch-free: it only records that a check
  /// failed, and its gathers are dense.
  template <bool FastPath>
  struct At : EvaluationContext {
    static constexpr bool short_of_registers = View::short_of_registers;

    View view;
    Fetched* fetched;
    int lane, lanes;
    bool* failed;

    template <class N>
    [[nodiscard]] __device__ WEFT_INLINE N::Type read(N node) const {
      return read_within(node, true);
    }

    template <class N>
    [[nodiscard]] __device__ WEFT_INLINE N::Type read_within(N node, [[maybe_unused]] bool inside) const {
      if constexpr (IsBoundsPredicate<N> && !indirect<Scope, N>)
        return FastPath || (get<N>(fetched->addresses) >> lane & 1) != 0;
      else if constexpr (Is<N, Role::position> || indirect<Scope, N>)
        return read_at(node, 0, inside);
      else
        return get<N>(fetched->vecs)[lane];
    }

    template <class N>
    [[nodiscard]] __device__ WEFT_INLINE N::Type read_at(N, int64_t offset, bool inside) const {
      using T = Stored<N>;
      const auto& slot = view.slots[N::slot];
      if (ReadsResult<N> && slot.use != Use::read) return get<N>(fetched->vecs)[lane];
      const int64_t address = get<N>(fetched->addresses) +
                              (FastPath && indexes<Scope, N> && Is<N, Role::leaf> ? 0 : int64_t{lane} * slot.lane) +
                              offset * int64_t{ReadsResult<N> ? sizeof(T) : 1};
      if constexpr (IsBoundsPredicate<N>) {
        return math::in_range(address, math::get_parameters<N>(words).size);
      } else if constexpr (Is<N, Role::position>) {
        return address;
      } else if constexpr (Is<N, Role::generated>) {
        return inside ? math::generate<T>(math::generator_of<N>(words), address) : T{};
      } else if constexpr (FastPath && indexes<Scope, N>) {
        return inside ? element_at<const T>(address) : T{};
      } else if constexpr (FastPath && Is<N, Role::leaf> && indirect<Scope, N> &&
                           (predicate_of<Scope, N> < 0)) {  // element 0 loads the full vector
        if (lane == 0) get<N>(fetched->vecs) = {};
        if (lane == 0 && inside) get<N>(fetched->vecs).load(address);
        return get<N>(fetched->vecs)[lane];
      } else {
        return inside && lane < lanes ? element_at<const T>(address) : T{};
      }
    }

    [[nodiscard]] __device__ WEFT_INLINE int get_site(int slot) const { return view.slots[slot].canonical; }

    __device__ WEFT_INLINE void report(int site, int64_t position, int64_t value, bool fails) const {
      if constexpr (FastPath)
        *failed |= fails;
      else if (fails)
        FaultSink::report(view.control->faults, site, position, value);
    }
  };

  /// Calls `f(at, live)` for each vector element. Returns false if `FastPath` and a check failed.
  template <bool FastPath, class Function>
  __device__ WEFT_INLINE bool each_lane(const View& view, int lanes, Function f) {
    bool failed = false;
    WEFT_UNROLL
    for (int lane = 0; lane < View::lanes; ++lane)
      f(At<FastPath>{{view.words}, view, this, lane, lanes, &failed}, lane < lanes);
    return !failed;
  }
};

/// One vector of an output or a shared node, computed and then stored.
template <class Out, class View>
class Result {
 public:
  /// Returns false if `FastPath` and a check failed.
  template <bool FastPath = false>
  __device__ WEFT_INLINE bool compute(const View& view, Fetched<Out, View>& inputs, int lanes) {
    using Value =
        Nth<0, typename std::conditional_t<Is<Out, Role::reduction>, Nth<0, typename Out::Children>, Out>::Children>;
    const auto compute_lane = [&](const auto& at, bool live) {
      values_[at.lane] = static_cast<Stored<Out>>(evaluate(Value{}, at, live));
      if constexpr (Out::Kind::indirect) indices_[at.lane] = evaluate(Nth<1, typename Out::Children>{}, at, live);
    };
    if constexpr (shares_divisor<Value> && !Out::faults && !Out::gathers) {  // so a wrong quotient does no harm
      bool exact = true;
      inputs.template each_lane<FastPath>(
          view, lanes, [&]<class At>(const At& at, bool live) { compute_lane(Speculative<At>{at, &exact}, live); });
      if (exact) [[likely]]
        return true;
    }
    return inputs.template each_lane<FastPath>(view, lanes, compute_lane);
  }

  /// A `FastPath` scatter has one index for a full, dense vector.
  template <bool FastPath = false>
  __device__ WEFT_INLINE void store(const View& view, int64_t address, int lanes) const {
    const auto& slot = view.slots[Out::slot];
    [[maybe_unused]] const auto axis = math::get_parameters<Out>(view.words);
    if constexpr (Out::Kind::indirect && FastPath) {
      if (math::in_range(indices_[0], axis.size))
        scatter_value<Out::Kind::collision>(values_, address + indices_[0] * axis.stride);
    } else if constexpr (Out::Kind::indirect) {
      WEFT_UNROLL
      for (int lane = 0; lane < View::lanes; ++lane) {
        if (lane >= lanes || !math::in_range(indices_[lane], axis.size)) continue;
        math::scatter_value<Out::Kind::collision>(
            &element_at<Stored<Out>>(address + int64_t{lane} * slot.lane + indices_[lane] * axis.stride),
            values_[lane]);
      }
    } else {
      cuda::store<View::full>(values_, slot, address, lanes);
    }
  }

  [[nodiscard]] __device__ WEFT_INLINE const Vector<Stored<Out>, View::lanes>& get_values() const { return values_; }

 private:
  Vector<Stored<Out>, View::lanes> values_;
  Lanes<int64_t, View::lanes> indices_;
};

}  // namespace weft::detail::cuda
