#include "backends/cpu/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"

namespace piragua::cpu {
namespace {

std::string taken(char* message) {
  std::string text = message;
  LLVMDisposeMessage(message);
  return text;
}

Target detect() {
  Target target{taken(LLVMGetDefaultTargetTriple()), taken(LLVMGetHostCPUName()), taken(LLVMGetHostCPUFeatures())};
  const auto has = [&](const std::string& feature) {
    return (target.features + ",").find("+" + feature + ",") != std::string::npos;
  };
  if (has("avx")) target.vector_bytes = has("avx512bw") ? 64 : 32;
  if (has("avx512bw") || has("neon")) target.vector_registers = 32;

  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) {
    target.cache_bytes = static_cast<int>(std::clamp(bytes, 256L << 10, 2L << 20));
  }
  const char* cap = std::getenv("PIRAGUA_MAX_ISA");
  if (!cap || *cap == '\0' || !has("sse2")) return target;
  const std::string isa = cap;
  require(isa == "sse2" || isa == "avx2" || isa == "avx512", "PIRAGUA_MAX_ISA must be sse2, avx2 or avx512, not '{}'",
          isa);
  if (isa == "sse2") return {target.triple, "x86-64", "", 16, 16, target.cache_bytes};
  if (isa == "avx2" && target.vector_bytes > 32) return {target.triple, "haswell", "", 32, 16, target.cache_bytes};
  return target;
}

}  // namespace

const Target& host_target() {
  static const Target target = detect();
  return target;
}

}  // namespace piragua::cpu
