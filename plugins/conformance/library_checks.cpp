// The optional library entries, against plain loops in float64.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "session.h"

namespace piragua::conformance {
namespace {

using Index = std::vector<std::int64_t>;
/// Axes from the outermost in memory to the innermost.
using Layout = std::vector<int>;

struct ElementFormat {
  PiraguaElement element;
  const char* name;
  std::size_t bytes;
  /// Inputs are multiples of one over this, which the format holds exactly.
  int steps;
  /// As a part of the largest result. That for float32 is too small for TF32 to pass.
  double tolerance;
};
constexpr ElementFormat kFormats[] = {{PIRAGUA_FLOAT32, "float32", 4, 1 << 20, 5e-5},
                                      {PIRAGUA_FLOAT64, "float64", 8, 1 << 20, 1e-12},
                                      {PIRAGUA_FLOAT16, "float16", 2, 16, 1e-2},
                                      {PIRAGUA_BFLOAT16, "bfloat16", 2, 16, 4e-2}};

/// For 16 bits, the value is 0 or a normal number, and is cut short.
std::uint64_t encode(PiraguaElement element, double value) {
  if (element == PIRAGUA_FLOAT64) return std::bit_cast<std::uint64_t>(value);
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (element == PIRAGUA_FLOAT32 || value == 0) return bits;
  return element == PIRAGUA_BFLOAT16 ? bits >> 16 : (bits >> 16 & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - (112 << 10));
}

double decode(PiraguaElement element, std::uint64_t bits) {
  if (element == PIRAGUA_FLOAT64) return std::bit_cast<double>(bits);
  const auto word = static_cast<std::uint32_t>(bits);
  if (element != PIRAGUA_FLOAT16) return std::bit_cast<float>(element == PIRAGUA_FLOAT32 ? word : word << 16);
  return std::ldexp(static_cast<double>(std::bit_cast<float>((word & 0x8000) << 16 | (word & 0x7FFF) << 13)), 112);
}

/// A dense tensor on the device, with arbitrary contents, and the values that it ought to have.
class Operand {
 public:
  Operand(Session& session, const ElementFormat& format, const Index& sizes, const Layout& layout)
      : session_(session), format_(format) {
    tensor = {.element = format.element, .rank = static_cast<std::int32_t>(sizes.size())};
    std::int64_t count = 1;
    for (auto axis = layout.rbegin(); axis != layout.rend(); count *= sizes[*axis++]) {
      tensor.sizes[*axis] = sizes[*axis];
      tensor.strides[*axis] = count;
    }
    static std::uint32_t seed = 1;
    std::vector<char> bytes(count * format.bytes);
    for (std::int64_t i = 0; i < count; ++i) {
      seed = seed * 1664525 + 1013904223;
      values_.push_back(static_cast<double>((seed >> 8) % (2 * format.steps)) / format.steps - 1);
      const std::uint64_t bits = encode(format.element, values_.back());
      std::memcpy(&bytes[i * format.bytes], &bits, format.bytes);
    }
    tensor.address = session.upload(bytes);
  }

  double& operator()(std::int64_t a, std::int64_t b, std::int64_t c, std::int64_t d = 0, std::int64_t e = 0) {
    const std::int64_t* strides = tensor.strides;
    return values_[a * strides[0] + b * strides[1] + c * strides[2] + d * strides[3] + e * strides[4]];
  }
  void clear() { values_.assign(values_.size(), 0); }

  void expect_match(const std::string& what, double least_tolerance = 0) const {
    const std::vector<char> bytes = session_.download<char>(tensor.address, values_.size() * format_.bytes);
    double largest = 0;
    for (const double value : values_) largest = std::max(largest, std::abs(value));
    for (std::size_t i = 0; i < values_.size(); ++i) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &bytes[i * format_.bytes], format_.bytes);
      const double found = decode(format_.element, bits);
      if (std::abs(found - values_[i]) <= std::max(format_.tolerance, least_tolerance) * largest) continue;
      expect(false, what + " in " + format_.name + " has " + std::to_string(found) + " at element " +
                        std::to_string(i) + ", where " + std::to_string(values_[i]) + " is right");
    }
  }

  PiraguaTensor tensor;

 private:
  Session& session_;
  const ElementFormat& format_;
  std::vector<double> values_;
};

/// Counts the calls of an entry, which may decline any of them.
class Tally {
 public:
  explicit Tally(Session& session) : session_(session) { session.remark = "not offered"; }
  bool accepted(PiraguaStatus status, const char* entry) {
    if (status != PIRAGUA_UNSUPPORTED) session_.ok(status, entry);
    accepted_ += status == PIRAGUA_OK ? 1 : 0;
    session_.remark = "it accepted " + std::to_string(accepted_) + " of " + std::to_string(++calls_) + " calls";
    return status == PIRAGUA_OK;
  }

 private:
  Session& session_;
  int accepted_ = 0, calls_ = 0;
};

/// Steps to the next index in row-major order. False after the last.
bool advance(Index& index, const Index& sizes) {
  for (std::size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
    if (++index[axis] < sizes[axis]) return true;
  }
  return false;
}

void check_matmul(Session& session) {
  Tally tally(session);
  if (!session.plugin.matmul) return;
  const Layout layouts[] = {{0, 1, 2}, {0, 2, 1}};
  for (const ElementFormat& format : kFormats) {
    for (int variant = 0; variant < 8; ++variant) {
      const std::int64_t batch = 2, m = variant % 3 ? 16 : 5, n = variant % 3 ? 8 : 7, k = variant % 3 ? 24 : 19;
      const bool is_widened = format.bytes == 2 && variant >= 6;
      Operand a(session, format, {batch, m, k}, layouts[variant & 1]);
      Operand b(session, format, {batch, k, n}, layouts[variant >> 1 & 1]);
      Operand out(session, is_widened ? kFormats[0] : format, {batch, m, n}, layouts[variant >> 2]);
      if (variant == 2) b.tensor.strides[0] = 0;
      const PiraguaMatmul call{a.tensor, b.tensor, out.tensor};
      if (!tally.accepted(session.plugin.matmul(session.stream, &call), "matmul")) continue;
      out.clear();
      const Index sizes = {batch, m, n, k};
      Index i(4);
      do {
        out(i[0], i[1], i[2]) += a(i[0], i[1], i[3]) * b(i[0], i[3], i[2]);
      } while (advance(i, sizes));
      out.expect_match("a product");
    }
  }
}

void check_one_convolution(Session& session, Tally& tally, const ElementFormat& format, PiraguaConvolution call,
                           int axes, const Layout& layout) {
  const std::int64_t batch = 2, channels = 4, out_channels = 2, image[3] = {6, 5, 2}, taps[3] = {3, 2, 2};
  Index input_sizes = {batch, channels * call.groups}, output_sizes = {batch, out_channels * call.groups};
  Index filter_sizes = {out_channels * call.groups, channels};
  // The batch, the output's channel, the filter's channel, then a position and a tap for each axis.
  Index sizes = {batch, output_sizes[1], channels, 1, 1, 1, 1, 1, 1};
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t padded = image[axis] + call.pad_before[axis] + call.pad_after[axis];
    sizes[3 + axis] = (padded - call.dilation[axis] * (taps[axis] - 1) - 1) / call.stride[axis] + 1;
    sizes[6 + axis] = taps[axis];
    input_sizes.push_back(image[axis]), filter_sizes.push_back(taps[axis]), output_sizes.push_back(sizes[3 + axis]);
  }
  Operand input(session, format, input_sizes, layout), filter(session, format, filter_sizes, layout);
  Operand output(session, format, output_sizes, layout);
  call.input = input.tensor, call.filter = filter.tensor, call.output = output.tensor;
  if (!tally.accepted(session.plugin.convolution(session.stream, &call), "convolution")) return;

  const int written = call.pass - PIRAGUA_CONVOLUTION_OUTPUT;
  Operand* operands[] = {&output, &input, &filter};
  operands[written]->clear();
  Index i(sizes.size());
  do {
    std::int64_t from[3] = {};
    bool is_inside = true;
    for (int axis = 0; axis < axes; ++axis) {
      from[axis] = i[3 + axis] * call.stride[axis] + i[6 + axis] * call.dilation[axis] - call.pad_before[axis];
      is_inside = is_inside && from[axis] >= 0 && from[axis] < image[axis];
    }
    if (!is_inside) continue;
    double* terms[] = {&output(i[0], i[1], i[3], i[4], i[5]),
                       &input(i[0], i[1] / out_channels * channels + i[2], from[0], from[1], from[2]),
                       &filter(i[1], i[2], i[6], i[7], i[8])};
    *terms[written] += *terms[(written + 1) % 3] * *terms[(written + 2) % 3];
  } while (advance(i, sizes));
  const char* names[] = {"a convolution", "the gradient of a convolution's input", "the gradient of a filter"};
  operands[written]->expect_match(names[written]);
}

void check_convolution(Session& session) {
  Tally tally(session);
  if (!session.plugin.convolution) return;
  for (const ElementFormat& format : kFormats) {
    for (const auto pass :
         {PIRAGUA_CONVOLUTION_OUTPUT, PIRAGUA_CONVOLUTION_INPUT_GRADIENT, PIRAGUA_CONVOLUTION_FILTER_GRADIENT}) {
      PiraguaConvolution call{.pass = pass, .stride = {1, 1, 1}, .dilation = {1, 1, 1}, .groups = 1};
      check_one_convolution(session, tally, format, call, 3, {0, 1, 2, 3, 4});
      call.stride[0] = call.dilation[1] = call.groups = 2;
      call.pad_before[0] = call.pad_after[0] = 1;
      check_one_convolution(session, tally, format, call, 2, {0, 1, 2, 3});
      check_one_convolution(session, tally, format, call, 2, {0, 2, 3, 1});
      call.pad_after[1] = 1;
      check_one_convolution(session, tally, format, call, 2, {0, 1, 2, 3});
    }
  }
}

void check_one_attention(Session& session, Tally& tally, const ElementFormat& format, bool is_causal, bool has_bias,
                         bool is_training) {
  const std::int64_t batch = 2, heads = 2, queries = 8, keys = is_causal ? 8 : 16, features = 32;
  const Layout plain = {0, 1, 2, 3}, layout = is_causal ? Layout{0, 2, 1, 3} : plain;
  const auto make = [&](std::int64_t length) {
    return Operand(session, format, {batch, heads, length, features}, layout);
  };
  Operand query = make(queries), key = make(keys), value = make(keys), out = make(queries);
  Operand out_gradient = make(queries), query_gradient = make(queries), key_gradient = make(keys);
  Operand value_gradient = make(keys), bias(session, format, {batch, heads, queries, keys}, plain);
  Operand statistics(session, kFormats[0], {batch, heads, queries, 1}, plain);
  PiraguaAttention call{query.tensor, key.tensor,
                        value.tensor, has_bias ? bias.tensor : PiraguaTensor{},
                        out.tensor,   is_training ? statistics.tensor : PiraguaTensor{}};
  call.scale = 0.375;
  call.is_causal = is_causal;
  if (!tally.accepted(session.plugin.attention(session.stream, &call), "attention")) return;

  for (Operand* result : {&out, &query_gradient, &key_gradient, &value_gradient}) result->clear();
  Index row(3);
  do {
    const std::int64_t b = row[0], h = row[1], i = row[2], seen = is_causal ? i + 1 : keys;
    std::vector<double> weights(seen), slopes(seen);
    double sum = 0, mean_slope = 0;
    for (std::int64_t j = 0; j < seen; ++j) {
      double score = has_bias ? bias(b, h, i, j) : 0;
      for (std::int64_t f = 0; f < features; ++f) {
        score += call.scale * query(b, h, i, f) * key(b, h, j, f);
        slopes[j] += out_gradient(b, h, i, f) * value(b, h, j, f);
      }
      sum += weights[j] = std::exp(score);
      mean_slope += weights[j] * slopes[j];
    }
    statistics(b, h, i) = std::log(sum);
    for (std::int64_t j = 0; j < seen; ++j) {
      const double weight = weights[j] / sum, score_slope = call.scale * weight * (slopes[j] - mean_slope / sum);
      for (std::int64_t f = 0; f < features; ++f) {
        out(b, h, i, f) += weight * value(b, h, j, f);
        value_gradient(b, h, j, f) += weight * out_gradient(b, h, i, f);
        query_gradient(b, h, i, f) += score_slope * key(b, h, j, f);
        key_gradient(b, h, j, f) += score_slope * query(b, h, i, f);
      }
    }
  } while (advance(row, {batch, heads, queries}));
  out.expect_match("attention");
  if (!is_training) return;
  statistics.expect_match("attention's statistics", format.tolerance);

  call.out_gradient = out_gradient.tensor, call.query_gradient = query_gradient.tensor;
  call.key_gradient = key_gradient.tensor, call.value_gradient = value_gradient.tensor;
  if (!tally.accepted(session.plugin.attention(session.stream, &call), "attention")) return;
  // The statistics have only the bits of float32.
  for (const Operand* gradient : {&query_gradient, &key_gradient, &value_gradient}) {
    gradient->expect_match("a gradient of attention", kFormats[0].tolerance);
  }
}

void check_attention(Session& session) {
  Tally tally(session);
  if (!session.plugin.attention) return;
  for (const ElementFormat& format : kFormats) {
    check_one_attention(session, tally, format, false, false, false);
    check_one_attention(session, tally, format, true, false, false);
    check_one_attention(session, tally, format, true, false, true);
    check_one_attention(session, tally, format, false, true, true);
  }
}

/// In a group of one, every exchange is a copy. Larger groups need processes and devices that this test does not have.
void check_collectives(Session& session) {
  const PiraguaDevicePlugin& plugin = session.plugin;
  Tally tally(session);
  char id[PIRAGUA_COMMUNICATOR_ID_BYTES] = {};
  if (!plugin.collective || !tally.accepted(plugin.communicator_id(id), "communicator_id")) return;
  PiraguaCommunicator* group = nullptr;
  session.ok(plugin.communicator_create(session.device, id, 0, 1, &group), "communicator_create");
  for (const auto exchange :
       {PIRAGUA_ALL_REDUCE, PIRAGUA_REDUCE, PIRAGUA_REDUCE_SCATTER, PIRAGUA_ALL_GATHER, PIRAGUA_BROADCAST}) {
    const PiraguaAddress numbers = session.upload(std::vector<float>{1, 2, 0, 0, 5});
    const PiraguaCollective call{exchange, PIRAGUA_FLOAT32, PIRAGUA_SUM, 0, numbers, numbers + 8, 8};
    session.ok(plugin.collective(session.stream, group, &call), "collective");
    expect(session.download<float>(numbers, 5) == std::vector<float>{1, 2, 1, 2, 5},
           "exchange " + std::to_string(exchange) + " did not copy the only member's part");
  }
  session.ok(plugin.communicator_destroy(group), "communicator_destroy");
  session.remark = "in a group of one";
}

}  // namespace

std::vector<Check> library_checks() {
  return {{"matmul", check_matmul},
          {"convolution", check_convolution},
          {"attention", check_attention},
          {"collectives", check_collectives}};
}

}  // namespace piragua::conformance
