// The external ops that sort, search and list positions.
#include "ops/ordering.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "ops/host_call.h"
#include "runtime/buffer.h"
#include "runtime/thread_pool.h"

namespace piragua {
namespace {

/// Unsigned integers in the order of the elements, so that one sort serves every dtype.
using Key = std::uint64_t;

Key key_at(const char* data, DType dtype, std::int64_t at) {
  constexpr std::uint32_t kSign32 = std::uint32_t{1} << 31;
  constexpr Key kSign64 = Key{1} << 63;
  // Adding zero makes -0 and 0 the same.
  switch (dtype) {
    case DType::kFloat32: {
      const float value = reinterpret_cast<const float*>(data)[at] + 0.0F;
      const auto bits = std::bit_cast<std::uint32_t>(value);
      return std::isnan(value) ? UINT32_MAX : bits ^ (-(bits >> 31) | kSign32);
    }
    case DType::kFloat64: {
      const double value = reinterpret_cast<const double*>(data)[at] + 0.0;
      const auto bits = std::bit_cast<Key>(value);
      return std::isnan(value) ? UINT64_MAX : bits ^ (-(bits >> 63) | kSign64);
    }
    case DType::kInt32:
      return reinterpret_cast<const std::uint32_t*>(data)[at] ^ kSign32;
    default:
      return reinterpret_cast<const Key*>(data)[at] ^ kSign64;
  }
}

/// In one of the four dtypes that have keys.
Value comparable(Value x) {
  const DType dtype = require_real(x).dtype();
  return cast(detach(x), dtype < DType::kInt32 ? DType::kInt32 : compute_dtype(dtype));
}

struct Entry {
  Key key;
  std::int64_t position;
  bool operator<(const Entry& other) const { return key != other.key ? key < other.key : position < other.position; }
};

/// Sorts entries that come in the order of their positions. The result is in `entries` or in `spare`.
const Entry* sort_entries(Entry* entries, Entry* spare, std::int64_t count) {
  constexpr std::int64_t kFewestForRadix = 96;
  if (count < kFewestForRadix) {
    std::sort(entries, entries + count);
    return entries;
  }
  Key varying = 0;
  for (std::int64_t i = 0; i < count; ++i) varying |= entries[i].key ^ entries[0].key;
  for (int shift = 0; shift < 64; shift += 8) {
    if (((varying >> shift) & 255) == 0) continue;
    std::array<std::int64_t, 256> next{};
    for (std::int64_t i = 0; i < count; ++i) ++next[(entries[i].key >> shift) & 255];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::int64_t{0});
    for (std::int64_t i = 0; i < count; ++i) spare[next[(entries[i].key >> shift) & 255]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

std::span<std::int64_t> positions_in(const HostValue& value) {
  return {reinterpret_cast<std::int64_t*>(value.data), static_cast<std::size_t>(value.bytes / 8)};
}

int parts_for(std::int64_t tasks, std::int64_t elements) {
  constexpr std::int64_t kElementsOfAPart = 1 << 12;
  return static_cast<int>(std::clamp<std::int64_t>(std::min(tasks, elements / kElementsOfAPart), 1, thread_count()));
}

void sort_last_axis(HostCall& call) {
  const HostValue& x = call.operands[0];
  const std::span<std::int64_t> result = positions_in(call.results[0]);
  if (result.empty()) return;
  const std::int64_t length = call.size(x, -1), count = call.size(call.results[0], -1);
  require(count <= length, "{} elements cannot be chosen from {}", count, length);
  const std::int64_t rows = std::ssize(result) / count;
  const Key flip = call.op.flag("descending") ? UINT64_MAX : 0;
  const DType dtype = x.type->dtype;
  const int most_parts = parts_for(rows, rows * length);
  const Buffer scratch(2 * length * most_parts * std::int64_t{sizeof(Entry)});
  run_in_parts(most_parts, [&](int part, int parts) {
    Entry* const entries = reinterpret_cast<Entry*>(scratch.data()) + 2 * length * part;
    for (std::int64_t row = rows * part / parts; row < rows * (part + 1) / parts; ++row) {
      for (std::int64_t i = 0; i < length; ++i) entries[i] = {key_at(x.data, dtype, row * length + i) ^ flip, i};
      const bool wants_few = count * 16 <= length;
      if (wants_few) std::partial_sort(entries, entries + count, entries + length);
      const Entry* sorted = wants_few ? entries : sort_entries(entries, entries + length, length);
      for (std::int64_t i = 0; i < count; ++i) result[row * count + i] = sorted[i].position;
    }
  });
}

/// One stable sort for each column, the last one first.
void sort_rows(HostCall& call) {
  const HostValue& x = call.operands[0];
  const std::span<std::int64_t> order = positions_in(call.results[0]);
  const std::int64_t rows = std::ssize(order), columns = call.size(x, 1);
  if (rows == 0) return;
  std::iota(order.begin(), order.end(), 0);
  const Buffer scratch(2 * rows * std::int64_t{sizeof(Entry)});
  auto* const entries = reinterpret_cast<Entry*>(scratch.data());
  Ints previous;
  for (std::int64_t column = columns - 1; column >= 0; --column) {
    previous.assign(order.begin(), order.end());
    for (std::int64_t i = 0; i < rows; ++i)
      entries[i] = {key_at(x.data, x.type->dtype, order[i] * columns + column), i};
    const Entry* sorted = sort_entries(entries, entries + rows, rows);
    for (std::int64_t i = 0; i < rows; ++i) order[i] = previous[sorted[i].position];
  }
}

void search_sorted(HostCall& call) {
  const HostValue &sorted = call.operands[0], &values = call.operands[1];
  const std::span<std::int64_t> result = positions_in(call.results[0]);
  const std::int64_t count = std::ssize(result), length = call.size(sorted, -1);
  const std::int64_t per_row = sorted.type->rank() == 1 ? count : call.size(values, -1);
  const bool after_equals = call.op.flag("after_equals");
  const DType dtype = sorted.type->dtype;
  run_in_parts(parts_for(count, count), [&](int part, int parts) {
    for (std::int64_t i = count * part / parts; i < count * (part + 1) / parts; ++i) {
      const Key wanted = key_at(values.data, dtype, i);
      const std::int64_t first = i / per_row * length;
      std::int64_t low = 0;
      for (std::int64_t left = length; left > 0; left /= 2) {
        const Key middle = key_at(sorted.data, dtype, first + low + left / 2);
        low += (after_equals ? middle <= wanted : middle < wanted) ? left - left / 2 : 0;
      }
      result[i] = low;
    }
  });
}

void repeat_positions(HostCall& call) {
  const HostValue& counts = call.operands[0];
  const std::span<std::int64_t> result = positions_in(call.results[0]);
  const std::int64_t total = std::ssize(result);
  std::int64_t filled = 0;
  if (counts.type->dtype == DType::kBool) {
    // Writing before the test saves a branch that no predictor could learn.
    for (std::int64_t i = 0; i < counts.bytes; ++i) {
      if (filled < total) result[filled] = i;
      filled += counts.data[i] != 0 ? 1 : 0;
    }
  } else {
    std::int64_t position = 0;
    for (const std::int64_t count : positions_in(counts)) {
      require(count >= 0 && count <= total - filled, "the counts must not be negative, and must add up to {}", total);
      std::fill_n(result.begin() + filled, count, position++);
      filled += count;
    }
  }
  require(filled == total, "the counts add up to {}, not {}", filled, total);
}

Types listed_type(const Call& op) { return {{DType::kInt64, op.sizes("shape")}}; }

const OpFamily kFamily({
    {.name = "prim.sorted_positions",
     .signature = "Tensor x, sizes shape, bool descending",
     .infer = listed_type,
     .run = sort_last_axis},
    {.name = "prim.sorted_rows", .signature = "Tensor x, sizes shape", .infer = listed_type, .run = sort_rows},
    {.name = "prim.insertion_points",
     .signature = "Tensor sorted, Tensor values, sizes shape, bool after_equals",
     .infer = listed_type,
     .run = search_sorted},
    {.name = "prim.repeated_positions",
     .signature = "Tensor counts, sizes shape",
     .infer = listed_type,
     .run = repeat_positions},
});

}  // namespace

Value sorted_positions(Value x, const Size& count, bool descending) {
  Shape shape = x.shape();
  shape.back() = count;
  return emit("prim.sorted_positions", {comparable(x), shape, descending});
}

Value sorted_rows(Value matrix) { return emit("prim.sorted_rows", {comparable(matrix), Shape{matrix.dim(0)}}); }

Value insertion_points(Value sorted, Value values, bool after_equals) {
  // float32 does not hold every integer.
  const bool is_mixed = is_inexact(require_real(sorted).dtype()) != is_inexact(require_real(values).dtype());
  const DType dtype = is_mixed ? DType::kFloat64 : common_dtype(sorted.dtype(), values.dtype());
  return emit("prim.insertion_points",
              {comparable(cast(sorted, dtype)), comparable(cast(values, dtype)), values.shape(), after_equals});
}

Value repeated_positions(Value counts, const Size& total) {
  const Value plain = counts.dtype() == DType::kBool ? counts : cast(counts, DType::kInt64);
  return emit("prim.repeated_positions", {plain, Shape{total}});
}

Size total_of(Value counts) { return max(contents_of(sum(cast(counts, DType::kInt64), Ints{0}))[0], 0); }

Value true_positions(Value mask) {
  const Value flat = reshape(mask, {mask.numel()});
  return repeated_positions(flat, total_of(flat));
}

Values coordinates_of(Value positions, const Shape& shape) {
  Values coordinates(shape.size(), positions);
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    const Value extent = size_value(max(shape[axis], 1));
    coordinates[axis - 1] = coordinates[axis] / extent;
    coordinates[axis] = coordinates[axis] - coordinates[axis - 1] * extent;
  }
  return coordinates;
}

}  // namespace piragua
