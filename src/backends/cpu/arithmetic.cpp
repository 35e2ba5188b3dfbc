#include "backends/cpu/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace piragua::cpu {
namespace {

bool is_signed(DType dtype) { return dtype > DType::kUInt8; }

Register emit_cast(IrWriter& ir, DType from, DType to, Register a) {
  const int lanes = IrWriter::lanes_of(a);
  LLVMTypeRef target = ir.type(to, lanes);
  if (to == DType::kBool) return emit_arithmetic(ir, ScalarOp::kNotEqual, from, to, {a, ir.constant(0, from)});
  if (is_float(from) && is_float(to)) return LLVMBuildFPCast(ir.builder(), a, target, "");
  if (is_float(to)) return LLVMBuildCast(ir.builder(), is_signed(from) ? LLVMSIToFP : LLVMUIToFP, a, target, "");
  if (is_float(from)) {
    // Out of range, the result is whatever the instruction gives, but never poison.
    a = LLVMBuildFreeze(ir.builder(), LLVMBuildFPToSI(ir.builder(), a, ir.type(std::max(to, DType::kInt32), lanes), ""),
                        "");
  }
  return LLVMBuildIntCast2(ir.builder(), a, target, is_signed(from), "");
}

/// The instruction traps on a zero divisor and on the lowest number over -1.
Register emit_integer_division(IrWriter& ir, bool wants_remainder, DType dtype, Register a, Register b) {
  Register zero = ir.constant(0, dtype), is_zero = ir.compare(LLVMIntEQ, b, zero);
  Register negates =
      is_signed(dtype) ? ir.compare(LLVMIntEQ, b, ir.constant(-1, dtype)) : ir.constant(false, DType::kBool);
  Register safe = ir.select(ir.binary(LLVMOr, is_zero, negates), ir.constant(1, dtype), b);
  if (wants_remainder) return ir.binary(is_signed(dtype) ? LLVMSRem : LLVMURem, a, safe);
  Register quotient = ir.binary(is_signed(dtype) ? LLVMSDiv : LLVMUDiv, a, safe);
  return ir.select(is_zero, zero, ir.select(negates, ir.subtract(zero, a), quotient));
}

Register on_integers(IrWriter& ir, ScalarOp op, DType dtype, Register a, Register b) {
  const LLVMIntPredicate less = is_signed(dtype) ? LLVMIntSLT : LLVMIntULT;
  switch (op) {
    case ScalarOp::kAdd:
      return ir.binary(LLVMAdd, a, b);
    case ScalarOp::kSub:
      return ir.binary(LLVMSub, a, b);
    case ScalarOp::kMul:
      return ir.binary(LLVMMul, a, b);
    case ScalarOp::kDiv:
    case ScalarOp::kRem:
      return emit_integer_division(ir, op == ScalarOp::kRem, dtype, a, b);
    case ScalarOp::kMax:
      return ir.select(ir.compare(less, a, b), b, a);
    case ScalarOp::kMin:
      return ir.select(ir.compare(less, a, b), a, b);
    case ScalarOp::kAnd:
      return ir.binary(LLVMAnd, a, b);
    case ScalarOp::kOr:
      return ir.binary(LLVMOr, a, b);
    case ScalarOp::kXor:
      return ir.binary(LLVMXor, a, b);
    case ScalarOp::kShiftLeft:
      return ir.binary(LLVMShl, a, b);
    case ScalarOp::kShiftRight:
      return ir.binary(LLVMAShr, a, b);
    case ScalarOp::kShiftRightLogical:
      return ir.binary(LLVMLShr, a, b);
    case ScalarOp::kEqual:
      return ir.compare(LLVMIntEQ, a, b);
    case ScalarOp::kNotEqual:
      return ir.compare(LLVMIntNE, a, b);
    case ScalarOp::kLess:
      return ir.compare(less, a, b);
    case ScalarOp::kLessEqual:
      return ir.compare(is_signed(dtype) ? LLVMIntSLE : LLVMIntULE, a, b);
    case ScalarOp::kNeg:
      return ir.subtract(ir.constant(0, dtype), a);
    case ScalarOp::kAbs:
      return ir.max(a, ir.subtract(ir.constant(0, dtype), a));
    default:
      throw InternalError(fmt::format("{} has no integer instruction", name_of(op)));
  }
}

bool is_ordinary_constant(Register value) {
  LLVMBool loses_precision = 0;
  return LLVMIsAConstantFP(value) && !std::isnan(LLVMConstRealGetDouble(value, &loses_precision));
}

Register emit_extreme(IrWriter& ir, bool is_max, Register a, Register b) {
  // Against a constant this is the one instruction that the hardware has, and NaN still propagates.
  if (is_ordinary_constant(b)) return ir.select(ir.compare_floats(is_max ? LLVMRealOGE : LLVMRealOLE, b, a), b, a);
  return ir.select(ir.compare_floats(LLVMRealUNO, a, a), a,
                   ir.select(ir.compare_floats(is_max ? LLVMRealOGT : LLVMRealOLT, a, b), a, b));
}

/// One lane at a time, in a loop, which keeps the code small.
Register emit_library_call(IrWriter& ir, std::string_view function, DType dtype, const Registers& operands) {
  const std::string name = std::string(function) + (dtype == DType::kFloat32 ? "f" : "");
  int lanes = 1;
  for (Register operand : operands) lanes = std::max(lanes, IrWriter::lanes_of(operand));
  if (lanes == 1) return ir.call_library(name, operands);
  Registers arrays;
  for (Register operand : operands) {
    arrays.push_back(ir.local(lanes * size_of(dtype)));
    ir.store(arrays.back(), dtype, ir.splat(operand, lanes));
  }
  ir.loop(ir.integer(0), ir.integer(lanes), 1, {}, [&](Register lane, const Registers&) {
    Registers arguments;
    for (Register array : arrays) arguments.push_back(ir.load(ir.element_pointer(array, dtype, lane), dtype));
    ir.store(ir.element_pointer(arrays[0], dtype, lane), dtype, ir.call_library(name, arguments));
    return Registers();
  });
  return ir.load(arrays[0], dtype, lanes);
}

Register on_floats(IrWriter& ir, ScalarOp op, DType dtype, Registers operands) {
  Register a = operands[0], b = operands.size() > 1 ? operands[1] : nullptr;
  const auto intrinsic = [&](std::string_view name) {
    int lanes = 1;
    for (Register operand : operands) lanes = std::max(lanes, IrWriter::lanes_of(operand));
    for (Register& operand : operands) operand = ir.splat(operand, lanes);
    return ir.intrinsic(name, {ir.type(dtype, lanes)}, operands);
  };
  switch (op) {
    case ScalarOp::kFma:
      return intrinsic("llvm.fmuladd");
    case ScalarOp::kAdd:
      return ir.binary(LLVMFAdd, a, b);
    case ScalarOp::kSub:
      return ir.binary(LLVMFSub, a, b);
    case ScalarOp::kMul:
      return ir.binary(LLVMFMul, a, b);
    case ScalarOp::kDiv:
      return ir.binary(LLVMFDiv, a, b);
    case ScalarOp::kRem:
      return emit_library_call(ir, "fmod", dtype, operands);
    case ScalarOp::kMax:
    case ScalarOp::kMin:
      return emit_extreme(ir, op == ScalarOp::kMax, a, b);
    case ScalarOp::kEqual:
      return ir.compare_floats(LLVMRealOEQ, a, b);
    case ScalarOp::kNotEqual:
      return ir.compare_floats(LLVMRealUNE, a, b);
    case ScalarOp::kLess:
      return ir.compare_floats(LLVMRealOLT, a, b);
    case ScalarOp::kLessEqual:
      return ir.compare_floats(LLVMRealOLE, a, b);
    case ScalarOp::kNeg:
      return LLVMBuildFNeg(ir.builder(), a, "");
    case ScalarOp::kAbs:
      return intrinsic("llvm.fabs");
    case ScalarOp::kSqrt:
      return intrinsic("llvm.sqrt");
    case ScalarOp::kFloor:
      return intrinsic("llvm.floor");
    case ScalarOp::kCeil:
      return intrinsic("llvm.ceil");
    case ScalarOp::kTrunc:
      return intrinsic("llvm.trunc");
    case ScalarOp::kRint:
      return intrinsic("llvm.rint");
    default:
      ensure(op >= ScalarOp::kPow, "a node has no float instruction");
      return emit_library_call(ir, name_of(op), dtype, operands);
  }
}

}  // namespace

Register emit_arithmetic(IrWriter& ir, ScalarOp op, DType from, DType to, Registers operands) {
  Register a = operands[0];
  if (op == ScalarOp::kCast) return emit_cast(ir, from, to, a);
  if (op == ScalarOp::kBitcast) return LLVMBuildBitCast(ir.builder(), a, ir.type(to, IrWriter::lanes_of(a)), "");
  if (op == ScalarOp::kSelect) return ir.select(a, operands[1], operands[2]);
  if (is_float(from)) return on_floats(ir, op, from, std::move(operands));
  return on_integers(ir, op, from, a, operands.size() > 1 ? operands[1] : nullptr);
}

Register emit_combine(IrWriter& ir, Combine combine, DType dtype, Register a, Register b) {
  if (dtype == DType::kBool) {
    return ir.binary(combine == Combine::kSum || combine == Combine::kMax ? LLVMOr : LLVMAnd, a, b);
  }
  return emit_arithmetic(ir, scalar_op_of(combine), dtype, dtype, {a, b});
}

Register fold_lanes(IrWriter& ir, Combine combine, DType dtype, Register vector, int lanes) {
  for (int half = IrWriter::lanes_of(vector) / 2; half >= lanes; half /= 2) {
    std::vector<int> low(half), high(half);
    std::iota(low.begin(), low.end(), 0);
    std::iota(high.begin(), high.end(), half);
    Register first = ir.shuffle(vector, vector, low);
    vector = emit_combine(ir, combine, dtype, first, ir.shuffle(vector, vector, high));
  }
  return vector;
}

}  // namespace piragua::cpu
