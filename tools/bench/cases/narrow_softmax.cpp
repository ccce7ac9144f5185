// Softmax on the 16-bit floats.
#include "narrow.hpp"

namespace bench::narrow_softmax_cases {
namespace {

constexpr auto statement = [](auto& t) { t.y = softmax(t.x); };

[[maybe_unused]] const bool added = add({
    {"softmax_f16", narrow<f16>(statement)},
    {"softmax_bf16", narrow<bf16>(statement)},
});

}  // namespace
}  // namespace bench::narrow_softmax_cases
