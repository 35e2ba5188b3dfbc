#include "distributed/exchange.h"

#include "base/error.h"
#include "distributed/agreement.h"

namespace piragua::distributed {
namespace {

using ExchangeKind = Exchange::Kind;

MpiHandle mpi_reduction(Reduction reduction) {
  return std::array{mpi().sum, mpi().max, mpi().min, mpi().product}.at(static_cast<int>(reduction));
}

/// Some go from `given` to `taken`; the others work in `taken`.
Movement movement_of(const Exchange& exchange, bool is_peer, Buffer given, Buffer taken) {
  const MpiWords words(exchange.bytes, exchange.combines() ? std::optional(exchange.dtype) : std::nullopt);
  if (words.count == 0) return nullptr;
  return [kind = exchange.kind, peer = exchange.peer, reduction = mpi_reduction(exchange.reduction), words, is_peer,
          given = std::move(given), taken = std::move(taken)](MpiHandle communicator, MpiHandle* request) {
    const auto [count, type] = words;
    const char* from = given ? given.data() : nullptr;
    char* to = taken ? taken.data() : nullptr;
    if (kind == ExchangeKind::kAllReduce) {
      mpi().all_reduce(mpi().in_place, to, count, type, reduction, communicator, request);
    } else if (kind == ExchangeKind::kReduce) {
      mpi().reduce(from, is_peer ? to : nullptr, count, type, reduction, peer, communicator, request);
    } else if (kind == ExchangeKind::kReduceScatter) {
      mpi().reduce_scatter(from, to, count, type, reduction, communicator, request);
    } else if (kind == ExchangeKind::kAllGather) {
      mpi().all_gather(from, count, type, to, count, type, communicator, request);
    } else if (kind == ExchangeKind::kBroadcast) {
      mpi().broadcast(to, count, type, peer, communicator, request);
    } else {
      mpi().scatter(from, count, type, to, count, type, peer, communicator, request);
    }
  };
}

Buffer perform_on_host(Group& group, const Exchange& exchange, Located<const char> source) {
  const ExchangeKind kind = exchange.kind;
  const std::int64_t part = exchange.bytes, whole = part * group.size();
  const bool is_peer = group.rank == exchange.peer;
  Buffer given, taken;
  if (kind == ExchangeKind::kAllReduce || (kind == ExchangeKind::kBroadcast && is_peer)) {
    taken = host_copy(source, part);
  } else if (kind != ExchangeKind::kReduce || is_peer) {
    taken = Buffer(kind == ExchangeKind::kAllGather ? whole : part);
  }
  if (kind == ExchangeKind::kReduce || kind == ExchangeKind::kAllGather) given = host_copy(source, part);
  if (kind == ExchangeKind::kReduceScatter || (kind == ExchangeKind::kScatter && is_peer)) {
    given = host_copy(source, whole);
  }
  const std::shared_ptr<Transfer> transfer =
      start_agreed(group, group.collectives, exchange.description, movement_of(exchange, is_peer, given, taken));
  complete(group, *transfer, exchange.description);
  return taken;
}

void count_exchange(const Exchange& exchange) {
  ++exchange_counters.collectives;
  exchange_counters.bytes_exchanged += exchange.bytes;
}

}  // namespace

MpiWords::MpiWords(std::int64_t bytes, std::optional<DType> combined) {
  const DType word = combined.value_or(bytes % 8 == 0 ? DType::kInt64 : bytes % 4 == 0 ? DType::kInt32 : DType::kUInt8);
  const std::int64_t words = bytes / size_of(word);
  require(words <= INT32_MAX, "{} bytes are more than MPI moves at once, which is {} words of {}; exchange it in parts",
          bytes, INT32_MAX, size_of(word));
  count = static_cast<int>(words);
  type = word == DType::kFloat32   ? mpi().float32
         : word == DType::kFloat64 ? mpi().float64
         : word == DType::kInt32   ? mpi().int32
         : word == DType::kInt64   ? mpi().int64
                                   : mpi().byte;
}

Buffer host_copy(Located<const char> source, std::int64_t bytes) {
  Buffer copy(bytes);
  copy_bytes({copy.data()}, source, bytes);
  return copy;
}

Buffer perform(Group& group, const Exchange& exchange, Located<const char> source) {
  count_exchange(exchange);
  if (exchange.kind == ExchangeKind::kReceive) return receive_from_peer(group, exchange);
  if (exchange.kind == ExchangeKind::kSend) {
    send_to_peer(group, exchange, source);
    return {};
  }
  Buffer result = suits_device(exchange, source.device) ? perform_on_device(group, exchange, source) : Buffer();
  if (!result) return perform_on_host(group, exchange, source);
  return exchange.kind == ExchangeKind::kReduce && group.rank != exchange.peer ? Buffer() : result;
}

PendingSum::PendingSum(Group& group, Exchange exchange, Buffer data, bool is_early)
    : group_(group), exchange_(std::move(exchange)), data_(std::move(data)) {
  if (group.size() == 1) return;
  ++exchange_counters.buckets_started;
  // A device has one stream, which a collective holds until all ranks have come to it. So it must keep its place.
  if (suits_device(exchange_, data_.device())) return;
  if (data_.device()) data_ = host_copy({data_.data(), data_.device()}, exchange_.bytes);
  transfer_ = start_agreed(group, group.buckets, exchange_.description, movement_of(exchange_, false, {}, data_));
  continue_in_background();
  count_exchange(exchange_);
  exchange_counters.buckets_started_early += static_cast<int>(is_early);
}

PendingSum::~PendingSum() {
  if (transfer_ && !is_finished_ && !group_.breakage) group_.breakage = "an exchange of gradients was cut short";
}

Buffer PendingSum::finish() {
  is_finished_ = true;
  if (group_.size() == 1) return std::move(data_);
  if (!transfer_) return perform(group_, exchange_, {data_.data(), data_.device()});
  complete(group_, *transfer_, exchange_.description);
  return std::move(data_);
}

}  // namespace piragua::distributed
