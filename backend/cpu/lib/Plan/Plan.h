//===- Plan.h - Which blocks get a buffer ---------------------------------===//
//
// A block is either stored, in scratch memory, where it is defined, or computed
// again inside the loops of each op that needs it, its readers.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_PLAN_PLAN_H
#define GRAFT_CPU_PLAN_PLAN_H

#include "Options.h"

#include "llvm/ADT/SetVector.h"

namespace graft::cpu {

/// Whether `op` is a pure function of one element of each operand.
bool isElementwise(Operation *op);

/// Whether `region` is one block of such ops, and so can run on vectors.
bool isVectorizable(Region &region);

/// Whether any elements of `op`'s results can be computed without the others.
bool isLazy(Operation *op);

/// Whether `value` is as cheap to compute along one dimension as along another.
bool isFreeToTranspose(Value value);

/// Whether `op` is a transpose that is worth doing in registers, tile by tile.
bool isTileTranspose(Operation *op);

/// Roughly, the instructions that `op` takes for one vector.
unsigned getCost(Operation *op);

class Plan {
public:
  Plan(tt::FuncOp kernel, const Options &options);

  bool isStored(Value block) const { return getUse(block).stored; }
  /// Whether a reader takes elements twice, or in an order of its own.
  bool isRevisited(Value block) const { return getUse(block).revisited; }
  /// Whether it is stored, and what it is computed from may be gone by the time
  /// it is read.
  bool isOpaque(Value block) const {
    return isStored(block) && !getUse(block).transparent;
  }
  /// Whether it is part of an address or a mask.
  bool isAddressing(Value block) const { return getUse(block).addressing; }
  bool isDotOperand(Value block) const { return getUse(block).multiplied; }
  ArrayRef<Operation *> getReaders(Value block) const {
    return getUse(block).readers.getArrayRef();
  }
  /// The last op in the `mlir::Block` that defines `block` to be or to hold a
  /// reader. Null if there is none, or if some reader is outside.
  Operation *getLastReader(Value block) const;

private:
  struct Use {
    llvm::SmallSetVector<Operation *, 2> readers;
    /// Of computing it, if nothing is stored that need not be.
    unsigned cost = 0;
    /// The ops between it and its farthest reader.
    unsigned depth = 0;
    /// The most of those, on one path, that move elements to other positions.
    unsigned moves = 0;
    bool stored = false;
    bool revisited = false;
    /// Some reader takes more elements than it has.
    bool repeated = false;
    /// Part of an address or a mask, which the index analysis must see into.
    bool addressing = false;
    bool multiplied = false;
    bool transparent = false;
  };

  const Use &getUse(Value block) const;
  void estimateCost(Operation *op);
  bool mustStore(Value block);
  bool canFuseLoad(tt::LoadOp load, const Use &use);
  void place(Operation *op);
  void addReaders(Operation *op, const Use &result);

  Options options;
  DenseMap<Value, Use> uses;
  /// How many ops that may write memory come before each op in its block.
  DenseMap<Operation *, unsigned> writesBefore;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_PLAN_H
