// Stochastic gradient descent and AdamW, with PyTorch's arithmetic and defaults.
#pragma once

#include "weft/optim/parameters.hpp"

namespace weft {

struct SgdOptions {
  double learning_rate = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
};

struct AdamWOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 1e-2;
};

namespace detail {

struct SgdRule {
  SgdOptions options;

  [[nodiscard]] bool is_valid() const { return options.momentum >= 0 && options.weight_decay >= 0; }
  static constexpr const char* requirement = "Sgd: momentum and weight_decay must not be negative";

  [[nodiscard]] std::vector<std::string_view> list_state_suffixes() const {
    if (options.momentum == 0) return {};
    return {".momentum_buffer"};
  }

  template <class T>
  WEFT_FN WEFT_INLINE void update(const ParameterChunk& chunk, const ThreadGroup& group, double learning_rate,
                                  int64_t) const {
    using C = Computed<T>;
    const C rate = C(learning_rate), momentum = C(options.momentum), decay = C(options.weight_decay);
    T* __restrict__ const values = pointer_to<T>(chunk.value);
    const T* __restrict__ const gradients = pointer_to<const T>(chunk.gradient);
    C* __restrict__ const velocities = pointer_to<C>(chunk.states[0]);
    for (int i = group.lane; i < chunk.count; i += group.size) {
      const C value = values[i];
      C direction = gradients[i];
      if (decay != 0) direction += decay * value;
      if (velocities != nullptr) direction = velocities[i] = momentum * velocities[i] + direction;
      values[i] = T(value - rate * direction);
    }
  }
};

struct AdamWRule {
  AdamWOptions options;

  [[nodiscard]] bool is_valid() const {
    return options.beta1 >= 0 && options.beta1 < 1 && options.beta2 >= 0 && options.beta2 < 1 && options.epsilon >= 0 &&
           options.weight_decay >= 0;
  }
  static constexpr const char* requirement =
      "AdamW: beta1 and beta2 must be at least 0 and below 1, and epsilon and weight_decay must not be negative";

  static std::vector<std::string_view> list_state_suffixes() { return {".exp_avg", ".exp_avg_sq"}; }

  template <class T>
  WEFT_FN WEFT_INLINE void update(const ParameterChunk& chunk, const ThreadGroup& group, double learning_rate,
                                  int64_t step) const {
    using C = Computed<T>;
    const C step_size = C(learning_rate / (1 - math::pow(options.beta1, static_cast<double>(step))));
    const C root_correction = C(1 / math::sqrt(1 - math::pow(options.beta2, static_cast<double>(step))));
    const C kept = C(1 - learning_rate * options.weight_decay), epsilon = C(options.epsilon);
    const C mean_weight = C(1 - options.beta1), beta2 = C(options.beta2), square_weight = C(1 - options.beta2);
    T* __restrict__ const values = pointer_to<T>(chunk.value);
    const T* __restrict__ const gradients = pointer_to<const T>(chunk.gradient);
    C* __restrict__ const means = pointer_to<C>(chunk.states[0]);
    C* __restrict__ const squares = pointer_to<C>(chunk.states[1]);
    for (int i = group.lane; i < chunk.count; i += group.size) {
      const C value = values[i], gradient = gradients[i];
      const C mean = means[i] += mean_weight * (gradient - means[i]);
      const C square = squares[i] = beta2 * squares[i] + square_weight * gradient * gradient;
      values[i] = T(kept * value - step_size * mean / (math::sqrt(square) * root_correction + epsilon));
    }
  }
};

/// The learning rate and the step count are in the device's memory, so that a graph sees them change. Each chunk counts
/// for itself, which needs no second kernel.
template <class Rule>
struct OptimizerStep {
  static constexpr Intent gradient_intent = Intent::read;
  static constexpr bool updates_values = true;

  Rule rule;
  const double* learning_rate;
  int64_t* step_counts;

  template <class T>
  WEFT_FN WEFT_INLINE void run(const ParameterChunk& chunk, const ThreadGroup& group, int64_t index) const {
    const int64_t step = step_counts[index] + 1;
    rule.template update<T>(chunk, group, *learning_rate, step);
    group.sync();
    if (group.lane == 0) step_counts[index] = step;
  }
};

/// It updates the parameters that there were at its construction.
template <class Device, class Rule>
class Optimizer {
 public:
  Optimizer(const Optimizer&) = delete;
  Optimizer(Optimizer&&) noexcept = default;
  Optimizer& operator=(const Optimizer&) = delete;
  ~Optimizer() = default;

  /// Updates every parameter from its gradient, in one kernel.
  template <class Build = ThisBuild>
  void step(Where where = Where::current()) {
    const OptimizerStep<Rule> operation{rule_, access(window_of(learning_rate_), Intent::read, where),
                                        access(window_of(step_counts_), Intent::write, where)};
    table_.template run<Build>(operation, where);
  }

  /// It applies to a captured `step` too.
  template <class Build = ThisBuild>
  void set_learning_rate(double learning_rate, Where where = Where::current()) {
    assign<Build>(learning_rate_, check_learning_rate(learning_rate, where), where);
  }

  /// Writes the states, the step count and the learning rate as a .safetensors file.
  void save(const io::PathArgument& path, Where where = Where::current()) const {
    save_arrays(path, list_arrays(Tensor<Device, 0, int64_t>(step_counts_[0], where)), where);
  }

  template <class Build = ThisBuild>
  void load(const io::PathArgument& path, Where where = Where::current()) {
    const Tensor<Device, 0, int64_t> step_count(Shape<0>{}, where);
    load_arrays(path, list_arrays(step_count), memory_of(Device{}, where), where);
    assign<Build>(step_counts_, step_count, where);
  }

 protected:
  Optimizer(Parameters<Device>& parameters, const Rule& rule, const Where& where)
      : rule_(rule),
        learning_rate_(check_learning_rate(rule.options.learning_rate, where), where),
        table_(list_parameters(parameters), make_states(list_parameters(parameters), rule, where), where),
        step_counts_(Shape{std::max<int64_t>(table_.get_chunk_count(), 1)}, where) {
    get_chunk_table(parameters, where);  // which `zero_grad` could not upload during a capture
  }

 private:
  static double check_learning_rate(double learning_rate, const Where& where) {
    if (!(learning_rate >= 0) || !math::is_finite(learning_rate))
      throw Error(where, "learning_rate must be finite, and must not be negative");
    return learning_rate;
  }

  static std::vector<NamedArray> make_states(std::span<const Parameter> parameters, const Rule& rule,
                                             const Where& where) {
    if (!rule.is_valid()) throw Error(where, Rule::requirement);
    if (parameters.empty()) throw Error(where, "the optimizer has no parameters; add them before it is constructed");
    std::vector<NamedArray> states;
    for (const Parameter& parameter : parameters) {
      for (const std::string_view suffix : rule.list_state_suffixes())
        states.push_back(parameter.make_state(parameter.value, suffix, where));
    }
    return states;
  }

  [[nodiscard]] std::vector<NamedArray> list_arrays(const Tensor<Device, 0, int64_t>& step_count) const {
    std::vector<NamedArray> arrays = table_.get_states();
    arrays.push_back(NamedArray::of("step", window_of(step_count)));
    arrays.push_back(NamedArray::of("learning_rate", window_of(learning_rate_)));
    return arrays;
  }

  Rule rule_;
  Tensor<Device, 0, double> learning_rate_;
  ChunkTable<Device> table_;
  Tensor<Device, 1, int64_t> step_counts_;
};

}  // namespace detail

template <detail::DeviceTag Device>
class Sgd : public detail::Optimizer<Device, detail::SgdRule> {
 public:
  explicit Sgd(Parameters<Device>& parameters, const SgdOptions& options = {},
               detail::Where where = detail::Where::current())
      : detail::Optimizer<Device, detail::SgdRule>(parameters, {options}, where) {}
};

template <detail::DeviceTag Device>
class AdamW : public detail::Optimizer<Device, detail::AdamWRule> {
 public:
  explicit AdamW(Parameters<Device>& parameters, const AdamWOptions& options = {},
                 detail::Where where = detail::Where::current())
      : detail::Optimizer<Device, detail::AdamWRule>(parameters, {options}, where) {}
};

}  // namespace weft
