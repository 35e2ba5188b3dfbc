#pragma once

#include <array>
#include <string_view>

#include "formats/graph.h"

/// The words that the reader and the writer of PIR JSON share.
namespace piragua::saved::pir {

/// The format version of Paddle 3.3.
inline constexpr int kVersion = 4;

/// A file gives a dialect by its place here.
inline constexpr std::array<std::string_view, 5> kDialects{"builtin", "pd_op", "cf", "custom_op", "pd_dist"};

/// In the order of `DType`.
inline constexpr std::array<std::string_view, kDTypeCount> kElementTags{"0.t_bool", "0.t_ui8", "0.t_i8",  "0.t_i16",
                                                                        "0.t_i32",  "0.t_i64", "0.t_f16", "0.t_bf16",
                                                                        "0.t_f32",  "0.t_f64", "0.t_c64", "0.t_c128"};

/// In the order of `Type::Kind`, without `kOther`.
inline constexpr std::array<std::string_view, 4> kTypeTags{"NULL", "0.t_dtensor", "0.t_vec", "1.t_dense_tensor_array"};

/// In the order of `Attribute::Kind`, without `kOther`.
inline constexpr std::array<std::string_view, 12> kAttributeTags{
    "0.a_bool", "0.a_i32",   "0.a_i64",      "0.a_f32",   "0.a_f64",   "0.a_c128",
    "0.a_str",  "0.a_array", "1.a_intarray", "1.a_dtype", "1.a_place", "1.a_scalar"};
inline constexpr std::string_view kComplex64Tag = "0.a_c64";

/// How a file spells the dtype "Undefined".
inline constexpr std::string_view kUndefinedDType = "Undefined(ALL_DTYPE)";

/// Brings an op of any earlier version up to `kVersion`, and leaves one of that version as it is.
void upgrade(Operation& op);

}  // namespace piragua::saved::pir
