// A tensor array is a hash table of its elements, since the gradient of one read is an array with one element.
#include <vector>

#include "base/scalar.h"
#include "runtime/container.h"
#include "runtime/device_memory.h"

namespace piragua {
namespace {

template <class Real>
void add_reals(char* target, const char* addend, std::int64_t bytes) {
  auto* __restrict sums = reinterpret_cast<Real*>(target);
  const auto* __restrict terms = reinterpret_cast<const Real*>(addend);
  constexpr std::int64_t kBlock = 8;  // a fixed count, which compilers vectorise at -O2
  const std::int64_t count = bytes / static_cast<std::int64_t>(sizeof(Real));
  std::int64_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    for (std::int64_t i = 0; i < kBlock; ++i) sums[done + i] += terms[done + i];
  }
  for (; done < count; ++done) sums[done] += terms[done];
}

}  // namespace

void add_elements(DType dtype, char* target, const char* addend, std::int64_t bytes) {
  if (real_dtype(dtype) == DType::kFloat32) return add_reals<float>(target, addend, bytes);
  if (real_dtype(dtype) == DType::kFloat64) return add_reals<double>(target, addend, bytes);
  for (std::int64_t at = 0; at < bytes; at += size_of(dtype)) {
    Scalar(Scalar::load(dtype, target + at).real() + Scalar::load(dtype, addend + at).real()).store(dtype, target + at);
  }
}

struct Container::Table final : Storage {
  struct Entry {
    std::int64_t index = 0;
    /// Without a buffer once it is erased.
    Array element;
  };
  std::vector<Entry> entries;
  /// Positions in `entries`, by open addressing; -1 where vacant. At most half are taken.
  std::vector<std::int64_t> positions = std::vector<std::int64_t>(4, -1);
  std::int64_t length = 0;

  void destroy() override { delete this; }

  std::int64_t& position_of(std::int64_t index) {
    const std::uint64_t mixed = static_cast<std::uint64_t>(index) * 0x9E3779B97F4A7C15U;
    for (std::size_t at = mixed >> 20;; ++at) {
      std::int64_t& position = positions[at & (positions.size() - 1)];
      if (position < 0 || entries[position].index == index) return position;
    }
  }

  Array& operator[](std::int64_t index) {
    if (const std::int64_t position = position_of(index); position >= 0) return entries[position].element;
    if (2 * (entries.size() + 1) > positions.size()) {
      positions = std::vector<std::int64_t>(2 * positions.size(), -1);
      for (std::int64_t i = 0; i < std::ssize(entries); ++i) position_of(entries[i].index) = i;
    }
    entries.push_back({index});
    position_of(index) = std::ssize(entries) - 1;
    length = std::max(length, index + 1);
    return entries.back().element;
  }
};

Container::Table& Container::own_table() {
  const auto* shared = static_cast<Table*>(storage_);
  if (!shared || shared->references > 1) {
    Container own;
    auto* table = new Table;
    own.storage_ = table;
    if (shared) {
      table->entries = shared->entries;
      table->positions = shared->positions;
      table->length = shared->length;
      table->held_bytes = shared->held_bytes;
    }
    *this = std::move(own);
  }
  return *static_cast<Table*>(storage_);
}

std::int64_t Container::length() const { return storage_ ? static_cast<Table*>(storage_)->length : 0; }

const Array* Container::find(std::int64_t index) const {
  auto* table = static_cast<Table*>(storage_);
  const std::int64_t position = table ? table->position_of(index) : -1;
  return position >= 0 && table->entries[position].element.buffer ? &table->entries[position].element : nullptr;
}

Container Container::entry_on(Device& device, DType dtype, std::int64_t bytes) {
  Dims shape;
  shape.push_back(bytes / size_of(dtype));
  Container entry;
  Table& table = entry.own_table();
  table[0] = Array::empty(dtype, shape, &device);
  table.held_bytes = room_on_device(bytes);
  return entry;
}

void Container::add_to(std::int64_t index, DType dtype, const Dims& shape, const char* addend, Device* device) {
  Array& element = own_table()[index];
  if (!element.buffer) {
    element = Array::empty(dtype, shape, device);
    return copy_bytes({element.address(), device}, {addend, device}, element.numel() * size_of(dtype));
  }
  if (element.buffer.is_shared()) element = element.copy();
  if (device) return device_routines.add(element, addend);
  add_elements(dtype, element.data(), addend, element.numel() * size_of(dtype));
}

void Container::erase(std::int64_t index) {
  if (find(index)) own_table()[index] = {};
}

Container Container::zeros_like() const {
  Container zeros = *this;
  for (Table::Entry& entry : zeros.own_table().entries) {
    Array& element = entry.element;
    if (element.buffer) element = Array::filled(0, element.dtype, element.shape, element.device());
  }
  return zeros;
}

Container Container::sum_of_arrays(Container a, Container b) {
  const auto count_of = [](const Container& array) {
    return array.storage_ ? static_cast<Table*>(array.storage_)->entries.size() : 0;
  };
  if (count_of(a) < count_of(b)) std::swap(a, b);
  for (std::size_t i = 0; i < count_of(b); ++i) {
    const auto& [index, element] = static_cast<Table*>(b.storage_)->entries[i];
    if (element.buffer) a.add_to(index, element.dtype, element.shape, element.address(), element.device());
  }
  return a;
}

}  // namespace piragua
