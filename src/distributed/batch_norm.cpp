// Batch normalisation over the batches of all the ranks of a group, which may differ in size.
#include "distributed/vocabulary.h"
#include "ops/spatial.h"

namespace piragua {
namespace {

/// They keep the reduced axes, with size 1.
struct GroupMoments {
  Value count, mean, variance;
};

/// One exchange is enough: each rank sends its count, its mean and its squared deviations from that mean. Unlike sums
/// of squares, these lose nothing when the mean is far larger than the spread.
GroupMoments moments_over_group(Value x, const Ints& axes, int group) {
  const Value own_count = size_value(count_along(x.shape(), axes), x.dtype());
  const Value own_mean = sum(x, axes, true) / maximum(own_count, 1), deviation = x - own_mean;
  Values sent{broadcast_to(own_count, own_mean.shape()), own_mean, sum(deviation * deviation, axes, true)};
  for (Value& part : sent) part = insert_axis(part, 0);
  const Value received = distributed::all_gather(concatenate(sent, 0), group);

  const auto part = [&](int index) { return slice_axis(received, 1, index, 1); };
  const Ints ranks{0, 1};
  const Value counts = detach(part(0)), count = sum(counts, ranks), divisor = maximum(count, 1);
  const Value center = sum(counts * part(1), ranks) / divisor, offset = part(1) - center;
  return {count, center, sum(part(2) + counts * offset * offset, ranks) / divisor};
}

Results sync_batch_norm(const Call& op) {
  const Value x = to_compute_dtype(require_float(op[0]));
  require_least_rank(x, 2, "x");
  Ints axes = all_axes(x.rank());
  axes.erase(axes.begin() + (has_channels_last(op) ? x.rank() - 1 : 1));
  const Shape kept = collapse_axes(x.shape(), axes);
  const auto per_channel = [&](std::string_view name) {
    require_equal(op.tensor(name).numel(), product(kept), fmt::format("'{}' has the wrong number of elements", name));
    return cast(reshape(op.tensor(name), kept), x.dtype());
  };

  const bool is_test = op.flag("is_test");
  const GroupMoments running{{}, detach(per_channel("mean")), detach(per_channel("variance"))};
  const GroupMoments used = is_test ? running : moments_over_group(x, axes, static_cast<int>(op.integer("group")));
  const Value factor = rsqrt(used.variance + op.number("epsilon")) * per_channel("scale");
  const Value y = (x - used.mean) * factor + per_channel("bias");

  const auto updated = [&](std::string_view name, Value old, Value current) {
    const Value stored = op.tensor(name);
    if (is_test) return stored;
    const double momentum = op.number("momentum");
    const Value blended = where(used.count > 0, old * momentum + detach(current) * (1 - momentum), old);
    return cast(reshape(blended, stored.shape()), stored.dtype());
  };
  return {cast(y, op[0].dtype()), updated("mean", running.mean, used.mean),
          updated("variance", running.variance, used.variance)};
}

const OpFamily kFamily({
    {.name = "sync_batch_norm",
     .signature = "Tensor x, Tensor! mean, Tensor! variance, Tensor scale, Tensor bias, bool is_test = false, "
                  R"(float momentum = 0.9, float epsilon = 1e-5, str data_format = "NCHW", int group = 0)",
     .traits = kEffect | kKeepsHalves | kHasTestMode,
     .decompose = sync_batch_norm},
});

}  // namespace
}  // namespace piragua
