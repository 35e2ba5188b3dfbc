#include "formats/any_bytes.h"

#include "api/static_program.h"
#include "exec/predictor.h"
#include "formats/parameter_file.h"
#include "formats/pir_json.h"
#include "ir/text.h"

namespace piragua {
namespace {

/// What was accepted once must be accepted again as we write it.
void must_succeed(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    throw InternalError(std::string("what we wrote cannot be read: ") + error.what());
  }
}

void load_program(std::string_view bytes) {
  saved::Graph graph = saved::read_graph(bytes, "model");
  const std::string converted = saved::write_pir_json(graph);
  const Predictor predictor({.graph = std::move(graph)});
  must_succeed([&] { saved::read_pir_json(converted); });
}

void load_parameters(std::string_view bytes) {
  const auto tensor = [](DType dtype, std::vector<std::int64_t> dims) {
    return saved::Type{.kind = saved::Type::Kind::kTensor, .dtype = dtype, .dims = std::move(dims)};
  };
  const auto read = [&](std::int64_t offset, char* target, std::int64_t count) {
    ensure(offset >= 0 && count >= 0 && count <= std::ssize(bytes) - offset, "a read past the end of the file");
    bytes.copy(target, count, offset);
  };
  saved::write_parameters(saved::read_tensors({"parameters", std::ssize(bytes), read},
                                              {{"a", tensor(DType::kFloat32, {-1, -1})},
                                               {"b", tensor(DType::kBool, {-1})},
                                               {"c", tensor(DType::kInt64, {})},
                                               {"d", tensor(DType::kComplex128, {-1, 2, -1, -1})}}));
}

void load_text(std::string_view bytes) {
  const std::string text = to_text(parse_program(bytes, find_op).block(), true);
  must_succeed([&] { parse_program(text, find_op); });
  StaticProgram::parse(bytes)->clone(true);
}

}  // namespace

bool read_any_bytes(std::string_view reader, std::string_view bytes) {
  const std::map<std::string_view, void (*)(std::string_view)> readers{
      {"pir_json", load_program}, {"pdmodel", load_program}, {"pdiparams", load_parameters}, {"ir_text", load_text}};
  try {
    readers.at(reader)(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace piragua
