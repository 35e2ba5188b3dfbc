#pragma once

#include <cstddef>

#include "backends/gpu/schedule.h"

namespace piragua::gpu {

/// How many buffers a kernel may take and still leave room among its arguments for its sizes.
std::size_t most_buffers_on(const Device& device);

/// The larger of our group sizes that the device's threads and shared memory allow. Raises if neither does.
int group_size_on(const Device& device);

/// Raises, before a driver fails less clearly, if this form has more arguments than the device takes.
void require_room_for_arguments(const Device& device, const Schedule& schedule, const Form& form);

}  // namespace piragua::gpu
