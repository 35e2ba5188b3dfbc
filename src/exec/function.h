#pragma once

#include <memory>
#include <unordered_map>

#include "base/hash.h"
#include "exec/executable.h"
#include "passes/pipeline.h"

namespace piragua {

class DeviceProgram;
struct DeviceBinding;

/// A function's executable for one exact set of input types.
class BoundFunction {
 public:
  BoundFunction(std::shared_ptr<Executable> executable, Ints symbols, Device* device,
                std::shared_ptr<DeviceProgram> device_program);

  const Executable& executable() const { return *executable_; }
  /// Where it runs, and where its results are, but for those that overwrite a number on the host.
  Device* device() const { return device_; }
  /// Without buffers.
  const std::vector<Array>& result_layouts() const { return layouts_; }
  /// Roughly the bytes that a call touches.
  std::int64_t footprint() const { return footprint_; }

  /// `results` comes in as `result_layouts`. The first call generates whatever machine code is missing.
  void run(Inputs inputs, std::span<Array> results, std::span<Container> containers = {}) const;

 private:
  std::shared_ptr<Executable> executable_;
  std::vector<Array> layouts_;
  std::int64_t footprint_ = 0;
  mutable std::atomic<bool> is_ready_{false};
  mutable Executable::Binding binding_;
  Device* device_;
  std::shared_ptr<DeviceProgram> device_program_;
  mutable std::shared_ptr<const DeviceBinding> device_binding_;
};

/// Updates the outcomes to bind with, after a run has stopped.
void learn_from(const Misprediction& wrong, Outcomes& outcomes);

/// A pure program, compiled for whatever inputs it meets. Eager ops and static programs both run as one of these.
class Function {
 public:
  struct Options {
    ExecutionMode mode = ExecutionMode::kFused;
    /// Whether the sizes that the arguments declare are compiled in, where the inputs agree. All others are symbols.
    bool trusts_declared_sizes = false;
    /// The arguments, if any, that are 0-d int64 tensors whose value serves as a size.
    std::vector<bool> is_size;
    /// One for each result.
    std::vector<ResultPolicy> results;
  };

  Function(Program program, Options options) : program_(std::move(program)), options_(std::move(options)) {}

  const Program& program() const { return program_; }
  const Options& options() const { return options_; }
  bool is_size(std::size_t argument) const { return argument < options_.is_size.size() && options_.is_size[argument]; }

  /// Runs the passes, unless an executable's guards already accept these inputs. Only sizes need to have elements.
  /// It is for the device of the inputs, or for `target` if none is on a device. Beside a device, an input on the host
  /// may only be a single number; anything else raises ValueError.
  std::shared_ptr<const BoundFunction> bind(Inputs inputs, const Outcomes& outcomes = {}, Device* target = nullptr);
  struct Results {
    /// Both have an entry for each result.
    std::vector<Array> tensors;
    std::vector<Container> containers;
  };
  /// Binds and runs, and does so again if what the compiler guessed turns out wrong.
  Results run(Inputs inputs, Device* target = nullptr);
  /// Runs the passes in any case, and keeps nothing.
  void show_stages(Inputs inputs, const StageObserver& observe, Device* target = nullptr) const;

 private:
  /// Inputs, split into what an executable is compiled for and the numbers that it is passed.
  struct Description {
    Ints pattern, symbols;
  };
  struct Variant {
    Ints pattern;
    Outcomes outcomes;
    std::vector<Guard> guards;
    std::shared_ptr<Executable> executable;
    std::shared_ptr<DeviceProgram> device_program;
  };

  Description describe(Inputs inputs, Device* device, Types* types = nullptr,
                       std::vector<InputLayout>* layouts = nullptr) const;
  Variant compile(Inputs inputs, Device* device, const Outcomes& outcomes, const StageObserver& observe) const;

  Program program_;
  Options options_;
  std::vector<Variant> variants_;
  std::unordered_map<Ints, std::shared_ptr<const BoundFunction>, WordsHash> bound_;
  Ints signature_;
};

}  // namespace piragua
