#pragma once

#include "backends/gpu/schedule.h"

namespace piragua::gpu {

/// Writes the statements of one form. Axis n is the variable `in`, symbol n is `sn`, and `ix` is their type. A node is
/// written once in a block, and once for each lane if it varies along the vector axis.
class SourceWriter {
 public:
  SourceWriter(const Schedule& of, const Form& in);

  template <class... Args>
  void line(fmt::string_view format, const Args&... args) {
    append(fmt::vformat(format, fmt::make_format_args(args...)));
  }
  /// Starts a block after `head`, such as a loop's. The nodes that are written in it are forgotten when it is closed.
  void open(const std::string& head);
  void close();
  const std::string& text() const { return text_; }

  std::string size(const Size& size, int lane = 0) const;
  /// How many steps cover these axes, taking `lanes` at a time along the vector axis.
  std::string steps_over(std::span<const int> axes) const;
  /// Defines the axes' variables from the number of such a step.
  void bind(std::span<const int> axes, const std::string& step);

  int lanes_of(int node) const { return varies(schedule.analysis.axes_of(node)) ? form.lanes : 1; }
  std::string value(int node, int lane = 0) const;
  /// Writes these nodes and all that they need. Reductions must have been defined.
  void compute(const std::vector<int>& nodes);
  /// The nodes that are the same at every inner point, and are known once `stage` passes have ended.
  void compute_outer(int stage);
  void define(int node, int lane, const std::string& expression);
  /// Every load comes before every store.
  void perform(const std::vector<const Store*>& stores);
  /// The element of scratch memory for one part of a reduction at the outer point that is bound.
  std::string part_of(int reduction, const std::string& split, int lane = 0) const;

  const Schedule& schedule;
  const Kernel& kernel;
  const Form form;
  const Dialect dialect;
  const std::string index_type;
  /// If not empty, loads and checks happen only where this holds.
  std::string guard;

 private:
  void append(const std::string& statement);
  bool varies(AxisSet axes) const { return form.lanes > 1 && (axes >> schedule.vector_axis & 1) != 0; }
  bool is_vector(const Size& address, int predicate) const;
  std::string atom_text(const Atom& atom, int lane) const;
  std::string condition(int predicate, int lane) const;
  /// That, and that some point uses the node.
  std::string condition_for(int id, int predicate, int lane) const;
  std::string element(int buffer, DType dtype, const Size& address, int lane) const;
  void write_node(int id);
  void write_load(int id);
  void write_store(const Store& store);

  std::string text_;
  /// For each open block, which nodes are known in it.
  std::vector<std::vector<bool>> known_;
};

}  // namespace piragua::gpu
