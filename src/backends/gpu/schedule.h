#pragma once

// How a kernel's points are shared among threads. That depends on the sizes, so a kernel has a few *forms*, each a
// function of its own, and a launch picks among them. No result depends on the order in which threads run.

#include <optional>
#include <string>
#include <vector>

#include "backends/gpu/source.h"

namespace piragua::gpu {

using Symbols = std::span<const std::int64_t>;

struct Form {
  enum class Kind : std::uint8_t {
    kAlone,    // a thread for each outer point
    kTeams,    // several threads of one group for each outer point
    kOrdered,  // each thread walks the axes along which stores may collide
    kTiles,    // a group for each tile of a product
  };
  Kind kind = Kind::kAlone;
  /// The neighbouring points of the vector axis that a thread takes at once.
  int lanes = 1;
  /// Indices take 64 bits.
  bool is_wide = false;
  /// If not -1, the inner points are split among groups, which leave *parts* of their reductions in scratch memory.
  /// This form adds up the parts of earlier stages and runs this one, or after the last stage makes the outer stores.
  int split_stage = -1;
  /// For kOrdered: the axes whose points never collide.
  AxisSet parallel_axes = 0;

  bool operator==(const Form&) const = default;
};

/// One launch of a form.
struct Pass {
  Form form;
  std::int64_t groups = 0;
  /// The outer point to start from.
  std::int64_t first = 0;
  /// The logarithm of the threads that share an outer point.
  std::int64_t team_bits = 0;
  std::int64_t splits = 1;
};

struct Plan {
  std::vector<Pass> passes;
  std::int64_t scratch_bytes = 0;
};

/// A kernel that is one sum of `a * b`, with its outer axes by which of the two vary along them.
struct Product {
  int sum = -1, a = -1, b = -1;
  std::vector<int> batch_axes, row_axes, column_axes;

  static std::optional<Product> of(const Kernel& kernel);
};

/// What is known of a kernel before its sizes are.
struct Schedule {
  Schedule(const KernelRequest& request, const Target& for_target);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  /// `is_aligned` says that every buffer in `vector_buffers` starts at a multiple of `kVectorBytes`.
  Plan plan(Symbols symbols, bool is_aligned) const;
  /// The pass that makes the outer stores from `splits` parts of each reduction. A reduction's parts are laid out as
  /// [split, outer axes], and those of the next begin 8 bytes for each part later.
  Pass finishing_pass(Symbols symbols, std::int64_t splits) const;
  /// It takes the device's buffers, `scratch` if the form is split, and `status` if there are checks; then the host's
  /// numbers, the symbols, `first`, `team_bits` and `splits`, and `first_fault` if there are checks.
  std::string function(const Form& form, const std::string& name) const;

  /// If `lanes` neighbours of this access can be one aligned vector, the sizes that must be multiples of `lanes`.
  std::optional<Shape> vector_conditions(const Size& address, int predicate) const;
  Size extent_of(std::span<const int> axes) const;

  static constexpr int kVectorBytes = 16;

  const Target target;
  const Kernel kernel;
  const KernelAnalysis analysis;
  const std::optional<Product> product;
  std::vector<int> outer_axes, inner_axes;
  /// For each buffer, the dtype of its number if the host holds it.
  std::vector<std::optional<DType>> host_numbers;
  int symbol_count = 0;
  bool has_checks = false;
  /// Neighbouring threads take neighbouring inner points, instead of outer ones.
  bool is_by_rows = false;
  int vector_axis = -1, lanes = 1;
  std::vector<int> vector_buffers;

 private:
  void choose_lanes();
  bool needs_wide_indices(Symbols symbols) const;
  Plan plan_points(Symbols symbols, int usable_lanes) const;
  Plan plan_reductions(Symbols symbols, int usable_lanes) const;

  Shape multiples_of_lanes_;
};

/// At least the magnitude of the size, and of each part of it, at any point.
double magnitude_of(const Size& size, Symbols symbols);
/// A term as the product of its symbols and coefficient, and that of the rest.
std::pair<Size, Size> split_counters(const Term& term);

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
/// Enough for a form that goes on by the size of the whole launch.
std::int64_t groups_for(std::int64_t threads, const Target& target);

// Each of these is null where the plain plan serves.
std::optional<Pass> plan_ordered(const Schedule& schedule, Symbols symbols);
std::optional<Pass> plan_tiles(const Schedule& schedule, Symbols symbols);

class SourceWriter;
void write_alone(SourceWriter& w);
void write_teams(SourceWriter& w);
void write_ordered(SourceWriter& w);
void write_tiles(SourceWriter& w);
/// All that one thread does for the outer point that is bound.
void write_point(SourceWriter& w);

}  // namespace piragua::gpu
