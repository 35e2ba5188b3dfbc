#pragma once

#include "backends/gpu/device_kernel.h"
#include "ops/host_call.h"

namespace piragua::gpu {

/// An external op on a device. The `data` of each operand and result is an address there.
using DeviceForm = void (*)(Device& device, HostCall& call);

/// Null if the op has none, and so goes through the host.
DeviceForm device_form_of(const Call& op);

}  // namespace piragua::gpu
