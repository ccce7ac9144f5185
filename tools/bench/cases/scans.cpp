// Running sums.
#include "listing.hpp"

namespace bench::scans_cases {
namespace {

[[maybe_unused]] const bool added = add({
    {"cumsum_0", plain([](Tensors& t) { t.y = cumsum<0>(t.x); })},
    {"cumsum_1", plain([](Tensors& t) { t.y = cumsum<1>(t.x); })},
});

}  // namespace
}  // namespace bench::scans_cases
