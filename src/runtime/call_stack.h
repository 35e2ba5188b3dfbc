#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace piragua {

/// How much of the calling thread's stack is free; INT64_MAX if the system does not tell.
std::int64_t stack_bytes_left();

/// Calls `work` with some megabytes of stack. A thread that has less borrows them, so its locks and thread-local state
/// still hold. Exceptions pass through.
void with_deep_stack(const std::function<void()>& work);

template <class Work>
auto result_with_deep_stack(const Work& work) {
  std::optional<decltype(work())> result;
  with_deep_stack([&] { result.emplace(work()); });
  return std::move(*result);
}

}  // namespace piragua
