#pragma once

#include <utility>
#include <vector>

namespace piragua {

/// Resets a smart pointer whose object may own the next of a long chain. Each destructor would call the next until the
/// stack overflowed, so the links that are released meanwhile wait for the outermost call.
template <class Link>
void release_chain(Link link) {
  thread_local std::vector<Link>* waiting = nullptr;
  if (waiting) return waiting->push_back(std::move(link));
  std::vector<Link> rest;
  waiting = &rest;
  for (link.reset(); !rest.empty(); link.reset()) {
    link = std::move(rest.back());
    rest.pop_back();
  }
  waiting = nullptr;
}

}  // namespace piragua
