#include "ir/op_info.h"

#include <algorithm>
#include <array>

#include "ir/scanner.h"

namespace piragua {

int OpInfo::find(std::string_view parameter) const {
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].name == parameter) return static_cast<int>(i);
  }
  return -1;
}

std::vector<Parameter> parse_signature(std::string_view signature) {
  static constexpr std::array<std::string_view, 11> kKinds = {"Tensor", "Tensor[]", "bool",  "int",    "float", "str",
                                                              "dtype",  "ints",     "sizes", "scalar", "bytes"};
  std::vector<Parameter> parameters;
  Scanner scanner(signature);
  while (!scanner.at_end()) {
    if (!parameters.empty()) scanner.expect(",");
    Parameter& parameter = parameters.emplace_back();
    const auto* kind = std::find(kKinds.begin(), kKinds.end(), scanner.word());
    if (kind == kKinds.end()) scanner.reject("expected a kind of parameter");
    parameter.kind =
        scanner.accept("[]") ? Parameter::Kind::kTensors : static_cast<Parameter::Kind>(kind - kKinds.begin());
    parameter.updated = scanner.accept("!");
    parameter.name = scanner.word();
    parameter.has_default = scanner.accept("=");
    if (parameter.has_default) parameter.default_value = scanner.literal();
  }
  return parameters;
}

}  // namespace piragua
