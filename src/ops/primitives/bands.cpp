// The op that runs a part of a program on a few rows of the batch at a time. Only `split_batch` emits it.
#include "ops/op_def.h"

namespace piragua {
namespace {

Types infer_bands(const Call& op) {
  const Values& yielded = op.regions[0]->yielded();
  const auto first_sum = static_cast<std::size_t>(std::ssize(yielded) - op.integer("sums"));
  Types types;
  for (std::size_t i = 0; i < yielded.size(); ++i) {
    Shape shape = yielded[i].shape();
    if (i < first_sum) shape.erase(shape.begin());
    shape.insert(shape.begin(), op.sizes(i < first_sum ? "rows" : "groups")[0]);
    types.push_back({yielded[i].dtype(), shape});
  }
  return types;
}

const OpFamily kFamily({
    // The region takes a band of each input along its entry of `axes`, or all of it where that is -1, and then the
    // running `sums`. It yields bands of results, rows first, and then the new sums. A band has `band_rows` rows, but
    // for the last; inside the region its `height` stands for either. Each of the `groups` of bands has its own sums.
    {.name = "prim.bands",
     .signature = "Tensor[] inputs, ints axes, int sums, sizes rows, sizes band_rows, sizes height, sizes groups",
     .traits = kStructural | kKeepsHalves,
     .infer = infer_bands},
});

}  // namespace
}  // namespace piragua
