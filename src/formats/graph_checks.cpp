#include "formats/graph_checks.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "formats/file_limits.h"
#include "formats/json.h"
#include "runtime/array.h"

namespace piragua::saved {
namespace {

void check_type(const Type& type, ValueId id) {
  require(std::ssize(type.dims) <= kMaxRank, "value {} has rank {}, past the limit of {}", id, type.dims.size(),
          kMaxRank);
  std::int64_t count = 1;
  for (const std::int64_t size : type.dims) {
    if (size > kMaxElements / count) {
      fail(ErrorKind::kValue, "value {} is {}, past the limit of {} elements", id, tensor_text(type.dtype, type.dims),
           kMaxElements);
    }
    count *= std::max<std::int64_t>(size, 1);
  }
  for (const Type& member : type.members) check_type(member, id);
}

class ScopeChecker {
 public:
  void check(const Block& block, int depth) {
    require(depth <= kMaxRegionDepth, "regions are nested deeper than the limit of {}", kMaxRegionDepth);
    define(block.arguments);
    for (const Operation& op : block.operations) {
      for (const ValueId id : op.operands) check_use(op, id);
      for (const Block& region : op.regions) check(region, depth + 1);
      define(op.results);
    }
    hide(block.arguments);
    for (const Operation& op : block.operations) hide(op.results);
  }

 private:
  void check_use(const Operation& op, ValueId id) const {
    const auto found = is_visible_.find(id);
    if (id == 0 || (found != is_visible_.end() && found->second)) return;
    fail(ErrorKind::kValue, "{} uses value {}, which {}", excerpt(op.name), id,
         found == is_visible_.end() ? "is not defined before it" : "is defined inside another region");
  }
  void define(const std::vector<Definition>& values) {
    for (const Definition& value : values) {
      check_type(value.type, value.id);
      require(value.id == 0 || is_visible_.emplace(value.id, true).second, "value {} is defined twice", value.id);
    }
  }
  void hide(const std::vector<Definition>& values) {
    for (const Definition& value : values) is_visible_[value.id] = false;
  }

  std::unordered_map<ValueId, bool> is_visible_;
};

void collect_parameters(const Block& block, std::map<std::string, Type>& found) {
  for (const Operation& op : block.operations) {
    for (const Block& region : op.regions) collect_parameters(region, found);
    const bool is_parameter = op.name == "builtin.parameter";
    if (!is_parameter && (op.name != "pd_op.data" || op.results.empty() || !op.results[0].persistable)) continue;
    const auto attribute = op.attributes.find(is_parameter ? "parameter_name" : "name");
    const auto* name = attribute == op.attributes.end() ? nullptr : std::get_if<std::string>(&attribute->second.value);
    if (!name || op.results.size() != 1) fail(ErrorKind::kValue, "a {} op needs a name and one result", op.name);
    const Type& type = op.results[0].type;
    if (type.kind != Type::Kind::kTensor) {
      fail(ErrorKind::kValue, "the parameter {} is not a dense tensor of a supported dtype", excerpt(*name));
    }
    const Type& first = found.emplace(*name, type).first->second;
    if (first.dtype != type.dtype || first.dims != type.dims) {
      fail(ErrorKind::kValue, "the parameter {} is declared both as {} and as {}", excerpt(*name),
           tensor_text(first.dtype, first.dims), tensor_text(type.dtype, type.dims));
    }
  }
}

}  // namespace

void check_graph(const Graph& graph) { ScopeChecker().check(graph.block, 0); }

std::map<std::string, Type> declared_parameters(const Graph& graph) {
  std::map<std::string, Type> found;
  collect_parameters(graph.block, found);
  return found;
}

std::string tensor_text(DType dtype, const std::vector<std::int64_t>& dims) {
  std::string sizes;
  for (const std::int64_t size : dims) sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  return fmt::format("{}[{}]", dtype, sizes);
}

}  // namespace piragua::saved
