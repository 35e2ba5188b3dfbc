#pragma once

// Collectives on bytes, in a group of several ranks.

#include <optional>

#include "distributed/group.h"
#include "runtime/device_memory.h"

namespace piragua::distributed {

/// In Paddle's order.
enum class Reduction : std::uint8_t { kSum, kMax, kMin, kProduct, kAverage };

struct Exchange {
  enum class Kind : std::uint8_t {
    kAllReduce,
    kReduce,         // a sum for `peer`; the others get nothing
    kReduceScatter,  // a sum of each rank's part
    kAllGather,
    kBroadcast,
    kScatter,
    kSend,
    kReceive,
    kBarrier,
  };
  Kind kind = Kind::kBarrier;
  /// What is combined is int32, int64, float32 or float64.
  DType dtype = DType::kFloat32;
  /// Never kAverage.
  Reduction reduction = Reduction::kSum;
  /// A rank in the group.
  int peer = 0;
  /// Of one rank's part.
  std::int64_t bytes = 0;
  /// The ranks must give the same one, so it has to tell all of the above.
  std::string description;

  bool combines() const { return kind <= Kind::kReduceScatter; }
};

/// Waits for the other ranks, and gives what this one receives, if anything, on the host or on the source's device.
Buffer perform(Group& group, const Exchange& exchange, Located<const char> source);

/// An all-reduce that runs while the rank goes on computing. Letting go of an unfinished one breaks its group.
class PendingSum {
 public:
  /// It takes `data` over. `is_early` is for the counters.
  PendingSum(Group& group, Exchange exchange, Buffer data, bool is_early);
  PendingSum(const PendingSum&) = delete;
  PendingSum& operator=(const PendingSum&) = delete;
  ~PendingSum();

  /// Like `perform`.
  Buffer finish();

 private:
  Group& group_;
  Exchange exchange_;
  Buffer data_;
  /// Null if a device is to do the work.
  std::shared_ptr<Transfer> transfer_;
  bool is_finished_ = false;
};

struct ExchangeCounters {
  std::atomic<std::int64_t> collectives{0}, bytes_exchanged{0}, collectives_on_devices{0};
  /// Those whose results came from a journal instead.
  std::atomic<std::int64_t> collectives_replayed{0};
  /// Early ones are started while the backward pass has work left.
  std::atomic<std::int64_t> buckets_started{0}, buckets_started_early{0};
};
inline constinit ExchangeCounters exchange_counters;

/// Returns once it has a copy, so ranks may all send before they receive. Only the receiver learns of a mismatch.
void send_to_peer(Group& group, const Exchange& exchange, Located<const char> source);
Buffer receive_from_peer(Group& group, const Exchange& exchange);

/// Whether the device's plug-in may be able to do it.
bool suits_device(const Exchange& exchange, const Device* device);
/// Null, on every rank, if it has to go through the host after all.
Buffer perform_on_device(Group& group, const Exchange& exchange, Located<const char> source);

/// MPI counts in ints, so the bytes that are only moved go as the widest words that divide them.
struct MpiWords {
  /// Raises ValueError if there are too many.
  MpiWords(std::int64_t bytes, std::optional<DType> combined);
  int count;
  MpiHandle type;
};

Buffer host_copy(Located<const char> source, std::int64_t bytes);

}  // namespace piragua::distributed
