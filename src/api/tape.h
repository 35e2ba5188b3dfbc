#pragma once

#include <map>

#include "api/callbacks.h"
#include "distributed/journal.h"
#include "exec/function.h"
#include "ops/collective.h"

namespace piragua {

class GradientMode {
 public:
  explicit GradientMode(bool records) { set_grad_enabled(records); }
  GradientMode(const GradientMode&) = delete;
  GradientMode& operator=(const GradientMode&) = delete;
  ~GradientMode() { set_grad_enabled(previous_); }

 private:
  bool previous_ = is_grad_enabled();
};

/// A function that eager mode can run and differentiate: one op, a trace, or the backward pass of such a function.
class EagerFunction : public std::enable_shared_from_this<EagerFunction> {
 public:
  /// A trace may hold loops, so what its backward pass reads can depend on the data. It saves all its inputs, and the
  /// results in this range. Its caller sees to it that no input overlaps one that it overwrites.
  struct Trace {
    std::size_t first_saved, end_of_saved;
  };

  EagerFunction(std::string name, Program program, Function::Options options, bool is_backward = false,
                std::optional<Trace> trace = std::nullopt)
      : name_(std::move(name)),
        function_(std::move(program), std::move(options)),
        is_backward_(is_backward),
        exchanges_(holds_collective(function_.program().block())),
        trace_(trace) {}

  /// Runs it, and records it if gradients are on and an input needs one. Appends the results that update no input.
  /// `target` is where it runs if no input is on a device. A backward pass gets what its forward pass `received`.
  void call(std::span<const Tensor> inputs, Tensors& results, Device* target = nullptr,
            const distributed::Received* received = nullptr);

  /// Takes this function's inputs, its results, and a cotangent for each result that `arrives`; gives the gradient of
  /// each input that is `wanted`. `selection` has a '0' or '1' for each of the inputs and then each of the results.
  /// The results only spare it computing them again: higher derivatives flow through the inputs.
  EagerFunction& backward_for(const std::string& selection);

  Function& function() { return function_; }
  const std::string& name() const { return name_; }

 private:
  struct Recording {
    std::shared_ptr<TapeNode> node;
    /// The fullest backward pass, which tells what must be saved; no code is generated for it yet.
    std::shared_ptr<const BoundFunction> backward;
    std::string selection;
  };
  void call_expecting(const Outcomes& outcomes, std::span<const Tensor> inputs, Tensors& results, Device* target);
  /// Makes the node and its edges; none if no gradient can reach an input.
  Recording record(std::span<const Tensor> inputs, const BoundFunction& bound, std::uint64_t needed);
  /// Binds the backward pass, and saves the inputs that it reads.
  void save_inputs(Recording& recording, Inputs arrays, const std::vector<Array>& results);
  bool overwrites(std::size_t input) const;
  bool recalls(std::size_t result) const {
    return !trace_ || (result >= trace_->first_saved && result < trace_->end_of_saved);
  }

  std::string name_;
  Function function_;
  bool is_backward_, exchanges_;
  std::optional<Trace> trace_;
  std::map<std::string, std::shared_ptr<EagerFunction>> backwards_;
};

/// Where a gradient goes: to a node's result, to a leaf, or nowhere.
struct Edge {
  std::shared_ptr<TapeNode> node;
  int result_index = 0;
  Tensor leaf;
  /// The tensor was updated through another view, which its own history does not show.
  bool is_stale = false;

  explicit operator bool() const { return node || leaf; }
};

Edge edge_to(const Tensor& tensor);

/// One recorded call.
struct TapeNode {
  struct Saved {
    /// It has a buffer only if backward reads it.
    Array array;
    std::uint32_t version = 0;
    Edge edge;
    /// Stands in for the buffer, if a packer took that.
    std::function<Tensor()> unpack;
    /// Where a result of a custom function was.
    Device* device = nullptr;
  };
  struct Custom {
    std::string name;
    CustomBackward backward;
  };

  TapeNode() = default;
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;
  ~TapeNode();

  const std::string& name() const { return custom ? custom->name : function->name(); }

  /// One of these two is set.
  std::shared_ptr<EagerFunction> function;
  std::unique_ptr<Custom> custom;
  /// The inputs, and then the results.
  std::vector<Saved> saved;
  std::size_t input_count = 0;
  /// Where the function ran.
  Device* device = nullptr;
  /// What the call's collectives gave, if it has any.
  std::shared_ptr<const distributed::Received> received;
  /// Later calls have higher numbers.
  std::uint64_t sequence = 0;
  /// A backward pass has let go of buffers that another would need.
  bool is_spent = false;
  struct Retained {
    std::weak_ptr<TensorData> tensor;
    /// As in Paddle, its `grad` shows only the hooks that were there before; this is the key after theirs.
    std::uint64_t later_hooks = 0;
  };
  std::vector<Retained> retained;
  /// By result; it ends after the last that has any.
  std::vector<std::shared_ptr<GradientHooks>> hooks;
};

}  // namespace piragua
