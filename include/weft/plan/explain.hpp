// Formats a plan as text.
#pragma once

#include "weft/plan/materialize.hpp"
#include "weft/plan/tables.hpp"

namespace weft::detail {

std::string counted(int64_t count, const char* one, const char* many);

void explain_program(const Program& original, bool on_gpu, Cost& cost);

/// Adds what it takes to write the expression `e` to new memory.
template <class E>
void add_cost(const E& e, Cost& cost) {
  if (!run_shortcut(e.sources, [&] { return Shortcut<typename E::Tree>::explain(e, cost); }))
    with_program(
        e, [&](const Program& program) { explain_program(program, std::same_as<typename E::device_type, gpu>, cost); });
}

std::string describe(const Cost& cost);

}  // namespace weft::detail

#if WEFT_INCLUDE_DEFINITIONS
#include "weft/plan/impl/explain.hpp"
#endif
