// Convolution, as a contraction of sliding windows with the filter; its transpose; and the windows by themselves.
#include <algorithm>
#include <map>

#include "ops/library.h"
#include "ops/spatial.h"

namespace piragua {
namespace {

/// How the filter moves along one spatial axis of an image.
struct Slide {
  Padding padding;
  /// The image's size, the filter's positions, and the filter's size.
  Size extent, count, taps;
  std::int64_t stride = 1, dilation = 1;
  /// The elements that a transposed convolution adds after its last window.
  Size spare;
  /// Whether the windows are known to hold each padded element exactly once.
  bool tiles = false;

  /// The distance from the first tap to the last.
  Size reach() const { return (taps - 1) * dilation; }
  Size padded() const { return extent + padding.low + padding.high; }

  void count_positions() {
    require_at_most(reach() + 1, padded(), "the filter must fit in the padded input");
    count = max(floor_div(padded() - reach() - 1, stride) + 1, 0);
  }
};
using Slides = std::vector<Slide>;

/// [n, extents..., channels] -> [n, positions..., taps..., channels].
Value patches_of(Value image, const Slides& slides) {
  const Shape none(image.rank(), 0);
  Shape low = none, high = none;
  const int channels = image.rank() - 1;
  for (int axis = 1; axis < channels; ++axis) {
    low[axis] = slides[axis - 1].padding.low;
    high[axis] = slides[axis - 1].padding.high;
  }
  Value x = low == none && high == none ? image : pad(image, low, high);
  for (int axis = 1; axis < channels; ++axis) {
    const Slide& slide = slides[axis - 1];
    x = windows(x, axis, slide.count, slide.taps, slide.stride, slide.dilation);
  }
  return move_axis(x, channels, x.rank() - 1);
}

/// The adjoint of `patches_of`: adds the patches up where they overlap.
Value fold_patches(Value patches, const Slides& slides) {
  const int channels = static_cast<int>(slides.size()) + 1;
  Value x = move_axis(patches, patches.rank() - 1, channels);
  Shape starts(channels + 1, 0), sizes(x.shape().begin(), x.shape().begin() + channels + 1);
  for (int axis = channels - 1; axis > 0; --axis) {
    const Slide& slide = slides[axis - 1];
    x = slide.tiles ? emit("flatten", {move_axis(x, x.rank() - 1, axis + 1), axis, axis + 1})
                    : emit("prim.fold", {x, axis, Shape{slide.padded()}, slide.stride, slide.dilation});
    starts[axis] = slide.padding.low;
    sizes[axis] = slide.extent;
  }
  return slice(x, starts, sizes, Ints(sizes.size(), 1));
}

/// One call's geometry. Letters name axes: n the batch, z, y and x the positions, h, i and j the taps, g the groups,
/// and c and o a group's input and output channels. The last axis of a contraction is vectorised, so a letter whose
/// size is always 1 is left out: g without groups, c and o in a depthwise convolution, and z and h in two dimensions.
///
/// A transposed convolution is the adjoint of a convolution: its result is that one's image.
class Convolution {
 public:
  explicit Convolution(const Call& op)
      : filter_(op[1]),
        rank_(spatial_rank(op)),
        channels_last_(has_channels_last(op)),
        is_transposed_(op.def->find("output_size") >= 0) {
    require_rank(op[0], rank_ + 2, "input");
    require_rank(filter_, rank_ + 2, "filter");
    require_same_dtype({require_float(op[0]), filter_});
    input_ = to_channels_last(op[0]);
    const std::int64_t groups = op.integer("groups");
    require(groups > 0, "the number of groups must be positive, but it is {}", groups);
    const Size inputs = filter_.dim(1), outputs = floor_div(filter_.dim(0), groups);
    if (is_transposed_) {
      require_equal(input_.dim(-1), filter_.dim(0), "the input must have one channel for each filter");
    } else {
      require_equal(input_.dim(-1), inputs * groups,
                    "the input must have the filter's number of channels for each group");
    }
    require_equal(outputs * groups, filter_.dim(0), "the filters must divide evenly into the groups");
    if (groups == 1) {
      absent_ = "g";
    } else if (is_equal(inputs, 1) && is_equal(outputs, 1)) {
      absent_ = "co";
    }
    if (rank_ == 2) absent_ += "zh";
    channel_sizes_ = {{'g', groups}, {'c', inputs}, {'o', outputs}};
    for (int axis = 0; axis < rank_; ++axis) slides_.push_back(slide_along(op, axis));
  }

  /// Tensors are channels-last here, and so are `g` and the results.
  Value result() const { return is_transposed_ ? adjoint(input_) : convolve(input_); }
  Value input_gradient(Value g) const { return is_transposed_ ? convolve(g) : adjoint(g); }

  Value filter_gradient(Value g) const {
    if (suits_library()) {
      const Value image = is_transposed_ ? g : input_, output = is_transposed_ ? input_ : g;
      return move_axis(from_library(ConvolutionPart::kFilter, image, output), rank_ + 1, 1);
    }
    const Value patches = split_channels(patches_of(is_transposed_ ? g : input_, slides_), "gc");
    const Value weights = split_channels(is_transposed_ ? input_ : g, "go");
    return arrange(product(patches, "nzyxhijgc", weights, "nzyxgo", "hijcgo"), "hijcgo", "gochij");
  }

  Value to_channels_last(Value x) const { return channels_last_ ? x : move_axis(x, 1, rank_ + 1); }
  Value to_data_format(Value x) const { return channels_last_ ? x : move_axis(x, rank_ + 1, 1); }

 private:
  Slide slide_along(const Call& op, int axis) const {
    const Size given = input_.dim(1 + axis);
    Slide slide{.taps = filter_.dim(2 + axis),
                .stride = positive_per_axis(op, "strides")[axis],
                .dilation = positive_per_axis(op, "dilations")[axis]};
    // The usual filters are compiled in, even where all other sizes are not.
    for (const int usual : {1, 3, 5, 7}) {
      if (is_equal(slide.taps, usual)) slide.taps = usual;
    }
    // Paddle does not dilate under "SAME", and its trained models depend on that.
    if (op.text("padding_algorithm") == "SAME") slide.dilation = 1;
    require_at_most(1, slide.taps, "the filter must not be empty");
    slide.padding = padding_along(op, axis, given, slide.reach() + 1, slide.stride);
    if (!is_transposed_) {
      slide.extent = given;
      slide.count_positions();
      return slide;
    }
    require_at_most(1, given, "the input must not be empty along a spatial axis");
    slide.count = given;
    const Size least = (given - 1) * slide.stride + slide.reach() + 1 - slide.padding.low - slide.padding.high;
    slide.spare = spare_elements(op, axis, least, slide);
    slide.extent = checked_size(least + slide.spare, "the padding takes away more than the output holds");
    slide.tiles = slide.dilation == 1 && slide.spare.is(0) && is_equal(slide.taps, slide.stride);
    return slide;
  }

  /// A stride maps several sizes to one, and `output_size` or `output_padding` picks among them.
  Size spare_elements(const Call& op, int axis, const Size& least, const Slide& slide) const {
    const bool has_size = !op.sizes("output_size").empty();
    const std::string_view name = has_size ? "output_size" : "output_padding";
    const Shape& given = op.sizes(name);
    if (given.empty()) return 0;
    require(std::ssize(given) == rank_, "'{}' must hold {} numbers, but it holds {}", name, rank_, given.size());
    if (has_size) {
      require_at_most(least, given[axis], "output_size must cover the last window");
      require_at_most(given[axis], least + slide.stride - 1, "output_size must end within a stride of the last window");
      return given[axis] - least;
    }
    require(given[axis].constant() >= 0 && given[axis].constant() < std::max(slide.stride, slide.dilation),
            "output_padding must be from 0 to below the stride or the dilation, but it is {}", to_string(given));
    return given[axis];
  }

  /// Winograd's method trades products for sums, which pays with enough channels. Its filters are 16/9 or 4 times as
  /// large, so wide layers on small images are better off reading less.
  int winograd_tile(const Slides& slides) const {
    constexpr std::int64_t kFewestChannels = 16, kMostForLargeTiles = 128 * 192, kFewestTiles = 12;
    const auto suits = [](const Slide& slide) {
      const bool is_short = slide.count.is_constant() && slide.count.constant() < 4;
      return slide.taps.is(3) && slide.stride == 1 && slide.dilation == 1 && !is_short;
    };
    if (absent_ != "gzh" || filter_.dtype() != DType::kFloat32 || !std::ranges::all_of(slides, suits)) return 0;
    const Size &inputs = channel_sizes_.at('c'), &outputs = channel_sizes_.at('o');
    if (!is_less(kFewestChannels - 1, inputs) || !is_less(kFewestChannels - 1, outputs)) return 0;
    const auto has_tiles = [&](int side, std::int64_t fewest) {
      const Size count = input_.dim(0) * ceil_div(slides[0].count, side) * ceil_div(slides[1].count, side);
      return !count.is_constant() || count.constant() >= fewest;
    };
    if (is_less(inputs * outputs, kMostForLargeTiles) && has_tiles(4, 2 * kFewestTiles)) return 4;
    return has_tiles(2, kFewestTiles) ? 2 : 0;
  }

  /// `product`, for patches that slide over an image and a filter.
  Value sliding_product(Value patches, const Slides& slides, Value filter, const std::string& summed,
                        const std::string& kept) const {
    if (const int tile = winograd_tile(slides)) {
      return emit("prim.contract", {patches, filter, Ints{0, 1, 2, 4, 5, 6}, Ints{4, 5, 6, 3}, 4, tile});
    }
    return product(patches, "nzyxhijg" + summed, filter, "hij" + summed + "g" + kept, "nzyxg" + kept);
  }

  /// A depthwise convolution is bound by memory, and gains more from fusion. No library has room for a spare window.
  bool suits_library() const {
    const auto has_spare_window = [](const Slide& slide) {
      return slide.spare.is_constant() && slide.spare.constant() >= slide.stride;
    };
    return LibraryOffer::current().convolution && !present("c").empty() &&
           std::ranges::none_of(slides_, has_spare_window);
  }

  Value from_library(ConvolutionPart part, Value first, Value second) const {
    const bool is_image = part == ConvolutionPart::kImage, is_filter = part == ConvolutionPart::kFilter;
    ConvolutionGeometry geometry{.groups = channel_sizes_.at('g').constant()};
    Shape shape{is_filter ? filter_.dim(0) : input_.dim(0)};
    for (const Slide& slide : slides_) {
      geometry.strides.push_back(slide.stride);
      geometry.dilations.push_back(slide.dilation);
      geometry.paddings.insert(geometry.paddings.end(), {slide.padding.low, slide.padding.high});
      shape.push_back(is_image ? slide.extent : is_filter ? slide.taps : slide.count);
    }
    shape.push_back(is_image ? filter_.dim(1) * geometry.groups : filter_.dim(is_filter ? 1 : 0));
    return library_convolution(part, shape, first, second, geometry);
  }

  Value convolve(Value image) const {
    if (suits_library()) return from_library(ConvolutionPart::kOutput, image, move_axis(filter_, 1, rank_ + 1));
    const Value patches = split_channels(patches_of(image, slides_), "gc");
    return merge_channels(sliding_product(patches, slides_, filter_as("hijcgo"), "c", "o"), rank_ + 1);
  }

  Value adjoint(Value y) const {
    if (suits_library()) return from_library(ConvolutionPart::kImage, move_axis(filter_, 1, rank_ + 1), y);
    const auto is_unit = [](const Slide& slide) { return slide.stride == 1; };
    if (std::all_of(slides_.begin(), slides_.end(), is_unit)) return convolve_backwards(y);
    if (present("g").empty()) {
      // One wide product, however few the channels are.
      const Value filter = filter_as("ohijc");
      Shape shape(y.shape().begin(), y.shape().end() - 1);
      shape.insert(shape.end(), filter.shape().begin() + 1, filter.shape().end());
      return fold_patches(reshape(product(y, "nzyxo", merge_channels(filter, 1), "oc", "nzyxc"), shape), slides_);
    }
    const Value patches = product(split_channels(y, "go"), "nzyxgo", filter_as("ohijgc"), "ohijgc", "nzyxhijgc");
    return fold_patches(merge_channels(patches, 2 * rank_ + 1), slides_);
  }

  /// With unit strides the adjoint is a convolution too, with the flipped filter.
  Value convolve_backwards(Value y) const {
    Slides back = slides_;
    for (Slide& slide : back) {
      slide.padding = {slide.reach() - slide.padding.low, slide.reach() - slide.padding.high + slide.spare};
      slide.count = slide.extent;
    }
    const Value patches = split_channels(patches_of(y, back), "go");
    const Value flipped = flip(filter_as("hijogc"), all_axes(rank_));
    return merge_channels(sliding_product(patches, back, flipped, "o", "c"), rank_ + 1);
  }

  std::string present(std::string letters) const {
    std::erase_if(letters, [&](char letter) { return absent_.find(letter) != std::string::npos; });
    return letters;
  }

  /// Where each of `letters` stands in `order`.
  Ints positions(const std::string& letters, const std::string& order) const {
    Ints result;
    for (const char letter : present(letters)) result.push_back(static_cast<std::int64_t>(present(order).find(letter)));
    return result;
  }

  Value arrange(Value x, const std::string& from, const std::string& to) const {
    return transpose(x, positions(to, from));
  }

  /// Sums over the letters that `result` lacks.
  Value product(Value a, const std::string& a_letters, Value b, const std::string& b_letters,
                const std::string& result) const {
    std::string order = result;
    for (const char letter : a_letters) {
      if (order.find(letter) == std::string::npos) order += letter;
    }
    return contract(a, positions(a_letters, order), b, positions(b_letters, order),
                    static_cast<int>(present(result).size()));
  }

  Shape channel_shape(const std::string& letters) const {
    Shape shape;
    for (const char letter : present(letters)) shape.push_back(channel_sizes_.at(letter));
    return shape;
  }

  /// Splits the last axis into `letters`.
  Value split_channels(Value x, const std::string& letters) const {
    Shape shape = channel_shape(letters);
    shape.insert(shape.begin(), x.shape().begin(), x.shape().end() - 1);
    return reshape(x, shape);
  }

  /// Merges the axes from `first` on.
  static Value merge_channels(Value x, int first) { return emit("flatten", {x, first, -1}); }

  Value filter_as(const std::string& letters) const {
    Shape shape = channel_shape("goc");
    for (const Slide& slide : slides_) shape.push_back(slide.taps);
    return arrange(reshape(filter_, shape), "gochij", letters);
  }

  Value filter_;
  int rank_;
  bool channels_last_, is_transposed_;
  Value input_;
  Slides slides_;
  std::string absent_;
  std::map<char, Size> channel_sizes_;
};

Results convolution(const Call& op) {
  const Convolution geometry(op);
  Value y = geometry.result();
  if (const Value bias = op.tensor("bias")) {
    require_equal(bias.numel(), y.dim(-1), "the bias must have one entry for each filter");
    y = y + cast(reshape(bias, {bias.numel()}), y.dtype());
  }
  return geometry.to_data_format(y);
}

Results convolution_vjp(const Backward& op) {
  const Convolution geometry(op);
  const Value g = geometry.to_channels_last(op.g);
  Values gradients;
  set_gradient(gradients, op, op.def->parameters[0].name, geometry.to_data_format(geometry.input_gradient(g)));
  set_gradient(gradients, op, "filter", geometry.filter_gradient(g));
  if (op.has("bias")) set_gradient(gradients, op, "bias", sum(g, all_axes(g.rank() - 1)));
  return gradients;
}

/// The windows of `unfold` and `fold`, whose `paddings` are at the top, the left, the bottom and the right.
Slides block_slides(const Call& op, const Shape& extents) {
  const Ints amounts = op.ints("paddings");
  require(amounts.size() == 4 && *std::min_element(amounts.begin(), amounts.end()) >= 0,
          "the padding must be 4 numbers that are not negative, but it is {}", to_string(amounts));
  Slides slides;
  for (int axis = 0; axis < 2; ++axis) {
    slides.push_back({.padding = {amounts[axis], amounts[axis + 2]},
                      .extent = extents[axis],
                      .taps = positive_per_axis(op, "kernel_sizes")[axis],
                      .stride = positive_per_axis(op, "strides")[axis],
                      .dilation = positive_per_axis(op, "dilations")[axis]});
    slides.back().count_positions();
  }
  return slides;
}

Results unfold(const Call& op) {
  const Value x = op[0];
  require_rank(x, 4, "x");
  const Slides slides = block_slides(op, {x.dim(2), x.dim(3)});
  const Value blocks = transpose(patches_of(move_axis(x, 1, 3), slides), Ints{0, 5, 3, 4, 1, 2});
  return reshape(blocks, {x.dim(0), x.dim(1) * slides[0].taps * slides[1].taps, slides[0].count * slides[1].count});
}

Results fold(const Call& op) {
  const Value x = require_inexact(op[0]);
  require_rank(x, 3, "x");
  const Shape extents = shape_argument(op, "output_sizes");
  require(extents.size() == 2, "'output_sizes' must hold 2 numbers, but it holds {}", extents.size());
  const Slides slides = block_slides(op, extents);
  const Slide &down = slides[0], &across = slides[1];
  const Size channels = floor_div(x.dim(1), down.taps * across.taps);
  require_equal(channels * down.taps * across.taps, x.dim(1), "axis 1 must be a multiple of the size of a block");
  require_equal(x.dim(2), down.count * across.count, "axis 2 must have one entry for each block of the output");
  const Value blocks = reshape(x, {x.dim(0), channels, down.taps, across.taps, down.count, across.count});
  return move_axis(fold_patches(transpose(blocks, Ints{0, 4, 5, 2, 3, 1}), slides), 3, 1);
}

OpRecord convolution_op(std::string_view name, std::string_view signature) {
  return {.name = name, .signature = signature, .decompose = convolution, .vjp = convolution_vjp};
}

constexpr std::string_view kTransposedSignature =
    "Tensor x, Tensor filter, ints strides = [1, 1], ints paddings = [0, 0], ints output_padding = [], "
    R"(sizes output_size = [], str padding_algorithm = "EXPLICIT", int groups = 1, ints dilations = [1, 1], )"
    R"(str data_format = "NCHW", Tensor bias = none)";

const OpFamily kFamily({
    convolution_op("conv2d",
                   "Tensor input, Tensor filter, ints strides = [1, 1], ints paddings = [0, 0], "
                   R"(str padding_algorithm = "EXPLICIT", ints dilations = [1, 1], int groups = 1, )"
                   R"(str data_format = "NCHW", Tensor bias = none)"),
    convolution_op("depthwise_conv2d",
                   "Tensor input, Tensor filter, ints strides = [1, 1], ints paddings = [0, 0], "
                   R"(str padding_algorithm = "EXPLICIT", int groups = 1, ints dilations = [1, 1], )"
                   R"(str data_format = "NCHW", Tensor bias = none)"),
    convolution_op("conv3d",
                   "Tensor input, Tensor filter, ints strides = [1, 1, 1], ints paddings = [0, 0, 0], "
                   R"(str padding_algorithm = "EXPLICIT", int groups = 1, ints dilations = [1, 1, 1], )"
                   R"(str data_format = "NCDHW", Tensor bias = none)"),
    convolution_op("conv2d_transpose", kTransposedSignature),
    convolution_op("depthwise_conv2d_transpose", kTransposedSignature),
    convolution_op("conv3d_transpose",
                   "Tensor x, Tensor filter, ints strides = [1, 1, 1], ints paddings = [0, 0, 0], "
                   R"(ints output_padding = [], sizes output_size = [], str padding_algorithm = "EXPLICIT", )"
                   R"(int groups = 1, ints dilations = [1, 1, 1], str data_format = "NCHW", Tensor bias = none)"),
    {.name = "unfold",
     .signature = "Tensor x, ints kernel_sizes, ints strides, ints paddings, ints dilations",
     .decompose = unfold},
    {.name = "fold",
     .signature = "Tensor x, sizes output_sizes, ints kernel_sizes, ints strides, ints paddings, ints dilations",
     .decompose = fold},
});

}  // namespace
}  // namespace piragua
