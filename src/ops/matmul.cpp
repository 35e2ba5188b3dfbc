// Products of matrices and of vectors.
#include <algorithm>

#include "ops/composite.h"

namespace piragua {
namespace {

void require_factors(Value x, Value y) {
  if (!is_complex(x.dtype()) && !is_complex(y.dtype())) require_same_dtype({x, y});
  require_numeric(x);
}

Shape batch_of(Value x) { return Shape(x.shape().begin(), x.shape().end() - std::min(x.rank(), 2)); }

/// One side of a product, with the labels of its axes.
struct Factor {
  Value value;
  Ints labels;
};

/// The batch axes that x lacks are left out, so that a weight matrix is never broadcast.
Factor label_factor(Value x, const Shape& batch, int free_label, int summed_label, bool sums_last_axis) {
  if (x.rank() == 1) return {x, Ints{summed_label}};
  Shape shape = x.shape();
  Ints labels;
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    labels.push_back(std::ssize(batch) - (x.rank() - 2) + axis);
    shape[axis] = batch[labels.back()];
  }
  labels.push_back(sums_last_axis ? free_label : summed_label);
  labels.push_back(sums_last_axis ? summed_label : free_label);
  return {broadcast_to(x, shape), labels};
}

/// A vector contributes no axis to the result, and is never transposed.
Value matmul(Value x, Value y, bool transpose_x = false, bool transpose_y = false) {
  require(x.rank() > 0 && y.rank() > 0, "0-d tensors have no matrix product; use multiply");
  require_factors(x, y);
  require_equal(x.dim(transpose_x && x.rank() > 1 ? -2 : -1), y.dim(!transpose_y && y.rank() > 1 ? -2 : -1),
                "the left operand must have as many columns as the right one has rows");
  const Shape batch = broadcast_shapes(batch_of(x), batch_of(y));
  const int row = static_cast<int>(batch.size());
  const int column = row + (x.rank() > 1 ? 1 : 0);
  const int rank = column + (y.rank() > 1 ? 1 : 0);
  const Factor left = label_factor(x, batch, row, rank, !transpose_x);
  const Factor right = label_factor(y, batch, column, rank, transpose_y);
  return contract(left.value, left.labels, right.value, right.labels, rank);
}

Results linear(const Call& op) {
  const Value product = matmul(op[0], op[1]);
  return op.has("bias") ? product + op.tensor("bias") : product;
}

Results bilinear(const Call& op) {
  const Value x = require_float(op[0]), y = op[1], weight = op[2];
  require_rank(x, 2, "x");
  require_rank(y, 2, "y");
  require_rank(weight, 3, "weight");
  require_same_dtype(op.operands);
  require_equal(x.dim(0), y.dim(0), "the inputs must have the same number of rows");
  require_same_shape(weight.shape(), {weight.dim(0), x.dim(1), y.dim(1)},
                     "the weight must be [outputs, features of x, features of y]");
  const Value result = sum(contract(x, Ints{0, 3}, weight, Ints{1, 3, 2}, 3) * insert_axis(y, 1), Ints{2});
  const Value bias = op.tensor("bias");
  if (!bias) return result;
  require_equal(bias.numel(), weight.dim(0), "the bias must have one element for each output");
  return result + reshape(bias, {weight.dim(0)});
}

Results bmm(const Call& op) {
  require_rank(op[0], 3, "x");
  require_rank(op[1], 3, "y");
  require_equal(op[0].dim(0), op[1].dim(0), "the batches must have one size");
  return matmul(op[0], op[1]);
}

Results dot(const Call& op) {
  const Value x = op[0], y = op[1];
  if (x.rank() != 1 && x.rank() != 2) fail(ErrorKind::kRuntime, "'x' must be 1-d or 2-d, but it is {}-d", x.rank());
  require_factors(x, y);
  require_same_shape(x.shape(), y.shape(), "the tensors must have one shape");
  return sum(x * y, Ints{x.rank() - 1});
}

Results mv(const Call& op) {
  require_rank(op[0], 2, "x");
  require_rank(op[1], 1, "vec");
  return matmul(op[0], op[1]);
}

/// beta * input + alpha * product. As in BLAS, a beta of zero hides NaN in the input.
Value scaled_sum(const Call& op, Value input, Value product) {
  require_same_dtype({input, require_inexact(product)});
  const Value beta = op.scalar("beta", input.dtype());
  return product * op.scalar("alpha", input.dtype()) +
         broadcast_to(where(equal(beta, 0), 0, input * beta), product.shape());
}

Results addmm(const Call& op) {
  require_rank(op[1], 2, "x");
  require_rank(op[2], 2, "y");
  require(op[0].rank() == 1 || op[0].rank() == 2, "'input' must be 1-d or 2-d, but it is {}-d", op[0].rank());
  return scaled_sum(op, op[0], matmul(op[1], op[2]));
}

/// A 2-d input holds one row for each matrix of the batch.
Results baddbmm(const Call& op) {
  require(op[0].rank() == 2 || op[0].rank() == 3, "'input' must be 2-d or 3-d, but it is {}-d", op[0].rank());
  return scaled_sum(op, op[0].rank() == 2 ? insert_axis(op[0], 1) : op[0], emit("bmm", {op[1], op[2]}));
}

/// The classic search for the bracketing with the fewest multiplications. A vector may stand at either end.
Results multi_dot(const Call& op) {
  constexpr int kMostFactors = 64;
  const auto count = static_cast<int>(op.operands.size());
  require(count >= 2 && count <= kMostFactors, "it takes from 2 to {} tensors, not {}", kMostFactors, count);
  Shape edges = {op[0].rank() == 2 ? op[0].dim(0) : 1};
  for (int i = 0; i < count; ++i) {
    const int rank = op[i].rank();
    require(rank == 2 || (rank == 1 && (i == 0 || i == count - 1)), "tensor {} must be a matrix, but it is {}-d", i,
            rank);
    edges.push_back(rank == 1 && i > 0 ? 1 : op[i].dim(-1));
  }
  std::vector<Shape> cost(count, Shape(count, 0));
  std::vector<Ints> cut(count, Ints(count, 0));
  for (int first = count - 2; first >= 0; --first) {
    for (int last = first + 1; last < count; ++last) {
      for (int at = first; at < last; ++at) {
        const Size total = cost[first][at] + cost[at + 1][last] + edges[first] * edges[at + 1] * edges[last + 1];
        if (at > first && !is_less(total, cost[first][last])) continue;
        cost[first][last] = total;
        cut[first][last] = at;
      }
    }
  }
  const std::function<Value(int, int)> chain = [&](int first, int last) {
    if (first == last) return op[first];
    const auto at = static_cast<int>(cut[first][last]);
    const Value left = chain(first, at);
    return matmul(left, chain(at + 1, last));
  };
  return chain(0, count - 1);
}

Results kron(const Call& op) {
  require_factors(op[0], op[1]);
  Shape left, right, shape;
  for (int axis = -std::max(op[0].rank(), op[1].rank()); axis < 0; ++axis) {
    const Size a = -axis <= op[0].rank() ? op[0].dim(axis) : 1, b = -axis <= op[1].rank() ? op[1].dim(axis) : 1;
    left.insert(left.end(), {a, 1});
    right.insert(right.end(), {1, b});
    shape.push_back(a * b);
  }
  return reshape(reshape(op[0], left) * reshape(op[1], right), shape);
}

/// An axis of 9 stands for the first one of size 3.
int cross_axis(Value x, std::int64_t given) {
  if (given != 9) {
    if (given < -x.rank() || given >= x.rank())
      fail(ErrorKind::kIndex, "axis {} is out of range for {} axes", given, x.rank());
    return normalize_axis(given, x.rank());
  }
  int unknown = -1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (is_equal(x.dim(axis), 3)) return axis;
    if (!x.dim(axis).is_constant()) unknown = axis;
  }
  require(unknown >= 0, "no axis has size 3");
  return unknown;
}

Results cross(const Call& op) {
  const Value x = op[0], y = op[1];
  require_factors(x, y);
  require_same_shape(x.shape(), y.shape(), "the tensors must have one shape");
  const int axis = cross_axis(x, op.integer("axis"));
  require_equal(x.dim(axis), 3, "the vectors must have 3 elements");
  const auto term = [&](int i, int j) { return slice_axis(x, axis, i, 1) * slice_axis(y, axis, j, 1); };
  const Values parts = {term(1, 2) - term(2, 1), term(2, 0) - term(0, 2), term(0, 1) - term(1, 0)};
  return reshape(concatenate(parts, axis), x.shape());
}

constexpr std::string_view kScaledSum = "Tensor input, Tensor x, Tensor y, scalar beta = 1.0, scalar alpha = 1.0";

const OpFamily kFamily(
    {
        {.name = "matmul",
         .signature = "Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false",
         .decompose = [](const Call& op) -> Results {
           return matmul(op[0], op[1], op.flag("transpose_x"), op.flag("transpose_y"));
         }},
        {.name = "linear", .signature = "Tensor x, Tensor weight, Tensor bias = none", .decompose = linear},
        {.name = "bilinear",
         .signature = "Tensor x, Tensor y, Tensor weight, Tensor bias = none",
         .decompose = bilinear},
        {.name = "bmm", .signature = "Tensor x, Tensor y", .decompose = bmm},
        {.name = "dot", .signature = "Tensor x, Tensor y", .decompose = dot},
        {.name = "mv", .signature = "Tensor x, Tensor vec", .decompose = mv},
        {.name = "addmm", .signature = kScaledSum, .decompose = addmm},
        {.name = "baddbmm", .signature = kScaledSum, .decompose = baddbmm},
        {.name = "multi_dot", .signature = "Tensor[] x", .decompose = multi_dot},
        {.name = "kron", .signature = "Tensor x, Tensor y", .decompose = kron},
        {.name = "cross", .signature = "Tensor x, Tensor y, int axis = 9", .decompose = cross},
    },
    {"addmm", "baddbmm"});

}  // namespace
}  // namespace piragua
