#pragma once

// A plug-in for the tests: the OpenCL one with every optional entry added, and the fault that PIRAGUA_MOCK_FAULT names.

#include <piragua/device_plugin.h>

#include <functional>
#include <string_view>

namespace piragua::mock {

extern PiraguaDevicePlugin real;

bool has_fault(std::string_view name);
/// Does the work, or records it if a graph is being captured.
PiraguaStatus submit(const std::function<PiraguaStatus()>& work);

/// Collectives with the mock devices of other processes.
void add_peers(PiraguaDevicePlugin& table);

/// These compute on the host.
PiraguaStatus matmul(PiraguaStream* stream, const PiraguaMatmul* call);
PiraguaStatus convolution(PiraguaStream* stream, const PiraguaConvolution* call);
PiraguaStatus attention(PiraguaStream* stream, const PiraguaAttention* call);

}  // namespace piragua::mock
