// Reads and writes NumPy's .npz archives, besides the formats of io.hpp. Needs libzip and nlohmann/json.
#pragma once

#include "weft/core/prologue.inc"

#include "weft/io.hpp"
#include "weft/io/npz.hpp"

#include "weft/core/epilogue.inc"
