#pragma once

#include <cstdint>
#include <vector>

namespace piragua {

/// Folds one more word into a hash for tables in memory.
constexpr std::uint64_t hash_combine(std::uint64_t seed, std::uint64_t word) {
  const std::uint64_t mixed = (seed ^ word) * 0x9E3779B97F4A7C15ULL;
  return mixed ^ (mixed >> 32);
}

/// For tables that are keyed by a list of words.
struct WordsHash {
  std::size_t operator()(const std::vector<std::int64_t>& words) const {
    std::uint64_t hash = 1;
    for (const std::int64_t word : words) hash = hash_combine(hash, word);
    return hash;
  }
};

}  // namespace piragua
