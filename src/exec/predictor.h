#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "exec/executor.h"
#include "formats/model_files.h"

namespace piragua {

/// Runs a saved model at any input size. Threads may run one predictor at once, unless the model updates a saved
/// tensor; each then needs a clone.
class Predictor {
 public:
  /// An input or an output, as the model declares it.
  struct Port {
    std::string name;
    DType dtype = DType::kFloat32;
    /// -1 is unknown.
    std::vector<std::int64_t> dims;
  };

  /// From a folder, a prefix or either file.
  static Predictor load(const std::filesystem::path& path, ExecutionMode mode = ExecutionMode::kFused,
                        Device* device = nullptr);
  static Predictor load(const saved::ModelPaths& paths, ExecutionMode mode = ExecutionMode::kFused,
                        Device* device = nullptr);
  explicit Predictor(saved::Model model, ExecutionMode mode = ExecutionMode::kFused, Device* device = nullptr);
  Predictor(Predictor&&) = default;
  Predictor& operator=(Predictor&&) = default;

  /// Shares the compiled code, and the weights that the model only reads.
  Predictor clone() const;

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  /// The ops of the saved graph and of its regions, by Paddle's full names.
  const std::map<std::string, std::int64_t>& op_counts() const;
  /// The model in our ops, before any pass.
  const Program& program() const;
  const Scope& weights() const { return scope_; }

  /// Takes every input, in its declared dtype. Gives one array for each output, on the host; a tensor array is stacked.
  std::vector<Array> run(const Feeds& feeds);
  /// Compiles for these feeds without running, and reports the text after each stage.
  void show_stages(const Feeds& feeds, const StageObserver& observe) const;

 private:
  struct Shared;
  Predictor(const Predictor&) = default;
  void own_state();
  void check_feeds(const Feeds& feeds) const;

  std::shared_ptr<Shared> shared_;
  Scope scope_;
};

}  // namespace piragua
