#pragma once

// Special functions of real numbers, in double precision. Each takes a bounded time for any argument.

#include <cstdint>

namespace piragua::special {

double erfinv(double y);
/// The logarithm of |gamma(x)|, differentiated `order` times: digamma is the first derivative.
double log_gamma(double x, std::int64_t order = 0);
/// The modified Bessel function of the first kind, of a small whole order; if scaled, times exp(-|x|).
double bessel_i(double x, std::int64_t order, bool is_scaled);
/// The share of the integral for gamma(a) that lies below x, or above it.
double incomplete_gamma(double a, double x, bool is_upper);

}  // namespace piragua::special
