#include "ops/linalg/lapack.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <tuple>

#include "base/error.h"
#include "base/scalar.h"
#include "runtime/call_stack.h"
#include "runtime/float_mode.h"
#include "runtime/headroom.h"
#include "runtime/thread_pool.h"

namespace piragua::linalg {
namespace {

/// OpenBLAS maps a buffer for each thread, and tries for ever if that is refused.
constexpr std::int64_t kLibraryBytes = 64 << 20, kBytesPerThread = 140 << 20;
/// From about this size it takes its parallel routines, which keep large tables on the stack and on the heap.
constexpr std::int32_t kLargeSize = 64;
constexpr std::int64_t kBytesForLargeCall = 32 << 20;

void* open_library() {
  const StandardFloatMode standard;
  require_headroom(kLibraryBytes + kBytesPerThread * thread_count(), "starting LAPACK");
  const char* chosen = std::getenv("PIRAGUA_LAPACK");
  if (chosen && *chosen) {
    if (void* library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL)) return library;
    fail(ErrorKind::kRuntime, "the library that PIRAGUA_LAPACK names does not load: {}", dlerror());
  }
  // The first is the wheel's own. The loader reads $ORIGIN as the folder of this module.
  for (const char* name : {"$ORIGIN/libscipy_openblas.so", "libopenblas.so.0", "liblapack.so.3"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  fail(ErrorKind::kRuntime,
       "it needs LAPACK, and neither libopenblas.so.0 nor liblapack.so.3 loads; install OpenBLAS (on Debian or Ubuntu, "
       "libopenblas0-pthread), or set PIRAGUA_LAPACK to a library's path");
}

/// SciPy's build of OpenBLAS puts a prefix on its names.
void* find_function(void* library, const std::string& name) {
  void* function = dlsym(library, name.c_str());
  return function ? function : dlsym(library, ("scipy_" + name).c_str());
}

/// There is no lock for a forked child to inherit: threads that race here get the same handle.
void* library() {
  static std::atomic<void*> handle{nullptr};
  static std::atomic<int> threads{0};
  if (!handle) handle = open_library();
  if (const int wanted = thread_count(); threads.exchange(wanted) != wanted) {
    if (void* set = find_function(handle, "openblas_set_num_threads")) reinterpret_cast<void (*)(int)>(set)(wanted);
  }
  return handle;
}

std::int32_t fortran_integer(std::int64_t value) {
  require(value <= INT32_MAX, "the matrix is too large: LAPACK counts up to {}, and it needs {}", INT32_MAX, value);
  return static_cast<std::int32_t>(value);
}

char letter_of(DType dtype) {
  if (!is_inexact(dtype) || is_half(dtype)) fail(ErrorKind::kRuntime, "LAPACK has no routines for {}", dtype);
  if (is_complex(dtype)) return dtype == DType::kComplex64 ? 'c' : 'z';
  return dtype == DType::kFloat32 ? 's' : 'd';
}

/// target[j][i] = source[i][j], in bands of lines so that both sides stay in the cache.
void copy_transposed(char* target, std::int64_t target_stride, const char* source, std::int64_t source_stride,
                     std::int64_t lines, std::int64_t length, std::int64_t size) {
  constexpr std::int64_t kBand = 16;
  for (std::int64_t first = 0; first < lines; first += kBand) {
    for (std::int64_t j = 0; j < length; ++j) {
      for (std::int64_t i = first; i < std::min(lines, first + kBand); ++i) {
        char* to = target + (j * target_stride + i) * size;
        const char* from = source + (i * source_stride + j) * size;
        size == 4 ? std::memcpy(to, from, 4) : size == 8 ? std::memcpy(to, from, 8) : std::memcpy(to, from, 16);
      }
    }
  }
}

}  // namespace

Matrix::Matrix(DType dtype, std::int64_t rows, std::int64_t columns)
    : dtype_(dtype),
      rows_(rows),
      columns_(columns),
      bytes_(std::max<std::int64_t>(fortran_integer(stride() * columns), 1) * size_of(dtype)) {}

void Matrix::load(const char* source, std::int64_t rows, std::int64_t columns) {
  copy_transposed(data(), stride(), source, columns, rows, columns, size_of(dtype_));
}

void Matrix::store(char* target, std::int64_t rows, std::int64_t columns) const {
  copy_transposed(target, columns, bytes_.data(), stride(), columns, rows, size_of(dtype_));
}

void Matrix::clear_triangle(bool above) {
  for (std::int64_t column = 0; column < columns_; ++column) {
    const std::int64_t first = above ? 0 : column + 1, end = above ? std::min(column, rows_) : rows_;
    if (first < end) std::fill(at(first, column), at(end, column), 0);
  }
}

void Matrix::clear() { std::fill(bytes_.begin(), bytes_.end(), 0); }

bool Matrix::any_part(bool (*test)(double)) const {
  if (real_dtype(dtype_) == DType::kFloat32) {
    const auto* parts = reinterpret_cast<const float*>(bytes_.data());
    return std::any_of(parts, parts + bytes_.size() / sizeof(float), test);
  }
  const auto* parts = reinterpret_cast<const double*>(bytes_.data());
  return std::any_of(parts, parts + bytes_.size() / sizeof(double), test);
}

bool Matrix::has_nan() const {
  return any_part([](double part) { return std::isnan(part); });
}

bool Matrix::is_finite() const {
  return !any_part([](double part) { return !std::isfinite(part); });
}

Routine::Argument::Argument(std::int64_t value) : number(fortran_integer(value)) {}

Routine::Routine(DType dtype, std::string_view name, std::string_view complex_name)
    : dtype_(dtype),
      name_(fmt::format("{}{}_", letter_of(dtype), is_complex(dtype) && !complex_name.empty() ? complex_name : name)),
      function_(find_function(library(), name_)) {
  if (!function_) fail(ErrorKind::kRuntime, "the LAPACK library lacks the routine {}", name_);
}

bool Routine::takes(const Workspace& workspace) const {
  return workspace.kind != Workspace::Kind::kRealParts || is_complex(dtype_);
}

void Routine::allocate(std::initializer_list<Argument> arguments) {
  for (const Argument& argument : arguments) {
    if (!argument.is_workspace || !takes(argument.workspace)) continue;
    const Workspace::Kind kind = argument.workspace.kind;
    const DType dtype = kind == Workspace::Kind::kElements   ? dtype_
                        : kind == Workspace::Kind::kIntegers ? DType::kInt32
                                                             : real_dtype(dtype_);
    const std::int32_t length = fortran_integer(argument.workspace.length);
    workspaces_.push_back({dtype, length, std::vector<char>(std::max<std::int64_t>(length, 1) * size_of(dtype))});
  }
  if (workspaces_.empty()) return;
  std::int32_t info = 0;
  invoke(arguments, &info);
  for (Allocation& workspace : workspaces_) {
    if (workspace.length >= 0) continue;
    // An answer in float32 may have been rounded down.
    const double answer = Scalar::load(workspace.dtype, workspace.bytes.data()).real();
    workspace.length = fortran_integer(static_cast<std::int64_t>(answer * (1 + 1e-6)) + 1);
    workspace.bytes.resize(std::int64_t{workspace.length} * size_of(workspace.dtype));
  }
}

void Routine::invoke(std::initializer_list<Argument> arguments, std::int32_t* info) {
  // Fortran takes addresses, and then the length of each string. The C convention lets a caller pass spare words, so
  // one signature serves every routine.
  std::array<std::uintptr_t, 18> words;
  words.fill(1);
  std::size_t count = 0, next_workspace = 0;
  const auto pass = [&](const void* address) { words.at(count++) = reinterpret_cast<std::uintptr_t>(address); };
  for (const Argument& argument : arguments) {
    if (argument.pointer) {
      pass(argument.pointer);
    } else if (argument.letter != 0) {
      pass(&argument.letter);
    } else if (!argument.is_workspace) {
      pass(&argument.number);
    } else if (takes(argument.workspace)) {
      const Allocation& workspace = workspaces_.at(next_workspace++);
      pass(workspace.bytes.data());
      if (argument.workspace.length < 0) pass(&workspace.length);
    }
  }
  if (info) pass(info);
  std::apply([&](auto... word) { reinterpret_cast<void (*)(decltype(word)...)>(function_)(word...); }, words);
}

int Routine::operator()(std::initializer_list<Argument> arguments) {
  if (workspaces_.empty()) allocate(arguments);
  std::int32_t info = 0;
  if (std::ranges::any_of(arguments, [](const Argument& argument) { return argument.number >= kLargeSize; })) {
    require_headroom(kBytesForLargeCall, "LAPACK's work");
    with_deep_stack([&] { invoke(arguments, &info); });
  } else {
    invoke(arguments, &info);
  }
  require(info >= 0, "LAPACK's {} refuses its argument {}", name_, -info);
  return info;
}

}  // namespace piragua::linalg
