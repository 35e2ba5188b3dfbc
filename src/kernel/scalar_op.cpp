#include "kernel/scalar_op.h"

#include <array>

namespace piragua {

std::string_view name_of(ScalarOp op) {
  static constexpr auto kNames = std::to_array<std::string_view>({"constant",    "index",
                                                                  "load",        "reduce",
                                                                  "check",       "cast",
                                                                  "bitcast",     "select",
                                                                  "fma",         "add",
                                                                  "sub",         "mul",
                                                                  "div",         "rem",
                                                                  "max",         "min",
                                                                  "and",         "or",
                                                                  "xor",         "shift_left",
                                                                  "shift_right", "shift_right_logical",
                                                                  "equal",       "not_equal",
                                                                  "less",        "less_equal",
                                                                  "neg",         "abs",
                                                                  "sqrt",        "floor",
                                                                  "ceil",        "trunc",
                                                                  "rint",        "from_float16",
                                                                  "to_float16",  "from_bfloat16",
                                                                  "to_bfloat16", "pow",
                                                                  "atan2",       "exp",
                                                                  "expm1",       "log",
                                                                  "log1p",       "log2",
                                                                  "log10",       "sin",
                                                                  "cos",         "tan",
                                                                  "asin",        "acos",
                                                                  "atan",        "sinh",
                                                                  "cosh",        "tanh",
                                                                  "asinh",       "acosh",
                                                                  "atanh",       "erf"});
  static_assert(kNames.size() == static_cast<std::size_t>(ScalarOp::kErf) + 1);
  return kNames[static_cast<int>(op)];
}

}  // namespace piragua
