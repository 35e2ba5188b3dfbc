#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/location.h"
#include "ir/op_info.h"
#include "ir/type.h"

namespace piragua {

class Block;
class Operation;

struct Use {
  Operation* user;
  int operand;
};

/// What users may set on a value.
struct ValueMarks {
  std::string name;
  /// Identifies a value that users can see across clones of its program; 0 for all others.
  std::uint64_t id = 0;
  bool stop_gradient = true;
  /// The user stopped gradients here. `stop_gradient` alone may just follow from the operands.
  bool cuts_gradient = false;
  bool persistable = false;
};

struct ValueData {
  Type type;
  /// Null for a block's argument.
  Operation* definer = nullptr;
  Block* argument_of = nullptr;
  int position = 0;
  std::vector<Use> uses;
  ValueMarks marks;
};

/// A handle on an operation's result or a block's argument. A default one is null.
class Value {
 public:
  Value() = default;
  explicit Value(ValueData* data) : data_(data) {}

  explicit operator bool() const { return data_ != nullptr; }
  bool operator==(const Value&) const = default;

  const Type& type() const { return data_->type; }
  DType dtype() const { return data_->type.dtype; }
  const Shape& shape() const { return data_->type.shape; }
  int rank() const { return data_->type.rank(); }
  Size numel() const { return data_->type.numel(); }
  /// A negative axis counts from the end.
  const Size& dim(std::int64_t axis) const { return shape().at(axis < 0 ? axis + rank() : axis); }

  Operation* definer() const { return data_->definer; }
  Block* block() const;
  int position() const { return data_->position; }
  const std::vector<Use>& uses() const { return data_->uses; }
  ValueMarks& marks() const { return data_->marks; }
  ValueData* data() const { return data_; }

  void replace_all_uses_with(Value replacement) const;

 private:
  ValueData* data_ = nullptr;
};

using Values = std::vector<Value>;

struct ValueHash {
  std::size_t operator()(Value value) const { return std::hash<const void*>()(value.data()); }
};
using ValueMap = std::unordered_map<Value, Value, ValueHash>;

/// Control flow is structured, so a region is exactly one block.
using Region = std::unique_ptr<Block>;

/// The phase of training that added an operation.
enum class Role : std::uint8_t { kForward, kBackward, kOptimize };

class Operation {
 public:
  Operation(const OpInfo& info, const Values& operands, Attributes attributes, const Types& result_types);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation();

  const OpInfo& info() const { return *info_; }
  const std::string& name() const { return info_->name; }
  bool has(std::uint32_t any_of_traits) const { return info_->has(any_of_traits); }

  const Values& operands() const { return operands_; }
  Value operand(int index) const { return operands_.at(index); }
  void set_operand(int index, Value value);
  /// Extends the last parameter that has operands, which must be a list of tensors.
  void append_operand(Value value);
  /// The positions of the operands that the op updates. Their new contents are its last results.
  std::vector<int> updated_operands() const;

  /// One for each parameter.
  const Attributes& attributes() const { return attributes_; }
  const Attribute& attribute(std::string_view parameter) const;
  void set_attribute(std::string_view parameter, Attribute value);

  Values results() const;
  int result_count() const { return static_cast<int>(results_.size()); }
  Value result(int index = 0) const { return Value(results_.at(index).get()); }
  Value add_result(Type type);
  bool is_unused() const;

  const std::vector<Region>& regions() const { return regions_; }
  Block& body() const { return *regions_.at(0); }
  void add_region(Region region);

  Block* block() const { return block_; }

  Location location;
  Role role = Role::kForward;
  /// The op that the user wrote, if this one is a part of it.
  const OpInfo* origin = nullptr;
  const OpInfo& origin_or_self() const { return origin ? *origin : *info_; }

 private:
  friend class Block;
  void link(int operand);
  void unlink(int operand);

  const OpInfo* info_;
  Values operands_;
  /// Where each operand's use stands in its value's list, so that it is removed in constant time.
  std::vector<int> use_positions_;
  Attributes attributes_;
  std::vector<std::unique_ptr<ValueData>> results_;
  std::vector<Region> regions_;
  Block* block_ = nullptr;
  std::list<std::unique_ptr<Operation>>::iterator place_;
};

class Block {
 public:
  /// `enclosing` is the block whose values this one may use.
  explicit Block(Block* enclosing = nullptr) : enclosing_(enclosing) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  Values arguments() const;
  Value add_argument(Type type);

  /// A snapshot, so the block may change while it is walked.
  std::vector<Operation*> operations() const;
  std::size_t size() const { return operations_.size(); }
  Operation* front() const { return operations_.empty() ? nullptr : operations_.front().get(); }
  Operation* back() const { return operations_.empty() ? nullptr : operations_.back().get(); }
  /// The operands of the terminator.
  const Values& yielded() const;

  /// Inserts before `before`, or at the end if that is null.
  Operation& insert(std::unique_ptr<Operation> op, Operation* before = nullptr);
  /// The operation's results must be unused.
  void erase(Operation& op);

  Block* enclosing() const { return enclosing_; }
  bool is_within(const Block* other) const;

 private:
  friend class Operation;
  Block* enclosing_;
  std::vector<std::unique_ptr<ValueData>> arguments_;
  std::list<std::unique_ptr<Operation>> operations_;
};

/// One block. The user's program names its inputs with ops; a functionalised one takes them as arguments, and ends in
/// a terminator that gives its results.
class Program {
 public:
  Block& block() const { return *region_; }

 private:
  Region region_ = std::make_unique<Block>();
};

/// Every operation of the block and of the regions in it; an operation comes before those that it holds.
std::vector<Operation*> all_operations(const Block& block);
/// The outer values that a block uses, in order of first use.
Values captured_values(const Block& block);
/// An operation's operands, followed by what its regions capture.
Values inputs_of(const Operation& op);
Types types_of(const Values& values);

}  // namespace piragua
