#pragma once

#include <llvm-c/Core.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cpu/target.h"
#include "base/scalar.h"

namespace piragua::cpu {

using Register = LLVMValueRef;
using Registers = std::vector<Register>;

/// Writes one LLVM module. No IR pass runs afterwards, so what is written here is in SSA form and already hoisted.
class IrWriter {
 public:
  explicit IrWriter(const Target& target);
  IrWriter(const IrWriter&) = delete;
  IrWriter& operator=(const IrWriter&) = delete;
  ~IrWriter();

  LLVMModuleRef module() const { return module_; }
  LLVMBuilderRef builder() const { return builder_; }

  /// Starts a function that returns nothing, and gives its parameters.
  Registers begin_function(const std::string& name, std::vector<LLVMTypeRef> parameters);
  void end_function();

  /// A bool is one bit here, and a byte in memory.
  LLVMTypeRef type(DType dtype, int lanes = 1) const;
  LLVMTypeRef pointer_type() const;
  static int lanes_of(Register value);

  Register constant(const Scalar& value, DType dtype, int lanes = 1) const;
  Register integer(std::int64_t value) const { return constant(value, DType::kInt64); }
  /// 0, step, 2 * step, ...
  Register ramp(int lanes, DType dtype, std::int64_t step = 1) const;
  Register splat(Register value, int lanes) const;
  Register shuffle(Register a, Register b, const std::vector<int>& positions) const;

  // These splat a scalar that meets a vector.
  Register binary(LLVMOpcode opcode, Register a, Register b) const;
  Register add(Register a, Register b) const;
  Register subtract(Register a, Register b) const { return binary(LLVMSub, a, b); }
  Register multiply(Register a, Register b) const;
  Register compare(LLVMIntPredicate predicate, Register a, Register b) const;
  Register compare_floats(LLVMRealPredicate predicate, Register a, Register b) const;
  Register less(Register a, Register b) const { return compare(LLVMIntSLT, a, b); }
  Register select(Register condition, Register a, Register b) const;
  Register min(Register a, Register b) const { return select(less(a, b), a, b); }
  Register max(Register a, Register b) const { return select(less(a, b), b, a); }
  /// Null masks are all true.
  Register both(Register a, Register b) const { return a && b ? binary(LLVMAnd, a, b) : a ? a : b; }

  /// `base` points at bytes, and so does the result; `index` may be a vector.
  Register element_pointer(Register base, DType dtype, Register index) const;
  /// The pointer if one condition holds, and otherwise one to zeros. That is cheaper than a mask on every target.
  Register or_zeros(Register condition, Register pointer) const;
  /// Consecutive elements, or a gather if `pointer` is a vector. Lanes that the mask switches off are zero.
  Register load(Register pointer, DType dtype, int lanes = 1, Register mask = nullptr);
  void store(Register pointer, DType dtype, Register value, Register mask = nullptr);
  Register load_pointer(Register table, int index) const;
  /// Asks for a line to be brought to the cache of that level, 1 or 2. Any address will do.
  void prefetch(Register pointer, int level) const;
  /// A function that this module already has.
  Register function_named(const std::string& name) const;
  /// Memory in the current function's frame.
  Register local(int bytes) const;

  Register intrinsic(std::string_view name, std::vector<LLVMTypeRef> overloads, Registers arguments) const;
  /// A function of the C library whose result and parameters all have one type.
  Register call_library(const std::string& name, Registers arguments) const;

  /// Through a pointer. The result, if there is one, is an int64.
  Register call(Register function, Registers arguments, bool has_result) const;

  using LoopBody = std::function<Registers(Register counter, const Registers& carried)>;
  /// Runs while the counter is below `end`, and gives the last carried values. A loop that is known to run at most once
  /// is no loop.
  Registers loop(Register begin, Register end, std::int64_t step, const Registers& carried, const LoopBody& body);
  /// The same, but the body gives the next counter, ahead of its carried values.
  Registers uneven_loop(Register begin, Register end, const Registers& carried, const LoopBody& body);
  /// Runs if it `enters`, and again for as long as the first value that the body gives is true.
  Registers repeat(Register enters, const Registers& carried, const std::function<Registers(const Registers&)>& body);
  /// Says that the loop being written has many trips, so that its values get registers before those of any other.
  void mark_loop_hot() { is_loop_hot_ = true; }
  void when(Register condition, const std::function<void()>& body);
  Registers choose(Register condition, const std::function<Registers()>& if_true,
                   const std::function<Registers()>& if_false);
  void return_if(Register condition, const std::function<void()>& before = {});

 private:
  LLVMBasicBlockRef add_block() const;
  Register is_full(Register mask) const;
  Register avx_masked_load(Register pointer, DType dtype, Register mask) const;
  Register typed_pointer(Register pointer, LLVMTypeRef pointee) const;
  Register masked_access(std::string_view name, LLVMTypeRef type, Registers arguments, std::size_t pointer_at,
                         int alignment) const;

  const Target& target_;
  LLVMContextRef context_;
  LLVMModuleRef module_;
  LLVMBuilderRef builder_;
  Register function_ = nullptr;
  bool is_loop_hot_ = false;
};

/// The value of an integer constant.
std::optional<std::int64_t> known_value(Register value);

}  // namespace piragua::cpu
