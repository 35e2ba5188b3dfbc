// Between complex numbers and their parts.
#include "ops/primitives/rules.h"

namespace piragua {
namespace {

const OpFamily kFamily({
    {.name = "prim.complex",
     .signature = "Tensor real, Tensor imag",
     .infer = [](const Call& op) -> Types {
       return {{complex_dtype(op[0].dtype()), op[0].shape()}};
     },
     .vjp = [](const Backward& op) -> Results {
       return {real(op.g), imag(op.g)};
     },
     .element = [](Element& e) { return e[e.part]; }},
    {.name = "real",
     .signature = "Tensor x",
     .infer = part_type,
     .vjp = [](const Backward& op) -> Results { return cast(op.g, op[0].dtype()); },
     .element = same_element},
    {.name = "imag",
     .signature = "Tensor x",
     .infer = part_type,
     .vjp = [](const Backward& op) -> Results {
       return is_complex(op[0].dtype()) ? make_complex(zeros_like(op.g), op.g) : zeros_like(op.g);
     },
     .element =
         [](Element& e) { return is_complex(e.op[0].dtype()) ? e.part_at(0, e.index, {}, 1) : constant_part(e, 0); }},
    {.name = "conj",
     .signature = "Tensor x",
     .infer = same_type,
     .vjp = [](const Backward& op) -> Results { return conj(op.g); },
     .element = [](Element& e) { return e.part == 0 ? e[0] : -e[0]; }},
});

}  // namespace

Value make_complex(Value real, Value imag) {
  const DType part = real_dtype(complex_dtype(common_dtype(real.dtype(), imag.dtype())));
  const Shape shape = broadcast_shapes(real.shape(), imag.shape());
  return emit("prim.complex", {broadcast_to(cast(real, part), shape), broadcast_to(cast(imag, part), shape)});
}

Value real(Value x) { return is_complex(x.dtype()) ? emit("real", {x}) : x; }
Value imag(Value x) { return is_complex(x.dtype()) ? emit("imag", {x}) : zeros_like(x); }
Value conj(Value x) { return is_complex(x.dtype()) ? emit("conj", {x}) : x; }

}  // namespace piragua
