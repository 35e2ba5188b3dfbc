// Cutting a part out of a program, putting one program into another, and what a program gives and changes.
#include "exec/changed_inputs.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

/// What a forward program computes and does not use. Nothing if it trains or initialises.
nb::list final_values(nb::handle object) {
  nb::list values;
  for (const Operation* op : program_of(object).program().block().operations()) {
    if (op->role != Role::kForward || op->has(kScopeWrite)) return {};
    const bool gives_own = op->result_count() > std::ssize(op->updated_operands()) && !op->has(kInput);
    if (gives_own && op->is_unused() && !op->result().type().is_container()) values.append(wrap(object, op->result()));
  }
  return values;
}

}  // namespace

void bind_program_parts(nb::module_& module) {
  module.def("extract", [](const PyProgram& whole, const nb::sequence& inputs, const nb::sequence& outputs,
                           bool keeps_forward) {
    const StaticProgram& program = *whole.program;
    return PyProgram{program.extract(values_in(program, inputs), values_in(program, outputs), keeps_forward)};
  });
  module.def("splice",
             [](nb::handle target, const PyProgram& source, const nb::sequence& pairs, const nb::sequence& outputs) {
               ValueMap bound;
               for (const nb::handle pair : pairs) {
                 bound[value_in(*source.program, pair[0])] = nb::cast<const PyValue&>(pair[1]).value;
               }
               const Values wanted = values_in(*source.program, outputs);
               return wrap_all(target, program_of(target).splice(*source.program, std::move(bound), wanted));
             });
  module.def("changed_inputs",
             [](nb::handle program) { return wrap_all(program, changed_inputs(program_of(program).program())); });
  module.def("final_values", final_values);
}

}  // namespace piragua::python
