#pragma once

// The job's processes, and groups of them. A group goes by a handle that is never reused, so code may be compiled for
// it. Handle 0 is this process alone, and needs no MPI.

#include <map>
#include <vector>

#include "distributed/progress.h"

struct PiraguaCommunicator;

namespace piragua {
class Device;
}

namespace piragua::distributed {

/// Transfers that every member starts in the same order.
struct Channel {
  MpiHandle communicator = 0;
  Lane lane;
};

/// It lasts as long as the process.
struct Group {
  int rank = 0;
  /// Their ranks in the world, in order.
  std::vector<int> members{0};
  /// The seconds that one wait may take.
  double timeout = 0;
  /// Buckets of gradients have a channel of their own, since each rank starts them as early as its own code allows.
  Channel collectives, buckets;
  /// By peer.
  std::map<int, Lane> sends, receives;
  /// Null for a device that exchanges through the host.
  std::map<Device*, PiraguaCommunicator*> communicators;
  /// Why later collectives could no longer be matched with those of the other ranks; null while they can.
  std::atomic<const char*> breakage{nullptr};

  int size() const { return static_cast<int>(members.size()); }
};

/// Starts MPI, unless the process has, and gives the handle of the whole world. A process that ends with status 0 then
/// waits for the others, whose collectives fail from then on.
int connect(const std::string& library, double timeout);

/// Every rank of the world calls it with the same `members`, which are in order. It gives -1 to the others.
int new_group(const std::vector<int>& members, double timeout);

/// Raises ValueError if there is none.
Group& group_of(std::int64_t handle);

}  // namespace piragua::distributed
