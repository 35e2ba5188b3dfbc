// Functions of one element. They are public ops too, so they do their own promotion.
#include <numbers>

#include "ops/primitives/rules.h"

namespace piragua {
namespace {

constexpr std::string_view kOne = "Tensor x";

Types inexact_type(const Call& op) {
  return {{is_inexact(op[0].dtype()) ? op[0].dtype() : DType::kFloat32, op[0].shape()}};
}

Types float_type(const Call& op) {
  require_real(op[0]);
  return inexact_type(op);
}

Expr float_operand(Element& e) { return convert(e[0], compute_dtype(e.type.dtype)); }

Expr applied(Element& e) { return apply(e.op.def->rules.scalar_op, float_operand(e)); }

Expr rounded(Element& e) { return is_inexact(e.type.dtype) ? apply(e.op.def->rules.scalar_op, e[0]) : e[0]; }

/// Unsigned numbers are their own magnitude.
Expr magnitude(Element& e) { return e.type.dtype <= DType::kUInt8 ? e[0] : apply(ScalarOp::kAbs, e[0]); }

/// Never takes exp of a positive number, so the lower tail keeps its precision down to the subnormals.
Expr logistic(Element& e) {
  const Expr x = float_operand(e), small = apply(ScalarOp::kExp, -apply(ScalarOp::kAbs, x));
  return select(0 <= x, 1, small) / (small + 1);
}

Results chain(const Backward& op, Value slope) { return op.g * conj(slope); }
Results chain_over(const Backward& op, Value inverse_slope) { return op.g / conj(inverse_slope); }
Results flat(const Backward& op) { return zeros_like(op.g); }

Value named(std::string_view op, Value x) { return emit(op, {x}); }
Value polar(Value radius, Value angle) { return make_complex(radius * cos(angle), radius * sin(angle)); }
Value angle_of(Value z) { return atan2(imag(z), real(z)); }
Value times_i(Value z) { return make_complex(-imag(z), real(z)); }
Value over_i(Value z) { return make_complex(imag(z), -real(z)); }

Value complex_abs(const Call& op) {
  const Value a = abs(real(op[0])), b = abs(imag(op[0])), large = maximum(a, b);
  const Value ratio = where(equal(a, b), 1, minimum(a, b) / large);
  return large * sqrt(ratio * ratio + 1);
}

Value complex_sqrt(const Call& op) {
  const Value a = real(op[0]), b = imag(op[0]), large = sqrt((abs(op[0]) + abs(a)) * 0.5);
  const Value small = where(equal(large, 0), 0, abs(b) / (large * 2)), upper = where(a >= 0, small, large);
  return make_complex(where(a >= 0, large, small), where(angle_of(op[0]) < 0, -upper, upper));
}

Value complex_expm1(const Call& op) {
  const Value a = real(op[0]), b = imag(op[0]), half_sine = sin(b * 0.5);
  return make_complex(expm1(a) * cos(b) - 2 * half_sine * half_sine, exp(a) * sin(b));
}

Value complex_log1p(const Call& op) {
  const Value a = real(op[0]), b = imag(op[0]);
  return make_complex(where(abs(op[0]) < 0.5, log1p(a * (a + 2) + b * b) * 0.5, log(abs(op[0] + 1))), atan2(b, a + 1));
}

Value complex_tanh(const Call& op) {
  const Value is_right = real(op[0]) >= 0, shrunk = expm1(where(is_right, op[0], -op[0]) * -2),
              ratio = shrunk / (shrunk + 2);
  return where(is_right, -ratio, ratio);
}

Value complex_asinh(const Call& op) {
  // The function is odd, and the right half-plane has no cancellation.
  const Value is_right = real(op[0]) >= 0, z = where(is_right, op[0], -op[0]), result = log(z + sqrt(z * z + 1));
  return where(is_right, result, -result);
}

Results abs_gradient(const Backward& op) {
  if (!is_complex(op[0].dtype())) return where(op[0] > 0, op.g, where(op[0] < 0, -op.g, 0));
  return op[0] * (op.g / where(equal(op.y, 0), 1, op.y));
}

const OpFamily kFamily(
    {
        {.name = "negative",
         .signature = kOne,
         .infer =
             [](const Call& op) {
               if (op[0].dtype() == DType::kBool) fail(ErrorKind::kRuntime, "it does not take bool tensors");
               return same_type(op);
             },
         .vjp = [](const Backward& op) -> Results { return -op.g; },
         .element = [](Element& e) { return -e[0]; }},
        {.name = "bitwise_not",
         .signature = kOne,
         .infer =
             [](const Call& op) {
               if (is_inexact(op[0].dtype())) {
                 fail(ErrorKind::kRuntime, "it takes bool or integer tensors, not {}", op[0].dtype());
               }
               return same_type(op);
             },
         .element = [](Element& e) { return ~e[0]; }},
        {.name = "abs",
         .signature = kOne,
         .infer = part_type,
         .vjp = abs_gradient,
         .element = magnitude,
         .on_complex = complex_abs},
        {.name = "floor",
         .signature = kOne,
         .infer = same_type,
         .vjp = flat,
         .element = rounded,
         .scalar_op = ScalarOp::kFloor},
        {.name = "ceil",
         .signature = kOne,
         .infer = same_type,
         .vjp = flat,
         .element = rounded,
         .scalar_op = ScalarOp::kCeil},
        {.name = "trunc",
         .signature = kOne,
         .infer = same_type,
         .vjp = flat,
         .element = rounded,
         .scalar_op = ScalarOp::kTrunc},
        {.name = "prim.rint",
         .signature = kOne,
         .infer = same_type,
         .vjp = flat,
         .element = rounded,
         .scalar_op = ScalarOp::kRint},
        {.name = "sqrt",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain_over(op, op.y * 2); },
         .element = applied,
         .on_complex = complex_sqrt,
         .scalar_op = ScalarOp::kSqrt},
        {.name = "rsqrt",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, op.y * op.y * op.y * -0.5); },
         .element = [](Element& e) { return 1 / applied(e); },
         .on_complex = [](const Call& op) { return 1 / sqrt(op[0]); },
         .scalar_op = ScalarOp::kSqrt},
        {.name = "exp",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, op.y); },
         .element = applied,
         .on_complex = [](const Call& op) { return polar(exp(real(op[0])), imag(op[0])); },
         .scalar_op = ScalarOp::kExp},
        {.name = "expm1",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, exp(op[0])); },
         .element = applied,
         .on_complex = complex_expm1,
         .scalar_op = ScalarOp::kExpm1},
        {.name = "log",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain_over(op, op[0]); },
         .element = applied,
         .on_complex = [](const Call& op) { return make_complex(log(abs(op[0])), angle_of(op[0])); },
         .scalar_op = ScalarOp::kLog},
        {.name = "log1p",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain_over(op, op[0] + 1); },
         .element = applied,
         .on_complex = complex_log1p,
         .scalar_op = ScalarOp::kLog1p},
        {.name = "log2",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain_over(op, op[0] * std::numbers::ln2); },
         .element = applied,
         .on_complex = [](const Call& op) { return log(op[0]) * std::numbers::log2e; },
         .scalar_op = ScalarOp::kLog2},
        {.name = "log10",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain_over(op, op[0] * std::numbers::ln10); },
         .element = applied,
         .on_complex = [](const Call& op) { return log(op[0]) * std::numbers::log10e; },
         .scalar_op = ScalarOp::kLog10},
        {.name = "sin",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, cos(op[0])); },
         .element = applied,
         .on_complex = [](const Call& op) { return over_i(named("sinh", times_i(op[0]))); },
         .scalar_op = ScalarOp::kSin},
        {.name = "cos",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, -sin(op[0])); },
         .element = applied,
         .on_complex = [](const Call& op) { return named("cosh", times_i(op[0])); },
         .scalar_op = ScalarOp::kCos},
        {.name = "tan",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, 1 + op.y * op.y); },
         .element = applied,
         .on_complex = [](const Call& op) { return over_i(tanh(times_i(op[0]))); },
         .scalar_op = ScalarOp::kTan},
        {.name = "asin",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, rsqrt((1 - op[0]) * (1 + op[0]))); },
         .element = applied,
         .on_complex = [](const Call& op) { return over_i(named("asinh", times_i(op[0]))); },
         .scalar_op = ScalarOp::kAsin},
        {.name = "acos",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, -rsqrt((1 - op[0]) * (1 + op[0]))); },
         .element = applied,
         .on_complex = [](const Call& op) { return std::numbers::pi / 2 - named("asin", op[0]); },
         .scalar_op = ScalarOp::kAcos},
        {.name = "atan",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain_over(op, 1 + op[0] * op[0]); },
         .element = applied,
         .on_complex = [](const Call& op) { return over_i(named("atanh", times_i(op[0]))); },
         .scalar_op = ScalarOp::kAtan},
        {.name = "sinh",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, named("cosh", op[0])); },
         .element = applied,
         .on_complex = [](const Call& op) { return (expm1(op[0]) - expm1(-op[0])) * 0.5; },
         .scalar_op = ScalarOp::kSinh},
        {.name = "cosh",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, named("sinh", op[0])); },
         .element = applied,
         .on_complex = [](const Call& op) { return (exp(op[0]) + exp(-op[0])) * 0.5; },
         .scalar_op = ScalarOp::kCosh},
        {.name = "tanh",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, 1 - op.y * op.y); },
         .element = applied,
         .on_complex = complex_tanh,
         .scalar_op = ScalarOp::kTanh},
        {.name = "asinh",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, rsqrt(op[0] * op[0] + 1)); },
         .element = applied,
         .on_complex = complex_asinh,
         .scalar_op = ScalarOp::kAsinh},
        {.name = "acosh",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain_over(op, sqrt(op[0] - 1) * sqrt(op[0] + 1)); },
         .element = applied,
         .on_complex = [](const Call& op) { return log(op[0] + sqrt(op[0] - 1) * sqrt(op[0] + 1)); },
         .scalar_op = ScalarOp::kAcosh},
        {.name = "atanh",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain_over(op, (1 - op[0]) * (1 + op[0])); },
         .element = applied,
         .on_complex = [](const Call& op) { return (log1p(op[0]) - log1p(-op[0])) * 0.5; },
         .scalar_op = ScalarOp::kAtanh},
        {.name = "erf",
         .signature = kOne,
         .infer = float_type,
         .vjp = [](const Backward& op) { return chain(op, exp(-op[0] * op[0]) * (2 * std::numbers::inv_sqrtpi)); },
         .element = applied,
         .scalar_op = ScalarOp::kErf},
        {.name = "sigmoid",
         .signature = kOne,
         .infer = inexact_type,
         .vjp = [](const Backward& op) { return chain(op, op.y * (1 - op.y)); },
         .element = logistic,
         .on_complex = [](const Call& op) { return (tanh(op[0] * 0.5) + 1) * 0.5; }},
    },
    {"negative", "bitwise_not", "abs",  "floor", "ceil",  "trunc", "sqrt", "rsqrt",  "exp",  "expm1",
     "log",      "log1p",       "log2", "log10", "sin",   "cos",   "tan",  "asin",   "acos", "atan",
     "sinh",     "cosh",        "tanh", "asinh", "acosh", "atanh", "erf",  "sigmoid"});

}  // namespace

Value operator-(Value x) { return named("negative", x); }
Value operator~(Value x) { return named("bitwise_not", x); }
Value abs(Value x) { return named("abs", x); }
Value floor(Value x) { return named("floor", x); }
Value ceil(Value x) { return named("ceil", x); }
Value rint(Value x) { return named("prim.rint", x); }
Value sqrt(Value x) { return named("sqrt", x); }
Value rsqrt(Value x) { return named("rsqrt", x); }
Value exp(Value x) { return named("exp", x); }
Value expm1(Value x) { return named("expm1", x); }
Value log(Value x) { return named("log", x); }
Value log1p(Value x) { return named("log1p", x); }
Value sin(Value x) { return named("sin", x); }
Value cos(Value x) { return named("cos", x); }
Value tanh(Value x) { return named("tanh", x); }
Value sigmoid(Value x) { return named("sigmoid", x); }
Value erf(Value x) { return named("erf", x); }

}  // namespace piragua
