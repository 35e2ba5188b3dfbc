#include "ir/clone.h"

namespace piragua {
namespace {

void pair_up(Value original, Value twin, ValueMap& map) {
  twin.marks() = original.marks();
  map[original] = twin;
}

void clone_block(const Block& source, Block& target, ValueMap& map) {
  for (const Value argument : source.arguments()) pair_up(argument, target.add_argument(argument.type()), map);
  for (const Operation* op : source.operations()) clone_operation(*op, target, map);
}

}  // namespace

Operation& clone_operation(const Operation& op, Block& block, ValueMap& map, Operation* before) {
  Values operands = op.operands();
  for (Value& operand : operands) {
    if (const auto found = map.find(operand); found != map.end()) operand = found->second;
  }
  Operation& copy =
      block.insert(std::make_unique<Operation>(op.info(), operands, op.attributes(), types_of(op.results())), before);
  copy.location = op.location;
  copy.role = op.role;
  copy.origin = op.origin;
  for (const Region& region : op.regions()) {
    copy.add_region(std::make_unique<Block>(&block));
    clone_block(*region, *copy.regions().back(), map);
  }
  for (int i = 0; i < op.result_count(); ++i) pair_up(op.result(i), copy.result(i), map);
  return copy;
}

Program clone_program(const Program& program, ValueMap& map) {
  Program copy;
  clone_block(program.block(), copy.block(), map);
  return copy;
}

}  // namespace piragua
