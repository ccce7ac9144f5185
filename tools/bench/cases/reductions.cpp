// The cases of plain reductions.
#include "listing.hpp"

namespace bench::reductions_cases {
namespace {

[[maybe_unused]] const bool added = add({
    {"sum_rows", plain([](Tensors& t) { t.per_column = sum_rows(t.x); })},
    {"sum_cols", plain([](Tensors& t) { t.per_row = sum_cols(t.x); })},
    {"mse", plain([](Tensors& t) { t.scalar = mean(square(t.x - t.z)); })},
    {"standardize", plain([](Tensors& t) { t.y = (t.x - mean<0>(t.x)) * rsqrt(var<0>(t.x) + 1e-5); })},
});

}  // namespace
}  // namespace bench::reductions_cases
