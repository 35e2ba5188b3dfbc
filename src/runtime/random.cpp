#include "runtime/random.h"

#include <atomic>
#include <random>

namespace piragua {
namespace {

std::atomic<std::uint64_t> draws{0};

std::atomic<std::uint64_t>& seed() {
  static std::atomic<std::uint64_t> value{std::random_device()()};
  return value;
}

/// SplitMix64's finaliser: neighbouring inputs give unrelated outputs.
std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}

}  // namespace

RandomState random_state() { return {seed(), draws}; }

void set_random_state(RandomState state) {
  seed() = state.seed;
  draws = state.draws;
}

std::int64_t draw_random_key() {
  return static_cast<std::int64_t>(scramble(scramble(seed()) + ++draws * 0x9E3779B97F4A7C15ULL));
}

}  // namespace piragua
