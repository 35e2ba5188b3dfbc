// Clang and GCC mangle the template behind fmt::format_to differently, so Clang cannot link to it in a library that GCC
// built, as distributions' are. This file gives it a copy under Clang's name.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include <iterator>

void piragua_instantiate_format_to(std::string& text, int number) {
  fmt::format_to(std::back_inserter(text), "{}", number);
}
