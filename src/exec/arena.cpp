#include "exec/arena.h"

#include <algorithm>
#include <map>

#include "runtime/buffer.h"

namespace piragua {
namespace {

class Gaps {
 public:
  /// The tightest gap that fits, or else the end.
  std::int64_t take(std::int64_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) {
      const std::int64_t offset = end_;
      end_ = (Size(end_) + bytes).constant();
      peak_ = std::max(peak_, end_);
      return offset;
    }
    const auto [offset, size] = *best;
    gaps_.erase(best);
    if (size > bytes) gaps_[offset + bytes] = size - bytes;
    return offset;
  }

  void release(std::int64_t offset, std::int64_t bytes) {
    if (const auto next = gaps_.find(offset + bytes); next != gaps_.end()) {
      bytes += next->second;
      gaps_.erase(next);
    }
    if (auto before = gaps_.lower_bound(offset);
        before != gaps_.begin() && (--before)->first + before->second == offset) {
      offset = before->first;
      bytes += before->second;
      gaps_.erase(before);
    }
    if (offset + bytes == end_) {
      end_ = offset;
    } else {
      gaps_[offset] = bytes;
    }
  }

  std::int64_t peak() const { return peak_; }

 private:
  std::map<std::int64_t, std::int64_t> gaps_;
  std::int64_t end_ = 0, peak_ = 0;
};

}  // namespace

std::int64_t assign_offsets(const std::vector<Slot>& slots, const Ints& bytes, Ints& offsets) {
  constexpr auto kAlignment = static_cast<std::int64_t>(kBufferAlignment);
  const auto room_for = [&](int slot) { return ((Size(bytes[slot] / kAlignment) + 1) * kAlignment).constant(); };
  std::vector<int> order;
  for (int slot = 0; slot < static_cast<int>(slots.size()); ++slot) {
    if (slots[slot].kind == Slot::Kind::kTemporary && slots[slot].first_step >= 0 && !slots[slot].is_container &&
        bytes[slot] >= 0) {
      order.push_back(slot);
    }
  }
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return slots[a].first_step < slots[b].first_step; });

  offsets.assign(slots.size(), -1);
  Gaps gaps;
  std::multimap<int, int> live_until;
  for (const int slot : order) {
    for (; !live_until.empty() && live_until.begin()->first < slots[slot].first_step;
         live_until.erase(live_until.begin())) {
      gaps.release(offsets[live_until.begin()->second], room_for(live_until.begin()->second));
    }
    offsets[slot] = gaps.take(room_for(slot));
    live_until.emplace(slots[slot].last_step, slot);
  }
  return gaps.peak();
}

}  // namespace piragua
