// libFuzzer's entry, for the reader that PIRAGUA_FUZZ_READER names.
#include <cstdint>
#include <cstdlib>

#include "formats/any_bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const reader = std::getenv("PIRAGUA_FUZZ_READER");
  piragua::read_any_bytes(reader ? reader : "", {reinterpret_cast<const char*>(data), size});
  return 0;
}
