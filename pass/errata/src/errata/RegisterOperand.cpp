//===- RegisterOperand.cpp - A wgmma's operand is overwritten in flight ---===//
//
// A `wgmma` goes on reading a left operand in registers until it is awaited.
// The pipeliner leaves it running into the next trip, which computes the next
// operand before its wait, and ptxas puts that into the same registers.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"

#include "graft/Dialect/TTG/Ops.h"
#include "mlir/Analysis/SliceAnalysis.h"

namespace errata {

static bool awaitsEveryDot(Operation *op) {
  if (auto dot = dyn_cast<graft::ttng::WarpGroupDotOp>(op))
    return !dot.isAsync();
  auto wait = dyn_cast<graft::ttng::WarpGroupDotWaitOp>(op);
  return wait && wait.getPending() == 0;
}

/// Whether the next trip can write `operand` only after such a wait.
static bool followsAWait(Value operand, scf::ForOp loop) {
  BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  options.filter = [&](Operation *op) { return loop->isProperAncestor(op); };
  SetVector<Operation *> sources;
  return succeeded(getBackwardSlice(operand, &sources, options)) &&
         llvm::any_of(sources, awaitsEveryDot);
}

static Detector registerOperand("register-operand", [](Search &search) {
  for (auto loop : search.all<scf::ForOp>()) {
    graft::ttng::WarpGroupDotOp running;
    for (Operation &op : *loop.getBody()) {
      auto dot = dyn_cast<graft::ttng::WarpGroupDotOp>(&op);
      if (awaitsEveryDot(&op))
        running = {};
      else if (dot && isa<RankedTensorType>(dot.getA().getType()) &&
               !loop.isDefinedOutsideOfLoop(dot.getA()) &&
               !followsAWait(dot.getA(), loop))
        running = dot;
    }
    if (running && search.hit(running))
      running.setAsync(false);
  }
});

} // namespace errata
