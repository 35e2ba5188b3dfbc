#include "runtime/headroom.h"

#include <sys/mman.h>

#include "base/error.h"

namespace piragua {
namespace {

bool is_granted(std::int64_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, bytes);
  return true;
}

}  // namespace

void require_headroom(std::int64_t bytes, const char* purpose) {
  if (is_granted(bytes)) return;
  release_idle_memory();
  if (!is_granted(bytes)) fail(ErrorKind::kMemory, "cannot allocate {} bytes for {}", bytes, purpose);
}

}  // namespace piragua
