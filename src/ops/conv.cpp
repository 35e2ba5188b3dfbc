// Convolution, as a contraction of sliding windows with the filter.
#include <array>
#include <map>

#include "ops/spatial.h"

namespace piragua {
namespace {

/// How the filter moves along one spatial axis.
struct Slide {
  Padding padding;
  Size count, taps;
  std::int64_t stride, dilation;

  /// The distance from the first tap to the last.
  Size reach() const { return (taps - 1) * dilation; }
};
using Slides = std::array<Slide, 2>;

/// [n, h, w, channels] -> [n, positions down, positions across, taps down, taps across, channels].
Value patches_of(Value image, const Slides& slides) {
  const auto& [down, across] = slides;
  const Shape low{0, down.padding.low, across.padding.low, 0}, high{0, down.padding.high, across.padding.high, 0};
  const Shape none(4, 0);
  Value x = low == none && high == none ? image : pad(image, low, high);
  x = windows(x, 1, down.count, down.taps, down.stride, down.dilation);
  x = windows(x, 2, across.count, across.taps, across.stride, across.dilation);
  return move_axis(x, 3, 5);
}

/// One call's geometry. Letters name axes: n the batch, y and x the positions, i and j the taps, g the groups, and c
/// and o a group's input and output channels. The last axis of a contraction is vectorised, so a letter whose size is
/// always 1 is left out: g without groups, and c and o in a depthwise convolution.
class Convolution {
 public:
  explicit Convolution(const Call& op) : filter_(op[1]), channels_last_(has_channels_last(op)) {
    require_rank(op[0], 4, "input");
    require_rank(filter_, 4, "filter");
    require_same_dtype({require_float(op[0]), filter_});
    image_ = to_channels_last(op[0]);
    const std::int64_t groups = op.integer("groups");
    require(groups > 0, "the number of groups must be positive, but it is {}", groups);
    const Size inputs = filter_.dim(1), outputs = floor_div(filter_.dim(0), groups);
    require_equal(image_.dim(3), inputs * groups, "the input must have the filter's number of channels for each group");
    require_equal(outputs * groups, filter_.dim(0), "the filters must divide evenly into the groups");
    if (groups == 1) {
      absent_ = "g";
    } else if (is_equal(inputs, 1) && is_equal(outputs, 1)) {
      absent_ = "co";
    }
    channel_sizes_ = {{'g', groups}, {'c', inputs}, {'o', outputs}};
    slides_ = {slide_along(op, 0), slide_along(op, 1)};
  }

  /// Results are channels-last, like every image in this class.
  Value forward() const {
    const Value patches = split_channels(patches_of(image_, slides_), "gc");
    return merge_channels(product(patches, "nyxijgc", filter_as("ijcgo"), "ijcgo", "nyxgo"), 3);
  }

  Value filter_gradient(Value g) const {
    const Value patches = split_channels(patches_of(image_, slides_), "gc");
    return arrange(product(patches, "nyxijgc", split_channels(g, "go"), "nyxgo", "ijcgo"), "ijcgo", "gocij");
  }

  Value image_gradient(Value g) const {
    return slides_[0].stride == 1 && slides_[1].stride == 1 ? convolve_backwards(g) : fold_backwards(g);
  }

  Value to_channels_last(Value x) const { return channels_last_ ? x : move_axis(x, 1, 3); }
  Value to_data_format(Value x) const { return channels_last_ ? x : move_axis(x, 3, 1); }

 private:
  Slide slide_along(const Call& op, int axis) const {
    const Size extent = image_.dim(1 + axis);
    Slide slide{.taps = filter_.dim(2 + axis),
                .stride = positive_pair(op, "strides")[axis],
                .dilation = positive_pair(op, "dilations")[axis]};
    // Paddle does not dilate under "SAME", and its trained models depend on that.
    if (op.text("padding_algorithm") == "SAME") slide.dilation = 1;
    require_at_most(1, slide.taps, "the filter must not be empty");
    const Size span = slide.reach() + 1;
    slide.padding = padding_along(op, axis, extent, span, slide.stride);
    const Size padded = extent + slide.padding.low + slide.padding.high;
    require_at_most(span, padded, "the filter must fit in the padded input");
    slide.count = max(floor_div(padded - span, slide.stride) + 1, 0);
    return slide;
  }

  /// With unit strides the adjoint is a convolution too, with the flipped filter.
  Value convolve_backwards(Value g) const {
    Slides back = slides_;
    for (int axis = 0; axis < 2; ++axis) {
      Slide& slide = back[axis];
      slide.padding = {slide.reach() - slide.padding.low, slide.reach() - slide.padding.high};
      slide.count = image_.dim(1 + axis);
    }
    const Value patches = split_channels(patches_of(g, back), "go");
    return merge_channels(product(patches, "nyxijgo", flip(filter_as("ijogc"), Ints{0, 1}), "ijogc", "nyxgc"), 3);
  }

  /// Takes the gradient of each patch, and adds the patches up where they overlap.
  Value fold_backwards(Value g) const {
    const Value patches = product(split_channels(g, "go"), "nyxgo", filter_as("oijgc"), "oijgc", "nyxijgc");
    Value x = move_axis(merge_channels(patches, 5), 5, 3);
    for (const int axis : {2, 1}) {
      const Slide& slide = slides_[axis - 1];
      const Size padded = image_.dim(axis) + slide.padding.low + slide.padding.high;
      x = emit("prim.fold", {x, axis, Shape{padded}, slide.stride, slide.dilation});
    }
    return slice(x, {0, slides_[0].padding.low, slides_[1].padding.low, 0}, image_.shape(), Ints(4, 1));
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
    shape.insert(shape.end(), {slides_[0].taps, slides_[1].taps});
    return arrange(reshape(filter_, shape), "gocij", letters);
  }

  Value filter_;
  bool channels_last_;
  Value image_;
  Slides slides_;
  std::string absent_;
  std::map<char, Size> channel_sizes_;
};

Results conv2d(const Call& op) {
  const Convolution convolution(op);
  Value y = convolution.forward();
  if (const Value bias = op.tensor("bias")) {
    require_same_shape(bias.shape(), {y.dim(3)}, "the bias must have one entry for each filter");
    y = y + cast(bias, y.dtype());
  }
  return convolution.to_data_format(y);
}

Results conv2d_vjp(const Backward& op) {
  const Convolution convolution(op);
  const Value g = convolution.to_channels_last(op.g);
  Values gradients;
  set_gradient(gradients, op, "input", convolution.to_data_format(convolution.image_gradient(g)));
  set_gradient(gradients, op, "filter", convolution.filter_gradient(g));
  if (op.has("bias")) set_gradient(gradients, op, "bias", sum(g, Ints{0, 1, 2}));
  return gradients;
}

const OpFamily kFamily({
    {.name = "conv2d",
     .signature = "Tensor input, Tensor filter, ints strides = [1, 1], ints paddings = [0, 0], "
                  R"(str padding_algorithm = "EXPLICIT", ints dilations = [1, 1], int groups = 1, )"
                  R"(str data_format = "NCHW", Tensor bias = none)",
     .decompose = conv2d,
     .vjp = conv2d_vjp},
});

}  // namespace
}  // namespace piragua
