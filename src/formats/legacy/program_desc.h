#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/graph.h"

/// A ProgramDesc as its file holds it: ops that read and write variables by name.
namespace piragua::saved::legacy {

using Names = std::vector<std::string>;
using Integers = std::vector<std::int64_t>;

/// An op's attribute. One number is a list of one, and a bool or a block's index is an integer.
struct Setting {
  Integers integers;
  std::vector<double> reals;
  std::string text;
  /// The variables that give the value at run time.
  Names variables;
};

struct OpDesc {
  std::string type;
  /// The variables in each slot. Empty slots are left out.
  std::map<std::string, Names, std::less<>> inputs, outputs;
  std::map<std::string, Setting, std::less<>> settings;
};

struct VarDesc {
  std::string name;
  /// `kNone` for anything but a tensor or an array of tensors, in a dtype that we have.
  Type type;
  bool persistable = false, stop_gradient = false;
};

struct BlockDesc {
  std::vector<VarDesc> variables;
  std::vector<OpDesc> ops;
};

/// There is at least one block.
std::vector<BlockDesc> parse_program_desc(std::string_view bytes);

DType dtype_of_code(std::int64_t code);

}  // namespace piragua::saved::legacy
