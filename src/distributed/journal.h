#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "runtime/buffer.h"

namespace piragua::distributed {

class PendingSum;

/// What the collectives of one call received, in order.
struct Received {
  struct Entry {
    std::string description;
    Buffer data;
  };
  std::vector<Entry> collectives, buckets;
};

/// A rank may run code again that the others do not: after a wrong guess, and in a backward pass that computes its
/// forward pass anew. The collectives in that code must not be exchanged again, so they are answered from a journal.
/// It lasts for one call of a function, and the newest of a thread is its current one.
class Journal {
 public:
  /// The call begins by repeating what `past`, if given, is the record of.
  explicit Journal(const Received* past = nullptr);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// Raises RuntimeError if there is none.
  static Journal& current();

  /// The call starts again.
  void rewind();

  /// Nothing is noted unless the caller or the program says that it may be needed.
  bool is_kept_for_backward = false, is_kept_for_guess = false;
  std::shared_ptr<const Received> received() const { return std::make_shared<Received>(received_); }

  /// What `exchange` gives, or gave the first time.
  Buffer once(const std::string& description, const std::function<Buffer()>& exchange);
  /// Buckets are finished in the order in which they were started.
  void start_bucket(const std::function<std::unique_ptr<PendingSum>()>& start);
  Buffer finish_bucket();

 private:
  Buffer once_in(std::vector<Received::Entry>& entries, std::size_t& next, const std::string& description,
                 const std::function<Buffer()>& exchange);

  Journal* outer_;
  Received received_;
  std::size_t next_collective_ = 0, next_start_ = 0, next_finish_ = 0;
  bool has_gap_ = false;
  std::vector<std::unique_ptr<PendingSum>> pending_;
};

}  // namespace piragua::distributed
