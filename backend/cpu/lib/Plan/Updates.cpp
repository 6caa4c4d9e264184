//===- Updates.cpp - Which atomics are queued, and for how long -----------===//

#include "Plan/Updates.h"

#include "Check/CheckOps.h"
#include "NativeCall.h"
#include "graft/Analysis/IndexAnalysis.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

namespace graft::cpu {

/// A shorter row shares its vector with the rows after it.
constexpr int64_t kMinOwnRow = 16;

bool isBlindUpdate(Operation *op) {
  auto rmw = dyn_cast<tt::AtomicRMWOp>(op);
  return rmw && op->use_empty() && rmw.getAtomicRmwOp() != tt::RMWOp::XCHG &&
         rmw.getScope() != tt::MemSyncScope::SYSTEM &&
         !llvm::is_contained(getPointerOrigins(rmw.getPtr()), BlockArgument());
}

static bool observes(Operation *op) {
  auto load = dyn_cast<tt::LoadOp>(op);
  return (load && load.getIsVolatile()) || isNativeCall(op) ||
         (isa<tt::AtomicRMWOp>(op) && !op->use_empty()) ||
         isa<tt::AtomicCASOp, tt::AtomicLoadOp, tt::AtomicPollOp>(op);
}

/// Whether `op` may let one program wait for another or learn of it.
static bool synchronises(Operation *op) {
  return observes(op) || isa<scf::WhileOp>(op);
}

static bool holds(Operation &root, function_ref<bool(Operation *)> predicate) {
  return root
      .walk([&](Operation *op) { return WalkResult(failure(predicate(op))); })
      .wasInterrupted();
}

static Value getUncastPointer(Operation *update) {
  Value pointer = update->getOperand(0);
  while (auto cast = pointer.getDefiningOp<tt::BitcastOp>())
    pointer = cast.getSrc();
  return pointer;
}

/// Whether `later` may tell another launch that the update `op` is done. A
/// float's maximum is two updates through one pointer.
static bool signals(tt::AtomicRMWOp later, Operation *op) {
  return later.getSem() == tt::MemSemantic::RELEASE ||
         (later.getSem() == tt::MemSemantic::ACQUIRE_RELEASE &&
          getUncastPointer(later) != getUncastPointer(op));
}

/// Whether the program may load, store or signal after `op`. Arguments can
/// alias, so the address does not matter.
static bool isFollowedByAccess(Operation *op) {
  auto accesses = [update = op](Operation &root) {
    return holds(root, [&](Operation *nested) {
      if (isBlindUpdate(nested))
        return signals(cast<tt::AtomicRMWOp>(nested), update);
      return !nested->getNumRegions() && !isMemoryEffectFree(nested) &&
             !isInstrumentation(nested);
    });
  };
  for (; !isa<tt::FuncOp>(op); op = op->getParentOp()) {
    Block *block = op->getBlock();
    if ((isa<LoopLikeOpInterface>(op) && accesses(*op)) ||
        std::any_of(std::next(op->getIterator()), block->end(), accesses) ||
        llvm::any_of(*block->getParent(), [&](Block &other) {
          return block->isReachable(&other) && llvm::any_of(other, accesses);
        }))
      return true;
  }
  return false;
}

bool isObserver(tt::FuncOp kernel) { return holds(*kernel, observes); }

bool canDefer(Operation *op) {
  return !holds(*op->getParentOfType<tt::FuncOp>(), synchronises) &&
         !isFollowedByAccess(op);
}

UpdateForm::UpdateForm(tt::AtomicRMWOp op, const Machine &machine)
    : operation(op.getAtomicRmwOp()), element(getPointee(op)) {
  ArrayRef<int64_t> shape = getShape(op.getPtr());
  if (shape.empty())
    return;
  constexpr int64_t kVectors = 4;
  int64_t most = kVectors * machine.vectorBytes /
                 std::max<int64_t>(getElementBytes(element), 4);
  int64_t row = shape[getInnerDim(shape)];
  width = Tiling(shape, row >= kMinOwnRow ? std::min(most, row) : most).width;
}

KernelUpdates::KernelUpdates(tt::FuncOp kernel, const Machine &machine) {
  kernel.walk([&](tt::AtomicRMWOp op) {
    if (!isBlindUpdate(op))
      return;
    if (UpdateForm form(op, machine); !llvm::is_contained(forms, form))
      forms.push_back(form);
    for (BlockArgument tensor : getPointerOrigins(op.getPtr()))
      if (!llvm::is_contained(tensors, tensor))
        tensors.push_back(tensor);
  });
}

bool KernelUpdates::areIntegerSums() const {
  return llvm::all_of(forms, [&](const UpdateForm &form) {
    return form.operation == tt::RMWOp::ADD &&
           getElementBytes(form.element) >= 4 && form.isLike(forms.front());
  });
}

} // namespace graft::cpu
