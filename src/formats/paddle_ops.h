#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"

namespace piragua::saved {

/// What Paddle 3.3 expects of one of its ops.
struct PaddleOp {
  struct Parameter {
    /// `kSizes` is an IntArray, and `kScalar` a number of any width.
    enum class Kind : std::uint8_t {
      kTensor,
      kTensors,
      kBool,
      kInt,
      kLong,
      kFloat,
      kDouble,
      kScalar,
      kString,
      kDType,
      kPlace,
      kInts,
      kLongs,
      kFloats,
      kDoubles,
      kScalars,
      kSizes,
    };
    std::string name;
    Kind kind = Kind::kTensor;
    /// True for tensors, and for the attributes that PIR passes as tensors.
    bool is_operand = false;
    bool is_optional = false;
  };

  struct Result {
    std::string name;
    bool is_vector = false;
    /// Set for a side result that does not have the dtype of the first.
    std::optional<DType> dtype;
  };

  std::string name;
  /// In the order of `_C_ops`. The operands are those with `is_operand`, in this order.
  std::vector<Parameter> parameters;
  std::vector<Result> results;
};

/// By its name without "pd_op."; null if it is not listed. `while` and `if` are not.
const PaddleOp* find_paddle_op(std::string_view name);

}  // namespace piragua::saved
