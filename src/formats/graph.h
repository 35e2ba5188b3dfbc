#pragma once

#include <complex>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/dtype.h"

/// A program in Paddle's own terms, as its PIR files hold it. Every reader gives one, and every writer takes one, so
/// the files know nothing of our ops and the translations know nothing of files.
namespace piragua::saved {

struct Type {
  /// `kOther` is a type that no tensor op has, such as a stack's inlet; `tag` then names it.
  enum class Kind : std::uint8_t { kNone, kTensor, kVector, kTensorArray, kOther };
  Kind kind = Kind::kNone;
  DType dtype = DType::kFloat32;
  /// -1 is unknown.
  std::vector<std::int64_t> dims;
  /// The members of a vector.
  std::vector<Type> members;
  std::string tag;
  /// The text of a `kOther` type that was read, which is written back as it is.
  std::string json;
};

struct Attribute {
  /// How the file tags it. Readers of attributes must accept either width of a number.
  enum class Kind : std::uint8_t {
    kBool,      // bool
    kInt32,     // std::int64_t
    kInt64,     // std::int64_t
    kFloat32,   // double
    kFloat64,   // double
    kComplex,   // std::complex<double>; complex128 unless `scalar_dtype` is complex64
    kString,    // std::string
    kArray,     // std::vector<Attribute>
    kIntArray,  // std::vector<std::int64_t>
    kDType,     // std::string: Paddle's name, which may be "Undefined"
    kPlace,     // std::vector<std::int64_t>: kind and id
    kScalar,    // bool, std::int64_t, double or std::complex<double>, with `scalar_dtype`
    kOther,     // std::string: its JSON text, which is written back as it is
  };
  Kind kind = Kind::kOther;
  std::variant<bool, std::int64_t, double, std::complex<double>, std::string, std::vector<Attribute>,
               std::vector<std::int64_t>>
      value;
  DType scalar_dtype = DType::kFloat32;
};

/// Positive for a result, negative for a block's argument, and 0 for a value that is absent.
using ValueId = std::int64_t;

struct Definition {
  ValueId id = 0;
  Type type;
  bool stop_gradient = true, persistable = false;
};

struct Operation;

/// A region has exactly one block.
struct Block {
  std::vector<Definition> arguments;
  std::vector<Operation> operations;
};

struct Operation {
  /// With its dialect: "pd_op.matmul", "builtin.combine", "cf.yield". A parameter is "builtin.parameter", with the
  /// attributes `parameter_name`, `trainable`, `need_clip`, `is_distributed` and `is_parameter`.
  std::string name;
  std::vector<ValueId> operands;
  std::vector<Definition> results;
  std::map<std::string, Attribute> attributes;
  std::vector<Block> regions;
};

/// A reader has checked that each operand is defined once, before its use and in a block that encloses it.
struct Graph {
  Block block;
  /// Whether `stop_gradient` and `persistable` were saved.
  bool is_trainable = false;
};

}  // namespace piragua::saved
