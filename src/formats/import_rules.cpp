// Paddle's ops whose name, operands or results differ from ours, or that we make of other ops.
#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <utility>

#include "formats/import_site.h"
#include "ops/size_checks.h"

namespace piragua::saved {
namespace {

using Numbers = std::vector<Scalar>;
constexpr std::int64_t kMostKnown = 64;

Shape to_sizes(const Numbers& numbers) {
  Shape sizes;
  for (const Scalar& number : numbers) sizes.emplace_back(number.integer());
  return sizes;
}

/// Paddle saves integers as floats, which rounds the largest ones up and out of range.
Scalar element_of(const Scalar& number, DType dtype) {
  if (is_integer(dtype) && is_float(number.dtype())) {
    if (number.real() >= highest_of(dtype).real()) return highest_of(dtype);
    if (dtype != DType::kUInt8 && number.real() <= lowest_of(dtype).real()) return lowest_of(dtype);
  }
  return number.converted(dtype);
}

Value literal_tensor(Site& site, Numbers numbers, const Shape& shape, DType dtype) {
  std::string bytes(numbers.size() * size_of(dtype), '\0');
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = element_of(numbers[i], dtype);
    numbers[i].store(dtype, &bytes[i * size_of(dtype)]);
  }
  if (std::ssize(numbers) <= kMostKnown) site.known = std::move(numbers);
  return append("assign_value", {Bytes{std::make_shared<const std::string>(std::move(bytes))}, shape, dtype});
}

Value index_constant(std::int64_t number) { return append("full", {Shape(), number, DType::kInt64}); }

/// Our op of another name, with its parameters bound in the order given.
Call bound(Site& site, std::string_view op_name, std::initializer_list<std::string_view> parameters) {
  Call call = blank_call(op_name);
  for (const std::string_view parameter : parameters) site.bind(call, parameter);
  return call;
}

Results first_results(Call call, std::size_t count) {
  Values results = append(std::move(call));
  results.resize(count);
  return results;
}

// Constants.

Results fill(Site& site, Call call) {
  if (!call.tensor("value") && call.has("value")) {
    const Scalar value = element_of(call.literal("value"), call.dtype("dtype"));
    call.set_literal("value", value);
    const Shape* shape = std::get_if<Shape>(&call.attribute("shape"));
    const auto is_small = [](const Size& size) { return size.constant() >= 0 && size.constant() <= kMostKnown; };
    if (shape && shape->size() <= 1 && std::all_of(shape->begin(), shape->end(), is_small)) {
      site.known = Numbers(product(*shape).constant(), value);
    }
  }
  return append(std::move(call));
}

Results full(Site& site) { return fill(site, site.bind_all("full")); }

Results filled_with(Site& site, int number) {
  Call call = bound(site, "full", {"shape", "dtype"});
  call.set_literal("value", Scalar(number));
  return fill(site, std::move(call));
}

Results filled_like(Site& site, int number) {
  Call call = bound(site, "full_like", {"x", "dtype"});
  call.set_literal("value", Scalar(number));
  return append(std::move(call));
}

Results assign_value(Site& site) {
  return literal_tensor(site, site.numbers("values"), to_sizes(site.numbers("shape")), site.dtype("dtype"));
}

Results full_int_array(Site& site) {
  const Numbers numbers = site.numbers("value");
  return literal_tensor(site, numbers, {std::ssize(numbers)}, site.dtype("dtype"));
}

Results full_batch_size_like(Site& site) {
  const Value input = site.next_tensor();
  Values sizes;
  for (const Scalar& size : site.numbers("shape")) sizes.push_back(index_constant(size.integer()));
  const int from = normalize_axis(site.number("input_dim_idx").integer(), input.rank());
  require(!sizes.empty(), "the shape must have an axis");
  sizes[normalize_axis(site.number("output_dim_idx").integer(), static_cast<int>(sizes.size()))] =
      append("slice", {append("shape64", {input}), Ints{0}, Shape{from}, Shape{from + 1}});
  return append("full", {sizes, site.number("value"), site.dtype("dtype")});
}

/// -1 columns are as many as the rows.
Results eye(Site& site) {
  Call call = site.bind_all("eye");
  const Shape* columns = std::get_if<Shape>(&call.attribute("num_columns"));
  if (columns && *columns == Shape{-1}) {
    if (const Shape* rows = std::get_if<Shape>(&call.attribute("num_rows"))) {
      call.set_literal("num_columns", Shape(*rows));
    } else {
      call.set("num_columns", call.tensors("num_rows"));
    }
  }
  return append(std::move(call));
}

// Arithmetic.

Results copy(Site& site) {
  site.take("dst_place_type");
  site.take("blocking");
  return append("assign", {site.next_tensor()});
}

/// Sizes are scaled and shifted by floats. As integers, those keep the result's contents known.
Results scale(Site& site) {
  Call call = site.bind_all("scale");
  for (const char* name : {"scale", "bias"}) {
    if (!call.tensor("x") || !is_integer(call[0].dtype()) || call.tensor(name)) continue;
    if (call.number(name) == static_cast<double>(call.integer(name)))
      call.set_literal(name, Scalar(call.integer(name)));
  }
  return append(std::move(call));
}

Results clip(Site& site) {
  Call call = site.bind_all("clip");
  for (const char* name : {"min", "max"}) {
    if (call.tensor("x") && is_integer(call[0].dtype()) && call.has(name) && !call.tensor(name)) {
      call.set_literal(name, element_of(call.literal(name), call[0].dtype()));
    }
  }
  return append(std::move(call));
}

Results linear(Site& site) {
  const Value x = site.next_tensor(), weight = site.next_tensor();
  const Value product = append("matmul", {x, weight, false, site.number("transpose_weight", false).truth()});
  const Binding* bias = site.next();
  return bias ? append("add", {product, bias->tensor()}) : product;
}

Results norm(Site& site) {
  site.take("is_test");
  const Value x = site.next_tensor();
  const Value squares = append("sum", {append("square", {x}), Ints{site.number("axis").integer()}, {}, true});
  const Value length = append("sqrt", {append("scale", {squares, 1.0, site.number("epsilon")})});
  return {append("divide", {x, length}), length};
}

Results affine_channel(Site& site) {
  const Value x = site.next_tensor(), factor = site.next_tensor(), bias = site.next_tensor();
  Shape shape(std::max(x.rank(), 2), 1);
  shape[site.text("data_layout") == "NHWC" ? shape.size() - 1 : 1] = -1;
  return append("add", {append("multiply", {x, append("reshape", {factor, shape})}), append("reshape", {bias, shape})});
}

// Layers.

Results batch_norm(Site& site) { return first_results(site.bind_all("batch_norm"), 1); }

Results dropout(Site& site) {
  Call call = bound(site, "dropout", {"x", "is_test", "mode", "state"});
  if (const Binding* seed = site.next()) call.set("state", {seed->tensor()});
  site.bind(call, "p");
  return append(std::move(call));
}

Results pool2d(Site& site) {
  if (!site.number("adaptive", false).truth() || site.op.attributes.contains("kernel_size")) {
    return append(site.bind_all("pool2d"));
  }
  Call call = bound(site, "pool2d",
                    {"x", "output_size", "strides", "paddings", "ceil_mode", "exclusive", "data_format", "pooling_type",
                     "global_pooling", "adaptive", "padding_algorithm"});
  const Shape* literal = std::get_if<Shape>(&call.attribute("output_size"));
  call.set_literal("kernel_size", literal ? *literal : Shape{1, 1});
  if (literal) call.set_literal("output_size", {});
  return append(std::move(call));
}

// Indexing.

Results set_value(Site& site) {
  const Value x = site.next_tensor();
  const Value values = literal_tensor(site, site.numbers("values"), to_sizes(site.numbers("shape")), x.dtype());
  site.known.reset();
  Call call = bound(site, "set_value", {"starts", "ends", "steps", "axes", "decrease_axes", "none_axes"});
  call.set("x", {x});
  call.set("values", {values});
  return append(std::move(call));
}

Results expand_as(Site& site) {
  const Value x = site.next_tensor();
  const Binding* y = site.next();
  site.take("target_shape");
  return y ? append("expand_as", {x, y->tensor()}) : append("expand", {x, to_sizes(site.numbers("target_shape"))});
}

Results unique(Site& site) {
  // Unsorted is in no promised order, so sorted serves for both.
  site.take("is_sorted");
  return append(site.bind_all("unique"));
}

// Control flow and tensor arrays.

Region region_of(const Types& arguments, const std::function<Values(const Values&)>& build) {
  Region region = std::make_unique<piragua::Block>(&Builder::current().block());
  const Builder inside(*region);
  for (const piragua::Type& type : arguments) region->add_argument(type.without_contents());
  append("yield", {build(region->arguments())});
  return region;
}

Results select_input(Site& site) {
  const Value condition = append("cast", {site.next_tensor(), DType::kBool});
  const auto giving = [](Value value) { return region_of({}, [&](const Values&) { return Values{value}; }); };
  Region if_false = giving(site.next_tensor());
  return append(make_call("if", {condition}), giving(site.next_tensor()), std::move(if_false));
}

Results assertion(Site& site) {
  const Value condition = site.next_tensor();
  // The rest only says what to print.
  site.next();
  site.take("summarize");
  const auto raise = [](const Values&) {
    append("prim.fail", {static_cast<int>(ErrorKind::kAssertion), "an assertion of the saved model does not hold"});
    return Values();
  };
  return append(make_call("if", {condition}), region_of({}, [](const Values&) { return Values(); }),
                region_of({}, raise));
}

/// The attribute is undefined for an array that began as an empty Python list.
Results create_array(Site& site) {
  site.take("dtype");
  require(site.op.results.size() == 1, "it must have one result");
  const Type& type = site.op.results[0].type;
  return append("create_array", {type.kind == Type::Kind::kTensorArray ? type.dtype : site.dtype("dtype")});
}

Value length_of(Value array) { return append("reshape", {append("array_length", {array}), Shape()}); }

/// The next operand or the attribute of this name, as a position in [0, length] that may count from the end.
Value array_position(Site& site, const std::string& name, Value length) {
  Values given;
  if (site.op.attributes.contains(name)) {
    for (const Scalar& number : site.numbers(name)) given.push_back(index_constant(number.integer()));
  } else if (const Binding* operand = site.next()) {
    given = operand->tensors();
  }
  require(given.size() == 1, "'{}' must be one number", name);
  const Value position = append("cast", {append("reshape", {given[0], Shape()}), DType::kInt64});
  const Value from_end = append("less_than", {position, index_constant(0)});
  return append("clip", {append("where", {from_end, append("add", {position, length}), position}), 0, length});
}

/// Appends the elements of `source` in [start, end) to `target`.
void extend_array(Value target, Value source, Value start, Value end) {
  Region body = region_of({start.type()}, [&](const Values& position) {
    append("array_write_", {target, append("array_read", {source, position[0]}), length_of(target)});
    const Value next = append("increment", {position[0], 1});
    return Values{append("less_than", {next, end}), next};
  });
  append(make_call("while", {append("less_than", {start, end}), Values{start}}), std::move(body));
}

Results slice_array(Site& site) {
  const Value array = site.next_tensor(), length = length_of(array), part = append("create_array", {array.dtype()});
  const Value start = array_position(site, "starts", length);
  extend_array(part, array, start, array_position(site, "ends", length));
  return part;
}

Results slice_array_dense(Site& site) {
  const Value array = site.next_tensor();
  return append("array_read", {array, array_position(site, "starts", length_of(array))});
}

Results array_pop(Site& site) {
  const Value array = site.next_tensor(), length = length_of(array), rest = append("create_array", {array.dtype()});
  const Value position = array_position(site, "index", length), element = append("array_read", {array, position});
  extend_array(rest, array, index_constant(0), position);
  extend_array(rest, array, append("increment", {position, 1}), length);
  append("assign_out_", {rest, array});
  return {append("assign", {array}), element};
}

/// What is pushed serves a backward pass alone, and a graph that pops has an op that we lack.
Results nothing(Site& site) {
  for (std::size_t i = 0; i < site.op.operands.size(); ++i) site.next();
  return Values();
}

Results ignoring(Site& site, const char* attribute, std::string_view op_name) {
  site.take(attribute);
  return first_results(site.bind_all(op_name), 1);
}

constexpr auto kRules = std::to_array<std::pair<std::string_view, Rule>>({
    {"affine_channel", affine_channel},
    {"array_pop", array_pop},
    {"assert", assertion},
    {"assign_array", copy},
    {"assign_out_",
     [](Site& site) {
       Results source = copy(site);
       site.next();
       return source;
     }},
    {"assign_value", assign_value},
    {"assign_value_",
     [](Site& site) {
       site.next();
       return assign_value(site);
     }},
    {"batch_norm", batch_norm},
    {"clip", clip},
    {"copy_to", copy},
    {"create_array", create_array},
    {"dropout", dropout},
    {"eigvalsh", [](Site& site) { return ignoring(site, "is_test", "eigvalsh"); }},
    {"empty", [](Site& site) { return filled_with(site, 0); }},
    {"empty_like", [](Site& site) { return filled_like(site, 0); }},
    {"expand_as", expand_as},
    {"eye", eye},
    {"full", full},
    {"full_",
     [](Site& site) {
       site.next();
       return full(site);
     }},
    {"full_batch_size_like", full_batch_size_like},
    {"full_int_array", full_int_array},
    {"full_with_tensor", [](Site& site) { return fill(site, bound(site, "full", {"value", "shape", "dtype"})); }},
    {"hsigmoid_loss", [](Site& site) { return ignoring(site, "is_sparse", "hsigmoid_loss"); }},
    {"is_empty",
     [](Site& site) -> Results { return append("equal", {append("numel", {site.next_tensor()}), index_constant(0)}); }},
    {"l1_norm", [](Site& site) -> Results { return append("sum", {append("abs", {site.next_tensor()})}); }},
    // Our third result is not the variance.
    {"layer_norm", [](Site& site) { return first_results(site.bind_all("layer_norm"), 2); }},
    {"linear_v2", linear},
    {"mean_all", [](Site& site) -> Results { return append("mean", {site.next_tensor()}); }},
    {"memcpy", copy},
    {"memcpy_d2h", copy},
    {"memcpy_h2d", copy},
    {"norm", norm},
    {"ones", [](Site& site) { return filled_with(site, 1); }},
    {"ones_like", [](Site& site) { return filled_like(site, 1); }},
    {"pool2d", pool2d},
    {"reverse", [](Site& site) -> Results { return append(site.bind_all("flip")); }},
    {"rint", [](Site& site) -> Results { return append("round", {site.next_tensor()}); }},
    {"scale", scale},
    {"select_input", select_input},
    {"set_value", set_value},
    {"set_value_with_tensor", [](Site& site) -> Results { return append(site.bind_all("set_value")); }},
    {"shadow_feed", copy},
    {"shape", [](Site& site) -> Results { return append("cast", {append("shape64", {site.next_tensor()}), DType::kInt32}); }},
    {"share_data", copy},
    {"shuffle_channel",
     [](Site& site) -> Results { return append("channel_shuffle", {site.next_tensor(), site.number("group", 1)}); }},
    {"slice_array", slice_array},
    {"slice_array_dense", slice_array_dense},
    {"stack_create", nothing},
    {"sync_batch_norm", batch_norm},
    {"tuple_push", nothing},
    {"unique", unique},
    {"view_shape",
     [](Site& site) -> Results { return append("reshape", {site.next_tensor(), to_sizes(site.numbers("dims"))}); }},
    {"zeros", [](Site& site) { return filled_with(site, 0); }},
    {"zeros_like", [](Site& site) { return filled_like(site, 0); }},
});

}  // namespace

Rule find_rule(std::string_view name) {
  const auto* found = std::find_if(kRules.begin(), kRules.end(), [&](const auto& rule) { return rule.first == name; });
  return found == kRules.end() ? nullptr : found->second;
}

}  // namespace piragua::saved
