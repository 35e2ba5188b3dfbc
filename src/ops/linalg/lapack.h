#pragma once

// Calls into LAPACK and BLAS in any of their four dtypes. The library is loaded at the first call, since OpenBLAS
// starts its threads as it loads, and privately, so that it does not meet NumPy's copy.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"

namespace piragua::linalg {

/// A column-major matrix for a routine to overwrite. It starts as zeros.
class Matrix {
 public:
  Matrix(DType dtype, std::int64_t rows, std::int64_t columns = 1);

  /// Copy a row-major matrix to and from the top left corner.
  void load(const char* source, std::int64_t rows, std::int64_t columns);
  void store(char* target, std::int64_t rows, std::int64_t columns) const;
  void load(const char* source) { load(source, rows_, columns_); }
  void store(char* target) const { store(target, rows_, columns_); }

  /// Zeroes what lies strictly above, or strictly below, the diagonal.
  void clear_triangle(bool above);
  void clear();
  bool has_nan() const;
  bool is_finite() const;

  char* data() { return bytes_.data(); }
  char* at(std::int64_t row, std::int64_t column = 0) { return data() + (column * stride() + row) * size_of(dtype_); }
  /// The leading dimension.
  std::int64_t stride() const { return rows_ > 0 ? rows_ : 1; }

 private:
  bool any_part(bool (*test)(double)) const;

  DType dtype_;
  std::int64_t rows_, columns_;
  std::vector<char> bytes_;
};

/// One routine, for a batch of problems of one size: its workspaces are allocated at the first call.
class Routine {
 public:
  struct Workspace {
    enum class Kind : std::uint8_t { kElements, kRealParts, kIntegers };
    /// Only the complex routines take a workspace of real parts.
    Kind kind = Kind::kElements;
    /// If it is negative, the routine is asked, and takes the length as its next argument.
    std::int64_t length = -1;
  };

  struct Argument {
    Argument(char option) : letter(option) {}
    Argument(int value) : Argument(std::int64_t{value}) {}
    Argument(std::int64_t value);
    Argument(const void* array) : pointer(array) {}
    Argument(Matrix& matrix) : pointer(matrix.data()) {}
    Argument(Workspace wanted) : workspace(wanted), is_workspace(true) {}

    char letter = 0;
    std::int32_t number = 0;
    const void* pointer = nullptr;
    Workspace workspace;
    bool is_workspace = false;
  };

  /// The names lack the letter of the dtype. Raises RuntimeError if no library is installed.
  Routine(DType dtype, std::string_view name, std::string_view complex_name = {});

  /// Calls a LAPACK routine, and returns its last argument, `info`.
  int operator()(std::initializer_list<Argument> arguments);
  /// Calls a BLAS routine, which has no `info`.
  void apply(std::initializer_list<Argument> arguments) { invoke(arguments, nullptr); }

 private:
  struct Allocation {
    DType dtype;
    std::int32_t length;
    std::vector<char> bytes;
  };

  void allocate(std::initializer_list<Argument> arguments);
  void invoke(std::initializer_list<Argument> arguments, std::int32_t* info);
  bool takes(const Workspace& workspace) const;

  DType dtype_;
  std::string name_;
  void* function_;
  std::vector<Allocation> workspaces_;
};

}  // namespace piragua::linalg
