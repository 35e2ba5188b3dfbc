// Fourier transforms, and the framing of signals.
#include <algorithm>
#include <cmath>

#include "ops/composite.h"
#include "ops/fourier/transform.h"
#include "ops/host_call.h"

namespace piragua::fourier {
namespace {

/// One transform along one axis, divided by length^power. The input's dtype tells whether it is real.
struct Step {
  int axis;
  Size length;
  bool is_forward;
  double power;
  bool gives_real;

  Value operator()(Value x) const { return emit("prim.fft", {x, axis, Shape{length}, is_forward, power, gives_real}); }
};

Step step_of(const Call& op) {
  return {static_cast<int>(op.integer("axis")), op.sizes("length").at(0), op.flag("forward"), op.number("power"),
          op.flag("gives_real")};
}

Size frequencies_of(const Size& length) { return floor_div(length, 2) + 1; }

Types step_type(const Call& op) {
  const Value x = require_inexact(op[0]);
  const Step step = step_of(op);
  const bool takes_real = !is_complex(x.dtype());
  require(step.axis >= 0 && step.axis < x.rank() && !(takes_real && step.gives_real), "there is no such transform");
  require_equal(x.dim(step.axis), step.gives_real ? frequencies_of(step.length) : step.length,
                "the axis does not have the transform's length");
  Shape shape = x.shape();
  shape[step.axis] = takes_real ? frequencies_of(step.length) : step.length;
  return {{step.gives_real ? real_dtype(x.dtype()) : complex_dtype(x.dtype()), shape}};
}

/// The adjoint runs the other way. Of a half spectrum, the frequencies that have a mirror image count twice.
Results step_gradient(const Backward& op) {
  const Step step = step_of(op);
  const bool takes_real = !is_complex(op[0].dtype());
  const Step back{step.axis, step.length, !step.is_forward, step.power, takes_real};
  if (!takes_real && !step.gives_real) return back(op.g);
  const Value frequency = along_axis(iota({frequencies_of(step.length)}, 0), step.axis, op.g.rank());
  const Value is_paired = (frequency > 0) & (frequency * 2 < size_value(step.length));
  const Value weight = where(is_paired, constant(takes_real ? 0.5 : 2, real_dtype(op.g.dtype())), 1);
  return takes_real ? back(op.g * weight) : back(op.g) * weight;
}

void run_step(HostCall& call) {
  const HostValue &input = call.operands[0], &output = call.results[0];
  if (is_half(input.type->dtype)) fail(ErrorKind::kRuntime, "it does not take {}", input.type->dtype);
  const Step step = step_of(call.op);
  const std::int64_t length = step.length.evaluate(call.symbols);
  if (length <= 0 || output.bytes == 0) {
    std::fill_n(output.data, output.bytes, 0);
    return;
  }
  const std::span<const Size> shape = input.type->shape;
  const Transform transform{input.data,
                            output.data,
                            input.type->dtype,
                            output.type->dtype,
                            product(shape.first(step.axis)).evaluate(call.symbols),
                            length,
                            product(shape.subspan(step.axis + 1)).evaluate(call.symbols),
                            step.is_forward,
                            std::pow(static_cast<double>(length), -step.power)};
  transform.run();
}

/// The steps of a transform over several axes, in their order. `lengths` overrides the sizes.
std::vector<Step> steps_of(const Call& op) {
  const std::string& norm = op.text("normalization");
  require(norm == "backward" || norm == "forward" || norm == "ortho",
          "'norm' must be 'backward', 'forward' or 'ortho', not '{}'", norm);
  const bool is_forward = op.flag("forward");
  const double power = norm == "ortho" ? 0.5 : (norm == "forward") == is_forward ? 1 : 0;
  std::vector<Step> steps;
  for (const std::int64_t axis : distinct_axes(op.ints("axes"), op[0].rank())) {
    steps.push_back({static_cast<int>(axis), op[0].dim(axis), is_forward, power, false});
  }
  require(!steps.empty(), "there is no axis to transform");
  if (!op.has("lengths")) return steps;
  const Shape lengths = shape_argument(op, "lengths");
  require(lengths.size() == steps.size(), "there are {} lengths for {} axes", lengths.size(), steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    require_at_most(1, lengths[i], "a length must be positive");
    steps[i].length = lengths[i];
  }
  return steps;
}

/// Each axis is cut, or padded with zeros, to what its step takes.
Value transformed(Value x, const std::vector<Step>& steps) {
  Shape shape = x.shape();
  for (const Step& step : steps) shape[step.axis] = step.gives_real ? frequencies_of(step.length) : step.length;
  x = embed(x, shape, Shape(x.rank(), 0), Ints(x.rank(), 1));
  for (const Step& step : steps) x = step(x);
  return x;
}

Value as_complex(Value x) { return cast(x, complex_dtype(require_inexact(x).dtype())); }

Results real_to_complex(const Call& op) {
  const Value x = require_float(op[0]);
  std::vector<Step> steps = steps_of(op);
  std::reverse(steps.begin(), steps.end());
  return transformed(op.flag("onesided") ? x : as_complex(x), steps);
}

Results complex_to_real(const Call& op) {
  std::vector<Step> steps = steps_of(op);
  Step& last = steps.back();
  const std::int64_t given = op.integer("last_dim_size");
  require(given >= 0, "'last_dim_size' must not be negative, but it is {}", given);
  if (given > 0 || !op.has("lengths")) last.length = given > 0 ? Size(given) : 2 * max(last.length - 1, 0);
  last.gives_real = true;
  return transformed(as_complex(op[0]), steps);
}

Results fftshift(const Call& op) {
  Value x = op[0];
  for (const std::int64_t given : op.ints("axes")) {
    require(x.rank() > 0, "a 0-d tensor has no axis {}", given);
    const int axis = normalize_axis(given, x.rank());
    const Size size = x.dim(axis), low = floor_div(size, 2), high = floor_div(size + 1, 2);
    const Size &head = op.flag("inverse") ? low : high, &tail = op.flag("inverse") ? high : low;
    Shape starts(x.rank(), 0);
    const Ints steps(x.rank(), 1);
    const Value moved_up =
        update_slice(emit("prim.undefined", {x.dtype(), x.shape()}), slice_axis(x, axis, head, tail), starts, steps);
    starts[axis] = tail;
    x = update_slice(moved_up, slice_axis(x, axis, 0, head), starts, steps);
  }
  return x;
}

/// Whether a signal runs along the first axis, and not the last.
bool runs_along_first(const Call& op, int least_rank) {
  const std::int64_t axis = op.integer("axis"), hop = op.integer("hop_length");
  require(axis == 0 || axis == -1, "'axis' must be 0 or -1, not {}", axis);
  require(hop > 0, "'hop_length' must be positive, not {}", hop);
  require_least_rank(op[0], least_rank, "x");
  return axis == 0;
}

/// [frames, length, ...] along the first axis, and [..., length, frames] along the last.
Results frame(const Call& op) {
  const Value x = op[0];
  const bool is_first = runs_along_first(op, 1);
  const int axis = is_first ? 0 : x.rank() - 1;
  const std::int64_t length = op.integer("frame_length"), hop = op.integer("hop_length");
  require(length > 0, "'frame_length' must be positive, not {}", length);
  require_at_most(length, x.dim(axis), "a frame must not be longer than the signal");
  const Value frames = windows(x, axis, floor_div(max(x.dim(axis) - length, 0), hop) + 1, length, hop);
  return move_axis(frames, x.rank(), is_first ? 1 : axis);
}

Results overlap_add(const Call& op) {
  const bool is_first = runs_along_first(op, 2);
  const int last = op[0].rank() - 1, axis = is_first ? 0 : last - 1;
  const Value frames = move_axis(op[0], is_first ? 1 : axis, last);
  const Size length = max((frames.dim(axis) - 1) * op.integer("hop_length") + frames.dim(-1), 0);
  return emit("prim.fold", {frames, axis, Shape{length}, op.integer("hop_length"), 1});
}

const OpFamily kFamily({
    {.name = "prim.fft",
     .signature = "Tensor x, int axis, sizes length, bool forward, float power, bool gives_real",
     .infer = step_type,
     .vjp = step_gradient,
     .run = run_step},
    {.name = "fft_c2c",
     .signature = "Tensor x, ints axes, str normalization, bool forward, sizes lengths = none",
     .decompose = [](const Call& op) -> Results { return transformed(as_complex(op[0]), steps_of(op)); }},
    {.name = "fft_r2c",
     .signature = "Tensor x, ints axes, str normalization, bool forward, bool onesided, sizes lengths = none",
     .decompose = real_to_complex},
    {.name = "fft_c2r",
     .signature = "Tensor x, ints axes, str normalization, bool forward, int last_dim_size = 0, sizes lengths = none",
     .decompose = complex_to_real},
    {.name = "fftshift",
     .signature = "Tensor x, ints axes, bool inverse = false",
     .traits = kKeepsHalves,
     .decompose = fftshift},
    {.name = "frame",
     .signature = "Tensor x, int frame_length, int hop_length, int axis = -1",
     .traits = kKeepsHalves,
     .decompose = frame},
    {.name = "overlap_add", .signature = "Tensor x, int hop_length, int axis = -1", .decompose = overlap_add},
});

}  // namespace
}  // namespace piragua::fourier
