// As much of CUDA C++ as our generated source uses, for the host's compiler.
#pragma once

#include "emulated_thread.h"

static EmulatedThread emulated;
#define threadIdx emulated.thread
#define blockIdx emulated.group
#define blockDim emulated.group_size
#define gridDim emulated.groups
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static
#define __syncthreads() emulated.wait_for_group()

#define __int_as_float(x) __builtin_bit_cast(float, static_cast<int>(x))
#define __float_as_int(x) __builtin_bit_cast(int, static_cast<float>(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, static_cast<long long>(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, static_cast<double>(x))
#define __fmul_rn(a, b) (static_cast<float>(a) * static_cast<float>(b))
#define __dmul_rn(a, b) (static_cast<double>(a) * static_cast<double>(b))

#define ONE(name)      \
  double name(double); \
  float name##f(float);
#define TWO(name)              \
  double name(double, double); \
  float name##f(float, float);
extern "C" {
// clang-format off
ONE(fabs) ONE(sqrt) ONE(floor) ONE(ceil) ONE(trunc) ONE(rint) ONE(exp) ONE(expm1) ONE(log) ONE(log1p) ONE(log2)
ONE(log10) ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh)
ONE(atanh) ONE(erf) TWO(pow) TWO(atan2) TWO(fmod)
    // clang-format on
    double fma(double, double, double);
float fmaf(float, float, float);
}
#undef ONE
#undef TWO

/// The only assembly is the pair of conversions of float16, each from `a` to `r`.
#define asm(...) r = emulate_conversion(a)
inline float emulate_conversion(short a) { return __builtin_bit_cast(_Float16, a); }
inline short emulate_conversion(float a) { return __builtin_bit_cast(short, static_cast<_Float16>(a)); }

template <class T>
T atomicAdd(T* word, T value) {
  return (*word += value) - value;
}

template <class T>
T atomicCAS(T* word, T expected, T value) {
  const T old = *word;
  if (old == expected) *word = value;
  return old;
}

template <class T>
T __shfl_sync(unsigned, T value, unsigned lane, unsigned width = 32) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(value));
  bits = emulated.exchange(bits, threadIdx.x % 32 / width * width + lane % width);
  __builtin_memcpy(&value, &bits, sizeof(value));
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned flipped, unsigned width = 32) {
  return __shfl_sync(mask, value, threadIdx.x ^ flipped, width);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, unsigned width = 32) {
  return __shfl_sync(mask, value, threadIdx.x + (threadIdx.x % width + distance < width ? distance : 0), width);
}

template <auto kKernel, class... Parameters>
EmulatedKernel emulate(void (*)(Parameters...)) {
  static const int sizes[] = {sizeof(Parameters)..., 0};
  struct Call {
    explicit Call(Parameters... values) { kKernel(values...); }
  };
  // Braces read the parameters in order.
  return {&emulated, [](void** next) { Call{*static_cast<Parameters*>(*next++)...}; }, sizes};
}
