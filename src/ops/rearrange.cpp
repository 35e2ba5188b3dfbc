// Ops that move the elements of images about: between channels, pixels and frames, or into a larger image.
#include "ops/spatial.h"

namespace piragua {
namespace {

/// The operand, with its channels first.
Value image_of(const Call& op) {
  require_rank(op[0], spatial_rank(op) + 2, "x");
  return to_channels_first(op, op[0]);
}

std::int64_t positive_integer(const Call& op, std::string_view name) {
  require(op.integer(name) > 0, "'{}' must be positive, but it is {}", name, op.integer(name));
  return op.integer(name);
}

Size exact_quotient(const Size& size, const Size& divisor, std::string_view what) {
  const Size quotient = floor_div(size, divisor);
  require_equal(quotient * divisor, size, fmt::format("{} must be a multiple of {}", what, divisor.constant()));
  return quotient;
}

Results pixel_shuffle(const Call& op) {
  const Value x = image_of(op);
  const Size factor = positive_integer(op, "upscale_factor");
  const Size channels = exact_quotient(x.dim(1), factor * factor, "the number of channels");
  const Value split = reshape(x, {x.dim(0), channels, factor, factor, x.dim(2), x.dim(3)});
  const Shape shape{x.dim(0), channels, x.dim(2) * factor, x.dim(3) * factor};
  return from_channels_first(op, reshape(transpose(split, Ints{0, 1, 4, 2, 5, 3}), shape));
}

Results pixel_unshuffle(const Call& op) {
  const Value x = image_of(op);
  const Size factor = positive_integer(op, "downscale_factor");
  const Size height = exact_quotient(x.dim(2), factor, "the height");
  const Size width = exact_quotient(x.dim(3), factor, "the width");
  const Value split = reshape(x, {x.dim(0), x.dim(1), height, factor, width, factor});
  const Shape shape{x.dim(0), x.dim(1) * factor * factor, height, width};
  return from_channels_first(op, reshape(transpose(split, Ints{0, 1, 3, 5, 2, 4}), shape));
}

Results channel_shuffle(const Call& op) {
  const Value x = image_of(op);
  const Size groups = positive_integer(op, "groups");
  const Size members = exact_quotient(x.dim(1), groups, "the number of channels");
  const Value split = reshape(x, {x.dim(0), groups, members, x.dim(2), x.dim(3)});
  return from_channels_first(op, reshape(move_axis(split, 1, 2), x.shape()));
}

/// The batch holds clips of `seg_num` frames. The first `shift_ratio` of the channels come from the frame before, and
/// as many again from the frame after.
Results temporal_shift(const Call& op) {
  const Value x = image_of(op);
  const Size frames = positive_integer(op, "seg_num");
  const double ratio = op.number("shift_ratio");
  require(ratio > 0 && ratio < 0.5, "shift_ratio must be in (0, 0.5), but it is {}", ratio);
  const Shape shape{exact_quotient(x.dim(0), frames, "the batch size"), frames, x.dim(1), x.dim(2), x.dim(3)};
  const Value clips = reshape(x, shape);
  const auto delayed = [&](int delay) { return embed(clips, shape, {0, delay, 0, 0, 0}, Ints(shape.size(), 1)); };
  const Value channel = iota({x.dim(1), 1, 1}, 0, DType::kFloat32);
  const Value share = size_value(x.dim(1), DType::kFloat32) * ratio;
  const Value shifted =
      where(channel < floor(share), delayed(1), where(channel < floor(share * 2), delayed(-1), clips));
  return from_channels_first(op, reshape(shifted, x.shape()));
}

/// `paddings` holds a low and a high amount for the width, the height and the depth.
Results pad3d(const Call& op) {
  const Value x = image_of(op);
  const Shape& given = op.sizes("paddings");
  require(given.size() == 6, "the padding must hold 6 numbers, but it is {}", describe(given));
  const Shape amounts{0, 0, 0, 0, given[4], given[5], given[2], given[3], given[0], given[1]};
  return from_channels_first(op, emit("pad", {x, amounts, op.literal("pad_value"), op.text("mode")}));
}

const OpFamily kFamily({
    {.name = "pixel_shuffle",
     .signature = R"(Tensor x, int upscale_factor = 1, str data_format = "NCHW")",
     .traits = kKeepsHalves,
     .decompose = pixel_shuffle},
    {.name = "pixel_unshuffle",
     .signature = R"(Tensor x, int downscale_factor = 1, str data_format = "NCHW")",
     .traits = kKeepsHalves,
     .decompose = pixel_unshuffle},
    {.name = "channel_shuffle",
     .signature = R"(Tensor x, int groups, str data_format = "NCHW")",
     .traits = kKeepsHalves,
     .decompose = channel_shuffle},
    {.name = "temporal_shift",
     .signature = R"(Tensor x, int seg_num, float shift_ratio = 0.25, str data_format = "NCHW")",
     .decompose = temporal_shift},
    {.name = "pad3d",
     .signature = R"(Tensor x, sizes paddings, str mode = "constant", float pad_value = 0.0, )"
                  R"(str data_format = "NCDHW")",
     .traits = kKeepsHalves,
     .decompose = pad3d},
});

}  // namespace
}  // namespace piragua
