#include "ops/library.h"

#include <limits>

#include "ops/builder.h"
#include "ops/composite.h"

namespace piragua {
namespace {

thread_local LibraryOffer::Entries offered_entries;

/// The halves that the user's op was given, arranged as `x` is. Null if `x` is not merely those, widened for that op.
Value before_widening(Value x) {
  const Operation* op = x.definer();
  if (!op || op->origin != Builder::current().origin) return {};
  if (op->name() == "prim.cast") return is_half(op->operand(0).dtype()) ? op->operand(0) : Value();
  const Value source = op->has(kIndexMap) ? before_widening(op->operand(0)) : Value();
  if (!source) return {};
  Call arranged(*op);
  arranged.operands[0] = source;
  return Builder::current().emit(std::move(arranged))[0];
}

/// Empty unless they were all halves of one dtype.
Values as_halves(const Values& operands) {
  Values halves;
  for (const Value operand : operands) {
    halves.push_back(before_widening(operand));
    if (!halves.back() || halves.back().dtype() != halves[0].dtype()) return {};
  }
  return halves;
}

/// The three passes are the derivatives of one function that is linear in each part, so they are each other's too.
Results library_convolution_vjp(const Backward& op) {
  const std::int64_t own = op.integer("part");
  Values parts = op.operands, gradients;
  parts.insert(parts.begin() + own, op.g);
  for (std::int64_t part = 0; part < 3; ++part) {
    if (part == own) continue;
    Call pass = static_cast<const Call&>(op);
    pass.operands = parts;
    pass.operands.erase(pass.operands.begin() + part);
    pass.set_literal("part", Scalar(part));
    pass.set_literal("shape", parts[part].shape());
    gradients.push_back(Builder::current().emit(std::move(pass))[0]);
  }
  return gradients;
}

Argument given_scale(const Call& op) { return op.has("scale") ? Argument(op.literal("scale")) : Argument(); }

Value ordinary_attention(const Call& op, const Values& operands) {
  return emit("attention",
              {operands[0], operands[1], operands[2], {}, 0.0, op.flag("causal"), false, false, given_scale(op)});
}

Types library_attention_types(const Call& op) {
  const Value query = op[0];
  return {{query.dtype(), {query.dim(0), query.dim(1), query.dim(2), op[2].dim(3)}},
          {DType::kFloat32, {query.dim(0), query.dim(2), query.dim(1), 1}}};
}

/// The logarithm of each softmax's denominator, which a library's backward pass reads.
Results attention_statistics(const Call& op) {
  const Value query = to_compute_dtype(op[0]), key = to_compute_dtype(op[1]);
  const DType dtype = query.dtype();
  const Value scale = op.has("scale") ? op.scalar("scale", dtype) : rsqrt(size_value(max(query.dim(3), 1), dtype));
  Value scores = contract(query, Ints{0, 2, 1, 4}, key, Ints{0, 3, 1, 4}, 4) * scale;
  if (op.flag("causal")) {
    const Shape shape = scores.shape();
    scores = where(iota(shape, 3) <= iota(shape, 2), scores, -std::numeric_limits<double>::infinity());
  }
  const Value largest = reduce(scores, Combine::kMax, Ints{3}, true);
  return log(sum(exp(scores - largest), Ints{3}, true)) + largest;
}

/// No library has this, so it differentiates the ordinary ops twice. That takes in all that the query, key and value do
/// through the forward results, which therefore get nothing.
Results attention_gradient_vjp(const Backward& op) {
  const LibraryOffer none({});
  Values sources;
  for (const int operand : {0, 1, 2, 3}) sources.push_back(cast(op[operand], DType::kFloat32));
  const Block& block = Builder::current().block();
  const Values slopes =
      op.pull_back(block, {ordinary_attention(op, sources)}, {sources[3]}, {sources[0], sources[1], sources[2]});
  Values reached, cotangents;
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    if (!op.cotangents[i]) continue;
    reached.push_back(slopes[i]);
    cotangents.push_back(op.cotangents[i]);
  }
  return op.pull_back(block, reached, cotangents, sources);
}

void refuse_to_run_on_host(HostCall& /*call*/) { throw InternalError("a call of a device's library reached the host"); }

Values gradients_of(Value target, Value cotangent, const Values& inputs) {
  return emit_all("grad", {Values{target}, Values{cotangent}, inputs, Values()});
}

Values ordinary_convolution(const Call& op, const Values& arguments, const Ints& paddings) {
  const std::int64_t part = op.integer("part");
  Values parts{arguments[0], arguments[1]};
  parts.insert(parts.begin() + part, arguments[2]);
  const int last = parts[1].rank() - 1;
  Call forward = make_call(last == 3 ? "conv2d" : "conv3d",
                           {parts[0], move_axis(parts[1], last, 1), op.ints("strides"), paddings});
  // The two ops take these in different orders.
  for (const char* name : {"dilations", "groups"}) forward.set_literal(name, op.attribute(name));
  forward.set_literal("data_format", std::string(last == 3 ? "NHWC" : "NDHWC"));
  const Value output = Builder::current().emit(std::move(forward))[0];
  return part == static_cast<int>(ConvolutionPart::kOutput) ? Values{output}
                                                            : gradients_of(output, parts[2], {parts[part]});
}

/// Only the compiler emits these.
constexpr std::uint32_t kForLibrary = kStructural | kKeepsHalves;

const OpFamily kFamily({
    {.name = "prim.convolution",
     .signature =
         "Tensor first, Tensor second, int part, sizes shape, ints strides, ints dilations, sizes paddings, int groups",
     .traits = kForLibrary,
     .infer = [](const Call& op) -> Types {
       return {{op[0].dtype(), op.sizes("shape")}};
     },
     .vjp = library_convolution_vjp,
     .run = refuse_to_run_on_host},
    {.name = "prim.attention",
     .signature = "Tensor query, Tensor key, Tensor value, bool causal, scalar scale = none",
     .traits = kForLibrary,
     .infer = library_attention_types,
     .vjp = [](const Backward& op) -> Results {
       return emit_all("prim.attention_gradient",
                       {op[0], op[1], op[2], op.g, op.y, op.results[1], op.flag("causal"), given_scale(op)});
     },
     .run = refuse_to_run_on_host},
    {.name = "prim.attention_gradient",
     .signature =
         "Tensor query, Tensor key, Tensor value, Tensor gradient, Tensor out, Tensor statistics, bool causal, "
         "scalar scale = none",
     .traits = kForLibrary,
     .infer =
         [](const Call& op) {
           return types_of({op[0], op[1], op[2]});
         },
     .vjp = attention_gradient_vjp,
     .run = refuse_to_run_on_host},
    {.name = "prim.attention_statistics",
     .signature = "Tensor query, Tensor key, bool causal, scalar scale = none",
     .traits = kForLibrary,
     .decompose = attention_statistics},
});

}  // namespace

LibraryOffer::LibraryOffer(Entries entries) : previous_(std::exchange(offered_entries, entries)) {}
LibraryOffer::~LibraryOffer() { offered_entries = previous_; }
LibraryOffer::Entries LibraryOffer::current() { return offered_entries; }

Value library_convolution(ConvolutionPart part, const Shape& shape, Value first, Value second,
                          const ConvolutionGeometry& geometry) {
  Values operands = as_halves({first, second});
  if (operands.empty()) operands = {first, second};
  return cast(emit("prim.convolution", {operands[0], operands[1], static_cast<int>(part), shape, geometry.strides,
                                        geometry.dilations, geometry.paddings, geometry.groups}),
              first.dtype());
}

Value library_attention(Value query, Value key, Value value, bool is_causal, const std::optional<Scalar>& scale) {
  const Values halves = as_halves({query, key, value});
  if (halves.empty()) return {};
  const Argument factor = scale ? Argument(*scale) : Argument();
  return cast(emit("prim.attention", {halves[0], halves[1], halves[2], is_causal, factor}), query.dtype());
}

Program stand_in_for(const Call& call, const Types& types, const Ints& paddings) {
  Program program;
  Symbols symbols;
  const Builder builder(program.block(), symbols, Builder::Inlining::kNone);
  Values arguments, results;
  for (const Type& type : types) arguments.push_back(program.block().add_argument(type));
  if (call.def->name == "prim.convolution") {
    results = ordinary_convolution(call, arguments, paddings);
  } else if (call.def->name == "prim.attention") {
    results = {ordinary_attention(call, arguments),
               emit("prim.attention_statistics", {arguments[0], arguments[1], call.flag("causal"), given_scale(call)})};
  } else {
    results =
        gradients_of(ordinary_attention(call, arguments), arguments[3], {arguments[0], arguments[1], arguments[2]});
  }
  emit_all("yield", {results});
  return program;
}

}  // namespace piragua
