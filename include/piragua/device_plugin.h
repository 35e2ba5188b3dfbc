/* The interface between Piragua and a device: plain C, and all that a vendor needs.
 *
 * A plug-in for the device type NAME is a shared library, libpiragua_device_NAME.so, that exports
 * piragua_device_plugin(). Piragua looks for it in the folders of PIRAGUA_PLUGIN_PATH and then beside its own library,
 * and loads it when a program first asks for that type. `piragua check-plugin PATH` tests one against this contract.
 *
 * Versions.  PIRAGUA_DEVICE_VERSION changes when something here changes its meaning or layout, and a plug-in of another
 *   version is refused. Entries may be appended to PiraguaDevicePlugin within a version; `size` says which are there.
 * Errors.  An entry returns a status, and never throws, aborts or prints. After any status but PIRAGUA_OK, last_error()
 *   says why. A failed call leaves its results unset, and the device usable wherever the hardware allows.
 * Threads.  Any entry may be called from any thread, but never two at once for the same device, except that the
 *   entries that wait (stream_synchronize, event_synchronize) and `compile` may overlap with any other.
 * Order.  Work on one stream runs in the order in which it was given. Calls return without waiting for it, unless their
 *   comment says otherwise.
 * Forks.  Piragua makes no call in the child of a process that has used the plug-in.
 */
#ifndef PIRAGUA_DEVICE_PLUGIN_H
#define PIRAGUA_DEVICE_PLUGIN_H

/* NOLINTBEGIN(modernize-*, performance-enum-size) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PIRAGUA_DEVICE_VERSION 1
#define PIRAGUA_DEVICE_ALIGNMENT 256
#define PIRAGUA_DEVICE_MAX_RANK 5

typedef enum PiraguaStatus {
  PIRAGUA_OK = 0,
  PIRAGUA_FAILED = 1,
  PIRAGUA_OUT_OF_MEMORY = 2,
  /* An optional entry declines these arguments and has done nothing. Piragua then uses a kernel of its own. */
  PIRAGUA_UNSUPPORTED = 3,
  /* From event_query only. */
  PIRAGUA_NOT_READY = 4
} PiraguaStatus;

/* The plug-in defines these. A stream, an event, a kernel and a graph belong to the device that they were made on. */
typedef struct PiraguaDevice PiraguaDevice;
typedef struct PiraguaStream PiraguaStream;
typedef struct PiraguaEvent PiraguaEvent;
typedef struct PiraguaKernel PiraguaKernel;
typedef struct PiraguaGraph PiraguaGraph;

/* A place in device memory. Adding an offset to it gives another place in the same allocation, up to and including its
 * end, and 0 is no place. The host never dereferences one. A driver that has handles in place of pointers can reserve
 * a range of the host's address space for each allocation, as the OpenCL plug-in does. */
typedef uint64_t PiraguaAddress;

/* The language of the source that `compile` is given, and how the arguments of `launch` reach a kernel. */
typedef enum PiraguaDialect {
  /* OpenCL C 1.2. An address is two parameters, `__global char* base, ulong offset`, whose sum is that place. */
  PIRAGUA_DIALECT_OPENCL = 1,
  /* CUDA C++ that includes no header; the kernel is `extern "C" __global__`. An address is one pointer parameter. */
  PIRAGUA_DIALECT_CUDA = 2
} PiraguaDialect;

typedef struct PiraguaDeviceInfo {
  char name[128];
  /* Names the hardware, the compiler and its options. A binary is reused only where this is the same. */
  char compiler[256];
  uint64_t memory_bytes;
  uint64_t max_allocation_bytes;
  /* Shared (local) memory that one group may declare. */
  uint64_t shared_memory_bytes;
  /* Of all a kernel's parameters together. */
  uint64_t max_argument_bytes;
  /* Groups along each axis of a launch. */
  uint64_t max_groups[3];
  /* Threads in one group. At least 64. */
  uint32_t max_group_size;
  uint32_t compute_units;
  /* Threads that run in step, or 1. */
  uint32_t warp_size;
  /* The hardware's generation, such as CUDA's compute capability. */
  uint32_t major, minor;
  uint8_t has_float64;
  uint8_t has_int64_atomics;
  /* The device is the host's own processor, so few long threads beat many short ones. */
  uint8_t is_cpu;
} PiraguaDeviceInfo;

/* A kernel's argument: the `size` bytes at `value`, or `address` if `value` is null. The address 0 is a null pointer.
 */
typedef struct PiraguaArgument {
  const void* value;
  size_t size;
  PiraguaAddress address;
} PiraguaArgument;

/* None of the counts is 0. Shared memory is declared in the source. */
typedef struct PiraguaLaunch {
  uint64_t groups[3];
  uint32_t group_size[3];
  uint32_t argument_count;
  const PiraguaArgument* arguments;
} PiraguaLaunch;

/* Takes a copy of `size` bytes. */
typedef void (*PiraguaSink)(void* context, const void* bytes, size_t size);

/* ---- Arguments of the optional library entries. No tensor is empty, and no result overlaps anything else. ---- */

typedef enum PiraguaElement {
  PIRAGUA_FLOAT16 = 1,
  PIRAGUA_BFLOAT16 = 2,
  PIRAGUA_FLOAT32 = 3,
  PIRAGUA_FLOAT64 = 4
} PiraguaElement;

/* Strides count elements, and 0 broadcasts. A tensor whose address is 0 is absent. */
typedef struct PiraguaTensor {
  PiraguaAddress address;
  PiraguaElement element;
  int32_t rank;
  int64_t sizes[PIRAGUA_DEVICE_MAX_RANK];
  int64_t strides[PIRAGUA_DEVICE_MAX_RANK];
} PiraguaTensor;

/* out[batch, m, n] = a[batch, m, k] b[batch, k, n], all of rank 3. Halves are summed in float32, and `out` may then be
 * float32. float32 keeps all its bits unless `allow_tf32`. */
typedef struct PiraguaMatmul {
  PiraguaTensor a, b, out;
  uint8_t allow_tf32;
} PiraguaMatmul;

/* The tensor that a convolution writes, from the other two. */
typedef enum PiraguaConvolutionPass {
  PIRAGUA_CONVOLUTION_OUTPUT = 1,
  PIRAGUA_CONVOLUTION_INPUT_GRADIENT = 2,
  PIRAGUA_CONVOLUTION_FILTER_GRADIENT = 3
} PiraguaConvolutionPass;

/* A cross-correlation over two or three axes, padded with zeros. Whatever the strides, the axes are
 * input[batch, channel, ...], filter[out channel, channel / groups, ...] and output[batch, out channel, ...]. */
typedef struct PiraguaConvolution {
  PiraguaConvolutionPass pass;
  PiraguaTensor input, filter, output;
  int64_t stride[3], dilation[3], pad_before[3], pad_after[3];
  int64_t groups;
  uint8_t allow_tf32;
} PiraguaConvolution;

/* out = softmax(scale query key' + bias) value, with the axes [batch, head, position, feature] whatever the strides.
 * `bias` is [batch, head, query position, key position] or absent. With `is_causal`, position i sees keys 0 to i.
 * `statistics` is float32 [batch, head, query position, 1] or absent: the logarithm of each softmax's denominator.
 * If `out_gradient` is there, `out` and `statistics` are read instead, and the other three gradients are written. */
typedef struct PiraguaAttention {
  PiraguaTensor query, key, value, bias, out, statistics;
  PiraguaTensor out_gradient, query_gradient, key_gradient, value_gradient;
  double scale;
  uint8_t is_causal;
} PiraguaAttention;

/* ---- Arguments of the optional entries that exchange data with the devices of other processes. ---- */

#define PIRAGUA_COMMUNICATOR_ID_BYTES 128

/* One device's membership of a group of devices. */
typedef struct PiraguaCommunicator PiraguaCommunicator;

/* A part is `bytes` long. Where `from` or `to` holds a part for each rank, they lie side by side in order of rank. */
typedef enum PiraguaExchange {
  PIRAGUA_ALL_REDUCE = 1,     /* every `to` combines every `from` */
  PIRAGUA_REDUCE = 2,         /* only the `to` of `peer` does */
  PIRAGUA_REDUCE_SCATTER = 3, /* `from` has a part for each rank, whose `to` combines those parts */
  PIRAGUA_ALL_GATHER = 4,     /* `to` has a part from each rank */
  PIRAGUA_BROADCAST = 5,      /* every `to` gets the `from` of `peer` */
  PIRAGUA_SEND = 6,           /* to `peer`; there is no `to` */
  PIRAGUA_RECEIVE = 7         /* from `peer`; there is no `from` */
} PiraguaExchange;

typedef enum PiraguaReduction {
  PIRAGUA_SUM = 0,
  PIRAGUA_MAX = 1,
  PIRAGUA_MIN = 2,
  PIRAGUA_PRODUCT = 3
} PiraguaReduction;

/* `bytes` is not 0. `from` and `to` are the same part, or do not overlap. Only exchanges that combine read `element`
 * and `reduction`. */
typedef struct PiraguaCollective {
  PiraguaExchange exchange;
  PiraguaElement element;
  PiraguaReduction reduction;
  int32_t peer;
  PiraguaAddress from, to;
  uint64_t bytes;
} PiraguaCollective;

typedef struct PiraguaDevicePlugin {
  /* PIRAGUA_DEVICE_VERSION and sizeof(PiraguaDevicePlugin). These two come first in every version. */
  uint32_t version;
  uint32_t size;
  PiraguaDialect dialect;

  /* Why this thread's last call failed. The text lasts until its next call. */
  const char* (*last_error)(void);

  /* A missing driver is a failure, whose text the user sees. It must not keep the library itself from loading. */
  PiraguaStatus (*device_count)(int32_t* count);
  /* `info` comes zeroed, and its texts end in a null. A device stays open, unless `close` is called after all that was
   * made on it has been destroyed. */
  PiraguaStatus (*open)(int32_t index, PiraguaDevice** device, PiraguaDeviceInfo* info);
  PiraguaStatus (*close)(PiraguaDevice* device);

  /* Piragua takes a few large allocations and divides them itself. `bytes` is not 0, and the address is a multiple of
   * PIRAGUA_DEVICE_ALIGNMENT. Lack of room is PIRAGUA_OUT_OF_MEMORY. No work that uses what is freed is pending. */
  PiraguaStatus (*allocate)(PiraguaDevice* device, uint64_t bytes, PiraguaAddress* address);
  PiraguaStatus (*free)(PiraguaDevice* device, PiraguaAddress address);

  /* `bytes` is not 0, and the ranges of a copy do not overlap, though they may lie in one allocation.
   * The host may change `from` as soon as copy_to_device returns. copy_to_host returns when the bytes have arrived. */
  PiraguaStatus (*copy_to_device)(PiraguaStream* stream, PiraguaAddress to, const void* from, uint64_t bytes);
  PiraguaStatus (*copy_to_host)(PiraguaStream* stream, void* to, PiraguaAddress from, uint64_t bytes);
  PiraguaStatus (*copy_on_device)(PiraguaStream* stream, PiraguaAddress to, PiraguaAddress from, uint64_t bytes);
  /* Sets each of the bytes to `value`. */
  PiraguaStatus (*fill)(PiraguaStream* stream, PiraguaAddress to, uint8_t value, uint64_t bytes);

  PiraguaStatus (*stream_create)(PiraguaDevice* device, PiraguaStream** stream);
  /* The stream is idle. */
  PiraguaStatus (*stream_destroy)(PiraguaStream* stream);
  /* Waits for the work given so far. */
  PiraguaStatus (*stream_synchronize)(PiraguaStream* stream);
  /* Later work on the stream starts after the event, as it was last recorded. */
  PiraguaStatus (*stream_wait)(PiraguaStream* stream, PiraguaEvent* event);

  /* An event happens when the work given before its last recording is done. One never recorded has happened. */
  PiraguaStatus (*event_create)(PiraguaDevice* device, PiraguaEvent** event);
  PiraguaStatus (*event_destroy)(PiraguaEvent* event);
  PiraguaStatus (*event_record)(PiraguaEvent* event, PiraguaStream* stream);
  /* PIRAGUA_OK if it has happened, and PIRAGUA_NOT_READY if not. */
  PiraguaStatus (*event_query)(PiraguaEvent* event);
  PiraguaStatus (*event_synchronize)(PiraguaEvent* event);
  /* Both were recorded and have happened. */
  PiraguaStatus (*event_elapsed)(PiraguaEvent* start, PiraguaEvent* end, double* milliseconds);

  /* Makes the kernel called `name` in `source`. If that fails, last_error() holds the compiler's log.
   * Arithmetic must follow IEEE 754 as far as the hardware can: no fast-math, subnormal numbers kept, division and
   * square roots rounded correctly. Unless `keep` is null, a plug-in that has `load` may call it once with a binary. */
  PiraguaStatus (*compile)(PiraguaDevice* device, const char* source, const char* name, PiraguaSink keep, void* context,
                           PiraguaKernel** kernel);
  /* No launch of it is pending. */
  PiraguaStatus (*kernel_destroy)(PiraguaKernel* kernel);
  /* The arguments are read before it returns. */
  PiraguaStatus (*launch)(PiraguaStream* stream, PiraguaKernel* kernel, const PiraguaLaunch* launch);

  /* ---- Optional from here on: an entry may be null. ---- */

  /* Makes a kernel from what `compile` gave to `keep`, perhaps in an earlier process. */
  PiraguaStatus (*load)(PiraguaDevice* device, const void* binary, size_t size, const char* name,
                        PiraguaKernel** kernel);

  /* A vendor's library. Each may decline any call, and looks after its own workspace. */
  PiraguaStatus (*matmul)(PiraguaStream* stream, const PiraguaMatmul* call);
  PiraguaStatus (*convolution)(PiraguaStream* stream, const PiraguaConvolution* call);
  PiraguaStatus (*attention)(PiraguaStream* stream, const PiraguaAttention* call);

  /* All four or none. Between capture_begin and capture_end, the stream is given only launch, copy_on_device, fill and
   * library calls, and records them without running them; `allocate`, `compile` and `load` may be called meanwhile.
   * capture_end ends the capture even if it fails. A replay does that work with the same addresses and values. */
  PiraguaStatus (*capture_begin)(PiraguaStream* stream);
  PiraguaStatus (*capture_end)(PiraguaStream* stream, PiraguaGraph** graph);
  PiraguaStatus (*graph_replay)(PiraguaStream* stream, PiraguaGraph* graph);
  /* No replay of it is pending. */
  PiraguaStatus (*graph_destroy)(PiraguaGraph* graph);

  /* All four or none. One process calls communicator_id, which fills PIRAGUA_COMMUNICATOR_ID_BYTES; every member then
   * gives those to communicator_create, which may wait for the others. Where communicator_id declines, as when a
   * library is missing, Piragua exchanges through the host. It has checked that the members agree on each call. */
  PiraguaStatus (*communicator_id)(char* id);
  PiraguaStatus (*communicator_create)(PiraguaDevice* device, const char* id, int32_t rank, int32_t size,
                                       PiraguaCommunicator** communicator);
  /* Gives up what is pending, and waits for no other member. */
  PiraguaStatus (*communicator_destroy)(PiraguaCommunicator* communicator);
  PiraguaStatus (*collective)(PiraguaStream* stream, PiraguaCommunicator* communicator, const PiraguaCollective* call);
} PiraguaDevicePlugin;

/* The one symbol that a plug-in exports. The table lasts as long as the process. */
__attribute__((visibility("default"))) const PiraguaDevicePlugin* piragua_device_plugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
