// Sorting, searching and listing positions. The sort merges runs of positions: each finds its own place by a search in
// the other run, so a thread needs nothing from any other.
#include <array>

#include "backends/gpu/fixed_function.h"

namespace piragua::gpu {
namespace {

/// The first runs are sorted by counting.
constexpr std::int64_t kFirstRun = 32;

// Keys are unsigned integers in the order of the elements, as on the host: the zeros are equal, and NaN is the largest.
constexpr const char* kKeyHelpers = R"(#ifndef HAS_KEYS
#define HAS_KEYS
HELPER u64 key_at(GLOBAL char* x, i64 is_float, i64 bytes, i64 at) {
  const u64 sign = (u64)1 << 63;
  const u64 bits = bytes == 4 ? (u64)((GLOBAL u32*)x)[at] << 32 : ((GLOBAL u64*)x)[at], size = bits & ~sign;
  if (!is_float) return bits ^ sign;
  if (size > (u64)(bytes == 4 ? 0x7F8 : 0x7FF) << 52) return ~(u64)0;
  return bits == size || size == 0 ? size | sign : ~bits;
}
HELPER bool comes_before(GLOBAL char* x, i64 is_float, i64 bytes, i64 columns, i64 descending, i64 p, i64 q) {
  for (i64 column = 0; column < columns; ++column) {
    const u64 a = key_at(x, is_float, bytes, p * columns + column), b = key_at(x, is_float, bytes, q * columns + column);
    if (a != b) return descending ? a > b : a < b;
  }
  return p < q;
}
#endif
)";

/// Makes sorted runs of `run` positions, and keeps the first `kept` of each list. With `merges`, `from` has runs half
/// as long.
FixedFunction sorting_function() {
  return {{"x", "from", "to"},
          {"is_float", "bytes", "columns", "descending", "count", "kept", "run", "merges"},
          R"(
    const i64 own = item % count, list = item - own, first = own - own % run, end = min_i64(first + run, count);
    const i64 position = merges ? ((GLOBAL i64*)from)[item] : own;
    i64 place = first;
    if (merges) {
      const i64 middle = min_i64(first + run / 2, count), others = own < middle ? middle : first;
      i64 low = others, high = own < middle ? end : middle;
      while (low < high) {
        const i64 probe = (low + high) / 2, other = ((GLOBAL i64*)from)[list + probe];
        if (comes_before(x, is_float, bytes, columns, descending, list + other, list + position)) low = probe + 1;
        else high = probe;
      }
      place += own - (own < middle ? first : middle) + low - others;
    } else {
      for (i64 other = first; other < end; ++other) {
        if (comes_before(x, is_float, bytes, columns, descending, list + other, item)) ++place;
      }
    }
    if (place < kept) ((GLOBAL i64*)to)[item / count * kept + place] = position;
  )",
          kKeyHelpers};
}

FixedFunction searching_function() {
  return {{"sorted", "values", "result"},
          {"is_float", "bytes", "count", "per_row", "after_equals"},
          R"(
    const u64 wanted = key_at(values, is_float, bytes, item);
    i64 low = 0;
    for (i64 left = count; left > 0; left /= 2) {
      const u64 middle = key_at(sorted, is_float, bytes, item / per_row * count + low + left / 2);
      if (after_equals ? middle <= wanted : middle < wanted) low += left - left / 2;
    }
    ((GLOBAL i64*)result)[item] = low;
  )",
          kKeyHelpers};
}

/// Copies counts as int64. One that is negative or above the total sets the number that follows them.
FixedFunction widening_function() {
  return {{"counts", "wide"}, {"is_bool", "total"}, R"(
    const i64 count = is_bool ? (((GLOBAL u8*)counts)[item] != 0 ? 1 : 0) : ((GLOBAL i64*)counts)[item];
    ((GLOBAL i64*)wide)[item] = count;
    if (!is_bool && (count < 0 || count > total)) ((GLOBAL i64*)wide)[items] = 1;
  )"};
}

/// Each result is the first position whose running count is above its own.
FixedFunction listing_function() {
  return {{"ends", "result"}, {"count"}, R"(
    i64 low = 0, high = count;
    while (low < high) {
      const i64 probe = (low + high) / 2;
      if (((GLOBAL i64*)ends)[probe] <= item) low = probe + 1;
      else high = probe;
    }
    ((GLOBAL i64*)result)[item] = low;
  )"};
}

/// `x` is [lists, count, columns], and `result` is [lists, kept].
void sort_lists(Device& device, const HostValue& x, const HostValue& result, std::int64_t count, std::int64_t kept,
                std::int64_t columns, bool descending) {
  const std::int64_t items = result.bytes / 8 / kept * count;
  const Scratch spare(device, count > kFirstRun ? 16 * items : 0);
  const FixedFunction function = sorting_function();
  const DType dtype = x.type->dtype;
  char* from = nullptr;
  for (std::int64_t run = kFirstRun; from != result.data; run *= 2) {
    const bool is_last = run >= count;
    char* to = is_last ? result.data : spare.data() + (from == spare.data() ? 8 * items : 0);
    function.run(
        device, items, {x.data, from, to},
        {is_float(dtype), size_of(dtype), columns, descending, count, is_last ? kept : count, run, from != nullptr});
    from = to;
  }
}

}  // namespace

void sort_last_axis(Device& device, HostCall& call) {
  const HostValue &x = call.operands[0], &result = call.results[0];
  if (result.bytes == 0) return;
  const std::int64_t count = extent_at(call, x, -1), kept = extent_at(call, result, -1);
  require(kept <= count, "{} elements cannot be chosen from {}", kept, count);
  sort_lists(device, x, result, count, kept, 1, call.op.flag("descending"));
}

void sort_rows(Device& device, HostCall& call) {
  const HostValue &x = call.operands[0], &result = call.results[0];
  const std::int64_t rows = result.bytes / 8;
  if (rows > 0) sort_lists(device, x, result, rows, rows, extent_at(call, x, 1), false);
}

void search_sorted(Device& device, HostCall& call) {
  const HostValue &sorted = call.operands[0], &values = call.operands[1], &result = call.results[0];
  const std::int64_t items = result.bytes / 8, per_row = sorted.type->rank() == 1 ? items : extent_at(call, values, -1);
  const DType dtype = sorted.type->dtype;
  searching_function().run(
      device, items, {sorted.data, values.data, result.data},
      {is_float(dtype), size_of(dtype), extent_at(call, sorted, -1), per_row, call.op.flag("after_equals")});
}

void repeat_positions(Device& device, HostCall& call) {
  const HostValue &counts = call.operands[0], &result = call.results[0];
  const bool is_bool = counts.type->dtype == DType::kBool;
  const std::int64_t count = counts.bytes / size_of(counts.type->dtype), total = result.bytes / 8;
  const Scratch ends(device, 8 * (count + 1));
  // The last running count, and whether any count was out of range.
  std::array<std::int64_t, 2> outcome{};
  if (count > 0) {
    device.fill(ends.data() + 8 * count, 0, 8);
    widening_function().run(device, count, {counts.data, ends.data()}, {is_bool, total});
    add_up(device, ends.data(), count);
    device.copy_to_host(outcome.data(), ends.data() + 8 * (count - 1), sizeof outcome);
  }
  require(outcome[1] == 0 && (is_bool || outcome[0] <= total), "the counts must not be negative, and must add up to {}",
          total);
  require(outcome[0] == total, "the counts add up to {}, not {}", outcome[0], total);
  listing_function().run(device, total, {ends.data(), result.data}, {count});
}

std::vector<FixedFunction> ordering_functions() {
  return {sorting_function(), searching_function(), widening_function(), listing_function()};
}

}  // namespace piragua::gpu
