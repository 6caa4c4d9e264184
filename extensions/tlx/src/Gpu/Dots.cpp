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

static Value createWait(Operation *next, Value block, int64_t pending) {
  ImplicitLocOpBuilder b(next->getLoc(), next);
  return ttng::WarpGroupDotWaitOp::create(b, block,
                                          static_cast<int32_t>(pending))
      .getOutputs()[0];
}

/// A wait does not care for its block's layout, so conversions can follow it.
static void sinkConversions(ttng::WarpGroupDotWaitOp wait) {
  for (auto [input, output] :
       llvm::zip(wait->getOpOperands(), wait->getResults())) {
    Value block = input.get(), source = skipConversions(block);
    if (source == block)
      continue;
    input.set(source);
    output.setType(source.getType());
    ImplicitLocOpBuilder b(wait.getLoc(), wait->getNextNode());
    auto after = ttg::ConvertLayoutOp::create(b, output, getEncoding(block));
    output.replaceAllUsesExcept(after, after);
    while (block != source && block.use_empty()) {
      Operation *conversion = block.getDefiningOp();
      block = conversion->getOperand(0);
      conversion->erase();
    }
  }
}

void protectPendingDots(tt::FuncOp kernel) {
  SmallVector<ttng::WarpGroupDotWaitOp> waits;
  kernel.walk([&](ttng::WarpGroupDotWaitOp wait) { waits.push_back(wait); });
  llvm::for_each(waits, sinkConversions);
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
    use->set(createWait(use->getOwner(), use->get(),
                        early.isCovered ? kMaxPendingDots : 0));
  }
}

} // namespace graft::tlx
