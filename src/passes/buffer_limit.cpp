#include "passes/buffer_limit.h"

#include <algorithm>
#include <utility>

namespace piragua {
namespace {

thread_local std::size_t most_buffers_of_a_kernel = 0;

}  // namespace

BufferLimit::BufferLimit(std::size_t most) : outer_(std::exchange(most_buffers_of_a_kernel, most)) {}

BufferLimit::~BufferLimit() { most_buffers_of_a_kernel = outer_; }

std::size_t BufferLimit::current() { return most_buffers_of_a_kernel; }

void BufferCounter::make_room(const Operation& op, const StoredValues& stored,
                              const std::function<void(Value)>& store) {
  if (BufferLimit::current() == 0) return;
  for (;;) {
    Values all;
    Value widest;
    std::size_t most = 1;
    for (const Value operand : op.operands()) {
      const Values own = stored.find(operand) ? Values{operand} : sources_[operand];
      if (own.size() > most) widest = operand;
      most = std::max(most, own.size());
      for (const Value source : own) {
        if (std::find(all.begin(), all.end(), source) == all.end()) all.push_back(source);
      }
    }
    // The result takes one more.
    if (all.size() < BufferLimit::current() || most == 1) {
      sources_[op.result()] = std::move(all);
      return;
    }
    store(widest);
  }
}

}  // namespace piragua
