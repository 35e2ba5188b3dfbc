#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "ops/builder.h"
#include "runtime/array.h"

namespace piragua {

/// A program as the user builds it: it keeps in-place ops, and each value keeps its identity.
class StaticProgram {
 public:
  StaticProgram();
  StaticProgram(const StaticProgram&) = delete;
  StaticProgram& operator=(const StaticProgram&) = delete;
  ~StaticProgram();

  /// Public ops only: primitives trust their arguments.
  static std::shared_ptr<StaticProgram> parse(std::string_view text);
  /// For testing, only the forward ops are kept, and each is put into its test mode.
  std::shared_ptr<StaticProgram> clone(bool for_test) const;
  /// `fill` gets an empty program.
  static std::shared_ptr<StaticProgram> filled_by(const std::function<void(Program&, Symbols&)>& fill);
  /// A clone for inference: what `outputs` need, or every forward op, in test mode and with `inputs` as its feeds.
  std::shared_ptr<StaticProgram> extract(const Values& inputs, const Values& outputs, bool keeps_forward) const;
  /// Appends the ops of `source`, whose inputs `bound` maps to values of this program. Returns the twins of `outputs`.
  Values splice(const StaticProgram& source, ValueMap bound, Values outputs);

  const Program& program() const { return program_; }
  /// Changes whenever the program does, and is never the same for two programs.
  std::uint64_t revision() const { return revision_; }
  void touch();

  /// Returns the op's own results; the operands that it updates are not among them.
  Values emit(Call call, Location location);
  /// A constant with the array's present contents.
  Value emit_constant(const Array& array, Location location);
  /// The value itself if it can be used here. A persistable input of another program is declared in this one.
  Value adopt(Value value);

  /// A value of the top block; null if there is none.
  Value find(const std::string& name) const;
  Value find_twin(Value value) const;

  /// Appends one `grad` op. A null cotangent is all ones. An input that no target depends on gives null.
  Values gradients(const Values& targets, Values cotangents, const Values& inputs, const Values& blocked,
                   Location location);

  /// Gets fresh arguments, and gives the next condition followed by the next values.
  using LoopTracer = std::function<Values(const Values& arguments)>;
  /// If `trace` throws, nothing is added.
  Values while_loop(Value condition, const Values& initial, const LoopTracer& trace,
                    std::optional<std::int64_t> memory_budget, Location location);

  /// `trace` is called for the true side and then for the false one. After both, `results` says what each side gives:
  /// values of its own or outer ones. If any of them throws, no branch is added.
  Values branch(Value condition, const std::function<void(bool side)>& trace,
                const std::function<Values(bool side)>& results, Location location);

  /// Stops the run if it gets here.
  void emit_failure(const std::string& problem, Location location);
  /// Declares one size of a value unknown, for the ops that are added from now on.
  void forget_size(Value value, std::size_t axis);

  Role role = Role::kForward;

 private:
  Block& open_block() const { return open_.empty() ? program_.block() : *open_.back(); }
  Values emit_input(Call call, Location location);
  /// Runs `trace` with a block of its own open, which is retired whatever happens.
  Block& trace_draft(const Types& arguments, const std::function<void(const Block&)>& trace);
  /// Adds an op whose regions are finished, and marks what it gives and updates.
  Values emit_with_regions(Call call, Location location, Region first, Region second = nullptr);
  /// Copies a draft into `body`, and ends it with a yield.
  void finish_region(const Block& draft, Block& body, ValueMap& map, Values yielded);
  void identify(Value value);
  void identify_all();
  void mark_results(const Operation& op, const std::vector<bool>& needs_gradient);

  Program program_;
  Symbols symbols_{true};
  std::uint64_t revision_ = 0;
  /// The bodies that are being traced, innermost last.
  std::vector<Block*> open_;
  /// Bodies that were traced. A loop holds a copy, but the user may still have handles on these.
  std::vector<Region> traced_;
  std::unordered_map<std::uint64_t, Value> by_id_;
};

}  // namespace piragua
