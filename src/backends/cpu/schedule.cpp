#include "backends/cpu/schedule.h"

#include <algorithm>

namespace piragua::cpu {

DerivedSymbols::DerivedSymbols(const Kernel& kernel) {
  const std::function<void(const Atom&)> note = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kSymbol) first_ = std::max(first_, atom.id + 1);
  };
  for (const Size& extent : kernel.extents) extent.for_each_variable(note);
  for (const Node& node : kernel.nodes) node.index.for_each_variable(note);
  for (const Store& store : kernel.stores) store.address.for_each_variable(note);
}

Size DerivedSymbols::add(const Size& value) {
  if (value.is_constant() || (value.as_atom() && value.as_atom()->is_variable())) return value;
  values_.push_back(value);
  return Size::symbol(first_ + static_cast<int>(values_.size()));
}

void DerivedSymbols::append_to(Ints& symbols, int threads) const {
  symbols.resize(first_);
  symbols.push_back(threads);
  for (const Size& value : values_) symbols.push_back(value.evaluate(symbols));
}

}  // namespace piragua::cpu
