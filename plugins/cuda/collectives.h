// The entries that NCCL serves. They are built only where its header is found.
#pragma once

#include <piragua/device_plugin.h>

namespace piragua::cuda {

PiraguaStatus communicator_id(char* id);
PiraguaStatus communicator_create(PiraguaDevice* device, const char* id, int32_t rank, int32_t size,
                                  PiraguaCommunicator** communicator);
PiraguaStatus communicator_destroy(PiraguaCommunicator* communicator);
PiraguaStatus collective(PiraguaStream* stream, PiraguaCommunicator* communicator, const PiraguaCollective* call);

}  // namespace piragua::cuda
