// All that a generated pointwise kernel uses.
#pragma once

#include "math.cuh"
#include "tile.cuh"
