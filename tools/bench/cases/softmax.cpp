// Softmax and its loss.
#include "listing.hpp"

namespace bench::softmax_cases {
namespace {

void by_hand(Tensors& t) {
  const auto e = exp(t.x - max<-1>(t.x, keepdims));
  t.y = e / sum<-1>(e, keepdims);
}

[[maybe_unused]] const bool added = add({
    {"softmax", plain([](Tensors& t) { t.y = softmax(t.x); })},
    {"cross_entropy", plain([](Tensors& t) { t.per_row = cross_entropy(t.x, t.labels); })},
    {"softmax_by_hand", plain(by_hand)},
});

}  // namespace
}  // namespace bench::softmax_cases
