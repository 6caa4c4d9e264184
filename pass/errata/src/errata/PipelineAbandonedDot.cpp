//===- PipelineAbandonedDot.cpp - A wgmma for which nothing waits ---------===//
//
// The pipeliner lets a dot run on into the next trip even if that trip does not
// read its result. Its registers then look free while it still writes them.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"

namespace errata {

namespace ttng = graft::ttng;

/// The dot that gives `value`, if it may not have finished when `end` runs.
static Operation *findUnfinishedDot(Value value, Operation *end) {
  while (auto wait = dyn_cast_or_null<ttng::WarpGroupDotWaitOp>(
             value.getDefiningOp())) {
    if (wait.getPending() == 0)
      return nullptr;
    value = wait.getInputs()[cast<OpResult>(value).getResultNumber()];
  }
  auto dot = dyn_cast_or_null<ttng::WarpGroupDotOp>(value.getDefiningOp());
  return dot && dot.isAsync() && dot->getBlock() == end->getBlock()
             ? value.getDefiningOp()
             : nullptr;
}

static Detector abandonedDot("pipeline-abandoned-dot", [](Search &search) {
  for (auto loop : search.all<scf::ForOp>()) {
    Operation *yield = loop.getBody()->getTerminator();
    for (auto [variable, next] :
         llvm::zip(loop.getRegionIterArgs(), yield->getOpOperands())) {
      bool isAlwaysRead =
          llvm::any_of(variable.getUsers(), [&](Operation *user) {
            return user->getParentOp() == loop;
          });
      Operation *dot = findUnfinishedDot(next.get(), yield);
      if (isAlwaysRead || !dot || !search.hit(dot))
        continue;
      ImplicitLocOpBuilder b(dot->getLoc(), yield);
      next.set(ttng::WarpGroupDotWaitOp::create(b, next.get(), 0)
                   .getOutputs()
                   .front());
    }
  }
});

} // namespace errata
