// Collectives that a device's plug-in carries out, as CUDA's does with NCCL. MPI still checks that the ranks agree.
#include <algorithm>
#include <array>

#include "base/error.h"
#include "distributed/agreement.h"
#include "distributed/exchange.h"
#include "runtime/device.h"

namespace piragua::distributed {
namespace {

/// Every rank makes one, or none does.
PiraguaCommunicator* make_communicator(Group& group, Device& device) {
  struct Offer {
    std::array<char, PIRAGUA_COMMUNICATOR_ID_BYTES> id{};
    bool is_able = false;
  } own;
  own.is_able = device.communicator_id(own.id.data());
  const Exchange meeting{
      .kind = Exchange::Kind::kAllGather, .bytes = sizeof own, .description = "a meeting of devices"};
  const Buffer gathered = perform(group, meeting, {reinterpret_cast<const char*>(&own)});
  const auto* offers = reinterpret_cast<const Offer*>(gathered.data());
  if (!std::all_of(offers, offers + group.size(), [](const Offer& offer) { return offer.is_able; })) return nullptr;
  return device.create_communicator(offers[0].id.data(), group.rank, group.size());
}

void scatter_on_device(const Group& group, Device& device, PiraguaCommunicator* communicator, PiraguaCollective call) {
  if (group.rank != call.peer) {
    call.exchange = PIRAGUA_RECEIVE;
    return device.collective(communicator, call);
  }
  char* const own = reinterpret_cast<char*>(std::exchange(call.to, 0));
  call.exchange = PIRAGUA_SEND;
  for (call.peer = 0; call.peer < group.size(); ++call.peer, call.from += call.bytes) {
    if (call.peer != group.rank) {
      device.collective(communicator, call);
    } else {
      device.copy_on_device(own, reinterpret_cast<const char*>(call.from), static_cast<std::int64_t>(call.bytes));
    }
  }
}

}  // namespace

bool suits_device(const Exchange& exchange, const Device* device) {
  return device && device->plugin().collective && exchange.bytes > 0 && exchange.kind <= Exchange::Kind::kScatter &&
         (!exchange.combines() || is_float(exchange.dtype));
}

Buffer perform_on_device(Group& group, const Exchange& exchange, Located<const char> source) {
  Device& device = *source.device;
  const bool is_new = !group.communicators.contains(&device);
  // A rank that moves to another device must not be alone in making a communicator.
  agree(group, fmt::format("{} on {}{}", exchange.description, is_new ? "a new device of " : "", device.type()));
  if (is_new) group.communicators[&device] = make_communicator(group, device);
  PiraguaCommunicator* const communicator = group.communicators[&device];
  if (!communicator) return {};

  Buffer result(exchange.bytes * (exchange.kind == Exchange::Kind::kAllGather ? group.size() : 1), &device);
  PiraguaCollective call{.element = exchange.dtype == DType::kFloat64 ? PIRAGUA_FLOAT64 : PIRAGUA_FLOAT32,
                         .reduction = static_cast<PiraguaReduction>(exchange.reduction),
                         .peer = exchange.peer,
                         .from = device_address(source.data),
                         .to = device_address(result.data()),
                         .bytes = static_cast<std::uint64_t>(exchange.bytes)};
  if (exchange.kind == Exchange::Kind::kScatter) {
    scatter_on_device(group, device, communicator, call);
  } else {
    constexpr std::array kExchanges{PIRAGUA_ALL_REDUCE, PIRAGUA_REDUCE, PIRAGUA_REDUCE_SCATTER, PIRAGUA_ALL_GATHER,
                                    PIRAGUA_BROADCAST};
    call.exchange = kExchanges.at(static_cast<int>(exchange.kind));
    device.collective(communicator, call);
  }
  ++exchange_counters.collectives_on_devices;
  return result;
}

}  // namespace piragua::distributed
