// What the command line shows of a saved model: its ops, their sizes for given feeds, and the kernels made of them.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "exec/predictor.h"
#include "ir/clone.h"
#include "ir/text.h"
#include "ops/builder.h"
#include "passes/provenance.h"
#include "python/objects.h"

namespace piragua::python {
namespace {

Values defined_values(const Operation& op) {
  Values defined = op.results();
  for (const Region& region : op.regions()) {
    for (const Value argument : region->arguments()) defined.push_back(argument);
  }
  return defined;
}

/// A loop's body is shown with the sizes of its first trip, and its results have them too if that trip keeps them.
void enter_loop(const Operation& loop) {
  for (const Value argument : loop.body().arguments()) {
    if (argument.type().is_container()) continue;
    argument.data()->type.shape = loop.operand(argument.position() + 1).shape();
  }
}

void leave_loop(const Operation& loop) {
  for (const Value argument : loop.body().arguments()) {
    const bool is_kept = loop.body().yielded().at(argument.position() + 1).shape() == argument.shape();
    if (is_kept) loop.result(argument.position()).data()->type.shape = argument.shape();
  }
}

/// Runs the type rules again with the feeds' sizes. Sizes that depend on data stay unknown.
void fill_in_sizes(Program& program, const Feeds& feeds) {
  Symbols symbols(/*is_declaration=*/true);
  std::map<int, Size> fed_sizes;
  const auto reserve = [&](const Atom& atom) { symbols.reserve(atom.id + 1); };
  const std::vector<Operation*> operations = all_operations(program.block());
  for (const Operation* op : operations) {
    for (const Value value : defined_values(*op)) {
      const auto fed = op->has(kInput) ? feeds.find(value.marks().name) : feeds.end();
      for (int axis = 0; axis < value.rank(); ++axis) {
        value.dim(axis).for_each_variable(reserve);
        const Atom* symbol = value.dim(axis).as_atom();
        if (symbol && fed != feeds.end() && axis < fed->second.rank()) fed_sizes[symbol->id] = fed->second.shape[axis];
      }
      if (fed != feeds.end()) value.data()->type.shape = to_shape(fed->second.shape);
      for (const Size& size : value.type().contents.value_or(Shape())) size.for_each_variable(reserve);
    }
  }
  const Builder builder(program.block(), symbols, Builder::Inlining::kNone);
  std::vector<const Operation*> loops;
  for (const Operation* op : operations) {
    Types types;
    try {
      if (!op->has(kStructural | kOnArrays)) types = infer_types(Call(*op));
    } catch (const Error&) {
      // A branch that these sizes rule out keeps its declared types.
    }
    const Values defined = defined_values(*op);
    for (std::size_t i = 0; i < defined.size(); ++i) {
      Type& type = defined[i].data()->type;
      for (Size& size : type.shape) size = substitute_symbols(size, fed_sizes);
      // A value that is updated later was declared without contents.
      if (types.size() == defined.size()) type = type.contents ? types[i] : types[i].without_contents();
    }
    if (op->has(kLoop)) enter_loop(*loops.emplace_back(op));
    if (!loops.empty() && op == loops.back()->body().back()) {
      leave_loop(*loops.back());
      loops.pop_back();
    }
  }
}

class Inspection {
 public:
  explicit Inspection(const saved::Model& model) : predictor_(recorded_predictor(model, notes_)) {}

  const Predictor& predictor() const { return predictor_; }

  void run(const nb::dict& tensors) {
    const Feeds feeds = to_feeds(tensors);
    const Provenance::Recording recording(notes_);
    const nb::gil_scoped_release unlocked;
    predictor_.run(feeds);
  }

  nb::dict stages(const nb::dict& tensors) {
    const Provenance::Recording recording(notes_);
    nb::dict texts;
    predictor_.show_stages(to_feeds(tensors), [&](std::string_view stage, const std::string& text) {
      texts[std::string(stage).c_str()] = text;
    });
    return texts;
  }

  nb::list kernels() const {
    nb::list rows;
    for (const auto& [heading, main_op, ops] : notes_.kernels) rows.append(nb::make_tuple(heading, main_op, ops));
    return rows;
  }

  nb::tuple graph(const nb::dict& tensors) const {
    ValueMap twins;
    Program program = clone_program(predictor_.program(), twins);
    fill_in_sizes(program, to_feeds(tensors));
    Values fetches = notes_.fetches;
    for (Value& fetch : fetches) fetch = twins.at(fetch);
    return nb::make_tuple(describe_block(program.block()), describe_values(fetches));
  }

 private:
  static Predictor recorded_predictor(const saved::Model& model, Provenance& notes) {
    const Provenance::Recording recording(notes);
    return Predictor(model);
  }

  static nb::list describe_values(const Values& values) {
    nb::list rows;
    for (const Value value : values) {
      Ints sizes;
      for (const Size& size : value.shape()) sizes.push_back(size.is_constant() ? size.constant() : -1);
      const auto identity = reinterpret_cast<std::uintptr_t>(value.data());
      rows.append(nb::make_tuple(identity, value.marks().name, value.dtype(), sizes, value.marks().persistable));
    }
    return rows;
  }

  static nb::tuple describe_block(const Block& block) {
    nb::list rows;
    for (const Operation* op : block.operations()) {
      nb::list regions;
      for (const Region& region : op->regions()) regions.append(describe_block(*region));
      rows.append(nb::make_tuple(op->location.line(), op->name(), describe_values(op->operands()),
                                 describe_values(op->results()), op->updated_operands(), regions));
    }
    return nb::make_tuple(describe_values(block.arguments()), rows);
  }

  Provenance notes_;
  Predictor predictor_;
};

}  // namespace

void bind_inspection(nb::module_& module) {
  nb::class_<Inspection>(module, "Inspection")
      .def(nb::init<const saved::Model&>())
      .def_static("without_weights",
                  [](const nb::bytes& program) {
                    return Inspection({saved::read_graph_file(std::string_view(program.c_str(), program.size()))});
                  })
      .def_prop_ro("predictor", &Inspection::predictor)
      .def("op_counts", [](const Inspection& self) { return self.predictor().op_counts(); })
      .def("text", [](const Inspection& self) { return to_text(self.predictor().program().block()); })
      .def("run", &Inspection::run)
      .def("stages", &Inspection::stages)
      .def("kernels", &Inspection::kernels)
      .def("graph", &Inspection::graph);
}

}  // namespace piragua::python
