// Pooling over boxes, by bilinear sampling.
#include <cmath>
#include <cstring>

#include "ops/detection/boxes.h"
#include "ops/host_floats.h"
#include "ops/ordering.h"

namespace piragua {
namespace {

/// A box along one axis: where it starts, the length of each of its bins, and the samples taken in each.
struct Bins {
  double start, length, samples;
};

struct Tap {
  std::int64_t at;
  double weight;
};

/// For each bin of a box along one axis, the weights that give the mean of its interpolated samples.
std::vector<std::vector<Tap>> taps_of(const Bins& bins, std::int64_t count, std::int64_t extent) {
  std::vector<std::vector<Tap>> all(count);
  const double step = bins.length / bins.samples, end = static_cast<double>(extent);
  for (std::int64_t bin = 0; bin < count && bins.samples >= 1 && extent > 0; ++bin) {
    std::vector<Tap>& taps = all[bin];
    const auto add = [&](std::int64_t at, double share) {
      const auto same = std::find_if(taps.rbegin(), taps.rend(), [&](const Tap& tap) { return tap.at <= at; });
      (same != taps.rend() && same->at == at ? *same : taps.emplace_back(Tap{at, 0})).weight += share / bins.samples;
    };
    const double origin = bins.start + static_cast<double>(bin) * bins.length;
    // Only the samples near the image are visited, so that a huge box costs no more than the image.
    double first = 0, visits = bins.samples;
    if (step > 0) {
      first = std::max(std::floor((-1 - origin) / step) - 1, 0.0);
      visits = std::clamp(bins.samples - first, 0.0, (end + 1) / step + 4);
    }
    for (std::int64_t i = 0; i < static_cast<std::int64_t>(visits); ++i) {
      const double position = origin + (first + static_cast<double>(i) + 0.5) * step;
      if (!(position >= -1 && position <= end)) continue;
      const double inside = std::clamp(position, 0.0, end - 1), share = inside - std::floor(inside);
      add(static_cast<std::int64_t>(inside), 1 - share);
      if (share > 0) add(static_cast<std::int64_t>(inside) + 1, share);
    }
  }
  return all;
}

void add_float(const HostValue& tensor, std::int64_t at, double value) {
  if (tensor.type->dtype == DType::kFloat32) {
    reinterpret_cast<float*>(tensor.data)[at] += static_cast<float>(value);
  } else {
    reinterpret_cast<double*>(tensor.data)[at] += value;
  }
}

/// From images to the means of the boxes' bins or, with `adjoint`, back. Each thread has its own channels.
void pool_boxes(HostCall& call) {
  const bool is_adjoint = call.op.flag("adjoint");
  const HostValue &source = call.operands[0], &result = call.results[0];
  if (result.bytes == 0) return;
  std::memset(result.data, 0, result.bytes);
  const HostValue &images = is_adjoint ? result : source, &pooled = is_adjoint ? source : result;
  const std::int64_t channels = call.size(images, 1), height = call.size(images, 2), width = call.size(images, 3);
  const std::int64_t boxes = call.size(pooled, 0), rows = call.size(pooled, 2), columns = call.size(pooled, 3);
  const auto* const bins = reinterpret_cast<const Bins*>(call.operands[1].data);
  const auto* const image_of = reinterpret_cast<const std::int64_t*>(call.operands[2].data);
  run_in_parts(static_cast<int>(std::min<std::int64_t>(channels, thread_count())), [&](int part, int parts) {
    for (std::int64_t box = 0; box < boxes; ++box) {
      const auto across = taps_of(bins[2 * box], columns, width), down = taps_of(bins[2 * box + 1], rows, height);
      for (std::int64_t channel = channels * part / parts; channel < channels * (part + 1) / parts; ++channel) {
        const std::int64_t plane = (image_of[box] * channels + channel) * height * width;
        std::int64_t bin = (box * channels + channel) * rows * columns;
        for (const std::vector<Tap>& ys : down) {
          for (const std::vector<Tap>& xs : across) {
            double mean = is_adjoint ? float_at(pooled, bin) : 0;
            for (const Tap& y : ys) {
              for (const Tap& x : xs) {
                const std::int64_t at = plane + y.at * width + x.at;
                if (is_adjoint) {
                  add_float(images, at, mean * y.weight * x.weight);
                } else {
                  mean += float_at(images, at) * y.weight * x.weight;
                }
              }
            }
            if (!is_adjoint) add_float(pooled, bin, mean);
            ++bin;
          }
        }
      }
    }
  });
}

Results roi_align(const Call& op) {
  constexpr std::int64_t kMostSamples = 1 << 10;
  const Value x = require_float(op[0]), counts = op.tensor("boxes_num");
  require_rank(x, 4, "x");
  const Value given = boxes_of(op[1], 2, "boxes");
  require(!is_inexact(counts.dtype()), "'boxes_num' must hold integers");
  require_same_shape(counts.shape(), {x.dim(0)}, "'boxes_num' must hold one count for each image");
  const std::int64_t rows = op.integer("pooled_height"), columns = op.integer("pooled_width");
  const std::int64_t ratio = op.integer("sampling_ratio");
  require(rows > 0 && columns > 0, "the output's size must be positive, but it is {} by {}", rows, columns);
  require(op.number("spatial_scale") > 0, "spatial_scale must be positive, but it is {}", op.number("spatial_scale"));
  require(ratio <= kMostSamples, "sampling_ratio must be at most {}, but it is {}", kMostSamples, ratio);

  const Value boxes = to_compute_dtype(given) * op.number("spatial_scale") - (op.flag("aligned") ? 0.5 : 0.0);
  const Value start = slice_axis(boxes, 1, 0, 2), side = slice_axis(boxes, 1, 2, 2) - start;
  const Value span = checked(side, is_finite(side), "the sides of the boxes must be finite");
  const Value length =
      (op.flag("aligned") ? span : maximum(span, 1)) / cast(sizes_value({columns, rows}), span.dtype());
  const Value samples = ratio > 0 ? constant(ratio, span.dtype(), span.shape()) : ceil(length);
  const Value bins = concatenate({insert_axis(start, 2), insert_axis(length, 2), insert_axis(samples, 2)}, 2);
  const Value pooled = emit("prim.pool_boxes",
                            {to_compute_dtype(x), cast(bins, DType::kFloat64), repeated_positions(counts, boxes.dim(0)),
                             Shape{boxes.dim(0), x.dim(1), rows, columns}, false});
  return cast(pooled, x.dtype());
}

const OpFamily kFamily({
    {.name = "roi_align",
     .signature = "Tensor x, Tensor boxes, Tensor boxes_num, int pooled_height = 1, int pooled_width = 1, "
                  "float spatial_scale = 1.0, int sampling_ratio = -1, bool aligned = false",
     .decompose = roi_align},
    {.name = "prim.pool_boxes",
     .signature = "Tensor x, Tensor bins, Tensor images, sizes shape, bool adjoint",
     .infer = [](const Call& op) -> Types {
       return {{op[0].dtype(), op.sizes("shape")}};
     },
     .vjp = [](const Backward& op) -> Results {
       return emit("prim.pool_boxes", {op.g, op[1], op[2], op[0].shape(), !op.flag("adjoint")});
     },
     .run = pool_boxes},
});

}  // namespace
}  // namespace piragua
