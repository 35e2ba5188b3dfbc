// The kernels behind strided copies and sums of arrays on a device.
#include <algorithm>
#include <map>
#include <tuple>

#include "backends/gpu/device_kernel.h"
#include "base/fork_safe_mutex.h"
#include "kernel/expr.h"
#include "runtime/device_memory.h"

namespace piragua {
namespace {

/// Its symbols are the extent, the source's stride and the target's stride of each axis. Buffer 0 is the source.
Kernel copy_kernel(DType word, int rank) {
  Kernel kernel{.outer_rank = rank};
  Size from, to;
  for (int axis = 0; axis < rank; ++axis) {
    const Size position = Size::axis(axis, kernel.extents.emplace_back(Size::symbol(3 * axis)));
    from = from + position * Size::symbol(3 * axis + 1);
    to = to + position * Size::symbol(3 * axis + 2);
  }
  ExprPool pool;
  kernel.stores.push_back({1, to, pool.load(0, from, word).id()});
  kernel.nodes = pool.nodes();
  return kernel;
}

/// Adds buffer 0 to buffer 1. Its symbol is their length.
Kernel add_kernel(DType dtype, int /*rank*/) {
  Kernel kernel{{Size::symbol(0)}, 1};
  const Size position = Size::axis(0, Size::symbol(0));
  ExprPool pool;
  const Expr addend = from_storage(pool.load(0, position, storage_dtype(dtype)), dtype);
  const Expr sum = from_storage(pool.load(1, position, storage_dtype(dtype)), dtype);
  kernel.stores.push_back({1, position, to_storage(sum + addend, dtype).id()});
  kernel.nodes = pool.nodes();
  return kernel;
}

const gpu::DeviceKernel& compiled(Device& device, Kernel (*make)(DType, int), DType dtype, int rank) {
  using Key = std::tuple<Device*, std::uintptr_t, DType, int>;
  static auto* const known = new std::map<Key, std::shared_ptr<const gpu::DeviceKernel>>;
  const std::lock_guard lock(shared_lock(SharedLock::kKernelCache));
  auto& found = (*known)[{&device, reinterpret_cast<std::uintptr_t>(make), dtype, rank}];
  if (!found) {
    const Kernel kernel = make(dtype, rank);
    found = gpu::compile_kernels(device, std::array{gpu::KernelRequest{&kernel}})[0];
  }
  return *found;
}

void copy(const Array& target, const Array& source) {
  struct Axis {
    std::int64_t extent, from, to;
  };
  const int bytes = size_of(target.dtype), words = std::max(1, bytes / 8);
  std::vector<Axis> axes;
  if (words > 1) axes.push_back({words, 1, 1});
  for (int axis = 0; axis < target.rank(); ++axis) {
    if (target.shape[axis] == 1) continue;
    axes.push_back({target.shape[axis], source.strides[axis] * words, target.strides[axis] * words});
  }
  // Neighbouring threads write neighbouring elements.
  std::ranges::stable_sort(axes, std::greater(), &Axis::to);
  Ints symbols;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    if (i + 1 < axes.size()) {
      Axis& inner = axes[i + 1];
      if (axis.from == inner.from * inner.extent && axis.to == inner.to * inner.extent) {
        inner.extent *= axis.extent;
        continue;
      }
    }
    symbols.insert(symbols.end(), {axis.extent, axis.from, axis.to});
  }
  const DType word = bytes == 1   ? DType::kInt8
                     : bytes == 2 ? DType::kInt16
                     : bytes == 4 ? DType::kInt32
                                  : DType::kInt64;
  compiled(*target.device(), copy_kernel, word, static_cast<int>(symbols.size() / 3))
      .launch(std::array{source.address(), target.address()}, symbols);
}

void add(const Array& sum, const char* addend) {
  const std::int64_t count = sum.numel() * (is_complex(sum.dtype) ? 2 : 1);
  if (count == 0) return;
  compiled(*sum.device(), add_kernel, real_dtype(sum.dtype), 1)
      .launch(std::array{const_cast<char*>(addend), sum.address()}, std::array{count});
}

[[maybe_unused]] const DeviceRoutines kInstalled = device_routines = {copy, add};

}  // namespace
}  // namespace piragua
