// Ops on padded batches of sequences: masks, alignment losses, beam paths and edit distances.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/host_call.h"
#include "ops/scaled_gradient.h"

namespace piragua {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

Value to_int64(Value x, std::string_view name) {
  require(is_integer(x.dtype()), "'{}' must hold integers, but it is {}", name, x.dtype());
  return cast(x, DType::kInt64);
}

/// One length for each sequence, each in [least, most].
Value lengths_argument(const Call& op, std::string_view name, const Size& batch, int least, const Size& most) {
  require_equal(op.tensor(name).numel(), batch, fmt::format("'{}' must hold one length for each sequence", name));
  const Value lengths = reshape(to_int64(op.tensor(name), name), {batch});
  return checked(lengths, (lengths >= least) & (lengths <= size_value(most)),
                 fmt::format("'{}' must be at least {}, and at most the padded length", name, least));
}

/// A negative `max_len` stands for the largest length.
Results sequence_mask(const Call& op) {
  const Value given = require_real(op[0]);
  const Value lengths = cast(is_float(given.dtype()) ? ceil(detach(given)) : given, DType::kInt64);
  const Shape& asked = op.sizes("max_len");
  const Size width = asked.size() == 1 && is_less(asked[0], 0)
                         ? contents_of(maximum(reduce(lengths, Combine::kMax, all_axes(lengths.rank())), 0))[0]
                         : size_argument(op, "max_len");
  const Value places = iota({checked_size(width, "the largest length must not be negative")}, 0);
  return cast(places < insert_axis(lengths, lengths.rank()), op.dtype("out_dtype"));
}

// The external ops below take their sizes as a last operand, and work on int64 and float64 alone.

std::int64_t* integers(const HostValue& value) { return reinterpret_cast<std::int64_t*>(value.data); }
double* numbers(const HostValue& value) { return reinterpret_cast<double*>(value.data); }

double log_add(double a, double b) {
  if (a == kNever) return b;
  if (b == kNever) return a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// A lattice op gives each sample's loss, which is minus the logarithm of the probability of all its alignments, and the
// gradient of that loss for the logarithms in its first operand.

Types infer_lattice(const Call& op) {
  return {Type{DType::kFloat64, {op[0].dim(0)}}, Type{DType::kFloat64, op[0].shape()}};
}

Results lattice_vjp(const Backward& op) {
  if (op.cotangents[1]) fail(ErrorKind::kNotImplemented, "alignment losses have no second derivative");
  return along_axis(op.g, 0, op[0].rank()) * op.results[1];
}

/// One sample. `scores` is [step, state], and the states are the labels with a blank around each.
double align_ctc(const double* scores, const std::int64_t* symbols, std::int64_t steps, std::int64_t states,
                 std::int64_t width, double* gradient) {
  const auto skips_blank = [&](std::int64_t s) { return s >= 3 && s < states && symbols[s] != symbols[s - 2]; };
  std::int64_t needed = states / 2;
  for (std::int64_t s = 3; s < states; s += 2) needed += skips_blank(s) ? 0 : 1;
  // Paddle leaves out a sample that is too short for its labels.
  if (steps < needed || steps == 0) return 0;

  std::vector<double> before(steps * states, kNever);
  std::copy_n(scores, std::min<std::int64_t>(states, 2), before.begin());
  for (std::int64_t t = 1; t < steps; ++t) {
    const double* previous = &before[(t - 1) * states];
    for (std::int64_t s = 0; s < states; ++s) {
      const double near = s > 0 ? log_add(previous[s], previous[s - 1]) : previous[s];
      before[t * states + s] = (skips_blank(s) ? log_add(near, previous[s - 2]) : near) + scores[t * width + s];
    }
  }
  const double total = states > 1 ? log_add(before.back(), before[before.size() - 2]) : before.back();
  if (total == kNever) return -total;

  std::vector<double> after(states + 1, kNever);
  after[states - 1] = after[std::max<std::int64_t>(states - 2, 0)] = 0;
  for (std::int64_t t = steps - 1; t >= 0; --t) {
    for (std::int64_t s = 0; s < states; ++s) {
      gradient[t * width + s] = -std::exp(before[t * states + s] + after[s] - total);
      after[s] += scores[t * width + s];
    }
    for (std::int64_t s = 0; s < states; ++s) {
      const double near = log_add(after[s], after[s + 1]);
      after[s] = skips_blank(s + 2) ? log_add(near, after[s + 2]) : near;
    }
  }
  return -total;
}

void run_ctc_lattice(HostCall& call) {
  const std::int64_t* sizes = integers(call.operands[4]);
  const std::int64_t steps = sizes[1], width = sizes[2];
  std::fill_n(numbers(call.results[1]), sizes[0] * steps * width, 0.0);
  for (std::int64_t n = 0; n < sizes[0]; ++n) {
    const std::int64_t length = integers(call.operands[2])[n], labels = integers(call.operands[3])[n];
    require(length >= 0 && length <= steps && labels >= 0 && labels <= width / 2, "a length is out of range");
    numbers(call.results[0])[n] =
        align_ctc(numbers(call.operands[0]) + n * steps * width, integers(call.operands[1]) + n * width, length,
                  2 * labels + 1, width, numbers(call.results[1]) + n * steps * width);
  }
}

/// One sample. `scores` is [step, labels emitted, 2]: the blank, which takes a step, and the next label.
double align_transducer(const double* scores, std::int64_t steps, std::int64_t states, std::int64_t width,
                        double* gradient) {
  const auto at = [&](std::int64_t t, std::int64_t u) { return 2 * (t * width + u); };
  std::vector<double> before(steps * states);
  for (std::int64_t t = 0; t < steps; ++t) {
    for (std::int64_t u = 0; u < states; ++u) {
      const double by_blank = t > 0 ? before[(t - 1) * states + u] + scores[at(t - 1, u)] : kNever;
      const double by_label = u > 0 ? before[t * states + u - 1] + scores[at(t, u - 1) + 1] : kNever;
      before[t * states + u] = t + u == 0 ? 0 : log_add(by_blank, by_label);
    }
  }
  const double total = before.back() + scores[at(steps - 1, states - 1)];
  if (total == kNever) return -total;

  std::vector<double> after(states, kNever);
  after.back() = 0;
  for (std::int64_t t = steps - 1; t >= 0; --t) {
    for (std::int64_t u = states - 1; u >= 0; --u) {
      const double by_blank = after[u] + scores[at(t, u)];
      const double by_label = u + 1 < states ? after[u + 1] + scores[at(t, u) + 1] : kNever;
      gradient[at(t, u)] = -std::exp(before[t * states + u] + by_blank - total);
      gradient[at(t, u) + 1] = -std::exp(before[t * states + u] + by_label - total);
      after[u] = log_add(by_blank, by_label);
    }
  }
  return -total;
}

void run_transducer_lattice(HostCall& call) {
  const std::int64_t* sizes = integers(call.operands[3]);
  const std::int64_t steps = sizes[1], width = sizes[2], stride = steps * width * 2;
  std::fill_n(numbers(call.results[1]), sizes[0] * stride, 0.0);
  for (std::int64_t n = 0; n < sizes[0]; ++n) {
    const std::int64_t length = integers(call.operands[1])[n], labels = integers(call.operands[2])[n];
    require(length > 0 && length <= steps && labels >= 0 && labels < width, "a length is out of range");
    numbers(call.results[0])[n] = align_transducer(numbers(call.operands[0]) + n * stride, length, labels + 1, width,
                                                   numbers(call.results[1]) + n * stride);
  }
}

std::int64_t blank_argument(const Call& op) {
  const std::int64_t blank = op.integer("blank");
  require(blank >= 0, "blank must not be negative, but it is {}", blank);
  require_at_most(blank + 1, op[0].dim(-1), "blank must be one of the classes");
  return blank;
}

/// The labels as [batch, width], with blanks in place of whatever pads them.
Value padded_labels(const Call& op, Value lengths, const Size& width) {
  const Value labels = to_int64(op[1], "label");
  const Shape shape{lengths.dim(0), width};
  const Value widened = embed(labels, shape, {0, 0}, Ints{1, 1});
  return where(iota(shape, 1) < insert_axis(lengths, 1), widened, Scalar(blank_argument(op)));
}

/// The logits are [step, batch, class]. `norm_by_times` divides the gradient, and not the loss, by the steps.
Results warpctc(const Call& op) {
  const Value logits = require_float(op[0]);
  require_rank(logits, 3, "logits");
  require_rank(op[1], 2, "label");
  const Size &steps = logits.dim(0), &batch = logits.dim(1), &most = op[1].dim(1);
  require_equal(op[1].dim(0), batch, "there must be one row of labels for each sequence");
  const Value lengths = lengths_argument(op, "logits_length", batch, 0, steps);
  const Value label_lengths = lengths_argument(op, "labels_length", batch, 0, most);
  const Value symbols = embed(padded_labels(op, label_lengths, most), {batch, most * 2 + 1}, {0, 1}, Ints{1, 2},
                              Scalar(blank_argument(op)));
  const Shape shape{batch, steps, most * 2 + 1};
  const Value in_use = iota({steps, batch, 1}, 0) < insert_axis(lengths, 1);
  const Value logs = emit("log_softmax", {where(in_use, logits, 0), 2});
  const Value scores = gather(logs, {insert_axis(symbols, 1)}, Ints{1, 0, -1}, shape, ErrorKind::kValue);
  Value losses =
      emit("prim.ctc_lattice", {cast(scores, DType::kFloat64), symbols, lengths, label_lengths, sizes_value(shape)});
  if (op.flag("norm_by_times")) losses = with_scaled_gradient(losses, 1 / cast(maximum(lengths, 1), DType::kFloat64));
  return insert_axis(cast(losses, logits.dtype()), 1);
}

/// The input holds logarithms of probabilities, as [batch, step, labels emitted, class]. FastEmit favours labels over
/// blanks in the gradient alone.
Results warprnnt(const Call& op) {
  const Value logs = require_float(op[0]);
  require_rank(logs, 4, "input");
  require_rank(op[1], 2, "label");
  const Size &batch = logs.dim(0), &width = logs.dim(2);
  require_equal(op[1].dim(0), batch, "there must be one row of labels for each sequence");
  require_equal(op[1].dim(1) + 1, width, "axis 2 of the input must be one longer than the rows of labels");
  const Value lengths = lengths_argument(op, "input_lengths", batch, 1, logs.dim(1));
  const Value label_lengths = lengths_argument(op, "label_lengths", batch, 0, op[1].dim(1));
  const Value is_label = equal(iota({2}, 0), 1);
  const Value labels = reshape(padded_labels(op, label_lengths, width), {batch, 1, width, 1});
  const Shape shape{batch, logs.dim(1), width, 2};
  Value scores =
      gather(logs, {where(is_label, labels, Scalar(blank_argument(op)))}, Ints{0, 1, 2, -1}, shape, ErrorKind::kValue);
  if (const double lambda = op.number("fastemit_lambda"); lambda != 0) {
    scores = with_scaled_gradient(scores, 1 + cast(is_label, logs.dtype()) * lambda);
  }
  return cast(
      emit("prim.transducer_lattice", {cast(scores, DType::kFloat64), lengths, label_lengths, sizes_value(shape)}),
      logs.dtype());
}

void run_trace_beams(HostCall& call) {
  const std::int64_t* sizes = integers(call.operands[2]);
  const std::int64_t beams = sizes[2], stride = sizes[1] * beams;
  for (std::int64_t last = 0; last < stride; ++last) {
    std::int64_t beam = last % beams;
    for (std::int64_t t = sizes[0] - 1; t >= 0; --t) {
      require(beam >= 0 && beam < beams, "a parent must be one of the {} beams, but it is {}", beams, beam);
      const std::int64_t source = t * stride + last - last % beams + beam;
      integers(call.results[0])[t * stride + last] = integers(call.operands[0])[source];
      beam = integers(call.operands[1])[source];
    }
  }
}

Results gather_tree(const Call& op) {
  require_rank(op[0], 3, "ids");
  require_same_shape(op[1].shape(), op[0].shape(), "there must be one parent for each id");
  const Value ids = to_int64(op[0], "ids"), parents = to_int64(op[1], "parents");
  return cast(emit("prim.trace_beams", {ids, parents, sizes_value(ids.shape())}), op[0].dtype());
}

void run_count_edits(HostCall& call) {
  const std::int64_t* sizes = integers(call.operands[4]);
  for (std::int64_t n = 0; n < sizes[0]; ++n) {
    const std::int64_t *from = integers(call.operands[0]) + n * sizes[1],
                       *to = integers(call.operands[1]) + n * sizes[2];
    const std::int64_t rows = integers(call.operands[2])[n], columns = integers(call.operands[3])[n];
    require(rows >= 0 && rows <= sizes[1] && columns >= 0 && columns <= sizes[2], "a length is out of range");
    std::vector<std::int64_t> edits(columns + 1);
    std::iota(edits.begin(), edits.end(), 0);
    for (std::int64_t i = 0; i < rows; ++i) {
      std::int64_t diagonal = edits[0]++;
      for (std::int64_t j = 0; j < columns; ++j) {
        const std::int64_t replacing = diagonal + (from[i] == to[j] ? 0 : 1);
        diagonal = edits[j + 1];
        edits[j + 1] = std::min({replacing, diagonal + 1, edits[j] + 1});
      }
    }
    integers(call.results[0])[n] = edits.back();
  }
}

/// The number of sequences, and the distance of each from its reference.
Results edit_distance(const Call& op) {
  require_rank(op[0], 2, "hyps");
  require_rank(op[1], 2, "refs");
  const Size batch = op[0].dim(0);
  require_equal(op[1].dim(0), batch, "there must be one reference for each sequence");
  const auto lengths = [&](std::string_view name, const Size& most) {
    return op.has(name) ? lengths_argument(op, name, batch, 0, most) : broadcast_to(size_value(most), {batch});
  };
  const Value reference_lengths = lengths("refslength", op[1].dim(1));
  const Value edits =
      emit("prim.count_edits", {to_int64(op[0], "hyps"), to_int64(op[1], "refs"), lengths("hypslength", op[0].dim(1)),
                                reference_lengths, sizes_value({batch, op[0].dim(1), op[1].dim(1)})});
  Value distances = cast(edits, DType::kFloat32);
  if (op.flag("normalized")) {
    const Value divisor = checked(reference_lengths, reference_lengths > 0, "an empty reference cannot normalize");
    distances = distances / cast(divisor, DType::kFloat32);
  }
  return {sizes_value({batch}), insert_axis(distances, 1)};
}

const OpFamily kFamily({
    {.name = "sequence_mask",
     .signature = "Tensor x, sizes max_len, dtype out_dtype = int64",
     .traits = kKeepsHalves,
     .decompose = sequence_mask},
    {.name = "warpctc",
     .signature = "Tensor logits, Tensor label, Tensor logits_length, Tensor labels_length, int blank = 0, bool "
                  "norm_by_times = false",
     .decompose = warpctc},
    {.name = "warprnnt",
     .signature = "Tensor input, Tensor label, Tensor input_lengths, Tensor label_lengths, int blank = 0, "
                  "float fastemit_lambda = 0.0",
     .decompose = warprnnt},
    {.name = "gather_tree", .signature = "Tensor ids, Tensor parents", .decompose = gather_tree},
    {.name = "edit_distance",
     .signature =
         "Tensor hyps, Tensor refs, Tensor hypslength = none, Tensor refslength = none, bool normalized = false",
     .decompose = edit_distance},
    {.name = "prim.ctc_lattice",
     .signature = "Tensor scores, Tensor symbols, Tensor lengths, Tensor label_lengths, Tensor sizes",
     .infer = infer_lattice,
     .vjp = lattice_vjp,
     .run = run_ctc_lattice},
    {.name = "prim.transducer_lattice",
     .signature = "Tensor scores, Tensor lengths, Tensor label_lengths, Tensor sizes",
     .infer = infer_lattice,
     .vjp = lattice_vjp,
     .run = run_transducer_lattice},
    {.name = "prim.trace_beams",
     .signature = "Tensor ids, Tensor parents, Tensor sizes",
     .infer = [](const Call& op) -> Types {
       return {Type{DType::kInt64, op[0].shape()}};
     },
     .run = run_trace_beams},
    {.name = "prim.count_edits",
     .signature = "Tensor from, Tensor to, Tensor from_lengths, Tensor to_lengths, Tensor sizes",
     .infer = [](const Call& op) -> Types {
       return {Type{DType::kInt64, {op[0].dim(0)}}};
     },
     .run = run_count_edits},
});

}  // namespace
}  // namespace piragua
