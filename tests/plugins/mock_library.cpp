#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "mock.h"

namespace piragua::mock {
namespace {

#define EACH(index, count) for (std::int64_t index = 0; index < (count); ++index)

/// A tensor's values on the host. It takes every element but float16.
class Mirror {
 public:
  Mirror(PiraguaStream* stream, const PiraguaTensor& tensor) : stream_(stream), tensor_(tensor) {
    if (!tensor.address) return;
    std::int64_t span = 1;
    EACH(axis, tensor.rank) span += (tensor.sizes[axis] - 1) * tensor.strides[axis];
    bytes_.resize(span * (tensor.element == PIRAGUA_FLOAT64 ? 8 : tensor.element == PIRAGUA_FLOAT32 ? 4 : 2));
    real.copy_to_host(stream, bytes_.data(), tensor.address, bytes_.size());
    EACH(i, span) {
      if (tensor.element == PIRAGUA_FLOAT64) values_.push_back(as<double>(i));
      if (tensor.element == PIRAGUA_FLOAT32) values_.push_back(as<float>(i));
      if (tensor.element == PIRAGUA_BFLOAT16) values_.push_back(std::bit_cast<float>(as<std::uint16_t>(i) << 16));
    }
  }

  std::int64_t size(int axis) const { return axis < tensor_.rank ? tensor_.sizes[axis] : 1; }
  double& operator()(std::int64_t a, std::int64_t b, std::int64_t c, std::int64_t d = 0, std::int64_t e = 0) {
    const std::int64_t* strides = tensor_.strides;
    return values_[a * strides[0] + b * strides[1] + c * strides[2] + d * strides[3] + e * strides[4]];
  }
  void zero() {
    EACH(a, size(0)) EACH(b, size(1)) EACH(c, size(2)) EACH(d, size(3)) EACH(e, size(4)) operator()(a, b, c, d, e) = 0;
  }
  PiraguaStatus store() {
    EACH(i, std::ssize(values_)) {
      const auto single = static_cast<float>(values_[i]);
      if (tensor_.element == PIRAGUA_FLOAT64) as<double>(i) = values_[i];
      if (tensor_.element == PIRAGUA_FLOAT32) as<float>(i) = single;
      if (tensor_.element == PIRAGUA_BFLOAT16) as<std::uint16_t>(i) = (std::bit_cast<unsigned>(single) + 0x8000) >> 16;
    }
    return real.copy_to_device(stream_, tensor_.address, bytes_.data(), bytes_.size());
  }

 private:
  template <class Item>
  Item& as(std::int64_t i) {
    return reinterpret_cast<Item*>(bytes_.data())[i];
  }

  PiraguaStream* stream_;
  PiraguaTensor tensor_;
  std::vector<char> bytes_;
  std::vector<double> values_;
};

double as_tf32(double value) {
  return std::bit_cast<float>(std::bit_cast<unsigned>(static_cast<float>(value)) >> 13 << 13);
}

PiraguaStatus multiply(PiraguaStream* stream, const PiraguaMatmul& call) {
  Mirror a(stream, call.a), b(stream, call.b), out(stream, call.out);
  const bool is_rough = has_fault("tf32") && call.a.element == PIRAGUA_FLOAT32;
  out.zero();
  EACH(batch, out.size(0)) EACH(m, out.size(1)) EACH(n, out.size(2)) EACH(k, a.size(2)) {
    out(batch, m, n) += (is_rough ? as_tf32(a(batch, m, k)) : a(batch, m, k)) * b(batch, k, n);
  }
  return out.store();
}

PiraguaStatus convolve(PiraguaStream* stream, PiraguaConvolution call) {
  Mirror input(stream, call.input), filter(stream, call.filter), output(stream, call.output);
  if (has_fault("no-dilation")) call.dilation[1] = 1;
  const bool is_forward = call.pass == PIRAGUA_CONVOLUTION_OUTPUT;
  Mirror& result = is_forward ? output : call.pass == PIRAGUA_CONVOLUTION_INPUT_GRADIENT ? input : filter;
  result.zero();
  const auto source = [&](int axis, std::int64_t position, std::int64_t tap) -> std::int64_t {
    if (axis + 2 >= call.input.rank) return 0;
    const std::int64_t place = position * call.stride[axis] - call.pad_before[axis] + tap * call.dilation[axis];
    return place < input.size(axis + 2) ? place : -1;
  };
  EACH(x, output.size(2)) EACH(y, output.size(3)) EACH(z, output.size(4)) {
    EACH(u, filter.size(2)) EACH(v, filter.size(3)) EACH(w, filter.size(4)) {
      const std::int64_t p = source(0, x, u), q = source(1, y, v), r = source(2, z, w);
      if (p < 0 || q < 0 || r < 0) continue;
      EACH(n, output.size(0)) EACH(o, output.size(1)) EACH(c, filter.size(1)) {
        double& in = input(n, o * call.groups / output.size(1) * filter.size(1) + c, p, q, r);
        double &weight = filter(o, c, u, v, w), &out = output(n, o, x, y, z);
        (is_forward          ? out
         : &result == &input ? in
                             : weight) += is_forward ? in * weight : out * (&result == &input ? weight : in);
      }
    }
  }
  return result.store();
}

PiraguaStatus attend(PiraguaStream* stream, const PiraguaAttention& call) {
  Mirror q(stream, call.query), k(stream, call.key), v(stream, call.value), bias(stream, call.bias);
  Mirror out(stream, call.out), statistics(stream, call.statistics), slope(stream, call.out_gradient);
  Mirror dq(stream, call.query_gradient), dk(stream, call.key_gradient), dv(stream, call.value_gradient);
  const bool is_backward = call.out_gradient.address != 0;
  is_backward ? (dq.zero(), dk.zero(), dv.zero()) : out.zero();
  EACH(b, q.size(0)) EACH(h, q.size(1)) EACH(i, q.size(2)) {
    std::vector<double> scores(call.is_causal && !has_fault("sees-ahead") ? std::min(i + 1, k.size(2)) : k.size(2));
    double sum = 0;
    EACH(j, std::ssize(scores)) {
      scores[j] = call.bias.address ? bias(b, h, i, j) : 0;
      EACH(f, q.size(3)) scores[j] += call.scale * q(b, h, i, f) * k(b, h, j, f);
      sum += std::exp(scores[j]);
    }
    if (!is_backward && call.statistics.address) statistics(b, h, i) = std::log(sum);
    EACH(j, std::ssize(scores)) {
      if (!is_backward) {
        EACH(f, v.size(3)) out(b, h, i, f) += std::exp(scores[j]) / sum * v(b, h, j, f);
        continue;
      }
      const double weight = std::exp(scores[j] - statistics(b, h, i));
      double score_slope = 0;
      EACH(f, v.size(3)) {
        dv(b, h, j, f) += weight * slope(b, h, i, f);
        score_slope += call.scale * weight * slope(b, h, i, f) * (v(b, h, j, f) - out(b, h, i, f));
      }
      EACH(f, q.size(3)) dq(b, h, i, f) += score_slope * k(b, h, j, f), dk(b, h, j, f) += score_slope * q(b, h, i, f);
    }
  }
  if (is_backward) return dq.store(), dk.store(), dv.store();
  if (call.statistics.address) statistics.store();
  return out.store();
}

/// PIRAGUA_MOCK_DECLINES lists the kinds of call that it leaves to the caller.
bool declines(const PiraguaTensor& tensor, const char* kind) {
  const char* kinds = std::getenv("PIRAGUA_MOCK_DECLINES");
  return tensor.element == PIRAGUA_FLOAT16 || (kinds && std::strstr(kinds, kind));
}

}  // namespace

PiraguaStatus matmul(PiraguaStream* stream, const PiraguaMatmul* call) {
  if (declines(call->a, "matmul")) return PIRAGUA_UNSUPPORTED;
  return submit([stream, copy = *call] { return multiply(stream, copy); });
}

PiraguaStatus convolution(PiraguaStream* stream, const PiraguaConvolution* call) {
  if (declines(call->input, "convolution")) return PIRAGUA_UNSUPPORTED;
  return submit([stream, copy = *call] { return convolve(stream, copy); });
}

PiraguaStatus attention(PiraguaStream* stream, const PiraguaAttention* call) {
  if (declines(call->query, call->out_gradient.address ? "backward" : "forward")) return PIRAGUA_UNSUPPORTED;
  return submit([stream, copy = *call] { return attend(stream, copy); });
}

}  // namespace piragua::mock
