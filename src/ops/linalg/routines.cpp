#include "ops/linalg/routines.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/host_call.h"
#include "ops/linalg/lapack.h"

namespace piragua::linalg {
namespace {

using Workspace = Routine::Workspace;
constexpr Workspace kWork;
constexpr Workspace real_work(std::int64_t length = -1) { return {Workspace::Kind::kRealParts, length}; }
constexpr Workspace integer_work(std::int64_t length = -1) { return {Workspace::Kind::kIntegers, length}; }
constexpr std::array<double, 2> kOne = {1, 0}, kZero = {0, 0};

/// The problems of one call, which the leading axes of its first operand number.
struct Batch {
  explicit Batch(HostCall& host_call, int own_axes = 2) : call(host_call), dtype(call.operands[0].type->dtype) {
    const Shape& shape = call.operands[0].type->shape;
    count = product(std::span(shape).first(shape.size() - own_axes)).evaluate(call.symbols);
    rows = call.size(call.operands[0], -own_axes);
    columns = call.size(call.operands[0], -1);
  }

  char* operand(int which, std::int64_t i) const { return part(call.operands[which], i); }
  char* result(int which, std::int64_t i) const { return part(call.results[which], i); }
  char* part(const HostValue& value, std::int64_t i) const { return value.data + value.bytes / count * i; }
  bool has_nothing_to_write() const {
    return std::all_of(call.results.begin(), call.results.end(), [](const HostValue& each) { return each.bytes == 0; });
  }

  void fill_results(std::int64_t i, double value) const {
    for (const HostValue& each : call.results) {
      for (char* at = part(each, i); at < part(each, i + 1); at += size_of(each.type->dtype)) {
        Scalar(value).store(each.type->dtype, at);
      }
    }
  }
  void fill_results_with_nan(std::int64_t i) const { fill_results(i, std::numeric_limits<double>::quiet_NaN()); }

  std::string name(std::int64_t i) const {
    return count == 1 ? "the matrix" : fmt::format("matrix {} of the batch", i);
  }
  void require_that(bool holds, std::int64_t i, std::string_view problem) const {
    if (!holds) fail(ErrorKind::kValue, "{} {}", name(i), problem);
  }

  HostCall& call;
  DType dtype;
  std::int64_t count, rows, columns;
};

constexpr std::string_view kNotFinite = "holds NaN or infinity", kDiverges = "makes the iteration fail to converge";

void set_diagonal_to_one(Matrix& matrix, DType dtype, std::int64_t size) {
  for (std::int64_t j = 0; j < size; ++j) Scalar(1).store(dtype, matrix.at(j, j));
}

/// A real routine gives a conjugate pair of eigenvectors as two columns: the real parts, then the imaginary ones.
void store_eigenpairs(const Batch& batch, std::int64_t i, Matrix& reals, Matrix& imaginaries, Matrix* vectors) {
  const DType dtype = batch.dtype, wide = complex_dtype(dtype);
  const std::int64_t n = batch.rows, size = size_of(wide);
  const auto read = [&](const char* element) { return Scalar::load(dtype, element).real(); };
  for (std::int64_t j = 0; j < n; ++j) {
    const double imaginary = read(imaginaries.at(j));
    Scalar(read(reals.at(j)), imaginary).store(wide, batch.result(0, i) + j * size);
    const std::int64_t first = imaginary < 0 ? j - 1 : j;
    for (std::int64_t row = 0; vectors && row < n; ++row) {
      const double other = imaginary == 0 ? 0 : read(vectors->at(row, first + 1));
      const Scalar element(read(vectors->at(row, first)), imaginary < 0 ? -other : other);
      element.store(wide, batch.result(1, i) + (row * n + j) * size);
    }
  }
}

/// Scaling and squaring with the Padé approximant of degree 13 (Higham, 2005). The coefficients are real, so complex
/// matrices are combined as arrays of parts, and the transpose that LAPACK sees changes nothing.
class Exponential {
 public:
  using Parts = std::vector<double>;

  Exponential(DType dtype, std::int64_t n)
      : n_(n), width_(is_complex(dtype) ? 2 * n : n), gemm_(dtype, "gemm"), gesv_(dtype, "gesv"), pivots_(n) {
    for (int k = 1; k <= kDegree; ++k) weights_[k] = weights_[k - 1] * (kDegree - k + 1) / (k * (2 * kDegree - k + 1));
  }

  /// False if the matrix is not finite.
  bool replace(Parts& a) {
    constexpr double kLargestNorm = 5.37;
    double norm = 0;
    for (auto line = a.begin(); line != a.end(); line += width_) {
      const double total =
          std::accumulate(line, line + width_, 0.0, [](double s, double x) { return s + std::abs(x); });
      if (!std::isfinite(total)) return false;
      norm = std::max(norm, total);
    }
    const int squarings = norm > kLargestNorm ? std::ilogb(norm / kLargestNorm) + 1 : 0;
    for (double& part : a) part = std::ldexp(part, -squarings);
    powers_[0] = times(a, a);
    powers_[1] = times(powers_[0], powers_[0]);
    powers_[2] = times(powers_[1], powers_[0]);
    const Parts odd = times(a, every_other_term(1));
    Parts denominator = every_other_term(0);
    for (std::size_t j = 0; j < a.size(); ++j) {
      a[j] = denominator[j] + odd[j];
      denominator[j] -= odd[j];
    }
    gesv_({n_, n_, denominator.data(), n_, pivots_.data(), a.data(), n_});
    for (int step = 0; step < squarings; ++step) a = times(a, a);
    return true;
  }

 private:
  static constexpr int kDegree = 13;

  Parts times(const Parts& a, const Parts& b) {
    Parts c(a.size());
    gemm_.apply({'N', 'N', n_, n_, n_, kOne.data(), a.data(), n_, b.data(), n_, kZero.data(), c.data(), n_});
    return c;
  }

  /// The sum of weights[first + k] * a^k over even k.
  Parts every_other_term(int first) {
    const auto plus_powers = [&](Parts total, int weight) {
      for (int k = 0; k < 3; ++k) {
        for (std::size_t j = 0; j < total.size(); ++j) total[j] += weights_[weight + 2 * k] * powers_[k][j];
      }
      return total;
    };
    Parts total = plus_powers(times(powers_[2], plus_powers(Parts(n_ * width_), first + 8)), first + 2);
    for (std::int64_t j = 0; j < n_; ++j) total[j * (width_ + width_ / n_)] += weights_[first];
    return total;
  }

  std::int64_t n_, width_;
  Routine gemm_, gesv_;
  std::vector<std::int32_t> pivots_;
  std::array<double, kDegree + 1> weights_ = {1};
  /// a^2, a^4 and a^6.
  std::array<Parts, 3> powers_;
};

}  // namespace

void run_lu(HostCall& call) {
  const Batch batch(call);
  Routine getrf(batch.dtype, "getrf");
  Matrix a(batch.dtype, batch.rows, batch.columns), pivots(DType::kInt32, std::min(batch.rows, batch.columns));
  for (std::int64_t i = 0; i < batch.count; ++i) {
    a.load(batch.operand(0, i));
    Scalar(getrf({batch.rows, batch.columns, a, a.stride(), pivots})).store(DType::kInt32, batch.result(2, i));
    a.store(batch.result(0, i));
    pivots.store(batch.result(1, i));
  }
}

void run_pivot_order(HostCall& call) {
  const Batch batch(call, 1);
  const std::int64_t rows = call.size(call.results[0], -1);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    const auto* pivots = reinterpret_cast<const std::int32_t*>(batch.operand(0, i));
    auto* order = reinterpret_cast<std::int32_t*>(batch.result(0, i));
    auto* inverse = reinterpret_cast<std::int32_t*>(batch.result(1, i));
    std::iota(order, order + rows, 0);
    for (std::int64_t j = 0; j < batch.columns; ++j) {
      require(pivots[j] >= 1 && pivots[j] <= rows, "a pivot must be a row from 1 to {}, not {}", rows, pivots[j]);
      std::swap(order[j], order[pivots[j] - 1]);
    }
    for (std::int32_t j = 0; j < rows; ++j) inverse[order[j]] = j;
  }
}

void run_solve(HostCall& call) {
  const Batch batch(call);
  if (batch.has_nothing_to_write()) return;
  const std::int64_t n = batch.rows, sides = call.size(call.operands[1], -1);
  // OpenBLAS's gesv wakes its threads for the smallest matrix; these two do not.
  Routine getrf(batch.dtype, "getrf"), getrs(batch.dtype, "getrs");
  Matrix a(batch.dtype, n, n), b(batch.dtype, n, sides), pivots(DType::kInt32, n);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    a.load(batch.operand(0, i));
    b.load(batch.operand(1, i));
    batch.require_that(!a.has_nan(), i, "is not invertible: it holds NaN");
    batch.require_that(getrf({n, n, a, n, pivots}) == 0, i, "is not invertible: it is singular");
    getrs({'N', n, sides, a, n, pivots, b, n});
    b.store(batch.result(0, i));
  }
}

void run_triangular_solve(HostCall& call) {
  const Batch batch(call);
  if (batch.has_nothing_to_write()) return;
  const std::int64_t n = batch.rows, sides = call.size(call.operands[1], -1);
  Routine trsm(batch.dtype, "trsm");
  Matrix one(batch.dtype, 1);
  set_diagonal_to_one(one, batch.dtype, 1);
  std::copy_n(call.operands[1].data, call.results[0].bytes, call.results[0].data);
  // BLAS sees the transposes, so the system is solved from the right, with the other triangle.
  const char triangle = call.op.flag("upper") ? 'L' : 'U', diagonal = call.op.flag("is_unit") ? 'U' : 'N';
  for (std::int64_t i = 0; i < batch.count; ++i) {
    trsm.apply({'R', triangle, 'N', diagonal, sides, n, one, batch.operand(0, i), n, batch.result(0, i), sides});
  }
}

void run_cholesky(HostCall& call) {
  const Batch batch(call);
  Routine potrf(batch.dtype, "potrf");
  Matrix a(batch.dtype, batch.rows, batch.rows);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    a.load(batch.operand(0, i));
    a.clear_triangle(true);
    const bool is_finite = a.is_finite();
    const int minor = potrf({'L', batch.rows, a, a.stride()});
    if (minor != 0 && is_finite) {
      fail(ErrorKind::kValue, "{} is not positive definite: its leading minor of order {} is not positive",
           batch.name(i), minor);
    }
    minor == 0 ? a.store(batch.result(0, i)) : batch.fill_results_with_nan(i);
  }
}

void run_qr(HostCall& call) {
  const Batch batch(call);
  if (batch.has_nothing_to_write()) return;
  const std::int64_t m = batch.rows, n = batch.columns, k = std::min(m, n), width = call.size(call.results[0], -1);
  Routine geqrf(batch.dtype, "geqrf"), orgqr(batch.dtype, "orgqr", "ungqr");
  Matrix a(batch.dtype, m, n), q(batch.dtype, m, width), tau(batch.dtype, k);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    a.load(batch.operand(0, i));
    geqrf({m, n, a, m, tau, kWork});
    std::copy(a.data(), a.at(0, k), q.data());
    orgqr({m, width, k, q, m, tau, kWork});
    q.store(batch.result(0, i));
    a.clear_triangle(false);
    a.store(batch.result(1, i), width, n);
  }
}

void run_svd(HostCall& call) {
  const Batch batch(call);
  if (batch.has_nothing_to_write()) return;
  const bool has_vectors = call.results.size() > 1;
  const std::int64_t m = batch.rows, n = batch.columns, k = std::min(m, n);
  const std::int64_t u_columns = has_vectors ? call.size(call.results[1], -1) : 0;
  const std::int64_t v_rows = has_vectors ? call.size(call.results[2], -2) : 0;
  const char job = !has_vectors ? 'N' : call.op.flag("is_full") ? 'A' : 'S';
  const std::int64_t real_parts = has_vectors ? k * std::max(5 * k + 7, 2 * (m + n) + 1) : 7 * k;
  Routine gesdd(batch.dtype, "gesdd");
  Matrix a(batch.dtype, m, n), s(real_dtype(batch.dtype), k), u(batch.dtype, m, u_columns), vh(batch.dtype, v_rows, n);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    a.load(batch.operand(0, i));
    if (!a.is_finite()) {
      batch.require_that(!a.has_nan(), i, "holds NaN");
      batch.fill_results_with_nan(i);
      continue;
    }
    if (k == 0) {
      set_diagonal_to_one(u, batch.dtype, u_columns);
      set_diagonal_to_one(vh, batch.dtype, v_rows);
    } else {
      const int info =
          gesdd({job, m, n, a, m, s, u, m, vh, vh.stride(), kWork, real_work(real_parts), integer_work(8 * k)});
      batch.require_that(info == 0, i, kDiverges);
    }
    s.store(batch.result(0, i));
    if (!has_vectors) continue;
    u.store(batch.result(1, i));
    vh.store(batch.result(2, i));
  }
}

void run_eigh(HostCall& call) {
  const Batch batch(call);
  if (batch.has_nothing_to_write()) return;
  const bool has_vectors = call.results.size() > 1, is_upper = call.op.flag("upper");
  const std::int64_t n = batch.rows;
  Routine syevd(batch.dtype, "syevd", "heevd");
  Matrix a(batch.dtype, n, n), values(real_dtype(batch.dtype), n);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    a.load(batch.operand(0, i));
    a.clear_triangle(!is_upper);
    if (!a.is_finite()) {
      batch.fill_results_with_nan(i);
      continue;
    }
    const int info =
        syevd({has_vectors ? 'V' : 'N', is_upper ? 'U' : 'L', n, a, n, values, kWork, real_work(), integer_work()});
    batch.require_that(info == 0, i, kDiverges);
    values.store(batch.result(0, i));
    if (has_vectors) a.store(batch.result(1, i));
  }
}

void run_eig(HostCall& call) {
  const Batch batch(call);
  if (batch.has_nothing_to_write()) return;
  const bool has_vectors = call.results.size() > 1;
  const char job = has_vectors ? 'V' : 'N';
  const std::int64_t n = batch.rows;
  Routine geev(batch.dtype, "geev");
  Matrix a(batch.dtype, n, n), values(batch.dtype, n), imaginaries(batch.dtype, n), unused(batch.dtype, 1),
      vectors(batch.dtype, n, has_vectors ? n : 0);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    a.load(batch.operand(0, i));
    batch.require_that(a.is_finite(), i, kNotFinite);
    if (!is_complex(batch.dtype)) {
      batch.require_that(geev({'N', job, n, a, n, values, imaginaries, unused, 1, vectors, n, kWork}) == 0, i,
                         kDiverges);
      store_eigenpairs(batch, i, values, imaginaries, has_vectors ? &vectors : nullptr);
      continue;
    }
    batch.require_that(geev({'N', job, n, a, n, values, unused, 1, vectors, n, kWork, real_work(2 * n)}) == 0, i,
                       kDiverges);
    values.store(batch.result(0, i));
    if (has_vectors) vectors.store(batch.result(1, i));
  }
}

void run_lstsq(HostCall& call) {
  const Batch batch(call);
  const std::string& driver = call.op.text("driver");
  const std::int64_t m = batch.rows, n = batch.columns, k = std::min(m, n), given = call.size(call.operands[1], -1);
  // Some drivers refuse, or skip the rank, when there is no right-hand side.
  const std::int64_t sides = std::max<std::int64_t>(given, 1), height = std::max(m, n);
  // gelsd takes no length for its integers: this is its documented need, with 32 levels of subdivision at most.
  const Workspace integers = integer_work(k * (3 * 32 + 11));
  const void* rcond = call.operands[2].data;
  Routine solve(batch.dtype, driver);
  Matrix a(batch.dtype, m, n), b(batch.dtype, height, sides), s(batch.dtype, k), pivots(DType::kInt32, n);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    batch.fill_results(i, 0);
    if (k == 0) continue;
    a.load(batch.operand(0, i));
    b.clear();
    b.load(batch.operand(1, i), m, given);
    batch.require_that(a.is_finite() && b.is_finite(), i, "or its right-hand side holds NaN or infinity");
    char* rank = batch.result(1, i);
    if (driver == "gels") {
      batch.require_that(solve({'N', m, n, sides, a, m, b, height, kWork}) == 0, i,
                         "lacks the full rank that the driver 'gels' needs; choose another driver");
    } else if (driver == "gelsy") {
      pivots.clear();
      solve({m, n, sides, a, m, b, height, pivots, rcond, rank, kWork});
    } else {
      const int info = driver == "gelsd" ? solve({m, n, sides, a, m, b, height, s, rcond, rank, kWork, integers})
                                         : solve({m, n, sides, a, m, b, height, s, rcond, rank, kWork});
      batch.require_that(info == 0, i, kDiverges);
      s.store(batch.result(2, i));
    }
    b.store(batch.result(0, i), n, given);
  }
}

void run_matrix_exp(HostCall& call) {
  const Batch batch(call);
  if (batch.has_nothing_to_write()) return;
  Exponential exponential(batch.dtype, batch.rows);
  for (std::int64_t i = 0; i < batch.count; ++i) {
    Exponential::Parts a(reinterpret_cast<const double*>(batch.operand(0, i)),
                         reinterpret_cast<const double*>(batch.operand(0, i + 1)));
    if (exponential.replace(a)) {
      std::copy(a.begin(), a.end(), reinterpret_cast<double*>(batch.result(0, i)));
    } else {
      batch.fill_results_with_nan(i);
    }
  }
}

}  // namespace piragua::linalg
