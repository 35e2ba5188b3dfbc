// In NVRTC's place, compiles CUDA source for the host, so that the mock driver can run it. A "cubin" is then the word
// EMULATED, a null, a size, and a shared library of that size.
#include <cuda.h>
#include <nvrtc.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

struct _nvrtcProgram {
  std::string source, log, binary;
};

namespace {

std::string contents_of(const std::string& path) {
  std::string bytes;
  if (std::FILE* file = std::fopen(path.c_str(), "rb")) {
    char block[4096];
    while (const std::size_t count = std::fread(block, 1, sizeof(block), file)) bytes.append(block, count);
    std::fclose(file);
  }
  std::remove(path.c_str());
  return bytes;
}

/// For each kernel, a function that describes it. The conformance test begins its kernels with a macro.
std::string descriptions_for(const std::string& source) {
  std::string text;
  for (const char* opening : {"\nextern \"C\" __global__", "\nKERNEL "}) {
    for (std::size_t at = 0; (at = source.find(opening, at + 1)) != std::string::npos;) {
      std::size_t end = source.find('(', at);
      if (source.substr(at, end - at).ends_with("__launch_bounds__")) end = source.find('(', end + 1);
      const std::size_t start = source.rfind(' ', end) + 1;
      const std::string name = source.substr(start, end - start);
      text += "\nextern \"C\" EmulatedKernel describe_" + name + "() { return emulate<" + name + ">(" + name + "); }";
    }
  }
  return text;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = CUDA_VERSION / 1000;
  *minor = 99;  // so that no cache takes these binaries for real ones
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult) { return "the emulator refuses"; }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* numbers) {
  numbers[0] = 90;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int, const char* const*,
                               const char* const*) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int, const char* const*) {
  char name[] = "/tmp/piragua-emulator-XXXXXX";
  if (!mkdtemp(name)) return NVRTC_ERROR_INTERNAL_ERROR;
  const std::string folder = name, source = program->source + descriptions_for(program->source);
  // A GPU faults on a misaligned access, so the emulation does too.
  const std::string command = "'" PIRAGUA_HOST_COMPILER
                              "' -std=c++17 -w -pipe -fPIC -shared -nostdlib "
                              "-ffp-contract=off -fsanitize=alignment -fsanitize-undefined-trap-on-error "
                              "-include '" PIRAGUA_EMULATION "' -x c++ - -x none -lm -lgcc -o " +
                              folder + "/kernel.so 2>" + folder + "/log";
  std::FILE* compiler = popen(command.c_str(), "w");
  if (!compiler) return NVRTC_ERROR_INTERNAL_ERROR;
  std::fwrite(source.data(), 1, source.size(), compiler);
  const int status = pclose(compiler);
  program->log = contents_of(folder + "/log");
  const std::string library = contents_of(folder + "/kernel.so");
  rmdir(name);
  const std::size_t size = library.size();
  program->binary = std::string("EMULATED") + '\0' + std::string(reinterpret_cast<const char*>(&size), 8) + library;
  return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::memcpy(log, program->log.c_str(), program->log.size() + 1);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  *size = program->binary.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* binary) {
  program->binary.copy(binary, program->binary.size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram, std::size_t*) { return NVRTC_ERROR_INVALID_PROGRAM; }

nvrtcResult nvrtcGetPTX(nvrtcProgram, char*) { return NVRTC_ERROR_INVALID_PROGRAM; }
