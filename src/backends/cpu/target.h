#pragma once

#include <string>

namespace piragua::cpu {

/// The processor that code is generated for.
struct Target {
  std::string triple, name, features;
  int vector_bytes = 16;
  int vector_registers = 16;
  /// One core's second-level cache.
  int cache_bytes = 256 << 10;

  /// Without them, a masked access goes lane by lane; AVX's masked store takes a dozen cycles on AMD's processors.
  bool has_fast_masked_loads() const { return vector_bytes >= 32; }
  bool has_fast_masked_stores() const { return vector_bytes >= 64; }
};

/// This machine. On x86-64, `PIRAGUA_MAX_ISA` (sse2, avx2 or avx512) caps the instructions that are used.
const Target& host_target();

}  // namespace piragua::cpu
