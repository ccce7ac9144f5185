// The tiled kernel for a pairwise nest; see plan/pairwise.hpp.
//
// As in a GEMM, a block stages the operands of a tile of rows by columns in shared memory, and each thread computes a
// few rows by a few columns in registers. It then either stores those pairs, or reduces them into a state for each row.
#pragma once

#include "weft/cuda/kernels/partials.hpp"
#include "weft/cuda/schedule/pairwise.hpp"

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a tile fit 32 bits
namespace weft::detail::cuda {

/// What a nest's scopes decide about its kernel.
template <class Nest, class Scopes, class Inner>
struct PairwiseLayout;

template <class Nest, class... Scopes, class... Inner>
struct PairwiseLayout<Nest, List<Scopes...>, List<Inner...>> {
  static constexpr int feature_tile = Nest::has_features ? outer_feature_tile : 1;
  static constexpr int pair_bytes = (0 + ... + sizeof(ScalarState<typename Inner::Reduction>));
  static constexpr int row_bytes =
      Nest::reduces_columns ? feature_tile * sizeof(ScalarState<typename Nest::Reduction>) : 0;

  /// Eight rows by eight columns need one load from shared memory for 32 operations, and half of the registers.
  static constexpr int thread_rows = row_bytes <= 8 && pair_bytes <= 4 ? 8 : 4;
  static constexpr int thread_columns = !Nest::has_features && pair_bytes <= 8 ? 8 : 4;

  template <class Scope, class... Operands>
  static constexpr void describe_operands([[maybe_unused]] StagedInfo*& out, List<Operands...>) {
    [[maybe_unused]] constexpr int index = index_in<Scope>(List<Inner...>{});
    ((*out++ = {sizeof(typename Operands::Type), index < int{sizeof...(Inner)} ? index : -1, Operands::is_row,
                Operands::has_features}),
     ...);
  }

  static constexpr int operand_count = (0 + ... + Scopes::Operands::size);
  static constexpr auto operands = [] {
    std::array<StagedInfo, operand_count> infos{};
    StagedInfo* out = infos.data();
    (describe_operands<Scopes>(out, typename Scopes::Operands{}), ...);
    return infos;
  }();

  template <class Scope, class Operand>
  static constexpr int operand_index = sum_before<Scopes::Operands::size...>(index_in<Scope>(List<Scopes...>{})) +
                                       index_in<Operand>(typename Scope::Operands{});
  template <class Scope, class N>
  static constexpr int read_index = find_read_index<Scope, N>(List<Scopes...>{});
  template <class Scope>
  static constexpr int scope_index = index_in<Scope>(List<Scopes...>{});

  static constexpr int read_count = (0 + ... + Scopes::Reads::size);
};

template <class Root, class R>
struct PairwiseTable : PairwiseLayout<PairwiseNest<Root, R>, typename PairwiseNest<Root, R>::Scopes,
                                      typename PairwiseNest<Root, R>::InnerScopes> {
  using Tree = Root;
  using Reduction = R;
  using Nest = PairwiseNest<Root, R>;

  Control control;
  Word words[Root::words + 1];
  TileStrides reads[PairwiseTable::read_count];
  TileStrides result;
  PairwiseSizes sizes;
  PairwiseSchedule schedule;
  int offsets[PairwiseTable::operand_count + 1];
  void* output;        ///< the results, or the partial states
  int64_t split_step;  ///< from one split's partial states to the next
  bool stores_vectors;
};

template <class Table>
class PairwiseThread {
  using Root = Table::Tree;
  using Nest = Table::Nest;
  using R = Table::Reduction;
  using InnerScopes = Nest::InnerScopes;
  static constexpr int rows = Table::thread_rows, columns = Table::thread_columns, feature_tile = Table::feature_tile;

  /// The terms that a state takes before it is merged into the partial state in memory. It bounds the rounding error.
  static constexpr int max_run_length = 512;

  template <class Operand>
  using OperandValues =
      Vector<typename Operand::Type, tile_run>[feature_tile][(Operand::is_row ? rows : columns) / tile_run];
  template <class Scope>
  using TileValues = PerNode<OperandValues, typename Scope::Operands>;
  template <class Scope>
  using PairResults = Lanes<Lanes<typename Scope::Reduction::Type, columns>, rows>;

  /// Evaluates part of `Scope` from global memory, at one row, column and feature.
  template <class Scope, class Self>
  struct AtIndex : EvaluationContext {
    const PairwiseThread* thread;
    int64_t row, column, feature;

    template <class N>
    [[nodiscard]] __device__ WEFT_INLINE N::Type read(N) const {
      const Self& self = static_cast<const Self&>(*this);
      if constexpr (Is<N, Role::shared>) {
        return evaluate(Nth<0, typename TargetOf<Root, N>::Children>{}, self, true);
      } else if constexpr (IsPairResult<N>) {
        return self.template read_inner<TargetOf<Root, N>>();
      } else {
        const TileStrides& strides = thread->table_.reads[Table::template read_index<Scope, N>];
        const int64_t address = strides.get_origin(thread->batch_) + row * strides.row + column * strides.column +
                                feature * strides.feature;
        if constexpr (Is<N, Role::position>)
          return address;
        else
          return element_at<const Stored<N>>(address);
      }
    }
  };

  template <class Scope>
  struct AtOperand : AtIndex<Scope, AtOperand<Scope>> {};

  /// Evaluates `Scope` at one of the thread's pairs, with its staged operands and inner results in registers.
  template <class Scope>
  struct AtPair : AtIndex<Scope, AtPair<Scope>> {
    const TileValues<Scope>* values;
    const PerNode<PairResults, InnerScopes>* results;
    int i, j, k;

    template <class N, class Operand = Scope::template OperandFor<N>>
    [[nodiscard]] __device__ WEFT_INLINE N::Type read_staged(N) const {
      const int index = Operand::is_row ? i : j;
      return get<Operand>(*values)[Operand::has_features ? k : 0][index / tile_run][index % tile_run];
    }

    template <class Inner>
    [[nodiscard]] __device__ WEFT_INLINE Inner::Type read_inner() const {
      return get<typename Nest::template ScopeOf<Inner>>(*results)[i][j];
    }
  };

 public:
  __device__ WEFT_INLINE explicit PairwiseThread(const Table& table) : table_(table) {
    const PairwiseSchedule& schedule = table.schedule;
    int64_t rest = blockIdx.x;
    const auto take = [&](const Divisor& size) {
      const int64_t index = rest;
      rest = size.quotient(index);
      return index - rest * size.value;
    };
    first_row_ = take(schedule.row_tiles) * schedule.tile_rows;
    split_ = static_cast<int>(take(schedule.splits));
    first_feature_ = Nest::has_features ? take(schedule.feature_tiles) * feature_tile : 0;
    batch_[0] = take(schedule.batch[0]), batch_[1] = take(schedule.batch[1]), batch_[2] = rest;
  }

  __device__ WEFT_INLINE void run() {
    if (!await_predecessor(table_.control)) return;
    const PairwiseSchedule& schedule = table_.schedule;
    const int64_t begin = split_ * schedule.split_columns,
                  end = ::min(begin + schedule.split_columns, table_.sizes.columns);
    int run_length = 0;
    bool has_flushed = false;
    clear_states();
#pragma unroll 1
    for (first_column_ = begin; first_column_ < end; first_column_ += schedule.tile_columns) {
      staged_offset_ = static_cast<int>(first_column_ - begin) & (schedule.staged_columns - 1);
      if (staged_offset_ == 0) {
        __syncthreads();
        each(typename Nest::Scopes{}, [&]<class Scope>(Scope) { stage<Scope>(0, first_column_ == begin); });
        __syncthreads();
      }
      PerNode<PairResults, InnerScopes> results;
      each(InnerScopes{}, [&]<class Scope>(Scope) { reduce_features<Scope>(get<Scope>(results)); });

      if constexpr (Nest::reduces_columns) {
        reduce_columns(results);
        run_length += columns;
        if (run_length < max_run_length && first_column_ + schedule.tile_columns < end) continue;
        flush_states(has_flushed);
        run_length = 0, has_flushed = true;
      } else {
        store_pairs(get<Nth<0, InnerScopes>>(results));
      }
    }
  }

 private:
  // A thread's runs lie a whole block's runs apart, so that a warp's loads from shared memory have no bank conflicts.
  [[nodiscard]] __device__ WEFT_INLINE int get_row(int i) const {
    const int bits = table_.schedule.column_thread_bits;
    return ((threadIdx.x >> bits) + i / tile_run * (usual_block >> bits)) * tile_run + i % tile_run;
  }

  [[nodiscard]] __device__ WEFT_INLINE int get_column(int j) const {
    const int bits = table_.schedule.column_thread_bits;
    return ((threadIdx.x & ((1 << bits) - 1)) + (j / tile_run << bits)) * tile_run + j % tile_run;
  }

  template <class Scope>
  static constexpr bool is_inner = Table::template scope_index<Scope> < InnerScopes::size;

  template <class Scope>
  [[nodiscard]] __device__ WEFT_INLINE int get_feature_count() const {
    return table_.sizes.inner_features[Table::template scope_index<Scope>];
  }

  /// A staged operand has a row of this many elements for each feature.
  template <class Operand>
  [[nodiscard]] __device__ WEFT_INLINE int get_pitch() const {
    return (Operand::is_row ? table_.schedule.tile_rows : table_.schedule.staged_columns) + stage_padding;
  }

  template <class Scope, class Operand>
  [[nodiscard]] __device__ WEFT_INLINE Operand::Type* get_staged() const {
    return reinterpret_cast<Operand::Type*>(shared_memory() +
                                            table_.offsets[Table::template operand_index<Scope, Operand>]);
  }

  /// Evaluates a scope's operands into shared memory, from the feature `first` on. Indices past the end are clamped.
  /// The row operands stay there from one tile to the next, if all their features fit.
  template <class Scope>
  __device__ WEFT_INLINE void stage([[maybe_unused]] int first, [[maybe_unused]] bool is_first_tile) const {
    each(typename Scope::Operands{}, [&]<class Operand>(Operand) {
      int depth = Operand::has_features ? feature_tile : 1;
      bool is_resident = true;
      if constexpr (is_inner<Scope>) {
        depth = ::min(get_feature_count<Scope>() - first, table_.schedule.staged_features);
        is_resident = get_feature_count<Scope>() <= table_.schedule.staged_features;
      }
      if (Operand::is_row && is_resident && !is_first_tile) return;

      // Neighbouring threads take neighbours in global memory: features if those are contiguous, else rows or columns.
      using FirstRead = Nth<0, typename PairSearch<Root, typename Operand::Node>::Reads>;
      const TileStrides& strides = table_.reads[Table::template read_index<Scope, FirstRead>];
      const int pitch = get_pitch<Operand>(), count = pitch - stage_padding;
      const bool features_first = ::llabs(strides.feature) < ::llabs(Operand::is_row ? strides.row : strides.column);
      const int feature_bits = features_first ? 32 - __clz(depth - 1) : 8 - ::min(__ffs(count) - 1, 8);
      const int feature_threads = 1 << feature_bits, index_threads = usual_block >> feature_bits;
      const int own_feature = features_first ? threadIdx.x & (feature_threads - 1) : threadIdx.x >> (8 - feature_bits);
      const int own_index = features_first ? threadIdx.x >> feature_bits : threadIdx.x & (index_threads - 1);

      const int64_t origin = Operand::is_row ? first_row_ : first_column_;
      const int last = static_cast<int>(::min((Operand::is_row ? table_.sizes.rows : table_.sizes.columns) - origin,
                                              int64_t{count})) -
                       1;
      const auto stage_element = [&](int feature, int index) {
        const int64_t clamped = origin + ::min(index, last);
        const int64_t own =
            is_inner<Scope> ? first + feature : ::min(first_feature_ + feature, table_.sizes.features - 1);
        const AtOperand<Scope> at{
            {{table_.words}, this, Operand::is_row ? clamped : 0, Operand::is_row ? 0 : clamped, own}};
        return evaluate(typename Operand::Node{}, at, true);
      };
      // Each thread iterates over one line, with several loads in flight.
      const bool iterates_features = !features_first && count <= usual_block;
      const int feature_step = iterates_features ? feature_threads : 0,
                index_step = iterates_features ? 0 : index_threads;
#pragma unroll 1
      for (int line = own_feature; line < depth; line += iterates_features ? depth : feature_threads) {
#pragma unroll 1
        for (int feature = line, index = own_index; feature < depth && index < count;) {
          typename Operand::Type values[stage_unroll];
          WEFT_UNROLL
          for (int u = 0; u < stage_unroll; ++u)
            values[u] = stage_element(::min(feature + u * feature_step, depth - 1), index + u * index_step);
          WEFT_UNROLL
          for (int u = 0; u < stage_unroll; ++u, feature += feature_step, index += index_step) {
            if (feature < depth && index < count) get_staged<Scope, Operand>()[feature * pitch + index] = values[u];
          }
        }
      }
    });
  }

  static constexpr int stage_unroll = 8;

  /// Loads the thread's values of each operand at the staged feature `feature`, into entry `k`.
  template <class Scope>
  __device__ WEFT_INLINE void load_operands([[maybe_unused]] TileValues<Scope>& values, [[maybe_unused]] int feature,
                                            [[maybe_unused]] int k) const {
    each(typename Scope::Operands{}, [&]<class Operand>(Operand) {
      if (k > 0 && !Operand::has_features) return;
      const auto* line = get_staged<Scope, Operand>() + feature * get_pitch<Operand>();
      WEFT_UNROLL
      for (int index = 0; index < (Operand::is_row ? rows : columns); index += tile_run) {
        const int offset = Operand::is_row ? get_row(index) : staged_offset_ + get_column(index);
        get<Operand>(values)[k][index / tile_run] =
            *reinterpret_cast<const Vector<typename Operand::Type, tile_run>*>(line + offset);
      }
    });
  }

  template <class Scope>
  [[nodiscard]] __device__ WEFT_INLINE AtPair<Scope> locate_pair(const TileValues<Scope>& values,
                                                                 const PerNode<PairResults, InnerScopes>* results,
                                                                 int i, int j, int k, int64_t feature) const {
    return {{{table_.words},
             this,
             ::min(first_row_ + get_row(i), table_.sizes.rows - 1),
             first_column_ + get_column(j),
             feature},
            &values,
            results,
            i,
            j,
            k};
  }

  template <class Scope>
  __device__ WEFT_INLINE void reduce_features(PairResults<Scope>& results) const {
    using Inner = Scope::Reduction;
    ScalarState<Inner> states[rows][columns];
    for_each_pair([&](int i, int j) {
      states[i][j] = math::get_parameters<Inner>(table_.words).template start<math::ReducedLane<Inner>>();
    });
    const int count = get_feature_count<Scope>(), depth = table_.schedule.staged_features;
#pragma unroll 1
    for (int first = 0;;) {
#pragma unroll 1
      for (int feature = 0; feature < ::min(count - first, depth); ++feature) {
        TileValues<Scope> values;
        load_operands<Scope>(values, feature, 0);
        for_each_pair([&](int i, int j) {
          states[i][j] = math::accumulate_fused<Inner>(
              states[i][j], locate_pair<Scope>(values, nullptr, i, j, 0, first + feature), true);
        });
      }
      first += depth;
      if (first >= count) break;
      __syncthreads();
      stage<Scope>(first, false);
      __syncthreads();
    }
    for_each_pair(
        [&](int i, int j) { results[i][j] = math::finalize<Inner>(states[i][j], EvaluationContext{table_.words}); });
  }

  __device__ WEFT_INLINE static void for_each_pair(auto visit) {
    WEFT_UNROLL
    for (int i = 0; i < rows; ++i) {
      WEFT_UNROLL
      for (int j = 0; j < columns; ++j) visit(i, j);
    }
  }

  __device__ WEFT_INLINE void reduce_columns(const PerNode<PairResults, InnerScopes>& results) {
    using Outer = Nest::Outer;
    TileValues<Outer> values;
    WEFT_UNROLL
    for (int k = 0; k < feature_tile; ++k) load_operands<Outer>(values, k, k);
    const int count =
        static_cast<int>(::min(table_.sizes.columns - first_column_, int64_t{table_.schedule.tile_columns}));
    WEFT_UNROLL
    for (int j = 0; j < columns; ++j) {
      if (get_column(j) >= count) break;
      WEFT_UNROLL
      for (int i = 0; i < rows; ++i) {
        WEFT_UNROLL
        for (int k = 0; k < feature_tile; ++k) {
          const int64_t feature = ::min(first_feature_ + k, table_.sizes.features - 1);
          states_[i].lanes[k] = math::accumulate_fused<R>(states_[i].lanes[k],
                                                          locate_pair<Outer>(values, &results, i, j, k, feature), true);
        }
      }
    }
  }

  __device__ WEFT_INLINE void clear_states() {
    WEFT_UNROLL
    for (auto& states : states_) states.clear(math::get_parameters<R>(table_.words));
  }

  /// Merges the states of the threads that share each row, and adds them to the block's partial states.
  __device__ WEFT_INLINE void flush_states(bool has_flushed) {
    const auto reducer = math::get_parameters<R>(table_.words);
    const TileStrides& strides = table_.result;
    auto* partials =
        static_cast<ScalarState<R>*>(table_.output) + split_ * table_.split_step + strides.get_origin(batch_);
    WEFT_UNROLL
    for (int i = 0; i < rows; ++i) {
      states_[i].merge_lanes_below(reducer, 1 << table_.schedule.column_thread_bits);
      const int64_t row = first_row_ + get_row(i);
      WEFT_UNROLL
      for (int k = 0; k < feature_tile; ++k) {
        if (get_column(0) != 0 || row >= table_.sizes.rows || first_feature_ + k >= table_.sizes.features) continue;
        ScalarState<R>& partial = partials[row * strides.row + (first_feature_ + k) * strides.feature];
        partial = has_flushed ? reducer.merge(partial, states_[i].lanes[k]) : states_[i].lanes[k];
      }
    }
    clear_states();
  }

  __device__ WEFT_INLINE void store_pairs(const auto& results) const {
    using T = R::Type;
    const TileStrides& strides = table_.result;
    WEFT_UNROLL
    for (int i = 0; i < rows; ++i) {
      const int64_t row = first_row_ + get_row(i);
      if (row >= table_.sizes.rows) break;
      WEFT_UNROLL
      for (int j = 0; j < columns; j += tile_run) {
        const int64_t column = first_column_ + get_column(j);
        T* out =
            static_cast<T*>(table_.output) + strides.get_origin(batch_) + row * strides.row + column * strides.column;
        Vector<T, tile_run> run;
        WEFT_UNROLL
        for (int u = 0; u < tile_run; ++u) run[u] = results[i][j + u];
        if (table_.stores_vectors && column < table_.sizes.columns) {
          *reinterpret_cast<Vector<T, tile_run>*>(out) = run;
        } else {
          WEFT_UNROLL
          for (int u = 0; u < tile_run; ++u) {
            if (column + u < table_.sizes.columns) out[u * strides.column] = run[u];
          }
        }
      }
    }
  }

  const Table& table_;  // NOLINT(*-avoid-const-or-ref-data-members)
  int64_t batch_[max_batch_rank];
  int64_t first_row_, first_column_ = 0, first_feature_;
  int split_;
  int staged_offset_ = 0;  ///< of this tile's columns, among those that are staged
  States<typename R::Kind::Reducer, math::ReducedLane<R>, feature_tile> states_[rows];
};

template <class Table, class Build>
__global__ void __launch_bounds__(usual_block, pairwise_blocks_per_sm)
    pairwise_kernel(const __grid_constant__ Table table) {
  PairwiseThread<Table>(table).run();
}

}  // namespace weft::detail::cuda
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
