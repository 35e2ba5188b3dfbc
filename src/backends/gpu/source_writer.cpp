#include "backends/gpu/source_writer.h"

#include <algorithm>

#include "backends/gpu/dialect.h"
#include "kernel/occasions.h"

namespace piragua::gpu {

SourceWriter::SourceWriter(const Schedule& of, const Form& in)
    : schedule(of),
      kernel(of.kernel),
      form(in),
      dialect(of.target.dialect),
      index_type(in.is_wide ? "i64" : "i32"),
      known_(1, std::vector<bool>(of.kernel.nodes.size())) {}

void SourceWriter::append(const std::string& statement) {
  text_.append(2 * known_.size(), ' ').append(statement).push_back('\n');
}

void SourceWriter::open(const std::string& head) {
  append(head.empty() ? "{" : head + " {");
  known_.push_back(known_.back());
}

void SourceWriter::close() {
  known_.pop_back();
  append("}");
}

std::string SourceWriter::atom_text(const Atom& atom, int lane) const {
  if (atom.kind == Atom::Kind::kSymbol) return fmt::format("s{}", atom.id);
  if (atom.kind == Atom::Kind::kNode) return "(ix)" + value(atom.id, lane);
  if (atom.kind == Atom::Kind::kAxis) {
    const bool is_moved = atom.id == schedule.vector_axis && lane > 0;
    return is_moved ? fmt::format("(i{} + {})", atom.id, lane) : fmt::format("i{}", atom.id);
  }
  const std::string left = size(atom.left, lane), right = size(atom.right, lane);
  if (atom.kind == Atom::Kind::kFloorDiv && provably_non_negative(atom.left)) {
    const std::string quotient = fmt::format("(ix)((ux){} / (ux){})", left, right);
    return atom.right.is_constant() ? quotient : fmt::format("({} == 0 ? 0 : {})", right, quotient);
  }
  const char* name = atom.kind == Atom::Kind::kFloorDiv ? "floor_div" : atom.kind == Atom::Kind::kMin ? "min" : "max";
  return fmt::format("{}_{}({}, {})", name, index_type, left, right);
}

std::string SourceWriter::size(const Size& size, int lane) const {
  const auto number = [&](std::int64_t n) { return form.is_wide ? literal(n, DType::kInt64) : std::to_string(n); };
  std::string sum;
  for (const Term& term : size.terms()) {
    std::string factors = term.coefficient == 1 ? "" : number(term.coefficient);
    for (const auto& atom : term.factors) factors += (factors.empty() ? "" : " * ") + atom_text(*atom, lane);
    sum += (sum.empty() ? "" : " + ") + factors;
  }
  if (sum.empty() || size.constant() != 0) sum += (sum.empty() ? "" : " + ") + number(size.constant());
  return "(" + sum + ")";
}

std::string SourceWriter::steps_over(std::span<const int> axes) const {
  const std::string count = size(schedule.extent_of(axes));
  const bool takes_lanes = form.lanes > 1 && !axes.empty() && axes.back() == schedule.vector_axis;
  return takes_lanes ? fmt::format("({} / {})", count, form.lanes) : count;
}

void SourceWriter::bind(std::span<const int> axes, const std::string& step) {
  std::string rest = fmt::format("(ux)({})", step);
  for (std::size_t i = axes.size(); i-- > 0;) {
    const int axis = axes[i];
    const std::string scale = axis == schedule.vector_axis && form.lanes > 1 ? fmt::format(" * {}", form.lanes) : "";
    if (i == 0) return line("const ix i{} = (ix){}{};", axis, rest, scale);
    // An empty axis is never bound, but compilers object to the division.
    const std::string extent = kernel.extents[axis].is(0) ? "1" : steps_over(axes.subspan(i, 1));
    line("const ux above{} = {} / (ux){};", axis, rest, extent);
    line("const ix i{0} = (ix)({1} - above{0} * (ux){2}){3};", axis, rest, extent, scale);
    rest = fmt::format("above{}", axis);
  }
}

std::string SourceWriter::value(int node, int lane) const {
  if (node < 0) return {};
  return lanes_of(node) > 1 ? fmt::format("v{}_{}", node, lane) : fmt::format("v{}", node);
}

void SourceWriter::define(int node, int lane, const std::string& expression) {
  line("const {} {} = {};", value_type(kernel.nodes[node].dtype), value(node, lane), expression);
  known_.back()[node] = true;
}

void SourceWriter::compute(const std::vector<int>& nodes) {
  std::vector<bool> is_due(kernel.nodes.size());
  const std::function<void(int)> want = [&](int id) {
    if (id >= 0 && !known_.back()[id]) is_due[id] = true;
  };
  for (const int id : nodes) want(id);
  for (std::size_t id = is_due.size(); id-- > 0;) {
    if (is_due[id]) for_each_input(kernel.nodes[id], want);
  }
  for (int id = 0; id < std::ssize(is_due); ++id) {
    if (is_due[id]) write_node(id);
  }
}

void SourceWriter::compute_outer(int stage) {
  const KernelAnalysis& analysis = schedule.analysis;
  std::vector<int> nodes;
  for (int id = 0; id < std::ssize(kernel.nodes); ++id) {
    if ((analysis.axes_of(id) & analysis.inner_axes()) == 0 && analysis.stage_of(id) == stage) nodes.push_back(id);
  }
  compute(nodes);
}

void SourceWriter::write_node(int id) {
  const Node& node = kernel.nodes[id];
  ensure(node.op != ScalarOp::kReduce, "a reduction is used before its pass");
  if (node.op == ScalarOp::kLoad) return write_load(id);
  for (int lane = 0; lane < lanes_of(id); ++lane) {
    const std::array operands{value(node.operands[0], lane), value(node.operands[1], lane),
                              value(node.operands[2], lane)};
    if (node.op == ScalarOp::kConstant) {
      define(id, lane, literal(node.constant, node.dtype));
    } else if (node.op == ScalarOp::kIndex) {
      define(id, lane, fmt::format("({}){}", value_type(node.dtype), size(node.index, lane)));
    } else if (node.op == ScalarOp::kCheck) {
      const std::string counts = condition_for(id, -1, lane);
      line("if ({}!{}) report(status, first_fault + {}, (i64){});", counts.empty() ? "" : counts + " && ", operands[0],
           node.slot, operands[1]);
      define(id, lane, operands[0]);
    } else {
      define(id, lane, arithmetic(dialect, node.op, kernel.nodes[node.operands[0]].dtype, node.dtype, operands));
    }
  }
}

bool SourceWriter::is_vector(const Size& address, int predicate) const {
  return form.lanes > 1 && schedule.vector_conditions(address, predicate);
}

std::string SourceWriter::condition(int predicate, int lane) const {
  return guard + (guard.empty() || predicate < 0 ? "" : " && ") + value(predicate, lane);
}

std::string SourceWriter::condition_for(int id, int predicate, int lane) const {
  const std::string holds = condition(predicate, lane);
  const Size occasions = occasions_for(kernel, schedule.analysis, id);
  return occasions.is(1) ? holds : fmt::format("{}{}{} > 0", holds, holds.empty() ? "" : " && ", size(occasions, lane));
}

std::string SourceWriter::element(int buffer, DType dtype, const Size& address, int lane) const {
  if (schedule.host_numbers[buffer]) return fmt::format("b{}", buffer);
  return fmt::format("((GLOBAL {}*)b{})[{}]", memory_type(dtype), buffer, size(address, lane));
}

void SourceWriter::write_load(int id) {
  const Node& node = kernel.nodes[id];
  const bool is_whole = !schedule.host_numbers[node.slot] && is_vector(node.index, node.operands[0]);
  if (is_whole) {
    const std::string type = fmt::format("{}x{}", memory_type(node.dtype), form.lanes);
    const std::string read = fmt::format("*(GLOBAL {}*)&{}", type, element(node.slot, node.dtype, node.index, 0));
    if (const std::string holds = condition_for(id, node.operands[0], 0); holds.empty()) {
      line("const {} w{} = {};", type, id, read);
    } else {
      line("{0} w{1} = {2}; if ({3}) w{1} = {4};", type, id, dialect == Dialect::kCuda ? "{}" : "0", holds, read);
    }
  }
  for (int lane = 0; lane < lanes_of(id); ++lane) {
    std::string read = is_whole ? fmt::format("w{}.s{}", id, lane) : element(node.slot, node.dtype, node.index, lane);
    if (node.dtype == DType::kBool) read += " != 0";
    const std::string holds = is_whole ? "" : condition_for(id, node.operands[0], lane);
    define(id, lane, holds.empty() ? read : fmt::format("{} ? {} : {}", holds, read, literal(0, node.dtype)));
  }
}

void SourceWriter::perform(const std::vector<const Store*>& stores) {
  std::vector<int> needed;
  for (const Store* store : stores) {
    needed.insert(needed.end(), {store->value, store->predicate});
    for_each_node_in(store->address, [&](int id) { needed.push_back(id); });
  }
  compute(needed);
  for (const Store* store : stores) write_store(*store);
}

void SourceWriter::write_store(const Store& store) {
  const DType dtype = kernel.nodes[store.value].dtype;
  const auto head = [&](int lane) { return store.predicate < 0 ? "" : "if (" + value(store.predicate, lane) + ") "; };
  if (store.combine == Combine::kReplace && is_vector(store.address, store.predicate)) {
    const std::string type = fmt::format("{}x{}", memory_type(dtype), form.lanes);
    std::string parts;
    for (int lane = 0; lane < form.lanes; ++lane) parts += fmt::format("w.s{} = {}; ", lane, value(store.value, lane));
    return line("{0}{{ {1} w; {2}*(GLOBAL {1}*)&{3} = w; }}", head(0), type, parts,
                element(store.buffer, dtype, store.address, 0));
  }
  // Along rows, the lanes share their outer point.
  const int lanes = schedule.is_by_rows && !store.is_inner ? 1 : form.lanes;
  for (int lane = 0; lane < lanes; ++lane) {
    const std::string place = element(store.buffer, dtype, store.address, lane), given = value(store.value, lane);
    if (store.combine == Combine::kReplace) {
      line("{}{} = {};", head(lane), place, given);
    } else {
      line("{}{{ const {} old = {}; {} = {}; }}", head(lane), value_type(dtype), place, place,
           combined(dialect, store.combine, dtype, "old", given));
    }
  }
}

std::string SourceWriter::part_of(int reduction, const std::string& split, int lane) const {
  const auto earlier = std::ranges::count(std::span(kernel.nodes).first(reduction), ScalarOp::kReduce, &Node::op);
  Size point = 0;
  for (const int axis : schedule.outer_axes)
    point = point * kernel.extents[axis] + Size::axis(axis, kernel.extents[axis]);
  return fmt::format("((GLOBAL {0}*)(scratch + {1} * splits * {2}))[{3} * {2} + {4}]",
                     memory_type(kernel.nodes[reduction].dtype), 8 * earlier,
                     size(schedule.extent_of(schedule.outer_axes)), split, size(point, lane));
}

}  // namespace piragua::gpu
