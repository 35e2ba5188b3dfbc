// The stacks that carry a loop's forward values to its backward loop. Push and pop are each other's adjoints. The
// gradient of a stack is a stack that lines up at the top, and whose missing entries count as zeros.
#include "ops/host_call.h"
#include "ops/primitives/regions.h"
#include "ops/primitives/rules.h"
#include "runtime/device_memory.h"

namespace piragua {
namespace {

Types infer_pop(const Call& op) {
  Type entry = op[0].type();
  require(entry.stack_depth-- > 0, "it takes a stack");
  entry.shape = op.sizes("shape");
  return {op[0].type(), entry};
}

void run_push(HostCall& call) {
  const HostValue& entry = call.operands[1];
  if (entry.container) return call.continued().push(entry.take());
  Device* device = call.results[0].device;
  Container& stack = call.continued();
  if (!device) return copy_bytes({stack.push(entry.bytes)}, {entry.data, entry.device}, entry.bytes);
  if (entry.bytes == 0) return;
  Container saved = Container::entry_on(*device, entry.type->dtype, entry.bytes);
  copy_bytes({saved.find(0)->address(), device}, {entry.data, entry.device}, entry.bytes);
  stack.push(std::move(saved));
}

void pop_from_device(Container& stack, const HostValue& entry) {
  if (entry.bytes == 0) return;
  const Container popped = stack.pop_container();
  const Array* saved = popped.find(0);
  if (!saved) return zero_bytes({entry.data, entry.device}, entry.bytes);
  ensure(saved->numel() * size_of(saved->dtype) == entry.bytes, "a saved value has another size");
  copy_bytes({entry.data, entry.device}, {saved->address(), saved->device()}, entry.bytes);
}

void run_pop(HostCall& call) {
  const HostValue& entry = call.results[1];
  if (entry.container) {
    *entry.container = call.continued().pop_container();
  } else if (call.results[0].device) {
    pop_from_device(call.continued(), entry);
  } else if (const char* saved = call.continued().pop(entry.bytes)) {
    copy_bytes({entry.data, entry.device}, {saved}, entry.bytes);
  } else {
    zero_bytes({entry.data, entry.device}, entry.bytes);
  }
}

void run_sum(HostCall& call) {
  const Type& type = *call.results[0].type;
  Container second = call.operands[1].take();
  Container& total = call.continued();
  total = Container::sum(std::move(total), std::move(second), type.dtype, type.stack_depth);
}

constexpr std::uint32_t kPlain = kStructural | kKeepsHalves;

const OpFamily kFamily({
    {.name = "prim.container_new",
     .signature = "dtype dtype, int stack_depth, bool has_arrays",
     .traits = kPlain,
     .infer = [](const Call& op) -> Types {
       return {{.dtype = op.dtype("dtype"),
                .stack_depth = static_cast<int>(op.integer("stack_depth")),
                .array = op.flag("has_arrays") ? ArrayKind::kEmpty : ArrayKind::kNoArray}};
     },
     .run = [](HostCall& call) { *call.results[0].container = Container(); }},
    {.name = "prim.container_add",
     .signature = "Tensor a, Tensor b",
     .traits = kPlain,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results {
       return {op.g, op.g};
     },
     .run = run_sum},
    {.name = "prim.stack_push",
     .signature = "Tensor stack, Tensor entry",
     .traits = kPlain,
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results {
       const auto [rest, entry] = pop(op.g, op[1].type());
       return {rest, entry};
     },
     .run = run_push},
    {.name = "prim.stack_pop",
     .signature = "Tensor stack, sizes shape",
     .traits = kPlain,
     .infer = infer_pop,
     .vjp = [](const Backward& op) -> Results {
       const Value entry = op.cotangents[1];
       return push(op.g ? op.g : zeros_like(op.y), entry ? entry : zeros_like(op.results[1]));
     },
     .run = run_pop},
});

}  // namespace

Type stack_of(const Type& entry) {
  return {.dtype = entry.dtype,
          .stack_depth = entry.stack_depth + 1,
          .array = entry.array == ArrayKind::kNoArray ? ArrayKind::kNoArray : ArrayKind::kEmpty};
}

Value push(Value stack, Value entry) { return emit("prim.stack_push", {stack, entry}); }

Popped pop(Value stack, const Type& entry) {
  const Values results = emit_all("prim.stack_pop", {stack, entry.is_container() ? Shape() : entry.shape});
  return {results[0], results[1]};
}

Value zeros_of(const Type& type) {
  if (!type.is_container()) return constant(0, type.dtype, type.shape);
  return emit("prim.container_new", {type.dtype, type.stack_depth, type.array != ArrayKind::kNoArray});
}

}  // namespace piragua
