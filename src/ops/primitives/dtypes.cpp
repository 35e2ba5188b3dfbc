// Conversion and promotion.
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

int kind_of(DType dtype) { return is_complex(dtype) ? 3 : is_float(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

Value require_dtype(Value x, bool is_allowed, const char* allowed) {
  if (!is_allowed) fail(ErrorKind::kRuntime, "it takes {} tensors, not {}", allowed, x.dtype());
  return x;
}

const OpFamily kFamily({
    {.name = "prim.cast",
     .signature = "Tensor x, dtype dtype",
     .infer = [](const Call& op) -> Types {
       return {{op.dtype("dtype"), op[0].shape()}};
     },
     .vjp = [](const Backward& op) -> Results { return cast(op.g, op[0].dtype()); },
     .element = [](Element& e) { return convert(e[0], compute_dtype(real_dtype(e.type.dtype))); }},
});

}  // namespace

Value cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (is_complex(x.dtype()) == is_complex(dtype)) return emit("prim.cast", {x, dtype});
  if (dtype == DType::kBool) return not_equal(x, 0);
  if (!is_complex(dtype)) return cast(real(x), dtype);
  const Value part = cast(x, real_dtype(dtype));
  return make_complex(part, zeros_like(part));
}

Value to_inexact(Value x) { return is_inexact(x.dtype()) ? x : cast(x, DType::kFloat32); }

DType promoted_dtype(Value a, Value b) {
  const DType x = a.dtype(), y = b.dtype();
  if (x == y) return x;
  if ((a.rank() == 0) != (b.rank() == 0) && kind_of(x) == kind_of(y)) return a.rank() == 0 ? y : x;
  if (a.rank() > 0 && b.rank() > 0 && !(is_float(x) && is_float(y)) && !is_complex(x) && !is_complex(y)) {
    fail(ErrorKind::kType, "{} and {} are not promoted to a common dtype; cast one of them", x, y);
  }
  return common_dtype(x, y);
}

Value require_float(Value x) { return require_dtype(x, is_float(x.dtype()), "floating-point"); }
Value require_inexact(Value x) { return require_dtype(x, is_inexact(x.dtype()), "floating-point or complex"); }
Value require_real(Value x) { return require_dtype(x, !is_complex(x.dtype()), "real"); }

Value require_numeric(Value x) {
  if (x.dtype() == DType::kBool) fail(ErrorKind::kRuntime, "it is not defined on bool; cast first");
  return x;
}

}  // namespace piragua
