#pragma once

#include <deque>

#include "api/tape.h"
#include "distributed/buckets.h"

namespace piragua {

/// Averages the eager gradients of some parameters over a group of ranks. It sends what `dist_mean_gradients` does.
class GradientExchange : public std::enable_shared_from_this<GradientExchange> {
 public:
  GradientExchange(Tensors parameters, int group, std::int64_t bucket_bytes, std::int64_t last_bucket_bytes);

  /// While it expects one, a backward pass starts each bucket as soon as its gradients are complete.
  void expect(bool expects);
  /// Whether such a pass has come to any of the parameters since the last `finish`.
  bool was_reached() const { return was_reached_; }

  /// Starts the other buckets, waits for all within `unlocked`, and ends the expectation. Each `grad` becomes the mean,
  /// unless no rank has one. Gives the positions of the parameters for which this rank had none.
  Ints finish(void (*unlocked)(const std::function<void()>&));

 private:
  friend class EarlyBuckets;
  /// `arrived` gives what a pass that is under way has for a parameter, or null.
  void start_next(const std::function<Tensor(const Tensor&)>& arrived);
  void deliver(const distributed::Bucket& bucket, Buffer sums);

  Tensors parameters_;
  distributed::Group& group_;
  std::int64_t bucket_bytes_, last_bucket_bytes_;
  std::vector<distributed::Bucket> buckets_;
  std::deque<distributed::PendingSum> started_;
  bool was_reached_ = false;
};

/// Starts the buckets that are expected of one backward pass, as it goes from its last node to its first.
class EarlyBuckets {
 public:
  EarlyBuckets(bool fills_leaves, const std::vector<std::shared_ptr<TapeNode>>& nodes, const std::vector<Edge>& roots);
  EarlyBuckets(const EarlyBuckets&) = delete;
  EarlyBuckets& operator=(const EarlyBuckets&) = delete;
  ~EarlyBuckets();

  explicit operator bool() const { return !plans_.empty(); }
  /// The nodes from `node` on are done.
  void start_ready(int node, const std::function<Tensor(const Tensor&)>& arrived);

 private:
  struct Plan {
    std::shared_ptr<GradientExchange> exchange;
    /// For each bucket, the node that completes it.
    std::vector<int> last_nodes;
  };
  std::vector<Plan> plans_;
};

}  // namespace piragua
