//===- Sources.cpp - What a value is computed from ------------------------===//

#include "Align.h"

#include "graft/Analysis/IndexAnalysis.h"
#include "graft/Analysis/ValueFlow.h"

using namespace mlir;
using namespace graft;

bool align::shareOrigin(Operation *a, Operation *b) {
  SmallVector<BlockArgument> origins = getPointerOrigins(a->getOperand(0));
  return llvm::any_of(
      getPointerOrigins(b->getOperand(0)),
      [&](BlockArgument each) { return llvm::is_contained(origins, each); });
}

void align::visitSources(ValueRange roots, function_ref<bool(Value)> visit) {
  DenseSet<Value> seen;
  for (SmallVector<Value> pending(roots); !pending.empty();) {
    Value value = pending.pop_back_val();
    if (!value || !seen.insert(value).second || !visit(value))
      continue;
    llvm::append_range(pending, getIncomingInFunction(value));
    Operation *op = value.getDefiningOp();
    if (op && !isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op))
      llvm::append_range(pending, op->getOperands());
    auto loop = dyn_cast<scf::ForOp>(value.getParentRegion()->getParentOp());
    if (loop && value == loop.getInductionVar())
      pending.append({loop.getLowerBound(), loop.getStep()});
  }
}

bool align::isComputedFrom(Value value, Operation *op) {
  bool isFound = false;
  visitSources(value, [&](Value each) {
    isFound |= each.getDefiningOp() == op;
    // What a loop carries comes from another trip.
    return !isFound && each.getDefiningOp() &&
           !isa<scf::ForOp, scf::WhileOp, scf::IfOp>(each.getDefiningOp());
  });
  return isFound;
}
