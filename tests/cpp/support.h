#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "base/error.h"
#include "ir/text.h"
#include "ops/op_def.h"

namespace piragua {

inline void PrintTo(const Size& size, std::ostream* out) { *out << size.to_string(); }
inline void PrintTo(const Scalar& scalar, std::ostream* out) { *out << scalar.to_string(); }

inline Program parse(std::string_view text) { return parse_program(text, find_op); }

/// Compares up to spacing and the names of values.
inline void expect_text(const Program& program, std::string_view expected) {
  EXPECT_EQ(to_text(program.block()), to_text(parse(expected).block()));
}

inline void expect_value_error(const std::function<void()>& action, const std::string& words) {
  try {
    action();
    ADD_FAILURE() << "nothing was raised; expected: " << words;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kValue);
    EXPECT_THAT(error.what(), testing::HasSubstr(words));
  }
}

/// The same numbers with every standard library, which the standard distributions do not promise.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}
  /// Both ends are included.
  int between(int lowest, int highest) { return lowest + static_cast<int>(engine_() % (highest - lowest + 1)); }

 private:
  std::mt19937 engine_;
};

}  // namespace piragua
