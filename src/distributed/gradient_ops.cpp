// The mean of gradients over a group, as an op. Each bucket has an op that starts it, which `place_collectives` moves
// up into the backward pass, and one that waits for it.
#include <algorithm>

#include "distributed/buckets.h"
#include "distributed/journal.h"
#include "ops/host_call.h"
#include "ops/vocabulary.h"

namespace piragua::distributed {
namespace {

Value presence_flags(const Ints& present, const Bucket& bucket) {
  Shape flags;
  for (int i = bucket.first; i < bucket.end; ++i) flags.emplace_back(present.empty() || present[i] != 0 ? 1 : 0);
  const bool has_all = std::ranges::all_of(flags, [](const Size& flag) { return flag.is(1); });
  return has_all ? constant(1, bucket.dtype, {std::ssize(flags)}) : cast(sizes_value(flags), bucket.dtype);
}

Results mean_gradients(const Call& op) {
  const Values gradients = op.tensors("gradients");
  const Ints present = op.ints("present");
  require(!gradients.empty(), "there are no gradients");
  require(present.empty() || present.size() == gradients.size(), "there are {} gradients but {} flags for them",
          gradients.size(), present.size());
  const std::int64_t handle = op.integer("group");
  const int ranks = group_of(handle).size();
  const std::vector<Bucket> buckets =
      cut_buckets(types_of(gradients), op.integer("bucket_bytes"), op.integer("last_bucket_bytes"));

  Shape lengths;
  for (const Bucket& bucket : buckets) {
    Values parts;
    for (int i = bucket.first; i < bucket.end; ++i) parts.push_back(cast(gradients[i], bucket.dtype));
    parts.push_back(presence_flags(present, bucket));
    Size& length = lengths.emplace_back();
    for (const Value part : parts) length = length + part.numel();
    emit_all("prim.start_bucket", {parts, handle, bucket.first});
  }
  Values sums;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    sums.push_back(emit("prim.finish_bucket", {Shape{lengths[i]}, buckets[i].dtype}));
  }

  Values results, holders;
  for (std::size_t at = buckets.size(); at-- > 0;) {
    const Bucket& bucket = buckets[at];
    Size offset;
    for (int i = bucket.first; i < bucket.end; ++i) {
      const Value total = reshape(slice_axis(sums[at], 0, offset, gradients[i].numel()), gradients[i].shape());
      results.push_back(cast(total / ranks, gradients[i].dtype()));
      offset = offset + gradients[i].numel();
    }
    holders.push_back(cast(slice_axis(sums[at], 0, offset, bucket.end - bucket.first), DType::kFloat32));
  }
  results.push_back(concatenate(holders, 0));
  return results;
}

void start_bucket(HostCall& call) {
  Journal::current().start_bucket([&] {
    const std::span<const HostValue> gradients = call.operands.first(call.operands.size() - 1);
    std::vector<Ints> shapes;
    for (const HostValue& gradient : gradients) {
      Ints& shape = shapes.emplace_back();
      for (const Size& size : gradient.type->shape) shape.push_back(size.evaluate(call.symbols));
    }
    const auto first = static_cast<int>(call.op.integer("first"));
    Exchange exchange =
        sum_of_bucket({first, first + static_cast<int>(gradients.size()), gradients[0].type->dtype}, shapes);
    Device* const device = gradients[0].device;
    Buffer data(exchange.bytes, device);
    std::int64_t offset = 0;
    for (const HostValue& part : call.operands) {
      copy_bytes({data.data() + offset, device}, {part.data, part.device}, part.bytes);
      offset += part.bytes;
    }
    return std::make_unique<PendingSum>(group_of(call.op.integer("group")), std::move(exchange), std::move(data),
                                        call.op.flag("is_early"));
  });
}

void finish_bucket(HostCall& call) {
  const Buffer data = Journal::current().finish_bucket();
  const HostValue& result = call.results[0];
  copy_bytes({result.data, result.device}, {data.data(), data.device()}, result.bytes);
}

const OpFamily kFamily({
    // After the means it gives, for each gradient, how many ranks have it as `present`. An empty list stands for all.
    {.name = "dist_mean_gradients",
     .signature = "Tensor[] gradients, int group, int bucket_bytes, int last_bucket_bytes, ints present = []",
     .traits = kEffect | kKeepsHalves | kListResult,
     .decompose = mean_gradients},
    {.name = "prim.start_bucket",
     .signature = "Tensor[] parts, int group, int first, bool is_early = false",
     .traits = kEffect | kKeepsHalves | kStartsBucket,
     .infer = [](const Call&) { return Types{}; },
     .run = start_bucket},
    {.name = "prim.finish_bucket",
     .signature = "sizes shape, dtype dtype",
     .traits = kEffect | kKeepsHalves,
     .infer =
         [](const Call& op) {
           return Types{{op.dtype("dtype"), op.sizes("shape")}};
         },
     .run = finish_bucket},
});

}  // namespace
}  // namespace piragua::distributed
