#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#define PIRAGUA_API __attribute__((visibility("default")))

/// Write `piragua::NAME`. The version only shows in symbols, so a program never links to an interface that has changed.
namespace piragua::v1 {

enum class DType : std::uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
};

/// Paddle's name, such as "float32".
PIRAGUA_API std::string to_string(DType dtype);

/// Sizes or axes. In a program or a model, a size of -1 is unknown until it runs.
using Shape = std::vector<std::int64_t>;

/// A fault in what was asked for. A `std::logic_error` from the library is a bug in Piragua instead.
class PIRAGUA_API Error : public std::runtime_error {
 public:
  /// Python raises the exception of the same name.
  enum class Kind : std::uint8_t {
    kValue,
    kType,
    kIndex,
    kKey,
    kRuntime,
    kAssertion,
    kNotImplemented,
    kMemory,
    kSystem,
  };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// Restarts the random numbers of the process.
PIRAGUA_API void seed(std::uint64_t value);
/// The threads that one kernel may use. Results do not depend on it.
PIRAGUA_API void set_thread_count(int count);

}  // namespace piragua::v1

// Inside the library, these names belong to its own types.
#ifndef PIRAGUA_BUILDING_LIBRARY
namespace piragua {
using namespace v1;
}  // namespace piragua
#endif
