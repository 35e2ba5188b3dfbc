#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.h"
#include "ops/call.h"

namespace piragua {

/// A place for one buffer, or one container, while a program runs. The inputs come first, in order.
struct Slot {
  enum class Kind : std::uint8_t { kInput, kOutput, kTemporary };
  Kind kind = Kind::kTemporary;
  Size bytes;
  bool is_container = false;
  /// The dtype in memory of a tensor that is one real number, which a loop may keep in a register.
  std::optional<DType> scalar;
  /// The first and last step, counted through loop bodies too, during which it must hold its contents; -1 if unused.
  int first_step = -1, last_step = -1;
};

/// Where a tensor's elements are. The offset and strides count elements.
struct Place {
  int slot = -1;
  Shape strides;
  Size offset;

  Size address_of(const Shape& index) const;
};

/// Dense strides, with the axes in `order` from the outermost in memory to the innermost.
Shape dense_strides(const Shape& shape, const Ints& order);

struct Bands;

struct Step {
  enum class Kind : std::uint8_t {
    kLaunch,
    kCopy,    // all of reads[0] to writes[0]
    kCall,    // an external op from `reads` to `writes`
    kLoop,    // its region, while the bool in reads[0] is true
    kBranch,  // its first region if that bool is true, and else its second
    kBands,
  };
  Kind kind = Kind::kLaunch;
  std::vector<int> reads, writes;

  /// Its buffers are slots, and its faults are the program's.
  KernelInstance launch;

  /// Without operands: the IR does not outlive compilation.
  Call call;
  Types read_types, write_types;
  const OpInfo* origin = nullptr;
  Location location;

  std::vector<std::vector<Step>> regions;
  std::shared_ptr<const Bands> bands;
  /// The containers that no later step reads.
  std::vector<int> last_uses;
  /// A loop that has pushed more bytes than this reports at `site` how many trips would have fitted; 0 for no limit.
  std::int64_t memory_budget = 0, site = 0;
  /// A backward loop does, since gradients that vanish over many trips would spend a long time among the subnormals.
  bool flushes_subnormals = false;

  /// A copy that ends its block and gives an input or a carried value its new contents.
  bool is_write_back = false;
};

/// All that runs for one call, on any device.
struct HostProgram {
  struct Result {
    Type type;
    /// In an output, or in an input that it views or has overwritten.
    Place place;
    /// The arguments that its gradient reaches; see `gradient_sources`.
    std::uint64_t gradient_sources = 0;
  };

  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<Result> results;
  std::vector<Fault> faults;
};

/// A program that runs once for each band of rows, on any thread. Its inputs are bands of the step's reads, and then
/// the running sums. Its results go to the step's writes: bands of rows, and then the new sums of the band's group.
struct Bands {
  HostProgram body;
  /// The last band may have fewer rows. `height` stands for either number in the body.
  Size rows, band_rows, height, groups;
  /// The bytes from one row to the next in each read and then each write: 0 for an input that is read whole, and the
  /// bytes of one group's for a sum.
  Shape strides;
  std::size_t sums = 0;
};

/// Whether a call step works on stacks or tensor arrays, and so takes its tensors wherever they are.
bool is_on_containers(const Step& step);

/// A step comes before those that it holds.
void for_each_step(const std::vector<Step>& steps, const std::function<void(const Step&)>& visit);

std::string to_text(const Step& step, const std::string& indent = {});
std::string to_text(const HostProgram& program);

}  // namespace piragua
