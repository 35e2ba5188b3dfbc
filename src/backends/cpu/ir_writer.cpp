#include "backends/cpu/ir_writer.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace piragua::cpu {

std::optional<std::int64_t> known_value(Register value) {
  const bool is_known = LLVMIsAConstantInt(value) && IrWriter::lanes_of(value) == 1;
  return is_known ? std::optional<std::int64_t>(LLVMConstIntGetSExtValue(value)) : std::nullopt;
}

IrWriter::IrWriter(const Target& target)
    : target_(target),
      context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext("kernel", context_)),
      builder_(LLVMCreateBuilderInContext(context_)) {}

IrWriter::~IrWriter() {
  LLVMDisposeBuilder(builder_);
  LLVMDisposeModule(module_);
  LLVMContextDispose(context_);
}

Registers IrWriter::begin_function(const std::string& name, std::vector<LLVMTypeRef> parameters) {
  function_ =
      LLVMAddFunction(module_, name.c_str(),
                      LLVMFunctionType(LLVMVoidTypeInContext(context_), parameters.data(), parameters.size(), 0));
  const std::string_view no_unwind = "nounwind";
  LLVMAddAttributeAtIndex(
      function_, LLVMAttributeFunctionIndex,
      LLVMCreateEnumAttribute(context_, LLVMGetEnumAttributeKindForName(no_unwind.data(), no_unwind.size()), 0));
  LLVMPositionBuilderAtEnd(builder_, add_block());
  Registers values(parameters.size());
  LLVMGetParams(function_, values.data());
  return values;
}

void IrWriter::end_function() { LLVMBuildRetVoid(builder_); }

LLVMBasicBlockRef IrWriter::add_block() const { return LLVMAppendBasicBlockInContext(context_, function_, ""); }

LLVMTypeRef IrWriter::type(DType dtype, int lanes) const {
  LLVMTypeRef scalar = dtype == DType::kFloat32 ? LLVMFloatTypeInContext(context_)
                       : dtype == DType::kFloat64
                           ? LLVMDoubleTypeInContext(context_)
                           : LLVMIntTypeInContext(context_, dtype == DType::kBool ? 1 : 8 * size_of(dtype));
  return lanes == 1 ? scalar : LLVMVectorType(scalar, lanes);
}

LLVMTypeRef IrWriter::pointer_type() const { return LLVMPointerType(type(DType::kInt8), 0); }

int IrWriter::lanes_of(Register value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? static_cast<int>(LLVMGetVectorSize(type)) : 1;
}

Register IrWriter::constant(const Scalar& value, DType dtype, int lanes) const {
  const bool is_signed = dtype > DType::kUInt8;
  return splat(is_float(dtype) ? LLVMConstReal(type(dtype), value.real())
                               : LLVMConstInt(type(dtype), value.integer(), is_signed),
               lanes);
}

Register IrWriter::ramp(int lanes, DType dtype, std::int64_t step) const {
  Registers values;
  for (int lane = 0; lane < lanes; ++lane) values.push_back(constant(lane * step, dtype));
  return lanes == 1 ? values[0] : LLVMConstVector(values.data(), lanes);
}

Register IrWriter::splat(Register value, int lanes) const {
  if (lanes == 1 || lanes_of(value) == lanes) return value;
  ensure(lanes_of(value) == 1, "vectors of different widths met");
  if (LLVMIsConstant(value)) {
    Registers values(lanes, value);
    return LLVMConstVector(values.data(), lanes);
  }
  Register empty = LLVMGetUndef(LLVMVectorType(LLVMTypeOf(value), lanes));
  return shuffle(LLVMBuildInsertElement(builder_, empty, value, constant(0, DType::kInt32), ""), empty,
                 std::vector<int>(lanes, 0));
}

Register IrWriter::shuffle(Register a, Register b, const std::vector<int>& positions) const {
  Registers mask;
  for (const int position : positions) mask.push_back(constant(position, DType::kInt32));
  if (mask.size() == 1) return LLVMBuildExtractElement(builder_, a, mask[0], "");
  return LLVMBuildShuffleVector(builder_, a, b, LLVMConstVector(mask.data(), mask.size()), "");
}

Register IrWriter::binary(LLVMOpcode opcode, Register a, Register b) const {
  const int lanes = std::max(lanes_of(a), lanes_of(b));
  return LLVMBuildBinOp(builder_, opcode, splat(a, lanes), splat(b, lanes), "");
}

Register IrWriter::add(Register a, Register b) const {
  return known_value(a) == 0 ? b : known_value(b) == 0 ? a : binary(LLVMAdd, a, b);
}

Register IrWriter::multiply(Register a, Register b) const {
  if (known_value(a) == 1 || known_value(b) == 0) return b;
  return known_value(b) == 1 || known_value(a) == 0 ? a : binary(LLVMMul, a, b);
}

Register IrWriter::compare(LLVMIntPredicate predicate, Register a, Register b) const {
  const int lanes = std::max(lanes_of(a), lanes_of(b));
  return LLVMBuildICmp(builder_, predicate, splat(a, lanes), splat(b, lanes), "");
}

Register IrWriter::compare_floats(LLVMRealPredicate predicate, Register a, Register b) const {
  const int lanes = std::max(lanes_of(a), lanes_of(b));
  return LLVMBuildFCmp(builder_, predicate, splat(a, lanes), splat(b, lanes), "");
}

Register IrWriter::select(Register condition, Register a, Register b) const {
  if (const auto known = known_value(condition)) return *known != 0 ? a : b;
  const int lanes = std::max({lanes_of(condition), lanes_of(a), lanes_of(b)});
  // A scalar condition on vectors would become a branch.
  return LLVMBuildSelect(builder_, splat(condition, lanes), splat(a, lanes), splat(b, lanes), "");
}

Register IrWriter::typed_pointer(Register pointer, LLVMTypeRef pointee) const {
  LLVMTypeRef target = LLVMPointerType(pointee, 0);
  return LLVMBuildBitCast(builder_, pointer,
                          lanes_of(pointer) == 1 ? target : LLVMVectorType(target, lanes_of(pointer)), "");
}

Register IrWriter::element_pointer(Register base, DType dtype, Register index) const {
  LLVMTypeRef element = type(dtype == DType::kBool ? DType::kInt8 : dtype);
  return typed_pointer(LLVMBuildGEP2(builder_, element, typed_pointer(base, element), &index, 1, ""),
                       type(DType::kInt8));
}

Register IrWriter::masked_access(std::string_view name, LLVMTypeRef type, Registers arguments, std::size_t pointer_at,
                                 int alignment) const {
  Register& pointer = arguments[pointer_at];
  pointer = typed_pointer(pointer, lanes_of(pointer) > 1 ? LLVMGetElementType(type) : type);
  std::vector<LLVMTypeRef> overloads = {type, LLVMTypeOf(pointer)};
  // LLVM 22 dropped the alignment parameter.
  LLVMTypeRef signature =
      LLVMIntrinsicGetType(context_, LLVMLookupIntrinsicID(name.data(), name.size()), overloads.data(), 2);
  if (LLVMCountParamTypes(signature) > arguments.size()) {
    arguments.insert(arguments.begin() + static_cast<std::ptrdiff_t>(pointer_at) + 1,
                     constant(alignment, DType::kInt32));
  }
  return intrinsic(name, std::move(overloads), std::move(arguments));
}

Register IrWriter::or_zeros(Register condition, Register pointer) const {
  constexpr int kWidestLoad = 512;
  Register zeros = LLVMGetNamedGlobal(module_, "zeros");
  if (!zeros) {
    LLVMTypeRef bytes = LLVMArrayType(type(DType::kInt8), kWidestLoad);
    zeros = LLVMAddGlobal(module_, bytes, "zeros");
    LLVMSetInitializer(zeros, LLVMConstNull(bytes));
    LLVMSetGlobalConstant(zeros, 1);
    LLVMSetAlignment(zeros, 64);
    LLVMSetLinkage(zeros, LLVMPrivateLinkage);
  }
  return select(condition, pointer, typed_pointer(zeros, type(DType::kInt8)));
}

Register IrWriter::is_full(Register mask) const {
  LLVMTypeRef bits = LLVMIntTypeInContext(context_, lanes_of(mask));
  return LLVMBuildICmp(builder_, LLVMIntEQ, LLVMBuildBitCast(builder_, mask, bits, ""), LLVMConstAllOnes(bits), "");
}

/// Names the instruction, one register at a time. Given its own intrinsic, LLVM may find late that a register's mask is
/// all false, and then load all of it; or it may abort on a piece that it has split off.
Register IrWriter::avx_masked_load(Register pointer, DType dtype, Register mask) const {
  const int lanes = lanes_of(mask), bytes = lanes * size_of(dtype);
  if (bytes > target_.vector_bytes) {
    std::vector<int> all(lanes);
    std::iota(all.begin(), all.end(), 0);
    const auto middle = all.begin() + lanes / 2;
    Register low = avx_masked_load(pointer, dtype, shuffle(mask, mask, {all.begin(), middle}));
    Register rest = element_pointer(pointer, dtype, integer(lanes / 2));
    return shuffle(low, avx_masked_load(rest, dtype, shuffle(mask, mask, {middle, all.end()})), all);
  }
  const bool is_double = size_of(dtype) == 8;
  Register signs = LLVMBuildSExt(builder_, mask, type(is_double ? DType::kInt64 : DType::kInt32, lanes), "");
  const std::string name = fmt::format("llvm.x86.avx.maskload.p{}{}", is_double ? 'd' : 's', bytes == 32 ? ".256" : "");
  return LLVMBuildBitCast(builder_, intrinsic(name, {}, {pointer, signs}), type(dtype, lanes), "");
}

Register IrWriter::load(Register pointer, DType dtype, int lanes, Register mask) {
  if (dtype == DType::kBool) {
    return compare(LLVMIntNE, load(pointer, DType::kInt8, lanes, mask), constant(0, DType::kInt8));
  }
  LLVMTypeRef loaded = type(dtype, lanes);
  if (lanes > 1 && ((mask && lanes_of(mask) > 1) || lanes_of(pointer) > 1)) {
    const Registers arguments = {pointer, splat(mask ? mask : constant(true, DType::kBool), lanes),
                                 LLVMConstNull(loaded)};
    if (lanes_of(pointer) > 1) return masked_access("llvm.masked.gather", loaded, arguments, 0, size_of(dtype));
    if (target_.vector_bytes == 32 && size_of(dtype) >= 4 && lanes * size_of(dtype) >= 16) {
      return avx_masked_load(pointer, dtype, mask);
    }
    const auto masked = [&] {
      return Registers{masked_access("llvm.masked.load", loaded, arguments, 0, size_of(dtype))};
    };
    if (target_.has_fast_masked_loads()) return masked()[0];
    return choose(
        is_full(mask), [&] { return Registers{load(pointer, dtype, lanes)}; }, masked)[0];
  }
  if (mask) pointer = or_zeros(mask, pointer);
  Register value = LLVMBuildLoad2(builder_, loaded, typed_pointer(pointer, loaded), "");
  LLVMSetAlignment(value, size_of(dtype));
  return value;
}

void IrWriter::store(Register pointer, DType dtype, Register value, Register mask) {
  const int lanes = lanes_of(value);
  if (dtype == DType::kBool) {
    return store(pointer, DType::kInt8, LLVMBuildZExt(builder_, value, type(DType::kInt8, lanes), ""), mask);
  }
  if (lanes > 1 && ((mask && lanes_of(mask) > 1) || lanes_of(pointer) > 1)) {
    const auto masked = [&] {
      masked_access(lanes_of(pointer) > 1 ? "llvm.masked.scatter" : "llvm.masked.store", LLVMTypeOf(value),
                    {value, pointer, splat(mask ? mask : constant(true, DType::kBool), lanes)}, 1, size_of(dtype));
      return Registers();
    };
    const auto whole = [&] {
      store(pointer, dtype, value);
      return Registers();
    };
    lanes_of(pointer) > 1 || target_.has_fast_masked_stores() ? masked() : choose(is_full(mask), whole, masked);
    return;
  }
  when(mask ? mask : constant(true, DType::kBool), [&] {
    LLVMSetAlignment(LLVMBuildStore(builder_, value, typed_pointer(pointer, LLVMTypeOf(value))), size_of(dtype));
  });
}

Register IrWriter::load_pointer(Register table, int index) const {
  return LLVMBuildLoad2(builder_, pointer_type(),
                        typed_pointer(element_pointer(table, DType::kInt64, integer(index)), pointer_type()), "");
}

void IrWriter::prefetch(Register pointer, int level) const {
  const auto number = [&](int value) { return constant(value, DType::kInt32); };
  intrinsic("llvm.prefetch", {pointer_type()}, {pointer, number(0), number(4 - level), number(1)});
}

Register IrWriter::function_named(const std::string& name) const { return LLVMGetNamedFunction(module_, name.c_str()); }

Register IrWriter::local(int bytes) const {
  LLVMBasicBlockRef here = LLVMGetInsertBlock(builder_), entry = LLVMGetEntryBasicBlock(function_);
  LLVMPositionBuilder(builder_, entry, LLVMGetFirstInstruction(entry));
  Register memory = LLVMBuildAlloca(builder_, LLVMArrayType(type(DType::kInt8), bytes), "");
  LLVMSetAlignment(memory, 16);
  LLVMPositionBuilderAtEnd(builder_, here);
  return typed_pointer(memory, type(DType::kInt8));
}

Register IrWriter::intrinsic(std::string_view name, std::vector<LLVMTypeRef> overloads, Registers arguments) const {
  Register callee = LLVMGetIntrinsicDeclaration(module_, LLVMLookupIntrinsicID(name.data(), name.size()),
                                                overloads.data(), overloads.size());
  return LLVMBuildCall2(builder_, LLVMGlobalGetValueType(callee), callee, arguments.data(), arguments.size(), "");
}

Register IrWriter::call_library(const std::string& name, Registers arguments) const {
  std::vector<LLVMTypeRef> parameters(arguments.size(), LLVMTypeOf(arguments[0]));
  LLVMTypeRef signature = LLVMFunctionType(parameters[0], parameters.data(), parameters.size(), 0);
  Register callee = LLVMGetNamedFunction(module_, name.c_str());
  if (!callee) callee = LLVMAddFunction(module_, name.c_str(), signature);
  return LLVMBuildCall2(builder_, signature, callee, arguments.data(), arguments.size(), "");
}

Registers IrWriter::loop(Register begin, Register end, std::int64_t step, const Registers& carried,
                         const LoopBody& body) {
  if (const auto first = known_value(begin), stop = known_value(end); first && stop && *stop - *first <= step) {
    return *first < *stop ? body(begin, carried) : carried;
  }
  return uneven_loop(begin, end, carried, [&](Register counter, const Registers& values) {
    Registers next = body(counter, values);
    next.insert(next.begin(), LLVMBuildNSWAdd(builder_, counter, integer(step), ""));
    return next;
  });
}

Registers IrWriter::uneven_loop(Register begin, Register end, const Registers& carried, const LoopBody& body) {
  Registers initial = carried;
  initial.insert(initial.begin(), begin);
  const Registers results = repeat(less(begin, end), initial, [&](const Registers& current) {
    Registers next = body(current[0], Registers(current.begin() + 1, current.end()));
    next.insert(next.begin(), less(next[0], end));
    return next;
  });
  return {results.begin() + 1, results.end()};
}

Registers IrWriter::repeat(Register enters, const Registers& carried,
                           const std::function<Registers(const Registers&)>& body) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(builder_), top = add_block(), after = add_block();
  const bool may_skip = known_value(enters).value_or(0) == 0;
  may_skip ? LLVMBuildCondBr(builder_, enters, top, after) : LLVMBuildBr(builder_, top);

  LLVMPositionBuilderAtEnd(builder_, top);
  Registers initial = carried, current;
  for (Register value : initial) {
    current.push_back(LLVMBuildPhi(builder_, LLVMTypeOf(value), ""));
    LLVMAddIncoming(current.back(), &value, &before, 1);
  }
  Registers next = body(current);
  LLVMBasicBlockRef bottom = LLVMGetInsertBlock(builder_);
  Register branch = LLVMBuildCondBr(builder_, next[0], top, after);
  if (std::exchange(is_loop_hot_, false)) {
    constexpr int kTrips = 1000;
    std::array weights = {LLVMMDStringInContext2(context_, "branch_weights", 14),
                          LLVMValueAsMetadata(constant(kTrips, DType::kInt32)),
                          LLVMValueAsMetadata(constant(1, DType::kInt32))};
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(context_, "prof", 4),
                    LLVMMetadataAsValue(context_, LLVMMDNodeInContext2(context_, weights.data(), weights.size())));
  }

  LLVMPositionBuilderAtEnd(builder_, after);
  Registers results;
  for (std::size_t i = 0; i < current.size(); ++i) {
    LLVMAddIncoming(current[i], &next[i + 1], &bottom, 1);
    results.push_back(LLVMBuildPhi(builder_, LLVMTypeOf(current[i]), ""));
    LLVMAddIncoming(results.back(), &next[i + 1], &bottom, 1);
    if (may_skip) LLVMAddIncoming(results.back(), &initial[i], &before, 1);
  }
  return results;
}

Registers IrWriter::choose(Register condition, const std::function<Registers()>& if_true,
                           const std::function<Registers()>& if_false) {
  std::array<LLVMBasicBlockRef, 2> sides = {add_block(), add_block()};
  LLVMBasicBlockRef after = add_block();
  LLVMBuildCondBr(builder_, condition, sides[0], sides[1]);
  std::array<Registers, 2> given;
  for (int side = 0; side < 2; ++side) {
    LLVMPositionBuilderAtEnd(builder_, sides[side]);
    given[side] = side == 0 ? if_true() : if_false();
    sides[side] = LLVMGetInsertBlock(builder_);
    LLVMBuildBr(builder_, after);
  }
  LLVMPositionBuilderAtEnd(builder_, after);
  Registers results;
  for (std::size_t i = 0; i < given[0].size(); ++i) {
    std::array<Register, 2> incoming = {given[0][i], given[1][i]};
    results.push_back(LLVMBuildPhi(builder_, LLVMTypeOf(incoming[0]), ""));
    LLVMAddIncoming(results.back(), incoming.data(), sides.data(), 2);
  }
  return results;
}

void IrWriter::return_if(Register condition, const std::function<void()>& before) {
  LLVMBasicBlockRef leave = add_block(), after = add_block();
  LLVMBuildCondBr(builder_, condition, leave, after);
  LLVMPositionBuilderAtEnd(builder_, leave);
  if (before) before();
  LLVMBuildRetVoid(builder_);
  LLVMPositionBuilderAtEnd(builder_, after);
}

Register IrWriter::call(Register function, Registers arguments, bool has_result) const {
  std::vector<LLVMTypeRef> parameters;
  for (Register argument : arguments) parameters.push_back(LLVMTypeOf(argument));
  LLVMTypeRef signature = LLVMFunctionType(has_result ? type(DType::kInt64) : LLVMVoidTypeInContext(context_),
                                           parameters.data(), parameters.size(), 0);
  return LLVMBuildCall2(builder_, signature, typed_pointer(function, signature), arguments.data(), arguments.size(),
                        "");
}

void IrWriter::when(Register condition, const std::function<void()>& body) {
  if (const auto known = known_value(condition)) return *known != 0 ? body() : void();
  LLVMBasicBlockRef inside = add_block(), after = add_block();
  LLVMBuildCondBr(builder_, condition, inside, after);
  LLVMPositionBuilderAtEnd(builder_, inside);
  body();
  LLVMBuildBr(builder_, after);
  LLVMPositionBuilderAtEnd(builder_, after);
}

}  // namespace piragua::cpu
