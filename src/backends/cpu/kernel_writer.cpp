#include "backends/cpu/kernel_writer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/arithmetic.h"
#include "kernel/occasions.h"

namespace piragua::cpu {

KernelWriter::KernelWriter(IrWriter& ir, const Kernel& kernel, const std::string& name)
    : ir(ir), kernel(kernel), analysis(kernel) {
  LLVMTypeRef pointer = ir.pointer_type(), integer = ir.type(DType::kInt64);
  const Registers parameters =
      ir.begin_function(name, {pointer, pointer, integer, integer, pointer, pointer, pointer, pointer});
  parameters_ = parameters;
  first_task = parameters[2];
  end_task = parameters[3];
  scratch = parameters[4];
  shared = parameters[5];
  prepared = parameters[6];
  status_ = parameters[7];

  const auto need_symbols = [&](const Size& size) {
    size.for_each_variable([&](const Atom& atom) {
      for (auto id = static_cast<int>(symbols_.size()); atom.kind == Atom::Kind::kSymbol && id <= atom.id; ++id) {
        symbols_.push_back(ir.load(ir.element_pointer(parameters[1], DType::kInt64, ir.integer(id)), DType::kInt64));
      }
    });
  };
  const auto need_buffer = [&](int buffer) {
    for (auto id = static_cast<int>(buffers_.size()); id <= buffer; ++id) {
      buffers_.push_back(ir.load_pointer(parameters[0], id));
    }
  };
  for (const Size& extent : kernel.extents) need_symbols(extent);
  for (const Node& node : kernel.nodes) {
    need_symbols(node.index);
    if (node.op == ScalarOp::kLoad) need_buffer(node.slot);
  }
  for (const Store& store : kernel.stores) {
    need_symbols(store.address);
    need_buffer(store.buffer);
  }
  point_.axes.resize(kernel.rank() + 1);
  point_.nodes.resize(kernel.nodes.size());
  for (const Size& extent : kernel.extents) hoist_size(extent, 0);
}

KernelWriter::KernelWriter(IrWriter& ir, const Kernel& kernel, Registers buffers, Registers symbols, Register status)
    : ir(ir),
      kernel(kernel),
      analysis(kernel),
      buffers_(std::move(buffers)),
      symbols_(std::move(symbols)),
      status_(status) {
  point_.nodes.resize(kernel.nodes.size());
}

void KernelWriter::call_task(const std::string& name, Register task, Register to) const {
  Registers arguments = parameters_;
  arguments[2] = task;
  arguments[3] = ir.add(task, ir.integer(1));
  arguments[6] = to;
  ir.call(ir.function_named(name), arguments, false);
}

Register KernelWriter::address_of(int buffer, DType dtype, const Size& address) {
  const int axis = std::exchange(point_.vector_axis, -1);
  Register pointer = ir.element_pointer(buffers_[buffer], dtype, size(address));
  point_.vector_axis = axis;
  return pointer;
}

void KernelWriter::bind(int axis, Register value) {
  point_.axes[axis] = value;
  point_.bound |= AxisSet{1} << axis;
}

void KernelWriter::bind_vector(int axis, Register first, int lanes, Register end) {
  bind(axis, first);
  point_.vector_axis = axis;
  point_.lanes = lanes;
  point_.mask = nullptr;
  if (!end) return;
  // Comparing narrow integers takes one instruction, where int64 takes two.
  Register left =
      LLVMBuildTrunc(ir.builder(), ir.min(ir.subtract(end, first), ir.integer(lanes)), ir.type(DType::kInt32), "");
  point_.mask = ir.less(ir.ramp(lanes, DType::kInt32), left);
}

Register KernelWriter::atom(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::kSymbol:
      if (atom.id < std::ssize(symbols_)) return symbols_[atom.id];
      return ir.load(ir.element_pointer(parameters_[1], DType::kInt64, ir.integer(atom.id)), DType::kInt64);
    case Atom::Kind::kNode:
      return node(atom.id);
    case Atom::Kind::kAxis:
      ensure(point_.axes[atom.id] != nullptr, "an axis is used outside its loop");
      return ir.add(point_.axes[atom.id], ir.ramp(atom.id == point_.vector_axis ? point_.lanes : 1, DType::kInt64));
    default:
      break;
  }
  if (const auto known = point_.sums.find(Size::from_atom(atom));
      known != point_.sums.end() && known->second.rest.is(0)) {
    return known->second.value;
  }
  Register left = size(atom.left), right = size(atom.right);
  if (atom.kind != Atom::Kind::kFloorDiv) {
    return atom.kind == Atom::Kind::kMin ? ir.min(left, right) : ir.max(left, right);
  }
  if (atom.right.is_constant() && std::has_single_bit(static_cast<std::uint64_t>(atom.right.constant()))) {
    return ir.binary(LLVMAShr, left, ir.integer(std::countr_zero(static_cast<std::uint64_t>(atom.right.constant()))));
  }
  // For a negative number, the floor of the quotient is the complement of the complement's quotient.
  Register sign = provably_non_negative(atom.left) ? ir.integer(0) : ir.binary(LLVMAShr, left, ir.integer(63));
  Register quotient = ir.binary(LLVMUDiv, ir.binary(LLVMXor, left, sign), ir.max(right, ir.integer(1)));
  return ir.select(ir.less(ir.integer(0), right), ir.binary(LLVMXor, quotient, sign), ir.integer(0));
}

Register KernelWriter::sum_of_terms(const Size& size) {
  Register total = ir.integer(0);
  for (const Term& term : size.terms()) {
    Register value = ir.integer(term.coefficient);
    for (const auto& factor : term.factors) value = ir.multiply(value, atom(*factor));
    total = ir.add(total, value);
  }
  return ir.add(total, ir.integer(size.constant()));
}

Register KernelWriter::size(const Size& size) {
  const auto known = point_.sums.find(size);
  if (known == point_.sums.end()) return sum_of_terms(size);
  const PartialSum partial = known->second;
  return ir.add(partial.value, sum_of_terms(partial.rest));
}

bool KernelWriter::is_settled(const Size& size, int stage) const {
  bool is_ready = (analysis.axes_of(size) & ~point_.bound) == 0;
  for_each_node_in(size, [&](int id) { is_ready &= analysis.stage_of(id) <= stage; });
  return is_ready;
}

void KernelWriter::hoist_size(const Size& size, int stage) {
  const auto known = point_.sums.find(size);
  PartialSum partial = known != point_.sums.end() ? known->second : PartialSum{ir.integer(0), size};
  // Sums stay scalar, so that an address can be taken at its first lane.
  const auto is_hoisted = [&](const Size& part) {
    return is_settled(part, stage) && !is_varying(analysis.axes_of(part));
  };
  Size settled = 0;
  for (const Term& term : partial.rest.terms()) {
    if (const Size whole = Size::from_terms({term}, 0); is_hoisted(whole)) {
      settled = settled + whole;
      continue;
    }
    for (const auto& factor : term.factors) {
      const Size part = Size::from_atom(*factor);
      if (!factor->is_variable() && is_hoisted(part)) point_.sums[part] = {atom(*factor), 0};
    }
  }
  if (!settled.is(0)) point_.sums[size] = {ir.add(partial.value, sum_of_terms(settled)), partial.rest - settled};
}

void KernelWriter::hoist(const std::vector<int>& nodes, const std::vector<const Store*>& stores, int stage) {
  std::vector<bool> is_needed(kernel.nodes.size());
  const std::function<void(int)> need = [&](int id) { is_needed[id] = true; };
  for (const int id : nodes) need(id);
  for (const Store* store : stores) {
    need(store->value);
    if (store->predicate >= 0) need(store->predicate);
    for_each_node_in(store->address, need);
  }
  for (std::size_t id = is_needed.size(); id-- > 0;) {
    if (is_needed[id] && !point_.nodes[id]) for_each_input(kernel.nodes[id], need);
  }
  for (int id = 0; id < static_cast<int>(is_needed.size()); ++id) {
    if (!is_needed[id] || point_.nodes[id]) continue;
    if ((analysis.axes_of(id) & ~point_.bound) == 0 && analysis.stage_of(id) <= stage) {
      node(id);
    } else {
      hoist_size(kernel.nodes[id].index, stage);
    }
  }
  for (const Store* store : stores) hoist_size(store->address, stage);
}

Register KernelWriter::pointer_to(Register base, DType dtype, const Size& address) {
  const int lanes = point_.lanes, axis = point_.vector_axis;
  bool has_varying_node = false;
  for_each_node_in(address, [&](int id) { has_varying_node |= is_varying(analysis.axes_of(id)); });
  const std::optional<Size> stride = lanes > 1 && !has_varying_node ? address.stride_of(axis) : std::nullopt;
  if (!stride) return ir.element_pointer(base, dtype, size(address));

  point_.vector_axis = -1;
  Register first = ir.element_pointer(base, dtype, size(address));
  point_.vector_axis = axis;
  if (stride->is(0) || stride->is(1)) return first;
  const bool is_short = stride->is_constant() && std::abs(stride->constant()) < INT32_MAX / 16 / lanes;
  return ir.element_pointer(first, dtype,
                            is_short ? ir.ramp(lanes, DType::kInt32, stride->constant())
                                     : ir.multiply(ir.ramp(lanes, DType::kInt64), size(*stride)));
}

Register KernelWriter::load(Register base, DType dtype, const Size& address, Register predicate) {
  Register pointer = pointer_to(base, dtype, address);
  if (is_varying(analysis.axes_of(address))) {
    if (predicate && IrWriter::lanes_of(predicate) == 1 && IrWriter::lanes_of(pointer) == 1) {
      return ir.load(ir.or_zeros(predicate, pointer), dtype, point_.lanes, point_.mask);
    }
    return ir.load(pointer, dtype, point_.lanes, ir.both(point_.mask, predicate));
  }
  if (!predicate || IrWriter::lanes_of(predicate) == 1) return ir.load(pointer, dtype, 1, predicate);
  Register same_place = ir.element_pointer(pointer, dtype, ir.ramp(point_.lanes, DType::kInt32, 0));
  return ir.load(same_place, dtype, point_.lanes, ir.both(point_.mask, predicate));
}

void KernelWriter::store(Register base, DType dtype, const Size& address, Register value, Register predicate) {
  ensure(point_.lanes == 1 || is_varying(analysis.axes_of(address)), "every lane stores to one place");
  ir.store(pointer_to(base, dtype, address), dtype, ir.splat(value, point_.lanes), ir.both(point_.mask, predicate));
}

Register KernelWriter::has_occasion(int id) {
  const Size occasions = occasions_for(kernel, analysis, id);
  return occasions.is(1) ? nullptr : ir.less(ir.integer(0), size(occasions));
}

Register KernelWriter::check(int id) {
  const Node& checked = kernel.nodes[id];
  Register holds = node(checked.operands[0]), culprit = node(checked.operands[1]);
  const int lanes = IrWriter::lanes_of(holds);
  Register failed = ir.both(LLVMBuildNot(ir.builder(), holds, ""), lanes > 1 ? point_.mask : nullptr);
  Register bits =
      LLVMBuildBitCast(ir.builder(), failed, LLVMIntTypeInContext(LLVMGetModuleContext(ir.module()), lanes), "");
  ir.when(LLVMBuildIsNotNull(ir.builder(), bits, ""), [&] {
    if (IrWriter::lanes_of(culprit) > 1) {
      Register lane = ir.intrinsic("llvm.cttz", {LLVMTypeOf(bits)}, {bits, ir.constant(true, DType::kBool)});
      culprit = LLVMBuildExtractElement(ir.builder(), culprit, lane, "");
    }
    // The first fault stands, since later ones may come from the value that was put in its place.
    Register is_first = ir.compare(LLVMIntEQ, ir.load(status_, DType::kInt64), ir.integer(0));
    ir.when(ir.both(is_first, has_occasion(id)), [&] {
      ir.store(status_, DType::kInt64, ir.integer(checked.slot + 1));
      ir.store(ir.element_pointer(status_, DType::kInt64, ir.integer(1)), DType::kInt64, culprit);
    });
  });
  return holds;
}

Register KernelWriter::node(int id) {
  if (point_.nodes[id]) return point_.nodes[id];
  const Node& wanted = kernel.nodes[id];
  Registers operands;
  for (const int operand : wanted.operands) {
    if (operand >= 0) operands.push_back(node(operand));
  }
  // Addresses are taken at the first lane, so the nodes in them are computed beforehand.
  for_each_node_in(wanted.index, [&](int input) { node(input); });
  Register value = nullptr;
  switch (wanted.op) {
    case ScalarOp::kConstant:
      value = ir.constant(wanted.constant, wanted.dtype);
      break;
    case ScalarOp::kIndex:
      value = emit_arithmetic(ir, ScalarOp::kCast, DType::kInt64, wanted.dtype, {size(wanted.index)});
      break;
    case ScalarOp::kLoad:
      value = load(buffers_[wanted.slot], wanted.dtype, wanted.index,
                   ir.both(operands.empty() ? nullptr : operands[0], has_occasion(id)));
      break;
    case ScalarOp::kCheck:
      value = check(id);
      break;
    case ScalarOp::kReduce:
      throw InternalError("a reduction is used before its loop");
    default:
      value = emit_arithmetic(ir, wanted.op, kernel.nodes[wanted.operands[0]].dtype, wanted.dtype, std::move(operands));
  }
  return point_.nodes[id] = value;
}

void KernelWriter::perform(const std::vector<const Store*>& stores) {
  for (const Store* each : stores) {
    node(each->value);
    for_each_node_in(each->address, [&](int input) { node(input); });
  }
  for (const Store* each : stores) {
    const DType dtype = kernel.nodes[each->value].dtype;
    Register value = node(each->value), predicate = each->predicate < 0 ? nullptr : node(each->predicate);
    if (each->combine != Combine::kReplace) {
      value =
          emit_combine(ir, each->combine, dtype, load(buffers_[each->buffer], dtype, each->address, predicate), value);
    }
    store(buffers_[each->buffer], dtype, each->address, value, predicate);
  }
}

Registers KernelWriter::coordinates_of(Register position, const Shape& extents) {
  Registers coordinates(extents.size(), ir.integer(0));
  const auto first =
      std::find_if(extents.begin(), extents.end(), [](const Size& extent) { return !extent.is(1); }) - extents.begin();
  for (auto axis = static_cast<std::ptrdiff_t>(extents.size()); axis-- > first;) {
    if (extents[axis].is(1)) continue;
    Register extent = ir.max(size(extents[axis]), ir.integer(1));
    Register outer =
        axis == first || known_value(position) == 0 ? ir.integer(0) : ir.binary(LLVMUDiv, position, extent);
    coordinates[axis] = known_value(outer) == 0 ? position : ir.subtract(position, ir.multiply(outer, extent));
    position = outer;
  }
  return coordinates;
}

Registers KernelWriter::advanced(Registers coordinates, const Shape& extents) {
  Register carry = ir.integer(1);
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    if (extents[axis].is(1)) continue;
    coordinates[axis] = ir.add(coordinates[axis], carry);
    if (axis == 0) break;
    Register wraps = ir.compare(LLVMIntEQ, coordinates[axis], size(extents[axis]));
    coordinates[axis] = ir.select(wraps, ir.integer(0), coordinates[axis]);
    carry = LLVMBuildZExt(ir.builder(), wraps, ir.type(DType::kInt64), "");
  }
  return coordinates;
}

Registers KernelWriter::for_each_flat(const Shape& extents, Register begin, Register end, const Registers& carried,
                                      const FlatBody& body, const Registers& first) {
  std::vector<std::size_t> moving;
  Shape leading;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis].is(1)) continue;
    moving.push_back(axis);
    leading.push_back(extents[axis]);
  }
  const auto visit = [&](const Registers& position, const Registers& values) {
    const Scope scope(*this);
    Registers coordinates(extents.size(), ir.integer(0));
    for (std::size_t i = 0; i < moving.size(); ++i) coordinates[moving[i]] = position[i];
    return body(coordinates, values);
  };
  if (moving.size() <= 1) {
    return ir.loop(begin, end, 1, carried,
                   [&](Register position, const Registers& values) { return visit({position}, values); });
  }

  // The last axis is a plain loop; the others are carried from one run of it to the next.
  Registers state;
  if (first.empty()) state = coordinates_of(begin, leading);
  for (std::size_t i = 0; !first.empty() && i < moving.size(); ++i) state.push_back(first[moving[i]]);
  Register row_length = size(leading.back());
  leading.pop_back();
  const auto rank = static_cast<std::ptrdiff_t>(moving.size());
  state.insert(state.end(), carried.begin(), carried.end());
  state = ir.uneven_loop(begin, end, state, [&](Register position, const Registers& current) {
    Registers coordinates(current.begin(), current.begin() + rank);
    Register start = coordinates.back(), run = ir.min(ir.subtract(end, position), ir.subtract(row_length, start));
    const Registers values = ir.loop(start, ir.add(start, run), 1, Registers(current.begin() + rank, current.end()),
                                     [&](Register last, const Registers& inner) {
                                       coordinates.back() = last;
                                       return visit(coordinates, inner);
                                     });
    coordinates.pop_back();
    Registers next = advanced(coordinates, leading);
    next.insert(next.begin(), ir.add(position, run));
    next.push_back(ir.integer(0));
    next.insert(next.end(), values.begin(), values.end());
    return next;
  });
  return {state.begin() + rank, state.end()};
}

}  // namespace piragua::cpu
