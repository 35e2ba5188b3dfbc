#include "formats/legacy/program_desc.h"

#include <algorithm>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <utility>

#include "base/error.h"
#include "formats/file_limits.h"

namespace piragua::saved::legacy {
namespace {

using Message = protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

constexpr std::int64_t kMostEntries = 4'000'000;
constexpr std::size_t kMostAxes = 32;

std::optional<DType> find_dtype(std::int64_t code) {
  using enum DType;
  constexpr std::pair<int, DType> kCodes[] = {{0, kBool},    {1, kInt16},     {2, kInt32},      {3, kInt64},
                                              {4, kFloat16}, {5, kFloat32},   {6, kFloat64},    {20, kUInt8},
                                              {21, kInt8},   {22, kBFloat16}, {23, kComplex64}, {24, kComplex128}};
  for (const auto& [known, dtype] : kCodes) {
    if (known == code) return dtype;
  }
  return {};
}

/// protozero only asserts that a field has the encoding that it is read in.
Message& expecting(Message& message, Wire wire) {
  require(message.wire_type() == wire, "the legacy program is damaged: field {} has the wrong encoding", message.tag());
  return message;
}
Message inner(Message& message) { return expecting(message, Wire::length_delimited).get_message(); }
std::string text(Message& message) { return expecting(message, Wire::length_delimited).get_string(); }
std::int64_t integer(Message& message) { return expecting(message, Wire::varint).get_int64(); }

/// Names reach error messages and JSON files, which are UTF-8.
std::string name(Message& message) {
  std::string read = text(message);
  int owed = 0;
  bool is_text = true;
  for (const char letter : read) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool continues = (byte & 0xC0) == 0x80;
    is_text = is_text && continues == (owed > 0) && byte != 0 && byte != 0xC0 && byte != 0xC1 && byte < 0xF5;
    owed = continues ? owed - 1 : (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0);
  }
  require(is_text && owed == 0, "the legacy program is damaged: a name is not UTF-8 text");
  return read;
}

/// A writer may pack any repeated number.
void add_integers(Message& message, Integers& all) {
  if (message.wire_type() != Wire::length_delimited) return all.push_back(integer(message));
  for (const std::int64_t number : message.get_packed_int64()) all.push_back(number);
}

void add_floats(Message& message, std::vector<double>& all) {
  if (message.wire_type() != Wire::length_delimited)
    return all.push_back(expecting(message, Wire::fixed32).get_float());
  for (const float number : message.get_packed_float()) all.push_back(number);
}

void add_doubles(Message& message, std::vector<double>& all) {
  if (message.wire_type() != Wire::length_delimited) {
    return all.push_back(expecting(message, Wire::fixed64).get_double());
  }
  for (const double number : message.get_packed_double()) all.push_back(number);
}

void add_scalar(Message message, Setting& setting) {
  while (message.next()) {
    require(message.tag() != 5, "complex attributes of legacy programs are not supported");
    if (message.tag() == 2 || message.tag() == 3) {
      setting.integers.push_back(integer(message));
    } else if (message.tag() == 4) {
      add_doubles(message, setting.reals);
    } else {
      message.skip();
    }
  }
}

Type tensor_type(Message holder, Type::Kind kind) {
  if (!holder.next(1)) return {};
  Type type;
  for (Message message = inner(holder); message.next();) {
    if (message.tag() == 1) {
      const std::optional<DType> dtype = find_dtype(integer(message));
      if (!dtype) return {};
      type.kind = kind;
      type.dtype = *dtype;
    } else if (message.tag() == 2) {
      add_integers(message, type.dims);
      require(type.dims.size() <= kMostAxes, "a variable has more than {} axes", kMostAxes);
    } else {
      message.skip();
    }
  }
  std::int64_t elements = 1;
  for (std::int64_t& size : type.dims) {
    // Old versions multiplied unknown sizes, which gave other negative numbers.
    size = std::max<std::int64_t>(size, -1);
    require(size <= kMaxElements / elements, "a variable has an absurd size: more than {} elements", kMaxElements);
    elements *= std::max<std::int64_t>(size, 1);
  }
  return type;
}

Type variable_type(Message message) {
  constexpr int kTensorCode = 7, kArrayCode = 13;
  std::int64_t code = 0;
  Type tensor, array{.kind = Type::Kind::kTensorArray};
  while (message.next()) {
    if (message.tag() == 1) {
      code = integer(message);
    } else if (message.tag() == 3) {
      tensor = tensor_type(inner(message), Type::Kind::kTensor);
    } else if (message.tag() == 4) {
      array = tensor_type(inner(message), Type::Kind::kTensorArray);
    } else {
      message.skip();
    }
  }
  if (code == kArrayCode) return array;
  return code == kTensorCode ? tensor : Type{};
}

VarDesc variable(Message message) {
  VarDesc read;
  while (message.next()) {
    switch (message.tag()) {
      case 1:
        read.name = name(message);
        break;
      case 2:
        read.type = variable_type(inner(message));
        break;
      case 3:
        read.persistable = integer(message) != 0;
        break;
      case 6:
        read.stop_gradient = integer(message) != 0;
        break;
      default:
        message.skip();
    }
  }
  require(!read.name.empty(), "the legacy program is damaged: a variable has no name");
  return read;
}

class Parser {
 public:
  BlockDesc block(Message message) {
    BlockDesc read;
    for (count(); message.next(); count()) {
      switch (message.tag()) {
        case 3:
          read.variables.push_back(variable(inner(message)));
          break;
        case 4:
          read.ops.push_back(op(inner(message)));
          break;
        default:
          message.skip();
      }
    }
    return read;
  }

 private:
  /// Each entry takes far more memory than file, so their number is bounded.
  void count() {
    require(++entries_ <= kMostEntries, "the program has more than {} variables, ops and attributes", kMostEntries);
  }

  OpDesc op(Message message) {
    OpDesc read;
    for (; message.next(); count()) {
      switch (message.tag()) {
        case 1:
          add_slot(inner(message), read.inputs);
          break;
        case 2:
          add_slot(inner(message), read.outputs);
          break;
        case 3:
          read.type = name(message);
          break;
        case 4:
          add_setting(inner(message), read);
          break;
        default:
          message.skip();
      }
    }
    require(!read.type.empty(), "the legacy program is damaged: an op has no type");
    return read;
  }

  void add_slot(Message message, std::map<std::string, Names, std::less<>>& slots) {
    std::string slot;
    Names variables;
    for (; message.next(); count()) {
      switch (message.tag()) {
        case 1:
          slot = name(message);
          break;
        case 2:
          variables.push_back(name(message));
          break;
        default:
          message.skip();
      }
    }
    std::erase(variables, "@EMPTY@");
    if (!variables.empty()) slots[slot] = std::move(variables);
  }

  void add_setting(Message message, OpDesc& op) {
    std::string key;
    Setting read;
    while (message.next()) {
      switch (message.tag()) {
        case 1:
          key = name(message);
          break;
        case 3:
        case 6:
        case 10:
        case 11:
        case 12:
        case 13:
        case 15:
          add_integers(message, read.integers);
          break;
        case 4:
        case 7:
          add_floats(message, read.reals);
          break;
        case 16:
        case 19:
          add_doubles(message, read.reals);
          break;
        case 5:
          read.text = name(message);
          break;
        case 17:
        case 18:
          count();
          read.variables.push_back(name(message));
          break;
        case 20:
        case 21:
          add_scalar(inner(message), read);
          break;
        default:
          message.skip();
      }
    }
    op.settings[key] = std::move(read);
  }

  std::int64_t entries_ = 0;
};

}  // namespace

DType dtype_of_code(std::int64_t code) {
  const std::optional<DType> dtype = find_dtype(code);
  require(dtype.has_value(), "dtype {} is not supported", code);
  return *dtype;
}

std::vector<BlockDesc> parse_program_desc(std::string_view bytes) {
  std::vector<BlockDesc> blocks;
  try {
    Parser parser;
    for (Message message(bytes.data(), bytes.size()); message.next(1);) blocks.push_back(parser.block(inner(message)));
  } catch (const protozero::end_of_buffer_exception&) {
    fail(ErrorKind::kValue, "the legacy program is truncated or damaged: a field runs past its end");
  } catch (const protozero::exception& error) {
    fail(ErrorKind::kValue, "the legacy program is damaged ({})", error.what());
  }
  require(!blocks.empty(), "the legacy program has no blocks");
  return blocks;
}

}  // namespace piragua::saved::legacy
