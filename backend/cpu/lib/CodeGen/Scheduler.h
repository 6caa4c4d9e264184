//===- Scheduler.h - Gathers a block's ops into loop nests ----------------===//

#ifndef GRAFT_CPU_CODEGEN_SCHEDULER_H
#define GRAFT_CPU_CODEGEN_SCHEDULER_H

#include "CodeGen/Nest.h"

namespace graft::cpu {

/// Where control flow leaves a value for its receiver.
struct Slot {
  Variable variable;
  std::optional<Buffer> buffer;
};

/// Emits the ops of one `mlir::Block`. Tasks wait in an open nest for as long
/// as later ones can join them.
class Scheduler {
public:
  explicit Scheduler(Kernel &k) : k(k) {}
  Scheduler(const Scheduler &) = delete;
  ~Scheduler() { flush(); }

  /// Emits all but the terminator.
  void emitOps(Block &block);
  /// Copies `values`, none of which may be computed from `slots`.
  void assign(ArrayRef<Slot> slots, ValueRange values);
  /// Lets `next` overwrite `carried`, if that is no longer needed by then.
  void allowOverwrite(Value next, Value carried) {
    overwrites.try_emplace(next, carried);
  }

private:
  void emitOp(Operation *op);
  bool emitScalarOp(Operation *op);
  void emitOwnLoops(Operation *op);
  void add(Task task);
  /// Emits the open nests that `isDue` accepts, or all of them.
  void flush(function_ref<bool(ArrayRef<Task>)> isDue = nullptr);
  bool isPending(Value value) const;
  bool canOverwrite(Value next, Value carried, const Inputs *inputs);
  Buffer allocate(Value block, const Inputs *inputs = nullptr);
  void releaseAfterLastUse(Value block, const Buffer &buffer);

  Slot makeResultSlot(Value result);
  SmallVector<Slot> makeResultSlots(Operation *op);
  void emitFor(scf::ForOp loop);
  void emitWhile(scf::WhileOp loop);
  void emitIf(scf::IfOp branch);
  void emitExecute(scf::ExecuteRegionOp region);

  Kernel &k;
  /// No two have one shape or depend on each other. One that stores is alone.
  SmallVector<SmallVector<Task, 0>> open;
  /// Scalar ops that wait for a result of an open nest.
  SmallVector<Operation *> waiting;
  DenseMap<Value, Value> overwrites;
  DenseMap<Operation *, SmallVector<Buffer, 1>> lastUses;
  /// Dead, but for the open nests.
  SmallVector<Buffer> dying;
};

} // namespace graft::cpu

#endif // GRAFT_CPU_CODEGEN_SCHEDULER_H
