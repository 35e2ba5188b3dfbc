#pragma once

#include <string_view>

namespace piragua {

/// Gives `bytes` to the reader "pir_json", "pdmodel", "pdiparams" or "ir_text", and uses the result as a loader would.
/// Returns whether they were accepted. The one way to refuse them is an `Error`; all else that is thrown passes
/// through.
bool read_any_bytes(std::string_view reader, std::string_view bytes);

}  // namespace piragua
