#include <exception>

#include "entries.h"

namespace piragua::opencl {
namespace {

thread_local std::string last_failure;

template <auto kEntry, class... Arguments>
PiraguaStatus with_status(Arguments... arguments) noexcept {
  try {
    kEntry(arguments...);
    return PIRAGUA_OK;
  } catch (Failure& failure) {
    last_failure.swap(failure.reason);
    return failure.status;
  } catch (const std::exception& error) {
    last_failure = error.what();
    return PIRAGUA_FAILED;
  }
}

constexpr PiraguaDevicePlugin kTable = {
    .version = PIRAGUA_DEVICE_VERSION,
    .size = sizeof(PiraguaDevicePlugin),
    .dialect = PIRAGUA_DIALECT_OPENCL,
    .last_error = [] { return last_failure.c_str(); },
    .device_count = with_status<device_count>,
    .open = with_status<open>,
    .close = with_status<close>,
    .allocate = with_status<allocate>,
    .free = with_status<deallocate>,
    .copy_to_device = with_status<copy_to_device>,
    .copy_to_host = with_status<copy_to_host>,
    .copy_on_device = with_status<copy_on_device>,
    .fill = with_status<fill>,
    .stream_create = with_status<stream_create>,
    .stream_destroy = with_status<stream_destroy>,
    .stream_synchronize = with_status<stream_synchronize>,
    .stream_wait = with_status<stream_wait>,
    .event_create = with_status<event_create>,
    .event_destroy = with_status<event_destroy>,
    .event_record = with_status<event_record>,
    .event_query = with_status<event_query>,
    .event_synchronize = with_status<event_synchronize>,
    .event_elapsed = with_status<event_elapsed>,
    .compile = with_status<compile>,
    .kernel_destroy = with_status<kernel_destroy>,
    .launch = with_status<launch>,
    .load = with_status<load>,
};

}  // namespace
}  // namespace piragua::opencl

const PiraguaDevicePlugin* piragua_device_plugin() { return &piragua::opencl::kTable; }
