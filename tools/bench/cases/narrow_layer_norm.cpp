// Layer norm on the 16-bit floats.
#include "narrow.hpp"

namespace bench::narrow_layer_norm_cases {
namespace {

constexpr auto statement = [](auto& t) { t.y = layer_norm(t.x, t.weight, t.bias); };

[[maybe_unused]] const bool added = add({
    {"layer_norm_f16", narrow<f16>(statement)},
    {"layer_norm_bf16", narrow<bf16>(statement)},
});

}  // namespace
}  // namespace bench::narrow_layer_norm_cases
