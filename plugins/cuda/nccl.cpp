// Collectives between the GPUs of several processes, by NCCL.
#include <nccl.h>

#include <cstring>

#include "collectives.h"
#include "driver.h"

struct PiraguaCommunicator {
  PiraguaDevice* device = nullptr;
  ncclComm_t handle = nullptr;
};

namespace piragua::cuda {

template <>
void check(ncclResult_t status, const char* function);

namespace {

static_assert(sizeof(ncclUniqueId) == PIRAGUA_COMMUNICATOR_ID_BYTES);

struct Nccl {
  Library library{"libnccl.so." + std::to_string(NCCL_MAJOR), "install NCCL for faster collectives"};
  PIRAGUA_IMPORT(ncclGetErrorString);
  PIRAGUA_IMPORT(ncclGetUniqueId);
  PIRAGUA_IMPORT(ncclCommInitRank);
  PIRAGUA_IMPORT(ncclCommAbort);
  PIRAGUA_IMPORT(ncclAllReduce);
  PIRAGUA_IMPORT(ncclReduce);
  PIRAGUA_IMPORT(ncclReduceScatter);
  PIRAGUA_IMPORT(ncclAllGather);
  PIRAGUA_IMPORT(ncclBroadcast);
  PIRAGUA_IMPORT(ncclSend);
  PIRAGUA_IMPORT(ncclRecv);
};

const Nccl& nccl() { return optional_table<Nccl>(); }

/// The arguments of a call that combines.
struct NcclNumbers {
  explicit NcclNumbers(const PiraguaCollective& call)
      : count(call.bytes / (call.element == PIRAGUA_FLOAT64   ? 8
                            : call.element == PIRAGUA_FLOAT32 ? 4
                                                              : 2)),
        type(call.element == PIRAGUA_FLOAT64   ? ncclFloat64
             : call.element == PIRAGUA_FLOAT32 ? ncclFloat32
             : call.element == PIRAGUA_FLOAT16 ? ncclFloat16
                                               : ncclBfloat16),
        reduction(call.reduction == PIRAGUA_SUM   ? ncclSum
                  : call.reduction == PIRAGUA_MAX ? ncclMax
                  : call.reduction == PIRAGUA_MIN ? ncclMin
                                                  : ncclProd) {}
  std::size_t count;
  ncclDataType_t type;
  ncclRedOp_t reduction;
};

}  // namespace

template <>
void check(ncclResult_t status, const char* function) {
  if (status == ncclSuccess) return;
  const char* hint = status == ncclInvalidUsage ? "; does each rank have a GPU of its own?" : "";
  throw Failure(std::string(function) + ": " + nccl().ncclGetErrorString.result(status) + hint);
}

PiraguaStatus communicator_id(char* id) {
  return guarded([&] {
    ncclUniqueId unique{};
    nccl().ncclGetUniqueId(&unique);
    std::memcpy(id, &unique, sizeof unique);
  });
}

PiraguaStatus communicator_create(PiraguaDevice* device, const char* id, int32_t rank, int32_t size,
                                  PiraguaCommunicator** communicator) {
  // NCCL takes the device of the current context.
  return on_device(*device, [&](const Driver& /*cuda*/) {
    ncclUniqueId unique{};
    std::memcpy(&unique, id, sizeof unique);
    auto made = std::make_unique<PiraguaCommunicator>();
    made->device = device;
    nccl().ncclCommInitRank(&made->handle, size, unique, rank);
    *communicator = made.release();
  });
}

PiraguaStatus communicator_destroy(PiraguaCommunicator* communicator) {
  const std::unique_ptr<PiraguaCommunicator> owned(communicator);
  return on_device(*owned->device, [&](const Driver& /*cuda*/) { nccl().ncclCommAbort(owned->handle); });
}

PiraguaStatus collective(PiraguaStream* stream, PiraguaCommunicator* communicator, const PiraguaCollective* call) {
  return on_device(*stream->device, [&](const Driver& /*cuda*/) {
    const Nccl& library = nccl();
    const auto [count, type, reduction] = NcclNumbers(*call);
    void *from = pointer_to(call->from), *to = pointer_to(call->to);
    ncclComm_t ranks = communicator->handle;
    switch (call->exchange) {
      case PIRAGUA_ALL_REDUCE:
        return library.ncclAllReduce(from, to, count, type, reduction, ranks, stream->handle);
      case PIRAGUA_REDUCE:
        return library.ncclReduce(from, to, count, type, reduction, call->peer, ranks, stream->handle);
      case PIRAGUA_REDUCE_SCATTER:
        return library.ncclReduceScatter(from, to, count, type, reduction, ranks, stream->handle);
      case PIRAGUA_ALL_GATHER:
        return library.ncclAllGather(from, to, call->bytes, ncclUint8, ranks, stream->handle);
      case PIRAGUA_BROADCAST:
        return library.ncclBroadcast(from, to, call->bytes, ncclUint8, call->peer, ranks, stream->handle);
      case PIRAGUA_SEND:
        return library.ncclSend(from, call->bytes, ncclUint8, call->peer, ranks, stream->handle);
      case PIRAGUA_RECEIVE:
        return library.ncclRecv(to, call->bytes, ncclUint8, call->peer, ranks, stream->handle);
    }
    throw Failure("there is no such collective");
  });
}

}  // namespace piragua::cuda
