// Poisons __shared__ variables, so that what an earlier block left there cannot pass for a value
// that this one has yet to write.
#pragma once

#include <string.h>
#ifdef __linux__
#include <link.h>
#endif

#include "abi.h"

namespace kg_host {

static SharedExtent find_shared(const char* anchor) {
  struct Search {
    const char* anchor;
    SharedExtent found;
  } search{anchor, {}};
#ifdef __linux__
  const auto visit = [](dl_phdr_info* library, size_t, void* context) {
    Search& search = *static_cast<Search*>(context);
    const Size offset = Size(search.anchor) - Size(library->dlpi_tls_data);
    for (int i = 0; library->dlpi_tls_data && i < library->dlpi_phnum; ++i) {
      const auto& segment = library->dlpi_phdr[i];
      if (segment.p_type == PT_TLS && offset < segment.p_memsz) {
        search.found = {offset, segment.p_memsz};
        return 1;
      }
    }
    return 0;
  };
  dl_iterate_phdr(visit, &search);
#endif
  return search.found;
}

struct SharedMemory {
  char* start;
  Size bytes;
  unsigned char poison;

  void fill() const { memset(start, poison, bytes); }

  // The unit's other kernels have their variables here too. Keeping only the part that has been
  // written makes the fill as cheap as this kernel's own variables are small.
  void narrow_to_written() {
    char clean[512];
    memset(clean, poison, sizeof clean);
    while (bytes >= sizeof clean && !memcmp(start, clean, sizeof clean)) {
      start += sizeof clean;
      bytes -= sizeof clean;
    }
    while (bytes >= sizeof clean && !memcmp(start + bytes - sizeof clean, clean, sizeof clean)) {
      bytes -= sizeof clean;
    }
  }
};

}  // namespace kg_host
