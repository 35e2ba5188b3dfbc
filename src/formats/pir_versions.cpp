// What changed between the versions of PIR JSON. Paddle 3.0 writes version 1, 3.1 version 2, 3.2 version 3 and 3.3
// version 4. A build from source writes 0, whatever its age, so each change looks at the op and not at the number.

#include <algorithm>

#include "formats/pir_schema.h"

namespace piragua::saved::pir {
namespace {

using Kind = Attribute::Kind;

struct Change {
  std::string_view op;
  const char* attribute;
};

/// From 32 bits to 64.
constexpr Change kWidened[] = {
    // Version 2.
    {"pd_op.expand_as", "target_shape"},
    {"pd_op.lp_pool2d", "paddings"},
    {"pd_op.lp_pool2d", "strides"},
    {"pd_op.pool2d", "paddings"},
    {"pd_op.pool2d", "strides"},
    {"pd_op.pool3d", "kernel_size"},
    {"pd_op.pool3d", "paddings"},
    {"pd_op.pool3d", "strides"},
    // Version 3.
    {"pd_op.kthvalue", "k"},
    // Version 4.
    {"pd_op.add_group_norm_silu", "epsilon"},
    {"pd_op.bicubic_interp", "scale"},
    {"pd_op.bilinear_interp", "scale"},
    {"pd_op.group_norm", "epsilon"},
    {"pd_op.leaky_relu", "negative_slope"},
    {"pd_op.linear_interp", "scale"},
    {"pd_op.logit", "eps"},
    {"pd_op.nearest_interp", "scale"},
    {"pd_op.pad3d", "pad_value"},
    {"pd_op.softplus", "beta"},
    {"pd_op.softplus", "threshold"},
    {"pd_op.top_p_sampling", "seed"},
    {"pd_op.trilinear_interp", "scale"},
};

/// By version 3, as an int64 that is -1 unless it is given.
constexpr Change kAdded[] = {
    {"pd_op.repeat_interleave", "output_size"},
    {"pd_op.repeat_interleave_with_tensor_index", "output_size"},
};

void widen(Attribute& attribute) {
  if (attribute.kind == Kind::kInt32) attribute.kind = Kind::kInt64;
  if (attribute.kind == Kind::kFloat32) attribute.kind = Kind::kFloat64;
  if (auto* items = std::get_if<std::vector<Attribute>>(&attribute.value)) std::ranges::for_each(*items, widen);
}

}  // namespace

void upgrade(Operation& op) {
  std::string_view name = op.name;
  // An in-place op changes with its plain form.
  if (name.ends_with('_')) name.remove_suffix(1);
  for (const Change& change : kWidened) {
    if (change.op != name) continue;
    if (const auto found = op.attributes.find(change.attribute); found != op.attributes.end()) widen(found->second);
  }
  for (const Change& change : kAdded) {
    if (change.op == name) op.attributes.emplace(change.attribute, Attribute{Kind::kInt64, std::int64_t{-1}});
  }
}

}  // namespace piragua::saved::pir
