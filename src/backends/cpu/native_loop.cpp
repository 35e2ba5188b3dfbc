// Control flow as machine code. Slots that hold one number live in registers, and go through memory only around the
// steps that are calls.
#include "backends/cpu/native_loop.h"

#include <cstddef>
#include <map>
#include <set>

#include "backends/cpu/arithmetic.h"
#include "backends/cpu/kernel_writer.h"
#include "kernel/math.h"

namespace piragua::cpu {
namespace {

constexpr int kWord = 8;

bool exists_before(const Slot& slot, int step) { return slot.kind == Slot::Kind::kInput || slot.first_step <= step; }

class LoopWriter {
 public:
  LoopWriter(IrWriter& ir, const std::vector<Slot>& slots, const std::vector<bool>& is_inlined)
      : ir_(ir), slots_(slots), is_inlined_(is_inlined) {}

  void write(const std::string& name, const Step& loop, int first_step) {
    const Registers parameters = ir_.begin_function(name, std::vector(4, ir_.pointer_type()));
    table_ = parameters[0];
    steps_ = parameters[1];
    frame_ = parameters[2];
    fault_ = parameters[3];
    next_step_ = first_step;
    std::size_t most_buffers = 1;
    const auto prepare = [&](const Step& step) {
      most_buffers = std::max(most_buffers, step.launch.buffers.size());
      written_.insert(step.writes.begin(), step.writes.end());
      for (const std::vector<int>* list : {&step.reads, &step.writes}) {
        for (const int slot : *list) {
          if (exists_before(slots_[slot], first_step) && !registers_.contains(slot)) reload(slot);
        }
      }
    };
    prepare(loop);
    for_each_step(loop.regions[0], prepare);
    arguments_ = ir_.local(static_cast<int>(most_buffers) * kWord);
    write_step(loop);
    for (const int slot : loop.writes) spill(slot);
    ir_.end_function();
  }

 private:
  Register word_at(Register base, std::size_t offset) const {
    return ir_.element_pointer(base, DType::kInt8, ir_.integer(static_cast<std::int64_t>(offset)));
  }
  Register field(int step, std::size_t offset) const { return word_at(steps_, step * sizeof(NativeStep) + offset); }
  Register pointer_field(int step, std::size_t offset) const { return ir_.load_pointer(field(step, offset), 0); }
  Register integer_field(int step, std::size_t offset) const { return ir_.load(field(step, offset), DType::kInt64); }
  Register is_set(Register integer) const { return ir_.compare(LLVMIntNE, integer, ir_.integer(0)); }

  void reload(int slot) {
    if (const std::optional<DType> dtype = slots_[slot].scalar) {
      registers_[slot] = ir_.load(ir_.load_pointer(table_, slot), *dtype);
    }
  }

  void spill(int slot) {
    const std::optional<DType> dtype = slots_[slot].scalar;
    if (dtype && written_.contains(slot)) ir_.store(ir_.load_pointer(table_, slot), *dtype, registers_.at(slot));
  }

  /// The registers that outlast a step with regions and that it may change.
  std::vector<int> changed_by(const Step& step, int id) const {
    std::set<int> changed;
    for (const std::vector<Step>& region : step.regions) {
      for_each_step(region, [&](const Step& inner) {
        for (const int slot : inner.writes) {
          if (slots_[slot].scalar && exists_before(slots_[slot], id)) changed.insert(slot);
        }
      });
    }
    return {changed.begin(), changed.end()};
  }

  Registers after(Registers leading, const std::vector<int>& slots) const {
    for (const int slot : slots) leading.push_back(registers_.at(slot));
    return leading;
  }

  /// From the last of `values`.
  void assign(const std::vector<int>& slots, const Registers& values) {
    for (std::size_t i = 0; i < slots.size(); ++i) registers_[slots[i]] = values[values.size() - slots.size() + i];
  }

  void write_step(const Step& step) {
    const int id = next_step_++;
    if (step.kind == Step::Kind::kLoop) return write_loop(step, id);
    if (step.kind == Step::Kind::kBranch) return write_branch(step, id);
    if (is_inlined_[id]) return write_kernel(step.launch, id);
    if (step.kind == Step::Kind::kCopy && slots_[step.reads[0]].scalar && slots_[step.writes[0]].scalar) {
      registers_[step.writes[0]] = registers_.at(step.reads[0]);
      return;
    }
    for (const int slot : step.reads) spill(slot);
    step.kind == Step::Kind::kLaunch ? call_kernel(step.launch, id) : call_host(id, ir_.integer(0));
    for (const int slot : step.writes) reload(slot);
  }

  void call_host(int id, Register trips) {
    ir_.return_if(
        is_set(ir_.call(pointer_field(id, offsetof(NativeStep, perform)), {frame_, ir_.integer(id), trips}, true)));
  }

  void stop_at_fault(const KernelInstance& launch, int id) {
    if (launch.faults.empty()) return;
    ir_.return_if(is_set(ir_.load(fault_, DType::kInt64)),
                  [&] { ir_.store(word_at(fault_, offsetof(LoopFault, step)), DType::kInt64, ir_.integer(id)); });
  }

  void call_kernel(const KernelInstance& launch, int id) {
    const auto directly = [&] {
      for (std::size_t i = 0; i < launch.buffers.size(); ++i) {
        ir_.store(word_at(arguments_, i * kWord), DType::kInt64,
                  ir_.load(word_at(table_, std::size_t{kWord} * launch.buffers[i]), DType::kInt64));
      }
      ir_.call(
          pointer_field(id, offsetof(NativeStep, kernel)),
          {arguments_, pointer_field(id, offsetof(NativeStep, symbols)), ir_.integer(0),
           integer_field(id, offsetof(NativeStep, tasks)), pointer_field(id, offsetof(NativeStep, scratch)),
           pointer_field(id, offsetof(NativeStep, shared)), pointer_field(id, offsetof(NativeStep, prepared)), fault_},
          false);
      stop_at_fault(launch, id);
      return Registers();
    };
    ir_.choose(is_set(integer_field(id, offsetof(NativeStep, kernel))), directly, [&] {
      call_host(id, ir_.integer(0));
      return Registers();
    });
  }

  void write_kernel(const KernelInstance& launch, int id) {
    const Kernel kernel = expand_math(launch.kernel);
    Registers buffers, symbols;
    for (const int slot : launch.buffers)
      buffers.push_back(slots_[slot].scalar ? nullptr : ir_.load_pointer(table_, slot));
    for (std::size_t i = 0; i < launch.symbols.size(); ++i) {
      symbols.push_back(ir_.load(word_at(pointer_field(id, offsetof(NativeStep, symbols)), i * kWord), DType::kInt64));
    }
    KernelWriter w(ir_, kernel, buffers, symbols, fault_);
    for (int node = 0; node < std::ssize(kernel.nodes); ++node) {
      const Node& load = kernel.nodes[node];
      if (load.op != ScalarOp::kLoad || buffers[load.slot]) continue;
      Register value = registers_.at(launch.buffers[load.slot]);
      w.set_node(node, load.operands[0] < 0 ? value
                                            : ir_.select(w.node(load.operands[0]), value, ir_.constant(0, load.dtype)));
    }
    std::vector<const Store*> to_memory;
    for (const Store& store : kernel.stores) {
      if (buffers[store.buffer]) {
        to_memory.push_back(&store);
        continue;
      }
      Register& target = registers_[launch.buffers[store.buffer]];
      Register value = w.node(store.value);
      if (store.combine != Combine::kReplace)
        value = emit_combine(ir_, store.combine, kernel.nodes[store.value].dtype, target, value);
      target = store.predicate < 0 ? value : ir_.select(w.node(store.predicate), value, target);
    }
    w.perform(to_memory);
    stop_at_fault(launch, id);
  }

  void write_branch(const Step& branch, int id) {
    const std::vector<int> changed = changed_by(branch, id);
    const std::map<int, Register> before = registers_;
    const auto side = [&](int which) {
      for (const Step& step : branch.regions[which]) write_step(step);
      Registers results = after({}, changed);
      registers_ = before;
      return results;
    };
    assign(changed, ir_.choose(
                        registers_.at(branch.reads[0]), [&] { return side(0); }, [&] { return side(1); }));
  }

  /// The trips between two polls are a loop of their own, which keeps the call out of the way of its registers.
  void write_loop(const Step& loop, int id) {
    const std::vector<int> changed = changed_by(loop, id);
    const std::map<int, Register> before = registers_;
    const auto holds = [&] { return registers_.at(loop.reads[0]); };
    Register countdown = field(id, offsetof(NativeStep, countdown));
    const auto trip = [&](const Registers& carried) {
      assign(changed, carried);
      for (const Step& step : loop.regions[0]) write_step(step);
      Register left = ir_.subtract(carried[0], ir_.integer(1));
      return after({ir_.both(holds(), is_set(left)), left}, changed);
    };
    const auto trips_until_poll = [&](const Registers& carried) {
      assign(changed, carried);
      Register allowed = ir_.load(countdown, DType::kInt64);
      const Registers last = ir_.repeat(ir_.constant(true, DType::kBool), after({allowed}, changed), trip);
      assign(changed, last);
      Register trips = ir_.add(carried[0], ir_.subtract(allowed, last[0]));
      ir_.store(countdown, DType::kInt64, last[0]);
      ir_.when(ir_.compare(LLVMIntEQ, last[0], ir_.integer(0)), [&] { call_host(id, trips); });
      return after({holds(), trips}, changed);
    };
    const Registers results = ir_.repeat(holds(), after({ir_.integer(0)}, changed), trips_until_poll);
    registers_ = before;
    assign(changed, results);
  }

  IrWriter& ir_;
  const std::vector<Slot>& slots_;
  const std::vector<bool>& is_inlined_;
  /// The function's parameters, and room for the buffers of one kernel.
  Register table_ = nullptr, steps_ = nullptr, frame_ = nullptr, fault_ = nullptr, arguments_ = nullptr;
  std::map<int, Register> registers_;
  std::set<int> written_;
  int next_step_ = 0;
};

}  // namespace

bool suits_inlining(const Kernel& kernel) { return kernel.rank() == 0 && KernelAnalysis(kernel).stage_count() == 0; }

LoopFunction compile_loop(const Step& loop, int first_step, const std::vector<Slot>& slots,
                          const std::vector<bool>& is_inlined, HeldCode& held) {
  std::string description = fmt::format("from step {}\n{}", first_step, to_text(loop));
  int id = first_step;
  const auto describe = [&](const Step& step) {
    description += is_inlined[id++] ? "\ninlined" : "\ncalled";
    for (const std::vector<int>* list : {&step.reads, &step.writes}) {
      for (const int slot : *list) {
        const std::optional<DType> dtype = slots[slot].scalar;
        if (dtype)
          description += fmt::format(" m{}:{}@{}", slot, *dtype,
                                     exists_before(slots[slot], first_step) ? 0 : slots[slot].first_step);
      }
    }
  };
  describe(loop);
  for_each_step(loop.regions[0], describe);
  const auto write = [&](IrWriter& ir, const std::string& name) {
    LoopWriter(ir, slots, is_inlined).write(name, loop, first_step);
  };
  return reinterpret_cast<LoopFunction>(compile_function(description, write, held));
}

}  // namespace piragua::cpu
