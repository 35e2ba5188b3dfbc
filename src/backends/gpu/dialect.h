#pragma once

// The C that OpenCL and CUDA share, given a prelude. All of it is made from numbers and from text that is written here.

#include <array>
#include <string>
#include <vector>

#include "backends/gpu/source.h"

namespace piragua::gpu {

/// Defines the types (`u8` to `i64`, `f32`, `f64`, and vectors such as `f32x4`), `GLOBAL`, `SHARED`, `HELPER`,
/// `BARRIER`, `UNROLL`, `THREAD`, `GROUP`, `GROUPS`, and the helpers that expressions call.
std::string prelude(const Target& target);

/// A function up to its first statement. Each buffer is then a `GLOBAL char*`; `values` are whole declarations.
std::string function_head(const Target& target, const std::string& name, const std::vector<std::string>& buffers,
                          const std::vector<std::string>& values);

/// In a variable, and in memory. They differ only for bool.
std::string value_type(DType dtype);
std::string memory_type(DType dtype);

std::string literal(const Scalar& value, DType dtype);

/// What `evaluate` computes. An operand may be repeated, so each must be a name or as cheap as one.
std::string arithmetic(Dialect dialect, ScalarOp op, DType from, DType to, const std::array<std::string, 3>& operands);
std::string combined(Dialect dialect, Combine combine, DType dtype, const std::string& a, const std::string& b);

}  // namespace piragua::gpu
