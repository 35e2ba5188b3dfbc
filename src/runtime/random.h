#pragma once

#include <cstdint>

namespace piragua {

/// The process's source of Philox keys. Each eager random op, and each run of a program that has any, draws one.
struct RandomState {
  std::uint64_t seed = 0;
  std::uint64_t draws = 0;
};

RandomState random_state();
void set_random_state(RandomState state);
std::int64_t draw_random_key();

}  // namespace piragua
