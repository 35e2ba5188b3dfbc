// Ops that choose elements: by flat position, by source, by membership, or in all combinations.
#include <algorithm>

#include "ops/composite.h"
#include "ops/host_call.h"
#include "ops/ordering.h"

namespace piragua {
namespace {

Value index_operand(const Call& op) {
  const Value index = op.tensor("index");
  if (!is_integer(index.dtype())) fail(ErrorKind::kType, "'index' must hold integers, not {}", index.dtype());
  return cast(index, DType::kInt64);
}

Results take(const Call& op) {
  const std::string& mode = op.text("mode");
  require(mode == "raise" || mode == "wrap" || mode == "clip",
          "the mode must be 'raise', 'wrap' or 'clip', but it is '{}'", mode);
  const Value count = size_value(op[0].numel());
  Value index = index_operand(op);
  if (mode == "wrap") index = index % maximum(count, 1);
  index = mode == "clip" ? maximum(minimum(index, count - 1), 0)
                         : where((index < 0) & (index >= -count), index + count, index);
  return gather(flattened(op[0]), {index}, {-1}, index.shape(), ErrorKind::kValue);
}

/// Row i comes from the input that `index[i]` names.
Results multiplex(const Call& op) {
  const Values inputs = op.tensors("inputs");
  require(inputs.size() >= 2, "it needs at least 2 inputs, but has {}", inputs.size());
  require_same_dtype(inputs);
  const Value given = index_operand(op);
  if (given.rank() != 2 || inputs[0].rank() < 2) fail(ErrorKind::kRuntime, "'index' and the inputs must have rows");
  require_equal(given.dim(1), 1, "'index' must be one column");
  const Size& rows = given.dim(0);
  require_at_most(rows, inputs[0].dim(0), "'index' must not have more rows than the inputs");
  const auto count = static_cast<int>(inputs.size());
  const Value source = checked(given, (given >= 0) & (given < count), "an index must name one of the inputs");
  const Value column = along_axis(reshape(source, {rows}), 0, inputs[0].rank());
  Value result = slice_axis(inputs[0], 0, 0, rows);
  for (int i = 1; i < count; ++i) {
    require_same_shape(inputs[i].shape(), inputs[0].shape(), "the inputs must have one shape");
    result = where(equal(column, i), slice_axis(inputs[i], 0, 0, rows), result);
  }
  return result;
}

Results isin(const Call& op) {
  const auto [x, listed] = promote_pair(op[0], op[1]);
  const Value members = flattened(listed), wanted = flattened(x);
  const Value sorted = gather(members, {sorted_positions(members, members.dim(0))}, {-1}, members.shape());
  const Value is_found = insertion_points(sorted, wanted, false) < insertion_points(sorted, wanted, true);
  const Value is_member = reshape(is_found & ~is_nan(wanted), x.shape());
  return op.flag("invert") ? ~is_member : is_member;
}

Results combinations(const Call& op) {
  constexpr std::int64_t kMostChosen = 32;
  const Value x = op[0];
  if (x.rank() != 1) fail(ErrorKind::kType, "'x' must be 1-d, but it is {}-d", x.rank());
  const std::int64_t chosen = op.integer("r");
  require(chosen >= 0 && chosen <= kMostChosen, "'r' must be from 0 to {}, but it is {}", kMostChosen, chosen);
  if (chosen == 0) return slice_axis(x, 0, 0, 0);
  const bool repeats = op.flag("with_replacement");
  Size count = 1;
  for (std::int64_t k = 0; k < chosen; ++k) count = floor_div(count * max(x.dim(0) + (repeats ? k : -k), 0), k + 1);
  const Shape shape{count, chosen};
  return gather(x, {emit("prim.combinations", {shape, x.shape(), repeats})}, {-1}, shape);
}

/// Each row is the one before it, with the last entry that can still grow made larger, and those after it lowest.
void list_combinations(HostCall& call) {
  auto* row = reinterpret_cast<std::int64_t*>(call.results[0].data);
  const std::int64_t width = call.results[0].type->shape[1].constant(), rows = call.results[0].bytes / 8 / width;
  const std::int64_t highest = call.op.sizes("choices")[0].evaluate(call.symbols) - 1;
  const std::int64_t gap = call.op.flag("repeats") ? 0 : 1;
  for (std::int64_t i = 0; i < rows; ++i, row += width) {
    std::int64_t grown = 0;
    row[0] = 0;
    if (i > 0) {
      std::copy_n(row - width, width, row);
      grown = width - 1;
      while (grown > 0 && row[grown] == highest - gap * (width - 1 - grown)) --grown;
      ++row[grown];
    }
    for (std::int64_t k = grown + 1; k < width; ++k) row[k] = row[k - 1] + gap;
  }
}

const OpFamily kFamily({
    {.name = "take",
     .signature = R"(Tensor x, Tensor index, str mode = "raise")",
     .traits = kKeepsHalves,
     .decompose = take},
    {.name = "multiplex", .signature = "Tensor[] inputs, Tensor index", .traits = kKeepsHalves, .decompose = multiplex},
    {.name = "isin", .signature = "Tensor x, Tensor test_x, bool invert = false", .decompose = isin},
    {.name = "combinations",
     .signature = "Tensor x, int r = 2, bool with_replacement = false",
     .traits = kKeepsHalves,
     .decompose = combinations},
    {.name = "prim.combinations",
     .signature = "sizes shape, sizes choices, bool repeats",
     .infer = [](const Call& op) -> Types {
       return {{DType::kInt64, op.sizes("shape")}};
     },
     .run = list_combinations},
});

}  // namespace
}  // namespace piragua
