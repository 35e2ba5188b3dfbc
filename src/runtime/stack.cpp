#include "runtime/stack.h"

#include <vector>

namespace piragua {

struct Stack::Storage {
  std::vector<char> bytes;
  /// Entry i spans [starts[i], starts[i + 1]).
  std::vector<std::size_t> starts{0};
  std::vector<Stack> stacks;
};

Stack Stack::extendable() const {
  Stack result = *this;
  if (!storage_ || size_ == 0) {
    result.storage_ = std::make_shared<Storage>();
  } else if (storage_->starts.size() - 1 + storage_->stacks.size() > size_) {
    Storage& own = *(result.storage_ = std::make_shared<Storage>(*storage_));
    if (own.stacks.empty()) {
      own.starts.resize(size_ + 1);
      own.bytes.resize(own.starts.back());
    } else {
      own.stacks.resize(size_);
    }
  }
  ++result.size_;
  return result;
}

Stack Stack::pushed(std::span<const char> bytes) const {
  Stack result = extendable();
  Storage& storage = *result.storage_;
  storage.bytes.insert(storage.bytes.end(), bytes.begin(), bytes.end());
  storage.starts.push_back(storage.bytes.size());
  return result;
}

Stack Stack::pushed(const Stack& inner) const {
  Stack result = extendable();
  result.storage_->stacks.push_back(inner);
  return result;
}

Stack Stack::popped() const {
  Stack result = *this;
  if (size_ > 0) --result.size_;
  return result;
}

std::span<const char> Stack::bytes_at(std::size_t depth) const {
  const std::size_t start = storage_->starts[size_ - 1 - depth];
  return {storage_->bytes.data() + start, storage_->starts[size_ - depth] - start};
}

const Stack& Stack::stack_at(std::size_t depth) const { return storage_->stacks[size_ - 1 - depth]; }

}  // namespace piragua
