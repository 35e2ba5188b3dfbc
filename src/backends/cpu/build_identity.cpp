#include "backends/cpu/build_identity.h"

#include <link.h>

#include <cstdint>

namespace piragua::cpu {

std::string build_identity() {
  std::string notes;
  dl_iterate_phdr(
      [](dl_phdr_info* binary, std::size_t, void* result) {
        const auto here = reinterpret_cast<std::uintptr_t>(&build_identity) - binary->dlpi_addr;
        std::string found;
        bool is_ours = false;
        for (int i = 0; i < binary->dlpi_phnum; ++i) {
          const auto& segment = binary->dlpi_phdr[i];
          is_ours |= segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
          if (segment.p_type == PT_NOTE) {
            found.append(reinterpret_cast<const char*>(binary->dlpi_addr + segment.p_vaddr), segment.p_memsz);
          }
        }
        if (is_ours) *static_cast<std::string*>(result) = found;
        return static_cast<int>(is_ours);
      },
      &notes);
  return notes;
}

}  // namespace piragua::cpu
