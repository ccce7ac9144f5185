// The table of formulas, to which each file of cases/ adds its own during static initialisation.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

#include "context.hpp"

namespace bench::formulas {

struct Formula {
  std::vector<int64_t> extents;  ///< They must equal those in peers/compare_formulas.py.
  void (*run)(Context&);
};

using Registry = std::map<std::string, Formula>;

inline Registry& get_registry() {
  static Registry registry;
  return registry;
}

inline bool register_formulas(std::initializer_list<Registry::value_type> formulas) {
  get_registry().insert(formulas);
  return true;
}

}  // namespace bench::formulas
