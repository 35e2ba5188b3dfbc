// The entries that cuBLASLt and cuDNN serve. Each is built only where its library's headers are found.
#pragma once

#include <piragua/device_plugin.h>

namespace piragua::cuda {

PiraguaStatus matmul(PiraguaStream* stream, const PiraguaMatmul* call);
PiraguaStatus convolution(PiraguaStream* stream, const PiraguaConvolution* call);
PiraguaStatus attention(PiraguaStream* stream, const PiraguaAttention* call);

inline bool is_half(PiraguaElement element) { return element == PIRAGUA_FLOAT16 || element == PIRAGUA_BFLOAT16; }

}  // namespace piragua::cuda
