#include "distributed/journal.h"

#include "base/error.h"
#include "distributed/exchange.h"

namespace piragua::distributed {
namespace {

thread_local Journal* current_journal = nullptr;

}  // namespace

Journal::Journal(const Received* past) : outer_(std::exchange(current_journal, this)) {
  if (past) received_ = *past;
}

Journal::~Journal() { current_journal = outer_; }

Journal& Journal::current() {
  if (!current_journal) fail(ErrorKind::kRuntime, "a collective cannot run in this kind of program");
  return *current_journal;
}

void Journal::rewind() {
  ensure(!has_gap_ && pending_.empty(), "a run that is repeated has not noted all its collectives");
  next_collective_ = next_start_ = next_finish_ = 0;
  is_kept_for_guess = false;
}

Buffer Journal::once_in(std::vector<Received::Entry>& entries, std::size_t& next, const std::string& description,
                        const std::function<Buffer()>& exchange) {
  if (next < entries.size()) {
    ensure(entries[next].description == description, "a run that is repeated meets other collectives");
    ++exchange_counters.collectives_replayed;
    return entries[next++].data;
  }
  Buffer data = exchange();
  has_gap_ |= !is_kept_for_backward && !is_kept_for_guess;
  if (!has_gap_) {
    entries.push_back({description, data});
    ++next;
  }
  return data;
}

Buffer Journal::once(const std::string& description, const std::function<Buffer()>& exchange) {
  return once_in(received_.collectives, next_collective_, description, exchange);
}

void Journal::start_bucket(const std::function<std::unique_ptr<PendingSum>()>& start) {
  if (next_start_++ >= received_.buckets.size()) pending_.push_back(start());
}

Buffer Journal::finish_bucket() {
  return once_in(received_.buckets, next_finish_, {}, [&] {
    ensure(!pending_.empty(), "a bucket is finished that was not started");
    const std::unique_ptr<PendingSum> oldest = std::move(pending_.front());
    pending_.erase(pending_.begin());
    return oldest->finish();
  });
}

}  // namespace piragua::distributed
