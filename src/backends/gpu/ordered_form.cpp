// Scatters. Stores to one place must take effect in the order of their points, so one thread makes them all. Threads
// divide the axes that cannot collide, and then the places: each walks all the other axes and keeps to its own places.
#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/gpu/source_writer.h"

namespace piragua::gpu {
namespace {

constexpr int kMostOwnerBits = 12;
constexpr std::int64_t kFewestStoresEach = 8;

/// A product of axes and nodes in an address, with its factor and how far apart its values can be.
struct Stride {
  Size counter;
  std::int64_t step = 0;
  double span = 0;
};

std::optional<int> axis_in(const Size& counter) {
  const Atom* atom = counter.as_atom();
  return atom && atom->kind == Atom::Kind::kAxis ? std::optional(atom->id) : std::nullopt;
}

std::vector<Stride> strides_in(const Size& address, Symbols symbols) {
  std::vector<Stride> strides;
  for (const Term& term : address.terms()) {
    const auto [factor, counter] = split_counters(term);
    if (counter.is_constant()) continue;
    auto found = std::ranges::find(strides, counter, &Stride::counter);
    if (found == strides.end()) {
      const Atom* atom = counter.as_atom();
      const double span = atom && atom->is_variable() ? static_cast<double>(atom->left.evaluate(symbols) - 1)
                                                      : 2 * magnitude_of(counter, symbols);
      found = strides.insert(found, {counter, 0, span});
    }
    found->step += factor.evaluate(symbols);
  }
  for (Stride& stride : strides) stride.step = std::abs(stride.step);
  std::erase_if(strides, [](const Stride& stride) { return stride.step == 0 || stride.span <= 0; });
  return strides;
}

/// Whether an address tells the value of this counter, as a number tells one of its digits: the smaller strides never
/// add up to one of its steps, and the larger ones move only by multiples of more than its whole range.
bool is_digit(const Stride& own, const std::vector<Stride>& strides, std::int64_t spread) {
  auto below = static_cast<double>(spread);
  std::int64_t above = 0;
  for (const Stride& other : strides) {
    if (&other == &own) continue;
    if (other.step < own.step) {
      below += static_cast<double>(other.step) * other.span;
    } else {
      above = std::gcd(above, other.step);
    }
  }
  const auto step = static_cast<double>(own.step);
  return below < step && (above == 0 || static_cast<double>(above) >= step * (own.span + 1));
}

/// How far apart the stores of one point are, if they keep their distance and the kernel reads nothing that they write.
std::optional<std::int64_t> spread_of_stores(const Kernel& kernel) {
  std::int64_t lowest = 0, highest = 0;
  for (const Store& store : kernel.stores) {
    const Size distance = store.address - kernel.stores[0].address;
    const auto reads_it = [&](const Node& node) { return node.op == ScalarOp::kLoad && node.slot == store.buffer; };
    if (!distance.is_constant() || std::ranges::any_of(kernel.nodes, reads_it)) return std::nullopt;
    lowest = std::min(lowest, distance.constant());
    highest = std::max(highest, distance.constant());
  }
  return highest - lowest;
}

std::vector<int> outer_axes_in(const Schedule& schedule, AxisSet axes) {
  std::vector<int> found = schedule.outer_axes;
  std::erase_if(found, [&](int axis) { return (axes >> axis & 1) == 0; });
  return found;
}

bool has_reductions(const Schedule& schedule) { return schedule.analysis.stage_count() > 0; }

}  // namespace

std::optional<Pass> plan_ordered(const Schedule& schedule, Symbols symbols) {
  Pass pass{{Form::Kind::kOrdered}, 1};
  const std::optional<std::int64_t> spread = spread_of_stores(schedule.kernel);
  if (!spread || has_reductions(schedule)) return pass;
  const std::vector<Stride> strides = strides_in(schedule.kernel.stores[0].address, symbols);
  std::int64_t grain = 0;
  for (const Stride& stride : strides) {
    grain = std::gcd(grain, stride.step);
    const std::optional<int> axis = axis_in(stride.counter);
    if (axis && is_digit(stride, strides, *spread)) pass.form.parallel_axes |= AxisSet{1} << *axis;
  }
  const std::int64_t walks = schedule.extent_of(outer_axes_in(schedule, pass.form.parallel_axes)).evaluate(symbols);
  const std::int64_t length = schedule.extent_of(schedule.outer_axes).evaluate(symbols) / walks;
  if (length == 1) return std::nullopt;
  // Owners go by the first store's address, which must then settle every collision. Each repeats the whole walk, which
  // is free only where the threads really run together.
  if (*spread < grain && !schedule.target.is_cpu) {
    const std::int64_t owners = std::min(schedule.target.threads / walks, length / kFewestStoresEach);
    pass.team_bits = std::clamp<std::int64_t>(std::bit_width<std::uint64_t>(owners / 2), 0, kMostOwnerBits);
  } else if (*spread < grain && length >= 4 * kFewestStoresEach && walks < schedule.target.threads) {
    pass.team_bits = 1;
  }
  pass.groups = groups_for(walks << pass.team_bits, schedule.target);
  return pass;
}

void write_ordered(SourceWriter& w) {
  const std::vector<int> parallel = outer_axes_in(w.schedule, w.form.parallel_axes);
  const std::vector<int> serial = outer_axes_in(w.schedule, ~w.form.parallel_axes);
  const std::string walks = w.steps_over(parallel);
  w.open(fmt::format("for (ix walk = (ix)GROUP * {0} + THREAD; walk < {1} << team_bits; walk += (ix)GROUPS * {0})",
                     w.schedule.target.group_size, walks));
  w.bind(parallel, "walk % " + walks);
  w.open(fmt::format("for (ix point = 0; point < {}; ++point)", w.steps_over(serial)));
  w.bind(serial, "point");
  if (!has_reductions(w.schedule)) {
    // Without the parallel axes, so that neighbouring threads agree on what to skip.
    std::vector<Term> terms;
    for (const Term& term : w.kernel.stores[0].address.terms()) {
      const std::optional<int> axis = axis_in(split_counters(term).second);
      if (!axis || (w.form.parallel_axes >> *axis & 1) == 0) terms.push_back(term);
    }
    const Size place = Size::from_terms(terms, 0);
    for_each_node_in(place, [&](int id) { w.compute({id}); });
    w.line("if ((u32){} * 2654435761u >> 1 >> (31 - team_bits) != (u32)(walk / {})) continue;", w.size(place), walks);
  }
  write_point(w);
  w.close();
  w.close();
}

}  // namespace piragua::gpu
