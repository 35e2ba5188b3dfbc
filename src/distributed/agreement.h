#pragma once

// MPI trusts its callers to match. So no data moves until the ranks have compared descriptions of what they called.

#include <array>
#include <functional>

#include "distributed/group.h"

namespace piragua::distributed {

/// A description in the form in which it is sent: its hash, and as much of its text as fits.
struct Label {
  explicit Label(const std::string& description = {});
  std::int64_t hash = 0;
  std::array<char, 184> text{};
};

/// Posts the call that moves the data. It owns that data.
using Movement = std::function<void(MpiHandle communicator, MpiHandle* request)>;

/// Raises RuntimeError if the group is broken.
void require_unbroken(const Group& group);

/// Ranks that disagree all fail with the same message, and stay in step. Without a `movement` it is a barrier.
std::shared_ptr<Transfer> start_agreed(Group& group, Channel& channel, const std::string& description,
                                       Movement movement);

/// Disagrees with every collective, over and over, until it meets the farewells of all the other ranks.
std::shared_ptr<Transfer> start_farewell(Group& group, Channel& channel);

/// Raises RuntimeError if the transfer fails. A time-out or an interruption also breaks the group.
void complete(Group& group, const Transfer& transfer, const std::string& description);

/// Waits until every rank has called it.
void agree(Group& group, const std::string& description);

}  // namespace piragua::distributed
