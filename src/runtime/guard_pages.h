#pragma once

#include <cstdint>

namespace piragua {

// Sanitizers cannot see into generated code. With `PIRAGUA_GUARD_PAGES`, each buffer on the host lies between two
// pages that fault, and touches the one that the variable names: `after` or `before`.

enum class GuardedEdge : std::uint8_t { kNone, kAfter, kBefore };
GuardedEdge read_guarded_edge();

inline GuardedEdge guarded_edge() {
  static const GuardedEdge edge = read_guarded_edge();
  return edge;
}

/// Whether all that would be cut from one buffer must have a buffer of its own, of its exact size.
inline bool has_guard_pages() { return guarded_edge() != GuardedEdge::kNone; }

/// Memory in a mapping of its own. It starts as NaNs, so that reading what was never written shows too. It is aligned
/// only as far as its size is.
class GuardedBlock {
 public:
  explicit GuardedBlock(std::int64_t bytes);
  GuardedBlock(const GuardedBlock&) = delete;
  GuardedBlock& operator=(const GuardedBlock&) = delete;
  /// Aborts if something was written between the memory and the page that it does not touch.
  ~GuardedBlock();

  /// Null if the system refused.
  char* data() const { return data_; }
  std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_, page_bytes_, open_bytes_;
  char *open_ = nullptr, *data_ = nullptr;
};

}  // namespace piragua
