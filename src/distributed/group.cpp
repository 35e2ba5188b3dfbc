#include "distributed/group.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "base/error.h"
#include "base/fork_safe_mutex.h"
#include "distributed/agreement.h"

namespace piragua::distributed {
namespace {

constexpr int kWorldHandle = 1;
/// Once every rank has ended, what is still under way is done within this many seconds or never.
constexpr double kLastSeconds = 10;

/// Its own lock is not MPI's, since compiling looks groups up, in a forked child too.
std::vector<Group*> known_groups(Group* added = nullptr) {
  static auto* const groups = new std::vector<Group*>{new Group};
  const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
  if (added) groups->push_back(added);
  return *groups;
}

/// Every rank of `parent` takes part, and has been seen to arrive, since splitting blocks.
int split_group(MpiHandle parent, int world_rank, const std::vector<int>& members, double timeout) {
  const auto position = std::ranges::find(members, world_rank);
  auto group = std::make_unique<Group>();
  group->rank = static_cast<int>(position - members.begin());
  group->members = members;
  group->timeout = timeout;
  for (Channel* channel : {&group->collectives, &group->buckets}) {
    const auto lock = mpi_lock();
    mpi().comm_split(parent, position != members.end() ? 0 : Mpi::kUndefined, world_rank, &channel->communicator);
    if (position != members.end()) mpi().set_errhandler(channel->communicator, mpi().errors_return);
  }
  return position == members.end() ? -1 : static_cast<int>(known_groups(group.release()).size()) - 1;
}

/// Says on every channel that this rank has ended, so that nobody waits for it, until all the others say so too.
void take_leave() {
  std::shared_ptr<Transfer> to_world;
  for (Group* group : known_groups()) {
    if (const char* reason = group->breakage) fail(ErrorKind::kRuntime, "{}", reason);
    for (Channel* channel : {&group->collectives, &group->buckets}) {
      const std::shared_ptr<Transfer> farewell = group->size() > 1 ? start_farewell(*group, *channel) : nullptr;
      if (!to_world) to_world = farewell;
    }
  }
  // Another rank may have hours of work left that needs no collective.
  if (to_world) wait_for_transfer(*to_world, INFINITY, false);
  while (const std::shared_ptr<Transfer> left = any_transfer()) {
    if (!wait_for_transfer(*left, kLastSeconds, false)) fail(ErrorKind::kRuntime, "what it sent was never received");
  }
}

/// A launcher ends the whole job when a process leaves without finalizing, which is what a failure calls for.
void leave_job(int status, void* /*argument*/) {
  if (is_forked_child()) return;
  try {
    if (status == 0) take_leave();
    // It is kept, so that no thread calls MPI while the process is taken apart.
    mpi_lock().release();
    if (status == 0) mpi().finalize();
  } catch (const Error& error) {
    fmt::print(stderr, "rank {} cannot end in order: {}\n", group_of(kWorldHandle).rank, error.what());
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace

int connect(const std::string& library, double timeout) {
  if (known_groups().size() > kWorldHandle) return kWorldHandle;
  load_mpi(library);
  int was_started = 0, threads = 0, rank = 0, size = 0;
  mpi().initialized(&was_started);
  was_started ? mpi().query_thread(&threads) : mpi().init_thread(nullptr, nullptr, Mpi::kThreadSerialized, &threads);
  if (threads < Mpi::kThreadSerialized) {
    fail(ErrorKind::kRuntime, "this MPI may be called from one thread only, but MPI_THREAD_SERIALIZED is needed");
  }
  mpi().comm_rank(mpi().world, &rank);
  mpi().comm_size(mpi().world, &size);
  std::vector<int> everyone(size);
  std::iota(everyone.begin(), everyone.end(), 0);
  const int handle = split_group(mpi().world, rank, everyone, timeout);
  start_progress_thread();
  // Whoever started MPI ends it.
  if (!was_started) on_exit(leave_job, nullptr);
  return handle;
}

int new_group(const std::vector<int>& members, double timeout) {
  Group& world = group_of(kWorldHandle);
  agree(world, fmt::format("new_group([{}])", fmt::join(members, ", ")));
  return split_group(world.collectives.communicator, world.rank, members, timeout);
}

Group& group_of(std::int64_t handle) {
  const std::vector<Group*> groups = known_groups();
  require(handle >= 0 && handle < std::ssize(groups), "this process has no group with the handle {}", handle);
  return *groups[handle];
}

}  // namespace piragua::distributed
