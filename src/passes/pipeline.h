#pragma once

#include <functional>
#include <string>

#include "ops/symbols.h"
#include "passes/lower.h"

namespace piragua {

/// Is told the text of the program after each stage.
using StageObserver = std::function<void(std::string_view stage, const std::string& text)>;

/// Every stage after `specialise`.
HostProgram run_pipeline(Program specialised, Symbols& symbols, const std::vector<InputLayout>& inputs,
                         const std::vector<ResultPolicy>& results, bool fuses, const StageObserver& observe);

}  // namespace piragua
