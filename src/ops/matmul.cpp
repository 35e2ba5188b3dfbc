// Matrix products.
#include <algorithm>

#include "ops/composite.h"

namespace piragua {
namespace {

void require_factors(Value x, Value y) {
  require_same_dtype({x, y});
  if (x.dtype() == DType::kBool) fail(ErrorKind::kRuntime, "it is not defined on bool; cast first");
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

const OpFamily kFamily({
    {.name = "matmul",
     .signature = "Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false",
     .decompose = [](const Call& op) -> Results {
       return matmul(op[0], op[1], op.flag("transpose_x"), op.flag("transpose_y"));
     }},
    {.name = "linear", .signature = "Tensor x, Tensor weight, Tensor bias = none", .decompose = linear},
    {.name = "bmm", .signature = "Tensor x, Tensor y", .decompose = bmm},
    {.name = "dot", .signature = "Tensor x, Tensor y", .decompose = dot},
});

}  // namespace
}  // namespace piragua
