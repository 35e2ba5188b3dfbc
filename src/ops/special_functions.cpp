#include "ops/special_functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace piragua::special {
namespace {

constexpr double kPi = std::numbers::pi, kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity(), kNan = std::numeric_limits<double>::quiet_NaN();

/// B(2), B(4), ...: the coefficients of Stirling's series and of its derivatives.
constexpr std::array<double, 8> kBernoulli = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                              5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};

/// `std::lgamma` writes the sign to a global, which threads would race for.
double log_gamma_magnitude(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double digamma(double x) {
  if (x == 0) return -1 / x;
  if (x < 0) return x == std::floor(x) ? kNan : digamma(1 - x) - kPi / std::tan(kPi * (x - std::round(x)));
  double passed = 0;
  while (x < 10) passed += 1 / x++;
  double series = 0;
  for (std::size_t k = kBernoulli.size(); k > 0; --k) {
    series = (series + kBernoulli[k - 1] / (2 * static_cast<double>(k))) / (x * x);
  }
  return std::log(x) - 0.5 / x - series - passed;
}

/// gamma(s) times the sum of (x + k)^-s over k >= 0, for x > 0: the first terms, and Euler-Maclaurin for the rest.
double hurwitz_sum(double s, double x) {
  if (std::isinf(x)) return 0;
  // Terms are relative to the first one.
  double total = 0, term = 1, at = x;
  while (at < 2 * s + 12 && term > total * kEpsilon / 8) {
    total += term;
    term = std::pow(x / ++at, s);
  }
  if (at >= 2 * s + 12) {
    double rest = at / (s - 1) + 0.5, factor = s / (2 * at), k = 2;
    for (const double bernoulli : kBernoulli) {
      rest += bernoulli * factor;
      factor *= (s + k - 1) * (s + k) / ((k + 1) * (k + 2) * at * at);
      k += 2;
    }
    total += term * rest;
  }
  const double power = std::pow(x, -s), first = std::tgamma(s) * power;
  if (std::isnormal(power) && std::isfinite(first)) return first * total;
  return std::exp(log_gamma_magnitude(s) - s * std::log(x) + std::log(total));
}

/// The derivative of order s >= 2 of the logarithm of the gamma function.
double polygamma(double s, double x) {
  const double sign = std::fmod(s, 2) == 0 ? 1 : -1;
  if (!(x <= 0)) return sign * hurwitz_sum(s, x);
  if (x == std::floor(x)) return sign * kInfinity;
  // The sum over all integers has period 1; what it has too much of is a sum at 1 - x.
  return sign * hurwitz_sum(s, x - std::floor(x)) + hurwitz_sum(s, std::ceil(x) - x) - hurwitz_sum(s, 1 - x);
}

/// x / a - 1 - log(x / a), without the cancellation where the two are close.
double divergence(double a, double x) {
  const double excess = (x - a) / a;
  if (std::abs(excess) > 0.25) return excess - std::log(x / a);
  double series = 0;
  for (int k = 30; k >= 2; --k) series = 1.0 / k - excess * series;
  return excess * excess * series;
}

/// x^a exp(-x) / gamma(a). For large `a` the three are each huge, so Stirling's series cancels them beforehand.
double gamma_weight(double a, double x) {
  if (a < 10) return std::exp(a * std::log(x) - x - log_gamma_magnitude(a));
  double series = 0;
  for (std::size_t k = kBernoulli.size(); k > 0; --k) {
    series = series / (a * a) + kBernoulli[k - 1] / static_cast<double>(2 * k * (2 * k - 1));
  }
  return std::sqrt(a / (2 * kPi)) * std::exp(-a * divergence(a, x) - series / a);
}

/// The smaller share by Temme's uniform expansion, for an `a` at which the other methods need thousands of steps.
double tail_for_large_shape(double a, double x) {
  const double exponent = a * divergence(a, x), eta = std::copysign(std::sqrt(2 * exponent / a), x - a);
  if (std::exp(-exponent) == 0) return 0;
  const double first = -1.0 / 3 + eta * (1.0 / 12 + eta * (-2.0 / 135 + eta * (1.0 / 864 + eta / 2835)));
  const double correction = std::exp(-exponent) / std::sqrt(2 * kPi * a) * (first - (1.0 / 540 + eta / 288) / a);
  return std::erfc(std::sqrt(exponent)) / 2 + (x < a ? -correction : correction);
}

double lower_share_by_series(double a, double x) {
  double term = 1, total = 1;
  for (int k = 1; term > total * kEpsilon / 8; ++k) total += term *= x / (a + k);
  return std::min(gamma_weight(a, x) / a * total, 1.0);
}

/// Legendre's continued fraction, by Lentz's method.
double upper_share_by_fraction(double a, double x) {
  constexpr int kMostSteps = 4000;
  double denominator = x + 1 - a, forward = kInfinity, backward = 1 / denominator, total = backward;
  for (int k = 1; k < kMostSteps; ++k) {
    const double numerator = k * (a - k);
    denominator += 2;
    backward = 1 / (denominator + numerator * backward);
    forward = denominator + numerator / forward;
    total *= forward * backward;
    if (std::abs(forward * backward - 1) <= kEpsilon) break;
  }
  return gamma_weight(a, x) * total;
}

}  // namespace

/// Winitzki's estimate, good to 0.2%, refined by Halley's method.
double erfinv(double y) {
  constexpr double kShape = 0.147;
  const double level = std::abs(y);
  if (!(level < 1)) return level == 1 ? y * kInfinity : kNan;
  const double logarithm = std::log((1 - level) * (1 + level)), middle = logarithm / 2 + 2 / (kPi * kShape);
  double x = std::sqrt(std::max(std::sqrt(middle * middle - logarithm / kShape) - middle, 0.0));
  for (int rounds = level < 0.99 ? 2 : 3; rounds > 0; --rounds) {
    // Near 1 only the complement has digits left.
    const double miss = level < 0.5 ? std::erf(x) - level : (1 - level) - std::erfc(x);
    const double newton_step = miss * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
    x -= newton_step / (1 + x * newton_step);
  }
  return std::copysign(x, y);
}

double log_gamma(double x, std::int64_t order) {
  if (order == 0) return log_gamma_magnitude(x);
  return order == 1 ? digamma(x) : polygamma(static_cast<double>(order), x);
}

double bessel_i(double x, std::int64_t order, bool is_scaled) {
  const double size = std::abs(x), sign = order % 2 == 1 && std::signbit(x) ? -1 : 1;
  const auto n = static_cast<double>(order);
  if (std::isinf(x)) return sign * (is_scaled ? 0 : kInfinity);
  double term = 1, total = 1;
  if (size <= 20 + n * n) {
    for (int k = 1; term > total * kEpsilon / 8; ++k) total += term *= size * size / (4 * (k * (k + n)));
    for (int k = 1; k <= order; ++k) total *= size / (2 * k);
    return sign * (is_scaled ? total * std::exp(-size) : total);
  }
  // Hankel's expansion diverges in the end, but this far out its terms drop below the rounding error first.
  for (int k = 1; std::abs(term) > kEpsilon / 8; ++k) {
    total += term *= ((2 * k - 1) * (2 * k - 1) - 4 * n * n) / (8 * k * size);
  }
  const double scaled = sign * total / (std::sqrt(2 * kPi) * std::sqrt(size));
  if (is_scaled) return scaled;
  const double half_growth = std::exp(size / 2);
  return scaled * half_growth * half_growth;
}

double incomplete_gamma(double a, double x, bool is_upper) {
  constexpr double kLargeShape = 1e5;
  if (!(a >= 0 && x >= 0) || (std::isinf(a) && std::isinf(x))) return kNan;
  if (x == 0 || std::isinf(a)) return is_upper ? 1 : 0;
  if (a == 0 || std::isinf(x)) return is_upper ? 0 : 1;
  const bool finds_upper = x >= (a >= kLargeShape ? a : a + 1);
  const double share = a >= kLargeShape ? tail_for_large_shape(a, x)
                       : finds_upper    ? upper_share_by_fraction(a, x)
                                        : lower_share_by_series(a, x);
  return finds_upper == is_upper ? share : 1 - share;
}

}  // namespace piragua::special
