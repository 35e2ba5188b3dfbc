#include "kernel/evaluate.h"

namespace piragua {
namespace {

class Interpreter {
 public:
  Interpreter(const Kernel& kernel, std::span<char* const> buffers, std::span<const std::int64_t> symbols,
              KernelStatus& status)
      : kernel_(kernel),
        analysis_(kernel),
        buffers_(buffers),
        symbols_(symbols),
        status_(status),
        point_(kernel.rank()),
        values_(kernel.nodes.size()) {}

  void run() {
    const std::vector<const Store*> outer_stores = analysis_.outer_stores();
    for_each_point(0, kernel_.outer_rank, [&] {
      for (int stage = 0; stage <= analysis_.stage_count(); ++stage) {
        compute(stage, false);
        if (stage < analysis_.stage_count()) run_pass(stage);
      }
      for (const Store* store : outer_stores) perform(*store);
    });
  }

 private:
  void for_each_point(int axis, int end, const std::function<void()>& body) {
    if (axis == end) return body();
    const std::int64_t extent = kernel_.extents[axis].evaluate(symbols_);
    for (point_[axis] = 0; point_[axis] < extent; ++point_[axis]) for_each_point(axis + 1, end, body);
  }

  void run_pass(int stage) {
    const std::vector<int> reductions = analysis_.reductions_in(stage);
    const std::vector<const Store*> stores = analysis_.inner_stores_in(stage);
    for (const int id : reductions) {
      values_[id] = identity_of(static_cast<Combine>(kernel_.nodes[id].slot), kernel_.nodes[id].dtype);
    }
    for_each_point(kernel_.outer_rank, kernel_.rank(), [&] {
      compute(stage, true);
      for (const int id : reductions) {
        const Node& node = kernel_.nodes[id];
        // A reference should not drift with the length of a sum.
        const DType wide = is_float(node.dtype) ? DType::kFloat64 : node.dtype;
        values_[id] =
            evaluate(scalar_op_of(static_cast<Combine>(node.slot)), wide, wide, values_[id], values_[node.operands[0]]);
      }
      for (const Store* store : stores) perform(*store);
    });
    for (const int id : reductions) values_[id] = values_[id].converted(kernel_.nodes[id].dtype);
  }

  /// The inner nodes up to a stage, or the outer nodes of that stage.
  void compute(int stage, bool inner) {
    for (int id = 0; id < static_cast<int>(values_.size()); ++id) {
      const bool is_inner = (analysis_.axes_of(id) & analysis_.inner_axes()) != 0;
      const bool is_due = inner ? analysis_.stage_of(id) <= stage : analysis_.stage_of(id) == stage;
      if (is_inner == inner && is_due && kernel_.nodes[id].op != ScalarOp::kReduce) {
        values_[id] = value_of(kernel_.nodes[id]);
      }
    }
  }

  std::int64_t index_of(const Size& index) const {
    return index.evaluate([&](const Atom& atom) {
      if (atom.kind == Atom::Kind::kNode) return values_[atom.id].integer();
      return atom.kind == Atom::Kind::kAxis ? point_[atom.id] : symbols_[atom.id];
    });
  }

  Scalar value_of(const Node& node) {
    const auto operand = [&](int i) { return node.operands[i] < 0 ? Scalar(true) : values_[node.operands[i]]; };
    switch (node.op) {
      case ScalarOp::kConstant:
        return node.constant;
      case ScalarOp::kIndex:
        return Scalar(index_of(node.index)).converted(node.dtype);
      case ScalarOp::kLoad:
        if (!operand(0).truth()) return Scalar(0).converted(node.dtype);
        return Scalar::load(node.dtype, buffers_[node.slot] + index_of(node.index) * size_of(node.dtype));
      case ScalarOp::kCheck:
        if (!operand(0).truth() && status_.fault_plus_one == 0) status_ = {node.slot + 1, operand(1).integer()};
        return operand(0);
      default:
        return evaluate(node.op, kernel_.nodes[node.operands[0]].dtype, node.dtype, operand(0), operand(1), operand(2));
    }
  }

  void perform(const Store& store) {
    if (store.predicate >= 0 && !values_[store.predicate].truth()) return;
    const DType dtype = kernel_.nodes[store.value].dtype;
    char* element = buffers_[store.buffer] + index_of(store.address) * size_of(dtype);
    Scalar value = values_[store.value];
    if (store.combine != Combine::kReplace) {
      value = evaluate(scalar_op_of(store.combine), dtype, dtype, Scalar::load(dtype, element), value);
    }
    value.store(dtype, element);
  }

  const Kernel& kernel_;
  KernelAnalysis analysis_;
  std::span<char* const> buffers_;
  std::span<const std::int64_t> symbols_;
  KernelStatus& status_;
  Ints point_;
  std::vector<Scalar> values_;
};

}  // namespace

void interpret(const Kernel& kernel, std::span<char* const> buffers, std::span<const std::int64_t> symbols,
               KernelStatus& status) {
  Interpreter(kernel, buffers, symbols, status).run();
}

}  // namespace piragua
