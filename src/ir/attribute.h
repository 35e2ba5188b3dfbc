#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/scalar.h"
#include "base/size.h"

namespace piragua {

/// Says which of an operation's operands stand for one of its parameters.
struct OperandRange {
  int first = 0;
  int count = 0;
  bool operator==(const OperandRange&) const = default;
};

/// The elements of a literal tensor, shared between copies of a program.
struct Bytes {
  std::shared_ptr<const std::string> data;
  bool operator==(const Bytes& other) const { return data == other.data || *data == *other.data; }
};

/// What an operation holds for one parameter. The first alternative means that it was left out.
using Attribute = std::variant<std::monostate, OperandRange, Scalar, DType, std::string, Shape, Bytes>;
using Attributes = std::vector<Attribute>;

}  // namespace piragua
