#pragma once

#include <memory>
#include <optional>

#include "passes/tracing.h"

namespace piragua {

/// One tensor that a kernel computes.
struct Root {
  enum class Kind : std::uint8_t {
    kPointwise,
    kReduction,
    kContraction,  // a reduction for the matrix kernel
    kUpdate,       // writes its op's second operand into `place`
  };
  Kind kind = Kind::kPointwise;
  Value value;
  /// The axes that it runs over: the value's (for an update, the second operand's), and then the reduced ones.
  Shape extents;
  /// Those axes, from the outermost in memory to the innermost.
  Ints order;
  Place place;
  /// How many values were stored before it.
  int known = 0;
};

/// The order in which a root's widest load walks memory; it is the order that its loops and its result should have.
Ints memory_order(const Root& root, const StoredValues& stored);

/// The steps of one block. Each root that is added joins the kernel that produces its inputs, or a recent one that
/// reads the same, if it can; so the time is linear in the number of roots, and the order of the steps stays valid.
class Fuser {
 public:
  /// `is_read` says for each slot whether anything but its own kernel needs it.
  Fuser(const StoredValues& stored, std::vector<bool>& is_read, bool fuses);
  Fuser(const Fuser&) = delete;
  Fuser& operator=(const Fuser&) = delete;
  ~Fuser();

  void add(Root root);
  /// Nothing that is added after a barrier runs before it.
  void add(Step step, bool is_barrier = false);

  /// Builds the kernels. Everything that reads this block's slots must have been added, here or elsewhere.
  std::vector<Step> finish(std::vector<Fault>& faults);

 private:
  struct Group;
  struct Trace;
  bool try_join(int index, const Root& root, const Trace& own, bool reads_members);

  const StoredValues& stored_;
  std::vector<bool>& is_read_;
  bool fuses_;
  std::vector<std::unique_ptr<Group>> groups_;
  /// The last step of this block that writes each slot.
  std::unordered_map<int, int> writers_;
  int barrier_ = -1;
  bool has_products_ = false;
};

}  // namespace piragua
