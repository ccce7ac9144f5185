// Runs one kernel over many parameters, through a table of chunks in the device's memory.
#pragma once

#include "weft/linalg/batch.hpp"
#include "weft/optim/named_arrays.hpp"

namespace weft::detail {

/// A leaf, without its rank and element type.
struct Parameter {
  NamedArray value;
  Ref<Storage> gradient;
  Dtype type;
  /// Zeros of the same shape, in the type that the elements are computed in.
  NamedArray (*make_state)(const NamedArray& value, std::string_view suffix, const Where&);
};

/// Consecutive elements of one parameter, of its gradient, and of an optimiser's states for it.
struct ParameterChunk {
  static constexpr int max_states = 2;

  int64_t value, gradient, states[max_states];  ///< addresses
  int count;
  Dtype type;
};

/// Calls `operation.run<T>(chunk, group, index)`, where `T` is the element type of the chunk `index`.
template <class Operation>
struct ChunkJob {
  const ParameterChunk* chunks;
  Operation operation;

  WEFT_FN WEFT_INLINE void operator()(const ThreadGroup& group, int64_t index, void*) const {
    const ParameterChunk chunk = chunks[index];
    if (chunk.type.kind == Dtype::brain) return operation.template run<bf16>(chunk, group, index);
    if (chunk.type.bytes == 2) return operation.template run<f16>(chunk, group, index);
    if (chunk.type.bytes == 4) return operation.template run<float>(chunk, group, index);
    operation.template run<double>(chunk, group, index);
  }
};

template <class Device>
class ChunkTable {
 public:
  /// The threads that share a chunk: a warp, so that its accesses coalesce.
  static constexpr int group_size = std::same_as<Device, gpu> ? 32 : 1;

  /// `states` has the same number of arrays for each parameter, one parameter after another.
  ChunkTable(std::vector<Parameter> parameters, std::vector<NamedArray> states, const Where& where)
      : parameters_(std::move(parameters)), states_(std::move(states)) {
    std::vector<ParameterChunk> chunks;
    for (std::size_t i = 0; i < parameters_.size(); ++i) append_chunks(i, chunks);
    chunk_count_ = std::ssize(chunks);
    const Memory& memory = memory_of(Device{}, where);
    table_ = memory.allocate(chunk_count_ * int64_t{sizeof(ParameterChunk)}, where);
    if (chunk_count_ > 0) memory.upload(*table_, table_->data(), chunks.data(), table_->bytes(), where);
  }

  [[nodiscard]] int64_t get_chunk_count() const { return chunk_count_; }
  [[nodiscard]] const std::vector<NamedArray>& get_states() const { return states_; }

  /// Runs `operation` on each chunk. It states what it does to values and states, and to gradients.
  template <class Build, class Operation>
  void run(const Operation& operation, const Where& where) const {
    rule::compiled_by_nvcc<builds<Device, Build>>();
    const Memory& memory = memory_of(Device{}, where);
    const auto for_each_array = [&](const auto& visit) {
      for (const Parameter& parameter : parameters_) {
        visit(*parameter.gradient, Operation::gradient_intent);
        if (Operation::updates_values) visit(*parameter.value.storage, Intent::write);
      }
      for (const NamedArray& state : states_) visit(*state.storage, Intent::write);
    };
    memory.use(*table_, Intent::read, where);
    for_each_array([&](Storage& storage, Intent intent) { memory.use(storage, intent, where); });
    if constexpr (builds<Device, Build>) {
      run_jobs<Build>(Device{}, {chunk_count_, chunk_size, group_size},
                      ChunkJob<Operation>{static_cast<const ParameterChunk*>(table_->data()), operation}, where);
    }
    for_each_array([&](Storage& storage, Intent intent) {
      if (intent == Intent::write) storage.record_whole_write(where);
    });
  }

 private:
  /// Larger chunks shorten the table, but leave a small model with fewer warps than a GPU has.
  static constexpr int chunk_size = std::same_as<Device, gpu> ? 512 : 4096;

  void append_chunks(std::size_t index, std::vector<ParameterChunk>& chunks) const {
    const Parameter& parameter = parameters_[index];
    const std::size_t state_count = states_.size() / parameters_.size();
    const int64_t element_count = parameter.gradient->bytes() / parameter.type.bytes;
    for (int64_t first = 0; first < element_count; first += chunk_size) {
      const auto locate = [&](const Storage& array) {
        return address_of(array.data()) + first * (array.bytes() / element_count);
      };
      const auto count = static_cast<int>(std::min<int64_t>(chunk_size, element_count - first));
      ParameterChunk chunk{locate(*parameter.value.storage), locate(*parameter.gradient), {}, count, parameter.type};
      for (std::size_t k = 0; k < state_count; ++k) chunk.states[k] = locate(*states_[index * state_count + k].storage);
      chunks.push_back(chunk);
    }
  }

  std::vector<Parameter> parameters_;
  std::vector<NamedArray> states_;
  Ref<Storage> table_;
  int64_t chunk_count_ = 0;
};

}  // namespace weft::detail
