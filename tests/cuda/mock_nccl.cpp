// NCCL for a group of one, in which every exchange is a copy. Unlike the real one, it opens no socket.
#include <nccl.h>

#include <cstring>

#include "mock.h"

struct ncclComm {};

namespace {

ncclResult_t copy_own_part(const char* function, const void* from, void* to, std::size_t count, ncclDataType_t type,
                           cudaStream_t stream) {
  const std::size_t bytes = count * (type == ncclUint8 ? 1 : type == ncclFloat64 ? 8 : type == ncclFloat32 ? 4 : 2);
  if (mock::fails(function)) return ncclUnhandledCudaError;
  if (!mock::is_allocated(from, bytes) || !mock::is_allocated(to, bytes)) return ncclInvalidArgument;
  mock::enqueue(stream, [=] { std::memmove(to, from, bytes); });
  return ncclSuccess;
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t) { return "the mock refuses"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId*) { return mock::fails(__func__, false) ? ncclSystemError : ncclSuccess; }

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int size, ncclUniqueId, int rank) {
  if (mock::fails(__func__) || size != 1 || rank != 0) return ncclInvalidUsage;
  *communicator = mock::create<ncclComm>();
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  mock::destroy(communicator);
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t, ncclComm_t,
                           cudaStream_t stream) {
  return copy_own_part(__func__, from, to, count, type, stream);
}

ncclResult_t ncclReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t, int, ncclComm_t,
                        cudaStream_t stream) {
  return copy_own_part(__func__, from, to, count, type, stream);
}

ncclResult_t ncclReduceScatter(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t, ncclComm_t,
                               cudaStream_t stream) {
  return copy_own_part(__func__, from, to, count, type, stream);
}

ncclResult_t ncclAllGather(const void* from, void* to, size_t count, ncclDataType_t type, ncclComm_t,
                           cudaStream_t stream) {
  return copy_own_part(__func__, from, to, count, type, stream);
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int, ncclComm_t,
                           cudaStream_t stream) {
  return copy_own_part(__func__, from, to, count, type, stream);
}

ncclResult_t ncclSend(const void*, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t) { return ncclInvalidUsage; }

ncclResult_t ncclRecv(void*, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t) { return ncclInvalidUsage; }
