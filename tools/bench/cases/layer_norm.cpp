// Layer norm, from the library and written out.
#include "listing.hpp"

namespace bench::layer_norm_cases {
namespace {

void by_hand(Tensors& t) {
  const auto centred = t.x - mean<-1>(t.x, keepdims);
  t.y = centred * rsqrt(mean<-1>(square(centred), keepdims) + 1e-5) * t.weight + t.bias;
}

[[maybe_unused]] const bool added = add({
    {"layer_norm", plain([](Tensors& t) { t.y = layer_norm(t.x, t.weight, t.bias); })},
    {"layer_norm_by_hand", plain(by_hand)},
});

}  // namespace
}  // namespace bench::layer_norm_cases
