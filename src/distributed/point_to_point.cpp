// Messages from one rank to another: an envelope that says what comes, and then the data.
#include "base/error.h"
#include "distributed/agreement.h"
#include "distributed/exchange.h"

namespace piragua::distributed {
namespace {

/// A sender that has this many messages waiting for one peer waits too.
constexpr std::size_t kMostWaitingMessages = 64;

class Message final : public Transfer {
 public:
  Message(const Group& group, int peer, bool is_sent)
      : post_(is_sent ? mpi().send : mpi().receive), communicator_(group.collectives.communicator), peer_(peer) {}

  bool post_next() override {
    if (posted_++ == 0) {
      post_(&envelope, sizeof envelope, mpi().byte, peer_, 0, communicator_, &request);
      return true;
    }
    if (posted_ > 2) return false;
    // Whatever was sent is taken, so that a mismatch leaves the two in step.
    is_moving = !data;
    if (!data) data = Buffer(envelope.bytes);
    const MpiWords words(envelope.bytes, std::nullopt);
    post_(data.data(), words.count, words.type, peer_, 0, communicator_, &request);
    return true;
  }

  struct Envelope {
    std::int64_t bytes = 0;
    Label label;
  } envelope;
  Buffer data;

 private:
  const decltype(Mpi::send)& post_;
  MpiHandle communicator_;
  int peer_, posted_ = 0;
};

}  // namespace

void send_to_peer(Group& group, const Exchange& exchange, Located<const char> source) {
  require_unbroken(group);
  // Too large a message is refused before its envelope goes.
  static_cast<void>(MpiWords(exchange.bytes, std::nullopt));
  const auto message = std::make_shared<Message>(group, exchange.peer, true);
  message->envelope = {exchange.bytes, Label(exchange.description)};
  message->data = host_copy(source, exchange.bytes);
  auto lock = mpi_lock();
  Lane& lane = group.sends[exchange.peer];
  const std::shared_ptr<Transfer> oldest = lane.size() >= kMostWaitingMessages ? lane.front() : nullptr;
  lock.unlock();
  if (oldest) complete(group, *oldest, fmt::format("send to rank {}", group.members[exchange.peer]));
  start_transfer(lane, message);
  continue_in_background();
}

Buffer receive_from_peer(Group& group, const Exchange& exchange) {
  require_unbroken(group);
  const auto message = std::make_shared<Message>(group, exchange.peer, false);
  auto lock = mpi_lock();
  Lane& lane = group.receives[exchange.peer];
  lock.unlock();
  start_transfer(lane, message);
  const int sender = group.members[exchange.peer];
  complete(group, *message, fmt::format("recv from rank {}", sender));
  const Label& sent = message->envelope.label;
  if (sent.hash != Label(exchange.description).hash || message->envelope.bytes != exchange.bytes) {
    fail(ErrorKind::kRuntime, "the ranks disagree: rank {} sent {}; rank {} expects {}", sender, sent.text.data(),
         group.members[group.rank], exchange.description);
  }
  return message->data;
}

}  // namespace piragua::distributed
