#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include "support.h"

/// Files spelled out by hand, as Paddle writes them.
namespace piragua::saved::samples {

inline std::string tensor(std::string_view dims, std::string_view element = "f32") {
  return fmt::format(R"({{"#":"0.t_dtensor","D":[{{"#":"0.t_{}"}},[{}],"NCHW",[],0]}})", element, dims);
}

inline std::string parameter(std::string_view name, int id, std::string_view type) {
  return fmt::format(R"({{"#":"p","A":[0,1,1,"{}"],"DA":[],"O":{{"%":{},"TT":{}}},"OA":[1,0,1],"QA":[]}})", name, id,
                     type);
}

inline std::string region(std::string_view ops, std::string_view arguments = "", int number = 0) {
  return fmt::format(R"({{"#":"region_{2}","blocks":[{{"#":"block_{2}","args":[{1}],"ops":[{0}]}}]}})", ops, arguments,
                     number);
}

inline std::string program(std::string_view ops, int version = 4) {
  return fmt::format(R"({{"base_code":{{"magic":"pir","trainable":true,"version":{}}},"program":{{"regions":[{}]}}}})",
                     version, region(ops));
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Two parameters and a loop. In the file of parameters, "w_10" comes first.
inline std::string loop_program() {
  const std::string body = R"({"#":"1.add","A":[],"I":[{"%":-1},{"%":2}],"O":[{"%":5,"TT":T}],"OA":[G]},)"
                           R"({"#":"2.yield","A":[],"I":[{"%":3},{"%":5}],"O":[],"OA":[]})";
  const std::string ops =
      parameter("w_2", 1, tensor("2,3")) + "," + parameter("w_10", 2, tensor("")) + "," +
      R"({"#":"1.data","A":[{"AT":{"#":"0.a_str","D":"图像 😀"},"N":"name"}],"I":[],"O":[{"%":3,"TT":)" +
      tensor("-1", "bool") + R"(}],"OA":[G]},)" +
      R"({"#":"1.while","A":[],"I":[{"%":3},{"%":1}],"O":[{"%":4,"TT":T}],"OA":[G],"regions":[)" +
      region(body, R"({"#":-1,"TT":T})", 1) + "]}";
  return replaced(replaced(program(ops), ":T}", ":" + tensor("2,3") + "}"), "[G]",
                  R"([{"AT":{"#":"0.a_array","D":[{"#":"0.a_bool","D":false}]},"N":"stop_gradient"}])");
}

inline std::string stored(std::string_view descriptor, std::string_view elements) {
  std::string bytes(20, '\0');
  bytes[16] = static_cast<char>(descriptor.size());
  return bytes.append(descriptor).append(elements);
}

/// "w_10" is 7, and "w_2" counts from 1 to 6.
inline std::string loop_parameters() {
  const float values[] = {7, 1, 2, 3, 4, 5, 6};
  const std::string_view bytes(reinterpret_cast<const char*>(values), sizeof values);
  return stored("\x08\x05", bytes.substr(0, 4)) + stored("\x08\x05\x10\x02\x10\x03", bytes.substr(4));
}

/// A fresh folder, with an awkward name, that goes with the object.
class Folder {
 public:
  Folder() {
    std::string name = (std::filesystem::temp_directory_path() / "飞桨 نموذج v1.2 XXXXXX").string();
    EXPECT_NE(::mkdtemp(name.data()), nullptr);
    path = name;
  }
  Folder(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path); }

  std::filesystem::path put(const std::string& name, std::string_view bytes) const {
    std::ofstream(path / name, std::ios::binary) << bytes;
    return path / name;
  }
  std::string get(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(path / name, std::ios::binary).rdbuf();
    return bytes.str();
  }
  std::set<std::string> names() const {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path)) found.insert(entry.path().filename());
    return found;
  }

  std::filesystem::path path;
};

}  // namespace piragua::saved::samples
