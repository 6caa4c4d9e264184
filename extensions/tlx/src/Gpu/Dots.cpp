//===- Dots.cpp - Asynchronous dots in place of their stand-ins -----------===//

#include "Gpu/Dots.h"

#include "Gpu/Ptx.h"
#include "PendingDots.h"

using namespace mlir;

namespace graft::tlx {

ttng::WarpGroupDotOp getStandIn(const Marker &marker) {
  Value value = skipConversions(marker.op->getOperand(0));
  while (auto wait = value.getDefiningOp<ttng::WarpGroupDotWaitOp>())
    value = skipConversions(
        wait.getInputs()[cast<OpResult>(value).getResultNumber()]);
  return value.getDefiningOp<ttng::WarpGroupDotOp>();
}

void removeStandInWaits(tt::FuncOp kernel) {
  SetVector<Operation *> loops;
  for (const Marker &marker : Marker::findAll(kernel, MarkerKind::Dot))
    if (auto standIn = getStandIn(marker); standIn && standIn.isAsync())
      loops.insert(standIn->getParentOp());
  // Triton's own dots in such a loop may count on those waits.
  for (Operation *loop : loops)
    for (Operation &op :
         llvm::make_early_inc_range(loop->getRegion(0).front())) {
      if (auto dot = dyn_cast<ttng::WarpGroupDotOp>(op))
        dot.setAsync(false);
      if (isa<ttng::WarpGroupDotWaitOp>(op)) {
        op.replaceAllUsesWith(op.getOperands());
        op.erase();
      }
    }
}

static Attribute getEncoding(Value block) {
  return cast<RankedTensorType>(block.getType()).getEncoding();
}

Value createWait(ImplicitLocOpBuilder &b, Value block, int64_t pending) {
  // A wait does not care for its block's layout, so conversions can follow it.
  Value source = skipConversions(block);
  Value done = DotWaitOp::create(b, source.getType(), source, pending);
  return ttg::convertLayout(b, b.getLoc(), done, getEncoding(block));
}

/// Triton's wait crashes on some blocks that no dot could give.
static void lowerWait(DotWaitOp wait) {
  ImplicitLocOpBuilder b(wait.getLoc(), wait);
  Value block = wait.getBlock();
  auto pending = static_cast<int32_t>(wait.getPending());
  std::optional<ttg::Layout> layout = ttg::Layout::read(getEncoding(block));
  Type element = getElementTypeOrSelf(block);
  if (layout && layout->kind == "nvidia_mma" &&
      (element.isF32() || element.isF16() || element.isInteger(32)))
    block = ttng::WarpGroupDotWaitOp::create(b, block, pending).getOutputs()[0];
  else
    ptx::waitForDots(b, pending);
  wait.replaceAllUsesWith(block);
  wait.erase();
}

void protectPendingDots(tt::FuncOp kernel) {
  PendingDots pending = findPendingDots(kernel.getBody());
  for (auto [end, most] : pending.overlappingTrips) {
    ImplicitLocOpBuilder b(end->getParentOp()->getLoc(), end);
    emitRemark(b.getLoc(), "each trip of this loop waits for its dot, since "
                           "the next needs the registers of that dot's A");
    ptx::waitForDots(b, most);
  }
  for (auto [use, early] : pending.uses) {
    if (!early.isCovered)
      emitRemark(early.dot->getLoc())
          << "this dot is waited for early, since Triton moves its result "
             "before the kernel's own wait";
    ImplicitLocOpBuilder b(use->getOwner()->getLoc(), use->getOwner());
    use->set(DotWaitOp::create(b, use->get().getType(), use->get(),
                               early.isCovered ? kMaxPendingDots : 0));
  }
  kernel.walk(lowerWait);
}

} // namespace graft::tlx
