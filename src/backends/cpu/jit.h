#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backends/cpu/schedule.h"

namespace piragua::cpu {

/// The functions that `write` writes, given `name`, as an object file. Threads may call this at once.
std::string compile_object(const CodeWriter& write, const std::string& name, const Target& target);

/// Links an object file into this process, until the handle goes. The caller holds the kernel cache's lock for both.
[[nodiscard]] std::shared_ptr<void> load_object(std::string_view object);
void* address_of(const std::string& name);

}  // namespace piragua::cpu
