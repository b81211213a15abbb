// kgen:2384311b153bfce9 (a checksum: kgen build will not overwrite edits without --force)
// All that a generated kernel uses if its formula reads or writes elsewhere, or reduces.
#pragma once

#include "pointwise.cuh"
#include "reductions.cuh"
#include "window.cuh"
