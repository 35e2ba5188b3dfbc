#include "ops/fourier/transform.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <kissfft/kissfft.hh>
#include <map>
#include <memory>
#include <numbers>
#include <vector>

#include "runtime/thread_pool.h"

namespace piragua::fourier {
namespace {

using Complex = std::complex<double>;
using Line = std::vector<Complex>;

/// exp(-i pi numerator / denominator).
Complex half_turns(std::int64_t numerator, std::int64_t denominator) {
  return std::polar(1.0, -std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
}

/// KISS FFT takes time in proportion to each prime factor.
bool has_large_factor(std::int64_t length) {
  constexpr std::int64_t kLargestDirectFactor = 31;
  for (std::int64_t factor = 2; factor <= kLargestDirectFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

/// The forward transform of complex lines of one length. It holds scratch, so it serves one thread.
class ComplexPlan {
 public:
  explicit ComplexPlan(std::int64_t length)
      : size_(has_large_factor(length) ? std::bit_ceil(static_cast<std::size_t>(2 * length - 1)) : length),
        fft_(size_, false) {
    if (!has_large_factor(length)) return;
    filter_ = padded_ = spectrum_ = Line(size_);
    // k^2 is taken modulo a whole turn, so that the angle stays exact.
    for (std::int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
      chirp_.push_back(half_turns(square, length));
      padded_[k] = padded_[(size_ - k) % size_] = std::conj(chirp_.back()) / static_cast<double>(size_);
    }
    fft_.transform(padded_.data(), filter_.data());
  }

  void run(const Complex* input, Complex* output) {
    if (chirp_.empty()) return fft_.transform(input, output);
    // Bluestein's way: the transform is a convolution with a chirp, which may be padded to a power of two.
    for (std::size_t k = 0; k < size_; ++k) padded_[k] = k < chirp_.size() ? input[k] * chirp_[k] : 0;
    fft_.transform(padded_.data(), spectrum_.data());
    for (std::size_t k = 0; k < size_; ++k) spectrum_[k] = std::conj(spectrum_[k] * filter_[k]);
    fft_.transform(spectrum_.data(), padded_.data());
    for (std::size_t k = 0; k < chirp_.size(); ++k) output[k] = std::conj(padded_[k]) * chirp_[k];
  }

 private:
  std::size_t size_;
  kissfft<double> fft_;
  Line chirp_, filter_, padded_, spectrum_;
};

/// Forward transforms from `input` to `output`. Real samples are stored densely, as doubles; an even number of them
/// is transformed as half as many complex numbers.
class Plan {
 public:
  Plan(std::int64_t length, bool has_real_side)
      : input(length + 1),
        output(length + 1),
        length_(length),
        half_(has_real_side && length % 2 == 0 ? length / 2 : 0),
        complex_(half_ > 0 ? half_ : length) {
    for (std::int64_t k = 0; half_ > 0 && k <= half_; ++k) twiddles_.push_back(half_turns(k, half_) * Complex(0, -1));
  }

  void complex_to_complex() { complex_.run(input.data(), output.data()); }

  void real_to_complex() {
    if (half_ == 0) {
      for (std::int64_t k = length_ - 1; k >= 0; --k) input[k] = samples(input)[k];
      complex_to_complex();
    } else {
      complex_to_complex();
      output[half_] = output[0];
      for (std::int64_t k = 0; k <= half_; ++k) input[k] = combined(output[k], output[half_ - k], twiddles_[k]) * 0.5;
      std::swap(input, output);
    }
    drop_imaginary_ends(output);
  }

  void complex_to_real() {
    drop_imaginary_ends(input);
    if (half_ == 0) {
      for (std::int64_t k = 1; 2 * k < length_; ++k) input[length_ - k] = std::conj(input[k]);
      complex_to_complex();
      for (std::int64_t k = 0; k < length_; ++k) samples(output)[k] = output[k].real();
    } else {
      for (std::int64_t k = 0; k < half_; ++k) output[k] = combined(input[k], input[half_ - k], -twiddles_[k]);
      std::swap(input, output);
      complex_to_complex();
    }
  }

  static double* samples(Line& line) { return reinterpret_cast<double*>(line.data()); }

  Line input, output;

 private:
  static Complex combined(Complex own, Complex mirrored, Complex twiddle) {
    return own + std::conj(mirrored) + twiddle * (own - std::conj(mirrored));
  }

  /// The frequencies that are their own mirror images are real.
  void drop_imaginary_ends(Line& spectrum) const {
    spectrum[0].imag(0);
    if (half_ > 0) spectrum[half_].imag(0);
  }

  std::int64_t length_, half_;
  ComplexPlan complex_;
  Line twiddles_;
};

using Plans = std::vector<Plan>;

/// One plan for each thread. Making one costs more than running it, so the short ones are kept.
std::shared_ptr<Plans> plans_for(std::int64_t length, bool has_real_side, int count) {
  constexpr std::int64_t kLongestKept = 1 << 15;
  constexpr std::size_t kMostKept = 16;
  thread_local std::map<std::int64_t, std::shared_ptr<Plans>> kept;
  const std::int64_t key = has_real_side ? -length : length;
  const auto found = kept.find(key);
  std::shared_ptr<Plans> plans =
      found != kept.end() ? found->second : std::make_shared<Plans>(1, Plan(length, has_real_side));
  while (std::ssize(*plans) < count) plans->push_back(Plan(plans->front()));
  if (found == kept.end() && length <= kLongestKept) {
    if (kept.size() >= kMostKept) kept.clear();
    kept[key] = plans;
  }
  return plans;
}

/// Where the lines of one side are, counted in real parts.
struct Side {
  Side(const Transform& transform, DType own, DType other)
      : is_single(real_dtype(own) == DType::kFloat32),
        parts(is_complex(own) ? 2 : 1),
        count(is_complex(own) && !is_complex(other) ? transform.length / 2 + 1 : transform.length),
        inner(transform.inner),
        // The inverse transform is the conjugate of the forward transform of the conjugate.
        imaginary_sign(transform.is_forward ? 1 : -1) {}

  std::int64_t start(std::int64_t line) const { return (line / inner * count * inner + line % inner) * parts; }

  void read(const char* data, std::int64_t line, double* target) const {
    const auto load = [&](std::int64_t at) {
      return is_single ? reinterpret_cast<const float*>(data)[at] : reinterpret_cast<const double*>(data)[at];
    };
    for (std::int64_t k = 0, at = start(line); k < count; ++k, at += inner * parts) {
      *target++ = load(at);
      if (parts == 2) *target++ = load(at + 1) * imaginary_sign;
    }
  }

  void write(const double* source, double scale, char* data, std::int64_t line) const {
    const auto store = [&](std::int64_t at, double value) {
      if (is_single) {
        reinterpret_cast<float*>(data)[at] = static_cast<float>(value);
      } else {
        reinterpret_cast<double*>(data)[at] = value;
      }
    };
    for (std::int64_t k = 0, at = start(line); k < count; ++k, at += inner * parts) {
      store(at, *source++ * scale);
      // Adding zero turns -0 into 0, whose angle is the usual one.
      if (parts == 2) store(at + 1, *source++ * scale * imaginary_sign + 0.0);
    }
  }

  bool is_single;
  std::int64_t parts, count, inner;
  double imaginary_sign;
};

}  // namespace

void Transform::run() const {
  constexpr std::int64_t kElementsForAThread = 4096;
  const std::int64_t lines = outer * inner;
  const auto threads =
      static_cast<int>(std::min({std::int64_t{thread_count()}, lines, lines * length / kElementsForAThread + 1}));
  const Side from(*this, input_dtype, output_dtype), to(*this, output_dtype, input_dtype);
  const std::shared_ptr<Plans> plans = plans_for(length, from.parts != to.parts, threads);
  run_in_parts(threads, [&](int part, int parts) {
    Plan& plan = (*plans)[part];
    for (std::int64_t line = lines * part / parts; line < lines * (part + 1) / parts; ++line) {
      from.read(input, line, Plan::samples(plan.input));
      from.parts == to.parts ? plan.complex_to_complex()
      : from.parts == 1      ? plan.real_to_complex()
                             : plan.complex_to_real();
      to.write(Plan::samples(plan.output), scale, output, line);
    }
  });
}

}  // namespace piragua::fourier
