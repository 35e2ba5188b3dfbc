#include "api/gradient_exchange.h"

#include <algorithm>
#include <unordered_map>

#include "api/eager.h"
#include "api/traced_function.h"

namespace piragua {
namespace {

/// A custom backward function or a hook may run a pass of its own.
thread_local int backward_passes_running = 0;

/// The front end's own lock guards it, as it does the tensors.
std::vector<std::weak_ptr<GradientExchange>>& expecting_exchanges() {
  static auto* const exchanges = new std::vector<std::weak_ptr<GradientExchange>>;
  return *exchanges;
}

/// A row-major view of a bucket's data.
Array part_of_bucket(const Buffer& data, DType dtype, std::int64_t offset, const Dims& shape) {
  Array part{data, offset, dtype, shape, shape};
  for (std::int64_t axis = shape.size() - 1, stride = 1; axis >= 0; --axis) {
    part.strides[static_cast<int>(axis)] = stride;
    stride *= shape[static_cast<int>(axis)];
  }
  return part;
}

Dims one_axis(std::int64_t length) { return {std::array{length}}; }

}  // namespace

GradientExchange::GradientExchange(Tensors parameters, int group, std::int64_t bucket_bytes,
                                   std::int64_t last_bucket_bytes)
    : parameters_(std::move(parameters)),
      group_(distributed::group_of(group)),
      bucket_bytes_(bucket_bytes),
      last_bucket_bytes_(last_bucket_bytes) {
  expect(false);
}

void GradientExchange::expect(bool expects) {
  std::erase_if(expecting_exchanges(),
                [&](const auto& other) { return other.expired() || other.lock().get() == this; });
  if (expects) expecting_exchanges().push_back(weak_from_this());
  if (!started_.empty()) return;
  // Parameters may have been cast since the last step.
  Types types;
  for (const Tensor& each : parameters_) types.push_back({each->array.dtype, {each->array.numel()}});
  buckets_ = distributed::cut_buckets(types, bucket_bytes_, last_bucket_bytes_);
}

void GradientExchange::start_next(const std::function<Tensor(const Tensor&)>& arrived) {
  const distributed::Bucket& bucket = buckets_[started_.size()];
  std::vector<Ints> shapes;
  for (int i = bucket.first; i < bucket.end; ++i) {
    shapes.emplace_back(parameters_[i]->array.shape.begin(), parameters_[i]->array.shape.end());
  }
  distributed::Exchange exchange = distributed::sum_of_bucket(bucket, shapes);
  Buffer data(exchange.bytes, parameters_[bucket.first]->array.device());
  const Array flags = Array::empty(bucket.dtype, one_axis(bucket.end - bucket.first));
  const std::int64_t width = size_of(bucket.dtype);
  std::int64_t offset = 0;
  for (int i = bucket.first; i < bucket.end; ++i) {
    const Tensor &parameter = parameters_[i], &earlier = parameter->grad;
    Tensor total = arrived ? arrived(parameter) : nullptr;
    if (earlier && !(total && is_cleared(earlier->array))) total = total ? run_op("add", {earlier, total}) : earlier;
    const Array part = part_of_bucket(data, bucket.dtype, offset, parameter->array.shape);
    if (total) {
      require(total->array.shape == part.shape, "the gradient of parameter {} does not have its shape", i);
      part.copy_from(with_dtype(total, bucket.dtype)->array);
    } else {
      zero_bytes({part.address(), part.device()}, part.numel() * width);
    }
    Scalar(total ? 1 : 0).store(bucket.dtype, flags.data() + (i - bucket.first) * width);
    offset += part.numel();
  }
  part_of_bucket(data, bucket.dtype, offset, flags.shape).copy_from(flags);
  started_.emplace_back(group_, std::move(exchange), std::move(data), static_cast<bool>(arrived));
}

void GradientExchange::deliver(const distributed::Bucket& bucket, Buffer sums) {
  const std::int64_t count = bucket.end - bucket.first;
  std::int64_t length = 0;
  bool lacks_any = false;
  for (int i = bucket.first; i < bucket.end; ++i) {
    length += parameters_[i]->array.numel();
    lacks_any |= !parameters_[i]->grad;
  }
  const Array holders = lacks_any ? part_of_bucket(sums, bucket.dtype, length, one_axis(count)).on_host() : Array();
  const Array totals = part_of_bucket(sums, bucket.dtype, 0, one_axis(length));
  const Array means = run_op("divide", {make_tensor(totals.on(parameters_[bucket.first]->array.device())),
                                        make_tensor(Array::of(group_.size(), bucket.dtype))})
                          ->array;
  std::int64_t offset = 0;
  for (int i = bucket.first; i < bucket.end; offset += parameters_[i++]->array.numel()) {
    TensorData& parameter = *parameters_[i];
    const std::int64_t flag = std::int64_t{i - bucket.first} * size_of(bucket.dtype);
    if (!parameter.grad && !Scalar::load(bucket.dtype, holders.data() + flag).truth()) continue;
    const Tensor mean = make_tensor(part_of_bucket(means.buffer, bucket.dtype, offset, parameter.array.shape));
    const DType dtype = (parameter.grad ? parameter.grad->array : parameter.array).dtype;
    Array own = with_dtype(mean, dtype)->array.on(parameter.array.device());
    if (parameter.grad) {
      parameter.grad->array = std::move(own);
    } else {
      parameter.grad = make_tensor(std::move(own));
    }
  }
}

Ints GradientExchange::finish(void (*unlocked)(const std::function<void()>&)) {
  const GradientMode mode(false);
  expect(false);
  was_reached_ = false;
  while (started_.size() < buckets_.size()) start_next(nullptr);
  std::vector<Buffer> sums;
  std::deque<distributed::PendingSum> started;
  started.swap(started_);
  unlocked([&] {
    for (distributed::PendingSum& sum : started) sums.push_back(sum.finish());
  });
  Ints lacking;
  for (int i = 0; i < std::ssize(parameters_); ++i) {
    if (!parameters_[i]->grad) lacking.push_back(i);
  }
  for (std::size_t i = 0; i < sums.size(); ++i) deliver(buckets_[i], std::move(sums[i]));
  return lacking;
}

EarlyBuckets::EarlyBuckets(bool fills_leaves, const std::vector<std::shared_ptr<TapeNode>>& nodes,
                           const std::vector<Edge>& roots) {
  std::unordered_map<const TensorData*, int> last_nodes;
  // A custom function may run a pass of its own that reaches any parameter.
  int last_custom = static_cast<int>(nodes.size());
  if (fills_leaves && !expecting_exchanges().empty()) {
    for (const Edge& root : roots) last_nodes[root.leaf.get()] = last_custom;
    for (int node = last_custom - 1; node >= 0; --node) {
      if (nodes[node]->custom) last_custom = node;
      for (const TapeNode::Saved& saved : nodes[node]->saved) last_nodes[saved.edge.leaf.get()] = node;
    }
  }
  for (std::size_t at = 0; !last_nodes.empty() && at < expecting_exchanges().size(); ++at) {
    Plan plan{expecting_exchanges()[at].lock()};
    if (!plan.exchange) continue;
    bool is_reached = false;
    for (const distributed::Bucket& bucket : plan.exchange->buckets_) {
      const bool is_started = plan.last_nodes.size() < plan.exchange->started_.size();
      int& last = plan.last_nodes.emplace_back(last_custom);
      for (int i = bucket.first; i < bucket.end; ++i) {
        const Tensor& parameter = plan.exchange->parameters_[i];
        const auto found = last_nodes.find(parameter.get());
        if (found == last_nodes.end()) continue;
        if (is_started) {
          fail(ErrorKind::kRuntime,
               "backward reaches a parameter whose gradient is already being exchanged: an earlier pass has failed, or "
               "a hook runs a pass of its own");
        }
        is_reached = true;
        // A parameter's hooks run when the pass ends.
        last = std::min(last, parameter->hooks && !parameter->hooks->empty() ? -1 : found->second);
      }
    }
    plan.exchange->was_reached_ |= is_reached;
    if (is_reached && backward_passes_running == 0) plans_.push_back(std::move(plan));
  }
  ++backward_passes_running;
}

EarlyBuckets::~EarlyBuckets() { --backward_passes_running; }

void EarlyBuckets::start_ready(int node, const std::function<Tensor(const Tensor&)>& arrived) {
  for (const auto& [exchange, last_nodes] : plans_) {
    const std::deque<distributed::PendingSum>& started = exchange->started_;
    while (node > 0 && started.size() < last_nodes.size() && last_nodes[started.size()] >= node) {
      exchange->start_next(arrived);
    }
  }
}

}  // namespace piragua
