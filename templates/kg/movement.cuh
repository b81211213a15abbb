// All that a generated kernel uses if its formula reads or writes elsewhere, or reduces.
#pragma once

#include "pointwise.cuh"
#include "reductions.cuh"
#include "window.cuh"
