// Scaled dot-product attention.
#include <limits>

#include "ops/composite.h"
#include "ops/library.h"

namespace piragua {
namespace {

/// Keys or values, with the query's batch and one head for each of the query's. Neighbouring heads share one.
Value spread_over_heads(Value x, const Size& batch, const Size& heads) {
  std::int64_t sharing = 1;
  while (is_less(0, x.dim(2)) && is_less(x.dim(2) * sharing, heads)) ++sharing;
  require_equal(x.dim(2) * sharing, heads, "the query's heads must be a multiple of those of the keys and values");
  const Value repeated = broadcast_to(insert_axis(x, 3), {batch, x.dim(1), x.dim(2), sharing, x.dim(3)});
  return reshape(repeated, {batch, x.dim(1), heads, x.dim(3)});
}

/// Null unless a device's library can take the whole op, which rules out a scale that only the device knows.
Value attention_in_library(const Call& op, Value query, Value key, Value value) {
  const auto* scale = std::get_if<Scalar>(&op.attribute("scale"));
  const double dropout = op.number("dropout");
  const bool drops_nothing = dropout == 0 || (op.flag("is_test") && dropout > 0 && dropout <= 1);
  if (!LibraryOffer::current().attention || op.has("attn_mask") || op.flag("return_softmax") || !drops_nothing ||
      (op.has("scale") && !scale)) {
    return {};
  }
  return library_attention(query, key, value, op.flag("causal"), scale ? std::optional(*scale) : std::nullopt);
}

/// The operands are [batch, position, head, feature]. The weights, which `return_softmax` adds to the results, and the
/// mask are [batch, head, query position, key position].
Results attention(const Call& op) {
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  require_rank(require_float(op[0]), 4, "query");
  require_rank(op[1], 4, "key");
  require_rank(op[2], 4, "value");
  require_same_dtype({op[0], op[1], op[2]});
  require_equal(op[1].dim(3), op[0].dim(3), "keys must have as many features as queries");
  require_equal(op[2].dim(1), op[1].dim(1), "there must be one value for each key");
  const DType dtype = op[0].dtype();
  const Size batch = broadcast_shapes({op[0].dim(0)}, {op[1].dim(0)})[0], heads = op[0].dim(2);
  const Value query = broadcast_to(op[0], {batch, op[0].dim(1), heads, op[0].dim(3)});
  const Value key = spread_over_heads(op[1], batch, heads), value = spread_over_heads(op[2], batch, heads);
  if (const Value whole = attention_in_library(op, query, key, value)) return whole;

  const Value scale = op.has("scale") ? op.scalar("scale", dtype) : rsqrt(size_value(max(query.dim(3), 1), dtype));
  Value scores = contract(query, Ints{0, 2, 1, 4}, key, Ints{0, 3, 1, 4}, 4) * scale;
  const Shape shape = scores.shape();
  if (const Value given = op.tensor("attn_mask")) {
    const Value mask = broadcast_to(given, shape);
    scores = mask.dtype() == DType::kBool ? where(mask, scores, kNever) : scores + cast(mask, dtype);
  }
  if (op.flag("causal")) scores = where(iota(shape, 3) <= iota(shape, 2), scores, kNever);
  Value weights = emit("softmax", {scores, 3});
  if (const double p = op.number("dropout"); p != 0) {
    require(p > 0 && p <= 1, "the dropout probability must be in [0, 1], but it is {}", p);
    weights = emit("dropout",
                   {weights, p, op.flag("is_test"), "upscale_in_train", Ints{}, op.scalar("state", DType::kInt64)});
  }
  const Value result = contract(weights, Ints{0, 2, 1, 4}, value, Ints{0, 4, 2, 3}, 4);
  return op.flag("return_softmax") ? Results{result, weights} : Results(result);
}

const OpFamily kFamily({
    {.name = "attention",
     .signature = "Tensor query, Tensor key, Tensor value, Tensor attn_mask = none, float dropout = 0.0, "
                  "bool causal = false, bool return_softmax = false, bool is_test = false, scalar scale = none, "
                  "scalar state = none",
     .traits = kRandom | kHasTestMode,
     .decompose = attention},
});

}  // namespace
}  // namespace piragua
