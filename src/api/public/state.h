#pragma once

// What the installed headers keep hidden. In `v1`, plain names are public and `piragua::NAME` is the library's own.

#include <piragua/program.h>

#include "api/static_program.h"
#include "api/tensor.h"
#include "exec/executor.h"

namespace piragua::v1 {

struct Program::State {
  std::shared_ptr<StaticProgram> program = std::make_shared<StaticProgram>();
  std::shared_ptr<Scope> scope = std::make_shared<Scope>();
  Executor executor;
};

using ProgramPointer = std::shared_ptr<Program::State>;

struct Tensor::State {
  /// Either this is set, or the other two.
  piragua::Tensor eager;
  ProgramPointer owner;
  Value value;

  /// Raises ValueError for a tensor that is not defined.
  static const State& of(const Tensor& tensor);
  static Tensor wrap(State state);
};

/// Null gives a tensor that is not defined.
Tensor wrap(piragua::Tensor eager);
Tensor wrap(const ProgramPointer& owner, Value value);
/// Raises TypeError for a program's tensor.
const piragua::Tensor& eager(const Tensor& tensor);
/// An eager tensor becomes a constant.
Value value_in(const ProgramPointer& owner, const Tensor& tensor);
piragua::Feeds arrays_of(const Feeds& feeds);

/// `op_results`, in `owner` unless that is null.
Tensors apply_op(const std::string& name, const Arguments& arguments, ProgramPointer owner);
Tensor add_parameter(const ProgramPointer& owner, const std::string& name, const Tensor& initial);
Tensors add_gradients(const ProgramPointer& owner, const Tensors& targets, const Tensors& inputs);

inline piragua::DType internal(DType dtype) {
  require(static_cast<int>(dtype) < kDTypeCount, "there is no dtype number {}", static_cast<int>(dtype));
  return static_cast<piragua::DType>(dtype);
}
inline DType published(piragua::DType dtype) { return static_cast<DType>(dtype); }

/// Every public function that can fail runs in this, so that users meet only the public error type.
template <class Body>
auto guarded(const Body& body) {
  try {
    return body();
  } catch (const piragua::Error& error) {
    throw Error(static_cast<Error::Kind>(error.kind()), error.what());
  }
}

static_assert(static_cast<int>(DType::kComplex128) == kDTypeCount - 1);
static_assert(static_cast<int>(Error::Kind::kSystem) == static_cast<int>(ErrorKind::kSystem));

}  // namespace piragua::v1
