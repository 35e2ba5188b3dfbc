#include "compiler.h"

#include <nvrtc.h>

#include <algorithm>

namespace piragua::cuda {

template <>
void check(nvrtcResult status, const char* function);

namespace {

struct Nvrtc {
  Library library{
      "libnvrtc.so." + std::to_string(CUDA_VERSION / 1000),
      "install the CUDA toolkit or NVIDIA's wheel of NVRTC, or name its folder in PIRAGUA_CUDA_LIBRARY_PATH"};
  PIRAGUA_IMPORT(nvrtcVersion);
  PIRAGUA_IMPORT(nvrtcGetErrorString);
  PIRAGUA_IMPORT(nvrtcGetNumSupportedArchs);
  PIRAGUA_IMPORT(nvrtcGetSupportedArchs);
  PIRAGUA_IMPORT(nvrtcCreateProgram);
  PIRAGUA_IMPORT(nvrtcDestroyProgram);
  PIRAGUA_IMPORT(nvrtcCompileProgram);
  PIRAGUA_IMPORT(nvrtcGetProgramLogSize);
  PIRAGUA_IMPORT(nvrtcGetProgramLog);
  PIRAGUA_IMPORT(nvrtcGetCUBINSize);
  PIRAGUA_IMPORT(nvrtcGetCUBIN);
  PIRAGUA_IMPORT(nvrtcGetPTXSize);
  PIRAGUA_IMPORT(nvrtcGetPTX);
  int major = 0, minor = 0;

  Nvrtc() {
    if (nvrtcVersion.result(&major, &minor) != NVRTC_SUCCESS) throw Failure("nvrtcVersion failed");
    library.open_neighbour("libnvrtc-builtins.so." + version());
  }

  std::string version() const { return std::to_string(major) + "." + std::to_string(minor); }
};

const Nvrtc& nvrtc() {
  static const Nvrtc* const table = new Nvrtc;
  return *table;
}

std::vector<std::string> options_for(Architecture architecture) {
  const std::string target = (architecture.is_virtual ? "compute_" : "sm_") + std::to_string(architecture.number);
  std::vector<std::string> options{"--gpu-architecture=" + target,
                                   "--std=c++17",
                                   "--fmad=false",
                                   "--ftz=false",
                                   "--prec-div=true",
                                   "--prec-sqrt=true"};
  // From 12.9 on NVRTC would keep a second copy of what the core caches.
  if (nvrtc().major * 100 + nvrtc().minor >= 1209) options.emplace_back("--no-cache");
  return options;
}

std::string read_output(nvrtcProgram program, const Function<nvrtcResult(nvrtcProgram, std::size_t*)>& measure,
                        const Function<nvrtcResult(nvrtcProgram, char*)>& read) {
  std::size_t size = 0;
  measure(program, &size);
  std::string bytes(size, '\0');
  read(program, bytes.data());
  return bytes;
}

}  // namespace

template <>
void check(nvrtcResult status, const char* function) {
  if (status == NVRTC_SUCCESS) return;
  throw Failure(std::string(function) + " failed: " + nvrtc().nvrtcGetErrorString.result(status));
}

void require_compiler() { nvrtc(); }

Architecture architecture_for(int major, int minor) {
  int count = 0;
  nvrtc().nvrtcGetNumSupportedArchs(&count);
  std::vector<int> supported(count);
  nvrtc().nvrtcGetSupportedArchs(supported.data());
  const int wanted = major * 10 + minor;
  std::erase_if(supported, [&](int number) { return number > wanted; });
  if (supported.empty()) {
    throw Failure("the GPU has compute capability " + std::to_string(major) + "." + std::to_string(minor) +
                  ", which is too old for NVRTC " + nvrtc().version());
  }
  const int nearest = *std::max_element(supported.begin(), supported.end());
  return {.number = nearest, .is_virtual = nearest != wanted};
}

std::string describe_compiler(Architecture architecture) {
  std::string text = "NVRTC " + nvrtc().version();
  for (const std::string& option : options_for(architecture)) text += " " + option;
  return text;
}

std::string compile_to_binary(const char* source, Architecture architecture) {
  const Nvrtc& compiler = nvrtc();
  nvrtcProgram program = nullptr;
  compiler.nvrtcCreateProgram(&program, source, "kernel.cu", 0, nullptr, nullptr);
  const Owner owner = on_release([&] { compiler.nvrtcDestroyProgram(&program); });

  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> texts;
  texts.reserve(options.size());
  for (const std::string& option : options) texts.push_back(option.c_str());
  try {
    compiler.nvrtcCompileProgram(program, static_cast<int>(texts.size()), texts.data());
  } catch (const Failure& failure) {
    throw Failure(std::string(failure.what()) + "\n" +
                  read_output(program, compiler.nvrtcGetProgramLogSize, compiler.nvrtcGetProgramLog));
  }
  return architecture.is_virtual ? read_output(program, compiler.nvrtcGetPTXSize, compiler.nvrtcGetPTX)
                                 : read_output(program, compiler.nvrtcGetCUBINSize, compiler.nvrtcGetCUBIN);
}

}  // namespace piragua::cuda
