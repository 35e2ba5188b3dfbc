#pragma once

#include "ir/ir.h"

namespace piragua {

/// Raises ValueError unless every use follows its definition and is in scope, use lists are exact, attributes suit
/// their parameters, and regions have the form that their op's traits promise. Type rules are checked by specialising.
void verify(const Block& block);

/// Whether a parameter may hold this attribute.
bool suits(const Parameter& parameter, const Attribute& attribute);

}  // namespace piragua
