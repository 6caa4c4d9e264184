//===- MovedLoads.cpp - Loads that Triton repeats later, or not at all ----===//

#include "Effects.h"

namespace errata {

/// Whether memory is sure to be at `last` as it was at `first`.
static bool isUndisturbed(Operation *first, Operation *last) {
  Operation *end = first->getBlock()->findAncestorOpInBlock(*last);
  if (!end || mayChangeMemory(end))
    return false;
  for (Operation *op = first; op != end; op = op->getNextNode())
    if (mayChangeMemory(op))
      return false;
  return true;
}

// Combine turns `x if flag else y`, where `x` was loaded under `flag`, into a
// second load at the place of the choice.
static Detector selectReloads("select-reloads", [](Search &search) {
  auto mayHaveFlag = [](tt::LoadOp load) {
    Value mask = load.getMask();
    return mask && !getShape(mask).empty() &&
           !mask.getDefiningOp<arith::CmpIOp>();
  };
  auto isChoice = [](Operation *op) {
    return isa<scf::IfOp, arith::SelectOp>(op) && op->getNumResults() > 0 &&
           getShape(op->getOperand(0)).empty() &&
           llvm::any_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>);
  };
  auto isFlag = [](tt::SplatOp splat) { return elementOf(splat).isInteger(1); };
  if (llvm::none_of(search.all<tt::LoadOp>(), mayHaveFlag) ||
      llvm::none_of(search.all<tt::SplatOp>(), isFlag) ||
      llvm::none_of(search.all<Operation *>(), isChoice))
    return;
  search.inlinedCopy()->walk([&](arith::SelectOp select) {
    auto load = select.getTrueValue().getDefiningOp<tt::LoadOp>();
    if (!load || !load.getMask())
      return;
    auto flag = load.getMask().getDefiningOp<tt::SplatOp>();
    if (flag && flag.getSrc() == select.getCondition() &&
        !isUndisturbed(load, select))
      search.hit(select);
  });
});

// CSE takes impure assembly to write somewhere other than global memory.
static Detector loadPastAsm("load-merged-past-asm", [](Search &search) {
  auto isImpure = [](Operation *op) {
    return isa<tt::ElementwiseInlineAsmOp, tt::ExternElementwiseOp>(op) &&
           !isMemoryEffectFree(op);
  };
  if (llvm::none_of(search.all<Operation *>(), isImpure))
    return;
  OwningOpRef<ModuleOp> copy = search.inlinedCopy();
  SmallVector<tt::LoadOp> before, pending;
  copy->walk([&](Operation *op) {
    if (isImpure(op)) {
      before.append(pending);
      pending.clear();
    }
    auto load = dyn_cast<tt::LoadOp>(op);
    if (!load)
      return;
    pending.push_back(load);
    if (llvm::any_of(before, [&](tt::LoadOp earlier) {
          return earlier.getType() == load.getType() &&
                 shareOrigin(earlier.getPtr(), load.getPtr());
        }))
      search.hit(load);
  });
  if (search.findings.empty() || !search.shouldCure)
    return;
  for (Operation *op : search.all<Operation *>()) {
    if (!isImpure(op))
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op->getNextNode());
    pretendToStore(b, createInteger(b, b.getI32Type(), 0));
  }
});

} // namespace errata
