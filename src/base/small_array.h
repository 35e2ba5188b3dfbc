#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace piragua {

/// A fixed number of plain values, on the stack when they are few. They start uninitialised.
template <class T, std::size_t kInline = 24>
class SmallArray {
 public:
  explicit SmallArray(std::size_t size)
      : spilled_(size > kInline ? size : 0), view_(size > kInline ? spilled_.data() : inline_.data(), size) {}
  SmallArray(const SmallArray&) = delete;
  SmallArray& operator=(const SmallArray&) = delete;

  T& operator[](std::size_t index) const { return view_[index]; }
  T* begin() const { return view_.data(); }
  T* end() const { return view_.data() + view_.size(); }
  std::size_t size() const { return view_.size(); }
  std::span<T> span() const { return view_; }

 private:
  std::array<T, kInline> inline_;
  std::vector<T> spilled_;
  std::span<T> view_;
};

}  // namespace piragua
