#pragma once

#include <functional>
#include <string>

#include "ops/symbols.h"
#include "passes/lower.h"

namespace piragua {

/// Is told the text of the program after each stage.
using StageObserver = std::function<void(std::string_view stage, const std::string& text)>;

/// Every stage after `specialise`. Bands suit only the caches of a CPU.
HostProgram run_pipeline(Program specialised, Symbols& symbols, const std::vector<InputLayout>& inputs,
                         const std::vector<ResultPolicy>& results, bool fuses, const StageObserver& observe,
                         bool makes_bands = true);

}  // namespace piragua
