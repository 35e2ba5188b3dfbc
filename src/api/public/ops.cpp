// The one entry through which C++ users reach every op, driven by the op's signature.
#include <algorithm>

#include "api/eager.h"
#include "api/public/state.h"

namespace piragua::v1 {
namespace {

using Kind = Parameter::Kind;

/// Paddle's rule for a number beside a tensor.
piragua::DType dtype_beside(const Scalar& number, std::optional<piragua::DType> tensor) {
  if (is_float(number.dtype())) return tensor && is_inexact(*tensor) ? *tensor : piragua::DType::kFloat32;
  return !tensor || *tensor == piragua::DType::kBool ? number.dtype() : *tensor;
}

Scalar number_in(const Operand& operand) {
  if (const bool* flag = std::get_if<bool>(&operand.value)) return *flag;
  if (const double* real = std::get_if<double>(&operand.value)) return *real;
  return std::get<std::int64_t>(operand.value);
}

bool is_public(const OpDef& op) {
  return !op.name.starts_with("prim.") && !op.has(kStructural | kOnArrays | kInput | kScopeWrite);
}

/// A call's arguments, checked against the op's signature and split into attributes and operands.
class CheckedCall {
 public:
  CheckedCall(const OpDef& op, const Arguments& arguments, ProgramPointer owner) : op_(op), owner_(std::move(owner)) {
    if (arguments.size() > op.parameters.size()) {
      fail(ErrorKind::kType, "{}({}) was given {} arguments", op.name, op.rules.signature, arguments.size());
    }
    for (std::size_t i = 0; i < op.parameters.size(); ++i) {
      const Parameter& parameter = op.parameters[i];
      const bool is_given = i < arguments.size() && arguments[i].value.index() != 0;
      if (!is_given && !parameter.has_default) reject(parameter, "given");
      attributes_.push_back(is_given ? read(parameter, arguments[i]) : parameter.default_value);
    }
  }

  Tensors run() {
    Tensors operands, results;
    for (const Slot& slot : slots_) {
      const Tensor* tensor = std::get_if<Tensor>(&slot.operand.value);
      if (tensor && owner_ && slot.parameter->updated && !Tensor::State::of(*tensor).owner) {
        reject(*slot.parameter, "a tensor of the program that updates it");
      }
      operands.push_back(tensor ? *tensor : tensor_for(slot));
    }
    if (owner_) {
      Call call;
      call.def = &op_;
      call.attributes = attributes_;
      for (const Tensor& operand : operands) call.operands.push_back(value_in(owner_, operand));
      for (const Value result : owner_->program->emit(std::move(call), {})) results.push_back(wrap(owner_, result));
    } else {
      piragua::Tensors inputs, outputs;
      for (const Tensor& operand : operands) inputs.push_back(eager(operand));
      run_op(op_, inputs, attributes_, outputs);
      for (piragua::Tensor& output : outputs) results.push_back(wrap(std::move(output)));
    }
    for (std::size_t i = 0, plain = results.size(); plain == 0 && i < slots_.size(); ++i) {
      if (slots_[i].parameter->updated) results.push_back(operands[i]);
    }
    return results;
  }

 private:
  struct Slot {
    const Parameter* parameter;
    Operand operand;
  };

  [[noreturn]] void reject(const Parameter& parameter, const char* expected) const {
    fail(ErrorKind::kType, "{}({}): '{}' must be {}", op_.name, op_.rules.signature, parameter.name, expected);
  }

  Tensor tensor_for(const Slot& slot) const {
    const Scalar number = number_in(slot.operand);
    const bool is_size = slot.parameter->kind == Kind::kSizes;
    return wrap(make_tensor(Array::of(number, is_size ? piragua::DType::kInt64 : dtype_beside(number, last_dtype_))));
  }

  Attribute as_operands(const Parameter& parameter, const std::vector<Operand>& list) {
    const OperandRange range{static_cast<int>(slots_.size()), static_cast<int>(list.size())};
    for (const Operand& operand : list) {
      if (const Tensor* tensor = std::get_if<Tensor>(&operand.value)) {
        if (!tensor->defined()) reject(parameter, "a tensor that is defined");
        if (!owner_) owner_ = Tensor::State::of(*tensor).owner;
        if (parameter.is_tensor()) last_dtype_ = internal(tensor->dtype());
      } else if (parameter.updated) {
        reject(parameter, "a tensor");
      }
      slots_.push_back({&parameter, operand});
    }
    return range;
  }

  Attribute as_sizes(const Parameter& parameter, const std::vector<Operand>& list) {
    constexpr std::size_t kMostEntries = 1 << 16;
    piragua::Shape sizes;
    bool has_value = false;
    for (const Operand& operand : list) {
      if (const auto* size = std::get_if<std::int64_t>(&operand.value)) {
        sizes.emplace_back(*size);
        continue;
      }
      const Tensor* tensor = std::get_if<Tensor>(&operand.value);
      if (!tensor || !is_integer(internal(tensor->dtype()))) reject(parameter, "made of integers");
      if (Tensor::State::of(*tensor).owner) {
        has_value = true;
        continue;
      }
      if (tensor->numel() > kMostEntries) reject(parameter, "at most 65536 integers");
      for (const std::int64_t size : tensor->to_vector<std::int64_t>()) sizes.emplace_back(size);
    }
    if (sizes.size() > kMostEntries) reject(parameter, "at most 65536 integers");
    if (!has_value) return sizes;
    if (!parameter.is_run_time()) reject(parameter, "known when the program is built");
    return as_operands(parameter, list);
  }

  Attribute read(const Parameter& parameter, const Argument& argument) {
    const auto* single = std::get_if<Operand>(&argument.value);
    const auto* list = std::get_if<std::vector<Operand>>(&argument.value);
    const auto* text = std::get_if<std::string>(&argument.value);
    const bool is_number = single && !std::holds_alternative<Tensor>(single->value);
    switch (parameter.kind) {
      case Kind::kScalar:
        if (is_number) return number_in(*single);
        [[fallthrough]];
      case Kind::kTensor:
        if (!single) reject(parameter, "one tensor or number");
        return as_operands(parameter, {*single});
      case Kind::kTensors:
        if (!list) reject(parameter, "a list of tensors");
        return as_operands(parameter, *list);
      case Kind::kBool:
        if (!is_number || std::holds_alternative<double>(single->value)) reject(parameter, "true or false");
        return Scalar(number_in(*single).truth());
      case Kind::kInt:
        if (!is_number || std::holds_alternative<double>(single->value)) reject(parameter, "an integer");
        return Scalar(number_in(*single).integer());
      case Kind::kFloat:
        if (!is_number) reject(parameter, "a number");
        return number_in(*single);
      case Kind::kDType:
        if (!std::holds_alternative<DType>(argument.value)) reject(parameter, "a DType");
        return internal(std::get<DType>(argument.value));
      case Kind::kInts:
      case Kind::kSizes:
        if (!single && !list) reject(parameter, "made of integers");
        return single ? as_sizes(parameter, {*single}) : as_sizes(parameter, *list);
      case Kind::kString:
        if (!text) reject(parameter, "a string");
        return *text;
      case Kind::kBytes:
        if (!text) reject(parameter, "a string of bytes");
        return Bytes{std::make_shared<const std::string>(*text)};
    }
    return {};
  }

  const OpDef& op_;
  ProgramPointer owner_;
  Attributes attributes_;
  std::vector<Slot> slots_;
  std::optional<piragua::DType> last_dtype_;
};

Tensor first_of(const Tensors& results) { return results.empty() ? Tensor() : results[0]; }

}  // namespace

Tensors apply_op(const std::string& name, const Arguments& arguments, ProgramPointer owner) {
  return guarded([&] {
    const OpDef* def = find_op(name);
    if (!def || !is_public(*def)) fail(ErrorKind::kKey, "there is no op '{}'; op_signatures() lists them", name);
    return CheckedCall(*def, arguments, std::move(owner)).run();
  });
}

Tensor op(const std::string& name, const Arguments& arguments) { return first_of(apply_op(name, arguments, nullptr)); }

Tensor Program::op(const std::string& name, const Arguments& arguments) {
  return first_of(apply_op(name, arguments, state_));
}

Tensors op_results(const std::string& name, const Arguments& arguments) { return apply_op(name, arguments, nullptr); }

std::map<std::string, std::string> op_signatures() {
  std::map<std::string, std::string> signatures;
  for (const OpDef* def : all_ops()) {
    if (is_public(*def)) signatures[def->name] = def->rules.signature;
  }
  return signatures;
}

}  // namespace piragua::v1
