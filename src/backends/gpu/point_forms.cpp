// Elementwise kernels and reductions: the forms in which a thread, or a team of them, takes an outer point.
#include <algorithm>
#include <bit>

#include "backends/gpu/dialect.h"
#include "backends/gpu/source_writer.h"
#include "kernel/evaluate.h"

namespace piragua::gpu {
namespace {

/// The totals that a group exchanges at once, each taking 8 bytes of shared memory for a thread.
constexpr int kSharedTotals = 4;

/// A thread's running result for one lane of a reduction.
struct Total {
  int node = 0, lane = 0;
  Combine combine = Combine::kSum;
  DType dtype = DType::kFloat32;
  std::string name;
};

bool is_team(const SourceWriter& w) { return w.form.kind == Form::Kind::kTeams; }

void add_to(SourceWriter& w, const Total& total, const std::string& term) {
  w.line("{} = {};", total.name, combined(w.dialect, total.combine, total.dtype, total.name, term));
}

std::vector<Total> declare_totals(SourceWriter& w, int stage, bool has_inner_lanes) {
  std::vector<Total> totals;
  for (const int id : w.schedule.analysis.reductions_in(stage)) {
    const Node& node = w.kernel.nodes[id];
    const auto combine = static_cast<Combine>(node.slot);
    for (int lane = 0; lane < (has_inner_lanes ? w.form.lanes : w.lanes_of(id)); ++lane) {
      totals.push_back({id, lane, combine, node.dtype, fmt::format("total{}_{}", id, lane)});
      w.line("{} {} = {};", value_type(node.dtype), totals.back().name,
             literal(identity_of(combine, node.dtype), node.dtype));
    }
  }
  return totals;
}

/// The threads that have no outer point still come to the barriers, but take no steps.
std::string loop_head(const SourceWriter& w, const std::string& count, bool is_split) {
  if (!is_team(w)) return fmt::format("for (ix step = 0; step < {}; ++step)", count);
  return fmt::format("for (ix step = {}; step < (is_live ? {} : 0); step += {} << team_bits)",
                     is_split ? "(split << team_bits) + member" : "member", count, is_split ? "splits" : "(ix)1");
}

std::vector<Total> add_parts(SourceWriter& w, int stage) {
  std::vector<Total> totals = declare_totals(w, stage, false);
  w.open(loop_head(w, "splits", false));
  for (const Total& total : totals) {
    w.line("const {} {}_part = {};", value_type(total.dtype), total.name, w.part_of(total.node, "step", total.lane));
    add_to(w, total, total.name + "_part");
  }
  w.close();
  return totals;
}

std::vector<Total> run_stage(SourceWriter& w, int stage) {
  const Schedule& schedule = w.schedule;
  std::vector<Total> totals = declare_totals(w, stage, schedule.is_by_rows);
  const std::vector<const Store*> stores = schedule.analysis.inner_stores_in(stage);
  // With no store between them, the loads of several steps can be under way together.
  if (w.dialect == Dialect::kCuda && stores.empty() && w.kernel.nodes.size() < 64) w.line("#pragma unroll 4");
  w.open(loop_head(w, w.steps_over(schedule.inner_axes), w.form.split_stage >= 0));
  w.bind(schedule.inner_axes, "step");
  for (const Total& total : totals) {
    const int id = w.kernel.nodes[total.node].operands[0];
    const Node& term = w.kernel.nodes[id];
    w.compute({id});
    if (total.combine == Combine::kSum && term.op == ScalarOp::kMul && is_float(term.dtype)) {
      const std::array operands{w.value(term.operands[0], total.lane), w.value(term.operands[1], total.lane),
                                total.name};
      w.line("{} = {};", total.name, arithmetic(w.dialect, ScalarOp::kFma, term.dtype, term.dtype, operands));
    } else {
      add_to(w, total, w.value(id, total.lane));
    }
  }
  w.perform(stores);
  w.close();
  if (!schedule.is_by_rows) return totals;
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (totals[i].lane > 0) add_to(w, totals[i - totals[i].lane], totals[i].name);
  }
  std::erase_if(totals, [](const Total& total) { return total.lane > 0; });
  return totals;
}

void store_parts(SourceWriter& w, const std::vector<Total>& totals) {
  for (const Total& total : totals) {
    // A total that is the same in every column is computed once.
    const int copies = w.schedule.is_by_rows ? 1 : w.form.lanes / w.lanes_of(total.node);
    for (int i = 0; i < copies; ++i) w.line("{} = {};", w.part_of(total.node, "split", total.lane + i), total.name);
  }
}

/// Gives each thread the result over those whose numbers differ from its own only in the bits from `low` up to `high`.
void exchange_in_shared_memory(SourceWriter& w, std::span<const Total> all, const char* low, const char* high) {
  for (std::size_t first = 0; first < all.size(); first += kSharedTotals) {
    const std::span<const Total> totals = all.subspan(first, std::min<std::size_t>(kSharedTotals, all.size() - first));
    const auto cell = [&](const Total& total, const char* thread) {
      return fmt::format("((IN_SHARED {}*)(cells + {}))[{}]", memory_type(total.dtype),
                         (&total - totals.data()) * w.schedule.target.group_size, thread);
    };
    for (const Total& total : totals) w.line("{} = {};", cell(total, "THREAD"), total.name);
    w.line("BARRIER;");
    w.open("");
    w.line("const i32 leader = THREAD & ~((1 << {}) - (1 << {}));", high, low);
    for (const Total& total : totals) w.line("{} = {};", total.name, cell(total, "leader"));
    w.open(fmt::format("for (i32 other = 1 << {0}; other < 1 << {1}; other += 1 << {0})", low, high));
    for (const Total& total : totals) {
      w.line("const {} {}_other = {};", value_type(total.dtype), total.name, cell(total, "leader + other"));
      add_to(w, total, total.name + "_other");
    }
    w.close();
    w.close();
    w.line("BARRIER;");
  }
}

/// In two rounds: among near threads, which CUDA does inside a warp, and then among the rest.
void share_in_team(SourceWriter& w, const std::vector<Total>& totals) {
  if (totals.empty()) return;
  if (w.dialect == Dialect::kOpenCl) {
    exchange_in_shared_memory(w, totals, "low_bit", "middle_bit");
    exchange_in_shared_memory(w, totals, "middle_bit", "high_bit");
    return;
  }
  w.open("for (i32 other = 1 << low_bit; other < 1 << middle_bit; other *= 2)");
  for (const Total& total : totals) {
    const std::string type = value_type(total.dtype);
    w.line("const {0} {1}_other = ({0})__shfl_xor_sync(0xFFFFFFFFu, ({2}){1}, other);", type, total.name,
           size_of(total.dtype) < 4 ? "i32" : type);
    add_to(w, total, total.name + "_other");
  }
  w.close();
  w.open("if (middle_bit < high_bit)");
  exchange_in_shared_memory(w, totals, "middle_bit", "high_bit");
  w.close();
}

}  // namespace

void write_point(SourceWriter& w) {
  const KernelAnalysis& analysis = w.schedule.analysis;
  const char* as_leader = is_team(w) ? "if (is_live && member == 0)" : "";
  for (int stage = 0; stage < analysis.stage_count(); ++stage) {
    if (is_team(w)) w.guard = "is_live";
    w.compute_outer(stage);
    w.guard.clear();
    const std::vector<Total> totals = stage < w.form.split_stage ? add_parts(w, stage) : run_stage(w, stage);
    if (is_team(w)) share_in_team(w, totals);
    if (stage == w.form.split_stage) {
      w.open(as_leader);
      store_parts(w, totals);
      return w.close();
    }
    for (const Total& total : totals) w.define(total.node, total.lane, total.name);
  }
  if (analysis.outer_stores().empty()) return;
  // An outer store may overwrite what the rest of the team has yet to read.
  if (is_team(w) && (w.dialect == Dialect::kCuda || analysis.reductions_in(analysis.stage_count() - 1).empty())) {
    w.line("BARRIER;");
  }
  w.open(as_leader);
  w.perform(analysis.outer_stores());
  w.close();
}

void write_alone(SourceWriter& w) {
  w.open(fmt::format("for (ix point = first + (ix)GROUP * {0} + THREAD; point < {1}; point += (ix)GROUPS * {0})",
                     w.schedule.target.group_size, w.steps_over(w.schedule.outer_axes)));
  w.bind(w.schedule.outer_axes, "point");
  write_point(w);
  w.close();
}

// A thread's number holds its place in its team in the bits from `low_bit` up to `high_bit`, and its team in the
// others.
void write_teams(SourceWriter& w) {
  const Schedule& schedule = w.schedule;
  const int group_size = schedule.target.group_size, group_bits = std::countr_zero<unsigned>(group_size);
  w.line("SHARED u64 cells[{}];", kSharedTotals * group_size);
  w.line("const i32 low_bit = {}, high_bit = low_bit + (i32)team_bits;",
         schedule.is_by_rows ? "0" : fmt::format("{} - (i32)team_bits", group_bits));
  w.line("const i32 middle_bit = min_i32(high_bit, {});",
         w.dialect == Dialect::kCuda ? "max_i32(low_bit, 5)" : "low_bit + 4");
  w.line("const ix member = (THREAD & ((1 << high_bit) - 1)) >> low_bit;");
  w.line("const ix team = {};", schedule.is_by_rows ? "THREAD >> high_bit" : "THREAD & ((1 << low_bit) - 1)");
  const bool is_split = w.form.split_stage >= 0 && w.form.split_stage < schedule.analysis.stage_count();
  if (is_split) w.line("const ix split = GROUP % splits;");
  w.line("const ix point = ((ix){} << ({} - team_bits)) + team;", is_split ? "(GROUP / splits)" : "GROUP", group_bits);
  w.line("const bool is_live = point < {};", w.steps_over(schedule.outer_axes));
  w.bind(schedule.outer_axes, "is_live ? point : 0");
  write_point(w);
}

}  // namespace piragua::gpu
