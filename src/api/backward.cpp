// Walks the eager tape from outputs to inputs.
#include <algorithm>
#include <map>
#include <set>

#include "api/eager.h"
#include "api/gradient_exchange.h"
#include "api/tape.h"

namespace piragua {
namespace {

/// Identifies a tensor on the tape: a leaf, or a node's result.
using Position = std::pair<const void*, int>;

Position position_of(const Edge& edge) {
  return edge.node ? Position(edge.node.get(), edge.result_index) : Position(edge.leaf.get(), -1);
}

Device* device_of(const Edge& edge) {
  if (!edge.node) return edge.leaf->array.device();
  const TapeNode& node = *edge.node;
  return node.custom ? node.saved[node.input_count + edge.result_index].device : node.device;
}

std::set<Position> positions_of(const Tensors& tensors) {
  std::set<Position> positions;
  for (const Tensor& tensor : tensors) {
    if (!tensor->stop_gradient) positions.insert(position_of({tensor->node, tensor->result_index, tensor}));
  }
  return positions;
}

/// A gradient that the user may change in place without changing any other tensor.
Tensor with_own_storage(Tensor gradient) {
  Dims order;
  const bool is_alone =
      gradient.use_count() == 1 && !gradient->array.buffer.is_shared() && gradient->array.dense_order(order);
  return is_alone ? gradient : run_op("assign", {gradient});
}

std::string describe(const Array& array) { return fmt::format("{}{}", array.dtype, to_string(to_shape(array.shape))); }

/// What the user's code gave for a tensor like `model`, in the dtype of that.
Tensor conformed(const Tensor& given, const Array& model, const std::string& source) {
  require(given->array.shape == model.shape, "{} gave {} for a tensor of {}", source, describe(given->array),
          describe(model));
  return with_dtype(given, model.dtype);
}

/// Those whose keys are from `first` up to `end`.
void run_hooks(const GradientHooks* hooks, Tensor& gradient, std::uint64_t first = 0, std::uint64_t end = UINT64_MAX) {
  if (!hooks || first >= end) return;
  // A hook may remove itself, and may change its argument in place.
  const GradientHooks present(hooks->lower_bound(first), hooks->lower_bound(end));
  for (const auto& [key, hook] : present) {
    gradient = with_own_storage(std::move(gradient));
    const Tensor given = hook(gradient);
    if (given) gradient = transfer(conformed(given, gradient->array, "a gradient hook"), gradient->array.device());
  }
}

class BackwardPass {
 public:
  /// With `inputs`, only what leads to them is computed.
  BackwardPass(const Tensors* inputs, const Tensors& blocked, bool retain_graph)
      : fills_leaves_(inputs == nullptr), retain_graph_(retain_graph), blocked_(positions_of(blocked)) {
    if (inputs) requested_ = positions_of(*inputs);
  }

  void run(const Tensors& outputs, const Tensors& cotangents) {
    require(outputs.size() == cotangents.size(), "there are {} outputs but {} gradients for them", outputs.size(),
            cotangents.size());
    std::vector<Edge> roots;
    for (const Tensor& output : outputs) roots.push_back(edge_to(output));
    const std::vector<std::shared_ptr<TapeNode>> nodes = useful_nodes(roots);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_wanted(roots[i])) send(roots[i], first_gradient(outputs[i]->array, cotangents[i]));
    }
    EarlyBuckets buckets(fills_leaves_, nodes, roots);
    for (int node = static_cast<int>(nodes.size()); node-- > 0;) {
      poll_for_interrupt();
      pull_back(nodes[node]);
      if (buckets) buckets.start_ready(node, [&](const Tensor& leaf) { return gradients_[{leaf.get(), -1}]; });
    }
    for (const Tensor& leaf : hooked_leaves_) run_hooks(leaf->hooks.get(), gradients_[{leaf.get(), -1}]);
    // Only now, so that a pass that fails leaves every `grad` as it was.
    for (auto& [tensor, gradient] : finished_) {
      if (!gradient) gradient = std::move(gradients_[{tensor.get(), -1}]);
      gradient = tensor->grad ? run_op("add", {tensor->grad, gradient}) : with_own_storage(std::move(gradient));
    }
    for (auto& [tensor, gradient] : finished_) {
      // Whoever holds the old `grad` sees the sum.
      if (tensor->grad) {
        tensor->grad->array = gradient->array;
      } else {
        tensor->grad = std::move(gradient);
      }
    }
  }

  Tensor gradient_of(const Tensor& input) {
    const auto found = gradients_.find(position_of({input->node, input->result_index, input}));
    return found == gradients_.end() || input->stop_gradient ? nullptr : with_own_storage(found->second);
  }

 private:
  static Tensor first_gradient(const Array& output, const Tensor& given) {
    if (!given) return make_tensor(Array::filled(1, output.dtype, output.shape, output.device()));
    require(given->array.shape == output.shape && given->array.dtype == output.dtype,
            "a gradient of {} was given for an output of {}", describe(given->array), describe(output));
    return given;
  }

  bool is_wanted(const Edge& edge) const {
    if (!edge || blocked_.contains(position_of(edge))) return false;
    if (fills_leaves_) return edge.node || !edge.leaf->stop_gradient;
    return requested_.contains(position_of(edge)) || useful_.contains(edge.node.get());
  }

  /// In the order in which they were recorded.
  std::vector<std::shared_ptr<TapeNode>> useful_nodes(const std::vector<Edge>& roots) {
    std::vector<std::shared_ptr<TapeNode>> nodes;
    std::set<const TapeNode*> seen;
    const auto visit = [&](const Edge& edge) {
      if (edge.node && seen.insert(edge.node.get()).second) nodes.push_back(edge.node);
    };
    std::for_each(roots.begin(), roots.end(), visit);
    for (std::size_t next = 0; next < nodes.size();) {
      const TapeNode& node = *nodes[next++];
      for (const TapeNode::Saved& saved : node.saved) visit(saved.edge);
    }
    std::sort(nodes.begin(), nodes.end(), [](const auto& a, const auto& b) { return a->sequence < b->sequence; });
    for (std::size_t i = 0; !fills_leaves_ && i < nodes.size(); ++i) {
      const std::vector<TapeNode::Saved>& saved = nodes[i]->saved;
      if (std::any_of(saved.begin(), saved.end(), [&](const TapeNode::Saved& each) { return is_wanted(each.edge); })) {
        useful_.insert(nodes[i].get());
      }
    }
    return nodes;
  }

  void send(const Edge& edge, Tensor gradient) {
    if (edge.is_stale) {
      fail(ErrorKind::kRuntime,
           "a tensor was changed in place through another view of its storage, so its gradient would be wrong; index "
           "it in one step, or clone it first");
    }
    if (Device* device = device_of(edge); gradient->array.device() != device) gradient = transfer(gradient, device);
    Tensor& total = gradients_[position_of(edge)];
    if (!total && edge.leaf && fills_leaves_) finished_.emplace_back(edge.leaf, nullptr);
    if (!total && edge.leaf && edge.leaf->hooks) hooked_leaves_.push_back(edge.leaf);
    total = total ? run_op("add", {total, gradient}) : std::move(gradient);
  }

  static Tensor restored(const TapeNode& node, const TapeNode::Saved& saved) {
    if (saved.array.buffer && saved.array.buffer.version() != saved.version) {
      fail(ErrorKind::kRuntime, "a tensor that the gradient of {} needs was changed in place afterwards", node.name());
    }
    Tensor tensor =
        make_tensor(saved.unpack ? conformed(saved.unpack(), saved.array, "unpack_hook")->array : saved.array);
    if (!saved.edge || !is_grad_enabled()) return tensor;
    tensor->stop_gradient = false;
    tensor->node = saved.edge.node;
    tensor->result_index = saved.edge.result_index;
    tensor->stands_for = saved.edge.leaf;
    return tensor;
  }

  /// Runs the hooks on a result's whole gradient, and notes it for the tensors that retain it.
  void finish(const TapeNode& node, int result, Tensor& gradient) {
    const GradientHooks* hooks = result < std::ssize(node.hooks) ? node.hooks[result].get() : nullptr;
    std::uint64_t next_hook = 0;
    // A hook may add to the list.
    const std::vector<TapeNode::Retained> present = node.retained;
    for (const TapeNode::Retained& retained : present) {
      const Tensor tensor = retained.tensor.lock();
      if (!fills_leaves_ || !tensor || tensor->node.get() != &node || tensor->result_index != result) continue;
      run_hooks(hooks, gradient, next_hook, retained.later_hooks);
      next_hook = std::max(next_hook, retained.later_hooks);
      finished_.emplace_back(tensor, gradient);
    }
    run_hooks(hooks, gradient, next_hook);
  }

  void pull_back_custom(const std::shared_ptr<TapeNode>& node, const std::string& selection, const Tensors& arriving) {
    Tensors cotangents, histories;
    auto next = arriving.begin();
    for (std::size_t i = node->input_count; i < node->saved.size(); ++i) {
      cotangents.push_back(selection[i] == '1' ? with_own_storage(*next++) : nullptr);
      const Edge edge{node, static_cast<int>(i - node->input_count)};
      histories.push_back(restored(*node, {node->saved[i].array, 0, edge}));
    }
    const Tensors gradients = node->custom->backward(cotangents, histories);
    ensure(gradients.size() == node->input_count, "a custom backward function gave the wrong number of gradients");
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (selection[i] == '0' || !gradients[i]) continue;
      const Tensor gradient = conformed(gradients[i], node->saved[i].array, node->name() + ".backward");
      send(node->saved[i].edge, is_grad_enabled() ? gradient : make_tensor(gradient->array));
    }
  }

  void pull_back(const std::shared_ptr<TapeNode>& owner) {
    TapeNode& node = *owner;
    std::string selection(node.saved.size(), '0');
    Tensors arriving;
    for (std::size_t i = node.input_count; i < node.saved.size(); ++i) {
      const auto found = gradients_.find({&node, static_cast<int>(i - node.input_count)});
      if (found == gradients_.end()) continue;
      selection[i] = '1';
      finish(node, found->first.second, found->second);
      arriving.push_back(found->second);
      if (!requested_.contains(found->first)) gradients_.erase(found);
    }
    std::vector<const Edge*> edges;
    for (std::size_t i = 0; i < node.input_count; ++i) {
      if (!is_wanted(node.saved[i].edge)) continue;
      selection[i] = '1';
      edges.push_back(&node.saved[i].edge);
    }
    if (arriving.empty() || edges.empty()) return;
    if (node.custom) return pull_back_custom(owner, selection, arriving);
    if (node.is_spent) {
      fail(ErrorKind::kSystem,
           "backward has already run through {} and freed what it saved; pass retain_graph=True the first time",
           node.name());
    }

    Tensors arguments, gradients;
    arguments.reserve(node.saved.size() + arriving.size());
    for (const TapeNode::Saved& saved : node.saved) arguments.push_back(restored(node, saved));
    arguments.insert(arguments.end(), arriving.begin(), arriving.end());
    node.function->backward_for(selection).call(arguments, gradients, node.device, node.received.get());
    for (std::size_t i = 0; i < edges.size(); ++i) send(*edges[i], std::move(gradients[i]));
    if (!retain_graph_ && node.received) node.is_spent |= static_cast<bool>(std::exchange(node.received, nullptr));
    for (std::size_t i = 0; !retain_graph_ && i < node.saved.size(); ++i) {
      if (node.function->function().is_size(i)) continue;
      node.is_spent |= static_cast<bool>(std::exchange(node.saved[i].array.buffer, {}));
      node.is_spent |= static_cast<bool>(std::exchange(node.saved[i].unpack, nullptr));
    }
  }

  bool fills_leaves_, retain_graph_;
  std::set<Position> requested_, blocked_;
  std::set<const TapeNode*> useful_;
  std::map<Position, Tensor> gradients_;
  /// The tensors whose `grad` is to be filled; a leaf's gradient is still in `gradients_`.
  std::vector<std::pair<Tensor, Tensor>> finished_;
  Tensors hooked_leaves_;
};

}  // namespace

void backward(const Tensors& outputs, const Tensors& cotangents, bool retain_graph) {
  const GradientMode mode(false);
  BackwardPass(nullptr, {}, retain_graph).run(outputs, cotangents);
}

Tensors grad(const Tensors& outputs, const Tensors& cotangents, const Tensors& inputs, const Tensors& blocked,
             bool retain_graph, bool create_graph) {
  const GradientMode mode(create_graph);
  BackwardPass pass(&inputs, blocked, retain_graph);
  pass.run(outputs, cotangents);
  Tensors gradients;
  for (const Tensor& input : inputs) gradients.push_back(pass.gradient_of(input));
  return gradients;
}

void retain_grad(const Tensor& tensor) {
  if (!tensor->node) return;
  for (const TapeNode::Retained& other : tensor->node->retained) {
    if (other.tensor.lock() == tensor) return;
  }
  const std::shared_ptr<GradientHooks> hooks = hooks_of(tensor);
  tensor->node->retained.push_back({tensor, hooks->empty() ? 0 : hooks->rbegin()->first + 1});
}

}  // namespace piragua
