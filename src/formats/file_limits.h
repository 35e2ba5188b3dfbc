#pragma once

#include <cstdint>

/// What a saved program may hold. Far above any real model, and low enough to bound the stack and memory that a damaged
/// one can take. The limit on rank is `kMaxRank`.
namespace piragua::saved {

inline constexpr std::int64_t kMaxProgramBytes = std::int64_t{256} << 20;
/// Keys count too.
inline constexpr std::int64_t kMaxJsonValues = 50'000'000;
inline constexpr int kMaxJsonDepth = 512;
inline constexpr int kMaxRegionDepth = 64;
/// In one tensor, by its known sizes.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 40;

}  // namespace piragua::saved
