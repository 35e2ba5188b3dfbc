// The external ops that draw from distributions for which the count of random numbers is itself random.
// Each element has a seed of its own, so draws do not depend on the thread count.
#include <cmath>
#include <numbers>

#include "ops/host_floats.h"
#include "ops/op_def.h"

namespace piragua {
namespace {

/// Below this, counts are found one event at a time.
constexpr double kFewEvents = 16;

class Sampler {
 public:
  Sampler(const HostValue& seeds, std::int64_t at) : state_(reinterpret_cast<const std::uint64_t*>(seeds.data)[at]) {}

  /// Marsaglia and Tsang's method.
  double gamma(double shape) {
    if (shape < 1) {
      const double larger = gamma(shape + 1);
      return larger * std::pow(uniform(), 1 / shape);
    }
    const double scale = shape - 1.0 / 3, spread = 1 / (3 * std::sqrt(scale));
    while (true) {
      const double z = normal(), step = spread * z;
      if (step <= -1) continue;
      const double growth = step * (3 + step * (3 + step)), level = uniform();
      const bool is_accepted =
          level < 1 - 0.0331 * z * z * z * z || std::log(level) < z * z / 2 + scale * (3 * std::log1p(step) - growth);
      if (is_accepted) return scale * (1 + growth);
    }
  }

  /// The middle one of many uniform numbers has a beta distribution, and settles half of the trials at once.
  double binomial(double trials, double probability) {
    double successes = 0;
    while (trials > kFewEvents) {
      const double rank = std::floor(trials / 2) + 1, below = gamma(rank);
      const double middle = below / (below + gamma(trials + 1 - rank));
      const bool succeeds = middle < probability;
      successes += succeeds ? rank : 0;
      trials = succeeds ? trials - rank : rank - 1;
      probability = succeeds ? (probability - middle) / (1 - middle) : probability / middle;
    }
    for (int trial = 0; trial < static_cast<int>(trials); ++trial) successes += uniform() < probability ? 1 : 0;
    return successes;
  }

  /// The time that many events take has a gamma distribution.
  double poisson(double time) {
    double events = 0;
    while (time > kFewEvents) {
      const double batch = std::floor(time * 0.875), taken = gamma(batch);
      if (taken >= time) return events + binomial(batch - 1, time / taken);
      events += batch;
      time -= taken;
    }
    const double limit = std::exp(-time);
    double product = uniform();
    while (product > limit) {
      product *= uniform();
      ++events;
    }
    return events;
  }

 private:
  /// In (0, 1), from SplitMix64.
  double uniform() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    return (static_cast<double>((bits ^ (bits >> 31)) >> 12) + 0.5) * 0x1p-52;
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  std::uint64_t state_;
};

Types parameter_type(const Call& op) { return {op[1].type().without_contents()}; }

void run_gamma(HostCall& call) {
  fill_floats(call.results[0],
              [&](std::int64_t at) { return Sampler(call.operands[0], at).gamma(float_at(call.operands[1], at)); });
}

void run_poisson(HostCall& call) {
  fill_floats(call.results[0],
              [&](std::int64_t at) { return Sampler(call.operands[0], at).poisson(float_at(call.operands[1], at)); });
}

void run_binomial(HostCall& call) {
  fill_floats(call.results[0], [&](std::int64_t at) {
    return Sampler(call.operands[0], at).binomial(float_at(call.operands[1], at), float_at(call.operands[2], at));
  });
}

// The parameters must be finite and not negative; the callers check that.
const OpFamily kFamily({
    {.name = "prim.draw_gamma", .signature = "Tensor seeds, Tensor shape", .infer = parameter_type, .run = run_gamma},
    {.name = "prim.draw_poisson",
     .signature = "Tensor seeds, Tensor rate",
     .infer = parameter_type,
     .run = run_poisson},
    {.name = "prim.draw_binomial",
     .signature = "Tensor seeds, Tensor trials, Tensor probability",
     .infer = parameter_type,
     .run = run_binomial},
});

}  // namespace
}  // namespace piragua
