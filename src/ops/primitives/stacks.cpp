// The stacks that carry a loop's forward values to its backward loop. Push and pop are each other's adjoints. The
// gradient of a stack is a stack that lines up at the top, and whose missing entries count as zeros.
#include <cstring>

#include "kernel/evaluate.h"
#include "ops/host_call.h"
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

Type entry_type(Value stack) {
  Type type = stack.type();
  require(type.stack_depth-- > 0, "it takes a stack, not a tensor");
  return type;
}

void push(HostCall& call) {
  const Stack& stack = *call.operands[0].stack;
  const HostValue& entry = call.operands[1];
  *call.results[0].stack =
      entry.stack ? stack.pushed(*entry.stack) : stack.pushed({entry.data, static_cast<std::size_t>(entry.bytes)});
}

void pop(HostCall& call) {
  const Stack& stack = *call.operands[0].stack;
  const HostValue& entry = call.results[1];
  if (entry.stack) {
    *entry.stack = stack.size() > 0 ? stack.stack_at(0) : Stack();
  } else if (stack.size() == 0) {
    std::memset(entry.data, 0, entry.bytes);
  } else {
    ensure(static_cast<std::int64_t>(stack.bytes_at(0).size()) == entry.bytes, "a saved value has another size");
    std::memcpy(entry.data, stack.bytes_at(0).data(), entry.bytes);
  }
  *call.results[0].stack = stack.popped();
}

Stack added(const Stack& a, const Stack& b, DType part, int depth) {
  if (a.size() < b.size()) return added(b, a, part, depth);
  if (b.size() == 0) return a;
  Stack sum;
  for (std::size_t down = a.size(); down-- > 0;) {
    if (depth > 1) {
      sum = sum.pushed(added(a.stack_at(down), down < b.size() ? b.stack_at(down) : Stack(), part, depth - 1));
      continue;
    }
    std::vector<char> bytes(a.bytes_at(down).begin(), a.bytes_at(down).end());
    for (std::size_t at = 0; down < b.size() && at < bytes.size(); at += size_of(part)) {
      const Scalar x = Scalar::load(part, &bytes[at]), y = Scalar::load(part, &b.bytes_at(down)[at]);
      evaluate(ScalarOp::kAdd, part, part, x, y).store(part, &bytes[at]);
    }
    sum = sum.pushed(bytes);
  }
  return sum;
}

constexpr std::uint32_t kPlain = kStructural | kKeepsHalves;

const OpFamily kFamily({
    {.name = "prim.stack_new",
     .signature = "dtype dtype, sizes shape, int depth = 1",
     .traits = kPlain,
     .infer = [](const Call& op) -> Types {
       return {{op.dtype("dtype"), op.sizes("shape"), std::nullopt, static_cast<int>(op.integer("depth"))}};
     },
     .run = [](HostCall& call) { *call.results[0].stack = Stack(); }},
    {.name = "prim.stack_push",
     .signature = "Tensor stack, Tensor entry",
     .traits = kPlain,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results { return emit_all("prim.stack_pop", {op.g}); },
     .run = push},
    {.name = "prim.stack_pop",
     .signature = "Tensor stack",
     .traits = kPlain,
     .infer = [](const Call& op) -> Types {
       return {op[0].type(), entry_type(op[0])};
     },
     .vjp = [](const Backward& op) -> Results {
       const Value entry = op.cotangents[1];
       return emit("prim.stack_push", {op.g ? op.g : zeros_like(op.y), entry ? entry : zeros_like(op.results[1])});
     },
     .run = pop},
    {.name = "prim.stack_add",
     .signature = "Tensor a, Tensor b",
     .traits = kPlain,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results {
       return {op.g, op.g};
     },
     .run =
         [](HostCall& call) {
           const Type& type = *call.results[0].type;
           *call.results[0].stack =
               added(*call.operands[0].stack, *call.operands[1].stack, real_dtype(type.dtype), type.stack_depth);
         }},
});

}  // namespace

Value zeros_of(const Type& type) {
  return type.is_stack() ? emit("prim.stack_new", {type.dtype, type.shape, type.stack_depth})
                         : constant(0, type.dtype, type.shape);
}

Value add_gradients(Value a, Value b) { return a.type().is_stack() ? emit("prim.stack_add", {a, b}) : a + b; }

}  // namespace piragua
