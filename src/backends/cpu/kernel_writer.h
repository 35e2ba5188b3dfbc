#pragma once

#include <unordered_map>

#include "backends/cpu/ir_writer.h"
#include "kernel/kernel.h"

namespace piragua::cpu {

/// Writes one function of a kernel: its nodes and stores, at whatever point a schedule has bound the axes to.
/// A value is a vector only if it varies along the vector axis.
class KernelWriter {
 public:
  /// Begins a function with the signature of `KernelFunction`.
  KernelWriter(IrWriter& ir, const Kernel& kernel, const std::string& name);
  /// Writes a kernel that has no axes into the current function.
  KernelWriter(IrWriter& ir, const Kernel& kernel, Registers buffers, Registers symbols, Register status);

  struct SizeHash {
    std::size_t operator()(const Size& size) const { return size.hash(); }
  };
  /// A size's terms that were computed in an outer loop, and the terms that remain.
  struct PartialSum {
    Register value;
    Size rest;
  };
  /// All that holds at one depth of loops.
  struct Point {
    Registers axes, nodes;
    AxisSet bound = 0;
    int vector_axis = -1, lanes = 1;
    /// The lanes that are in range; null for all.
    Register mask = nullptr;
    std::unordered_map<Size, PartialSum, SizeHash> sums;
  };

  /// What is bound or computed during its lifetime is forgotten at its end. Each loop body needs one.
  class Scope {
   public:
    explicit Scope(KernelWriter& writer) : writer_(writer), saved_(writer.point_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { writer_.point_ = std::move(saved_); }

   private:
    KernelWriter& writer_;
    Point saved_;
  };

  /// Schedules may use the one axis past the kernel's own.
  void bind(int axis, Register value);
  /// The lanes from `first` on; with `end`, only those below it.
  void bind_vector(int axis, Register first, int lanes, Register end = nullptr);
  /// To come back to, in a loop that they stand outside of.
  const Point& point() const { return point_; }
  void move_to(const Point& point) { point_ = point; }
  void set_node(int node, Register value) { point_.nodes[node] = value; }
  int lanes() const { return point_.lanes; }
  Register mask() const { return point_.mask; }

  /// Computes, ahead of a loop, whatever these nodes and stores need that the bound axes and `stage` passes settle.
  void hoist(const std::vector<int>& nodes, const std::vector<const Store*>& stores, int stage);
  void hoist_size(const Size& size, int stage);

  Register node(int id);
  Register size(const Size& size);
  /// Of the first lane's element.
  Register address_of(int buffer, DType dtype, const Size& address);
  /// Runs one task of an earlier function of this kernel, with `to` as its `prepared`.
  void call_task(const std::string& name, Register task, Register to) const;
  Register buffer(int index) const { return buffers_[index]; }
  Register load(Register base, DType dtype, const Size& address, Register predicate = nullptr);
  void store(Register base, DType dtype, const Size& address, Register value, Register predicate = nullptr);
  /// Computes every value before it writes any, so a store may overwrite what another one reads.
  void perform(const std::vector<const Store*>& stores);

  using FlatBody = std::function<Registers(const Registers& coordinates, const Registers& carried)>;
  /// Visits the positions [begin, end) of a row-major space. It divides once, unless it is given the `first`
  /// coordinates, and then counts.
  Registers for_each_flat(const Shape& extents, Register begin, Register end, const Registers& carried,
                          const FlatBody& body, const Registers& first = {});
  Registers coordinates_of(Register position, const Shape& extents);
  /// The next position's coordinates.
  Registers advanced(Registers coordinates, const Shape& extents);

  IrWriter& ir;
  const Kernel& kernel;
  const KernelAnalysis analysis;
  /// The function's parameters: the tasks to run, this thread's memory, memory that all threads share, and
  /// what the preparing function made.
  Register first_task = nullptr, end_task = nullptr, scratch = nullptr, shared = nullptr, prepared = nullptr;

 private:
  bool is_varying(AxisSet axes) const { return point_.lanes > 1 && (axes >> point_.vector_axis & 1) != 0; }
  Register atom(const Atom& atom);
  Register sum_of_terms(const Size& size);

  bool is_settled(const Size& size, int stage) const;
  Register pointer_to(Register base, DType dtype, const Size& address);
  /// Null if it always has one.
  Register has_occasion(int id);
  Register check(int id);

  Registers parameters_, buffers_, symbols_;
  Register status_;
  Point point_;
};

}  // namespace piragua::cpu
