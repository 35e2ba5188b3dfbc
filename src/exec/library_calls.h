#pragma once

#include "backends/gpu/external_ops.h"
#include "ops/library.h"

namespace piragua {

/// What a program that is compiled now for this device, or for the host if it is null, may leave to a library.
LibraryOffer::Entries library_entries_of(const Device* device);

/// Whether the op is one of those in ops/library.h. A graph may record it, or else its recording fails.
bool is_library_call(const Call& op);

/// How an external op runs on a device: in its library, or as the back end's own functions. Null if it goes through the
/// host.
gpu::DeviceForm form_on_device(const Call& op);

}  // namespace piragua
