#include "ops/op_def.h"

#include <map>

#include "ops/builder.h"
#include "ops/vocabulary.h"

namespace piragua {
namespace {

std::map<std::string, OpDef, std::less<>>& registry() {
  static auto* const ops = new std::map<std::string, OpDef, std::less<>>;
  return *ops;
}

OpDef& add_op(const std::string& name, const OpRecord& record) {
  const auto [entry, is_new] =
      registry().try_emplace(name, OpDef{{name, record.traits, parse_signature(record.signature)}, record});
  if (!is_new) throw InternalError(fmt::format("{} is registered twice", name));
  return entry->second;
}

Results decompose_in_place(const Call& op) {
  Call pure = op;
  pure.def = &op_named(std::string_view(op.def->name).substr(0, op.def->name.size() - 1));
  const Value result = Builder::current().emit(std::move(pure)).at(0);
  require_same_shape(result.shape(), op[0].shape(), "the result must have the shape of the tensor that it overwrites");
  // Integers that become fractions change dtype, as in Paddle, instead of being truncated.
  const bool keeps_dtype = is_inexact(op[0].dtype()) || !is_inexact(result.dtype());
  return cast(reshape(result, op[0].shape()), keeps_dtype ? op[0].dtype() : result.dtype());
}

}  // namespace

OpFamily::OpFamily(std::initializer_list<OpRecord> records, std::initializer_list<std::string_view> in_place) {
  for (const OpRecord& record : records) add_op(std::string(record.name), record);
  for (const std::string_view name : in_place) {
    const OpDef& pure = op_named(name);
    const OpRecord record{.signature = pure.rules.signature,
                          .traits = pure.traits & (kKeepsHalves | kRandom),
                          .decompose = decompose_in_place};
    add_op(pure.name + '_', record).parameters[0].updated = true;
  }
}

const OpDef* find_op(std::string_view name) {
  const auto found = registry().find(name);
  return found != registry().end() ? &found->second : nullptr;
}

const OpDef& op_named(std::string_view name) {
  const OpDef* def = find_op(name);
  if (!def) throw InternalError(fmt::format("there is no op '{}'", name));
  return *def;
}

std::vector<const OpDef*> all_ops() {
  std::vector<const OpDef*> defs;
  for (const auto& [name, def] : registry()) defs.push_back(&def);
  return defs;
}

}  // namespace piragua
