// A functor that takes only `float` cannot be called with dual numbers.
#include <weft/autograd.hpp>

using namespace weft;

// clang-format off
void f(Variable<cpu, 1>& y, const Variable<cpu, 1>& x) {
  y = elementwise([](float v) { return v * v; }, x);  // error: weft: this operation has no gradient
}
