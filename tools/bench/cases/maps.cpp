// The element-wise cases.
#include "listing.hpp"

namespace bench::maps_cases {
namespace {

void adam_step(Tensors& t) {
  const auto m = adam::beta1 * t.m + (1 - adam::beta1) * t.x;
  const auto v = adam::beta2 * t.v + (1 - adam::beta2) * square(t.x);
  bundle(t.m, t.v, t.p) = bundle(m, v, t.p - adam::rate * m / (sqrt(v) + adam::epsilon));
}

[[maybe_unused]] const bool added = add({
    {"axpby", plain([](Tensors& t) { t.y = 2 * t.x + 3 * t.z; })},
    {"bias_gelu", plain([](Tensors& t) { t.y = gelu_tanh(t.x + t.bias); })},
    {"transpose_add", plain([](Tensors& t) { t.y = t.x + transpose(t.z_transposed); })},
    {"copy", plain([](Tensors& t) { t.y = t.x; })},
    {"adam", plain(adam_step)},
});

}  // namespace
}  // namespace bench::maps_cases
