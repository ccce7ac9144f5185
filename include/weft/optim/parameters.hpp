// A model's named leaves, and the operations on all of their gradients.
#pragma once

#include "weft/autograd/variable.hpp"
#include "weft/optim/chunks.hpp"

namespace weft {
namespace detail {

struct ClearGradients {
  static constexpr Intent gradient_intent = Intent::write;
  static constexpr bool updates_values = false;

  template <class T>
  WEFT_FN WEFT_INLINE void run(const ParameterChunk& chunk, const ThreadGroup& group, int64_t) const {
    for (int i = group.lane; i < chunk.count; i += group.size) pointer_to<T>(chunk.gradient)[i] = T(0.0F);
  }
};

/// Writes a partial sum for each thread.
struct SumSquaredGradients {
  static constexpr Intent gradient_intent = Intent::read;
  static constexpr bool updates_values = false;

  double* sums;

  template <class T>
  WEFT_FN WEFT_INLINE void run(const ParameterChunk& chunk, const ThreadGroup& group, int64_t index) const {
    double sum = 0;
    for (int i = group.lane; i < chunk.count; i += group.size) {
      const auto gradient = static_cast<Computed<T>>(pointer_to<const T>(chunk.gradient)[i]);
      sum += double{gradient} * gradient;
    }
    sums[index * group.size + group.lane] = sum;
  }
};

struct ClipGradients {
  static constexpr Intent gradient_intent = Intent::write;
  static constexpr bool updates_values = false;

  const double* norm;
  double limit;

  template <class T>
  WEFT_FN WEFT_INLINE void run(const ParameterChunk& chunk, const ThreadGroup& group, int64_t) const {
    const auto scale = static_cast<Computed<T>>(limit / (*norm + 1e-6));
    if (scale >= 1) return;
    T* const gradients = pointer_to<T>(chunk.gradient);
    for (int i = group.lane; i < chunk.count; i += group.size)
      gradients[i] = T(static_cast<Computed<T>>(gradients[i]) * scale);
  }
};

}  // namespace detail

/// Named leaves of any rank and element type.
template <detail::DeviceTag Device>
class Parameters {
  using Where = detail::Where;

 public:
  /// Shares the value and the gradient of `leaf`, and returns it. Throws if it or its name has been added already.
  template <int Rank, class T>
  Variable<Device, Rank, T> add(std::string name, const Variable<Device, Rank, T>& leaf,
                                Where where = Where::current()) {
    using namespace detail;
    const Ref<Storage> gradient = window_of(leaf.grad(where)).source.storage;
    if (!gradient) throw Error(where, text("add: the Variable for \"", name, "\" has not been assigned"));
    for (const Parameter& other : parameters_) {
      if (other.value.name == name || other.gradient.get() == gradient.get())
        throw Error(where, text("add: \"", name, "\" repeats the name or the Variable of \"", other.value.name, "\""));
    }
    const auto make_state = [](const NamedArray& value, std::string_view suffix, const Where& at) {
      const Tensor<Device, Rank, Computed<T>> state(shape_at<Rank>(value.sizes.data()), at);
      return NamedArray::of(text(value.name, suffix), window_of(state));
    };
    parameters_.push_back(
        {NamedArray::of(std::move(name), window_of(leaf.value())), gradient, dtype_of<T>, make_state});
    get_gradient_node(leaf)->is_parameter = true;
    element_count_ += leaf.numel();
    table_.reset();
    return leaf;
  }

  [[nodiscard]] std::int64_t numel() const { return element_count_; }

  template <class Build = detail::ThisBuild>
  void zero_grad(Where where = Where::current()) {
    get_table(where).template run<Build>(detail::ClearGradients{}, where);
  }

  /// Writes the values as a .safetensors file.
  void save(const detail::io::PathArgument& path, Where where = Where::current()) const {
    detail::save_arrays(path, list_values(), where);
  }

  /// Overwrites every value, or none if the file lacks one or has another shape for it.
  void load(const detail::io::PathArgument& path, Where where = Where::current()) {
    detail::load_arrays(path, list_values(), detail::memory_of(Device{}, where), where);
  }

  /// Replaces each gradient with its sum over the ranks of a `Group`.
  template <class Group>
  void all_reduce_grad(const Group& group, Where where = Where::current()) {
    for (const detail::Parameter& parameter : parameters_) {
      const auto reduce_if = [&]<class T>(T) {
        const Shape shape{parameter.gradient->bytes() / parameter.type.bytes};
        if (parameter.type == detail::dtype_of<T>)
          group.all_reduce(detail::view_storage<Device, T>(parameter.gradient, shape), where);
      };
      reduce_if(f16{}), reduce_if(bf16{}), reduce_if(float{}), reduce_if(double{});
    }
  }

  friend const std::vector<detail::Parameter>& list_parameters(const Parameters& all) { return all.parameters_; }
  friend const detail::ChunkTable<Device>& get_chunk_table(Parameters& all, const Where& where) {
    return all.get_table(where);
  }

 private:
  const detail::ChunkTable<Device>& get_table(const Where& where) {
    return table_ ? *table_ : table_.emplace(parameters_, std::vector<detail::NamedArray>{}, where);
  }

  [[nodiscard]] std::vector<detail::NamedArray> list_values() const {
    std::vector<detail::NamedArray> values;
    values.reserve(parameters_.size());
    for (const detail::Parameter& parameter : parameters_) values.push_back(parameter.value);
    return values;
  }

  std::vector<detail::Parameter> parameters_;
  std::int64_t element_count_ = 0;
  std::optional<detail::ChunkTable<Device>> table_;
};

/// Scales the gradients down so that their joint 2-norm is at most `limit`. Returns that norm as it was, with no wait.
template <class Device, class Build = detail::ThisBuild>
Tensor<Device, 0, double> clip_grad_norm(Parameters<Device>& parameters, double limit,
                                         detail::Where where = detail::Where::current()) {
  using namespace detail;
  if (!(limit >= 0)) throw Error(where, "clip_grad_norm: limit must not be negative");
  const ChunkTable<Device>& table = get_chunk_table(parameters, where);
  const auto sums = temporary<Device, double>(Shape{table.get_chunk_count() * table.group_size}, where);
  table.template run<Build>(SumSquaredGradients{access(sums, Intent::write, where)}, where);
  Tensor<Device, 0, double> norm(sqrt(sum(sums.template leaf<Unknown<1>>())), where);
  table.template run<Build>(ClipGradients{access(window_of(norm), Intent::read, where), limit}, where);
  return norm;
}

}  // namespace weft
