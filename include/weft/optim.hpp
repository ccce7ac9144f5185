// Parameters, optimisers and their checkpoints. Needs nlohmann/json.
#pragma once

#include "weft/core/prologue.inc"

#include "weft/autograd.hpp"
#include "weft/optim/optimizers.hpp"
#include "weft/random.hpp"

#include "weft/core/epilogue.inc"
