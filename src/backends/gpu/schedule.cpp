#include "backends/gpu/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/gpu/dialect.h"
#include "backends/gpu/source_writer.h"
#include "kernel/math.h"

namespace piragua::gpu {
namespace {

/// Fewer points than this gain more from a thread each than from vectors.
constexpr std::int64_t kFewestForVectors = 1 << 13;
/// The terms that one thread adds up: enough to repay a split, and few enough to bound the rounding error.
constexpr std::int64_t kFewestTerms = 16, kMostTerms = 2048;
constexpr std::int64_t kWarp = 32, kMostSplits = 2048;
/// Leaves room for a step of a whole launch past the end.
constexpr double kLargestNarrowIndex = 0x1p31 - 0x1p26;

void for_each_size(const Kernel& kernel, const std::function<void(const Size&)>& visit) {
  for (const Size& extent : kernel.extents) visit(extent);
  for (const Node& node : kernel.nodes) visit(node.index);
  for (const Store& store : kernel.stores) visit(store.address);
}

std::int64_t power_of_two_above(std::int64_t n) { return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(n)); }
std::int64_t bits_of(std::int64_t power_of_two) { return std::countr_zero<std::uint64_t>(power_of_two); }
std::int64_t most_terms_alone(const Target& target) { return target.is_cpu ? 128 : 16; }

/// Whether a product's larger operand, which is `b` unless it has a single column, lies along its sum.
bool is_summed_along_memory(const Kernel& kernel, const Product& product) {
  int id = product.column_axes.empty() ? product.a : product.b;
  while (kernel.nodes[id].op != ScalarOp::kLoad && kernel.nodes[id].operands[0] >= 0) id = kernel.nodes[id].operands[0];
  return kernel.nodes[id].index.stride_of(kernel.rank() - 1) == Size(1);
}

}  // namespace

double magnitude_of(const Size& size, Symbols symbols) {
  double total = std::fabs(static_cast<double>(size.constant()));
  for (const Term& term : size.terms()) {
    double value = std::fabs(static_cast<double>(term.coefficient));
    for (const auto& atom : term.factors) {
      const double factor = atom->kind == Atom::Kind::kSymbol
                                ? std::fabs(static_cast<double>(symbols[atom->id]))
                                : std::max(magnitude_of(atom->left, symbols), magnitude_of(atom->right, symbols));
      value *= std::max(factor, 1.0);
    }
    total += value;
  }
  return total;
}

std::pair<Size, Size> split_counters(const Term& term) {
  Term known{term.coefficient, {}}, counters;
  for (const auto& atom : term.factors)
    (has_counter(Size::from_atom(*atom)) ? counters : known).factors.push_back(atom);
  return {Size::from_terms({known}, 0), Size::from_terms({counters}, 0)};
}

std::int64_t groups_for(std::int64_t threads, const Target& target) {
  return std::min<std::int64_t>(divide_up(threads, target.group_size), 65535);
}

// OpenCL allows its library large errors and may have no halves, so it gets the polynomials that the CPU runs.
Schedule::Schedule(const KernelRequest& request, const Target& for_target)
    : target(for_target),
      kernel(target.dialect == Dialect::kOpenCl ? expand_math(*request.kernel) : *request.kernel),
      analysis(kernel),
      product(Product::of(kernel)) {
  for (int axis = 0; axis < kernel.rank(); ++axis) (axis < kernel.outer_rank ? outer_axes : inner_axes).push_back(axis);
  const auto note_buffer = [&](int buffer) {
    if (buffer >= std::ssize(host_numbers)) host_numbers.resize(buffer + 1);
    return buffer < std::ssize(request.on_host) && request.on_host[buffer];
  };
  for (const Node& node : kernel.nodes) {
    if (node.dtype == DType::kFloat64 && !target.has_float64) fail(ErrorKind::kType, "this device has no float64");
    has_checks |= node.op == ScalarOp::kCheck;
    if (node.op == ScalarOp::kLoad && note_buffer(node.slot)) host_numbers[node.slot] = node.dtype;
  }
  for (const Store& store : kernel.stores) ensure(!note_buffer(store.buffer), "a kernel writes to the host");
  const std::function<void(const Atom&)> note_symbols = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kSymbol) symbol_count = std::max(symbol_count, atom.id + 1);
    atom.left.for_each_variable(note_symbols);
  };
  for_each_size(kernel, [&](const Size& size) { size.for_each_variable(note_symbols); });

  is_by_rows = !inner_axes.empty() &&
               (kernel.reduces_rows || outer_axes.empty() || (product && is_summed_along_memory(kernel, *product)));
  vector_axis = (is_by_rows ? kernel.rank() : kernel.outer_rank) - 1;
  if (vector_axis >= 0) choose_lanes();
}

void Schedule::choose_lanes() {
  // Each lane is a copy of the code, and a long kernel is not bound by memory.
  if (kernel.nodes.size() > (target.is_cpu ? 64U : 256U)) return;
  const auto for_each_access = [&](const std::function<void(int, DType, const Size&, int)>& visit) {
    for (const Node& node : kernel.nodes) {
      if (node.op == ScalarOp::kLoad && !host_numbers[node.slot]) {
        visit(node.slot, node.dtype, node.index, node.operands[0]);
      }
    }
    for (const Store& store : kernel.stores) {
      visit(store.buffer, kernel.nodes[store.value].dtype, store.address, store.predicate);
    }
  };
  int widest = 2;
  for_each_access([&](int, DType dtype, const Size& address, int predicate) {
    if (vector_conditions(address, predicate)) widest = std::max(widest, size_of(dtype));
  });
  lanes = kVectorBytes / widest;
  // A kernel of one axis leaves its last few points to another launch.
  if (kernel.rank() > 1 || !inner_axes.empty()) {
    const Size& extent = kernel.extents[vector_axis];
    while (extent.is_constant() && extent.constant() % lanes != 0) lanes /= 2;
    multiples_of_lanes_.push_back(extent);
  }
  for_each_access([&](int buffer, DType, const Size& address, int predicate) {
    if (const std::optional<Shape> conditions = vector_conditions(address, predicate)) {
      vector_buffers.push_back(buffer);
      multiples_of_lanes_.insert(multiples_of_lanes_.end(), conditions->begin(), conditions->end());
    }
  });
  if (vector_buffers.empty()) lanes = 1;
}

std::optional<Shape> Schedule::vector_conditions(const Size& address, int predicate) const {
  if (address.stride_of(vector_axis) != Size(1)) return std::nullopt;
  const Size start = address.substitute([&](const Atom& atom) {
    return atom.kind == Atom::Kind::kAxis && atom.id == vector_axis ? std::optional(Size(0)) : std::nullopt;
  });
  const AxisSet others = analysis.axes_of(start) | analysis.axes_of(predicate);
  if ((others >> vector_axis & 1) != 0 || start.constant() % lanes != 0) return std::nullopt;
  Shape conditions;
  for (const Term& term : start.terms()) {
    if (term.coefficient % lanes == 0) continue;
    conditions.push_back(split_counters(term).first);
    if (conditions.back().is_constant()) return std::nullopt;
  }
  return conditions;
}

Size Schedule::extent_of(std::span<const int> axes) const {
  Size extent = 1;
  for (const int axis : axes) extent = extent * kernel.extents[axis];
  return extent;
}

bool Schedule::needs_wide_indices(Symbols symbols) const {
  double largest = std::max(magnitude_of(extent_of(outer_axes), symbols), magnitude_of(extent_of(inner_axes), symbols));
  for_each_size(kernel, [&](const Size& size) { largest = std::max(largest, magnitude_of(size, symbols)); });
  return largest > kLargestNarrowIndex;
}

Plan Schedule::plan(Symbols symbols, bool is_aligned) const {
  const std::int64_t points = extent_of(outer_axes).evaluate(symbols), terms = extent_of(inner_axes).evaluate(symbols);
  if (points == 0) return {};
  const bool takes_vectors =
      is_aligned && static_cast<double>(points) * static_cast<double>(terms) >= kFewestForVectors &&
      std::ranges::all_of(multiples_of_lanes_, [&](const Size& size) { return size.evaluate(symbols) % lanes == 0; });
  Plan plan;
  if (const std::optional<Pass> pass = kernel.is_ordered ? plan_ordered(*this, symbols) : plan_tiles(*this, symbols)) {
    plan.passes = {*pass};
  } else {
    const int usable_lanes = takes_vectors ? lanes : 1;
    plan = inner_axes.empty() ? plan_points(symbols, usable_lanes) : plan_reductions(symbols, usable_lanes);
  }
  const std::int64_t splits = plan.passes[0].splits;
  if (splits > 1) {
    if (!analysis.outer_stores().empty()) plan.passes.push_back(finishing_pass(symbols, splits));
    plan.scratch_bytes = 8 * splits * points * std::ranges::count(kernel.nodes, ScalarOp::kReduce, &Node::op);
  }
  const bool is_wide = needs_wide_indices(symbols) || static_cast<double>(plan.scratch_bytes) > kLargestNarrowIndex;
  for (Pass& pass : plan.passes) pass.form.is_wide = is_wide;
  return plan;
}

Plan Schedule::plan_points(Symbols symbols, int usable_lanes) const {
  const std::int64_t points = extent_of(outer_axes).evaluate(symbols), rest = points % usable_lanes;
  Plan plan{{{{.lanes = usable_lanes}, groups_for(points / usable_lanes, target)}}};
  if (rest > 0) plan.passes.push_back({.groups = 1, .first = points - rest});
  return plan;
}

Plan Schedule::plan_reductions(Symbols symbols, int usable_lanes) const {
  const std::int64_t all_terms = extent_of(inner_axes).evaluate(symbols), group_size = target.group_size;
  const std::int64_t points = extent_of(outer_axes).evaluate(symbols) / (is_by_rows ? 1 : usable_lanes);
  const std::int64_t terms = all_terms / (is_by_rows ? usable_lanes : 1);
  // A kernel keeps its inner axes even if its reductions turn out to be unused.
  if (analysis.stage_count() == 0 || all_terms <= most_terms_alone(target) ||
      (!is_by_rows && points >= target.threads && terms <= kMostTerms)) {
    return {{{{.lanes = usable_lanes}, groups_for(points, target)}}};
  }
  // A warp reads neighbouring memory: along one row, or across as many columns as there are.
  const std::int64_t team =
      is_by_rows ? std::clamp(power_of_two_above(terms) / 4, std::min(power_of_two_above(terms), kWarp), group_size)
                 : std::min(group_size / std::min(power_of_two_above(points), kWarp), power_of_two_above(terms));
  const std::int64_t groups = divide_up(points, group_size / team), terms_each = terms / team;
  const std::int64_t to_fill = std::min(target.threads / (groups * group_size), terms_each / kFewestTerms);
  const std::int64_t splits = std::clamp<std::int64_t>(std::max(to_fill, terms_each / kMostTerms), 1, kMostSplits);
  const Pass pass{{Form::Kind::kTeams, usable_lanes}, groups * splits, 0, bits_of(team), splits};
  if (splits == 1) return {{pass}};
  Plan plan{std::vector<Pass>(analysis.stage_count(), pass)};
  for (int stage = 0; stage < analysis.stage_count(); ++stage) plan.passes[stage].form.split_stage = stage;
  return plan;
}

Pass Schedule::finishing_pass(Symbols symbols, std::int64_t splits) const {
  const std::int64_t points = extent_of(outer_axes).evaluate(symbols);
  Pass pass{{.is_wide = needs_wide_indices(symbols), .split_stage = analysis.stage_count()},
            groups_for(points, target)};
  pass.splits = splits;
  if (splits <= most_terms_alone(target) || points >= target.threads) return pass;
  const std::int64_t team = points == 1 ? target.group_size : is_by_rows ? kWarp : target.group_size / 16;
  pass.form.kind = Form::Kind::kTeams;
  pass.groups = divide_up(points, target.group_size / team);
  pass.team_bits = bits_of(team);
  return pass;
}

std::string Schedule::function(const Form& form, const std::string& name) const {
  SourceWriter w(*this, form);
  std::vector<std::string> buffers, values;
  for (std::size_t buffer = 0; buffer < host_numbers.size(); ++buffer) {
    if (const std::optional<DType>& dtype = host_numbers[buffer]) {
      values.push_back(fmt::format("{} b{}", memory_type(*dtype), buffer));
    } else {
      buffers.push_back(fmt::format("b{}", buffer));
    }
  }
  if (form.split_stage >= 0) buffers.emplace_back("scratch");
  if (has_checks) buffers.emplace_back("status");
  for (int symbol = 0; symbol < symbol_count; ++symbol) values.push_back(fmt::format("{} s{}", w.index_type, symbol));
  for (const char* number : {" first", " team_bits", " splits"}) values.push_back(w.index_type + number);
  if (has_checks) values.emplace_back("i32 first_fault");

  w.line("typedef {} ix; typedef u{} ux;", w.index_type, form.is_wide ? 64 : 32);
  constexpr std::array kWriters{write_alone, write_teams, write_ordered, write_tiles};
  kWriters[static_cast<int>(form.kind)](w);
  return function_head(target, name, buffers, values) + w.text() + "}\n";
}

std::string source_of(std::span<const KernelRequest> requests, const Target& target) {
  std::string source = prelude(target);
  int count = 0;
  for (const KernelRequest& request : requests) {
    const Schedule schedule(request, target);
    std::vector<Form> forms;
    const std::int64_t large = std::int64_t{1} << std::max(24 / std::max(schedule.kernel.rank(), 1), 3);
    for (const std::int64_t size : {std::int64_t{5}, large}) {
      for (const Pass& pass : schedule.plan(Ints(schedule.symbol_count, size), true).passes) {
        if (std::ranges::find(forms, pass.form) == forms.end()) forms.push_back(pass.form);
      }
    }
    for (const Form& form : forms) source += schedule.function(form, fmt::format("piragua_{}", count++));
  }
  return source;
}

}  // namespace piragua::gpu
