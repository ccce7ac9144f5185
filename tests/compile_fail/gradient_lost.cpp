// A tensor has no gradient, so storing an expression of Variables in one must be explicit.
#include <weft/autograd.hpp>

using namespace weft;

// clang-format off
void f(Tensor<cpu, 1>& y, const Variable<cpu, 1>& x) {
  y = x + 1;  // error: weft: this would lose the gradient of a Variable
}
