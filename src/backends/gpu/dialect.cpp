#include "backends/gpu/dialect.h"

#include <bit>
#include <cmath>

namespace piragua::gpu {
namespace {

constexpr const char* kOpenClPrelude = R"(#pragma OPENCL FP_CONTRACT OFF
typedef char i8; typedef uchar u8; typedef short i16; typedef ushort u16;
typedef int i32; typedef uint u32; typedef long i64; typedef ulong u64; typedef float f32;
#define VECTORS(name, type) typedef type##2 name##x2; typedef type##4 name##x4; typedef type##8 name##x8;
#define GLOBAL __global
#define SHARED __local
#define IN_SHARED __local
#define HELPER static inline
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL
#define THREAD ((i32)get_local_id(0))
#define GROUP ((i32)get_group_id(0))
#define GROUPS ((i32)get_num_groups(0))
#define claim(word, value) (atomic_cmpxchg((volatile __global int*)(word), 0, value) == 0)
#define f32_from_bits as_float
#define f64_from_bits as_double
#define i32_from_bits as_int
#define i64_from_bits as_long
)";

constexpr const char* kCudaPrelude = R"(typedef signed char i8; typedef unsigned char u8;
typedef short i16; typedef unsigned short u16; typedef int i32; typedef unsigned u32;
typedef long long i64; typedef unsigned long long u64; typedef float f32;
#define VECTORS(name, type) \
  struct alignas(2 * sizeof(name)) name##x2 { name s0, s1; }; \
  struct alignas(4 * sizeof(name)) name##x4 { name s0, s1, s2, s3; }; \
  struct alignas(8 * sizeof(name)) name##x8 { name s0, s1, s2, s3, s4, s5, s6, s7; };
#define GLOBAL
#define SHARED __shared__
#define IN_SHARED
#define HELPER __device__ inline
#define BARRIER __syncthreads()
#define UNROLL _Pragma("unroll")
#define THREAD ((i32)threadIdx.x)
#define GROUP ((i32)blockIdx.x)
#define GROUPS ((i32)gridDim.x)
#define claim(word, value) (atomicCAS((int*)(word), 0, value) == 0)
#define f32_from_bits __int_as_float
#define f64_from_bits __longlong_as_double
#define i32_from_bits __float_as_int
#define i64_from_bits __double_as_longlong
HELPER f32 from_float16(i16 a) { f32 r; asm("cvt.f32.f16 %0, %1;" : "=f"(r) : "h"(a)); return r; }
HELPER i16 to_float16(f32 a) { i16 r; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(r) : "f"(a)); return r; }
HELPER f32 from_bfloat16(i16 a) { return f32_from_bits((i32)((u32)(u16)a << 16)); }
HELPER i16 to_bfloat16(f32 a) {
  const u32 bits = (u32)i32_from_bits(a);
  return (i16)(a != a ? 0x7FC0u : (bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16);
}
)";

// A fault's number fits in the low half of its field, and not every device has 64-bit atomics.
constexpr const char* kCommonPrelude = R"(VECTORS(i8, char) VECTORS(u8, uchar) VECTORS(i16, short)
VECTORS(i32, int) VECTORS(i64, long) VECTORS(f32, float)
#define INDEX_HELPERS(T) \
  HELPER T min_##T(T a, T b) { return a < b ? a : b; } \
  HELPER T max_##T(T a, T b) { return a > b ? a : b; } \
  HELPER T floor_div_##T(T a, T b) { return b == 0 ? 0 : a / b - (a % b < 0 ? 1 : 0); }
INDEX_HELPERS(i32) INDEX_HELPERS(i64)
HELPER void report(GLOBAL char* status, i32 fault, i64 culprit) {
  if (claim(status, fault + 1)) ((GLOBAL i64*)status)[1] = culprit;
}
)";

std::string cast_text(DType from, DType to, const std::string& a) {
  if (to == DType::kBool) return a + " != 0";
  if (!is_float(from) || is_float(to)) {
    // OpenCL compilers differ on what `true` becomes as a float.
    return fmt::format(fmt::runtime(from == DType::kBool ? "({})({} ? 1 : 0)" : "({}){}"), value_type(to), a);
  }
  // What is out of range, and NaN, give the lowest number, as on the host.
  const DType whole = to == DType::kInt64 ? to : DType::kInt32;
  const std::string limit = literal(to == DType::kInt64 ? 0x1p63 : 0x1p31, from);
  return fmt::format("({0})({1} < {2} && {1} > -{2} ? ({3}){1} : {4})", value_type(to), a, limit, value_type(whole),
                     literal(lowest_of(whole), whole));
}

/// `{0}` and `{1}` are the operands, `{2}` their type, and `{3}` an unsigned type in which they wrap around.
const char* integer_pattern(ScalarOp op, DType dtype) {
  const bool is_signed = dtype > DType::kUInt8;
  switch (op) {
    case ScalarOp::kAdd:
      return "({3}){0} + ({3}){1}";
    case ScalarOp::kSub:
      return "({3}){0} - ({3}){1}";
    case ScalarOp::kMul:
      return "({3}){0} * ({3}){1}";
    case ScalarOp::kDiv:
      return is_signed ? "{1} == 0 ? 0 : {1} == -1 ? ({2})(0 - ({3}){0}) : {0} / {1}" : "{1} == 0 ? 0 : {0} / {1}";
    case ScalarOp::kRem:
      return is_signed ? "{1} == 0 || {1} == -1 ? 0 : {0} % {1}" : "{1} == 0 ? 0 : {0} % {1}";
    case ScalarOp::kMax:
      return "{0} > {1} ? {0} : {1}";
    case ScalarOp::kMin:
      return "{0} < {1} ? {0} : {1}";
    case ScalarOp::kAnd:
      return "{0} & {1}";
    case ScalarOp::kOr:
      return "{0} | {1}";
    case ScalarOp::kXor:
      return "{0} ^ {1}";
    case ScalarOp::kShiftLeft:
      return "({3}){0} << {1}";
    case ScalarOp::kShiftRight:
      return "{0} >> {1}";
    case ScalarOp::kShiftRightLogical:
      return size_of(dtype) == 1 ? "(u8){0} >> {1}" : size_of(dtype) == 2 ? "(u16){0} >> {1}" : "({3}){0} >> {1}";
    case ScalarOp::kNeg:
      return "0 - ({3}){0}";
    case ScalarOp::kAbs:
      return is_signed ? "{0} < 0 ? 0 - ({3}){0} : ({3}){0}" : "{0}";
    default:
      throw InternalError(fmt::format("{} has no integer form", name_of(op)));
  }
}

std::string float_text(Dialect dialect, ScalarOp op, DType dtype, const std::array<std::string, 3>& operands) {
  const auto& [a, b, c] = operands;
  const bool is_cuda = dialect == Dialect::kCuda, is_single = dtype == DType::kFloat32;
  switch (op) {
    case ScalarOp::kAdd:
      return a + " + " + b;
    case ScalarOp::kSub:
      return a + " - " + b;
    case ScalarOp::kMul:
      // CUDA never contracts this form, whatever the compiler's options.
      return is_cuda ? fmt::format("__{}mul_rn({}, {})", is_single ? 'f' : 'd', a, b) : a + " * " + b;
    case ScalarOp::kDiv:
      return a + " / " + b;
    case ScalarOp::kMax:
    case ScalarOp::kMin:
      return fmt::format("{0} {2} {1} || {0} != {0} ? {0} : {1}", a, b, op == ScalarOp::kMax ? '>' : '<');
    case ScalarOp::kNeg:
      return "-" + a;
    default:
      break;
  }
  const std::string_view name = op == ScalarOp::kRem ? "fmod" : op == ScalarOp::kAbs ? "fabs" : name_of(op);
  return fmt::format("{}{}({}{}{})", name, is_cuda && is_single ? "f" : "", a, b.empty() ? b : ", " + b,
                     c.empty() ? c : ", " + c);
}

}  // namespace

std::string prelude(const Target& target) {
  const bool is_cuda = target.dialect == Dialect::kCuda;
  std::string text = is_cuda ? kCudaPrelude : kOpenClPrelude;
  if (target.has_float64) {
    if (!is_cuda) text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    text += "typedef double f64;\nVECTORS(f64, double)\n";
  }
  return text + kCommonPrelude;
}

std::string function_head(const Target& target, const std::string& name, const std::vector<std::string>& buffers,
                          const std::vector<std::string>& values) {
  const bool is_cuda = target.dialect == Dialect::kCuda;
  std::string parameters, opening;
  for (const std::string& buffer : buffers) {
    parameters += is_cuda ? fmt::format("char* {}, ", buffer)
                          : fmt::format("__global char* {0}_base, ulong {0}_offset, ", buffer);
    if (!is_cuda) opening += fmt::format("  __global char* const {0} = {0}_base + {0}_offset;\n", buffer);
  }
  for (const std::string& value : values) parameters += value + ", ";
  parameters.resize(parameters.size() - 2);
  const std::string kind =
      is_cuda ? fmt::format("extern \"C\" __global__ void __launch_bounds__({})", target.group_size)
              : fmt::format("__kernel __attribute__((reqd_work_group_size({}, 1, 1))) void", target.group_size);
  return fmt::format("{} {}({}) {{\n{}", kind, name, parameters, opening);
}

std::string value_type(DType dtype) { return dtype == DType::kBool ? "bool" : memory_type(dtype); }

std::string memory_type(DType dtype) {
  ensure(!is_half(dtype) && !is_complex(dtype), "a kernel holds no halves and no complex numbers");
  return fmt::format("{}{}", is_float(dtype) ? 'f' : dtype <= DType::kUInt8 ? 'u' : 'i', 8 * size_of(dtype));
}

std::string literal(const Scalar& value, DType dtype) {
  const Scalar exact = value.converted(dtype);
  if (dtype == DType::kBool) return exact.truth() ? "true" : "false";
  if (!is_float(dtype)) {
    // The lowest int64 is not the negation of any literal.
    if (exact.integer() == INT64_MIN) return "((i64)0x8000000000000000UL)";
    return fmt::format("(({}){}L)", value_type(dtype), exact.integer());
  }
  const bool is_single = dtype == DType::kFloat32;
  if (std::isfinite(exact.real())) return fmt::format("({:a}{})", exact.real(), is_single ? "f" : "");
  if (!is_single) return fmt::format("f64_from_bits((i64){:#x}UL)", std::bit_cast<std::uint64_t>(exact.real()));
  return fmt::format("f32_from_bits((i32){:#x}u)", std::bit_cast<std::uint32_t>(static_cast<float>(exact.real())));
}

std::string arithmetic(Dialect dialect, ScalarOp op, DType from, DType to, const std::array<std::string, 3>& operands) {
  const auto& [a, b, c] = operands;
  if (op == ScalarOp::kCast) return cast_text(from, to, a);
  if (op == ScalarOp::kBitcast) {
    if (is_float(from) == is_float(to)) return fmt::format("({}){}", value_type(to), a);
    return fmt::format("{}_from_bits({})", value_type(to), a);
  }
  if (op == ScalarOp::kSelect) return fmt::format("{} ? {} : {}", a, b, c);
  if (is_comparison(op)) {
    constexpr std::array kSigns{"==", "!=", "<", "<="};
    return fmt::format("{} {} {}", a, kSigns[static_cast<int>(op) - static_cast<int>(ScalarOp::kEqual)], b);
  }
  if (op >= ScalarOp::kFromFloat16 && op <= ScalarOp::kToBFloat16) return fmt::format("{}({})", name_of(op), a);
  if (is_float(from)) return float_text(dialect, op, from, operands);
  const std::string type = value_type(from);
  return fmt::format(
      "({})({})", type,
      fmt::format(fmt::runtime(integer_pattern(op, from)), a, b, type, size_of(from) == 8 ? "u64" : "u32"));
}

std::string combined(Dialect dialect, Combine combine, DType dtype, const std::string& a, const std::string& b) {
  return arithmetic(dialect, scalar_op_of(combine), dtype, dtype, {a, b});
}

}  // namespace piragua::gpu
