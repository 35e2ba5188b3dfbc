// Tensors made from nothing but attributes.
#include <cstring>

#include "ops/builder.h"
#include "ops/host_call.h"
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

Types declared_type(const Call& op) { return {{op.dtype("dtype"), op.sizes("shape")}}; }

Expr listed_size(Element& e) {
  const Shape& sizes = e.op.sizes("values");
  const Size position = flatten_index(e.index, e.type.shape);
  Expr chosen = e.exprs.constant(0, e.type.dtype);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Expr size = e.exprs.index(sizes[i], e.type.dtype);
    chosen = i == 0 ? size : select(e.exprs.is_below(position, static_cast<std::int64_t>(i)), chosen, size);
  }
  return chosen;
}

const std::string& literal_bytes(const Call& op) { return *std::get<Bytes>(op.attribute("values")).data; }

Types infer_literal(const Call& op) {
  Type type = declared_type(op)[0];
  const std::string& bytes = literal_bytes(op);
  for (const Size& size : type.shape) {
    require(size.constant() >= 0, "the shape {} has a negative size", to_string(type.shape));
  }
  require((type.numel() * size_of(type.dtype)).is(static_cast<std::int64_t>(bytes.size())), "{} bytes do not fill {}",
          bytes.size(), type.to_string());
  if (can_have_contents(type)) {
    type.contents.emplace();
    for (std::size_t at = 0; at < bytes.size(); at += size_of(type.dtype)) {
      type.contents->emplace_back(Scalar::load(type.dtype, &bytes[at]).integer());
    }
  }
  return {type};
}

/// Philox4x32-10. Each 32-bit word is held in an int64, so that one multiplication gives both halves of a product.
Expr philox(Element& e) {
  constexpr std::int64_t kLow = 0xFFFFFFFF, kMultiplier0 = 0xD2511F53, kMultiplier1 = 0xCD9E8D57;
  constexpr std::int64_t kKeyStep0 = 0x9E3779B9, kKeyStep1 = 0xBB67AE85;
  const Expr key = e.at(0, {}), position = e.exprs.index(flatten_index(e.index, e.type.shape));
  std::array<Expr, 4> words = {position & kLow, position >> 32, e.exprs.constant(e.op.integer("stream"), DType::kInt64),
                               e.exprs.constant(0, DType::kInt64)};
  for (std::int64_t round = 0; round < 10; ++round) {
    const Expr first = words[0] * kMultiplier0, second = words[2] * kMultiplier1;
    words = {((second >> 32) ^ words[1] ^ (key + round * kKeyStep0)) & kLow, second & kLow,
             ((first >> 32) ^ words[3] ^ ((key >> 32) + round * kKeyStep1)) & kLow, first & kLow};
  }
  return (words[1] << 32) | words[0];
}

const OpFamily kFamily({
    {.name = "prim.constant",
     .signature = "float value, dtype dtype, sizes shape = []",
     .traits = kSource | kKeepsHalves | kUniform,
     .infer = declared_type,
     .element = [](Element& e) { return constant_part(e, e.op.literal("value")); }},
    {.name = "prim.undefined",
     .signature = "dtype dtype, sizes shape",
     .traits = kSource | kKeepsHalves | kUndefined,
     .infer = declared_type,
     .element = [](Element& e) { return constant_part(e, 0); }},
    {.name = "prim.iota",
     .signature = "sizes shape, int axis, dtype dtype = int64",
     .traits = kSource,
     .infer = declared_type,
     .element = [](Element& e) { return e.exprs.index(e.index.at(e.op.integer("axis")), e.type.dtype); }},
    {.name = "prim.sizes",
     .signature = "sizes values, sizes shape, dtype dtype = int64",
     .traits = kSource,
     .infer = declared_type,
     .element = listed_size},
    {.name = "assign_value",
     .signature = "bytes values, ints shape, dtype dtype",
     .traits = kKeepsHalves,
     .infer = infer_literal,
     .simplify =
         [](const Call& op) {
           if (!product(op.sizes("shape")).is(1)) return Value();
           return constant(Scalar::load(op.dtype("dtype"), literal_bytes(op).data()), op.dtype("dtype"),
                           op.sizes("shape"));
         },
     .run =
         [](HostCall& call) {
           std::memcpy(call.results[0].data, literal_bytes(call.op).data(), call.results[0].bytes);
         }},
    {.name = "prim.random_bits",
     .signature = "Tensor state, sizes shape, int stream = 0",
     .infer = [](const Call& op) -> Types {
       return {{DType::kInt64, op.sizes("shape")}};
     },
     .element = philox},
});

}  // namespace

Value constant(Scalar value, DType dtype, const Shape& shape) {
  return emit("prim.constant", {value.converted(dtype), dtype, shape});
}

Value scalar_like(Value x, Scalar value) { return constant(value, x.dtype()); }

Value zeros_like(Value x) { return zeros_of(x.type()); }

Value iota(const Shape& shape, int axis, DType dtype) {
  // Narrow indices convert to floats in one instruction on every target.
  const bool is_small = shape.at(axis).is_constant() && shape[axis].constant() <= INT32_MAX;
  const DType counted = dtype == DType::kInt32 || (is_small && dtype != DType::kInt64) ? DType::kInt32 : DType::kInt64;
  return cast(emit("prim.iota", {shape, axis, counted}), dtype);
}

Value size_value(const Size& size, DType dtype) {
  if (size.is_constant()) return constant(size.constant(), dtype);
  return cast(emit("prim.sizes", {Shape{size}, Shape{}}), dtype);
}

Value sizes_value(const Shape& sizes) {
  return emit("prim.sizes", {sizes, Ints{static_cast<std::int64_t>(sizes.size())}});
}

Value random_bits(Value state, const Shape& shape, int stream) {
  return emit("prim.random_bits", {state, shape, stream});
}

}  // namespace piragua
