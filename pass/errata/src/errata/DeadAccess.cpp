//===- DeadAccess.cpp - An access that constants show never to run --------===//
//
// AxisInfo skips the blocks that constant propagation finds dead. The passes
// that ask it about an access do not.
//
//===----------------------------------------------------------------------===//

#include "Erratum.h"

#include "mlir/Analysis/DataFlow/ConstantPropagationAnalysis.h"
#include "mlir/Analysis/DataFlow/DeadCodeAnalysis.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace errata {

static SmallVector<Operation *> findDeadAccesses(Search &search) {
  SmallVector<Operation *> accesses;
  for (Operation *op : search.all<Operation *>()) {
    auto function = dyn_cast_or_null<tt::FuncOp>(op->getParentOp());
    bool alwaysRuns = function && op->getBlock()->isEntryBlock();
    if (!alwaysRuns &&
        isa<tt::LoadOp, tt::StoreOp, tt::AtomicRMWOp, tt::AtomicCASOp>(op))
      accesses.push_back(op);
  }
  DataFlowSolver solver(DataFlowConfig().setInterprocedural(false));
  solver.load<dataflow::DeadCodeAnalysis>();
  solver.load<dataflow::SparseConstantPropagation>();
  if (accesses.empty() || failed(solver.initializeAndRun(search.module)))
    return {};
  auto isLive = [&](Block *block) {
    const auto *state = solver.lookupState<dataflow::Executable>(
        solver.getProgramPointBefore(block));
    return state && state->isLive();
  };
  llvm::erase_if(accesses, [&](Operation *op) {
    return isLive(op->getBlock()) ||
           !isLive(&op->getParentOfType<tt::FuncOp>().getBody().front());
  });
  return accesses;
}

static Detector deadAccess("dead-access", [](Search &search) {
  for (Operation *op : findDeadAccesses(search)) {
    if (!search.hit(op))
      continue;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    for (Value result : op->getResults())
      result.replaceAllUsesWith(ub::PoisonOp::create(b, result.getType()));
    op->erase();
  }
});

} // namespace errata
