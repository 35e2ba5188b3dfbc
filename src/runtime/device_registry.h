#pragma once

namespace piragua {

/// Grows in the child of each fork. A driver's threads and handles do not survive one, so a plug-in serves only the
/// generation that loaded it.
int fork_generation();

inline constexpr const char* kForkedReason =
    "this process was forked from one that had already started the driver; start it with the 'spawn' method, or fork "
    "before any use of the device";

}  // namespace piragua
