#include "backends/gpu/device_kernel.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <map>
#include <mutex>

#include "backends/cpu/code_cache.h"
#include "backends/gpu/functions.h"
#include "backends/gpu/library_product.h"
#include "backends/gpu/limits.h"
#include "runtime/thread_pool.h"

namespace piragua::gpu {
namespace {

/// All that a launch does with one set of sizes.
struct Launches {
  Plan plan;
  /// Tried first, and then followed by `after_library`.
  std::optional<LibraryProduct> product;
  Plan after_library;
};

class ScheduledKernel final : public DeviceKernel {
 public:
  ScheduledKernel(Device& device, const KernelRequest& request, const Target& target)
      : device_(device), schedule_(request, target) {
    if (schedule_.product && device.plugin().matmul) unexpanded_ = *request.kernel;
  }

  /// Compiles what a kernel of fixed sizes is likely to launch. The others wait for their sizes.
  void prepare_if_fixed() const {
    if (schedule_.symbol_count > 0) return;
    const std::shared_ptr<const Launches> launches = launches_for({}, true);
    compile(launches->product ? launches->after_library : launches->plan);
  }

  std::int64_t prepare(Symbols symbols) const override {
    std::int64_t scratch_bytes = 0;
    for (const bool is_aligned : {true, false}) {
      const std::shared_ptr<const Launches> launches = launches_for(symbols.first(schedule_.symbol_count), is_aligned);
      for (const Plan* plan : {&launches->plan, &launches->after_library}) {
        compile(*plan);
        scratch_bytes = std::max(scratch_bytes, plan->scratch_bytes);
      }
    }
    return scratch_bytes;
  }

  void launch(std::span<char* const> buffers, Symbols symbols, const FaultSink& faults) const override {
    ensure(faults.status || !schedule_.has_checks, "a kernel has nowhere to report its faults");
    const bool is_aligned = std::ranges::all_of(schedule_.vector_buffers, [&](int buffer) {
      return device_address(buffers[buffer]) % Schedule::kVectorBytes == 0;
    });
    const std::shared_ptr<const Launches> launches = launches_for(symbols.first(schedule_.symbol_count), is_aligned);
    if (const std::optional<LibraryProduct>& product = launches->product) {
      const Scratch sums(device_, launches->after_library.scratch_bytes);
      PiraguaMatmul call = product->call;
      call.a.address += device_address(buffers[product->a_buffer]);
      call.b.address += device_address(buffers[product->b_buffer]);
      call.out.address += device_address(product->out_buffer < 0 ? sums.data() : buffers[product->out_buffer]);
      if (device_.matmul(call)) return run(launches->after_library, buffers, symbols, sums.data(), faults);
    }
    const Scratch scratch(device_, launches->plan.scratch_bytes);
    run(launches->plan, buffers, symbols, scratch.data(), faults);
  }

 private:
  std::shared_ptr<const Launches> launches_for(Symbols symbols, bool is_aligned) const {
    constexpr std::size_t kMostRemembered = 64;
    Ints key(symbols.begin(), symbols.end());
    key.push_back(is_aligned ? 1 : 0);
    const std::lock_guard lock(mutex_);
    if (const auto found = launches_.find(key); found != launches_.end()) return found->second;
    Launches launches{schedule_.plan(symbols, is_aligned)};
    if (unexpanded_) launches.product = LibraryProduct::of(*unexpanded_, symbols);
    if (const std::optional<LibraryProduct>& product = launches.product) {
      if (schedule_.host_numbers[product->a_buffer] || schedule_.host_numbers[product->b_buffer]) {
        launches.product.reset();
      } else if (product->out_buffer < 0) {
        const std::int64_t sums = schedule_.extent_of(schedule_.outer_axes).evaluate(symbols);
        launches.after_library = {{schedule_.finishing_pass(symbols, 1)},
                                  sums * size_of(schedule_.kernel.nodes[schedule_.product->sum].dtype)};
      }
    }
    if (launches_.size() >= kMostRemembered) launches_.clear();
    return launches_[key] = std::make_shared<const Launches>(std::move(launches));
  }

  PiraguaKernel* function_for(const Form& form) const {
    {
      const std::lock_guard lock(mutex_);
      for (const auto& [known, function] : functions_) {
        if (known == form) return function.get();
      }
    }
    require_room_for_arguments(device_, schedule_, form);
    // Unlocked, since the device may make this wait for a thread that is about to launch the same kernel.
    const Device::KernelHandle function = function_on(device_, schedule_.function(form, kFunctionName));
    const std::lock_guard lock(mutex_);
    functions_.emplace_back(form, function);
    return function.get();
  }

  void compile(const Plan& plan) const {
    for (const Pass& pass : plan.passes) function_for(pass.form);
  }

  void run(const Plan& plan, std::span<char* const> buffers, Symbols symbols, char* scratch,
           const FaultSink& faults) const {
    // Nothing may be written by a launch that then fails to compile its next pass.
    if (plan.passes.size() > 1) compile(plan);
    const auto& host_numbers = schedule_.host_numbers;
    std::vector<PiraguaArgument> arguments;
    arguments.reserve(host_numbers.size() + schedule_.symbol_count + 6);
    for (const Pass& pass : plan.passes) {
      arguments.clear();
      for (std::size_t i = 0; i < host_numbers.size(); ++i) {
        if (!host_numbers[i]) arguments.push_back(address_argument(buffers[i]));
      }
      if (pass.form.split_stage >= 0) arguments.push_back(address_argument(scratch));
      if (schedule_.has_checks) arguments.push_back(address_argument(faults.status));
      for (std::size_t i = 0; i < host_numbers.size(); ++i) {
        if (host_numbers[i]) arguments.push_back(value_argument(buffers[i], size_of(*host_numbers[i])));
      }
      // A narrow index is the first four bytes of its number.
      static_assert(std::endian::native == std::endian::little);
      const std::size_t index_bytes = pass.form.is_wide ? 8 : 4;
      for (int i = 0; i < schedule_.symbol_count; ++i) arguments.push_back(value_argument(&symbols[i], index_bytes));
      for (const std::int64_t* number : {&pass.first, &pass.team_bits, &pass.splits}) {
        arguments.push_back(value_argument(number, index_bytes));
      }
      if (schedule_.has_checks) arguments.push_back(value_argument(&faults.first_fault, 4));
      launch_groups(device_, function_for(pass.form), pass.groups, schedule_.target.group_size, arguments);
    }
  }

  Device& device_;
  const Schedule schedule_;
  /// A product that the device's library may take, with its conversions of halves still in sight.
  std::optional<Kernel> unexpanded_;
  mutable std::mutex mutex_;
  mutable std::map<Ints, std::shared_ptr<const Launches>> launches_;
  mutable std::vector<std::pair<Form, Device::KernelHandle>> functions_;
};

}  // namespace

std::unique_ptr<DeviceKernel> schedule_kernel(Device& device, const KernelRequest& request, const Target& target) {
  return std::make_unique<ScheduledKernel>(device, request, target);
}

std::vector<std::shared_ptr<const DeviceKernel>> compile_kernels(Device& device,
                                                                 std::span<const KernelRequest> requests) {
  constexpr std::size_t kMostIdle = 2048;
  static auto* const known = new cpu::CodeCache<const DeviceKernel>(kMostIdle);
  static std::mutex mutex;
  std::vector<std::shared_ptr<const DeviceKernel>> kernels;
  std::vector<const ScheduledKernel*> fresh;
  for (const KernelRequest& request : requests) {
    std::string description = device.name() + to_text(*request.kernel);
    for (std::size_t buffer = 0; buffer < request.on_host.size(); ++buffer) {
      if (request.on_host[buffer]) description += fmt::format(" b{}", buffer);
    }
    const std::lock_guard lock(mutex);
    if (kernels.emplace_back(known->find(description))) continue;
    const auto made = std::make_shared<const ScheduledKernel>(device, request, target_of(device));
    kernels.back() = known->add(description, made);
    fresh.push_back(made.get());
    // This calls no driver, since `function_on` still holds their functions.
    known->remove_surplus();
  }
  if (!fresh.empty()) run_each_in_parallel(fresh.size(), [&](std::size_t i) { fresh[i]->prepare_if_fixed(); });
  return kernels;
}

}  // namespace piragua::gpu
