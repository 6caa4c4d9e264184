//===- BufferPlan.h - Which blocks get a buffer ---------------------------===//
//
// A block is either stored, in scratch memory, where it is defined, or it is
// computed inside the loops of each op that needs it. Those are its readers.
//
//===----------------------------------------------------------------------===//

#ifndef GRAFT_CPU_PLAN_BUFFERPLAN_H
#define GRAFT_CPU_PLAN_BUFFERPLAN_H

#include "OpTraits.h"

#include "llvm/ADT/SetVector.h"

namespace graft::cpu {

/// A loop with more loads than this runs out of registers for their addresses.
constexpr unsigned kMaxFusedLoads = 12;

class BufferPlan {
public:
  BufferPlan(tt::FuncOp kernel, const Options &options);

  bool isStored(Value block) const { return getUse(block).stored; }
  /// Whether a reader takes elements twice, or in an order of its own.
  bool isRevisited(Value block) const { return getUse(block).revisited; }
  /// Whether the index analysis must not look into `block`: it is stored, and
  /// its operands may be gone by the time that it is read.
  bool isOpaque(Value block) const {
    return isStored(block) && !getUse(block).transparent;
  }
  /// Whether `block` is part of an address or a mask.
  bool isAddressing(Value block) const { return getUse(block).addressing; }
  bool isDotOperand(Value block) const { return getUse(block).multiplied; }
  /// The ops whose loops read `block`, directly or through blocks that are
  /// computed from it.
  ArrayRef<Operation *> getReaders(Value block) const {
    return getUse(block).readers.getArrayRef();
  }
  /// Of the ops beside the definition of `block`, the last that is or holds a
  /// reader. Null if there is none, or if a reader is in another `mlir::Block`.
  Operation *getLastReader(Value block) const;

  /// Writes one line for each block that an op of `kernel` defines.
  void print(tt::FuncOp kernel, raw_ostream &os) const;

private:
  struct Use {
    llvm::SmallSetVector<Operation *, 2> readers;
    /// The cost of computing the block from the nearest loads and buffers.
    unsigned cost = 0;
    /// How many ops lie between the block and its farthest reader.
    unsigned depth = 0;
    /// The most ops, on one path to a reader, that move elements about.
    unsigned moves = 0;
    bool stored = false;
    bool revisited = false;
    /// Some reader takes more elements than the block has.
    bool repeated = false;
    /// Part of an address or a mask, which the index analysis must see into.
    bool addressing = false;
    /// An operand of a dot, or the source of one that is a transpose.
    bool multiplied = false;
    /// Stored, but the index analysis may still look into it.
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
  /// How many loads are made inside the loops of each reader.
  DenseMap<Operation *, unsigned> fusedLoads;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_PLAN_BUFFERPLAN_H
