// A stand-in for NVIDIA's driver, cuBLASLt and cuDNN, written from their headers. It shows that the plug-in calls them
// as those describe, and nothing about how a GPU behaves. Its memory is the host's, and work runs as late as it may.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

struct EmulatedKernel;

namespace mock {

enum class Element : std::uint8_t { kFloat16, kBFloat16, kFloat32, kFloat64 };

struct Launch {
  std::string kernel;
  std::array<unsigned, 3> groups, group_size;
  void** parameters;
};

struct State {
  int driver_version = CUDA_VERSION, devices = 2, major = 9, minor = 0;
  std::size_t memory_bytes = std::size_t{1} << 30, allocated_bytes = 0;
  /// Handles and allocations that have not been given back.
  int live = 0;

  /// The functions that have been called. The call of this number fails, and does nothing.
  bool notes_calls = false;
  std::vector<std::string> calls;
  int failing_call = -1;

  /// Reads the parameters, and gives the work that stands for a kernel that is not emulated.
  std::function<std::function<void()>(const Launch&)> on_launch;

  bool has_algorithm = true;
  int compute_type = 0;
  std::uint32_t reduction_schemes = 0;

  /// The numerical notes of each of cuDNN's engines, and the engine that ran last, with the tensor in each role.
  std::vector<std::vector<int>> engines{{}};
  int engine = -1;
  std::map<int, void*> roles;
  /// Attention is only recorded, so it is declined unless a test asks.
  bool takes_attention = false;
  float attention_scale = 0;
};

State& state();
/// The contexts that this thread has pushed.
int context_depth();

// For the mock's own parts.

/// Notes the call, and says whether it fails: on purpose, or for want of a context.
bool fails(const char* function, bool needs_context = true);
void enqueue(CUstream stream, std::function<void()> work);
std::function<void()> emulate(const EmulatedKernel& kernel, const Launch& launch);
bool is_allocated(const void* data, std::size_t bytes);
double read(const void* data, Element element, std::int64_t index);
void write(void* data, Element element, std::int64_t index, double value);

template <class Object>
Object* create() {
  ++state().live;
  return new Object{};
}

template <class Object>
void destroy(Object* object) {
  --state().live;
  delete object;
}

}  // namespace mock
