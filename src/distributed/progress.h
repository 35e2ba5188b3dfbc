#pragma once

// Drives MPI's nonblocking calls. MPI moves data only while it is being called, so a thread that waits polls it, and a
// background thread does while none waits. Neither spins for long.

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "distributed/mpi.h"

namespace piragua::distributed {

/// A chain of nonblocking calls. It owns all the memory that they touch, so its caller may give up waiting for it.
class Transfer {
 public:
  virtual ~Transfer() = default;
  /// Makes the next call, once the last has completed; false if there is none. It runs under `mpi_lock`.
  virtual bool post_next() = 0;

  MpiHandle request = 0;
  bool is_posted = false;
  /// The peers are known to take part by now, so there is data to move.
  bool is_moving = false;
  /// Empty if all went well. It may be read once the transfer is done.
  std::string failure;
  std::atomic<bool> is_done{false};
};

/// Transfers that run one after another. A lane lasts as long as the process.
using Lane = std::deque<std::shared_ptr<Transfer>>;

/// Held for every call of MPI. Raises RuntimeError in a forked child, which must make none.
std::unique_lock<std::mutex> mpi_lock();

/// Once, when MPI is up.
void start_progress_thread();
bool is_forked_child();

void start_transfer(Lane& lane, std::shared_ptr<Transfer> transfer);
/// For the caller that will not wait for its transfer at once.
void continue_in_background();

/// False if it is not done after `seconds`. If `is_interruptible`, whatever the interrupt poll throws passes through.
bool wait_for_transfer(const Transfer& transfer, double seconds, bool is_interruptible = true);

/// Null if all are done.
std::shared_ptr<Transfer> any_transfer();

/// A front end's function that throws if the user wants to stop.
void set_wait_poll(void (*poll)());

}  // namespace piragua::distributed
