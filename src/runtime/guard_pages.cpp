#include "runtime/guard_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "base/error.h"

namespace piragua {
namespace {

/// A NaN in every floating-point type.
constexpr char kFiller = '\xFF';

void require_untouched(const char* begin, const char* end, const char* side, std::int64_t bytes) {
  if (std::all_of(begin, end, [](char byte) { return byte == kFiller; })) return;
  std::fputs(fmt::format("Piragua: something wrote {} a buffer of {} bytes\n", side, bytes).c_str(), stderr);
  std::abort();
}

}  // namespace

GuardedEdge read_guarded_edge() {
  const char* text = std::getenv("PIRAGUA_GUARD_PAGES");
  const std::string_view edge = text ? text : "";
  if (edge.empty()) return GuardedEdge::kNone;
  require(edge == "after" || edge == "before", "PIRAGUA_GUARD_PAGES must be after or before, not '{}'", edge);
  return edge == "after" ? GuardedEdge::kAfter : GuardedEdge::kBefore;
}

GuardedBlock::GuardedBlock(std::int64_t bytes)
    : bytes_(bytes),
      page_bytes_(sysconf(_SC_PAGESIZE)),
      open_bytes_((bytes + page_bytes_ - 1) / page_bytes_ * page_bytes_) {
  void* mapping = mmap(nullptr, open_bytes_ + 2 * page_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return;
  open_ = static_cast<char*>(mapping) + page_bytes_;
  if (open_bytes_ > 0 && mprotect(open_, open_bytes_, PROT_READ | PROT_WRITE) != 0) return;
  std::memset(open_, kFiller, open_bytes_);
  data_ = guarded_edge() == GuardedEdge::kAfter ? open_ + open_bytes_ - bytes : open_;
}

GuardedBlock::~GuardedBlock() {
  if (data_) {
    require_untouched(open_, data_, "before the start of", bytes_);
    require_untouched(data_ + bytes_, open_ + open_bytes_, "past the end of", bytes_);
  }
  if (open_) munmap(open_ - page_bytes_, open_bytes_ + 2 * page_bytes_);
}

}  // namespace piragua
