// kgen:6dd4c59419b9800f (a checksum: kgen build will not overwrite edits without --force)
// All that a generated pointwise kernel uses.
#pragma once

#include "math.cuh"
#include "tile.cuh"
