#pragma once

#include <functional>
#include <map>
#include <string>

#include "formats/model_files.h"

/// A `.pdiparams` file is tensors back to back, in the order of their names, which it does not hold.
namespace piragua::saved {

struct ByteSource {
  /// For errors.
  std::string name;
  std::int64_t size;
  std::function<void(std::int64_t offset, char* target, std::int64_t count)> read;
};

/// Allocates nothing for the elements until the whole source is known to fit the declarations.
Parameters read_tensors(const ByteSource& source, const std::map<std::string, Type>& declared);

/// What comes before the elements, which are in row-major order.
std::string tensor_header(const Array& array);

/// An unknown size fits any. So does [1] for [], and the reverse: Paddle had no 0-d tensors before 2.5.
bool fits(const Type& declared, DType dtype, const std::vector<std::int64_t>& dims);

}  // namespace piragua::saved
