#pragma once

#include <string>
#include <vector>

#include "passes/host_program.h"

namespace piragua {

/// The external ops that a device leaves to the host in this process so far, as pairs of the op that the user wrote and
/// the external op, in order. `counters.calls_through_host` counts the calls.
std::vector<std::pair<std::string, std::string>> ops_run_through_host();

/// For `ops_run_through_host`.
void note_run_through_host(const Step& step);

/// Every external op that computes on tensors, in order, whether or not it has a device form.
std::vector<std::string> external_ops();

}  // namespace piragua
