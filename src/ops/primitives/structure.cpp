// The ops that give a program its inputs, outputs and backward passes, and that tie sizes to data.
#include "ops/builder.h"
#include "ops/host_call.h"
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

Types no_results(const Call& /*op*/) { return {}; }

Types input_type(const Call& op) {
  Type type{op.dtype("dtype"), op.sizes("shape")};
  for (Size& size : type.shape) {
    require(size.constant() >= -1, "the shape {} has a size below -1", to_string(op.sizes("shape")));
    if (size.is(-1)) size = Builder::current().symbols().add();
  }
  return {type};
}

Types gradient_types(const Call& op) {
  const Values targets = op.tensors("targets"), cotangents = op.tensors("cotangents");
  require(targets.size() == cotangents.size(), "there are {} targets but {} gradients for them", targets.size(),
          cotangents.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (targets[i].type().is_container()) fail(ErrorKind::kType, "a target must be a tensor, not a tensor array");
    require_same_shape(cotangents[i].shape(), targets[i].shape(), "a target's gradient must have the target's shape");
  }
  Types types;
  for (const Value input : op.tensors("inputs")) types.push_back(input.type().without_contents());
  return types;
}

void read_sizes(HostCall& call) {
  const HostValue& source = call.operands[0];
  const Shape& symbols = call.op.sizes("symbols");
  for (std::size_t i = 0; 2 * i < symbols.size(); ++i) {
    const std::int64_t value =
        Scalar::load(source.type->dtype, source.data + i * size_of(source.type->dtype)).integer();
    call.symbols[symbols[2 * i].as_atom()->id] = std::max<std::int64_t>(value, 0);
    call.symbols[symbols[2 * i + 1].as_atom()->id] = -std::clamp<std::int64_t>(value, -INT64_MAX, 0);
  }
}

void check_sizes(HostCall& call) {
  const std::int64_t a = call.op.sizes("pair")[0].evaluate(call.symbols),
                     b = call.op.sizes("pair")[1].evaluate(call.symbols);
  const bool is_equality = call.op.flag("is_equality");
  if (is_equality ? a == b : a <= b) return;
  fail(ErrorKind::kValue, "{}",
       size_mismatch(call.op.text("problem"), std::to_string(a), std::to_string(b), is_equality));
}

void check_broadcast(HostCall& call) {
  const Shape& pair = call.op.sizes("pair");
  const std::int64_t a = pair[0].evaluate(call.symbols), b = pair[1].evaluate(call.symbols);
  const bool is_open = call.op.flag("first_may_be_one");
  if (a == b || (is_open && a == 1)) return;
  if (!is_open && (a == 1 || b == 1)) throw Misprediction{kBroadcastSite, 1};
  fail(ErrorKind::kValue, "{}", size_mismatch(call.op.text("problem"), std::to_string(a), std::to_string(b), true));
}

constexpr std::uint32_t kPlain = kStructural | kKeepsHalves;
constexpr std::uint32_t kMarker = kIndexMap | kIdentity | kKeepsHalves;

const OpFamily kFamily({
    {.name = "data", .signature = "str name, ints shape, dtype dtype", .traits = kPlain | kInput, .infer = input_type},
    {.name = "parameter",
     .signature = "str name, ints shape, dtype dtype",
     .traits = kPlain | kInput,
     .infer = input_type},
    {.name = "set_parameter",
     .signature = "Tensor value, str name",
     .traits = kPlain | kScopeWrite,
     .infer = no_results},
    {.name = "yield", .signature = "Tensor[] values", .traits = kPlain | kTerminator, .infer = no_results},
    {.name = "grad",
     .signature = "Tensor[] targets, Tensor[] cotangents, Tensor[] inputs, Tensor[] blocked",
     .traits = kPlain | kGradient,
     .infer = gradient_types},

    {.name = "assign",
     .signature = "Tensor x",
     .traits = kMarker,
     .infer = same_type,
     .vjp = same_gradient,
     .element = same_element},
    {.name = "assign_out_",
     .signature = "Tensor x, Tensor! output",
     .traits = kKeepsHalves | kRestartsHistory | kOnArrays,
     .decompose = [](const Call& op) -> Results {
       if (op[0].type().is_array() != op[1].type().is_array()) {
         fail(ErrorKind::kType, "a tensor and a tensor array cannot be assigned to each other");
       }
       return emit("assign", {op[0]});
     }},
    {.name = "prim.detach", .signature = "Tensor x", .traits = kMarker, .infer = same_type, .element = same_element},
    {.name = "prim.recall",
     .signature = "Tensor x, Tensor saved",
     .traits = kPlain | kRecalls,
     .infer =
         [](const Call& op) {
           require_same_shape(op[1].shape(), op[0].shape(), "a result that was saved for backward must keep its shape");
           return Types{};
         }},

    // Symbols are never negative, so each element is the difference of two.
    {.name = "prim.read_sizes",
     .signature = "Tensor x, sizes symbols",
     .traits = kPlain | kBindsSizes,
     .infer = no_results,
     .run = read_sizes},
    {.name = "prim.fail",
     .signature = "int kind, str problem",
     .traits = kPlain | kEffect,
     .infer = no_results,
     .run =
         [](HostCall& call) { throw Error(static_cast<ErrorKind>(call.op.integer("kind")), call.op.text("problem")); }},
    {.name = "prim.expect",
     .signature = "Tensor condition, bool expected, int site",
     .traits = kPlain | kEffect | kGuesses,
     .infer = no_results,
     .run =
         [](HostCall& call) {
           if ((*call.operands[0].data != 0) != call.op.flag("expected"))
             throw Misprediction{call.op.integer("site"), 1};
         }},
    {.name = "prim.check_broadcast",
     .signature = "sizes pair, bool first_may_be_one, str problem",
     .traits = kPlain | kEffect | kGuesses,
     .infer = no_results,
     .run = check_broadcast},
    {.name = "prim.check_sizes",
     .signature = "sizes pair, bool is_equality, str problem",
     .traits = kPlain | kEffect,
     .infer = no_results,
     .run = check_sizes},
});

}  // namespace

Value detach(Value x) { return is_inexact(x.dtype()) ? emit("prim.detach", {x}) : x; }

Shape contents_of(Value x) {
  if (x.type().contents) return *x.type().contents;
  if (!is_integer(x.dtype())) fail(ErrorKind::kType, "sizes must be integers, not {}", x.dtype());
  constexpr std::int64_t kMostSizes = 64;
  Symbols& symbols = Builder::current().symbols();
  const std::int64_t count = symbols.hint(x.numel()).value_or(1);
  require(count <= kMostSizes, "a tensor of sizes may hold at most {}, not {}", kMostSizes, count);
  require_equal(x.numel(), count, "the length of a tensor of sizes must not depend on data");
  Shape contents, bound;
  for (std::int64_t i = 0; i < count; ++i) {
    bound.insert(bound.end(), {symbols.add(), symbols.add()});
    contents.push_back(bound[2 * i] - bound[2 * i + 1]);
  }
  emit_all("prim.read_sizes", {x, bound});
  return contents;
}

}  // namespace piragua
