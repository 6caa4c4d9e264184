//===- Workload.h - What a loop reads and computes ------------------------===//

#ifndef GRAFT_CPU_PLAN_WORKLOAD_H
#define GRAFT_CPU_PLAN_WORKLOAD_H

#include "Plan/BufferPlan.h"
#include "Plan/Task.h"

#include "graft/Analysis/IndexExpr.h"

namespace graft::cpu {

/// Collects what one loop over `shape` reads and computes, by following values
/// back through the blocks that have no buffer.
struct Workload {
  Workload(const BufferPlan &plan, ArrayRef<int64_t> shape)
      : shape(shape), plan(plan) {}
  /// The work of `tasks`, which have one shape.
  Workload(const BufferPlan &plan, ArrayRef<Task> tasks);

  /// Adds reading `value`, which is a scalar or has the loop's shape.
  void add(Value value) { visit(View::of(value), true); }
  /// The vector width that suits this much work on elements of this size.
  int64_t getWidth(const Machine &machine) const;

  SmallVector<int64_t, 4> shape;
  /// Stored blocks that are read at the position that the loop is at.
  llvm::SmallDenseSet<Value> inOrder;
  /// Stored blocks that are read at other positions, and scalars.
  llvm::SmallDenseSet<Value> others;
  /// The results of the loads that are made inside the loop.
  SmallVector<View> loads;
  /// The quotients and remainders that are computed at the loop's position.
  SmallVector<View> divisions;
  /// Every op that is computed.
  SmallVector<Operation *> ops;
  /// The sum of `getCost` over those that are not part of an address or mask.
  unsigned cost = 0;

private:
  void addTask(const Task &task);
  bool movesAlongRow(const View &view) const;
  void visit(const View &view, bool isInOrder);
  void expand(const View &view, bool isInOrder);

  const BufferPlan &plan;
  /// The size of the widest element.
  int64_t elementBytes = 1;
  DenseSet<llvm::PointerIntPair<Value, 1, bool>> seen;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_WORKLOAD_H
