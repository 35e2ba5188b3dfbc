#include "formats/model_files.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "formats/file_io.h"
#include "formats/saved_samples.h"
#include "runtime/counters.h"

namespace piragua::saved::samples {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;

/// Enough for `find_model` to know it.
const std::string kLegacy = "\x0A\x04\x08\x00\x10\x00"s;
const std::string kPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 7\n";

Parameters read(std::string_view bytes, const std::string& text = loop_program()) {
  return read_parameters(bytes, read_graph(text, "m.json"), "m.pdiparams");
}

void expect_refused(std::string_view bytes, const std::string& cause, const std::string& text = loop_program()) {
  const std::int64_t before = counters.peak_bytes = counters.bytes_in_use.load();
  expect_value_error([&] { read(bytes, text); }, "m.pdiparams: ");
  expect_value_error([&] { read(bytes, text); }, cause);
  EXPECT_EQ(counters.peak_bytes, before);
}

std::string one_parameter(std::string_view type) { return program(parameter("w", 1, type)); }

std::vector<float> floats(const Array& array) {
  const auto* data = reinterpret_cast<const float*>(array.data());
  return {data, data + array.numel()};
}

Model loop_model() { return {read_graph(loop_program(), "m.json"), read(loop_parameters())}; }

void expect_found(const fs::path& path, const fs::path& program, const fs::path& parameters) {
  const ModelPaths found = find_model(path);
  EXPECT_EQ(found.program, program) << path;
  EXPECT_EQ(found.parameters, parameters) << path;
}

TEST(Parameters, ComeInThePlainOrderOfTheirNames) {
  const Parameters parameters = read(loop_parameters());
  EXPECT_THAT(floats(parameters.at("w_10")), ElementsAre(7));
  EXPECT_THAT(floats(parameters.at("w_2")), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(write_parameters(parameters), loop_parameters());
}

TEST(Parameters, HaveEveryDType) {
  const std::tuple<const char*, char, DType> cases[] = {
      {"bool", 0, DType::kBool},      {"i16", 1, DType::kInt16},      {"i32", 2, DType::kInt32},
      {"i64", 3, DType::kInt64},      {"f16", 4, DType::kFloat16},    {"f32", 5, DType::kFloat32},
      {"f64", 6, DType::kFloat64},    {"ui8", 20, DType::kUInt8},     {"i8", 21, DType::kInt8},
      {"bf16", 22, DType::kBFloat16}, {"c64", 23, DType::kComplex64}, {"c128", 24, DType::kComplex128}};
  for (const auto& [tag, code, dtype] : cases) {
    const std::string bytes = stored("\x08"s + code + "\x10\x80\x01", std::string(size_of(dtype) * 128L, '\1'));
    const Parameters parameters = read(bytes, one_parameter(tensor("128", tag)));
    EXPECT_EQ(parameters.at("w").dtype, dtype);
    EXPECT_EQ(write_parameters(parameters), bytes);
  }
}

TEST(Parameters, HaveOtherSpellings) {
  const std::string four = "\0\0\x80\x3F"s, plain = stored("\x08\x05\x10\x01", four);
  const auto rewritten = [](std::string_view bytes, std::string_view type) {
    return write_parameters(read(bytes, one_parameter(type)));
  };
  EXPECT_EQ(rewritten(stored("\x08\x05\x12\x01\x01", four), tensor("1")), plain);
  EXPECT_EQ(rewritten(stored("\x08\x05", four), tensor("1")), plain);
  EXPECT_EQ(rewritten(plain, tensor("")), stored("\x08\x05", four));
  EXPECT_EQ(rewritten(plain, tensor("-1")), plain);
  const std::string lod = "\0\0\0\0\1\0\0\0\0\0\0\0\x08\0\0\0\0\0\0\0"s + std::string(8, '\0');
  EXPECT_EQ(rewritten(lod + plain.substr(12), tensor("1")), plain);
  const std::string none = stored("\x08\x05\x10\x03\x10\x00"s, "");
  EXPECT_EQ(rewritten(none, tensor("3,0")), none);
  EXPECT_EQ(rewritten(stored("\x08\x00"s, "\xFF"), tensor("", "bool")), stored("\x08\x00"s, "\1"));
}

TEST(Parameters, IncludePersistableData) {
  const std::string text = replaced(loop_program(), R"(false}]},"N":"stop_gradient")", R"(true}]},"N":"persistable")");
  EXPECT_EQ(read(loop_parameters() + stored("\x08\x00\x10\x02"s, "\1\1"), text).at("图像 😀").numel(), 2);
}

TEST(Parameters, AreWrittenInRowMajorOrder) {
  Array array = read(loop_parameters()).at("w_2");
  std::swap(array.shape[0], array.shape[1]);
  std::swap(array.strides[0], array.strides[1]);
  EXPECT_THAT(floats(read(write_parameters({{"w", array}}), one_parameter(tensor("3,2"))).at("w")),
              ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST(Parameters, AreRefusedBeforeAnythingIsAllocated) {
  const std::string bytes = loop_parameters();
  expect_refused("", "the file is empty");
  expect_refused(kPointer, "Git LFS pointer");
  expect_refused("\x80\x04\x95....", "pickled checkpoint");
  expect_refused(loop_program(), "it holds a program");
  for (std::size_t size = 1; size < bytes.size(); ++size) expect_refused(bytes.substr(0, size), "truncated");
  expect_refused(bytes + bytes, "parameters of another model: 76 bytes follow the 2 tensors");
  expect_refused(replaced(bytes, "\x10\x02\x10\x03", "\x10\x03\x10\x02"),
                 "another model: 'w_2' is float32[3, 2] here, but float32[2, 3] in the program");
  expect_refused(replaced(bytes, "\x08\x05", "\x08\x02"), "'w_10' is int32[] here");
  expect_refused(replaced(bytes, "\x08\x05", "\x08\x20"), "unsupported dtype code 32");
  expect_refused(replaced(bytes, "\x08\x05", "\x08\x85"), "the header of 'w_10' is damaged");
  expect_refused(std::string(16, '\0') + "\xFF\xFF\xFF\x7F", "damaged");
  expect_refused(std::string(4, '\0') + std::string(30, '\xFF'), "damaged");
  expect_refused(stored("\x08\x05\x10\x80\x80\x80\x80\x80\x20", "...."), "truncated",
                 one_parameter(tensor("1099511627776")));
  expect_refused(stored("\x08\x05\x10\x80\x80\x80\x80\x80\x80\x80\x80\x40", ""), "past the limit",
                 one_parameter(tensor("-1")));
}

TEST(Parameters, MutantsAreRefusedOrFitTheProgram) {
  const Graph graph = read_graph(loop_program(), "m.json");
  Dice dice(2);
  int refused = 0;
  for (int trial = 0; trial < 10'000; ++trial) {
    std::string bytes = loop_parameters();
    for (int edits = dice.between(1, 3); edits > 0; --edits) {
      const std::size_t at = dice.between(0, static_cast<int>(bytes.size()) - 1);
      bytes.replace(at, dice.between(0, 3) > 0, dice.between(0, 3) > 0, static_cast<char>(dice.between(0, 255)));
    }
    try {
      ASSERT_EQ(write_parameters(read_parameters(bytes, graph, "m")).size(), loop_parameters().size());
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("m: "));
      ++refused;
    }
  }
  EXPECT_GT(refused, 5000);
}

TEST(FindModel, FromAFolderAPrefixOrEitherFile) {
  const Folder folder;
  const auto text = folder.put("my net.v2.json", loop_program()),
             bytes = folder.put("my net.v2.pdiparams", loop_parameters());
  folder.put("config.json", R"({"Global":{}})");
  folder.put("my net.v2.yml", "Global:\n");
  folder.put("my net.v2.pdiparams.info", "\x80\x02}q");
  folder.put("._other.json", loop_program());
  for (const fs::path& path :
       {folder.path, folder.path / "", folder.path / "my net.v2", text, bytes, folder.path / "my net.v2.pdmodel"}) {
    expect_found(path, text, bytes);
  }
  EXPECT_EQ(write_parameters(read_model(find_model(folder.path)).parameters), loop_parameters());

  const fs::path before = fs::current_path();
  fs::current_path(folder.path);
  expect_found("my net.v2", text.filename(), bytes.filename());
  expect_found(bytes.filename(), text.filename(), bytes.filename());
  fs::current_path(before);
}

TEST(FindModel, ByContentWhateverTheNames) {
  const std::pair<const char*, const char*> names[] = {{"m.pdmodel", "m.pdiparams"},
                                                       {"m.json", "m.pdparams"},
                                                       {"m.pdiparams", "m.json"},
                                                       {"m.txt", "m.bin"},
                                                       {"m.JSON", "m.PDIPARAMS"},
                                                       {"__model__", "__params__"},
                                                       {"model", "params"},
                                                       {"m", "m.pdiparams"},
                                                       {"\xC4\xA3.json", "\xC4\xA3.pdiparams"},
                                                       {"model.pdmodel", "params.pdiparams"}};
  for (const auto& [program_name, parameters_name] : names) {
    for (const std::string& content : {loop_program(), kLegacy}) {
      const Folder folder;
      const auto text = folder.put(program_name, content), bytes = folder.put(parameters_name, loop_parameters());
      for (const fs::path& path : {folder.path, text, bytes, folder.path / text.stem()})
        expect_found(path, text, bytes);
    }
  }
}

TEST(FindModel, PrefersPirJsonUnlessTheOtherIsNamed) {
  const Folder folder;
  const auto legacy = folder.put("m.json", kLegacy), text = folder.put("m.pdmodel", loop_program());
  expect_found(folder.path, text, {});
  expect_found(legacy, legacy, {});
  fs::create_directory(folder.path / "m");
  expect_found(folder.path / "m", text, {});
}

TEST(FindModel, ListsTheCandidatesOfAnAmbiguousFolder) {
  const Folder folder;
  const auto first = folder.put("det.json", loop_program());
  folder.put("rec.pdmodel", kLegacy);
  folder.put("rec.pdiparams", loop_parameters());
  expect_value_error([&] { find_model(folder.path); }, "holds 2 models; name one of them: det.json, rec.pdmodel");
  expect_found(folder.path / "det", first, {});
  expect_value_error([&] { read_model(find_model(first)); }, "2 parameters, but their file, det.pdiparams, is missing");
}

TEST(FindModel, FindsDamagedFilesSoThatTheErrorGivesTheCause) {
  const Folder folder;
  const auto expect_cause = [&](const std::string& cause) {
    for (const char* name : {"", "inference", "inference.json", "inference.pdiparams"}) {
      expect_value_error([&] { read_model(find_model(folder.path / name)); }, (folder.path / cause).string());
    }
  };
  folder.put("config.json", "{}");
  folder.put("inference.pdiparams", kPointer);
  folder.put("inference.json", kPointer);
  expect_cause("inference.json: not a program: it is a Git LFS pointer");
  folder.put("inference.json", "");
  expect_cause("inference.json: not a program: the file is empty");
  folder.put("inference.json", "{\"ba");
  expect_cause("inference.json: the JSON ends early");
  folder.put("inference.json", loop_program());
  expect_cause("inference.pdiparams: not a file of parameters: it is a Git LFS pointer");
}

TEST(FindModel, SaysWhatIsMissing) {
  const Folder folder;
  folder.put("config.json", "{}");
  expect_value_error([&] { find_model(""); }, "is empty");
  expect_value_error([&] { find_model(folder.path); }, "holds no saved program");
  expect_value_error([&] { find_model(folder.path / "a/b"); }, "a/b: no model is there");
  expect_value_error([&] { find_model(folder.put("m.pdiparams", loop_parameters())); },
                     "m.json or .pdmodel, is missing");
  ASSERT_EQ(::mkfifo((folder.path / "pipe.json").c_str(), 0600), 0);
  expect_value_error([&] { read_model(find_model(folder.path / "pipe.json")); }, "pipe.json: it is not a file");
}

TEST(FindModel, ReadsAFileForEachParameter) {
  const Folder folder;
  folder.put("__model__", loop_program());
  folder.put("w_10", loop_parameters().substr(0, 26));
  folder.put("w_2", loop_parameters().substr(26));
  EXPECT_EQ(write_parameters(read_model(find_model(folder.path)).parameters), loop_parameters());
  folder.put("__model__", replaced(loop_program(), "w_10", "../w_10"));
  expect_value_error([&] { read_model(find_model(folder.path)); }, "outside this folder");
}

TEST(WriteModel, MakesFoldersAndReplacesFiles) {
  const Folder folder;
  write_model(loop_model(), folder.path / "a b/c.v1");
  EXPECT_EQ(folder.get("a b/c.v1.json"), loop_program());
  fs::permissions(folder.put("m.pdiparams", "earlier"), fs::perms::owner_all);
  write_model(loop_model(), folder.path / "m");
  EXPECT_EQ(folder.get("m.pdiparams"), loop_parameters());
  EXPECT_EQ(fs::status(folder.path / "m.pdiparams").permissions(), fs::perms::owner_all);
  write_model({}, folder.path / "empty");
  EXPECT_TRUE(read_model(find_model(folder.path / "empty")).graph.block.operations.empty());
  EXPECT_THAT(folder.names(), ElementsAre("a b", "empty.json", "m.json", "m.pdiparams"));
}

TEST(WriteModel, LeavesEarlierFilesWhenItFails) {
  const Folder folder;
  folder.put("m.json", "earlier program");
  folder.put("m.pdiparams", "earlier parameters");
  const auto expect_failure = [&](const Model& model, const std::string& cause) {
    expect_value_error([&] { write_model(model, folder.path / "m"); }, cause);
  };
  Model model = loop_model();
  model.parameters["extra"] = model.parameters["w_2"];
  expect_failure(model, "the program has no parameter 'extra'");
  model.parameters.erase("extra");
  model.parameters["w_2"] = model.parameters["w_10"];
  expect_failure(model, "'w_2' holds float32[], but the program declares float32[2, 3]");
  model.parameters.erase("w_2");
  expect_failure(model, "'w_2' has no value");
  expect_value_error([&] { write_model(loop_model(), folder.path / ""); }, "give a prefix");

  // As on a disk with room for the parameters alone.
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit small{200, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &small), 0);
  expect_failure(loop_model(), "m.json: File too large");
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  // The last name is refused only when the other files are already in place.
  const std::vector<FileContent> files{{folder.path / "m.json", {"new"}},
                                       {folder.path / "fresh", {"new"}},
                                       {folder.path / std::string(300, 'n'), {"new"}}};
  expect_value_error([&] { replace_files(files); }, "File name too long");

  EXPECT_EQ(folder.get("m.json"), "earlier program");
  EXPECT_EQ(folder.get("m.pdiparams"), "earlier parameters");
  EXPECT_THAT(folder.names(), ElementsAre("m.json", "m.pdiparams"));
}

}  // namespace
}  // namespace piragua::saved::samples
