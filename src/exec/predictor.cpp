#include "exec/predictor.h"

#include <algorithm>
#include <optional>

#include "exec/changed_inputs.h"
#include "formats/translation.h"
#include "ops/builder.h"
#include "passes/provenance.h"

namespace piragua {

struct Predictor::Shared {
  Program program;
  std::unique_ptr<PreparedProgram> prepared;
  std::vector<Port> inputs, outputs;
  std::map<std::string, std::int64_t> op_counts;
  /// The saved tensors that a run changes.
  std::vector<std::string> state;
};

namespace {

void count_ops(const saved::Block& block, std::map<std::string, std::int64_t>& counts) {
  for (const saved::Operation& op : block.operations) {
    ++counts[op.name];
    for (const saved::Block& region : op.regions) count_ops(region, counts);
  }
}

std::vector<Predictor::Port> describe_ports(const std::vector<saved::Interface::Port>& ports) {
  std::vector<Predictor::Port> described;
  described.reserve(ports.size());
  for (const auto& [name, value] : ports) {
    described.push_back({name, value.dtype()});
    std::vector<std::int64_t>& dims = described.back().dims;
    if (value.type().is_array()) dims.push_back(-1);
    for (const Size& size : value.shape()) dims.push_back(size.is_constant() ? size.constant() : -1);
  }
  return described;
}

/// An op that only seems to update a weight gets a copy, which compiles to nothing. So no run writes what clones share.
void shield_weights(Program& program, Symbols& symbols) {
  for (Operation* op : all_operations(program.block())) {
    if (!leaves_operands_alone(*op)) continue;
    const Builder before(*op->block(), symbols, Builder::Inlining::kNone, op);
    for (const int position : op->updated_operands())
      op->set_operand(position, emit("assign", {op->operand(position)}));
  }
}

Array stacked(const Container& elements, const Predictor::Port& port) {
  Dims shape;
  shape.push_back(elements.length());
  const Array* first = elements.find(0);
  if (first) {
    for (const std::int64_t size : first->shape) shape.push_back(size);
  }
  Array whole = Array::empty(port.dtype, shape);
  for (std::int64_t index = 0; index < elements.length(); ++index) {
    const Array* element = elements.find(index);
    require(first && element && element->shape == first->shape,
            "the output '{}' is a tensor array whose elements are missing or differ in shape", port.name);
    Array row = whole;
    row.offset = index * element->numel();
    row.shape = element->shape;
    row.strides = Dims({whole.strides.begin() + 1, whole.strides.end()});
    row.copy_from(*element);
  }
  return whole;
}

}  // namespace

Predictor Predictor::load(const std::filesystem::path& path, ExecutionMode mode, Device* device) {
  return load(saved::find_model(path), mode, device);
}

Predictor Predictor::load(const saved::ModelPaths& paths, ExecutionMode mode, Device* device) {
  saved::Model model = saved::read_model(paths);
  try {
    return Predictor(std::move(model), mode, device);
  } catch (Error& error) {
    error.add_note(fmt::format("in the model {}", paths.program.string()));
    throw;
  }
}

Predictor::Predictor(saved::Model model, ExecutionMode mode, Device* device) : shared_(std::make_shared<Shared>()) {
  Symbols symbols(/*is_declaration=*/true);
  const saved::Interface interface = saved::import_graph(model.graph, shared_->program, symbols);
  shield_weights(shared_->program, symbols);
  shared_->inputs = describe_ports(interface.inputs);
  shared_->outputs = describe_ports(interface.outputs);
  count_ops(model.graph.block, shared_->op_counts);
  for (const Value input : changed_inputs(shared_->program)) {
    if (input.marks().persistable) shared_->state.push_back(input.marks().name);
  }
  Values fetches;
  fetches.reserve(interface.outputs.size());
  for (const saved::Interface::Port& output : interface.outputs) fetches.push_back(output.value);
  note_program(shared_->program, fetches);
  shared_->prepared = std::make_unique<PreparedProgram>(shared_->program, fetches, mode, device);
  for (auto& [name, contents] : model.parameters) scope_.set(name, std::exchange(contents, {}).on(device));
  own_state();
}

void Predictor::own_state() {
  for (const std::string& name : shared_->state) {
    if (const std::optional<Array> contents = scope_.find(name)) scope_.set(name, contents->copy());
  }
}

Predictor Predictor::clone() const {
  Predictor twin(*this);
  twin.own_state();
  return twin;
}

const std::vector<Predictor::Port>& Predictor::inputs() const { return shared_->inputs; }
const std::vector<Predictor::Port>& Predictor::outputs() const { return shared_->outputs; }
const std::map<std::string, std::int64_t>& Predictor::op_counts() const { return shared_->op_counts; }
const Program& Predictor::program() const { return shared_->program; }

void Predictor::check_feeds(const Feeds& feeds) const {
  for (const auto& feed : feeds) {
    if (std::ranges::find(inputs(), feed.first, &Port::name) != inputs().end()) continue;
    std::string names;
    for (const Port& input : inputs()) names += fmt::format("{}'{}'", names.empty() ? "" : ", ", input.name);
    fail(ErrorKind::kValue, "the model has no input named '{}'; it takes [{}]", feed.first, names);
  }
  for (const Port& input : inputs()) {
    const auto fed = feeds.find(input.name);
    require(fed != feeds.end(), "the model's input '{}' was given no data", input.name);
    // Any width of integer serves as an index.
    const DType given = fed->second.dtype;
    require(given == input.dtype || (is_integer(given) && is_integer(input.dtype)),
            "the model's input '{}' is {}, but was given {}; convert it first", input.name, input.dtype, given);
  }
}

std::vector<Array> Predictor::run(const Feeds& feeds) {
  check_feeds(feeds);
  Function::Results results = shared_->prepared->run(feeds, scope_);
  for (std::size_t i = 0; i < results.tensors.size(); ++i) {
    if (!results.tensors[i].buffer) results.tensors[i] = stacked(results.containers[i], outputs()[i]);
    if (results.tensors[i].device()) results.tensors[i] = results.tensors[i].on_host();
  }
  return std::move(results.tensors);
}

void Predictor::show_stages(const Feeds& feeds, const StageObserver& observe) const {
  check_feeds(feeds);
  shared_->prepared->show_stages(feeds, scope_, observe);
}

}  // namespace piragua
