// Recurrent layers, as loops over time.
#include "ops/composite.h"
#include "ops/primitives/regions.h"
#include "ops/size_checks.h"

namespace piragua {
namespace {

enum class Cell : std::uint8_t { kLstm, kGru, kTanh, kRelu };

Cell cell_named(const std::string& mode) {
  if (mode == "LSTM" || mode == "GRU") return mode == "LSTM" ? Cell::kLstm : Cell::kGru;
  require(mode == "RNN_TANH" || mode == "RNN_RELU", "the mode must be LSTM, GRU, RNN_TANH or RNN_RELU, not '{}'", mode);
  return mode == "RNN_TANH" ? Cell::kTanh : Cell::kRelu;
}

Value shaped(Value x, const Shape& shape, const std::string& name) {
  require_same_shape(x.shape(), shape, fmt::format("{} has the wrong shape", name));
  return reshape(x, shape);
}

Value times_transposed(Value x, Value weight) { return emit("matmul", {x, weight, false, true}); }

/// One direction of one layer.
struct Recurrence {
  Cell cell;
  Value input_weight, hidden_weight, input_bias, hidden_bias;
  bool is_reverse;

  /// `projected` is the input's share of the gates.
  Values next_state(Value projected, const Values& state) const {
    const Value h = state[0], recurrent = times_transposed(h, hidden_weight);
    const auto gate = [&](Value gates, int which) { return slice_axis(gates, 1, h.dim(1) * which, h.dim(1)); };
    if (cell == Cell::kGru) {
      const Value own = recurrent + hidden_bias;
      const Value reset = sigmoid(gate(projected, 0) + gate(own, 0)),
                  update = sigmoid(gate(projected, 1) + gate(own, 1));
      const Value candidate = tanh(gate(projected, 2) + reset * gate(own, 2));
      return {(h - candidate) * update + candidate};
    }
    const Value gates = projected + recurrent;
    if (cell != Cell::kLstm) return {cell == Cell::kTanh ? tanh(gates) : emit("relu", {gates})};
    const Value c = sigmoid(gate(gates, 1)) * state[1] + sigmoid(gate(gates, 0)) * tanh(gate(gates, 2));
    return {sigmoid(gate(gates, 3)) * tanh(c), c};
  }

  /// Gives the outputs, and then the last state. `lengths` is null, or a column.
  Values run(Value x, const Values& initial, Value lengths) const {
    const Value projected =
        times_transposed(x, input_weight) + (cell == Cell::kGru ? input_bias : input_bias + hidden_bias);
    const Value steps = size_value(x.dim(0));
    const Ints step_axes = {-1, 0, 1};
    Values carried{constant(0, DType::kInt64), constant(0, x.dtype(), {x.dim(0), x.dim(1), initial[0].dim(1)})};
    carried.insert(carried.end(), initial.begin(), initial.end());
    Values results = emit_loop(steps > 0, carried, [&](const Values& now) {
      const Value time = is_reverse ? steps - 1 - now[0] : now[0];
      const Values state(now.begin() + 2, now.end());
      Values next = next_state(gather(projected, {time}, step_axes, {x.dim(1), projected.dim(2)}), state);
      Value output = next[0];
      if (lengths) {
        output = where(time < lengths, output, 0);
        for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(time < lengths, next[i], state[i]);
      }
      // Added to zeros, because the gradient of a write that replaces would have to clear the row again.
      next.insert(next.begin(),
                  {now[0] + 1 < steps, now[0] + 1, scatter(now[1], output, {time}, step_axes, Combine::kSum)});
      return next;
    });
    results.erase(results.begin());
    return results;
  }
};

Value checked_lengths(Value given, const Size& steps, const Size& batch) {
  if (!is_integer(given.dtype())) fail(ErrorKind::kType, "sequence_length must hold integers, not {}", given.dtype());
  const Value lengths = cast(shaped(given, {batch}, "sequence_length"), DType::kInt64);
  return checked(lengths, (lengths >= 0) & (lengths <= size_value(steps)),
                 "a sequence_length must be from 0 to the number of steps");
}

/// Whether each element that passes to `layer` is kept.
Value dropout_mask(const Call& op, const Shape& shape, int layer) {
  const Value key =
      op.integer("seed") != 0 ? constant(op.integer("seed"), DType::kInt64) : op.scalar("state", DType::kInt64);
  constexpr int kBits = 24;
  const Value draw = random_bits(key, shape, layer) & ((1 << kBits) - 1);
  return draw >= Scalar(static_cast<std::int64_t>(op.number("dropout_prob") * (1 << kBits)));
}

/// Gives the outputs, the mask of the last dropout, and the last states.
Results rnn(const Call& op) {
  const Cell cell = cell_named(op.text("mode"));
  const std::int64_t layers = op.integer("num_layers"), hidden = op.integer("hidden_size");
  const std::int64_t directions = op.flag("is_bidirec") ? 2 : 1;
  require(layers > 0 && hidden > 0, "num_layers and hidden_size must be positive, not {} and {}", layers, hidden);
  const double dropped_share = op.number("dropout_prob");
  require(dropped_share >= 0 && dropped_share <= 1, "dropout_prob must be from 0 to 1, not {}", dropped_share);
  const Values weights = op.tensors("weight_list");
  Values initial = op.tensors("pre_state");
  require(std::ssize(weights) / 4 / directions == layers && std::ssize(weights) % (4 * directions) == 0,
          "each layer and direction takes 4 weights, but there are {}", weights.size());
  require(initial.size() == (cell == Cell::kLstm ? 2U : 1U), "an LSTM has 2 states and the others 1, not {}",
          initial.size());

  Value x = require_float(op[0]);
  require_rank(x, 3, "x");
  const Size steps = x.dim(0), batch = x.dim(1),
             gates = Size(hidden) * (cell == Cell::kLstm  ? 4
                                     : cell == Cell::kGru ? 3
                                                          : 1);
  x = shaped(x, {steps, batch, op.integer("input_size")}, "x");
  for (const Value weight : weights) require_same_dtype({x, weight});
  for (Value& state : initial) {
    require_same_dtype({x, state});
    state = shaped(state, {layers * directions, batch, hidden}, "an initial state");
  }
  const Value lengths =
      op.has("sequence_length") ? insert_axis(checked_lengths(op.tensor("sequence_length"), steps, batch), 1) : Value();
  // Padding may hold anything, and zero times NaN would reach the weights' gradients.
  if (lengths) x = where(iota({steps, 1, 1}, 0) < lengths, x, 0);

  Value mask = constant(true, DType::kBool, {steps, batch, directions * hidden});
  std::vector<Values> last(initial.size());
  for (int layer = 0; layer < layers; ++layer) {
    if (layer > 0 && dropped_share > 0 && !op.flag("is_test")) {
      mask = dropout_mask(op, x.shape(), layer);
      x = where(mask, x * (dropped_share < 1 ? 1 / (1 - dropped_share) : 0), 0);
    }
    Values outputs;
    for (std::int64_t row = layer * directions; row < (layer + 1) * directions; ++row) {
      const auto weight = [&](std::int64_t position, const Shape& shape) {
        return shaped(weights[position], shape, fmt::format("weight_list[{}]", position));
      };
      const std::int64_t matrices = 2 * row, biases = matrices + std::ssize(weights) / 2;
      const Recurrence recurrence{cell,
                                  weight(matrices, {gates, x.dim(2)}),
                                  weight(matrices + 1, {gates, hidden}),
                                  weight(biases, {gates}),
                                  weight(biases + 1, {gates}),
                                  row % directions == 1};
      Values state;
      for (const Value all : initial) state.push_back(reshape(slice_axis(all, 0, row, 1), {batch, hidden}));
      const Values results = recurrence.run(x, state, lengths);
      outputs.push_back(results[0]);
      for (std::size_t i = 0; i < last.size(); ++i) last[i].push_back(insert_axis(results[i + 1], 0));
    }
    x = concatenate(outputs, 2);
  }
  Values results{x, cast(mask, DType::kUInt8)};
  for (const Values& rows : last) results.push_back(concatenate(rows, 0));
  return results;
}

const OpFamily kFamily({
    // `dropout_state_in` belongs to cuDNN's generator, and holds nothing on a CPU.
    {.name = "rnn",
     .signature =
         "Tensor x, Tensor[] pre_state, Tensor[] weight_list, Tensor sequence_length = none, "
         "Tensor dropout_state_in = none, float dropout_prob = 0, bool is_bidirec = false, int input_size = 10, "
         "int hidden_size = 100, int num_layers = 1, str mode = \"RNN_TANH\", int seed = 0, "
         "bool is_test = false, scalar state = none",
     .traits = kRandom | kHasTestMode,
     .decompose = rnn},
    {.name = "checked_lengths",
     .signature = "Tensor sequence_length, sizes steps, sizes batch",
     .decompose = [](const Call& op) -> Results {
       return checked_lengths(op[0], size_argument(op, "steps"), size_argument(op, "batch"));
     }},
});

}  // namespace
}  // namespace piragua
