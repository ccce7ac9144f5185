// The cases that draw random numbers.
#include <weft/random.hpp>

#include "listing.hpp"

namespace bench::random_cases {
namespace {

const Rng<Device>& rng() {
  static const Rng<Device> generator(1);
  return generator;
}

[[maybe_unused]] const bool added = add({
    {"dropout",
     plain([](Tensors& t) { t.y = where(rng().bernoulli(t.x.shape(), kept_by_dropout), t.x / kept_by_dropout, 0); })},
    {"monte_carlo", plain([](Tensors& t) { t.scalar = mean(maximum(exp(0.2 * rng().normal(t.x.shape())) - 1, 0)); })},
    {"normal_fill", plain([](Tensors& t) { t.y = rng().normal(t.y.shape()); })},
});

}  // namespace
}  // namespace bench::random_cases
