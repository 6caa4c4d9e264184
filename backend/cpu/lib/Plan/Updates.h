//===- Updates.h - Which atomics are queued, and for how long -------------===//
//
// An atomic instruction costs as much as a plain update of a whole vector, and
// waits for memory. So an update whose result is unused goes into a queue. The
// runtime applies many under one lock, as KernelABI.h describes. Each address
// still gets its operands one at a time, and those of a program in their order.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_PLAN_UPDATES_H
#define GRAFT_CPU_PLAN_UPDATES_H

#include "Plan/Tiling.h"

namespace graft::cpu {

/// Whether `op` updates an argument's tensor, for this process alone to see,
/// and its result is unused.
bool isBlindUpdate(Operation *op);

/// Whether the kernel may learn how far another launch has got.
bool isObserver(tt::FuncOp kernel);

/// Whether no program of its own launch can observe the blind update `op`.
bool canDefer(Operation *op);

/// What the code that applies an update must know of it.
struct UpdateForm {
  /// `op` is a blind update.
  UpdateForm(tt::AtomicRMWOp op, const Machine &machine);

  bool isLike(const UpdateForm &other) const {
    return operation == other.operation && element == other.element;
  }
  bool operator==(const UpdateForm &other) const {
    return isLike(other) && width == other.width;
  }

  tt::RMWOp operation;
  Type element;
  /// How many lanes are queued at a time.
  unsigned width = 1;
};

/// The blind updates of one kernel.
struct KernelUpdates {
  KernelUpdates(tt::FuncOp kernel, const Machine &machine);

  /// Whether all are sums of integers of one type, so that order is no matter.
  bool areIntegerSums() const;

  /// No two are equal.
  SmallVector<UpdateForm> forms;
  /// The arguments that they update.
  SmallVector<BlockArgument> tensors;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_UPDATES_H
