#pragma once

// The ops that a device's library may take whole. Their rules emit them in place of primitives while such a library is
// on offer, and a program of the ordinary ops stands in for any call that it declines.

#include <optional>

#include "ops/call.h"

namespace piragua {

/// What this thread's rules may leave to a library, for as long as this lasts.
class LibraryOffer {
 public:
  struct Entries {
    bool convolution = false, attention = false;
  };
  explicit LibraryOffer(Entries entries);
  LibraryOffer(const LibraryOffer&) = delete;
  LibraryOffer& operator=(const LibraryOffer&) = delete;
  ~LibraryOffer();

  static Entries current();

 private:
  Entries previous_;
};

/// The tensors of a convolution, each with its channels last. Each pass computes one from the other two, in this order.
enum class ConvolutionPart : std::uint8_t { kImage, kFilter, kOutput };

struct ConvolutionGeometry {
  Ints strides, dilations;
  /// Before and after each spatial axis.
  Shape paddings;
  std::int64_t groups = 1;
};

Value library_convolution(ConvolutionPart part, const Shape& shape, Value first, Value second,
                          const ConvolutionGeometry& geometry);

/// For operands of [batch, position, head, feature] with the same batch and heads. Null unless the user gave halves.
Value library_attention(Value query, Value key, Value value, bool is_causal, const std::optional<Scalar>& scale);

/// What a call of one of those ops computes, in ordinary ops, for any sizes. Its arguments, which have these types, are
/// the call's operands and then its results, which it does not read.
Program stand_in_for(const Call& call, const Types& types, const Ints& paddings);

}  // namespace piragua
