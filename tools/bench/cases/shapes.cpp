// The cases of shape functions.
#include "listing.hpp"

namespace bench::shapes_cases {
namespace {

void stencil(Tensors& t) {
  const auto tall = pad<0>(t.x, 1, 1);
  const auto wide = pad<1>(t.x, 1, 1);
  t.y = slice<0>(tall, 0, -2) + slice<0>(tall, 2) + slice<1>(wide, 0, -2) + slice<1>(wide, 2) - 4 * t.x;
}

[[maybe_unused]] const bool added = add({
    {"pad", plain([](Tensors& t) { t.grown_to(t.x.size(0) + 2, t.x.size(1) + 2) = pad<0>(pad<1>(t.x, 1, 1), 1, 1); })},
    {"concat_0", plain([](Tensors& t) { t.grown_to(2 * t.x.size(0), t.x.size(1)) = concat<0>(t.x, t.z); })},
    {"concat_1", plain([](Tensors& t) { t.grown_to(t.x.size(0), 2 * t.x.size(1)) = concat<1>(t.x, t.z); })},
    {"stencil", plain(stencil)},
});

}  // namespace
}  // namespace bench::shapes_cases
