#include "driver.h"

#include <algorithm>
#include <bit>

namespace piragua::cuda {

template <>
void check(CUresult status, const char* function) {
  if (status == CUDA_SUCCESS) return;
  const char *name = nullptr, *text = nullptr;
  const bool is_known = driver().cuGetErrorName.result(status, &name) == CUDA_SUCCESS &&
                        driver().cuGetErrorString.result(status, &text) == CUDA_SUCCESS;
  const std::string cause = is_known ? std::string(text) + " (" + name + ")" : "error " + std::to_string(status);
  throw Failure(std::string(function) + " failed: " + cause,
                status == CUDA_ERROR_OUT_OF_MEMORY ? PIRAGUA_OUT_OF_MEMORY : PIRAGUA_FAILED);
}

Library open_driver() {
  struct {
    Library library{"libcuda.so.1", "install NVIDIA's driver to use a GPU"};
    PIRAGUA_IMPORT(cuDriverGetVersion);
  } const found;
  int version = 0;
  if (const CUresult status = found.cuDriverGetVersion.result(&version); status != CUDA_SUCCESS) {
    throw Failure("libcuda.so.1 is no working driver: cuDriverGetVersion gave error " + std::to_string(status));
  }
  if (version / 1000 < CUDA_VERSION / 1000) {
    throw Failure("the driver supports CUDA " + std::to_string(version / 1000) + "." +
                  std::to_string(version % 1000 / 10) + ", but this plug-in was built for CUDA " +
                  std::to_string(CUDA_VERSION / 1000) + "; update the driver, or build with an older toolkit");
  }
  return found.library;
}

const Driver& driver() {
  // Never destroyed, since tensors may be released while the process ends.
  static const Driver* const table = new Driver;
  return *table;
}

void* workspace_of(PiraguaStream& stream, std::size_t bytes) {
  constexpr std::size_t kLeast = std::size_t{32} << 20;
  if (bytes == 0) return nullptr;
  if (bytes > stream.workspace_bytes) {
    const std::size_t size = std::max(std::bit_ceil(bytes), kLeast);
    CUdeviceptr address = 0;
    const CUresult status = driver().cuMemAlloc.result(&address, size);
    if (status == CUDA_ERROR_OUT_OF_MEMORY) decline("there is no room for the library's workspace");
    check(status, driver().cuMemAlloc.name());
    stream.workspace_owners.push_back(on_release([address] { driver().cuMemFree(address); }));
    stream.workspace = address;
    stream.workspace_bytes = size;
  }
  if (stream.is_capturing) stream.captured.push_back(stream.workspace_owners.back());
  return pointer_to(stream.workspace);
}

void* plan_for(PiraguaStream& stream, LibraryState& state, const std::vector<std::int64_t>& key,
               const std::function<std::shared_ptr<void>()>& make) {
  constexpr std::size_t kMostPlans = 4096;
  const std::string bytes(reinterpret_cast<const char*>(key.data()), key.size() * sizeof(key[0]));
  auto found = state.plans.find(bytes);
  if (found == state.plans.end()) {
    if (state.plans.size() >= kMostPlans && !stream.is_capturing) {
      driver().cuStreamSynchronize(stream.handle);  // a plan may own the code of pending work
      state.plans.clear();
    }
    try {
      found = state.plans.emplace(bytes, make()).first;
    } catch (const Failure& failure) {
      if (failure.status == PIRAGUA_UNSUPPORTED) state.plans.emplace(bytes, nullptr);
      throw;
    }
  }
  if (!found->second) decline("the library has declined these arguments before");
  if (stream.is_capturing) stream.captured.insert(stream.captured.end(), {state.handle_owner, found->second});
  return found->second.get();
}

}  // namespace piragua::cuda
