// The loops for a block of a pairwise nest; see plan/pairwise.hpp. As in a BLAS kernel, operands are packed once, and a
// micro-tile of vectors by scalars stays in registers.
#pragma once

#include "weft/core/per_node.hpp"
#include "weft/cpu/reduce.hpp"

namespace weft::detail::host {

template <class... Ts>
WEFT_INLINE void each_type(List<Ts...>, [[maybe_unused]] auto visit) {
  (visit(Ts{}), ...);
}

template <class Root, class R, class S>
class PairwiseBlock {
  using Nest = PairwiseNest<Root, R>;
  using Scopes = Nest::Scopes;
  using InnerScopes = Nest::InnerScopes;
  using Mask = Vec<bool, S>;

  /// Vectors run along the rows, so that an outer reduction merges no lanes; or along the columns of a stored result.
  static constexpr bool rows_in_vectors = Nest::reduces_columns;
  static constexpr int feature_tile = Nest::has_features ? outer_feature_tile : 1;

  /// The micro-tile: eight independent states hide the latency of an FMA.
  static constexpr int tile_vectors = 2, tile_scalars = 4;

  template <class Scope>
  using StateOf =
      math::StateOf<typename Scope::Reduction::Kind::Reducer, Vec<math::ReducedLane<typename Scope::Reduction>, S>>;
  using State = math::StateOf<typename R::Kind::Reducer, Vec<math::ReducedLane<R>, S>>;

  /// A staged operand is an array of vectors, indexed by the vector of rows or columns and then by the feature.
  template <class Operand>
  using Staged = Vec<typename Operand::Type, S>*;
  template <class Scope>
  struct StagedScope : PerNode<Staged, typename Scope::Operands> {
    int depth;
  };
  template <class Scope>
  using Results = Vec<typename Scope::Reduction::Type, S>[tile_vectors][tile_scalars];

  /// Indices on the side that vectors run along, and on the other.
  struct Range {
    int64_t first, count;
  };

  /// Evaluates `Scope` at one vector by one scalar, counted from the start of the staged block. While staging an
  /// operand of the other side, the vector runs along that.
  template <class Scope, bool IsStaging>
  struct At : EvaluationContext<S> {
    const PairwiseBlock* block;
    int vector, scalar, feature;
    bool is_transposed = false;
    const PerNode<Results, InnerScopes>* results = nullptr;

    template <class N, class Operand = Scope::template OperandFor<N>>
      requires(!IsStaging)
    [[nodiscard]] WEFT_INLINE auto read_staged(N) const {
      const StagedScope<Scope>& staged = get<Scope>(block->staged_);
      const int offset = Operand::has_features ? feature : 0;
      if constexpr (Operand::is_row == rows_in_vectors) {
        return get<Operand>(staged)[vector * staged.depth + offset];
      } else {
        const auto index = static_cast<unsigned>(scalar);
        return this->splat(get<Operand>(staged)[index / S::lanes * staged.depth + offset][index % S::lanes]);
      }
    }

    template <class N>
    [[nodiscard]] WEFT_INLINE Vec<typename N::Type, S> read(N) const {
      if constexpr (Is<N, Role::shared>) {
        return evaluate(Nth<0, typename TargetOf<Root, N>::Children>{}, *this, Mask(true));
      } else if constexpr (IsPairResult<N>) {
        return get<typename Nest::template ScopeOf<TargetOf<Root, N>>>(
            *results)[vector % tile_vectors][scalar % tile_scalars];
      } else {
        return block->template load<Scope, N>(vector, scalar, feature, is_transposed);
      }
    }
  };

 public:
  WEFT_INLINE static void run(const PairwiseTask& task) { PairwiseBlock(task).run_blocks(); }

  /// A partial state in memory: eight bytes for each field of one lane.
  static constexpr int state_bytes = Nest::reduces_columns ? sizeof(State) / S::lanes * 2 : 0;

  struct Finish {
    WEFT_INLINE static void run(const PairwiseTask& task) {
      const PairwisePlan& plan = *task.plan;
      const auto reducer = math::get_parameters<R>(plan.words.data());
      for (int64_t done = 0; done < task.row_count; done += S::lanes) {
        const int64_t first = task.first_row + done;
        const int count = static_cast<int>(std::min<int64_t>(task.row_count - done, S::lanes));
        // A binary counter of states merges them pairwise.
        State pending[64];
        int pending_count = 0;
        for (int64_t set = 0; set < task.column_count; ++set) {
          State state = reducer.template start<Vec<math::ReducedLane<R>, S>>();
          for (int lane = 0; lane < count; ++lane)
            copy_lane<false>(state, lane, task.partials + (set * plan.result_count + first + lane) * state_bytes);
          const int merge_count =
              set + 1 == task.column_count ? pending_count : std::countr_one(static_cast<uint64_t>(set));
          for (int i = 0; i < merge_count; ++i) state = reducer.merge(pending[--pending_count], state);
          pending[pending_count++] = state;
        }
        math::store<typename R::Type, false>(pointer_to<typename R::Type>(plan.buffer) + first,
                                             math::finalize<R>(pending[0], EvaluationContext<S>{plan.words.data()}),
                                             count, false);
      }
    }
  };

 private:
  WEFT_INLINE explicit PairwiseBlock(const PairwiseTask& task) : task_(&task), plan_(task.plan) {
    for (int i = 0; i != Root::words; ++i) words_[i] = plan_->words[i];
    std::byte* free = task.workspace;
    each_type(Scopes{}, [&]<class Scope>(Scope) WEFT_INLINE_LAMBDA {
      constexpr int index = index_in<Scope>(InnerScopes{});
      StagedScope<Scope>& staged = get<Scope>(staged_);
      staged.depth = index < InnerScopes::size ? plan_->sizes.inner_features[index % 3] : feature_tile;
      each_type(typename Scope::Operands{}, [&]<class Operand>(Operand) WEFT_INLINE_LAMBDA {
        get<Operand>(staged) = reinterpret_cast<Staged<Operand>>(free);
        free += task.block_size / S::lanes * staged.depth * sizeof(Vec<typename Operand::Type, S>);
      });
    });
  }

  template <bool Stores>
  WEFT_INLINE static void copy_lane(State& state, int lane, std::byte* memory) {
    each_field(
        [&](auto& field) WEFT_INLINE_LAMBDA {
          auto& value = *reinterpret_cast<decltype(field[0])*>(std::exchange(memory, memory + 8));
          if constexpr (Stores)
            value = field[lane];
          else
            field.set(lane, value);
        },
        state);
  }

  /// Indices past the end of the block are clamped, so every lane has a valid value.
  template <class Scope, class N>
  [[nodiscard]] WEFT_INLINE Vec<typename N::Type, S> load(int vector, int scalar, int feature,
                                                          bool is_transposed) const {
    const TileStrides& strides = plan_->reads[find_read_index<Scope, N>(Scopes{})].strides;
    const bool along_rows = rows_in_vectors != is_transposed;
    const Range &along = along_rows ? rows_ : columns_, &across = along_rows ? columns_ : rows_;
    const int64_t step = along_rows ? strides.row : strides.column;
    const int64_t own_feature = index_in<Scope>(InnerScopes{}) < InnerScopes::size
                                    ? feature
                                    : std::min(task_->first_feature + feature, plan_->sizes.features - 1);
    const int64_t first = std::min<int64_t>(int64_t{vector} * S::lanes, along.count - 1);
    const int64_t start =
        strides.get_origin(task_->batch) + (along.first + first) * step + own_feature * strides.feature +
        (across.first + std::min<int64_t>(scalar, across.count - 1)) * (along_rows ? strides.column : strides.row);
    if constexpr (Is<N, Role::position>) {
      using Indices = Vec<int64_t, S>;
      if (step == 0) return Indices(start);
      return Indices(start) + math::minimum(math::iota<int64_t, S>(), Indices(along.count - 1 - first)) * Indices(step);
    } else {
      if (step == sizeof(Stored<N>) && first + S::lanes <= along.count)
        return math::load<Stored<N>, S, true>(pointer_to(start), S::lanes);
      return math::each_lane<typename N::Type, S>(
          [&](int lane) {
            return *pointer_to<const Stored<N>>(start + std::min<int64_t>(lane, along.count - 1 - first) * step);
          },
          math::iota<int32_t, S>());
    }
  }

  template <bool Rows>
  WEFT_INLINE void stage() {
    const int64_t padded = ceil_div((Rows ? rows_ : columns_).count, tile_vectors * S::lanes) * tile_vectors;
    each_type(Scopes{}, [&]<class Scope>(Scope) WEFT_INLINE_LAMBDA {
      const StagedScope<Scope>& staged = get<Scope>(staged_);
      each_type(typename Scope::Operands{}, [&]<class Operand>(Operand) WEFT_INLINE_LAMBDA {
        if constexpr (Operand::is_row == Rows) {
          for (int vector = 0; vector < padded; ++vector) {
            for (int feature = 0; feature < (Operand::has_features ? staged.depth : 1); ++feature) {
              const At<Scope, true> at{{words_}, this, vector, 0, feature, Rows != rows_in_vectors};
              get<Operand>(staged)[vector * staged.depth + feature] =
                  evaluate(typename Operand::Node{}, at, Mask(true));
            }
          }
        }
      });
    });
  }

  template <int Count, class Body>
  WEFT_INLINE static void unroll(Body body) {
    [&]<int... Index>(std::integer_sequence<int, Index...>)
        WEFT_INLINE_LAMBDA { (body(Index), ...); }(std::make_integer_sequence<int, Count>{});
  }

  template <class Scope>
  WEFT_INLINE void reduce_features(int vector, int scalar, Results<Scope>& results) const {
    using Inner = Scope::Reduction;
    StateOf<Scope> states[tile_vectors * tile_scalars];
    unroll<tile_vectors * tile_scalars>([&](int i) WEFT_INLINE_LAMBDA {
      states[i] = math::get_parameters<Inner>(words_).template start<Vec<math::ReducedLane<Inner>, S>>();
    });
    for (int feature = 0, depth = get<Scope>(staged_).depth; feature < depth; ++feature) {
      unroll<tile_vectors * tile_scalars>([&](int i) WEFT_INLINE_LAMBDA {
        const At<Scope, false> at{{words_}, this, vector + i % tile_vectors, scalar + i / tile_vectors, feature};
        states[i] = math::accumulate_fused<Inner>(states[i], at, Mask(true));
      });
    }
    unroll<tile_vectors * tile_scalars>([&](int i) WEFT_INLINE_LAMBDA {
      results[i % tile_vectors][i / tile_vectors] = math::finalize<Inner>(states[i], EvaluationContext<S>{words_});
    });
  }

  /// Calls `consume(scalar, results)` for each index on the scalar side, once the inner results are there.
  WEFT_INLINE void for_each_scalar(int vector, auto consume) const {
    const int count = static_cast<int>((rows_in_vectors ? columns_ : rows_).count);
    for (int first = 0; first < count; first += tile_scalars) {
      PerNode<Results, InnerScopes> results;
      each_type(InnerScopes{}, [&]<class Scope>(Scope)
                                   WEFT_INLINE_LAMBDA { reduce_features<Scope>(vector, first, get<Scope>(results)); });
      for (int scalar = first; scalar < std::min(first + tile_scalars, count); ++scalar) consume(scalar, results);
    }
  }

  WEFT_INLINE void store_pairs(int vector) const {
    using T = R::Type;
    const TileStrides& strides = plan_->result;
    for_each_scalar(vector, [&](int scalar, const auto& results) WEFT_INLINE_LAMBDA {
      for (int i = 0; i < tile_vectors; ++i) {
        const int64_t column = int64_t{vector + i} * S::lanes, count = columns_.count - column;
        T* out = pointer_to<T>(plan_->buffer) + strides.get_origin(task_->batch) +
                 (rows_.first + scalar) * strides.row + (columns_.first + column) * strides.column;
        const auto& values = get<Nth<0, InnerScopes>>(results)[i][scalar % tile_scalars];
        if (strides.column == 1 && count >= S::lanes) {
          math::store<T, true>(out, values, S::lanes, false);
        } else {
          for (int lane = 0; lane < std::min<int64_t>(count, S::lanes); ++lane)
            out[lane * strides.column] = values[lane];
        }
      }
    });
  }

  /// Each block of columns starts new states, which bounds the rounding error.
  WEFT_INLINE void reduce_columns(int vector, State (*totals)[feature_tile], bool is_first) const {
    using Outer = Nest::Outer;
    const auto reducer = math::get_parameters<R>(words_);
    State states[tile_vectors * feature_tile];
    unroll<tile_vectors * feature_tile>(
        [&](int i) WEFT_INLINE_LAMBDA { states[i] = reducer.template start<Vec<math::ReducedLane<R>, S>>(); });
    for_each_scalar(vector, [&](int scalar, const auto& results) WEFT_INLINE_LAMBDA {
      unroll<tile_vectors * feature_tile>([&](int i) WEFT_INLINE_LAMBDA {
        const At<Outer, false> at{{words_}, this, vector + i / feature_tile, scalar, i % feature_tile, false, &results};
        states[i] = math::accumulate_fused<R>(states[i], at, Mask(true));
      });
    });
    unroll<tile_vectors * feature_tile>([&](int i) WEFT_INLINE_LAMBDA {
      State& total = totals[vector + i / feature_tile][i % feature_tile];
      total = is_first ? states[i] : reducer.merge(total, states[i]);
    });
  }

  WEFT_INLINE void run_blocks() {
    const PairwiseTask& task = *task_;
    constexpr int max_vectors = Nest::reduces_columns ? max_pair_block / S::lanes : 1;
    [[maybe_unused]] State totals[max_vectors][feature_tile];
    rows_ = {task.first_row, task.row_count};
    columns_ = {task.first_column, 1};
    stage<true>();
    for (int64_t done = 0; done < task.column_count; done += task.block_size) {
      columns_ = {task.first_column + done, std::min<int64_t>(task.column_count - done, task.block_size)};
      stage<false>();
      for (int vector = 0; int64_t{vector} * S::lanes < (rows_in_vectors ? rows_ : columns_).count;
           vector += tile_vectors) {
        if constexpr (Nest::reduces_columns)
          reduce_columns(vector, totals, done == 0);
        else
          store_pairs(vector);
      }
    }
    if constexpr (Nest::reduces_columns) {
      const TileStrides& strides = plan_->result;
      for (int64_t row = 0; row < rows_.count; ++row) {
        for (int feature = 0; feature < std::min<int64_t>(plan_->sizes.features - task.first_feature, feature_tile);
             ++feature) {
          const int64_t index = strides.get_origin(task.batch) + (rows_.first + row) * strides.row +
                                (task.first_feature + feature) * strides.feature;
          copy_lane<true>(totals[row / S::lanes][feature], static_cast<int>(row % S::lanes),
                          task.partials + index * state_bytes);
        }
      }
    }
  }

  const PairwiseTask* task_;
  const PairwisePlan* plan_;
  Word words_[Root::words + 1];
  PerNode<StagedScope, Scopes> staged_;
  Range rows_{}, columns_{};
};

template <class Root, class R>
inline constexpr int widest_value = []<class... Ds>(List<Ds...>) {
  return largest<Search<R>::widest, Search<Ds>::widest...>;
}(DefinitionsFor<Root, List<R>>{});

template <class... Operands>
consteval int get_staged_lane_bytes(List<Operands...>) {
  return (0 + ... + largest<sizeof(typename Operands::Type), sizeof(int32_t)>);  // a lane of `bool` has 32 bits
}

template <class Isa, class Root, class R, class... Scopes>
consteval PairwiseKernels make_pairwise_kernels(List<Scopes...>) {
  using S = math::Simd<Isa, largest<widest_value<Root, typename Scopes::Reduction>...>>;
  using Block = PairwiseBlock<Root, R, S>;
  PairwiseKernels kernels{Isa::template run<Block, PairwiseTask>, nullptr, Block::state_bytes,
                          (4 + ... + get_staged_lane_bytes(typename Scopes::Operands{}))};
  if constexpr (PairwiseNest<Root, R>::reduces_columns)
    kernels.finish = Isa::template run<typename Block::Finish, PairwiseTask>;
  return kernels;
}

template <class Isa, class Root, class R>
inline constexpr PairwiseKernels pairwise_kernels =
    make_pairwise_kernels<Isa, Root, R>(typename PairwiseNest<Root, R>::Scopes{});

}  // namespace weft::detail::host
