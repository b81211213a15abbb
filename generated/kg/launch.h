// kgen:a792bdf9222a2562 (a checksum: kgen build will not overwrite edits without --force)
// What every generated launcher uses. One with lists also includes host_pieces.h.
#pragma once

#include "host_facts.h"
#include "host_memory.h"
