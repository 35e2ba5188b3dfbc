#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

struct PiraguaGraph;

namespace piragua {

class Device;

/// The graphs of one piece of work on a device. A graph holds addresses, and those of feeds and results differ between
/// calls; but the allocator soon goes round the same few, so there is a graph for each recent set.
class GraphCache {
 public:
  /// Calls `work` the first time that it meets these addresses, records it the second time, and from then on replays
  /// that.
  void run(Device& device, const std::vector<char*>& addresses, const std::function<void()>& work);

  /// Whether this thread is in `work`, which is being recorded. An Error then has the work done without a graph.
  static bool is_recording();

 private:
  struct Entry {
    std::vector<char*> addresses;
    std::shared_ptr<PiraguaGraph> graph;
  };

  std::mutex mutex_;
  /// The most recently used comes first.
  std::list<Entry> entries_;
  bool is_refused_ = false;
};

}  // namespace piragua
