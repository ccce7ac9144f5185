// Parameters, the optimisers, clipping, dropout, and resuming a run.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <weft/optim.hpp>

#include "autograd/check.hpp"

namespace test::autograd_optimizers {
namespace {

/// A file name that no other process uses. The file is removed at the end of the scope.
struct TemporaryFile {
  std::string path;

  explicit TemporaryFile(std::string_view name)
      : path(std::filesystem::temp_directory_path() / (std::to_string(getpid()) + "_" + std::string(name))) {}
  TemporaryFile(const TemporaryFile&) = delete;
  ~TemporaryFile() { std::filesystem::remove(path); }
};

/// Its weights span several chunks, and its parameters have three element types.
struct Model {
  Parameters<Device> parameters;
  Variable<Device, 1, double> weight;
  Variable<Device, 0> scale;
  Variable<Device, 1, bf16> offset;

  Model()
      : weight(parameters.add("weight", make_leaf<1>({5000}))),
        scale(parameters.add("scale", make_leaf<0, float>({}, 2))),
        offset(parameters.add("offset", make_leaf<1, bf16>({3}, 3))) {}

  void train(auto& optimizer, const Rng<Device>& rng, int step_count) {
    for (int step = 0; step < step_count; ++step) {
      parameters.zero_grad();
      backward(mean(square(dropout(rng, weight, 0.25) * scale)) + sum(offset));
      clip_grad_norm(parameters, 1);
      optimizer.step();
    }
  }

  [[nodiscard]] std::vector<Values> get_values() const {
    return {values_of(weight), values_of(scale), values_of(offset)};
  }
};

/// Takes three steps on `sum(x * x) / 2`, whose gradient is `x`.
Values descend(const Variable<Device, 1, double>& x, auto& optimizer) {
  for (int step = 0; step < 3; ++step) {
    x.grad() = x.value() * 1;
    CHECK(cost_of([&] { optimizer.step(); }) == one_kernel);
    if (step == 1) optimizer.set_learning_rate(0.05);
  }
  return values_of(x);
}

// The expected values are PyTorch's.
DEVICE_TEST("Sgd and AdamW have PyTorch's arithmetic", "[autograd]") {
  Parameters<Device> parameters;
  const auto x = parameters.add("x", Variable<Device, 1, double>{1, -3});
  SECTION("plain descent") {
    Sgd optimizer(parameters, {.learning_rate = 0.1});
    CHECK(compare_values(descend(x, optimizer), {0.7695000000000001, -2.3085}, {1e-14, 0}));
  }
  SECTION("momentum and weight decay") {
    Sgd optimizer(parameters, {.learning_rate = 0.1, .momentum = 0.9, .weight_decay = 0.5});
    CHECK(compare_values(descend(x, optimizer), {0.4253124999999999, -1.2759375}, {1e-14, 0}));
  }
  SECTION("AdamW") {
    AdamW optimizer(parameters, {.learning_rate = 0.1});
    CHECK(compare_values(descend(x, optimizer), {0.7487151064522362, -2.742956471742542}, {1e-14, 0}));
  }
}

DEVICE_TEST("clip_grad_norm scales every gradient by their joint norm", "[autograd]") {
  Model model;
  CHECK(model.parameters.numel() == 5004);
  model.weight.grad() = 0.04;  // whose squares add up to 8
  model.scale.grad() = -1;
  CHECK(holds(clip_grad_norm(model.parameters, 4), {3}, rounding));
  CHECK(holds(model.scale.grad(), {-1}));
  CHECK(cost_of([&] { clip_grad_norm(model.parameters, 1.5); }).waits == 0);
  CHECK(holds(model.scale.grad(), {-0.5}, rounding));
  CHECK(holds(model.weight.grad(), Values(5000, 0.02), rounding));
  model.parameters.zero_grad();
  CHECK(holds(model.weight.grad(), Values(5000, 0)));
}

DEVICE_TEST("dropout's gradient has the mask and the scale of its value", "[autograd]") {
  const Variable<Device, 1> x = ones<Device>(Shape{4000});
  const Variable y = dropout(Rng<Device>(1), x, 0.75);
  backward(y, 1);
  CHECK(holds(x.grad(), values_of(y)));
  const auto kept = std::ranges::count(values_of(y), 4);
  CHECK(kept + std::ranges::count(values_of(y), 0) == 4000);
  CHECK(std::abs(kept - 1000) < 110);  // four standard deviations
}

DEVICE_TEST("a run that is saved and resumed has the bits of an unbroken one", "[autograd]") {
  const TemporaryFile model_file("model.safetensors"), optimizer_file("optimizer.safetensors");
  Model unbroken, resumed;
  AdamW optimizer(unbroken.parameters, {.learning_rate = 0.1});
  const Rng<Device> rng(1);
  unbroken.train(optimizer, rng, 3);
  unbroken.parameters.save(model_file.path);
  optimizer.save(optimizer_file.path);
  const RngState state = rng.get_state();
  unbroken.train(optimizer, rng, 3);

  AdamW new_optimizer(resumed.parameters);
  Rng<Device> new_rng(2);
  resumed.parameters.load(model_file.path);
  new_optimizer.load(optimizer_file.path);
  new_rng.set_state(state);
  CHECK(resumed.get_values() != unbroken.get_values());
  resumed.train(new_optimizer, new_rng, 3);
  CHECK(resumed.get_values() == unbroken.get_values());
}

#ifdef __CUDACC__
DEVICE_TEST("a captured training step has the bits of a direct one", "[autograd]") {
  const auto train = [](bool is_captured) {
    Parameters<Device> parameters;
    const auto x = parameters.add("x", make_leaf<1>({5000}));
    AdamW optimizer(parameters, {.learning_rate = 0.1});
    const auto take_step = [&] {
      parameters.zero_grad();
      const Variable squares = x * x;
      backward(sum(squares));
      optimizer.step();
    };
    std::optional<Graph> graph;
    if (is_captured) graph.emplace(capture(take_step));
    for (int step = 0; step < 4; ++step) {
      if (step == 2) optimizer.set_learning_rate(0.01);
      graph ? graph->replay() : take_step();
    }
    return values_of(x);
  };
  CHECK(train(true) == train(false));
}
#endif

DEVICE_TEST("the optimisers' files keep their keys", "[autograd]") {
  const TemporaryFile file("stored.safetensors");
  const Tensor<cpu, 1, double> first{2}, second{16};
  save_safetensors(file.path, {{"x.momentum_buffer", first},
                               {"x.exp_avg", first},
                               {"x.exp_avg_sq", second},
                               {"step", Tensor<cpu, 0, std::int64_t>(std::int64_t{1} << 40)},
                               {"learning_rate", Tensor<cpu, 0, double>(0.5)}});
  Parameters<Device> parameters;
  const auto x = parameters.add("x", Variable<Device, 1, double>{0});
  Sgd sgd(parameters, {.momentum = 0.5});
  sgd.load(file.path);
  sgd.step();
  CHECK(holds(x, {-0.5}));
  AdamW adam(parameters, {.beta1 = 0.5, .beta2 = 0.25, .epsilon = 0, .weight_decay = 0});
  adam.load(file.path);
  adam.step();
  CHECK(holds(x, {-0.75}));
}

DEVICE_TEST("bad parameters, options and files are refused, and change nothing", "[autograd]") {
  Model model;
  const auto before = model.get_values();
  const TemporaryFile file("other.safetensors");
  const Tensor<cpu, 1> other_weight(Shape{5000}), other_offset(Shape{4});
  save_safetensors(file.path, {{"weight", other_weight}, {"scale", other_weight[0]}, {"offset", other_offset}});
  const auto error = require_throws_here<FileError>([&] { model.parameters.load(file.path); });
  CHECK(mentions(error.what(), "\"offset\" has shape (4), but (3) is expected"));
  CHECK(model.get_values() == before);

  require_throws_here<Error>([&] { model.parameters.add("tied", model.weight); });
  require_throws_here<Error>([&] { model.parameters.add("weight", make_leaf<1>({2})); });
  require_throws_here<Error>([&] { const AdamW optimizer(model.parameters, {.beta2 = 1}); });
  require_throws_here<Error>([&] { const Sgd optimizer(model.parameters, {.learning_rate = -1}); });

  const NoGradScope scope;
  require_throws_here<Error>([&] { model.weight *= 0.5; });
}

DEVICE_TEST("training keeps memory flat, also when statements throw", "[autograd]") {
  Parameters<Device> parameters;
  const auto table = parameters.add("table", make_leaf<1>({8}));
  AdamW optimizer(parameters);
  const Tensor<Device, 1, int> good{1, 7}, bad{1, 8};
  const auto train = [&](int step_count) {
    int fault_count = 0;
    for (int step = 0; step < step_count; ++step) {
      parameters.zero_grad();
      const Variable squares = table * table;
      try {
        backward(take(squares, step % 100 == 0 ? bad : good), 1);
      } catch (const IndexError&) {
        ++fault_count;
      }
      optimizer.step();
    }
    CHECK(fault_count == step_count / 100);
    synchronize();
    return get_memory_stats<Device>().bytes_in_use;
  };
  const std::int64_t bytes = train(100);
  CHECK(train(10'000) == bytes);
}

}  // namespace
}  // namespace test::autograd_optimizers
