#include "base/hash.h"
#include "ir/rewrite.h"
#include "ops/builder.h"
#include "ops/vocabulary.h"
#include "passes/passes.h"

namespace piragua {
namespace {

Value simpler(const Operation& op) {
  if (op.result_count() != 1 || op.has(kSource)) return {};
  if (op.has(kIdentity)) return op.operand(0);
  const Type& type = op.result().type();
  if (type.contents) return emit("prim.sizes", {*type.contents, type.shape, type.dtype});
  return rules_of(op).simplify ? rules_of(op).simplify(Call(op)) : Value();
}

struct SameOperation {
  std::size_t operator()(const Operation* op) const {
    std::uint64_t hash = std::hash<const void*>()(&op->info());
    for (const Value operand : op->operands()) hash = hash_combine(hash, ValueHash()(operand));
    for (const Attribute& attribute : op->attributes()) {
      if (const auto* number = std::get_if<Scalar>(&attribute)) {
        hash = hash_combine(hash, std::hash<double>()(number->real()));
      }
      if (const auto* sizes = std::get_if<Shape>(&attribute)) {
        for (const Size& size : *sizes) hash = hash_combine(hash, size.hash());
      }
    }
    return hash;
  }

  bool operator()(const Operation* a, const Operation* b) const {
    return &a->info() == &b->info() && a->operands() == b->operands() && a->attributes() == b->attributes();
  }
};

using SeenOperations = std::unordered_map<const Operation*, Operation*, SameOperation, SameOperation>;

void merge_equal_operations(Block& block, SeenOperations& seen) {
  std::vector<const Operation*> added;
  for (Operation* op : block.operations()) {
    for (const Region& region : op->regions()) merge_equal_operations(*region, seen);
    if (!op->regions().empty() || op->result_count() == 0 || op->has(kEffect)) continue;
    const auto [entry, is_new] = seen.try_emplace(op, op);
    if (is_new) {
      added.push_back(op);
      continue;
    }
    for (int i = 0; i < op->result_count(); ++i) op->result(i).replace_all_uses_with(entry->second->result(i));
    block.erase(*op);
  }
  for (const Operation* op : added) seen.erase(op);
}

}  // namespace

void simplify(Program& program, Symbols& symbols) {
  prune_regions(program);
  erase_dead_operations(program.block());
  rewrite(program.block(), [&](Operation& op) {
    Builder builder(*op.block(), symbols, Builder::Inlining::kAll, &op);
    builder.stand_in_for(op);
    const Value replacement = simpler(op);
    return replacement ? Values{replacement} : Values{};
  });
  hoist_loop_invariants(program.block());
  SeenOperations seen;
  merge_equal_operations(program.block(), seen);
}

}  // namespace piragua
