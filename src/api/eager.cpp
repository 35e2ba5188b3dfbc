#include "api/eager.h"

#include <array>
#include <bit>

#include "api/tape.h"
#include "base/fork_safe_mutex.h"
#include "ops/builder.h"
#include "ops/vocabulary.h"
#include "runtime/random.h"

namespace piragua {
namespace {

constexpr std::size_t kMostFunctions = 4096;

/// 0, 1, negative and "unbounded" entries choose between an op's behaviours, so they are compiled in.
bool is_passed_as_size(const Size& size) { return size.constant() > 1 && size.constant() < (std::int64_t{1} << 40); }

bool is_passed_as_tensor(const Parameter& parameter, const Attribute& attribute) {
  return parameter.kind == Parameter::Kind::kScalar && std::holds_alternative<Scalar>(attribute);
}

bool is_drawn(const OpDef& op, const Parameter& parameter, const Attribute& attribute) {
  return op.has(kRandom) && attribute.index() == 0 && parameter.name == "state";
}

void append_text(Ints& key, const std::string& text) {
  key.push_back(static_cast<std::int64_t>(text.size()));
  key.insert(key.end(), text.begin(), text.end());
}

/// Puts what is compiled in into `key`, and what is passed at run time after the operands.
void split_attributes(const OpDef& op, std::span<const Attribute> attributes, Ints& key, Tensors& extra) {
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    const Attribute& attribute = attributes[i];
    key.push_back(static_cast<std::int64_t>(attribute.index()));
    if (const auto* range = std::get_if<OperandRange>(&attribute)) {
      key.back() += std::int64_t{range->count} << 8;
    } else if (const auto* number = std::get_if<Scalar>(&attribute)) {
      if (is_passed_as_tensor(parameter, attribute)) {
        extra.push_back(make_tensor(Array::of(*number, number->dtype())));
      } else {
        key.insert(key.end(), {number->integer(), std::bit_cast<std::int64_t>(number->real()),
                               std::bit_cast<std::int64_t>(number->imag()), static_cast<int>(number->dtype())});
      }
    } else if (const auto* sizes = std::get_if<Shape>(&attribute)) {
      key.push_back(static_cast<std::int64_t>(sizes->size()));
      for (const Size& size : *sizes) {
        const bool is_passed = parameter.is_run_time() && is_passed_as_size(size);
        key.push_back(is_passed ? 2 : size.constant());
        if (is_passed) extra.push_back(make_tensor(Array::of(size.constant(), DType::kInt64)));
      }
    } else if (const auto* dtype = std::get_if<DType>(&attribute)) {
      key.push_back(static_cast<int>(*dtype));
    } else if (const auto* text = std::get_if<std::string>(&attribute)) {
      append_text(key, *text);
    } else if (const auto* bytes = std::get_if<Bytes>(&attribute)) {
      append_text(key, *bytes->data);
    } else if (is_drawn(op, parameter, attribute)) {
      extra.push_back(make_tensor(Array::of(draw_random_key(), DType::kInt64)));
    }
  }
}

/// The one-op program. Its arguments have this call's types, which tells how many results the op has.
std::shared_ptr<EagerFunction> make_function(const OpDef& op, std::span<const Tensor> inputs, std::size_t operand_count,
                                             std::span<const Attribute> attributes) {
  if (op.has(kStructural)) fail(ErrorKind::kRuntime, "{} only exists in static programs", op.name);
  Program program;
  Symbols symbols;
  Builder builder(program.block(), symbols, Builder::Inlining::kNone);
  Function::Options options;
  Values arguments;
  for (const Tensor& input : inputs) {
    arguments.push_back(program.block().add_argument({input->array.dtype, to_shape(input->array.shape)}));
  }
  options.is_size.resize(inputs.size());

  Call call;
  call.def = &op;
  call.attributes.assign(attributes.begin(), attributes.end());
  call.operands.assign(arguments.begin(), arguments.begin() + static_cast<std::ptrdiff_t>(operand_count));
  std::size_t next = operand_count;
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    if (is_passed_as_tensor(parameter, attributes[i]) || is_drawn(op, parameter, attributes[i])) {
      call.set(parameter.name, {arguments[next++]});
    }
    const auto* sizes = std::get_if<Shape>(&attributes[i]);
    if (!sizes || !parameter.is_run_time()) continue;
    Values entries;
    for (const Size& size : *sizes) {
      if (is_passed_as_size(size)) {
        options.is_size[next] = true;
        arguments[next].data()->type.contents = Shape{size};
      }
      entries.push_back(is_passed_as_size(size) ? arguments[next++] : constant(size.constant(), DType::kInt64));
    }
    call.set(parameter.name, entries);
  }

  const Values results = builder.emit(call);
  const Operation& operation = *program.block().back();
  const std::vector<int> updated = operation.updated_operands();
  options.results.assign(results.size() - updated.size(),
                         {op.has(kView) ? ResultPolicy::Layout::kView : ResultPolicy::Layout::kAnyOrder});
  for (const int position : updated) {
    options.results.push_back({ResultPolicy::Layout::kAnyOrder, operation.operand(position).position()});
  }
  emit_all("yield", {results});
  return std::make_shared<EagerFunction>(op.name, std::move(program), std::move(options));
}

}  // namespace

void run_op(const OpDef& op, std::span<const Tensor> operands, std::span<const Attribute> attributes, Tensors& results,
            Device* target) {
  static auto* const functions = new std::unordered_map<Ints, std::shared_ptr<EagerFunction>, WordsHash>;
  static auto* const key = new Ints;
  Tensors extended;
  std::span<const Tensor> inputs = operands;
  std::shared_ptr<EagerFunction> function;
  {
    const std::lock_guard lock(shared_lock(SharedLock::kFunctions));
    key->assign(1, reinterpret_cast<std::intptr_t>(&op));
    split_attributes(op, attributes, *key, extended);
    if (!extended.empty()) {
      extended.insert(extended.begin(), operands.begin(), operands.end());
      inputs = extended;
    }
    // How many tensors a list has may depend on the sizes.
    for (std::size_t i = 0; op.has(kListResult) && i < operands.size(); ++i) {
      key->push_back(operands[i]->array.rank());
      key->insert(key->end(), operands[i]->array.shape.begin(), operands[i]->array.shape.end());
    }
    auto found = functions->find(*key);
    if (found == functions->end()) {
      if (functions->size() >= kMostFunctions) functions->clear();
      found = functions->emplace(*key, make_function(op, inputs, operands.size(), attributes)).first;
    }
    function = found->second;
  }
  function->call(inputs, results, target);
}

Tensor run_op(std::string_view op, const Tensors& operands) {
  const OpDef& def = op_named(op);
  Attributes attributes;
  for (int i = 0; i < static_cast<int>(def.parameters.size()); ++i) {
    attributes.push_back(i < static_cast<int>(operands.size()) ? OperandRange{i, 1} : def.parameters[i].default_value);
  }
  Tensors results;
  run_op(def, operands, attributes, results);
  return results.at(0);
}

Tensor with_dtype(const Tensor& tensor, DType dtype) {
  if (tensor->array.dtype == dtype) return tensor;
  Tensors results;
  run_op(op_named("cast"), std::array{tensor}, std::array<Attribute, 2>{OperandRange{0, 1}, dtype}, results);
  return results[0];
}

Tensor transfer(const Tensor& tensor, Device* device) {
  if (tensor->array.device() == device) return tensor;
  Tensor moved = make_tensor(tensor->array.on(device));
  if (tensor->stop_gradient || !is_grad_enabled() || !is_inexact(tensor->array.dtype)) return moved;
  // Backward takes each gradient to the place of its tensor.
  return record_custom("transfer", {tensor}, {moved},
                       [](const Tensors& cotangents, const Tensors&) { return cotangents; })[0];
}

}  // namespace piragua
