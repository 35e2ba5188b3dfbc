#include "backends/cpu/jit.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>

#include <array>

#include "backends/cpu/ir_writer.h"
#include "runtime/headroom.h"

namespace piragua::cpu {
namespace {

constexpr std::int64_t kHeadroom = 32 << 20;

[[noreturn]] void reject(const char* step, char* message) {
  const std::string text = fmt::format("LLVM failed to {}: {}", step, message);
  LLVMDisposeMessage(message);
  throw InternalError(text);
}

void check(LLVMErrorRef error, const char* step) {
  if (!error) return;
  char* message = LLVMGetErrorMessage(error);
  const std::string text = fmt::format("LLVM failed to {}: {}", step, message);
  LLVMDisposeErrorMessage(message);
  throw InternalError(text);
}

void initialise_llvm() {
  static const bool is_ready = [] {
    // Strength reduction takes up to half of a kernel's compilation and gains about 1%, as our hot loops step pointers.
    const std::array<const char*, 2> options = {"piragua", "-disable-lsr"};
    LLVMParseCommandLineOptions(static_cast<int>(options.size()), options.data(), "");
    return LLVMInitializeNativeTarget() == 0 && LLVMInitializeNativeAsmPrinter() == 0;
  }();
  ensure(is_ready, "LLVM has no code generator for this machine");
}

/// One for each thread, since a machine caches its subtarget without a lock.
LLVMTargetMachineRef machine_for(const Target& target) {
  using Machine = std::unique_ptr<LLVMOpaqueTargetMachine, void (*)(LLVMTargetMachineRef)>;
  thread_local Machine machine(nullptr, LLVMDisposeTargetMachine);
  thread_local std::string description;
  if (machine && description == target.name + target.features) return machine.get();
  initialise_llvm();
  LLVMTargetRef backend = nullptr;
  if (char* message = nullptr; LLVMGetTargetFromTriple(target.triple.c_str(), &backend, &message)) {
    reject("find its target", message);
  }
  // This level with no IR passes runs as fast as O2 on our kernels, and compiles in half the time.
  machine.reset(LLVMCreateTargetMachine(backend, target.triple.c_str(), target.name.c_str(), target.features.c_str(),
                                        LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelSmall));
  description = target.name + target.features;
  return machine.get();
}

LLVMOrcLLJITRef jit() {
  static LLVMOrcLLJITRef instance = [] {
    initialise_llvm();
    LLVMOrcLLJITRef created = nullptr;
    check(LLVMOrcCreateLLJIT(&created, nullptr), "start its linker");
    LLVMOrcDefinitionGeneratorRef math = nullptr;
    check(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&math, "libm.so.6", 0, nullptr, nullptr),
          "open the math library");
    LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(created), math);
    return created;
  }();
  return instance;
}

void unload(LLVMOrcResourceTrackerRef tracker) {
  // Code that cannot be removed merely stays.
  if (LLVMErrorRef error = LLVMOrcResourceTrackerRemove(tracker)) LLVMConsumeError(error);
  LLVMOrcReleaseResourceTracker(tracker);
  // This walks all names, so it is done now and then.
  constexpr int kUnloadsPerSweep = 256;
  static int unloads = 0;
  if (++unloads % kUnloadsPerSweep != 0) return;
  LLVMOrcSymbolStringPoolClearDeadEntries(
      LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit())));
}

}  // namespace

std::string compile_object(const CodeWriter& write, const std::string& name, const Target& target) {
  require_headroom(kHeadroom, "compiling a kernel");
  LLVMTargetMachineRef machine = machine_for(target);
  IrWriter ir(target);
  LLVMSetTarget(ir.module(), target.triple.c_str());
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetModuleDataLayout(ir.module(), layout);
  LLVMDisposeTargetData(layout);
  write(ir, name);

  // Code generation aborts the process on a malformed module; this makes that an exception.
  char* message = nullptr;
  if (LLVMVerifyModule(ir.module(), LLVMReturnStatusAction, &message)) reject("verify a kernel", message);
  LLVMDisposeMessage(message);
  LLVMMemoryBufferRef buffer = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, ir.module(), LLVMObjectFile, &message, &buffer)) {
    reject("compile a kernel", message);
  }
  std::string object(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return object;
}

std::shared_ptr<void> load_object(std::string_view object) {
  require_headroom(kHeadroom, "loading a kernel");
  LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit()));
  std::shared_ptr<void> handle(tracker, unload);
  check(LLVMOrcLLJITAddObjectFileWithRT(
            jit(), tracker, LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "kernel")),
        "load a kernel");
  return handle;
}

void* address_of(const std::string& name) {
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(jit(), &address, name.c_str()), "link a kernel");
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the linker speaks in integers.
}

}  // namespace piragua::cpu
