#include "distributed/agreement.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"

namespace piragua::distributed {
namespace {

constexpr const char* kFarewell = "the end of its program";

/// "rank 2", or "ranks 0, 1, 3 and 5 more".
std::string name_ranks(std::vector<int> ranks) {
  constexpr std::size_t kMostNamed = 8;
  const std::size_t count = ranks.size();
  ranks.resize(std::min(count, kMostNamed));
  return fmt::format("rank{} {}{}", count > 1 ? "s" : "", fmt::join(ranks, ", "),
                     count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
}

class AgreedTransfer final : public Transfer {
 public:
  AgreedTransfer(const Group& group, const Channel& channel, const std::string& description, Movement movement)
      : group_(group), communicator_(channel.communicator), label_(description), movement_(std::move(movement)) {}

  bool post_next() override {
    if (stage_ == Stage::kExplaining && !is_farewell) failure = explanation();
    if (stage_ == Stage::kMoving || !failure.empty()) return false;
    if (stage_ != Stage::kComparing) {
      // The largest of the hashes and of their complements tell whether all are equal.
      extremes_ = {label_.hash, ~label_.hash};
      mpi().all_reduce(mpi().in_place, extremes_.data(), 2, mpi().int64, mpi().max, communicator_, &request);
      stage_ = Stage::kComparing;
    } else if (extremes_[0] != ~extremes_[1]) {
      labels_.resize(group_.members.size());
      mpi().all_gather(&label_, sizeof(Label), mpi().byte, labels_.data(), sizeof(Label), mpi().byte, communicator_,
                       &request);
      stage_ = Stage::kExplaining;
    } else {
      if (!movement_) return false;
      movement_(communicator_, &request);
      stage_ = Stage::kMoving;
      is_moving = true;
    }
    return true;
  }

  bool is_farewell = false;

 private:
  enum class Stage : std::uint8_t { kNew, kComparing, kExplaining, kMoving };

  std::string explanation() const {
    std::vector<std::int64_t> seen;
    std::vector<std::string> parts;
    for (const Label& label : labels_) {
      if (std::ranges::count(seen, label.hash) > 0) continue;
      seen.push_back(label.hash);
      std::vector<int> ranks;
      for (std::size_t i = 0; i < labels_.size(); ++i) {
        if (labels_[i].hash == label.hash) ranks.push_back(group_.members[i]);
      }
      parts.push_back(fmt::format("{} reached {}", name_ranks(ranks), label.text.data()));
    }
    return fmt::format("the ranks disagree: {}. All must call the same collectives in the same order",
                       fmt::join(parts, "; "));
  }

  const Group& group_;
  MpiHandle communicator_;
  Label label_;
  Movement movement_;
  Stage stage_ = Stage::kNew;
  std::array<std::int64_t, 2> extremes_{};
  std::vector<Label> labels_;
};

}  // namespace

Label::Label(const std::string& description) {
  for (const char letter : description) hash = static_cast<std::int64_t>(hash_combine(hash, letter));
  description.copy(text.data(), text.size() - 1);
}

void require_unbroken(const Group& group) {
  if (const char* reason = group.breakage) {
    fail(ErrorKind::kRuntime, "the ranks of this group are out of step, since {}; restart the job", reason);
  }
}

std::shared_ptr<Transfer> start_agreed(Group& group, Channel& channel, const std::string& description,
                                       Movement movement) {
  require_unbroken(group);
  const auto transfer = std::make_shared<AgreedTransfer>(group, channel, description, std::move(movement));
  start_transfer(channel.lane, transfer);
  return transfer;
}

std::shared_ptr<Transfer> start_farewell(Group& group, Channel& channel) {
  const auto transfer = std::make_shared<AgreedTransfer>(group, channel, kFarewell, nullptr);
  transfer->is_farewell = true;
  start_transfer(channel.lane, transfer);
  return transfer;
}

void complete(Group& group, const Transfer& transfer, const std::string& description) {
  bool is_done = false;
  try {
    is_done = wait_for_transfer(transfer, group.timeout);
  } catch (...) {
    group.breakage = "a collective was interrupted";
    throw;
  }
  if (!is_done) {
    group.breakage = "a collective timed out";
    fail(ErrorKind::kRuntime,
         "rank {} timed out after {:g} s of waiting at {}: another rank is stuck, or waits at something else. "
         "PIRAGUA_DISTRIBUTED_TIMEOUT, or the timeout of new_group, sets the limit",
         group.members[group.rank], group.timeout, description);
  }
  if (!transfer.failure.empty()) fail(ErrorKind::kRuntime, "{}", transfer.failure);
}

void agree(Group& group, const std::string& description) {
  complete(group, *start_agreed(group, group.collectives, description, nullptr), description);
}

}  // namespace piragua::distributed
