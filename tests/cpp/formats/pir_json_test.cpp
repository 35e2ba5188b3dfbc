#include "formats/pir_json.h"

#include <cmath>
#include <limits>

#include "formats/file_limits.h"
#include "formats/model_files.h"
#include "formats/saved_samples.h"

namespace piragua::saved::samples {
namespace {

using Kind = Attribute::Kind;

std::string rewritten(std::string_view text) { return write_pir_json(read_graph(text, "m.json")); }

void expect_refused(std::string_view text, const std::string& cause) {
  expect_value_error([&] { read_graph(text, "m.json"); }, "m.json: ");
  expect_value_error([&] { read_graph(text, "m.json"); }, cause);
}

std::string with_attribute(std::string_view json, std::string_view op = "1.f", std::string_view name = "a",
                           int version = 4) {
  return program(fmt::format(R"({{"#":"{}","A":[{{"AT":{},"N":"{}"}}],"I":[],"O":[],"OA":[]}})", op, json, name),
                 version);
}

Attribute attribute(std::string_view json) {
  return read_pir_json(with_attribute(json)).block.operations[0].attributes.at("a");
}

std::string with_type(std::string_view json) {
  return replaced(program(fmt::format(R"({{"#":"1.f","A":[],"I":[],"O":[{{"%":1,"TT":{}}}]}})", json)), "true",
                  "false");
}

std::string nested_regions(int depth) {
  std::string ops;
  for (int i = 0; i < depth; ++i) ops = R"({"#":"1.if","A":[],"I":[],"O":[],"regions":[)" + region(ops) + "]}";
  return program(ops);
}

TEST(PirJson, ReadsALoop) {
  const Graph graph = read_pir_json(loop_program());
  EXPECT_TRUE(graph.is_trainable);
  ASSERT_EQ(graph.block.operations.size(), 4);
  const Operation &weight = graph.block.operations[0], &data = graph.block.operations[2];
  EXPECT_EQ(weight.name, "builtin.parameter");
  EXPECT_EQ(std::get<std::string>(weight.attributes.at("parameter_name").value), "w_2");
  EXPECT_TRUE(std::get<bool>(weight.attributes.at("trainable").value));
  EXPECT_TRUE(weight.results[0].persistable && !weight.results[0].stop_gradient);
  EXPECT_EQ(data.results[0].type.dtype, DType::kBool);
  EXPECT_THAT(data.results[0].type.dims, testing::ElementsAre(-1));
  EXPECT_FALSE(data.results[0].persistable || data.results[0].stop_gradient);
  const Block& body = graph.block.operations[3].regions.at(0);
  EXPECT_EQ(body.arguments.at(0).id, -1);
  EXPECT_THAT(body.operations.at(0).operands, testing::ElementsAre(-1, 2));
  EXPECT_EQ(body.operations.at(1).name, "cf.yield");
  EXPECT_EQ(write_pir_json(graph), loop_program());
}

TEST(PirJson, ReadsFilesAsEditorsSaveThem) {
  const std::string clean = loop_program();
  const std::string pretty = "\r\n" + replaced(replaced(replaced(clean, ",", " ,\r\n\t"), "{", "{\r\n  "), ":", ": ");
  EXPECT_EQ(rewritten(pretty), clean);
  EXPECT_EQ(rewritten("\xEF\xBB\xBF" + pretty + "\r\n"), clean);
  // A protobuf starts with a line feed too.
  EXPECT_EQ(rewritten("\n" + clean), clean);
  EXPECT_EQ(rewritten(replaced(clean, "图像 😀", R"(\u56fe\u50cf \ud83d\ude00)")), clean);
  EXPECT_EQ(rewritten(replaced(clean, "[2,3]", "[2.0,3e0]")), clean);
  EXPECT_EQ(rewritten(replaced(clean, R"("#":"1.add","A":[])", R"("A":[],"#":"1.add")")), clean);

  std::u16string wide = u"\uFEFF";
  for (const char c : replaced(pretty, "图像 😀", "@")) wide += c == '@' ? u"图像 😀" : std::u16string(1, c);
  std::string bytes(reinterpret_cast<const char*>(wide.data()), wide.size() * 2);
  EXPECT_EQ(rewritten(bytes), clean);
  for (std::size_t i = 0; i < bytes.size(); i += 2) std::swap(bytes[i], bytes[i + 1]);
  EXPECT_EQ(rewritten(bytes), clean);
}

TEST(PirJson, WritesEachAttributeBackAsItWas) {
  const std::pair<Kind, const char*> cases[] = {
      {Kind::kBool, R"({"#":"0.a_bool","D":true})"},
      {Kind::kInt32, R"({"#":"0.a_i32","D":-2147483648})"},
      {Kind::kInt64, R"({"#":"0.a_i64","D":9223372036854775807})"},
      {Kind::kFloat32, R"({"#":"0.a_f32","D":9.999999960041972e-13})"},
      {Kind::kFloat32, R"({"#":"0.a_f32","VD":"INF"})"},
      {Kind::kFloat64, R"({"#":"0.a_f64","D":-0.0})"},
      {Kind::kFloat64, R"({"#":"0.a_f64","VD":"-INF"})"},
      {Kind::kFloat64, R"({"#":"0.a_f64","VD":"NAN"})"},
      {Kind::kComplex, R"({"#":"0.a_c64","D":[1.0,-2.5]})"},
      {Kind::kComplex, R"({"#":"0.a_c128","D":[0.1,1e+300]})"},
      {Kind::kString, R"({"#":"0.a_str","D":"a\"b\\c\n\u0000é"})"},
      {Kind::kArray, R"({"#":"0.a_array","D":[{"#":"0.a_array","D":[]},{"#":"0.a_i32","D":1}]})"},
      {Kind::kIntArray, R"({"#":"1.a_intarray","D":[-1,3]})"},
      {Kind::kDType, R"json({"#":"1.a_dtype","D":"Undefined(ALL_DTYPE)"})json"},
      {Kind::kPlace, R"({"#":"1.a_place","D":[2,1,""]})"},
      {Kind::kScalar, R"({"#":"1.a_scalar","D":["bool",true]})"},
      {Kind::kScalar, R"({"#":"1.a_scalar","D":["int64",9007199254740993]})"},
      {Kind::kScalar, R"({"#":"1.a_scalar","D":["float32",0.5]})"},
      {Kind::kScalar, R"({"#":"1.a_scalar","D":["complex64",1.0,2.0]})"},
      {Kind::kOther, R"({"#":"1.a_scalar","D":["uint64",3]})"},
      {Kind::kOther, R"({"#":"0.a_type","D":{"#":"0.t_f32","more":[null,{},1.5]}})"},
  };
  for (const auto& [kind, json] : cases) {
    EXPECT_EQ(attribute(json).kind, kind) << json;
    EXPECT_EQ(rewritten(with_attribute(json)), with_attribute(json));
  }
}

TEST(PirJson, ReadsTheValuesOfAttributes) {
  EXPECT_EQ(std::get<double>(attribute(R"({"#":"0.a_f32","D":0.1})").value), 0.1F);
  EXPECT_EQ(std::get<double>(attribute(R"({"#":"0.a_f64","D":2})").value), 2.0);
  EXPECT_EQ(std::get<double>(attribute(R"({"#":"0.a_f64","VD":"-INF"})").value), -HUGE_VAL);
  EXPECT_TRUE(std::isnan(std::get<double>(attribute(R"({"#":"0.a_f32","VD":"NaN"})").value)));
  EXPECT_EQ(std::get<std::int64_t>(attribute(R"({"#":"0.a_i64","D":9223372036854776000})").value),
            std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(std::get<std::string>(attribute(R"json({"#":"1.a_dtype","D":"Undefined(ALL_DTYPE)"})json").value),
            "Undefined");
}

TEST(PirJson, WritesEachTypeBackAsItWas) {
  const std::pair<Type::Kind, std::string> cases[] = {
      {Type::Kind::kNone, R"({"#":"NULL"})"},
      {Type::Kind::kTensor, tensor("0,-1", "bf16")},
      {Type::Kind::kVector, R"({"#":"0.t_vec","D":[)" + tensor("1") + "," + tensor("", "c128") + "]}"},
      {Type::Kind::kTensorArray, R"({"#":"1.t_dense_tensor_array","D":[{"#":"0.t_i64"},[-1,2],"NCHW"]})"},
      {Type::Kind::kOther, R"({"#":"2.t_inlet"})"},
      {Type::Kind::kOther, tensor("4", "f8e5m2")},
  };
  for (const auto& [kind, json] : cases) {
    EXPECT_EQ(read_pir_json(with_type(json)).block.operations[0].results[0].type.kind, kind) << json;
    EXPECT_EQ(rewritten(with_type(json)), with_type(json));
  }
}

TEST(PirJson, BringsEarlierVersionsUpToDate) {
  const std::string list = R"({"#":"0.a_array","D":[{"#":"0.a_i32","D":2}]})", real = R"({"#":"0.a_f32","D":0.5})";
  for (const int version : {0, 1}) {
    EXPECT_EQ(rewritten(with_attribute(list, "1.pool2d", "strides", version)),
              with_attribute(replaced(list, "i32", "i64"), "1.pool2d", "strides"));
    EXPECT_EQ(rewritten(with_attribute(list, "1.conv2d", "strides", version)),
              with_attribute(list, "1.conv2d", "strides"));
  }
  EXPECT_EQ(rewritten(with_attribute(real, "1.leaky_relu_", "negative_slope", 3)),
            with_attribute(replaced(real, "f32", "f64"), "1.leaky_relu_", "negative_slope"));
  const auto repeat = [](std::string_view size, int version) {
    return with_attribute(fmt::format(R"({{"#":"0.a_i64","D":{}}})", size), "1.repeat_interleave", "output_size",
                          version);
  };
  EXPECT_EQ(rewritten(program(R"({"#":"1.repeat_interleave","A":[],"I":[],"O":[]})", 2)), repeat("-1", 4));
  EXPECT_EQ(rewritten(repeat("6", 3)), repeat("6", 4));
}

TEST(PirJson, NamesWhatIsNotAProgram) {
  expect_refused("", "the file is empty");
  expect_refused("\xEF\xBB\xBF\r\n", "the file is empty");
  expect_refused("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 7\n", "Git LFS pointer");
  expect_refused("\n<!DOCTYPE html>", "web page");
  expect_refused("PK\x03\x04....", "archive");
  expect_refused("\x80\x04\x95....", "pickled checkpoint");
  expect_refused(loop_parameters(), "it holds parameters");
  expect_refused("Global:\n  model_name: det\n", "none of Paddle's formats");
  expect_refused(R"({"Global":{}})", "JSON, but not a Paddle program");
  expect_refused("[1]", "JSON, but not a Paddle program");
  expect_refused(program("", 5), "format version 5 is newer than 4");
}

TEST(PirJson, RefusesEveryTruncation) {
  const std::string text = loop_program();
  for (std::size_t size = 1; size < text.size(); ++size) expect_refused(text.substr(0, size), "truncated");
  expect_refused(text.substr(0, 200) + std::string(100, '\0'), "truncated");
}

TEST(PirJson, NamesWhatIsMalformed) {
  const auto edited = [](std::string_view from, std::string_view to) { return replaced(loop_program(), from, to); };
  expect_refused(edited(R"("program")", "\n  program"), "line 2, column 3");
  expect_refused(loop_program() + "}", "malformed JSON");
  expect_refused(edited(R"({"%":-1},{"%":2})", R"({"%":99})"), "'pd_op.add' uses value 99, which is not defined");
  expect_refused(edited(R"({"%":-1},{"%":2})", R"({"%":4})"), "uses value 4, which is not defined before it");
  expect_refused(edited("]}]}]}}", R"(,{"#":"1.f","A":[],"I":[{"%":5}],"O":[]}]}]}]}})"),
                 "value 5, which is defined inside another region");
  expect_refused(edited(R"({"%":5,)", R"({"%":2,)"), "value 2 is defined twice");
  expect_refused(edited(R"("1.add","A":[])", R"("1.add")"), R"(pd_op.add, is malformed: the key "A" is missing)");
  expect_refused(edited("[2,3]", "[2.5]"), "found 2.5 where an integer belongs");
  expect_refused(edited("[0,1,1,", "["), "a list of 1 where 4 items belong");
  expect_refused(edited("w_10", "w_2"), "'w_2' is declared both as float32[2, 3] and as float32[]");
  expect_refused(with_attribute(R"({"#":"0.a_i32","D":2147483648})"), "does not fit an int32");
  expect_refused(with_attribute(R"({"#":"0.a_f32","VD":"big"})"), "'big' is not a number");
}

TEST(PirJson, KeepsToItsLimits) {
  EXPECT_NO_THROW(rewritten(with_type(tensor("1,1,1,1,1,1,1,1048576,1048576"))));
  expect_refused(with_type(tensor("1,1,1,1,1,1,1,1,1,1")), "rank 10, past the limit of 9");
  expect_refused(with_type(tensor("1048577,1048576")), "past the limit of 1099511627776 elements");
  expect_refused(with_type(tensor("0,4611686018427387904,4")), "past the limit");
  expect_refused(with_type(tensor("1e30")), "where an integer belongs");
  EXPECT_NO_THROW(rewritten(nested_regions(kMaxRegionDepth)));
  expect_refused(nested_regions(kMaxRegionDepth + 1), "regions are nested deeper than the limit of 64");
  expect_refused(with_type(std::string(1'000'000, '[') + std::string(1'000'000, ']')), "limit of 512 levels");

  const Folder folder;
  const auto file = folder.put("m.json", loop_program());
  std::filesystem::resize_file(file, kMaxProgramBytes + 1);
  expect_value_error([&] { read_graph_file(file); }, "m.json: the program is larger than the limit of 256 MiB");
}

TEST(PirJson, RefusesToWriteWhatCannotBeRead) {
  const auto expect_unwritable = [](const Attribute& value, const std::string& cause) {
    Graph graph = read_pir_json(loop_program());
    graph.block.operations[2].attributes["a"] = value;
    expect_value_error([&] { write_pir_json(graph); }, cause);
  };
  expect_unwritable({Kind::kString, std::string("\xFF")}, "is not UTF-8");
  expect_unwritable({Kind::kInt32, std::int64_t{1} << 31}, "does not fit an int32");
  expect_unwritable({Kind::kComplex, std::complex(HUGE_VAL, 0.0)}, "not finite");
  Graph graph = read_pir_json(loop_program());
  graph.block.operations[3].operands[0] = 77;
  expect_value_error([&] { write_pir_json(graph); }, "uses value 77");
}

TEST(PirJson, MutantsAreRefusedOrWrittenBackStably) {
  const std::string clean = loop_program();
  const char* const words[] = {"-1", "0", "99", "1e308", "9223372036854775807", "null", "true", "[]", "{}", "\"p\""};
  Dice dice(1);
  int accepted = 0, malformed = 0;
  for (int trial = 0; trial < 8000; ++trial) {
    std::string text = clean;
    for (int edits = dice.between(1, 2); edits > 0; --edits) {
      const std::size_t at = dice.between(0, static_cast<int>(text.size()) - 1);
      const std::size_t start = text.find_first_of(":[", at), end = text.find_first_of(",]}", start);
      const int choice = dice.between(0, 5);
      if (choice == 0) {
        text[at] = static_cast<char>(dice.between(0, 255));
      } else if (choice == 1) {
        text.erase(at, dice.between(1, 40));
      } else if (end != std::string::npos) {
        text.replace(start + 1, end - start - 1, words[dice.between(0, std::size(words) - 1)]);
      }
    }
    std::string once;
    try {
      once = rewritten(text);
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("m.json: ")) << text;
      malformed += std::string_view(error.what()).find("is malformed") != std::string_view::npos;
      continue;
    }
    ASSERT_EQ(rewritten(once), once) << text;
    ++accepted;
  }
  // Enough of them get past the JSON parser.
  EXPECT_GT(accepted, 200);
  EXPECT_GT(malformed, 500);
}

}  // namespace
}  // namespace piragua::saved::samples
