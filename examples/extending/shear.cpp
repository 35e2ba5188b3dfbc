// A new primitive, which rotates row i of a matrix to the left by i * step places.
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

Expr sheared_element(Element& e) {
  const Size row = e.index[0], column = e.index[1];
  return e.at(0, {row, mod(column + row * e.op.integer("step"), e.op[0].dim(1))});
}

Results sheared_back(const Backward& op) { return emit("prim.shear", {op.g, -op.integer("step")}); }

Results checked_shear(const Call& op) {
  if (op[0].rank() != 2) fail(ErrorKind::kValue, "x must be a matrix, but it has {} axes", op[0].rank());
  return emit("prim.shear", {op[0], op.integer("step")});
}

const OpFamily kFamily({
    {.name = "prim.shear",
     .signature = "Tensor x, int step",
     .traits = kIndexMap | kKeepsHalves,
     .infer = same_type,
     .vjp = sheared_back,
     .element = sheared_element},
    {.name = "shear", .signature = "Tensor x, int step = 1", .decompose = checked_shear},
});

}  // namespace
}  // namespace piragua
