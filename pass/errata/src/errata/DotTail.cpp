//===- DotTail.cpp - One group of warps outruns the other's dot -----------===//

#include "Erratum.h"

namespace errata {

namespace ttng = graft::ttng;

/// Whether a barrier may have come between the start of a dot and `wait`.
static bool mayFollowBarrier(ttng::WarpGroupDotWaitOp wait) {
  for (Operation *op = wait->getPrevNode(); op; op = op->getPrevNode()) {
    if (isa<ttng::WarpGroupDotOp>(op))
      return false;
    if (isa<tt::BarrierOp, LoopLikeOpInterface>(op))
      return true;
  }
  return false;
}

/// Whether Triton is sure to put a barrier after `wait`, before any write.
static bool leadsToBarrier(Operation *wait) {
  for (Operation *op = wait->getNextNode(); op; op = op->getNextNode()) {
    if (isa<tt::BarrierOp, ttg::AsyncWaitOp>(op))
      return true;
    if (!isa_and_nonnull<arith::ArithDialect>(op->getDialect()))
      return false;
  }
  return false;
}

// Triton takes a dot to have read its operands by the next barrier. But it runs
// on until its wait, which holds only the warps that made it.
static Detector dotTail("dot-tail", [](Search &search) {
  constexpr int kWarpsInGroup = 4;
  for (auto wait : search.all<ttng::WarpGroupDotWaitOp>()) {
    if (search.mostWarps <= kWarpsInGroup || wait.getPending() != 0 ||
        wait->getParentOfType<ttg::WarpSpecializeOp>() ||
        !mayFollowBarrier(wait) || leadsToBarrier(wait) || !search.hit(wait))
      continue;
    ImplicitLocOpBuilder b(wait->getLoc(), wait->getNextNode());
    tt::BarrierOp::create(b);
  }
});

} // namespace errata
