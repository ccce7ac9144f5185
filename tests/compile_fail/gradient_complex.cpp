// Complex values have no gradient, even between real ones.
#include <weft/autograd.hpp>

using namespace weft;

// clang-format off
void f(Variable<cpu, 1>& y, const Variable<cpu, 1>& x, c64 c) {
  y = cast<float>(x * c * c);  // error: weft: this operation has no gradient
}
