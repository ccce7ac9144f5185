// The definitions for core/fault.hpp.
#pragma once

#include "weft/core/fault.hpp"

namespace weft::detail {

WEFT_COLD WEFT_DEFINITION void raise(std::span<const Site> sites, const Fault& fault, const char* message) {
  for (const Site& site : sites) {
    if (site.id == fault.site()) site.raise(site, fault, site.message != nullptr ? site.message : message);
  }
  __builtin_unreachable();
}

}  // namespace weft::detail
