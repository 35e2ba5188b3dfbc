#include <memory>
#include <utility>

#include "entries.h"

namespace piragua::opencl {
namespace {

/// OpenCL's queues have no limit, and whatever is queued must run before the process can stop. So the host stays at
/// most two batches ahead.
constexpr std::uint64_t kCommandsInBatch = 8;
/// Waiting for the whole stream frees its staged copies.
constexpr std::uint64_t kCommandsBetweenWaits = 1024;

cl_ulong nanoseconds_of(const PiraguaEvent& event) {
  if (!event.marker) throw Failure{"the event was never recorded"};
  cl_ulong time = 0;
  check(cl.GetEventProfilingInfo(event.marker, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr),
        "clGetEventProfilingInfo");
  return time;
}

void end_batch(PiraguaStream& stream) {
  cl_event marker = nullptr;
  check(cl.EnqueueMarkerWithWaitList(stream.queue, 0, nullptr, &marker), "clEnqueueMarkerWithWaitList");
  const std::unique_ptr<_cl_event, void (*)(cl_event)> earlier(std::exchange(stream.batch_end, marker),
                                                               [](cl_event event) { cl.ReleaseEvent(event); });
  // A driver may hold commands back until it is told to start.
  check(cl.Flush(stream.queue), "clFlush");
  if (cl_event event = earlier.get()) check(cl.WaitForEvents(1, &event), "clWaitForEvents");
}

}  // namespace

void note_command(PiraguaStream* stream, cl_int code, const char* call) {
  check(code, call);
  if (++stream->commands % kCommandsBetweenWaits == 0) return stream_synchronize(stream);
  if (stream->commands % kCommandsInBatch == 0) end_batch(*stream);
}

void stream_create(PiraguaDevice* device, PiraguaStream** stream) {
  cl_int code = CL_SUCCESS;
  cl_command_queue queue = cl.CreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &code);
  check(code, "clCreateCommandQueue");
  *stream = new PiraguaStream{device, queue};
}

void stream_destroy(PiraguaStream* stream) {
  const std::unique_ptr<PiraguaStream> owned(stream);
  if (stream->batch_end) cl.ReleaseEvent(stream->batch_end);
  check(cl.ReleaseCommandQueue(stream->queue), "clReleaseCommandQueue");
}

void stream_synchronize(PiraguaStream* stream) {
  std::vector<std::vector<char>> read_by_then;
  {
    const std::lock_guard lock(stream->staged_lock);
    read_by_then.swap(stream->staged);
  }
  check(cl.Finish(stream->queue), "clFinish");
}

void stream_wait(PiraguaStream* stream, PiraguaEvent* event) {
  if (!event->marker) return;
  note_command(stream, cl.EnqueueBarrierWithWaitList(stream->queue, 1, &event->marker, nullptr),
               "clEnqueueBarrierWithWaitList");
}

void event_create(PiraguaDevice* /*device*/, PiraguaEvent** event) { *event = new PiraguaEvent; }

void event_destroy(PiraguaEvent* event) {
  const std::unique_ptr<PiraguaEvent> owned(event);
  if (event->marker) check(cl.ReleaseEvent(event->marker), "clReleaseEvent");
}

void event_record(PiraguaEvent* event, PiraguaStream* stream) {
  cl_event marker = nullptr;
  check(cl.EnqueueMarkerWithWaitList(stream->queue, 0, nullptr, &marker), "clEnqueueMarkerWithWaitList");
  std::swap(marker, event->marker);
  if (marker) check(cl.ReleaseEvent(marker), "clReleaseEvent");
  // Neither a query nor another queue's wait would start this one.
  check(cl.Flush(stream->queue), "clFlush");
}

void event_query(PiraguaEvent* event) {
  if (!event->marker) return;
  cl_int state = CL_COMPLETE;
  check(cl.GetEventInfo(event->marker, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr),
        "clGetEventInfo");
  if (state > CL_COMPLETE) throw Failure{"the event has not happened yet", PIRAGUA_NOT_READY};
  check(state, "the work before an event");
}

void event_synchronize(PiraguaEvent* event) {
  if (event->marker) check(cl.WaitForEvents(1, &event->marker), "clWaitForEvents");
}

void event_elapsed(PiraguaEvent* start, PiraguaEvent* end, double* milliseconds) {
  *milliseconds = static_cast<double>(static_cast<cl_long>(nanoseconds_of(*end) - nanoseconds_of(*start))) / 1e6;
}

}  // namespace piragua::opencl
